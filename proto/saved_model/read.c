#include <unistd.h>

#include "graph/params/state.h"
#include "graph/ports.h"
#include "graph/tensorflow/resources.h"
#include "proto/saved_model/saved_model.h"

#define DEFAULT_SIGNATURE "serving_default"
#define HUB_SIGNATURE "default"
#define INTERNAL_PREFIX "__saved_model_"

/* Unless one is asked for, the only one will do. NULL if TensorFlow 1 saved none. */
static tn_status choose_signature(tn_arena *arena, const TnTf__SavedGraph *graph, const char *name,
                                  const TnTf__SavedSignature **signature)
{
    *signature = tn_find_signature(graph, name ? name : DEFAULT_SIGNATURE);
    if (!*signature && !name)
        *signature = tn_find_signature(graph, HUB_SIGNATURE);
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

static tn_status declare_outputs(tn_graph *graph, const tn_cut *cut)
{
    for (int i = 0; i < cut->outputs.count; i++) {
        tn_signature_port port = cut->outputs.at[i];
        tn_value *value;
        TN_TRY(tn_tf_demand_output(tn_lookup_node(graph, port.node, strlen(port.node)), 0, &value));
        tn_graph_push_output(graph, value, (tn_outlet){port.key});
    }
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

/* So that the weights can still be counted. */
static tn_status give_absent_value(tn_node *node)
{
    const tn_attr *dtype = tn_own_attr(node, "dtype"), *shape = tn_own_attr(node, "shape");
    tn_tensor *tensor;
    if (!dtype || !shape || !node->checked ||
        tn_checked_tensor(tn_arena_of(node), tn_without_ref((tn_dtype)dtype->ints[0]),
                          shape->shapes[0], &tensor) != TN_OK)
        return TN_OK;
    tensor->is_absent = true;
    tn_put_attr(node, tn_attr_of(tn_arena_of(node), TN_INITIAL_VALUE, TN_ATTR_TENSOR,
                                 (const void *)&tensor));
    return tn_check_node(node);
}

static tn_status give_value(const tn_checkpoint *checkpoint, const tn_restoration *r, tn_node *node)
{
    if (!r->key)
        return tn_fail(TN_UNSUPPORTED, "its contents are in the checkpoint, from which tenon "
                                       "restores no lookup table or other resource but variables");
    if (tn_own_attr(node, TN_INITIAL_VALUE) || tn_own_attr(node, TN_UNWRITABLE))
        return TN_OK; /* The init op comes later. */
    if (node->graph->model->absent_weights)
        return give_absent_value(node);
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

typedef struct reader {
    tn_model *model;
    const TnTf__SavedGraph *message;
    tn_raw_graph raw;
    const tn_map *kept;    /* NULL if the graph is not cut. */
    const char *variables; /* The checkpoint's name in the model's folder, or NULL. */
} reader;

/* One that is absent leaves the model with `absent_weights`. */
static tn_status open_checkpoint(const reader *r, tn_checkpoint *checkpoint)
{
    tn_model *model = r->model;
    *checkpoint = (tn_checkpoint){model->arena};
    tn_status status = tn_check_has_folder(model, "its variables");
    if (status == TN_OK)
        status = tn_open_checkpoint(model->arena, tn_folder_of(model->arena, model->path),
                                    r->variables, checkpoint);
    model->file_size += checkpoint->size;
    return tn_note_absence(model, status);
}

/* A call may be what makes a table. */
static bool has_state(tn_arena *arena, tn_node *node)
{
    tn_nodes makers = {0};
    tn_find_within(arena, node, tn_makes_resource, &makers);
    return node->kind == TN_VARIABLE || makers.count > 0;
}

static tn_status restore(const reader *r, const char *restore_op)
{
    tn_arena *arena = r->raw.arena;
    tn_restorations found = {0};
    TN_TRY(tn_trace_restore_op(&r->raw, restore_op, &found));
    if (found.count == 0)
        return TN_OK;
    tn_map by_identity = {0};
    for (int i = 0; i < found.count; i++)
        *tn_map_slot(arena, &by_identity, identity_of(arena, found.at[i].variable)) = &found.at[i];

    tn_checkpoint checkpoint;
    TN_TRY(open_checkpoint(r, &checkpoint));
    for (size_t i = 0; i < r->raw.message->n_node; i++) {
        const TnTf__Node *old = r->raw.message->node[i];
        tn_node *node = tn_kept_node(r->model->graph, r->kept, old->name);
        const tn_restoration *restoration = node && has_state(arena, node)
                                                ? tn_map_get(&by_identity, identity_of(arena, old))
                                                : NULL;
        if (restoration)
            TN_TRY_NODE(give_value(&checkpoint, restoration, node), node);
    }
    return TN_OK;
}

/* Without a restore op, as in TensorFlow Hub's modules, a loader goes by the variables' names. */
static tn_status restore_by_name(const reader *r)
{
    const char *index = tn_format(r->raw.arena, "%s.index", r->variables);
    bool has_none = tn_check_has_folder(r->model, index) == TN_OK &&
                    access(tn_beside(r->raw.arena, r->model->path, index), F_OK) != 0;
    if (has_none || !tn_may_have(r->model->graph, TN_VARIABLE))
        return TN_OK;
    tn_checkpoint checkpoint;
    TN_TRY(open_checkpoint(r, &checkpoint));
    for (size_t i = 0; i < r->raw.message->n_node; i++) {
        const char *name = r->raw.message->node[i]->name;
        tn_node *node = tn_kept_node(r->model->graph, r->kept, name);
        if (!node || node->kind != TN_VARIABLE || tn_own_attr(node, TN_INITIAL_VALUE))
            continue;
        if (r->model->absent_weights || tn_map_get(&checkpoint.entries, name)) {
            TN_TRY_NODE(give_value(&checkpoint, &(tn_restoration){NULL, name, ""}, node), node);
        } else {
            tn_set_error("the checkpoint has no tensor of its name");
            tn_mark_unwritable(node);
        }
    }
    return TN_OK;
}

static tn_status read_signature(reader *r, const TnTf__SavedSignature *signature, tn_map *assets)
{
    tn_arena *arena = r->raw.arena;
    tn_graph *graph = r->model->graph;
    tn_raw_nodes raw_initialisers = tn_find_initialisers(&r->raw, r->message);
    tn_cut *cut = TN_NEW(arena, tn_cut);
    TN_TRY(tn_cut_to_signature(&r->raw, signature, raw_initialisers, cut));
    r->kept = &cut->kept;
    TN_TRY(tn_tf_read_graph(r->model, cut->message));
    TN_TRY(declare_outputs(graph, cut));
    TN_TRY(assets ? tn_name_assets(arena, graph, r->message, r->kept, assets) : TN_OK);

    tn_nodes initialisers = {0};
    for (int i = 0; i < raw_initialisers.count; i++) {
        tn_node *node = tn_kept_node(graph, r->kept, raw_initialisers.at[i]->name);
        if (node)
            TN_PUSH(arena, initialisers, node);
    }
    return tn_absorb_init_op(arena, graph, initialisers,
                             (int)tn_min((int64_t)signature->n_inputs, graph->inputs.count));
}

static tn_status read_whole(const reader *r, tn_map *assets)
{
    TN_TRY(tn_tf_read_graph(r->model, r->message->graph_def));
    tn_tf_declare_sinks(r->model->graph);
    return assets ? tn_name_assets(r->raw.arena, r->model->graph, r->message, NULL, assets) : TN_OK;
}

/* `assets` is NULL if the model has no folder of its own. */
static tn_status read_graph(reader *r, const char *signature, tn_map *assets)
{
    tn_arena *arena = r->model->arena;
    const TnTf__SavedSignature *chosen;
    if (!r->message->graph_def)
        return tn_fail(TN_INVALID, "it holds no graph");
    TN_TRY(choose_signature(arena, r->message, signature, &chosen));
    TN_TRY(tn_index_raw_graph(arena, r->message->graph_def, &r->raw));
    TN_TRY(chosen ? read_signature(r, chosen, assets) : read_whole(r, assets));

    const TnTf__SavedSaver *saver = r->message->saver_def;
    const char *restore_op = tn_or_empty(saver ? saver->restore_op_name : NULL);
    if (r->variables)
        TN_TRY(*restore_op ? restore(r, restore_op) : restore_by_name(r));
    if (assets)
        tn_embed_assets(arena, r->model->graph, assets);
    return TN_OK;
}

tn_status tn_read_saved_model(tn_model *model, const TnTf__SavedModel *message,
                              tn_load_options options)
{
    const TnTf__SavedGraph *graph;
    TN_TRY(tn_choose_graph(model->arena, message, options.tags, &graph));
    return read_graph(&(reader){model, graph, .variables = TN_SAVED_VARIABLES}, options.signature,
                      &(tn_map){0});
}

tn_status tn_read_meta_graph(tn_model *model, const TnTf__SavedGraph *graph,
                             tn_load_options options)
{
    TnTf__SavedModel one = {.n_meta_graphs = 1, .meta_graphs = (TnTf__SavedGraph **)&graph};
    TN_TRY(options.tags ? tn_choose_graph(model->arena, &one, options.tags,
                                          &(const TnTf__SavedGraph *){NULL})
                        : TN_OK);
    size_t ending = tn_has_ending(model->path, ".meta") ? strlen(".meta") : 0;
    const char *stem = tn_strndup(model->arena, model->path, strlen(model->path) - ending);
    bool has_checkpoint = access(tn_format(model->arena, "%s.index", stem), F_OK) == 0;
    reader r = {model, graph, .variables = has_checkpoint ? basename(stem) : NULL};
    return read_graph(&r, options.signature, NULL);
}
