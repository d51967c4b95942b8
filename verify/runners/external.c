/* A runner whose runtime lives in a worker. */
#include "verify/runners/export.h"
#include "verify/runners/foreign.h"
#include "verify/runners/wire.h"

/* The default time limit: a minute, and a second for each 10 MB of the model. */
enum { LEAST_SECONDS = 60, BYTES_PER_SECOND = 10000000 };

typedef struct settings {
    tn_external_options options;
    tn_arena *arena;
} settings;

typedef struct program {
    const settings *settings;
    tn_worker *worker;
    tn_arena *arena;
    tn_graph *graph;
    tn_values fetches;
    tn_export exported;

    uint64_t session;
    int generation; /* Of the worker that has the session; 0 if none does. */
    double timeout;
    bool has_fresh_variables;
    const char *failure; /* That every further run would repeat. */
    tn_status failure_status;
} program;

static bool has_session(const program *p)
{
    return tn_worker_is_running(p->worker) && p->generation == p->worker->generation;
}

static void free_session(void *state)
{
    const program *p = state;
    if (has_session(p))
        tn_worker_free_session(p->worker, p->session);
}

/* With inner tensors for outputs it is another model, whose troubles are not the user's. */
static bool is_whole_model(const program *p)
{
    bool is_whole = p->graph == p->settings->options.incident->graph;
    for (int i = 0; i < p->fetches.count; i++)
        is_whole &= p->fetches.at[i]->output_count > 0;
    return is_whole;
}

static tn_status fail_for_good(program *p, tn_status status)
{
    tn_incident *incident = p->settings->options.incident;
    if (status == TN_INVALID && !incident->status && is_whole_model(p)) {
        incident->status = status;
        incident->message = tn_strdup(p->settings->arena, tn_error());
    }
    p->failure = tn_strdup(p->arena, tn_error());
    return p->failure_status =
               status == TN_INVALID && incident->is_excused ? TN_UNSUPPORTED : status;
}

static tn_status open_session(program *p)
{
    const tn_external_options *options = &p->settings->options;
    TN_TRY(tn_worker_start(p->worker));
    FILE *file = tn_worker_request(p->worker);
    tn_send_word(file, options->is_optimised);
    tn_send_word(file, (uint64_t)options->threads);
    tn_status status = tn_export_model(p->arena, p->graph, p->fetches, file, &p->exported);
    if (status != TN_OK) {
        tn_locate_error("the model cannot be handed to %s", p->worker->title);
        return status == TN_NO_MEMORY ? status : TN_UNSUPPORTED;
    }
    double size = (double)tn_max(ftell(file), p->graph->model->file_size);
    p->timeout = options->timeout > 0 ? options->timeout : LEAST_SECONDS + size / BYTES_PER_SECOND;

    tn_wire_reader reply;
    TN_TRY(tn_worker_call(p->worker, (tn_order){TN_ORDER_LOAD}, p->timeout, &reply));
    p->session = tn_receive_word(&reply);
    p->generation = p->worker->generation;
    p->has_fresh_variables = false;
    return TN_OK;
}

/* A refusal is kept for the runs, where it can become a verdict. */
static tn_status load(const tn_runner *runner, tn_arena *arena, tn_graph *graph, tn_values fetches,
                      void **state)
{
    const settings *s = runner->context;
    program *p = *state =
        TN_DUP(arena, program, (&(program){s, s->options.worker, arena, graph, fetches}), 1);
    tn_arena_defer(arena, free_session, p);
    tn_status status = open_session(p);
    if (status != TN_INVALID)
        return status;
    fail_for_good(p, status);
    return TN_OK;
}

static void send_names(FILE *file, tn_names names)
{
    tn_send_word(file, (uint64_t)names.count);
    for (int i = 0; i < names.count; i++)
        tn_send_text(file, names.at[i]);
}

static tn_status call(program *p, tn_arena *scratch, tn_feeds feeds, tn_names fetches,
                      tn_names targets, tn_wire_reader *reply)
{
    FILE *file = tn_worker_request(p->worker);
    tn_send_word(file, (uint64_t)feeds.count);
    for (int i = 0; i < feeds.count; i++) {
        tn_send_text(file, feeds.at[i].name);
        TN_TRY_AT(
            tn_send_value(scratch, file, tn_model_format(p->graph->model), feeds.at[i].tensor),
            "the input '%s'", feeds.at[i].name);
    }
    send_names(file, fetches);
    send_names(file, targets);
    tn_status status =
        tn_worker_call(p->worker, (tn_order){TN_ORDER_RUN, p->session}, p->timeout, reply);
    return has_session(p) ? status : fail_for_good(p, status);
}

/* Another program of the same worker may have crashed it. */
static tn_status prepare(program *p, tn_arena *scratch)
{
    if (p->failure)
        return tn_fail(p->failure_status, "%s", p->failure);
    tn_status status = has_session(p) ? TN_OK : open_session(p);
    if (status != TN_OK)
        return fail_for_good(p, status);
    if (!p->has_fresh_variables && p->exported.initialisers.count > 0)
        TN_TRY(call(p, scratch, p->exported.initial_values, (tn_names){0}, p->exported.initialisers,
                    &(tn_wire_reader){0}));
    p->has_fresh_variables = !p->exported.changes_variables;
    return TN_OK;
}

/* An optional is fed as its value, or not at all. */
static tn_status choose_feeds(const program *p, tn_arena *scratch, tn_feeds given, tn_feeds *feeds)
{
    for (int i = 0; i < given.count; i++) {
        const tn_value *input = tn_lookup_value(p->graph, given.at[i].name);
        if (!input || input->node->kind != TN_INPUT || !p->exported.has_node[input->node->id])
            continue;
        TN_TRY(tn_check_feed(scratch, input, given.at[i].tensor));
        if (tn_present_value(given.at[i].tensor))
            TN_PUSH(scratch, *feeds,
                    (tn_named_tensor){input->name, tn_present_value(given.at[i].tensor)});
    }
    return TN_OK;
}

/* `known` holds a reference by value id. TensorFlow will not fetch what it is fed. */
static tn_status fetch_unknown(program *p, tn_arena *scratch, const tn_run_request *request,
                               const tn_tensor **known)
{
    tn_feeds feeds = {0};
    TN_TRY(choose_feeds(p, scratch, request->feeds, &feeds));
    for (int i = 0; i < feeds.count; i++)
        known[tn_lookup_value(p->graph, feeds.at[i].name)->id] = tn_retain(feeds.at[i].tensor);
    bool *is_asked = TN_ARRAY(scratch, bool, p->graph->value_ids);
    tn_names names = {0};
    tn_values asked = {0};
    for (int i = 0; i < p->fetches.count; i++) {
        tn_value *fetch = p->fetches.at[i];
        if (known[fetch->id] || is_asked[fetch->id])
            continue;
        is_asked[fetch->id] = true;
        if (!p->exported.fetches[i]) {
            TN_TRY(tn_leave_gap(request, fetch));
            continue;
        }
        TN_PUSH(scratch, names, p->exported.fetches[i]);
        TN_PUSH(scratch, asked, fetch);
    }

    tn_wire_reader reply;
    if (names.count + p->exported.targets.count > 0)
        TN_TRY(call(p, scratch, feeds, names, p->exported.targets, &reply));
    for (int i = 0; i < asked.count; i++)
        TN_TRY_AT(tn_receive_value(request->pool, &reply, tn_model_format(p->graph->model),
                                   &known[asked.at[i]->id]),
                  "the tensor '%s'", asked.at[i]->name);
    return TN_OK;
}

static tn_status run(void *state, const tn_run_request *request, const tn_tensor **results)
{
    program *p = state;
    tn_arena *scratch = tn_arena_new(p->arena);
    const tn_tensor **known = TN_ARRAY(scratch, const tn_tensor *, p->graph->value_ids);
    tn_status status = prepare(p, scratch);
    status = status == TN_OK ? fetch_unknown(p, scratch, request, known) : status;
    for (int i = 0; i < p->fetches.count && status == TN_OK; i++)
        results[i] = tn_retain(known[p->fetches.at[i]->id]);
    for (int id = 0; id < p->graph->value_ids; id++)
        tn_release(known[id]);
    tn_worker_drop_reply(p->worker);
    tn_arena_free(scratch);
    return status;
}

const tn_runner *tn_external_runner(tn_arena *arena, tn_external_options options)
{
    tn_runner runner = {load, run, TN_DUP(arena, settings, (&(settings){options, arena}), 1),
                        .is_foreign = true, .fuses = options.is_optimised};
    return TN_DUP(arena, tn_runner, &runner, 1);
}
