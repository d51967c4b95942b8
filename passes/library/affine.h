/* Nodes that compute x * scale + shift, with constants that vary along one axis at most. */
#ifndef TN_PASSES_LIBRARY_AFFINE_H
#define TN_PASSES_LIBRARY_AFFINE_H

#include "passes/library/match.h"

typedef struct tn_channels {
    int rank, axis; /* Of the tensor that is mapped. */
    int64_t count;
} tn_channels;

/* An item for each channel; NULL stands for ones, or zeros. */
typedef struct tn_affine {
    const double *scale, *shift;
} tn_affine;

/* The x of such a node, if its op and its other operands make it look like one; else NULL. */
tn_value *tn_affine_operand(const tn_node *node);
/* The axis of its x, of that rank, along which its constants vary; negative if they do not. */
int tn_varying_axis(const tn_node *step, int rank);
/* Returns NULL, or the reason why it is not one over these channels. */
const char *tn_read_affine(tn_rewrite *rw, const tn_node *node, tn_channels channels,
                           tn_affine *affine);
/* A constant that broadcasts against the tensor, by channel; NULL if it varies in another way. */
double *tn_per_channel(tn_rewrite *rw, const tn_tensor *constant, tn_channels channels);
/* `outer` after `inner`. */
tn_affine tn_compose_affine(tn_rewrite *rw, tn_affine outer, tn_affine inner, int64_t count);

/* Regrouping with a larger factor could make or hide an overflow. */
#define TN_LARGEST_REGROUPED 0x1p20

/* A constant vector. */
tn_value *tn_make_vector(tn_rewrite *rw, tn_dtype dtype, const double *elements, int64_t count);
/* Whether they are all finite in that dtype. NULL is. */
bool tn_all_fit(tn_dtype dtype, const double *elements, int64_t count);
/* A TN_MUL or a TN_ADD of `x` with an item for each channel; `x` itself if there are none. */
tn_value *tn_make_step(tn_rewrite *rw, tn_kind kind, tn_value *x, const double *items,
                       tn_channels channels);
/* A constant: element i of the weights times factors[i / run % count]. NULL if one overflows. */
tn_value *tn_make_scaled(tn_rewrite *rw, const tn_tensor *weights, const double *factors,
                         int64_t count, int64_t run);

/* fold_affine_input.c */
tn_match tn_fold_into_next_product(tn_rewrite *rw, tn_node *product);

#endif
