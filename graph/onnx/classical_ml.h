/* What the decoders of ai.onnx.ml share. */
#ifndef TN_GRAPH_ONNX_CLASSICAL_ML_H
#define TN_GRAPH_ONNX_CLASSICAL_ML_H

#include "graph/onnx/ops.h"
#include "graph/params/classical_ml.h"

#define ML .domain = "ai.onnx.ml"
#define NUMBERS "T: {float, double, int32, int64}; "

/* The first of these attributes that the node has, as a vector; or NULL. */
#define TN_ONNX_VECTOR(call, ...) tn_onnx_vector(call, (const char *const[]){__VA_ARGS__, NULL})
const tn_tensor *tn_onnx_vector(tn_call *call, const char *const *names);
/* A classifier's, or NULL. */
const tn_tensor *tn_onnx_labels(tn_call *call);
/* A list of floats or a tensor, under that name or with "_as_tensor" after it; empty if neither. */
tn_reals tn_onnx_reals(tn_call *call, const char *name);
/* Completes a predictor that has its targets and biases: the transform, and any labels. */
tn_status tn_onnx_decode_scores(tn_call *call, tn_predictor *p);

/* trees.c: TreeEnsemble, and the two ops that it replaces. */
tn_status tn_onnx_decode_trees(tn_call *call);
tn_status tn_onnx_decode_old_trees(tn_call *call);

#endif
