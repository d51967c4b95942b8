/* Inputs for a run: the feeds, and drawn ones for the rest. */
#ifndef TN_VERIFY_INPUTS_H
#define TN_VERIFY_INPUTS_H

#include "infer/infer.h"
#include "kernels/pool.h"
#include "verify/feeds.h"

/* Where a symbol stands in the inputs' shapes. A first dim is most likely a batch size. */
typedef enum tn_position { TN_IN_MIDDLE, TN_AT_END, TN_IN_FRONT, TN_POSITIONS } tn_position;

/* A size for each symbol in the inputs' shapes. */
typedef struct tn_size {
    tn_dim symbol, size;
    tn_position position;
    bool is_free; /* No feed decides it. */
} tn_size;

typedef TN_VEC(tn_size) tn_sizes;

/* Where the search for a symbol's size starts. Zeroed, it gives small sizes that are all apart. */
typedef struct tn_size_hint {
    int64_t by_position[TN_POSITIONS];
    const tn_sizes *earlier; /* Or NULL. Its size, scaled and raised, comes first. */
    int64_t times, plus;
} tn_size_hint;

/* A number if all its symbols have sizes. */
tn_dim tn_dim_at_sizes(const tn_sizes *sizes, tn_dim dim);
/* Adds the shape's symbols. `fed` is NULL for an input that is to be drawn. */
void tn_note_symbols(tn_arena *arena, tn_sizes *sizes, tn_shape shape, const tn_tensor *fed);
/* False if one of the constraints fails, whatever sizes its other symbols get. */
bool tn_may_hold(const tn_sizes *sizes, const tn_constraint *constraints, int count);
/* Gives the free symbols sizes that meet the graph's constraints. */
tn_status tn_choose_sizes(const tn_inference *inference, tn_size_hint hint, tn_sizes *sizes);

/* What the graph does with an input, as far as that bears on what to draw for it. */
typedef struct tn_input_usage {
    bool is_read;    /* Beyond its shape. */
    int64_t bound;   /* The length of the shortest axis that it indexes, or INT64_MAX. */
    bool is_index;   /* As it is, and not only through arithmetic. */
    bool is_flag;    /* One element that decides a branch, */
    double sides[2]; /* and a value for each side. */
} tn_input_usage;

tn_input_usage tn_usage_of(const tn_sizes *sizes, const tn_value *input);
/* The lengths of the axes that the operand indexes: element i goes with lengths[i % count]. Returns
 * that count, which is at most TN_MAX_RANK, and 0 if the operand is no index. */
int tn_indexed_lengths(const tn_node *user, int operand, tn_dim *lengths);

/* How numbers are drawn. Indices, flags and inputs with a range are the same in all. */
typedef enum tn_input_mode {
    TN_INPUTS_USUAL,
    TN_INPUTS_POSITIVE,
    TN_INPUTS_COUNT, /* Integers that may be sizes are all the drawing's `count`; others are masks.
                      */
    TN_INPUTS_ONE_NEGATIVE, /* The drawing's `negative` is, and the other inputs are positive. */
    TN_INPUTS_WIDE, /* Most are small, and some large enough to reach an activation's bounds. */
    TN_INPUTS_TIES, /* Whole and half numbers, and the graph's own scalars. */
    TN_INPUTS_TINY,
    TN_INPUTS_LARGE,
    TN_INPUTS_HUGE_INTEGERS,
    TN_INPUTS_NON_FINITE,
} tn_input_mode;

typedef struct tn_input_spec {
    const tn_run_options *options;
    tn_input_mode mode;
    int count;
    const tn_value *negative;
    int round; /* Each has numbers of its own, and the first two have opposite flags. */
    tn_size_hint hint;
    const tn_sizes *sizes; /* Or NULL: symbols that have theirs already. */
    bool varies_defaults;  /* Otherwise only a flag leaves its default, after the first round. */
    bool repeats;          /* A large tensor may repeat a stretch of elements, to save time. */
    bool omits_optionals;  /* An input of optional type that has no feed holds nothing. */
    tn_pool *pool;         /* Of the drawn tensors, which the caller releases. */
} tn_input_spec;

/* Whether TN_INPUTS_COUNT gives the input other elements than the usual mode does. */
bool tn_is_count(tn_input_usage usage, const tn_tensor *tensor);
/* Fills a tensor with elements for the input. */
void tn_fill_random(const tn_input_spec *spec, const tn_value *input, tn_input_usage usage,
                    tn_tensor *tensor);

typedef struct tn_input_set {
    tn_feeds feeds; /* Under the inputs' own names; those of the options come first. */
    tn_sizes sizes;
    bool is_generated; /* In part, at least. */
    bool has_free_sizes, has_counts;
    bool has_symbols, has_flags;   /* Either calls for a second sample. */
    bool has_defaults;             /* That it leaves alone. */
    int64_t generated;             /* Elements that the graph reads, */
    tn_dtype_set generated_dtypes; /* and their dtypes. */
} tn_input_set;

/* The options' feeds, which must be valid, and drawn data for each of `inputs` that has neither
 * feed nor default. TN_UNSUPPORTED if no valid input can be made up. */
tn_status tn_generate_inputs(tn_arena *arena, const tn_inference *inference, const tn_nodes *inputs,
                             const tn_input_spec *spec, tn_input_set *sample);

/* For those of `inputs` whose rank is not known: an inferred copy of the model in which they have
 * one, and its own inputs in their place. TN_NOT_FOUND once there are no more guesses. */
tn_status tn_guess_ranks(tn_arena *arena, const tn_run_options *options, int guess,
                         const tn_inference **inference, tn_nodes *inputs);

#endif
