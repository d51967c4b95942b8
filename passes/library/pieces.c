/* Stretches of one axis that share out a tensor, or that undo a Concat or are undone by one. */
#include <math.h>

#include "passes/library/slices.h"

/* The tensor that a Slice, a Split or a Gather takes from, or NULL. */
static tn_value *source_of(const tn_node *node)
{
    if (!node->understood)
        return NULL;
    if (node->kind == TN_SPLIT)
        return tn_input(node, ((const tn_split_params *)node->params)->data);
    return node->kind == TN_SLICE || node->kind == TN_GATHER ? tn_input(node, 0) : NULL;
}

static bool read_slice_span(const tn_node *slice, int64_t axis, tn_slice_axis *span)
{
    const tn_slice_axis *taken = ((const tn_slice_params *)slice->params)->taken;
    tn_shape x = tn_input_shape(slice, 0);
    for (int i = 0; i < x.rank; i++)
        if (taken[i].step != 1 ||
            (i != axis && (taken[i].start != 0 || !tn_dim_equal(taken[i].size, x.dims[i]))))
            return false;
    *span = taken[axis];
    return true;
}

static bool read_split_span(const tn_value *part, int64_t axis, tn_slice_axis *span)
{
    const tn_split_params *p = part->node->params;
    if (p->axis != axis || part->node->outputs.count > TN_MOST_PARTS)
        return false;
    *span = (tn_slice_axis){0, 1, 0};
    for (int i = 0; i <= part->index; i++) {
        span->start = tn_dim_add(span->start, span->size);
        span->size = p->unstacks ? 1 : tn_output(part->node, i)->desc.shape.dims[axis];
    }
    return true;
}

static bool read_gather_span(const tn_node *gather, int64_t axis, tn_slice_axis *span)
{
    const tn_axis_params *p = gather->params;
    const tn_tensor *indices = tn_constant_input(gather, 1);
    if (p->axis != axis || p->batch_dims != 0 || !indices || indices->count != 1 ||
        !(fabs(tn_tensor_real(indices, 0)) <= INT32_MAX))
        return false;
    tn_dim index = tn_tensor_integer(indices, 0);
    bool wraps = index < 0 && p->wraps;
    *span =
        (tn_slice_axis){tn_dim_add(index, wraps ? tn_input_shape(gather, 0).dims[axis] : 0), 1, 1};
    return true;
}

/* For a value with a source: whether it has a stretch of that axis and all of the others, in
 * whatever shape. */
static bool read_span(const tn_value *value, int64_t axis, tn_slice_axis *span)
{
    const tn_node *node = value->node;
    return node->kind == TN_SLICE   ? read_slice_span(node, axis, span)
           : node->kind == TN_SPLIT ? read_split_span(value, axis, span)
                                    : read_gather_span(node, axis, span);
}

tn_match tn_restack(tn_rewrite *rw, tn_node *stack)
{
    const tn_concat_params *p = stack->params;
    tn_value *whole = p && p->count > 0 ? source_of(tn_input(stack, p->first)->node) : NULL;
    if (!whole || !tn_shape_equal(whole->desc.shape, tn_output_shape(stack)) ||
        whole->desc.shape.dims[p->axis] != p->count)
        return TN_NO_MATCH;
    for (int i = 0; i < p->count; i++) {
        const tn_value *row = tn_input(stack, p->first + i);
        tn_slice_axis span;
        if (source_of(row->node) != whole || !read_span(row, p->axis, &span) || span.start != i ||
            span.size != 1)
            return TN_NO_MATCH;
    }
    return tn_bypass(rw, stack, whole);
}

static tn_value *part_at(const tn_node *concat, tn_slice_axis span)
{
    const tn_concat_params *p = concat->params;
    tn_dim start = 0;
    for (int i = 0; i < p->count; i++) {
        tn_value *part = tn_input(concat, p->first + i);
        if (part->desc.shape.rank < 0 || (part->desc.dtype & TN_REF))
            return NULL;
        tn_dim size = p->stacks ? 1 : part->desc.shape.dims[p->axis];
        if (tn_dim_equal(start, span.start) && tn_dim_equal(size, span.size))
            return part;
        start = tn_dim_add(start, size);
    }
    return NULL;
}

tn_match tn_take_part(tn_rewrite *rw, tn_node *node)
{
    const tn_node *concat = tn_made_by(source_of(node), TN_CONCAT);
    const tn_concat_params *p = concat ? concat->params : NULL;
    if (!p || p->count > TN_MOST_PARTS)
        return TN_NO_MATCH;
    tn_value **parts = tn_scratch(rw, (size_t)node->outputs.count, sizeof(tn_value *));
    for (int i = 0; i < node->outputs.count; i++) {
        const tn_value *result = tn_output(node, i);
        tn_slice_axis span;
        if (result->use_count == 0)
            continue;
        if (!read_span(result, p->axis, &span))
            return TN_NO_MATCH;
        parts[i] = tn_make_view(rw, part_at(concat, span), result->desc.shape);
        if (!parts[i])
            return tn_decline(rw, "what it takes is not exactly one part");
    }
    return tn_replace_all(rw, node, parts);
}

/* A fixed stretch of one axis of `whole`, with all of the others, and no axis dropped. */
typedef struct piece {
    tn_value *whole;
    int axis;
    tn_dim start, size;
} piece;

/* Sums of such numbers cannot overflow. */
static bool is_modest(tn_dim dim)
{
    return tn_dim_is_number(dim) && dim >= 0 && dim <= INT32_MAX;
}

static bool read_piece(const tn_value *value, piece *found)
{
    const tn_node *node = value->node;
    tn_value *whole = source_of(node);
    tn_shape own = value->desc.shape;
    if (!whole || own.rank < 1 || own.rank != whole->desc.shape.rank ||
        !(node->kind == TN_SLICE ? tn_keeps_axes(node) : node->kind == TN_SPLIT))
        return false;
    int axis = 0;
    while (axis < own.rank && tn_dim_equal(own.dims[axis], whole->desc.shape.dims[axis]))
        axis++;
    tn_slice_axis span;
    if (axis == own.rank || !read_span(value, axis, &span))
        return false;
    *found = (piece){whole, axis, span.start, span.size};
    return is_modest(span.start) && is_modest(span.size) && span.size > 0;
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
tn_match tn_slices_into_split(tn_rewrite *rw, tn_node *slice)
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

static tn_value *gather_pieces(tn_rewrite *rw, const piece *pieces, int count, tn_dim length)
{
    tn_dim *indices = tn_scratch(rw, (size_t)length, sizeof *indices), *next = indices;
    for (int i = 0; i < count; i++)
        for (tn_dim k = 0; k < pieces[i].size; k++)
            *next++ = pieces[i].start + k;
    tn_value *listed = tn_build_list(&rw->builder, (tn_list){(int)length, indices});
    return tn_build(&rw->builder, TN_GATHER, &(tn_axis_params){pieces->axis},
                    TN_INPUTS(pieces->whole, listed));
}

tn_match tn_rejoin_pieces(tn_rewrite *rw, tn_node *concat)
{
    const tn_concat_params *p = concat->params;
    tn_value *whole = p && p->count > 1 ? source_of(tn_input(concat, p->first)->node) : NULL;
    if (!whole || p->stacks || p->count > TN_MOST_PARTS)
        return TN_NO_MATCH;
    piece *pieces = tn_scratch(rw, (size_t)p->count, sizeof *pieces);
    tn_dim length = 0;
    bool in_order = true;
    for (int i = 0; i < p->count; i++) {
        if (!read_piece(tn_input(concat, p->first + i), &pieces[i]) || pieces[i].whole != whole ||
            pieces[i].axis != p->axis)
            return TN_NO_MATCH;
        in_order &= pieces[i].start == length;
        length += pieces[i].size;
    }
    tn_shape x = whole->desc.shape;
    if (in_order && length == x.dims[p->axis])
        return tn_bypass(rw, concat, whole);
    if (length > TN_MOST_INDICES || !are_pieces_only_for(concat) ||
        !tn_dim_at_most(TN_LEAST_RUN, tn_shape_span(x, (int)p->axis + 1, x.rank)))
        return tn_decline(rw, "a Gather would be slower");
    return tn_replace(rw, concat, gather_pieces(rw, pieces, p->count, length));
}
