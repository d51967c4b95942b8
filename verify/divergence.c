/* The second graph runs just far enough ahead to have each tensor when the first one does, so
 * that little more than their live tensors is held. */
#include "verify/verifier.h"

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

static const tn_value *needed_counterpart(const tn_executor *executor, const tn_value *value)
{
    const tn_value *counterpart =
        *value->name ? tn_lookup_value(executor->graph, value->name) : NULL;
    return counterpart && (executor->instruction_of[counterpart->node->id] ||
                           counterpart->node->kind == TN_CONST)
               ? counterpart
               : NULL;
}

static tn_status hold(void *context, const tn_value *value, const tn_tensor *tensor)
{
    lockstep *l = context;
    if (!l->computed[value->id] && needed_counterpart(l->first, value))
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
static tn_status take_counterpart(lockstep *l, const tn_value *value, const tn_tensor **tensor)
{
    const tn_value *counterpart = needed_counterpart(l->second, value);
    *tensor = NULL;
    if (!counterpart)
        return TN_OK;
    if (counterpart->node->kind == TN_CONST && !l->computed[counterpart->id] &&
        counterpart->desc.constant)
        TN_TRY(hold(l, counterpart, counterpart->desc.constant));
    while (!l->computed[counterpart->id] && !tn_executor_done(l->second))
        TN_TRY(tn_executor_advance(l->second, hold, l));
    *tensor = l->held[counterpart->id];
    l->held[counterpart->id] = NULL;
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
    TN_TRY(take_counterpart(l, value, &other));
    if (!other)
        return TN_OK;
    tn_difference d = tn_compare_by(tensor, other, l->v->criterion);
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
        TN_TRY(tn_executor_advance(l.first, check, &l));
    *diverging = output && l.suspects[output->id].value ? l.suspects[output->id].value : output;
    return TN_OK;
}
