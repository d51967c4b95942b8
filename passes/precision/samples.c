/* Runs of the model as it is, and of conversions. */
#include <math.h>

#include "passes/precision/plan.h"
#include "verify/precision/conversion.h"

static void note_magnitudes(tn_planned_value *v, const tn_tensor *tensor)
{
    v->was_seen = true;
    float largest = tn_tensor_largest(tensor);
    if (largest < TN_LEAST_MASK) {
        v->largest = fmaxf(v->largest, largest);
        v->largest_unmasked = fmaxf(v->largest_unmasked, largest);
        return;
    }
    float x[1024];
    for (int64_t first = 0; first < tensor->count; first += TN_COUNT(x)) {
        int64_t count = tn_min(TN_COUNT(x), tensor->count - first);
        tn_tensor_read(tensor, first, count, x);
        for (int64_t i = 0; i < count; i++) {
            float size = isfinite(x[i]) ? fabsf(x[i]) : 0;
            v->largest = fmaxf(v->largest, size);
            v->largest_unmasked = fmaxf(v->largest_unmasked, size < TN_LEAST_MASK ? size : 0);
        }
    }
}

static tn_status watch(void *plan, const tn_value *value, const tn_tensor *tensor)
{
    ((tn_precision_plan *)plan)->tensors_seen++;
    tn_planned_value *v = tensor->dtype == TN_FLOAT32 ? tn_value_in_plan(plan, value) : NULL;
    if (v && !(v->was_seen && value->desc.constant))
        note_magnitudes(v, tensor);
    return TN_OK;
}

static tn_status load(const tn_precision_plan *plan, tn_arena *arena, tn_graph *graph,
                      tn_program *program)
{
    tn_values fetches = {0};
    for (int i = 0; i < graph->outlets.count; i++)
        if (tn_graph_output(graph, i)->node->kind != TN_INPUT)
            TN_PUSH(arena, fetches, tn_graph_output(graph, i));
    return tn_load_program(arena, plan->rw->runner, graph, fetches, program);
}

/* A language model's largest numbers are at its special and its commonest tokens. Those mostly have
 * the first ids, which a draw hardly meets. */
static void put_special_tokens(const tn_graph *graph, const tn_input_spec *spec, tn_input_set *set)
{
    enum { FIRST_IDS = 16, SPACING = 2 };
    for (int k = spec->options->feed_count; k < set->feeds.count; k++) {
        const tn_tensor *ids = set->feeds.at[k].tensor;
        bool are_tokens =
            tn_dtype_in(ids->dtype, TN_INDICES) &&
            tn_usage_of(&set->sizes, tn_lookup_value(graph, set->feeds.at[k].name)).is_index;
        double largest = 0;
        for (int64_t i = 0; are_tokens && i < ids->count; i++)
            largest = fmax(largest, tn_tensor_real(ids, i));
        for (int64_t i = 0; largest >= FIRST_IDS && i < ids->count; i += SPACING)
            tn_convert(ids->dtype, (char *)ids->data + i * (int64_t)tn_dtype_size(ids->dtype),
                       TN_INT64, &(int64_t){i / SPACING % FIRST_IDS}, 1);
    }
}

/* `guess` is for inputs without a rank. TN_NOT_FOUND if there is no such guess. */
static tn_status take_sample(tn_precision_plan *plan, const tn_program *program,
                             const tn_input_spec *spec, int guess, tn_input_set *set)
{
    tn_nodes inputs = {0};
    for (int i = 0; i < program->nodes.count; i++)
        if (program->nodes.at[i]->kind == TN_INPUT)
            TN_PUSH(plan->arena, inputs, program->nodes.at[i]);
    const tn_inference *inference = plan->rw->inference;
    tn_status status = tn_guess_ranks(plan->arena, spec->options, guess, &inference, &inputs);
    TN_TRY(status == TN_NOT_FOUND && guess == 0 ? TN_OK : status);
    TN_TRY(tn_generate_inputs(plan->arena, inference, &inputs, spec, set));
    if (spec->round > 0)
        put_special_tokens(program->graph, spec, set);
    tn_sample sample = {
        {set->feeds, spec->options->max_iterations, spec->pool, .hooks_bodies = true},
        TN_ARRAY(plan->arena, const tn_tensor *, program->fetches.count)};
    TN_TRY(program->runner->run_perturbed(program->state, &sample.request, watch, plan,
                                          sample.outputs));
    for (int i = 0; i < set->feeds.count; i++)
        watch(plan, tn_lookup_value(program->graph, set->feeds.at[i].name),
              set->feeds.at[i].tensor);
    /* In halves a loop may never end. It had fewer iterations than there were tensors. */
    sample.request.max_iterations = 2 * plan->tensors_seen;
    TN_PUSH(plan->arena, plan->samples, sample);
    plan->is_drawn |= set->is_generated;
    return TN_OK;
}

/* What is drawn gets a second run, with other sizes, the opposite flags and special tokens. */
static tn_status sample_feed_set(tn_precision_plan *plan, const tn_program *program,
                                 const tn_run_options *options)
{
    static const tn_input_mode modes[] = {TN_INPUTS_USUAL, TN_INPUTS_POSITIVE, TN_INPUTS_COUNT};
    tn_input_spec spec = {options, .count = 2, .pool = plan->rw->pool};
    tn_input_set first = {0};
    tn_status status = TN_INVALID;
    int guess = 0;
    for (int i = 0; status == TN_INVALID || status == TN_INFERSHAPE_FAILED; i++) {
        spec.mode = modes[i % TN_COUNT(modes)];
        guess = i / TN_COUNT(modes);
        status = take_sample(plan, program, &spec, guess, &first);
    }
    if (status == TN_NOT_FOUND)
        return TN_INVALID; /* With the last run's message. */
    if (status != TN_OK || !first.is_generated)
        return status;
    spec.round = 1;
    spec.hint = tn_hint_for(TN_OTHER_SIZES, &first.sizes);
    spec.hint.spreads = true;
    status = take_sample(plan, program, &spec, guess, &(tn_input_set){0});
    return status == TN_INVALID || status == TN_UNSUPPORTED ? TN_OK : status;
}

tn_status tn_take_samples(tn_precision_plan *plan)
{
    const tn_optimise_options *own = &plan->rw->options;
    tn_run_options given = own->calibration   ? *own->calibration
                           : own->verify_each ? *own->verify_each
                                              : (tn_run_options){0};
    given.seed++; /* So the check draws other inputs than those that the choice was made for. */
    TN_TRY(tn_check_feeds_and_ranges(plan->arena, plan->rw->model->graph, &given));
    TN_TRY(load(plan, plan->arena, plan->rw->model->graph, &plan->exact));
    for (int i = 0; i < tn_feed_set_count(&given); i++) {
        tn_run_options options = tn_with_feed_set(plan->arena, &given, i);
        TN_TRY(sample_feed_set(plan, &plan->exact, &options));
    }
    for (int i = 0; i < plan->floats.count; i++) {
        const tn_value *value = plan->floats.at[i]->value,
                       *fallback = value->node->kind == TN_INPUT ? tn_input(value->node, 0) : NULL;
        const tn_tensor *constant = (fallback ? fallback : value)->desc.constant;
        if (constant)
            watch(plan, value, constant);
    }
    return TN_OK;
}

static void compare_output(const tn_precision_plan *plan, const tn_sample *sample, int index,
                           const tn_tensor *actual, tn_trial *trial)
{
    const tn_tensor *exact = sample->outputs[index];
    tn_moments m = tn_moments_of((tn_coded_tensor){exact}, (tn_coded_tensor){actual});
    double excess = tn_excess_of(&m, (tn_grain){plan->allowed_error});
    if (!m.is_known) {
        tn_difference d =
            tn_compare(exact, actual, (tn_tolerance){true, .rtol = plan->allowed_error});
        excess = d.other_type ? INFINITY : d.error;
    }
    if (excess > trial->excess)
        *trial = (tn_trial){excess, trial->error, sample, plan->exact.fetches.at[index]};
    trial->error = fmax(trial->error, m.aa > 0 && !m.is_discrete ? sqrt(m.noise / m.aa) : 0);
}

/* A converted copy of the model. */
typedef struct candidate {
    tn_precision_plan *plan;
    tn_arena *arena;
    tn_nodes nodes; /* By the index in the plan. */
    tn_map planned; /* By those. */
    tn_program program;
    const tn_tensor **outputs;
} candidate;

static tn_status run_candidate(candidate *c, const bool *is_half, tn_trial *trial)
{
    tn_precision_plan *plan = c->plan;
    tn_model *copy = tn_model_like(c->arena, plan->rw->model);
    tn_graph_copy(copy->graph, plan->rw->model->graph);
    c->nodes = tn_list_all_nodes(c->arena, copy->graph);
    TN_TRY(tn_convert_graph(plan, is_half, copy->graph, &(int){0}));
    TN_TRY(tn_infer_graph(tn_inference_new(c->arena, copy, plan->rw->inference->evaluator),
                          copy->graph));
    TN_TRY(load(plan, c->arena, copy->graph, &c->program));
    c->outputs = TN_ARRAY(c->arena, const tn_tensor *, c->program.fetches.count);
    /* A search starts with the sample that was worst, and one failure is enough. */
    const tn_sample *hardest = plan->traced_sample;
    for (int k = 0; k < plan->samples.count && !(hardest && trial->excess > 1); k++) {
        const tn_sample *s =
            &plan->samples
                 .at[(k + (hardest ? hardest - plan->samples.at : 0)) % plan->samples.count];
        tn_status status = tn_run_program(&c->program, &s->request, c->outputs);
        *trial = status == TN_OK ? *trial : (tn_trial){.worst_sample = s};
        TN_TRY(status);
        for (int i = 0; i < c->program.fetches.count; i++)
            compare_output(plan, s, i, c->outputs[i], trial);
        tn_release_results(&c->program, c->outputs);
    }
    return TN_OK;
}

static tn_status trace_sample(candidate *c, const tn_sample *sample)
{
    tn_precision_plan *plan = c->plan;
    const tn_program *exact = &plan->exact;
    if (plan->traced_sample == sample)
        return TN_OK;
    plan->traced_sample = sample;
    tn_forget_traces(plan);
    for (int i = 0; i < plan->floats.count; i++)
        if (plan->floats.at[i]->value->node->kind == TN_CONST && plan->floats.at[i]->literal)
            tn_trace_exact(plan, plan->floats.at[i]->value, plan->floats.at[i]->literal);
    for (int i = 0; i < sample->request.feeds.count; i++)
        tn_trace_exact(plan, tn_lookup_value(exact->graph, sample->request.feeds.at[i].name),
                       sample->request.feeds.at[i].tensor);
    TN_TRY(exact->runner->run_perturbed(exact->state, &sample->request, tn_trace_exact, plan,
                                        c->outputs));
    tn_release_results(exact, c->outputs);
    return TN_OK;
}

static tn_status watch_candidate(void *context, const tn_value *value, const tn_tensor *tensor)
{
    const candidate *c = context;
    tn_planned_node *n =
        tn_map_get_bytes(&c->planned, (const void *)&value->node, sizeof(const tn_node *));
    if (n)
        tn_trace_converted(&n->outputs[value->index], tensor);
    return TN_OK;
}

static bool is_fault_of_graph(tn_status status)
{
    return status == TN_INVALID || status == TN_UNSUPPORTED || status == TN_INFERSHAPE_FAILED;
}

/* A run that fails has shown its tensors up to there. */
static tn_status find_blame(candidate *c, const bool *is_half, const tn_trial *trial)
{
    TN_TRY(trace_sample(c, trial->worst_sample));
    c->planned.expected = c->nodes.count;
    for (int i = 0; i < c->nodes.count; i++)
        *tn_map_slot_bytes(c->arena, &c->planned, (const void *)&c->nodes.at[i],
                           sizeof(const tn_node *)) = &c->plan->nodes[i];
    tn_status status = c->program.runner->run_perturbed(
        c->program.state, &trial->worst_sample->request, watch_candidate, c, c->outputs);
    if (status == TN_OK)
        tn_release_results(&c->program, c->outputs);
    tn_share_out_blame(c->plan, is_half, trial->worst_output);
    return is_fault_of_graph(status) ? TN_OK : status;
}

tn_status tn_try_conversion(tn_precision_plan *plan, const bool *is_half, double most_to_blame,
                            tn_trial *trial)
{
    candidate c = {plan, tn_arena_new(plan->arena)};
    *trial = (tn_trial){0};
    tn_status status = run_candidate(&c, is_half, trial);
    if (is_fault_of_graph(status)) {
        trial->excess = trial->error = INFINITY;
        status = TN_OK;
    }
    if (status == TN_OK && trial->excess > 1 && trial->excess <= most_to_blame &&
        trial->worst_sample)
        status = find_blame(&c, is_half, trial);
    tn_arena_free(c.arena);
    return status;
}
