/* The shrinker under a caller's test, or under the comparison of two runners. */
#include "api/reduce/shrink.h"
#include "verify/feeds.h"

typedef struct reducer {
    tn_model *original;
    tn_reduce_options options;
    tn_reduction *result;
    tn_shrinker shrinker;
    tn_lexicon lexicon;
    const char *first_message, *first_details; /* What "the same way" is. */
} reducer;

/* It is no failure if the feeds do not suit the candidate. */
static tn_status test_runners(const reducer *r, const tn_candidate *c, tn_symptom *symptom)
{
    tn_run_options run = tn_options_for(c->model->arena, r->options.run, *c);
    tn_verification v;
    tn_status status = tn_verify(c->model, NULL, &run, r->options.tolerance, &v);
    if (status == TN_OK && v.verdict == TN_FAILED)
        *symptom = (tn_symptom){v.reason, v.first_divergence};
    return status == TN_NO_MEMORY || status == TN_INTERRUPTED ? status : TN_OK;
}

static bool judge(reducer *r, tn_symptom symptom)
{
    tn_arena *arena = r->shrinker.arena;
    tn_reduction *result = r->result;
    result->tests++;
    result->passes += !symptom.message;
    if (!symptom.message)
        return false;
    const char *message = tn_strdup(arena, symptom.message);
    if (!r->first_message) {
        r->first_message = message;
        r->first_details = symptom.details ? tn_strdup(arena, symptom.details) : message;
    }
    bool is_same = !symptom.is_other && tn_is_same_failure(&r->lexicon, r->first_message, message);
    result->other_failures += !is_same;
    *(is_same ? &result->message : &result->other_message) = message;
    return is_same;
}

static tn_status test(reducer *r, tn_candidate candidate, bool *fails)
{
    tn_candidate own = tn_copy_candidate(candidate);
    tn_symptom symptom = {0};
    tn_status status = r->options.test ? r->options.test(r->options.context, &own, &symptom)
                                       : test_runners(r, &own, &symptom);
    *fails = status == TN_OK && judge(r, symptom);
    tn_model_release(own.model);
    return status;
}

static tn_status announce(const reducer *r, tn_candidate best)
{
    if (!r->options.observe)
        return TN_OK;
    tn_candidate own = tn_copy_candidate(best);
    tn_status status = r->options.observe(r->options.context, &own, r->result->tests);
    tn_model_release(own.model);
    return status;
}

static tn_status test_candidate(void *context, const tn_candidate *candidate, bool *fails)
{
    TN_TRY(test(context, *candidate, fails));
    return *fails ? announce(context, *candidate) : TN_OK;
}

/* The result outlives the caller's feeds, and has them under its inputs' own names. */
static void set_feeds(tn_candidate *c, const tn_named_tensor *given, int count)
{
    tn_arena *arena = c->model->arena;
    tn_named_tensor *feeds = TN_DUP(arena, tn_named_tensor, given, count);
    for (int i = 0; i < count; i++) {
        feeds[i].name = tn_lookup_value(c->model->graph, given[i].name)->name;
        if (!tn_dtype_in(given[i].tensor->dtype, TN_HANDLES))
            feeds[i].tensor = tn_tensor_copy(arena, given[i].tensor);
    }
    *c = (tn_candidate){c->model, feeds, count};
}

/* For two runners, a whole verification looks for inputs on which they differ. */
static tn_status choose_feeds(reducer *r, bool *may_fail)
{
    const tn_run_options *run = r->options.run;
    tn_candidate *best = &r->shrinker.best;
    TN_TRY(tn_check_feeds_and_ranges(r->shrinker.arena, best->model->graph, run));
    if (r->options.test && run->feed_set_count > 1)
        return tn_fail(TN_INVALID, "a reduction takes one set of feeds, not %d",
                       run->feed_set_count);
    tn_run_options first_set = tn_with_feed_set(r->shrinker.arena, run, 0);
    tn_verification v = {TN_FAILED};
    if (!r->options.test) {
        TN_TRY(tn_verify(best->model, NULL, run, r->options.tolerance, &v));
        r->result->tests++;
    }
    if (v.verdict == TN_UNVERIFIED)
        return tn_fail(TN_UNSUPPORTED, "the two cannot be compared: %s", v.reason);
    *may_fail = v.verdict == TN_FAILED;
    if (v.counterexample)
        set_feeds(best, v.counterexample, v.counterexample_count);
    else
        set_feeds(best, first_set.feeds, first_set.feed_count);
    tn_draw_missing_feeds(run, best);
    return TN_OK;
}

/* A test that passes by chance leaves nodes that are not needed, so several are a reason for doubt.
 */
static int confirmations_for(const tn_model *model)
{
    int nodes = 0;
    TN_EACH_NODE (node, model->graph)
        nodes += !tn_is_leaf(node);
    return nodes > 1 ? 4 : 2;
}

static tn_status find_end(reducer *r, tn_reduction_end *end)
{
    tn_shrinker *s = &r->shrinker;
    bool fails;
    TN_TRY(choose_feeds(r, &fails));
    /* Inference changes what is written, so the first tests get the model as it came. */
    tn_candidate original = {r->original, s->best.feeds, s->best.feed_count};
    *end = TN_NEVER_FAILED;
    TN_TRY(r->options.test ? test(r, original, &fails) : TN_OK);
    if (!fails)
        return TN_OK;
    *end = TN_FLAKY;
    TN_TRY(test_candidate(r, &original, &fails));
    if (!fails)
        return TN_OK;

    const tn_node *suspect = tn_blamed_node(s->best.model->graph, r->first_details);
    r->result->has_suspect = suspect;
    tn_shrink(s, suspect ? suspect : tn_doubtful_node(s->best.model->graph));
    TN_TRY(s->status);
    tn_candidate best = s->best.model->original == r->original ? original : s->best;
    for (int i = confirmations_for(best.model); i > 0 && fails; i--)
        TN_TRY(test(r, best, &fails));
    *end = fails ? TN_REDUCED : TN_FLAKY;
    return TN_OK;
}

static const char *kept(const tn_model *model, const char *text)
{
    return text ? tn_strdup(model->arena, text) : NULL;
}

static tn_status reduce(reducer *r)
{
    tn_context *context = r->original->context;
    tn_reduction *result = r->result;
    TN_TRY(tn_model_check_weights(r->original));
    r->shrinker = (tn_shrinker){tn_arena_new(context->arena), test_candidate, r, r->options.run,
                                r->options.may_ignore_feeds};
    r->lexicon = tn_lexicon_of(r->shrinker.arena, r->original->graph);
    tn_start_shrinking(&r->shrinker, r->original);
    TN_TRY(r->shrinker.status);
    TN_TRY(find_end(r, &result->end));
    result->best = r->shrinker.best;
    result->message = kept(result->best.model, result->message);
    result->other_message = kept(result->best.model, result->other_message);
    return TN_OK;
}

static tn_status reduce_guarded(reducer *r)
{
    TN_GUARDED(reduce(r));
}

tn_status tn_reduce(tn_model *model, const tn_reduce_options *options, tn_reduction *reduction)
{
    reducer r = {model, options ? *options : (tn_reduce_options){0}, reduction};
    r.options.run = r.options.run ? r.options.run : &(tn_run_options){0};
    *reduction = (tn_reduction){0};
    tn_status status = reduce_guarded(&r);
    if (status != TN_OK)
        tn_model_release(r.shrinker.best.model);
    tn_arena_free(r.shrinker.arena);
    return status;
}
