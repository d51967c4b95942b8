/* A deep model may amplify a harmless change of rounding to just past the tolerance. Then both
 * graphs are compared again in a wider dtype, where a fault remains and rounding does not. */
#include <math.h>

#include "verify/runners/foreign.h"
#include "verify/verifier.h"
#include "verify/wide_copy.h"

enum { MOST_WIDENED = 1 << 29 }; /* Elements of constants. */

static const tn_named_tensor *wide_feeds(tn_widening *w, const tn_named_tensor *feeds, int count)
{
    tn_named_tensor *wide = TN_DUP(w->arena, tn_named_tensor, feeds, count);
    for (int i = 0; i < count; i++)
        wide[i].tensor = tn_wide_tensor(w, feeds[i].tensor);
    return wide;
}

static tn_run_options wide_options(tn_widening *w, tn_run_options options)
{
    tn_feed_set *sets = TN_DUP(w->arena, tn_feed_set, options.feed_sets, options.feed_set_count);
    for (int i = 0; i < options.feed_set_count; i++)
        sets[i].feeds = wide_feeds(w, sets[i].feeds, sets[i].count);
    options.feed_sets = sets;
    options.feeds = wide_feeds(w, options.feeds, options.feed_count);
    return options;
}

static bool has_halves(const tn_graph *graph)
{
    TN_EACH_NODE (node, graph)
        if (node->outputs.count > 0 && tn_dtype_in(tn_output(node, 0)->desc.dtype, TN_HALVES))
            return true;
    return false;
}

static tn_status compare_widened(const tn_verifier *v, tn_widening *w,
                                 const tn_run_options *options, tn_verification *result)
{
    const tn_comparison *t = v->comparison;
    tn_run_options fed = wide_options(w, *options);
    tn_inference *first, *second;
    TN_TRY(tn_wide_copy(w, t->inference->model->graph, t->inference->evaluator, &first));
    TN_TRY(tn_wide_copy(w, t->second, t->inference->evaluator, &second));
    tn_comparison wide = *t;
    wide.inference = first;
    wide.second = second->model->graph;
    wide.options = &fed;
    wide.tolerance = v->criterion.tolerance; /* Folded constants keep their rounding. */
    wide.each_tensor = (tn_tensor_observer){0};
    wide.finding = NULL;
    wide.site_runner = NULL;
    return tn_verify_graphs(&wide, result);
}

/* A tolerance that is given, as that of the wide comparison is, is a demand on the outputs as they
 * are. */
bool tn_agree_when_widened(const tn_verifier *v, const tn_run_options *options)
{
    const tn_comparison *t = v->comparison;
    if (v->saw_gross_noise || t->is_window || t->tolerance.has_rtol || t->tolerance.has_atol)
        return false;
    tn_model *model = t->inference->model;
    tn_widening w = has_halves(model->graph)
                        ? (tn_widening){v->arena, TN_HALVES, TN_FLOAT32, MOST_WIDENED}
                        : (tn_widening){v->arena, TN_ONLY(TN_FLOAT32), TN_FLOAT64, MOST_WIDENED};
    const char *reason = tn_strdup(v->arena, tn_error());
    tn_verification wide;
    bool agree = compare_widened(v, &w, options, &wide) == TN_OK && wide.verdict == TN_PASSED;
    tn_set_error("%s", reason);
    if (agree)
        *v->result = (tn_verification){
            TN_PASSED, .samples = wide.samples, .largest_error = wide.largest_error,
            .warning = tn_format(model->arena,
                                 "that is with both models computing in %s; as it is, the first "
                                 "amplifies rounding to %.3g times the tolerance",
                                 tn_dtype_label(w.wide), v->result->largest_error)};
    return agree;
}

tn_finding tn_hold_against_float64(const tn_verifier *v, const tn_mismatch *m)
{
    enum { MARGIN = 4 };
    const tn_program *first = &v->programs[TN_FIRST];
    tn_arena *scratch = tn_arena_new(v->arena);
    tn_run_request request = tn_latest_request(v);
    const tn_runner *runner = tn_float64_runner(scratch, first->runner, v->inference->evaluator);
    const tn_tensor *exact = NULL;
    tn_program program;
    tn_finding finding = TN_DIFFER;
    if (tn_load_program(scratch, runner, first->graph, (tn_values){&v->outputs.at[m->output], 1},
                        &program) == TN_OK &&
        tn_run_program(&program, &request, &exact) == TN_OK) {
        tn_criterion criterion = {v->criterion.tolerance};
        tn_difference first_off = tn_compare_by(exact, m->expected, criterion),
                      second_off = tn_compare_by(exact, m->actual, criterion);
        bool is_nearer = !second_off.other_type && isfinite(second_off.error) &&
                         second_off.error * MARGIN <= first_off.error &&
                         second_off.count <= first_off.count;
        finding = !tn_differs(&second_off) ? TN_AGREE : is_nearer ? TN_NOISY : TN_DIFFER;
    }
    tn_release(exact);
    tn_arena_free(scratch);
    return finding;
}
