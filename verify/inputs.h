/* Inputs for a run: the feeds, and random ones for the rest. */
#ifndef TN_VERIFY_INPUTS_H
#define TN_VERIFY_INPUTS_H

#include "kernels/pool.h"
#include "verify/critical.h"
#include "verify/feeds.h"
#include "verify/input_usage.h"
#include "verify/vocabulary.h"

/* The distribution of the elements. Indices and inputs with a range keep within their bounds. */
typedef enum tn_input_mode {
    TN_INPUTS_USUAL,
    TN_INPUTS_POSITIVE,
    TN_INPUTS_COUNT,        /* Integers that may be sizes all get `count`; others are masks. */
    TN_INPUTS_ONE_NEGATIVE, /* The input `negative` is below 0, and the others above. */
    TN_INPUTS_WIDE,     /* Most are small, and some large enough to reach an activation's bounds. */
    TN_INPUTS_NEGATIVE, /* Indices too. */
    TN_INPUTS_TIES,     /* Whole and half numbers, and the critical ones. */
    TN_INPUTS_FILLED,   /* With `number`. */
    TN_INPUTS_SCALED,   /* Floats up to `number`. */
    TN_INPUTS_LARGE,
    TN_INPUTS_MIXED, /* Each input has a mode of its own. */
    TN_INPUTS_HUGE_INTEGERS,
    TN_INPUTS_INTEGER_ENDS,
    TN_INPUTS_NON_FINITE,
} tn_input_mode;

enum { TN_MOST_FLAGS = 8 }; /* That are set independently. */

typedef struct tn_input_spec {
    const tn_run_options *options;
    tn_input_mode mode;
    int count;
    double number;
    const tn_critical *critical; /* For the modes from TN_INPUTS_TIES on. */
    const tn_value *negative;
    const tn_columns *columns; /* Or NULL: what tn_find_vocabularies gives for the graph. */
    int earlier_flags;         /* Among the inputs. Each follows its own bit of the round. */
    int round; /* Each has numbers of its own, and the first two have opposite flags. */
    tn_size_hint hint;
    const tn_sizes *sizes; /* Or NULL: symbols that have theirs already. */
    bool varies_defaults;  /* Otherwise only a flag leaves its default, after the first round. */
    bool repeats;          /* A large tensor may repeat a stretch of elements, to save time. */
    bool omits_optionals;  /* Otherwise an optional input without a feed is empty in odd rounds. */
    tn_pool *pool;         /* Of the generated tensors, which the caller releases. */
} tn_input_spec;

/* Whether TN_INPUTS_COUNT gives the input other elements than the usual mode does. */
bool tn_is_count(tn_input_usage usage, const tn_tensor *tensor);
uint64_t tn_seed_for(const tn_input_spec *spec, const tn_value *input);
/* Fills a tensor with numbers for the input. */
void tn_fill_random(const tn_input_spec *spec, const tn_value *input, tn_input_usage usage,
                    tn_tensor *tensor);
/* Fills a tensor of strings, or those columns of a tensor of numbers that hold categories. */
void tn_fill_words(tn_arena *arena, const tn_input_spec *spec, const tn_value *input,
                   tn_columns columns, tn_tensor *tensor);

typedef struct tn_input_set {
    tn_feeds feeds; /* Under the inputs' own names; those of the options come first. */
    tn_sizes sizes;
    bool is_generated; /* In part, at least. */
    bool has_free_sizes, has_counts;
    bool has_symbols, has_flags; /* Either calls for a second set. */
    int flag_count;
    bool has_defaults;             /* That it leaves alone. */
    int64_t generated;             /* Elements that the graph reads, */
    tn_dtype_set generated_dtypes; /* and their dtypes. */
} tn_input_set;

/* collections.c: the shape of the tensors that a collection holds, or of a tensor itself. */
tn_shape tn_leaf_shape(const tn_desc *desc);
/* Adds a feed for an input that is declared a collection. An optional gets a value. */
tn_status tn_draw_collection(tn_arena *arena, const tn_input_spec *spec, const tn_value *input,
                             tn_input_set *set);

/* The options' feeds, which must be valid, and random data for each of `inputs` that has neither
 * feed nor default. TN_UNSUPPORTED if no valid input can be made up. */
tn_status tn_generate_inputs(tn_arena *arena, const tn_inference *inference, const tn_nodes *inputs,
                             const tn_input_spec *spec, tn_input_set *set);

/* Adds the symbols of the graph's inputs, with the sizes that the options' feeds give them. */
void tn_note_inputs(tn_arena *arena, tn_sizes *sizes, const tn_graph *graph,
                    const tn_run_options *options);

/* For those of `inputs` whose rank is not known: an inferred copy of the model in which they have
 * one, and its own inputs in their place. TN_NOT_FOUND once there are no more guesses. */
tn_status tn_guess_ranks(tn_arena *arena, const tn_run_options *options, int guess,
                         const tn_inference **inference, tn_nodes *inputs);

#endif
