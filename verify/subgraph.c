#include "verify/subgraph.h"

#include "graph/dialect.h"
#include "graph/ports.h"
#include "verify/downscale.h"

/* Nodes beyond the patch's own. */
enum { MOST_CONTEXT = 256 };

/* The nodes to be extracted. */
typedef struct selection {
    tn_arena *arena;
    tn_map members;
    tn_nodes nodes;
    int limit;
    bool stops_at_products;
    tn_congruence *congruence; /* Or NULL. */
    tn_inference *whole;
} selection;

/* The maps go by address, since a site may lie in two graphs. */
static void *entry_of(const tn_map *map, const void *key)
{
    return tn_map_get_bytes(map, &key, sizeof key);
}

static void **slot_of(tn_arena *arena, tn_map *map, const void *key)
{
    return tn_map_slot_bytes(arena, map, TN_DUP(arena, const void *, &key, 1), sizeof key);
}

static bool is_member(const selection *chosen, const tn_node *node)
{
    return entry_of(&chosen->members, node);
}

static tn_value *operand_of(const selection *chosen, const tn_node *node, int index)
{
    tn_value *value = tn_edge(node, index)->value;
    bool is_own = !chosen->congruence || !value || is_member(chosen, value->node);
    return is_own ? value : tn_leader(chosen->congruence, value);
}

static void include(selection *chosen, tn_node *node)
{
    if (is_member(chosen, node))
        return;
    *slot_of(chosen->arena, &chosen->members, node) = node;
    TN_PUSH(chosen->arena, chosen->nodes, node);
}

/* What an unknown op gives is drawn, so here it is no reference to a variable. */
static bool is_repeatable(const tn_node *node)
{
    for (int i = 0; i < node->inputs.count; i++)
        if (tn_input(node, i) && tn_input(node, i)->desc.dtype & TN_REF)
            return false;
    return !tn_node_has_effects(node);
}

static bool can_join(const selection *chosen, const tn_value *value)
{
    const tn_node *node = value->node;
    bool is_product = node->kind == TN_CONV || node->kind == TN_CONV_TRANSPOSE ||
                      node->kind == TN_MATMUL || node->kind == TN_EINSUM;
    return !is_member(chosen, node) && !(is_product && chosen->stops_at_products) &&
           !value->desc.constant && (node->understood || (node->inferred && node->op)) &&
           node->inputs.count > 0 && node->kind != TN_INPUT && is_repeatable(node);
}

static int operand_count(const tn_node *node)
{
    return node->inputs.count + node->captures.count;
}

/* Sizes that are computed from shapes cannot be drawn, so their computation always comes along. */
static void offer(selection *chosen, tn_value *value, bool only_sizes)
{
    if (value && can_join(chosen, value) && chosen->nodes.count < chosen->limit &&
        (value->desc.elements || !only_sizes))
        include(chosen, value->node);
}

static void widen(selection *chosen, const tn_site *site, bool only_sizes)
{
    int old_count = chosen->nodes.count;
    for (int side = 0; side < TN_SIDES; side++)
        for (int i = 0; i < site->outputs[side].count; i++)
            offer(chosen, site->outputs[side].at[i], only_sizes);
    for (int n = 0; n < (only_sizes ? chosen->nodes.count : old_count); n++)
        for (int i = 0; i < operand_count(chosen->nodes.at[n]); i++)
            offer(chosen, operand_of(chosen, chosen->nodes.at[n], i), only_sizes);
}

/* One side's walk from its outputs to the window's edge. */
typedef struct cone {
    tn_map seen;
    tn_values edge; /* What it reads from outside. */
    tn_nodes nodes; /* Producers first. */
    tn_values outputs;
} cone;

typedef struct frame {
    tn_node *node;
    int next;
} frame;

static void trace(const selection *chosen, cone *s, tn_value *output)
{
    TN_VEC(frame) stack = {0};
    TN_PUSH(chosen->arena, s->outputs, output);
    for (tn_value *value = output;;) {
        if (value && !entry_of(&s->seen, value)) {
            bool inside = is_member(chosen, value->node) && value->node->kind != TN_CONST;
            for (int i = 0; i < (inside ? value->node->outputs.count : 0); i++)
                *slot_of(chosen->arena, &s->seen, value->node->outputs.at[i]) = value;
            *slot_of(chosen->arena, &s->seen, value) = value;
            if (inside)
                TN_PUSH(chosen->arena, stack, (frame){value->node});
            else
                TN_PUSH(chosen->arena, s->edge, value);
        }
        while (stack.count > 0 && TN_LAST(stack).next == operand_count(TN_LAST(stack).node))
            TN_PUSH(chosen->arena, s->nodes, TN_POP(stack).node);
        if (stack.count == 0)
            return;
        value = operand_of(chosen, TN_LAST(stack).node, TN_LAST(stack).next++);
    }
}

typedef struct copier {
    const selection *chosen;
    tn_graph *graph;
    tn_map copies;
    tn_downscaling downscaling;
} copier;

static tn_value *copy_of(const copier *c, const tn_value *value)
{
    return value ? entry_of(&c->copies, value) : NULL;
}

/* Weights that a kernel has to bring into memory then go with the subgraph. */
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
    tn_value **copy = (tn_value **)slot_of(arena, &c->copies, value);
    if (value->desc.constant)
        return tn_add_const(c->graph, name, own_header(arena, value->desc.constant), copy);
    tn_shape shape = value->desc.shape;
    tn_dim *dims = TN_ARRAY(arena, tn_dim, tn_max(shape.rank, 0)); /* The input keeps them. */
    for (int i = 0; i < shape.rank; i++)
        dims[i] =
            c->chosen->whole ? tn_simplify_dim(c->chosen->whole, shape.dims[i]) : shape.dims[i];
    return tn_add_input(c->graph, name, tn_value_dtype(value),
                        tn_downscale_shape(arena, &c->downscaling, (tn_shape){shape.rank, dims}),
                        copy);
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
        *slot_of(c->graph->model->arena, &c->copies, output) =
            tn_node_push_output(*copy, *output->name ? tn_unused_name(c->graph, output->name) : "");
    }
    return tn_claim_names(*copy);
}

/* An operand that has no copy yet becomes an input or a constant. */
static tn_status connect_operands(copier *c, const tn_node *node, tn_node *copy)
{
    for (int i = 0; i < operand_count(node); i++) {
        const tn_value *value = operand_of(c->chosen, node, i);
        TN_TRY(value && !copy_of(c, value) ? copy_source(c, value) : TN_OK);
        (i < node->inputs.count ? tn_node_push_input : tn_node_push_capture)(copy,
                                                                             copy_of(c, value));
    }
    return TN_OK;
}

static const tn_value **originals_of(tn_arena *arena, const copier *c, const tn_values *inputs,
                                     const cone *s, const tn_nodes *added)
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

static tn_status copy_side(const selection *chosen, const tn_site *site, const tn_values *inputs,
                           const cone *s, tn_downscaling downscaling, tn_model *model,
                           const tn_value ***originals)
{
    copier c = {chosen, model->graph, .downscaling = downscaling};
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
    *originals = originals_of(chosen->arena, &c, inputs, s, &site->nodes[TN_SECOND]);
    return TN_OK;
}

static tn_values shared_inputs(const selection *chosen, const cone *before, const cone *after,
                               tn_site_window *window)
{
    tn_values inputs = {0};
    for (int i = 0; i < before->edge.count + after->edge.count; i++) {
        bool is_old = i < before->edge.count;
        tn_value *value = is_old ? before->edge.at[i] : after->edge.at[i - before->edge.count];
        if (!is_old && entry_of(&before->seen, value))
            continue;
        /* The old side's inputs may have been computed from a constant that only the new one reads.
         */
        window->lacks_context |= !is_old && !is_member(chosen, value->node) && !chosen->congruence;
        if (value->desc.constant)
            continue;
        TN_PUSH(chosen->arena, inputs, value);
        /* A body's argument may hold sizes that are known, and that drawn numbers would not be. */
        bool holds_sizes = value->desc.elements && value->node->graph->owner;
        window->is_complete &= !can_join(chosen, value) && !holds_sizes;
        window->lacks_context |= !is_old || holds_sizes;
    }
    return inputs;
}

static selection select_site(tn_arena *arena, const tn_site *site, const tn_site_window *window)
{
    selection chosen = {arena, .limit = MOST_CONTEXT, .congruence = site->congruence,
                        .whole = window->whole};
    for (int side = 0; side < TN_SIDES; side++)
        for (int i = 0; i < site->nodes[side].count; i++, chosen.limit++)
            include(&chosen, site->nodes[side].at[i]);
    widen(&chosen, site, true);
    for (int level = 0; level < window->margin && chosen.nodes.count < chosen.limit; level++) {
        chosen.stops_at_products = level >= window->free_levels;
        widen(&chosen, site, false);
        widen(&chosen, site, true);
    }
    return chosen;
}

tn_status tn_extract_window(tn_arena *arena, const tn_site *site, tn_site_window *window)
{
    selection chosen = select_site(arena, site, window);
    cone before = {0}, after = {0};
    for (int i = 0; i < site->outputs[TN_FIRST].count; i++) {
        trace(&chosen, &before, site->outputs[TN_FIRST].at[i]);
        trace(&chosen, &after, site->outputs[TN_SECOND].at[i]);
    }
    if (before.outputs.count == 0)
        return tn_fail(TN_UNSUPPORTED, "it replaces no value");
    window->is_complete = true;
    window->lacks_context = false;
    tn_values inputs = shared_inputs(&chosen, &before, &after, window), sources = {0};
    for (int i = 0; window->is_downscaled && i < before.edge.count + after.edge.count; i++)
        TN_PUSH(arena, sources,
                i < before.edge.count ? before.edge.at[i] : after.edge.at[i - before.edge.count]);
    tn_downscaling downscaling =
        tn_choose_downscaling(arena, (tn_nodes[]){before.nodes, after.nodes}, &sources);
    window->is_downscaled = downscaling.count > 0;

    const tn_model *first = before.outputs.at[0]->node->graph->model;
    window->before = tn_model_like(arena, first);
    window->after = tn_model_like(arena, site->congruence ? site->congruence->second : first);
    window->after->dims = first->dims;
    window->before->trust = window->after->trust = TN_TRUST_ALL; /* Equal dims were inferred so. */
    TN_TRY(copy_side(&chosen, site, &inputs, &before, downscaling, window->before,
                     &window->originals[TN_FIRST]));
    return copy_side(&chosen, site, &inputs, &after, downscaling, window->after,
                     &window->originals[TN_SECOND]);
}
