/* Loads both graphs, has each set of feeds tested, and gives the verdict. */
#include <float.h>
#include <math.h>

#include "verify/verifier.h"

/* A window is a few nodes, so its rounding is within max(200, 6 * sqrt(n)) units in the last place,
 * where n is the length of its longest sum. */
enum { WINDOW_ULPS = 200, SUM_ULPS = 6 };

/* The reason is the error's message. */
static tn_status conclude(const tn_verifier *v, tn_verdict verdict)
{
    v->result->verdict = verdict;
    v->result->reason = tn_strdup(v->comparison->inference->model->arena, tn_error());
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

/* A fused norm holds its epsilon in a float32 attribute, whatever it computes in. */
static double default_rtol(const tn_comparison *t)
{
    double rtol = coarsest_rtol(t->inference->model->graph, t->is_window);
    return rtol > 0 && tn_may_have(t->second, TN_LAYER_NORM) ? fmax(rtol, FLT_EPSILON) : rtol;
}

/* A GraphDef's Placeholder that nothing reads is an output, and may be of a type that cannot be
 * drawn. If the second graph passes it on too, there is nothing to compare. */
static bool is_idle_input(const tn_value *output, const tn_value *counterpart)
{
    return output->node->kind == TN_INPUT && counterpart->node->kind == TN_INPUT &&
           !tn_input(output->node, 0) && !tn_input(counterpart->node, 0) &&
           output->desc.dtype == counterpart->desc.dtype &&
           (output->desc.shape.rank < 0 || tn_dtype_in(output->desc.dtype, TN_HANDLES));
}

/* Fails if the second graph lacks one. */
static tn_status pair_outputs(tn_verifier *v)
{
    const tn_comparison *t = v->comparison;
    tn_graph *first = t->inference->model->graph;
    for (int i = 0, count = tn_graph_output_count(first); i < count; i++) {
        tn_value *output = tn_graph_output(first, i), *counterpart = tn_graph_output(t->second, i);
        if (!t->is_window)
            TN_TRY_AT(tn_graph_find_value(t->second, output->name, &counterpart),
                      "the second model lacks an output");
        if (!t->is_window && is_idle_input(output, counterpart) &&
            (v->outputs.count > 0 || i + 1 < count))
            continue;
        TN_PUSH(v->arena, v->outputs, output);
        TN_PUSH(v->arena, v->counterparts, counterpart);
    }
    return TN_OK;
}

static tn_status load_both(tn_verifier *v)
{
    const tn_comparison *t = v->comparison;
    TN_TRY(tn_load_program(v->arena, t->runners[TN_FIRST], t->inference->model->graph, v->outputs,
                           &v->programs[TN_FIRST]));
    const tn_runner *runner = t->runners[TN_SECOND];
    TN_TRY(tn_load_program(v->arena, runner, t->second, v->counterparts, &v->programs[TN_SECOND]));
    if (!t->is_window && runner == t->runners[TN_FIRST] && runner->pair)
        v->pair = runner->pair(v->programs[TN_FIRST].state, v->programs[TN_SECOND].state);
    return TN_OK;
}

/* The second graph may read an input that the first has but does not need. */
static tn_nodes inputs_of_both(const tn_verifier *v)
{
    const tn_program *first = &v->programs[TN_FIRST], *second = &v->programs[TN_SECOND];
    tn_nodes inputs = {0};
    for (int i = 0; i < first->nodes.count; i++)
        if (first->nodes.at[i]->kind == TN_INPUT)
            TN_PUSH(v->arena, inputs, first->nodes.at[i]);
    for (int i = 0; i < second->nodes.count; i++) {
        const tn_node *node = second->nodes.at[i];
        const tn_value *own =
            node->kind == TN_INPUT ? tn_lookup_value(first->graph, tn_output(node, 0)->name) : NULL;
        if (own && own->node->kind == TN_INPUT && !first->is_needed[own->node->id])
            TN_PUSH(v->arena, inputs, own->node);
    }
    return inputs;
}

static void keep_counterexample(const tn_verifier *v)
{
    tn_arena *arena = v->comparison->inference->model->arena;
    tn_feeds kept = {0};
    for (int i = 0; i < v->latest.feeds.count; i++)
        if (tn_dtype_in(v->latest.feeds.at[i].tensor->dtype, TN_HANDLES))
            return;
    for (int i = 0; i < v->latest.feeds.count; i++) {
        tn_named_tensor feed = v->latest.feeds.at[i];
        TN_PUSH(arena, kept,
                (tn_named_tensor){tn_strdup(arena, feed.name), tn_tensor_copy(arena, feed.tensor)});
    }
    v->result->counterexample = kept.at;
    v->result->counterexample_count = kept.count;
}

/* A difference in any set comes before what another one left open. */
static tn_status try_feed_sets(tn_verifier *v, const tn_run_options *all, tn_run_options *current,
                               tn_finding *finding)
{
    const char *reason = NULL;
    *finding = TN_AGREE;
    for (int set = 0; set < tn_feed_set_count(all) && *finding != TN_DIFFER; set++) {
        tn_finding own = TN_AGREE;
        *current = tn_with_feed_set(v->arena, all, set);
        v->inference = v->comparison->inference;
        v->inputs = inputs_of_both(v);
        tn_status status = tn_test_feed_set(v, set == tn_feed_set_count(all) - 1, &own);
        if (status != TN_OK || own != TN_AGREE)
            tn_locate_feed_set(all, set);
        TN_TRY(status);
        if (own == TN_DIFFER || (own != TN_AGREE && !reason)) {
            *finding = own;
            reason = tn_strdup(v->arena, tn_error());
        }
        if (own == TN_DIFFER && !v->comparison->is_window)
            keep_counterexample(v);
        tn_release_latest(v);
    }
    if (reason)
        tn_set_error("%s", reason);
    return TN_OK;
}

static bool is_always_empty(const tn_value *value)
{
    for (int i = 0; i < value->desc.shape.rank; i++)
        if (value->desc.shape.dims[i] == 0)
            return true;
    return false;
}

/* Outputs that agree show nothing if they are handles, empty or constant. */
static tn_finding check_coverage(const tn_verifier *v)
{
    const tn_value *empty = tn_unfilled_output(v);
    if (v->handle) {
        tn_set_error(
            "the output '%s' is a variable, or a list with gaps or with lists in it, which "
            "tenon does not compare",
            v->handle->name);
        return TN_NO_INPUTS;
    }
    if (empty && !v->saw_reals) {
        tn_set_error(
            "the output '%s' is empty on all inputs that were tried; give feeds, shapes or "
            "ranges that fill it",
            empty->name);
        return TN_EMPTY;
    }
    if (empty)
        v->result->warning =
            tn_format(v->comparison->inference->model->arena,
                      "the output '%s' is empty on all inputs that were tried", empty->name);
    else if (!v->saw_variety || v->saw_nan)
        v->result->warning = v->saw_nan ? "an output is all NaN"
                                        : "every output is empty or holds one repeated value";
    return TN_AGREE;
}

static tn_status run_graphs(tn_verifier *v, const tn_run_options *all, tn_run_options *current,
                            tn_finding *finding)
{
    tn_status status = load_both(v);
    *finding = TN_CANNOT_RUN;
    if (status != TN_OK)
        return status == TN_UNSUPPORTED ? TN_OK : status;
    v->is_filled = TN_ARRAY(v->arena, bool, v->outputs.count);
    for (int i = 0; i < v->outputs.count; i++)
        v->is_filled[i] = is_always_empty(v->outputs.at[i]);
    TN_TRY(try_feed_sets(v, all, current, finding));
    *finding = *finding == TN_AGREE ? check_coverage(v) : *finding;
    return TN_OK;
}

/* Where the runs say nothing, the sites may say all. But a tolerance that is given is a demand on
 * the outputs as they are, and a graph that amplifies rounding does so to any fault too small for a
 * sample. */
static bool passes_by_sites(const tn_verifier *v, tn_finding finding)
{
    tn_tolerance given = v->comparison->tolerance;
    bool is_noisy = finding == TN_NOISY;
    bool was_proved = is_noisy && v->comparison->options->was_proved && tn_is_on_own_kernels(v);
    if ((is_noisy && (given.has_rtol || given.has_atol)) ||
        !(was_proved || tn_rests_on_sites(v, is_noisy)))
        return false;
    *v->result = (tn_verification){
        TN_PASSED, .warning = tn_format(v->comparison->inference->model->arena,
                                        "no run of the whole models confirms it: %s", tn_error())};
    return true;
}

/* The verifier's comparison has `current` for its options. */
static tn_status verify(tn_verifier *v, const tn_run_options *all, tn_run_options *current)
{
    TN_TRY(tn_check_feeds_and_ranges(v->arena, v->comparison->inference->model->graph, all));
    if (pair_outputs(v) != TN_OK)
        return conclude(v, TN_FAILED);
    if (v->outputs.count == 0) {
        tn_set_error("the first model has no outputs");
        return conclude(v, TN_UNVERIFIED);
    }
    tn_finding finding;
    TN_TRY(run_graphs(v, all, current, &finding));
    if (finding > TN_DIFFER &&
        (passes_by_sites(v, finding) || (finding == TN_NOISY && tn_agree_when_widened(v, all))))
        finding = TN_AGREE;
    if (v->comparison->finding)
        *v->comparison->finding = finding;
    if (finding != TN_AGREE)
        conclude(v, finding == TN_DIFFER ? TN_FAILED : TN_UNVERIFIED);
    tn_report_sites(v);
    v->result->is_proved |= finding == TN_AGREE && all->was_proved;
    return TN_OK;
}

static tn_status verify_guarded(tn_verifier *v, const tn_run_options *all, tn_run_options *current)
{
    TN_GUARDED(verify(v, all, current));
}

tn_status tn_verify_graphs(const tn_comparison *comparison, tn_verification *verification)
{
    tn_run_options current = *comparison->options;
    tn_comparison own = *comparison;
    own.options = &current;
    bool is_unsafe = comparison->is_window && comparison->second->model->assumes_finite;
    tn_verifier v = {
        comparison->arena,
        &own,
        verification,
        .examination = &(tn_examination){.alignment = NULL},
        .criterion = {comparison->tolerance, is_unsafe ? TN_MAY_OVERFLOW : TN_NEAR_OVERFLOW},
        .max_iterations = current.max_iterations};
    tn_tolerance *tolerance = &v.criterion.tolerance;
    *verification = (tn_verification){TN_PASSED};
    if (!tolerance->has_rtol)
        tolerance->rtol = default_rtol(comparison);
    tolerance->has_rtol |= tolerance->rtol > 0;
    tn_status status = verify_guarded(&v, comparison->options, &current);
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
