/* The rule of products.rules that spells out an equation. */
#include <stdio.h>

#include "passes/library/match.h"

/* A format that has rules write an Einsum runs it as one large product, not one for each batch. */
static tn_value *make_stacked_product(tn_rewrite *rw, const tn_node *matmul, tn_value *rows)
{
    static const char letters[] = "abcdef";
    const tn_value *bias = tn_input(matmul, 2);
    int lead = tn_value_shape(rows).rank - 1;
    if (lead >= (int)sizeof letters || (bias && tn_value_shape(bias).rank != 1))
        return NULL;
    char equation[3 * sizeof letters + 8];
    snprintf(equation, sizeof equation, "%.*sk,%s->%.*sn", lead, letters,
             tn_param(matmul, "transpose_b").integer ? "nk" : "kn", lead, letters);
    tn_value *product =
        bias ? NULL
             : tn_make_kind(rw, TN_EINSUM, NULL, TN_ARGUMENTS({"equation", tn_keyword(equation)}),
                            TN_INPUTS(rows, tn_input(matmul, 1)));
    return product
               ? product
               : tn_remake(rw, matmul, TN_ARGUMENTS({"matrices_only", tn_integer(0)}), &rows, 1);
}

static bool is_float_product(const tn_node *node)
{
    tn_dtype dtype = tn_value_dtype(tn_output(node, 0));
    return tn_dtype_in(dtype, TN_FLOATS) && tn_value_dtype(tn_input(node, 0)) == dtype &&
           tn_value_dtype(tn_input(node, 1)) == dtype;
}

static tn_match unwrap_matmul(tn_rewrite *rw, tn_node *reshape)
{
    const tn_node *matmul = tn_made_only_for(tn_input(reshape, 0), TN_MATMUL);
    const tn_node *flatten = matmul ? tn_made_by(tn_input(matmul, 0), TN_VIEW) : NULL;
    tn_shape y = tn_output_shape(reshape);
    if (!flatten || y.rank < 3 || tn_input_shape(matmul, 0).rank != 2 ||
        tn_input_shape(matmul, 1).rank != 2 || !is_float_product(matmul))
        return TN_NO_MATCH;
    tn_dim columns = tn_output_shape(matmul).dims[1];
    if (tn_param(matmul, "transpose_a").integer || tn_param(matmul, "alpha").number != 1 ||
        tn_param(matmul, "activation").type == TN_WORD || !tn_dim_below(0, columns) ||
        !tn_dim_equal(y.dims[y.rank - 1], columns))
        return tn_decline(rw, "the rows are not just regrouped");

    tn_dim dims[TN_MAX_RANK];
    memcpy(dims, y.dims, (size_t)y.rank * sizeof *dims);
    dims[y.rank - 1] = tn_input_shape(matmul, 0).dims[1];
    tn_value *rows = tn_make_view(rw, tn_input(flatten, 0), (tn_shape){y.rank, dims});
    if (!rows || (rows != tn_input(flatten, 0) && tn_constant_input(reshape, 1)))
        return tn_decline(rw, "the operand would still need a Reshape");
    return tn_replace(rw, reshape, make_stacked_product(rw, matmul, rows));
}

const tn_pass_spec tn_products_pass = {
    "products",
    .rules =
        (const tn_rule[]){
            {"unwrap-matmul", TN_RESHAPE, unwrap_matmul,
             "Reshape(Reshape(x, [-1, k]) @ w) -> x @ w"},
            {0},
        },
    .text = tn_products_rules,
};
