/* Runs the instructions that are placed, with the copies that they need. */
#include "base/text.h"
#include "exec/placement.h"
#include "graph/control.h"

static const tn_tensor **copy_of_slot(const tn_executor *e, int slot)
{
    return e->copies + 2 * (ptrdiff_t)slot;
}

static void forget_copy(const tn_executor *e, int slot)
{
    const tn_tensor **pair = copy_of_slot(e, slot);
    tn_release(pair[0]);
    tn_release(pair[1]);
    pair[0] = pair[1] = NULL;
}

/* The original is held along with its copy, so that no kernel can overwrite either in place. */
static tn_status bring(const tn_executor *e, int slot, tn_memory memory, const tn_tensor **tensor)
{
    const tn_tensor **pair = copy_of_slot(e, slot);
    tn_runtime *accelerator = e->runtime->accelerator;
    if (!accelerator || tn_lies_in(*tensor, memory))
        return TN_OK;
    if (pair[0] != *tensor) {
        forget_copy(e, slot);
        pair[1] = tn_retain(*tensor);
        TN_TRY(accelerator->device->transfer(accelerator, memory, &pair[1]));
        pair[0] = tn_retain(*tensor);
    }
    *tensor = pair[1];
    return TN_OK;
}

/* An operand that is replaced by its copy is the original again the second time. */
static tn_status bring_operands(tn_executor *e, const tn_instruction *instruction)
{
    for (int i = 0; i < instruction->operand_count; i++) {
        const tn_tensor **pair = copy_of_slot(e, instruction->sources[i]);
        tn_need need = instruction->placed->needs[i];
        if (pair[0] && e->operands[i] == pair[1])
            e->operands[i] = pair[0];
        if (need != TN_ANY_MEMORY)
            TN_TRY(bring(e, instruction->sources[i],
                         need == TN_NEEDS_HOST ? TN_HOST_MEMORY : TN_DEVICE_MEMORY,
                         &e->operands[i]));
    }
    return TN_OK;
}

static void add_op(tn_runtime *runtime, const char *op)
{
    const char **ops = &runtime->placement.cpu_ops;
    size_t length = strlen(op);
    for (const char *at = *ops; at && (at = strstr(at, op)); at++)
        if ((at == *ops || at[-1] == ' ') && strchr(",", at[length]))
            return;
    *ops = *ops ? tn_format(runtime->arena, "%s, %s", *ops, op) : op;
}

static void tally(tn_runtime *runtime, const tn_instruction *instruction, int change)
{
    tn_place place = instruction->placed->place;
    runtime->placement.on_device += place == TN_ON_DEVICE ? change : 0;
    runtime->placement.for_shapes += place == TN_FOR_SHAPES ? change : 0;
    runtime->placement.on_cpu += place == TN_ON_CPU ? change : 0;
    if (place == TN_ON_CPU)
        add_op(runtime, instruction->kernel.node->op_name);
}

static tn_status launch(tn_executor *e, const tn_instruction *instruction, tn_kernel *kernel)
{
    const tn_node *node = kernel->node;
    bool may_overwrite = kernel == &instruction->kernel;
    for (int i = 0; i < instruction->operand_count; i++)
        may_overwrite &= e->operands[i] == e->slots[instruction->sources[i]];
    TN_TRY(tn_kernel_launch(kernel, e->operands, may_overwrite ? instruction->last_use : NULL,
                            e->results));
    for (int i = 0; i < node->outputs.count; i++)
        if (!e->results[i] && e->is_read[node->outputs.at[i]->id])
            return tn_fail(TN_UNSUPPORTED, "tenon does not compute its output %d", i);
    return TN_OK;
}

/* A feed may be refilled between runs, and must not pass for the tensor that was copied last time.
 */
static void renew_input(tn_executor *e)
{
    const tn_tensor *fed = e->results[0];
    if (!fed->lasting && !tn_dtype_in(fed->dtype, TN_HANDLES)) {
        e->results[0] = tn_pool_view(e->runtime->pool, fed, fed->shape);
        tn_release(fed);
    }
}

static tn_status run_where_placed(tn_executor *e, tn_instruction *instruction)
{
    const tn_placed *placed = instruction->placed;
    TN_TRY(bring_operands(e, instruction));
    if (!placed->handler)
        return launch(e, instruction,
                      placed->place == TN_ON_DEVICE ? placed->on_device : &instruction->kernel);
    TN_TRY(placed->handler(e, instruction));
    if (instruction->kernel.node->kind == TN_INPUT)
        renew_input(e);
    return TN_OK;
}

tn_status tn_run_placed(tn_executor *e, tn_instruction *instruction)
{
    tn_placed *placed = instruction->placed;
    if (!placed->is_counted)
        tally(e->runtime, instruction, 1);
    placed->is_counted = true;
    tn_status status = run_where_placed(e, instruction);

    /* A kernel may find only now that it does not have this form of its op. */
    if (status == TN_UNSUPPORTED && placed->place == TN_ON_DEVICE && placed->has_cpu_kernel) {
        for (int i = 0; i < instruction->result_count; i++)
            tn_release(e->results[i]);
        tally(e->runtime, instruction, -1);
        tn_assign_place(instruction, TN_ON_CPU);
        tally(e->runtime, instruction, 1);
        status = run_where_placed(e, instruction);
    }
    for (int i = 0; i < instruction->operand_count; i++)
        if (instruction->last_use[i])
            forget_copy(e, instruction->sources[i]);
    /* A bad operand of an earlier node is the first failure, and must not be left to the next run.
     */
    tn_runtime *accelerator = e->runtime->accelerator;
    if (accelerator && status != TN_OK)
        TN_TRY(accelerator->device->check_faults(accelerator));
    else if (accelerator && e->profiles)
        TN_TRY(accelerator->device->wait(accelerator));
    return status;
}

tn_status tn_move_to_host(const tn_executor *e, const tn_tensor **tensor)
{
    tn_runtime *accelerator = e->runtime->accelerator;
    return accelerator ? accelerator->device->transfer(accelerator, TN_HOST_MEMORY, tensor) : TN_OK;
}

static bool is_read_by_owner(const tn_graph *graph, int output)
{
    const tn_node *owner = graph->owner;
    if (!owner || owner->kind == TN_SCAN_LOOP || owner->kind == TN_LIST_MAP)
        return true;
    if (owner->kind == TN_LOOP) /* The variables lie between the condition and the items. */
        return output == 0 || output > graph->inputs.count - 2;
    return owner->kind == TN_WHILE && graph == tn_body(owner, "cond");
}

tn_status tn_copy_fetches_to_host(tn_executor *e)
{
    for (int i = 0; i < e->fetches.count; i++) {
        int slot = e->fetches.at[i]->id;
        const tn_tensor *fetched = e->slots[slot];
        if (is_read_by_owner(e->graph, i))
            TN_TRY(bring(e, slot, TN_HOST_MEMORY, &fetched));
        tn_set_slot(e, slot, tn_retain(fetched));
        forget_copy(e, slot);
    }
    if (e->graph->owner)
        return TN_OK;
    tn_release_temporaries(e->runtime, 0); /* Of a device that keeps them. */
    tn_runtime *accelerator = e->runtime->accelerator;
    return accelerator ? accelerator->device->wait(accelerator) : TN_OK;
}
