#include "proto/saved_model/saved_model.h"

tn_status tn_index_nodes(tn_arena *arena, TnTf__Node *const *nodes, size_t count, tn_map *by_name)
{
    for (size_t i = 0; i < count; i++) {
        if (!nodes[i]->name || !nodes[i]->op)
            return tn_fail(TN_INVALID, "node %zu has no name or no op", i);
        void **slot = tn_map_slot(arena, by_name, nodes[i]->name);
        if (*slot)
            return tn_fail(TN_INVALID, "two nodes are called '%s'", nodes[i]->name);
        *slot = nodes[i];
    }
    return TN_OK;
}

static const char *name_of(const TnTf__Function *function)
{
    return tn_or_empty(function->signature ? function->signature->name : NULL);
}

tn_status tn_index_raw_graph(tn_arena *arena, const TnTf__Graph *message, tn_raw_graph *graph)
{
    *graph = (tn_raw_graph){arena, message};
    for (size_t i = 0; message->library && i < message->library->n_function; i++) {
        TnTf__Function *function = message->library->function[i];
        if (*name_of(function))
            *tn_map_slot(arena, &graph->functions, name_of(function)) = function;
    }
    return tn_index_nodes(arena, message->node, message->n_node, &graph->nodes);
}

TnTf__Node *tn_raw_source(const tn_raw_graph *graph, const char *input, int *index)
{
    const char *name = input + (*input == '^');
    return tn_map_get_bytes(&graph->nodes, name, tn_split_port(name, index));
}

const TnTf__Value *tn_raw_attr(const TnTf__Node *node, const char *name,
                               TnTf__Value__ValueCase kind)
{
    for (size_t i = node->n_attr; i-- > 0;) {
        const TnTf__Value *value = node->attr[i]->value;
        if (tn_streq(tn_or_empty(node->attr[i]->key), name))
            return value && value->value_case == kind ? value : NULL;
    }
    return NULL;
}

static bool mark_new(tn_arena *arena, tn_map *seen, const char *name)
{
    void **slot = tn_map_slot(arena, seen, name);
    bool is_new = !*slot;
    *slot = is_new ? (void *)name : *slot;
    return is_new;
}

void tn_add_dependencies(const tn_raw_graph *graph, const tn_map *cut, tn_raw_nodes *found,
                         tn_map *seen)
{
    for (int n = 0; n < found->count; n++)
        mark_new(graph->arena, seen, found->at[n]->name);
    for (int n = 0; n < found->count; n++) {
        const TnTf__Node *node = found->at[n];
        for (size_t i = 0; i < node->n_input; i++) {
            int index;
            TnTf__Node *source = tn_raw_source(graph, node->input[i], &index);
            bool is_cut = source && cut->count && *node->input[i] != '^' &&
                          tn_map_get(cut, tn_format(graph->arena, "%s:%d", source->name, index));
            if (source && !is_cut && mark_new(graph->arena, seen, source->name))
                TN_PUSH(graph->arena, *found, source);
        }
    }
}

const TnTf__SavedSignature *tn_find_signature(const TnTf__SavedGraph *graph, const char *name)
{
    for (size_t i = 0; i < graph->n_signature_def; i++)
        if (tn_streq(tn_or_empty(graph->signature_def[i]->key), name))
            return graph->signature_def[i]->value;
    return NULL;
}

const TnTf__SavedCollection *tn_find_collection(const TnTf__SavedGraph *graph, const char *name)
{
    for (size_t i = 0; i < graph->n_collection_def; i++)
        if (tn_streq(tn_or_empty(graph->collection_def[i]->key), name))
            return graph->collection_def[i]->value;
    return NULL;
}

tn_node *tn_node_if_kept(const tn_graph *graph, const tn_map *kept, const char *name)
{
    size_t size = tn_split_port(name, &(int){0});
    const char *now = kept ? tn_map_get_bytes(kept, name, size) : name;
    return now ? tn_lookup_node(graph, now, kept ? strlen(now) : size) : NULL;
}

TnTf__Value *tn_add_raw_attr(tn_arena *arena, TnTf__Node *node, const char *name,
                             TnTf__Value__ValueCase kind)
{
    TnTf__Attr *attr = TN_MESSAGE(arena, tn_tf__attr, NULL);
    attr->key = (char *)name;
    attr->value = TN_MESSAGE(arena, tn_tf__value, NULL);
    attr->value->value_case = kind;
    TN_APPEND(arena, node, attr, attr);
    return attr->value;
}

void tn_add_raw_dtype(tn_arena *arena, TnTf__Node *node, const char *name, TnTf__DataType dtype)
{
    bool is_ref = dtype >= TN_TF__DATA_TYPE__DT_FLOAT_REF;
    tn_add_raw_attr(arena, node, name, TN_TF__VALUE__VALUE_TYPE)->type =
        dtype - (is_ref ? TN_TF__DATA_TYPE__DT_FLOAT_REF - TN_TF__DATA_TYPE__DT_FLOAT : 0);
}

void tn_drop_missing_classes(TnTf__Node *node, const tn_map *names)
{
    const size_t skipped = strlen("loc:@");
    const TnTf__Value *classes = tn_raw_attr(node, "_class", TN_TF__VALUE__VALUE_LIST);
    size_t kept = 0;
    for (size_t i = 0; classes && i < classes->list->n_s; i++) {
        ProtobufCBinaryData entry = classes->list->s[i];
        if (entry.len >= skipped &&
            tn_map_get_bytes(names, entry.data + skipped, entry.len - skipped))
            classes->list->s[kept++] = entry;
    }
    if (classes)
        classes->list->n_s = kept;
}

char *tn_raw_node_name(tn_arena *arena, const char *tensor, int *index)
{
    return tn_strndup(arena, tensor, tn_split_port(tensor, index));
}
