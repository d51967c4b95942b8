/* Running a model. */
#include "api/context.h"
#include "exec/executor.h"
#include "verify/inputs.h"

struct tn_session {
    tn_executor *executor;
    const tn_inference *inference;
    tn_run_options options;
    bool has_all_inputs;
};

static tn_status feed(tn_session *session, const char *name, const tn_tensor *tensor)
{
    tn_value *input;
    TN_TRY(tn_find_input(session->executor->graph, name, &input));
    return tn_executor_feed(session->executor, input, tensor);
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
    tn_value **outputs = TN_ARRAY(runtime->arena, tn_value *, graph->outlets.count);
    for (int i = 0; i < graph->outlets.count; i++)
        outputs[i] = tn_graph_output(graph, i);

    tn_session *session = TN_NEW(runtime->arena, tn_session);
    *session = (tn_session){.inference = inference,
                            .options = tn_with_feed_set(runtime->arena, options, 0)};
    tn_input_range *ranges =
        TN_DUP(runtime->arena, tn_input_range, options->ranges, options->range_count);
    for (int i = 0; i < options->range_count; i++)
        ranges[i].name = tn_strdup(runtime->arena, ranges[i].name);
    session->options.ranges = ranges;
    TN_TRY(tn_executor_new(runtime, graph,
                           tn_strdup(runtime->arena, options->device ? options->device : TN_CPU),
                           outputs, graph->outlets.count, &session->executor));
    session->executor->profiles = options->profile;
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
        tn_arena_free(session->executor->runtime->arena);
}

tn_status tn_session_feed(tn_session *session, const char *input, const tn_tensor *tensor)
{
    TN_GUARDED(feed(session, input, tensor));
}

static tn_status check_none_forgotten(const tn_session *session)
{
    const tn_executor *executor = session->executor;
    tn_text names = {executor->runtime->arena};
    int count = 0;
    for (int i = 0; i < executor->inputs.count; i++) {
        const tn_value *input = tn_output(executor->inputs.at[i], 0);
        if (!executor->feeds[input->id] && !tn_input(input->node, 0) && !input->is_optional &&
            !tn_has_range(&session->options, input))
            tn_text_printf(&names, "%s'%s'", count++ ? ", " : "", tn_value_stem(input));
    }
    return count == 0
               ? TN_OK
               : tn_fail(TN_NOT_FOUND,
                         count == 1 ? "the input %s has no feed" : "the inputs %s have no feeds",
                         tn_text_string(&names));
}

static tn_status generate_missing_inputs(tn_session *session)
{
    tn_executor *executor = session->executor;
    tn_arena *arena = executor->runtime->arena;
    TN_TRY(session->options.requires_feeds ? check_none_forgotten(session) : TN_OK);
    tn_feeds fed = {0};
    for (int i = 0; i < executor->graph->inputs.count; i++) {
        const tn_value *input = tn_graph_input(executor->graph, i);
        if (executor->feeds[input->id])
            TN_PUSH(arena, fed, (tn_named_tensor){input->name, executor->feeds[input->id]});
    }
    tn_run_options options = session->options;
    options.feeds = fed.at;
    options.feed_count = fed.count;
    tn_input_set set;
    tn_input_spec spec = {&options, .omits_optionals = true, .pool = executor->runtime->pool};
    TN_TRY(tn_generate_inputs(arena, session->inference, &executor->inputs, &spec, &set));
    for (int i = fed.count; i < set.feeds.count; i++) {
        TN_TRY(feed(session, set.feeds.at[i].name, set.feeds.at[i].tensor));
        tn_release(set.feeds.at[i].tensor);
    }
    session->has_all_inputs = true;
    return TN_OK;
}

/* An output may be a constant, which the caller could not safely bring into memory. */
static void bring_in(const tn_tensor *output)
{
    tn_tensor_data(output);
    for (int64_t i = 0; i < tn_collection_count(output); i++)
        bring_in(tn_collection_item(output, i));
}

static tn_status run(tn_session *session)
{
    if (!session->has_all_inputs)
        TN_TRY(generate_missing_inputs(session));
    TN_TRY(tn_executor_run(session->executor));
    for (int i = 0; i < session->executor->graph->outlets.count; i++)
        if (tn_is_data(tn_session_output(session, i)))
            bring_in(tn_session_output(session, i));
    return TN_OK;
}

tn_status tn_session_run(tn_session *session)
{
    TN_GUARDED(run(session));
}

const tn_tensor *tn_session_output(const tn_session *session, int index)
{
    const tn_value *output = tn_graph_output(session->executor->graph, index);
    return output ? tn_executor_fetch(session->executor, output) : NULL;
}

double tn_session_seconds(const tn_session *session, const tn_node *node)
{
    const tn_instruction *instruction = node->graph == session->executor->graph
                                            ? session->executor->instruction_of[node->id]
                                            : NULL;
    return instruction ? instruction->seconds : 0;
}

tn_placement tn_session_placement(const tn_session *session)
{
    return session->executor->runtime->placement;
}
