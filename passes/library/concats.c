/* Concatenations that are nested, undo a split, or are undone by one. */
#include <math.h>

#include "passes/library/slices.h"

tn_match tn_flatten_concat(tn_rewrite *rw, tn_node *concat)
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
    return tn_replace(rw, concat,
                      parts.count == 1
                          ? parts.at[0]
                          : tn_build(&rw->builder, TN_CONCAT, p, parts.at, parts.count));
}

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
        fabs(tn_tensor_real(indices, 0)) > INT32_MAX)
        return false;
    tn_dim index = (tn_dim)tn_tensor_real(indices, 0);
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
