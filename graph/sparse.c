#include "graph/sparse.h"

#include <stdlib.h>

typedef struct entry {
    int64_t index, position;
} entry;

static int by_index(const void *a, const void *b)
{
    const entry *x = a, *y = b;
    return (x->index > y->index) - (x->index < y->index);
}

/* ONNX demands an order, but its runtime does not. */
static tn_status sort(tn_arena *arena, tn_sparse *sparse)
{
    const tn_tensor *given = sparse->values;
    entry *entries = TN_ARRAY(arena, entry, given->count);
    for (int64_t i = 0; i < given->count; i++)
        entries[i] = (entry){sparse->indices[i], i};
    qsort(entries, (size_t)given->count, sizeof *entries, by_index);

    tn_tensor *values = tn_tensor_new(arena, given->dtype, given->shape);
    int64_t *indices = TN_ARRAY(arena, int64_t, given->count);
    for (int64_t i = 0; i < given->count; i++) {
        indices[i] = entries[i].index;
        if (i > 0 && indices[i] == indices[i - 1])
            return tn_fail(TN_INVALID, "a sparse tensor has two values at index %" PRId64,
                           indices[i]);
        tn_tensor_read(given, entries[i].position, 1,
                       (char *)values->data + i * tn_dtype_info(given->dtype)->size);
    }
    *sparse = (tn_sparse){values, indices};
    return TN_OK;
}

tn_status tn_tensor_sparse(tn_arena *arena, tn_shape shape, const tn_tensor *values,
                           const int64_t *indices, const tn_tensor **tensor)
{
    tn_tensor *made = tn_tensor_header(arena, values->dtype, shape);
    bool ascends = true;
    for (int64_t i = 0; i < values->count; i++) {
        if (indices[i] < 0 || indices[i] >= made->count)
            return tn_fail(TN_INVALID,
                           "a sparse tensor of %" PRId64 " elements has a value at index %" PRId64,
                           made->count, indices[i]);
        ascends &= i == 0 || indices[i] > indices[i - 1];
    }
    tn_sparse sparse = {values, indices};
    TN_TRY(ascends ? TN_OK : sort(arena, &sparse));
    made->sparse = TN_DUP(arena, tn_sparse, &sparse, 1);
    *tensor = made;
    return TN_OK;
}

const tn_tensor *tn_sparse_constant(const tn_node *node)
{
    for (int i = 0; node->kind == TN_CONST && i < node->attrs.count; i++) {
        const tn_attr *attr = &node->attrs.at[i];
        if (tn_attr_is(attr, TN_ATTR_TENSOR, false) && attr->tensors[0]->sparse)
            return attr->tensors[0];
    }
    return NULL;
}
