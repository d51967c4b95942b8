/* For decoders: the options of an op that tenon knows of, and cannot run. */
#include "graph/onnx/ops.h"

tn_status tn_onnx_refuse_attrs(const tn_node *node, const char *const *names)
{
    for (; *names; names++)
        if (tn_int(node, *names))
            return tn_fail(TN_UNSUPPORTED, "tenon has this op only without '%s'", *names);
    return TN_OK;
}

tn_status tn_onnx_refuse_operands(const tn_call *call, int first)
{
    for (int i = first; i < call->in_count; i++)
        if (tn_has_operand(call, i))
            return tn_fail(TN_UNSUPPORTED, "tenon has this op only without the input '%s'",
                           call->node->op->inputs.at[i].name);
    return TN_OK;
}
