/* Which ports must have one dtype, and which of those the format lets be halves. */
#include "graph/control.h"
#include "graph/function.h"
#include "graph/sparse.h"
#include "graph/validity.h"
#include "passes/library/library.h"
#include "passes/precision/plan.h"
#include "verify/precision/conversion.h"

enum { LEAST_WEIGHTS = 1024 }; /* Elements of a constant. */

static void list_nodes(tn_arena *arena, tn_graph *graph, tn_nodes *all)
{
    TN_EACH_NODE (node, graph) {
        TN_PUSH(arena, *all, node);
        for (int i = 0; i < tn_node_body_count(node); i++)
            list_nodes(arena, tn_node_body(node, i), all);
    }
    TN_PUSH(arena, *all, graph->result);
}

tn_nodes tn_list_all_nodes(tn_arena *arena, tn_graph *graph)
{
    tn_nodes all = {0};
    list_nodes(arena, graph, &all);
    return all;
}

tn_planned_node *tn_node_in_plan(const tn_precision_plan *plan, const tn_node *node)
{
    return tn_map_get_bytes(&plan->by_node, (const void *)&node, sizeof(const tn_node *));
}

tn_planned_value *tn_value_in_plan(const tn_precision_plan *plan, const tn_value *value)
{
    tn_planned_node *n = value ? tn_node_in_plan(plan, value->node) : NULL;
    return n ? &n->outputs[value->index] : NULL;
}

void tn_keep_unit(tn_precision_plan *plan, int unit, const char *cause, const char *reason)
{
    tn_unit *u = &plan->units.at[unit];
    if (!u->cause)
        *u = (tn_unit){u->leader, cause, reason, u->wants_half};
}

static bool is_float32(const tn_value *value)
{
    return value && value->desc.dtype == TN_FLOAT32;
}

static bool is_weights(const tn_planned_value *v)
{
    return v->literal && v->literal->count >= LEAST_WEIGHTS;
}

bool tn_follows_readers(const tn_planned_value *v)
{
    return v->literal && v->value->node->kind == TN_CONST && v->unit == TN_FIXED;
}

bool tn_computes(const tn_node *node)
{
    return !tn_has_trait(node, TN_TRAIT_MOVES) && !tn_is(node, TN_VIEW) && node->kind != TN_SHAPE &&
           node->kind != TN_IDENTITY && node->kind != TN_CAST;
}

static int new_unit(tn_precision_plan *plan)
{
    TN_PUSH(plan->arena, plan->units, (tn_unit){plan->units.count});
    return plan->units.count - 1;
}

static int leader_of(const tn_precision_plan *plan, int unit)
{
    for (tn_unit *at = plan->units.at; at[unit].leader != unit; unit = at[unit].leader)
        at[unit].leader = at[at[unit].leader].leader;
    return unit;
}

/* Either port may be without a unit so far. */
static void join(tn_precision_plan *plan, int *a, int *b)
{
    *a = *a ? *a : new_unit(plan);
    if (*b)
        plan->units.at[leader_of(plan, *b)].leader = leader_of(plan, *a);
    *b = *a;
}

static bool allows_half(const tn_precision_plan *plan, const tn_node *node, const char *variable)
{
    const tn_schema *schema = tn_schema_of(node);
    return schema && variable &&
           tn_schema_allows(schema, variable, plan->half, plan->heeds_kernels);
}

/* Nodes that compute */

static const char *variable_at(const tn_node *node, bool is_output, int index)
{
    const tn_schema *schema = tn_schema_of(node);
    if (!schema)
        return NULL;
    const tn_node view = tn_node_under(node, schema);
    const tn_arg *arg =
        tn_port_at(&view, is_output ? &view.op->outputs : &view.op->inputs, index).arg;
    return arg ? arg->type_var : NULL;
}

static bool is_bound_by_half(const tn_planned_node *n, const char *variable)
{
    for (int i = 0; variable && i < n->node->inputs.count; i++)
        if (n->edge_units[i] && tn_streq(variable_at(n->node, false, i), variable))
            return true;
    return false;
}

/* In ONNX, a variable that no operand binds may have one's dtype by default. */
static bool may_follow_operands(const tn_precision_plan *plan, const tn_node *node,
                                const char *variable)
{
    return !node->graph->model->dialect->types_are_attrs && allows_half(plan, node, variable);
}

/* Returns whether the first float32 operand and the first result can follow the unit. */
static bool attach_ports(const tn_precision_plan *plan, tn_planned_node *n)
{
    const tn_node *node = n->node;
    bool attaches_any = false;
    for (int i = 0; i < (node->kind == TN_RESIZE ? 1 : node->inputs.count); i++) {
        if (!is_float32(tn_input(node, i)))
            continue;
        n->edge_units[i] =
            allows_half(plan, node, variable_at(node, false, i)) ? n->unit : TN_FIXED;
        if (!n->edge_units[i] && !attaches_any)
            return false;
        attaches_any = true;
    }
    for (int i = 0; i < node->outputs.count; i++) {
        if (!is_float32(tn_output(node, i)))
            continue;
        const char *variable = variable_at(node, true, i);
        bool is_chosen = node->kind == TN_CAST || node->kind == TN_FILL;
        if (is_bound_by_half(n, variable) || (is_chosen && allows_half(plan, node, variable)))
            n->outputs[i].unit = n->unit;
        else if (i == 0 ? variable || !attaches_any : may_follow_operands(plan, node, variable))
            return false;
    }
    return true;
}

static bool has_port_in(const tn_node *node, tn_dtype_set dtypes)
{
    for (int i = 0; i < node->inputs.count + node->outputs.count; i++) {
        const tn_value *port =
            i < node->inputs.count ? tn_input(node, i) : tn_output(node, i - node->inputs.count);
        if (port && tn_dtype_in(port->desc.dtype, dtypes))
            return true;
    }
    return false;
}

static bool has_odd_operand(const tn_node *node)
{
    for (int i = 0; i < node->inputs.count; i++)
        if (tn_input(node, i) &&
            (!tn_input(node, i)->desc.dtype || (tn_input(node, i)->desc.dtype & TN_REF)))
            return true;
    return false;
}

static bool is_product(const tn_node *node)
{
    static const tn_kind kinds[] = {TN_CONV,   TN_CONV_TRANSPOSE, TN_EINSUM,
                                    TN_MATMUL, TN_RECURRENT,      TN_ATTENTION};
    for (int i = 0; i < TN_COUNT(kinds); i++)
        if (tn_is(node, kinds[i]))
            return true;
    return false;
}

static void plan_computation(tn_precision_plan *plan, tn_planned_node *n)
{
    const tn_node *node = n->node;
    if (!has_port_in(node, TN_ONLY(TN_FLOAT32)) ||
        (node->kind == TN_CAST && has_port_in(node, TN_HALVES)))
        return;
    n->unit = new_unit(plan);
    if (tn_is_quantiser(node))
        return;
    if (!node->op || has_odd_operand(node) || has_port_in(node, TN_HANDLES) ||
        node->kind == TN_BITCAST || node->kind == TN_RANDOM || node->kind == TN_STATELESS_RANDOM ||
        node->kind == TN_FORMAT_NUMBER ||
        (node->kind == TN_CAST && has_port_in(node, TN_ONLY(TN_STRING)))) {
        tn_keep_unit(plan, n->unit, "type", "another dtype would change what it means");
        return;
    }
    plan->units.at[n->unit].wants_half = is_product(node);
    if (attach_ports(plan, n))
        return;
    tn_keep_unit(plan, n->unit, "runtime",
                 tn_format(plan->arena, "%s cannot load it in %s",
                           plan->heeds_kernels
                               ? tn_target_name(plan->rw->model->dialect->own_runtime)
                               : "a runtime",
                           tn_dtype_name(plan->half)));
}

/* Control flow */

static void join_with_body(tn_precision_plan *plan, tn_planned_node *n, const tn_graph *body)
{
    const tn_node *node = n->node;
    int first_input =
            node->kind == TN_SCAN_LOOP ? tn_scan_of(node).is_batched : tn_first_argument(node),
        first_result = node->kind == TN_LOOP;
    for (int i = 0; i < body->inputs.count; i++)
        if (is_float32(tn_input(node, first_input + i)))
            join(plan, &n->edge_units[first_input + i],
                 &tn_value_in_plan(plan, tn_graph_input(body, i))->unit);
    if (node->kind == TN_WHILE && body == tn_body(node, "cond"))
        return;
    for (int i = 0; i < node->outputs.count; i++)
        if (is_float32(tn_output(node, i)))
            join(plan, &n->outputs[i].unit,
                 &tn_node_in_plan(plan, body->result)->edge_units[first_result + i]);
}

static void join_loop_variables(tn_precision_plan *plan, tn_planned_node *n)
{
    const tn_node *node = n->node;
    tn_scan scan = node->kind == TN_SCAN_LOOP ? tn_scan_of(node) : (tn_scan){0};
    int first = node->kind == TN_LOOP ? 2 : scan.is_batched,
        count = node->kind == TN_LOOP || node->kind == TN_WHILE ? node->inputs.count - first
                                                                : scan.states;
    for (int i = 0; i < count; i++)
        if (is_float32(tn_input(node, first + i)))
            join(plan, &n->edge_units[first + i], &n->outputs[i].unit);
}

/* A function that is called by its name keeps its signature. */
static void plan_owner(tn_precision_plan *plan, tn_planned_node *n)
{
    const tn_node *node = n->node;
    if (!node->understood || node->kind == TN_LIST_MAP || tn_is_direct_call(node) ||
        !allows_half(plan, node, "V") || has_odd_operand(node))
        return;
    for (int i = 0; i < tn_node_body_count(node); i++)
        if (tn_node_body(node, i)->is_deferred)
            return;
    for (int i = 0; i < tn_node_body_count(node); i++)
        join_with_body(plan, n, tn_node_body(node, i));
    join_loop_variables(plan, n);
}

static void plan_capture(tn_precision_plan *plan, tn_planned_node *n)
{
    tn_planned_node *owner = tn_node_in_plan(plan, n->node->graph->owner);
    if (is_float32(tn_output(n->node, 0)))
        join(plan, &owner->edge_units[owner->node->inputs.count + tn_int(n->node, "index")],
             &n->outputs[0].unit);
}

/* No cast may come between the Enter, Merge, Switch and so on of a TensorFlow 1 loop. */
static void plan_switch(tn_precision_plan *plan, tn_planned_node *n)
{
    int unit = TN_FIXED;
    for (int i = 0; i < n->node->outputs.count; i++)
        if (is_float32(tn_output(n->node, i)))
            join(plan, &unit, &n->outputs[i].unit);
    for (int i = 0; i < n->node->inputs.count && unit; i++) {
        const tn_value *operand = tn_input(n->node, i);
        if (is_float32(operand))
            join(plan, &unit, &n->edge_units[i]);
        if (is_float32(operand) && tn_is(operand->node, TN_CONTROL) &&
            tn_node_body_count(operand->node) == 0)
            join(plan, &unit, &tn_value_in_plan(plan, operand)->unit);
    }
}

static void plan_node(tn_precision_plan *plan, tn_planned_node *n)
{
    const tn_node *node = n->node;
    if (node->kind == TN_INPUT || node->kind == TN_CONST || node->kind == TN_OUTPUT)
        return;
    if (node->kind == TN_CAPTURE)
        plan_capture(plan, n);
    else if (!tn_is(node, TN_CONTROL))
        plan_computation(plan, n);
    else if (tn_node_body_count(node) > 0)
        plan_owner(plan, n);
    else
        plan_switch(plan, n);
}

/* The whole */

static const tn_tensor *literal_of(tn_arena *arena, const tn_value *value)
{
    const tn_node *node = value->node;
    if (node->kind == TN_FILL && !node->graph->model->dialect->types_are_attrs)
        return tn_has_attr(node, "value") ? tn_tensor_attr(node, "value")
                                          : tn_tensor_header(arena, TN_FLOAT32, TN_SHAPE_OF(1));
    const tn_tensor *constant = node->kind == TN_CONST ? value->desc.constant : NULL;
    return constant && !tn_sparse_constant(node) && !tn_is_too_large_to_expand(constant) ? constant
                                                                                         : NULL;
}

static void enter_node(tn_precision_plan *plan, tn_planned_node *n)
{
    const tn_node *node = n->node;
    *tn_map_slot_bytes(plan->arena, &plan->by_node, (const void *)&n->node,
                       sizeof(const tn_node *)) = n;
    n->edge_units = TN_ARRAY(plan->arena, int, node->inputs.count + node->captures.count);
    n->outputs = TN_ARRAY(plan->arena, tn_planned_value, node->outputs.count);
    for (int i = 0; i < node->outputs.count; i++) {
        n->outputs[i].value = node->outputs.at[i];
        if (!is_float32(node->outputs.at[i]))
            continue;
        n->outputs[i].literal = literal_of(tn_arena_of(node), node->outputs.at[i]);
        TN_PUSH(plan->arena, plan->floats, &n->outputs[i]);
    }
}

static void settle_ports(tn_precision_plan *plan, tn_planned_node *n)
{
    for (int i = 0; i < n->node->outputs.count; i++)
        n->outputs[i].unit = leader_of(plan, n->outputs[i].unit);
    for (int i = 0; i < n->node->inputs.count + n->node->captures.count; i++) {
        n->edge_units[i] = leader_of(plan, n->edge_units[i]);
        tn_planned_value *operand = tn_value_in_plan(plan, tn_edge(n->node, i)->value);
        if (!operand)
            continue;
        TN_PUSH(plan->arena, operand->readers, (tn_reader){n, i});
        plan->units.at[n->edge_units[i]].wants_half |= is_weights(operand);
    }
}

void tn_find_units(tn_precision_plan *plan)
{
    tn_nodes all = tn_list_all_nodes(plan->arena, plan->rw->model->graph);
    plan->nodes = TN_ARRAY(plan->arena, tn_planned_node, all.count);
    plan->node_count = plan->by_node.expected = all.count;
    tn_keep_unit(plan, new_unit(plan), "type", "");
    for (int i = 0; i < all.count; i++) {
        plan->nodes[i] = (tn_planned_node){all.at[i], i};
        enter_node(plan, &plan->nodes[i]);
    }
    for (int i = 0; i < all.count; i++)
        plan_node(plan, &plan->nodes[i]);
    for (int i = 0; i < all.count; i++)
        settle_ports(plan, &plan->nodes[i]);
}

/* That costs a cast, which a runtime folds as it loads. Where it lacks the kernels, the size of the
 * file is all that there is to gain. */
void tn_store_weights_as_halves(tn_precision_plan *plan)
{
    enum { WITHOUT_KERNEL = 64, ON_OVERFLOW = 1 << 16 };
    for (int i = 0; i < plan->floats.count; i++) {
        tn_planned_value *v = plan->floats.at[i];
        bool pays = false, may = tn_follows_readers(v) && v->is_within_range;
        for (const tn_reader *r = v->readers.at; may && r < v->readers.at + v->readers.count; r++) {
            const char *cause = plan->units.at[r->node->unit].cause;
            pays |= cause && v->literal->count >=
                                 (tn_streq(cause, "runtime") ? WITHOUT_KERNEL : ON_OVERFLOW);
            may = !cause ||
                  (r->node->unit && (tn_streq(cause, "runtime") || tn_streq(cause, "overflow")));
        }
        if (pays && may) {
            v->unit = new_unit(plan);
            plan->units.at[v->unit].wants_half = true;
        }
    }
}
