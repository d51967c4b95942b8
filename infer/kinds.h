/* The table of kinds: all that holds of a kind, whatever the format and the device. */
#ifndef TN_INFER_KINDS_H
#define TN_INFER_KINDS_H

#include <tenon/param.h>

#include "graph/call.h"

typedef enum tn_field_type {
    TN_FIELD_INTEGER, /* int64_t or tn_dim */
    TN_FIELD_AXIS,    /* The same; it may be given from the end of the first operand. */
    TN_FIELD_INT,
    TN_FIELD_BOOL,
    TN_FIELD_FLOAT,
    TN_FIELD_DOUBLE,
    TN_FIELD_DTYPE,
    TN_FIELD_KIND,
    TN_FIELD_CHOICE, /* An enum, as one of the words in `choices`. */
    TN_FIELD_WORD,
    TN_FIELD_LIST,
    TN_FIELD_PERMUTATION, /* A list too. */
    TN_FIELD_AXES,        /* Given as a list, and resolved to the tn_axis_set at `set_offset`. */
    /* These are no plain members, and have an `accessor`. */
    TN_FIELD_PER_AXIS,         /* A list with an item for each axis of the first operand, */
    TN_FIELD_PER_SPATIAL_AXIS, /* or for each but the batch and the channels. */
    TN_FIELD_OTHER,
} tn_field_type;

/* A member of a kind's parameters. */
typedef struct tn_field {
    const char *name;
    tn_field_type type;
    unsigned offset, set_offset;
    /* Any other value than `usual` makes another op of it, as `log` does of a Softmax. So a pattern
     * that does not mention the field matches only this one. */
    bool is_variant;
    double usual;               /* What a new node starts with. */
    const char *const *choices; /* Ends with NULL. */
    const struct tn_accessor *accessor;
} tn_field;

typedef struct tn_params_layout {
    size_t size;
    const tn_field *fields; /* Ends with an empty row. */
    /* Readies new parameters for their accessors. They are zeros, or a copy of those of `like`. */
    void (*start)(tn_arena *arena, void *params, const tn_node *like);
} tn_params_layout;

/* Resolves the parameters and sizes the results. */
typedef tn_status tn_shape_rule(tn_call *call);
/* For inference only: sets the `elements` or `constant` of small results. */
typedef void tn_element_rule(tn_call *call);
/* About how many steps a resolved call takes, or how many elements it reads. */
typedef double tn_cost_rule(const tn_call *call);
/* Exactly how many multiply-adds its products of matrices or convolutions take. */
typedef tn_dim tn_product_rule(const tn_call *call);

/* Beside each tn_trait. Without it, the shape function is not called if a rank is unknown. */
enum { TN_ANY_RANK = 1 << 30 };

/* A column that is left empty is as in the family's row, and a kind has its family's traits too. */
typedef struct tn_kind_row {
    tn_shape_rule *infer;
    unsigned traits;
    const tn_params_layout *params;
    int data;           /* How many of the first operands are data; 0 if all are. */
    tn_cost_rule *cost; /* Without one, its products, or 1 for each element of its result. */
    tn_product_rule *products;
    tn_element_rule *elements; /* Without one, tn_move_elements serves for TN_TRAIT_MOVES. */
    unsigned (*lacks)(const tn_node *node); /* The traits that this node is an exception to. */
} tn_kind_row;

extern const tn_kind_row tn_kinds[TN_KIND_COUNT];

static inline tn_kind_row tn_kind_row_of(tn_kind kind)
{
    const tn_kind_row *own = &tn_kinds[kind], *family = &tn_kinds[tn_kind_family(kind)];
    return (tn_kind_row){own->infer ? own->infer : family->infer,
                         own->traits | family->traits,
                         own->params ? own->params : family->params,
                         own->data ? own->data : family->data,
                         own->cost ? own->cost : family->cost,
                         own->products ? own->products : family->products,
                         own->elements ? own->elements : family->elements,
                         own->lacks ? own->lacks : family->lacks};
}

/* Whether a node that moves elements moves those of that operand. */
bool tn_is_moved(const tn_node *node, int index);

/* Parameters by name: fields.c */

/* NULL if there is none. */
const tn_field *tn_find_field(tn_kind kind, const char *name);
tn_datum tn_read_field(tn_arena *arena, const tn_node *node, const tn_field *field);
/* The parameters that a new node of that kind starts with: those of `like`, unless it is NULL. */
void *tn_params_new(tn_arena *arena, tn_kind kind, const tn_node *like);
/* Borrows a list or a word. */
tn_status tn_write_field(void *params, const tn_field *field, tn_datum datum);
/* The same for each argument, of a node whose first operand has that rank. */
tn_status tn_write_arguments(void *params, tn_kind kind, const tn_argument *arguments, int rank);

#endif
