/* ONNX's op tables, a file for each family. A row holds from its opset until the op's next row,
 * so a version that only admits more dtypes needs none. Rows list every attribute: a node that
 * has another may mean something else, and becomes opaque. */
#ifndef TN_GRAPH_ONNX_OPS_H
#define TN_GRAPH_ONNX_OPS_H

#include "graph/dialect.h"
#include "graph/params/decode.h"
#include "graph/params/encode.h"
#include "graph/validity.h"

#define TN_ORT_DOMAIN "com.microsoft"

extern const tn_op_spec tn_onnx_structure_ops[];
extern const tn_op_spec tn_onnx_elementwise_ops[];
extern const tn_op_spec tn_onnx_reduction_ops[];
extern const tn_op_spec tn_onnx_random_ops[];
extern const tn_op_spec tn_onnx_quantised_ops[];
extern const tn_op_spec tn_onnx_ort_quantised_ops[];
extern const tn_op_spec tn_onnx_movement_ops[];
extern const tn_op_spec tn_onnx_indexing_ops[];
extern const tn_op_spec tn_onnx_nn_ops[];
extern const tn_op_spec tn_onnx_fused_ops[];
extern const tn_op_spec tn_onnx_list_ops[];
extern const tn_op_spec tn_onnx_ml_ops[];
extern const tn_op_spec tn_onnx_feature_ops[];
extern const tn_op_spec tn_onnx_text_ops[];
extern const tn_op_spec tn_onnx_norm_ops[];
extern const tn_op_spec tn_onnx_sampling_ops[];
extern const tn_op_spec tn_onnx_rnn_ops[];
extern const tn_op_spec tn_onnx_attention_ops[];
extern const tn_op_spec tn_onnx_signal_ops[];
extern const tn_op_spec tn_onnx_packing_ops[];

/* Starts a node on `x` with a list that is an attribute before opset `moved`, and an operand from
 * then on. */
tn_node *tn_onnx_start_with_list(tn_builder *b, tn_value *x, const char *name, tn_list list,
                                 int moved);

extern const tn_recipe tn_onnx_elementwise_recipes[];
extern const tn_recipe tn_onnx_movement_recipes[];
extern const tn_recipe tn_onnx_nn_recipes[];
extern const tn_recipe tn_onnx_fused_recipes[];
extern const tn_recipe tn_onnx_attention_recipes[];

extern const char tn_onnx_schemas[];
extern const size_t tn_onnx_schemas_size;
extern const tn_limit tn_onnx_limits[];

/* What fused ops have in common with the plain ones. */
tn_status tn_onnx_decode_conv(tn_call *call);
tn_status tn_onnx_decode_pool(tn_call *call);
tn_status tn_onnx_decode_gemm(tn_call *call);
tn_value *tn_onnx_build_pool(tn_builder *b, const void *params, tn_value *const *inputs, int count);
void tn_onnx_put_conv(tn_node *node, const tn_conv_params *params);
void tn_onnx_put_gemm(tn_node *node, const tn_matmul_params *params);

/* The arguments are the indices of those operands. */
tn_status tn_onnx_decode_multi_head(tn_call *call, int padding, int score_bias, int past);

/* TN_UNSUPPORTED if one of these attributes is not 0. The list ends with NULL. */
tn_status tn_onnx_refuse_attrs(const tn_node *node, const char *const *names);
/* TN_UNSUPPORTED if it has an operand from `first` on. */
tn_status tn_onnx_refuse_operands(const tn_call *call, int first);

/* An attribute that holds a dtype's number. Leaves `*dtype` as it is if that is absent or 0. */
tn_status tn_onnx_dtype_attr(const tn_node *node, const char *name, tn_dtype *dtype);

#endif
