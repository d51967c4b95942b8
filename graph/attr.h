/* Attribute values. A single value is held as a list of one. */
#ifndef TN_GRAPH_ATTR_H
#define TN_GRAPH_ATTR_H

#include "base/scanner.h"
#include "graph/tensor.h"

typedef enum tn_attr_kind {
    TN_ATTR_OPAQUE, /* Kept for the file alone. As a list: an empty one of any kind. */
    TN_ATTR_STRING,
    TN_ATTR_INT,
    TN_ATTR_FLOAT,
    TN_ATTR_BOOL,
    TN_ATTR_DTYPE,
    TN_ATTR_SHAPE,
    TN_ATTR_TENSOR,
    TN_ATTR_GRAPH,
    TN_ATTR_FUNCTION,
    TN_ATTR_REFERENCE, /* To an attribute of the enclosing function, named by `strings`. */
    TN_ATTR_KIND_COUNT,
} tn_attr_kind;

typedef struct tn_attr tn_attr;

typedef struct tn_callee {
    const char *name;
    const tn_attr *attrs;
    int attr_count;
} tn_callee;

struct tn_attr {
    const char *name;
    tn_attr_kind kind;
    bool is_list;
    int count;
    union {
        const void *items;
        const tn_string *strings; /* Each is followed by a NUL. */
        const int64_t *ints;      /* Also bools and dtypes. */
        const float *floats;
        const tn_shape *shapes;
        const tn_tensor *const *tensors;
        tn_graph *const *graphs;
        const tn_callee *callees;
    };
    const void *origin; /* What the reader made it from, and the writer writes in its place. */
};

size_t tn_attr_item_size(tn_attr_kind kind);
/* Such as "int" or "list(type)". */
const char *tn_attr_kind_name(tn_attr_kind kind, bool is_list);
bool tn_attr_is(const tn_attr *attr, tn_attr_kind kind, bool is_list);

/* These copy the items, but not what those point to. */
tn_attr tn_attr_of(tn_arena *arena, const char *name, tn_attr_kind kind, const void *item);
tn_attr tn_attr_list(tn_arena *arena, const char *name, tn_attr_kind kind, const void *items,
                     int count);

/* Graphs and opaque values equal nothing. */
bool tn_attr_equal(const tn_attr *a, const tn_attr *b);
bool tn_attr_items_equal(const tn_attr *a, int i, const tn_attr *b, int j);
uint64_t tn_attr_hash(const tn_attr *attr);

/* Reads a kind into `attr`; then a value of the kind that `attr` has. */
tn_status tn_scan_attr_kind(tn_scanner *scanner, tn_attr *attr);
tn_status tn_scan_attr_value(tn_scanner *scanner, tn_attr *attr);
/* Items of the attribute's kind up to `closing`, separated by commas. */
tn_status tn_scan_attr_items(tn_scanner *scanner, tn_attr *attr, const char *closing);

#endif
