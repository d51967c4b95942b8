/* Transposes move towards the outputs, until they meet another or a matrix product. */
#include "passes/library/transposes.h"

enum { FARTHEST_LOOK = 4 }; /* In nodes, for a Transpose to meet. */

tn_shape tn_order_of(const tn_node *node)
{
    tn_shape order = tn_is(node, TN_TRANSPOSE) ? tn_param(node, "perm").list : (tn_shape){0};
    return tn_shape_is_concrete(order) ? order : (tn_shape){0};
}

bool tn_is_in_order(tn_shape order)
{
    for (int i = 0; i < order.rank; i++)
        if (order.dims[i] != i)
            return false;
    return true;
}

tn_shape tn_channel_order(int rank, bool to_last)
{
    static const tn_dim orders[][2][5] = {[3] = {{0, 2, 1}, {0, 2, 1}},
                                          {{0, 3, 1, 2}, {0, 2, 3, 1}},
                                          {{0, 4, 1, 2, 3}, {0, 2, 3, 4, 1}}};
    return (tn_shape){rank, orders[rank][to_last]};
}

tn_value *tn_make_transpose(tn_rewrite *rw, tn_value *x, tn_shape order)
{
    const tn_argument *perm = TN_ARGUMENTS({"perm", tn_integers(order.dims, order.rank)});
    return tn_is_in_order(order) ? x : tn_make_kind(rw, TN_TRANSPOSE, NULL, perm, &x, 1);
}

/* Whether it is one that a change of layout puts after a layer. */
static bool changes_layout(const tn_rewrite *rw, const tn_node *transpose)
{
    bool last = tn_option(rw, "nhwc");
    return (last || tn_option(rw, "nchw")) &&
           tn_shape_equal(tn_order_of(transpose), tn_channel_order(4, !last));
}

/* A Transpose with other users stays for them. A change of layout takes that risk: those users
 * follow, or cancel it. */
const tn_node *tn_sinkable(const tn_rewrite *rw, const tn_value *value)
{
    const tn_node *transpose = tn_made_by(value, TN_TRANSPOSE);
    return transpose && (tn_is_fusable(transpose) || changes_layout(rw, transpose)) ? transpose
                                                                                    : NULL;
}

static bool is_elementwise(const tn_node *node)
{
    return tn_node_is_understood(node) && tn_has_trait(node, TN_TRAIT_ELEMENTWISE);
}

bool tn_lets_transposes_pass(const tn_node *node)
{
    return is_elementwise(node) || tn_is(node, TN_CONCAT) || tn_is(node, TN_PAD) ||
           tn_is(node, TN_REVERSE) || tn_is(node, TN_SLICE);
}

bool tn_is_worth_sinking(const tn_rewrite *rw, const tn_node *node)
{
    for (int i = 0; i < tn_input_count(node); i++)
        if (tn_input(node, i) && changes_layout(rw, tn_value_node(tn_input(node, i))))
            return true;
    for (int i = 0; i < FARTHEST_LOOK && node && (i == 0 || tn_lets_transposes_pass(node)); i++)
        node = tn_sole_user(node);
    return tn_is(node, TN_TRANSPOSE);
}

/* `x` as it would be before a Transpose of that order. */
static tn_value *make_inverse(tn_rewrite *rw, tn_value *x, tn_shape order)
{
    tn_dim inverse[TN_MAX_RANK];
    for (int i = 0; i < order.rank; i++)
        inverse[order.dims[i]] = i;
    return tn_make_transpose(rw, x, (tn_shape){order.rank, inverse});
}

/* How many operands may get a Transpose: one, if that of the result cancels at once. */
static int spare_transposes(const tn_node *node, tn_shape order)
{
    const tn_node *user = tn_sole_user(node);
    tn_shape next = tn_order_of(user);
    if (next.rank == 0 || tn_is(tn_sole_user(user), TN_TRANSPOSE))
        return 0; /* That one is about to merge with its own user. */
    for (int i = 0; i < next.rank; i++)
        if (next.rank != order.rank || order.dims[next.dims[i]] != i)
            return 0;
    return 1;
}

static tn_value *untransposed_constant(tn_rewrite *rw, const tn_node *node, const tn_value *operand,
                                       tn_shape order)
{
    tn_shape shape = tn_value_shape(operand);
    tn_dim full[TN_MAX_RANK], dims[TN_MAX_RANK];
    int long_axes = 0;
    for (int i = 0, own = shape.rank - order.rank; i < order.rank; i++, own++) {
        full[i] = dims[order.dims[i]] = own < 0 ? 1 : shape.dims[own];
        long_axes += full[i] != 1;
    }
    if (long_axes > 1 && !(tn_use_count(operand) == 1 && tn_is_worth_sinking(rw, node)))
        return NULL;
    tn_value *reshaped = tn_share_constant(rw, tn_value_constant(operand),
                                           (tn_shape){order.rank, long_axes > 1 ? full : dims});
    return long_axes > 1 ? make_inverse(rw, reshaped, order) : reshaped;
}

/* What `node` reads in place of `operand` once it comes before the Transpose, or NULL. */
static tn_value *untransposed(tn_rewrite *rw, const tn_node *node, tn_value *operand,
                              tn_shape order, int *spare)
{
    tn_shape shape = tn_value_shape(operand);
    if (tn_shape_equal(order, tn_order_of(tn_value_node(operand))))
        return tn_input(tn_value_node(operand), 0);
    if (shape.rank < 0 || shape.rank > order.rank)
        return NULL;
    if (tn_shape_span(shape, 0, shape.rank) == 1)
        return operand;
    if (tn_value_constant(operand))
        return untransposed_constant(rw, node, operand, order);
    return shape.rank == order.rank && (*spare)-- > 0 ? make_inverse(rw, operand, order) : NULL;
}

/* A Transpose that would go if the node read its operand instead. One that is not broadcast comes
 * first. */
static const tn_node *find_sinkable(const tn_rewrite *rw, const tn_node *node)
{
    const tn_node *found = NULL;
    for (int i = 0; i < tn_input_count(node); i++) {
        const tn_node *transpose = tn_sinkable(rw, tn_input(node, i));
        if (!transpose || tn_order_of(transpose).rank == 0 || tn_constant_input(transpose, 0))
            continue;
        if (tn_shape_equal(tn_output_shape(transpose), tn_output_shape(node)))
            return transpose;
        found = found ? found : transpose;
    }
    return found;
}

tn_match tn_sink_through_elementwise(tn_rewrite *rw, tn_node *node)
{
    const tn_node *transpose = find_sinkable(rw, node);
    if (!transpose || !is_elementwise(node))
        return TN_NO_MATCH;
    if (!tn_shape_equal(tn_output_shape(node), tn_output_shape(transpose)) ||
        tn_dtype_size(tn_value_dtype(tn_output(node, 0))) >
            tn_dtype_size(tn_value_dtype(tn_input(transpose, 0))))
        return tn_decline(rw, "there would be more to transpose");

    tn_shape order = tn_order_of(transpose);
    int spare = spare_transposes(node, order);
    tn_value **operands = tn_scratch(rw, (size_t)tn_input_count(node), sizeof(tn_value *));
    for (int i = 0; i < tn_input_count(node); i++)
        if (tn_input(node, i) &&
            !(operands[i] = untransposed(rw, node, tn_input(node, i), order, &spare)))
            return tn_decline(rw, "another operand would need a Transpose");
    return tn_replace(
        rw, node,
        tn_make_transpose(rw, tn_rebuild(rw, node, operands, tn_input_count(node)), order));
}

/* Each part that is not transposed alike, and only for the Concat, costs a Transpose. */
tn_match tn_sink_through_concat(tn_rewrite *rw, tn_node *concat)
{
    tn_shape order = tn_order_of(find_sinkable(rw, concat));
    if (order.rank == 0 || !tn_node_is_understood(concat) || tn_param(concat, "stacks").integer)
        return TN_NO_MATCH;
    int count = tn_data_count(concat), spare = spare_transposes(concat, order);
    tn_value **parts = tn_scratch(rw, (size_t)count, sizeof(tn_value *));
    for (int i = 0; i < count; i++) {
        tn_value *part = tn_data_input(concat, i);
        bool is_alike = tn_shape_equal(order, tn_order_of(tn_sinkable(rw, part)));
        if (!is_alike && spare-- <= 0)
            return tn_decline(rw, "not every part is transposed alike, and only for it");
        parts[i] = is_alike ? tn_input(tn_value_node(part), 0) : make_inverse(rw, part, order);
    }
    tn_datum axis = tn_integer(order.dims[tn_param(concat, "axis").integer]);
    tn_value *joined = tn_remake(rw, concat, TN_ARGUMENTS({"axis", axis}), parts, count);
    return tn_replace(rw, concat, tn_make_transpose(rw, joined, order));
}

extern const char tn_transposes_rules[];

const tn_pass_spec tn_transposes_pass = {
    "transposes",
    .rules =
        (const tn_rule[]){
            {"sink-through-elementwise", TN_ANY_KIND, tn_sink_through_elementwise,
             "f(T(x), T(y)) -> T(f(x, y))"},
            {"sink-through-concat", TN_CONCAT, tn_sink_through_concat,
             "Concat(T(x), T(y)) -> T(Concat(x, y))"},
            {"merge-across-view", TN_TRANSPOSE, tn_merge_across_view,
             "T(Reshape(T(x))) -> Reshape(T(x)) if it only joins axes, T(Reshape(x)) if it only "
             "splits"},
            {"gather-shuffle", TN_VIEW, tn_gather_shuffle,
             "Reshape(T(Reshape(x))) -> Gather(x), if that reorders one axis"},
            {"merge-across-transpose", TN_VIEW, tn_merge_across_transpose,
             "Reshape(T(Reshape(x))) -> Reshape(T(x)) or T(Reshape(x))"},
            {0},
        },
    .text = tn_transposes_rules,
};
