/* TensorFlow's op tables, a file for each family. Argument names are TensorFlow's, because
 * function bodies refer to outputs by them. */
#ifndef TN_GRAPH_TENSORFLOW_OPS_H
#define TN_GRAPH_TENSORFLOW_OPS_H

#include "graph/dialect.h"
#include "graph/params/decode.h"
#include "graph/params/encode.h"
#include "graph/validity.h"

extern const tn_op_spec tn_tf_structure_ops[];
extern const tn_op_spec tn_tf_elementwise_ops[];
extern const tn_op_spec tn_tf_reduction_ops[];
extern const tn_op_spec tn_tf_random_ops[];
extern const tn_op_spec tn_tf_quantised_ops[];
extern const tn_op_spec tn_tf_movement_ops[];
extern const tn_op_spec tn_tf_indexing_ops[];
extern const tn_op_spec tn_tf_nn_ops[];
extern const tn_op_spec tn_tf_fused_ops[];
extern const tn_op_spec tn_tf_list_ops[];
extern const tn_op_spec tn_tf_variable_ops[];
extern const tn_op_spec tn_tf_table_ops[];
extern const tn_op_spec tn_tf_text_ops[];
extern const tn_op_spec tn_tf_sparse_ops[];
extern const tn_op_spec tn_tf_sampling_ops[];
extern const tn_op_spec tn_tf_signal_ops[];

/* Producer versions of the releases that recipes rely on. */
enum {
    TN_TF_1_4 = 24,
    TN_TF_1_14 = 38,
    TN_TF_2_1 = 175,
    TN_TF_2_4 = 561,
    TN_TF_2_8 = 987,
    TN_TF_2_9 = 1087,
    TN_TF_2_19 = 2129
};

extern const tn_recipe tn_tf_elementwise_recipes[];
extern const tn_recipe tn_tf_movement_recipes[];
extern const tn_recipe tn_tf_nn_recipes[];
extern const tn_recipe tn_tf_fused_recipes[];

extern const char tn_tensorflow_schemas[];
extern const size_t tn_tensorflow_schemas_size;
extern const tn_limit tn_tf_limits[];
bool tn_tf_may_name(const tn_node *node, const char *name);

/* The names in `fused_ops`, and the functions that they stand for. Ends with an empty row. */
typedef struct tn_tf_activation {
    const char *name;
    tn_unary_params function;
    bool after_matmul, after_conv; /* Where stock TensorFlow runs it. tenon runs all of them. */
    int64_t since;
} tn_tf_activation;

extern const tn_tf_activation tn_tf_activations[];

#endif
