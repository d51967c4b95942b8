/* The shrinker, which serves tn_reduce, the reproducers of wrong patches and the fuzzer. */
#ifndef TN_API_REDUCE_SHRINK_H
#define TN_API_REDUCE_SHRINK_H

#include "api/context.h"
#include "api/reduce/piece.h"

typedef struct tn_shrinker {
    tn_arena *arena;
    /* Whether the candidate fails as the original does. A true makes it the best. */
    tn_status (*test)(void *context, const tn_candidate *candidate, bool *fails);
    void *context;
    /* NULL if the test draws its own inputs, and the result is to be text. Nothing is run then. */
    const tn_run_options *run;
    bool may_ignore_feeds;

    tn_candidate best; /* It is inferred, and the shrinker holds one reference to it. */
    tn_status status;  /* Of a test or a check that broke off, after which nothing is tried. */
    tn_map excused;    /* The labels of the nodes that were not valid to begin with. */
    bool is_pinned;    /* The inputs' dims are those of the feeds. */
    bool needs_defaults;
} tn_shrinker;

/* shrink.c */

/* Makes a copy of the model the best. */
void tn_start_shrinking(tn_shrinker *s, tn_model *model);
/* For a best that fails. `suspect` is NULL, or a node of its main graph that may be at fault. */
void tn_shrink(tn_shrinker *s, const tn_node *suspect);

/* Infers the model. */
bool tn_is_valid_candidate(tn_shrinker *s, tn_model *model);
/* Takes the candidate over: it becomes the best if it is valid and fails, and is released if not.
 */
bool tn_try_candidate(tn_shrinker *s, tn_candidate candidate);

/* Candidates lie in the context's arena, since the best one outlives the shrinker. */
static inline tn_candidate tn_copy_candidate(tn_candidate c)
{
    return (tn_candidate){tn_model_copy(c.model->context->arena, c.model), c.feeds, c.feed_count};
}

/* bisect.c */

/* Drops nodes of the main graph until each one that is left is needed. */
void tn_drop_nodes(tn_shrinker *s, const tn_node *suspect);
/* Tries each body of the best as a model of its own. */
bool tn_hoist_a_body(tn_shrinker *s);
/* For a best that need not fail, and no `run`: tries ever larger pieces of the original, with up to
 * `most` nodes around the site. That may lie in a body. */
bool tn_try_around(tn_shrinker *s, tn_nodes site, int most);

/* resize.c */

/* Gives the dynamic dims of the inputs the sizes of the feeds. */
void tn_pin_sizes(tn_shrinker *s);
void tn_shrink_sizes(tn_shrinker *s);
/* Turns large constants into `random` ones, which take one line of text. */
void tn_draw_constants(tn_shrinker *s);

/* NULL unless the node is a constant that tn_set_constant can change. */
const tn_tensor *tn_plain_constant(const tn_node *node);
void tn_set_constant(tn_node *node, const tn_tensor *tensor);

/* values.c */

/* With its feeds alone, and the ranges of the inputs that it has. */
tn_run_options tn_options_for(tn_arena *arena, const tn_run_options *run, tn_candidate c);
/* Draws what an inferred case lacks, as far as that can be done. */
void tn_draw_missing_feeds(const tn_run_options *run, tn_candidate *c);
/* Runs an inferred case. The tensors are for the fetches, and lie in its model's arena. */
tn_status tn_compute_values(const tn_run_options *run, tn_candidate c, tn_values fetches,
                            const tn_tensor **tensors);
/* On tenon's kernels, and without a long loop. */
bool tn_candidate_runs(const tn_run_options *run, tn_candidate c);

/* symptoms.c */

typedef struct tn_lexicon {
    tn_arena *arena;
    tn_map names, ops;
    const tn_map *dims;
} tn_lexicon;

tn_lexicon tn_lexicon_of(tn_arena *arena, const tn_graph *graph);
bool tn_is_same_failure(const tn_lexicon *lexicon, const char *a, const char *b);
/* The node of the graph itself that the text seems to blame, or NULL. */
const tn_node *tn_blamed_node(const tn_graph *graph, const char *text);
/* The first that is unknown or not valid, or for which its format's runtime has no kernel; or NULL.
 */
const tn_node *tn_doubtful_node(const tn_graph *graph);

#endif
