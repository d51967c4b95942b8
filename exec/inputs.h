/* Inputs for a run: those that the caller gives, and drawn ones for the rest. */
#ifndef TN_EXEC_INPUTS_H
#define TN_EXEC_INPUTS_H

#include <tenon/run.h>

#include "infer/infer.h"

typedef TN_VEC(tn_named_tensor) tn_feeds;

tn_status tn_find_input(const tn_graph *graph, const char *name, tn_value **input);
tn_status tn_check_feed(tn_arena *arena, const tn_value *input, const tn_tensor *tensor);

/* A size for each symbol in the inputs' shapes. */
typedef struct tn_size {
    tn_dim symbol, size;
    bool is_leading; /* It is some input's first dim, and so most likely a batch size. */
    bool is_free;    /* No feed decides it. */
} tn_size;

typedef TN_VEC(tn_size) tn_sizes;

/* A number if all its symbols have sizes. */
tn_dim tn_dim_at_sizes(const tn_sizes *sizes, tn_dim dim);
/* Gives the free symbols sizes that meet the graph's constraints: others than `earlier` has, where
 * that can be done. */
tn_status tn_choose_sizes(const tn_inference *inference, const tn_sizes *earlier, tn_sizes *sizes);

typedef struct tn_sample {
    tn_feeds feeds; /* Under the inputs' own names. */
    tn_sizes sizes;
    bool has_free_sizes, has_flags; /* Either calls for a second sample. */
} tn_sample;

typedef struct tn_drawing {
    const tn_run_options *options;
    const tn_sample *earlier; /* Or NULL. Sizes and flags then differ from its. */
    const tn_sizes *sizes;    /* Or NULL: symbols that have theirs already. */
    bool wide;                /* Some numbers are large enough to reach an activation's bounds. */
} tn_drawing;

/* The options' feeds, and drawn data for each of `inputs` that has neither feed nor default.
 * TN_UNSUPPORTED if no valid input can be made up. */
tn_status tn_draw_sample(tn_arena *arena, const tn_inference *inference, const tn_nodes *inputs,
                         const tn_drawing *how, tn_sample *sample);

#endif
