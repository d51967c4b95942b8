/* Looks for two sets of inputs on which the first graph runs, and gives the verdict. */
#include <math.h>

#include "exec/verifier.h"

/* A window is a few nodes, so its rounding is within this many units in the last place, or that
 * many times the root of the length of its longest sum. */
enum { WINDOW_ULPS = 200, SUM_ULPS = 6 };

/* The reason is the error's message. */
static tn_status conclude(const tn_verifier *v, tn_verdict verdict)
{
    v->result->verdict = verdict;
    v->result->reason = tn_strdup(v->trial->inference->model->arena, tn_error());
    return TN_OK;
}

static double window_ulps(const tn_node *node)
{
    const tn_value *weights =
        node->kind == TN_CONV || node->kind == TN_MATMUL ? tn_input(node, 1) : NULL;
    double count = 1, widest = 1;
    for (int i = 0; weights && i < weights->desc.shape.rank; i++) {
        tn_dim size = weights->desc.shape.dims[i];
        count *= tn_dim_is_number(size) ? (double)size : 1;
        widest = fmax(widest, tn_dim_is_number(size) ? (double)size : 1);
    }
    return fmax(WINDOW_ULPS, SUM_ULPS * sqrt(fmax(widest, count / widest)));
}

/* An output is no more exact than the coarsest dtype on the way to it. In a window, a Cast's
 * rounding is what the Cast is for. */
static double coarsest_rtol(const tn_graph *graph, bool is_window)
{
    double rtol = 0;
    TN_EACH_NODE (node, graph) {
        for (int i = 0; i < node->outputs.count && !node->unneeded; i++) {
            const tn_value *value = node->outputs.at[i];
            tn_dtype dtype = value->desc.dtype;
            double tight = is_window ? window_ulps(node) * tn_dtype_info(dtype)->epsilon : INFINITY;
            bool counts = value->output_count > 0 ||
                          (!value->desc.constant && !(is_window && node->kind == TN_CAST));
            rtol = counts ? fmax(rtol, fmin(tn_default_rtol(dtype), tight)) : rtol;
        }
    }
    return rtol;
}

static tn_status plan_both(tn_verifier *v)
{
    const tn_trial *t = v->trial;
    tn_graph *first = t->inference->model->graph;
    const char *device = t->options->device ? t->options->device : TN_CPU,
               *second_device = t->options->second_device ? t->options->second_device : device;
    for (int i = 0; i < tn_graph_output_count(first); i++) {
        tn_value *output = tn_graph_output(first, i), *namesake = tn_graph_output(t->second, i);
        if (!t->is_window && tn_graph_find_value(t->second, output->name, &namesake) != TN_OK) {
            tn_locate_error("the second model lacks an output");
            return conclude(v, TN_FAILED);
        }
        TN_PUSH(v->arena, v->outputs, output);
        TN_PUSH(v->arena, v->namesakes, namesake);
    }
    tn_status status = v->outputs.count == 0
                           ? tn_fail(TN_UNSUPPORTED, "the first model has no outputs")
                           : tn_executor_new(t->runtime, first, device, v->outputs.at,
                                             v->outputs.count, &v->first);
    if (status == TN_OK)
        status = tn_executor_new(t->runtime, t->second, second_device, v->namesakes.at,
                                 v->namesakes.count, &v->second);
    return status == TN_UNSUPPORTED ? conclude(v, TN_UNVERIFIED) : status;
}

/* The second graph may read an input that the first has but does not need. */
static tn_nodes inputs_of_both(const tn_verifier *v)
{
    tn_nodes inputs = {0};
    for (int i = 0; i < v->first->inputs.count; i++)
        TN_PUSH(v->arena, inputs, v->first->inputs.at[i]);
    for (int i = 0; i < v->second->inputs.count; i++) {
        const tn_value *own =
            tn_lookup_value(v->first->graph, tn_output(v->second->inputs.at[i], 0)->name);
        if (own && own->node->kind == TN_INPUT && !v->first->step_of[own->node->id])
            TN_PUSH(v->arena, inputs, own->node);
    }
    return inputs;
}

tn_size_hint tn_hint_for(int set, const tn_sizes *first)
{
    return set == TN_LEAST_SIZES ? (tn_size_hint){{1, 1, 1}}
                                 : (tn_size_hint){.earlier = first, .times = 1, .plus = 1};
}

typedef struct attempt {
    tn_style style;
    tn_size_hint hint;
} attempt;

/* Inference does not know what a branch or a loop demands of sizes, nor what any op demands of
 * elements. So inputs that the graph refuses are followed by those of other common kinds. */
static const attempt first_attempts[] = {
    {TN_DRAW_USUAL},
    {TN_DRAW_POSITIVE},
    {TN_DRAW_USUAL, {{[TN_IN_MIDDLE] = 32, [TN_AT_END] = 32}}},
    {TN_DRAW_USUAL, {{[TN_IN_MIDDLE] = 1, [TN_AT_END] = 256}}},
    {TN_DRAW_USUAL, {{[TN_IN_MIDDLE] = 1, [TN_AT_END] = 512}}},
    {TN_DRAW_USUAL, {{[TN_IN_MIDDLE] = 32, [TN_AT_END] = 3}}},
    {TN_DRAW_POSITIVE, {{1, 1, 1}}},
};

/* If no attempt runs, the first one's message stands. */
static tn_status try_attempts(tn_verifier *v, tn_drawing how, const attempt *attempts, int count,
                              tn_style *style, tn_finding *finding)
{
    const char *reason = NULL;
    for (int i = 0; i < count; i++) {
        how.style = v->trial->is_window && attempts[i].style == TN_DRAW_USUAL ? TN_DRAW_WIDE
                                                                              : attempts[i].style;
        how.hint = attempts[i].hint;
        *style = attempts[i].style;
        TN_TRY(tn_try_sample(v, how, finding));
        if (!tn_may_do_better(*finding))
            return TN_OK;
        reason = reason ? reason : tn_strdup(v->arena, tn_error());
        bool has_elements = v->latest.drawn > 0, has_sizes = v->latest.has_free_sizes;
        if (*finding == TN_NOT_DRAWN || !(has_sizes || (has_elements && i == 0)))
            break;
    }
    tn_set_error("%s", reason);
    return TN_OK;
}

static tn_drawing drawing_for(const tn_verifier *v, int set)
{
    const tn_trial *t = v->trial;
    return (tn_drawing){
        .round = set, .sizes = t->sizes ? &t->sizes[set] : NULL, .varies_defaults = t->is_window};
}

static tn_status try_first(tn_verifier *v, tn_style *style, tn_finding *finding)
{
    return try_attempts(v, drawing_for(v, TN_FIRST_SIZES), first_attempts, TN_COUNT(first_attempts),
                        style, finding);
}

static tn_status try_ranks(tn_verifier *v, tn_style *style, tn_finding *finding)
{
    const char *reason = tn_strdup(v->arena, tn_error());
    const tn_nodes inputs = v->inputs;
    for (int guess = 0; tn_may_do_better(*finding); guess++) {
        v->inference = v->trial->inference;
        v->inputs = inputs;
        tn_status status =
            tn_guess_ranks(v->arena, v->trial->options, guess, &v->inference, &v->inputs);
        if (status == TN_NOT_FOUND)
            break;
        TN_TRY(status == TN_OK ? try_first(v, style, finding) : TN_OK);
    }
    if (tn_may_do_better(*finding))
        tn_set_error("%s", reason);
    return TN_OK;
}

/* The last attempt has the first sizes again, and so only other flags and numbers. */
static tn_status try_second(tn_verifier *v, tn_style style, tn_finding *finding)
{
    const tn_sizes *first = &v->basis.sizes;
    const attempt attempts[] = {{style, tn_hint_for(TN_OTHER_SIZES, first)},
                                {style, {.earlier = first, .times = 2}},
                                {style, {.earlier = first, .times = 1}}};
    TN_TRY(try_attempts(v, drawing_for(v, TN_OTHER_SIZES), attempts, TN_COUNT(attempts), &style,
                        finding));
    bool is_same = v->basis.has_free_sizes && v->latest.sizes.count == first->count;
    for (int i = 0; is_same && i < first->count; i++)
        is_same = v->latest.sizes.at[i].size == first->at[i].size;
    if (tn_may_do_better(*finding) || is_same)
        v->result->warning = is_same || !v->basis.has_flags
                                 ? "only one set of sizes was found at which the first model runs"
                                 : "the first model does not run with its flags the other way";
    return TN_OK;
}

static tn_status list_errors(tn_verifier *v)
{
    const char *reason = tn_strdup(v->arena, tn_error());
    if (v->trial->each_tensor.observe)
        TN_TRY(tn_find_divergence(v, NULL, v->trial->each_tensor, &(const tn_value *){NULL}));
    tn_set_error("%s", reason);
    return TN_OK;
}

static tn_status try_samples(tn_verifier *v, tn_finding *finding)
{
    tn_style style;
    TN_TRY(try_first(v, &style, finding));
    TN_TRY(*finding == TN_NOT_DRAWN ? try_ranks(v, &style, finding) : TN_OK);
    v->basis = v->latest;
    if (*finding == TN_AGREE && (v->basis.has_symbols || v->basis.has_flags)) {
        TN_TRY(try_second(v, style, finding));
        *finding = tn_may_do_better(*finding) ? TN_AGREE : *finding;
    }
    TN_TRY(*finding == TN_AGREE && v->trial->probing != TN_PROBE_NEVER ? tn_probe(v, finding)
                                                                       : TN_OK);
    if (!v->trial->each_tensor.observe || v->result->samples == 0)
        return TN_OK;
    if (*finding == TN_AGREE) { /* The table is about ordinary inputs. */
        v->leniency = TN_NEAR_OVERFLOW;
        v->trial->runtime->max_iterations = v->trial->options->max_iterations;
        TN_TRY(tn_try_sample(v, (tn_drawing){.style = style, .sizes = &v->basis.sizes}, finding));
        v->result->samples--;
    }
    return *finding == TN_AGREE || v->result->first_divergence || *finding == TN_NOISY
               ? list_errors(v)
               : TN_OK;
}

static tn_status verify(tn_verifier *v)
{
    TN_TRY(plan_both(v));
    if (!v->second || !v->first || v->result->reason)
        return TN_OK;
    tn_finding finding;
    v->inputs = inputs_of_both(v);
    TN_TRY(try_samples(v, &finding));
    tn_release_runs(v);
    if (v->trial->finding)
        *v->trial->finding = v->handle ? TN_NOT_DRAWN : finding;
    if (finding != TN_AGREE)
        return conclude(v, finding == TN_DIFFER ? TN_FAILED : TN_UNVERIFIED);
    if (v->handle) {
        tn_set_error("the output '%s' is a list or a variable, which tenon does not compare",
                     v->handle->name);
        return conclude(v, TN_UNVERIFIED);
    }
    if (!v->saw_variety || v->saw_nan)
        v->result->warning = v->saw_nan ? "an output is all NaN"
                                        : "every output is empty or holds one repeated value";
    return TN_OK;
}

static tn_status verify_guarded(tn_verifier *v)
{
    TN_GUARDED(verify(v));
}

tn_status tn_verify_graphs(const tn_trial *trial, tn_verification *verification)
{
    tn_verifier v = {trial->runtime->arena,
                     trial,
                     verification,
                     .inference = trial->inference,
                     .tolerance = trial->tolerance,
                     .leniency = TN_NEAR_OVERFLOW};
    *verification = (tn_verification){TN_PASSED};
    trial->runtime->is_brief = true;
    if (!v.tolerance.has_rtol)
        v.tolerance.rtol = coarsest_rtol(trial->inference->model->graph, trial->is_window);
    v.tolerance.has_rtol |= v.tolerance.rtol > 0;
    tn_status status = verify_guarded(&v);
    if (status != TN_NO_MEMORY)
        return status;
    *verification =
        (tn_verification){TN_UNVERIFIED, "there is not enough memory to run the models"};
    return TN_OK;
}

const char *tn_verdict_name(tn_verdict verdict)
{
    return verdict == TN_PASSED ? "passed" : verdict == TN_FAILED ? "failed" : "unverified";
}
