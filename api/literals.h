/* Shapes and constants as a user types them, such as "1,seq,3" and "false". */
#ifndef TN_API_LITERALS_H
#define TN_API_LITERALS_H

#include "graph/graph.h"

/* `dims` has room for TN_MAX_RANK. */
tn_status tn_parse_dims_literal(tn_model *model, const char *text, tn_dim *dims, int *rank);
/* Fails if no tensor can have that dim. */
tn_status tn_check_size(tn_arena *arena, tn_dim dim);
/* One element fills a known shape; otherwise the elements decide the dim that is not known. */
tn_status tn_parse_tensor_literal(tn_arena *arena, tn_dtype dtype, tn_shape shape, const char *text,
                                  const tn_tensor **constant);

#endif
