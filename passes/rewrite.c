/* A pass's turn, and what it may ask for in it. */
#include "passes/rewrite.h"

#include "passes/rules/rules.h"
#include "passes/verify_each.h"

enum { LEAST_GROWTH = 128 << 10, GROWTH_SHARE = 10 };

tn_rewrite *tn_rewrite_new(tn_arena *arena, tn_model *model, tn_evaluator evaluator,
                           const tn_optimise_options *options)
{
    tn_rewrite *rw = TN_NEW(arena, tn_rewrite);
    *rw = (tn_rewrite){arena, tn_arena_new(arena), model, tn_inference_new(arena, model, evaluator),
                       *options};
    tn_model_distrust(model);
    if (!options->has_max_growth)
        rw->options.max_growth = tn_max(model->file_size / GROWTH_SHARE, LEAST_GROWTH);
    rw->spare_bytes = rw->options.max_growth;
    return rw;
}

static tn_status infer_new_node(void *context, tn_node *node)
{
    const tn_rewrite *rw = context;
    node->unneeded = rw->node->unneeded;
    node->only_for_default = rw->node->only_for_default;
    return tn_infer_proposal(rw->inference, node);
}

void tn_start_afresh(tn_rewrite *rw, tn_node *node)
{
    tn_arena_clear(rw->scratch);
    rw->node = node;
    rw->builder = (tn_builder){node->graph, node, .scratch = rw->scratch, .finish = infer_new_node,
                               .context = rw};
}

/* Most rules only look, and leave all as it was for the next. */
static inline void begin_turn(tn_rewrite *rw, tn_pass *pass, const char *rule, tn_node *node)
{
    rw->pass = pass;
    rw->rule = rule;
    if (rw->node != node || rw->builder.status != TN_OK || rw->builder.made.at || pass->spec->run)
        tn_start_afresh(rw, node);
}

void tn_turn_to(tn_rewrite *rw, tn_node *node)
{
    tn_discard_unused(rw, NULL, 0);
    rw->builder.like = rw->node = node;
    rw->builder.status = TN_OK;
}

static inline tn_status end_turn(tn_rewrite *rw, tn_status status)
{
    if (rw->builder.made.count > 0)
        tn_discard_unused(rw, NULL, 0);
    TN_TRY_AT(status == TN_OK ? rw->failure : status, "%s", rw->rule);
    return TN_OK;
}

static bool may_apply(const tn_rule *rule, const tn_node *node)
{
    const tn_text_rule *text = rule->apply == tn_apply_text_rule ? rule->context : NULL;
    return text && text->roots.count > 0 ? tn_lists_kind(text->roots, node->kind)
                                         : rule->kind == TN_ANY_KIND || tn_is(node, rule->kind);
}

static bool is_skipped(const tn_pass *pass, const tn_rule *rule)
{
    for (int i = 0; i < pass->skipped.count; i++)
        if (tn_streq(pass->skipped.at[i], rule->name))
            return true;
    return false;
}

/* Ends with NULL. */
static const tn_rule **list_rules(const tn_pass *pass, const tn_node *node)
{
    TN_VEC(const tn_rule *) list = {0};
    for (const tn_rule *rule = pass->spec->rules; rule && rule->apply; rule++)
        if (may_apply(rule, node) && !is_skipped(pass, rule))
            TN_PUSH(pass->arena, list, rule);
    TN_PUSH(pass->arena, list, NULL);
    return list.at;
}

static inline const tn_rule **rules_for(tn_pass *pass, const tn_node *node)
{
    if (!pass->rules_by_kind[node->kind])
        pass->rules_by_kind[node->kind] = list_rules(pass, node);
    return pass->rules_by_kind[node->kind];
}

static inline tn_status take_turns(tn_rewrite *rw, tn_pass *pass, tn_node *node)
{
    if (pass->spec->visit) {
        begin_turn(rw, pass, pass->spec->name, node);
        TN_TRY(end_turn(rw, pass->spec->visit(rw, node)));
    }
    for (const tn_rule **rule = rules_for(pass, node); *rule && !node->removed; rule++) {
        begin_turn(rw, pass, (*rule)->name, node);
        rw->rule_context = (*rule)->context;
        tn_match match = (*rule)->apply(rw, node);
        TN_TRY(end_turn(rw, TN_OK));
        if (match == TN_MATCHED)
            break;
    }
    return TN_OK;
}

tn_status tn_visit(tn_rewrite *rw, tn_pass *const *passes, int count, tn_node *node)
{
    const bool is_timed = rw->options.time_passes;
    for (int i = 0; i < count && !node->removed; i++) {
        double start = is_timed ? tn_seconds() : 0;
        TN_TRY(take_turns(rw, passes[i], node));
        if (is_timed)
            passes[i]->record->seconds += tn_seconds() - start;
    }
    return TN_OK;
}

tn_status tn_run_on_graph(tn_rewrite *rw, tn_pass *pass, tn_graph *graph)
{
    double start = tn_seconds();
    begin_turn(rw, pass, pass->spec->name, graph->result);
    tn_status status = end_turn(rw, pass->spec->run(rw, graph));
    pass->record->seconds += tn_seconds() - start;
    return status;
}

const char *tn_option(const tn_rewrite *rw, const char *name)
{
    for (int i = rw->pass->settings.count - 1; i >= 0; i--)
        if (tn_streq(rw->pass->settings.at[i].name, name))
            return rw->pass->settings.at[i].value;
    return rw->after_subgraph && tn_streq(name, TN_AFTER_SUBGRAPH) ? "" : NULL;
}

const void *tn_rule_context(const tn_rewrite *rw)
{
    return rw->rule_context;
}

tn_target tn_rewrite_target(const tn_rewrite *rw)
{
    return rw->options.target;
}

void *tn_pass_state(tn_rewrite *rw, size_t size)
{
    if (!rw->pass->state)
        rw->pass->state = tn_alloc(rw->arena, 1, size);
    return rw->pass->state;
}

void *tn_scratch(tn_rewrite *rw, size_t count, size_t size)
{
    return tn_alloc(rw->scratch, count, size);
}

void **tn_pass_slot(tn_rewrite *rw, uint64_t key)
{
    uint64_t *kept = TN_NEW(rw->arena, uint64_t);
    *kept = key;
    rw->pass->slots.expected = rw->model->graph->node_count;
    return tn_map_slot_bytes(rw->arena, &rw->pass->slots, kept, sizeof key);
}

bool tn_is_first_visit(const tn_node *node)
{
    return node->generation == 0 && node->visits <= 1;
}

void tn_ask(tn_rewrite *rw, tn_node *node, tn_request request)
{
    TN_PUSH(rw->arena, rw->requests, (tn_asked){node, request});
}

void tn_hand_over(tn_rewrite *rw, tn_value *old, tn_value *fresh)
{
    TN_EACH_USE (use, old) {
        use->user->inferred = false;
        tn_ask(rw, use->user, TN_VISIT_LATER);
    }
    tn_move_uses(old, fresh);
}

bool tn_is_stopped(const tn_rewrite *rw)
{
    return (rw->options.has_stop_after && rw->patches >= rw->options.stop_after) ||
           (rw->verify_each && rw->verify_each->fault);
}

static void report(const tn_rewrite *rw, tn_event event)
{
    event.pass = rw->pass->record->name;
    event.rule = rw->rule;
    if (rw->options.observe)
        rw->options.observe(rw->options.observer, &event);
}

void tn_record_patch(tn_rewrite *rw, const tn_node *node, tn_nodes removed, tn_nodes added)
{
    rw->recent_rules[rw->patches++ % TN_COUNT(rw->recent_rules)] = rw->rule;
    rw->pass->record->patches++;
    const char *doubt = rw->verify_each ? tn_settle_patch(rw, node, removed, added) : NULL;
    bool is_bounded =
        rw->verify_each && rw->verify_each->last_seen == rw->patches && rw->verify_each->is_bounded;
    report(rw, (tn_event){rw->patches, .node = node, .removed = (const tn_node *const *)removed.at,
                          .added = (const tn_node *const *)added.at, .removed_count = removed.count,
                          .added_count = added.count, .doubt = doubt, .is_bounded = is_bounded});
}

tn_match tn_decline(tn_rewrite *rw, const char *format, ...)
{
    tn_text reason = {rw->scratch};
    va_list arguments;
    va_start(arguments, format);
    tn_text_vprintf(&reason, format, arguments);
    va_end(arguments);
    tn_set_error("%s", tn_text_string(&reason));
    if (rw->repeats_sweep)
        return TN_NO_MATCH;
    rw->pass->record->declines++;
    report(rw, (tn_event){.reason = tn_text_string(&reason), .node = rw->node});
    return TN_NO_MATCH;
}

tn_match tn_bypass(tn_rewrite *rw, tn_node *node, tn_value *value)
{
    return value && tn_is_reference(value) ? tn_decline(rw, "it takes a snapshot of a variable")
                                           : tn_replace(rw, node, value);
}

tn_match tn_set_device(tn_rewrite *rw, tn_node *node, const char *device)
{
    if (tn_is_stopped(rw) || (tn_streq(node->device, device) && !tn_own_attr(node, "_class")))
        return TN_NO_MATCH;
    if (rw->model->dialect->format != TN_TENSORFLOW)
        return tn_decline(rw, "the format has no devices");
    node->device = tn_strdup(rw->model->arena, device);
    tn_node_remove_attr(node, "_class");
    tn_record_patch(rw, node, (tn_nodes){&node, 1}, (tn_nodes){&node, 1});
    return TN_MATCHED;
}
