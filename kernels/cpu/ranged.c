/* Quantisation by a range, whose ends travel beside the codes. */
#include <float.h>

#include "infer/shape_rules.h"
#include "kernels/cpu/codes.h"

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

static float width(tn_interval interval)
{
    return interval.high - interval.low;
}

float tn_code_in_range(float x, tn_interval range, tn_dtype dtype)
{
    tn_interval codes = tn_codes_of(dtype);
    double density = width(range) == 0 ? 0 : (double)width(codes) / width(range);
    return (float)(round(x * density) - round(range.low * density) + codes.low);
}

/* The inverse: the low end is moved so that 0 has a code. */
static float value_in_range(double code, tn_interval range, tn_dtype dtype)
{
    if (width(range) == 0)
        return range.low;
    double step = width(range) / (ldexp(1, 8 * tn_dtype_info(dtype)->size) - 1);
    float low = roundf(range.low / (float)step) * (float)step;
    return (float)(low + (code - tn_codes_of(dtype).low) * step);
}

void tn_set_product_range(tn_job *job, const tn_interval ranges[2])
{
    tn_interval codes = tn_codes_of(tn_result_dtype(job, 0));
    float step = 1;
    for (int i = 0; i < 2; i++)
        step *= width(ranges[i]) / width(tn_codes_of(job->in[i]->dtype));
    set_range(job, 1, (tn_interval){step * codes.low, step * codes.high});
}

/* The most codes for each unit with which an end of the range still fits. */
static float density_for(float code, float end)
{
    return code * end > 0 ? code / end : FLT_MAX;
}

static float quantise(const tn_range_params *p, float x, tn_interval range, float density,
                      tn_interval codes)
{
    if (p->mode == TN_MIN_FIRST)
        return roundf(x * density) - (roundf(range.low * density) - codes.low);
    x = tn_confine(x, range);
    if (p->mode == TN_SCALED)
        return p->ties_to_even ? rintf(x * density) : roundf(x * density);
    return roundf(fmaf(x - range.low, density, codes.low));
}

static tn_status run_quantise(tn_job *job)
{
    const tn_range_params *p = job->params;
    tn_interval given, codes = tn_codes_of(tn_result_dtype(job, 0));
    TN_TRY(tn_read_range(job, 1, &given));
    if (given.high < given.low)
        return tn_fail(TN_INVALID, "the range ends below its start");
    float least = fmaxf(1, fmaxf(fabsf(given.low), fabsf(given.high))) * p->least_width;
    tn_interval range = {fminf(given.low, 0)};
    range.high = fmaxf(0, fmaxf(given.high, range.low + least));
    float density = width(codes) / width(range);
    if (p->mode == TN_SCALED) {
        codes.low += p->narrow ? 1 : 0;
        density = fminf(density_for(codes.low, range.low), density_for(codes.high, range.high));
        range = (tn_interval){codes.low / density, codes.high / density};
    }

    codes = tn_codes_of(tn_result_dtype(job, 0));
    codes.high = fminf(codes.high, nextafterf(0x1p31F, 0)); /* The float must fit in 32 bits. */
    const float *x = tn_input_as(job, 0, TN_FLOAT32);
    float *y = tn_result_as(job, 0, TN_FLOAT32);
    for (int64_t i = 0; i < job->in[0]->count; i++)
        y[i] = tn_confine(quantise(p, x[i], range, density, codes), codes);
    set_range(job, 1, range);
    return TN_OK;
}

static tn_status run_dequantise(tn_job *job)
{
    const tn_range_params *p = job->params;
    tn_interval range, codes = tn_codes_of(job->in[0]->dtype);
    TN_TRY(tn_read_range(job, 1, &range));
    float step = width(range) / width(codes), offset = range.low, origin = codes.low;
    if (p->mode == TN_MIN_FIRST && step != 0)
        offset = roundf(range.low / step) * step;
    if (p->mode == TN_SCALED) {
        step = range.high / codes.high;
        if (codes.low < 0)
            step = fmaxf(step, range.low / (p->narrow ? codes.low + 1 : codes.low));
        offset = origin = 0;
    }
    const float *x = tn_input_as(job, 0, TN_FLOAT32);
    float *y = tn_result_as(job, 0, TN_FLOAT32);
    for (int64_t i = 0; i < job->in[0]->count; i++)
        y[i] = (x[i] - origin) * step + offset;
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
    tn_dtype dtype = job->in[0]->dtype;
    set_range(job, 0,
              (tn_interval){fminf(0, value_in_range(lowest, range, dtype)),
                            value_in_range(highest, range, dtype)});
    return TN_OK;
}

/* From 32 bits to 8, in fixed point with 16 bits of fraction. */
static tn_status run_requantise(tn_job *job)
{
    if (job->in[0]->dtype != TN_QINT32 || tn_result_dtype(job, 0) != TN_QUINT8)
        return tn_fail(TN_UNSUPPORTED, "tenon requantises only qint32 to quint8");
    tn_interval from, to, codes = tn_codes_of(TN_QUINT8);
    TN_TRY(tn_read_range(job, 1, &from));
    TN_TRY(tn_read_range(job, 3, &to));
    if (to.low > 0 || to.high < to.low)
        return tn_fail(TN_INVALID,
                       "the requested range must start at or below 0, and not end below its start");
    double density = width(to) == 0 ? 0 : 0x1p16 * codes.high / width(to);
    double factor = trunc(density * width(from)) * 0x1p-32,
           offset = trunc(density * (from.low + from.high) / 2) - trunc(density * to.low) + 0x1p15;
    const int32_t *x = tn_tensor_data(job->in[0]);
    uint8_t *y = tn_result_as(job, 0, TN_UNTYPED);
    for (int64_t i = 0; i < job->in[0]->count; i++)
        y[i] = (uint8_t)tn_confine((float)floor((floor(x[i] * factor) + offset) * 0x1p-16), codes);
    set_range(job, 1, to);
    return TN_OK;
}

/* A reshape, or an activation that only confines its input. The range stays. */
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
    tn_interval codes = tn_codes_of(x->dtype),
                kept = {tn_confine(tn_code_in_range(0, range, x->dtype), codes), codes.high};
    if (p->kind == TN_CLAMP)
        kept.high = tn_confine(
            tn_code_in_range(((const tn_unary_params *)p->params)->beta, range, x->dtype), codes);
    const double *given = tn_input_as(job, 0, TN_FLOAT64);
    double *y = tn_result_as(job, 0, TN_FLOAT64);
    for (int64_t i = 0; i < x->count; i++)
        y[i] = fmin(fmax(given[i], kept.low), kept.high);
    return TN_OK;
}

/* Rounds to the nearest code and back, in a range that is moved until 0 has one. */
static float round_trip(const tn_range_params *p, float x, tn_interval range)
{
    if (range.low == 0 && range.high == 0)
        return 0;
    tn_interval codes = {p->narrow ? 1 : 0, ldexpf(1, p->bits) - 1};
    float step = width(range) / width(codes),
          zero = roundf(tn_confine(codes.low - range.low / step, codes));
    tn_interval moved = {(codes.low - zero) * step, (codes.high - zero) * step};
    float above = tn_confine(x, moved) - moved.low,
          steps = p->divides ? above / step : above * (width(codes) / width(range));
    return isnan(x) ? x : floorf(steps + (codes.low - zero) + 0.5F) * step;
}

/* The same with 0 as the code of 0, in a range that is widened at one end to suit. */
static float scaled_round_trip(const tn_range_params *p, float x, tn_interval range)
{
    float count = ldexpf(1, p->bits - p->is_signed);
    tn_interval codes = {p->is_signed ? (float)p->narrow - count : 0, count - 1};
    float from_low = density_for(codes.low, range.low),
          from_high = density_for(codes.high, range.high);
    float step = from_low < from_high ? range.low / codes.low : range.high / codes.high;
    if (!p->finds_range && !isnan(x))
        x = tn_confine(x, (tn_interval){codes.low * step, codes.high * step});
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
        y[i] = (p->mode == TN_SCALED ? scaled_round_trip
                                     : round_trip)(p, x[i], ranges[i / f.inner % f.length]);
    return TN_OK;
}

const tn_kernel_spec tn_ranged_kernels[] = {
    {TN_FAKE_QUANTISE, run_fake_quantise},
    {TN_RANGED_DEQUANTISE, run_dequantise},
    {TN_RANGED_OP, run_ranged_op},
    {TN_RANGED_QUANTISE, run_quantise},
    {TN_REQUANTISATION_RANGE, run_requantisation_range},
    {TN_REQUANTISE, run_requantise},
    {0},
};
