/* Putting a body in the place of its owner. */
#include "graph/control.h"
#include "graph/frames.h"
#include "passes/splice.h"

typedef struct inliner {
    tn_splice splice;
    tn_node *owner;
    const char *prefix;
    tn_node **copies; /* By the id of the body's node. */
    tn_value **twins; /* By the id of the body's value. */
    tn_node *entry;   /* What every node must wait for, or NULL. */
} inliner;

/* A function names an output of an op; a graph numbers it, which takes the op's definition. */
static const tn_node *find_misplaced(const tn_graph *body)
{
    TN_EACH_NODE (node, body)
        for (int i = 0; i < node->outputs.count; i++)
            if (node->outputs.at[i]->is_misplaced && node->outputs.at[i]->uses)
                return node;
    return NULL;
}

/* The owner did not run if an operand was dead, and it made each operand's producer run. */
static tn_node *make_entry(inliner *n, const tn_graph *body)
{
    tn_nodes waits = {0};
    for (int i = 0; i < n->owner->inputs.count; i++) {
        tn_value *operand = tn_input(n->owner, i);
        const tn_value *argument = tn_graph_input(body, i - tn_first_argument(n->owner));
        bool is_dropped = (!argument || !argument->uses) && tn_node_has_effects(operand->node) &&
                          !tn_dtype_in(operand->desc.dtype, TN_HANDLES);
        if (operand->node->guarded || is_dropped)
            tn_splice_await(&n->splice, &waits, operand);
    }
    tn_splice_await_controls(&n->splice, &waits, n->owner);
    return tn_splice_join(&n->splice, waits);
}

static const char *inlined(const inliner *n, const char *name)
{
    return *name ? tn_format(tn_arena_of(n->owner), "%s/%s", n->prefix, name) : "";
}

static const char *unused(const inliner *n, const char *name)
{
    return *name ? tn_unused_name(n->owner->graph, inlined(n, name)) : "";
}

static void copy_node(inliner *n, const tn_node *node)
{
    tn_rewrite *rw = n->splice.rw;
    bool names_nodes = rw->model->dialect->names_nodes;
    tn_node *copy = n->copies[node->id] = tn_node_copy(
        n->owner->graph, node, names_nodes ? unused(n, node->name) : inlined(n, node->name));
    tn_node_move_before(copy, n->owner);
    TN_PUSH(rw->scratch, rw->builder.made, copy);
    copy->device = *copy->device ? copy->device : n->owner->device;
    copy->unneeded = n->owner->unneeded;
    copy->only_for_default = n->owner->only_for_default;
    tn_node_remove_attr(copy, "_class");
    if (copy->kind == TN_ENTER) /* Each call has frames of its own. */
        tn_put_word(copy, "frame_name", inlined(n, tn_word(node, "frame_name")));
    for (int i = 0; i < node->outputs.count; i++) {
        const tn_value *value = node->outputs.at[i];
        tn_value *twin = n->twins[value->id] =
            tn_node_push_output(copy, names_nodes ? "" : unused(n, value->name));
        twin->declared = value->declared;
        twin->port = value->port;
        twin->is_misplaced = value->is_misplaced;
        if (!names_nodes && *twin->name)
            tn_take_name(twin, twin); /* Before the next is chosen. */
    }
    if (names_nodes)
        (void)tn_claim_names(copy); /* The name is unused. */
}

static void await_node(inliner *n, tn_nodes *waits, const tn_node *source)
{
    if (n->copies[source->id])
        TN_PUSH(n->splice.rw->scratch, *waits, n->copies[source->id]);
    else
        tn_splice_await(&n->splice, waits, n->twins[source->outputs.at[0]->id]);
}

static void copy_edges(inliner *n, const tn_node *node)
{
    tn_node *copy = n->copies[node->id];
    tn_nodes waits = {0};
    bool follows_copy = false;
    for (int i = 0; i < tn_edge_count(node); i++) {
        const tn_value *value = tn_edge(node, i)->value;
        follows_copy |= value && n->copies[value->node->id];
        if (value && value->index < 0)
            await_node(n, &waits, value->node);
        else if (i < node->inputs.count)
            tn_node_push_input(copy, value ? n->twins[value->id] : NULL);
        else if (value)
            tn_node_push_capture(copy, n->twins[value->id]);
    }
    if (n->entry && !follows_copy)
        tn_node_push_control(copy, n->entry);
    for (int i = 0; i < waits.count; i++)
        tn_node_push_control(copy, waits.at[i]);
}

static tn_status copy_body(inliner *n, const tn_graph *body)
{
    tn_rewrite *rw = n->splice.rw;
    tn_nodes order;
    TN_TRY(tn_sort_nodes(rw->scratch, body, &order));
    const bool *needed = tn_mark_needed(rw->scratch, body, &body->result, 1);
    for (int i = 0; i < body->inputs.count; i++)
        n->twins[tn_graph_input(body, i)->id] = tn_input(n->owner, tn_first_argument(n->owner) + i);
    for (int i = 0; i < order.count; i++) {
        const tn_node *node = order.at[i];
        if (node->kind == TN_CAPTURE)
            n->twins[tn_output(node, 0)->id] = n->owner->captures.at[tn_int(node, "index")]->value;
        else if (node->kind != TN_INPUT && needed[node->id])
            copy_node(n, node);
    }
    for (int i = 0; i < order.count; i++) {
        tn_node *copy = n->copies[order.at[i]->id];
        if (copy)
            copy_edges(n, order.at[i]);
        if (copy && rw->failure == TN_OK && !n->splice.adds_frames)
            rw->failure = tn_infer_node(rw->inference, copy, &(bool){false});
    }
    return TN_OK;
}

static void replace_owner(inliner *n, const tn_graph *body)
{
    tn_arena *scratch = n->splice.rw->scratch;
    tn_value **results = TN_ARRAY(scratch, tn_value *, n->owner->outputs.count);
    bool passes_argument = n->owner->outputs.count == 0;
    for (int i = 0; i < n->owner->outputs.count; i++) {
        results[i] = n->twins[tn_graph_output(body, i)->id];
        passes_argument |= !n->copies[tn_graph_output(body, i)->node->id];
    }
    tn_nodes waits = {0};
    if (n->entry && passes_argument)
        TN_PUSH(scratch, waits, n->entry);
    for (int i = 0; i < body->result->controls.count; i++)
        await_node(n, &waits, body->result->controls.at[i]->value->node);
    tn_splice_replace(&n->splice, n->owner, results, waits);
}

tn_match tn_inline_body(tn_rewrite *rw, tn_node *node, const tn_graph *body)
{
    if (tn_is_stopped(rw) || tn_node_use_count(node) == 0)
        return TN_NO_MATCH;
    if (body->is_deferred)
        return tn_decline(rw, "the call is recursive");
    const tn_node *misplaced = node->graph->owner ? NULL : find_misplaced(body);
    if (misplaced)
        return tn_decline(rw, "tenon cannot number the outputs of the op %s", misplaced->op_name);

    inliner n = {{rw, node, .adds_frames = tn_has_frames(body)},
                 node,
                 node->outputs.count ? tn_value_stem(node->outputs.at[0]) : node->name,
                 TN_ARRAY(rw->scratch, tn_node *, body->node_ids),
                 TN_ARRAY(rw->scratch, tn_value *, body->value_ids)};
    n.entry = rw->model->dialect->has_control_edges ? make_entry(&n, body) : NULL;
    tn_status status = copy_body(&n, body);
    if (status != TN_OK) {
        rw->failure = status;
        return TN_NO_MATCH;
    }
    replace_owner(&n, body);
    return tn_splice_end(&n.splice);
}
