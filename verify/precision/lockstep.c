/* Measures the layers. The first graph runs just far enough ahead to have each tensor when the
 * second one does, so that little more than their live tensors is held. */
#include "verify/precision/conversion.h"
#include "verify/trace.h"

/* Whose own results are kept, to see what they do to the outputs. */
enum { MOST_SUSPECTS = 8 };

typedef struct lockstep {
    const tn_conversion *conversion;
    tn_measurement *measurements;
    bool is_own, clips;
    tn_pool *pool;
    tn_trace traces[TN_SIDES];
    int *layer_of;          /* By the second graph's value id; one more than the index. */
    bool *is_spoilt;        /* The same: it follows from a result that could not be put back. */
    const tn_tensor **held; /* By the first graph's, as are: */
    int *readers;           /* The layers that are still to come. */
    bool *is_computed;
    const tn_coding **codes; /* Those that later layers read it in; or NULL. */
    TN_VEC(int) suspects;
} lockstep;

static tn_status hold(void *context, const tn_value *value, const tn_tensor *tensor)
{
    lockstep *l = context;
    if (l->clips && l->codes[value->id] && tn_is_sole_reference(tensor)) {
        const tn_tensor *clipped = tn_clipped(l->pool, tensor, *l->codes[value->id]);
        if (clipped != tensor)
            tn_overwrite((tn_coded_tensor){tensor}, (tn_coded_tensor){clipped});
        tn_release(clipped);
    }
    if (l->readers[value->id] > 0 && !l->is_computed[value->id])
        l->held[value->id] = tn_retain(tensor);
    l->is_computed[value->id] = true;
    return TN_OK;
}

static double own_excess(const lockstep *l, int index)
{
    return tn_excess_of(&l->measurements[index].own, l->conversion->layers.at[index].own_grain);
}

/* The mildest makes room. */
static void keep_if_suspect(lockstep *l, int index, const tn_tensor *result)
{
    int *place = NULL;
    if (own_excess(l, index) <= 1)
        return;
    if (l->suspects.count < MOST_SUSPECTS) {
        TN_PUSH(l->conversion->arena, l->suspects, index);
        place = &TN_LAST(l->suspects);
    } else {
        for (int *other = l->suspects.at; other < l->suspects.at + MOST_SUSPECTS; other++)
            place = own_excess(l, *other) < own_excess(l, place ? *place : index) ? other : place;
    }
    if (!place)
        return;
    tn_release(l->measurements[*place].own_result);
    l->measurements[*place].own_result = NULL;
    tn_tensor *copy = tn_pool_tensor(l->pool, result->dtype, result->shape);
    tn_tensor_read(result, 0, result->count, copy->data);
    l->measurements[ *place = index].own_result = copy;
}

/* With a new reference. */
static tn_coded_tensor within(const lockstep *l, tn_coded_tensor t, tn_coding range)
{
    t.tensor = l->clips ? tn_clipped(l->pool, t.tensor, range) : tn_retain(t.tensor);
    return t;
}

/* A view shares the elements of an operand, which have been put back already. */
static void measure_own(lockstep *l, int index, tn_coded_tensor a, tn_coded_tensor b)
{
    const tn_value *value = l->conversion->layers.at[index].values[TN_SECOND];
    tn_coded_tensor expected = within(l, a, b.coding), actual = within(l, b, a.coding);
    tn_moments moments = tn_moments_of(expected, actual);
    bool is_same = moments.is_known && moments.unequal == 0 && expected.tensor == a.tensor &&
                   actual.tensor == b.tensor;
    tn_release(expected.tensor);
    tn_release(actual.tensor);
    if (!l->is_spoilt[value->id]) {
        l->measurements[index].own = moments;
        keep_if_suspect(l, index, b.tensor);
    }
    if (is_same)
        l->is_spoilt[value->id] = false;
    else if (moments.is_known && tn_is_sole_reference(b.tensor))
        l->is_spoilt[value->id] = !tn_overwrite(b, a);
    else
        l->is_spoilt[value->id] |= !moments.is_known && !tn_dtype_in(b.tensor->dtype, TN_HANDLES);
}

static void measure_accumulated(lockstep *l, int index, tn_coded_tensor a, tn_coded_tensor b)
{
    tn_measurement *m = &l->measurements[index];
    if (!m->accumulated.is_known) /* An output's is from a run that fetched nothing else. */
        m->accumulated = tn_moments_of(a, b);
    if (m->accumulated.is_known && l->conversion->each_tensor.observe)
        m->outliers =
            tn_count_outliers(a, b, tn_allowed_error(l->conversion->layers.at[index].whole_grain));
}

static tn_status measure(void *context, const tn_value *value, const tn_tensor *tensor)
{
    lockstep *l = context;
    for (int i = 0; i < value->node->inputs.count + value->node->captures.count; i++)
        if (tn_edge(value->node, i)->value)
            l->is_spoilt[value->id] |= l->is_spoilt[tn_edge(value->node, i)->value->id];
    int index = l->layer_of[value->id] - 1;
    if (index < 0)
        return TN_OK;
    l->layer_of[value->id] = 0;
    const tn_layer *layer = &l->conversion->layers.at[index];
    int id = layer->values[TN_FIRST]->id;
    while (!l->is_computed[id] && tn_next_node(&l->traces[TN_FIRST]))
        TN_TRY(tn_advance_trace(&l->traces[TN_FIRST], hold, l));
    if (l->held[id])
        (l->is_own ? measure_own : measure_accumulated)(
            l, index, (tn_coded_tensor){l->held[id], layer->codings[TN_FIRST]},
            (tn_coded_tensor){tensor, layer->codings[TN_SECOND]});
    if (--l->readers[id] == 0) {
        tn_release(l->held[id]);
        l->held[id] = NULL;
    }
    return TN_OK;
}

static tn_status run_in_lockstep(lockstep l, const tn_program programs[TN_SIDES],
                                 const tn_run_request requests[TN_SIDES])
{
    tn_arena *arena = tn_arena_new(l.conversion->arena);
    int counts[] = {programs[TN_FIRST].graph->value_ids, programs[TN_SECOND].graph->value_ids};
    l.pool = requests[TN_SECOND].pool;
    l.layer_of = TN_ARRAY(arena, int, counts[TN_SECOND]);
    l.is_spoilt = TN_ARRAY(arena, bool, counts[TN_SECOND]);
    l.held = TN_ARRAY(arena, const tn_tensor *, counts[TN_FIRST]);
    l.readers = TN_ARRAY(arena, int, counts[TN_FIRST]);
    l.is_computed = TN_ARRAY(arena, bool, counts[TN_FIRST]);
    l.codes = TN_ARRAY(arena, const tn_coding *, counts[TN_FIRST]);
    for (int i = 0; i < l.conversion->layers.count; i++) {
        const tn_layer *layer = &l.conversion->layers.at[i];
        l.layer_of[layer->values[TN_SECOND]->id] = i + 1;
        l.readers[layer->values[TN_FIRST]->id]++;
        if (layer->codings[TN_SECOND].scale != 0)
            l.codes[layer->values[TN_FIRST]->id] = &layer->codings[TN_SECOND];
    }

    tn_status status = TN_OK;
    int started = 0;
    for (; started < TN_SIDES && status == TN_OK; started++)
        status = tn_start_trace(arena, &programs[started], &requests[started], &l.traces[started]);
    while (status == TN_OK && tn_next_node(&l.traces[TN_SECOND]))
        status = tn_advance_trace(&l.traces[TN_SECOND], measure, &l);
    for (int i = 0; i < counts[TN_FIRST]; i++)
        tn_release(l.held[i]);
    for (int side = 0; side < started; side++)
        tn_stop_trace(&l.traces[side]);
    tn_arena_free(arena);
    return status == TN_INVALID || status == TN_UNSUPPORTED ? TN_OK : status;
}

tn_status tn_measure_accumulated(const tn_conversion *c, const tn_run_request requests[TN_SIDES],
                                 tn_measurement *measurements)
{
    return run_in_lockstep((lockstep){c, measurements}, c->programs, requests);
}

tn_status tn_measure_own(const tn_conversion *c, const tn_run_request requests[TN_SIDES],
                         bool is_drawn, tn_measurement *measurements)
{
    return c->runs_on_own
               ? run_in_lockstep((lockstep){c, measurements, .is_own = true, .clips = is_drawn},
                                 c->on_own, requests)
               : TN_OK;
}

typedef struct injection {
    const tn_layer *layer;
    const tn_tensor *result;
} injection;

static tn_status inject(void *context, const tn_value *value, const tn_tensor *tensor)
{
    const injection *in = context;
    if (value != in->layer->values[TN_FIRST])
        return TN_OK;
    if (!tn_is_sole_reference(tensor))
        return tn_fail(TN_UNSUPPORTED, "'%s' shares its elements", value->name);
    tn_overwrite((tn_coded_tensor){tensor, in->layer->codings[TN_FIRST]},
                 (tn_coded_tensor){in->result, in->layer->codings[TN_SECOND]});
    return TN_OK;
}

tn_status tn_run_with_result(const tn_conversion *c, const tn_run_request *request,
                             const tn_layer *layer, const tn_tensor *result,
                             const tn_tensor **outputs)
{
    return c->own->run_perturbed(c->on_own[TN_FIRST].state, request, inject,
                                 &(injection){layer, result}, outputs);
}
