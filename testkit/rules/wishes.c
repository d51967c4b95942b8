/* Which operands would suit a node: what the shape functions demand, read backwards. A kind that
 * has no row takes operands that broadcast against its first. */
#include "testkit/rules/instance.h"

static tn_shape first_shape(const tn_draft *d)
{
    return tn_spacious(d->at.g, tn_value_shape(d->operands[0]));
}

/* An axis may count from the end. */
static tn_dim size_at(tn_shape shape, int64_t axis)
{
    axis += axis < 0 ? shape.rank : 0;
    return axis >= 0 && axis < shape.rank ? shape.dims[axis] : 1;
}

static tn_wish weights(const tn_draft *d, tn_shape shape)
{
    return (tn_wish){tn_value_dtype(d->operands[0]), tn_spacious(d->at.g, shape), TN_ROLE_WEIGHTS};
}

static tn_wish of_single(const tn_draft *d, int index)
{
    return weights(d, tn_scalar_shape());
}

static tn_wish of_channels(const tn_draft *d, int index)
{
    tn_datum axis = tn_drawn(d, "axis");
    tn_wish wish = weights(d, TN_SHAPE_OF(size_at(first_shape(d), axis.type ? axis.integer : 1)));
    wish.role = d->kind == TN_BATCH_NORM && index == 4 ? TN_ROLE_VARIANCE : wish.role;
    return wish;
}

static tn_wish of_layer_norm(const tn_draft *d, int index)
{
    tn_shape x = first_shape(d);
    return weights(d,
                   tn_shape_part(x, (int)tn_clamp(tn_drawn(d, "axis").integer, 0, x.rank), x.rank));
}

static tn_wish of_product(const tn_draft *d, int index)
{
    tn_shape a = first_shape(d);
    tn_dim depth = size_at(a, tn_drawn(d, "transpose_a").integer ? -2 : -1),
           columns = tn_choose(d->at, "narrows", 2) ? tn_choose_size(d->at, "columns")
                                                    : size_at(d->wish.shape, -1);
    if (index > 1)
        return weights(d, TN_SHAPE_OF(columns));
    bool is_transposed = tn_drawn(d, "transpose_b").integer;
    tn_wish b = weights(d, tn_choose(d->at, "is batched", 2) && a.rank > 2 ? a : TN_SHAPE_OF(1, 1));
    tn_set_axis(&b.shape, b.shape.rank - 2, is_transposed ? columns : depth);
    tn_set_axis(&b.shape, b.shape.rank - 1, is_transposed ? depth : columns);
    return tn_choose_rarely(d->at, "is a vector", 4) ? weights(d, TN_SHAPE_OF(depth)) : b;
}

static tn_wish of_convolution(const tn_draft *d, int index)
{
    tn_datum layout = tn_drawn(d, "filter_layout"), kernel = tn_drawn(d, "kernel_shape");
    bool is_depthwise = layout.type && tn_streq(layout.word, "hwcm"),
         has_kernel_first = is_depthwise || (layout.type && tn_streq(layout.word, "hwio"));
    tn_dim groups = tn_max(tn_drawn(d, "groups").integer, 1),
           in = size_at(first_shape(d), tn_drawn(d, "channels_last").integer ? -1 : 1),
           per_group = tn_choose_size(d->at, "filters"),
           out = tn_dim_mul(per_group, is_depthwise ? in : groups);
    if (index > 1)
        return weights(d, TN_SHAPE_OF(out));
    tn_wish w = weights(d, kernel.type ? kernel.list : tn_scalar_shape());
    tn_dim outer = d->kind == TN_CONV_TRANSPOSE ? in
                   : is_depthwise               ? per_group
                                                : out,
           inner = d->kind == TN_CONV_TRANSPOSE ? per_group
                   : is_depthwise               ? in
                                                : tn_dim_div(in, groups);
    tn_insert_axis(&w.shape, has_kernel_first ? w.shape.rank : 0, inner);
    tn_insert_axis(&w.shape, has_kernel_first ? w.shape.rank : 0, outer);
    return w;
}

static tn_wish of_concat(const tn_draft *d, int index)
{
    tn_wish wish = weights(d, first_shape(d));
    if (tn_choose(tn_nth(d->at, index), "differs", 2))
        tn_set_axis(&wish.shape, (int)tn_drawn(d, "axis").integer, 1);
    return wish;
}

static tn_wish of_gather(const tn_draft *d, int index)
{
    static const tn_dim sizes[] = {2, 3};
    tn_dim bound = size_at(first_shape(d), tn_drawn(d, "axis").integer);
    tn_shape shape = d->kind == TN_GATHER ? (tn_shape){(1 + tn_choose(d->at, "rank", 3)) % 3, sizes}
                                          : first_shape(d);
    return (tn_wish){TN_INT64, shape, TN_ROLE_INDICES, tn_dim_is_number(bound) ? bound : 1};
}

/* x, w, r, b, lengths, h, c, p */
static tn_wish of_recurrence(const tn_draft *d, int index)
{
    tn_shape x = first_shape(d);
    tn_dim rows = (tn_dim)TN_HIDDEN_SIZE * (d->kind == TN_LSTM ? 4 : d->kind == TN_GRU ? 3 : 1);
    tn_wish wish =
        weights(d, index < 3    ? TN_SHAPE_OF(1, rows, index == 1 ? size_at(x, 2) : TN_HIDDEN_SIZE)
                   : index == 3 ? TN_SHAPE_OF(1, 2 * rows)
                   : index == 4 ? TN_SHAPE_OF(size_at(x, 1))
                   : index < 7  ? TN_SHAPE_OF(1, size_at(x, 1), TN_HIDDEN_SIZE)
                                : TN_SHAPE_OF(1, (tn_dim)3 * TN_HIDDEN_SIZE));
    return index == 4 ? (tn_wish){TN_INT32, wish.shape, TN_ROLE_FILLED, 1} : wish;
}

/* A block and its margins for each spatial axis. All nodes of an instance have one block. */
static tn_wish of_blocks(const tn_draft *d, int index)
{
    tn_dim axes = tn_max(first_shape(d).rank - 2, 1);
    tn_wish wish = weights(d, index == 1 ? TN_SHAPE_OF(axes) : TN_SHAPE_OF(axes, 2));
    return (tn_wish){TN_INT32, wish.shape, TN_ROLE_FILLED,
                     index == 1 ? 2 + tn_choose(tn_nth((tn_site){d->at.g}, 0), "block", 2)
                                : tn_choose(d->at, "margin", 3)};
}

static tn_wish of_any_dtype(const tn_draft *d, int index)
{
    return (tn_wish){tn_choose_dtype(d->at, "dtype of the second"), first_shape(d)};
}

static const struct signature {
    tn_kind kind; /* Or a family. */
    tn_wish (*later)(const tn_draft *d, int index);
    int least_rank, usual_rank; /* Of the first operand. */
} signatures[] = {
    {TN_BATCH_NORM, of_channels, 2, 4},
    {TN_BATCH_TO_SPACE, of_blocks, 3, 4},
    {TN_BIAS_ADD, of_channels, 2, 2},
    {TN_CAST, of_any_dtype},
    {TN_CLIP, of_single},
    {TN_CONCAT, of_concat, 1, 1},
    {TN_CONV, of_convolution, 3, 4},
    {TN_CONV_TRANSPOSE, of_convolution, 3, 4},
    {TN_GATHER, of_gather, 1, 1},
    {TN_GATHER_ELEMENTS, of_gather, 1, 1},
    {TN_GROUP_NORM, of_channels, 3, 4},
    {TN_LAYER_NORM, of_layer_norm, 1, 1},
    {TN_MATMUL, of_product, 1, 2},
    {TN_POOL, NULL, 3, 4},
    {TN_RECURRENT, of_recurrence, 3, 3},
    {TN_SPACE_TO_BATCH, of_blocks, 3, 4},
};

static struct signature signature_of(tn_kind kind)
{
    for (int i = 0; i < TN_COUNT(signatures); i++)
        if (signatures[i].kind == kind || signatures[i].kind == tn_kind_family(kind))
            return signatures[i];
    return (struct signature){kind};
}

static tn_dtype dtype_of_first(const tn_draft *d)
{
    switch (d->kind) {
    case TN_AND:
    case TN_NOT:
    case TN_OR:
    case TN_REDUCE_ALL:
    case TN_REDUCE_ANY:
    case TN_SELECT:
    case TN_XOR:
        return TN_BOOL;
    case TN_BITCAST:
    case TN_CAST:
        return tn_choose_dtype(d->at, "dtype of the first");
    default: /* A comparison, or something below one. */
        return d->wish.dtype == TN_BOOL && !(tn_kind_row_of(d->kind).traits & TN_TRAIT_MOVES)
                   ? d->at.g->dtype
                   : d->wish.dtype;
    }
}

tn_wish tn_wish_for_first(tn_draft *d)
{
    struct signature signature = signature_of(d->kind);
    tn_shape result = d->wish.shape, shape = tn_spacious(d->at.g, result);
    for (int rank = shape.rank < signature.least_rank ? signature.usual_rank : 0;
         shape.rank < rank;)
        tn_insert_axis(&shape, shape.rank, 2 + tn_choose_size(tn_nth(d->at, shape.rank), "size"));
    if (d->kind == TN_SQUEEZE)
        tn_insert_axis(&shape, tn_choose(d->at, "squeezed", shape.rank + 1), 1);
    if (d->kind == TN_UNSQUEEZE && shape.rank > 0)
        shape.rank--;
    for (int i = 1; d->kind == TN_SPACE_TO_BATCH && i < shape.rank - 1; i++)
        tn_set_axis(&shape, i, (tn_dim)6 * (1 + tn_choose(tn_nth(d->at, i), "blocks", 2)));
    if (d->kind == TN_MATMUL && tn_choose(d->at, "has own depth", 2))
        tn_set_axis(&shape, shape.rank - 1, tn_choose_size(d->at, "depth"));
    if (d->kind == TN_TRANSPOSE) {
        int drawn = d->at.g->drawn.count;
        tn_draw_parameters(d, shape);
        d->at.g->drawn.count = drawn;
        tn_shape perm = tn_drawn(d, "perm").list;
        for (int i = 0; i < tn_min(perm.rank, result.rank); i++)
            tn_set_axis(&shape, (int)perm.dims[i], result.dims[i]);
    }
    return (tn_wish){dtype_of_first(d), shape};
}

tn_wish tn_wish_for_operand(const tn_draft *d, int index)
{
    struct signature signature = signature_of(d->kind);
    int data = tn_kind_row_of(d->kind).data;
    bool spells_parameter = (data && index >= data) || tn_kind_family(d->kind) == TN_VIEW;
    if (signature.later && !(d->kind == TN_GATHER && spells_parameter))
        return signature.later(d, index);
    if (spells_parameter)
        return (tn_wish){d->at.g->rw->model->dialect->size_dtype, first_shape(d), TN_ROLE_AXES};
    return (tn_wish){d->kind == TN_SELECT ? d->wish.dtype : tn_value_dtype(d->operands[0]),
                     first_shape(d)};
}
