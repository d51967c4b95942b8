#include <unistd.h>

#include "graph/params/state.h"
#include "graph/ports.h"
#include "proto/saved_model/saved_model.h"

#define DEFAULT_SIGNATURE "serving_default"
#define INTERNAL_PREFIX "__saved_model_"

static bool is_for_serving(const TnTf__SavedGraph *graph)
{
    const TnTf__SavedInfo *info = graph->meta_info_def;
    for (size_t i = 0; info && i < info->n_tags; i++)
        if (tn_streq(info->tags[i], "serve"))
            return true;
    return false;
}

/* The one tagged "serve" with the fewest other tags, such as "tpu"; else the first. */
static const TnTf__SavedGraph *choose_graph(const TnTf__SavedModel *message)
{
    const TnTf__SavedGraph *best = NULL;
    for (size_t i = 0; i < message->n_meta_graphs; i++) {
        const TnTf__SavedGraph *graph = message->meta_graphs[i];
        if (!best ||
            (is_for_serving(graph) &&
             (!is_for_serving(best) || graph->meta_info_def->n_tags < best->meta_info_def->n_tags)))
            best = graph;
    }
    return best;
}

static const TnTf__SavedSignature *find_signature(const TnTf__SavedGraph *graph, const char *name)
{
    for (size_t i = 0; i < graph->n_signature_def; i++)
        if (tn_streq(tn_or_empty(graph->signature_def[i]->key), name))
            return graph->signature_def[i]->value;
    return NULL;
}

/* Unless one is asked for, the only one will do. NULL if TensorFlow 1 saved none. */
static tn_status choose_signature(tn_arena *arena, const TnTf__SavedGraph *graph, const char *name,
                                  const TnTf__SavedSignature **signature)
{
    *signature = find_signature(graph, name ? name : DEFAULT_SIGNATURE);
    if (*signature)
        return TN_OK;
    tn_text names = {arena};
    int count = 0;
    for (size_t i = 0; i < graph->n_signature_def; i++) {
        const char *key = tn_or_empty(graph->signature_def[i]->key);
        if (strncmp(key, INTERNAL_PREFIX, strlen(INTERNAL_PREFIX)) != 0) {
            tn_text_printf(&names, "%s'%s'", count++ ? ", " : "", key);
            *signature = graph->signature_def[i]->value;
        }
    }
    if (!name && (count == 1 || (count == 0 && !graph->object_graph_def)))
        return TN_OK;
    if (count == 0)
        return tn_fail(TN_INVALID, "it has no signature; save it again with one");
    return tn_fail(TN_INVALID, "it has no signature '%s', only %s", name ? name : DEFAULT_SIGNATURE,
                   tn_text_string(&names));
}

/* What a loader runs after restoring the variables, or NULL. */
static const char *initializer_of(const TnTf__SavedGraph *graph)
{
    const TnTf__SavedSignature *init = find_signature(graph, INTERNAL_PREFIX "init_op");
    if (init && init->n_outputs && init->outputs[0]->value)
        return init->outputs[0]->value->name;
    for (size_t i = 0; i < graph->n_collection_def; i++) {
        const char *key = tn_or_empty(graph->collection_def[i]->key);
        const TnTf__SavedCollection *collection = graph->collection_def[i]->value;
        if ((tn_streq(key, "saved_model_main_op") || tn_streq(key, "legacy_init_op")) &&
            collection && collection->node_list && collection->node_list->n_value)
            return collection->node_list->value[0];
    }
    return NULL;
}

static tn_status declare_outputs(tn_graph *graph, const tn_cut *cut)
{
    for (int i = 0; i < cut->outputs.count; i++) {
        tn_signature_port port = cut->outputs.at[i];
        tn_value *value;
        TN_TRY(tn_tf_demand_output(tn_lookup_node(graph, port.node, strlen(port.node)), 0, &value));
        tn_graph_push_output(graph, value, (tn_outlet){port.key});
    }
    if (cut->initializer)
        tn_node_push_control(graph->result,
                             tn_lookup_node(graph, cut->initializer, strlen(cut->initializer)));
    return TN_OK;
}

/* Nodes with one shared name are one variable. */
static const char *identity_of(tn_arena *arena, const TnTf__Node *variable)
{
    const TnTf__Value *shared = tn_raw_attr(variable, "shared_name", TN_TF__VALUE__VALUE_S);
    const TnTf__Value *container = tn_raw_attr(variable, "container", TN_TF__VALUE__VALUE_S);
    if (!shared || !shared->s.len)
        return variable->name;
    return tn_format(arena, "%s:%s",
                     container ? tn_strndup(arena, container->s.data, container->s.len) : "",
                     tn_strndup(arena, shared->s.data, shared->s.len));
}

static tn_status give_value(const tn_checkpoint *checkpoint, const tn_restoration *r, tn_node *node)
{
    if (!r->key)
        return tn_fail(TN_UNSUPPORTED, "tenon cannot restore a lookup table from the checkpoint");
    const tn_tensor *tensor;
    TN_TRY_AT(tn_checkpoint_read(checkpoint, r->key, r->slice, &tensor), "tensor '%s'", r->key);

    const tn_attr *dtype = tn_own_attr(node, "dtype"), *shape = tn_own_attr(node, "shape");
    bool any_shape = tn_streq(node->op_name, "Variable"); /* Its scalar may mean unknown. */
    if ((tn_attr_is(dtype, TN_ATTR_DTYPE, false) && dtype->ints[0] != tensor->dtype) ||
        (!any_shape && tn_attr_is(shape, TN_ATTR_SHAPE, false) &&
         tn_shape_differs(shape->shapes[0], tensor->shape)))
        return tn_fail(TN_INVALID, "the checkpoint's '%s' is %s, which does not fit it", r->key,
                       tn_type_text(checkpoint->arena, tensor->dtype, tensor->shape));
    tn_put_attr(node, tn_attr_of(checkpoint->arena, TN_INITIAL_VALUE, TN_ATTR_TENSOR, &tensor));
    return tn_check_node(node);
}

/* `kept` is NULL if the graph was not cut. */
static tn_status restore(tn_model *model, const tn_raw_graph *raw, const char *restore_op,
                         const tn_map *kept, const char *variables)
{
    tn_restorations found = {0};
    TN_TRY(tn_trace_restore_op(raw, restore_op, &found));
    if (found.count == 0)
        return TN_OK;
    tn_map by_identity = {0};
    for (int i = 0; i < found.count; i++)
        *tn_map_slot(raw->arena, &by_identity, identity_of(raw->arena, found.at[i].variable)) =
            &found.at[i];

    tn_checkpoint checkpoint;
    TN_TRY(tn_open_checkpoint(model->arena, tn_folder_of(raw->arena, model->path), variables,
                              &checkpoint));
    model->file_size += checkpoint.size;
    for (size_t i = 0; i < raw->message->n_node; i++) {
        const TnTf__Node *old = raw->message->node[i];
        const char *name = kept ? tn_map_get(kept, old->name) : old->name;
        bool has_state = name && (tn_streq(old->op, "VarHandleOp") || strstr(old->op, "Table") ||
                                  tn_streq(old->op, "VariableV2") || tn_streq(old->op, "Variable"));
        const tn_restoration *r =
            has_state ? tn_map_get(&by_identity, identity_of(raw->arena, old)) : NULL;
        tn_node *node = r ? tn_lookup_node(model->graph, name, strlen(name)) : NULL;
        if (node)
            TN_TRY_NODE(give_value(&checkpoint, r, node), node);
    }
    return TN_OK;
}

/* `variables` names the checkpoint in the model's folder, or is NULL. */
static tn_status read_graph(tn_model *model, const TnTf__SavedGraph *graph, const char *signature,
                            const char *variables)
{
    if (!graph || !graph->graph_def)
        return tn_fail(TN_INVALID, "it holds no graph");
    const TnTf__SavedSignature *chosen;
    tn_raw_graph raw;
    tn_cut cut = {graph->graph_def};
    TN_TRY(choose_signature(model->arena, graph, signature, &chosen));
    TN_TRY(tn_index_raw_graph(model->arena, graph->graph_def, &raw));
    TN_TRY(chosen ? tn_cut_to_signature(&raw, chosen, initializer_of(graph), &cut) : TN_OK);

    TN_TRY(tn_tf_read_graph(model, cut.message));
    if (chosen)
        TN_TRY(declare_outputs(model->graph, &cut));
    else
        tn_tf_declare_sinks(model->graph);
    const char *restore_op =
        tn_or_empty(graph->saver_def ? graph->saver_def->restore_op_name : NULL);
    return *restore_op && variables
               ? restore(model, &raw, restore_op, chosen ? &cut.kept : NULL, variables)
               : TN_OK;
}

tn_status tn_read_saved_model(tn_model *model, const TnTf__SavedModel *message,
                              const char *signature)
{
    return read_graph(model, choose_graph(message), signature, TN_SAVED_VARIABLES);
}

tn_status tn_read_meta_graph(tn_model *model, const TnTf__SavedGraph *graph, const char *signature)
{
    size_t ending = tn_has_ending(model->path, ".meta") ? strlen(".meta") : 0;
    const char *stem = tn_strndup(model->arena, model->path, strlen(model->path) - ending);
    bool has_checkpoint = access(tn_format(model->arena, "%s.index", stem), F_OK) == 0;
    return read_graph(model, graph, signature, has_checkpoint ? basename(stem) : NULL);
}
