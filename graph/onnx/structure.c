/* Constants, and the ops that only route values. */
#include "graph/onnx/ops.h"

static tn_status decode_constant(tn_call *call)
{
    static const tn_dtype dtypes[TN_ATTR_KIND_COUNT] = {
        [TN_ATTR_INT] = TN_INT64, [TN_ATTR_FLOAT] = TN_FLOAT32, [TN_ATTR_STRING] = TN_STRING};
    const tn_attr *attr = NULL;
    for (int i = 0; i < call->node->attrs.count; i++)
        attr = call->node->attrs.at[i].name[0] == '_' ? attr : &call->node->attrs.at[i];
    if (!attr || attr->kind == TN_ATTR_OPAQUE)
        return tn_fail(TN_INVALID, "it has no value");
    const tn_tensor *given = attr->kind == TN_ATTR_TENSOR ? attr->tensors[0] : NULL;
    if (given && !given->is_absent && !given->sparse != tn_streq(attr->name, "value"))
        return tn_fail(TN_INVALID,
                       "a sparse tensor goes in 'sparse_value', and a dense one in 'value'");

    tn_dtype dtype = dtypes[attr->kind];
    tn_shape shape = {attr->is_list, (tn_dim[]){attr->count}};
    TN_PARAMS(call, tn_const_params)->value =
        dtype ? tn_tensor_from(call->arena, dtype, shape, dtype, attr->items) : given;
    return TN_OK;
}

const tn_op_spec tn_onnx_structure_ops[] = {
    {"Constant", TN_CONST, "", "output: any",
     "sparse_value?: tensor; value?: tensor; value_float?: float; "
     "value_floats?: list(float); value_int?: int; value_ints?: list(int); value_string?: string; "
     "value_strings?: list(string)",
     decode_constant, 1},
    {"Identity", TN_IDENTITY, "input: T", "output: T", .since = 1},

    {"If", TN_IF, "cond: bool", "outputs: any...", "then_branch: graph; else_branch: graph",
     .since = 1},
    {"Loop", TN_LOOP, "M?: int64; cond?: bool; v_initial?: any...", "outputs: any...",
     "body: graph", .since = 1},
    {"Scan", TN_SCAN_LOOP, "sequence_lens?: int64; inputs: any...", "outputs: any...",
     "body: graph; num_scan_inputs: int >= 1; directions?: list(int)", .since = 8},
    {"Scan", TN_SCAN_LOOP, "inputs: any...", "outputs: any...",
     "body: graph; num_scan_inputs: int >= 1; scan_input_axes?: list(int); "
     "scan_input_directions?: list(int); scan_output_axes?: list(int); "
     "scan_output_directions?: list(int)",
     .since = 9},
    {0},
};
