/* Cuts ever more from around a faulty patch, until the rule goes wrong on the piece. */
#include "api/fault.h"
#include "api/reduce/shrink.h"
#include "graph/text/text.h"

enum { MOST_AROUND_PATCH = 256 }; /* Nodes. */

typedef struct search {
    tn_arena *arena;
    const tn_fault *fault;
    tn_optimise_options options;
    bool has_fired;
} search;

static bool is_suspect(const search *s, const char *pass, const char *rule)
{
    return tn_streq(pass, s->fault->pass) && tn_streq(rule, s->fault->rule);
}

static void note_patch(void *observer, const tn_event *event)
{
    search *s = observer;
    s->has_fired |= !event->reason && is_suspect(s, event->pass, event->rule);
}

/* What `tenon test` does with it. */
static bool goes_wrong(search *s, tn_model *model)
{
    tn_model *changed = tn_model_copy(s->arena, model);
    changed->trust = TN_TRUST_ALL;
    tn_optimisation summary = {0};
    tn_verification result = {TN_UNVERIFIED};
    s->has_fired = false;
    bool ran = tn_run_passes(changed, &s->options, &summary, NULL) == TN_OK;
    if (ran && !summary.fault && s->has_fired)
        ran =
            tn_verify(model, changed, s->options.verify_each, (tn_tolerance){0}, &result) == TN_OK;
    bool is_wrong = summary.fault ? is_suspect(s, summary.fault->pass, summary.fault->rule)
                                  : result.verdict == TN_FAILED;
    tn_model_release(changed);
    return ran && is_wrong;
}

static tn_status test_piece(void *context, const tn_candidate *piece, bool *fails)
{
    *fails = goes_wrong(context, piece->model);
    return TN_OK;
}

static bool survives_text(search *s, const tn_model *model)
{
    tn_text text = {s->arena};
    tn_model *read;
    if (tn_text_write_model(&text, model, (tn_print_options){0}) != TN_OK ||
        tn_text_read_model(s->arena, model->ops, tn_text_string(&text), text.size, &read) != TN_OK)
        return false;
    read->context = model->context;
    return goes_wrong(s, read);
}

static const char *test_around(search *s, tn_arena *arena, tn_nodes site)
{
    tn_shrinker shrinker = {s->arena, test_piece, s};
    tn_start_shrinking(&shrinker, site.at[0]->graph->model);
    const char *test = NULL;
    if (tn_try_around(&shrinker, site, MOST_AROUND_PATCH)) {
        tn_shrink(&shrinker, NULL);
        if (survives_text(s, shrinker.best.model))
            test =
                tn_test_of(arena, shrinker.best.model, s->fault->pass, s->fault->rule, &s->options);
    }
    tn_model_release(shrinker.best.model);
    return test;
}

/* Such as "a=option", of the list. */
static const char *item_for(tn_arena *arena, const char *passes, const char *pass)
{
    size_t size = strlen(pass);
    for (char *rest = tn_strdup(arena, passes), *item; (item = strsep(&rest, ", "));)
        if (strncmp(item, pass, size) == 0 && (!item[size] || item[size] == '='))
            return item;
    return pass;
}

const char *tn_reproducer_of(tn_arena *arena, const tn_fault *fault, tn_nodes site,
                             const tn_optimise_options *options)
{
    const char *all = options->passes ? options->passes : tn_default_passes(options->target);
    search s = {tn_arena_new(arena), fault};
    s.options = (tn_optimise_options){item_for(s.arena, all, fault->pass),
                                      options->target,
                                      options->has_max_growth,
                                      .max_growth = options->max_growth,
                                      .threads = 1,
                                      .observe = note_patch,
                                      .observer = &s,
                                      .verify_each = &(tn_run_options){.threads = 1}};
    const char *test = test_around(&s, arena, site);
    for (tn_node *owner = site.at[0]->graph->owner; !test && owner; owner = owner->graph->owner)
        test = test_around(&s, arena, (tn_nodes){&owner, 1});
    tn_arena_free(s.arena);
    return test;
}

void tn_text_indented(tn_text *text, const char *graph)
{
    for (char *rest = tn_strdup(text->arena, graph), *line; (line = strsep(&rest, "\n"));)
        if (*line)
            tn_text_printf(text, "    %s\n", line);
}

const char *tn_test_of(tn_arena *arena, const tn_model *model, const char *pass, const char *rule,
                       const tn_optimise_options *options)
{
    tn_text text = {arena}, graph = {arena};
    if (tn_text_write_model(&graph, model, (tn_print_options){0}) != TN_OK)
        return NULL;
    tn_text_printf(&text, "test %s/%s keeps the results\npasses %s\n", pass, rule,
                   options->passes ? options->passes : "default");
    if (options->target != TN_TARGET_PORTABLE)
        tn_text_printf(&text, "target %s\n", tn_target_name(options->target));
    if (options->has_max_growth)
        tn_text_printf(&text, "max-growth %" PRId64 "\n", options->max_growth);
    tn_text_add(&text, "verify-each\n");
    tn_text_indented(&text, tn_text_string(&graph));
    return tn_text_string(&text);
}
