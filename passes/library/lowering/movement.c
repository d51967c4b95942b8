/* Ops that pick or move elements, spelled out. Most become a Gather with computed positions. */
#include "passes/library/lowering/lowering.h"

tn_match tn_lower_fill(tn_rewrite *rw, tn_node *node)
{
    const tn_fill_params *p = node->params;
    if (!p || !p->value)
        return tn_decline_unresolved(rw);
    tn_value *value = tn_share_constant(rw, p->value, tn_scalar_shape());
    return tn_replace(rw, node, tn_emit_expand(rw, value, tn_input(node, 0)));
}

tn_match tn_lower_expand(tn_rewrite *rw, tn_node *node)
{
    tn_value *y = tn_emit_expand(rw, tn_input(node, 0), tn_input(node, 1));
    return y && y->node->op == node->op && y != tn_input(node, 0) ? TN_NO_MATCH
                                                                  : tn_replace(rw, node, y);
}

/* c * a + (1 - c) * b would turn an infinity that is not chosen into NaN. */
tn_match tn_lower_select(tn_rewrite *rw, tn_node *node)
{
    tn_value *flat[2], *positions[2];
    for (int i = 0; i < TN_COUNT(flat); i++) {
        tn_value *x = tn_input(node, i + 1);
        flat[i] = tn_emit_flattened(rw, x, tn_rank_of(x));
        positions[i] = tn_make_filled(rw, TN_INT64, tn_scalar_shape(), 0);
        for (int axis = 0; axis < tn_rank_of(x); axis++)
            positions[i] = tn_emit_position(rw, positions[i], x, axis,
                                            tn_emit_indices(rw, x, axis, tn_rank_of(x)));
    }
    tn_value *second =
                 tn_emit_binary(rw, TN_ADD, positions[1],
                                tn_emit_squeeze(rw, tn_emit_shape(rw, flat[0]), TN_LIST_OF(0))),
             *back = tn_emit_optional(rw, TN_MUL, tn_emit_binary(rw, TN_SUB, positions[0], second),
                                      tn_input(node, 0));
    return tn_replace(rw, node,
                      tn_emit_gather(rw, tn_emit_concat(rw, 0, flat, 2), 0,
                                     tn_emit_binary(rw, TN_ADD, second, back)));
}

tn_match tn_lower_band(tn_rewrite *rw, tn_node *node)
{
    const tn_band_params *p = node->params;
    tn_value *x = tn_input(node, 0), *y = x;
    tn_value *rows = tn_emit_along(rw, tn_emit_iota(rw, tn_emit_size(rw, x, -2)), 0, 2),
             *diagonals =
                 tn_emit_binary(rw, TN_SUB, tn_emit_iota(rw, tn_emit_size(rw, x, -1)), rows),
             *zero = tn_emit_scalar(rw, x, 0);
    if (tn_has_attr(node, "upper")) {
        tn_value *k = tn_input(node, 1) ? tn_input(node, 1) : tn_emit_scalar(rw, diagonals, 0),
                 *outside =
                     tn_emit_binary(rw, tn_int(node, "upper") ? TN_LESS : TN_GREATER, diagonals, k);
        return tn_replace(rw, node, tn_emit_select(rw, outside, zero, x));
    }
    if (!p)
        return tn_decline_unresolved(rw);
    for (int i = 0; i < 2; i++) {
        tn_dim bound = i ? p->highest : p->lowest;
        if (bound == (i ? INT64_MAX : INT64_MIN))
            continue;
        if (!tn_dim_is_number(bound))
            return tn_decline_unresolved(rw);
        y = tn_emit_select(rw, tn_emit_with(rw, i ? TN_GREATER : TN_LESS, diagonals, (double)bound),
                           zero, y);
    }
    return tn_replace(rw, node, y);
}

tn_match tn_lower_gather_elements(tn_rewrite *rw, tn_node *node)
{
    const tn_axis_params *p = node->params;
    if (!p)
        return tn_decline_unresolved(rw);
    tn_value *x = tn_input(node, 0), *indices = tn_input(node, 1), *position = NULL;
    int rank = tn_rank_of(x);
    for (int axis = 0; axis < rank; axis++)
        position = tn_emit_position(rw, position, x, axis,
                                    axis == p->axis
                                        ? tn_emit_wrapped(rw, indices, tn_emit_size(rw, x, axis))
                                        : tn_emit_indices(rw, indices, axis, rank));
    return tn_replace(rw, node, tn_emit_gather(rw, tn_emit_flattened(rw, x, rank), 0, position));
}

tn_match tn_lower_gather_nd(tn_rewrite *rw, tn_node *node)
{
    const tn_index_params *p = node->params;
    tn_value *x = tn_input(node, 0), *indices = tn_input(node, 1), *position = NULL;
    int last = tn_rank_of(indices) - 1;
    if (!p || p->skips_bad || last < 0 || !tn_dim_is_number(indices->desc.shape.dims[last]) ||
        indices->desc.shape.dims[last] == 0)
        return tn_decline_unresolved(rw);
    int count = (int)(p->batch_dims + indices->desc.shape.dims[last]);
    for (int axis = 0; axis < count; axis++) {
        tn_value *index = tn_emit_indices(rw, x, axis, last);
        if (axis >= p->batch_dims) {
            index = tn_emit_gather(rw, indices, last,
                                   tn_emit_scalar(rw, indices, (double)(axis - p->batch_dims)));
            index = p->wraps ? tn_emit_wrapped(rw, index, tn_emit_size(rw, x, axis)) : index;
        }
        position = tn_emit_position(rw, position, x, axis, index);
    }
    return tn_replace(rw, node, tn_emit_gather(rw, tn_emit_flattened(rw, x, count), 0, position));
}

tn_match tn_lower_cache_update(tn_rewrite *rw, tn_node *node)
{
    const tn_cache_update_params *p = node->params;
    if (!p)
        return tn_decline_unresolved(rw);
    tn_value *cache = tn_input(node, 0), *update = tn_input(node, 1),
             *places = tn_emit_indices(rw, update, (int)p->axis, tn_rank_of(cache));
    places = tn_emit_optional(rw, TN_ADD, places,
                              tn_emit_along(rw, tn_input(node, 2), 0, tn_rank_of(cache)));
    if (p->circular)
        places = tn_emit(rw, "Mod", NULL, TN_INPUTS(places, tn_emit_size(rw, cache, p->axis)));
    return tn_replace(
        rw, node,
        tn_emit(rw, "ScatterElements", TN_ARGUMENTS({"axis", tn_integer(p->axis)}),
                TN_INPUTS(cache, tn_emit_expand(rw, places, tn_emit_shape(rw, update)), update)));
}

/* Item `i` of the starts or the ends, counted from 0 and within [low, high]. */
static tn_value *bound_of(tn_rewrite *rw, tn_value *bounds, int i, tn_value *size, bool backwards,
                          int low)
{
    tn_value *bound = tn_emit_cast(
                 rw, tn_emit_gather(rw, bounds, 0, tn_emit_list(rw, TN_LIST_OF(i))), TN_FLOAT64),
             *wide = tn_emit_cast(rw, size, TN_FLOAT64);
    bound = tn_emit_with(rw, TN_MAXIMUM, tn_emit_wrapped(rw, bound, wide), low);
    return tn_emit_cast(
        rw, tn_emit_binary(rw, TN_MINIMUM, bound, tn_emit_with(rw, TN_SUB, wide, backwards)),
        TN_INT64);
}

/* start, start + step, ... up to the end */
static tn_value *taken_indices(tn_rewrite *rw, const tn_node *node, int i, int64_t axis,
                               int64_t step)
{
    tn_value *size = tn_emit_size(rw, tn_input(node, 0), axis),
             *start = bound_of(rw, tn_input(node, 1), i, size, step < 0, 0),
             *end = bound_of(rw, tn_input(node, 2), i, size, step < 0, -(step < 0)),
             *reach = tn_emit_with(rw, TN_ADD, tn_emit_binary(rw, TN_SUB, end, start),
                                   (double)(step - (step < 0 ? -1 : 1))),
             *count = tn_emit_with(rw, TN_DIV, reach, (double)step);
    count =
        tn_emit_cast(rw, tn_emit_unary(rw, TN_RELU, tn_emit_cast(rw, count, TN_FLOAT64)), TN_INT64);
    return tn_emit_binary(rw, TN_ADD,
                          tn_emit_with(rw, TN_MUL, tn_emit_iota(rw, count), (double)step), start);
}

tn_match tn_lower_slice(tn_rewrite *rw, tn_node *node)
{
    const tn_slice_params *p = node->params;
    tn_value *y = tn_input(node, 0);
    if (!p || (p->has_axes && !tn_list_is_concrete(p->axes)))
        return tn_decline_unresolved(rw);
    for (int i = 0; i < p->count; i++) {
        int64_t axis = p->has_axes ? p->axes.at[i] : i, step = p->items[i].step;
        axis += axis < 0 ? tn_input_shape(node, 0).rank : 0;
        if (!tn_dim_is_number(step) || step != (int32_t)step)
            return tn_decline_unresolved(rw);
        y = node->inputs.count == 1 /* Crop */
                ? tn_emit_slice(rw, y, axis, p->items[i].begin, p->items[i].end, 1)
                : tn_emit_gather(rw, y, axis, taken_indices(rw, node, i, axis, step));
    }
    return tn_replace(rw, node, y);
}

/* One of them may be -1, for the rest. */
static tn_value *given_sizes(tn_rewrite *rw, const tn_node *node, int64_t axis)
{
    tn_value *sizes = tn_input(node, 1);
    tn_list known = tn_known_list(rw, sizes);
    bool has_rest = known.count < 0;
    for (int i = 0; i < known.count; i++)
        has_rest |= !tn_dim_at_most(0, known.at[i]);
    if (!has_rest)
        return sizes;
    tn_value *sum = tn_emit_reduce(rw, TN_REDUCE_SUM, sizes, tn_axes_between(0, 1), true);
    return tn_emit_wrapped(
        rw, sizes, tn_emit_binary(rw, TN_SUB, tn_emit_size(rw, tn_input(node, 0), axis), sum));
}

tn_match tn_lower_split(tn_rewrite *rw, tn_node *node)
{
    const tn_split_params *p = node->params;
    int count = node->outputs.count;
    int64_t axis = p ? p->axis : tn_int(node, "axis");
    tn_value *x = tn_input(node, p ? p->data : 0), *end = tn_emit_list(rw, TN_LIST_OF(0));
    tn_value **parts = TN_ARRAY(rw->scratch, tn_value *, count);
    if ((p && p->unstacks) || (!p && !tn_has_attr(node, "axis")))
        return tn_decline_unresolved(rw);
    tn_value *sizes = rw->model->dialect->format == TN_ONNX && tn_input(node, 1)
                          ? given_sizes(rw, node, axis)
                          : NULL;
    for (int i = 0; i < count; i++) {
        tn_value *start = end, *size;
        tn_shape part = node->outputs.at[i]->desc.shape;
        if (p && tn_dim_is_number(part.dims[axis]))
            size = tn_emit_list(rw, TN_LIST_OF(part.dims[axis]));
        else if (rw->model->dialect->format != TN_ONNX)
            return tn_decline_unresolved(rw);
        else if (tn_input(node, 1))
            size = tn_emit_gather(rw, sizes, 0, tn_emit_list(rw, TN_LIST_OF(i)));
        else
            size = tn_emit_with(
                rw, TN_DIV, tn_emit_with(rw, TN_ADD, tn_emit_size(rw, x, axis), count - 1), count);
        end = tn_emit_binary(rw, TN_ADD, start, size);
        tn_list from = tn_known_list(rw, start), to = tn_known_list(rw, end);
        parts[i] = p && tn_list_is_concrete(from) && tn_list_is_concrete(to)
                       ? tn_emit_slice(rw, x, axis, from.at[0], to.at[0], 1)
                       : tn_emit(rw, "Slice", NULL,
                                 TN_INPUTS(x, start, end, tn_emit_list(rw, TN_LIST_OF(axis))));
    }
    return tn_replace_all(rw, node, parts);
}

/* Half of what an axis grows by, rounded towards 0, goes before it. */
static tn_value *crop_or_pad(tn_rewrite *rw, const tn_node *node)
{
    tn_value *x = tn_input(node, 0);
    tn_list axes =
        tn_has_attr(node, "axes") ? tn_ints(node, "axes") : tn_span(rw, 0, tn_rank_of(x));
    tn_value *growth = tn_emit_binary(rw, TN_SUB, tn_emit_cast(rw, tn_input(node, 1), TN_INT64),
                                      tn_emit_sizes(rw, x, axes)),
             *before = tn_emit_with(rw, TN_DIV, growth, 2),
             *both = tn_emit_concat(rw, 0,
                                    TN_INPUTS(before, tn_emit_binary(rw, TN_SUB, growth, before)));
    return tn_emit(
        rw, "Pad", NULL,
        TN_INPUTS(x, tn_emit_for_all_axes(rw, both, axes, 2, tn_emit_list(rw, TN_LIST_OF(0)))));
}

/* Negative amounts crop first. Then index i of the result reads (i - before) mod size. */
static tn_value *wrap_around(tn_rewrite *rw, const tn_node *node)
{
    tn_value *x = tn_input(node, 0), *pads = tn_input(node, 1), *y = x;
    int rank = tn_rank_of(x);
    if (tn_input(node, 3))
        pads = tn_emit_for_all_axes(rw, pads, tn_known_list(rw, tn_input(node, 3)), 2,
                                    tn_emit_list(rw, TN_LIST_OF(0)));
    for (int axis = 0; axis < rank; axis++) {
        tn_value *before = tn_emit_gather(rw, pads, 0, tn_emit_list(rw, TN_LIST_OF(axis))),
                 *after = tn_emit_gather(rw, pads, 0, tn_emit_list(rw, TN_LIST_OF(rank + axis))),
                 *size = tn_emit_size(rw, x, axis);
        if (before && after && tn_is_all(before, 0) && tn_is_all(after, 0))
            continue;
        tn_value *count =
                     tn_emit_binary(rw, TN_ADD, size, tn_emit_binary(rw, TN_ADD, before, after)),
                 *cut = tn_emit_with(rw, TN_MINIMUM, before, 0),
                 *places = tn_emit_binary(rw, TN_SUB, tn_emit_iota(rw, count),
                                          tn_emit_unary(rw, TN_RELU, before));
        size = tn_emit_binary(rw, TN_ADD, tn_emit_binary(rw, TN_ADD, size, cut),
                              tn_emit_with(rw, TN_MINIMUM, after, 0));
        places = tn_emit(rw, "Mod", NULL, TN_INPUTS(places, size));
        y = tn_emit_gather(rw, y, axis, tn_emit_binary(rw, TN_SUB, places, cut));
    }
    return rank < 0 ? tn_give_up(rw, "its rank is not known") : y;
}

tn_match tn_lower_pad(tn_rewrite *rw, tn_node *node)
{
    if (tn_streq(node->op_name, "CenterCropPad"))
        return tn_replace(rw, node, crop_or_pad(rw, node));
    return tn_streq(tn_word(node, "mode"), "wrap") ? tn_replace(rw, node, wrap_around(rw, node))
                                                   : TN_NO_MATCH;
}

/* Each of the two forms is six axes in some order, merged into four. */
tn_match tn_lower_depth(tn_rewrite *rw, tn_node *node)
{
    enum { N, C, H, W, ROW, COLUMN, AXES };
    static const int spaces[][AXES] = {{N, C, H, ROW, W, COLUMN}, {N, H, ROW, W, COLUMN, C}},
                     depths[][AXES] = {{N, ROW, COLUMN, C, H, W},
                                       {N, H, W, ROW, COLUMN, C},
                                       {N, C, ROW, COLUMN, H, W}};
    const tn_depth_params *p = node->params;
    if (!p)
        return tn_decline_unresolved(rw);
    bool to_space = node->kind == TN_DEPTH_TO_SPACE;
    const int *space = spaces[p->channels_last],
              *depth = depths[p->cells_together ? 2 : p->channels_last],
              *from = to_space ? depth : space, *to = to_space ? space : depth;
    tn_value *x = tn_input(node, 0), *block = tn_emit_list(rw, TN_LIST_OF(p->block));
    tn_value *sizes[AXES] = {[ROW] = block, [COLUMN] = block}, *six[AXES], *four[ROW];
    for (int axis = N; axis <= W; axis++) {
        int place = !p->channels_last || axis == N ? axis : axis == C ? W : axis - 1;
        double factor = axis == N   ? 1
                        : axis == C ? (double)(p->block * p->block)
                                    : (double)p->block;
        bool shrinks = to_space == (axis == C);
        sizes[axis] = tn_emit_with(rw, TN_DIV, tn_emit_size(rw, x, place), shrinks ? factor : 1);
        four[place] = tn_emit_with(rw, TN_MUL, sizes[axis], shrinks ? 1 : factor);
    }
    tn_dim order[AXES];
    for (int i = 0; i < AXES; i++) {
        six[i] = sizes[from[i]];
        for (order[i] = 0; from[order[i]] != to[i];)
            order[i]++;
    }
    x = tn_emit_transpose(rw, tn_emit_reshape(rw, x, tn_emit_concat(rw, 0, six, AXES)),
                          (tn_list){AXES, order});
    return tn_replace(rw, node, tn_emit_reshape(rw, x, tn_emit_concat(rw, 0, four, ROW)));
}
