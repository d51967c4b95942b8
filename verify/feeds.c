#include "verify/feeds.h"

#include <math.h>

tn_run_options tn_with_feed_set(tn_arena *arena, const tn_run_options *options, int set)
{
    tn_feeds feeds = {0};
    for (int i = 0; i < options->feed_count; i++)
        TN_PUSH(arena, feeds, options->feeds[i]);
    for (int i = 0; set < options->feed_set_count && i < options->feed_sets[set].count; i++)
        TN_PUSH(arena, feeds, options->feed_sets[set].feeds[i]);
    tn_run_options alone = *options;
    alone.feeds = feeds.at;
    alone.feed_count = feeds.count;
    alone.feed_sets = NULL;
    alone.feed_set_count = 0;
    return alone;
}

void tn_locate_feed_set(const tn_run_options *options, int set)
{
    if (set < options->feed_set_count && options->feed_sets[set].name)
        tn_locate_error("with the feeds of %s", options->feed_sets[set].name);
    else if (options->feed_set_count > 1)
        tn_locate_error("with the feeds of set %d", set + 1);
}

static tn_status check_feeds(tn_arena *arena, const tn_graph *graph, tn_run_options options)
{
    tn_map fed = {0};
    for (int i = 0; i < options.feed_count; i++) {
        tn_value *input;
        TN_TRY(tn_find_input(graph, options.feeds[i].name, &input));
        void **slot = tn_map_slot_bytes(arena, &fed, &input->id, sizeof input->id);
        if (*slot)
            return tn_fail(TN_INVALID, "the input '%s' is fed twice", tn_value_stem(input));
        *slot = input;
        TN_TRY(tn_check_feed(arena, input, options.feeds[i].tensor));
    }
    return TN_OK;
}

static tn_status check_range(const tn_graph *graph, const tn_input_range *range)
{
    if (!(range->low <= range->high) || !isfinite(range->high - range->low))
        return tn_fail(TN_INVALID, "the range of '%s' is empty or endless", range->name);
    tn_value *input;
    TN_TRY(tn_find_input(graph, range->name, &input));
    if (!tn_dtype_in(input->desc.dtype, TN_FLOATS | TN_COMPLEX) && ceil(range->low) > range->high)
        return tn_fail(TN_INVALID, "the range of '%s' holds no whole number", range->name);
    return TN_OK;
}

tn_status tn_check_feeds_and_ranges(tn_arena *arena, const tn_graph *graph,
                                    const tn_run_options *options)
{
    for (int i = 0; i < options->range_count; i++)
        TN_TRY(check_range(graph, &options->ranges[i]));
    TN_TRY(check_feeds(arena, graph, *options));
    for (int set = 0; set < options->feed_set_count; set++) {
        tn_status status = check_feeds(arena, graph, tn_with_feed_set(arena, options, set));
        if (status != TN_OK) {
            tn_locate_feed_set(options, set);
            return status;
        }
    }
    return TN_OK;
}

bool tn_has_range(const tn_run_options *options, const tn_value *input)
{
    for (int i = 0; i < options->range_count; i++)
        if (tn_lookup_value(input->node->graph, options->ranges[i].name) == input)
            return true;
    return false;
}
