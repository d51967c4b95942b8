/* The walk over a graph. */
#include "verify/proof/prover.h"

static bool refuse(tn_prover *p, const tn_node *node, const char *why)
{
    p->obstacle = tn_format(p->algebra.arena, "%s %s", node->op_name, why);
    return false;
}

static void define_input(const tn_symbolic_job *job)
{
    tn_prover *p = job->prover;
    const char *name = job->node->outputs.at[0]->name;
    void **first = tn_map_slot(p->algebra.arena, &p->inputs, name);
    tn_key key = tn_key_of(p, TN_INPUT);
    *first = *first ? *first : (void *)job->node;
    TN_PUSH(p->algebra.arena, key, (intptr_t)*first);
    TN_PUSH(p->algebra.arena, key, job->out[0]->dtype);
    tn_store_atom(p, job->out[0], tn_tensor_atom(p, key, job->out[0]->shape, NULL, 0, true));
}

/* As inference has them. */
static void describe_results(const tn_symbolic_job *job)
{
    tn_prover *p = job->prover;
    for (int i = 0; i < job->node->outputs.count; i++) {
        const tn_desc *desc = &job->node->outputs.at[i]->desc;
        tn_symbolic *y = job->out[i] = tn_symbolic_new(p, desc->dtype, desc->shape);
        tn_dim *dims = (tn_dim *)y->shape.dims;
        for (int axis = 0; axis < y->shape.rank; axis++)
            dims[axis] = p->sizes ? tn_dim_at_sizes(p->sizes, dims[axis])
                                  : tn_simplify_dim(p->equalities, dims[axis]);
    }
}

/* Takes inference's word for the elements, if it has all of them. */
static bool take_known_elements(const tn_symbolic_job *job)
{
    tn_prover *p = job->prover;
    for (int i = 0; i < job->node->outputs.count; i++)
        if (!tn_has_known_elements(&job->node->outputs.at[i]->desc))
            return false;
    for (int i = 0; i < job->node->outputs.count; i++) {
        const tn_desc *desc = &job->node->outputs.at[i]->desc;
        tn_symbolic *y = job->out[i];
        y->constant = desc->constant;
        const tn_formula **sizes = y->constant ? NULL : tn_store(p, y, y->shape);
        for (int64_t k = 0; sizes && k < tn_count_of(y->shape); k++)
            sizes[k] = tn_as_value_of(&p->algebra, y->dtype, tn_size_formula(p, desc->elements[k]));
    }
    return true;
}

static bool check_results(const tn_symbolic_job *job)
{
    for (int i = 0; i < job->node->outputs.count; i++) {
        const tn_symbolic *y = job->out[i];
        const tn_tensor *constant = job->node->outputs.at[i]->desc.constant;
        bool is_sized = job->prover->sizes ? tn_is_sized(y) : y->shape.rank >= 0;
        if (!is_sized || !y->dtype || tn_dtype_in(y->dtype, TN_HANDLES) ||
            (constant ? tn_tensor_root(constant)->is_absent : job->node->kind == TN_CONST))
            return refuse(job->prover, job->node, "gives no tensor of a known type and size");
    }
    return true;
}

static void define_if_read(const tn_symbolic_job *job)
{
    tn_prover *p = job->prover;
    if (job->is_read)
        (job->node->kind == TN_INPUT ? define_input : tn_define)(job);
    for (int i = 0; !job->is_read && i < job->node->outputs.count; i++)
        tn_assign(p, job->out[i], tn_symbolic_scalar(p, TN_UNTYPED, tn_unknown(&p->algebra)));
}

/* In the least detail, constants are unknowns like any other, and so are not folded. */
static void execute_at_all_sizes(const tn_symbolic_job *job)
{
    bool could_fold = true;
    for (int i = 0; i < job->node->inputs.count; i++)
        could_fold &= !tn_input(job->node, i) || tn_input(job->node, i)->desc.constant;
    if (could_fold && job->prover->detail == TN_BY_TENSOR) {
        job->prover->hides_constants = true;
        define_if_read(job);
        return;
    }
    bool is_known = take_known_elements(job);
    if (!tn_fold(job) && !is_known)
        define_if_read(job);
}

static bool execute_at_sizes(tn_symbolic_job *job)
{
    tn_prover *p = job->prover;
    if (!(job->call = tn_resolve_job(job)))
        return refuse(p, job->node, "does not take its operands at the sizes tried");
    job->params = job->call->params;
    for (int i = 0; i < job->node->outputs.count; i++)
        job->out[i] = tn_symbolic_new(p, job->call->out[i].dtype, job->call->out[i].shape);
    bool is_folded = tn_fold(job);
    if (!check_results(job))
        return false;
    if (!is_folded)
        define_if_read(job);
    return !is_folded || !tn_tells_sizes_apart(job) || !job->is_read ||
           refuse(p, job->node, "tells sizes apart");
}

static bool execute(tn_symbolic_job *job)
{
    const tn_node *node = job->node;
    bool is_source = node->kind == TN_INPUT || node->kind == TN_CONST;
    if (!is_source && (!tn_node_is_pure(node) || tn_is(node, TN_CONTROL) ||
                       node->outputs.count == 0 || tn_node_body_count(node) > 0))
        return refuse(job->prover, node, "is unknown, has effects or is control flow");
    if (!is_source && job->prover->sizes)
        return execute_at_sizes(job);
    describe_results(job);
    if (!check_results(job))
        return false;
    if (node->kind == TN_INPUT)
        define_if_read(job);
    else if (node->kind == TN_CONST)
        take_known_elements(job);
    else
        execute_at_all_sizes(job);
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
        tn_symbolic_job *job = TN_NEW(arena, tn_symbolic_job);
        *job = (tn_symbolic_job){p,
                                 node,
                                 node->params,
                                 .in = operands_of(arena, node, values),
                                 TN_ARRAY(arena, tn_symbolic *, node->outputs.count),
                                 is_read[node->id]};
        if (!execute(job) || p->algebra.budget < 0)
            return NULL;
        for (int i = 0; i < node->outputs.count; i++)
            values[node->outputs.at[i]->id] = job->out[i];
    }
    return operands_of(arena, graph->result, values);
}
