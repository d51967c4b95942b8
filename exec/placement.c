/* Which steps run on the device, and where each needs its operands. */
#include "exec/placement.h"

#include <strings.h>

/* As in "/cpu:0" or "/job:a/device:CPU:0". */
static bool names_cpu(const char *device)
{
    const char *at = strcasestr(device, "cpu");
    return at && (at == device || strchr("/:", at[-1])) && strchr(":", at[3]);
}

tn_status tn_make_kernels(tn_executor *e, tn_step *step)
{
    tn_node *node = step->kernel.node;
    tn_placed *placed = step->placed = TN_NEW(e->runtime->arena, tn_placed);
    tn_kernel *kernel = TN_NEW(e->runtime->arena, tn_kernel);
    tn_status status = names_cpu(node->device)
                           ? TN_NOT_FOUND
                           : tn_kernel_init(kernel, e->runtime, node, e->device);
    if (status == TN_OK) {
        placed->on_device = kernel;
        step->result_count = kernel->call.out_count;
    } else if (status != TN_NOT_FOUND && status != TN_UNSUPPORTED) {
        return status;
    }
    status = tn_kernel_init(&step->kernel, e->runtime, node, TN_CPU);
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

static tn_need need_of(const tn_step *step, int operand)
{
    const tn_placed *placed = step->placed;
    const tn_node *node = step->kernel.node;
    if (placed->act)
        return is_read_by_executor(node, operand) ? TN_NEEDS_HOST : TN_ANY_MEMORY;
    if (placed->place != TN_ON_DEVICE)
        return ignores_elements(node, operand) || passes_on(node, operand) ? TN_ANY_MEMORY
                                                                           : TN_NEEDS_HOST;
    return ignores_elements(node, operand)                                        ? TN_ANY_MEMORY
           : tn_kernel_input_memory(placed->on_device, operand) == TN_HOST_MEMORY ? TN_NEEDS_HOST
                                                                                  : TN_NEEDS_DEVICE;
}

void tn_settle(tn_step *step, tn_place place)
{
    step->placed->place = place;
    for (int i = 0; i < step->operand_count; i++)
        step->placed->needs[i] = need_of(step, i);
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
    const tn_step *step = e->step_of[value->node->id];
    if (value->node->kind == TN_CONST)
        return CONSTANTS;
    if (!step || step->placed->act)
        return step && value->node->kind == TN_INPUT ? DATA : guess_origin(value);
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

static tn_place choose_place(const tn_step *step, origin from, bool is_wanted)
{
    const tn_placed *placed = step->placed;
    const tn_node *node = step->kernel.node;
    if (placed->act || (computes_nothing(node) && (!placed->on_device || is_idle_cast(node))))
        return TN_PASSES_ON;
    if (placed->has_cpu_kernel && (from == SIZES || (from != DATA && is_wanted)))
        return TN_FOR_SHAPES;
    return placed->on_device ? TN_ON_DEVICE : TN_ON_CPU;
}

/* Fetching a tensor from the device stalls it, so what the host needs and can work out alone, it
 * does. That is decided from the last step back. */
void tn_place_steps(tn_executor *e)
{
    tn_arena *arena = e->runtime->arena;
    origin *origins = TN_ARRAY(arena, origin, e->graph->node_ids);
    bool *wanted = TN_ARRAY(arena, bool, e->graph->value_ids + 1);
    e->copies = TN_ARRAY(arena, const tn_tensor *, 2 * (e->graph->value_ids + 1));
    for (int s = 0; s < e->steps.count; s++) {
        tn_step *step = e->steps.at[s];
        if (step->loop)
            continue;
        step->placed = step->placed ? step->placed : TN_NEW(arena, tn_placed);
        step->placed->needs = TN_ARRAY(arena, tn_need, step->operand_count);
        step->placed->act = step->act;
        if (!step->act)
            origins[step->kernel.node->id] = origin_of(e, origins, step->kernel.node);
        step->act = tn_run_placed;
    }
    for (int s = e->steps.count - 1; s >= 0; s--) {
        tn_step *step = e->steps.at[s];
        const tn_node *node = step->kernel.node;
        if (step->loop)
            continue;
        bool is_wanted = is_wanted_on_host(node, wanted);
        tn_settle(step, choose_place(step, origins[node->id], is_wanted));
        for (int i = 0; i < step->operand_count; i++)
            wanted[step->sources[i]] |=
                step->placed->needs[i] == TN_NEEDS_HOST || (is_wanted && passes_on(node, i));
    }
}
