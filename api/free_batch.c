/* Rewrites a model whose batch was made dynamic, if it has the old size baked in; and holds the
 * result against the model at that size. */
#include "api/context.h"
#include "api/fault.h"
#include "passes/batch/batch.h"
#include "verify/compare.h"

typedef struct freeing {
    tn_model *model;
    tn_runtime *runtime;
    tn_dynamic_dim batch;
    tn_shape *inputs; /* As the user gave them. */
    int *output_axes; /* Of the batch; -1 for an output without one. */
} freeing;

static tn_dim put_old_size(void *batch, tn_dim part)
{
    return part == ((tn_dynamic_dim *)batch)->symbol ? ((tn_dynamic_dim *)batch)->size : part;
}

static tn_model *copy_at_old_size(freeing *f, tn_arena *arena)
{
    tn_model *copy = tn_model_like(arena, f->model);
    tn_graph_copy(copy->graph, f->model->graph);
    copy->stays_signature = true; /* So it keeps all its inputs. */
    for (int i = 0; i < copy->graph->inputs.count; i++) {
        tn_shape shape = tn_shape_copy(copy->arena, f->inputs[i]);
        for (int axis = 0; axis < shape.rank; axis++)
            ((tn_dim *)shape.dims)[axis] =
                tn_dim_substitute(shape.dims[axis], put_old_size, &f->batch);
        if (!tn_shape_same(shape, f->inputs[i]))
            tn_put_attr(copy->graph->inputs.at[i],
                        tn_attr_of(copy->arena, "shape", TN_ATTR_SHAPE, &shape));
    }
    return copy;
}

/* The check */

static int axis_of_batch(const freeing *f, tn_shape shape)
{
    for (int axis = 0; axis < shape.rank; axis++)
        if (tn_dim_mentions(shape.dims[axis], f->batch.symbol))
            return axis;
    return -1;
}

/* The first alone if the axis is -1, or they do not fit. */
static const tn_tensor *joined(tn_arena *arena, const tn_tensor *a, const tn_tensor *b, int axis)
{
    if (axis < 0 || !a || !b || !tn_shape_equal(a->shape, b->shape))
        return a;
    tn_shape shape = tn_shape_copy(arena, a->shape);
    ((tn_dim *)shape.dims)[axis] *= 2;
    tn_tensor *whole = tn_tensor_new(arena, a->dtype, shape);
    int64_t run = tn_shape_span(a->shape, axis, shape.rank);
    for (int64_t i = 0; i * run < whole->count; i++)
        tn_tensor_read(i % 2 ? b : a, i / 2 * run, run,
                       (char *)whole->data + i * run * (int64_t)tn_dtype_size(a->dtype));
    return whole;
}

static tn_status run(tn_model *model, tn_run_options options, tn_session **session)
{
    TN_TRY(tn_session_create(model, &options, session));
    return tn_session_run(*session);
}

/* Two batches at the old size, and both at once. */
static tn_status run_apart_and_joined(const freeing *f, tn_model *fixed, tn_model *freed,
                                      tn_session *sessions[3])
{
    TN_VEC(tn_named_tensor) feeds = {0};
    TN_TRY(run(fixed, (tn_run_options){0}, &sessions[0]));
    for (int step = 1; step <= 2; step++) {
        for (int i = 0; i < fixed->graph->inputs.count; i++) {
            const tn_value *input = tn_graph_input(fixed->graph, i);
            int axis = axis_of_batch(f, f->inputs[i]);
            const tn_tensor *first = tn_session_tensor(sessions[0], input),
                            *second = step == 2 ? tn_session_tensor(sessions[1], input) : NULL;
            if (first && (axis >= 0) == (step == 2))
                TN_PUSH(fixed->arena, feeds,
                        (tn_named_tensor){input->name, joined(fixed->arena, first, second, axis)});
        }
        TN_TRY(run(step == 1 ? fixed : freed,
                   (tn_run_options){.seed = 1, .feeds = feeds.at, .feed_count = feeds.count},
                   &sessions[step]));
    }
    return TN_OK;
}

static tn_status compare_outputs(const freeing *f, tn_model *fixed, tn_session *sessions[3])
{
    for (int i = 0; i < fixed->graph->outlets.count; i++) {
        const tn_tensor *apart = joined(fixed->arena, tn_session_output(sessions[0], i),
                                        tn_session_output(sessions[1], i), f->output_axes[i]);
        tn_difference d = tn_compare(apart, tn_session_output(sessions[2], i), (tn_tolerance){0});
        if (tn_differs(&d))
            TN_TRY_NODE(
                tn_fail(TN_INVALID,
                        "%s cannot be dynamic: this output would depend on the other entries",
                        tn_dim_text(fixed->arena, f->batch.symbol)),
                tn_graph_output(fixed->graph, i)->node);
    }
    return TN_OK;
}

static void free_sessions(tn_session *sessions[3])
{
    for (int i = 2; i >= 0; i--)
        tn_session_free(sessions[i]);
}

static tn_status check_independent(freeing *f, tn_model *freed)
{
    tn_model *fixed = copy_at_old_size(f, f->runtime->arena);
    tn_session *sessions[3] = {0};
    tn_status status = run_apart_and_joined(f, fixed, freed, sessions);
    if (status != TN_OK)
        tn_locate_error("a batch is freed only if the result can be checked");
    status = status == TN_OK ? compare_outputs(f, fixed, sessions) : status;
    free_sessions(sessions);
    return status;
}

/* The rewrite */

static bool holds_batch_as_traced(const freeing *f, const tn_batch_trace *trace)
{
    for (int i = 0; i < trace->sorted.count; i++) {
        const tn_value *traced = tn_output(trace->sorted.at[i], 0),
                       *own = traced ? tn_lookup_value(f->model->graph, traced->name) : NULL;
        const tn_batch_place *place = own ? &trace->places[traced->id] : NULL;
        if (place && place->is_batched && own->desc.shape.rank == place->shape.rank &&
            !tn_dim_equal(own->desc.shape.dims[place->axis], place->shape.dims[place->axis]))
            return false;
    }
    return true;
}

/* Inference accepts a graph that gathers from the first entry alone, or whose -1 is misplaced. */
static bool is_right_as_it_is(freeing *f, const tn_batch_trace *trace)
{
    for (int i = 0; i < trace->sorted.count; i++)
        if (trace->edits[i] == TN_EDIT_INDICES)
            return false;
    for (int i = 0; i < f->model->graph->outlets.count; i++) {
        tn_shape shape = tn_graph_output(f->model->graph, i)->desc.shape;
        int axis = axis_of_batch(f, shape);
        f->output_axes[i] =
            axis >= 0 && shape.dims[axis] == f->batch.symbol ? axis : f->output_axes[i];
    }
    return holds_batch_as_traced(f, trace) || check_independent(f, f->model) == TN_OK;
}

static bool has_dim(tn_shape shape, tn_dim dim)
{
    for (int axis = 0; axis < shape.rank; axis++)
        if (shape.dims[axis] == dim)
            return true;
    return false;
}

/* As [n,batch,4] -> [-1,1,4] does. */
static bool trades_batch_for_old_size(const freeing *f)
{
    TN_EACH_NODE (node, f->model->graph)
        if (node->kind == TN_RESHAPE && !node->unneeded &&
            has_dim(tn_input(node, 0)->desc.shape, f->batch.symbol) &&
            !has_dim(tn_output(node, 0)->desc.shape, f->batch.symbol) &&
            has_dim(tn_output(node, 0)->desc.shape, f->batch.size))
            return true;
    return false;
}

/* A graph that cannot be traced may mix its entries on purpose. But inference does not hold a loop
 * to their number. The trace's error is still set. */
static tn_status check_still_runs(freeing *f)
{
    bool leads = false;
    for (int i = 0; i < f->model->graph->inputs.count; i++)
        leads |= axis_of_batch(f, f->inputs[i]) == 0;
    if (!leads)
        return TN_NOT_FOUND;
    if (trades_batch_for_old_size(f))
        return TN_INVALID;
    tn_session *sessions[3] = {0};
    tn_status status =
        run_apart_and_joined(f, copy_at_old_size(f, f->runtime->arena), f->model, sessions);
    bool is_refused = status == TN_INVALID && sessions[2];
    free_sessions(sessions);
    if (is_refused)
        tn_locate_error("%s cannot be dynamic", tn_dim_text(f->runtime->arena, f->batch.symbol));
    return is_refused ? TN_INVALID : TN_NOT_FOUND;
}

static void note_output_axes(const freeing *f, const tn_batch_trace *trace)
{
    const tn_graph *graph = trace->rw->model->graph;
    for (int i = 0; i < graph->outlets.count; i++) {
        const tn_batch_place *place = &trace->places[tn_graph_output(graph, i)->id];
        f->output_axes[i] = place->is_batched ? place->axis : -1;
    }
}

static tn_status run_passes(tn_model *model, const char *passes)
{
    return tn_run_passes(model, &(tn_optimise_options){passes}, &(tn_optimisation){0}, NULL);
}

/* Once all that follows from the old size is a constant, only data hold the batch. TN_NOT_FOUND
 * leaves the last word to inference. */
static tn_status rewrite(freeing *f, tn_model *copy, bool is_accepted)
{
    if (run_passes(copy, "inline,dead-branch,constant-fold,control-edges,prune") != TN_OK)
        return TN_NOT_FOUND;
    tn_batch_trace trace = {tn_rewrite_new(f->runtime->arena, copy, tn_evaluator_on(f->runtime),
                                           &(tn_optimise_options){0}),
                            f->batch};
    TN_TRY(tn_infer_graph(trace.rw->inference, copy->graph));
    tn_status status = tn_trace_batch(&trace, f->inputs);
    if (status != TN_OK)
        return status == TN_UNSUPPORTED ? TN_NOT_FOUND : is_accepted ? check_still_runs(f) : status;
    note_output_axes(f, &trace);
    if (is_accepted && is_right_as_it_is(f, &trace))
        return TN_NOT_FOUND;
    note_output_axes(f, &trace);
    TN_TRY(tn_free_traced_batch(&trace, f->inputs));
    TN_TRY(run_passes(copy, "constant-fold,prune"));
    return check_independent(f, copy);
}

static tn_status free_batch(tn_model *model)
{
    const tn_dim_table *dims = model->dims;
    if (dims->made_dynamic.count == 0 ||
        tn_expr_of(dims->made_dynamic.at[0].symbol)->form != TN_FORM_SYMBOL)
        return TN_OK;
    tn_runtime *runtime = tn_runtime_for(model, 0);
    freeing f = {model, runtime, dims->made_dynamic.at[0],
                 TN_ARRAY(runtime->arena, tn_shape, model->graph->inputs.count),
                 TN_ARRAY(runtime->arena, int, model->graph->outlets.count)};
    for (int i = 0; i < model->graph->inputs.count; i++)
        f.inputs[i] = tn_find_attr(model->graph->inputs.at[i], "shape")->shapes[0];
    bool is_accepted = tn_infer_with(runtime, model, &(tn_inference *){NULL}) == TN_OK;
    tn_model *copy = copy_at_old_size(&f, model->arena);
    tn_status status = rewrite(&f, copy, is_accepted);
    if (status == TN_OK) {
        model->graph = tn_graph_new(model, NULL);
        tn_graph_copy(model->graph, copy->graph);
        model->is_inferred = false;
    }
    tn_arena_free(runtime->arena);
    return status == TN_NOT_FOUND ? TN_OK : status;
}

tn_status tn_model_free_batch(tn_model *model)
{
    TN_GUARDED(free_batch(model));
}
