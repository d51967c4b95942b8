/* Short ways to write a formula in nodes. As with tn_make, a NULL operand gives NULL. Sizes are
 * vectors of integers, and what inference knows to be constant becomes a constant. */
#ifndef TN_PASSES_LIBRARY_LOWERING_EMIT_H
#define TN_PASSES_LIBRARY_LOWERING_EMIT_H

#include "passes/library/library.h"

#define TN_LIST_OF(...) \
    ((tn_list){sizeof((tn_dim[]){__VA_ARGS__}) / sizeof(tn_dim), (tn_dim[]){__VA_ARGS__}})

static inline int64_t tn_opset_of(const tn_rewrite *rw)
{
    return tn_model_opset(rw->model, "");
}

/* Negative if it is not known, or there is no value. */
static inline int tn_rank_of(const tn_value *x)
{
    return x ? x->desc.shape.rank : -1;
}

static inline tn_axis_set tn_axes_between(int64_t first, int64_t end)
{
    return 0 <= first && first < end ? ((tn_axis_set)2 << (end - 1)) - ((tn_axis_set)1 << first)
                                     : 0;
}

/* Makes what follows give NULL, and the patch decline for that reason. */
tn_value *tn_give_up(tn_rewrite *rw, const char *reason);
/* The elements of a small integer tensor, if inference knows them. */
tn_list tn_known_list(tn_rewrite *rw, const tn_value *x);

/* A native op, which may be from a later opset, with `attrs` as in tn_make_kind. */
tn_value *tn_emit(tn_rewrite *rw, const char *op, const tn_argument *attrs, tn_value *const *inputs,
                  int count);

/* Arithmetic */

tn_value *tn_emit_unary(tn_rewrite *rw, tn_kind kind, tn_value *x);
tn_value *tn_emit_binary(tn_rewrite *rw, tn_kind kind, tn_value *a, tn_value *b);
/* The second operand is a scalar in the dtype of the first. */
tn_value *tn_emit_with(tn_rewrite *rw, tn_kind kind, tn_value *x, double number);
tn_value *tn_emit_scalar(tn_rewrite *rw, const tn_value *like, double number);
tn_value *tn_emit_numbers(tn_rewrite *rw, const tn_value *like, tn_shape shape,
                          const double *numbers);
tn_value *tn_emit_select(tn_rewrite *rw, tn_value *condition, tn_value *a, tn_value *b);
/* A clamp that gives `low` for NaN, so that the result can be cast to an integer. */
tn_value *tn_emit_within(tn_rewrite *rw, tn_value *x, double low, tn_value *high);
/* `x` itself, if it has that dtype. */
tn_value *tn_emit_cast(tn_rewrite *rw, tn_value *x, tn_dtype dtype);
/* Floats of 16 bits as float32, which is how the kernels that sum compute. */
tn_value *tn_emit_widened(tn_rewrite *rw, tn_value *x);
/* The optional operand is cast to the dtype of `x`; without it, this is `x`. */
tn_value *tn_emit_optional(tn_rewrite *rw, tn_kind kind, tn_value *x, tn_value *optional);
tn_value *tn_emit_softmax(tn_rewrite *rw, tn_value *x, int64_t axis, bool log);
tn_value *tn_emit_reduce(tn_rewrite *rw, tn_kind kind, tn_value *x, tn_axis_set axes, bool keeps);
tn_value *tn_emit_matmul(tn_rewrite *rw, tn_value *a, tn_value *b);

/* Sizes and indices */

tn_value *tn_emit_list(tn_rewrite *rw, tn_list list);
tn_value *tn_emit_shape(tn_rewrite *rw, tn_value *x);
/* The sizes of those axes, and of one. */
tn_value *tn_emit_sizes(tn_rewrite *rw, tn_value *x, tn_list axes);
tn_value *tn_emit_size(tn_rewrite *rw, tn_value *x, int64_t axis);
/* The product of the sizes from `first` up to `end`. */
tn_value *tn_emit_count(tn_rewrite *rw, tn_value *x, int first, int end);
/* [first, ..., end - 1], for the rule's turn. */
tn_list tn_span(tn_rewrite *rw, int64_t first, int64_t end);
/* [0, ..., size - 1]. */
tn_value *tn_emit_iota(tn_rewrite *rw, tn_value *size);
/* The indices of `x` along an axis, to broadcast in that rank. */
tn_value *tn_emit_indices(tn_rewrite *rw, tn_value *x, int axis, int rank);
/* A step towards a flat index: position * the size of that axis of `x` + index. */
tn_value *tn_emit_position(tn_rewrite *rw, tn_value *position, tn_value *x, int axis,
                           tn_value *index);
/* index < 0 ? index + size : index */
tn_value *tn_emit_wrapped(tn_rewrite *rw, tn_value *index, tn_value *size);
/* For the first operand of the node whose turn it is: `rows` lists with an item for each of `axes`,
 * one after the other, as lists for all its axes. `others` has the rest, or one number for all. */
tn_value *tn_emit_for_all_axes(tn_rewrite *rw, tn_value *given, tn_list axes, int rows,
                               tn_value *others);

/* Movement. Axes count from 0. */

tn_value *tn_emit_concat(tn_rewrite *rw, int64_t axis, tn_value *const *parts, int count);
tn_value *tn_emit_gather(tn_rewrite *rw, tn_value *x, int64_t axis, tn_value *indices);
tn_value *tn_emit_slice(tn_rewrite *rw, tn_value *x, int64_t axis, int64_t begin, int64_t end,
                        int64_t step);
tn_value *tn_emit_transpose(tn_rewrite *rw, tn_value *x, tn_list order);
tn_value *tn_emit_swap(tn_rewrite *rw, tn_value *x, int64_t axis, int64_t other);
tn_value *tn_emit_unsqueeze(tn_rewrite *rw, tn_value *x, tn_list axes);
tn_value *tn_emit_squeeze(tn_rewrite *rw, tn_value *x, tn_list axes);
/* A vector as a tensor that broadcasts along `axis` of one of that rank. */
tn_value *tn_emit_along(tn_rewrite *rw, tn_value *vector, int64_t axis, int rank);
/* In any opset, a 0 in `shape` is a size. */
tn_value *tn_emit_reshape(tn_rewrite *rw, tn_value *x, tn_value *shape);
/* The first `count` axes as one. */
tn_value *tn_emit_flattened(tn_rewrite *rw, tn_value *x, int count);
/* `x` broadcast against `shape`. */
tn_value *tn_emit_expand(tn_rewrite *rw, tn_value *x, tn_value *shape);

#endif
