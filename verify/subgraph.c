#include "verify/subgraph.h"

#include "graph/dialect.h"
#include "graph/ports.h"
#include "verify/downscale.h"

/* Nodes beyond the patch's own. */
enum { MOST_CONTEXT = 256 };

typedef struct window {
    tn_arena *arena;
    tn_map members; /* By node id. */
    tn_nodes nodes;
    int limit;
    bool stops_at_products;
} window;

static void **slot_of(tn_arena *arena, tn_map *map, const int *id)
{
    return tn_map_slot_bytes(arena, map, id, sizeof *id);
}

static bool is_member(const window *w, const tn_node *node)
{
    return tn_map_get_bytes(&w->members, &node->id, sizeof node->id);
}

static void include(window *w, tn_node *node)
{
    if (is_member(w, node))
        return;
    *slot_of(w->arena, &w->members, &node->id) = node;
    TN_PUSH(w->arena, w->nodes, node);
}

/* What an unknown op gives is drawn, so here it is no reference to a variable. */
static bool is_repeatable(const tn_node *node)
{
    for (int i = 0; i < node->inputs.count; i++)
        if (tn_input(node, i) && tn_input(node, i)->desc.dtype & TN_REF)
            return false;
    return !tn_node_has_effects(node);
}

static bool can_join(const window *w, const tn_value *value)
{
    const tn_node *node = value->node;
    bool is_product = node->kind == TN_CONV || node->kind == TN_CONV_TRANSPOSE ||
                      node->kind == TN_MATMUL || node->kind == TN_EINSUM;
    return !is_member(w, node) && !(is_product && w->stops_at_products) && !value->desc.constant &&
           (node->understood || (node->inferred && node->op)) && node->inputs.count > 0 &&
           node->kind != TN_INPUT && is_repeatable(node);
}

static int operand_count(const tn_node *node)
{
    return node->inputs.count + node->captures.count;
}

/* Sizes that are computed from shapes cannot be drawn, so their computation always comes along. */
static void offer(window *w, tn_value *value, bool only_sizes)
{
    if (value && can_join(w, value) && w->nodes.count < w->limit &&
        (value->desc.elements || !only_sizes))
        include(w, value->node);
}

static void widen(window *w, const tn_proposal *p, bool only_sizes)
{
    int old_count = w->nodes.count;
    for (int i = 0; i < p->root->outputs.count; i++)
        offer(w, p->values[i], only_sizes);
    for (int n = 0; n < (only_sizes ? w->nodes.count : old_count); n++)
        for (int i = 0; i < operand_count(w->nodes.at[n]); i++)
            offer(w, tn_edge(w->nodes.at[n], i)->value, only_sizes);
}

/* One side's walk from its outputs to the window's edge. */
typedef struct side {
    tn_map seen;    /* By value id. */
    tn_values edge; /* What it reads from outside. */
    tn_nodes nodes; /* Producers first. */
    tn_values outputs;
} side;

typedef struct frame {
    tn_node *node;
    int next;
} frame;

static void trace(const window *w, side *s, tn_value *output)
{
    TN_VEC(frame) stack = {0};
    TN_PUSH(w->arena, s->outputs, output);
    for (tn_value *value = output;;) {
        if (value && !*slot_of(w->arena, &s->seen, &value->id)) {
            bool inside = is_member(w, value->node) && value->node->kind != TN_CONST;
            for (int i = 0; i < (inside ? value->node->outputs.count : 0); i++)
                *slot_of(w->arena, &s->seen, &value->node->outputs.at[i]->id) = value;
            *slot_of(w->arena, &s->seen, &value->id) = value;
            if (inside)
                TN_PUSH(w->arena, stack, (frame){value->node});
            else
                TN_PUSH(w->arena, s->edge, value);
        }
        while (stack.count > 0 && TN_LAST(stack).next == operand_count(TN_LAST(stack).node))
            TN_PUSH(w->arena, s->nodes, TN_POP(stack).node);
        if (stack.count == 0)
            return;
        value = tn_edge(TN_LAST(stack).node, TN_LAST(stack).next++)->value;
    }
}

typedef struct copier {
    tn_graph *graph;
    tn_map copies; /* By value id. */
    tn_downscaling downscaling;
} copier;

static tn_value *copy_of(const copier *c, const tn_value *value)
{
    return value ? tn_map_get_bytes(&c->copies, &value->id, sizeof value->id) : NULL;
}

/* Weights that a kernel has to bring into memory then go with the extracted. */
static const tn_tensor *own_header(tn_arena *arena, const tn_tensor *tensor)
{
    const tn_tensor *root = tensor->base ? tensor->base : tensor;
    if (root->data)
        return tensor;
    tn_tensor *own = TN_DUP(arena, tn_tensor, root, 1);
    own->arena = arena;
    own->shape = tensor->shape;
    return own;
}

static tn_status copy_source(copier *c, const tn_value *value)
{
    tn_arena *arena = c->graph->model->arena;
    const char *name = tn_unused_name(c->graph, *value->name ? tn_value_stem(value) : "unnamed");
    tn_value **copy = (tn_value **)slot_of(arena, &c->copies, &value->id);
    if (value->desc.constant)
        return tn_add_const(c->graph, name, own_header(arena, value->desc.constant), copy);
    return tn_add_input(c->graph, name, tn_value_dtype(value),
                        tn_downscale_shape(arena, &c->downscaling, value->desc.shape), copy);
}

static tn_status copy_unconnected(copier *c, const tn_node *node, tn_node **copy)
{
    bool names_nodes = c->graph->model->dialect->names_nodes;
    *copy = tn_node_copy(c->graph, node,
                         names_nodes ? tn_unused_name(c->graph, node->name) : node->name);
    tn_node_remove_attr(*copy, "_output_shapes");
    tn_node_remove_attr(*copy, "_class");
    for (int i = 0; i < node->outputs.count; i++) {
        const tn_value *output = node->outputs.at[i];
        *slot_of(c->graph->model->arena, &c->copies, &output->id) =
            tn_node_push_output(*copy, *output->name ? tn_unused_name(c->graph, output->name) : "");
    }
    return tn_claim_names(*copy);
}

/* An operand that has no copy yet becomes an input or a constant. */
static tn_status connect_operands(copier *c, const tn_node *node, tn_node *copy)
{
    for (int i = 0; i < operand_count(node); i++) {
        const tn_value *value = tn_edge(node, i)->value;
        TN_TRY(value && !copy_of(c, value) ? copy_source(c, value) : TN_OK);
        (i < node->inputs.count ? tn_node_push_input : tn_node_push_capture)(copy,
                                                                             copy_of(c, value));
    }
    return TN_OK;
}

static const tn_value **originals_of(tn_arena *arena, const copier *c, const tn_values *inputs,
                                     const side *s, const tn_nodes *added)
{
    const tn_value **originals = TN_ARRAY(arena, const tn_value *, c->graph->value_ids);
    for (int i = 0; i < inputs->count; i++)
        originals[copy_of(c, inputs->at[i])->id] = inputs->at[i];
    for (int n = 0; n < s->nodes.count + added->count; n++) {
        bool is_new = n >= s->nodes.count;
        const tn_node *node = is_new ? added->at[n - s->nodes.count] : s->nodes.at[n];
        for (int i = 0; i < node->outputs.count && copy_of(c, node->outputs.at[i]); i++)
            originals[copy_of(c, node->outputs.at[i])->id] = is_new ? NULL : node->outputs.at[i];
    }
    return originals;
}

static tn_status copy_side(tn_arena *arena, const tn_proposal *p, const tn_values *inputs,
                           const side *s, tn_downscaling downscaling, tn_model **model,
                           const tn_value ***originals)
{
    *model = tn_model_like(arena, s->outputs.at[0]->node->graph->model);
    copier c = {(*model)->graph, .downscaling = downscaling};
    for (int i = 0; i < inputs->count; i++)
        TN_TRY(copy_source(&c, inputs->at[i]));
    for (int i = 0; i < s->edge.count; i++)
        if (s->edge.at[i]->desc.constant)
            TN_TRY(copy_source(&c, s->edge.at[i]));
    for (int i = 0; i < s->nodes.count; i++) {
        tn_node *copy;
        TN_TRY(copy_unconnected(&c, s->nodes.at[i], &copy));
        TN_TRY(connect_operands(&c, s->nodes.at[i], copy));
    }
    for (int i = 0; i < s->outputs.count; i++)
        TN_TRY(tn_graph_add_output(c.graph, copy_of(&c, s->outputs.at[i])));
    *originals = originals_of(arena, &c, inputs, s, &p->added);
    return TN_OK;
}

static tn_values shared_inputs(const window *w, const side *before, const side *after,
                               tn_patch_window *extracted)
{
    tn_values inputs = {0};
    for (int i = 0; i < before->edge.count + after->edge.count; i++) {
        bool is_old = i < before->edge.count;
        tn_value *value = is_old ? before->edge.at[i] : after->edge.at[i - before->edge.count];
        if (value->desc.constant ||
            (!is_old && tn_map_get_bytes(&before->seen, &value->id, sizeof value->id)))
            continue;
        TN_PUSH(w->arena, inputs, value);
        /* A body's argument may hold sizes that are known, and that drawn numbers would not be. */
        bool holds_sizes = value->desc.elements && value->node->graph->owner;
        extracted->is_complete &= !can_join(w, value) && !holds_sizes;
        extracted->lacks_context |= !is_old || holds_sizes;
    }
    return inputs;
}

tn_status tn_extract_window(tn_arena *arena, const tn_proposal *p, tn_patch_window *extracted)
{
    window w = {arena, .limit = p->removed.count + p->added.count + MOST_CONTEXT};
    for (int i = 0; i < p->removed.count + p->added.count; i++)
        include(&w, i < p->removed.count ? p->removed.at[i] : p->added.at[i - p->removed.count]);
    widen(&w, p, true);
    for (int level = 0; level < extracted->margin && w.nodes.count < w.limit; level++) {
        w.stops_at_products = level >= extracted->free_levels;
        widen(&w, p, false);
        widen(&w, p, true);
    }

    side before = {0}, after = {0};
    for (int i = 0; i < p->root->outputs.count; i++) {
        if (p->values[i]) {
            trace(&w, &before, p->root->outputs.at[i]);
            trace(&w, &after, p->values[i]);
        }
    }
    if (before.outputs.count == 0)
        return tn_fail(TN_UNSUPPORTED, "it replaces no value");
    extracted->is_complete = true;
    extracted->lacks_context = false;
    tn_values inputs = shared_inputs(&w, &before, &after, extracted), sources = {0};
    for (int i = 0; extracted->is_downscaled && i < before.edge.count + after.edge.count; i++)
        TN_PUSH(arena, sources,
                i < before.edge.count ? before.edge.at[i] : after.edge.at[i - before.edge.count]);
    tn_downscaling downscaling =
        tn_choose_downscaling(arena, (tn_nodes[]){before.nodes, after.nodes}, &sources);
    extracted->is_downscaled = downscaling.count > 0;
    TN_TRY(copy_side(arena, p, &inputs, &before, downscaling, &extracted->before,
                     &extracted->originals[0]));
    return copy_side(arena, p, &inputs, &after, downscaling, &extracted->after,
                     &extracted->originals[1]);
}

static void reach(window *w, tn_node *node)
{
    if (node && w->nodes.count < w->limit && !node->removed && !node->unneeded &&
        node->kind != TN_OUTPUT)
        include(w, node);
}

static void reach_neighbours(window *w, const tn_node *node)
{
    for (int i = 0; i < tn_edge_count(node); i++)
        reach(w, tn_edge_source(node, i));
    for (int i = 0; i < node->outputs.count; i++)
        TN_EACH_USE (use, node->outputs.at[i])
            reach(w, use->user);
}

/* A main graph's input comes along as it is, with its default. */
static bool is_copied(const window *w, const tn_node *node)
{
    return is_member(w, node) && node->kind != TN_CONST && node->kind != TN_CAPTURE &&
           (node->kind != TN_INPUT || (!node->graph->owner && node->inputs.count > 0));
}

static bool leaves(const window *w, const tn_value *value)
{
    TN_EACH_USE (use, value)
        if (!is_copied(w, use->user))
            return true;
    return false;
}

/* All nodes are made before any is connected, since a loop may close among them. */
static tn_status connect(const window *w, copier *c, const tn_node *node, tn_node *copy)
{
    TN_TRY(connect_operands(c, node, copy));
    for (int i = 0; i < node->controls.count; i++) {
        const tn_node *source = node->controls.at[i]->value->node;
        if (is_copied(w, source))
            tn_node_push_control(copy,
                                 tn_map_get_bytes(&w->members, &source->id, sizeof source->id));
    }
    for (int i = 0; i < node->outputs.count; i++)
        if (leaves(w, node->outputs.at[i]) && node->kind != TN_INPUT)
            TN_TRY(tn_graph_add_output(c->graph, copy->outputs.at[i]));
    return TN_OK;
}

tn_status tn_extract_around(tn_arena *arena, const tn_nodes *site, int radius, tn_model **model)
{
    window w = {arena, .limit = site->count + MOST_CONTEXT};
    for (int i = 0; i < site->count; i++)
        include(&w, site->at[i]);
    for (int next = 0; radius > 0; radius--)
        for (int end = w.nodes.count; next < end; next++)
            reach_neighbours(&w, w.nodes.at[next]);

    *model = tn_model_like(arena, site->at[0]->graph->model);
    copier c = {(*model)->graph};
    tn_nodes originals = {0}, copies = {0};
    TN_EACH_NODE (node, site->at[0]->graph) {
        if (!is_copied(&w, node))
            continue;
        TN_PUSH(arena, originals, node);
        TN_PUSH(arena, copies, NULL);
        TN_TRY(copy_unconnected(&c, node, &TN_LAST(copies)));
        *slot_of(arena, &w.members, &node->id) = TN_LAST(copies);
    }
    for (int i = 0; i < originals.count; i++)
        TN_TRY(connect(&w, &c, originals.at[i], copies.at[i]));
    return c.graph->outlets.count ? TN_OK : tn_fail(TN_UNSUPPORTED, "nothing reads them");
}
