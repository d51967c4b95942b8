/* Which instructions run on the device, and where each needs its operands. */
#include "exec/placement.h"

#include <strings.h>

/* As in "/cpu:0" or "/job:a/device:CPU:0". */
static bool names_cpu(const char *device)
{
    const char *at = strcasestr(device, "cpu");
    return at && (at == device || strchr("/:", at[-1])) && strchr(":", at[3]);
}

tn_status tn_make_kernels(tn_executor *e, tn_instruction *instruction)
{
    tn_node *node = instruction->kernel.node;
    tn_placed *placed = instruction->placed = TN_NEW(e->runtime->arena, tn_placed);
    tn_kernel *kernel = TN_NEW(e->runtime->arena, tn_kernel);
    tn_status status = names_cpu(node->device)
                           ? TN_NOT_FOUND
                           : tn_kernel_init(kernel, e->runtime, node, e->device);
    if (status == TN_OK) {
        placed->on_device = kernel;
        instruction->result_count = kernel->call.out_count;
    } else if (status != TN_NOT_FOUND && status != TN_UNSUPPORTED) {
        return status;
    }
    status = tn_kernel_init(&instruction->kernel, e->runtime, node, TN_CPU);
    placed->has_cpu_kernel = status == TN_OK;
    return placed->on_device && (status == TN_NOT_FOUND || status == TN_UNSUPPORTED) ? TN_OK
                                                                                     : status;
}

/* Only its dtype or shape matters. */
static bool ignores_elements(const tn_node *node, int operand)
{
    return node->kind == TN_SHAPE || node->kind == TN_SHAPE_N || node->kind == TN_FILL_LIKE ||
           node->kind == TN_EYE || (node->kind == TN_CAST && operand == 1);
}

static bool is_idle_cast(const tn_node *node)
{
    return node->kind == TN_CAST && tn_value_dtype(tn_input(node, 0)) &&
           tn_value_dtype(tn_input(node, 0)) == tn_value_dtype(tn_output(node, 0));
}

/* A result is the operand's own elements. */
static bool passes_on(const tn_node *node, int operand)
{
    return node->kind == TN_IDENTITY ||
           (operand == 0 &&
            (tn_is(node, TN_VIEW) || node->kind == TN_ENSURE_SHAPE || is_idle_cast(node)));
}

static bool computes_nothing(const tn_node *node)
{
    return passes_on(node, 0) || node->kind == TN_NO_OP || node->kind == TN_CONST ||
           node->kind == TN_VARIABLE || node->kind == TN_VARIABLE_READ;
}

/* Conditions, trip counts and what a Scan slices. */
static bool is_read_by_executor(const tn_node *node, int operand)
{
    tn_kind kind = node->kind;
    return kind == TN_SWITCH      ? operand == 1
           : kind == TN_LOOP      ? operand < 2
           : kind == TN_SCAN_LOOP ? operand < node->inputs.count
                                  : operand == 0 && (kind == TN_IF || kind == TN_CASE);
}

static tn_need need_of(const tn_instruction *instruction, int operand)
{
    const tn_placed *placed = instruction->placed;
    const tn_node *node = instruction->kernel.node;
    if (placed->handler)
        return is_read_by_executor(node, operand) ? TN_NEEDS_HOST : TN_ANY_MEMORY;
    if (placed->place != TN_ON_DEVICE)
        return ignores_elements(node, operand) || passes_on(node, operand) ? TN_ANY_MEMORY
                                                                           : TN_NEEDS_HOST;
    return ignores_elements(node, operand)                                        ? TN_ANY_MEMORY
           : tn_kernel_input_memory(placed->on_device, operand) == TN_HOST_MEMORY ? TN_NEEDS_HOST
                                                                                  : TN_NEEDS_DEVICE;
}

void tn_assign_place(tn_instruction *instruction, tn_place place)
{
    instruction->placed->place = place;
    for (int i = 0; i < instruction->operand_count; i++)
        instruction->placed->needs[i] = need_of(instruction, i);
}

/* What a value is computed from. A node's results are of the last origin among its operands'. */
typedef enum origin { CONSTANTS, SIZES, SIZES_IN_BULK, DATA } origin;

static bool is_small(const tn_value *value)
{
    tn_shape shape = value->desc.shape;
    tn_dim count = tn_shape_is_concrete(shape) ? tn_shape_span(shape, 0, shape.rank) : TN_UNKNOWN;
    return tn_dim_is_number(count) && count <= TN_SMALL_TENSOR;
}

/* Of what comes out of control flow or into a body, where a few integers are sizes or counters. */
static origin guess_origin(const tn_value *value)
{
    bool are_integers = tn_dtype_in(value->desc.dtype, TN_INDICES | TN_ONLY(TN_BOOL));
    return are_integers && is_small(value) ? SIZES : DATA;
}

static origin origin_of_operand(const tn_executor *e, const origin *by_node, const tn_value *value)
{
    const tn_instruction *instruction = e->instruction_of[value->node->id];
    if (value->node->kind == TN_CONST)
        return CONSTANTS;
    if (!instruction || instruction->placed->handler)
        return instruction && value->node->kind == TN_INPUT ? DATA : guess_origin(value);
    return by_node[value->node->id];
}

static origin origin_of(const tn_executor *e, const origin *by_node, const tn_node *node)
{
    if (node->kind == TN_SHAPE || node->kind == TN_SHAPE_N)
        return SIZES;
    origin last = CONSTANTS;
    for (int i = 0; i < node->inputs.count; i++)
        if (tn_input(node, i) && !ignores_elements(node, i))
            last = (origin)tn_max(last, origin_of_operand(e, by_node, tn_input(node, i)));
    for (int i = 0; last == SIZES && i < node->outputs.count; i++)
        last = is_small(node->outputs.at[i]) ? SIZES : SIZES_IN_BULK;
    return last;
}

static bool is_wanted_on_host(const tn_node *node, const bool *wanted)
{
    for (int i = 0; i < node->outputs.count; i++)
        if (wanted[node->outputs.at[i]->id])
            return true;
    return false;
}

static tn_place choose_place(const tn_instruction *instruction, origin from, bool is_wanted)
{
    const tn_placed *placed = instruction->placed;
    const tn_node *node = instruction->kernel.node;
    if (placed->handler || (computes_nothing(node) && (!placed->on_device || is_idle_cast(node))))
        return TN_PASSES_ON;
    if (placed->has_cpu_kernel && (from == SIZES || (from != DATA && is_wanted)))
        return TN_FOR_SHAPES;
    return placed->on_device ? TN_ON_DEVICE : TN_ON_CPU;
}

/* Fetching a tensor from the device stalls it, so what the host needs and can work out alone, it
 * does. That is decided from the last instruction back. */
void tn_place_instructions(tn_executor *e)
{
    tn_arena *arena = e->runtime->arena;
    origin *origins = TN_ARRAY(arena, origin, e->graph->node_ids);
    bool *wanted = TN_ARRAY(arena, bool, e->graph->value_ids + 1);
    e->copies = TN_ARRAY(arena, const tn_tensor *, 2 * (e->graph->value_ids + 1));
    for (int s = 0; s < e->instructions.count; s++) {
        tn_instruction *instruction = e->instructions.at[s];
        if (instruction->loop)
            continue;
        instruction->placed = instruction->placed ? instruction->placed : TN_NEW(arena, tn_placed);
        instruction->placed->needs = TN_ARRAY(arena, tn_need, instruction->operand_count);
        instruction->placed->handler = instruction->handler;
        if (!instruction->handler)
            origins[instruction->kernel.node->id] = origin_of(e, origins, instruction->kernel.node);
        instruction->handler = tn_run_placed;
    }
    for (int s = e->instructions.count - 1; s >= 0; s--) {
        tn_instruction *instruction = e->instructions.at[s];
        const tn_node *node = instruction->kernel.node;
        if (instruction->loop)
            continue;
        bool is_wanted = is_wanted_on_host(node, wanted);
        tn_assign_place(instruction, choose_place(instruction, origins[node->id], is_wanted));
        for (int i = 0; i < instruction->operand_count; i++)
            wanted[instruction->sources[i]] |=
                instruction->placed->needs[i] == TN_NEEDS_HOST || (is_wanted && passes_on(node, i));
    }
}
