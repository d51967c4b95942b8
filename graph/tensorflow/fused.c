/* Ops that only tenon runs, for layers that TensorFlow spells as several nodes. */
#include "graph/tensorflow/ops.h"

#define UNARY "x: T", "y: T"
#define NORM "axis: int; epsilon: float", tn_decode_layer_norm

const tn_op_spec tn_tf_fused_ops[] = {
    {"_TenonGelu", TN_GELU, UNARY},
    {"_TenonGeluTanh", TN_GELU_TANH, UNARY},
    {"_TenonHardSigmoid", TN_HARD_SIGMOID, UNARY, "alpha: float; beta: float",
     tn_decode_coefficients},
    {"_TenonHardSwish", TN_HARD_SWISH, UNARY},
    {"_TenonSwish", TN_SWISH, UNARY, "alpha: float", tn_decode_coefficients},
    {"_TenonLayerNorm", TN_LAYER_NORM, "x: T; scale: T; offset: T", "y: T", NORM},
    {"_TenonRmsNorm", TN_RMS_NORM, "x: T; scale: T", "y: T", NORM},
    {0},
};

const tn_recipe tn_tf_fused_recipes[] = {
    {TN_GELU, NULL, TN_TARGET_TENON, "_TenonGelu"},
    {TN_GELU_TANH, NULL, TN_TARGET_TENON, "_TenonGeluTanh"},
    {TN_HARD_SIGMOID, tn_build_with_coefficients, TN_TARGET_TENON, "_TenonHardSigmoid"},
    {TN_HARD_SWISH, NULL, TN_TARGET_TENON, "_TenonHardSwish"},
    {TN_SWISH, tn_build_with_coefficients, TN_TARGET_TENON, "_TenonSwish"},
    {TN_LAYER_NORM, tn_build_layer_norm, TN_TARGET_TENON, "_TenonLayerNorm"},
    {TN_RMS_NORM, tn_build_layer_norm, TN_TARGET_TENON, "_TenonRmsNorm"},
    {0},
};
