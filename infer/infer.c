/* Inference of one node, and of a graph. */
#include "graph/dialect.h"
#include "graph/frames.h"
#include "graph/schema.h"
#include "infer/control.h"
#include "infer/declarations.h"

tn_inference *tn_inference_new(tn_arena *parent, tn_model *model, tn_evaluator evaluator)
{
    tn_arena *arena = tn_arena_new(parent);
    tn_inference inference = {arena, tn_arena_new(arena), model, evaluator};
    return TN_DUP(arena, tn_inference, &inference, 1);
}

tn_call tn_describe_call(tn_arena *arena, tn_node *node)
{
    tn_call call = tn_call_new(arena, node);
    for (int i = 0; i < node->inputs.count + node->captures.count; i++) {
        const tn_value *input = tn_edge(node, i)->value;
        call.in[i] = input ? &input->desc : NULL;
    }
    return call;
}

tn_status tn_evaluate_node(tn_inference *inference, tn_node *node, tn_arena *arena,
                           const tn_tensor **results)
{
    tn_arena_clear(inference->scratch);
    tn_call call = tn_describe_call(inference->scratch, node);
    TN_TRY(tn_resolve_call(&call));
    if (tn_cost_of(&call) > 0x1p30)
        return tn_fail(TN_UNSUPPORTED, "it would take more than 2^30 steps");
    return inference->evaluator.evaluate(inference->evaluator.context, &call, arena, results);
}

static tn_status check_connected(const tn_node *node)
{
    for (int i = 0; i < node->inputs.count; i++)
        if (tn_producer(node, i, TN_UNCONNECTED))
            return tn_fail(TN_INFERSHAPE_FAILED, "infershape failed: input %d is not connected", i);
    return TN_OK;
}

tn_status tn_infer_body(tn_inference *inference, tn_graph *body)
{
    tn_arena *owners = inference->scratch;
    inference->scratch = tn_arena_new(owners);
    tn_status status = tn_infer_graph(inference, body);
    tn_arena_free(inference->scratch);
    inference->scratch = owners;
    return status;
}

/* For an owner that has no shape function, or whose function failed. */
static tn_status infer_bodies_alone(tn_inference *inference, const tn_node *owner)
{
    for (int b = 0; b < tn_node_body_count(owner); b++) {
        tn_graph *body = tn_node_body(owner, b);
        for (int i = 0; i < body->inputs.count; i++)
            body->inputs.at[i]->argument = NULL;
        TN_TRY(tn_infer_body(inference, body));
    }
    return TN_OK;
}

/* With no shape function to go by, the file's word is all there is. */
static void believe_declarations(tn_call *call)
{
    const tn_node *node = call->node;
    for (int i = 0; i < node->outputs.count; i++) {
        const tn_desc *declared = node->outputs.at[i]->declared;
        tn_desc *out = &call->out[i];
        tn_dtype dtype = out->dtype || !declared ? out->dtype : declared->dtype;
        *out = (tn_desc){dtype || node->op ? dtype : tn_opaque_dtype(node->outputs.at[i]),
                         .shape = tn_recorded_shape(call, i)};
    }
}

static bool arose_at(tn_dim dim, const tn_node *node)
{
    const tn_expr *expr = tn_expr_of(dim);
    return expr && expr->form == TN_FORM_SYMBOL && expr->node == node;
}

/* Each unknown becomes a symbol, the same as last time, so that repeated inference settles. */
static tn_shape settle_shape(tn_inference *inference, const tn_value *value, tn_shape shape)
{
    const tn_node *node = value->node;
    if (tn_shape_is_concrete(shape) || shape.rank < 0)
        return shape;
    tn_shape old = value->desc.shape;
    tn_dim *dims = TN_DUP(inference->model->arena, tn_dim, shape.dims, shape.rank);
    for (int i = 0; i < shape.rank; i++) {
        if (dims[i] == TN_UNKNOWN && old.rank == shape.rank && arose_at(old.dims[i], node))
            dims[i] = old.dims[i];
        else if (dims[i] == TN_UNKNOWN)
            dims[i] = tn_symbol_for_unknown(node);
        else if (node->kind != TN_INPUT)
            dims[i] = tn_simplify_dim(inference, dims[i]);
    }
    return (tn_shape){shape.rank, dims};
}

/* Only a Merge widens, so no other cycle would settle. One that is needed is refused anyway. */
static void unsettle_users(const tn_value *value)
{
    TN_EACH_USE (use, value)
        if (value->node->kind != TN_NEXT_ITERATION || use->user->kind == TN_MERGE)
            use->user->inferred = false;
}

/* Returns whether that changes anything. */
static bool publish(tn_inference *inference, const tn_call *call, bool guard_changed)
{
    tn_node *node = call->node;
    bool changed = guard_changed;
    for (int i = 0; i < node->outputs.count; i++) {
        tn_value *value = node->outputs.at[i];
        tn_desc desc = call->out[i];
        desc.shape = settle_shape(inference, value, desc.shape);
        if (!desc.layout && value->declared)
            desc.layout = value->declared->layout;
        if (guard_changed || !tn_desc_same(&desc, &value->desc)) {
            unsettle_users(value);
            changed = true;
        }
        value->desc = desc;
    }
    if (guard_changed && node->done)
        unsettle_users(node->done);
    return changed;
}

/* Whether a call that was refused makes the model invalid. One that may never run does not, unless
 * it contradicts the dtypes that the file states: what follows would be inferred from those. */
static bool spoils_model(const tn_call *call)
{
    const tn_node *node = call->node;
    if (!tn_is_tentative(node))
        return true;
    if (!node->graph->model->dialect->types_are_attrs || !node->checked)
        return false;
    /* Nothing but its dtype can be wrong with an argument. */
    return node->argument || (!node->unneeded && tn_check_dtypes(call) != TN_OK);
}

static tn_status infer_node(tn_inference *inference, tn_node *node, bool *changed)
{
    TN_TRY(check_connected(node));
    bool guard_changed = tn_update_condition(node);

    tn_arena_clear(inference->scratch);
    tn_call call = tn_describe_call(inference->scratch, node);
    call.arena = inference->model->arena;
    call.inference = inference;
    tn_status status = tn_resolve_call(&call);
    if (status == TN_INVALID && inference->on_refusal && spoils_model(&call)) {
        inference->on_refusal(inference->observer, node);
    } else if (status == TN_INVALID && spoils_model(&call)) {
        tn_locate_error("infershape failed");
        return TN_INFERSHAPE_FAILED;
    }
    if (status != TN_OK && status != TN_INVALID && status != TN_UNSUPPORTED)
        return status;

    bool understood = status == TN_OK && call.complete;
    if (understood)
        tn_infer_values(&call);
    else if (status != TN_OK || node->kind == TN_UNCONNECTED)
        believe_declarations(&call);
    node->params = understood ? call.params : NULL;
    node->understood = understood;
    *changed = publish(inference, &call, guard_changed);
    node->inferred = true;
    return understood ? TN_OK : infer_bodies_alone(inference, node);
}

tn_status tn_infer_node(tn_inference *inference, tn_node *node, bool *changed)
{
    tn_arena_poll(inference->arena);
    TN_TRY_NODE(infer_node(inference, node, changed), node);
    return TN_OK;
}

tn_status tn_infer_proposal(tn_inference *inference, tn_node *node)
{
    inference->is_proposal = true;
    tn_status status = tn_infer_node(inference, node, &(bool){false});
    inference->is_proposal = false;
    return status;
}

tn_status tn_infer_round(tn_inference *inference, tn_node *node, bool *changed)
{
    inference->stepped_loop = node;
    tn_status status = tn_infer_node(inference, node, changed);
    inference->stepped_loop = NULL;
    return status;
}

/* A loop's Merges start from what enters it, and widen until a round changes none of them. */
static tn_status infer_frame(tn_inference *inference, tn_frame *frame)
{
    bool opens = !frame->is_visited || frame->depth <= TN_DEEPEST_RESTART;
    frame->is_visited = true;
    bool again = true;
    for (int round = 0; again; round++, opens = false) {
        again = opens && frame->outer;
        for (int i = 0; i < frame->turns.count; i++) {
            tn_turn turn = frame->turns.at[i];
            bool changed = false;
            if (round == TN_MOST_ROUNDS && !turn.loop && tn_is_loop_merge(turn.node))
                tn_output(turn.node, 0)->desc = tn_only_dtype(&tn_output(turn.node, 0)->desc);
            inference->opens_frame = opens && frame->outer;
            tn_status status = turn.loop ? infer_frame(inference, turn.loop)
                                         : tn_infer_node(inference, turn.node, &changed);
            inference->opens_frame = false;
            TN_TRY(status);
            again |= changed && frame->outer && tn_is_loop_merge(turn.node);
        }
    }
    return TN_OK;
}

/* Without what only computes the defaults of inputs; NULL if all of those are constants. */
static const bool *needed_if_fed(tn_arena *arena, const tn_graph *graph)
{
    bool *is_fed = NULL;
    for (int i = 0; i < graph->inputs.count; i++) {
        const tn_node *input = graph->inputs.at[i];
        if (!tn_input(input, 0) || tn_producer(input, 0, TN_CONST))
            continue;
        is_fed = is_fed ? is_fed : TN_ARRAY(arena, bool, graph->node_ids);
        is_fed[input->id] = true;
    }
    return is_fed ? tn_mark_needed_up_to(arena, graph, &graph->result, 1, is_fed) : NULL;
}

tn_status tn_infer_graph(tn_inference *inference, tn_graph *graph)
{
    tn_arena *scratch = tn_arena_new(inference->arena);
    const bool *needed = tn_mark_needed(scratch, graph, &graph->result, 1);
    bool has_outputs = tn_edge_count(graph->result) > 0;
    const bool *if_fed = has_outputs ? needed_if_fed(scratch, graph) : NULL;
    TN_EACH_NODE (node, graph) {
        node->unneeded = has_outputs && !needed[node->id];
        node->only_for_default = if_fed && needed[node->id] && !if_fed[node->id];
    }

    tn_schedule schedule;
    tn_status status = tn_schedule_graph(scratch, graph, needed, &schedule);
    if (status == TN_OK)
        status = infer_frame(inference, schedule.root);
    tn_arena_free(scratch);
    graph->model->is_inferred |= status == TN_OK && !graph->owner;
    return status;
}
