/* Follows the restore op to learn each variable's key. TensorFlow 1 assigns the results of
 * RestoreV2 in the main graph; TensorFlow 2 does so in a function that gets the handles. */
#include "proto/saved_model/saved_model.h"

enum { MOST_HOPS = 32 };

typedef struct frame {
    const tn_map *nodes;
    tn_map arguments; /* To the inputs of the call. */
    const struct frame *caller;
    int depth;
} frame;

typedef struct tracer {
    const tn_raw_graph *graph;
    tn_map entered; /* Functions, by name. */
    tn_restorations *found;
} tracer;

typedef struct source {
    const frame *frame;
    const TnTf__Node *node; /* NULL if the trail is lost. */
    int index;
} source;

/* Looks through Identity nodes and arguments. In a function, a result is "node:argument:index". */
static source source_of(const frame *f, const TnTf__Node *user, size_t position)
{
    const char *input = position < user->n_input ? user->input[position] : "";
    for (int hop = 0; hop < MOST_HOPS; hop++) {
        const char *given = f->caller ? tn_map_get(&f->arguments, input) : NULL;
        source s = {f, given ? NULL : tn_map_get_bytes(f->nodes, input, strcspn(input, ":"))};
        tn_split_port(input, &s.index);
        if (!given && !(s.node && tn_streq(s.node->op, "Identity") && s.node->n_input))
            return s;
        input = given ? given : s.node->input[0];
        f = given ? f->caller : f;
    }
    return (source){f};
}

/* The entry for one of RestoreV2's results in the list that is its input `position`, or NULL. */
static const char *listed_for(tracer *t, source result, size_t position)
{
    const TnTf__Node *list = source_of(result.frame, result.node, position).node;
    const TnTf__Value *value = list ? tn_raw_attr(list, "value", TN_TF__VALUE__VALUE_TENSOR) : NULL;
    if (!value || !tn_streq(list->op, "Const") || value->tensor->tensor_content.len)
        return NULL;
    size_t count = value->tensor->n_string_val;
    if (count == 0)
        return "";
    ProtobufCBinaryData entry = value->tensor->string_val[tn_min(result.index, (int64_t)count - 1)];
    return tn_strndup(t->graph->arena, entry.data, entry.len);
}

static bool is_restored(source s)
{
    return s.node && tn_streq(s.node->op, "RestoreV2");
}

static void trace_assignment(tracer *t, const frame *f, const TnTf__Node *node)
{
    bool is_variable = tn_streq(node->op, "Assign") || tn_streq(node->op, "AssignVariableOp");
    bool is_table = strncmp(node->op, "LookupTableImport", strlen("LookupTableImport")) == 0;
    source value = source_of(f, node, 1), second = source_of(f, node, 2);
    tn_restoration r = {source_of(f, node, 0).node};
    if (!r.variable || !is_restored(value))
        return;
    r.values_key = is_table && is_restored(second) ? listed_for(t, second, 1) : NULL;
    r.import_op = node->op;
    r.key = is_variable || r.values_key ? listed_for(t, value, 1) : NULL;
    r.slice = listed_for(t, value, 2);
    if (!is_variable || (r.key && r.slice))
        TN_PUSH(t->graph->arena, *t->found, r);
}

static tn_status trace_nodes(tracer *t, const frame *f, TnTf__Node *const *nodes, size_t count);

static TnTf__Function *callee_of(const tracer *t, const TnTf__Node *call)
{
    const TnTf__Value *callee = tn_raw_attr(call, "f", TN_TF__VALUE__VALUE_FUNC);
    return tn_map_get(&t->graph->functions, callee ? tn_or_empty(callee->func->name) : call->op);
}

static tn_status trace_call(tracer *t, const frame *caller, const TnTf__Node *call)
{
    tn_arena *arena = t->graph->arena;
    TnTf__Function *function = callee_of(t, call);
    const char *name = function->signature->name;
    if (caller->depth == MOST_HOPS || tn_map_get(&t->entered, name))
        return TN_OK;
    *tn_map_slot(arena, &t->entered, name) = function;

    tn_map nodes = {0};
    frame f = {&nodes, .caller = caller, .depth = caller->depth + 1};
    TN_TRY_AT(tn_index_nodes(arena, function->node_def, function->n_node_def, &nodes),
              "function '%s'", name);
    for (size_t i = 0; i < function->signature->n_input_arg && i < call->n_input; i++)
        *tn_map_slot(arena, &f.arguments, tn_or_empty(function->signature->input_arg[i]->name)) =
            call->input[i];
    return trace_nodes(t, &f, function->node_def, function->n_node_def);
}

static tn_status trace_nodes(tracer *t, const frame *f, TnTf__Node *const *nodes, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const char *op = nodes[i]->op;
        if (tn_streq(op, "Restore") || tn_streq(op, "RestoreSlice"))
            return tn_fail(TN_UNSUPPORTED, "its variables are in TensorFlow's first checkpoint "
                                           "format; save it again with a newer TensorFlow");
        if (callee_of(t, nodes[i]))
            TN_TRY(trace_call(t, f, nodes[i]));
        else if (!tn_streq(op, "IdentityN"))
            trace_assignment(t, f, nodes[i]);
    }
    return TN_OK;
}

tn_status tn_trace_restore_op(const tn_raw_graph *graph, const char *name, tn_restorations *found)
{
    tn_raw_nodes nodes = {0};
    TN_PUSH(graph->arena, nodes, tn_raw_source(graph, name, &(int){0}));
    if (!nodes.at[0])
        return tn_fail(TN_INVALID, "its restore op '%s' is not in the graph", name);
    tn_add_dependencies(graph, &(tn_map){0}, &nodes, &(tn_map){0});
    return trace_nodes(&(tracer){graph, .found = found}, &(frame){&graph->nodes}, nodes.at,
                       (size_t)nodes.count);
}
