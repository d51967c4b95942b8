/* Sparse constants. One runs as the dense tensor that it stands for, but inference keeps its
 * elements from the passes, which would write them out. */
#ifndef TN_GRAPH_SPARSE_H
#define TN_GRAPH_SPARSE_H

#include "graph/graph.h"

/* `indices` has one for each of the `values`, in any order, and must live as long as the arena.
 * The shape must have passed tn_count_elements. */
tn_status tn_tensor_sparse(tn_arena *arena, tn_shape shape, const tn_tensor *values,
                           const int64_t *indices, const tn_tensor **tensor);

/* NULL unless the node is a sparse constant. */
const tn_tensor *tn_sparse_constant(const tn_node *node);

/* Of a constant node's result. */
static inline tn_desc tn_constant_desc(const tn_tensor *value)
{
    bool is_hidden = value->sparse || value->is_absent;
    return (tn_desc){value->dtype, .shape = value->shape, .constant = is_hidden ? NULL : value};
}

#endif
