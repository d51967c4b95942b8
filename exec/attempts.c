/* Looks for two sets of inputs on which the first graph runs, and then for unusual ones. */
#include "exec/verifier.h"

tn_size_hint tn_hint_for(int set, const tn_sizes *first)
{
    return set == TN_LEAST_SIZES ? (tn_size_hint){{1, 1, 1}}
                                 : (tn_size_hint){.earlier = first, .times = 1, .plus = 1};
}

typedef struct attempt {
    tn_style style;
    tn_size_hint hint;
    int count;
} attempt;

/* Inference does not know what a branch or a loop demands of sizes, nor what any op demands of
 * elements. So inputs that the graph refuses are followed by those of other common kinds. */
static const attempt first_attempts[] = {
    {TN_DRAW_USUAL},
    {TN_DRAW_POSITIVE},
    {TN_DRAW_COUNT, .count = 2},
    {TN_DRAW_USUAL, {{[TN_IN_MIDDLE] = 32, [TN_AT_END] = 32}}},
    {TN_DRAW_USUAL, {{[TN_IN_MIDDLE] = 1, [TN_AT_END] = 256}}},
    {TN_DRAW_USUAL, {{[TN_IN_MIDDLE] = 1, [TN_AT_END] = 512}}},
    {TN_DRAW_USUAL, {{[TN_IN_MIDDLE] = 32, [TN_AT_END] = 3}}},
    {TN_DRAW_USUAL, {{[TN_IN_FRONT] = 16}}},
    {TN_DRAW_USUAL, {{4, 4, 4}}},
    {TN_DRAW_COUNT, .count = 3},
    {TN_DRAW_COUNT, .count = 4},
    {TN_DRAW_COUNT, .count = 5},
    {TN_DRAW_COUNT, .count = 6},
    {TN_DRAW_COUNT, .count = 7},
    {TN_DRAW_COUNT, .count = 8},
    {TN_DRAW_COUNT, .count = 16},
    {TN_DRAW_COUNT, .count = 0},
    {TN_DRAW_POSITIVE, {{1, 1, 1}}},
};

/* Whether it would change anything about a sample like this one. */
static bool is_worthwhile(const attempt *a, const tn_sample *sample)
{
    bool resizes = a->hint.earlier;
    for (int i = 0; i < TN_POSITIONS; i++)
        resizes |= a->hint.by_position[i] > 0;
    return resizes                     ? sample->has_free_sizes
           : a->style == TN_DRAW_COUNT ? sample->has_counts
                                       : sample->is_drawn;
}

/* Leaves the last attempt in `how`. If none runs, the first one's message stands. */
static tn_status try_attempts(tn_verifier *v, tn_drawing *how, const attempt *attempts, int count,
                              tn_finding *finding)
{
    const char *reason = NULL;
    for (int i = 0; i < count; i++) {
        const attempt *a = &attempts[i];
        if (i > 0 && !is_worthwhile(a, &v->latest))
            continue;
        how->style = v->trial->is_window && a->style == TN_DRAW_USUAL ? TN_DRAW_WIDE : a->style;
        how->hint = a->hint;
        how->count = a->count;
        TN_TRY(tn_try_sample(v, *how, finding));
        if (!tn_may_do_better(*finding))
            return TN_OK;
        reason = reason ? reason : tn_strdup(v->arena, tn_error());
        if (*finding == TN_NOT_DRAWN)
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

static tn_status try_first(tn_verifier *v, tn_drawing *how, tn_finding *finding)
{
    *how = drawing_for(v, TN_FIRST_SIZES);
    return try_attempts(v, how, first_attempts, TN_COUNT(first_attempts), finding);
}

static tn_status try_ranks(tn_verifier *v, tn_drawing *how, tn_finding *finding)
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
        TN_TRY(status == TN_OK ? try_first(v, how, finding) : TN_OK);
    }
    if (tn_may_do_better(*finding))
        tn_set_error("%s", reason);
    return TN_OK;
}

/* The last attempt has the first sizes again, and so only other flags and numbers. */
static tn_status try_second(tn_verifier *v, const tn_drawing *like, tn_finding *finding)
{
    const tn_sizes *first = &v->basis.sizes;
    const attempt attempts[] = {{like->style, tn_hint_for(TN_OTHER_SIZES, first), like->count},
                                {like->style, {.earlier = first, .times = 2}, like->count},
                                {like->style, {.earlier = first, .times = 1}, like->count}};
    tn_drawing how = drawing_for(v, TN_OTHER_SIZES);
    TN_TRY(try_attempts(v, &how, attempts, TN_COUNT(attempts), finding));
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

/* Probes loosen the measure, and cut loops short. */
static void end_probing(tn_verifier *v, tn_measure usual)
{
    v->measure = usual;
    v->trial->runtime->max_iterations = v->trial->options->max_iterations;
}

tn_status tn_try_samples(tn_verifier *v, bool is_last_set, tn_finding *finding)
{
    const tn_measure usual = v->measure;
    int earlier_samples = v->result->samples;
    tn_drawing how;
    TN_TRY(try_first(v, &how, finding));
    TN_TRY(*finding == TN_NOT_DRAWN ? try_ranks(v, &how, finding) : TN_OK);
    v->basis = v->latest;
    if (*finding == TN_AGREE && (v->basis.has_symbols || v->basis.has_flags)) {
        TN_TRY(try_second(v, &how, finding));
        *finding = tn_may_do_better(*finding) ? TN_AGREE : *finding;
    }
    TN_TRY(tn_fill_outputs(v, finding));
    TN_TRY(*finding == TN_AGREE && v->trial->probing != TN_PROBE_NEVER ? tn_probe(v, finding)
                                                                       : TN_OK);
    if (*finding != TN_DIFFER)
        end_probing(v, usual);
    if (!v->trial->each_tensor.observe || v->result->samples == earlier_samples ||
        !(is_last_set || *finding == TN_DIFFER))
        return TN_OK;
    if (*finding == TN_AGREE) { /* The table is about ordinary inputs. */
        how.sizes = &v->basis.sizes;
        TN_TRY(tn_try_sample(v, how, finding));
        v->result->samples--;
    }
    return *finding == TN_AGREE || v->result->first_divergence || *finding == TN_NOISY
               ? list_errors(v)
               : TN_OK;
}
