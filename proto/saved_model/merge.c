/* Puts the models of several signatures into one graph. They share equal constants and inputs,
 * their variables and tables, and what sets those up. A signature's tensors keep the names that the
 * file gave them, by which some programs feed and fetch. */
#include "graph/params/state.h"
#include "graph/ports.h"
#include "graph/tensorflow/resources.h"
#include "proto/saved_model/writer.h"

static char *take_name(tn_saved_writer *w, const char *stem, bool may_be_reserved)
{
    char *name = (char *)stem;
    for (int number = 1; tn_map_get(&w->taken, name) ||
                         (tn_map_get(&w->reserved, name) && (name != stem || !may_be_reserved));
         number++)
        name = tn_format(w->arena, "%s_%d", stem, number);
    return *tn_map_slot(w->arena, &w->taken, name) = name;
}

char *tn_saved_name(tn_saved_writer *w, const char *stem)
{
    return take_name(w, stem, false);
}

TnTf__Node *tn_saved_node(tn_saved_writer *w, char *name, const char *op, ...)
{
    TnTf__Node *node = TN_MESSAGE(w->arena, tn_tf__node, NULL);
    node->name = name;
    node->op = (char *)op;
    va_list inputs;
    va_start(inputs, op);
    for (char *input; (input = va_arg(inputs, char *));)
        TN_APPEND(w->arena, node, input, input);
    va_end(inputs);
    TN_APPEND(w->arena, w->message->graph_def, node, node);
    return node;
}

TnTf__Node *tn_saved_constant(tn_saved_writer *w, const char *stem, const tn_tensor *tensor)
{
    TnTf__Node *node = tn_saved_node(w, tn_saved_name(w, stem), "Const", NULL);
    tn_add_raw_dtype(w->arena, node, "dtype", tn_dtype_code(TN_TENSORFLOW, tensor->dtype));
    tn_add_raw_attr(w->arena, node, "value", TN_TF__VALUE__VALUE_TENSOR)->tensor =
        tn_tf_write_tensor(w->functions.serialiser, tensor);
    return node;
}

TnTf__Node *tn_saved_word(tn_saved_writer *w, const char *stem, const char *word)
{
    tn_tensor *tensor = tn_tensor_new(w->arena, TN_STRING, tn_scalar_shape());
    *(tn_string *)tensor->data = (tn_string){word, strlen(word)};
    return tn_saved_constant(w, stem, tensor);
}

/* Nodes */

typedef struct member {
    TnTf__Node *message; /* Its own, or the earlier one that stands for it. */
    bool is_shared, is_new;
} member;

typedef struct merger {
    tn_saved_writer *w;
    const tn_model *model;
    int number;
    tn_map inputs; /* From a node's name in the cut to its port. */
    /* By node id. */
    member *members;
    const bool *is_setup, *follows_setup;
} merger;

typedef struct shared_node {
    TnTf__Node *message;
    const tn_tensor *tensor; /* Of a constant. */
    int last_user;
} shared_node;

static bool runs_on_loading(const tn_node *node)
{
    return tn_own_attr(node, TN_RUNS_ON_LOADING) != NULL;
}

static char *spelling_of(const merger *m, const tn_value *value)
{
    char *name = m->members[value->node->id].message->name;
    return value->index < 0   ? tn_format(m->w->arena, "^%s", name)
           : value->index > 0 ? tn_format(m->w->arena, "%s:%d", name, value->index)
                              : name;
}

static char *node_of(tn_arena *arena, const char *tensor, int *index)
{
    return tn_strndup(arena, tensor, tn_split_port(tensor, index));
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
static const char *asset_in(const merger *m, const tn_value *value)
{
    return tn_asset_at(&m->model->saved->assets, value);
}

/* A fill whose vocabulary was built in reads the asset again. */
static const char *restore_vocabulary(const merger *m, const tn_node *node, TnTf__Node *message)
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
static void connect_node(const merger *m, const tn_node *node)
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

static const TnTf__SavedPort *input_port(const merger *m, const tn_node *node)
{
    const TnTf__Node *origin = TN_ORIGIN(tn_tf__node, node->origin);
    return node->kind == TN_INPUT ? tn_map_get(&m->inputs, origin ? origin->name : node->name)
                                  : NULL;
}

/* For an input of the signature, the name that the file has; else NULL. */
static const char *public_name(const merger *m, const tn_node *node)
{
    int index = 0;
    const TnTf__SavedPort *port = input_port(m, node);
    const char *name = port ? node_of(m->w->arena, port->value->name, &index) : NULL;
    return index == 0 ? name : NULL;
}

static bool may_be_shared(const merger *m, const tn_node *node)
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
static tn_text key_of(const merger *m, const tn_node *node)
{
    tn_text key = {m->w->arena};
    TnTf__Node message = *m->members[node->id].message;
    message.name = node->kind != TN_INPUT ? NULL
                   : public_name(m, node) ? (char *)public_name(m, node)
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
static shared_node *find_shared(const merger *m, const tn_node *node)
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

static void place_node(const merger *m, const tn_node *node)
{
    tn_saved_writer *w = m->w;
    member *own = &m->members[node->id];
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
    const char *name = public_name(m, node);
    own->is_new = true;
    own->message->name = take_name(w, name ? name : node->name, name != NULL);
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
static void respell_attr(const merger *m, const tn_node *node, TnTf__Attr **place)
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

static tn_status add_nodes(merger *m)
{
    tn_arena *arena = m->w->arena;
    const tn_graph *graph = m->model->graph;
    TnTf__Node **messages;
    tn_nodes steps = {0}, sorted = {0};
    TN_TRY(tn_tf_write_nodes(&m->w->functions, graph, &messages, &(size_t){0}));
    m->members = TN_ARRAY(arena, member, graph->node_ids);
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
        const member *own = &m->members[node->id];
        if (!own->is_new)
            continue;
        connect_node(m, node);
        own->message->attr = TN_DUP(arena, TnTf__Attr *, own->message->attr, own->message->n_attr);
        for (size_t i = 0; i < own->message->n_attr; i++)
            respell_attr(m, node, &own->message->attr[i]);
    }
    return TN_OK;
}

/* Signatures */

/* `old` is the port in the file, or NULL. */
static TnTf__SavedPort *port_for(const merger *m, const char *key, const TnTf__SavedPort *old,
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
static tn_saved_ports add_inputs(const merger *m)
{
    tn_saved_ports ports = {0};
    for (int i = 0; i < m->model->graph->inputs.count; i++) {
        const tn_node *node = m->model->graph->inputs.at[i];
        const TnTf__SavedPort *old = input_port(m, node);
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
static void name_results(const merger *m, const result_group *group)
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
    TnTf__Node *node = tn_saved_node(w, take_name(w, group->name, is_whole),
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

static tn_saved_ports add_outputs(const merger *m)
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
        const char *name = old ? node_of(arena, old->value->name, &index) : value->node->name;
        if (old && tn_streq(name, public_name(m, value->node) ? public_name(m, value->node) : ""))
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

static tn_status add_signature(merger *m)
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
    TN_TRY(add_nodes(m));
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
        char *name = node_of(w->arena, ports.at[i].port->value->name, &(int){0});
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
        TN_TRY_AT(add_signature(&(merger){w, models[i], i}), "signature '%s'",
                  models[i]->saved->name);
    return TN_OK;
}
