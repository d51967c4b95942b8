/* Running passes: a pipeline on a model, or one pass on one node. */
#include "api/cut.h"
#include "api/fault.h"
#include "passes/verify_each.h"
#include "verify/runners/tenon.h"

static tn_verify_each *start_verify_each(tn_runtime *runtime, const tn_run_options *options)
{
    tn_verify_each *verify_each = TN_NEW(runtime->arena, tn_verify_each);
    runtime->seed = options->seed;
    verify_each->checker =
        (tn_site_checker){runtime->arena, tn_tenon_runner(runtime, options->device), runtime->pool,
                          tn_with_feed_set(runtime->arena, options, 0)};
    return verify_each;
}

/* The rewrite and its runtime both end with the runtime's arena. */
static tn_rewrite *start_rewrite(tn_model *model, const tn_optimise_options *options,
                                 tn_arena **arena)
{
    tn_runtime *runtime = tn_runtime_for(model, options->threads);
    *arena = runtime->arena;
    tn_rewrite *rw = tn_rewrite_new(runtime->arena, model, tn_evaluator_on(runtime), options);
    rw->runner = tn_tenon_runner(runtime, NULL);
    rw->pool = runtime->pool;
    if (options->verify_each)
        rw->verify_each = start_verify_each(runtime, options->verify_each);
    return rw;
}

bool tn_suits_target(const tn_model *model, tn_target target)
{
    return target == TN_TARGET_PORTABLE || target == TN_TARGET_TENON ||
           target == model->dialect->own_runtime;
}

tn_status tn_run_passes(tn_model *model, const tn_optimise_options *options,
                        tn_optimisation *summary, tn_nodes *site)
{
    TN_TRY(tn_model_check_weights(model));
    tn_drop_cut_off_inputs(model->graph);
    if (!tn_suits_target(model, options->target))
        return tn_fail(TN_INVALID, "the target '%s' does not read models of this format; '%s' does",
                       tn_target_name(options->target),
                       tn_target_name(model->dialect->own_runtime));
    model->is_optimised = true;
    tn_arena *arena;
    tn_rewrite *rw = start_rewrite(model, options, &arena);
    tn_status status = tn_run_pipeline(rw, model->context->passes, summary);
    if (site && rw->verify_each)
        *site = rw->verify_each->site;
    tn_arena_free(arena);
    return status;
}

static tn_status optimise(tn_model *model, const tn_optimise_options *options,
                          tn_optimisation *summary)
{
    tn_nodes site = {0};
    TN_TRY(tn_run_passes(model, options, summary, &site));
    if (summary->fault)
        ((tn_fault *)summary->fault)->reproducer =
            tn_reproducer_of(model->arena, summary->fault, site, options);
    return TN_OK;
}

tn_status tn_optimise(tn_model *model, const tn_optimise_options *options, tn_optimisation *summary)
{
    TN_GUARDED(optimise(model, options ? options : &(tn_optimise_options){0},
                        summary ? summary : &(tn_optimisation){0}));
}

static tn_status create_pass(tn_context *context, const char *name, tn_pass **pass)
{
    const tn_pass_spec *spec;
    TN_TRY(tn_find_pass(context, name, &spec));
    *pass = tn_pass_new(tn_arena_new(context->arena), spec);
    return TN_OK;
}

tn_status tn_pass_create(tn_context *context, const char *name, tn_pass **pass)
{
    TN_GUARDED(create_pass(context, name, pass));
}

void tn_pass_free(tn_pass *pass)
{
    if (pass)
        tn_arena_free(pass->arena);
}

tn_status tn_pass_set_option(tn_pass *pass, const char *name, const char *value)
{
    TN_GUARDED(tn_pass_set(pass, name, value));
}

static tn_status run_on_node(tn_pass *pass, tn_node *node)
{
    TN_TRY(tn_model_check_weights(node->graph->model));
    if (pass->spec->run)
        return tn_fail(TN_INVALID, "the pass %s works on whole graphs", pass->spec->name);
    if (tn_model_distrust(node->graph->model) && node->inferred)
        TN_TRY(tn_model_infer(node->graph->model));
    tn_arena *arena;
    tn_rewrite *rw =
        start_rewrite(node->graph->model, &(tn_optimise_options){.threads = 1}, &arena);
    pass->state = NULL;
    tn_status status = tn_visit(rw, &pass, 1, node);

    pass->requests.count = 0;
    for (int i = 0; i < rw->requests.count; i++)
        TN_PUSH(pass->arena, pass->requests, rw->requests.at[i]);
    tn_arena_free(arena);
    return status;
}

tn_status tn_pass_run_on_node(tn_pass *pass, tn_node *node)
{
    TN_GUARDED(run_on_node(pass, node));
}

tn_request tn_pass_request_for(const tn_pass *pass, const tn_node *node)
{
    for (int i = pass->requests.count - 1; i >= 0; i--)
        if (pass->requests.at[i].node == node)
            return pass->requests.at[i].request;
    return TN_NO_REQUEST;
}
