/* The passes `float16` and `bfloat16`: their options, their steps and their report. */
#include <stdlib.h>

#include "graph/function.h"
#include "graph/validity.h"
#include "passes/library/library.h"
#include "passes/precision/plan.h"
#include "verify/compare.h"

static tn_status read_options(tn_precision_plan *plan)
{
    const char *error = tn_option(plan->rw, "error");
    char *end = NULL;
    plan->allowed_error =
        error ? strtod_l(error, &end, tn_plain_locale()) : tn_default_rtol(plan->half);
    if (error && (*end || !(plan->allowed_error > 0 && plan->allowed_error <= 1)))
        return tn_fail(TN_INVALID, "'error' is a number above 0 and at most 1, not '%s'", error);
    plan->heeds_kernels =
        !tn_option(plan->rw, "any-kernel") && plan->rw->options.target != TN_TARGET_TENON;
    const tn_schema *cast = tn_find_schema(plan->rw->model, "", "Cast");
    if (!cast || !tn_schema_allows(cast, "T2", plan->half, false))
        return tn_fail(TN_UNSUPPORTED, "opset %" PRId64 " has no %s; put opset=13 before this pass",
                       tn_model_opset(plan->rw->model, ""), tn_dtype_name(plan->half));
    return TN_OK;
}

static tn_status keep_named(tn_precision_plan *plan, const char *name)
{
    tn_suggestions suggestions = {name};
    bool is_found = false;
    for (const tn_planned_node *n = plan->nodes; n < plan->nodes + plan->node_count; n++) {
        const tn_value *result = tn_output(n->node, 0);
        if (!result)
            continue;
        tn_suggest(&suggestions, n->node->op_name);
        tn_suggest(&suggestions, tn_node_label(n->node));
        if (!tn_streq(n->node->op_name, name) && !tn_streq(n->node->name, name) &&
            !tn_streq(result->name, name))
            continue;
        is_found = true;
        tn_keep_unit(plan, n->unit, "asked", "'keep' names it");
    }
    return is_found ? TN_OK : tn_fail_unknown("node or op", &suggestions);
}

/* In a model without products, weights or halves, the fewest casts would be none. */
static void want_something(tn_precision_plan *plan)
{
    bool has_preference = false;
    for (int i = TN_FIXED + 1; i < plan->units.count; i++)
        has_preference |= plan->units.at[i].wants_half;
    for (const tn_planned_node *n = plan->nodes; n < plan->nodes + plan->node_count; n++)
        has_preference |=
            tn_output(n->node, 0) && tn_dtype_in(tn_output(n->node, 0)->desc.dtype, TN_HALVES);
    for (const tn_planned_node *n = plan->nodes; n < plan->nodes + plan->node_count; n++)
        plan->units.at[n->unit].wants_half |= !has_preference && tn_computes(n->node);
}

/* Returns how many masks are left. A huge number that only looks like one changes the outputs. */
static tn_status confirm_masks(tn_precision_plan *plan, int *masks)
{
    tn_trial trial = {0};
    if (*masks > 0)
        TN_TRY(tn_try_conversion(plan, TN_ARRAY(plan->arena, bool, plan->units.count), 0, &trial));
    for (int i = 0; i < plan->floats.count && trial.excess > 0.5; i++) {
        plan->floats.at[i]->is_mask = false;
        plan->floats.at[i]->raised = NULL;
        *masks = 0;
    }
    return TN_OK;
}

/* Returns a node that is converted, or NULL. */
static tn_node *describe_nodes(const tn_precision_plan *plan, const bool *is_half,
                               tn_mixed_precision *report)
{
    tn_arena *arena = plan->rw->model->arena;
    TN_VEC(tn_kept_node) kept = {0};
    const tn_node *first = NULL;
    for (const tn_planned_node *n = plan->nodes; n < plan->nodes + plan->node_count; n++) {
        const tn_unit *u = &plan->units.at[n->unit];
        bool is_converted =
            is_half[n->unit] || (n->node->outputs.count && is_half[n->outputs[0].unit]);
        first = is_converted && !first ? n->node : first;
        report->converted += is_half[n->unit];
        if (n->unit != TN_FIXED && !is_half[n->unit] && !n->node->unneeded)
            TN_PUSH(arena, kept,
                    (tn_kept_node){
                        tn_node_label(n->node), n->node->op_name, u->cause ? u->cause : "casts",
                        u->cause ? tn_strdup(arena, u->reason) : "that takes fewer casts"});
    }
    report->kept = kept.at;
    report->kept_count = kept.count;
    return (tn_node *)first;
}

static void count_weights(const tn_precision_plan *plan, tn_mixed_precision *report)
{
    tn_nodes all = tn_list_all_nodes(plan->arena, plan->rw->model->graph);
    for (int i = 0; i < all.count; i++) {
        const tn_tensor *constant =
            all.at[i]->kind == TN_CONST ? tn_output(all.at[i], 0)->desc.constant : NULL;
        if (!constant || !tn_dtype_in(constant->dtype, TN_FLOATS))
            continue;
        report->weight_bytes += tn_tensor_bytes(constant);
        report->converted_bytes += constant->dtype == plan->half ? tn_tensor_bytes(constant) : 0;
    }
}

static void remember_exact_model(const tn_rewrite *rw)
{
    tn_model *model = rw->model;
    if (rw->patches == 0 || model->lowered_to)
        return;
    tn_model *copy = tn_model_like(model->arena, model);
    copy->origin = model->origin;
    tn_graph_copy(copy->graph, model->graph);
    model->before_lowering = copy;
}

static tn_status convert_model(tn_precision_plan *plan, tn_mixed_precision *report)
{
    tn_rewrite *rw = plan->rw;
    TN_TRY(read_options(plan));
    TN_TRY(tn_infer_graph(rw->inference, rw->model->graph));
    tn_find_units(plan);
    for (int i = 0; i < rw->pass->settings.count; i++)
        if (tn_streq(rw->pass->settings.at[i].name, "keep"))
            TN_TRY(keep_named(plan, rw->pass->settings.at[i].value));
    tn_keep_by_structure(plan);
    want_something(plan);
    report->masks = tn_find_masks(plan);
    TN_TRY_AT(tn_take_samples(plan), "it must run the model");
    TN_TRY(confirm_masks(plan, &report->masks));
    tn_keep_by_range(plan);
    tn_store_weights_as_halves(plan);

    const bool *is_half;
    tn_trial trial;
    TN_TRY(tn_choose_halves(plan, &is_half, &trial));
    report->error = trial.error;
    report->is_drawn = plan->is_drawn;
    tn_node *first = describe_nodes(plan, is_half, report);
    report->masks = first ? report->masks : 0;
    if (first) {
        remember_exact_model(rw);
        TN_TRY(tn_convert_graph(plan, is_half, rw->model->graph, &report->casts));
        TN_TRY(tn_infer_graph(rw->inference, rw->model->graph));
        rw->model->lowered_to = plan->half;
        tn_record_patch(rw, first, (tn_nodes){&first, 1}, (tn_nodes){&first, 1});
    }
    count_weights(plan, report);
    return TN_OK;
}

static tn_status convert_to(tn_rewrite *rw, tn_graph *graph, tn_dtype half)
{
    if (graph->owner || tn_is_stopped(rw))
        return TN_OK;
    tn_precision_plan plan = {
        rw, tn_arena_new(rw->arena), half,
        .narrowing = {rw->model->arena, TN_ONLY(TN_FLOAT32), half, INT64_MAX}};
    tn_mixed_precision *report = TN_NEW(rw->model->arena, tn_mixed_precision);
    report->dtype = half;
    tn_status status = convert_model(&plan, report);
    rw->mixed_precision = report;
    tn_arena_free(plan.arena);
    return status;
}

static tn_status to_float16(tn_rewrite *rw, tn_graph *graph)
{
    return convert_to(rw, graph, TN_FLOAT16);
}

static tn_status to_bfloat16(tn_rewrite *rw, tn_graph *graph)
{
    return convert_to(rw, graph, TN_BFLOAT16);
}

static const tn_option_spec options[] = {
    {"error", "How far an output may be off, as |a - b| / |a|"},
    {"keep", "A node or an op that stays in float32; it may be given several times"},
    {"any-kernel", "Also converts nodes for which the runtime's CPU has no kernel"},
    {0},
};

const tn_pass_spec tn_float16_pass = {"float16", "Computes in float16 wherever the results bear it",
                                      .run = to_float16, .options = options},
                   tn_bfloat16_pass = {"bfloat16",
                                       "Computes in bfloat16 wherever the results bear it",
                                       .run = to_bfloat16, .options = options};
