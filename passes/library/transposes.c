/* Transposes move towards the outputs, until they meet another or a matrix product. */
#include "passes/library/transposes.h"

/* Empty if the node is no Transpose of known order. */
static tn_list order_of(const tn_node *node)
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

tn_value *tn_make_transpose(tn_rewrite *rw, tn_value *x, tn_list order)
{
    bool moves = false;
    for (int i = 0; i < order.count; i++)
        moves |= order.at[i] != i;
    return moves ? tn_build(&rw->builder, TN_TRANSPOSE, &(tn_axes_params){order}, &x, 1) : x;
}

tn_match tn_merge_transposes(tn_rewrite *rw, tn_node *outer)
{
    const tn_node *inner = tn_input(outer, 0)->node;
    tn_list first = order_of(inner), second = order_of(outer);
    if (first.count == 0 || second.count != first.count)
        return TN_NO_MATCH;
    tn_dim both[TN_MAX_RANK];
    for (int i = 0; i < first.count; i++)
        both[i] = first.at[second.at[i]];
    return tn_bypass(rw, outer,
                     tn_make_transpose(rw, tn_input(inner, 0), (tn_list){first.count, both}));
}

/* A Transpose with other users stays for them. A change of layout takes that risk: those users
 * follow, or cancel it. */
static const tn_node *sinkable(const tn_rewrite *rw, const tn_value *value)
{
    return rw->pass->spec == &tn_layout_pass ? tn_made_by(value, TN_TRANSPOSE)
                                             : tn_made_only_for(value, TN_TRANSPOSE);
}

/* What an elementwise node reads in place of `operand` before the transpose, or NULL. */
static tn_value *untransposed(tn_rewrite *rw, tn_value *operand, tn_list order)
{
    tn_shape shape = operand->desc.shape;
    if (is_same_order(order, order_of(operand->node)))
        return sinkable(rw, operand) ? tn_input(operand->node, 0) : NULL;
    if (shape.rank < 0 || shape.rank > order.count)
        return NULL;
    tn_dim dims[TN_MAX_RANK];
    int long_axes = 0;
    for (int i = 0, own = shape.rank - order.count; i < order.count; i++, own++) {
        dims[order.at[i]] = own < 0 ? 1 : shape.dims[own];
        long_axes += dims[order.at[i]] != 1;
    }
    if (long_axes == 0)
        return operand;
    if (long_axes > 1 || !operand->desc.constant)
        return NULL;
    return tn_build_const(&rw->builder, tn_tensor_reshaped(rw->model->arena, operand->desc.constant,
                                                           (tn_shape){order.count, dims}));
}

tn_match tn_sink_through_elementwise(tn_rewrite *rw, tn_node *node)
{
    const tn_node *transpose = NULL;
    for (int i = 0; i < node->inputs.count && !transpose; i++)
        transpose = sinkable(rw, tn_input(node, i));
    tn_list order = order_of(transpose);
    if (!transpose || order.count == 0 || !node->understood || tn_constant_input(transpose, 0) ||
        !(tn_is(node, TN_UNARY) || tn_is_binary(node) || node->kind == TN_CLIP ||
          (node->kind == TN_CAST && node->inputs.count == 1)))
        return TN_NO_MATCH;
    if (!tn_shape_equal(tn_output_shape(node), tn_output_shape(transpose)) ||
        tn_dtype_size(tn_value_dtype(tn_output(node, 0))) >
            tn_dtype_size(tn_value_dtype(tn_input(transpose, 0))))
        return tn_decline(rw, "there would be more to transpose");

    tn_value **operands = tn_scratch(rw, (size_t)node->inputs.count, sizeof(tn_value *));
    for (int i = 0; i < node->inputs.count; i++)
        if (tn_input(node, i) && !(operands[i] = untransposed(rw, tn_input(node, i), order)))
            return tn_decline(rw, "another operand would need a Transpose");
    return tn_replace(
        rw, node, tn_make_transpose(rw, tn_rebuild(rw, node, operands, node->inputs.count), order));
}

tn_match tn_sink_through_concat(tn_rewrite *rw, tn_node *concat)
{
    const tn_concat_params *p = concat->params;
    tn_list order = p && !p->stacks ? order_of(tn_input(concat, p->first)->node) : (tn_list){0};
    if (order.count == 0)
        return TN_NO_MATCH;
    tn_value **parts = tn_scratch(rw, (size_t)p->count, sizeof(tn_value *));
    for (int i = 0; i < p->count; i++) {
        const tn_node *part = sinkable(rw, tn_input(concat, p->first + i));
        if (!is_same_order(order, order_of(part)))
            return tn_decline(rw, "not every part is transposed alike, and only for it");
        parts[i] = tn_input(part, 0);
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

static tn_match transpose_into_matmul(tn_rewrite *rw, tn_node *matmul)
{
    if (!matmul->params || !tn_is_float_product(matmul))
        return TN_NO_MATCH;
    tn_matmul_params p = *(const tn_matmul_params *)matmul->params;
    tn_value *operands[] = {tn_input(matmul, 0), tn_input(matmul, 1), tn_input(matmul, 2)};
    bool *flags[] = {&p.transpose_a, &p.transpose_b}, found = false;
    for (int i = 0; i < TN_COUNT(flags); i++) {
        if (!swaps_last_two(order_of(operands[i]->node)))
            continue;
        operands[i] = tn_input(operands[i]->node, 0);
        *flags[i] = !*flags[i];
        found = true;
    }
    if (!found)
        return TN_NO_MATCH;
    tn_value *product = tn_build(&rw->builder, TN_MATMUL, &p, operands, TN_COUNT(operands));
    return product ? tn_replace(rw, matmul, product)
                   : tn_decline(rw, "the format has no such product with a transposed operand");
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
        {"transpose-into-matmul", TN_MATMUL, transpose_into_matmul,
         "An operand with its last two axes swapped"},
        {0},
    },
};
