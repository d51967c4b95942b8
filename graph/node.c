#include "graph/graph.h"

#include "graph/dialect.h"
#include "graph/function.h"

static void link_before(tn_node *node, tn_node *anchor)
{
    tn_graph *graph = node->graph;
    node->next = anchor;
    node->previous = anchor ? anchor->previous : graph->last;
    *(node->previous ? &node->previous->next : &graph->first) = node;
    *(anchor ? &anchor->previous : &graph->last) = node;
    graph->node_count++;
    graph->is_sorted = false;
    graph->is_edited = true;
}

/* Leaves `next` as it is, so that a loop over the nodes may remove the one that it is at. */
static void unlink_node(tn_node *node)
{
    tn_graph *graph = node->graph;
    *(node->previous ? &node->previous->next : &graph->first) = node->next;
    *(node->next ? &node->next->previous : &graph->last) = node->previous;
    graph->node_count--;
    graph->is_edited = true;
}

/* Any op may have changed its meaning since the newest opset that tenon knows. */
static bool is_from_newer_opset(const tn_model *model, const char *domain)
{
    return !*tn_plain_domain(domain) && tn_model_opset(model, "") > model->dialect->newest_opset;
}

tn_status tn_check_domain(const tn_model *model, const char *domain)
{
    if (!is_from_newer_opset(model, domain))
        return TN_OK;
    return tn_fail(TN_UNSUPPORTED,
                   "the model's opset is %" PRId64 ", and the newest that tenon knows is %" PRId64,
                   tn_model_opset(model, ""), model->dialect->newest_opset);
}

tn_status tn_check_opset(const tn_node *node)
{
    return tn_check_domain(node->graph->model, node->domain);
}

static const tn_op *find_op(const tn_model *model, const char *domain, const char *name)
{
    const tn_function *function = tn_find_function(model, domain, name);
    if (function)
        return &function->signature;
    if (is_from_newer_opset(model, domain))
        return NULL;
    return tn_ops_find(model->ops, model->dialect->format, domain, name,
                       tn_model_opset(model, domain));
}

static void note_kind(tn_graph *graph, tn_kind kind)
{
    graph->kinds_seen[kind / 8] |= (uint8_t)(1 << kind % 8);
}

void tn_node_set_kind(tn_node *node, tn_kind kind)
{
    node->kind = kind;
    note_kind(node->graph, kind);
    note_kind(node->graph, tn_kind_family(kind));
}

tn_node *tn_node_new(tn_graph *graph, const char *name, const char *op_name, const char *domain)
{
    tn_node *node = tn_alloc_unset(graph->model->node_arena, sizeof *node);
    *node = (tn_node){.graph = graph,
                      .id = graph->node_ids++,
                      .name = name,
                      .op_name = op_name,
                      .domain = domain ? domain : "",
                      .device = ""};
    node->op = find_op(graph->model, domain, op_name);
    node->op_name = node->op && node->op->spec->kind != TN_CALL ? node->op->spec->name : op_name;
    tn_kind kind = node->op ? node->op->spec->kind : TN_OPAQUE;
    const char *defaulted = graph->model->dialect->defaulted_input_op;
    if (graph->owner && kind == TN_INPUT && defaulted && tn_streq(op_name, defaulted))
        kind = TN_IDENTITY; /* Nothing can feed it there. */
    tn_node_set_kind(node, kind);
    link_before(node, NULL);
    if (node->kind == TN_INPUT)
        TN_PUSH(graph->model->arena, graph->inputs, node);
    return node;
}

void tn_node_move_before(tn_node *node, tn_node *anchor)
{
    unlink_node(node);
    link_before(node, anchor);
}

/* From the back, so that removing many in reverse order takes linear time. */
static void forget_input(tn_node *node)
{
    tn_nodes *inputs = &node->graph->inputs;
    int at = --inputs->count;
    while (inputs->at[at] != node)
        at--;
    for (; at < inputs->count; at++)
        inputs->at[at] = inputs->at[at + 1];
}

void tn_node_remove(tn_node *node)
{
    for (int i = 0; i < tn_edge_count(node); i++) {
        tn_use *use = tn_edge(node, i);
        tn_value *value = use->value;
        tn_use_set(use, NULL);
        use->value = value; /* For whoever prints what the node was. */
    }
    if (node->kind == TN_INPUT)
        forget_input(node);
    unlink_node(node);
    node->removed = true;
}

void tn_node_make_opaque(tn_node *node)
{
    if (node->kind == TN_INPUT)
        forget_input(node);
    node->op = NULL;
    node->kind = TN_OPAQUE;
}

static tn_value *new_value(tn_node *node, const char *name, int index)
{
    tn_value *value = tn_alloc_unset(node->graph->model->edge_arena, sizeof *value);
    *value =
        (tn_value){name, node, index, node->graph->value_ids++, .desc.shape = tn_unknown_shape()};
    return value;
}

tn_value *tn_node_push_output(tn_node *node, const char *name)
{
    int index = node->outputs.count;
    if (node->graph->model->dialect->names_nodes)
        name = tn_port_name(node, index);
    TN_PUSH(node->graph->model->edge_arena, node->outputs, new_value(node, name, index));
    return node->outputs.at[index];
}

tn_value *tn_node_done(tn_node *node)
{
    if (!node->done)
        node->done = new_value(node, "", -1);
    return node->done;
}

void tn_use_set(tn_use *use, tn_value *value)
{
    int is_output = use->user->kind == TN_OUTPUT;
    if (use->link) {
        *use->link = use->next;
        if (use->next)
            use->next->link = use->link;
        use->value->use_count--;
        use->value->node->use_count--;
        use->value->output_count -= is_output;
    }
    *use = (tn_use){value, use->user};
    use->user->graph->is_edited = true;
    if (value) {
        use->user->graph->is_sorted &= is_output;
        use->next = value->uses;
        use->link = &value->uses;
        if (use->next)
            use->next->link = &use->next;
        value->uses = use;
        value->use_count++;
        value->node->use_count++;
        value->output_count += is_output;
    }
}

void tn_move_uses(tn_value *from, tn_value *to)
{
    while (from != to && from->uses)
        tn_use_set(from->uses, to);
}

static void push_edge(tn_node *node, tn_uses *edges, tn_value *value)
{
    tn_arena *arena = node->graph->model->edge_arena;
    tn_use *use = tn_alloc_unset(arena, sizeof *use);
    *use = (tn_use){.user = node};
    TN_PUSH(arena, *edges, use);
    tn_use_set(use, value);
}

void tn_node_push_input(tn_node *node, tn_value *value)
{
    push_edge(node, &node->inputs, value);
    node->checked = false;
}

void tn_node_push_capture(tn_node *node, tn_value *value)
{
    push_edge(node, &node->captures, value);
}

void tn_node_push_control(tn_node *node, tn_node *before)
{
    push_edge(node, &node->controls, tn_node_done(before));
}

void tn_node_drop_control(tn_node *node, int index)
{
    tn_use_set(node->controls.at[index], NULL);
    node->controls.at[index] = TN_POP(node->controls);
}

int tn_node_use_count(const tn_node *node)
{
    return node->use_count;
}

static bool may_be_ref(const tn_value *value)
{
    bool has_refs = value->node->graph->model->dialect->has_refs;
    return (value->desc.dtype & TN_REF) || (has_refs && value->node->kind == TN_OPAQUE);
}

static bool is_dropout_at_rest(const tn_node *node)
{
    if (node->kind != TN_DROPOUT)
        return false;
    const tn_value *training = tn_input(node, 2);
    const tn_tensor *flag = training ? training->desc.constant : NULL;
    return !training ||
           (flag && flag->dtype == TN_BOOL && flag->count == 1 && !tn_tensor_integer(flag, 0));
}

bool tn_node_has_effects(const tn_node *node)
{
    for (int i = 0; i < tn_node_body_count(node); i++)
        TN_EACH_NODE (inner, tn_node_body(node, i))
            if (tn_node_has_effects(inner))
                return true;
    return !node->op ? !node->is_vouched_for
                     : ((node->op->spec->flags & TN_STATEFUL) && !is_dropout_at_rest(node));
}

bool tn_node_is_pure(const tn_node *node)
{
    for (int i = 0; i < node->inputs.count; i++) /* What a variable holds may change. */
        if (tn_input(node, i) && may_be_ref(tn_input(node, i)))
            return false;
    return node->op && !tn_node_has_effects(node);
}

const char *tn_node_label(const tn_node *node)
{
    return *node->name || node->outputs.count == 0 ? node->name : node->outputs.at[0]->name;
}
