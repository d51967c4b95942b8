/* Cuts a graph down to a signature. */
#include <ctype.h>
#include <stdlib.h>

#include "proto/saved_model/saved_model.h"

typedef struct cutter {
    const tn_raw_graph *graph;
    tn_arena *arena;
    tn_cut *cut;
    tn_map claimed; /* The names that keys have taken. */
    tn_map renamed; /* From the name of a node that is an input or output itself, to its key's. */
    tn_map fed;     /* From any other tensor that is an input, to its new Placeholder's name. */
    tn_map input_keys; /* To their nodes' names. */
    tn_raw_nodes needed, inputs, outputs;
} cutter;

static int by_key(const void *a, const void *b)
{
    return strcmp((*(TnTf__SavedPort *const *)a)->key, (*(TnTf__SavedPort *const *)b)->key);
}

/* A map's order in the file is arbitrary. */
static tn_saved_ports sorted(tn_arena *arena, TnTf__SavedPort *const *ports, size_t count)
{
    TnTf__SavedPort **copy = TN_ARRAY(arena, TnTf__SavedPort *, count);
    for (size_t i = 0; i < count; i++)
        copy[i] = tn_new_port(arena, tn_or_empty(ports[i]->key), ports[i]->value);
    qsort(copy, count, sizeof *copy, by_key);
    return tn_split_ports(arena, copy, count);
}

/* `stem`, or else a variation that no node has. */
static char *claim(cutter *c, const char *stem)
{
    char *name = (char *)stem;
    for (int number = 1;
         tn_map_get(&c->claimed, name) || (name != stem && tn_map_get(&c->graph->nodes, name));
         number++)
        name = tn_format(c->arena, "%s_%d", stem, number);
    return *tn_map_slot(c->arena, &c->claimed, name) = name;
}

/* A key may be any text, but TensorFlow is strict about the names of nodes. */
static char *claim_key(cutter *c, const char *key)
{
    int size = (int)(strlen(key) - (tn_has_ending(key, ":0") ? 2 : 0));
    char *name =
        tn_format(c->arena, "%s%.*s", isalnum((unsigned char)*key) ? "" : "key", size, key);
    for (char *at = name; *at; at++)
        if (!isalnum((unsigned char)*at) && !strchr("_./-", *at))
            *at = '_';
    return claim(c, name);
}

static tn_status find_source(const cutter *c, const TnTf__SavedPort *port, TnTf__Node **source,
                             int *index)
{
    if (!port->value || !port->value->name)
        return tn_fail(TN_INVALID, "it names no tensor");
    *source = tn_raw_source(c->graph, port->value->name, index);
    return *source ? TN_OK
                   : tn_fail(TN_INVALID, "its tensor '%s' is not in the graph", port->value->name);
}

static TnTf__Node *new_node(tn_arena *arena, char *name, const char *op, const char *type_attr,
                            const TnTf__SavedTensor *tensor)
{
    TnTf__Node *node = TN_MESSAGE(arena, tn_tf__node, NULL);
    node->name = name;
    node->op = (char *)op;
    tn_add_raw_dtype(arena, node, type_attr, tensor->dtype);
    return node;
}

static void **fed_slot(cutter *c, const TnTf__Node *source, int index)
{
    return tn_map_slot(c->arena, &c->fed, tn_format(c->arena, "%s:%d", source->name, index));
}

static tn_status add_input(cutter *c, TnTf__SavedPort *port)
{
    int index;
    TnTf__Node *source;
    TN_TRY(find_source(c, port, &source, &index));
    char *name = claim_key(c, port->key);
    *tn_map_slot(c->arena, &c->input_keys, port->key) = name;
    TN_PUSH(c->arena, c->cut->inputs, (tn_signature_port){port, name});
    if (strncmp(source->op, "Placeholder", strlen("Placeholder")) == 0 &&
        !tn_map_get(&c->renamed, source->name)) {
        *tn_map_slot(c->arena, &c->renamed, source->name) = name;
        TN_PUSH(c->arena, c->needed, source);
        TN_PUSH(c->arena, c->inputs, source);
        return TN_OK;
    }
    TnTf__Node *node = new_node(c->arena, name, "Placeholder", "dtype", port->value);
    if (port->value->tensor_shape)
        tn_add_raw_attr(c->arena, node, "shape", TN_TF__VALUE__VALUE_SHAPE)->shape =
            port->value->tensor_shape;
    *fed_slot(c, source, index) = name;
    TN_PUSH(c->arena, c->inputs, node);
    return TN_OK;
}

static tn_status add_output(cutter *c, TnTf__SavedPort *port)
{
    int index;
    TnTf__Node *source;
    TN_TRY(find_source(c, port, &source, &index));
    const char *key = port->key, *input = tn_map_get(&c->renamed, source->name);
    const char *fed = c->fed.count ? *fed_slot(c, source, index) : NULL;
    input = fed ? fed : input;
    bool is_echo = input && input == tn_map_get(&c->input_keys, key);
    char *name = is_echo ? (char *)input : claim_key(c, key);
    TN_PUSH(c->arena, c->cut->outputs, (tn_signature_port){port, name});
    if (!fed)
        TN_PUSH(c->arena, c->needed, source);
    if (is_echo)
        return TN_OK;
    if (!input && index == 0 && tn_streq(source->name, name)) {
        *tn_map_slot(c->arena, &c->renamed, source->name) = name;
        return TN_OK;
    }
    TnTf__Node *node = new_node(c->arena, name, "Identity", "T", port->value);
    TN_APPEND(c->arena, node, input, port->value->name);
    TN_PUSH(c->arena, c->outputs, node);
    return TN_OK;
}

static void find_needed(cutter *c, tn_raw_nodes initialisers)
{
    tn_map *kept = &c->cut->kept;
    for (int i = 0; i < initialisers.count; i++)
        TN_PUSH(c->arena, c->needed, initialisers.at[i]);
    tn_add_dependencies(c->graph, &c->fed, &c->needed, kept);
    for (int i = 0; i < c->needed.count; i++) { /* A node in the way of a key makes room. */
        const char *name = c->needed.at[i]->name;
        if (tn_map_get(&c->claimed, name) && !tn_map_get(&c->renamed, name))
            *tn_map_slot(c->arena, &c->renamed, name) = claim(c, name);
        if (tn_map_get(&c->renamed, name))
            *tn_map_slot(c->arena, kept, name) = tn_map_get(&c->renamed, name);
    }
}

static char *respelled(cutter *c, char *input)
{
    int index;
    const TnTf__Node *source = tn_raw_source(c->graph, input, &index);
    if (source && c->fed.count && *input != '^' && *fed_slot(c, source, index))
        return *fed_slot(c, source, index);
    const char *name = source ? tn_map_get(&c->renamed, source->name) : NULL;
    if (!name)
        return input;
    return index ? tn_format(c->arena, "%s:%d", name, index)
                 : tn_format(c->arena, "%s%s", *input == '^' ? "^" : "", name);
}

static bool is_original(const cutter *c, const TnTf__Node *node)
{
    return tn_map_get(&c->graph->nodes, node->name) == node;
}

static void emit(cutter *c, const TnTf__Node *node)
{
    TnTf__Node *copy = TN_MESSAGE(c->arena, tn_tf__node, node);
    if (is_original(c, node))
        copy->name = tn_map_get(&c->cut->kept, node->name);
    copy->input = TN_ARRAY(c->arena, char *, node->n_input);
    for (size_t i = 0; i < node->n_input; i++)
        copy->input[i] = respelled(c, node->input[i]);
    TN_APPEND(c->arena, c->cut->message, node, copy);
}

static void emit_graph(cutter *c)
{
    const TnTf__Graph *whole = c->graph->message;
    TnTf__Graph *message = c->cut->message = TN_MESSAGE(c->arena, tn_tf__graph, NULL);
    tn_map inputs = {0};
    for (int i = 0; i < c->inputs.count; i++) {
        emit(c, c->inputs.at[i]);
        if (is_original(c, c->inputs.at[i]))
            *tn_map_slot(c->arena, &inputs, c->inputs.at[i]->name) = c->inputs.at[i];
    }
    for (size_t i = 0; i < whole->n_node; i++)
        if (tn_map_get(&c->cut->kept, whole->node[i]->name) &&
            !tn_map_get(&inputs, whole->node[i]->name))
            emit(c, whole->node[i]);
    for (int i = 0; i < c->outputs.count; i++)
        emit(c, c->outputs.at[i]);
    message->versions = whole->versions;
    message->library = tn_tf_library_for(c->arena, whole->library, message);
}

tn_status tn_cut_to_signature(const tn_raw_graph *graph, const TnTf__SavedSignature *signature,
                              tn_raw_nodes initialisers, tn_cut *cut)
{
    cutter c = {graph, graph->arena, cut};
    tn_saved_ports inputs = sorted(c.arena, signature->inputs, signature->n_inputs),
                   outputs = sorted(c.arena, signature->outputs, signature->n_outputs);
    for (int i = 0; i < inputs.count; i++)
        TN_TRY_AT(add_input(&c, inputs.at[i]), "input '%s'", inputs.at[i]->key);
    for (int i = 0; i < outputs.count; i++)
        TN_TRY_AT(add_output(&c, outputs.at[i]), "output '%s'", outputs.at[i]->key);
    find_needed(&c, initialisers);
    emit_graph(&c);
    return TN_OK;
}
