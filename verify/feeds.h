/* The inputs that the caller gives. */
#ifndef TN_VERIFY_FEEDS_H
#define TN_VERIFY_FEEDS_H

#include <tenon/run.h>

#include "graph/inputs.h"

typedef TN_VEC(tn_named_tensor) tn_feeds;

/* Without sets, the common feeds are the only one. */
static inline int tn_feed_set_count(const tn_run_options *options)
{
    return (int)tn_max(options->feed_set_count, 1);
}

/* The options with that set alone, which has joined their `feeds`. */
tn_run_options tn_with_feed_set(tn_arena *arena, const tn_run_options *options, int set);
/* Names the set in the error's message, if there are sets. */
void tn_locate_feed_set(const tn_run_options *options, int set);
/* Each feed of each set suits an input that nothing else feeds, and each range is valid. */
tn_status tn_check_feeds_and_ranges(tn_arena *arena, const tn_graph *graph,
                                    const tn_run_options *options);

bool tn_has_range(const tn_run_options *options, const tn_value *input);

#endif
