#include "verify/runners/export.h"

#include "graph/dialect.h"
#include "graph/params/state.h"
#include "proto/proto.h"
#include "verify/runner.h"
#include "verify/runners/worker/protocol.h"

typedef struct exporter {
    tn_arena *arena, *scratch;
    const tn_graph *graph;
    tn_graph *copy;
    tn_node **twins; /* By the graph's node id. */
    tn_export *result;
} exporter;

/* The writer records inferred shapes, and the runtime must see the file that it would write. */
static void copy_descriptions(tn_graph *copy, const tn_graph *graph, tn_node **twins)
{
    tn_node *twin = copy->first;
    TN_EACH_NODE (node, graph) {
        for (int i = 0; i < node->outputs.count; i++)
            twin->outputs.at[i]->desc = node->outputs.at[i]->desc;
        for (int i = 0; i < tn_node_body_count(node); i++)
            copy_descriptions(tn_node_body(twin, i), tn_node_body(node, i), NULL);
        twin->params = node->params;
        if (twins)
            twins[node->id] = twin;
        twin = twin->next;
    }
}

/* A tensor of a branch or a loop may have no value. */
static bool can_fetch(const tn_value *value)
{
    return value->output_count > 0 ||
           (*value->name && !value->node->guarded && !tn_dtype_in(value->desc.dtype, TN_HANDLES));
}

static void set_outputs(const exporter *e, tn_values fetches)
{
    tn_outlet *outlets = TN_ARRAY(e->scratch, tn_outlet, e->graph->value_ids);
    bool *is_listed = TN_ARRAY(e->scratch, bool, e->graph->value_ids);
    for (int i = e->graph->outlets.count - 1; i >= 0; i--)
        outlets[tn_graph_output(e->graph, i)->id] = e->graph->outlets.at[i];
    tn_graph_clear_outputs(e->copy);
    e->result->fetches = TN_ARRAY(e->arena, const char *, fetches.count);
    for (int i = 0; i < fetches.count; i++) {
        const tn_value *value = fetches.at[i];
        tn_outlet outlet = outlets[value->id];
        if (!can_fetch(value))
            continue;
        bool is_labelled = outlet.label && *outlet.label && !e->graph->model->dialect->names_nodes;
        e->result->fetches[i] = is_labelled ? outlet.label : value->name;
        if (!is_listed[value->id])
            tn_graph_push_output(e->copy, tn_output(e->twins[value->node->id], value->index),
                                 outlet);
        is_listed[value->id] = true;
    }
    for (int i = 0; i < e->graph->result->controls.count; i++)
        TN_PUSH(e->arena, e->result->targets, e->graph->result->controls.at[i]->value->node->name);
}

/* A runtime that runs dead nodes can also refuse them, so a whole model keeps those that it can
 * feed. */
static bool keeps_dead_nodes(const exporter *e)
{
    return e->graph->model->dialect->runs_unneeded_nodes &&
           e->copy->outlets.count >= e->graph->outlets.count && !tn_lost_an_output(e->graph->model);
}

static tn_status prune(const exporter *e, tn_values fetches)
{
    bool *is_kept = tn_mark_fetched(e->arena, e->graph, fetches);
    tn_nodes sorted = {0};
    TN_TRY(keeps_dead_nodes(e) ? tn_sort_nodes(e->scratch, e->graph, &sorted) : TN_OK);
    for (int n = 0; n < sorted.count; n++) {
        const tn_node *node = sorted.at[n];
        bool can_run = node->kind != TN_INPUT || tn_input(node, 0);
        for (int i = 0; i < tn_edge_count(node); i++)
            can_run &= !tn_edge_source(node, i) || is_kept[tn_edge_source(node, i)->id];
        is_kept[node->id] |= can_run;
    }
    for (const tn_node *node = e->graph->last; node; node = node->previous)
        if (!is_kept[node->id])
            tn_node_remove(e->twins[node->id]);
    e->result->has_node = is_kept;
    return TN_OK;
}

/* As a SavedModel is restored. The value is fed, so it does not count towards a GraphDef's 2 GB. */
static tn_status add_initialiser(const exporter *e, tn_node *variable, const tn_tensor *initial)
{
    tn_value *handle = tn_output(variable, 0), *value;
    bool is_resource = handle->desc.dtype == TN_RESOURCE;
    const char *stem = tn_format(e->arena, "%s/tenon_restore", variable->name);
    TN_TRY(tn_add_input(e->copy, tn_unused_name(e->copy, stem), initial->dtype, initial->shape,
                        &value));
    tn_node *assign = tn_node_new(e->copy, tn_unused_name(e->copy, stem),
                                  is_resource ? "AssignVariableOp" : "Assign", "");
    tn_node_push_input(assign, handle);
    tn_node_push_input(assign, value);
    tn_put_dtype(assign, is_resource ? "dtype" : "T", initial->dtype);
    if (!is_resource)
        tn_put_bool(assign, "validate_shape", false);
    tn_node_remove_attr(variable, TN_INITIAL_VALUE);
    TN_PUSH(e->arena, e->result->initialisers, tn_strdup(e->arena, assign->name));
    TN_PUSH(e->arena, e->result->initial_values,
            (tn_named_tensor){tn_strdup(e->arena, value->name), initial});
    return tn_claim_names(assign);
}

static bool may_change_variables(const tn_graph *graph)
{
    TN_EACH_NODE (node, graph) {
        bool may = node->kind == TN_VARIABLE_ASSIGN || node->kind == TN_TABLE_UPDATE ||
                   node->kind == TN_OPAQUE;
        for (int i = 0; i < tn_node_body_count(node) && !may; i++)
            may = may_change_variables(tn_node_body(node, i));
        if (may)
            return true;
    }
    return false;
}

static tn_status restore_variables(const exporter *e)
{
    e->result->changes_variables = may_change_variables(e->copy);
    TN_EACH_NODE (node, e->copy) {
        const tn_attr *initial = tn_own_attr(node, TN_INITIAL_VALUE);
        if (node->kind == TN_VARIABLE && tn_attr_is(initial, TN_ATTR_TENSOR, false))
            TN_TRY(add_initialiser(e, node, initial->tensors[0]));
    }
    return TN_OK;
}

static tn_status write_copy(const exporter *e, tn_values fetches, FILE *file)
{
    copy_descriptions(e->copy, e->graph, e->twins);
    set_outputs(e, fetches);
    TN_TRY(prune(e, fetches));
    TN_TRY(restore_variables(e));
    const tn_encoded_model *encoded;
    size_t sizes[TN_MODEL_PARTS];
    TN_TRY(tn_encode_model(e->scratch, e->copy->model, TN_DATA_FILE, &encoded, sizes));
    for (tn_model_part part = 0; part < TN_MODEL_PARTS; part++) {
        tn_send_word(file, sizes[part]);
        tn_stream_model(encoded, part, file);
        tn_end_blob(file, sizes[part]);
    }
    return TN_OK;
}

tn_status tn_export_model(tn_arena *arena, tn_graph *graph, tn_values fetches, FILE *file,
                          tn_export *exported)
{
    tn_model *copy = tn_model_copy(arena, graph->model);
    *exported = (tn_export){0};
    exporter e = {
        arena,   copy->arena, graph, copy->graph, TN_ARRAY(copy->arena, tn_node *, graph->node_ids),
        exported};
    tn_status status = write_copy(&e, fetches, file);
    tn_model_release(copy);
    return status;
}
