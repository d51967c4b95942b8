/* The values of a test case's tensors. */
#include "api/reduce/shrink.h"
#include "api/runtimes.h"
#include "verify/inputs.h"

static void ignore_refusal(void *observer, const tn_node *node)
{
}

tn_run_options tn_options_for(tn_arena *arena, const tn_run_options *run, tn_candidate c)
{
    tn_run_options options = *run;
    TN_VEC(tn_input_range) ranges = {0};
    for (int i = 0; i < run->range_count; i++)
        if (tn_lookup_value(c.model->graph, run->ranges[i].name))
            TN_PUSH(arena, ranges, run->ranges[i]);
    options.ranges = ranges.at;
    options.range_count = ranges.count;
    options.feeds = c.feeds;
    options.feed_count = c.feed_count;
    options.feed_set_count = 0;
    return options;
}

/* Only tensors can be saved as feeds. */
static tn_nodes drawable_inputs(tn_arena *arena, const tn_graph *graph)
{
    tn_nodes inputs = {0};
    for (int i = 0; i < graph->inputs.count; i++) {
        const tn_value *input = tn_graph_input(graph, i);
        if (input->desc.shape.rank >= 0 &&
            tn_dtype_in(input->desc.dtype, TN_NUMBERS | TN_ONLY(TN_STRING)))
            TN_PUSH(arena, inputs, input->node);
    }
    return inputs;
}

void tn_draw_missing_feeds(const tn_run_options *run, tn_candidate *c)
{
    tn_model *model = c->model;
    if (c->feed_count == model->graph->inputs.count)
        return;
    tn_runtime *runtime = tn_runtime_for(model, 1);
    tn_inference *inference = tn_inference_new(runtime->arena, model, tn_evaluator_on(runtime));
    inference->on_refusal = ignore_refusal;
    tn_run_options options = tn_options_for(runtime->arena, run, *c);
    tn_nodes inputs = drawable_inputs(runtime->arena, model->graph);
    tn_input_spec spec = {&options, .omits_optionals = true, .pool = runtime->pool};
    tn_input_set set;
    if (tn_infer_graph(inference, model->graph) == TN_OK &&
        tn_generate_inputs(runtime->arena, inference, &inputs, &spec, &set) == TN_OK) {
        tn_feeds feeds = {0};
        for (int i = 0; i < set.feeds.count; i++) {
            tn_named_tensor feed = set.feeds.at[i];
            if (i >= c->feed_count && tn_dtype_in(feed.tensor->dtype, TN_HANDLES))
                continue;
            feed.tensor =
                i < c->feed_count ? feed.tensor : tn_tensor_copy(model->arena, feed.tensor);
            TN_PUSH(model->arena, feeds, feed);
        }
        *c = (tn_candidate){model, feeds.at, feeds.count};
    }
    tn_arena_free(runtime->arena);
}

static tn_status compute_with(const tn_runtime_spec *spec, const tn_run_options *run,
                              tn_candidate c, tn_values fetches, const tn_tensor **tensors)
{
    tn_runtime *runtime = tn_runtime_with(c.model, run);
    const tn_tensor **results = TN_ARRAY(runtime->arena, const tn_tensor *, fetches.count);
    tn_run_request request = {
        {(tn_named_tensor *)c.feeds, c.feed_count}, run->max_iterations, runtime->pool};
    tn_incident incident = {c.model->graph};
    const tn_runner *runner;
    tn_program program;
    tn_status status = tn_choose_runner(runtime, spec, NULL, run->threads, &incident, &runner);
    if (status == TN_OK)
        status = tn_load_program(runtime->arena, runner, c.model->graph, fetches, &program);
    if (status == TN_OK)
        status = tn_run_program(&program, &request, results);
    for (int i = 0; status == TN_OK && tensors && i < fetches.count; i++)
        if (!tn_dtype_in(results[i]->dtype, TN_HANDLES))
            tensors[i] = tn_tensor_copy(c.model->arena, results[i]);
    tn_arena_free(runtime->arena);
    return status;
}

/* tenon's own kernels load fastest, but may lack an op. */
tn_status tn_compute_values(const tn_run_options *run, tn_candidate c, tn_values fetches,
                            const tn_tensor **tensors)
{
    const tn_runtime_spec *others[] = {run->runtime, run->second_runtime};
    tn_status status = compute_with(NULL, run, c, fetches, tensors);
    for (int i = 0; i < TN_COUNT(others) && status == TN_UNSUPPORTED; i++)
        if (!tn_is_own_runtime(others[i]))
            status = compute_with(others[i], run, c, fetches, tensors);
    return status;
}

bool tn_candidate_runs(const tn_run_options *run, tn_candidate c)
{
    enum { MOST_ITERATIONS = 10000 };
    tn_run_options brief = *run;
    brief.max_iterations = MOST_ITERATIONS;
    tn_values outputs = {0};
    for (int i = 0; i < c.model->graph->outlets.count; i++)
        TN_PUSH(c.model->arena, outputs, tn_graph_output(c.model->graph, i));
    return compute_with(NULL, &brief, c, outputs, NULL) == TN_OK;
}
