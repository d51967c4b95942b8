/* What each pixel of a resized axis is made of. The CPU and the GPU apply the same filters. */
#ifndef TN_KERNELS_COMMON_RESIZE_FILTERS_H
#define TN_KERNELS_COMMON_RESIZE_FILTERS_H

#include "kernels/common/interpolation.h"

typedef struct tn_resized_axis {
    const tn_resize_params *params;
    int number;
    int64_t from, to;
    float scale, start, end; /* The last two are the region's, as fractions. */
} tn_resized_axis;

/* A pixel of the result is a weighted sum of some of the input's. One with none lies outside. */
typedef struct tn_tap {
    int64_t source;
    double weight;
} tn_tap;

typedef struct tn_filter {
    int64_t width; /* The room for each pixel's taps. */
    tn_tap *taps;
    int64_t *counts;
} tn_filter;

/* Those that change. Returns how many there are. */
int tn_find_resized_axes(tn_job *job, tn_resized_axis *changed);
int64_t tn_filter_width(const tn_resized_axis *a);
/* The filter has that width, and room for each pixel of the result. */
void tn_fill_filter(const tn_resized_axis *a, tn_filter f);

#endif
