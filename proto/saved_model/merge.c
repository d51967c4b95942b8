/* Adds a signature's nodes to the graph of all. Signatures share equal constants and inputs, their
 * variables and tables, and what sets those up. */
#include "graph/params/state.h"
#include "graph/tensorflow/resources.h"
#include "proto/saved_model/writer.h"

typedef struct shared_node {
    TnTf__Node *message;
    const tn_tensor *tensor; /* Of a constant. */
    int last_user;
} shared_node;

static bool runs_on_loading(const tn_node *node)
{
    return tn_own_attr(node, TN_RUNS_ON_LOADING) != NULL;
}

static char *spelling_of(const tn_merger *m, const tn_value *value)
{
    char *name = m->members[value->node->id].message->name;
    return value->index < 0   ? tn_format(m->w->arena, "^%s", name)
           : value->index > 0 ? tn_format(m->w->arena, "%s:%d", name, value->index)
                              : name;
}

/* The constant that a loader feeds with the file's path. */
static char *asset_named(tn_saved_writer *w, const char *file)
{
    char **name = (char **)tn_map_slot(w->arena, &w->shared, tn_format(w->arena, "asset %s", file));
    if (*name)
        return *name;
    *name = tn_saved_word(w, "asset_path", file)->name;
    TnTf__SavedAsset *asset = TN_MESSAGE(w->arena, tn_tf__saved_asset, NULL);
    asset->filename = (char *)file;
    asset->tensor_info = TN_MESSAGE(w->arena, tn_tf__saved_tensor, NULL);
    asset->tensor_info->name = tn_format(w->arena, "%s:0", *name);
    TN_APPEND(w->arena, w->message, asset_file_def, asset);
    return *name;
}

/* The asset whose path the value is, or NULL. */
static const char *asset_in(const tn_merger *m, const tn_value *value)
{
    return tn_asset_at(&m->model->saved->assets, value);
}

/* A fill whose vocabulary was built in reads the asset again. */
static const char *restore_vocabulary(const tn_merger *m, const tn_node *node, TnTf__Node *message)
{
    const tn_attr *file = tn_own_attr(node, TN_FROM_ASSET);
    const TnTf__Node *origin = TN_ORIGIN(tn_tf__node, node->origin);
    if (!file || !origin || !m->is_setup[node->id])
        return NULL;
    message->op = origin->op;
    message->attr = origin->attr;
    message->n_attr = origin->n_attr;
    return file->strings[0].data;
}

static bool is_restored(const tn_node *node)
{
    return tn_own_attr(node, TN_FROM_CHECKPOINT) && tn_trace_constant(tn_input(node, 1)) &&
           tn_trace_constant(tn_input(node, 2));
}

/* No signature waits for the setup, which the loader has run, and nothing for what it restores. */
static void connect_node(const tn_merger *m, const tn_node *node)
{
    TnTf__Node *message = m->members[node->id].message;
    bool is_setup = m->is_setup[node->id];
    const char *vocabulary = restore_vocabulary(m, node, message);
    message->n_input = 0;
    for (int i = 0; i < (vocabulary ? 2 : is_restored(node) ? 1 : node->inputs.count); i++) {
        const char *asset = vocabulary && i == 1 ? vocabulary
                            : is_setup           ? asset_in(m, tn_input(node, i))
                                                 : NULL;
        TN_APPEND(m->w->arena, message, input,
                  asset ? asset_named(m->w, asset) : spelling_of(m, tn_input(node, i)));
    }
    for (int i = 0; i < node->controls.count; i++) {
        const tn_value *done = node->controls.at[i]->value;
        bool is_over = !is_setup && m->is_setup[done->node->id] && m->follows_setup[done->node->id];
        if (!is_over && !is_restored(done->node))
            TN_APPEND(m->w->arena, message, input, spelling_of(m, done));
    }
}

static const tn_tensor *tensor_in(const tn_node *node, const char *name)
{
    const tn_attr *attr = tn_own_attr(node, name);
    return tn_attr_is(attr, TN_ATTR_TENSOR, false) ? attr->tensors[0] : NULL;
}

const TnTf__SavedPort *tn_port_of_input(const tn_merger *m, const tn_node *node)
{
    const TnTf__Node *origin = TN_ORIGIN(tn_tf__node, node->origin);
    return node->kind == TN_INPUT ? tn_map_get(&m->inputs, origin ? origin->name : node->name)
                                  : NULL;
}

const char *tn_public_name(const tn_merger *m, const tn_node *node)
{
    int index = 0;
    const TnTf__SavedPort *port = tn_port_of_input(m, node);
    const char *name = port ? tn_raw_node_name(m->w->arena, port->value->name, &index) : NULL;
    return index == 0 ? name : NULL;
}

static bool may_be_shared(const tn_merger *m, const tn_node *node)
{
    bool may = m->is_setup[node->id] || node->kind == TN_INPUT || tn_edge_count(node) == 0;
    for (int i = 0; i < tn_edge_count(node); i++)
        may &= m->members[tn_edge_source(node, i)->id].is_shared;
    for (int i = 0; i < node->attrs.count && node->kind != TN_CONST && node->kind != TN_VARIABLE;
         i++)
        may &= node->attrs.at[i].kind != TN_ATTR_TENSOR;
    return may && (node->kind != TN_CONST || tensor_in(node, "value"));
}

static bool names_resource(const tn_node *node)
{
    return node->kind == TN_VARIABLE || tn_makes_resource(node);
}

/* Equal for nodes that do the same. Constants must be compared besides. */
static tn_text key_of(const tn_merger *m, const tn_node *node)
{
    tn_text key = {m->w->arena};
    TnTf__Node message = *m->members[node->id].message;
    message.name = node->kind != TN_INPUT    ? NULL
                   : tn_public_name(m, node) ? (char *)tn_public_name(m, node)
                                             : (char *)node->name;
    if (node->kind == TN_CONST) {
        tn_text_printf(&key, "%" PRIx64, tn_tensor_hash(tensor_in(node, "value")));
        message.n_attr = 0;
        message.experimental_debug_info = NULL;
    } else if (names_resource(node)) {
        tn_text_add(&key, tn_resource_identity(m->w->arena, node));
        message = (TnTf__Node){.base.descriptor = message.base.descriptor, .op = message.op};
    }
    uint8_t *packed = tn_alloc(m->w->arena, protobuf_c_message_get_packed_size(&message.base), 1);
    tn_text_bytes(&key, packed, protobuf_c_message_pack(&message.base, packed));
    return key;
}

/* Two alike in one signature stay two, as they may have effects. */
static shared_node *find_shared(const tn_merger *m, const tn_node *node)
{
    tn_text key = key_of(m, node);
    const tn_tensor *tensor = node->kind == TN_CONST ? tensor_in(node, "value") : NULL;
    for (;; tn_text_add(&key, "+")) {
        shared_node **slot =
            (shared_node **)tn_map_slot_bytes(m->w->arena, &m->w->shared, key.data, key.size);
        if (!*slot) {
            *slot = TN_NEW(m->w->arena, shared_node);
            (*slot)->tensor = tensor;
        } else if (tensor ? !tn_tensor_identical(tensor, (*slot)->tensor)
                          : (*slot)->last_user == m->number && !names_resource(node)) {
            continue;
        }
        (*slot)->last_user = m->number;
        return *slot;
    }
}

static void place_node(const tn_merger *m, const tn_node *node)
{
    tn_saved_writer *w = m->w;
    tn_merged_node *own = &m->members[node->id];
    own->is_shared = may_be_shared(m, node);
    if (own->is_shared) {
        connect_node(m, node);
        shared_node *earlier = find_shared(m, node);
        if (earlier->message) {
            own->message = earlier->message;
            return;
        }
        earlier->message = own->message;
    }
    const char *name = tn_public_name(m, node);
    own->is_new = true;
    own->message->name = tn_claim_saved_name(w, name ? name : node->name, name != NULL);
    TN_APPEND(w->arena, w->message->graph_def, node, own->message);
    if (runs_on_loading(node))
        TN_PUSH(w->arena, *(is_restored(node) ? &w->roots : &w->setup), own->message);
    for (int i = 1; i <= 2 && is_restored(node); i++)
        TN_PUSH(w->arena, w->restored,
                (tn_saved_value){own->message, tn_trace_constant(tn_input(node, i)), i});
    if (tensor_in(node, TN_INITIAL_VALUE))
        TN_PUSH(w->arena, w->restored,
                (tn_saved_value){own->message, tensor_in(node, TN_INITIAL_VALUE)});
    if (node->kind == TN_CONST && own->is_shared && tn_edge_count(node) == 0)
        TN_PUSH(w->arena, w->constants, (tn_saved_value){own->message, tensor_in(node, "value")});
}

/* Attributes that name a node or a loop's frame follow it to its new name. */
static void respell_attr(const tn_merger *m, const tn_node *node, TnTf__Attr **place)
{
    static const char prefix[] = "loc:@";
    tn_arena *arena = m->w->arena;
    bool is_frame =
        node->kind == TN_ENTER && m->number > 0 && tn_streq((*place)->key, "frame_name");
    if (!is_frame && !tn_streq((*place)->key, "_class"))
        return;
    *place = tn_message_copy(arena, &(*place)->base);
    TnTf__Value *value = (*place)->value;
    if (is_frame)
        value->s =
            tn_raw_bytes(tn_format(arena, "%s_of_%d", tn_word(node, "frame_name"), m->number));
    if (is_frame || !value || value->value_case != TN_TF__VALUE__VALUE_LIST)
        return;
    ProtobufCBinaryData *entries = value->list->s;
    entries = value->list->s = TN_DUP(arena, ProtobufCBinaryData, entries, value->list->n_s);
    for (size_t i = 0; i < value->list->n_s; i++) {
        const char *entry = tn_strndup(arena, entries[i].data, entries[i].len);
        const tn_node *other = strncmp(entry, prefix, strlen(prefix)) == 0
                                   ? tn_lookup_node(node->graph, entry + strlen(prefix),
                                                    strlen(entry + strlen(prefix)))
                                   : NULL;
        if (other)
            entries[i] =
                tn_raw_bytes(tn_format(arena, "%s%s", prefix, m->members[other->id].message->name));
    }
}

tn_status tn_merge_nodes(tn_merger *m)
{
    tn_arena *arena = m->w->arena;
    const tn_graph *graph = m->model->graph;
    TnTf__Node **messages;
    tn_nodes steps = {0}, sorted = {0};
    TN_TRY(tn_tf_write_nodes(&m->w->functions, graph, &messages, &(size_t){0}));
    m->members = TN_ARRAY(arena, tn_merged_node, graph->node_ids);
    TN_EACH_NODE (node, graph) {
        m->members[node->id].message = *messages++;
        if (runs_on_loading(node))
            TN_PUSH(arena, steps, node);
    }
    m->is_setup = tn_mark_needed(arena, graph, steps.at, steps.count);
    m->follows_setup = tn_mark_dependants(arena, graph, runs_on_loading);
    TN_TRY(tn_sort_nodes(arena, graph, &sorted));
    for (int i = 0; i < sorted.count; i++)
        place_node(m, sorted.at[i]);
    TN_EACH_NODE (node, graph) {
        const tn_merged_node *own = &m->members[node->id];
        if (!own->is_new)
            continue;
        connect_node(m, node);
        own->message->attr = TN_DUP(arena, TnTf__Attr *, own->message->attr, own->message->n_attr);
        for (size_t i = 0; i < own->message->n_attr; i++)
            respell_attr(m, node, &own->message->attr[i]);
    }
    return TN_OK;
}
