/* How rules write elementwise kinds and reductions in an ONNX model. */
#include "graph/onnx/ops.h"

static tn_value *build_cast(tn_builder *b, const void *params, tn_value *const *inputs, int count)
{
    tn_node *node = tn_build_start(b, "Cast", "", inputs, count);
    tn_put_int(node, "to", tn_dtype_code(TN_ONNX, ((const tn_cast_params *)params)->to));
    return tn_build_end(b, node, 1);
}

static tn_value *build_reduce(tn_builder *b, const void *params, tn_value *const *inputs, int count)
{
    const tn_reduce_params *p = params;
    int moved = tn_streq(b->op, "ReduceSum") ? 13 : 18;
    tn_node *node = tn_onnx_start_with_list(b, inputs[0], "axes", p->axes, moved);
    tn_put_int(node, "keepdims", p->keep_dims);
    return tn_build_end(b, node, 1);
}

const tn_recipe tn_onnx_elementwise_recipes[] = {
    {TN_CAST, build_cast, .since = 6},
    {TN_REDUCE_MAX, build_reduce, .op = "ReduceMax"},
    {TN_REDUCE_MEAN, build_reduce, .op = "ReduceMean"},
    {TN_REDUCE_MIN, build_reduce, .op = "ReduceMin"},
    {TN_REDUCE_PROD, build_reduce, .op = "ReduceProd"},
    {TN_REDUCE_SUM, build_reduce, .op = "ReduceSum"},
    {0},
};
