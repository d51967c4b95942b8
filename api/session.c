/* Running a model: on the executor, whose variables last from run to run, or on a runner. */
#include "api/runtimes.h"
#include "exec/executor.h"
#include "verify/inputs.h"

struct tn_session {
    tn_runtime *runtime;
    tn_graph *graph;
    const tn_inference *inference;
    tn_run_options options;
    bool has_all_inputs;
    const tn_nodes *inputs;            /* That the outputs need. */
    const tn_tensor **feeds, **values; /* By value id. */
    tn_values fetches;

    tn_executor *executor; /* Or else: */
    tn_program program;
    tn_incident incident;
    const tn_tensor **results;
};

static tn_status feed(tn_session *session, const char *name, const tn_tensor *tensor)
{
    tn_value *input;
    TN_TRY(tn_find_input(session->graph, name, &input));
    if (session->executor)
        return tn_executor_feed(session->executor, input, tensor);
    TN_TRY(tn_check_feed(session->runtime->arena, input, tensor));
    const tn_tensor *earlier = session->feeds[input->id];
    session->feeds[input->id] = tn_pool_borrow(session->runtime->pool, tensor);
    tn_release(earlier);
    return TN_OK;
}

/* Each has one value in every run. */
static bool is_inner_tensor(const tn_value *value)
{
    const tn_node *node = value->node;
    return value->use_count > 0 && value->output_count == 0 && *value->name && !node->unneeded &&
           !node->only_for_default && !node->guarded && node->kind != TN_CONST &&
           node->kind != TN_INPUT && !(value->desc.dtype & TN_REF) &&
           !tn_dtype_in(value->desc.dtype, TN_HANDLES);
}

static void choose_fetches(tn_session *session)
{
    tn_arena *arena = session->runtime->arena;
    for (int i = 0; i < session->graph->outlets.count; i++)
        TN_PUSH(arena, session->fetches, tn_graph_output(session->graph, i));
    if (!session->options.keeps_inner_tensors)
        return;
    TN_EACH_NODE (node, session->graph)
        for (int i = 0; i < node->outputs.count; i++)
            if (is_inner_tensor(node->outputs.at[i]))
                TN_PUSH(arena, session->fetches, node->outputs.at[i]);
}

static tn_status plan_executor(tn_session *session)
{
    const char *device = session->options.device ? session->options.device : TN_CPU;
    TN_TRY(tn_executor_new(session->runtime, session->graph,
                           tn_strdup(session->runtime->arena, device), session->fetches.at,
                           session->fetches.count, &session->executor));
    session->executor->profiles = session->options.profile;
    session->inputs = &session->executor->inputs;
    session->feeds = session->executor->feeds;
    return TN_OK;
}

static tn_status load_on_runner(tn_session *session)
{
    tn_arena *arena = session->runtime->arena;
    const tn_run_options *options = &session->options;
    const tn_runner *runner;
    if (options->profile)
        return tn_fail(TN_INVALID, "only the runtime 'tenon' has a profile");
    session->incident.graph = session->graph;
    TN_TRY(tn_choose_runner(session->runtime, options->runtime, options->device, options->threads,
                            &session->incident, &runner));
    TN_TRY(tn_load_program(arena, runner, session->graph, session->fetches, &session->program));
    if (session->incident.status)
        return tn_fail(session->incident.status, "%s", session->incident.message);
    tn_nodes *inputs = TN_NEW(arena, tn_nodes);
    for (int i = 0; i < session->program.nodes.count; i++)
        if (session->program.nodes.at[i]->kind == TN_INPUT)
            TN_PUSH(arena, *inputs, session->program.nodes.at[i]);
    session->inputs = inputs;
    session->feeds = TN_ARRAY(arena, const tn_tensor *, session->graph->value_ids);
    session->results = TN_ARRAY(arena, const tn_tensor *, session->fetches.count);
    return TN_OK;
}

static tn_status plan(tn_runtime *runtime, tn_model *model, const tn_run_options *options,
                      tn_session **planned)
{
    tn_graph *graph = model->graph;
    tn_inference *inference;
    if (options->feed_set_count > 1)
        return tn_fail(TN_INVALID, "a session takes one set of feeds, not %d",
                       options->feed_set_count);
    TN_TRY(tn_infer_with(runtime, model, &inference));
    TN_TRY(tn_check_feeds_and_ranges(runtime->arena, graph, options));

    tn_session *session = TN_NEW(runtime->arena, tn_session);
    *session =
        (tn_session){runtime, graph, inference, tn_with_feed_set(runtime->arena, options, 0),
                     .values = TN_ARRAY(runtime->arena, const tn_tensor *, graph->value_ids)};
    tn_input_range *ranges =
        TN_DUP(runtime->arena, tn_input_range, options->ranges, options->range_count);
    for (int i = 0; i < options->range_count; i++)
        ranges[i].name = tn_strdup(runtime->arena, ranges[i].name);
    session->options.ranges = ranges;
    choose_fetches(session);
    TN_TRY(tn_is_own_runtime(options->runtime) ? plan_executor(session) : load_on_runner(session));
    const tn_named_tensor *feeds = session->options.feeds;
    for (int i = 0; i < session->options.feed_count; i++)
        TN_TRY(feed(session, feeds[i].name, feeds[i].tensor));
    *planned = session;
    return TN_OK;
}

static tn_status create(tn_model *model, const tn_run_options *options, tn_session **session)
{
    TN_TRY(tn_model_check_weights(model));
    tn_runtime *runtime = tn_runtime_with(model, options);
    tn_status status = plan(runtime, model, options, session);
    if (status != TN_OK)
        tn_arena_free(runtime->arena);
    return status;
}

tn_status tn_session_create(tn_model *model, const tn_run_options *options, tn_session **session)
{
    TN_GUARDED(create(model, options ? options : &(tn_run_options){0}, session));
}

void tn_session_free(tn_session *session)
{
    if (session)
        tn_arena_free(session->runtime->arena);
}

tn_status tn_session_feed(tn_session *session, const char *input, const tn_tensor *tensor)
{
    TN_GUARDED(feed(session, input, tensor));
}

static tn_status check_none_forgotten(const tn_session *session)
{
    tn_text names = {session->runtime->arena};
    int count = 0;
    for (int i = 0; i < session->inputs->count; i++) {
        const tn_value *input = tn_output(session->inputs->at[i], 0);
        if (!session->feeds[input->id] && !tn_input(input->node, 0) && !input->is_optional &&
            !tn_has_range(&session->options, input))
            tn_text_printf(&names, "%s'%s'", count++ ? ", " : "", tn_value_stem(input));
    }
    return count == 0
               ? TN_OK
               : tn_fail(TN_NOT_FOUND,
                         count == 1 ? "the input %s has no feed" : "the inputs %s have no feeds",
                         tn_text_string(&names));
}

static tn_feeds current_feeds(tn_arena *arena, const tn_session *session)
{
    tn_feeds fed = {0};
    for (int i = 0; i < session->graph->inputs.count; i++) {
        const tn_value *input = tn_graph_input(session->graph, i);
        if (session->feeds[input->id])
            TN_PUSH(arena, fed, (tn_named_tensor){input->name, session->feeds[input->id]});
    }
    return fed;
}

static tn_status generate_missing_inputs(tn_session *session)
{
    tn_arena *arena = session->runtime->arena;
    TN_TRY(session->options.requires_feeds ? check_none_forgotten(session) : TN_OK);
    tn_feeds fed = current_feeds(arena, session);
    tn_run_options options = session->options;
    options.feeds = fed.at;
    options.feed_count = fed.count;
    tn_input_set set;
    tn_input_spec spec = {&options, .omits_optionals = true, .pool = session->runtime->pool};
    TN_TRY(tn_generate_inputs(arena, session->inference, session->inputs, &spec, &set));
    for (int i = fed.count; i < set.feeds.count; i++) {
        TN_TRY(feed(session, set.feeds.at[i].name, set.feeds.at[i].tensor));
        tn_release(set.feeds.at[i].tensor);
    }
    session->has_all_inputs = true;
    return TN_OK;
}

static tn_status run_on_runner(tn_session *session)
{
    tn_arena *scratch = tn_arena_new(session->runtime->arena);
    tn_run_request request = {current_feeds(scratch, session), session->options.max_iterations,
                              session->runtime->pool, .allows_gaps = true};
    tn_release_results(&session->program, session->results);
    tn_status status = tn_run_program(&session->program, &request, session->results);
    tn_arena_free(scratch);
    return status;
}

static tn_status run(tn_session *session)
{
    if (!session->has_all_inputs)
        TN_TRY(generate_missing_inputs(session));
    tn_status status =
        session->executor ? tn_executor_run(session->executor) : run_on_runner(session);
    for (int i = 0; i < session->fetches.count; i++) {
        const tn_value *fetch = session->fetches.at[i];
        const tn_tensor *result = status != TN_OK     ? NULL
                                  : session->executor ? tn_executor_fetch(session->executor, fetch)
                                                      : session->results[i];
        if (result && tn_is_data(result)) /* It may be a constant. */
            tn_bring_data_in(result);
        session->values[fetch->id] = result;
    }
    return status;
}

tn_status tn_session_run(tn_session *session)
{
    TN_GUARDED(run(session));
}

const tn_tensor *tn_session_output(const tn_session *session, int index)
{
    const tn_value *output = tn_graph_output(session->graph, index);
    return output ? session->values[output->id] : NULL;
}

const tn_tensor *tn_session_tensor(const tn_session *session, const tn_value *value)
{
    if (value->node->graph != session->graph || value->index < 0)
        return NULL;
    const tn_tensor *tensor =
        session->feeds[value->id] ? session->feeds[value->id] : session->values[value->id];
    return tensor && tn_is_data(tensor) ? tensor : NULL;
}

double tn_session_seconds(const tn_session *session, const tn_node *node)
{
    const tn_instruction *instruction = session->executor && node->graph == session->graph
                                            ? session->executor->instruction_of[node->id]
                                            : NULL;
    return instruction ? instruction->seconds : 0;
}

tn_placement tn_session_placement(const tn_session *session)
{
    return session->runtime->placement;
}
