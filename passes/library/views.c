/* Nodes that leave the elements in their order: a chain of them is one node, or none. */
#include "passes/library/library.h"

static bool goes_forwards(const tn_node *slice)
{
    const tn_slice_params *p = slice->params;
    for (int i = 0; i < tn_input_shape(slice, 0).rank; i++)
        if (p->taken[i].step != 1)
            return false;
    return true;
}

static bool moves_only_ones(const tn_node *transpose)
{
    tn_list order = ((const tn_axes_params *)transpose->params)->axes;
    tn_dim latest = -1;
    if (tn_output_shape(transpose).rank != order.count)
        return false;
    for (int i = 0; i < order.count; i++) {
        if (tn_output_shape(transpose).dims[i] == 1)
            continue;
        if (order.at[i] < latest)
            return false;
        latest = order.at[i];
    }
    return true;
}

static bool differ_only_in_ones(tn_shape a, tn_shape b)
{
    for (int i = 0, k = 0; a.rank >= 0 && b.rank >= 0; i++, k++) {
        while (i < a.rank && a.dims[i] == 1)
            i++;
        while (k < b.rank && b.dims[k] == 1)
            k++;
        if (i == a.rank || k == b.rank || !tn_dim_equal(a.dims[i], b.dims[k]))
            return i == a.rank && k == b.rank;
    }
    return false;
}

/* The operand whose elements the node hands on in the same order, or NULL. */
static tn_value *viewed_by(const tn_node *node)
{
    static const bool only_resizes[TN_KIND_COUNT] = {
        [TN_CONCAT] = true,      [TN_EXPAND] = true,     [TN_REDUCE_MAX] = true,
        [TN_REDUCE_MEAN] = true, [TN_REDUCE_MIN] = true, [TN_REDUCE_PROD] = true,
        [TN_REDUCE_SUM] = true,  [TN_SPLIT] = true,      [TN_TILE] = true};
    if (!node->understood || node->outputs.count != 1)
        return NULL;
    if (tn_is(node, TN_VIEW) || (node->kind == TN_TRANSPOSE && moves_only_ones(node)))
        return tn_input(node, 0);
    const tn_tensor *index = node->kind == TN_GATHER ? tn_constant_input(node, 1) : NULL;
    bool keeps_order = only_resizes[node->kind] ||
                       (node->kind == TN_SLICE && goes_forwards(node)) ||
                       (index && index->count == 1 && tn_is_all(tn_input(node, 1), 0));
    tn_value *x = keeps_order ? tn_data_input(node, 0) : NULL;
    return x && differ_only_in_ones(x->desc.shape, tn_output_shape(node)) ? x : NULL;
}

/* Whether a Reshape's target means the same for `x` as for its own operand. A 0 may copy a dim,
 * and a -1 beside a 0 is solved from the dims that are left. */
static bool target_suits(const tn_node *reshape, tn_shape x)
{
    const tn_sizes_params *p = reshape->params;
    tn_shape own = tn_input_shape(reshape, 0);
    int doubtful = 0;
    bool may_solve = false;
    for (int i = 0; i < p->sizes.count; i++) {
        tn_dim size = p->sizes.at[i];
        bool copies_alike = own.rank >= 0 &&
                            (i >= own.rank || (i < x.rank && tn_dim_equal(own.dims[i], x.dims[i])));
        if (p->zero_copies && !tn_dim_differs(size, 0) && !copies_alike)
            return false;
        doubtful += !tn_dim_below(0, size);
        may_solve |= !tn_dim_at_most(0, size);
    }
    return p->sizes.count >= 0 && (doubtful <= 1 || !may_solve);
}

/* An input keeps its own symbols, even where the graph has tied them to others. */
static bool are_same(tn_rewrite *rw, tn_shape a, tn_shape b)
{
    bool same = a.rank == b.rank && a.rank >= 0;
    for (int i = 0; same && i < a.rank; i++)
        same = tn_dim_equal(a.dims[i], b.dims[i]) ||
               tn_dim_equal(tn_simplify_dim(rw->inference, a.dims[i]), b.dims[i]);
    return same;
}

static tn_match simplify_view(tn_rewrite *rw, tn_node *node)
{
    tn_value *x = viewed_by(node);
    if (!x)
        return TN_NO_MATCH;
    tn_shape shape = tn_output_shape(node);
    if (are_same(rw, x->desc.shape, shape))
        return tn_bypass(rw, node, x);
    tn_value *source = viewed_by(x->node);
    if (!source)
        return TN_NO_MATCH;
    tn_value *view = tn_make_view(rw, source, shape);
    if (!view && node->kind == TN_RESHAPE && target_suits(node, source->desc.shape))
        view = tn_rebuild(rw, node, &source, 1);
    return view ? tn_bypass(rw, node, view)
                : tn_decline(rw, "no one node gives that shape for every size");
}

/* Keras runs a whole step of a recurrent layer to learn the shape of its state. */
static tn_match measure_earlier(tn_rewrite *rw, tn_node *node)
{
    const tn_value *x = tn_input(node, 0);
    const tn_node *producer = tn_made_only_for(x, x->node->kind);
    if (!producer || producer->kind == TN_INPUT || !tn_node_is_pure(producer))
        return TN_NO_MATCH;
    for (int i = 0; i < producer->inputs.count; i++) {
        tn_value *operand = tn_input(producer, i);
        if (operand && tn_shape_equal(operand->desc.shape, x->desc.shape) &&
            operand->desc.dtype == x->desc.dtype)
            return tn_replace(rw, node, tn_rebuild_with(rw, node, 0, operand));
    }
    return TN_NO_MATCH;
}

const tn_pass_spec tn_views_pass = {
    "views",
    .rules =
        (const tn_rule[]){
            {"simplify-view", TN_ANY_KIND, simplify_view,
             "View(View(x)) -> View(x) or x; a whole Slice or the like is a view too"},
            {"measure-earlier", TN_SHAPE, measure_earlier,
             "Shape(f(x)) -> Shape(x), if f keeps it"},
            {"fill-like-earlier", TN_FILL_LIKE, measure_earlier, "ZerosLike(f(x)) -> ZerosLike(x)"},
            {0},
        },
    .text = tn_views_rules,
};
