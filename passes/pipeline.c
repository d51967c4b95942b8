/* From a list of names to passes, and through them stage by stage. */
#include "passes/library/library.h"
#include "passes/manager.h"
#include "passes/verify_each.h"

typedef struct skip {
    const tn_pass_spec *spec;
    const char *rule; /* NULL for the whole pass. */
} skip;

typedef struct pipeline {
    tn_rewrite *rw;
    TN_VEC(skip) skips;
    TN_VEC(tn_pass *) passes;
    TN_VEC(tn_pass_record *) records;
} pipeline;

tn_pass *tn_pass_new(tn_arena *arena, const tn_pass_spec *spec)
{
    tn_pass pass = {arena, spec, .record = TN_NEW(arena, tn_pass_record)};
    pass.record->name = spec->name;
    return TN_DUP(arena, tn_pass, &pass, 1);
}

tn_status tn_pass_set(tn_pass *pass, const char *name, const char *value)
{
    tn_suggestions suggestions = {name};
    bool known = tn_streq(name, TN_AFTER_SUBGRAPH);
    for (const tn_option_spec *option = pass->spec->options; option && option->name; option++) {
        known |= tn_streq(option->name, name) || *option->name == '<'; /* As <N> stands for any. */
        tn_suggest(&suggestions, option->name);
    }
    if (!known)
        TN_TRY_AT(tn_fail_unknown("option", &suggestions), "pass %s", pass->spec->name);
    TN_PUSH(pass->arena, pass->settings,
            (tn_setting){tn_strdup(pass->arena, name), tn_strdup(pass->arena, value ? value : "")});
    return TN_OK;
}

/* A pass that runs twice has one record. */
static tn_pass *new_pass(pipeline *p, const tn_pass_spec *spec)
{
    tn_pass *pass = tn_pass_new(p->rw->arena, spec);
    for (int i = 0; i < p->records.count; i++) {
        if (p->records.at[i]->name == spec->name) {
            pass->record = p->records.at[i];
            return pass;
        }
    }
    TN_PUSH(p->rw->arena, p->records, pass->record);
    return pass;
}

/* Rules rely on shapes, so every worklist starts with inference. */
static void append(pipeline *p, const tn_pass_spec *spec)
{
    bool starts_stage = !spec->run && (p->passes.count == 0 || TN_LAST(p->passes)->spec->run);
    if (starts_stage && spec != &tn_infershape_pass)
        append(p, &tn_infershape_pass);
    tn_pass *pass = new_pass(p, spec);
    TN_PUSH(p->rw->arena, p->passes, pass);
    for (int i = 0; i < p->skips.count; i++)
        if (p->skips.at[i].spec == spec && p->skips.at[i].rule)
            TN_PUSH(pass->arena, pass->skipped, p->skips.at[i].rule);
}

static tn_status check_rule_name(const tn_pass_spec *spec, const char *name)
{
    tn_suggestions suggestions = {name};
    for (const tn_rule *rule = spec->rules; rule && rule->apply; rule++) {
        if (tn_streq(rule->name, name))
            return TN_OK;
        tn_suggest(&suggestions, rule->name);
    }
    TN_TRY_AT(tn_fail_unknown("rule", &suggestions), "pass %s", spec->name);
    return TN_OK;
}

static tn_status parse_skips(pipeline *p, tn_pass_registry *registry, const char *text)
{
    char *rest = text ? tn_strdup(p->rw->arena, text) : NULL;
    for (char *item; (item = strsep(&rest, ", "));) {
        const tn_pass_spec *spec;
        if (!*item)
            continue;
        TN_TRY(tn_find_pass_to_run(registry, strsep(&item, "/"), &spec));
        TN_TRY(item ? check_rule_name(spec, item) : TN_OK);
        TN_PUSH(p->rw->arena, p->skips, (skip){spec, item});
    }
    return TN_OK;
}

static bool is_skipped(const pipeline *p, const tn_pass_spec *spec)
{
    for (int i = 0; i < p->skips.count; i++)
        if (p->skips.at[i].spec == spec && !p->skips.at[i].rule)
            return true;
    return false;
}

static tn_status parse(pipeline *p, tn_pass_registry *registry, const char *text, bool is_default)
{
    char *rest = tn_strdup(p->rw->arena, text);
    for (char *item; (item = strsep(&rest, ", "));) {
        const tn_pass_spec *spec;
        if (!*item)
            continue;
        const char *list = tn_streq(item, "default") ? tn_default_passes(p->rw->options.target)
                           : tn_streq(item, "rules") ? registry->loaded
                                                     : NULL;
        if (list) {
            TN_TRY(parse(p, registry, list, tn_streq(item, "default")));
            continue;
        }
        TN_TRY((is_default ? tn_find_built_in_pass
                           : tn_find_pass_to_run)(registry, strsep(&item, "="), &spec));
        if (is_skipped(p, spec))
            continue;
        append(p, spec);
        p->rw->model->shapes_wanted |= spec == &tn_infershape_pass;
        for (char *setting; (setting = strsep(&item, ":"));) {
            const char *name = strsep(&setting, "=");
            TN_TRY(tn_pass_set(TN_LAST(p->passes), name, setting));
        }
    }
    return TN_OK;
}

/* Feeds and the options of other passes go by the old names. */
static void put_renaming_last(pipeline *p)
{
    tn_pass **given = TN_DUP(p->rw->arena, tn_pass *, p->passes.at, p->passes.count);
    for (int renames = 0, placed = 0; renames < 2; renames++)
        for (int i = 0; i < p->passes.count; i++)
            if ((given[i]->spec == &tn_rename_pass) == renames)
                p->passes.at[placed++] = given[i];
}

static tn_status infer_all(pipeline *p)
{
    double start = tn_seconds();
    tn_status status = tn_infer_graph(p->rw->inference, p->rw->model->graph);
    for (int i = 0; i < p->records.count; i++)
        p->records.at[i]->seconds +=
            p->records.at[i]->name == tn_infershape_pass.name ? tn_seconds() - start : 0;
    return status;
}

static tn_status run_on_all_graphs(tn_rewrite *rw, tn_pass *pass, tn_graph *graph)
{
    if (graph->is_deferred)
        return TN_OK;
    for (tn_node *node = graph->first; node && graph->may_have_bodies; node = node->next)
        for (int i = 0; i < tn_node_body_count(node); i++)
            TN_TRY_NODE(run_on_all_graphs(rw, pass, tn_node_body(node, i)), node);
    TN_TRY(tn_run_on_graph(rw, pass, graph));
    rw->requests.count = 0; /* The next worklist starts with every node. */
    return TN_OK;
}

/* Whether it has rules, and no node that any of them is for. */
static bool is_idle(tn_pass *const *stage, int count, const tn_graph *graph)
{
    bool idle = count > 1 && !graph->may_have_bodies;
    for (int i = 1; idle && i < count; i++) {
        const tn_pass_spec *spec = stage[i]->spec;
        idle = !spec->visit;
        for (const tn_rule *rule = spec->rules; rule && rule->apply; rule++)
            idle &= rule->kind != TN_ANY_KIND && !tn_may_have(graph, rule->kind);
    }
    return idle;
}

/* Whether a later stage has all of these passes, and so will finish their work. */
static bool comes_again(const pipeline *p, int first, int end)
{
    int wanted = first + 1;
    for (int i = end; i < p->passes.count && wanted < end; i++)
        wanted += p->passes.at[i]->spec == p->passes.at[wanted]->spec &&
                  p->passes.at[i]->settings.count == p->passes.at[wanted]->settings.count;
    return wanted == end;
}

/* A patch queues only its neighbours, but a rule may look farther: at the users of a value that is
 * several nodes away. So only a sweep without a patch shows that the fixed point is reached. A pass
 * with a `visit` asks for its own visits. */
static tn_status run_to_fixed_point(pipeline *p, int first, int end)
{
    enum { MOST_SWEEPS = 32 };
    int sweeps = comes_again(p, first, end) ? 1 : MOST_SWEEPS;
    for (int i = first + 1; i < end; i++)
        sweeps = p->passes.at[i]->spec->visit ? 1 : sweeps;
    for (int64_t before = -1; before < p->rw->patches && sweeps-- > 0;) {
        p->rw->repeats_sweep = before >= 0;
        before = p->rw->patches;
        TN_TRY(tn_run_worklist(p->rw, p->passes.at + first, end - first, p->rw->model->graph));
    }
    p->rw->repeats_sweep = false;
    return TN_OK;
}

static tn_status run_stages(pipeline *p)
{
    for (int first = 0, end; first < p->passes.count && !tn_is_stopped(p->rw); first = end) {
        tn_pass **passes = p->passes.at;
        for (end = first + 1;
             !passes[first]->spec->run && end < p->passes.count && !passes[end]->spec->run;)
            end++;
        if (passes[first]->spec->run)
            TN_TRY(run_on_all_graphs(p->rw, passes[first], p->rw->model->graph));
        else if (first > 0 || !is_idle(passes, end, p->rw->model->graph)) /* Just inferred. */
            TN_TRY(run_to_fixed_point(p, first, end));
    }
    return TN_OK;
}

tn_status tn_run_pipeline(tn_rewrite *rw, tn_pass_registry *registry, tn_optimisation *summary)
{
    pipeline p = {rw};
    rw->registry = registry;
    TN_TRY(parse_skips(&p, registry, rw->options.skip));
    TN_TRY(parse(&p, registry, rw->options.passes ? rw->options.passes : "default", false));
    rw->model->assumes_finite |= rw->options.passes && strstr(rw->options.passes, "unsafe");
    put_renaming_last(&p);
    TN_TRY(infer_all(&p));
    tn_status status = run_stages(&p); /* A pass may fail because its patch was found wrong. */
    TN_TRY(rw->verify_each && rw->verify_each->fault ? TN_OK : status);

    tn_pass_record *records = TN_ARRAY(rw->model->arena, tn_pass_record, p.records.count);
    for (int i = 0; i < p.records.count; i++)
        records[i] = *p.records.at[i];
    const tn_verify_each *verify_each = rw->verify_each ? rw->verify_each : &(tn_verify_each){0};
    *summary = (tn_optimisation){rw->patches,
                                 records,
                                 p.records.count,
                                 verify_each->checked,
                                 verify_each->unchecked.at,
                                 verify_each->unchecked.count,
                                 verify_each->fault,
                                 verify_each->proved,
                                 verify_each->bounded,
                                 rw->mixed_precision};
    return TN_OK;
}
