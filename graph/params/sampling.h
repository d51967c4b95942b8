/* Parameters of the kinds that read images between their pixels, and of those on boxes. */
#ifndef TN_GRAPH_PARAMS_SAMPLING_H
#define TN_GRAPH_PARAMS_SAMPLING_H

#include "graph/call.h"

typedef enum tn_interpolation { TN_NEAREST, TN_LINEAR, TN_CUBIC, TN_BY_AREA } tn_interpolation;

/* Where a pixel of the result lies on the input. */
typedef enum tn_alignment {
    TN_ASYMMETRIC,          /* The first pixels coincide. */
    TN_ALIGN_CORNERS,       /* So do the last. */
    TN_HALF_PIXEL,          /* The outer edges coincide. */
    TN_HALF_PIXEL_OR_FIRST, /* The same, but a single pixel lies on the first. */
    TN_HALF_PIXEL_CENTRED,  /* The same, and what rounding takes off the size is shared. */
    TN_HALF_PIXEL_SHIFTED,  /* Half a pixel further on, for rounding down. */
    TN_ALIGN_REGION,        /* With the corners of the region in operand 1. */
} tn_alignment;

typedef enum tn_nearest {
    TN_NEAREST_TIES_DOWN,
    TN_NEAREST_TIES_UP,
    TN_NEAREST_BELOW,
    TN_NEAREST_ABOVE,
    TN_NEAREST_BY_SCALE, /* Above when shrinking, else below. */
} tn_nearest;

typedef enum tn_aspect { TN_STRETCH, TN_FIT_INSIDE, TN_FIT_AROUND } tn_aspect;

typedef struct tn_resize_params {
    int rank;     /* That the input must have, or 0 for any. */
    tn_list axes; /* No list stands for all. Resolved to a list. */
    bool by_scales;
    tn_list sizes;
    int scale_count;
    const float *scales; /* NULL if they are not known. */
    tn_aspect aspect;

    tn_interpolation interpolation;
    tn_alignment alignment;
    tn_nearest nearest;
    float cubic_slope, outside; /* The latter is the value beyond a region's image. */
    bool excludes_outside, antialias;

    /* Runtimes round differently, which decides the nearest pixel at a tie. */
    bool multiplies;  /* By input / result, where others divide by result / input. */
    int subpixels;    /* Positions are rounded to so many in a pixel, unless it is 0. */
    float tie_margin; /* A position that near to halfway between two pixels is a tie. */

    float factors[TN_MAX_RANK]; /* Resolved, for each of `axes`: the scale, where it is known. */
} tn_resize_params;

typedef enum tn_border { TN_BORDER_ZEROS, TN_BORDER_EDGE, TN_BORDER_MIRROR } tn_border;

/* TN_GRID_SAMPLE: images, and coordinates in [-1, 1] with the last axis's first.
 * TN_AFFINE_GRID: matrices, and the sizes of the images. */
typedef struct tn_grid_params {
    tn_interpolation interpolation;
    tn_border border;
    bool aligns_corners;
} tn_grid_params;

/* Images, boxes, and the image of each box. TN_CROP_AND_RESIZE has channels last and boxes as
 * fractions, y first; TN_ROI_ALIGN has channels first and boxes in pixels, x first.
 * TN_ROI_POOL is like the latter, but each box has its image's number before it. */
typedef struct tn_region_params {
    tn_dim height, width; /* Of each result. */

    tn_interpolation interpolation; /* These two are for crops. */
    float outside;

    bool half_pixel, takes_maximum;
    float scale;
    int64_t samples; /* Along each side of a bin; 0 for about one a pixel. */
} tn_region_params;

/* Boxes, scores, then optionally the most to select, the overlap that suppresses, the score to
 * exceed, and the sigma of soft suppression. */
typedef struct tn_suppression_params {
    bool batched;       /* By image and class; each result is then a row of image, class and box. */
    bool centred;       /* Boxes are a centre and a size, not two corners. */
    bool pads;          /* The results have room for the most, filled up with zeros. */
    int scores, count;  /* Which results these are, or TN_NO_PORT. */
    float most_overlap; /* Unless an operand gives it. */
} tn_suppression_params;

/* Suppression for each class, and then the best of all classes. Operands: boxes [image, box, class
 * or 1, 4], scores [image, box, class], the most of a class, the most in all, the overlap that
 * suppresses, the score to exceed. Results by image: boxes, scores, classes, and how many. */
typedef struct tn_detections_params {
    bool fits_classes; /* The results have no more room than the classes can fill. */
    bool clips;        /* Coordinates to [0, 1]. */
} tn_detections_params;

#endif
