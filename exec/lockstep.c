/* Two runs side by side. Where the second is about to compute just what the first does, it takes
 * that result; and where only their weights are the same, those are still in the cache. */
#include "exec/executor.h"

/* Variables, tables and random streams belong to the runtime, which two runs may share. */
static bool runs_alone(const tn_executor *e)
{
    for (int i = 0; i < e->instructions.count; i++)
        if (tn_node_has_effects(e->instructions.at[i]->kernel.node))
            return true;
    return e->copies != NULL;
}

static int64_t opset_of(const tn_node *node)
{
    return tn_model_opset(node->graph->model, node->domain);
}

/* The first plan's instruction that gives the tensor of the same name by the same kernel. */
static tn_instruction *namesake_of(const tn_executor *first, const tn_instruction *own)
{
    const tn_node *node = own->kernel.node;
    const tn_value *result = tn_output(node, 0),
                   *other = result ? tn_lookup_value(first->graph, result->name) : NULL;
    tn_instruction *namesake = other ? first->instruction_of[other->node->id] : NULL;
    return namesake && !own->handler && namesake->kernel.entry == own->kernel.entry &&
                   node->kind != TN_CUSTOM && opset_of(other->node) == opset_of(node)
               ? namesake
               : NULL;
}

tn_lockstep tn_plan_lockstep(tn_executor *first, tn_executor *second,
                             bool (*are_alike)(const tn_node *a, const tn_node *b))
{
    if (runs_alone(first) || runs_alone(second))
        return (tn_lockstep){{first, second}};
    tn_arena *arena = second->runtime->arena;
    int *places = TN_ARRAY(arena, int, first->graph->node_ids),
        *twins = TN_ARRAY(arena, int, second->instructions.count + 1);
    for (int i = 0; i < first->instructions.count; i++)
        places[first->instructions.at[i]->kernel.node->id] = i;
    for (int i = 0; i < second->instructions.count; i++) {
        const tn_instruction *own = second->instructions.at[i], *twin = namesake_of(first, own);
        twins[i] = twin && are_alike(twin->kernel.node, own->kernel.node)
                       ? places[twin->kernel.node->id]
                       : -1;
    }
    return (tn_lockstep){{first, second}, twins};
}

/* Bit for bit, as far as that shows without computing any element. */
static bool are_identical(const tn_tensor *a, const tn_tensor *b)
{
    if (!a || !b || a->dtype != b->dtype || !tn_shape_equal(a->shape, b->shape) ||
        !tn_dtype_in(a->dtype, TN_NUMBERS))
        return !a && !b;
    if (tn_tensor_in_place(a) && tn_tensor_in_place(b))
        return tn_tensor_identical(a, b);
    a = tn_tensor_root(a);
    b = tn_tensor_root(b);
    return a == b || (a->transposed && are_identical(a->transposed, b->transposed));
}

static const tn_tensor *next_operand(const tn_executor *e, int index)
{
    return e->slots[e->instructions.at[e->next]->sources[index]];
}

static bool have_same_operands(const tn_executor *first, const tn_executor *second)
{
    for (int i = 0; i < second->instructions.at[second->next]->operand_count; i++)
        if (!are_identical(next_operand(first, i), next_operand(second, i)))
            return false;
    return true;
}

/* From the node that the first has just run, if it has kept all that the second reads. */
static void lend_results(const tn_executor *first, const tn_node *twin, tn_executor *second)
{
    const tn_instruction *own = second->instructions.at[second->next];
    for (int i = 0; i < twin->outputs.count; i++)
        if (second->is_read[own->kernel.node->outputs.at[i]->id] &&
            !first->slots[twin->outputs.at[i]->id])
            return;
    for (int i = 0; i < own->result_count; i++)
        second->results[i] =
            i < twin->outputs.count ? tn_retain(first->slots[twin->outputs.at[i]->id]) : NULL;
    second->has_results = true;
}

tn_status tn_finish_lockstep(const tn_lockstep *l, tn_watcher watch, void *const contexts[2])
{
    tn_executor *first = l->executors[0], *second = l->executors[1];
    while (second->next < second->instructions.count && !first->has_dead_tensors &&
           !second->has_dead_tensors) {
        int place = l->twins[second->next];
        while (first->next < place)
            TN_TRY(tn_executor_advance(first, watch, contexts[0]));
        if (first->next == place) {
            const tn_node *twin = tn_executor_next_node(first);
            bool repeats = have_same_operands(first, second);
            TN_TRY(tn_executor_advance(first, watch, contexts[0]));
            if (repeats)
                lend_results(first, twin, second);
        }
        TN_TRY(tn_executor_advance(second, watch, contexts[1]));
    }
    TN_TRY(tn_executor_finish(first, watch, contexts[0]));
    return tn_executor_finish(second, watch, contexts[1]);
}
