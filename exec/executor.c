#include "exec/executor.h"

#include "exec/inputs.h"

tn_status tn_executor_feed(tn_executor *e, const tn_value *input, const tn_tensor *tensor)
{
    TN_TRY(tn_check_feed(e->runtime->arena, input, tensor));
    const tn_tensor *view = tn_pool_borrow(e->runtime->pool, tensor);
    tn_release(e->feeds[input->id]);
    e->feeds[input->id] = view;
    return TN_OK;
}

static void clear_slot(tn_executor *e, const tn_value *value)
{
    tn_release(e->slots[value->id]);
    e->slots[value->id] = NULL;
}

tn_status tn_executor_start(tn_executor *e)
{
    for (int s = 0; s < e->steps.count; s++) {
        const tn_node *node = e->steps.at[s]->kernel.node;
        for (int i = 0; i < node->outputs.count; i++)
            clear_slot(e, node->outputs.at[i]);
    }
    e->next_step = 0;
    return TN_OK;
}

bool tn_executor_done(const tn_executor *e)
{
    return e->next_step == e->steps.count;
}

static tn_status compute(tn_executor *e, tn_step *step)
{
    const tn_node *node = step->kernel.node;
    if (node->kind != TN_INPUT)
        return tn_kernel_launch(&step->kernel, e->operands, step->last_use, e->results);
    const tn_tensor *fed = e->feeds[node->outputs.at[0]->id];
    e->results[0] = tn_retain(fed || !tn_input(node, 0) ? fed : e->operands[0]);
    return e->results[0] ? TN_OK : tn_fail(TN_INVALID, "the input is not fed");
}

static tn_status store_results(tn_executor *e, const tn_step *step, tn_watcher watch, void *context)
{
    const tn_node *node = step->kernel.node;
    for (int i = 0; i < tn_max(step->kernel.call.out_count, node->outputs.count); i++) {
        const tn_value *output = tn_output(node, i);
        bool is_read = output && e->is_read[output->id];
        if (is_read && !e->results[i])
            return tn_fail(TN_UNSUPPORTED, "tenon does not compute its output %d", i);
        if (watch && output && e->results[i])
            TN_TRY(watch(context, output, e->results[i]));
        if (is_read)
            e->slots[output->id] = e->results[i];
        else
            tn_release(e->results[i]);
    }
    return TN_OK;
}

static tn_status run_step(tn_executor *e, tn_step *step, tn_watcher watch, void *context)
{
    const tn_node *node = step->kernel.node;
    int count = node->inputs.count + node->captures.count;
    for (int i = 0; i < count; i++) {
        const tn_value *value = tn_edge(node, i)->value;
        e->operands[i] = value ? e->slots[value->id] : NULL;
    }
    double start = e->profiles ? tn_seconds() : 0;
    TN_TRY(compute(e, step));
    step->seconds += e->profiles ? tn_seconds() - start : 0;
    for (int i = 0; i < count; i++)
        if (step->last_use[i])
            clear_slot(e, tn_edge(node, i)->value);
    return store_results(e, step, watch, context);
}

tn_status tn_executor_step(tn_executor *e, tn_watcher watch, void *context)
{
    tn_step *step = e->steps.at[e->next_step++];
    TN_TRY_NODE(run_step(e, step, watch, context), step->kernel.node);
    return TN_OK;
}

tn_status tn_executor_run(tn_executor *e)
{
    TN_TRY(tn_executor_start(e));
    while (!tn_executor_done(e))
        TN_TRY(tn_executor_step(e, NULL, NULL));
    return TN_OK;
}

const tn_tensor *tn_executor_fetch(const tn_executor *e, const tn_value *value)
{
    return e->slots[value->id];
}
