#include "graph/tensorflow/resources.h"

#include "graph/builder.h"
#include "graph/control.h"
#include "graph/params/state.h"
#include "graph/ports.h"

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static bool is_unknown_source(const tn_node *node)
{
    return node->kind == TN_OPAQUE && node->inputs.count == 0;
}

bool tn_makes_fixed_table(const tn_node *node)
{
    return (node->kind == TN_TABLE && starts_with(node->op_name, "HashTable")) ||
           (is_unknown_source(node) && tn_streq(node->op_name, "AnonymousHashTable"));
}

bool tn_makes_resource(const tn_node *node)
{
    return node->kind == TN_TABLE ||
           (node->kind == TN_OPAQUE && strstr(node->op_name, "HashTable")) ||
           (is_unknown_source(node) && tn_own_attr(node, "shared_name"));
}

bool tn_fills_table(const tn_node *node)
{
    return (node->kind == TN_TABLE_UPDATE || node->kind == TN_OPAQUE) && tn_input(node, 0) &&
           (starts_with(node->op_name, "InitializeTable") ||
            starts_with(node->op_name, "LookupTableImport"));
}

static const char *word_or(const tn_node *node, const char *name, const char *otherwise)
{
    const tn_attr *attr = tn_own_attr(node, name);
    return tn_attr_is(attr, TN_ATTR_STRING, false) && attr->strings[0].size ? attr->strings[0].data
                                                                            : otherwise;
}

const char *tn_resource_identity(tn_arena *arena, const tn_node *node)
{
    return tn_format(arena, "%s %s", word_or(node, "container", ""),
                     node->kind == TN_VARIABLE ? tn_variable_name(node)
                                               : word_or(node, "shared_name", node->name));
}

void tn_find_within(tn_arena *arena, tn_node *node, tn_node_test test, tn_nodes *found)
{
    if (test(node))
        TN_PUSH(arena, *found, node);
    for (int i = 0; i < tn_node_body_count(node); i++)
        TN_EACH_NODE (inner, tn_node_body(node, i))
            tn_find_within(arena, inner, test, found);
}

tn_node *tn_outermost(tn_node *node)
{
    while (node->graph->owner)
        node = node->graph->owner;
    return node;
}

/* Tracing */

static const tn_value *operand_for(const tn_node *input)
{
    const tn_graph *body = input->graph;
    int index = 0;
    while (body->inputs.at[index] != input)
        index++;
    bool changes = body->owner->kind == TN_WHILE;
    return changes ? NULL : tn_input(body->owner, tn_first_argument(body->owner) + index);
}

static const tn_value *step_back(const tn_value *value)
{
    const tn_node *node = value->node;
    if (node->kind == TN_IDENTITY || (node->op && tn_streq(node->op_name, "ReadVariableOp")))
        return tn_input(node, value->index);
    if (node->kind == TN_CALL && tn_node_body_count(node) == 1)
        return tn_graph_output(tn_node_body(node, 0), value->index);
    return node->kind == TN_INPUT && node->graph->owner ? operand_for(node) : NULL;
}

const tn_value *tn_trace_source(const tn_value *value)
{
    for (const tn_value *earlier; (earlier = step_back(value));)
        value = earlier;
    return value;
}

const tn_tensor *tn_trace_constant(const tn_value *value)
{
    const tn_node *node = value ? tn_trace_source(value)->node : NULL;
    if (!node || (node->kind != TN_CONST && node->kind != TN_VARIABLE))
        return NULL;
    const tn_attr *attr = tn_own_attr(node, node->kind == TN_CONST ? "value" : TN_INITIAL_VALUE);
    return tn_attr_is(attr, TN_ATTR_TENSOR, false) ? attr->tensors[0] : NULL;
}

/* Ordering */

static bool fills_fixed_table(const tn_node *node)
{
    return tn_fills_table(node) && tn_makes_fixed_table(tn_trace_source(tn_input(node, 0))->node);
}

/* Whether it needs a feed or a checkpoint, or what follows may not run. */
static bool sets_condition(const tn_node *node)
{
    return node->kind == TN_INPUT || node->kind == TN_SWITCH || node->kind == TN_ENTER ||
           tn_streq(node->op_name, "RestoreV2");
}

tn_nodes tn_find_plain_fills(tn_arena *arena, tn_graph *graph, tn_nodes *fills)
{
    tn_nodes initialisers = {0};
    if (!tn_may_have(graph, TN_TABLE) && !tn_may_have(graph, TN_OPAQUE) && !graph->may_have_bodies)
        return initialisers;
    bool *is_conditional = NULL;
    TN_EACH_NODE (node, graph) {
        int count = fills->count;
        tn_find_within(arena, node, fills_fixed_table, fills);
        if (fills->count > count && !is_conditional)
            is_conditional = tn_mark_dependants(arena, graph, sets_condition);
        if (fills->count > count && !is_conditional[node->id])
            TN_PUSH(arena, initialisers, node);
    }
    return initialisers;
}

/* The nodes of the model's graph that make one resource, themselves or in a body. */
typedef struct resource {
    tn_nodes makers;
} resource;

typedef TN_VEC(resource *) resources;

typedef struct orderer {
    tn_arena *arena;
    tn_nodes initialisers, changed;
    const bool *is_setup; /* These three by node id. */
    const resource **reached_from;
    bool *is_changed;
} orderer;

static resources find_resources(tn_arena *arena, tn_graph *graph, tn_node_test makes)
{
    resources all = {0};
    tn_map by_name = {0};
    tn_nodes found = {0};
    TN_EACH_NODE (node, graph) {
        found.count = 0;
        tn_find_within(arena, node, makes, &found);
        for (int i = 0; i < found.count; i++) {
            resource **r =
                (resource **)tn_map_slot(arena, &by_name, tn_resource_identity(arena, found.at[i]));
            if (!*r)
                TN_PUSH(arena, all, *r = TN_NEW(arena, resource));
            TN_PUSH(arena, (*r)->makers, node);
        }
    }
    return all;
}

static void reach(const orderer *o, const resource *r, tn_node *node, tn_nodes *reached)
{
    if (o->reached_from[node->id] != r)
        TN_PUSH(o->arena, *reached, node);
    o->reached_from[node->id] = r;
}

static bool only_routes(const tn_node *node)
{
    return tn_is(node, TN_CONTROL) && tn_node_body_count(node) == 0;
}

/* TensorFlow 1 has strings for handles, which only Identity and its control flow pass on. */
static bool may_be_handle(const tn_value *value)
{
    const tn_node *node = value->node;
    return tn_makes_resource(node) || node->kind == TN_IDENTITY || only_routes(node) ||
           tn_stated_dtype(value) == TN_RESOURCE;
}

static void await(orderer *o, tn_node *reader, tn_node *step)
{
    for (int i = 0; i < tn_edge_count(reader); i++)
        if (tn_edge_source(reader, i) == step)
            return;
    tn_node_push_control(reader, step);
    if (!o->is_changed[reader->id])
        TN_PUSH(o->arena, o->changed, reader);
    o->is_changed[reader->id] = true;
}

/* Follows the handle through the setup. Where it leaves that, it has reached a reader. */
static void order(orderer *o, const resource *r)
{
    tn_nodes reached = {0}, steps = {0};
    bool has_control_flow = false; /* No edge may lead out of a frame or a branch. */
    for (int i = 0; i < r->makers.count; i++)
        reach(o, r, r->makers.at[i], &reached);
    for (int n = 0; n < reached.count; n++) {
        tn_node *node = reached.at[n];
        if (!o->is_setup[node->id])
            continue;
        has_control_flow |= only_routes(node);
        if (node->kind != TN_IDENTITY && !tn_makes_resource(node))
            TN_PUSH(o->arena, steps, node);
        for (int i = 0; i < node->outputs.count; i++)
            if (may_be_handle(node->outputs.at[i]))
                TN_EACH_USE (use, node->outputs.at[i])
                    reach(o, r, use->user, &reached);
    }
    steps = has_control_flow ? o->initialisers : steps;
    for (int n = 0; n < reached.count; n++)
        for (int i = 0; i < steps.count && !o->is_setup[reached.at[n]->id]; i++)
            await(o, reached.at[n], steps.at[i]);
}

tn_nodes tn_await_setup(tn_arena *arena, tn_graph *graph, tn_nodes initialisers, tn_node_test makes)
{
    orderer o = {arena, initialisers,
                 .is_setup = tn_mark_needed(arena, graph, initialisers.at, initialisers.count),
                 .reached_from = TN_ARRAY(arena, const resource *, graph->node_ids),
                 .is_changed = TN_ARRAY(arena, bool, graph->node_ids)};
    resources all = find_resources(arena, graph, makes);
    for (int i = 0; i < all.count; i++)
        order(&o, all.at[i]);
    graph->is_sorted &= o.changed.count == 0;
    return o.changed;
}

/* Repeated entries */

static bool is_plain_vector(const tn_tensor *tensor)
{
    return tensor && tensor->shape.rank == 1 &&
           tensor->count <= tn_max(tn_tensor_stored_bytes(tensor), 1 << 20);
}

static void keep_elements(tn_builder *b, tn_use *operand, const tn_tensor *all, const bool *repeats,
                          int64_t count)
{
    tn_tensor *kept = tn_tensor_new(b->graph->model->arena, all->dtype, TN_SHAPE_OF(count));
    char *next = kept->data;
    size_t size = tn_dtype_size(all->dtype);
    for (int64_t i = 0; i < all->count; i++)
        if (!repeats[i])
            next = mempcpy(next, (const char *)tn_tensor_data(all) + (size_t)i * size, size);
    tn_value *constant = tn_build_const(b, kept);
    if (constant)
        tn_use_set(operand, constant);
}

bool tn_drop_repeated_entries(tn_arena *arena, tn_node *fill)
{
    const tn_tensor *keys = tn_trace_constant(tn_input(fill, 1)),
                    *values = tn_trace_constant(tn_input(fill, 2));
    if (!is_plain_vector(keys) || !is_plain_vector(values) || keys->count != values->count ||
        !tn_makes_fixed_table(tn_trace_source(tn_input(fill, 0))->node))
        return false;

    tn_map firsts = {0}; /* From a key to its first entry's place in `repeats`. */
    bool *repeats = TN_ARRAY(arena, bool, keys->count);
    int64_t count = 0;
    for (int64_t i = 0; i < keys->count; i++) {
        tn_string key = tn_element_bytes(keys, i), value = tn_element_bytes(values, i);
        bool **first = (bool **)tn_map_slot_bytes(arena, &firsts, key.data, key.size);
        tn_string earlier = *first ? tn_element_bytes(values, *first - repeats) : value;
        repeats[i] = *first && earlier.size == value.size &&
                     memcmp(earlier.data, value.data, value.size) == 0;
        *first = *first ? *first : &repeats[i];
        count += !repeats[i];
    }
    if (count == keys->count)
        return false;
    tn_builder b = {fill->graph, fill, .scratch = arena};
    keep_elements(&b, fill->inputs.at[1], keys, repeats, count);
    keep_elements(&b, fill->inputs.at[2], values, repeats, count);
    return true;
}
