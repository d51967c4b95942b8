#include "passes/library/heads.h"

#include "passes/library/transposes.h"

static const int side_by_side[] = {TN_BATCH_AXIS, TN_STEP_AXIS, TN_HEAD_AXIS, TN_SIZE_AXIS};

tn_headed tn_plain_heads(tn_value *value)
{
    return value->desc.shape.rank == 3 ? (tn_headed){value, {0, -1, 1, 2}}
                                       : (tn_headed){value, {0, 1, 2, 3}};
}

tn_dim tn_extent_of(tn_rewrite *rw, tn_headed x, int axis)
{
    return x.order[axis] < 0
               ? 1
               : tn_simplify_dim(rw->inference, x.value->desc.shape.dims[x.order[axis]]);
}

bool tn_are_same_size(tn_rewrite *rw, tn_dim a, tn_dim b)
{
    return tn_dim_equal(tn_simplify_dim(rw->inference, a), tn_simplify_dim(rw->inference, b));
}

bool tn_are_same_shape(tn_rewrite *rw, tn_shape a, tn_shape b)
{
    bool are = a.rank == b.rank && a.rank >= 0;
    for (int i = 0; are && i < a.rank; i++)
        are = tn_are_same_size(rw, a.dims[i], b.dims[i]);
    return are;
}

tn_headed tn_before_transposes(tn_headed x)
{
    for (tn_shape order; (order = tn_order_of(x.value->node)).rank > 0;) {
        for (int i = 0; i < TN_HEADS_RANK; i++)
            x.order[i] = x.order[i] < 0 ? -1 : (int)order.dims[x.order[i]];
        x.value = tn_input(x.value->node, 0);
    }
    return x;
}

bool tn_lies_side_by_side(tn_headed x)
{
    return x.order[TN_HEAD_AXIS] < 0 || memcmp(x.order, side_by_side, sizeof x.order) == 0;
}

/* A view of a view would soon be undone, and may need its target computed. */
static tn_value *make_reshape(tn_rewrite *rw, tn_value *x, tn_shape shape)
{
    const tn_node *view = tn_made_by(x, TN_VIEW);
    return view && tn_are_same_shape(rw, tn_input_shape(view, 0), shape)
               ? tn_input(view, 0)
               : tn_make_reshape(rw, x, shape);
}

/* The axes of x.value in the order in which an op of that rank has them. */
static tn_shape axes_for(tn_headed x, int rank, tn_dim *axes)
{
    int count = 0;
    for (int i = 0; i < TN_HEADS_RANK; i++) {
        axes[count] = x.order[rank == 3 ? side_by_side[i] : i];
        count += axes[count] >= 0;
    }
    return (tn_shape){count, axes};
}

tn_value *tn_make_heads(tn_rewrite *rw, tn_headed x, int rank)
{
    tn_value *y = tn_make_transpose(rw, x.value, axes_for(x, rank, (tn_dim[TN_HEADS_RANK]){0}));
    if (!y || y->desc.shape.rank == rank)
        return y;
    const tn_dim *d = y->desc.shape.dims;
    tn_dim width = tn_dim_mul(tn_extent_of(rw, x, TN_HEAD_AXIS), tn_extent_of(rw, x, TN_SIZE_AXIS));
    return make_reshape(
        rw, y, rank == 3 ? TN_SHAPE_OF(d[0], d[1], width) : TN_SHAPE_OF(d[0], 1, d[1], d[2]));
}

tn_value *tn_unmake_heads(tn_rewrite *rw, tn_value *result, tn_headed like)
{
    if (!result)
        return NULL;
    tn_shape shape = result->desc.shape,
             axes = axes_for(like, shape.rank, (tn_dim[TN_HEADS_RANK]){0});
    if (shape.rank > axes.rank)
        result = make_reshape(rw, result, TN_SHAPE_OF(shape.dims[0], shape.dims[2], shape.dims[3]));
    else if (shape.rank < axes.rank)
        result = make_reshape(rw, result,
                              TN_SHAPE_OF(shape.dims[0], shape.dims[1],
                                          tn_extent_of(rw, like, TN_HEAD_AXIS),
                                          tn_extent_of(rw, like, TN_SIZE_AXIS)));
    tn_dim back[TN_HEADS_RANK];
    for (int i = 0; i < axes.rank; i++)
        back[axes.dims[i]] = i;
    return result ? tn_make_transpose(rw, result, (tn_shape){axes.rank, back}) : NULL;
}

static bool has_size(tn_rewrite *rw, const tn_value *x, tn_dim size)
{
    for (int i = 0; x && i < x->desc.shape.rank; i++)
        if (tn_are_same_size(rw, x->desc.shape.dims[i], size))
            return true;
    return false;
}

static tn_value *earlier_holder(tn_rewrite *rw, const tn_value *x, tn_dim size)
{
    for (int i = 0; !tn_is(x->node, TN_CONTROL) && i < x->node->inputs.count; i++)
        if (has_size(rw, tn_input(x->node, i), size))
            return tn_input(x->node, i);
    return NULL;
}

/* The earliest tensor on the way to x with that size. All layers then read it from the same. It is
 * noted along the way, so that each layer walks back only to the one before. */
static tn_value *first_holder(tn_rewrite *rw, tn_value *x, tn_dim size)
{
    TN_VEC(void **) notes = {0};
    for (tn_value *earlier = x; earlier;) {
        x = earlier;
        void **note = tn_pass_slot(rw, tn_mix((uintptr_t)x) + (uint64_t)size);
        tn_value *known = *note;
        TN_PUSH(rw->scratch, notes, note);
        earlier =
            known && known != x && !known->node->removed ? known : earlier_holder(rw, x, size);
    }
    while (notes.count > 0)
        *TN_POP(notes) = x;
    return x;
}

tn_value *tn_stretch(tn_rewrite *rw, tn_value *x, const tn_stretching *stretchings, int count)
{
    tn_dim dims[TN_HEADS_RANK] = {1, 1, 1, 1};
    tn_value *holders[2 * TN_HEADS_RANK];
    int holder_count = 0;
    for (const tn_stretching *s = stretchings; x && s < stretchings + count; s++) {
        if (!s->other)
            return NULL;
        tn_dim own = tn_simplify_dim(rw->inference, x->desc.shape.dims[s->axis]),
               size = tn_simplify_dim(rw->inference, s->other->desc.shape.dims[s->its_axis]);
        if (tn_are_same_size(rw, tn_dim_broadcast(own, size), own))
            continue;
        dims[s->axis] = size;
        /* The length of a cache is read from its parts, since the op may replace the Concat. */
        tn_value *holder = first_holder(rw, s->other, size);
        const tn_node *concat = tn_made_by(holder, TN_CONCAT);
        bool has_parts = concat && concat->inputs.count == 2;
        for (int i = 0; i <= has_parts; i++)
            holders[holder_count++] = has_parts ? tn_input(concat, i) : holder;
    }
    return holder_count
               ? tn_make_expand(rw, x, (tn_shape){x->desc.shape.rank, dims}, holders, holder_count)
               : x;
}
