/* Nodes that compute x * scale + shift, with constants that vary along one axis at most. */
#ifndef TN_PASSES_LIBRARY_AFFINE_H
#define TN_PASSES_LIBRARY_AFFINE_H

#include "passes/library/regrouping.h"

typedef struct tn_channels {
    int rank, axis; /* Of the tensor that is mapped. */
    int64_t count;
} tn_channels;

/* An item for each channel; NULL stands for ones, or zeros. */
typedef struct tn_affine {
    const double *scale, *shift;
} tn_affine;

static inline bool tn_is_wide_float(const tn_value *value)
{
    return tn_dtype_in(tn_value_dtype(value), TN_ONLY(TN_FLOAT32) | TN_ONLY(TN_FLOAT64));
}

static inline bool tn_only_shifts(const tn_node *node)
{
    return node->kind == TN_BIAS_ADD || node->kind == TN_ADD;
}

/* The x of such a node, if its op and its other operands make it look like one; else NULL. */
tn_value *tn_affine_operand(const tn_node *node);
/* Such a node, if the value is what it maps x to and nothing but one consumer uses it. */
const tn_node *tn_step_behind(const tn_value *value);
/* The axis of its x, of that rank, along which its constants vary; negative if they do not. */
int tn_varying_axis(const tn_node *step, int rank);
/* Whether a step's shift is added to something that has been rounded, as a layer's bias is. */
bool tn_shifts_what_is_rounded(const tn_node *node);
/* Runtimes know a normalisation by its nodes, its scale and offset included, and run it as one. */
bool tn_ends_norm(const tn_node *step);
/* Puts the step before `total`. Returns NULL, or the reason why the two are not one map over these
 * channels. */
const char *tn_prepend_step(tn_rewrite *rw, const tn_node *step, tn_channels channels,
                            tn_affine *total);
/* The same for a map that the node is known to apply, such as a layer's own scale and bias. */
const char *tn_prepend(tn_rewrite *rw, const tn_node *node, tn_affine own, int64_t count,
                       tn_affine *total);
/* A constant that broadcasts against the tensor, by channel; NULL if it varies in another way. */
double *tn_per_channel(tn_rewrite *rw, const tn_tensor *constant, tn_channels channels);

/* A constant vector; NULL for NULL. */
tn_value *tn_make_vector(tn_rewrite *rw, tn_dtype dtype, const double *elements, int64_t count);
/* A Mul and an Add, as far as the map needs them. */
tn_value *tn_make_affine(tn_rewrite *rw, tn_value *x, tn_affine affine, tn_channels channels);
/* A constant: element i of the weights times factors[i / run % count]. Or it declines, and gives
 * NULL. */
tn_value *tn_make_scaled(tn_rewrite *rw, const tn_tensor *weights, const double *factors,
                         int64_t count, int64_t run);

/* scales.c */

tn_match tn_scale_earlier_weights(tn_rewrite *rw, tn_node *node);
tn_match tn_scale_before_split(tn_rewrite *rw, tn_node *split);
tn_match tn_scale_later_weights(tn_rewrite *rw, tn_node *product);
tn_match tn_scale_around_gate(tn_rewrite *rw, tn_node *node);

#endif
