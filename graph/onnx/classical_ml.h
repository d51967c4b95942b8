/* What the decoders of ai.onnx.ml share. */
#ifndef TN_GRAPH_ONNX_CLASSICAL_ML_H
#define TN_GRAPH_ONNX_CLASSICAL_ML_H

#include "graph/onnx/ops.h"
#include "graph/params/classical_ml.h"

/* A list of floats or a tensor, under that name or with "_as_tensor" after it; empty if neither. */
tn_reals tn_onnx_reals(tn_call *call, const char *name);
/* Completes a predictor that has its targets and biases: the transform, and any labels. */
tn_status tn_onnx_decode_scores(tn_call *call, tn_predictor *p);

/* trees.c: TreeEnsemble, and the two ops that it replaces. */
tn_status tn_onnx_decode_trees(tn_call *call);
tn_status tn_onnx_decode_old_trees(tn_call *call);

#endif
