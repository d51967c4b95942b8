/* The walk over a graph. */
#include "verify/proof/prover.h"

static bool refuse(tn_prover *p, const tn_node *node, const char *why)
{
    p->obstacle = tn_format(p->algebra.arena, "%s %s", node->op_name, why);
    return false;
}

static void define_input(const tn_step *step)
{
    tn_prover *p = step->prover;
    const char *name = step->node->outputs.at[0]->name;
    void **first = tn_map_slot(p->algebra.arena, &p->inputs, name);
    tn_key key = tn_key_of(p, TN_INPUT);
    *first = *first ? *first : (void *)step->node;
    TN_PUSH(p->algebra.arena, key, (intptr_t)*first);
    TN_PUSH(p->algebra.arena, key, step->out[0]->dtype);
    tn_store_atom(p, step->out[0], tn_tensor_atom(p, key, step->out[0]->shape, NULL, 0, true));
}

/* As inference has them. */
static void describe_results(const tn_step *step)
{
    tn_prover *p = step->prover;
    for (int i = 0; i < step->node->outputs.count; i++) {
        const tn_desc *desc = &step->node->outputs.at[i]->desc;
        tn_symbolic *y = step->out[i] = tn_symbolic_new(p, desc->dtype, desc->shape);
        for (int axis = 0; p->sizes && axis < y->shape.rank; axis++)
            ((tn_dim *)y->shape.dims)[axis] = tn_dim_at_sizes(p->sizes, y->shape.dims[axis]);
    }
}

/* Takes inference's word for the elements, if it has all of them. */
static bool take_known_elements(const tn_step *step)
{
    tn_prover *p = step->prover;
    for (int i = 0; i < step->node->outputs.count; i++)
        if (!tn_has_known_elements(&step->node->outputs.at[i]->desc))
            return false;
    for (int i = 0; i < step->node->outputs.count; i++) {
        const tn_desc *desc = &step->node->outputs.at[i]->desc;
        tn_symbolic *y = step->out[i];
        y->constant = desc->constant;
        const tn_formula **sizes = y->constant ? NULL : tn_store(p, y, y->shape);
        for (int64_t k = 0; sizes && k < tn_count_of(y->shape); k++)
            sizes[k] = tn_as_value_of(&p->algebra, y->dtype, tn_size_formula(p, desc->elements[k]));
    }
    return true;
}

static bool check_results(const tn_step *step)
{
    for (int i = 0; i < step->node->outputs.count; i++) {
        const tn_symbolic *y = step->out[i];
        const tn_tensor *constant = step->node->outputs.at[i]->desc.constant;
        bool is_sized = step->prover->sizes ? tn_is_sized(y) : y->shape.rank >= 0;
        if (!is_sized || !y->dtype || tn_dtype_in(y->dtype, TN_HANDLES) ||
            (constant ? tn_tensor_root(constant)->is_absent : step->node->kind == TN_CONST))
            return refuse(step->prover, step->node, "gives no tensor of a known type and size");
    }
    return true;
}

static void define_if_read(const tn_step *step)
{
    tn_prover *p = step->prover;
    if (step->is_read)
        (step->node->kind == TN_INPUT ? define_input : tn_define)(step);
    for (int i = 0; !step->is_read && i < step->node->outputs.count; i++)
        tn_assign(p, step->out[i], tn_symbolic_scalar(p, TN_UNTYPED, tn_unknown(&p->algebra)));
}

/* At the coarsest grain, constants are unknowns like any other, and so are not folded. */
static void execute_at_all_sizes(const tn_step *step)
{
    bool could_fold = true;
    for (int i = 0; i < step->node->inputs.count; i++)
        could_fold &= !tn_input(step->node, i) || tn_input(step->node, i)->desc.constant;
    if (could_fold && step->prover->grain == TN_BY_TENSOR) {
        step->prover->hides_constants = true;
        define_if_read(step);
        return;
    }
    bool is_known = take_known_elements(step);
    if (!tn_fold(step) && !is_known)
        define_if_read(step);
}

static bool execute_at_sizes(tn_step *step)
{
    tn_prover *p = step->prover;
    if (!(step->call = tn_resolve_step(step)))
        return refuse(p, step->node, "does not take its operands at the sizes tried");
    step->params = step->call->params;
    for (int i = 0; i < step->node->outputs.count; i++)
        step->out[i] = tn_symbolic_new(p, step->call->out[i].dtype, step->call->out[i].shape);
    bool is_folded = tn_fold(step);
    if (!check_results(step))
        return false;
    if (!is_folded)
        define_if_read(step);
    return !is_folded || !tn_tells_sizes_apart(step) || refuse(p, step->node, "tells sizes apart");
}

static bool execute(tn_step *step)
{
    const tn_node *node = step->node;
    bool is_source = node->kind == TN_INPUT || node->kind == TN_CONST;
    if (!is_source && (!tn_node_is_pure(node) || tn_is(node, TN_CONTROL) ||
                       node->outputs.count == 0 || tn_node_body_count(node) > 0))
        return refuse(step->prover, node, "is unknown, has effects or is control flow");
    if (!is_source && step->prover->sizes)
        return execute_at_sizes(step);
    describe_results(step);
    if (!check_results(step))
        return false;
    if (node->kind == TN_INPUT)
        define_if_read(step);
    else if (node->kind == TN_CONST)
        take_known_elements(step);
    else
        execute_at_all_sizes(step);
    return true;
}

/* By node id. What is only measured needs no formulas. */
static const bool *mark_read(tn_arena *arena, const tn_graph *graph)
{
    bool *measures = TN_ARRAY(arena, bool, graph->node_ids);
    TN_EACH_NODE (node, graph)
        measures[node->id] = tn_only_measures(node);
    return tn_mark_needed_up_to(arena, graph, &graph->result, 1, measures);
}

static tn_symbolic **operands_of(tn_arena *arena, const tn_node *node, tn_symbolic *const *values)
{
    tn_symbolic **operands = TN_ARRAY(arena, tn_symbolic *, node->inputs.count);
    for (int i = 0; i < node->inputs.count; i++)
        operands[i] = tn_input(node, i) ? values[tn_input(node, i)->id] : NULL;
    return operands;
}

tn_symbolic **tn_execute_symbolically(tn_prover *p, const tn_graph *graph)
{
    tn_arena *arena = p->algebra.arena;
    tn_nodes nodes = {0};
    if (tn_sort_nodes(arena, graph, &nodes) != TN_OK)
        return NULL;
    const bool *is_needed = tn_mark_needed(arena, graph, &graph->result, 1),
               *is_read = mark_read(arena, graph);
    tn_symbolic **values = TN_ARRAY(arena, tn_symbolic *, graph->value_ids);
    for (int n = 0; n < nodes.count; n++) {
        const tn_node *node = nodes.at[n];
        if (!is_needed[node->id])
            continue;
        tn_step *step = TN_NEW(arena, tn_step);
        *step = (tn_step){p,
                          node,
                          node->params,
                          .in = operands_of(arena, node, values),
                          TN_ARRAY(arena, tn_symbolic *, node->outputs.count),
                          is_read[node->id]};
        if (!execute(step) || p->algebra.steps_left < 0)
            return NULL;
        for (int i = 0; i < node->outputs.count; i++)
            values[node->outputs.at[i]->id] = step->out[i];
    }
    return operands_of(arena, graph->result, values);
}
