#include "passes/library/lowering/emit.h"

#include "graph/schema.h"
#include "passes/library/transposes.h"
#include "passes/rules/rules.h"

enum { MOST_LISTED_INDICES = 1 << 16 };

tn_value *tn_give_up(tn_rewrite *rw, const char *reason)
{
    if (rw->builder.status == TN_OK)
        rw->builder.status = tn_fail(TN_UNSUPPORTED, "%s", reason);
    return NULL;
}

tn_list tn_known_list(tn_rewrite *rw, const tn_value *x)
{
    const tn_dim *elements = x ? tn_desc_elements(rw->scratch, &x->desc) : NULL;
    return elements ? (tn_list){(int)tn_shape_span(x->desc.shape, 0, tn_rank_of(x)), elements}
                    : tn_no_list();
}

static bool is_onnx(const tn_rewrite *rw)
{
    return rw->model->dialect->format == TN_ONNX;
}

/* An op that the file's version lacks is NULL without a reason. */
static tn_value *settle(tn_rewrite *rw, tn_kind kind, tn_value *x)
{
    if (!x)
        return tn_give_up(
            rw, tn_format(rw->scratch, "the file's version has no %s for it", tn_kind_name(kind)));
    const tn_tensor *known = x->node->kind == TN_CONST ? NULL : x->desc.constant;
    return known ? tn_share_constant(rw, known, known->shape) : x;
}

static tn_value *build(tn_rewrite *rw, tn_kind kind, const void *params, tn_value *const *inputs,
                       int count)
{
    for (int i = 0; i < count; i++)
        if (!inputs[i])
            return NULL;
    return settle(rw, kind, tn_build(&rw->builder, kind, params, inputs, count));
}

/* Such a node is spelled out in turn. */
static bool take_later_row(tn_node *node)
{
    const tn_model *model = node->graph->model;
    const tn_schema *first = tn_schema_of(node);
    if (first)
        node->op =
            tn_ops_find(model->ops, model->dialect->format, "", node->op_name, first->spec.since);
    if (node->op)
        tn_node_set_kind(node, node->op->spec->kind);
    return node->op;
}

tn_value *tn_emit(tn_rewrite *rw, const char *op, const tn_argument *attrs, tn_value *const *inputs,
                  int count)
{
    tn_builder *b = &rw->builder;
    for (int i = 0; i < count; i++)
        if (!inputs[i])
            return NULL;
    tn_node *node = tn_build_start(b, op, "", inputs, count);
    if (!node->op && !take_later_row(node))
        return tn_give_up(rw, tn_format(rw->scratch, "the format has no %s", op));
    for (; attrs && attrs->name && b->status == TN_OK; attrs++)
        b->status = tn_put_datum(node, attrs->name, attrs->datum);
    return settle(rw, node->kind, tn_build_end(b, node, 1));
}

tn_value *tn_emit_unary(tn_rewrite *rw, tn_kind kind, tn_value *x)
{
    return build(rw, kind, NULL, &x, 1);
}

tn_value *tn_emit_binary(tn_rewrite *rw, tn_kind kind, tn_value *a, tn_value *b)
{
    return build(rw, kind, NULL, TN_INPUTS(a, b));
}

tn_value *tn_emit_scalar(tn_rewrite *rw, const tn_value *like, double number)
{
    tn_value *scalar =
        like ? tn_make_filled(rw, tn_value_dtype(like), tn_scalar_shape(), number) : NULL;
    return scalar || !like ? scalar : tn_give_up(rw, "its dtype is not known, or is no number's");
}

tn_value *tn_emit_numbers(tn_rewrite *rw, const tn_value *like, tn_shape shape,
                          const double *numbers)
{
    if (!tn_emit_scalar(rw, like, 0))
        return NULL;
    return tn_build_const(&rw->builder, tn_tensor_from(rw->model->arena, tn_value_dtype(like),
                                                       shape, TN_FLOAT64, numbers));
}

tn_value *tn_emit_with(tn_rewrite *rw, tn_kind kind, tn_value *x, double number)
{
    bool is_idle = kind == TN_MUL || kind == TN_DIV   ? number == 1
                   : kind == TN_ADD || kind == TN_SUB ? number == 0
                                                      : false;
    return is_idle ? x : tn_emit_binary(rw, kind, x, tn_emit_scalar(rw, x, number));
}

tn_value *tn_emit_select(tn_rewrite *rw, tn_value *condition, tn_value *a, tn_value *b)
{
    return tn_emit(rw, is_onnx(rw) ? "Where" : "SelectV2", NULL, TN_INPUTS(condition, a, b));
}

tn_value *tn_emit_within(tn_rewrite *rw, tn_value *x, double low, tn_value *high)
{
    return tn_emit_select(rw, tn_emit_with(rw, TN_GREATER, x, low),
                          tn_emit_binary(rw, TN_MINIMUM, x, high), tn_emit_scalar(rw, x, low));
}

tn_value *tn_emit_cast(tn_rewrite *rw, tn_value *x, tn_dtype dtype)
{
    if (x && !dtype)
        return tn_give_up(rw, "a dtype is not known");
    return x && tn_value_dtype(x) == dtype ? x
                                           : build(rw, TN_CAST, &(tn_cast_params){dtype}, &x, 1);
}

tn_value *tn_emit_widened(tn_rewrite *rw, tn_value *x)
{
    bool is_narrow =
        x && tn_dtype_in(tn_value_dtype(x), TN_ONLY(TN_FLOAT16) | TN_ONLY(TN_BFLOAT16));
    return is_narrow ? tn_emit_cast(rw, x, TN_FLOAT32) : x;
}

tn_value *tn_emit_optional(tn_rewrite *rw, tn_kind kind, tn_value *x, tn_value *optional)
{
    return x && optional
               ? tn_emit_binary(rw, kind, x, tn_emit_cast(rw, optional, tn_value_dtype(x)))
               : x;
}

tn_value *tn_emit_softmax(tn_rewrite *rw, tn_value *x, int64_t axis, bool log)
{
    return build(rw, TN_SOFTMAX, &(tn_softmax_params){axis, .log = log}, &x, 1);
}

tn_value *tn_emit_reduce(tn_rewrite *rw, tn_kind kind, tn_value *x, tn_axis_set axes, bool keeps)
{
    tn_reduce_params params = {tn_list_axes(axes, (tn_dim[TN_MAX_RANK]){0}), .keep_dims = keeps};
    return axes ? build(rw, kind, &params, &x, 1) : x;
}

tn_value *tn_emit_matmul(tn_rewrite *rw, tn_value *a, tn_value *b)
{
    return build(rw, TN_MATMUL, &(tn_matmul_params){.alpha = 1, .beta = 1}, TN_INPUTS(a, b));
}

tn_value *tn_emit_list(tn_rewrite *rw, tn_list list)
{
    return tn_make_indices(rw, list.at, list.count);
}

tn_value *tn_emit_shape(tn_rewrite *rw, tn_value *x)
{
    return tn_emit(rw, "Shape", NULL, &x, 1);
}

tn_value *tn_emit_sizes(tn_rewrite *rw, tn_value *x, tn_list axes)
{
    tn_dim *places = TN_DUP(rw->scratch, tn_dim, axes.at, axes.count);
    for (int i = 0; i < axes.count; i++)
        places[i] += places[i] < 0 ? tn_max(tn_rank_of(x), 0) : 0;
    tn_value *list = tn_emit_list(rw, (tn_list){axes.count, places});
    return axes.count ? tn_emit_gather(rw, tn_emit_shape(rw, x), 0, list) : list;
}

tn_value *tn_emit_size(tn_rewrite *rw, tn_value *x, int64_t axis)
{
    return tn_emit_sizes(rw, x, TN_LIST_OF(axis));
}

tn_value *tn_emit_count(tn_rewrite *rw, tn_value *x, int first, int end)
{
    tn_value *count = first < end ? tn_emit_size(rw, x, first) : tn_emit_list(rw, TN_LIST_OF(1));
    for (int axis = first + 1; axis < end; axis++)
        count = tn_emit_binary(rw, TN_MUL, count, tn_emit_size(rw, x, axis));
    return count;
}

tn_list tn_span(tn_rewrite *rw, int64_t first, int64_t end)
{
    int count = (int)tn_max(end - first, 0);
    tn_dim *items = TN_ARRAY(rw->scratch, tn_dim, count + 1);
    for (int i = 0; i < count; i++)
        items[i] = first + i;
    return (tn_list){count, items};
}

/* Before Range, it is where a vector of ones is not 0. */
tn_value *tn_emit_iota(tn_rewrite *rw, tn_value *size)
{
    enum { WITH_RANGE = 11 };
    tn_list known = tn_known_list(rw, size);
    if (known.count == 1 && tn_dim_is_number(known.at[0]) && known.at[0] <= MOST_LISTED_INDICES)
        return tn_emit_list(rw, tn_span(rw, 0, known.at[0]));
    if (!is_onnx(rw) || tn_opset_of(rw) >= WITH_RANGE)
        return tn_emit(rw, "Range", NULL,
                       TN_INPUTS(tn_emit_scalar(rw, size, 0),
                                 tn_emit_squeeze(rw, size, TN_LIST_OF(0)),
                                 tn_emit_scalar(rw, size, 1)));
    tn_value *ones = tn_emit_expand(rw, tn_make_filled(rw, TN_FLOAT32, tn_scalar_shape(), 1), size);
    return tn_emit_squeeze(rw, tn_emit(rw, "NonZero", NULL, &ones, 1), TN_LIST_OF(0));
}

tn_value *tn_emit_indices(tn_rewrite *rw, tn_value *x, int axis, int rank)
{
    return tn_emit_along(rw, tn_emit_iota(rw, tn_emit_size(rw, x, axis)), axis, rank);
}

tn_value *tn_emit_position(tn_rewrite *rw, tn_value *position, tn_value *x, int axis,
                           tn_value *index)
{
    tn_value *size = tn_emit_squeeze(rw, tn_emit_size(rw, x, axis), TN_LIST_OF(0));
    index = tn_emit_cast(rw, index, rw->model->dialect->size_dtype);
    return axis ? tn_emit_binary(rw, TN_ADD, tn_emit_binary(rw, TN_MUL, position, size), index)
                : index;
}

tn_value *tn_emit_flattened(tn_rewrite *rw, tn_value *x, int count)
{
    if (tn_rank_of(x) < 0)
        return tn_give_up(rw, "its rank is not known");
    tn_value *rows = count == tn_rank_of(x) ? tn_emit_list(rw, TN_LIST_OF(-1))
                                            : tn_emit_count(rw, x, 0, count),
             *rest = tn_emit_sizes(rw, x, tn_span(rw, count, tn_rank_of(x)));
    return tn_emit_reshape(rw, x, tn_emit_concat(rw, 0, TN_INPUTS(rows, rest)));
}

tn_value *tn_emit_wrapped(tn_rewrite *rw, tn_value *index, tn_value *size)
{
    tn_dtype dtype = index ? tn_value_dtype(index) : TN_UNTYPED;
    tn_value *sign = tn_emit_with(rw, TN_LESS, tn_emit_cast(rw, index, TN_FLOAT32), 0);
    size = tn_emit_cast(rw, tn_rank_of(size) > 0 ? tn_emit_squeeze(rw, size, TN_LIST_OF(0)) : size,
                        dtype);
    return tn_emit_binary(rw, TN_ADD, index,
                          tn_emit_binary(rw, TN_MUL, tn_emit_cast(rw, sign, dtype), size));
}

tn_value *tn_emit_for_all_axes(tn_rewrite *rw, tn_value *given, tn_list axes, int rows,
                               tn_value *others)
{
    int rank = tn_input_shape(rw->node, 0).rank;
    if (rank < 0 || !others || !tn_list_is_concrete(axes))
        return tn_give_up(rw, "its axes are not constants, or its rank is not known");
    tn_dim *places = TN_ARRAY(rw->scratch, tn_dim, (int64_t)rows * rank);
    for (int i = 0; i < rows * rank; i++) {
        places[i] = rows * axes.count + (others->desc.shape.dims[0] == 1 ? 0 : i);
        for (int k = 0; k < axes.count; k++)
            if (axes.at[k] == i % rank || axes.at[k] == i % rank - rank)
                places[i] = i / rank * axes.count + k;
    }
    return tn_emit_gather(rw, tn_emit_concat(rw, 0, TN_INPUTS(given, others)), 0,
                          tn_emit_list(rw, (tn_list){rows * rank, places}));
}

tn_value *tn_emit_concat(tn_rewrite *rw, int64_t axis, tn_value *const *parts, int count)
{
    tn_value **filled = TN_ARRAY(rw->scratch, tn_value *, count);
    int kept = 0;
    for (int i = 0; i < count; i++)
        if (tn_rank_of(parts[i]) != 1 || parts[i]->desc.shape.dims[0] != 0)
            filled[kept++] = parts[i];
    return kept > 1 ? build(rw, TN_CONCAT, &(tn_concat_params){axis}, filled, kept)
           : kept   ? filled[0]
                    : parts[0];
}

tn_value *tn_emit_gather(tn_rewrite *rw, tn_value *x, int64_t axis, tn_value *indices)
{
    return build(rw, TN_GATHER, &(tn_axis_params){axis}, TN_INPUTS(x, indices));
}

tn_value *tn_emit_slice(tn_rewrite *rw, tn_value *x, int64_t axis, int64_t begin, int64_t end,
                        int64_t step)
{
    tn_slice_item items[TN_MAX_RANK];
    for (int i = 0; i < axis; i++)
        items[i] = (tn_slice_item){.step = 1, .open_end = true};
    items[axis] = (tn_slice_item){TN_SLICE_RANGE, begin, end, step, .open_end = end == INT64_MAX};
    return begin == 0 && end == INT64_MAX && step == 1
               ? x
               : build(rw, TN_SLICE, &(tn_slice_params){(int)axis + 1, items}, &x, 1);
}

tn_value *tn_emit_transpose(tn_rewrite *rw, tn_value *x, tn_list order)
{
    return x ? tn_make_transpose(rw, x, (tn_shape){order.count, order.at}) : NULL;
}

tn_value *tn_emit_swap(tn_rewrite *rw, tn_value *x, int64_t axis, int64_t other)
{
    if (x && tn_rank_of(x) < 0)
        return tn_give_up(rw, "its rank is not known");
    tn_dim order[TN_MAX_RANK];
    for (int i = 0; i < tn_rank_of(x); i++)
        order[i] = i == axis ? other : i == other ? axis : i;
    return tn_emit_transpose(rw, x, (tn_list){tn_rank_of(x), order});
}

/* TensorFlow's op adds one axis. */
tn_value *tn_emit_unsqueeze(tn_rewrite *rw, tn_value *x, tn_list axes)
{
    int step = is_onnx(rw) ? axes.count : 1;
    for (int i = 0; i < axes.count; i += step)
        x = build(rw, TN_UNSQUEEZE, &(tn_axes_params){{step, axes.at + i}}, &x, 1);
    return x;
}

tn_value *tn_emit_squeeze(tn_rewrite *rw, tn_value *x, tn_list axes)
{
    return axes.count ? build(rw, TN_SQUEEZE, &(tn_axes_params){axes}, &x, 1) : x;
}

tn_value *tn_emit_along(tn_rewrite *rw, tn_value *vector, int64_t axis, int rank)
{
    return tn_emit_unsqueeze(rw, vector, tn_span(rw, 1, rank - axis));
}

/* Whether a size of `target` can be 0 only where the one of `from` in its place is. */
static bool may_copy_zeros(tn_shape from, tn_list target)
{
    bool may = target.count >= 0;
    for (int i = 0; i < target.count; i++) {
        if (target.at[i] == -1) /* A 0 beside it is an error. */
            return true;
        may &= tn_dim_below(0, target.at[i]) ||
               (i < from.rank && tn_dim_at_most(from.dims[i], target.at[i]));
    }
    bool is_empty = from.rank < 0;
    for (int i = 0; i < from.rank; i++)
        is_empty |= !tn_dim_below(0, from.dims[i]);
    return may || !is_empty;
}

/* Before opset 14 a 0 copies the operand's size. So the operand, which is empty then, is first
 * stretched to have a 0 in those places. */
tn_value *tn_emit_reshape(tn_rewrite *rw, tn_value *x, tn_value *shape)
{
    enum { WITH_ALLOWZERO = 14 };
    if (!x || !shape)
        return NULL;
    tn_list target = tn_known_list(rw, shape);
    bool is_known = target.count >= 0 && target.count <= TN_MAX_RANK;
    for (int i = 0; i < target.count; i++)
        is_known &= tn_dim_at_most(0, target.at[i]);
    tn_value *view = is_known ? tn_make_view(rw, x, (tn_shape){target.count, target.at}) : NULL;
    if (view)
        return settle(rw, TN_RESHAPE, view);

    bool copies = is_onnx(rw) && may_copy_zeros(x->desc.shape, target);
    if (!copies && is_onnx(rw) && tn_opset_of(rw) < WITH_ALLOWZERO) {
        /* onnx's inference would see through a Cast to bool and back. */
        tn_value *zeros = tn_emit_cast(
            rw, tn_emit_unary(rw, TN_NOT, tn_emit_with(rw, TN_EQUAL, shape, 0)), TN_INT64);
        x = tn_emit_expand(rw, tn_emit_reshape(rw, x, tn_emit_list(rw, TN_LIST_OF(-1))), zeros);
        copies = true;
    }
    return build(rw, TN_RESHAPE, &(tn_sizes_params){.zero_copies = copies}, TN_INPUTS(x, shape));
}

/* Without Expand, an axis of size 1 is tiled 1 + (size == 1) * (wanted - 1) times. */
tn_value *tn_emit_expand(tn_rewrite *rw, tn_value *x, tn_value *shape)
{
    enum { WITH_EXPAND = 8 };
    if (!x || !shape || tn_opset_of(rw) >= WITH_EXPAND)
        return tn_emit(rw, "Expand", NULL, TN_INPUTS(x, shape));
    tn_dim length = tn_rank_of(shape) == 1 ? shape->desc.shape.dims[0] : TN_UNKNOWN;
    if (tn_rank_of(x) < 0 || !tn_dim_is_number(length) || length > TN_MAX_RANK)
        return tn_give_up(rw, "its rank is not known");
    x = tn_emit_unsqueeze(rw, x, tn_span(rw, 0, length - tn_rank_of(x)));
    if (tn_rank_of(x) <= 0)
        return x;
    tn_value *ones =
        tn_make_filled(rw, tn_value_dtype(shape), TN_SHAPE_OF(tn_rank_of(x) - length), 1);
    shape = tn_emit_concat(rw, 0, TN_INPUTS(ones, shape));
    tn_value *stretches = tn_emit_with(rw, TN_EQUAL, tn_emit_shape(rw, x), 1);
    tn_value *more =
        tn_emit_binary(rw, TN_MUL, tn_emit_cast(rw, stretches, rw->model->dialect->size_dtype),
                       tn_emit_with(rw, TN_SUB, shape, 1));
    return tn_emit(rw, "Tile", NULL, TN_INPUTS(x, tn_emit_with(rw, TN_ADD, more, 1)));
}
