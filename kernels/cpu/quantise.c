/* Linear quantisation: q = saturate(round(x / scale) + zero_point). */
#include "infer/shape_rules.h"
#include "kernels/cpu/codes.h"
#include "kernels/cpu/simd/simd.h"

/* Floats that are being worked on, and the axis along which their scales and zero points vary. */
typedef struct float_tensor {
    float *at;
    tn_shape shape;
    tn_dim axis;
    int64_t block;
} float_tensor;

static void broadcast_along(const float_tensor *s, tn_kind kind, const float *values, tn_fibres own,
                            tn_fibres f)
{
    void (*zip)(float *, const float *, int64_t, const float *, int64_t, int64_t) =
        tn_simd()->binary[kind];
    for (int64_t i = 0; i < f.outer; i++) {
        float *y = s->at + i * f.length * f.inner;
        const float *v = values + (own.outer > 1 ? i : 0) * own.length * own.inner;
        if (f.inner == 1 && own.length == f.length) {
            zip(y, y, 1, v, 1, f.length);
            continue;
        }
        /* The rows of a block are one run if they share a single value. */
        int64_t block = own.length > 1 ? tn_clamp(s->block, 1, f.length) : f.length,
                step = own.inner > 1 ? 1 : block;
        for (int64_t k = 0; k < f.length; k += step)
            zip(y + k * f.inner, y + k * f.inner, 1, v + k / block * own.inner, own.inner > 1,
                tn_min(step, f.length - k) * f.inner);
    }
}

/* Combines each element with its own among `values`: a single one, a vector along the axis, or
 * a tensor of the same rank with one for each block. */
static tn_status apply(float_tensor s, tn_kind kind, const float *values, tn_shape shape)
{
    int64_t count = tn_shape_span(s.shape, 0, s.shape.rank);
    if (count == 0)
        return TN_OK;
    if (tn_shape_span(shape, 0, shape.rank) == 1) {
        tn_simd()->binary[kind](s.at, s.at, 1, values, 0, count);
        return TN_OK;
    }
    TN_TRY(tn_resolve_axis(&s.axis, s.shape.rank));
    tn_fibres f = tn_fibres_of(s.shape, s.axis, s.axis + 1), own = {0};
    if (shape.rank == s.shape.rank)
        own = tn_fibres_of(shape, s.axis, s.axis + 1);
    else if (shape.rank == 1)
        own = (tn_fibres){1, shape.dims[0], 1};
    if ((own.outer != 1 && own.outer != f.outer) || (own.inner != 1 && own.inner != f.inner) ||
        (own.length != 1 && own.length != tn_ceil_div(f.length, tn_max(s.block, 1))))
        return tn_fail(TN_INVALID, "the scales or zero points do not fit the data's shape");
    broadcast_along(&s, kind, values, own, f);
    return TN_OK;
}

static tn_status apply_operand(tn_job *job, float_tensor s, tn_kind kind, int index)
{
    const tn_tensor *operand = tn_job_input(job, index);
    return operand ? apply(s, kind, tn_input_as(job, index, TN_FLOAT32), operand->shape) : TN_OK;
}

static float_tensor start_from_input(tn_job *job)
{
    const tn_quantise_params *p = job->params;
    float *y = tn_result_as(job, 0, TN_FLOAT32);
    tn_read_floats(job, 0, y);
    return (float_tensor){y, job->in[0]->shape, p->axis, p->block};
}

/* Runtimes ignore the zero point of a float8. */
static tn_status encode_minifloats(tn_job *job, float_tensor s, const float *zero_points,
                                   tn_shape shape)
{
    const tn_quantise_params *p = job->params;
    tn_dtype dtype = tn_result_dtype(job, 0);
    tn_narrowing how = {!p->overflows, TN_ROUND_NEAREST};
    if (zero_points && tn_dtype_bits(dtype) < 8)
        TN_TRY(apply(s, TN_ADD, zero_points, shape));
    for (int64_t i = 0, count = tn_result_count(job, 0); i < count; i++)
        s.at[i] = tn_minifloat_value(dtype, tn_minifloat_bits(dtype, s.at[i], how));
    return TN_OK;
}

/* saturate(round(s) + zero_point), in the range of the first result's dtype. */
static tn_status encode(tn_job *job, float_tensor s, const float *zero_points, tn_shape shape)
{
    if (tn_dtype_in(tn_result_dtype(job, 0), TN_NARROW_FLOATS))
        return encode_minifloats(job, s, zero_points, shape);
    tn_round_floats(job->out[0]);
    if (zero_points)
        TN_TRY(apply(s, TN_ADD, zero_points, shape));
    tn_saturate_codes(job, job->out[0]);
    return TN_OK;
}

static void round_to(tn_job *job, tn_dtype dtype, float_tensor s)
{
    int64_t count = tn_shape_span(s.shape, 0, s.shape.rank);
    void *rounded = tn_temporary(job, dtype, count);
    tn_convert(dtype, rounded, TN_FLOAT32, s.at, count);
    tn_convert(TN_FLOAT32, s.at, dtype, rounded, count);
}

/* A quotient of 16-bit floats, rounded first to float32, still rounds to the right one. */
static tn_status divide_coarsely(tn_job *job, float_tensor s, tn_dtype precision)
{
    float_tensor scales = {tn_float_copy(job, 1)->data, job->in[1]->shape};
    round_to(job, precision, s);
    round_to(job, precision, scales);
    TN_TRY(apply(s, TN_DIV, scales.at, scales.shape));
    round_to(job, precision, s);
    return TN_OK;
}

static tn_status run_quantise(tn_job *job)
{
    const tn_quantise_params *p = job->params;
    float_tensor s = start_from_input(job);
    TN_TRY(p->precision ? divide_coarsely(job, s, p->precision) : apply_operand(job, s, TN_DIV, 1));
    return encode(job, s, tn_input_as(job, 2, TN_FLOAT32), tn_operand_shape(job->call, 2));
}

static tn_status run_dequantise(tn_job *job)
{
    float_tensor s = start_from_input(job);
    TN_TRY(apply_operand(job, s, TN_SUB, 2));
    return apply_operand(job, s, TN_MUL, 1);
}

static tn_status run_dynamic_quantise(tn_job *job)
{
    int64_t count = job->in[0]->count;
    float *y = tn_result_as(job, 0, TN_FLOAT32);
    tn_coding chosen = tn_quantise_dynamically(y, tn_input_as(job, 0, TN_FLOAT32), count);
    tn_simd()->binary[TN_ADD](y, y, 1, &chosen.zero_point, 0, count);
    *(float *)tn_result_as(job, 1, TN_FLOAT32) = chosen.scale;
    *(float *)tn_result_as(job, 2, TN_FLOAT32) = chosen.zero_point;
    return TN_OK;
}

const tn_kernel_spec tn_quantise_kernels[] = {
    {TN_DEQUANTISE, run_dequantise},
    {TN_DYNAMIC_QUANTISE, run_dynamic_quantise},
    {TN_QUANTISE, run_quantise},
    {0},
};
