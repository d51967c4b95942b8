/* Finds the patch that made an optimised model differ from its original. */
#include "api/fault.h"

#include "passes/verify_each.h"

typedef TN_VEC(int) node_ids;

typedef struct search {
    tn_model *original;
    tn_optimise_options options;
    const tn_run_options *run;
    tn_tolerance tolerance;
    tn_fault *last_patch, *fault;
    node_ids last_site, site; /* In the main graph. Every copy gives its nodes the same ids. */
} search;

static void add_to_site(search *s, const tn_node *node)
{
    while (node->graph->owner)
        node = node->graph->owner;
    TN_PUSH(s->original->arena, s->last_site, node->id);
}

static void note_last_patch(void *observer, const tn_event *event)
{
    search *s = observer;
    if (event->reason || event->number != s->options.stop_after)
        return;
    s->last_patch = tn_fault_of(s->original->arena, event);
    s->last_site = (node_ids){0};
    add_to_site(s, event->node);
    for (int i = 0; i < event->removed_count; i++)
        add_to_site(s, event->removed[i]);
}

static search search_for(tn_model *original, const tn_optimise_options *options,
                         const tn_run_options *run, tn_tolerance tolerance)
{
    search s = {original, *options, run, tolerance};
    s.options.verify_each = NULL;
    s.options.observe = NULL;
    return s;
}

static tn_status make_patches(search *s, int64_t count, tn_model **model)
{
    *model = tn_model_copy(s->original->arena, s->original);
    s->options.has_stop_after = true;
    s->options.stop_after = count;
    s->options.observe = note_last_patch;
    s->options.observer = s;
    s->last_patch = NULL;
    return tn_run_passes(*model, &s->options, &(tn_optimisation){0}, NULL);
}

/* Makes patch number `count` the fault, if the results differ once it is made. */
static tn_status try_patches(search *s, int64_t count)
{
    tn_model *model;
    tn_verification result = {TN_UNVERIFIED};
    tn_status status = make_patches(s, count, &model);
    if (status == TN_OK)
        status = tn_verify(s->original, model, s->run, s->tolerance, &result);
    tn_model_release(model);
    if (result.verdict == TN_FAILED && s->last_patch) {
        s->fault = s->last_patch;
        s->fault->difference = result.reason;
        s->site = s->last_site;
    }
    return status;
}

static tn_status bisect(search *s, int64_t patches)
{
    TN_TRY(patches > 0 ? try_patches(s, patches) : TN_OK);
    for (int64_t right = 0; s->fault && s->fault->patch - right > 1;) {
        int64_t middle = right + (s->fault->patch - right) / 2;
        TN_TRY(try_patches(s, middle));
        right = s->fault->patch == middle ? right : middle;
    }
    return TN_OK;
}

tn_status tn_bisect(tn_model *original, const tn_optimise_options *options,
                    const tn_run_options *run, tn_tolerance tolerance, int64_t patches,
                    tn_fault **fault)
{
    search s = search_for(original, options, run, tolerance);
    TN_TRY(bisect(&s, patches));
    *fault = s.fault;
    return TN_OK;
}

static tn_status add_reproducer(search *s)
{
    tn_model *model;
    tn_status status = make_patches(s, s->fault->patch - 1, &model);
    bool *is_at_site = TN_ARRAY(model->arena, bool, model->graph->node_ids);
    for (int i = 0; i < s->site.count; i++)
        if (s->site.at[i] < model->graph->node_ids)
            is_at_site[s->site.at[i]] = true;
    tn_nodes site = {0};
    TN_EACH_NODE (node, model->graph)
        if (is_at_site[node->id])
            TN_PUSH(model->arena, site, node);
    if (status == TN_OK && site.count > 0)
        s->fault->reproducer = tn_reproducer_of(s->original->arena, s->fault, site, &s->options);
    tn_model_release(model);
    return status;
}

static const char *kept(const search *s, const char *text)
{
    return text ? tn_strdup(s->original->arena, text) : NULL;
}

static tn_status check_windows(search *s, int64_t *patches)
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
        s->fault = TN_DUP(s->original->arena, tn_fault, &fault, 1);
    }
    *patches = summary.patches;
    tn_model_release(model);
    return status;
}

static tn_status find_fault(search s, const tn_fault **fault)
{
    int64_t patches;
    *fault = NULL;
    TN_TRY(check_windows(&s, &patches));
    bool is_found = s.fault;
    TN_TRY(is_found ? TN_OK : bisect(&s, patches));
    *fault = s.fault;
    return s.fault && !is_found ? add_reproducer(&s) : TN_OK;
}

tn_status tn_find_fault(tn_model *original, const tn_optimise_options *options,
                        const tn_run_options *run, tn_tolerance tolerance, const tn_fault **fault)
{
    TN_GUARDED(find_fault(search_for(original, options ? options : &(tn_optimise_options){0},
                                     run ? run : &(tn_run_options){0}, tolerance),
                          fault));
}
