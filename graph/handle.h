/* A handle is a tensor that stands for something else. Those that a model can take and give are
 * collections: maps, sequences and optionals. */
#ifndef TN_GRAPH_HANDLE_H
#define TN_GRAPH_HANDLE_H

#include "graph/tensor.h"

typedef enum tn_resource_role {
    TN_RESOURCE_NONE = TN_NO_COLLECTION,
    TN_RESOURCE_MAP = TN_MAP,
    TN_RESOURCE_LIST = TN_SEQUENCE,
    TN_RESOURCE_OPTIONAL = TN_OPTIONAL,
    TN_RESOURCE_DATASET,  /* The tensors whose rows are its elements. */
    TN_RESOURCE_VARIABLE, /* Its value is the one item. */
    TN_RESOURCE_REF,      /* The one item is a variable's handle. */
    TN_RESOURCE_TABLE,    /* Its name leads to it. */
} tn_resource_role;

/* What a handle stands for. */
typedef struct tn_resource {
    tn_resource_role role;
    int64_t count, limit; /* A negative limit is none. */
    bool grows;
    const tn_tensor **items;  /* NULL where none was set. */
    const tn_tensor *storage; /* Where `items` lies. */

    tn_dtype dtype;
    tn_shape promised;
    tn_dim dims[TN_MAX_RANK];

    const char *name; /* Of a variable or a table. */
    const tn_tensor *initial;
} tn_resource;

/* NULL if the tensor is, or is no handle. */
static inline tn_resource *tn_resource_of(const tn_tensor *tensor)
{
    return tensor ? tensor->resource : NULL;
}

/* Takes over the items, which must lie in the arena. */
tn_tensor *tn_collection_new(tn_arena *arena, tn_structure structure, const tn_tensor *const *items,
                             int64_t count);
/* Whether the items fit the structure and each other, as tenon/tensor.h has it. */
tn_status tn_check_collection(const tn_tensor *collection);
/* Whether it is data: a plain tensor, or a collection of data. */
bool tn_is_data(const tn_tensor *tensor);
/* Brings all elements of such data into memory, so that a caller's tn_tensor_data cannot fail. */
void tn_bring_data_in(const tn_tensor *data);
/* What an optional holds, or NULL if nothing. Any other tensor stands for itself. */
const tn_tensor *tn_present_value(const tn_tensor *tensor);
/* Such as "f32[2,3]", or "a sequence of 2, from f32[2,3] on". */
const char *tn_data_text(tn_arena *arena, const tn_tensor *tensor);
/* The positions of a map's keys, from the least key to the greatest. */
int64_t *tn_key_order(tn_arena *arena, const tn_tensor *keys);

#endif
