/* Looks for two sets of inputs on which the first graph runs, and then for unusual ones. */
#include "verify/survey.h"
#include "verify/verifier.h"

tn_size_hint tn_hint_for(int set, const tn_sizes *first)
{
    return set == TN_LEAST_SIZES ? (tn_size_hint){{1, 1, 1}}
                                 : (tn_size_hint){.earlier = first, .times = 1, .plus = 1};
}

typedef struct attempt {
    tn_input_mode mode;
    tn_size_hint hint;
    int count;
} attempt;

/* Inference does not know which branches will run, nor what any op demands of elements.
 * So inputs that the graph refuses are followed by those of other common kinds. */
static const attempt first_attempts[] = {
    {TN_INPUTS_USUAL},
    {TN_INPUTS_USUAL, {.suits_branches = true}},
    {TN_INPUTS_POSITIVE},
    {TN_INPUTS_COUNT, .count = 2},
    {TN_INPUTS_USUAL, {{[TN_IN_MIDDLE] = 32, [TN_AT_END] = 32}}},
    {TN_INPUTS_USUAL, {{[TN_IN_MIDDLE] = 1, [TN_AT_END] = 256}}},
    {TN_INPUTS_USUAL, {{[TN_IN_MIDDLE] = 1, [TN_AT_END] = 512}}},
    {TN_INPUTS_USUAL, {{[TN_IN_MIDDLE] = 32, [TN_AT_END] = 3}}},
    {TN_INPUTS_USUAL, {{[TN_IN_FRONT] = 16}}},
    {TN_INPUTS_USUAL, {{4, 4, 4}}},
    {TN_INPUTS_COUNT, .count = 3},
    {TN_INPUTS_COUNT, .count = 4},
    {TN_INPUTS_COUNT, .count = 5},
    {TN_INPUTS_COUNT, .count = 6},
    {TN_INPUTS_COUNT, .count = 7},
    {TN_INPUTS_COUNT, .count = 8},
    {TN_INPUTS_COUNT, .count = 16},
    {TN_INPUTS_COUNT, .count = 1},
    {TN_INPUTS_COUNT, .count = 0},
    {TN_INPUTS_POSITIVE, {{1, 1, 1}}},
};

/* Whether it would change anything about an input set like this one. */
static bool is_worthwhile(const tn_verifier *v, const attempt *a, const tn_input_set *set)
{
    if (a->hint.suits_branches && !v->inference->tentative.count)
        return false;
    bool resizes = a->hint.earlier || a->hint.suits_branches;
    for (int i = 0; i < TN_POSITIONS; i++)
        resizes |= a->hint.by_position[i] > 0;
    return resizes                      ? set->has_free_sizes
           : a->mode == TN_INPUTS_COUNT ? set->has_counts
                                        : set->is_generated;
}

/* Leaves the last attempt in `spec`. If none runs, the first one's message stands. */
static tn_status try_attempts(tn_verifier *v, tn_input_spec *spec, const attempt *attempts,
                              int count, tn_finding *finding)
{
    const char *reason = NULL;
    for (int i = 0; i < count; i++) {
        const attempt *a = &attempts[i];
        if (i > 0 && !is_worthwhile(v, a, &v->latest))
            continue;
        spec->mode =
            v->comparison->is_window && a->mode == TN_INPUTS_USUAL ? TN_INPUTS_WIDE : a->mode;
        spec->hint = a->hint;
        spec->count = a->count;
        TN_TRY(tn_test_input_set(v, *spec, finding));
        if (!tn_is_worth_retrying(*finding))
            return TN_OK;
        reason = reason ? reason : tn_strdup(v->arena, tn_error());
        if (*finding == TN_NO_INPUTS)
            break;
    }
    tn_set_error("%s", reason);
    return TN_OK;
}

static tn_input_spec spec_for(const tn_verifier *v, int set)
{
    const tn_comparison *t = v->comparison;
    return (tn_input_spec){
        .round = set, .sizes = t->sizes ? &t->sizes[set] : NULL, .varies_defaults = t->is_window};
}

static tn_status try_first(tn_verifier *v, tn_input_spec *spec, tn_finding *finding)
{
    *spec = spec_for(v, TN_FIRST_SIZES);
    return try_attempts(v, spec, first_attempts, TN_COUNT(first_attempts), finding);
}

static tn_status try_ranks(tn_verifier *v, tn_input_spec *spec, tn_finding *finding)
{
    const char *reason = tn_strdup(v->arena, tn_error());
    const tn_nodes inputs = v->inputs;
    for (int guess = 0; tn_is_worth_retrying(*finding); guess++) {
        v->inference = v->comparison->inference;
        v->inputs = inputs;
        tn_status status =
            tn_guess_ranks(v->arena, v->comparison->options, guess, &v->inference, &v->inputs);
        if (status == TN_NOT_FOUND)
            break;
        TN_TRY(status == TN_OK ? try_first(v, spec, finding) : TN_OK);
    }
    if (tn_is_worth_retrying(*finding))
        tn_set_error("%s", reason);
    return TN_OK;
}

/* The last attempt has the first sizes again, and so only other flags and numbers. */
static tn_status try_second(tn_verifier *v, const tn_input_spec *like, tn_finding *finding)
{
    const tn_sizes *first = &v->basis.sizes;
    tn_size_hint spread = tn_hint_for(TN_OTHER_SIZES, first);
    spread.spreads = !v->comparison->is_window;
    const attempt attempts[] = {
        {like->mode, spread, like->count},
        {like->mode, tn_hint_for(TN_OTHER_SIZES, first), like->count},
        {like->mode, {.earlier = first, 1, 1, .suits_branches = true}, like->count},
        {like->mode, {.earlier = first, .times = 2}, like->count},
        {like->mode, {.earlier = first, .times = 1}, like->count}};
    tn_input_spec spec = spec_for(v, TN_OTHER_SIZES);
    TN_TRY(try_attempts(v, &spec, attempts, TN_COUNT(attempts), finding));
    bool is_same = v->basis.has_free_sizes && v->latest.sizes.own.count == first->own.count;
    for (int i = 0; is_same && i < first->own.count; i++)
        is_same = v->latest.sizes.own.at[i]->size == first->own.at[i]->size;
    if (tn_is_worth_retrying(*finding) || is_same)
        v->result->warning = is_same || !v->basis.has_flags
                                 ? "only one set of sizes was found at which the first model runs"
                                 : "the first model does not run with its flags the other way";
    return TN_OK;
}

static tn_status list_errors(tn_verifier *v)
{
    const char *reason = tn_strdup(v->arena, tn_error());
    if (v->comparison->each_tensor.observe)
        TN_TRY(tn_find_divergence(v, NULL, v->comparison->each_tensor, &(const tn_value *){NULL}));
    tn_set_error("%s", reason);
    return TN_OK;
}

/* Attacks loosen the criterion, and cut loops short. */
static void end_attacks(tn_verifier *v, tn_criterion usual)
{
    v->criterion = usual;
    v->max_iterations = v->comparison->options->max_iterations;
}

static bool is_cheap(const tn_verifier *v)
{
    enum { CHEAP = 1 << 17 };
    return tn_survey(v->inference->model->graph, &v->basis.sizes, CHEAP).elements <= CHEAP;
}

/* Noise on ordinary inputs leaves others to show that a site differs. */
static tn_status try_attacks(tn_verifier *v, tn_finding *finding)
{
    const tn_comparison *t = v->comparison;
    if (t->conversion || (*finding != TN_AGREE && !(*finding == TN_NOISY && tn_has_suspects(v))))
        return TN_OK;
    const char *reason = tn_strdup(v->arena, tn_error());
    tn_aim aim = t->is_window ? t->aim : tn_aim_at_sites(v);
    tn_finding own = TN_AGREE;
    TN_TRY(aim.budget > 0 ? tn_run_attacks(v, &aim, &own) : TN_OK);
    if (own == TN_DIFFER)
        *finding = own;
    else
        tn_set_error("%s", reason);
    return TN_OK;
}

tn_status tn_test_feed_set(tn_verifier *v, bool is_last_set, tn_finding *finding)
{
    const tn_criterion usual = v->criterion;
    int earlier_samples = v->result->samples;
    tn_input_spec spec;
    TN_TRY(try_first(v, &spec, finding));
    TN_TRY(*finding == TN_NO_INPUTS ? try_ranks(v, &spec, finding) : TN_OK);
    v->basis = v->latest;
    bool is_brief = v->comparison->options->runs_once && !is_cheap(v);
    if (*finding == TN_AGREE && !is_brief && (v->basis.has_symbols || v->basis.has_flags)) {
        TN_TRY(try_second(v, &spec, finding));
        *finding = tn_is_worth_retrying(*finding) ? TN_AGREE : *finding;
    }
    TN_TRY(tn_fill_outputs(v, finding));
    TN_TRY(is_brief && *finding == TN_AGREE ? TN_OK : try_attacks(v, finding));
    if (*finding != TN_DIFFER)
        end_attacks(v, usual);
    if (!v->comparison->each_tensor.observe || v->result->samples == earlier_samples ||
        !(is_last_set || *finding == TN_DIFFER))
        return TN_OK;
    if (*finding == TN_AGREE) { /* The table is about ordinary inputs. */
        spec.sizes = &v->basis.sizes;
        TN_TRY(tn_test_input_set(v, spec, finding));
        v->result->samples--;
    }
    return *finding == TN_AGREE || v->result->first_divergence || *finding == TN_NOISY
               ? list_errors(v)
               : TN_OK;
}
