/* Every routine, for whoever runs launches. */
#ifndef TN_KERNELS_GPU_ROUTINES_ROUTINES_H
#define TN_KERNELS_GPU_ROUTINES_ROUTINES_H

#include "kernels/gpu/routines/elementwise.h"
#include "kernels/gpu/routines/movement.h"
#include "kernels/gpu/routines/quantise_min_max.h"
#include "kernels/gpu/routines/rows.h"
#include "kernels/gpu/routines/windows.h"

#endif
