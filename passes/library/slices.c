/* Slices, Gathers and Concats that merge with another of their kind. */
#include "passes/library/slices.h"

static bool is_whole(tn_slice_item item)
{
    return item.begin == 0 && item.open_end && item.step == 1;
}

/* The item as written, if it goes forwards by numbers. */
static bool read_written(const tn_slice_params *p, int rank, int axis, tn_slice_item *item)
{
    for (int i = 0; i < p->count; i++) {
        if (p->items[i].role != TN_SLICE_RANGE)
            return false;
        if (axis == (p->has_axes ? (p->axes.at[i] + rank) % rank : i))
            *item = p->items[i];
    }
    item->begin = item->open_begin ? 0 : item->begin;
    return tn_dim_is_number(item->begin) && (item->open_end || tn_dim_is_number(item->end));
}

static bool read_range(const tn_node *slice, int axis, tn_slice_item *item)
{
    const tn_slice_params *p = slice->params;
    tn_shape x = tn_input_shape(slice, 0);
    tn_slice_axis taken = p->taken[axis];
    if (!tn_dim_is_number(taken.step) || taken.step < 1 || taken.step > INT32_MAX)
        return false;
    tn_dim end = tn_dim_add(taken.start, tn_dim_mul(taken.size, taken.step)),
           left = tn_dim_sub(x.dims[axis], end);
    *item = (tn_slice_item){TN_SLICE_RANGE, taken.start, end, taken.step, .open_end = left == 0};
    if (tn_dim_is_number(taken.start) && (left == 0 || tn_dim_is_number(end)))
        return true;
    item->end = tn_dim_sub(0, left);
    if (tn_dim_is_number(taken.start) && tn_dim_is_number(left) && left > 0)
        return true;
    item->begin = TN_UNKNOWN;
    return read_written(p, x.rank, axis, item);
}

bool tn_read_ranges(const tn_node *slice, tn_slice_item *items)
{
    if (!tn_keeps_axes(slice))
        return false;
    for (int i = 0; i < tn_input_shape(slice, 0).rank; i++)
        if (!read_range(slice, i, &items[i]))
            return false;
    return true;
}

tn_value *tn_make_slice(tn_rewrite *rw, tn_value *x, const tn_slice_item *items)
{
    return tn_build(&rw->builder, TN_SLICE, &(tn_slice_params){x->desc.shape.rank, items}, &x, 1);
}

static tn_match fix_slice_bounds(tn_rewrite *rw, tn_node *slice)
{
    bool computed = false;
    for (int i = 1; i < slice->inputs.count; i++)
        computed |= tn_input(slice, i) && !tn_constant_input(slice, i);
    tn_slice_item items[TN_MAX_RANK];
    if (!computed)
        return TN_NO_MATCH;
    if (!tn_read_ranges(slice, items))
        return tn_decline(rw, "its bounds are no fixed distance from the ends");
    return tn_replace(rw, slice, tn_make_slice(rw, tn_input(slice, 0), items));
}

static tn_match merge_slices(tn_rewrite *rw, tn_node *outer)
{
    const tn_node *inner = tn_made_by(tn_input(outer, 0), TN_SLICE);
    tn_slice_item items[TN_MAX_RANK], later[TN_MAX_RANK];
    if (!inner || !tn_read_ranges(inner, items) || !tn_read_ranges(outer, later) ||
        tn_constant_input(inner, 0))
        return TN_NO_MATCH;
    for (int i = 0; i < tn_input_shape(inner, 0).rank; i++) {
        if (is_whole(items[i]) || is_whole(later[i])) {
            items[i] = is_whole(items[i]) ? later[i] : items[i];
            continue;
        }
        tn_slice_axis a = ((const tn_slice_params *)inner->params)->taken[i],
                      b = ((const tn_slice_params *)outer->params)->taken[i];
        tn_dim begin = tn_dim_add(a.start, tn_dim_mul(b.start, a.step)), step = a.step * b.step;
        items[i] = (tn_slice_item){TN_SLICE_RANGE, begin,
                                   tn_dim_add(begin, tn_dim_mul(b.size, step)), step};
        if (!tn_dim_is_number(begin) || !tn_dim_is_number(items[i].end))
            return tn_decline(rw, "both cut an axis of dynamic size");
    }
    return tn_replace(rw, outer, tn_make_slice(rw, tn_input(inner, 0), items));
}

static tn_match flatten_concat(tn_rewrite *rw, tn_node *concat)
{
    const tn_concat_params *p = concat->params;
    if (!p || p->stacks || p->count > TN_MOST_PARTS || tn_output_shape(concat).rank < 1)
        return TN_NO_MATCH;
    tn_values parts = {0};
    bool changed = false;
    for (int i = 0; i < p->count; i++) {
        tn_value *part = tn_input(concat, p->first + i);
        const tn_node *inner = tn_made_only_for(part, TN_CONCAT);
        const tn_concat_params *q = inner ? inner->params : NULL;
        bool is_nested =
            q && !q->stacks && q->axis == p->axis && p->count + q->count <= TN_MOST_PARTS;
        bool is_empty = part->desc.shape.rank > p->axis && part->desc.shape.dims[p->axis] == 0;
        for (int k = 0; !is_empty && k < (is_nested ? q->count : 1); k++)
            TN_PUSH(rw->scratch, parts, is_nested ? tn_input(inner, q->first + k) : part);
        changed |= is_nested || is_empty;
    }
    if (!changed || parts.count == 0)
        return TN_NO_MATCH;
    return tn_bypass(rw, concat,
                     parts.count == 1
                         ? parts.at[0]
                         : tn_build(&rw->builder, TN_CONCAT, p, parts.at, parts.count));
}

/* The second indices pick from the first, which folding then works out. */
static tn_match merge_gathers(tn_rewrite *rw, tn_node *outer)
{
    const tn_node *inner = tn_made_only_for(tn_input(outer, 0), TN_GATHER);
    if (!inner || !outer->understood || !tn_constant_input(inner, 1) ||
        !tn_constant_input(outer, 1) || tn_input_shape(inner, 1).rank != 1)
        return TN_NO_MATCH;
    const tn_axis_params *p = inner->params, *q = outer->params;
    if (p->axis != q->axis || p->batch_dims != 0 || q->batch_dims != 0)
        return TN_NO_MATCH;
    tn_value *indices = tn_build(&rw->builder, TN_GATHER, &(tn_axis_params){0},
                                 TN_INPUTS(tn_input(inner, 1), tn_input(outer, 1)));
    return tn_replace(rw, outer, tn_rebuild_with(rw, inner, 1, indices));
}

const tn_pass_spec tn_slices_pass = {
    "slices",
    "Merges slices and concatenations",
    (const tn_rule[]){
        {"merge-slices", TN_SLICE, merge_slices, "A slice of a slice"},
        {"fix-slice-bounds", TN_SLICE, fix_slice_bounds,
         "Computed bounds that numbers can stand for"},
        {"slices-into-split", TN_SLICE, tn_slices_into_split, "Slices that share out one axis"},
        {"rejoin-pieces", TN_CONCAT, tn_rejoin_pieces,
         "Pieces of one tensor are that tensor, or a Gather from it"},
        {"flatten-concat", TN_CONCAT, flatten_concat, "Parts that are empty, or Concats too"},
        {"restack", TN_CONCAT, tn_restack, "The rows of one tensor, stacked in their order"},
        {"take-part", TN_ANY_KIND, tn_take_part,
         "A Slice, Split or Gather that takes back a part of a Concat"},
        {"merge-gathers", TN_GATHER, merge_gathers, "Two along one axis, by constant indices"},
        {0},
    },
};
