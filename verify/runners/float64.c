/* The model as near to the real numbers as tenon gets. */
#include "kernels/resource.h"
#include "verify/runners/foreign.h"
#include "verify/wide_copy.h"

#define NARROW (TN_HALVES | TN_ONLY(TN_FLOAT32))

typedef struct settings {
    const tn_runner *inner;
    tn_evaluator evaluator;
} settings;

typedef struct program {
    tn_arena *arena;
    tn_graph *graph;
    tn_values fetches;
    tn_program wide;
} program;

static tn_status load(const tn_runner *runner, tn_arena *arena, tn_graph *graph, tn_values fetches,
                      void **state)
{
    const settings *s = runner->context;
    program *p = *state = TN_DUP(arena, program, (&(program){arena, graph, fetches}), 1);
    tn_widening w = {arena, NARROW, TN_FLOAT64, INT64_MAX};
    tn_inference *inference;
    tn_status status = tn_wide_copy(&w, graph, s->evaluator, &inference);
    if (status == TN_OK) {
        tn_node **twins = TN_ARRAY(arena, tn_node *, graph->node_ids),
                *twin = inference->model->graph->first;
        TN_EACH_NODE (node, graph) {
            twins[node->id] = twin;
            twin = twin->next;
        }
        tn_values wide = {0};
        for (int i = 0; i < fetches.count; i++)
            TN_PUSH(arena, wide, tn_output(twins[fetches.at[i]->node->id], fetches.at[i]->index));
        status = tn_load_program(arena, s->inner, inference->model->graph, wide, &p->wide);
    }
    if (status == TN_OK || status == TN_NO_MEMORY)
        return status;
    tn_locate_error("the model does not run in float64");
    return TN_UNSUPPORTED;
}

/* A reference to the value, with those of its tensors converted whose dtype is among `from`. */
static const tn_tensor *converted(tn_pool *pool, const tn_tensor *value, tn_dtype_set from,
                                  tn_dtype to)
{
    if (tn_tensor_structure(value) && tn_is_data(value)) {
        tn_tensor *copy = tn_pool_collection(pool, value->resource->role, NULL, 0);
        if (tn_resource_resize(pool, copy->resource, tn_collection_count(value)) == TN_OK)
            for (int64_t i = 0; i < tn_collection_count(value); i++)
                copy->resource->items[i] = converted(pool, tn_collection_item(value, i), from, to);
        return copy;
    }
    if (!tn_dtype_in(value->dtype, from))
        return tn_retain(value);
    tn_tensor *copy = tn_pool_tensor(pool, to, value->shape);
    tn_tensor_read_as(value, 0, value->count, to, copy->data);
    return copy;
}

static tn_dtype leaf_dtype(const tn_desc *desc)
{
    return !desc->contents            ? tn_without_ref(desc->dtype)
           : desc->contents->optional ? leaf_dtype(desc->contents->optional)
                                      : desc->contents->dtype;
}

static tn_status run(void *state, const tn_run_request *request, const tn_tensor **results)
{
    const program *p = state;
    tn_arena *scratch = tn_arena_new(p->arena);
    tn_run_request wide = *request;
    wide.feeds.at = TN_DUP(scratch, tn_named_tensor, request->feeds.at, request->feeds.count);
    for (int i = 0; i < wide.feeds.count; i++)
        wide.feeds.at[i].tensor =
            converted(request->pool, wide.feeds.at[i].tensor, NARROW, TN_FLOAT64);
    tn_status status = tn_run_program(&p->wide, &wide, results);
    for (int i = 0; i < wide.feeds.count; i++)
        tn_release(wide.feeds.at[i].tensor);
    tn_arena_free(scratch);
    if (status == TN_INVALID || status == TN_UNSUPPORTED)
        tn_locate_error("in float64");
    TN_TRY(status);

    for (int i = 0; i < p->fetches.count; i++) {
        const tn_tensor *exact = results[i];
        tn_dtype dtype = leaf_dtype(&p->fetches.at[i]->desc);
        if (exact && tn_dtype_in(dtype, NARROW)) {
            results[i] = converted(request->pool, exact, TN_ONLY(TN_FLOAT64), dtype);
            tn_release(exact);
        }
    }
    return TN_OK;
}

const tn_runner *tn_float64_runner(tn_arena *arena, const tn_runner *inner, tn_evaluator evaluator)
{
    tn_runner runner = {load, run, TN_DUP(arena, settings, (&(settings){inner, evaluator}), 1),
                        .is_foreign = true};
    return TN_DUP(arena, tn_runner, &runner, 1);
}
