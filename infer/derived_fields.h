/* Fields that are no plain member of their struct, such as a window's strides as one list. */
#ifndef TN_INFER_DERIVED_FIELDS_H
#define TN_INFER_DERIVED_FIELDS_H

#include "graph/params/movement.h"
#include "graph/params/nn.h"
#include "infer/kinds.h"

/* Where one serves several fields, their `offset` tells them apart. */
typedef struct tn_accessor {
    tn_datum (*read)(tn_arena *arena, const tn_node *node, const tn_field *field);
    tn_status (*write)(void *params, const tn_field *field, tn_datum datum); /* Or NULL. */
} tn_accessor;

extern const tn_accessor tn_window_accessor, tn_pad_accessor, tn_pad_value_accessor,
    tn_fill_value_accessor, tn_split_sizes_accessor;
void tn_start_window(tn_arena *arena, void *params, const tn_node *like);
void tn_start_pad(tn_arena *arena, void *params, const tn_node *like);
void tn_start_split(tn_arena *arena, void *params, const tn_node *like);

/* slice_fields.c */

/* x[begins:ends:steps], in numbers as Python takes them; and the dims that this comes to. */
enum { TN_SLICE_BEGINS, TN_SLICE_ENDS, TN_SLICE_STEPS, TN_SLICE_OFFSETS, TN_SLICE_SIZES };

extern const tn_accessor tn_slice_accessor, tn_keeps_axes_accessor;
void tn_start_slice(tn_arena *arena, void *params, const tn_node *like);

/* fields.c */

tn_status tn_refuse_datum(const tn_field *field, const char *wanted);
/* Fails unless it is a list of numbers. */
tn_status tn_check_list(const tn_field *field, tn_datum datum);
tn_status tn_number_from(const tn_field *field, tn_datum datum, double *number);

static inline tn_status tn_refuse_writing(const tn_field *field)
{
    return tn_fail(TN_INVALID, "the parameter '%s' follows from the others", field->name);
}

#endif
