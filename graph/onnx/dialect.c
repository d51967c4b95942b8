#include "graph/onnx/ops.h"

static const tn_op_spec *const op_tables[] = {
    tn_onnx_structure_ops, tn_onnx_elementwise_ops, tn_onnx_reduction_ops,
    tn_onnx_random_ops,    tn_onnx_quantised_ops,   tn_onnx_ort_quantised_ops,
    tn_onnx_movement_ops,  tn_onnx_list_ops,        tn_onnx_ml_ops,
    tn_onnx_feature_ops,   tn_onnx_text_ops,        tn_onnx_indexing_ops,
    tn_onnx_nn_ops,        tn_onnx_fused_ops,       tn_onnx_norm_ops,
    tn_onnx_sampling_ops,  tn_onnx_rnn_ops,         tn_onnx_attention_ops,
    tn_onnx_signal_ops,    tn_onnx_packing_ops,     NULL,
};

static const tn_recipe *const recipes[] = {tn_onnx_elementwise_recipes, tn_onnx_movement_recipes,
                                           tn_onnx_nn_recipes,          tn_onnx_fused_recipes,
                                           tn_onnx_attention_recipes,   NULL};

const tn_dialect tn_onnx_dialect = {
    .format = TN_ONNX,
    .name = "onnx",
    .version_name = "ir",
    .op_tables = op_tables,
    .recipes = recipes,
    .limits = tn_onnx_limits,
    .schemas = tn_onnx_schemas,
    .schemas_size = &tn_onnx_schemas_size,
    .made_prefix = "",
    .size_dtype = TN_INT64,
    .input_op = "input",
    .const_op = "const",
    .structure_domain = TN_STRUCTURE_DOMAIN,
    .default_version = 8,
    .default_opset = 17,
    .newest_opset = 29,
    .own_runtime = TN_TARGET_ONNXRUNTIME,
    .adds_in_order = true,
    .has_optional_arguments = true,
    .runs_unneeded_nodes = true,
    .keeps_unused_inputs = true,
};
