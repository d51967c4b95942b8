#include "graph/tensorflow/ops.h"

static const tn_op_spec *const op_tables[] = {
    tn_tf_structure_ops, tn_tf_elementwise_ops,
    tn_tf_reduction_ops, tn_tf_random_ops,
    tn_tf_quantised_ops, tn_tf_movement_ops,
    tn_tf_list_ops,      tn_tf_variable_ops,
    tn_tf_indexing_ops,  tn_tf_nn_ops,
    tn_tf_fused_ops,     tn_tf_sampling_ops,
    tn_tf_signal_ops, tn_tf_table_ops, tn_tf_text_ops, tn_tf_sparse_ops,    NULL,
};

static const tn_recipe *const recipes[] = {tn_tf_elementwise_recipes, tn_tf_movement_recipes,
                                           tn_tf_nn_recipes, tn_tf_fused_recipes, NULL};

const tn_dialect tn_tensorflow_dialect = {
    .format = TN_TENSORFLOW,
    .name = "tensorflow",
    .version_name = "producer",
    .op_tables = op_tables,
    .recipes = recipes,
    .limits = tn_tf_limits,
    .schemas = tn_tensorflow_schemas,
    .schemas_size = &tn_tensorflow_schemas_size,
    .schemas_version = TN_TF_2_19,
    .may_name = tn_tf_may_name,
    .made_prefix = "tenon_",
    .size_dtype = TN_INT32,
    .input_op = "Placeholder",
    .const_op = "Const",
    .structure_domain = "",
    .defaulted_input_op = "PlaceholderWithDefault",
    .default_version = 1087,
    .own_runtime = TN_TARGET_TENSORFLOW,
    .names_nodes = true,
    .types_are_attrs = true,
    .has_control_edges = true,
    .allows_recursion = true,
    .has_lenient_conditions = true,
    .ignores_unknown_attrs = true,
    .has_refs = true,
    .has_both_layouts = true,
    .stores_repeats = true,
};
