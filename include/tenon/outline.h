/* For showing graphs to people who may see their structure, but not their weights. */
#ifndef TENON_OUTLINE_H
#define TENON_OUTLINE_H

#include <tenon/graph.h>

/* Writes a line "name=value" for each attribute, as snprintf does. A value that may be weights or
 * a file's path is left out: a tensor, a list of floats or a long one, a string with a slash. */
TN_API size_t tn_attrs_print(char *buffer, size_t size, const tn_node *node);

typedef enum tn_likeness {
    TN_UNMATCHED, /* The other graph has no node of its name, or none with its op. */
    TN_ALTERED,   /* That has other attributes or constants, or another number of operands. */
    TN_REWIRED,   /* It only reads tensors of other names. */
    TN_ALIKE,
} tn_likeness;

/* Goes by the name of the node's first output, or else by its own. `twin` gets that node, or NULL
 * if it is unmatched. Bodies are not compared. */
TN_API tn_likeness tn_node_likeness(const tn_node *node, const tn_graph *other,
                                    const tn_node **twin);

#endif
