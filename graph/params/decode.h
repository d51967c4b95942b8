/* Decoders that both dialects use. */
#ifndef TN_GRAPH_PARAMS_DECODE_H
#define TN_GRAPH_PARAMS_DECODE_H

#include "graph/params/movement.h"
#include "graph/params/nn.h"

/* From the attributes `alpha` and `beta`. */
tn_status tn_decode_coefficients(tn_call *call);
/* From the second operand. */
tn_status tn_decode_sizes(tn_call *call);
/* Along the axis that the second operand gives. */
tn_status tn_decode_running_sum(tn_call *call);
/* From the attributes `axis` and `epsilon`. */
tn_status tn_decode_layer_norm(tn_call *call);
tn_status tn_decode_einsum(tn_call *call);
tn_status tn_decode_size_query(tn_call *call);

tn_matmul_params tn_plain_matmul(void);
/* A scalar of that dtype, in the call's arena. */
const tn_tensor *tn_scalar(tn_call *call, tn_dtype dtype, double value);
/* An attribute of ints, floats or strings as a vector; NULL if it is absent or an empty list. */
const tn_tensor *tn_attr_vector(tn_call *call, const char *name);

#endif
