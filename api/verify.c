/* Comparing two models. */
#include "verify/verify.h"

#include "api/sides.h"
#include "api/stand_ins.h"
#include "graph/renaming.h"
#include "graph/validity.h"

/* A runtime refuses a recorded size that it finds wrong, or else plans its memory by it. Those of a
 * model that tenon has changed are renewed when it is written. */
static tn_status check_recorded_shapes(const tn_model *model)
{
    if (model->is_optimised || model->shapes_stale)
        return TN_OK;
    TN_EACH_NODE (node, model->graph) {
        if (tn_is(node, TN_POOL) && tn_param(node, "ceil_mode").integer)
            return TN_OK; /* ONNX's own inference counts a last window that runtimes leave out. */
        for (int i = 0; i < node->outputs.count && node->understood && !node->unneeded; i++) {
            const tn_value *value = node->outputs.at[i];
            if (value->declared && !value->declared->contents && node->kind != TN_INPUT &&
                tn_shape_differs(value->declared->shape, value->desc.shape))
                return tn_fail(
                    TN_INVALID, "'%s' is declared as %s, but is %s", value->name,
                    tn_type_text(model->arena, value->desc.dtype, value->declared->shape),
                    tn_type_text(model->arena, value->desc.dtype, value->desc.shape));
        }
    }
    return TN_OK;
}

/* tenon's kernels may run what the format's own runtime would not load. */
static bool loses_validity(const tn_model *a, const tn_model *b)
{
    return (tn_model_validate(a) == TN_OK && tn_model_validate(b) == TN_INVALID) ||
           (check_recorded_shapes(a) == TN_OK && check_recorded_shapes(b) != TN_OK);
}

/* Enters the ops of the nodes that the format's runtime has no kernel for. Gives one that is new.
 */
static const tn_node *note_stranded(tn_arena *arena, tn_map *ops, const tn_graph *graph)
{
    const tn_node *found = NULL;
    TN_EACH_NODE (node, graph) {
        void **slot =
            tn_check_kernel(node) == TN_OK ? NULL : tn_map_slot(arena, ops, node->op_name);
        if (slot && !*slot)
            found = *slot = node;
        for (int i = 0; i < tn_node_body_count(node); i++) {
            const tn_node *inner = note_stranded(arena, ops, tn_node_body(node, i));
            found = inner ? inner : found;
        }
    }
    return found;
}

/* A runtime may have an op in one opset and not in another. */
static void warn_of_lost_kernel(tn_arena *scratch, const tn_model *a, const tn_model *b,
                                tn_verification *v)
{
    tn_map ops = {0};
    if (a->dialect != b->dialect || tn_model_opset(a, "") == tn_model_opset(b, ""))
        return;
    note_stranded(scratch, &ops, a->graph);
    const tn_node *node = note_stranded(scratch, &ops, b->graph);
    if (node && tn_check_kernel(node) != TN_OK)
        v->warning =
            tn_format(a->arena, "%s%sin opset %" PRId64 ", node '%s' (%s): %s",
                      v->warning ? v->warning : "", v->warning ? "; " : "", tn_model_opset(b, ""),
                      tn_node_label(node), node->op_name, tn_error());
}

static tn_status compare(tn_runtime *runtime, tn_comparison comparison, tn_model *a, tn_model *b,
                         tn_verification *verification)
{
    tn_inference *of_a, *of_b;
    TN_TRY_AT(tn_infer_with(runtime, a, &of_a), "%s", *a->path ? a->path : "the first model");
    tn_status status = tn_infer_with(runtime, b, &of_b);
    if (status == TN_INFERSHAPE_FAILED || (status == TN_OK && loses_validity(a, b))) {
        *verification = (tn_verification){
            TN_FAILED, tn_format(a->arena, "the second model is not valid: %s", tn_error())};
        return TN_OK;
    }
    TN_TRY_AT(status, "%s", *b->path ? b->path : "the second model");
    comparison.arena = runtime->arena;
    comparison.pool = runtime->pool;
    comparison.inference = of_a;
    comparison.second = b->graph;
    TN_TRY(tn_verify_on_runtimes(runtime, &comparison, verification));
    warn_of_lost_kernel(runtime->arena, a, b, verification);
    verification->placement = runtime->placement;
    if (verification->placement.cpu_ops)
        verification->placement.cpu_ops = tn_strdup(a->arena, verification->placement.cpu_ops);
    return TN_OK;
}

static tn_status compare_stand_ins(tn_runtime *runtime, tn_comparison comparison, tn_model *a,
                                   tn_model *b, tn_verification *verification)
{
    tn_stand_ins s = {runtime, comparison.options, {a, b}, {runtime->arena}, {runtime->arena}};
    TN_TRY(tn_choose_stand_ins(&s));
    comparison.options = s.options;
    comparison.runners[TN_SECOND] = s.saved;
    TN_TRY(compare(runtime, comparison, s.models[TN_FIRST], s.models[TN_SECOND], verification));
    tn_add_notes(&s, verification);
    return TN_OK;
}

static tn_status verify(tn_comparison comparison, tn_model *a, tn_model *b,
                        tn_verification *verification)
{
    TN_TRY(tn_model_check_weights(a));
    TN_TRY(b ? tn_model_check_weights(b) : TN_OK);
    if (b && comparison.options->saved_count > 0)
        return tn_fail(TN_INVALID, "saved tensors take the place of the second model");
    tn_runtime *runtime = tn_runtime_with(a, comparison.options);
    tn_model *twin = b ? NULL : tn_model_copy(a->arena, a);
    tn_status status = compare_stand_ins(runtime, comparison, a, b ? b : twin, verification);
    tn_arena_free(runtime->arena);
    tn_model_release(twin);
    return status;
}

/* With the names that `a` has, and in its arena. */
static tn_status copy_named_like(tn_model *a, const tn_model *model, tn_model **copy)
{
    *copy = tn_model_like(a->arena, model);
    (*copy)->origin = model->origin;
    tn_graph_copy((*copy)->graph, model->graph);
    return tn_undo_renamings(*copy, a->renamings);
}

/* What other passes did before a conversion is held to the strict tolerance. */
static tn_status verify_in_two_steps(tn_comparison comparison, tn_model *a, tn_model *b,
                                     tn_verification *verification)
{
    tn_model *exact;
    tn_verification first;
    tn_comparison strict = {.options = comparison.options, .tolerance = comparison.tolerance};
    TN_TRY(copy_named_like(a, b->before_lowering, &exact));
    TN_TRY(verify(strict, a, exact, &first));
    *verification = first;
    if (first.verdict == TN_FAILED)
        return TN_OK;
    TN_TRY(verify(comparison, exact, b, verification));
    if (verification->verdict == TN_PASSED) {
        verification->verdict = first.verdict;
        verification->reason = first.reason;
        verification->warning = verification->warning ? verification->warning : first.warning;
    }
    return TN_OK;
}

/* A clone of `a` remembers the passes that were not meant to keep its names or its precision. */
static tn_status verify_any(tn_comparison comparison, tn_model *a, tn_model *b,
                            tn_verification *verification)
{
    bool is_clone = b && a->dims == b->dims;
    if (is_clone && a->renamings != b->renamings && comparison.options->pair_count == 0)
        TN_TRY(copy_named_like(a, b, &b));
    return is_clone && b->before_lowering && !a->lowered_to
               ? verify_in_two_steps(comparison, a, b, verification)
               : verify(comparison, a, b, verification);
}

tn_status tn_verify_tensors(tn_model *a, tn_model *b, const tn_run_options *options,
                            tn_tolerance tolerance,
                            void (*observe)(void *observer, const tn_tensor_error *error),
                            void *observer, tn_verification *verification)
{
    tn_comparison comparison = {.options = options ? options : &(tn_run_options){0},
                                .tolerance = tolerance,
                                .each_tensor = {observe, observer}};
    TN_GUARDED(verify_any(comparison, a, b, verification));
}

tn_status tn_verify(tn_model *a, tn_model *b, const tn_run_options *options, tn_tolerance tolerance,
                    tn_verification *verification)
{
    return tn_verify_tensors(a, b, options, tolerance, NULL, NULL, verification);
}
