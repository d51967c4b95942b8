/* The first divergence. The second graph runs just far enough ahead to have each tensor when the
 * first one does, so that little more than their live tensors is held. */
#include "verify/layout.h"
#include "verify/trace.h"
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
    tn_trace traces[TN_SIDES];
    const tn_tensor **held; /* By the second graph's value id. */
    bool *computed;
    int *takers; /* How many of the first graph's values are yet to be compared with it. */
    const tn_value **matches; /* By the first graph's value id, */
    suspect *suspects;        /* as these are. */
    int compared;
    tn_tensor_observer each;
} lockstep;

const tn_value *tn_counterpart_in(const tn_program *program, const tn_value *value)
{
    const tn_value *counterpart =
        *value->name ? tn_lookup_value(program->graph, value->name) : NULL;
    return counterpart && (program->is_needed[counterpart->node->id] ||
                           counterpart->node->kind == TN_CONST)
               ? counterpart
               : NULL;
}

static tn_status hold(void *context, const tn_value *value, const tn_tensor *tensor)
{
    lockstep *l = context;
    if (!l->computed[value->id] && l->takers[value->id] > 0)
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
    const tn_value *counterpart = l->matches[value->id];
    l->matches[value->id] = NULL;
    *tensor = NULL;
    if (!counterpart)
        return TN_OK;
    if (counterpart->node->kind == TN_CONST && !l->computed[counterpart->id] &&
        counterpart->desc.constant)
        TN_TRY(hold(l, counterpart, counterpart->desc.constant));
    while (!l->computed[counterpart->id] && tn_next_node(&l->traces[TN_SECOND]))
        TN_TRY(tn_advance_trace(&l->traces[TN_SECOND], hold, l));
    *tensor = l->held[counterpart->id];
    if (--l->takers[counterpart->id] == 0)
        l->held[counterpart->id] = NULL;
    else if (*tensor)
        tn_retain(*tensor);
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
    if (value->node->graph->model->dialect != l->v->comparison->second->model->dialect &&
        value->output_count == 0)
        other = tn_in_layout_of(l->v->comparison->pool, tensor, other, l->v->criterion);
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

static tn_status run_in_lockstep(lockstep *l)
{
    const tn_verifier *v = l->v;
    tn_run_request request = tn_latest_request(v);
    tn_status status = TN_OK;
    int started = 0;
    for (; started < TN_SIDES && status == TN_OK; started++)
        status = tn_start_trace(v->arena, &v->programs[started], &request, &l->traces[started]);
    while (status == TN_OK && tn_next_node(&l->traces[TN_FIRST]))
        status = tn_advance_trace(&l->traces[TN_FIRST], check, l);
    for (int i = 0; i < v->programs[TN_SECOND].graph->value_ids; i++)
        tn_release(l->held[i]);
    for (int side = 0; side < started; side++)
        tn_stop_trace(&l->traces[side]);
    return status;
}

/* The alignment comes before the names, which other tools reuse. */
static void match_values(lockstep *l)
{
    const tn_alignment *alignment = tn_alignment_of(l->v);
    const tn_program *first = &l->v->programs[TN_FIRST];
    for (int n = 0; n < first->nodes.count; n++) {
        const tn_node *node = first->nodes.at[n];
        for (int i = 0; i < node->outputs.count; i++) {
            const tn_value *value = node->outputs.at[i],
                           *match = alignment && !value->output_count && !value->desc.constant
                                        ? alignment->twins[value->id]
                                        : NULL;
            match = match ? match : tn_counterpart_in(&l->v->programs[TN_SECOND], value);
            l->matches[value->id] = match;
            if (match)
                l->takers[match->id]++;
        }
    }
}

tn_status tn_find_divergence(const tn_verifier *v, const tn_value *output, tn_tensor_observer each,
                             const tn_value **diverging)
{
    int count = v->programs[TN_SECOND].graph->value_ids;
    lockstep l = {v,
                  .held = TN_ARRAY(v->arena, const tn_tensor *, count),
                  .computed = TN_ARRAY(v->arena, bool, count),
                  .takers = TN_ARRAY(v->arena, int, count),
                  .matches =
                      TN_ARRAY(v->arena, const tn_value *, v->programs[TN_FIRST].graph->value_ids),
                  .suspects = TN_ARRAY(v->arena, suspect, v->programs[TN_FIRST].graph->value_ids),
                  .each = each};
    match_values(&l);
    TN_TRY(run_in_lockstep(&l));
    *diverging = output && l.suspects[output->id].value ? l.suspects[output->id].value : output;
    return TN_OK;
}
