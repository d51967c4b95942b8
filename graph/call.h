/* A node with its operands, as decoders and shape functions see it. The same code serves
 * inference, where operands are described, and runs, where they are tensors. */
#ifndef TN_GRAPH_CALL_H
#define TN_GRAPH_CALL_H

#include "graph/ports.h"

struct tn_call {
    tn_node *node;
    tn_arena *arena; /* For parameters and shapes. */
    int in_count, out_count;
    const tn_desc **in;  /* NULL where one is left out. The node's captures follow. */
    tn_desc *out;        /* Has room for results that the node leaves out. */
    void *params;        /* The decoder makes them, and the shape function completes them. */
    bool complete;       /* The shape function ran. It clears this if parameters stay unresolved. */
    bool reads_elements; /* The results' shapes depend on elements that may change between runs. */
    int chosen_dims;     /* How many sizes the shape function left to the kernel. */
    int not_single; /* An operand that was read as one element, and may not be; or TN_NO_PORT. */
    struct tn_inference *inference; /* NULL in a run. */
};

/* Integers from an attribute or an operand. They may be symbolic, or unknown. */
typedef struct tn_list {
    int count; /* Negative if even that is unknown, or the source is left out. */
    const tn_dim *at;
} tn_list;

static inline tn_list tn_no_list(void)
{
    return (tn_list){-1, NULL};
}

/* Whether all of it is numbers. */
static inline bool tn_list_is_concrete(tn_list list)
{
    return tn_shape_is_concrete((tn_shape){list.count, list.at});
}

/* Zeroed parameters for the call's kind. */
#define TN_PARAMS(call, type) ((type *)((call)->params = TN_NEW((call)->arena, type)))

/* Whether the node has that output, and has not left it out. */
static inline bool tn_has_result(const tn_call *call, int index)
{
    const tn_value *output = tn_output(call->node, index);
    return output && *output->name;
}

/* The operand's elements in order, whatever its rank. */
tn_list tn_operand_list(tn_call *call, int index);
/* Its only element, or TN_UNKNOWN. If it has another number of them, resolving the call fails. */
tn_dim tn_operand_scalar(tn_call *call, int index);
/* The attribute if the op's row has one of that name, else the operand. */
tn_list tn_attr_or_operand(tn_call *call, const char *name, int index);
/* The elements of a small integer or bool tensor as dims; else, or if none is known, NULL. */
const tn_dim *tn_desc_elements(tn_arena *arena, const tn_desc *desc);

/* Attributes that the op's row declares. A missing optional one is zero, "", NULL or no list. */
int64_t tn_int(const tn_node *node, const char *name); /* Or a bool. */
float tn_float(const tn_node *node, const char *name);
const char *tn_word(const tn_node *node, const char *name);
tn_dtype tn_dtype_attr(const tn_node *node, const char *name);
const tn_tensor *tn_tensor_attr(const tn_node *node, const char *name);
tn_list tn_ints(const tn_node *node, const char *name);
/* The index of a string attribute's value among `choices`, or TN_UNSUPPORTED. */
tn_status tn_choice(const tn_node *node, const char *name, const char *const *choices, int count,
                    int *chosen);

#endif
