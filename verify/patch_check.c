#include "verify/patch_check.h"

enum { HEAVY_WEIGHTS = 1 << 15 };

typedef struct check {
    tn_patch_checker *checker;
    tn_arena *scratch;
    tn_inference *whole;
    const tn_proposal *proposal;
    tn_patch_window window;
    tn_finding finding; /* Of the latest window. */
} check;

/* A set that is not found is the first again. Without that one, each window chooses its own. */
static void choose_sizes(const check *c, tn_size_hint first, tn_sizes *sets)
{
    const tn_graph *graph = c->whole->model->graph;
    const tn_run_options *options = &c->checker->options;
    for (int set = 0; set < TN_SIZE_SETS; set++) {
        tn_sizes sizes = {0};
        for (int i = 0; i < options->feed_count && set == TN_FIRST_SIZES; i++) {
            const tn_value *input = tn_lookup_value(graph, options->feeds[i].name);
            if (input && input->desc.shape.rank == options->feeds[i].tensor->shape.rank)
                tn_note_symbols(c->checker->arena, &sizes, input->desc.shape,
                                options->feeds[i].tensor);
        }
        for (int i = 0; i < graph->inputs.count; i++)
            tn_note_symbols(c->checker->arena, &sizes, tn_graph_input(graph, i)->desc.shape, NULL);
        tn_size_hint hint = set == TN_FIRST_SIZES ? first : tn_hint_for(set, &sets[TN_FIRST_SIZES]);
        bool is_found = tn_choose_sizes(c->whole, hint, &sizes) == TN_OK;
        sets[set] = is_found ? sizes : sets[TN_FIRST_SIZES];
    }
}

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

/* Of all but sizes and weights, on which no probe's result depends. */
static uint64_t structural_hash(uint64_t hash, const tn_graph *graph)
{
    TN_EACH_NODE (node, graph) {
        const tn_desc *desc = node->outputs.count ? &node->outputs.at[0]->desc : &(tn_desc){0};
        bool is_source = node->kind == TN_CONST || node->kind == TN_INPUT;
        hash = tn_hash(hash + desc->dtype, node->op_name, strlen(node->op_name));
        hash += desc->constant && desc->constant->count == 1 && tn_dtype_in(desc->dtype, TN_FLOATS)
                    ? tn_tensor_hash(desc->constant)
                    : (uint64_t)desc->shape.rank;
        for (int i = 0; i < node->inputs.count; i++)
            hash = tn_mix(hash + (tn_input(node, i) ? (uint64_t)tn_input(node, i)->id : 0));
        for (int i = 0; i < node->attrs.count && !is_source; i++)
            hash = tn_mix(hash + tn_attr_hash(&node->attrs.at[i]));
    }
    return hash;
}

/* A tuned kernel's rounding may explain that much, so the reference runner decides. */
static bool is_marginal(const tn_verification *result, tn_finding finding)
{
    enum { MOST_TOLERANCES = 16 };
    return (finding == TN_DIFFER || finding == TN_NOISY) && result->largest_error > 1 &&
           result->largest_error < MOST_TOLERANCES;
}

static tn_verification run_comparison(check *c, tn_comparison comparison)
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

static tn_verification compare_sides(check *c, bool is_suspect)
{
    tn_patch_checker *checker = c->checker;
    const tn_patch_window *w = &c->window;
    tn_inference *before = tn_inference_new(c->scratch, w->before, c->whole->evaluator),
                 *after = tn_inference_new(c->scratch, w->after, c->whole->evaluator);
    c->finding = TN_CANNOT_RUN;
    if (tn_infer_graph(before, w->before->graph) != TN_OK)
        return (tn_verification){TN_UNVERIFIED};
    if (tn_infer_graph(after, w->after->graph) != TN_OK)
        return (tn_verification){TN_FAILED, tn_strdup(c->scratch, tn_error())};
    inherit_constraints(c->whole, before);

    uint64_t hash = structural_hash(structural_hash(0, w->before->graph), w->after->graph);
    bool is_probed = tn_map_get_bytes(&checker->probed, &hash, sizeof hash);
    tn_run_options options = {.seed = checker->options.seed,
                              .max_iterations = checker->options.max_iterations};
    tn_comparison comparison = {c->scratch,
                                checker->pool,
                                {checker->runner, checker->runner},
                                before,
                                w->after->graph,
                                &options,
                                .is_window = true,
                                .whole = c->whole,
                                .originals = {w->originals[TN_FIRST], w->originals[TN_SECOND]},
                                .sizes = is_heavy(w->before->graph) ? checker->small_sizes
                                                                    : checker->sizes,
                                .probing = is_suspect  ? TN_PROBE_ALWAYS
                                           : is_probed ? TN_PROBE_NEVER
                                                       : TN_PROBE_IF_CHEAP,
                                .finding = &c->finding};
    tn_verification result = run_comparison(c, comparison);
    if (result.verdict == TN_PASSED && result.samples > 2 && !is_probed)
        *tn_map_slot_bytes(checker->arena, &checker->probed,
                           TN_DUP(checker->arena, uint64_t, &hash, 1), sizeof hash) = checker;
    return result;
}

/* A downscaled window can pass, but only one at its real sizes can fail. */
static tn_verification check_window(check *c)
{
    tn_patch_window *w = &c->window;
    c->finding = TN_CANNOT_RUN;
    bool is_suspect = false;
    for (w->is_downscaled = true;; w->is_downscaled = false) {
        if (tn_extract_window(c->scratch, c->proposal, w) != TN_OK)
            return (tn_verification){TN_UNVERIFIED};
        if (w->margin == 0 && w->lacks_context && !w->is_complete && c->proposal->added.count == 0)
            return (tn_verification){TN_FAILED}; /* Only its producer defines the replacement. */
        tn_verification result = compare_sides(c, is_suspect);
        if (!w->is_downscaled || (result.verdict == TN_PASSED && !result.warning))
            return result;
        is_suspect = result.verdict == TN_FAILED;
    }
}

static const char *const why_unchecked[] = {
    [TN_NOISY] = "their windows amplify rounding too much",
    [TN_ALL_NAN] = "their windows give only NaN",
    [TN_REFUSED] = "their windows do not run on drawn inputs",
    [TN_NO_INPUTS] = "their windows pass lists or tensors of unknown type",
    [TN_EMPTY] = "their windows give only empty tensors",
    [TN_CANNOT_RUN] = "their windows hold an op that tenon cannot run, or are too large",
};

static tn_verification unchecked(const char *reason)
{
    return (tn_verification){TN_UNVERIFIED, reason};
}

/* A rule may rely on what produces its operands, as Relu(Relu(x)) -> Relu(x) does. So a window that
 * does not pass is widened. */
static tn_verification check_ever_wider(check *c)
{
    static const int margins[] = {0, 1, 2, 4, 64};
    tn_patch_window *w = &c->window;
    const char *difference = NULL; /* In the narrowest window that has its context. */
    tn_verification result = {TN_UNVERIFIED};
    for (int i = 0; i < TN_COUNT(margins) && !w->is_complete; i++) {
        if (i == TN_COUNT(margins) - 1 && result.verdict != TN_FAILED)
            break;
        w->margin = margins[i];
        w->free_levels = difference ? w->free_levels : margins[i];
        result = check_window(c);
        if (result.verdict == TN_PASSED)
            return result;
        if (result.verdict != TN_FAILED && !tn_is_worth_retrying(c->finding))
            break;
        if (!difference && result.verdict == TN_FAILED && !w->lacks_context)
            difference = result.reason;
    }
    if (result.verdict == TN_UNVERIFIED)
        return unchecked(why_unchecked[c->finding >= TN_NOISY ? c->finding : TN_CANNOT_RUN]);
    if (w->lacks_context && !w->is_complete)
        return unchecked("they rely on nodes far outside their windows");
    return (tn_verification){TN_FAILED, difference ? difference : result.reason};
}

/* A random op draws by its name, which only an old one has yet. */
static bool has_effects(const tn_nodes *nodes, bool are_old)
{
    for (int i = 0; i < nodes->count; i++) {
        tn_kind kind = nodes->at[i]->kind;
        bool draws = kind == TN_RANDOM || kind == TN_DROPOUT || kind == TN_MULTINOMIAL;
        if (draws ? !are_old : tn_node_has_effects(nodes->at[i]))
            return true;
    }
    return false;
}

tn_verification tn_check_patch(tn_patch_checker *checker, tn_arena *scratch, tn_inference *whole,
                               const tn_proposal *proposal)
{
    check c = {checker, scratch, whole, proposal};
    if (!checker->has_sizes) {
        choose_sizes(&c, (tn_size_hint){0}, checker->sizes);
        choose_sizes(&c, (tn_size_hint){{[TN_IN_MIDDLE] = 2, [TN_AT_END] = 3}},
                     checker->small_sizes);
        checker->has_sizes = true;
    }
    if (has_effects(&proposal->removed, true) || has_effects(&proposal->added, false))
        return unchecked("they change control flow, calls or variables");
    return check_ever_wider(&c);
}
