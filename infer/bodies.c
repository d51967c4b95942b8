/* Calls, branches and loops with bodies. Their shape functions infer the bodies. */
#include <tenon/pass.h>

#include "graph/control.h"
#include "graph/function.h"
#include "infer/control.h"

static const tn_desc nothing_known = {.shape = {TN_UNKNOWN_RANK}};

static tn_status check_owner(const tn_call *call)
{
    if (!call->inference)
        return tn_fail(TN_UNSUPPORTED, "a node with bodies is not evaluated on its own");
    return tn_check_bodies(call->node);
}

static tn_desc operand(const tn_call *call, int index)
{
    return tn_has_operand(call, index) ? tn_handed_on(call->in[index]) : nothing_known;
}

static void set_argument(tn_graph *body, int index, tn_desc desc)
{
    body->inputs.at[index]->argument = TN_DUP(body->model->arena, tn_desc, &desc, 1);
}

static const tn_desc *body_result(const tn_graph *body, int index)
{
    const tn_value *value = tn_graph_output(body, index);
    return value ? &value->desc : &nothing_known;
}

static tn_status agree_on_dtype(tn_dtype *dtype, tn_dtype other, int index)
{
    other = tn_without_ref(other);
    if (*dtype && other && *dtype != other)
        return tn_fail(TN_INVALID, "its output %d is both %s and %s", index, tn_dtype_name(*dtype),
                       tn_dtype_name(other));
    *dtype = *dtype ? *dtype : other;
    return TN_OK;
}

static tn_status set_result(tn_call *call, int index, tn_desc desc)
{
    tn_dtype dtype = call->out[index].dtype;
    TN_TRY(agree_on_dtype(&dtype, desc.dtype, index));
    call->out[index] = desc;
    call->out[index].dtype = dtype;
    return TN_OK;
}

/* Calls and branches */

static tn_status infer_on_operands(tn_call *call, tn_graph *body)
{
    for (int i = 0; i < body->inputs.count; i++)
        set_argument(body, i, operand(call, tn_first_argument(call->node) + i));
    return tn_infer_body(call->inference, body);
}

/* The results are what the bodies that may run have in common. */
tn_status tn_infer_branches(tn_call *call)
{
    const tn_node *node = call->node;
    TN_TRY(check_owner(call));
    tn_graph *taken = NULL;
    if (node->kind != TN_CALL && call->in[0]->constant)
        TN_TRY(tn_choose_branch(node, call->in[0]->constant, &taken));

    for (int b = 0, seen = 0; b < tn_node_body_count(node); b++) {
        tn_graph *body = tn_node_body(node, b);
        TN_TRY(infer_on_operands(call, body));
        if (taken && taken != body)
            continue;
        for (int i = 0; i < node->outputs.count; i++) {
            const tn_desc *result = body_result(body, i);
            TN_TRY(agree_on_dtype(&call->out[i].dtype, result->dtype, i));
            TN_TRY(set_result(call, i,
                              seen ? tn_desc_join(call->arena, &call->out[i], result) : *result));
        }
        seen++;
    }
    return TN_OK;
}

/* Loops */

/* The variables are a run of the body's inputs, and its first outputs. */
typedef struct loop {
    tn_call *call;
    tn_graph *body;
    int first_input, count;
    tn_desc *variables; /* What holds of each in every iteration, once no round widens it. */
} loop;

static loop start_loop(tn_call *call, int first_input, int count)
{
    return (loop){call, tn_body(call->node, "body"), first_input, count,
                  TN_ARRAY(call->inference->scratch, tn_desc, count)};
}

static bool widen(const loop *l, int index, const tn_desc *other)
{
    tn_desc *variable = &l->variables[index],
            joined = tn_desc_join(l->call->arena, variable, other);
    joined.dtype = variable->dtype ? variable->dtype : joined.dtype;
    bool is_wider = !tn_desc_same(&joined, variable);
    *variable = joined;
    return is_wider;
}

static void set_variables(const loop *l)
{
    for (int i = 0; i < l->count; i++)
        set_argument(l->body, l->first_input + i, l->variables[i]);
}

static tn_status infer_round(const loop *l, bool *widened)
{
    TN_TRY(tn_infer_body(l->call->inference, l->body));
    *widened = false;
    for (int i = 0; i < l->count; i++) {
        TN_TRY(
            agree_on_dtype(&(tn_dtype){l->variables[i].dtype}, body_result(l->body, i)->dtype, i));
        *widened |= widen(l, i, body_result(l->body, i));
    }
    return TN_OK;
}

/* Descriptions only widen, and can do so only a few times each. */
static tn_status settle_variables(const loop *l)
{
    tn_node *node = l->call->node;
    bool is_one_round = l->call->inference->stepped_loop == node, widened = true;
    bool resumes = is_one_round || tn_body_depth(node->graph) > TN_DEEPEST_RESTART;
    for (int i = 0; resumes && i < l->count; i++)
        if (l->body->inputs.at[l->first_input + i]->argument)
            widen(l, i, l->body->inputs.at[l->first_input + i]->argument);
    for (int round = 0; widened && (round == 0 || !is_one_round); round++) {
        for (int i = 0; round == TN_MOST_ROUNDS && i < l->count; i++)
            l->variables[i] = tn_only_dtype(&l->variables[i]);
        set_variables(l);
        TN_TRY(infer_round(l, &widened));
    }
    if (widened)
        set_variables(l);
    if (is_one_round)
        tn_put_bool(node, TN_NEED_INFER_AGAIN, widened);
    return TN_OK;
}

tn_status tn_infer_while(tn_call *call)
{
    TN_TRY(check_owner(call));
    loop l = start_loop(call, 0, call->in_count);
    for (int i = 0; i < l.count; i++)
        l.variables[i] = operand(call, i);
    TN_TRY(settle_variables(&l));

    tn_graph *cond = tn_body(call->node, "cond");
    for (int i = 0; i < l.count; i++) {
        set_argument(cond, i, l.variables[i]);
        TN_TRY(set_result(call, i, l.variables[i]));
    }
    return tn_infer_body(call->inference, cond);
}

/* With an axis more. A size that arose in the body means nothing outside it. */
static tn_status stack(tn_call *call, tn_desc *item, tn_dim axis, tn_dim length)
{
    tn_shape shape = item->shape;
    *item = (tn_desc){item->dtype, .shape = tn_unknown_shape()};
    if (shape.rank < 0)
        return TN_OK;
    TN_TRY(tn_resolve_axis(&axis, shape.rank + 1));
    tn_dim *dims = TN_ARRAY(call->arena, tn_dim, shape.rank + 1);
    for (int i = 0; i < shape.rank; i++) {
        const tn_expr *expr = tn_expr_of(shape.dims[i]);
        dims[i + (i >= axis)] = expr && expr->inner_symbol ? TN_UNKNOWN : shape.dims[i];
    }
    dims[axis] = length;
    item->shape = (tn_shape){shape.rank + 1, dims};
    return TN_OK;
}

static tn_status unstack(tn_call *call, tn_desc *whole, tn_dim axis, tn_dim *length)
{
    tn_shape shape = whole->shape;
    *whole = (tn_desc){whole->dtype, .shape = tn_unknown_shape()};
    if (shape.rank < 0)
        return TN_OK;
    TN_TRY(tn_resolve_axis(&axis, shape.rank));
    tn_dim *dims = TN_ARRAY(call->arena, tn_dim, shape.rank);
    for (int i = 0; i + 1 < shape.rank; i++)
        dims[i] = shape.dims[i + (i >= axis)];
    whole->shape = (tn_shape){shape.rank - 1, dims};
    return tn_demand_equal(call, length, shape.dims[axis]);
}

/* `going` is what is known of the condition in every iteration. */
static tn_dim trip_count(tn_call *call, const tn_desc *going)
{
    bool starts = !tn_has_operand(call, 1) || tn_operand_scalar(call, 1) == 1;
    tn_dim most = starts && going->constant ? tn_operand_scalar(call, 0) : TN_UNKNOWN;
    if (most == TN_UNKNOWN || tn_dim_below(TN_LARGEST_SIZE, most))
        return tn_data_dependent_dim(call);
    return tn_dim_max(most, 0);
}

/* With no iteration to show its size, an axis that is not fixed is empty. */
static void empty_without_trips(tn_shape stacked)
{
    for (int i = 1; i < stacked.rank; i++)
        if (!tn_dim_is_number(stacked.dims[i]))
            ((tn_dim *)stacked.dims)[i] =
                tn_dim_mul(stacked.dims[i], tn_dim_min(stacked.dims[0], 1));
}

tn_status tn_infer_loop(tn_call *call)
{
    TN_TRY(check_owner(call));
    loop l = start_loop(call, 1, (int)tn_max(call->in_count, 2) - 1);
    set_argument(l.body, 0, (tn_desc){TN_INT64, .shape = tn_counter_shape(l.body, 0)});
    tn_shape shape = tn_counter_shape(l.body, 1);
    l.variables[0] =
        (tn_desc){TN_BOOL, .shape = shape,
                  .constant = tn_tensor_from(call->arena, TN_BOOL, shape, TN_BOOL, &(bool){true})};
    for (int i = 1; i < l.count; i++)
        l.variables[i] = operand(call, i + 1);
    TN_TRY(settle_variables(&l));

    tn_dim trips = trip_count(call, &l.variables[0]);
    for (int i = 1; i <= call->node->outputs.count; i++) {
        tn_desc result = i < l.count ? l.variables[i] : *body_result(l.body, i);
        if (i >= l.count) {
            TN_TRY(stack(call, &result, 0, trips));
            empty_without_trips(result.shape);
        }
        TN_TRY(set_result(call, i - 1, result));
    }
    return TN_OK;
}

tn_status tn_infer_scan(tn_call *call)
{
    TN_TRY(check_owner(call));
    tn_scan scan = tn_scan_of(call->node);
    loop l = start_loop(call, 0, scan.states);
    tn_dim batch = TN_UNKNOWN, length = TN_UNKNOWN;
    for (int i = 0; i < scan.states + scan.inputs; i++) {
        tn_desc given = operand(call, scan.is_batched + i);
        if (scan.is_batched)
            TN_TRY(unstack(call, &given, 0, &batch));
        if (i < scan.states) {
            l.variables[i] = given;
            continue;
        }
        TN_TRY(unstack(call, &given, tn_scan_setting(scan.input_axes, i - scan.states), &length));
        set_argument(l.body, i, given);
    }
    TN_TRY(settle_variables(&l));

    for (int i = 0; i < scan.states + scan.outputs; i++) {
        tn_desc result = i < scan.states ? l.variables[i] : *body_result(l.body, i);
        if (i >= scan.states)
            TN_TRY(
                stack(call, &result, tn_scan_setting(scan.output_axes, i - scan.states), length));
        if (scan.is_batched)
            TN_TRY(stack(call, &result, 0, batch));
        TN_TRY(set_result(call, i, result));
    }
    return TN_OK;
}

/* What a SequenceMap's body is given for an operand: an item of a sequence, or else the whole. */
static tn_desc item_or_whole(const tn_call *call, int index)
{
    const tn_contents *list = call->in[index]->contents;
    if (call->in[index]->dtype != TN_VARIANT)
        return call->in[index]->dtype ? operand(call, index) : nothing_known;
    return list && list->has_items ? (tn_desc){list->dtype, .shape = list->shape} : nothing_known;
}

tn_status tn_infer_list_map(tn_call *call)
{
    TN_TRY(check_owner(call));
    tn_graph *body = tn_body(call->node, "body");
    for (int i = 0; i < call->in_count; i++)
        set_argument(body, i, item_or_whole(call, i));
    TN_TRY(tn_infer_body(call->inference, body));

    tn_dim length = call->in[0]->contents ? call->in[0]->contents->length : TN_UNKNOWN;
    for (int i = 0; i < call->node->outputs.count; i++) {
        const tn_desc *item = body_result(body, i);
        tn_contents list = {item->dtype, length, true,
                            tn_without_inner_sizes(call->arena, item->shape), tn_unknown_shape()};
        call->out[i] = (tn_desc){TN_VARIANT, .shape = tn_scalar_shape(),
                                 .contents = TN_DUP(call->arena, tn_contents, &list, 1)};
    }
    return TN_OK;
}
