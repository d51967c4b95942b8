/* Whether a node is valid in its format, and whether that format's own runtime can run it. */
#ifndef TN_GRAPH_VALIDITY_H
#define TN_GRAPH_VALIDITY_H

#include "graph/schema.h"

/* Holds a node against its schema, with the dtypes that inference has found. TN_INVALID if it
 * breaks that, and TN_NOT_FOUND if a domain whose ops are all listed has no such op. */
tn_status tn_validate_node(const tn_node *node);
/* Whether the model's opset has another row for its op, as it may while it is being converted. */
bool tn_changes_row(const tn_node *node);
/* Whether its schema holds for every file. A runtime's own ops change without a new version. */
bool tn_has_fixed_schema(const tn_node *node);

/* For a valid node: TN_UNSUPPORTED if the runtime's CPU has no kernel for its dtypes. */
tn_status tn_check_kernel(const tn_node *node);
/* The same if its shapes or parameters may be past that kernel's limits. */
tn_status tn_check_limits(const tn_node *node);
/* The same for the strict ones alone. */
tn_status tn_check_strict_limits(const tn_node *node);

/* Whether the schema, and if `heeds_kernel` the CPU's kernel, let a type variable be that dtype. */
bool tn_schema_allows(const tn_schema *schema, const char *variable, tn_dtype dtype,
                      bool heeds_kernel);

/* A row of a dialect's limits. `check` gets nodes that inference has understood. */
typedef struct tn_limit {
    tn_kind kind; /* Or a family. */
    tn_status (*check)(const tn_node *node, int bound);
    int bound;
    bool is_strict; /* The harm depends on the neighbours, so an old node excuses no new one. */
} tn_limit;

/* Both runtimes refuse a window that lies wholly in the padding. */
tn_status tn_limit_pool_padding(const tn_node *node, int unused);

#endif
