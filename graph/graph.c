#include "graph/graph.h"

#include "graph/dialect.h"
#include "graph/function.h"

enum { MOST_OPSETS = 1024 }; /* Each node looks through them. */

static tn_model *empty_model(tn_arena *parent, tn_model fields)
{
    fields.arena = tn_arena_new(parent);
    fields.node_arena = tn_arena_new(fields.arena);
    fields.edge_arena = tn_arena_new(fields.arena);
    fields.references = 1;
    fields.is_inferred = false;
    tn_model *model = TN_DUP(fields.arena, tn_model, &fields, 1);
    model->opsets.at = TN_DUP(model->arena, tn_opset, fields.opsets.at, fields.opsets.count);
    model->opsets.capacity = fields.opsets.count;
    model->library = fields.library ? fields.library : TN_NEW(model->arena, tn_library);
    model->graph = tn_graph_new(model, NULL);
    return model;
}

tn_model *tn_model_new(tn_arena *parent, tn_ops *ops, tn_format_id format)
{
    const tn_dialect *dialect = tn_dialect_of(format);
    tn_model *model = empty_model(parent, (tn_model){.ops = ops,
                                                     .dialect = dialect,
                                                     .version = dialect->default_version,
                                                     .path = ""});
    model->dims = TN_NEW(model->arena, tn_dim_table);
    model->dims->arena = model->arena;
    return model;
}

tn_model *tn_model_copy(tn_arena *parent, tn_model *model)
{
    tn_model *copy = empty_model(parent, *model);
    tn_graph_copy(copy->graph, model->graph);
    copy->original = model;
    model->references++;
    return copy;
}

tn_model *tn_model_like(tn_arena *parent, const tn_model *model)
{
    tn_model *like = empty_model(parent, *model);
    like->original = NULL;
    like->origin = NULL;
    return like;
}

bool tn_model_distrust(tn_model *model)
{
    bool changes = model->trust == TN_TRUST_PLAUSIBLE;
    model->trust = changes ? TN_TRUST_GRAPH : model->trust;
    return changes;
}

bool tn_model_maps(const tn_model *model, tn_bytes bytes)
{
    enum { WORTH_A_CALL = 64 << 10 };
    for (; model && bytes.size >= WORTH_A_CALL; model = model->original)
        if (tn_are_mapped(model->arena, bytes))
            return true;
    return false;
}

tn_status tn_model_check_weights(const tn_model *model)
{
    return model->absent_weights ? tn_fail(TN_INVALID, "%s", model->absent_weights) : TN_OK;
}

void tn_model_release(tn_model *model)
{
    while (model && --model->references == 0) {
        tn_model *original = model->original;
        tn_arena_free(model->arena);
        model = original;
    }
}

static tn_opset *find_opset(const tn_model *model, const char *domain)
{
    for (int i = 0; i < model->opsets.count; i++)
        if (tn_streq(tn_plain_domain(model->opsets.at[i].domain), tn_plain_domain(domain)))
            return &model->opsets.at[i];
    return NULL;
}

int64_t tn_model_opset(const tn_model *model, const char *domain)
{
    const tn_opset *opset = find_opset(model, domain);
    return opset ? opset->version : 0;
}

tn_status tn_model_import(tn_model *model, const char *domain, int64_t version)
{
    tn_opset *opset = find_opset(model, domain);
    if (opset)
        opset->version = version;
    else if (model->opsets.count == MOST_OPSETS)
        return tn_fail(TN_INVALID, "it imports more opsets than the limit of %d", MOST_OPSETS);
    else
        TN_PUSH(model->arena, model->opsets, (tn_opset){domain, version});
    return TN_OK;
}

tn_format_id tn_model_format(const tn_model *model)
{
    return model->dialect->format;
}

tn_graph *tn_model_graph(const tn_model *model)
{
    return model->graph;
}

tn_graph *tn_graph_new(tn_model *model, tn_node *owner)
{
    tn_graph *graph = TN_NEW(model->arena, tn_graph);
    *graph = (tn_graph){model, owner, "graph"};
    graph->result = tn_node_new(graph, "outputs", "output", TN_STRUCTURE_DOMAIN);
    graph->first = graph->last = NULL;
    graph->node_count = 0;
    if (owner)
        owner->may_have_bodies = owner->graph->may_have_bodies = true;
    return graph;
}

void tn_graph_push_output(tn_graph *graph, tn_value *value, tn_outlet outlet)
{
    tn_node_push_input(graph->result, value);
    TN_PUSH(graph->model->arena, graph->outlets, outlet);
}

void tn_graph_clear_outputs(tn_graph *graph)
{
    tn_node *result = graph->result;
    for (int i = 0; i < tn_edge_count(result); i++)
        tn_use_set(tn_edge(result, i), NULL);
    result->inputs.count = result->controls.count = graph->outlets.count = 0;
}

tn_node *tn_graph_first_node(const tn_graph *graph)
{
    return graph->first;
}

int tn_graph_input_count(const tn_graph *graph)
{
    return graph->inputs.count;
}

tn_value *tn_graph_input(const tn_graph *graph, int index)
{
    return index >= 0 && index < graph->inputs.count ? tn_output(graph->inputs.at[index], 0) : NULL;
}

int tn_graph_output_count(const tn_graph *graph)
{
    return graph->outlets.count;
}

tn_value *tn_graph_output(const tn_graph *graph, int index)
{
    return tn_input(graph->result, index);
}

const char *tn_graph_output_label(const tn_graph *graph, int index)
{
    return index >= 0 && index < graph->outlets.count ? graph->outlets.at[index].label : NULL;
}
