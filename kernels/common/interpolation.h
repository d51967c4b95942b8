/* What resizing and sampling share. */
#ifndef TN_KERNELS_COMMON_INTERPOLATION_H
#define TN_KERNELS_COMMON_INTERPOLATION_H

#include <math.h>

#include "graph/params/sampling.h"
#include "kernels/common/operands.h"

/* How far a linear or a cubic filter reaches on each side. */
static inline int tn_filter_radius(tn_interpolation interpolation)
{
    return interpolation == TN_CUBIC ? 2 : 1;
}

/* Its weight for a pixel at that distance. The cubic one is Keys's, with that slope at 1. */
static inline double tn_filter_weight(tn_interpolation interpolation, double slope, double distance)
{
    double d = fabs(distance);
    if (d >= tn_filter_radius(interpolation))
        return 0;
    if (interpolation != TN_CUBIC)
        return 1 - d;
    return d <= 1 ? ((slope + 2) * d - (slope + 3)) * d * d + 1
                  : slope * (((d - 5) * d + 8) * d - 4);
}

/* A whole number as an index. What lies beyond any image, or is NaN, stays beyond any. */
static inline int64_t tn_pixel_number(double whole)
{
    return (int64_t)fmin(fmax(whole, -0x1p50), 0x1p50);
}

#endif
