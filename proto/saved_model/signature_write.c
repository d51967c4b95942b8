/* From a model's inputs and outputs to a signature. Its tensors keep the names that the file gave
 * them, by which some programs feed and fetch. */
#include "graph/ports.h"
#include "proto/saved_model/writer.h"

/* `old` is the port in the file, or NULL. */
static TnTf__SavedPort *port_for(const tn_merger *m, const char *key, const TnTf__SavedPort *old,
                                 const tn_value *value, tn_shape shape)
{
    tn_arena *arena = m->w->arena;
    TnTf__SavedTensor *tensor = TN_MESSAGE(arena, tn_tf__saved_tensor, old ? old->value : NULL);
    tensor->name =
        tn_format(arena, "%s:%d", m->members[value->node->id].message->name, value->index);
    if (tn_stated_dtype(value))
        TN_SET(tensor, dtype, tn_dtype_code(TN_TENSORFLOW, tn_without_ref(tn_stated_dtype(value))));
    if (!old || m->model->shapes_stale)
        tensor->tensor_shape = tn_tf_write_shape(arena, shape);
    return tn_new_port(arena, key, tensor);
}

/* A Placeholder of the file that was no input of the signature does not become one. */
static tn_saved_ports add_inputs(const tn_merger *m)
{
    tn_saved_ports ports = {0};
    for (int i = 0; i < m->model->graph->inputs.count; i++) {
        const tn_node *node = m->model->graph->inputs.at[i];
        const TnTf__SavedPort *old = tn_port_of_input(m, node);
        if (!old && node->origin)
            continue;
        const char *key = tn_map_get(&m->inputs, node->name) == old && old ? old->key : node->name;
        TN_PUSH(m->w->arena, m->w->roots, m->members[node->id].message);
        TN_PUSH(m->w->arena, ports,
                port_for(m, key, old, tn_output(node, 0), tn_find_attr(node, "shape")->shapes[0]));
    }
    return ports;
}

/* The outputs that the file has as results of one node. */
typedef struct result_group {
    const char *name;
    tn_saved_ports ports;
    TN_VEC(int) indices;
} result_group;

/* An Identity or IdentityN of the group's name gives each output at its old index. Where one of the
 * lower ones is missing, no index would be right, so the name is another. */
static void name_results(const tn_merger *m, const result_group *group)
{
    tn_saved_writer *w = m->w;
    int count = group->ports.count, width = 0, filled = 0;
    const TnTf__SavedPort **results = TN_ARRAY(w->arena, const TnTf__SavedPort *, count);
    for (int i = 0; i < count; i++) {
        int index = group->indices.at[i];
        width = (int)tn_max(width, tn_min(index, count) + 1);
        if (index < count && !results[index]) {
            results[index] = group->ports.at[i];
            filled++;
        }
    }
    bool is_whole = filled == width;
    width = is_whole ? width : count;
    TnTf__Node *node = tn_saved_node(w, tn_claim_saved_name(w, group->name, is_whole),
                                     width > 1 ? "IdentityN" : "Identity", NULL);
    TnTf__List *dtypes = TN_MESSAGE(w->arena, tn_tf__list, NULL);
    for (int i = 0; i < width; i++) {
        const TnTf__SavedTensor *result = (is_whole ? results[i] : group->ports.at[i])->value;
        TN_APPEND(w->arena, node, input, result->name);
        TN_APPEND(w->arena, dtypes, type, result->dtype);
    }
    if (width > 1)
        tn_add_raw_attr(w->arena, node, "T", TN_TF__VALUE__VALUE_LIST)->list = dtypes;
    else
        tn_add_raw_dtype(w->arena, node, "T", dtypes->type[0]);
    for (int i = 0; i < count; i++)
        group->ports.at[i]->value->name =
            tn_format(w->arena, "%s:%d", node->name, is_whole ? group->indices.at[i] : i);
    TN_PUSH(w->arena, w->roots, node);
}

static tn_saved_ports add_outputs(const tn_merger *m)
{
    tn_arena *arena = m->w->arena;
    const tn_graph *graph = m->model->graph;
    const tn_cut *cut = m->model->saved->cut;
    tn_map by_label = {0}, by_name = {0};
    for (int i = 0; i < cut->outputs.count; i++)
        *tn_map_slot(arena, &by_label, cut->outputs.at[i].node) = cut->outputs.at[i].port;
    for (int i = 0; i < cut->outputs.count; i++)
        *tn_map_slot(arena, &by_label, cut->outputs.at[i].port->key) = cut->outputs.at[i].port;

    tn_saved_ports ports = {0};
    TN_VEC(result_group *) groups = {0};
    for (int i = 0; i < graph->outlets.count; i++) {
        const tn_value *value = tn_graph_output(graph, i);
        const char *label = tn_graph_output_label(graph, i);
        const TnTf__SavedPort *old = tn_map_get(&by_label, label);
        TN_PUSH(arena, ports, port_for(m, old ? old->key : label, old, value, value->desc.shape));
        int index = 0;
        const char *name =
            old ? tn_raw_node_name(arena, old->value->name, &index) : value->node->name;
        if (old &&
            tn_streq(name, tn_public_name(m, value->node) ? tn_public_name(m, value->node) : ""))
            continue; /* It is an input too. */
        result_group **group = (result_group **)tn_map_slot(arena, &by_name, name);
        if (!*group)
            TN_PUSH(arena, groups, *group = TN_DUP(arena, result_group, &(result_group){name}, 1));
        TN_PUSH(arena, (*group)->indices, old ? index : (*group)->ports.count);
        TN_PUSH(arena, (*group)->ports, TN_LAST(ports));
    }
    for (int i = 0; i < groups.count; i++)
        name_results(m, groups.at[i]);
    return ports;
}

static tn_status add_signature(tn_merger *m)
{
    tn_arena *arena = m->w->arena;
    const tn_saved_source *source = m->model->saved;
    const TnTf__SavedSignature *old = source->signature;
    if (m->model->graph->result->controls.count > 0)
        return tn_fail(TN_INVALID, "a signature's outputs are tensors, and '%s' has none",
                       m->model->graph->result->controls.at[0]->value->node->name);
    for (int i = 0; i < source->cut->inputs.count; i++)
        *tn_map_slot(arena, &m->inputs, source->cut->inputs.at[i].node) =
            source->cut->inputs.at[i].port;
    TN_TRY(tn_merge_nodes(m));
    tn_saved_ports inputs = tn_join_ports(arena, add_inputs(m), old->inputs, old->n_inputs),
                   outputs = tn_join_ports(arena, add_outputs(m), old->outputs, old->n_outputs);

    TnTf__SavedSignatureEntry *entry = TN_MESSAGE(arena, tn_tf__saved_signature_entry, NULL);
    entry->key = (char *)source->name;
    entry->value = TN_MESSAGE(arena, tn_tf__saved_signature, old);
    entry->value->inputs = inputs.at;
    entry->value->n_inputs = (size_t)inputs.count;
    entry->value->outputs = outputs.at;
    entry->value->n_outputs = (size_t)outputs.count;
    TN_APPEND(arena, m->w->message, signature_def, entry);
    return TN_OK;
}

static void reserve_names(tn_saved_writer *w, tn_signature_ports ports)
{
    for (int i = 0; i < ports.count; i++) {
        char *name = tn_raw_node_name(w->arena, ports.at[i].port->value->name, &(int){0});
        *tn_map_slot(w->arena, &w->reserved, name) = name;
    }
}

tn_status tn_merge_signatures(tn_saved_writer *w, tn_model *const *models, int count)
{
    for (int i = 0; i < count; i++) {
        reserve_names(w, models[i]->saved->cut->inputs);
        reserve_names(w, models[i]->saved->cut->outputs);
    }
    for (int i = 0; i < count; i++)
        TN_TRY_AT(add_signature(&(tn_merger){w, models[i], i}), "signature '%s'",
                  models[i]->saved->name);
    return TN_OK;
}
