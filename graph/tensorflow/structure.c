/* Inputs, constants, and the ops that only route values. */
#include "graph/tensorflow/ops.h"

#define ENTER_ATTRS "frame_name: string; is_constant: bool = false; parallel_iterations: int = 10"
#define ARGUMENT_TYPES "Tin: list(type); Tout: list(type); "
#define CALL "args: Tin", "output: Tout", ARGUMENT_TYPES "f: graph"
#define IF                                     \
    "cond: Tcond; input: Tin", "output: Tout", \
        ARGUMENT_TYPES "then_branch: graph; else_branch: graph"
#define CASE \
    "branch_index: int32; input: Tin", "output: Tout", ARGUMENT_TYPES "branches: list(graph) >= 1"
#define WHILE "input: T", "output: T", "T: list(type); cond: graph; body: graph"

static tn_status infer_dataset(tn_call *call)
{
    tn_dim rows = TN_UNKNOWN;
    for (int i = 0; i < call->in_count; i++) {
        tn_shape shape = tn_operand_shape(call, i);
        if (shape.rank == 0)
            return tn_fail(TN_INVALID, "a scalar has no rows");
        TN_TRY(shape.rank > 0 ? tn_demand_equal(call, &rows, shape.dims[0]) : TN_OK);
    }
    tn_set_result_shape(call, 0, tn_scalar_shape());
    return TN_OK;
}

const tn_op_spec tn_tf_structure_ops[] = {
    {"Placeholder", TN_INPUT, "", "output: dtype", "dtype: type; shape: shape = ?"},
    {"PlaceholderV2", TN_INPUT, "", "output: dtype", "dtype: type; shape: shape"},
    {"PlaceholderWithDefault", TN_INPUT, "input: dtype", "output: dtype",
     "dtype: type; shape: shape"},
    {"Const", TN_CONST, "", "output: dtype", "dtype: type; value: tensor"},
    {"NoOp", TN_NO_OP, "", ""},

    {"Identity", TN_IDENTITY, "input: T", "output: T"},
    {"IdentityN", TN_IDENTITY, "input: T", "output: T", "T: list(type) >= 1"},
    {"PreventGradient", TN_IDENTITY, "input: T", "output: T"},
    {"Snapshot", TN_IDENTITY, "input: T", "output: T"},
    {"StopGradient", TN_IDENTITY, "input: T", "output: T"},

    {"Assert", TN_ASSERT, "condition: bool; data: T", "", "T: list(type)", .flags = TN_STATEFUL},
    {"CheckNumerics", TN_CHECK_NUMERICS, "tensor: T", "output: T", "message: string",
     .flags = TN_STATEFUL},
    {"CheckNumericsV2", TN_CHECK_NUMERICS, "tensor: T", "output: T", "message: string",
     .flags = TN_STATEFUL},
    {"Print", TN_PRINT, "input: T; data: U", "output: T", "U: list(type)", .flags = TN_STATEFUL},
    {"PrintV2", TN_PRINT, "input: string", "", .flags = TN_STATEFUL},
    {"TensorSliceDataset", TN_CUSTOM, "components: Toutput_types", "handle: variant",
     "Toutput_types: list(type) >= 1", .flags = TN_STATEFUL, .infer = infer_dataset},

    /* These have the effects of their bodies, whatever their names say. */
    {"PartitionedCall", TN_CALL, CALL},
    {"StatefulPartitionedCall", TN_CALL, CALL},
    {"If", TN_IF, IF},
    {"StatelessIf", TN_IF, IF},
    {"Case", TN_CASE, CASE},
    {"StatelessCase", TN_CASE, CASE},
    {"While", TN_WHILE, WHILE},
    {"StatelessWhile", TN_WHILE, WHILE},

    {"Switch", TN_SWITCH, "data: T; pred: bool", "output_false: T; output_true: T",
     .flags = TN_STATEFUL},
    {"RefSwitch", TN_SWITCH, "data: Ref(T); pred: bool",
     "output_false: Ref(T); output_true: Ref(T)", .flags = TN_STATEFUL},
    {"Merge", TN_MERGE, "inputs: N * T", "output: T; value_index: int32", "N: int >= 1",
     .flags = TN_STATEFUL},
    {"RefMerge", TN_MERGE, "inputs: Ref(N * T)", "output: Ref(T); value_index: int32",
     "N: int >= 1", .flags = TN_STATEFUL},
    {"LoopCond", TN_LOOP_COND, "input: bool", "output: bool", .flags = TN_STATEFUL},
    {"Enter", TN_ENTER, "data: T", "output: T", ENTER_ATTRS, .flags = TN_STATEFUL},
    {"RefEnter", TN_ENTER, "data: Ref(T)", "output: Ref(T)", ENTER_ATTRS, .flags = TN_STATEFUL},
    {"Exit", TN_EXIT, "data: T", "output: T", .flags = TN_STATEFUL},
    {"RefExit", TN_EXIT, "data: Ref(T)", "output: Ref(T)", .flags = TN_STATEFUL},
    {"NextIteration", TN_NEXT_ITERATION, "data: T", "output: T", .flags = TN_STATEFUL},
    {"RefNextIteration", TN_NEXT_ITERATION, "data: Ref(T)", "output: Ref(T)", .flags = TN_STATEFUL},
    {0},
};
