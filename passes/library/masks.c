/* Attention masks as exporters write them. Hugging Face's models give a mask as a function of its
 * indices: mask[b, k] & (q >= 0), with a Range for each of b, q and k. */
#include "passes/library/library.h"
#include "passes/library/slices.h"

/* Range(0, n, 1) along one axis, of which the last is -1. */
typedef struct counter {
    tn_value *range;
    int axis;
} counter;

/* Through Expands, and views that put the Range on an axis or add a last one. */
static counter read_counter(tn_value *x)
{
    const tn_node *node = x->node;
    tn_shape shape = x->desc.shape;
    if (tn_made_by(x, TN_RANGE) && tn_dtype_in(x->desc.dtype, TN_INTEGERS) &&
        tn_is_all(tn_input(node, 0), 0) && tn_is_all(tn_input(node, 2), 1))
        return (counter){x, -1};
    int depth = 0;
    for (const tn_value *v = x; tn_made_by(v, TN_VIEW) || tn_made_by(v, TN_EXPAND);
         v = tn_input(v->node, 0))
        if (++depth > 3)
            return (counter){0};
    counter c = depth && shape.rank > 0 ? read_counter(tn_input(node, 0)) : (counter){0};
    if (!c.range)
        return c;
    tn_shape from = tn_input_shape(node, 0);
    tn_dim length = c.range->desc.shape.dims[0];
    if (tn_is(node, TN_VIEW) && from.rank == 1) {
        while (shape.rank + c.axis > 0 && shape.dims[shape.rank + c.axis] == 1)
            c.axis--;
    } else if (tn_is(node, TN_VIEW)) {
        if (!tn_shape_equal(from, tn_shape_part(shape, 0, shape.rank - 1)))
            return (counter){0};
        c.axis--;
    }
    bool fits = shape.rank + c.axis >= 0 && tn_dim_equal(shape.dims[shape.rank + c.axis], length);
    return fits ? c : (counter){0};
}

/* x[counters], in the node's shape. `grid` is what the counters broadcast to. */
static tn_match take_grid(tn_rewrite *rw, tn_node *node, tn_value *x, const counter *counters,
                          tn_shape grid)
{
    int next = 0, rank = x->desc.shape.rank;
    for (int axis = -grid.rank; axis < 0; axis++) {
        bool counts = next < rank && counters[next].range && counters[next].axis == axis;
        if (!tn_dim_equal(grid.dims[grid.rank + axis],
                          counts ? counters[next++].range->desc.shape.dims[0] : 1))
            return TN_NO_MATCH;
    }
    if (next < rank)
        return TN_NO_MATCH;
    for (int axis = 0; x && axis < rank; axis++)
        if (!tn_dim_equal(counters[axis].range->desc.shape.dims[0], x->desc.shape.dims[axis]))
            x = tn_make_gather(rw, x, counters[axis].range, axis);
    return tn_bypass(rw, node, tn_make_view(rw, x, tn_output_shape(node)));
}

static tn_match gather_stacked_grid(tn_rewrite *rw, tn_node *gather)
{
    const tn_node *stack = tn_made_only_for(tn_input(gather, 1), TN_CONCAT);
    tn_shape x = tn_input_shape(gather, 0), indices = tn_input_shape(gather, 1);
    if (!stack || !gather->understood || tn_param(gather, "batch_dims").integer ||
        tn_param(stack, "axis").integer != indices.rank - 1 || tn_data_count(stack) != x.rank ||
        indices.dims[indices.rank - 1] != x.rank)
        return TN_NO_MATCH;
    counter counters[TN_MAX_RANK];
    for (int i = 0; i < x.rank; i++) {
        counters[i] = read_counter(tn_data_input(stack, i));
        counters[i].axis += !tn_param(stack, "stacks").integer;
    }
    return take_grid(rw, gather, tn_input(gather, 0), counters,
                     tn_shape_part(indices, 0, indices.rank - 1));
}

/* For rows * width: the rows. */
static counter read_row_starts(tn_value *starts, tn_dim width)
{
    const tn_node *product = tn_made_by(starts, TN_MUL);
    for (int side = 0; product && tn_is_binary(product) && side < 2; side++) {
        const tn_desc *factor = &tn_input(product, !side)->desc;
        if (factor->elements && tn_shape_span(factor->shape, 0, factor->shape.rank) == 1 &&
            tn_dim_equal(*factor->elements, width))
            return read_counter(tn_input(product, side));
    }
    return (counter){0};
}

static tn_match gather_flat_grid(tn_rewrite *rw, tn_node *gather)
{
    const tn_node *flat = tn_made_by(tn_input(gather, 0), TN_VIEW),
                  *sum = tn_made_by(tn_input(gather, 1), TN_ADD);
    if (!flat || !sum || !tn_is_binary(sum) || !gather->understood ||
        tn_param(gather, "axis").integer != 0 || tn_input_shape(flat, 0).rank != 2 ||
        tn_shape_span(tn_output_shape(flat), 1, tn_output_shape(flat).rank) != 1)
        return TN_NO_MATCH;
    tn_dim width = tn_input_shape(flat, 0).dims[1];
    for (int side = 0; side < 2; side++) {
        counter counters[] = {read_row_starts(tn_input(sum, side), width),
                              read_counter(tn_input(sum, !side))};
        if (counters[0].range && counters[1].range &&
            tn_dim_equal(counters[1].range->desc.shape.dims[0], width))
            return take_grid(rw, gather, tn_input(flat, 0), counters, tn_output_shape(sum));
    }
    return TN_NO_MATCH;
}

/* The Expand then moves on, and goes where the mask is broadcast anyway. */
static tn_match drop_true_bound(tn_rewrite *rw, tn_node *both)
{
    for (int side = 0; side < 2 && tn_is_binary(both) && tn_can_make(rw, TN_EXPAND); side++) {
        const tn_node *test = tn_made_only_for(tn_input(both, side), TN_GREATER_EQUAL);
        double bound;
        tn_value *x = test ? tn_beside_number(test, &bound) : NULL;
        if (x && bound <= 0 && read_counter(x).range)
            return tn_replace(
                rw, both,
                tn_make_op(rw, "Expand", NULL,
                           TN_INPUTS(tn_input(both, !side), tn_make_op(rw, "Shape", NULL, &x, 1))));
    }
    return TN_NO_MATCH;
}

/* Keras joins each mask to one that is true throughout. */
static tn_match drop_true_condition(tn_rewrite *rw, tn_node *select)
{
    const tn_node *both = tn_made_by(tn_input(select, 0), TN_AND);
    if (!both || !tn_is_binary(both) || !select->understood ||
        tn_param(select, "by_rows").integer ||
        !tn_shape_equal(tn_input_shape(select, 1), tn_output_shape(select)))
        return TN_NO_MATCH;
    for (int side = 0; side < 2; side++) {
        const tn_node *fill = tn_made_by(tn_input(both, side), TN_FILL);
        if (fill && tn_input(fill, 1) && tn_is_all(tn_input(fill, 1), 1))
            return tn_replace(rw, select, tn_rebuild_with(rw, select, 0, tn_input(both, !side)));
    }
    return TN_NO_MATCH;
}

/* Each element is 0 or swallows any score, so adding it rounds nothing anew. */
static bool is_shared_mask(const tn_value *x)
{
    const tn_node *select = tn_made_by(x, TN_SELECT);
    double low;
    return select && x->use_count > 1 && x->desc.dtype == TN_FLOAT32 &&
           tn_is_all(tn_input(select, 1), 0) && tn_is_uniform(tn_input(select, 2), &low) &&
           low <= -1e38;
}

/* T5 adds the same table and mask to the scores of each layer. */
static tn_match add_mask_once(tn_rewrite *rw, tn_node *outer)
{
    for (int side = 0; side < 2 && tn_is_binary(outer); side++) {
        const tn_node *inner = tn_made_only_for(tn_input(outer, !side), TN_ADD);
        if (!inner || !tn_is_binary(inner) || !is_shared_mask(tn_input(outer, side)))
            continue;
        int shared = tn_input(inner, 1)->use_count > 1;
        tn_value *table = tn_input(inner, shared), *scores = tn_input(inner, !shared);
        if (table->use_count > 1 && scores->use_count == 1)
            return tn_replace(
                rw, outer,
                tn_make(rw, TN_ADD,
                        TN_INPUTS(scores,
                                  tn_make(rw, TN_ADD, TN_INPUTS(table, tn_input(outer, side))))));
    }
    return TN_NO_MATCH;
}

const tn_pass_spec tn_masks_pass = {
    "masks",
    "Simplifies how attention masks are indexed, joined and added",
    (const tn_rule[]){
        {"gather-stacked-grid", TN_GATHER_ND, gather_stacked_grid,
         "x[Stack(Range(m)[:, None], Range(n))] -> x[Range(m)][:, Range(n)]"},
        {"gather-flat-grid", TN_GATHER, gather_flat_grid,
         "Flatten(x)[Range(m)[:, None] * n + Range(n)] -> x[Range(m)], for rows of n"},
        {"drop-true-bound", TN_AND, drop_true_bound, "x & (Range(n) >= 0) -> Expand(x)"},
        {"drop-true-condition", TN_SELECT, drop_true_condition,
         "Select(Fill(true) & p, a, b) -> Select(p, a, b)"},
        {"add-mask-once", TN_ADD, add_mask_once,
         "(s + table) + mask -> s + (table + mask), if other layers add them too"},
        {0},
    },
};
