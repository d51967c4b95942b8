/* Sequences and optionals. Their arguments are named for tn_decode_list. */
#include "graph/onnx/ops.h"
#include "graph/params/state.h"

static tn_status decode_sequence(tn_call *call)
{
    TN_TRY(tn_decode_list(call));
    tn_list_params *p = call->params;
    p->wraps = true;
    p->axis = tn_int(call->node, "axis");
    p->keeps_axis = p->lengths >= 0 || tn_int(call->node, "keepdims") ||
                    (call->node->kind == TN_LIST_CONCAT && !tn_int(call->node, "new_axis"));
    return TN_OK;
}

static tn_status decode_empty(tn_call *call)
{
    TN_TRY(decode_sequence(call));
    return tn_onnx_dtype_attr(call->node, "dtype", &((tn_list_params *)call->params)->dtype);
}

#define SEQUENCE "input_handle: variant"
#define NEW_SEQUENCE "output_handle: variant"
#define INDEX "I: {int32, int64}"

const tn_op_spec tn_onnx_list_ops[] = {
    {"SequenceEmpty", TN_LIST_NEW, "", NEW_SEQUENCE, "dtype: int >= 1 = 1", decode_empty, 11,
     TN_NEVER_FOLD},
    {"SequenceConstruct", TN_LIST_NEW, "item: T...", NEW_SEQUENCE, NULL, decode_sequence, 11,
     TN_NEVER_FOLD},
    {"SplitToSequence", TN_LIST_FILL, "tensor: T; lengths?: I", NEW_SEQUENCE,
     INDEX "; axis: int = 0; keepdims: int = 1", decode_sequence, 11, TN_NEVER_FOLD},
    {"SequenceAt", TN_LIST_GET, SEQUENCE "; index: I", "item: any", INDEX, decode_sequence, 11},
    {"SequenceInsert", TN_LIST_INSERT, SEQUENCE "; item: T; index?: I", NEW_SEQUENCE, INDEX,
     decode_sequence, 11},
    {"SequenceErase", TN_LIST_REMOVE, SEQUENCE "; index?: I", NEW_SEQUENCE, INDEX, decode_sequence,
     11},
    {"SequenceLength", TN_LIST_QUERY, SEQUENCE, "length: int64", NULL, decode_sequence, 11},
    {"ConcatFromSequence", TN_LIST_CONCAT, SEQUENCE, "tensor: any", "axis: int; new_axis: int = 0",
     decode_sequence, 11},
    {"SequenceMap", TN_LIST_MAP, "inputs: any...", "outputs: variant...", "body: graph",
     .since = 17},

    {"Optional", TN_LIST_NEW, "item?: T", "optional: variant", "type?: unknown", tn_decode_optional,
     15, TN_NEVER_FOLD},
    {"OptionalHasElement", TN_LIST_QUERY, "optional?: T", "has_value: bool", NULL,
     tn_decode_optional, 15},
    {"OptionalGetElement", TN_LIST_GET, "optional: T", "item: any", NULL, tn_decode_optional, 15},
    {0},
};
