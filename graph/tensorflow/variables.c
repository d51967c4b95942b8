/* Resource variables, and the ref variables of TensorFlow 1. */
#include "graph/params/indexing.h"
#include "graph/params/state.h"
#include "graph/tensorflow/ops.h"

static tn_status decode_variable(tn_call *call)
{
    const tn_attr *initial = tn_own_attr(call->node, TN_INITIAL_VALUE);
    *TN_PARAMS(call, tn_variable_params) = (tn_variable_params){
        tn_dtype_attr(call->node, "dtype"), tn_find_attr(call->node, "shape")->shapes[0],
        tn_attr_is(initial, TN_ATTR_TENSOR, false) ? initial->tensors[0] : NULL};
    return TN_OK;
}

/* The first version wrote an unknown shape as that of a scalar. */
static tn_status decode_old_variable(tn_call *call)
{
    TN_TRY(decode_variable(call));
    tn_variable_params *p = call->params;
    p->shape = p->shape.rank == 0 ? tn_unknown_shape() : p->shape;
    return TN_OK;
}

static tn_status decode_assign(tn_call *call)
{
    TN_PARAMS(call, tn_assign_params)->keeps_shape = tn_int(call->node, "validate_shape");
    return TN_OK;
}

static tn_status decode_add(tn_call *call)
{
    *TN_PARAMS(call, tn_assign_params) = (tn_assign_params){1, true};
    return TN_OK;
}

static tn_status decode_sub(tn_call *call)
{
    *TN_PARAMS(call, tn_assign_params) = (tn_assign_params){-1, true};
    return TN_OK;
}

/* Wraps the parameters that the call has so far. */
static tn_status read_then(tn_call *call, tn_kind kind)
{
    tn_read_params p = {kind, call->params};
    *TN_PARAMS(call, tn_read_params) = p;
    return TN_OK;
}

static tn_status decode_read(tn_call *call)
{
    return read_then(call, TN_IDENTITY);
}

static tn_status decode_gather(tn_call *call)
{
    tn_axis_params *p = TN_PARAMS(call, tn_axis_params);
    p->batch_dims = tn_int(call->node, "batch_dims");
    p->axis = p->batch_dims;
    if (p->batch_dims < 0)
        return tn_fail(TN_UNSUPPORTED, "tenon takes no negative batch_dims here");
    return read_then(call, TN_GATHER);
}

static tn_status decode_gather_nd(tn_call *call)
{
    TN_PARAMS(call, tn_index_params)->indices = 1;
    return read_then(call, TN_GATHER_ND);
}

static tn_status decode_shape(tn_call *call)
{
    TN_PARAMS(call, tn_shape_params)->end = TN_MAX_RANK;
    return read_then(call, TN_SHAPE);
}

#define VARIABLE "dtype: type; shape: shape; container: string = ''; shared_name: string = ''"
#define UPDATE "resource: resource; value: dtype"
#define REF_UPDATE "ref: Ref(T); value: T"
#define PICK "resource: resource; indices: Tindices"
#define PICK_ATTRS "dtype: type; Tindices: {int32, int64}"

const tn_op_spec tn_tf_variable_ops[] = {
    {"VarHandleOp", TN_VARIABLE, "", "resource: resource", VARIABLE, decode_variable,
     .flags = TN_STATEFUL},
    {"ReadVariableOp", TN_VARIABLE_READ, "resource: resource", "value: dtype", "dtype: type",
     decode_read, .flags = TN_STATEFUL},
    {"ResourceGather", TN_VARIABLE_READ, PICK, "output: dtype", PICK_ATTRS "; batch_dims: int = 0",
     decode_gather, .flags = TN_STATEFUL},
    {"ResourceGatherNd", TN_VARIABLE_READ, PICK, "output: dtype", PICK_ATTRS, decode_gather_nd,
     .flags = TN_STATEFUL},
    {"VariableShape", TN_VARIABLE_READ, "input: resource", "output: out_type",
     "out_type: {int32, int64} = DT_INT32", decode_shape, .flags = TN_STATEFUL},
    {"VarIsInitializedOp", TN_VARIABLE_QUERY, "resource: resource", "is_initialized: bool",
     .flags = TN_STATEFUL},
    {"AssignVariableOp", TN_VARIABLE_ASSIGN, UPDATE, "", "validate_shape: bool = false",
     decode_assign, .flags = TN_STATEFUL},
    {"AssignAddVariableOp", TN_VARIABLE_ASSIGN, UPDATE, "", NULL, decode_add, .flags = TN_STATEFUL},
    {"AssignSubVariableOp", TN_VARIABLE_ASSIGN, UPDATE, "", NULL, decode_sub, .flags = TN_STATEFUL},

    {"Variable", TN_VARIABLE, "", "ref: Ref(dtype)", VARIABLE, decode_old_variable,
     .flags = TN_STATEFUL},
    {"VariableV2", TN_VARIABLE, "", "ref: Ref(dtype)", VARIABLE, decode_variable,
     .flags = TN_STATEFUL},
    {"IsVariableInitialized", TN_VARIABLE_QUERY, "ref: Ref(dtype)", "is_initialized: bool",
     .flags = TN_STATEFUL},
    {"Assign", TN_VARIABLE_ASSIGN, REF_UPDATE, "output_ref: Ref(T)", "validate_shape: bool = true",
     decode_assign, .flags = TN_STATEFUL},
    {"AssignAdd", TN_VARIABLE_ASSIGN, REF_UPDATE, "output_ref: Ref(T)", NULL, decode_add,
     .flags = TN_STATEFUL},
    {"AssignSub", TN_VARIABLE_ASSIGN, REF_UPDATE, "output_ref: Ref(T)", NULL, decode_sub,
     .flags = TN_STATEFUL},
    {"RefIdentity", TN_IDENTITY, "input: Ref(T)", "output: Ref(T)"},
    {0},
};
