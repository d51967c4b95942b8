/* The GPU's row in the table of devices. */
#ifndef TN_KERNELS_GPU_DEVICE_H
#define TN_KERNELS_GPU_DEVICE_H

#include "kernels/registry.h"

struct tn_back_end;

/* Registers TN_GPU, with its memory and its built-in kernels on that back end. */
tn_status tn_add_gpu(tn_kernels *kernels, const struct tn_back_end *back_end);

#endif
