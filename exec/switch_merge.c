/* The control flow of TensorFlow 1. A dead tensor is an empty slot. */
#include "exec/handlers.h"
#include "graph/control.h"

bool tn_is_dead(const tn_executor *e, const tn_instruction *instruction)
{
    const tn_node *node = instruction->kernel.node;
    if (instruction->is_skipped || (node->kind == TN_INPUT && e->feeds[node->outputs.at[0]->id]))
        return instruction->is_skipped;
    int missing = 0;
    for (int i = 0; i < instruction->operand_count; i++)
        missing += !e->operands[i] && tn_edge(node, i)->value;
    if (node->kind == TN_MERGE)
        return missing == instruction->operand_count;
    for (int i = 0; i < node->controls.count; i++) {
        const tn_instruction *awaited = e->instruction_of[node->controls.at[i]->value->node->id];
        missing += awaited && awaited->is_dead;
    }
    return missing > 0;
}

tn_status tn_run_switch(tn_executor *e, tn_instruction *instruction)
{
    bool truth;
    TN_TRY(tn_truth_of(instruction->kernel.node, e->operands[1], &truth));
    e->results[truth] = tn_take_operand(e, instruction, 0);
    return TN_OK;
}

tn_status tn_run_merge(tn_executor *e, tn_instruction *instruction)
{
    int32_t index = 0;
    while (!e->operands[index])
        index++;
    e->results[0] = tn_take_operand(e, instruction, index);
    if (e->is_read[instruction->kernel.node->outputs.at[1]->id]) {
        tn_tensor *chosen = tn_pool_tensor(e->runtime->pool, TN_INT32, tn_scalar_shape());
        *(int32_t *)chosen->data = index;
        e->results[1] = chosen;
    }
    return TN_OK;
}

tn_status tn_run_forward(tn_executor *e, tn_instruction *instruction)
{
    e->results[0] = tn_take_operand(e, instruction, 0);
    return TN_OK;
}

/* Its Merge may still have its turn to come in this iteration. */
tn_status tn_run_next_iteration(tn_executor *e, tn_instruction *instruction)
{
    instruction->carried = tn_take_operand(e, instruction, 0);
    return TN_OK;
}

static int slot_of(const tn_instruction *instruction)
{
    return instruction->kernel.node->outputs.at[0]->id;
}

tn_status tn_open_loop(tn_executor *e, tn_instruction *instruction)
{
    tn_loop_frame *loop = instruction->loop;
    loop->iterations = 0;
    for (int i = 0; i < loop->exits.count; i++) {
        loop->exits.at[i]->is_dead = true;
        tn_set_slot(e, slot_of(loop->exits.at[i]), NULL);
    }
    return TN_OK;
}

/* The loop goes on for as long as anything alive reaches a NextIteration. */
tn_status tn_close_loop(tn_executor *e, tn_instruction *instruction)
{
    tn_loop_frame *loop = instruction->loop;
    bool goes_on = false;
    for (int i = 0; i < loop->next_iterations.count; i++) {
        tn_instruction *back_edge = loop->next_iterations.at[i];
        goes_on |= back_edge->carried != NULL;
        tn_set_slot(e, slot_of(back_edge), back_edge->carried);
        back_edge->carried = NULL;
    }
    for (int i = 0; (loop->iterations == 0 || !goes_on) && i < loop->enters.count; i++) {
        tn_instruction *enter = loop->enters.at[i];
        if (!goes_on || !tn_int(enter->kernel.node, "is_constant")) {
            enter->is_dead = true;
            tn_set_slot(e, slot_of(enter), NULL);
        }
    }
    if (!goes_on)
        return TN_OK;
    e->next = loop->first_instruction;
    TN_TRY_AT(tn_check_iterations(e, loop->iterations++), "frame '%s'", loop->name);
    return TN_OK;
}
