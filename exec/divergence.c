/* The second graph runs just far enough ahead to have each tensor when the first one does, so
 * that little more than their live tensors is held. */
#include "exec/verify.h"
#include "kernels/holder.h"

typedef struct lockstep {
    tn_executor *first, *second;
    tn_tolerance tolerance;
    const tn_tensor **held; /* By the second graph's value id. */
    bool *computed;
    tn_tensor_observer each;
    const tn_value *diverging;
} lockstep;

static bool is_finished(const lockstep *l)
{
    return l->diverging && !l->each.observe;
}

static const tn_value *planned_namesake(const tn_executor *executor, const tn_value *value)
{
    const tn_value *namesake = *value->name ? tn_lookup_value(executor->graph, value->name) : NULL;
    return namesake && (executor->step_of[namesake->node->id] || namesake->node->kind == TN_CONST)
               ? namesake
               : NULL;
}

static tn_status hold(void *context, const tn_value *value, const tn_tensor *tensor)
{
    lockstep *l = context;
    if (!l->computed[value->id] && planned_namesake(l->first, value))
        l->held[value->id] = tn_retain(tensor);
    l->computed[value->id] = true;
    return TN_OK;
}

static tn_status check(void *context, const tn_value *value, const tn_tensor *tensor)
{
    lockstep *l = context;
    const tn_value *namesake = planned_namesake(l->second, value);
    if (!namesake || is_finished(l))
        return TN_OK;
    if (namesake->node->kind == TN_CONST && !l->computed[namesake->id] && namesake->desc.constant)
        TN_TRY(hold(l, namesake, namesake->desc.constant));
    while (!l->computed[namesake->id] && !tn_executor_done(l->second))
        TN_TRY(tn_executor_step(l->second, hold, l));

    const tn_tensor *other = l->held[namesake->id];
    tn_difference difference = other ? tn_compare(tensor, other, l->tolerance) : (tn_difference){0};
    if (!l->diverging && tn_differs(&difference))
        l->diverging = value;
    if (other && l->each.observe)
        l->each.observe(l->each.observer,
                        &(tn_tensor_error){value->name, tensor->count,
                                           difference.other_type
                                               ? tensor->count
                                               : tn_min(difference.count, tensor->count),
                                           difference.error});
    tn_release(other);
    l->held[namesake->id] = NULL;
    return TN_OK;
}

tn_status tn_find_divergence(tn_executor *first, tn_executor *second, tn_tolerance tolerance,
                             tn_tensor_observer each, const tn_value **diverging)
{
    tn_arena *arena = first->runtime->arena;
    int count = second->graph->value_ids;
    lockstep l = {first,
                  second,
                  tolerance,
                  TN_ARRAY(arena, const tn_tensor *, count),
                  TN_ARRAY(arena, bool, count),
                  each};
    tn_reset_variables(first->runtime);
    TN_TRY(tn_executor_start(first));
    TN_TRY(tn_executor_start(second));
    while (!is_finished(&l) && !tn_executor_done(first))
        TN_TRY(tn_executor_step(first, check, &l));
    *diverging = l.diverging;
    return TN_OK;
}
