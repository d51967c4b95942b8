/* How rules write elementwise kinds and reductions in a GraphDef. */
#include <math.h>

#include "graph/tensorflow/ops.h"

static tn_value *build_cast(tn_builder *b, const void *params, tn_value *const *inputs, int count)
{
    tn_node *node = tn_build_start(b, "Cast", "", inputs, count);
    tn_put_dtype(node, "DstT", ((const tn_cast_params *)params)->to);
    return tn_build_end(b, node, 1);
}

static tn_value *build_div(tn_builder *b, const void *params, tn_value *const *inputs, int count)
{
    const char *op = tn_dtype_in(tn_value_dtype(inputs[0]), TN_INTEGERS) ? "Div" : "RealDiv";
    return tn_build_end(b, tn_build_start(b, op, "", inputs, count), 1);
}

static tn_value *build_clamp(tn_builder *b, const void *params, tn_value *const *inputs, int count)
{
    const tn_unary_params *p = params;
    if (p->alpha == 0 && (p->beta == 6 || p->beta == INFINITY))
        return tn_build_end(b, tn_build_start(b, p->beta == 6 ? "Relu6" : "Relu", "", inputs, 1),
                            1);
    return b->graph->model->version >= TN_TF_1_14 ? tn_build_clip(b, params, inputs, count) : NULL;
}

static tn_value *build_reduce(tn_builder *b, const void *params, tn_value *const *inputs, int count)
{
    const tn_reduce_params *p = params;
    tn_value *operands[] = {inputs[0], tn_build_list(b, p->axes)};
    tn_node *node = tn_build_start_own(b, operands, TN_COUNT(operands));
    tn_put_bool(node, "keep_dims", p->keep_dims);
    return tn_build_end(b, node, 1);
}

/* More than two operands must have one shape. */
static tn_value *build_add(tn_builder *b, const void *params, tn_value *const *inputs, int count)
{
    return tn_build_end(b, tn_build_start(b, count > 2 ? "AddN" : b->recipe->op, "", inputs, count),
                        1);
}

static tn_value *build_fill_like(tn_builder *b, const void *params, tn_value *const *inputs,
                                 int count)
{
    const tn_fill_params *p = params;
    if (!p->value)
        return NULL;
    tn_value *operands[] = {tn_build_end(b, tn_build_start(b, "Shape", "", inputs, 1), 1),
                            tn_build_const(b, p->value)};
    return tn_build_end(b, tn_build_start(b, "Fill", "", operands, TN_COUNT(operands)), 1);
}

const tn_recipe tn_tf_elementwise_recipes[] = {
    {TN_ADD, build_add, .op = "AddV2", TN_TF_2_1},
    {TN_ADD, build_add, .op = "Add"},
    {TN_FILL_LIKE, build_fill_like},
    {TN_CAST, build_cast},
    {TN_DIV, build_div},
    {TN_EQUAL, .op = "Equal"},
    {TN_NOT_EQUAL, .op = "NotEqual"},
    {TN_CLAMP, build_clamp, .op = "ClipByValue"},
    {TN_LEAKY_RELU, tn_build_with_coefficients, .op = "LeakyRelu", TN_TF_1_14},
    {TN_REDUCE_MAX, build_reduce, .op = "Max"},
    {TN_REDUCE_MEAN, build_reduce, .op = "Mean"},
    {TN_REDUCE_MIN, build_reduce, .op = "Min"},
    {TN_REDUCE_PROD, build_reduce, .op = "Prod"},
    {TN_REDUCE_SUM, build_reduce, .op = "Sum"},
    {0},
};
