/* Tensors that are split into heads, as attention and rotary embeddings take them. */
#ifndef TN_PASSES_LIBRARY_HEADS_H
#define TN_PASSES_LIBRARY_HEADS_H

#include "passes/library/library.h"

enum { TN_BATCH_AXIS, TN_HEAD_AXIS, TN_STEP_AXIS, TN_SIZE_AXIS, TN_HEADS_RANK };

/* Transpose(value, order) is [batch, heads, length, size]. A value of rank 3 is a single head,
 * whose axis is -1. */
typedef struct tn_headed {
    tn_value *value;
    int order[TN_HEADS_RANK];
} tn_headed;

tn_headed tn_plain_heads(tn_value *value);
tn_dim tn_extent_of(tn_rewrite *rw, tn_headed x, int axis);
bool tn_are_same_size(tn_rewrite *rw, tn_dim a, tn_dim b);
bool tn_are_same_shape(tn_rewrite *rw, tn_shape a, tn_shape b);

/* The same elements, as the operand of the Transposes that give x. */
tn_headed tn_before_transposes(tn_headed x);
/* Whether it is [batch, length, heads, size], which a view makes [batch, length, heads * size]. */
bool tn_lies_side_by_side(tn_headed x);

/* x as an op takes it: with rank 4, or with rank 3 and the heads side by side. */
tn_value *tn_make_heads(tn_rewrite *rw, tn_headed x, int rank);
/* The reverse: such an op's result, in the layout of `like`. */
tn_value *tn_unmake_heads(tn_rewrite *rw, tn_value *result, tn_headed like);

/* An axis is broadcast against one of another tensor. */
typedef struct tn_stretching {
    int axis;
    tn_value *other;
    int its_axis;
} tn_stretching;

/* x itself if that could change nothing; else an Expand. */
tn_value *tn_stretch(tn_rewrite *rw, tn_value *x, const tn_stretching *stretchings, int count);

#endif
