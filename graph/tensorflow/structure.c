/* Inputs, constants, and the ops that only route values. */
#include "graph/tensorflow/ops.h"

#define ENTER_ATTRS "frame_name: string; is_constant: bool = false; parallel_iterations: int = 10"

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

    {"Switch", TN_SWITCH, "data: T; pred: bool", "output_false: T; output_true: T",
     .flags = TN_STATEFUL},
    {"RefSwitch", TN_SWITCH, "data: Ref(T); pred: bool",
     "output_false: Ref(T); output_true: Ref(T)", .flags = TN_STATEFUL},
    {"Merge", TN_MERGE, "inputs: N * T", "output: T; value_index: int32", "N: int >= 1",
     .flags = TN_STATEFUL},
    {"Enter", TN_ENTER, "data: T", "output: T", ENTER_ATTRS, .flags = TN_STATEFUL},
    {"RefEnter", TN_ENTER, "data: Ref(T)", "output: Ref(T)", ENTER_ATTRS, .flags = TN_STATEFUL},
    {"Exit", TN_EXIT, "data: T", "output: T", .flags = TN_STATEFUL},
    {"NextIteration", TN_NEXT_ITERATION, "data: T", "output: T", .flags = TN_STATEFUL},
    {"RefNextIteration", TN_NEXT_ITERATION, "data: Ref(T)", "output: Ref(T)", .flags = TN_STATEFUL},
    {0},
};
