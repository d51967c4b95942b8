/* How the operands and results of a node with bodies meet those of the bodies. */
#ifndef TN_GRAPH_CONTROL_H
#define TN_GRAPH_CONTROL_H

#include "graph/call.h"

/* Checks that the bodies have the inputs and outputs that the node's kind gives and takes. */
tn_status tn_check_bodies(const tn_node *node);

/* The body in an attribute that the op's row declares. */
tn_graph *tn_body(const tn_node *node, const char *name);

/* The index of the operand that becomes the first input of a call's or a branch's body. */
int tn_first_argument(const tn_node *node);
/* The body that an If or a Case takes when that is its first operand. */
tn_status tn_choose_branch(const tn_node *node, const tn_tensor *selector, tn_graph **branch);
/* What a tensor means as a condition of the node. */
tn_status tn_truth_of(const tn_node *node, const tn_tensor *tensor, bool *truth);

/* Of the iteration number or the condition of an ONNX Loop: a scalar, unless the body declares that
 * input as a vector. */
tn_shape tn_counter_shape(const tn_graph *body, int input);

/* An ONNX Scan. Its operands are the states and then the sequences; so are its results. */
typedef struct tn_scan {
    bool is_batched; /* Before opset 9: lengths come first, and all else has a batch axis. */
    int states, inputs, outputs;
    tn_list input_axes, input_directions, output_axes, output_directions;
} tn_scan;

tn_scan tn_scan_of(const tn_node *node);

/* An item of one of a Scan's lists, which may be left out. */
static inline int64_t tn_scan_setting(tn_list list, int index)
{
    return index < list.count ? list.at[index] : 0;
}

#endif
