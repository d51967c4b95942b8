/* Chooses how two graphs are judged, and reports on a conversion. */
#include <math.h>
#include <stdlib.h>

#include "verify/precision/conversion.h"

/* A converter may have changed the dtypes of the inputs too. */

const tn_tensor *tn_as_floats(tn_pool *pool, const tn_tensor *tensor, tn_dtype dtype)
{
    if (dtype == tensor->dtype || !tn_dtype_in(dtype, TN_FLOATS) ||
        !tn_dtype_in(tensor->dtype, TN_FLOATS))
        return tn_retain(tensor);
    tn_tensor *cast = tn_pool_tensor(pool, dtype, tensor->shape);
    tn_tensor_read_as(tensor, 0, cast->count, dtype, cast->data);
    return cast;
}

tn_run_request tn_convert_request(const tn_conversion *c, const tn_run_request *request)
{
    tn_run_request own = *request;
    own.feeds.at = TN_DUP(c->arena, tn_named_tensor, own.feeds.at, own.feeds.count);
    for (tn_named_tensor *feed = own.feeds.at; feed < own.feeds.at + own.feeds.count; feed++) {
        const tn_value *input = tn_lookup_value(c->programs[TN_SECOND].graph, feed->name);
        feed->tensor = tn_as_floats(own.pool, feed->tensor, input ? input->desc.dtype : TN_UNTYPED);
    }
    return own;
}

void tn_release_request(const tn_run_request *request)
{
    for (int i = 0; i < request->feeds.count; i++)
        tn_release(request->feeds.at[i].tensor);
}

static tn_status load_second(const tn_runner *runner, tn_arena *arena, tn_graph *graph,
                             tn_values fetches, void **state)
{
    tn_conversion *c = *state = runner->context;
    return tn_load_program(arena, c->second, graph, fetches, &c->programs[TN_SECOND]);
}

static tn_status run_second(void *state, const tn_run_request *request, const tn_tensor **results)
{
    const tn_conversion *c = state;
    tn_run_request own = tn_convert_request(c, request);
    tn_status status = tn_run_program(&c->programs[TN_SECOND], &own, results);
    tn_release_request(&own);
    return status;
}

/* The report */

static tn_layer_error error_of(tn_arena *arena, const tn_conversion *c, int index)
{
    const tn_layer *layer = &c->layers.at[index];
    const tn_measurement *m = &c->worst[index];
    return (tn_layer_error){tn_strdup(arena, layer->name),
                            tn_strdup(arena, layer->op),
                            tn_strdup(arena, layer->node),
                            index,
                            layer->output >= 0,
                            m->accumulated.count,
                            m->accumulated.non_finite,
                            tn_deviation_of(&m->accumulated),
                            tn_deviation_of(&m->own)};
}

/* What could not be measured comes last. */
static int by_own_error(const void *a, const void *b)
{
    const tn_layer_error *x = a, *y = b;
    double p = isnan(x->own.snr) ? INFINITY : x->own.snr,
           q = isnan(y->own.snr) ? INFINITY : y->own.snr;
    return p != q ? (p > q) - (p < q) : x->order - y->order;
}

static void observe_tensor(const tn_conversion *c, const tn_layer_error *error)
{
    const tn_measurement *m = &c->worst[error->order];
    double excess = tn_excess_of(&m->accumulated, c->layers.at[error->order].whole_grain);
    if (c->each_tensor.observe)
        c->each_tensor.observe(
            c->each_tensor.observer,
            &(tn_tensor_error){error->name, error->count, m->outliers, excess, error});
}

static const tn_precision_report *report_on(tn_arena *arena, const tn_conversion *c)
{
    TN_VEC(tn_layer_error) layers = {0};
    for (int i = 0; i < c->layers.count; i++) {
        if (!c->worst[i].accumulated.is_known)
            continue;
        TN_PUSH(arena, layers, error_of(arena, c, i));
        observe_tensor(c, &TN_LAST(layers));
    }
    if (layers.count > 1)
        qsort(layers.at, (size_t)layers.count, sizeof *layers.at, by_own_error);
    tn_precision_report report = {c->name, layers.at, layers.count};
    for (const tn_layer_error *e = layers.at; e < layers.at + layers.count; e++)
        if (e->non_finite > 0 &&
            (!report.first_non_finite || e->order < report.first_non_finite->order))
            report.first_non_finite = e;
    return TN_DUP(arena, tn_precision_report, &report, 1);
}

/* Other inputs or another runtime may bring out what these did not. And each layer may be as good
 * as its precision allows, and yet little be left at the end. */
static const char *warning_on(tn_arena *arena, const tn_conversion *c)
{
    for (int i = 0; i < c->layers.count; i++) {
        const tn_layer *layer = &c->layers.at[i];
        const tn_moments *own = &c->worst[i].own;
        if (layer->output < 0 && tn_excess_of(own, layer->own_grain) > 1)
            return tn_format(arena, "on its own, '%s' (%s) %s, though the outputs do not show it",
                             layer->name, layer->op, tn_deviation_text(arena, own));
    }
    for (int i = 0; i < c->layers.count; i++) {
        const tn_layer *layer = &c->layers.at[i];
        const tn_moments *m = &c->worst[i].accumulated;
        tn_grain of_one_layer = {layer->whole_grain.of_floats, layer->whole_grain.of_codes,
                                 layer->whole_grain.quantisers > 0};
        if (layer->output >= 0 && m->is_known && tn_excess_of(m, of_one_layer) > 1)
            return tn_format(
                arena,
                "no layer is at fault, but their errors add up to %.1f dB in the output "
                "'%s'; whether that will do depends on real data",
                tn_deviation_of(m).snr, layer->name);
    }
    return NULL;
}

/* The verdict */

/* Inputs are drawn like those that the second graph was calibrated on. */
static const tn_run_options *with_calibrated_ranges(const tn_comparison *comparison)
{
    tn_run_options *options = TN_DUP(comparison->arena, tn_run_options, comparison->options, 1);
    TN_VEC(tn_input_range) ranges = {(tn_input_range *)options->ranges, options->range_count,
                                     options->range_count};
    for (int i = 0; i < comparison->second->inputs.count; i++) {
        const tn_value *input = tn_graph_input(comparison->second, i),
                       *own = tn_lookup_value(comparison->inference->model->graph, input->name);
        tn_input_range range;
        if (own && own->node->kind == TN_INPUT && !tn_input(own->node, 0) &&
            !tn_has_range(options, own) && tn_calibrated_range(input, &range))
            TN_PUSH(comparison->arena, ranges, range);
    }
    options->ranges = ranges.at;
    options->range_count = ranges.count;
    return options;
}

static tn_status verify_conversion(tn_comparison comparison, tn_conversion *c,
                                   tn_verification *verification)
{
    tn_arena *lasting = comparison.inference->model->arena;
    comparison.conversion = c;
    comparison.options = with_calibrated_ranges(&comparison);
    comparison.runners[TN_SECOND] = &(tn_runner){load_second, run_second, c, .is_foreign = true};
    comparison.site_runner = NULL;
    comparison.each_tensor = (tn_tensor_observer){0};
    TN_TRY(tn_verify_graphs(&comparison, verification));
    if (!c->worst)
        return TN_OK;
    verification->precision = report_on(lasting, c);
    if (verification->first_divergence)
        verification->first_divergence = tn_strdup(lasting, verification->first_divergence);
    if (verification->verdict == TN_PASSED && !verification->warning)
        verification->warning = warning_on(lasting, c);
    return TN_OK;
}

/* A copy that passes have changed must keep its precision, unless one was asked to lower it. */
static tn_lowering lowering_in(const tn_comparison *comparison)
{
    const tn_model *first = comparison->inference->model;
    tn_precision_mode asked = comparison->options->precision;
    tn_dtype lowered_to = comparison->second->model->lowered_to;
    if (asked != TN_SAME_PRECISION && lowered_to && lowered_to != first->lowered_to)
        return (tn_lowering){tn_dtype_name(lowered_to), true};
    if (asked == TN_SAME_PRECISION || (!asked && first->dims == comparison->second->model->dims))
        return (tn_lowering){0};
    tn_lowering found = tn_lowering_of(comparison->arena, first->graph, comparison->second);
    return asked ? (tn_lowering){found.name ? found.name : "coarser", true} : found;
}

tn_status tn_verify_precision(const tn_comparison *comparison, const tn_runner *own,
                              tn_verification *verification)
{
    tn_lowering lowering = lowering_in(comparison);
    tn_conversion c = {comparison->arena, lowering.name, own, comparison->runners[TN_SECOND]};
    if (lowering.is_throughout) {
        c.each_tensor = comparison->each_tensor;
        return verify_conversion(*comparison, &c, verification);
    }
    TN_TRY(tn_verify_graphs(comparison, verification));
    if (!lowering.name)
        return TN_OK;
    tn_verification lenient;
    TN_TRY(verify_conversion(*comparison, &c, &lenient));
    if (lenient.verdict == TN_FAILED && verification->verdict == TN_UNVERIFIED)
        *verification = lenient;
    verification->precision = lenient.precision;
    return TN_OK;
}
