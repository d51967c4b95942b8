/* Slices, splits and the concatenations that put their pieces together again. */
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

/* A stretch of one axis of `whole`, with all of the others. */
typedef struct piece {
    tn_value *whole;
    int axis;
    tn_dim start, size;
} piece;

static bool read_sliced(const tn_node *slice, piece *found)
{
    tn_slice_item items[TN_MAX_RANK];
    if (!tn_read_ranges(slice, items))
        return false;
    int cuts = 0;
    for (int i = 0; i < tn_input_shape(slice, 0).rank; i++) {
        tn_slice_axis taken = ((const tn_slice_params *)slice->params)->taken[i];
        if (is_whole(items[i]))
            continue;
        *found = (piece){tn_input(slice, 0), i, taken.start, taken.size};
        cuts += taken.step == 1 ? 1 : 2;
    }
    return cuts == 1;
}

static bool read_piece(const tn_value *value, piece *found)
{
    const tn_node *split = tn_made_by(value, TN_SPLIT);
    const tn_split_params *p = split ? split->params : NULL;
    if (p && !p->unstacks && value->desc.shape.rank > 0 && split->outputs.count <= TN_MOST_PARTS) {
        *found =
            (piece){tn_input(split, p->data), (int)p->axis, 0, value->desc.shape.dims[p->axis]};
        for (int i = 0; i < value->index; i++)
            found->start = tn_dim_add(found->start, tn_output(split, i)->desc.shape.dims[p->axis]);
    } else if (!tn_made_by(value, TN_SLICE) || !read_sliced(value->node, found)) {
        return false;
    }
    return tn_dim_is_number(found->start) && tn_dim_is_number(found->size) && found->size > 0;
}

/* Another result of a node of that kind that is a piece of the same axis from `start` on. A node
 * that waits for something else, or runs elsewhere, is no sibling. */
static tn_value *find_piece(const tn_node *like, piece own, tn_kind kind, tn_dim start,
                            piece *found)
{
    TN_EACH_USE (use, own.whole) {
        const tn_node *user = use->user;
        bool is_sibling =
            user->kind == kind && user->controls.count == 0 && tn_streq(user->device, like->device);
        for (int i = 0; is_sibling && i < user->outputs.count; i++)
            if (read_piece(tn_output(user, i), found) && found->whole == own.whole &&
                found->axis == own.axis && found->start == start && *tn_output(user, i)->name)
                return tn_output(user, i);
    }
    return NULL;
}

static bool has_constant_bounds(const tn_node *node, const tn_value *whole)
{
    for (int i = 0; i < node->inputs.count; i++)
        if (tn_input(node, i) && tn_input(node, i) != whole && !tn_constant_input(node, i))
            return false;
    return true;
}

/* The first of the slices makes the Split, and the others then find it. */
static tn_match slices_into_split(tn_rewrite *rw, tn_node *slice)
{
    piece own, other;
    if (!read_piece(tn_output(slice, 0), &own) || own.whole->use_count > TN_MOST_SIBLINGS ||
        own.whole->desc.constant || own.whole->desc.elements || slice->guarded)
        return TN_NO_MATCH;
    tn_value *part = find_piece(slice, own, TN_SPLIT, own.start, &other);
    if (part && other.size == own.size && has_constant_bounds(part->node, own.whole))
        return tn_replace(rw, slice, part);

    tn_dim sizes[TN_MOST_SIBLINGS], end = 0;
    int count = 0, index = -1;
    for (; (part = find_piece(slice, own, TN_SLICE, end, &other)); end += other.size) {
        if (part->output_count > 0 && rw->model->dialect->names_nodes)
            return TN_NO_MATCH; /* Its name would take a node of its own. */
        index = other.start == own.start && other.size == own.size ? count : index;
        sizes[count++] = other.size;
    }
    if (index < 0 || count < 2 || end != own.whole->desc.shape.dims[own.axis])
        return TN_NO_MATCH;
    tn_split_params params = {.axis = own.axis, .has_sizes = true, .sizes = {count, sizes}};
    part = tn_build(&rw->builder, TN_SPLIT, &params, &own.whole, 1);
    return tn_replace(rw, slice, part ? tn_output(part->node, index) : NULL);
}

static bool are_pieces_only_for(const tn_node *concat)
{
    const tn_concat_params *p = concat->params;
    for (int i = 0; i < p->count; i++) {
        const tn_value *part = tn_input(concat, p->first + i);
        if (part->use_count != 1 || tn_node_use_count(part->node) > p->count)
            return false;
    }
    return true;
}

static tn_match rejoin_pieces(tn_rewrite *rw, tn_node *concat)
{
    const tn_concat_params *p = concat->params;
    if (!p || p->stacks || p->count < 2 || p->count > TN_MOST_PARTS)
        return TN_NO_MATCH;
    piece pieces[TN_MOST_PARTS];
    tn_dim length = 0;
    bool in_order = true;
    for (int i = 0; i < p->count; i++) {
        if (!read_piece(tn_input(concat, p->first + i), &pieces[i]) ||
            pieces[i].whole != pieces[0].whole || pieces[i].axis != p->axis)
            return TN_NO_MATCH;
        in_order &= pieces[i].start == length;
        length += pieces[i].size;
    }
    tn_shape x = pieces[0].whole->desc.shape;
    if (in_order && length == x.dims[p->axis])
        return tn_bypass(rw, concat, pieces[0].whole);
    if (length > TN_MOST_INDICES || !are_pieces_only_for(concat) ||
        !tn_dim_at_most(TN_LEAST_RUN, tn_shape_span(x, (int)p->axis + 1, x.rank)))
        return tn_decline(rw, "a Gather would be slower");

    tn_dim *indices = tn_scratch(rw, (size_t)length, sizeof *indices), *next = indices;
    for (int i = 0; i < p->count; i++)
        for (tn_dim k = 0; k < pieces[i].size; k++)
            *next++ = pieces[i].start + k;
    tn_value *listed = tn_build_list(&rw->builder, (tn_list){(int)length, indices});
    return tn_replace(rw, concat,
                      tn_build(&rw->builder, TN_GATHER, &(tn_axis_params){p->axis},
                               TN_INPUTS(pieces[0].whole, listed)));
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
        {"slices-into-split", TN_SLICE, slices_into_split, "Slices that share out one axis"},
        {"rejoin-pieces", TN_CONCAT, rejoin_pieces,
         "Pieces of one tensor are that tensor, or a Gather from it"},
        {"flatten-concat", TN_CONCAT, tn_flatten_concat, "Parts that are empty, or Concats too"},
        {"restack", TN_CONCAT, tn_restack, "The rows of one tensor, stacked in their order"},
        {"take-part", TN_ANY_KIND, tn_take_part,
         "A Slice, Split or Gather that takes back a part of a Concat"},
        {"merge-gathers", TN_GATHER, merge_gathers, "Two along one axis, by constant indices"},
        {0},
    },
};
