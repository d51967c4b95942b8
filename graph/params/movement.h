/* Parameters of the kinds that make, reshape or move elements. */
#ifndef TN_GRAPH_PARAMS_MOVEMENT_H
#define TN_GRAPH_PARAMS_MOVEMENT_H

#include "graph/params/elementwise.h"
#include "graph/params/indexing.h"

/* TN_CONST, unless it is in the attribute `value`. */
typedef struct tn_const_params {
    const tn_tensor *value;
} tn_const_params;

typedef enum tn_shape_query { TN_QUERY_DIMS, TN_QUERY_SIZE, TN_QUERY_RANK } tn_shape_query;

typedef struct tn_shape_params {
    tn_shape_query query;
    int64_t start, end; /* Of the dims wanted, as in a Python slice. */
} tn_shape_params;

/* TN_FILL, and TN_FILL_LIKE, whose dims are its operand's. */
typedef struct tn_fill_params {
    tn_list dims;
    const tn_tensor *value; /* One element; NULL for the second operand's. */
} tn_fill_params;

/* TN_RANGE has ceil((limit - start) / delta) elements, so rounding decides on the last one.
 * Without parameters, each operation rounds to the operands' dtype. */
typedef struct tn_arange_params {
    bool counts_in_float64;
} tn_arange_params;

/* TN_RESHAPE's target, TN_EXPAND's target, TN_TILE's repeats, TN_ENSURE_SHAPE's shape, and
 * TN_BROADCAST_SHAPES's result, which is resolved. */
typedef struct tn_sizes_params {
    tn_list sizes;
    bool zero_copies; /* Reshape: 0 stands for the input's dim. */
    bool two_way;     /* Expand: the target's 1s may stretch too. */
} tn_sizes_params;

/* TN_SQUEEZE, TN_UNSQUEEZE, TN_REVERSE, TN_TRANSPOSE. */
typedef struct tn_axes_params {
    tn_list axes;
    bool by_default; /* No list: squeeze every 1, or transpose into reverse order. */
    bool as_flags;   /* Reverse: a bool for each axis. */
    tn_axis_set set; /* Resolved, except for Transpose, whose list is. */
} tn_axes_params;

/* TN_FLATTEN, TN_GATHER, TN_GATHER_ELEMENTS. */
typedef struct tn_axis_params {
    tn_dim axis;
    int64_t batch_dims;
    bool wraps; /* A negative index counts from the end. */
} tn_axis_params;

typedef struct tn_concat_params {
    tn_dim axis;
    int first, count; /* Which operands are the parts. */
    bool stacks;      /* Along a new axis. */
} tn_concat_params;

typedef struct tn_split_params {
    int data; /* Which operand. */
    tn_dim axis;
    bool has_sizes;
    tn_list sizes;        /* One may be -1, for the rest. */
    bool last_is_smaller; /* Without sizes: the axis need not divide evenly. */
    bool unstacks;        /* The axis goes away. */
} tn_split_params;

typedef enum tn_slice_role {
    TN_SLICE_RANGE,
    TN_SLICE_INDEX,
    TN_SLICE_NEW_AXIS,
    TN_SLICE_ELLIPSIS
} tn_slice_role;

/* One item of a Python subscript. */
typedef struct tn_slice_item {
    tn_slice_role role;
    tn_dim begin, end, step;
    bool open_begin, open_end;
    tn_dim length; /* Of a strict slice. It may be known when the bounds are not. */
} tn_slice_item;

/* The elements that a slice takes from one axis of its input. */
typedef struct tn_slice_axis {
    tn_dim start, step, size;
} tn_slice_axis;

/* TN_SLICE, and TN_SLICE_UPDATE, which overwrites the same part. */
typedef struct tn_slice_params {
    int count; /* Negative if unknown. */
    const tn_slice_item *items;
    bool has_axes;
    tn_list axes;         /* Where each item applies; without them, in order. */
    bool strict;          /* Bounds must lie within the axis, instead of being clamped. */
    bool clamps_to_first; /* Going backwards, a begin before the first element takes that one. */
    const tn_slice_axis *taken;         /* Resolved, per axis of the input. */
    const struct tn_slice_lists *lists; /* The same as fields, once a rule has asked. */
    tn_shape part;                      /* Resolved for TN_SLICE_UPDATE. */
} tn_slice_params;

typedef enum tn_pad_mode {
    TN_PAD_CONSTANT,
    TN_PAD_REFLECT,
    TN_PAD_SYMMETRIC,
    TN_PAD_EDGE,
    TN_PAD_WRAP
} tn_pad_mode;

typedef struct tn_pad_params {
    tn_pad_mode mode;
    tn_list amounts;  /* Negative ones crop. */
    bool interleaved; /* before, after, before, ...; otherwise all befores come first. */
    bool has_axes;
    tn_list axes;
    double fill;                  /* Unless there is a third operand. */
    const tn_dim *before, *after; /* Resolved, per axis. */
    tn_value *fill_operand;       /* For a recipe: that third operand, or NULL. */
} tn_pad_params;

/* TN_SPACE_TO_BATCH and TN_BATCH_TO_SPACE. */
typedef struct tn_block_params {
    tn_list block;
    tn_list margins; /* Paddings or crops, interleaved. */
} tn_block_params;

/* TN_DEPTH_TO_SPACE and TN_SPACE_TO_DEPTH. */
typedef struct tn_depth_params {
    int64_t block;
    bool channels_last;
    bool cells_together; /* The depth is [channel, row, column], not [row, column, channel]. */
} tn_depth_params;

typedef struct tn_reverse_sequence_params {
    tn_dim batch_axis, time_axis;
} tn_reverse_sequence_params;

typedef struct tn_roll_params {
    tn_list shifts, axes;
} tn_roll_params;

#endif
