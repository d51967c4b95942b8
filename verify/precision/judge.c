/* The verdict on a conversion, for one input set.
 *
 * Its outputs are off in any case, and in a deep quantised graph by as much as many a fault would
 * put them. So the layers are judged, each on the first graph's operands. One that is further off
 * than its own precision explains is at fault, if that error alone spoils an output. */
#include <math.h>

#include "verify/perturb.h"
#include "verify/precision/conversion.h"
#include "verify/verifier.h"

/* How many times the allowance of floats their errors may add up to, with no layer at fault. */
enum { MOST_ACCUMULATED = 10 };
/* A quantised layer may be far off, but only this part of as much may come through from it alone.
 */
enum { SHARE_OF_ONE_LAYER = 3 };

typedef struct trial {
    tn_verifier *v;
    tn_conversion *c;
    tn_run_request requests[TN_SIDES];
    const tn_tensor **const *results; /* By side. */
    tn_measurement *measurements;
} trial;

static tn_moments moments_at(const trial *t, const tn_layer *output, const tn_tensor *actual,
                             int side)
{
    return tn_moments_of(
        (tn_coded_tensor){t->results[TN_FIRST][output->output], output->codings[TN_FIRST]},
        (tn_coded_tensor){actual, output->codings[side]});
}

/* An output of a few elements may be near 0 by chance, and then has the rounding of what cancelled.
 * That shows when the first graph's floats move by as much as the second one rounds them. */
static bool is_cancellation(const trial *t, int output)
{
    enum { FEW = 4, RUNS = 4, TIMES_MOVED = 4 };
    const tn_layer *layer = &t->c->layers.at[output];
    const tn_moments *m = &t->measurements[output].accumulated;
    if (!m->is_known || m->count > FEW || m->is_discrete || m->non_finite > 0 || !t->c->runs_on_own)
        return false;
    double rounding = fmax(layer->whole_grain.of_floats / 20, layer->whole_grain.of_codes / 40),
           moved = 0;
    for (int run = 0; run < RUNS; run++) {
        tn_perturbation p = {(uint64_t)run, 1, TN_EXACT_MASKS, rounding};
        const tn_tensor *result = tn_run_perturbed(t->v->arena, &t->c->on_own[TN_FIRST],
                                                   t->requests[TN_FIRST], p, layer->output);
        moved = result ? fmax(moved, moments_at(t, layer, result, TN_FIRST).noise) : moved;
        tn_release(result);
    }
    return sqrt(m->noise) <= TIMES_MOVED * sqrt(moved);
}

/* Blame */

/* An output that the layer's own error spoils in the first graph, by the layer's own measure, and
 * that the second graph has about as wrong; or -1. A name may have gone to another tensor, and then
 * the second graph makes up for that. */
static int spoilt_output(const trial *t, int suspect)
{
    const tn_layer *layers = t->c->layers.at, *layer = &layers[suspect];
    const tn_program *program = &t->c->on_own[TN_FIRST];
    const tn_tensor **outputs = TN_ARRAY(t->v->arena, const tn_tensor *, program->fetches.count);
    bool ran = tn_run_with_result(t->c, &t->requests[TN_FIRST], layer,
                                  t->measurements[suspect].own_result, outputs) == TN_OK;
    tn_grain measure = {layer->own_grain.of_floats, layer->own_grain.of_codes / SHARE_OF_ONE_LAYER,
                        layer->own_grain.quantisers};
    int spoilt = -1;
    for (int i = 0; i < t->c->layers.count && spoilt < 0; i++) {
        if (layers[i].output < 0)
            continue;
        tn_moments alone = ran ? moments_at(t, &layers[i], outputs[layers[i].output], TN_FIRST)
                               : t->measurements[suspect].own;
        double effect = tn_excess_of(&alone, measure),
               actual = tn_excess_of(&t->measurements[i].accumulated, measure);
        bool is_spoilt = alone.is_discrete
                             ? alone.unequal > 0 && t->measurements[i].accumulated.unequal > 0
                             : effect > 1 && actual > 1 && (isinf(effect) || actual >= effect / 2);
        spoilt = is_spoilt && !is_cancellation(t, i) ? i : -1;
    }
    if (ran)
        tn_release_results(program, outputs);
    return spoilt;
}

/* The earliest; or -1. */
static int find_culprit(const trial *t, int *output)
{
    for (int i = 0; i < t->c->layers.count; i++)
        if (t->measurements[i].own_result && (*output = spoilt_output(t, i)) >= 0)
            return i;
    return -1;
}

/* Outputs */

/* With a given tolerance, and for what are no numbers, as in any comparison. */
static tn_difference compare_plainly(const trial *t, const tn_layer *layer, const char **text)
{
    tn_tolerance tolerance = t->v->comparison->tolerance;
    const tn_tensor *expected = t->results[TN_FIRST][layer->output],
                    *actual = tn_as_floats(t->v->comparison->pool,
                                           t->results[TN_SECOND][layer->output], expected->dtype);
    if (!tolerance.has_rtol)
        tolerance.rtol = tn_allowed_error(layer->whole_grain);
    tolerance.has_rtol = true;
    tn_difference d = tn_compare(expected, actual, tolerance);
    *text = tn_differs(&d) ? tn_format(t->v->arena, "differs: %s",
                                       tn_difference_text(t->v->arena, expected, actual, &d))
                           : NULL;
    tn_release(actual);
    return d;
}

static bool has_given_tolerance(const trial *t)
{
    return t->v->comparison->tolerance.has_rtol || t->v->comparison->tolerance.has_atol;
}

/* As a share of what fails it even with no layer at fault. */
static double output_excess(const trial *t, int index, const char **text)
{
    const tn_layer *layer = &t->c->layers.at[index];
    const tn_moments *m = &t->measurements[index].accumulated;
    if (has_given_tolerance(t) || !m->is_known) {
        tn_difference d = compare_plainly(t, layer, text);
        return d.other_type ? INFINITY : d.error;
    }
    tn_grain grain = layer->whole_grain;
    grain.of_floats *= grain.of_floats > tn_default_rtol(TN_FLOAT32) ? MOST_ACCUMULATED : 1;
    grain.of_codes = grain.quantisers ? 1 : 0;
    *text = tn_deviation_text(t->v->arena, m);
    double excess = tn_excess_of(m, grain);
    return excess > 1 && is_cancellation(t, index) ? 1 : excess;
}

static void note_coverage(const trial *t, const tn_layer *output, const tn_moments *m)
{
    bool has_elements = t->results[TN_FIRST][output->output]->count > 0;
    t->v->is_filled[output->output] |= has_elements;
    t->v->saw_reals |= has_elements && !m->is_discrete;
    t->v->saw_variety |= has_elements;
}

/* A size that the data decide, as of a NonZero or an NMS, may change with a last bit. */
static bool has_chosen_size(const trial *t, const tn_layer *layer)
{
    const tn_tensor *expected = t->results[TN_FIRST][layer->output],
                    *actual = t->results[TN_SECOND][layer->output];
    tn_shape shape = layer->values[TN_FIRST]->desc.shape;
    for (int i = 0; i < shape.rank && actual->shape.rank == shape.rank; i++)
        if (tn_expr_of(shape.dims[i]) && tn_expr_of(shape.dims[i])->inner_symbol &&
            expected->shape.dims[i] != actual->shape.dims[i])
            return true;
    return false;
}

static void blame(const trial *t, int output, const char *text, int culprit)
{
    const tn_layer *layers = t->c->layers.at;
    const char *cause = "";
    if (culprit >= 0)
        cause = tn_format(t->v->arena, "; even on the first model's operands, '%s' (%s) %s",
                          layers[culprit].name, layers[culprit].op,
                          tn_deviation_text(t->v->arena, &t->measurements[culprit].own));
    t->v->result->first_divergence = culprit >= 0 ? layers[culprit].name : NULL;
    tn_set_error("the output '%s' %s%s", layers[output].name, text, cause);
}

static tn_finding judge(const trial *t, double *excess)
{
    const char *worst_text = NULL;
    int worst = -1, spoilt = -1;
    for (int i = 0; i < t->c->layers.count; i++) {
        const tn_layer *layer = &t->c->layers.at[i];
        const char *text;
        if (layer->output < 0)
            continue;
        tn_moments *m = &t->measurements[i].accumulated;
        *m = moments_at(t, layer, t->results[TN_SECOND][layer->output], TN_SECOND);
        note_coverage(t, layer, m);
        double own = output_excess(t, i, &text);
        if (worst < 0 || own > *excess) {
            *excess = own;
            worst = i;
            worst_text = text;
        }
    }
    t->v->result->largest_error = fmax(t->v->result->largest_error, *excess);
    int culprit = *excess > 1 || !has_given_tolerance(t) ? find_culprit(t, &spoilt) : -1;
    if (*excess > 1)
        blame(t, worst, worst_text, culprit);
    else if (culprit >= 0)
        blame(t, spoilt, tn_deviation_text(t->v->arena, &t->measurements[spoilt].accumulated),
              culprit);
    if (culprit < 0 && *excess > 1 && has_chosen_size(t, &t->c->layers.at[worst])) {
        tn_set_error("%s, but its size depends on numbers that are rounded", tn_error());
        return TN_CANNOT_RUN;
    }
    return culprit >= 0 || *excess > 1 ? TN_DIFFER : TN_AGREE;
}

/* Running */

static tn_status prepare(tn_conversion *c, const tn_verifier *v)
{
    const tn_run_options *options = v->comparison->options;
    c->programs[TN_FIRST] = v->programs[TN_FIRST];
    c->layers = tn_match_layers(c->arena, c->programs);
    tn_status status = TN_OK;
    for (int side = 0; side < TN_SIDES && status == TN_OK; side++) {
        const tn_program *given = &c->programs[side];
        if (given->runner->is_foreign || options->device || options->second_device)
            status =
                tn_load_program(c->arena, c->own, given->graph, given->fetches, &c->on_own[side]);
        else
            c->on_own[side] = *given;
    }
    c->runs_on_own = status == TN_OK;
    return status == TN_UNSUPPORTED ? TN_OK : status;
}

static bool is_all_nan(const trial *t)
{
    bool has_nan = false, has_numbers = false;
    for (int i = 0; i < t->v->outputs.count; i++) {
        const tn_tensor *result = t->results[TN_FIRST][i];
        bool is_nan = tn_compare(result, result, (tn_tolerance){true, true}).all_nan;
        has_nan |= is_nan;
        has_numbers |= !is_nan && result->count > 0;
    }
    return has_nan && !has_numbers;
}

static tn_status run_trial(trial *t, tn_finding *finding)
{
    tn_conversion *c = t->c;
    if (is_all_nan(t)) {
        tn_set_error("the outputs are all NaN");
        *finding = TN_ALL_NAN;
        return TN_OK;
    }
    TN_TRY(c->layers.count ? TN_OK : prepare(c, t->v));
    t->measurements = TN_ARRAY(c->arena, tn_measurement, c->layers.count);
    TN_TRY(tn_measure_own(c, t->requests, t->v->latest.is_generated, t->measurements));
    double excess = 0;
    *finding = judge(t, &excess);
    t->v->result->samples++;
    if (c->worst && excess <= 2 * c->worst_excess && *finding != TN_DIFFER)
        return TN_OK;
    c->worst = t->measurements;
    c->worst_excess = excess;
    const char *reason = tn_strdup(c->arena, tn_error());
    TN_TRY(tn_measure_accumulated(c, t->requests, t->measurements));
    tn_set_error("%s", reason);
    return TN_OK;
}

tn_status tn_judge_conversion(tn_verifier *v, const tn_tensor **const results[TN_SIDES],
                              tn_finding *finding)
{
    tn_conversion *c = v->comparison->conversion;
    tn_run_request request = tn_latest_request(v);
    trial t = {v, c, {request, tn_convert_request(c, &request)}, results};
    tn_status status = run_trial(&t, finding);
    for (int i = 0; t.measurements && i < c->layers.count; i++)
        tn_release(t.measurements[i].own_result);
    tn_release_request(&t.requests[TN_SECOND]);
    return status;
}
