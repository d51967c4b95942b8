#include "verify/window_check.h"

/* A set that is not found is the first again. Without that one, each window chooses its own. */
static void choose_sizes(const tn_window_check *c, tn_size_hint first, tn_sizes *sets)
{
    const tn_graph *graph = c->whole->model->graph;
    const tn_run_options *options = &c->checker->options;
    for (int set = 0; set < TN_SIZE_SETS; set++) {
        tn_sizes sizes = {0};
        tn_note_inputs(c->checker->arena, &sizes, graph,
                       set == TN_FIRST_SIZES ? options : &(tn_run_options){0});
        tn_size_hint hint = set == TN_FIRST_SIZES ? first : tn_hint_for(set, &sets[TN_FIRST_SIZES]);
        bool is_found = tn_choose_sizes(c->whole, hint, &sizes) == TN_OK;
        sets[set] = is_found ? sizes : sets[TN_FIRST_SIZES];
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

static tn_site_verdict unchecked(const char *reason)
{
    return (tn_site_verdict){TN_UNVERIFIED, .reason = reason};
}

static tn_site_verdict passed(const tn_window_check *c)
{
    return (tn_site_verdict){TN_PASSED, c->proof.is_proved, c->proof.obstacle,
                             .is_bounded = c->proof.is_proved && !c->proof.holds_at_all_sizes};
}

static const int margins[] = {0, 1, 2, 4, 64};

/* Where the margin is kept that sites with these ops last needed. */
static const int **needed_margin(const tn_window_check *c)
{
    uint64_t key = 0;
    for (int side = 0; side < TN_SIDES; side++)
        for (int i = 0; i < c->site->nodes[side].count; i++)
            key = tn_mix(key + (uint64_t)side) + c->site->nodes[side].at[i]->kind;
    return (const int **)tn_map_slot_bytes(c->checker->arena, &c->checker->margins,
                                           TN_DUP(c->checker->arena, uint64_t, &key, 1),
                                           sizeof key);
}

static bool has_product(const tn_nodes *nodes)
{
    for (int i = 0; i < nodes->count; i++)
        if (nodes->at[i]->kind == TN_CONV || nodes->at[i]->kind == TN_MATMUL)
            return true;
    return false;
}

static bool is_touched_by(const tn_nodes *nodes, const tn_value *value)
{
    for (int n = 0; n < nodes->count; n++)
        for (int i = 0; i < nodes->at[n]->inputs.count; i++)
            if (tn_input(nodes->at[n], i) == value || nodes->at[n] == value->node)
                return true;
    return false;
}

/* Whether a patch's new nodes read behind the old ones, or read the weights of an average. */
static bool relies_on_producers(const tn_site *site)
{
    enum { MOST_NODES = 16 };
    const tn_nodes *old = &site->nodes[TN_FIRST], *fresh = &site->nodes[TN_SECOND];
    for (int n = 0;
         !site->congruence && tn_max(old->count, fresh->count) <= MOST_NODES && n < fresh->count;
         n++) {
        for (int i = 0; i < fresh->at[n]->inputs.count; i++) {
            const tn_value *x = tn_input(fresh->at[n], i);
            if (x && !x->desc.constant && !tn_is_among(fresh, x->node) &&
                (x->node->kind == TN_SOFTMAX || !is_touched_by(old, x)))
                return true;
        }
    }
    return false;
}

/* A proof in a wider window costs far less than finding that a narrow one differs, unless it goes
 * through weights. Gives the margin at which it passed, or NULL. */
static const int *pass_in_haste(tn_window_check *c)
{
    const int *found = NULL;
    c->is_hasty = !has_product(&c->site->nodes[TN_FIRST]) || relies_on_producers(c->site);
    for (int i = 0; c->is_hasty && i < TN_COUNT(margins) - 1; i++) {
        c->window.margin = margins[i];
        found = tn_check_window(c).verdict == TN_PASSED ? &margins[i] : NULL;
        c->is_hasty = !found && !c->proof.is_proved && !c->window.is_complete;
    }
    c->is_hasty = false;
    c->window = (tn_site_window){0};
    return found;
}

/* A Gather by a Range is proved by its very indices, though the runs may pass on any. */
static tn_site_verdict passed_with_ranges(tn_window_check *c)
{
    tn_site_verdict narrow = passed(c);
    const tn_graph *graph = c->window.before->graph;
    bool reads_range = false;
    for (int i = 0; i < graph->inputs.count; i++) {
        const tn_value *original = c->window.originals[TN_FIRST][tn_graph_input(graph, i)->id];
        reads_range |= original && original->node->kind == TN_RANGE;
    }
    if (narrow.is_proved || !reads_range)
        return narrow;
    c->window.margin++;
    return tn_check_window(c).verdict == TN_PASSED && c->proof.is_proved ? passed(c) : narrow;
}

/* A rule may rely on what produces its operands, as Relu(Relu(x)) -> Relu(x) does. So a window that
 * does not pass is widened. */
static tn_site_verdict check_ever_wider(tn_window_check *c)
{
    tn_site_window *w = &c->window;
    size_t known_kinds = c->checker->margins.count;
    const int **needed = needed_margin(c);
    const int *found = c->checker->margins.count > known_kinds ? pass_in_haste(c) : NULL;
    if (found) {
        *needed = *found > 0 && c->proof.is_proved ? found : NULL;
        return passed(c);
    }
    if (*needed) {
        w->margin = w->free_levels = **needed;
        if (tn_check_window(c).verdict == TN_PASSED && c->proof.is_proved)
            return passed(c);
        *w = (tn_site_window){0};
    }
    const char *difference = NULL; /* In the narrowest window that has its context. */
    tn_verification result = {TN_UNVERIFIED};
    for (int i = 0; i < TN_COUNT(margins) && !w->is_complete; i++) {
        if (i == TN_COUNT(margins) - 1 && result.verdict != TN_FAILED)
            break;
        w->margin = margins[i];
        w->free_levels = difference ? w->free_levels : margins[i];
        result = tn_check_window(c);
        *needed = result.verdict == TN_PASSED && c->proof.is_proved && i > 0 ? &margins[i] : NULL;
        if (result.verdict == TN_PASSED)
            return passed_with_ranges(c);
        bool may_be_proved = c->finding == TN_NOISY && i > 0;
        if (result.verdict != TN_FAILED && !tn_is_worth_retrying(c->finding) && !may_be_proved)
            break;
        if (!difference && result.verdict == TN_FAILED && !w->lacks_context)
            difference = result.reason;
    }
    if (result.verdict == TN_UNVERIFIED)
        return unchecked(why_unchecked[c->finding >= TN_NOISY ? c->finding : TN_CANNOT_RUN]);
    bool is_certain = !w->lacks_context || w->is_complete;
    tn_site_verdict verdict = {TN_FAILED, .reason = difference ? difference : result.reason};
    verdict = is_certain ? verdict : unchecked("they rely on nodes far outside their windows");
    verdict.may_differ = true;
    verdict.is_equal_over_reals = c->proof.is_proved;
    verdict.culprit = c->culprit;
    return verdict;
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

tn_site_verdict tn_check_site(tn_site_checker *checker, tn_arena *scratch, tn_inference *whole,
                              const tn_site *site)
{
    tn_window_check c = {checker, scratch, whole, site};
    if (!site->congruence && tn_is_same_in_structure(scratch, whole->evaluator, site))
        return (tn_site_verdict){TN_PASSED, true};
    if (has_effects(&site->nodes[TN_FIRST], true) || has_effects(&site->nodes[TN_SECOND], false))
        return unchecked("they change control flow, calls or variables");
    if (!checker->has_sizes) {
        choose_sizes(&c, (tn_size_hint){0}, checker->sizes);
        choose_sizes(&c, (tn_size_hint){{[TN_IN_MIDDLE] = 2, [TN_AT_END] = 3}},
                     checker->small_sizes);
        checker->has_sizes = true;
    }
    return check_ever_wider(&c);
}
