/* Tensor lists and optionals, which are values, and tensor arrays and stacks, which are shared. */
#include "graph/params/state.h"
#include "graph/tensorflow/ops.h"

static tn_status decode_growing(tn_call *call)
{
    TN_TRY(tn_decode_list(call));
    ((tn_list_params *)call->params)->grows = true;
    return TN_OK;
}

static tn_status decode_maybe_growing(tn_call *call)
{
    TN_TRY(tn_decode_list(call));
    ((tn_list_params *)call->params)->grows =
        tn_int(call->node, "dynamic_size") || tn_int(call->node, "resize_if_index_out_of_bounds");
    return TN_OK;
}

static tn_status decode_stack(tn_call *call)
{
    TN_TRY(tn_decode_list(call));
    int64_t count = tn_int(call->node, "num_elements");
    ((tn_list_params *)call->params)->count = count < 0 ? TN_UNKNOWN : count;
    return TN_OK;
}

static tn_status decode_along_rows(tn_call *call)
{
    TN_TRY(tn_decode_list(call));
    ((tn_list_params *)call->params)->keeps_axis = true;
    return TN_OK;
}

static tn_status decode_array_concat(tn_call *call)
{
    TN_TRY(decode_along_rows(call));
    tn_shape rest = tn_find_attr(call->node, "element_shape_except0")->shapes[0];
    if (rest.rank < 0 || rest.rank >= TN_MAX_RANK)
        return TN_OK;
    tn_dim *dims = TN_ARRAY(call->arena, tn_dim, rest.rank + 1);
    dims[0] = TN_UNKNOWN;
    tn_copy(dims + 1, rest.dims, (size_t)rest.rank * sizeof *dims);
    ((tn_list_params *)call->params)->promised = (tn_shape){rest.rank + 1, dims};
    return TN_OK;
}

static tn_status decode_item_shape(tn_call *call)
{
    TN_TRY(tn_decode_list(call));
    ((tn_list_params *)call->params)->query = TN_ASK_ITEM_SHAPE;
    return TN_OK;
}

#define LIST "input_handle: variant"
#define NEW_LIST "output_handle: variant"
#define TENSOR "tensor: element_dtype"
#define DTYPE "element_dtype: type"
#define TYPES DTYPE "; shape_type: {int32, int64}"
#define ARRAY_ATTRS "dtype: type; element_shape: shape = ?"

#define FLOW "; flow_in: float"
#define NEW_FLOW "flow_out: float"
#define SHARED .flags = TN_STATEFUL
/* The versions differ in the dtype of the handle. */
/* clang-format off */
#define ARRAY_OPS(V, HANDLE)                                                                      \
    {"TensorArrayWrite" V, TN_LIST_SET, HANDLE "; index: int32; value: T" FLOW, NEW_FLOW, NULL,   \
     tn_decode_list, SHARED},                                                                     \
    {"TensorArrayRead" V, TN_LIST_GET, HANDLE "; index: int32" FLOW, "value: dtype",              \
     "dtype: type", tn_decode_list, SHARED},                                                      \
    {"TensorArrayScatter" V, TN_LIST_FILL, HANDLE "; indices: int32; value: T" FLOW, NEW_FLOW,    \
     NULL, tn_decode_list, SHARED},                                                               \
    {"TensorArraySplit" V, TN_LIST_FILL, HANDLE "; value: T; lengths: int64" FLOW, NEW_FLOW,      \
     NULL, decode_along_rows, SHARED},                                                            \
    {"TensorArrayGather" V, TN_LIST_STACK, HANDLE "; indices: int32" FLOW, "value: dtype",        \
     ARRAY_ATTRS, tn_decode_list, SHARED},                                                        \
    {"TensorArrayConcat" V, TN_LIST_CONCAT, HANDLE FLOW, "value: dtype; lengths: int64",          \
     "dtype: type; element_shape_except0: shape = ?", decode_array_concat, SHARED},               \
    {"TensorArraySize" V, TN_LIST_QUERY, HANDLE FLOW, "size: int32", NULL, tn_decode_list,        \
     SHARED},                                                                                     \
    {"TensorArrayClose" V, TN_NO_OP, HANDLE, "", SHARED}
/* clang-format on */

const tn_op_spec tn_tf_list_ops[] = {
    {"EmptyTensorList", TN_LIST_NEW, "element_shape: shape_type; max_num_elements: int32",
     "handle: variant", TYPES, tn_decode_list, .flags = TN_NEVER_FOLD},
    {"TensorListReserve", TN_LIST_NEW, "element_shape: shape_type; num_elements: int32",
     "handle: variant", TYPES, tn_decode_list, .flags = TN_NEVER_FOLD},
    {"TensorListFromTensor", TN_LIST_FILL, TENSOR "; element_shape: shape_type", NEW_LIST, TYPES,
     tn_decode_list, .flags = TN_NEVER_FOLD},
    {"TensorListSplit", TN_LIST_FILL, TENSOR "; element_shape: shape_type; lengths: int64",
     NEW_LIST, TYPES, decode_along_rows, .flags = TN_NEVER_FOLD},
    {"TensorListScatter", TN_LIST_FILL, TENSOR "; indices: int32; element_shape: shape_type",
     NEW_LIST, TYPES, decode_growing, .flags = TN_NEVER_FOLD},
    {"TensorListScatterV2", TN_LIST_FILL,
     TENSOR "; indices: int32; element_shape: shape_type; num_elements: int32", NEW_LIST, TYPES,
     decode_growing, .flags = TN_NEVER_FOLD},
    {"TensorListScatterIntoExistingList", TN_LIST_FILL, LIST "; " TENSOR "; indices: int32",
     NEW_LIST, DTYPE, decode_growing},
    {"TensorListSetItem", TN_LIST_SET, LIST "; index: int32; item: element_dtype", NEW_LIST,
     DTYPE "; resize_if_index_out_of_bounds: bool = false", decode_maybe_growing},
    {"TensorListGetItem", TN_LIST_GET, LIST "; index: int32; element_shape: Tshape",
     "item: element_dtype", DTYPE "; Tshape: {int32, int64} = DT_INT32", tn_decode_list},
    {"TensorListPushBack", TN_LIST_INSERT, LIST "; " TENSOR, NEW_LIST, DTYPE, tn_decode_list},
    {"TensorListPopBack", TN_LIST_REMOVE, LIST "; element_shape: int32", NEW_LIST "; " TENSOR,
     DTYPE, tn_decode_list},
    {"TensorListResize", TN_LIST_RESIZE, LIST "; size: int32", NEW_LIST, NULL, tn_decode_list},
    {"TensorListStack", TN_LIST_STACK, LIST "; element_shape: int32", TENSOR,
     DTYPE "; num_elements: int = -1", decode_stack},
    {"TensorListGather", TN_LIST_STACK, LIST "; indices: int32; element_shape: int32",
     "values: element_dtype", DTYPE, tn_decode_list},
    {"TensorListConcat", TN_LIST_CONCAT, LIST, TENSOR "; lengths: int64",
     DTYPE "; element_shape: shape = ?", decode_along_rows},
    {"TensorListConcatV2", TN_LIST_CONCAT, LIST "; element_shape: shape_type; leading_dims: int64",
     TENSOR "; lengths: int64", TYPES, decode_along_rows},
    {"TensorListLength", TN_LIST_QUERY, LIST, "length: int32", NULL, tn_decode_list},
    {"TensorListElementShape", TN_LIST_QUERY, LIST, "element_shape: shape_type",
     "shape_type: {int32, int64}", decode_item_shape},

    {"OptionalNone", TN_LIST_NEW, "", "optional: variant", NULL, tn_decode_optional,
     .flags = TN_NEVER_FOLD},
    {"OptionalFromValue", TN_LIST_NEW, "components: Toutput_types", "optional: variant",
     "Toutput_types: list(type) >= 1", tn_decode_optional, .flags = TN_NEVER_FOLD},
    {"OptionalHasValue", TN_LIST_QUERY, "optional: variant", "has_value: bool", NULL,
     tn_decode_optional},

    {"TensorArrayV2", TN_LIST_NEW, "size: int32", "handle: string",
     ARRAY_ATTRS "; dynamic_size: bool = false", decode_maybe_growing, SHARED},
    {"TensorArrayV3", TN_LIST_NEW, "size: int32", "handle: resource; flow: float",
     ARRAY_ATTRS "; dynamic_size: bool = false", decode_maybe_growing, SHARED},
    ARRAY_OPS("V2", "handle: string"),
    ARRAY_OPS("V3", "handle: resource"),

    {"StackV2", TN_LIST_NEW, "max_size: int32", "handle: resource", "elem_type: type",
     tn_decode_list, SHARED},
    {"StackPushV2", TN_LIST_INSERT, "handle: resource; elem: T", "output: T", NULL, tn_decode_list,
     SHARED},
    {"StackPopV2", TN_LIST_REMOVE, "handle: resource", "elem: elem_type", "elem_type: type",
     tn_decode_list, SHARED},
    {"StackCloseV2", TN_NO_OP, "handle: resource", "", SHARED},
    {0},
};
