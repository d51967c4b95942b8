#include <unistd.h>

#include "graph/builder.h"
#include "graph/params/state.h"
#include "graph/ports.h"
#include "graph/tensorflow/resources.h"
#include "proto/proto.h"
#include "proto/saved_model/saved_model.h"

#define HUB_SIGNATURE "default"

/* Unless one is asked for, the only one will do. It stays NULL if TensorFlow 1 saved none. */
static tn_status choose_signature(tn_arena *arena, const TnTf__SavedGraph *graph, const char **name)
{
    tn_signature_names all = tn_signatures_of(arena, graph);
    const char *usual = tn_find_signature(graph, TN_DEFAULT_SIGNATURE) ? TN_DEFAULT_SIGNATURE
                        : tn_find_signature(graph, HUB_SIGNATURE)      ? HUB_SIGNATURE
                        : all.count == 1                               ? all.at[0]
                                                                       : NULL;
    *name = *name ? tn_strdup(arena, *name) : usual;
    if (*name ? tn_find_signature(graph, *name) != NULL : !all.count && !graph->object_graph_def)
        return TN_OK;
    if (all.count == 0)
        return tn_fail(TN_INVALID, "it has no signature; save it again with one");
    tn_text names = {arena};
    for (int i = 0; i < all.count; i++)
        tn_text_printf(&names, "%s'%s'", i ? ", " : "", all.at[i]);
    return tn_fail(TN_INVALID, "it has no signature '%s', only %s",
                   *name ? *name : TN_DEFAULT_SIGNATURE, tn_text_string(&names));
}

static tn_status declare_outputs(tn_graph *graph, const tn_cut *cut)
{
    for (int i = 0; i < cut->outputs.count; i++) {
        tn_signature_port port = cut->outputs.at[i];
        tn_value *value;
        TN_TRY(tn_tf_demand_output(tn_lookup_node(graph, port.node, strlen(port.node)), 0, &value));
        tn_graph_push_output(graph, value, (tn_outlet){port.port->key});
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
                                       "restores only variables and lookup tables");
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
    tn_saved_source *source;
    tn_raw_graph raw;
    const tn_map *kept;    /* NULL if the graph is not cut. */
    const char *variables; /* The checkpoint's name in the model's folder, or NULL. */
    tn_map restored;       /* From a resource's identity to its restoration. */
    tn_checkpoint checkpoint;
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

static tn_status find_restorations(reader *r, const char *restore_op)
{
    tn_arena *arena = r->raw.arena;
    tn_restorations found = {0};
    TN_TRY(tn_trace_restore_op(&r->raw, restore_op, &found));
    for (int i = 0; i < found.count; i++)
        *tn_map_slot(arena, &r->restored, identity_of(arena, found.at[i].variable)) = &found.at[i];
    return found.count > 0 ? open_checkpoint(r, &r->checkpoint) : TN_OK;
}

/* What the restore op does for the file's node at `index`, if the graph has that; else NULL. */
static const tn_restoration *restoration_at(const reader *r, size_t index, tn_node **node)
{
    const TnTf__Node *old = r->raw.message->node[index];
    *node = r->restored.count ? tn_node_if_kept(r->model->graph, r->kept, old->name) : NULL;
    return *node && has_state(r->raw.arena, *node)
               ? tn_map_get(&r->restored, identity_of(r->raw.arena, old))
               : NULL;
}

static tn_status restore_variables(const reader *r)
{
    for (size_t i = 0; i < r->raw.message->n_node; i++) {
        tn_node *node;
        const tn_restoration *restoration = restoration_at(r, i, &node);
        if (restoration && !restoration->values_key)
            TN_TRY_NODE(give_value(&r->checkpoint, restoration, node), node);
    }
    return TN_OK;
}

static tn_status add_import(const reader *r, const tn_restoration *restoration, tn_node *table,
                            tn_nodes *fills)
{
    const char *keys[] = {restoration->key, restoration->values_key};
    const tn_tensor *columns[TN_COUNT(keys)];
    tn_builder b = {table->graph, table, .scratch = r->raw.arena};
    tn_value *operands[1 + TN_COUNT(keys)];
    TN_TRY(tn_tf_demand_output(table, 0, &operands[0]));
    for (int i = 0; i < TN_COUNT(keys); i++) {
        TN_TRY_AT(tn_checkpoint_read(&r->checkpoint, keys[i], "", &columns[i]), "tensor '%s'",
                  keys[i]);
        operands[1 + i] = tn_build_const(&b, columns[i]);
    }
    TN_TRY(b.status);
    tn_node *fill = tn_build_start(&b, restoration->import_op, "", operands, TN_COUNT(operands));
    tn_put_dtype(fill, "Tin", columns[0]->dtype);
    tn_put_dtype(fill, "Tout", columns[1]->dtype);
    tn_put_bool(fill, TN_FROM_CHECKPOINT, true);
    tn_build_end(&b, fill, 0);
    table->graph->is_sorted = false;
    TN_PUSH(r->raw.arena, *fills, fill);
    return b.status;
}

/* A table's entries become constants, and all else that takes the table waits for them. */
static tn_status restore_tables(const reader *r, tn_nodes *fills)
{
    for (size_t i = 0; i < r->raw.message->n_node && !r->model->absent_weights; i++) {
        tn_node *node;
        const tn_restoration *restoration = restoration_at(r, i, &node);
        if (restoration && restoration->key && restoration->values_key)
            TN_TRY_NODE(add_import(r, restoration, node, fills), node);
    }
    if (fills->count > 0)
        tn_await_setup(r->raw.arena, r->model->graph, *fills, tn_makes_resource);
    return TN_OK;
}

/* Without a restore op, as in TensorFlow Hub's modules, a loader goes by the variables' names. */
static tn_status restore_by_name(const reader *r)
{
    const char *index = tn_format(r->raw.arena, "%s.index", r->variables);
    bool has_none = tn_check_has_folder(r->model, index) == TN_OK &&
                    access(tn_beside(r->raw.arena, r->model->path, index), F_OK) != 0;
    if ((has_none && !r->source->signature) || !tn_may_have(r->model->graph, TN_VARIABLE))
        return TN_OK;
    tn_checkpoint checkpoint = {0};
    TN_TRY(has_none ? TN_OK : open_checkpoint(r, &checkpoint));
    for (size_t i = 0; i < r->raw.message->n_node; i++) {
        const char *name = r->raw.message->node[i]->name;
        tn_node *node = tn_node_if_kept(r->model->graph, r->kept, name);
        if (!node || node->kind != TN_VARIABLE || tn_own_attr(node, TN_INITIAL_VALUE) ||
            (has_none && tn_own_attr(node, TN_UNWRITABLE)))
            continue;
        if (r->model->absent_weights || tn_map_get(&checkpoint.entries, name)) {
            TN_TRY_NODE(give_value(&checkpoint, &(tn_restoration){NULL, name, ""}, node), node);
        } else {
            tn_set_error("%s", has_none ? "the model has no checkpoint to give it a value"
                                        : "the checkpoint has no tensor of its name");
            tn_mark_unwritable(node);
        }
    }
    return TN_OK;
}

/* Without a shared name, a resource goes by its node's, which a key may have taken. */
static void keep_identities(const reader *r)
{
    for (size_t i = 0; i < r->raw.message->n_node; i++) {
        const TnTf__Node *old = r->raw.message->node[i];
        tn_node *node = tn_node_if_kept(r->model->graph, r->kept, old->name);
        if (node && (node->kind == TN_VARIABLE || tn_makes_resource(node)) &&
            !tn_streq(node->name, old->name) && identity_of(r->raw.arena, old) == old->name)
            tn_put_word(node, "shared_name", old->name);
    }
}

static tn_status read_signature(reader *r)
{
    tn_arena *arena = r->raw.arena;
    tn_graph *graph = r->model->graph;
    tn_saved_source *source = r->source;
    tn_raw_nodes raw_initialisers = tn_find_initialisers(&r->raw, source->graph);
    tn_cut *cut = TN_NEW(arena, tn_cut);
    TN_TRY(tn_cut_to_signature(&r->raw, source->signature, raw_initialisers, cut));
    source->cut = cut;
    r->kept = &cut->kept;
    TN_TRY(tn_tf_read_graph(r->model, cut->message));
    TN_TRY(declare_outputs(graph, cut));
    keep_identities(r);
    if (source->has_folder)
        TN_TRY(tn_name_assets(arena, graph, source->graph, r->kept, &source->assets));

    tn_nodes initialisers = {0};
    TN_TRY(restore_tables(r, &initialisers));
    for (int i = 0; i < raw_initialisers.count; i++) {
        tn_node *node = tn_node_if_kept(graph, r->kept, raw_initialisers.at[i]->name);
        if (node)
            TN_PUSH(arena, initialisers, node);
    }
    return tn_absorb_init_op(arena, graph, initialisers,
                             (int)tn_min(cut->inputs.count, graph->inputs.count));
}

static tn_status read_whole(const reader *r)
{
    tn_saved_source *source = r->source;
    TN_TRY(tn_tf_read_graph(r->model, source->graph->graph_def));
    tn_tf_declare_sinks(r->model->graph);
    if (source->has_folder)
        TN_TRY(tn_name_assets(r->raw.arena, r->model->graph, source->graph, NULL, &source->assets));
    return restore_tables(r, &(tn_nodes){0});
}

static void list_signatures(tn_arena *arena, const TnTf__SavedModel *file, tn_saved_source *source)
{
    for (size_t i = 0; i < file->n_meta_graphs; i++) {
        const TnTf__SavedGraph *graph = file->meta_graphs[i];
        const char *tags = tn_tags_of(arena, graph);
        tn_signature_names names = tn_signatures_of(arena, graph);
        if (names.count == 0)
            TN_PUSH(arena, source->all, (tn_signature){tags, NULL, graph == source->graph});
        for (int k = 0; k < names.count; k++)
            TN_PUSH(arena, source->all,
                    (tn_signature){tags, names.at[k],
                                   graph == source->graph &&
                                       tn_streq(names.at[k], tn_or_empty(source->name))});
    }
}

static tn_status read_graph(reader *r, const TnTf__SavedModel *file, tn_saved_source chosen)
{
    tn_arena *arena = r->model->arena;
    tn_saved_source *source = r->source = TN_DUP(arena, tn_saved_source, &chosen, 1);
    r->model->saved = source;
    if (!source->graph->graph_def)
        return tn_fail(TN_INVALID, "it holds no graph");
    TN_TRY(choose_signature(arena, source->graph, &source->name));
    source->signature = source->name ? tn_find_signature(source->graph, source->name) : NULL;
    list_signatures(arena, file, source);
    TN_TRY(tn_index_raw_graph(arena, source->graph->graph_def, &r->raw));

    const TnTf__SavedSaver *saver = source->graph->saver_def;
    const char *restore_op = tn_or_empty(saver ? saver->restore_op_name : NULL);
    TN_TRY(r->variables && *restore_op ? find_restorations(r, restore_op) : TN_OK);
    TN_TRY(source->signature ? read_signature(r) : read_whole(r));
    if (r->variables)
        TN_TRY(*restore_op ? restore_variables(r) : restore_by_name(r));
    if (source->has_folder)
        tn_embed_assets(arena, r->model->graph, &source->assets);
    return TN_OK;
}

tn_status tn_read_saved_model(tn_model *model, const TnTf__SavedModel *message,
                              tn_load_options options)
{
    tn_saved_source source = {.name = options.signature, .has_folder = true};
    TN_TRY(tn_choose_graph(model->arena, message, options.tags, &source.graph));
    return read_graph(&(reader){model, .variables = TN_SAVED_VARIABLES}, message, source);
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
    reader r = {model, .variables = has_checkpoint ? basename(stem) : NULL};
    return read_graph(&r, &one, (tn_saved_source){graph, options.signature});
}

int tn_model_signatures(const tn_model *model, const tn_signature **signatures)
{
    *signatures = model->saved ? model->saved->all.at : NULL;
    return model->saved ? model->saved->all.count : 0;
}

const char *tn_signature_name(const tn_model *model)
{
    return model->saved->name;
}

tn_status tn_check_is_signature(const tn_model *model)
{
    if (model->graph->outlets.count > 0)
        return TN_OK;
    return tn_fail(TN_UNSUPPORTED,
                   "the signature '%s' has no outputs, so what it does cannot be kept; name the "
                   "others with --signature",
                   model->saved->name);
}
