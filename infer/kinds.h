/* The table of kinds. */
#ifndef TN_INFER_KINDS_H
#define TN_INFER_KINDS_H

#include <tenon/param.h>

#include "graph/call.h"

typedef enum tn_field_type {
    TN_FIELD_INTEGER, /* int64_t or tn_dim */
    TN_FIELD_AXIS,    /* The same; it may be given from the end of the first operand. */
    TN_FIELD_BOOL,
    TN_FIELD_FLOAT,
    TN_FIELD_DTYPE,
    TN_FIELD_KIND,
    TN_FIELD_WORD,
    TN_FIELD_LIST,
    TN_FIELD_PERMUTATION, /* A list too. */
    TN_FIELD_AXES,        /* Given as a list, and resolved to the tn_axis_set at `set_offset`. */
} tn_field_type;

/* A member of a kind's parameters. */
typedef struct tn_field {
    const char *name;
    tn_field_type type;
    size_t offset, set_offset;
    /* Any other value than `usual` makes another op of it, as `log` does of a Softmax. So a pattern
     * that does not mention the field matches only this one, and a new node starts with it. */
    bool is_variant;
    double usual;
} tn_field;

typedef struct tn_params_layout {
    size_t size;
    const tn_field *fields; /* Ends with an empty row. */
} tn_params_layout;

/* A column that is left empty is as in the family's row, and a kind has its family's traits too. */
typedef struct tn_kind_row {
    const tn_params_layout *params;
    unsigned traits;
    int data; /* How many of the first operands are data; 0 if all are. */
} tn_kind_row;

tn_kind_row tn_kind_row_of(tn_kind kind);
/* NULL if there is none. */
const tn_field *tn_find_field(tn_kind kind, const char *name);

tn_datum tn_read_field(tn_arena *arena, const tn_node *node, const tn_field *field);
/* The parameters that a new node of that kind starts with: those of `like`, unless it is NULL. */
void *tn_params_new(tn_arena *arena, tn_kind kind, const tn_node *like);
/* Borrows a list or a word. */
tn_status tn_write_field(void *params, const tn_field *field, tn_datum datum);

#endif
