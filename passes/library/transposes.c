/* Transposes move towards the outputs, until they meet another or a matrix product. */
#include "passes/library/transposes.h"

enum { FARTHEST_LOOK = 4 }; /* In nodes, for a Transpose to meet. */

tn_list tn_order_of(const tn_node *node)
{
    bool known =
        node && node->kind == TN_TRANSPOSE && node->params && tn_input_shape(node, 0).rank > 0;
    tn_list order = known ? ((const tn_axes_params *)node->params)->axes : (tn_list){0};
    for (int i = 0; i < order.count; i++)
        if (order.at[i] < 0)
            return (tn_list){0};
    return order;
}

static bool is_same_order(tn_list a, tn_list b)
{
    return a.count == b.count && memcmp(a.at, b.at, (size_t)a.count * sizeof *a.at) == 0;
}

bool tn_is_in_order(tn_list order)
{
    for (int i = 0; i < order.count; i++)
        if (order.at[i] != i)
            return false;
    return true;
}

tn_value *tn_make_transpose(tn_rewrite *rw, tn_value *x, tn_list order)
{
    return tn_is_in_order(order)
               ? x
               : tn_build(&rw->builder, TN_TRANSPOSE, &(tn_axes_params){order}, &x, 1);
}

/* A Transpose with other users stays for them. A change of layout takes that risk: those users
 * follow, or cancel it. */
const tn_node *tn_sinkable(const tn_rewrite *rw, const tn_value *value)
{
    return rw->pass->spec == &tn_layout_pass ? tn_made_by(value, TN_TRANSPOSE)
                                             : tn_made_only_for(value, TN_TRANSPOSE);
}

static bool lets_transposes_pass(const tn_node *node)
{
    return tn_is_elementwise(node) || node->kind == TN_CONCAT || node->kind == TN_PAD ||
           node->kind == TN_REVERSE || node->kind == TN_SLICE;
}

bool tn_is_worth_sinking(const tn_rewrite *rw, const tn_node *node)
{
    for (int i = 0; i < FARTHEST_LOOK && node && (i == 0 || lets_transposes_pass(node)); i++)
        node = tn_sole_user(node);
    return tn_is(node, TN_TRANSPOSE) || rw->pass->spec == &tn_layout_pass;
}

/* The nodes before a new Transpose may have found none worth sinking towards. */
static void wake_producers(tn_rewrite *rw, const tn_node *node, int steps)
{
    for (int i = 0; i < node->inputs.count && i < TN_MOST_SIBLINGS && steps > 0; i++) {
        tn_node *producer = tn_edge_source(node, i);
        if (!producer || producer->inputs.count == 0 || !tn_is_fusable(producer))
            continue;
        if (producer->kind != TN_TRANSPOSE)
            tn_ask(rw, producer, TN_VISIT_LATER);
        if (lets_transposes_pass(producer))
            wake_producers(rw, producer, steps - 1);
    }
}

tn_match tn_merge_transposes(tn_rewrite *rw, tn_node *outer)
{
    const tn_node *inner = tn_input(outer, 0)->node;
    tn_list first = tn_order_of(inner), second = tn_order_of(outer);
    if (first.count == 0 || second.count != first.count) {
        wake_producers(rw, outer, outer->generation > 0 || outer->visits > 1 ? FARTHEST_LOOK : 0);
        return TN_NO_MATCH;
    }
    tn_dim both[TN_MAX_RANK];
    for (int i = 0; i < first.count; i++)
        both[i] = first.at[second.at[i]];
    return tn_bypass(rw, outer,
                     tn_make_transpose(rw, tn_input(inner, 0), (tn_list){first.count, both}));
}

/* `x` as it would be before a Transpose of that order. */
static tn_value *make_inverse(tn_rewrite *rw, tn_value *x, tn_list order)
{
    tn_dim inverse[TN_MAX_RANK];
    for (int i = 0; i < order.count; i++)
        inverse[order.at[i]] = i;
    return tn_make_transpose(rw, x, (tn_list){order.count, inverse});
}

/* How many operands may get a Transpose: one, if that of the result cancels at once. */
static int spare_transposes(const tn_node *node, tn_list order)
{
    const tn_node *user = tn_sole_user(node);
    tn_list next = tn_order_of(user);
    if (next.count == 0 || tn_is(tn_sole_user(user), TN_TRANSPOSE))
        return 0; /* That one is about to merge with its own user. */
    for (int i = 0; i < next.count; i++)
        if (next.count != order.count || order.at[next.at[i]] != i)
            return 0;
    return 1;
}

static tn_value *untransposed_constant(tn_rewrite *rw, const tn_node *node, const tn_value *operand,
                                       tn_list order)
{
    tn_shape shape = operand->desc.shape;
    tn_dim full[TN_MAX_RANK], dims[TN_MAX_RANK];
    int long_axes = 0;
    for (int i = 0, own = shape.rank - order.count; i < order.count; i++, own++) {
        full[i] = dims[order.at[i]] = own < 0 ? 1 : shape.dims[own];
        long_axes += full[i] != 1;
    }
    if (long_axes > 1 && !(operand->use_count == 1 && tn_is_worth_sinking(rw, node)))
        return NULL;
    tn_value *reshaped = tn_build_const(
        &rw->builder, tn_tensor_reshaped(rw->model->arena, operand->desc.constant,
                                         (tn_shape){order.count, long_axes > 1 ? full : dims}));
    return long_axes > 1 ? make_inverse(rw, reshaped, order) : reshaped;
}

/* What `node` reads in place of `operand` once it comes before the Transpose, or NULL. */
static tn_value *untransposed(tn_rewrite *rw, const tn_node *node, tn_value *operand, tn_list order,
                              int *spare)
{
    tn_shape shape = operand->desc.shape;
    if (is_same_order(order, tn_order_of(operand->node)))
        return tn_input(operand->node, 0);
    if (shape.rank < 0 || shape.rank > order.count)
        return NULL;
    if (tn_shape_span(shape, 0, shape.rank) == 1)
        return operand;
    if (operand->desc.constant)
        return untransposed_constant(rw, node, operand, order);
    return shape.rank == order.count && (*spare)-- > 0 ? make_inverse(rw, operand, order) : NULL;
}

/* A Transpose that would go if the node read its operand instead. */
static const tn_node *find_sinkable(const tn_rewrite *rw, const tn_node *node)
{
    for (int i = 0; i < node->inputs.count; i++) {
        const tn_node *transpose = tn_sinkable(rw, tn_input(node, i));
        if (transpose && tn_order_of(transpose).count > 0 && !tn_constant_input(transpose, 0))
            return transpose;
    }
    return NULL;
}

tn_match tn_sink_through_elementwise(tn_rewrite *rw, tn_node *node)
{
    const tn_node *transpose = find_sinkable(rw, node);
    if (!transpose || !tn_is_elementwise(node))
        return TN_NO_MATCH;
    if (!tn_shape_equal(tn_output_shape(node), tn_output_shape(transpose)) ||
        tn_dtype_size(tn_value_dtype(tn_output(node, 0))) >
            tn_dtype_size(tn_value_dtype(tn_input(transpose, 0))))
        return tn_decline(rw, "there would be more to transpose");

    tn_list order = tn_order_of(transpose);
    int spare = spare_transposes(node, order);
    tn_value **operands = tn_scratch(rw, (size_t)node->inputs.count, sizeof(tn_value *));
    for (int i = 0; i < node->inputs.count; i++)
        if (tn_input(node, i) &&
            !(operands[i] = untransposed(rw, node, tn_input(node, i), order, &spare)))
            return tn_decline(rw, "another operand would need a Transpose");
    return tn_replace(
        rw, node, tn_make_transpose(rw, tn_rebuild(rw, node, operands, node->inputs.count), order));
}

/* Each part that is not transposed alike, and only for the Concat, costs a Transpose. */
tn_match tn_sink_through_concat(tn_rewrite *rw, tn_node *concat)
{
    const tn_concat_params *p = concat->params;
    tn_list order = tn_order_of(find_sinkable(rw, concat));
    if (!p || p->stacks || order.count == 0)
        return TN_NO_MATCH;
    int spare = spare_transposes(concat, order);
    tn_value **parts = tn_scratch(rw, (size_t)p->count, sizeof(tn_value *));
    for (int i = 0; i < p->count; i++) {
        tn_value *part = tn_input(concat, p->first + i);
        bool is_alike = is_same_order(order, tn_order_of(tn_sinkable(rw, part)));
        if (!is_alike && spare-- <= 0)
            return tn_decline(rw, "not every part is transposed alike, and only for it");
        parts[i] = is_alike ? tn_input(part->node, 0) : make_inverse(rw, part, order);
    }
    tn_value *joined =
        tn_build(&rw->builder, TN_CONCAT, &(tn_concat_params){order.at[p->axis]}, parts, p->count);
    return tn_replace(rw, concat, tn_make_transpose(rw, joined, order));
}

static bool swaps_last_two(tn_list order)
{
    for (int i = 0; i < order.count - 2; i++)
        if (order.at[i] != i)
            return false;
    return order.count >= 2 && order.at[order.count - 1] == order.count - 2;
}

tn_match tn_transpose_into_matmul(tn_rewrite *rw, tn_node *matmul, tn_target target)
{
    if (!matmul->params || !tn_is_float_product(matmul))
        return TN_NO_MATCH;
    tn_matmul_params p = *(const tn_matmul_params *)matmul->params;
    tn_value *operands[] = {tn_input(matmul, 0), tn_input(matmul, 1), tn_input(matmul, 2)};
    bool *flags[] = {&p.transpose_a, &p.transpose_b}, found = false;
    for (int i = 0; i < TN_COUNT(flags); i++) {
        if (!swaps_last_two(tn_order_of(operands[i]->node)))
            continue;
        operands[i] = tn_input(operands[i]->node, 0);
        *flags[i] = !*flags[i];
        found = true;
    }
    if (!found)
        return TN_NO_MATCH;
    tn_value *product =
        target == TN_TARGET_PORTABLE
            ? tn_build(&rw->builder, TN_MATMUL, &p, operands, TN_COUNT(operands))
            : tn_build_fused(&rw->builder, target, TN_MATMUL, &p, operands, TN_COUNT(operands));
    return product ? tn_replace(rw, matmul, product)
                   : tn_decline(rw, "the format has no such product with a transposed operand");
}

static tn_match transpose_into_matmul(tn_rewrite *rw, tn_node *matmul)
{
    return tn_transpose_into_matmul(rw, matmul, TN_TARGET_PORTABLE);
}

const tn_pass_spec tn_transposes_pass = {
    "transposes",
    "Sinks transposes until they merge, cancel or go into a matrix product",
    (const tn_rule[]){
        {"merge-transposes", TN_TRANSPOSE, tn_merge_transposes, "Two in a row are one, or none"},
        {"sink-through-elementwise", TN_ANY_KIND, tn_sink_through_elementwise,
         "An elementwise node goes first"},
        {"sink-through-concat", TN_CONCAT, tn_sink_through_concat,
         "Parts that are all transposed alike"},
        {"sink-through-axes", TN_ANY_KIND, tn_sink_through_axes,
         "A Pad, Slice, Gather, Reverse, Softmax or reduction goes first, if the Transpose then "
         "goes"},
        {"merge-across-view", TN_TRANSPOSE, tn_merge_across_view,
         "Two with a Reshape between them that only joins axes, or only splits them"},
        {"gather-shuffle", TN_VIEW, tn_gather_shuffle,
         "Reshape, Transpose and Reshape that reorder one axis are a Gather"},
        {"merge-across-transpose", TN_VIEW, tn_merge_across_transpose,
         "Two views around one, if the first only joins axes or the second only splits them"},
        {"transpose-into-matmul", TN_MATMUL, transpose_into_matmul,
         "An operand with its last two axes swapped"},
        {0},
    },
};
