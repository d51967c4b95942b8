/* A model against saved tensors. */
#include <ctype.h>
#include <stdlib.h>

#include "api/inquiry.h"
#include "api/stand_ins.h"
#include "graph/inputs.h"
#include "proto/collections.h"
#include "verify/runners/foreign.h"

typedef struct matcher {
    tn_stand_ins *s;
    tn_arena *arena;
    tn_graph *graph;
    const tn_tensor **saved; /* By value id. */
    tn_named_arrays *parts;  /* Likewise, of collections. */
    TN_VEC(const char *) strangers;
} matcher;

/* An .npy has no name, and numpy.savez makes up arr_0, arr_1 and so on. */
static tn_value *output_by_position(const tn_graph *graph, const char *name)
{
    const char *digits = strncmp(name, "arr_", strlen("arr_")) == 0 ? name + strlen("arr_") : "";
    char *end;
    long position = strtol(digits, &end, 10);
    if (!*name)
        return graph->outlets.count == 1 ? tn_graph_output(graph, 0) : NULL;
    return isdigit((unsigned char)*digits) && !*end && position < graph->outlets.count
               ? tn_graph_output(graph, (int)position)
               : NULL;
}

static tn_value *value_called(const matcher *m, const char *name)
{
    const tn_run_options *options = m->s->options;
    for (int i = 0; i < options->pair_count; i++)
        if (options->pairs[i].second && tn_streq(options->pairs[i].second, name))
            return tn_lookup_value(m->graph, options->pairs[i].first);
    tn_value *value = *name ? tn_lookup_value(m->graph, name) : NULL;
    for (int i = 0; !value && *name && i < m->graph->outlets.count; i++)
        if (m->graph->outlets.at[i].label && tn_streq(m->graph->outlets.at[i].label, name))
            value = tn_graph_output(m->graph, i);
    return value ? value : output_by_position(m->graph, name);
}

/* The collection that NAME.PART or NAME.PART.PART belongs to. */
static const tn_value *owner_of(const matcher *m, const char *name)
{
    char *stem = tn_strdup(m->arena, name);
    for (char *dot; (dot = strrchr(stem, '.'));) {
        *dot = 0;
        const tn_value *value = value_called(m, stem);
        if (value && value->desc.dtype == TN_VARIANT)
            return value;
    }
    return NULL;
}

/* NumPy makes float64 and int64 unless it is told otherwise, and has no narrow types. */
static const tn_tensor *in_dtype_of(tn_arena *arena, const tn_value *value, const tn_tensor *tensor)
{
    static const tn_dtype_set reals = TN_FLOATS | TN_NARROW_FLOATS,
                              wholes = TN_INTEGERS | TN_NARROW_INTEGERS | TN_QUANTISED;
    tn_dtype dtype = tn_without_ref(value->desc.dtype);
    bool are_reals = tn_dtype_in(dtype, reals) && tn_dtype_in(tensor->dtype, reals);
    if (dtype == tensor->dtype ||
        !(are_reals || (tn_dtype_in(dtype, wholes) && tn_dtype_in(tensor->dtype, wholes))))
        return tensor;
    const tn_tensor *result =
        tn_tensor_from(arena, dtype, tensor->shape, tensor->dtype, tn_tensor_data(tensor));
    for (int64_t i = 0; !are_reals && i < tensor->count; i++)
        if (tn_tensor_real(result, i) != tn_tensor_real(tensor, i))
            return tensor;
    return result;
}

static tn_status check_pairs(const matcher *m, tn_feeds arrays)
{
    for (int i = 0; i < m->s->options->pair_count; i++) {
        const tn_name_pair *pair = &m->s->options->pairs[i];
        if (pair->is_transposed || !pair->second)
            return tn_fail(TN_INVALID, "saved tensors must have the model's own layout");
        TN_TRY(tn_graph_find_value(m->graph, pair->first, &(tn_value *){NULL}));
        tn_suggestions suggestions = {pair->second};
        int at = 0;
        for (; at < arrays.count && !tn_streq(arrays.at[at].name, pair->second); at++)
            tn_suggest(&suggestions, arrays.at[at].name);
        if (at == arrays.count)
            return tn_fail_unknown("saved tensor", &suggestions);
    }
    return TN_OK;
}

static int by_name(const void *a, const void *b)
{
    return strverscmp(((const tn_named_tensor *)a)->name, ((const tn_named_tensor *)b)->name);
}

/* Maps with the same keys, as a ZipMap gives, are saved as a table with a row for each. */
static tn_status gather_rows(tn_arena *arena, tn_named_arrays parts, const tn_tensor **sequence)
{
    const tn_tensor *table = parts.at[0].tensor;
    int64_t count = table->shape.dims[0], width = table->shape.dims[1];
    const tn_tensor **maps = TN_ARRAY(arena, const tn_tensor *, count);
    for (int64_t i = 0; i < count; i++) {
        tn_tensor *row = tn_tensor_new(arena, table->dtype, TN_SHAPE_OF(width));
        tn_tensor_read(table, i * width, width, row->data);
        parts.at[0].tensor = row;
        TN_TRY(tn_gather_data(arena, parts, TN_MAP, &maps[i]));
    }
    *sequence = tn_collection_new(arena, TN_SEQUENCE, maps, count);
    return TN_OK;
}

/* The names tell the structure: NAME and NAME.keys, or NAME.0 and so on, or an optional's NAME. */
static tn_status gather(const matcher *m, const tn_value *value)
{
    tn_named_arrays parts = m->parts[value->id];
    qsort(parts.at, (size_t)parts.count, sizeof *parts.at, by_name);
    bool has_keys = parts.count == 2 && tn_has_ending(parts.at[1].name, ".keys");
    tn_structure structure = has_keys                            ? TN_MAP
                             : value_called(m, parts.at[0].name) ? TN_NO_COLLECTION
                                                                 : TN_SEQUENCE;
    TN_TRY_AT(has_keys && parts.at[0].tensor->shape.rank == 2
                  ? gather_rows(m->arena, parts, &m->saved[value->id])
                  : tn_gather_data(m->arena, parts, structure, &m->saved[value->id]),
              "the saved '%s'", value->name);
    return TN_OK;
}

static tn_status match(matcher *m, tn_feeds arrays)
{
    TN_TRY(check_pairs(m, arrays));
    for (int i = 0; i < arrays.count; i++) {
        tn_named_tensor array = arrays.at[i];
        const tn_value *value = value_called(m, array.name);
        value = value ? value : owner_of(m, array.name);
        if (!value)
            TN_PUSH(m->arena, m->strangers, array.name);
        else if (value->desc.dtype == TN_VARIANT && array.tensor->dtype != TN_VARIANT)
            TN_PUSH(m->arena, m->parts[value->id], array);
        else if (m->saved[value->id] && !tn_tensor_identical(m->saved[value->id], array.tensor))
            return tn_fail(TN_INVALID, "two saved tensors are for '%s'", value->name);
        else
            m->saved[value->id] = in_dtype_of(m->arena, value, array.tensor);
    }
    TN_EACH_NODE (node, m->graph)
        for (int i = 0; i < node->outputs.count; i++)
            TN_TRY(m->parts[tn_output(node, i)->id].count ? gather(m, tn_output(node, i)) : TN_OK);
    return TN_OK;
}

/* A default is fed too, or a second set of inputs would vary it. */
static tn_status feed_all(const matcher *m)
{
    tn_stand_ins *s = m->s;
    if (s->options->feed_set_count > 1)
        return tn_fail(TN_INVALID, "saved tensors go with one set of feeds, not %d",
                       s->options->feed_set_count);
    TN_TRY(tn_check_feeds_and_ranges(m->arena, m->graph, s->options));
    tn_run_options *options = TN_NEW(m->arena, tn_run_options);
    *options = tn_with_feed_set(m->arena, s->options, 0);
    tn_feeds feeds = {0};
    bool *is_fed = TN_ARRAY(m->arena, bool, m->graph->value_ids);
    for (int i = 0; i < options->feed_count; i++) {
        TN_PUSH(m->arena, feeds, options->feeds[i]);
        is_fed[tn_lookup_value(m->graph, options->feeds[i].name)->id] = true;
    }
    for (int i = 0; i < m->graph->inputs.count; i++) {
        const tn_value *input = tn_graph_input(m->graph, i), *fallback = tn_input(input->node, 0);
        const tn_tensor *tensor = m->saved[input->id] ? m->saved[input->id]
                                  : fallback && !tn_has_range(options, input)
                                      ? fallback->desc.constant
                                      : NULL;
        if (is_fed[input->id] || !tensor)
            continue;
        TN_TRY(tn_check_feed(m->arena, input, tensor));
        TN_PUSH(m->arena, feeds, (tn_named_tensor){input->name, tensor});
    }
    options->feeds = feeds.at;
    options->feed_count = feeds.count;
    options->feed_set_count = options->pair_count = 0;

    tn_inference *inference;
    TN_TRY(tn_infer_with(s->runtime, m->graph->model, &inference));
    TN_TRY(tn_complete_feeds(s->runtime, inference, options, &feeds));
    if (feeds.count > options->feed_count)
        tn_text_printf(tn_next_clause(&s->hints),
                       "the input '%s' was neither saved nor fed, so it was drawn as `tenon run` "
                       "draws it",
                       feeds.at[options->feed_count].name);
    options->feeds = feeds.at;
    options->feed_count = feeds.count;
    options->range_count = 0;
    s->options = options;
    return TN_OK;
}

static void note_gaps(const matcher *m)
{
    const tn_value *missing = NULL;
    for (int i = m->graph->outlets.count - 1; i >= 0; i--) {
        const tn_value *output = tn_graph_output(m->graph, i);
        missing = m->saved[output->id] || output->node->kind == TN_INPUT ? missing : output;
    }
    if (missing)
        tn_text_printf(tn_next_clause(&m->s->notes), "nothing was saved for the output '%s'",
                       missing->name);
    if (m->strangers.count > 0)
        tn_text_printf(tn_next_clause(&m->s->notes), "the model has no tensor '%s'",
                       m->strangers.at[0]);
    if (m->strangers.count > 1)
        tn_text_printf(&m->s->notes, ", nor %d more of those saved", m->strangers.count - 1);
}

static tn_status set_outputs(const matcher *m, tn_feeds *results)
{
    tn_nodes sorted;
    TN_TRY(tn_sort_nodes(m->arena, m->graph, &sorted));
    const tn_value *example = tn_graph_output(m->graph, 0);
    tn_graph_clear_outputs(m->graph);
    for (int n = 0; n < sorted.count; n++) {
        for (int i = 0; i < sorted.at[n]->outputs.count && sorted.at[n]->kind != TN_INPUT; i++) {
            tn_value *value = tn_output(sorted.at[n], i);
            if (!m->saved[value->id] || sorted.at[n]->unneeded)
                continue;
            tn_graph_push_output(m->graph, value, (tn_outlet){0});
            TN_PUSH(m->arena, *results, (tn_named_tensor){value->name, m->saved[value->id]});
        }
    }
    if (results->count > 0)
        return TN_OK;
    return m->strangers.count > 0 && example
               ? tn_fail(TN_INVALID,
                         "the model computes none of the saved tensors; pair them, as in "
                         "--map %s=%s",
                         example->name, m->strangers.at[0])
               : tn_fail(TN_INVALID, "the model computes none of the saved tensors");
}

tn_status tn_stand_in_for_saved(tn_stand_ins *s)
{
    tn_feeds arrays = {(tn_named_tensor *)s->options->saved, s->options->saved_count};
    if (s->options->second_runtime)
        return tn_fail(TN_INVALID, "saved tensors are compared with one runtime, not two");
    TN_TRY(tn_copy_side(s, TN_FIRST));
    tn_arena *arena = s->runtime->arena;
    tn_graph *graph = s->models[TN_FIRST]->graph;
    matcher m = {s, arena, graph, TN_ARRAY(arena, const tn_tensor *, graph->value_ids),
                 TN_ARRAY(arena, tn_named_arrays, graph->value_ids)};
    tn_feeds results = {0};
    TN_TRY(match(&m, arrays));
    TN_TRY(feed_all(&m));
    note_gaps(&m);
    TN_TRY(set_outputs(&m, &results));
    s->saved = tn_saved_runner(arena, results);
    s->models[TN_SECOND] = s->models[TN_FIRST];
    return tn_copy_side(s, TN_SECOND);
}
