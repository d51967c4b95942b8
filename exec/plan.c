/* Order, kernels and lifetimes. */
#include "exec/executor.h"

static int operand_count(const tn_node *node)
{
    return node->inputs.count + node->captures.count;
}

static tn_status add_step(tn_executor *e, tn_node *node)
{
    tn_arena *arena = e->runtime->arena;
    tn_step *step = e->step_of[node->id] = TN_NEW(arena, tn_step);
    step->last_use = TN_ARRAY(arena, bool, operand_count(node));
    TN_PUSH(arena, e->steps, step);
    if (node->kind == TN_INPUT) {
        step->kernel.node = node;
        TN_PUSH(arena, e->inputs, node);
        return TN_OK;
    }
    tn_status status = tn_kernel_init(&step->kernel, e->runtime, node, e->device);
    return status == TN_NOT_FOUND ? TN_UNSUPPORTED : status;
}

/* A constant needs no step: its tensor is in its slot for good. */
static bool is_ready(const tn_node *node)
{
    return node->kind == TN_CONST && node->controls.count == 0 &&
           node->outputs.at[0]->desc.constant;
}

static void find_last_uses(tn_executor *e)
{
    int most_operands = 0, most_results = 1;
    for (int s = e->steps.count - 1; s >= 0; s--) {
        const tn_kernel *kernel = &e->steps.at[s]->kernel;
        for (int i = 0; i < operand_count(kernel->node); i++) {
            const tn_value *value = tn_edge(kernel->node, i)->value;
            if (!value)
                continue;
            e->steps.at[s]->last_use[i] = !e->is_read[value->id] && e->step_of[value->node->id];
            e->is_read[value->id] = true;
        }
        most_operands = (int)tn_max(most_operands, operand_count(kernel->node));
        most_results = (int)tn_max(most_results, kernel->call.out_count);
    }
    e->operands = TN_ARRAY(e->runtime->arena, const tn_tensor *, most_operands);
    e->results = TN_ARRAY(e->runtime->arena, const tn_tensor *, most_results);
}

static const bool *find_needed(tn_arena *arena, const tn_graph *graph, tn_value *const *fetches,
                               int count)
{
    tn_nodes roots = {0};
    for (int i = 0; i < count; i++)
        TN_PUSH(arena, roots, fetches[i]->node);
    for (int i = 0; i < graph->result->controls.count; i++)
        TN_PUSH(arena, roots, graph->result->controls.at[i]->value->node);
    return tn_mark_needed(arena, graph, roots.at, roots.count);
}

tn_status tn_executor_new(tn_runtime *runtime, tn_graph *graph, const char *device,
                          tn_value *const *fetches, int count, tn_executor **executor)
{
    tn_arena *arena = runtime->arena;
    tn_executor *e = TN_NEW(arena, tn_executor);
    *e = (tn_executor){runtime,
                       graph,
                       device,
                       .step_of = TN_ARRAY(arena, tn_step *, graph->node_ids),
                       .slots = TN_ARRAY(arena, const tn_tensor *, graph->value_ids),
                       .feeds = TN_ARRAY(arena, const tn_tensor *, graph->value_ids),
                       .is_read = TN_ARRAY(arena, bool, graph->value_ids)};

    tn_nodes order;
    TN_TRY(tn_sort_nodes(arena, graph, &order));
    const bool *needed = find_needed(arena, graph, fetches, count);
    for (int i = 0; i < order.count; i++) {
        tn_node *node = order.at[i];
        if (is_ready(node))
            e->slots[node->outputs.at[0]->id] = node->outputs.at[0]->desc.constant;
        else if (needed[node->id])
            TN_TRY_NODE(add_step(e, node), node);
    }
    for (int i = 0; i < count; i++)
        e->is_read[fetches[i]->id] = true;
    find_last_uses(e);
    *executor = e;
    return TN_OK;
}
