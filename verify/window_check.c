#include "verify/window_check.h"

#include "verify/fingerprint.h"
#include "verify/survey.h"

enum { HEAVY_WEIGHTS = 1 << 15 };
/* What the attacks on a window may take, in elements. A proof leaves them only overflow and sizes
 * to find, and a window that has failed at smaller sizes is worth more. */
enum { AFTER_PROOF = 1 << 18, FOR_PATCH = 1 << 21, FOR_SITE = 1 << 25, FOR_SUSPECT = 1 << 27 };
enum { LEAST_RUNS = 16 };

static bool is_heavy(const tn_graph *graph)
{
    TN_EACH_NODE (node, graph) {
        const tn_tensor *weights =
            node->kind == TN_MATMUL ? tn_value_constant(tn_input(node, 1)) : NULL;
        bool loops = node->kind == TN_WHILE || node->kind == TN_LOOP || node->kind == TN_SCAN_LOOP;
        if (loops || (weights && weights->count > HEAVY_WEIGHTS))
            return true;
    }
    return false;
}

/* A size that is no input's of the whole model is chosen for each window, and what the model
 * demands of it elsewhere holds here too. */
static void inherit_constraints(const tn_inference *whole, tn_inference *window)
{
    const tn_graph *graph = window->model->graph;
    bool has_inner_sizes = false;
    for (int i = 0; i < graph->inputs.count; i++) {
        tn_shape shape = tn_graph_input(graph, i)->desc.shape;
        for (int axis = 0; axis < shape.rank; axis++)
            has_inner_sizes |= tn_dim_lost_at(shape.dims[axis]) != NULL;
    }
    for (int i = 0; has_inner_sizes && i < whole->constraints.count; i++)
        TN_PUSH(window->arena, window->constraints, whole->constraints.at[i]);
}

/* A tuned kernel's rounding may explain that much, so the reference runner decides. */
static bool is_marginal(const tn_verification *result, tn_finding finding)
{
    enum { MOST_TOLERANCES = 16 };
    return (finding == TN_DIFFER || finding == TN_NOISY) && result->largest_error > 1 &&
           result->largest_error < MOST_TOLERANCES;
}

static tn_verification run_comparison(tn_window_check *c, tn_comparison comparison)
{
    const tn_runner *reference = c->checker->runner->reference;
    tn_verification result;
    tn_status status = tn_verify_graphs(&comparison, &result);
    if (status == TN_OK && is_marginal(&result, c->finding)) {
        c->finding = TN_NOISY;
        comparison.runners[TN_FIRST] = comparison.runners[TN_SECOND] = reference;
        status = reference ? tn_verify_graphs(&comparison, &result) : TN_UNSUPPORTED;
    }
    return status == TN_OK ? result : (tn_verification){TN_UNVERIFIED};
}

/* Infers both sides. Unless that passes, it gives the verdict. */
static tn_verification prepare(tn_window_check *c, tn_comparison *comparison, tn_inference **after)
{
    tn_site_checker *checker = c->checker;
    const tn_site_window *w = &c->window;
    tn_inference *before = tn_inference_new(c->scratch, w->before, c->whole->evaluator);
    *after = tn_inference_new(c->scratch, w->after, c->whole->evaluator);
    c->finding = TN_CANNOT_RUN;
    if (tn_infer_graph(before, w->before->graph) != TN_OK)
        return (tn_verification){TN_UNVERIFIED};
    if (tn_infer_graph(*after, w->after->graph) != TN_OK)
        return (tn_verification){TN_FAILED, tn_strdup(c->scratch, tn_error())};
    inherit_constraints(c->whole, before);
    tn_run_options options = {.seed = checker->options.seed,
                              .max_iterations = checker->options.max_iterations};
    *comparison = (tn_comparison){c->scratch,
                                  checker->pool,
                                  {checker->runner, checker->runner},
                                  before,
                                  w->after->graph,
                                  TN_DUP(c->scratch, tn_run_options, &options, 1),
                                  .is_window = true,
                                  .whole = c->whole,
                                  .originals = {w->originals[TN_FIRST], w->originals[TN_SECOND]},
                                  .finding = &c->finding,
                                  .culprit = &c->culprit,
                                  .needs_surroundings = &c->needs_surroundings};
    return (tn_verification){TN_PASSED};
}

static tn_critical critical_of(const tn_window_check *c)
{
    tn_nodes nodes[TN_SIDES] = {0};
    tn_critical critical = {0};
    for (int side = 0; side < TN_SIDES; side++)
        TN_EACH_NODE (node, (side == TN_FIRST ? c->window.before : c->window.after)->graph)
            TN_PUSH(c->scratch, nodes[side], node);
    tn_note_strays(&critical, &nodes[TN_FIRST], &nodes[TN_SECOND]);
    tn_note_critical(&critical, c->window.before, &nodes[TN_FIRST]);
    tn_note_critical(&critical, c->window.after, &nodes[TN_SECOND]);
    return critical;
}

/* Whether the second side has a kind that the first lacks, and that gives Inf or NaN far from the
 * limits of the dtype. */
static bool adds_singularity(const tn_graph *before, const tn_graph *after)
{
    static const tn_kind kinds[] = {TN_EXP,   TN_EXPM1, TN_LOG,  TN_LOG1P,      TN_POW, TN_SQRT,
                                    TN_RSQRT, TN_COSH,  TN_SINH, TN_RECIPROCAL, TN_DIV, TN_CAST};
    for (int i = 0; i < TN_COUNT(kinds); i++)
        if (tn_may_have(after, kinds[i]) && !tn_may_have(before, kinds[i]))
            return true;
    return false;
}

static tn_aim aim_for(const tn_window_check *c, bool is_suspect, bool is_known)
{
    const tn_graph *before = c->window.before->graph;
    bool is_patch = !c->site->congruence,
         is_risky = !c->proof.is_proved || adds_singularity(before, c->window.after->graph);
    if (is_suspect)
        return (tn_aim){FOR_SUSPECT, .culprit = c->culprit, LEAST_RUNS};
    int64_t budget = is_known ? 0 : !is_risky ? AFTER_PROOF : is_patch ? FOR_PATCH : FOR_SITE;
    if (budget == FOR_SITE)
        return (tn_aim){budget, .culprit = c->culprit, LEAST_RUNS};
    bool is_too_heavy = c->proof.is_proved && budget > 0 &&
                        tn_survey(before, c->checker->small_sizes, budget).elements > budget / 8;
    return (tn_aim){is_too_heavy ? 0 : budget, .culprit = c->culprit};
}

/* A pattern is attacked once. A window that is proved runs only for that. */
static tn_verification attack(tn_window_check *c, tn_comparison comparison, bool is_suspect)
{
    tn_site_checker *checker = c->checker;
    const tn_graph *before = c->window.before->graph;
    tn_verification result = {TN_PASSED};
    uint64_t pattern = tn_pattern_of(&c->window, c->proof.is_proved);
    bool is_known = tn_map_get_bytes(&checker->attacked, &pattern, sizeof pattern);
    comparison.aim = aim_for(c, is_suspect, is_known);
    if (c->proof.is_proved && comparison.aim.budget == 0)
        return result;
    tn_critical critical = comparison.aim.budget ? critical_of(c) : (tn_critical){0};
    critical.are_sizes_proved = c->proof.is_proved && c->proof.holds_at_all_sizes;
    comparison.aim.critical = &critical;
    comparison.sizes =
        c->proof.is_proved || is_heavy(before) ? checker->small_sizes : checker->sizes;
    result = run_comparison(c, comparison);
    if (result.verdict == TN_PASSED && (result.samples > 2 || c->proof.is_proved) && !is_known)
        *tn_map_slot_bytes(checker->arena, &checker->attacked,
                           TN_DUP(checker->arena, uint64_t, &pattern, 1), sizeof pattern) = checker;
    bool stands_on_proof = c->proof.is_proved && result.verdict == TN_UNVERIFIED;
    return stands_on_proof ? (tn_verification){TN_PASSED} : result;
}

/* At its real sizes or at smaller ones. Unless that passes, it gives the verdict. */
static tn_verification cut_window(tn_window_check *c, bool downscales)
{
    tn_site_window *w = &c->window;
    c->finding = TN_CANNOT_RUN;
    w->is_downscaled = downscales;
    w->whole = c->whole;
    if (tn_extract_window(c->scratch, c->site, w) != TN_OK)
        return (tn_verification){TN_UNVERIFIED};
    if (w->margin == 0 && w->lacks_context && !w->is_complete &&
        c->site->nodes[TN_SECOND].count == 0)
        return (tn_verification){TN_FAILED}; /* Only its producer defines the replacement. */
    return (tn_verification){downscales && !w->is_downscaled ? TN_UNVERIFIED : TN_PASSED};
}

static tn_verification infer_and_prove(tn_window_check *c, tn_comparison *comparison)
{
    tn_inference *after;
    tn_verification result = prepare(c, comparison, &after);
    if (result.verdict == TN_PASSED && !c->proof.is_proved) {
        c->proof = tn_prove(c->scratch, &(tn_claim){comparison->inference, after, c->is_hasty});
        c->proof.holds_at_all_sizes &= !c->window.is_downscaled;
    }
    return result;
}

/* A downscaled window can pass, but only one at its real sizes can fail. */
static tn_verification check_new_window(tn_window_check *c)
{
    tn_comparison real, small;
    tn_verification result = infer_and_prove(c, &real);
    if (result.verdict != TN_PASSED)
        return result;
    uint64_t pattern = tn_pattern_of(&c->window, c->proof.is_proved);
    if (c->proof.is_proved && tn_map_get_bytes(&c->checker->attacked, &pattern, sizeof pattern))
        return result;
    if (c->is_hasty && !c->proof.is_proved)
        return (tn_verification){TN_UNVERIFIED};

    const tn_window_check at_real_sizes = *c;
    result = cut_window(c, true);
    result = result.verdict == TN_PASSED ? infer_and_prove(c, &small) : result;
    result = result.verdict == TN_PASSED ? attack(c, small, false) : result;
    if (result.verdict == TN_PASSED && (c->proof.is_proved || !result.warning))
        return result;
    c->window = at_real_sizes.window;
    c->proof = at_real_sizes.proof;
    return attack(c, real, result.verdict == TN_FAILED);
}

typedef struct passed_window {
    uint64_t fingerprint;
    tn_proof proof;
} passed_window;

static void remember(tn_site_checker *checker, passed_window window)
{
    passed_window *kept = TN_DUP(checker->arena, passed_window, &window, 1);
    if (kept->proof.obstacle)
        kept->proof.obstacle = tn_strdup(checker->arena, kept->proof.obstacle);
    *tn_map_slot_bytes(checker->arena, &checker->passed, &kept->fingerprint, sizeof(uint64_t)) =
        kept;
}

/* Each layer of a model has the same windows. */
tn_verification tn_check_window(tn_window_check *c)
{
    c->proof = (tn_proof){0};
    c->needs_surroundings = false;
    tn_verification result = cut_window(c, false);
    if (result.verdict != TN_PASSED)
        return result;
    uint64_t fingerprint = tn_fingerprint_of(&c->window);
    const passed_window *known =
        tn_map_get_bytes(&c->checker->passed, &fingerprint, sizeof fingerprint);
    if (known) {
        c->proof = known->proof;
        return result;
    }
    result = check_new_window(c);
    if (result.verdict == TN_PASSED && fingerprint && !c->needs_surroundings)
        remember(c->checker, (passed_window){fingerprint, c->proof});
    return result;
}

tn_site_verdict tn_check_window_on(tn_site_checker *checker, tn_arena *scratch, tn_inference *whole,
                                   const tn_site_window *window, tn_feeds operands)
{
    tn_window_check c = {checker, scratch, whole, .window = *window};
    tn_comparison comparison;
    if (prepare(&c, &comparison, &(tn_inference *){NULL}).verdict != TN_PASSED)
        return (tn_site_verdict){TN_UNVERIFIED};
    tn_run_options options = *comparison.options;
    options.feeds = operands.at;
    options.feed_count = operands.count;
    comparison.options = &options;
    tn_verification result = run_comparison(&c, comparison);
    return (tn_site_verdict){result.verdict, .reason = result.reason};
}
