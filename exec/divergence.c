/* The second graph runs just far enough ahead to have each tensor when the first one does, so
 * that little more than their live tensors is held. */
#include "exec/verifier.h"

/* As a share of the tolerance: a tensor this close has not inherited any difference. */
static const double healed = 0.02;

/* The earliest tensor whose difference has come through to this one. */
typedef struct suspect {
    const tn_value *value;
    int order;
} suspect;

typedef struct lockstep {
    const tn_verifier *v;
    tn_executor *first, *second;
    const tn_tensor **held; /* By the second graph's value id. */
    bool *computed;
    suspect *suspects; /* By the first graph's value id. */
    int compared;
    tn_tensor_observer each;
} lockstep;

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

static suspect inherited(const lockstep *l, const tn_value *value)
{
    suspect earliest = l->suspects[value->id]; /* From an earlier iteration. */
    for (int i = 0; i < value->node->inputs.count + value->node->captures.count; i++) {
        const tn_value *operand = tn_edge(value->node, i)->value;
        suspect its = operand ? l->suspects[operand->id] : (suspect){0};
        earliest = its.value && (!earliest.value || its.order < earliest.order) ? its : earliest;
    }
    return earliest;
}

/* NULL if there is none, or if it was taken before. */
static tn_status take_namesake(lockstep *l, const tn_value *value, const tn_tensor **tensor)
{
    const tn_value *namesake = planned_namesake(l->second, value);
    *tensor = NULL;
    if (!namesake)
        return TN_OK;
    if (namesake->node->kind == TN_CONST && !l->computed[namesake->id] && namesake->desc.constant)
        TN_TRY(hold(l, namesake, namesake->desc.constant));
    while (!l->computed[namesake->id] && !tn_executor_done(l->second))
        TN_TRY(tn_executor_step(l->second, hold, l));
    *tensor = l->held[namesake->id];
    l->held[namesake->id] = NULL;
    return TN_OK;
}

/* Other tools keep a name for a tensor with other values, and make up for that further on. Such a
 * difference heals, and is not the one to name. */
static tn_status check(void *context, const tn_value *value, const tn_tensor *tensor)
{
    lockstep *l = context;
    const tn_tensor *other;
    suspect *own = &l->suspects[value->id];
    *own = inherited(l, value);
    TN_TRY(take_namesake(l, value, &other));
    if (!other)
        return TN_OK;
    tn_difference d = tn_compare_by(tensor, other, l->v->measure);
    tn_release(other);
    if (d.error < healed)
        *own = (suspect){0};
    else if (tn_differs(&d) && !own->value)
        *own = (suspect){value, l->compared};
    l->compared++;
    if (l->each.observe)
        l->each.observe(
            l->each.observer,
            &(tn_tensor_error){value->name, tensor->count,
                               d.other_type ? tensor->count : tn_min(d.count, tensor->count),
                               d.error});
    return TN_OK;
}

tn_status tn_find_divergence(const tn_verifier *v, const tn_value *output, tn_tensor_observer each,
                             const tn_value **diverging)
{
    int count = v->second->graph->value_ids;
    lockstep l = {v,
                  v->first,
                  v->second,
                  TN_ARRAY(v->arena, const tn_tensor *, count),
                  TN_ARRAY(v->arena, bool, count),
                  TN_ARRAY(v->arena, suspect, v->first->graph->value_ids),
                  .each = each};
    TN_TRY(tn_feed_sample(l.first, &v->latest.feeds));
    tn_executor_start(l.first);
    tn_executor_start(l.second);
    while (!tn_executor_done(l.first))
        TN_TRY(tn_executor_step(l.first, check, &l));
    *diverging = output && l.suspects[output->id].value ? l.suspects[output->id].value : output;
    return TN_OK;
}
