#include "exec/placement.h"
#include "graph/inputs.h"
#include "kernels/resource.h"

/* What any node costs, so that calls and loops within loops meet the limit too. */
enum { STEPS_OF_A_NODE = 256 };

static bool computes_default(const tn_executor *e, const tn_value *input)
{
    const tn_value *fallback = tn_input(input->node, 0);
    return fallback && e->instruction_of[fallback->node->id];
}

tn_status tn_executor_feed(tn_executor *e, const tn_value *input, const tn_tensor *tensor)
{
    TN_TRY(tn_check_feed(e->runtime->arena, input, tensor));
    const tn_tensor *earlier = e->feeds[input->id];
    e->feeds[input->id] = tn_pool_borrow(e->runtime->pool, tensor);
    tn_release(earlier);
    if (!earlier && computes_default(e, input))
        tn_skip_defaults(e);
    return TN_OK;
}

void tn_executor_start(tn_executor *e)
{
    for (int s = 0; s < e->instructions.count; s++) {
        tn_instruction *instruction = e->instructions.at[s];
        for (int i = 0; i < instruction->kernel.node->outputs.count; i++)
            tn_set_slot(e, instruction->kernel.node->outputs.at[i]->id, NULL);
        tn_release(instruction->carried);
        instruction->carried = NULL;
    }
    e->next = 0;
    e->has_results = false;
    if (!e->graph->owner)
        e->runtime->steps = 0;
}

void tn_executor_reset(tn_executor *e)
{
    bool has_skipped = false;
    tn_executor_start(e);
    for (int i = 0; i < e->graph->inputs.count; i++) {
        const tn_value *input = tn_graph_input(e->graph, i);
        has_skipped |= e->feeds[input->id] && computes_default(e, input);
        tn_release(e->feeds[input->id]);
        e->feeds[input->id] = NULL;
    }
    if (has_skipped)
        tn_skip_defaults(e);
}

const tn_node *tn_executor_next_node(const tn_executor *e)
{
    return e->next < e->instructions.count ? e->instructions.at[e->next]->kernel.node : NULL;
}

const tn_tensor *tn_take_operand(tn_executor *e, const tn_instruction *instruction, int index)
{
    const tn_tensor *operand = tn_retain(e->operands[index]);
    if (instruction->last_use[index])
        tn_set_slot(e, instruction->sources[index], NULL);
    return operand;
}

static tn_status compute(tn_executor *e, tn_instruction *instruction)
{
    if (e->has_results) {
        e->has_results = false;
        return TN_OK;
    }
    if (!instruction->handler)
        return tn_kernel_launch(&instruction->kernel, e->operands, instruction->last_use,
                                e->results);
    if (e->runtime->variables.count > 0 && instruction->kernel.node->op)
        TN_TRY(tn_follow_refs(instruction->kernel.node, e->operands, e->operands, &(bool){false}));
    for (int i = 0; i < instruction->result_count; i++)
        e->results[i] = NULL;
    if (instruction->scratch)
        tn_arena_clear(instruction->scratch);
    return instruction->handler(e, instruction);
}

static tn_status store_results(tn_executor *e, const tn_instruction *instruction, tn_watcher watch,
                               void *context)
{
    const tn_node *node = instruction->kernel.node;
    for (int i = 0; i < instruction->result_count; i++) {
        const tn_value *output = i < node->outputs.count ? node->outputs.at[i] : NULL;
        const tn_tensor *result = e->results[i];
        bool is_read = output && e->is_read[output->id];
        if (is_read && !result && !instruction->handler)
            return tn_fail(TN_UNSUPPORTED, "tenon does not compute its output %d", i);
        if (watch && output && result) {
            TN_TRY(e->copies ? tn_move_to_host(e, &result) : TN_OK);
            TN_TRY(watch(context, output, result));
        }
        if (is_read && result)
            tn_set_slot(e, output->id, result);
        else
            tn_release(result);
    }
    return TN_OK;
}

static tn_status execute(tn_executor *e, tn_instruction *instruction, tn_watcher watch,
                         void *context)
{
    TN_TRY(tn_spend_steps(e->runtime, STEPS_OF_A_NODE));
    if (instruction->loop)
        return instruction->handler(e, instruction);
    for (int i = 0; i < instruction->operand_count; i++)
        e->operands[i] = e->slots[instruction->sources[i]];
    bool is_dead = e->has_dead_tensors && tn_is_dead(e, instruction);
    /* To what comes after its loop, an Exit is alive if it was in any iteration. */
    instruction->is_dead =
        is_dead && (instruction->is_dead || instruction->kernel.node->kind != TN_EXIT);

    double start = e->profiles ? tn_seconds() : 0;
    TN_TRY(is_dead ? TN_OK : compute(e, instruction));
    instruction->seconds += e->profiles ? tn_seconds() - start : 0;
    for (int i = 0; i < instruction->operand_count; i++)
        if (instruction->last_use[i])
            tn_set_slot(e, instruction->sources[i], NULL);
    return is_dead ? TN_OK : store_results(e, instruction, watch, context);
}

tn_status tn_executor_advance(tn_executor *e, tn_watcher watch, void *context)
{
    tn_instruction *instruction = e->instructions.at[e->next++];
    TN_TRY_NODE(execute(e, instruction, watch, context), instruction->kernel.node);
    return TN_OK;
}

tn_status tn_executor_finish(tn_executor *e, tn_watcher watch, void *context)
{
    while (e->next < e->instructions.count)
        TN_TRY(tn_executor_advance(e, watch, context));
    for (int i = 0; i < e->fetches.count; i++)
        if (!tn_executor_fetch(e, e->fetches.at[i]))
            return tn_fail(TN_INVALID, "the output '%s' is dead: its branch was not taken",
                           e->fetches.at[i]->name);
    return e->copies ? tn_copy_fetches_to_host(e) : TN_OK;
}

tn_status tn_executor_run(tn_executor *e)
{
    tn_executor_start(e);
    return tn_executor_finish(e, NULL, NULL);
}

const tn_tensor *tn_executor_fetch(const tn_executor *e, const tn_value *value)
{
    return e->slots[value->id];
}

/* A body's inputs and captures, which no instruction computes. */
static tn_status watch_sources(const tn_executor *e)
{
    const tn_nodes sources[] = {e->graph->inputs, e->captures};
    for (int k = 0; k < TN_COUNT(sources); k++) {
        for (int i = 0; i < sources[k].count; i++) {
            const tn_value *value = sources[k].at[i]->outputs.at[0];
            if (e->slots[value->id])
                TN_TRY(e->runtime->watch_bodies(e->runtime->watcher, value, e->slots[value->id]));
        }
    }
    return TN_OK;
}

tn_status tn_run_body(tn_executor *e, const tn_tensor *const *arguments,
                      const tn_tensor *const *captures, const tn_tensor **results)
{
    /* What a failed run left in the slots would pass for alive. Elsewhere it is overwritten. */
    if (e->has_dead_tensors)
        tn_executor_start(e);
    e->next = 0;
    for (int i = 0; i < e->graph->inputs.count; i++) {
        int id = e->graph->inputs.at[i]->outputs.at[0]->id;
        if (e->is_read[id])
            tn_set_slot(e, id, arguments[i]);
        else
            tn_release(arguments[i]);
    }
    for (int i = 0; i < e->captures.count; i++) {
        const tn_node *capture = e->captures.at[i];
        tn_set_slot(e, capture->outputs.at[0]->id, tn_retain(captures[tn_int(capture, "index")]));
    }

    TN_TRY(e->runtime->watch_bodies ? watch_sources(e) : TN_OK);
    TN_TRY(tn_executor_finish(e, e->runtime->watch_bodies, e->runtime->watcher));
    for (int i = 0; i < e->fetches.count; i++)
        results[i] = tn_retain(tn_executor_fetch(e, e->fetches.at[i]));
    for (int i = 0; i < e->fetches.count; i++)
        if (!results[i]->arena) /* A constant stays in its slot. */
            tn_set_slot(e, e->fetches.at[i]->id, NULL);
    return TN_OK;
}

tn_status tn_check_iterations(const tn_executor *e, int64_t done)
{
    int64_t most = e->runtime->max_iterations > 0 ? e->runtime->max_iterations : TN_MAX_ITERATIONS;
    if (done < most)
        return TN_OK;
    return tn_fail(TN_UNSUPPORTED,
                   "the loop has not ended within the limit of %" PRId64
                   " iterations, which the option max-iterations sets",
                   most);
}
