/* How rules write elementwise kinds and reductions in an ONNX model. */
#include <math.h>

#include "graph/onnx/ops.h"

static tn_value *build_cast(tn_builder *b, const void *params, tn_value *const *inputs, int count)
{
    tn_node *node = tn_build_start(b, "Cast", "", inputs, count);
    tn_put_int(node, "to", tn_dtype_code(TN_ONNX, ((const tn_cast_params *)params)->to));
    return tn_build_end(b, node, 1);
}

/* Both bounds are written, since one that is left out is the largest finite number. */
static tn_value *build_clamp(tn_builder *b, const void *params, tn_value *const *inputs, int count)
{
    const tn_unary_params *p = params;
    if (p->alpha == 0 && p->beta == INFINITY)
        return tn_build(b, TN_RELU, NULL, inputs, count);
    if (tn_model_opset(b->graph->model, "") >= 11)
        return tn_build_clip(b, params, inputs, count);
    tn_node *node = tn_build_start_own(b, inputs, count);
    tn_put_float(node, "min", p->alpha);
    tn_put_float(node, "max", p->beta);
    return tn_build_end(b, node, 1);
}

static tn_value *build_gelu_tanh(tn_builder *b, const void *params, tn_value *const *inputs,
                                 int count)
{
    tn_node *node = tn_build_start_own(b, inputs, count);
    tn_put_word(node, "approximate", "tanh");
    return tn_build_end(b, node, 1);
}

static tn_value *build_reduce(tn_builder *b, const void *params, tn_value *const *inputs, int count)
{
    const tn_reduce_params *p = params;
    int moved = tn_streq(b->recipe->op, "ReduceSum") ? 13 : 18;
    if (p->axes.count == 0 && inputs[0]->desc.shape.rank != 0) /* ONNX reads that as all axes. */
        return NULL;
    tn_node *node = tn_onnx_start_with_list(b, inputs[0], "axes", p->axes, moved);
    tn_put_int(node, "keepdims", p->keep_dims);
    return tn_build_end(b, node, 1);
}

static tn_value *build_add(tn_builder *b, const void *params, tn_value *const *inputs, int count)
{
    return tn_build_end(b, tn_build_start(b, count > 2 ? "Sum" : "Add", "", inputs, count), 1);
}

static tn_value *build_fill_like(tn_builder *b, const void *params, tn_value *const *inputs,
                                 int count)
{
    tn_arena *arena = b->graph->model->arena;
    const tn_fill_params *p = params;
    if (!p->value)
        return NULL;
    const tn_tensor *value = tn_tensor_reshaped(arena, p->value, TN_SHAPE_OF(1));
    tn_value *shape = tn_build_end(b, tn_build_start(b, "Shape", "", inputs, 1), 1);
    tn_node *node = tn_build_start(b, "ConstantOfShape", "", &shape, 1);
    tn_put_attr(node, tn_attr_of(arena, "value", TN_ATTR_TENSOR, (const void *)&value));
    return tn_build_end(b, node, 1);
}

const tn_recipe tn_onnx_elementwise_recipes[] = {
    {TN_ADD, build_add, .since = 7},
    {TN_FILL_LIKE, build_fill_like, .since = 9},
    {TN_CAST, build_cast, .since = 6},
    {TN_CLAMP, build_clamp, .op = "Clip", 6},
    {TN_GELU, .op = "Gelu", 20},
    {TN_GELU_TANH, build_gelu_tanh, .op = "Gelu", 20},
    {TN_HARD_SIGMOID, tn_build_with_coefficients, .op = "HardSigmoid", 6},
    {TN_LEAKY_RELU, tn_build_with_coefficients, .op = "LeakyRelu", 6},
    {TN_SWISH, tn_build_with_coefficients, .op = "Swish", 24},
    {TN_REDUCE_MAX, build_reduce, .op = "ReduceMax"},
    {TN_REDUCE_MEAN, build_reduce, .op = "ReduceMean"},
    {TN_REDUCE_MIN, build_reduce, .op = "ReduceMin"},
    {TN_REDUCE_PROD, build_reduce, .op = "ReduceProd"},
    {TN_REDUCE_SUM, build_reduce, .op = "ReduceSum"},
    {0},
};
