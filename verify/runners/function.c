/* A caller's function as a runner. */
#include "kernels/resource.h"
#include "verify/runners/foreign.h"

typedef struct settings {
    tn_arena *arena;
    tn_run_function function;
    void *context;
    tn_incident *incident;
} settings;

typedef struct program {
    const settings *settings;
    tn_arena *arena;
    const tn_graph *graph;
    tn_values fetches;
    TN_VEC(const char *) names; /* The outputs, and then the other fetches. */
    int *place;                 /* Among those, by value id, from 1 on. */
} program;

/* As a user writes it: without the ":0" of a GraphDef. */
static const char *plain_name(const tn_value *value)
{
    return value->index == 0 ? tn_value_stem(value) : value->name;
}

static void ask_for(program *p, const tn_value *value, const char *label)
{
    TN_PUSH(p->arena, p->names, label && *label ? label : plain_name(value));
    if (!p->place[value->id])
        p->place[value->id] = p->names.count;
}

static tn_status load(const tn_runner *runner, tn_arena *arena, tn_graph *graph, tn_values fetches,
                      void **state)
{
    const settings *s = runner->context;
    if (graph != s->incident->graph)
        return tn_fail(TN_UNSUPPORTED, "a function runs only the model that it stands for");
    program p = {s, arena, graph, fetches, .place = TN_ARRAY(arena, int, graph->value_ids)};
    for (int i = 0; i < graph->outlets.count; i++)
        ask_for(&p, tn_graph_output(graph, i), graph->outlets.at[i].label);
    for (int i = 0; i < fetches.count; i++)
        if (!p.place[fetches.at[i]->id])
            ask_for(&p, fetches.at[i], NULL);
    *state = TN_DUP(arena, program, &p, 1);
    return TN_OK;
}

static tn_status feeds_in_order(const program *p, tn_arena *scratch, tn_feeds given,
                                tn_feeds *feeds)
{
    const tn_tensor **by_id = TN_ARRAY(scratch, const tn_tensor *, p->graph->value_ids);
    for (int i = 0; i < given.count; i++) {
        const tn_value *input = tn_lookup_value(p->graph, given.at[i].name);
        if (input)
            by_id[input->id] = given.at[i].tensor;
    }
    for (int i = 0; i < p->graph->inputs.count; i++) {
        const tn_value *input = tn_graph_input(p->graph, i);
        if (!by_id[input->id])
            continue;
        TN_TRY(tn_check_feed(scratch, input, by_id[input->id]));
        TN_PUSH(scratch, *feeds, (tn_named_tensor){plain_name(input), by_id[input->id]});
        tn_bring_data_in(by_id[input->id]);
    }
    return TN_OK;
}

static const tn_tensor *pooled_copy(tn_pool *pool, const tn_tensor *value)
{
    if (tn_tensor_structure(value)) {
        tn_tensor *copy = tn_pool_collection(pool, value->resource->role, NULL, 0);
        if (tn_resource_resize(pool, copy->resource, tn_collection_count(value)) == TN_OK)
            for (int64_t i = 0; i < tn_collection_count(value); i++)
                copy->resource->items[i] = pooled_copy(pool, tn_collection_item(value, i));
        return copy;
    }
    tn_tensor *copy = tn_pool_tensor(pool, value->dtype, value->shape);
    tn_tensor_read(value, 0, value->count, copy->data);
    for (tn_string *s = copy->data;
         value->dtype == TN_STRING && s < (tn_string *)copy->data + copy->count; s++)
        *s = tn_pool_string(pool, s->data, s->size);
    return copy;
}

static void free_given(void *first)
{
    for (tn_tensor **given = first; *given; given++)
        tn_arena_free((*given)->arena);
}

static tn_status call(const program *p, tn_arena *scratch, tn_feeds feeds, tn_tensor **given)
{
    const settings *s = p->settings;
    if (s->incident->status)
        return tn_fail(s->incident->status, "%s", s->incident->message);
    tn_tensor **to_free = TN_ARRAY(scratch, tn_tensor *, p->names.count + 1);
    tn_arena_defer(scratch, free_given, to_free);
    tn_set_error("the function failed");
    tn_status status =
        s->function(s->context, feeds.at, feeds.count, p->names.at, p->names.count, given);
    for (int i = 0; i < p->names.count; i++)
        if (given[i])
            *to_free++ = given[i];
    if (status != TN_OK && status != TN_INVALID && status != TN_UNSUPPORTED) {
        s->incident->status = status;
        s->incident->message = tn_strdup(s->arena, tn_error());
    }
    return status;
}

static tn_status run_in(tn_arena *scratch, const program *p, const tn_run_request *request,
                        const tn_tensor **results)
{
    tn_feeds feeds = {0};
    tn_tensor **given = TN_ARRAY(scratch, tn_tensor *, p->names.count);
    TN_TRY(feeds_in_order(p, scratch, request->feeds, &feeds));
    TN_TRY(call(p, scratch, feeds, given));
    for (int i = 0; i < p->fetches.count; i++)
        if (!given[p->place[p->fetches.at[i]->id] - 1])
            TN_TRY(tn_leave_gap(request, p->fetches.at[i]));
    for (int i = 0; i < p->fetches.count; i++) {
        const tn_tensor *result = given[p->place[p->fetches.at[i]->id] - 1];
        results[i] = result ? pooled_copy(request->pool, result) : NULL;
    }
    return TN_OK;
}

static tn_status run(void *state, const tn_run_request *request, const tn_tensor **results)
{
    const program *p = state;
    tn_arena *scratch = tn_arena_new(p->arena);
    tn_status status = run_in(scratch, p, request, results);
    tn_arena_free(scratch);
    return status;
}

const tn_runner *tn_function_runner(tn_arena *arena, tn_run_function function, void *context,
                                    tn_incident *incident)
{
    settings s = {arena, function, context, incident};
    tn_runner runner = {load, run, TN_DUP(arena, settings, &s, 1), .is_foreign = true};
    return TN_DUP(arena, tn_runner, &runner, 1);
}
