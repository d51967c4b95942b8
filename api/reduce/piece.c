#include "api/reduce/piece.h"

#include "api/context.h"
#include "graph/dialect.h"
#include "graph/ports.h"
#include "verify/feeds.h"

static void add_nodes(tn_arena *arena, const tn_graph *graph, tn_nodes *nodes)
{
    TN_EACH_NODE (node, graph) {
        TN_PUSH(arena, *nodes, node);
        for (int i = 0; i < tn_node_body_count(node); i++)
            add_nodes(arena, tn_node_body(node, i), nodes);
    }
}

tn_nodes tn_all_nodes(tn_arena *arena, const tn_graph *graph)
{
    tn_nodes nodes = {0};
    add_nodes(arena, graph, &nodes);
    return nodes;
}

bool tn_is_leaf(const tn_node *node)
{
    return node->kind == TN_INPUT || node->kind == TN_CONST ||
           tn_streq(node->domain, TN_STRUCTURE_DOMAIN);
}

static bool is_flow_control(const tn_node *node)
{
    return tn_is(node, TN_CONTROL) && tn_node_body_count(node) == 0 && node->kind != TN_CALL;
}

static int operand_count(const tn_node *node)
{
    return node->inputs.count + node->captures.count;
}

static bool is_handle(const tn_value *value)
{
    return tn_dtype_in(value->desc.dtype, TN_HANDLES) || value->desc.contents ||
           value->desc.dtype & TN_REF;
}

bool tn_stands_alone(const tn_node *node)
{
    bool has_handle = false;
    for (int i = 0; i < operand_count(node); i++)
        has_handle |= tn_edge(node, i)->value && is_handle(tn_edge(node, i)->value);
    for (int i = 0; i < node->outputs.count; i++)
        has_handle |= is_handle(node->outputs.at[i]);
    return !has_handle && !is_flow_control(node);
}

/* Closing */

typedef struct closure {
    tn_arena *arena;
    bool *is_kept;
    bool *is_glued; /* It lies in a branch or a loop of TensorFlow 1 that stays whole. */
    tn_nodes pending;
} closure;

static void keep(closure *c, tn_node *node, bool is_glued)
{
    if (!node || node->kind == TN_OUTPUT)
        return;
    is_glued |= is_flow_control(node);
    if (c->is_kept[node->id] && c->is_glued[node->id] >= is_glued)
        return;
    c->is_kept[node->id] = true;
    c->is_glued[node->id] = is_glued;
    TN_PUSH(c->arena, c->pending, node);
}

static void glue(closure *c, tn_node *node)
{
    if (node && (node->guarded || is_flow_control(node)))
        keep(c, node, true);
}

static void glue_neighbours(closure *c, const tn_node *node)
{
    for (int i = 0; i < tn_edge_count(node); i++)
        glue(c, tn_edge_source(node, i));
    for (int i = 0; i < node->outputs.count; i++)
        TN_EACH_USE (use, node->outputs.at[i])
            glue(c, use->user);
    for (const tn_use *use = node->done ? node->done->uses : NULL; use; use = use->next)
        glue(c, use->user);
}

static bool has_kept_user(const bool *is_kept, const tn_value *value)
{
    TN_EACH_USE (use, value)
        if (is_kept[use->user->id])
            return true;
    return false;
}

/* A list or a variable can be neither a new input nor a new output. */
static void keep_companions(closure *c, const tn_node *node)
{
    for (int i = 0; i < operand_count(node); i++) {
        const tn_value *value = tn_edge(node, i)->value;
        if (value && !tn_is_leaf(value->node) && (is_handle(value) || !value->desc.dtype))
            keep(c, value->node, false);
    }
    for (int i = 0; i < node->outputs.count; i++) {
        const tn_value *value = node->outputs.at[i];
        if (is_handle(value) && value->uses && !value->output_count &&
            !has_kept_user(c->is_kept, value))
            keep(c, value->uses->user, false);
    }
    if (c->is_glued[node->id])
        glue_neighbours(c, node);
}

bool *tn_close_piece(tn_arena *arena, const tn_graph *graph, tn_nodes chosen)
{
    closure c = {arena, TN_ARRAY(arena, bool, graph->node_ids),
                 TN_ARRAY(arena, bool, graph->node_ids)};
    for (int i = 0; i < chosen.count; i++)
        keep(&c, chosen.at[i], false);
    while (c.pending.count > 0)
        keep_companions(&c, TN_POP(c.pending));
    TN_EACH_NODE (node, graph)
        c.is_kept[node->id] &= !tn_is_leaf(node);
    return c.is_kept;
}

tn_values tn_piece_inputs(tn_arena *arena, const tn_graph *graph, const bool *is_kept)
{
    tn_values inputs = {0};
    TN_EACH_NODE (node, graph)
        for (int i = 0; i < node->outputs.count && !is_kept[node->id]; i++)
            if (!node->outputs.at[i]->desc.constant && has_kept_user(is_kept, node->outputs.at[i]))
                TN_PUSH(arena, inputs, node->outputs.at[i]);
    return inputs;
}

/* Extracting */

typedef struct extractor {
    const tn_piece_spec *spec;
    tn_arena *arena;
    tn_graph *graph;
    tn_node **nodes;   /* The copies, by the original's id. */
    tn_value **values; /* Likewise. */
    tn_feeds feeds;
} extractor;

/* A body's arguments get their types from its owner, and a default may be computed. */
static bool is_copied(const extractor *e, const tn_node *node)
{
    if (!tn_is_leaf(node))
        return e->spec->is_kept[node->id];
    bool is_read = false;
    for (int i = 0; i < node->outputs.count; i++)
        is_read |= has_kept_user(e->spec->is_kept, node->outputs.at[i]);
    if (node->kind == TN_INPUT)
        return is_read && !node->graph->owner &&
               (!tn_input(node, 0) || tn_input(node, 0)->desc.constant);
    return is_read && node->kind != TN_CAPTURE;
}

static tn_status copy_node(extractor *e, const tn_node *node)
{
    tn_node *copy = e->nodes[node->id] = tn_node_copy(e->graph, node, node->name);
    for (int i = 0; i < node->outputs.count; i++) {
        const tn_value *value = node->outputs.at[i];
        tn_value *twin = e->values[value->id] = tn_node_push_output(copy, value->name);
        twin->declared = value->declared;
        twin->origin = value->origin;
        twin->is_optional = value->is_optional;
        if (node->kind == TN_INPUT && e->spec->tensors[value->id])
            TN_PUSH(e->arena, e->feeds, (tn_named_tensor){twin->name, e->spec->tensors[value->id]});
    }
    return tn_claim_names(copy);
}

/* As a file can state it. What is unknown may be taken from the first operands that lead to it. */
static tn_desc type_of(const extractor *e, const tn_value *value)
{
    tn_desc type = {tn_value_dtype(value), .shape = value->desc.shape};
    while (e->spec->guesses_types && value && (!type.dtype || type.shape.rank < 0)) {
        const tn_desc *known =
            value->desc.shape.rank < 0 && value->declared ? value->declared : &value->desc;
        type.dtype = type.dtype ? type.dtype : known->dtype;
        type.shape = type.shape.rank < 0 ? known->shape : type.shape;
        value = tn_input(value->node, 0);
    }
    type.shape = tn_shape_copy(e->arena, type.shape);
    for (int i = 0; i < type.shape.rank; i++) {
        const tn_expr *expr = tn_expr_of(type.shape.dims[i]);
        if (expr && (expr->form != TN_FORM_SYMBOL || expr->inner_symbol))
            ((tn_dim *)type.shape.dims)[i] = TN_UNKNOWN;
    }
    return type;
}

static tn_status add_defaulted_input(extractor *e, const char *name, const tn_tensor *tensor,
                                     tn_value **input)
{
    const tn_dialect *dialect = e->graph->model->dialect;
    const char *own_name =
        dialect->names_nodes ? tn_unused_name(e->graph, tn_format(e->arena, "%s/value", name)) : "";
    tn_value *constant;
    TN_TRY(tn_add_const(e->graph, own_name, tensor, &constant));
    tn_node *node =
        tn_node_new(e->graph, dialect->names_nodes ? name : "",
                    dialect->defaulted_input_op ? dialect->defaulted_input_op : dialect->input_op,
                    dialect->structure_domain);
    tn_put_dtype(node, "dtype", tensor->dtype);
    tn_put_attr(node, tn_attr_of(e->arena, "shape", TN_ATTR_SHAPE, &tensor->shape));
    tn_node_push_input(node, constant);
    *input = tn_node_push_output(node, name);
    return tn_claim_names(node);
}

/* In the place of a value whose producer stays behind. */
static tn_status add_source(extractor *e, const tn_value *value)
{
    const char *stem = tn_value_stem(value);
    const char *name = tn_unused_name(e->graph, *stem ? stem : "unnamed");
    tn_value **source = &e->values[value->id];
    if (value->desc.constant)
        return tn_add_const(e->graph, name, value->desc.constant, source);
    const tn_tensor *tensor = e->spec->tensors[value->id];
    tn_desc type = type_of(e, value);
    if (tensor && (e->spec->is_pinned || type.shape.rank != tensor->shape.rank))
        type.shape =
            e->spec->is_pinned ? tensor->shape : tn_shape_of_rank(e->arena, tensor->shape.rank);
    TN_TRY(tensor && e->spec->has_defaults
               ? add_defaulted_input(e, name, tensor, source)
               : tn_add_input(e->graph, name, type.dtype, type.shape, source));
    if (tensor)
        TN_PUSH(e->arena, e->feeds, (tn_named_tensor){(*source)->name, tensor});
    return TN_OK;
}

static tn_status connect(extractor *e, const tn_node *node)
{
    tn_node *copy = e->nodes[node->id];
    for (int i = 0; i < operand_count(node); i++) {
        const tn_value *value = tn_edge(node, i)->value;
        if (node->kind == TN_INPUT && !e->values[value->id] && value->node->kind == TN_CONST)
            TN_TRY(copy_node(e, value->node));
        TN_TRY(value && !e->values[value->id] ? add_source(e, value) : TN_OK);
        (i < node->inputs.count ? tn_node_push_input
                                : tn_node_push_capture)(copy, value ? e->values[value->id] : NULL);
    }
    for (int i = 0; i < node->controls.count; i++)
        if (e->nodes[node->controls.at[i]->value->node->id])
            tn_node_push_control(copy, e->nodes[node->controls.at[i]->value->node->id]);
    return TN_OK;
}

static bool has_other_user(const extractor *e, const tn_value *value)
{
    TN_EACH_USE (use, value)
        if (!e->nodes[use->user->id])
            return true;
    return false;
}

/* A node that nothing read must still give something. */
static bool is_output(const extractor *e, const tn_value *value)
{
    const tn_node *node = value->node;
    bool is_read = has_kept_user(e->spec->is_kept, value);
    if (is_read && (e->spec->has_only_sinks || (is_handle(value) && !value->output_count)))
        return false;
    return has_other_user(e, value) ||
           (node->use_count == 0 && value->index == 0 && *value->name && !node->guarded);
}

static void add_output(extractor *e, const tn_value *value, tn_outlet outlet)
{
    tn_value *twin = e->values[value->id];
    if (e->spec->guesses_types && !outlet.origin && value->desc.shape.rank < 0 &&
        !is_handle(value)) {
        tn_desc type = type_of(e, value);
        twin->declared = TN_DUP(e->arena, tn_desc, &type, 1);
        twin->origin = NULL;
    }
    tn_graph_push_output(e->graph, twin, outlet);
}

/* Those that the model had keep their labels and their order. */
static void add_outputs(extractor *e)
{
    const tn_graph *graph = e->spec->graph;
    for (int i = 0; i < graph->outlets.count && !graph->owner; i++) {
        const tn_value *value = tn_graph_output(graph, i);
        if (e->spec->is_kept[value->node->id] && is_output(e, value))
            add_output(e, value, graph->outlets.at[i]);
    }
    TN_EACH_NODE (node, graph) {
        for (int i = 0; i < node->outputs.count && e->spec->is_kept[node->id]; i++) {
            const tn_value *value = node->outputs.at[i];
            if (is_output(e, value) && e->values[value->id]->output_count == 0)
                add_output(e, value, (tn_outlet){i ? value->name : tn_value_stem(value)});
        }
        if (e->spec->is_kept[node->id] && e->nodes[node->id]->use_count == 0 && !node->guarded &&
            graph->model->dialect->has_control_edges)
            tn_node_push_control(e->graph->result, e->nodes[node->id]);
    }
}

/* All nodes are made before any is connected: a loop may close among them, and new inputs must not
 * take their names. */
tn_status tn_extract_piece(const tn_piece_spec *spec, tn_candidate *piece)
{
    const tn_graph *graph = spec->graph;
    tn_model *model = tn_model_like(graph->model->context->arena, graph->model);
    model->origin = graph->model->origin;
    model->original = graph->model;
    model->original->references++;
    model->graph->name = graph->model->graph->name;
    model->graph->origin = graph->model->graph->origin;
    *piece = (tn_candidate){model};

    extractor e = {spec, model->arena, model->graph,
                   TN_ARRAY(model->arena, tn_node *, graph->node_ids),
                   TN_ARRAY(model->arena, tn_value *, graph->value_ids)};
    tn_nodes copied = {0};
    TN_EACH_NODE (node, graph) {
        if (!is_copied(&e, node))
            continue;
        TN_PUSH(e.arena, copied, node);
        TN_TRY(copy_node(&e, node));
    }
    for (int i = 0; i < copied.count; i++)
        TN_TRY(connect(&e, copied.at[i]));
    add_outputs(&e);
    for (int i = model->graph->inputs.count - 1; i >= 0; i--)
        if (model->graph->inputs.at[i] != model->graph->first)
            tn_node_move_before(model->graph->inputs.at[i], model->graph->first);
    *piece = (tn_candidate){model, e.feeds.at, e.feeds.count};
    return tn_edge_count(model->graph->result) ? TN_OK : tn_fail(TN_INVALID, "it has no outputs");
}
