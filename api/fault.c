/* Finds the patch that made an optimised model differ from its original. */
#include "api/context.h"
#include "passes/audit.h"

typedef struct search {
    tn_model *original;
    tn_optimise_options options;
    const tn_run_options *run;
    tn_tolerance tolerance;
    tn_fault *last_patch;
} search;

static void note_last_patch(void *observer, const tn_event *event)
{
    search *s = observer;
    if (!event->reason && event->number == s->options.stop_after)
        s->last_patch = tn_fault_of(s->original->arena, event);
}

static const char *kept(const search *s, const char *text)
{
    return text ? tn_strdup(s->original->arena, text) : NULL;
}

static tn_status check_windows(search *s, int64_t *patches, const tn_fault **found)
{
    tn_model *model = tn_model_copy(s->original->arena, s->original);
    tn_optimise_options options = s->options;
    options.verify_each = s->run;
    tn_optimisation summary = {0};
    tn_status status = tn_optimise(model, &options, &summary);
    const tn_fault *f = summary.fault;
    if (f) {
        tn_fault fault = {f->patch,
                          f->pass,
                          f->rule,
                          kept(s, f->node),
                          kept(s, f->nodes),
                          kept(s, f->difference),
                          kept(s, f->reproducer)};
        *found = TN_DUP(s->original->arena, tn_fault, &fault, 1);
    }
    *patches = summary.patches;
    tn_model_free(model);
    return status;
}

/* Sets `*fault` to patch number `count`, if the results differ once it is made. */
static tn_status try_patches(search *s, int64_t count, const tn_fault **fault)
{
    tn_model *model = tn_model_copy(s->original->arena, s->original);
    s->options.has_stop_after = true;
    s->options.stop_after = count;
    s->options.observe = note_last_patch;
    s->options.observer = s;
    s->last_patch = NULL;
    tn_verification result = {TN_UNVERIFIED};
    tn_status status = tn_optimise(model, &s->options, NULL);
    if (status == TN_OK)
        status = tn_verify(s->original, model, s->run, s->tolerance, &result);
    tn_model_free(model);
    if (result.verdict == TN_FAILED && s->last_patch) {
        s->last_patch->difference = result.reason;
        *fault = s->last_patch;
    }
    return status;
}

static tn_status find_fault(search *s, const tn_fault **fault)
{
    int64_t right = 0, wrong;
    *fault = NULL;
    s->options.observe = NULL;
    s->options.verify_each = NULL;
    TN_TRY(check_windows(s, &wrong, fault));
    if (*fault || wrong == 0)
        return TN_OK;

    TN_TRY(try_patches(s, wrong, fault));
    while (*fault && (*fault)->patch - right > 1) {
        int64_t middle = right + ((*fault)->patch - right) / 2;
        TN_TRY(try_patches(s, middle, fault));
        right = (*fault)->patch == middle ? right : middle;
    }
    return TN_OK;
}

tn_status tn_find_fault(tn_model *original, const tn_optimise_options *options,
                        const tn_run_options *run, tn_tolerance tolerance, const tn_fault **fault)
{
    TN_GUARDED(find_fault(&(search){original, options ? *options : (tn_optimise_options){0},
                                    run ? run : &(tn_run_options){0}, tolerance},
                          fault));
}
