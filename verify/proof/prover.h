/* Symbolic execution of a graph: each element of each tensor gets a formula of the inputs. */
#ifndef TN_VERIFY_PROOF_PROVER_H
#define TN_VERIFY_PROOF_PROVER_H

#include "verify/proof/functions.h"
#include "verify/proof/strides.h"
#include "verify/sizes.h"

/* How closely the graphs are looked at, the cheapest first. In the first two, sizes are symbolic,
 * and an atom stands for a tensor's element at whatever index is being computed. */
typedef enum tn_detail {
    TN_BY_TENSOR,  /* A constant is an atom too, unless it repeats one number. */
    TN_BY_CHANNEL, /* Constants are read, so there is a formula for each of their elements. */
    TN_BY_PATCH,   /* With sizes, inputs have an atom for each element, and so do large products. */
    TN_BY_ELEMENT, /* Those are multiplied out too. */
} tn_detail;

typedef struct tn_symbolic tn_symbolic;

typedef const tn_formula *tn_element_function(tn_algebra *a, const tn_formula *const *xs,
                                              const void *context);

/* A step that can be done again on other operands. */
typedef struct tn_elementwise {
    tn_element_function *function; /* NULL if it only broadcasts. */
    const void *context;
    tn_precision precision;
    int count, depth;
    tn_symbolic **operands;
} tn_elementwise;

/* The operands of a concatenation. */
typedef struct tn_parts {
    int axis; /* Counted from the end: the last is -1. */
    int count;
    tn_symbolic **at;
    const tn_dim *starts; /* Along the axis, and then the end. tn_symbolic_concat sets them. */
} tn_parts;

struct tn_symbolic {
    tn_dtype dtype;
    tn_shape shape;
    const tn_tensor *constant;
    tn_shape stored;             /* Of the formulas. It is concrete, and broadcasts to `shape`. */
    const tn_formula **formulas; /* A constant gets them from tn_formulas_of. */
    bool follows_sizes;          /* It is constant only because the sizes are fixed. */

    /* How it came about, at all sizes. Each pointer may be NULL. */
    const tn_elementwise *made_by;
    const tn_parts *parts;   /* Its own; or if it is `made_by` a step, those of an operand. */
    tn_symbolic *source;     /* It takes elements of this, */
    tn_strides strides;      /* by these. */
    tn_symbolic *unpadded;   /* It is this with zeros around it, */
    const tn_dim *margins;   /* so many in front, by axis. */
    tn_symbolic *unreduced;  /* It combines elements of this, */
    tn_kind reduction;       /* by that kind. */
    tn_symbolic *same_bytes; /* In another dtype. */

    int latest_motion; /* What that made of it is `moved`. */
    tn_symbolic *moved;
};

static inline tn_dim tn_length_of_part(const tn_parts *parts, int index)
{
    tn_shape shape = parts->at[index]->shape;
    return shape.dims[shape.rank + parts->axis];
}

typedef struct tn_prover {
    tn_algebra algebra;
    tn_detail detail;
    const tn_sizes *sizes; /* From TN_BY_PATCH on. */
    tn_evaluator evaluator;
    tn_inference *equalities; /* Of the first side, which says what dims are one. */
    const char *obstacle;
    int motions;
    bool hides_constants; /* So the next level would see more. */
    bool has_matmuls;     /* Then a convolution over single pixels is read as one. */

    /* What both sides share. */
    tn_map inputs, elements;
    TN_VEC(const tn_tensor *) constants;
    TN_VEC(const tn_node *) functions;
    TN_VEC(struct tn_known_weights *) weights;
} tn_prover;

static inline bool tn_has_sizes(const tn_prover *p)
{
    return p->detail >= TN_BY_PATCH;
}

static inline int64_t tn_count_of(tn_shape shape)
{
    return tn_shape_span(shape, 0, shape.rank);
}

/* How many formulas it has along an axis, of which the last is -1. */
static inline int64_t tn_stored_along(const tn_symbolic *x, int axis)
{
    return x->stored.rank + axis < 0 ? 1 : x->stored.dims[x->stored.rank + axis];
}

static inline bool tn_is_sized(const tn_symbolic *x)
{
    return tn_shape_is_concrete(x->shape) &&
           tn_count_elements(x->dtype, x->shape, &(int64_t){0}) == TN_OK;
}

/* One node, whose results have their dtypes and shapes. */
typedef struct tn_symbolic_job {
    tn_prover *prover;
    const tn_node *node;
    const void *params;
    tn_call *call; /* Resolved, if there are sizes. */
    tn_symbolic **in, **out;
    bool is_read; /* Otherwise only the shapes of its results matter. */
} tn_symbolic_job;

static inline tn_symbolic *tn_symbolic_input(const tn_symbolic_job *job, int index)
{
    return index >= 0 && index < job->node->inputs.count ? job->in[index] : NULL;
}

/* Gives the results their formulas. False if they are to be uninterpreted. */
typedef bool tn_definition(const tn_symbolic_job *job);

/* execute.c */

/* NULL if there is an obstacle, or if the budget is spent. */
tn_symbolic **tn_execute_symbolically(tn_prover *p, const tn_graph *graph);

/* definitions.c */

void tn_define(const tn_symbolic_job *job);
bool tn_has_known_elements(const tn_desc *desc);

/* folding.c */

static inline bool tn_only_measures(const tn_node *node)
{
    return node->kind == TN_SHAPE || node->kind == TN_SHAPE_N;
}

/* A call on the operands as they are here; NULL if the node does not take them. */
tn_call *tn_resolve_job(const tn_symbolic_job *job);
/* Makes the results constants, if the operands are. */
bool tn_fold(const tn_symbolic_job *job);
/* After that: whether they depend on the sizes in a way that the trials might not cover. */
bool tn_tells_sizes_apart(const tn_symbolic_job *job);

/* tensors.c */

tn_symbolic *tn_symbolic_new(tn_prover *p, tn_dtype dtype, tn_shape shape);
tn_symbolic *tn_symbolic_scalar(tn_prover *p, tn_dtype dtype, const tn_formula *x);
/* Gives x room for formulas in that shape; NULL if that is past the budget. */
const tn_formula **tn_store(tn_prover *p, tn_symbolic *x, tn_shape stored);
/* y gets the formulas of x, if the node has that result. Returns true. */
bool tn_assign(tn_prover *p, tn_symbolic *y, tn_symbolic *x);
/* Those of x, broadcast to a concrete shape; NULL if that is past the budget. */
const tn_formula **tn_broadcast_formulas(tn_prover *p, tn_symbolic *x, tn_shape shape);
/* Elementwise, with broadcasting. The context must last. */
tn_symbolic *tn_map_formulas(tn_prover *p, tn_element_function *function, const void *context,
                             tn_dtype dtype, tn_symbolic *const *xs, int count);
tn_symbolic *tn_symbolic_unary(tn_prover *p, const tn_unary_params *function, tn_symbolic *x);
tn_symbolic *tn_symbolic_binary(tn_prover *p, tn_kind kind, tn_symbolic *x, tn_symbolic *y);

/* views.c */

tn_symbolic *tn_symbolic_move(tn_prover *p, tn_symbolic *x, const tn_motion *motion);
tn_symbolic *tn_symbolic_slice(tn_prover *p, tn_symbolic *x, const tn_slice_axis *taken);
tn_symbolic *tn_symbolic_concat(tn_prover *p, tn_parts parts, tn_shape shape);
/* The part of x that lies where that one of the parts does. */
tn_symbolic *tn_symbolic_part(tn_prover *p, tn_symbolic *x, const tn_parts *parts, int index);
tn_symbolic *tn_symbolic_transpose(tn_prover *p, tn_symbolic *x, const tn_dim *order);
tn_symbolic *tn_symbolic_view(tn_prover *p, tn_symbolic *x, tn_shape shape);
/* A vector, as it broadcasts along that axis of a tensor of that rank. */
tn_symbolic *tn_symbolic_along(tn_prover *p, tn_symbolic *vector, int64_t axis, int rank);

/* constants.c */

/* In the shape x->stored, which this may set. */
const tn_formula **tn_formulas_of(tn_prover *p, tn_symbolic *x);
/* The same number for constants with the same elements, whatever their shapes. */
int tn_constant_number(tn_prover *p, const tn_tensor *constant);
bool tn_same_elements(const tn_tensor *x, const tn_tensor *y);
const tn_formula *tn_size_formula(tn_prover *p, tn_dim size);

/* opaque.c */

/* What names an atom of a whole tensor. It starts with a kind. */
typedef TN_VEC(int64_t) tn_key;

tn_key tn_key_of(tn_prover *p, tn_kind kind);
/* One formula for all of x: two are the same only if the tensors are equal. */
const tn_formula *tn_whole_formula(tn_prover *p, tn_symbolic *x);
/* The same but for a scale, by which it multiplies `scale`. */
const tn_formula *tn_unscaled_whole(tn_prover *p, tn_symbolic *x, const tn_formula **scale);
/* An atom for all of a tensor of that shape. */
const tn_formula *tn_tensor_atom(tn_prover *p, tn_key key, tn_shape shape,
                                 const tn_formula *const *operands, int count, bool is_total);
/* With sizes: a variable for each of its elements; NULL if that is past the budget. */
const tn_formula **tn_elements_of_atom(tn_prover *p, const tn_formula *atom, tn_dtype dtype,
                                       int64_t count);
/* Gives y the elements of such an atom. */
void tn_store_atom(tn_prover *p, tn_symbolic *y, const tn_formula *atom);
/* The same number for nodes with the same op and attributes. */
int tn_function_number(tn_prover *p, const tn_node *node);
/* The results as those of a function that `key` names, on the first operands. */
bool tn_define_function(const tn_symbolic_job *job, tn_key key, int operand_count);
tn_definition tn_define_uninterpreted;

/* parameters.c */

tn_definition tn_define_top_k, tn_define_grid_sample, tn_define_roi_align, tn_define_interpolation,
    tn_define_scatter_as_function;

/* elementwise.c */

tn_definition tn_define_unary, tn_define_binary, tn_define_cast, tn_define_clip, tn_define_select,
    tn_define_bias_add, tn_define_fused_activation;

/* movement.c */

tn_definition tn_define_identity, tn_define_dropout, tn_define_view, tn_define_bitcast,
    tn_define_expand, tn_define_fill, tn_define_movement, tn_define_fixed_movement,
    tn_define_resize, tn_define_scatter, tn_define_transpose, tn_define_pad, tn_define_concat,
    tn_define_slice, tn_define_split, tn_define_gather;

/* reductions.c */

/* One of the TN_REDUCE family, which keeps the axes. */
tn_symbolic *tn_symbolic_reduce(tn_prover *p, tn_kind kind, tn_symbolic *x, tn_axis_set axes);
/* At all sizes: combines the elements of x by that kind, down to the shape of y. */
void tn_reduce_tensor(tn_prover *p, tn_kind kind, tn_symbolic *x, tn_symbolic *y);
tn_definition tn_define_reduce, tn_define_pool;

/* layers.c */

/* (x - mean) / sqrt(variance + epsilon) * scale + offset, from those four in the usual order. */
tn_symbolic *tn_symbolic_batch_norm(tn_prover *p, tn_symbolic *x, tn_symbolic *const *statistics,
                                    int64_t axis, float epsilon);
tn_symbolic *tn_symbolic_softmax(tn_prover *p, tn_symbolic *x, tn_axis_set axes);
tn_definition tn_define_batch_norm, tn_define_layer_norm, tn_define_skip_norm, tn_define_group_norm,
    tn_define_softmax;

/* products.c */

tn_symbolic *tn_symbolic_matmul(tn_prover *p, tn_symbolic *x, tn_symbolic *w, bool transpose_w,
                                tn_shape result);
tn_definition tn_define_matmul, tn_define_conv;

/* quantised.c */

tn_definition tn_define_quantise, tn_define_quantised_op, tn_define_quantised_product;

/* einsum.c */

tn_definition tn_define_einsum;

/* attention.c */

tn_definition tn_define_attention, tn_define_multi_head_attention, tn_define_rotary;

/* weights.c */

/* Element i belongs to the row of channel i / run % channels. */
typedef struct tn_weights {
    const tn_tensor *tensor;
    int64_t channels, run;
} tn_weights;

/* Weights whose rows are multiples of each other, up to rounding, get the same number. Returns the
 * multiple for each channel. */
const tn_ball *tn_match_weights(tn_prover *p, tn_weights weights, int *number);

/* shifts.c */

/* By channel: the constant terms of x, which becomes the rest. NULL if it has none. */
tn_symbolic *tn_take_out_shifts(tn_prover *p, tn_symbolic **x);
/* A vector: the row of such terms, times a matrix of weights. */
tn_symbolic *tn_shift_times_weights(tn_prover *p, const tn_symbolic *shift, tn_weights weights);
/* x @ (w + c) = x @ w + x @ c, if c is the same in each column, or in each row while those of x add
 * up to a number. Gives x @ c and takes c off w; or NULL. */
tn_symbolic *tn_distribute_over_shift(tn_prover *p, tn_symbolic *x, tn_symbolic **w,
                                      tn_shape result);

#endif
