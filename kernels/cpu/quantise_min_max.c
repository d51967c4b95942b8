/* TensorFlow's min-max quantisation, in which a tensor of integers travels with the real min and
 * max that it spans: QuantizeV2, Dequantize, Requantize and FakeQuant. */
#include "kernels/cpu/quantise_min_max.h"
#include "infer/shape_rules.h"

tn_status tn_read_range(tn_job *job, int index, tn_interval *range)
{
    if (job->in[index]->count != 1 || job->in[index + 1]->count != 1)
        return tn_fail(TN_INVALID, "the ends of a range must be scalars");
    *range = (tn_interval){(float)tn_tensor_real(job->in[index], 0),
                           (float)tn_tensor_real(job->in[index + 1], 0)};
    return TN_OK;
}

static void set_range(tn_job *job, int index, tn_interval range)
{
    *(float *)tn_result_as(job, index, TN_FLOAT32) = range.low;
    *(float *)tn_result_as(job, index + 1, TN_FLOAT32) = range.high;
}

void tn_set_product_range(tn_job *job, const tn_interval ranges[2])
{
    tn_interval codes = tn_quantised_range(job, tn_result_dtype(job, 0)),
                factors[] = {tn_quantised_range(job, job->in[0]->dtype),
                             tn_quantised_range(job, job->in[1]->dtype)};
    float step = tn_product_scale(ranges, factors);
    set_range(job, 1, (tn_interval){step * codes.low, step * codes.high});
}

static tn_status run_quantise(tn_job *job)
{
    tn_min_max_mode mode = tn_min_max_mode_of(job, tn_result_dtype(job, 0));
    tn_interval given;
    TN_TRY(tn_read_range(job, 1, &given));
    if (given.high < given.low)
        return tn_fail(TN_INVALID, "the range ends below its start");
    tn_quantiser quantiser = tn_quantiser_for(&mode, given);
    const float *x = tn_input_as(job, 0, TN_FLOAT32);
    float *y = tn_result_as(job, 0, TN_FLOAT32);
    for (int64_t i = 0; i < job->in[0]->count; i++)
        y[i] = tn_quantise_min_max(&mode, quantiser, x[i]);
    set_range(job, 1, quantiser.range);
    return TN_OK;
}

static tn_status run_dequantise(tn_job *job)
{
    tn_min_max_mode mode = tn_min_max_mode_of(job, job->in[0]->dtype);
    tn_interval range;
    TN_TRY(tn_read_range(job, 1, &range));
    tn_dequantiser d = tn_dequantiser_for(&mode, range);
    const float *x = tn_input_as(job, 0, TN_FLOAT32);
    float *y = tn_result_as(job, 0, TN_FLOAT32);
    for (int64_t i = 0; i < job->in[0]->count; i++)
        y[i] = (x[i] - d.origin) * d.step + d.offset;
    return TN_OK;
}

static tn_status run_requantisation_range(tn_job *job)
{
    tn_interval range;
    TN_TRY(tn_read_range(job, 1, &range));
    const double *x = tn_input_as(job, 0, TN_FLOAT64);
    double lowest = INT32_MAX, highest = INT32_MIN;
    for (int64_t i = 0; i < job->in[0]->count; i++) {
        lowest = fmin(lowest, x[i]);
        highest = fmax(highest, x[i]);
    }
    tn_interval codes = tn_quantised_range(job, job->in[0]->dtype);
    int size = tn_dtype_info(job->in[0]->dtype)->size;
    set_range(job, 0,
              (tn_interval){fminf(0, tn_dequantise_min_first(lowest, range, codes, size)),
                            tn_dequantise_min_first(highest, range, codes, size)});
    return TN_OK;
}

static tn_status run_requantise(tn_job *job)
{
    if (job->in[0]->dtype != TN_QINT32 || tn_result_dtype(job, 0) != TN_QUINT8)
        return tn_fail(TN_UNSUPPORTED, "tenon requantises only qint32 to quint8");
    tn_interval from, to;
    TN_TRY(tn_read_range(job, 1, &from));
    TN_TRY(tn_read_range(job, 3, &to));
    if (to.low > 0 || to.high < to.low)
        return tn_fail(TN_INVALID,
                       "the requested range must start at or below 0, and not end below its start");
    tn_requantiser requantiser = tn_requantiser_for(from, to);
    const int32_t *x = tn_tensor_data(job->in[0]);
    uint8_t *y = tn_result_as(job, 0, TN_UNTYPED);
    for (int64_t i = 0; i < job->in[0]->count; i++)
        y[i] = tn_requantise(requantiser, x[i]);
    set_range(job, 1, to);
    return TN_OK;
}

/* QuantizedReshape, QuantizedRelu and QuantizedRelu6, which pass the min and max on. */
static tn_status run_ranged_op(tn_job *job)
{
    const tn_coded_params *p = job->params;
    const tn_tensor *x = job->in[0];
    tn_interval range;
    TN_TRY(tn_read_range(job, p->range, &range));
    set_range(job, 1, range);
    if (p->kind == TN_RESHAPE) {
        tn_result_view(job, 0, x);
        return TN_OK;
    }
    tn_interval kept = tn_relu_range(range, tn_quantised_range(job, x->dtype), tn_relu_bound(p));
    const double *given = tn_input_as(job, 0, TN_FLOAT64);
    double *y = tn_result_as(job, 0, TN_FLOAT64);
    for (int64_t i = 0; i < x->count; i++)
        y[i] = fmin(fmax(given[i], kept.low), kept.high);
    return TN_OK;
}

/* FakeQuant: dequantise(quantise(x)), in a range that is nudged until 0 is exactly a code. */
static float fake_quantise(const tn_range_params *p, float x, tn_interval range)
{
    if (range.low == 0 && range.high == 0)
        return 0;
    tn_interval codes = {p->narrow ? 1 : 0, ldexpf(1, p->bits) - 1};
    float step = tn_width(range) / tn_width(codes),
          zero = roundf(tn_saturate(codes.low - range.low / step, codes));
    tn_interval moved = {(codes.low - zero) * step, (codes.high - zero) * step};
    float above = tn_saturate(x, moved) - moved.low,
          steps = p->divides ? above / step : above * (tn_width(codes) / tn_width(range));
    return isnan(x) ? x : floorf(steps + (codes.low - zero) + 0.5F) * step;
}

/* QuantizeAndDequantize: the same with a zero point of 0, in a range that is widened to suit. */
static float fake_quantise_symmetric(const tn_range_params *p, float x, tn_interval range)
{
    float count = ldexpf(1, p->bits - p->is_signed);
    tn_interval codes = {p->is_signed ? (float)p->narrow - count : 0, count - 1};
    float from_low = tn_inverse_scale_for(codes.low, range.low),
          from_high = tn_inverse_scale_for(codes.high, range.high);
    float step = from_low < from_high ? range.low / codes.low : range.high / codes.high;
    if (!p->finds_range && !isnan(x))
        x = tn_saturate(x, (tn_interval){codes.low * step, codes.high * step});
    x *= fminf(from_low, from_high);
    return (p->ties_to_even ? rintf(x) : floorf(x + 0.5F)) * step;
}

static void find_ranges(tn_interval *ranges, const float *x, tn_fibres f)
{
    for (int64_t k = 0; k < f.length; k++)
        ranges[k] = (tn_interval){INFINITY, -INFINITY};
    for (int64_t i = 0; i < f.outer * f.length * f.inner; i++) {
        tn_interval *range = &ranges[i / f.inner % f.length];
        *range = (tn_interval){fminf(range->low, x[i]), fmaxf(range->high, x[i])};
    }
}

static tn_status read_ranges(tn_job *job, tn_interval *ranges, int64_t count)
{
    const tn_range_params *p = job->params;
    if (job->in_count == 1) {
        *ranges = (tn_interval){p->low, p->high};
        return TN_OK;
    }
    if (job->in[1]->count != count || job->in[2]->count != count)
        return tn_fail(TN_INVALID, "there must be one range, or one for each channel");
    const float *lows = tn_input_as(job, 1, TN_FLOAT32), *highs = tn_input_as(job, 2, TN_FLOAT32);
    for (int64_t k = 0; k < count; k++)
        ranges[k] = (tn_interval){lows[k], highs[k]};
    return TN_OK;
}

static tn_status run_fake_quantise(tn_job *job)
{
    const tn_range_params *p = job->params;
    const tn_tensor *given = job->in[0];
    tn_fibres f = {1, 1, given->count};
    if (p->mode == TN_SCALED ? p->axis != -1 : job->in_count > 1 && job->in[1]->count != 1) {
        tn_dim axis = p->axis;
        TN_TRY(tn_resolve_axis(&axis, given->shape.rank));
        f = tn_fibres_of(given->shape, axis, axis + 1);
    }
    const float *x = tn_input_as(job, 0, TN_FLOAT32);
    tn_interval *ranges = tn_temporary(job, TN_FLOAT32, 2 * f.length);
    if (p->finds_range)
        find_ranges(ranges, x, f);
    else
        TN_TRY(read_ranges(job, ranges, f.length));
    float *y = tn_result_as(job, 0, TN_FLOAT32);
    for (int64_t i = 0; i < given->count; i++)
        y[i] = (p->mode == TN_SCALED ? fake_quantise_symmetric
                                     : fake_quantise)(p, x[i], ranges[i / f.inner % f.length]);
    return TN_OK;
}

const tn_kernel_spec tn_min_max_kernels[] = {
    {TN_FAKE_QUANTISE, run_fake_quantise},
    {TN_RANGED_DEQUANTISE, run_dequantise},
    {TN_RANGED_OP, run_ranged_op},
    {TN_RANGED_QUANTISE, run_quantise},
    {TN_REQUANTISATION_RANGE, run_requantisation_range},
    {TN_REQUANTISE, run_requantise},
    {0},
};
