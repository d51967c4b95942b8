/* Linear quantisation, q = saturate(round(x / scale) + zero_point), and the MatMul and Conv of
 * quantised tensors. */
#include "infer/shape_rules.h"
#include "kernels/cpu/quantise_min_max.h"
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
        for (int64_t k = 0; k < f.length; k++, y += f.inner)
            zip(y, y, 1, v + (own.length > 1 ? k / tn_max(s->block, 1) : 0) * own.inner,
                own.inner > 1, f.inner);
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
        return tn_fail(TN_INVALID, "the scales, zero points or biases do not fit the data's shape");
    broadcast_along(&s, kind, values, own, f);
    return TN_OK;
}

static tn_status apply_operand(tn_job *job, float_tensor s, tn_kind kind, int index)
{
    const tn_tensor *operand = index ? tn_job_input(job, index) : NULL;
    return operand ? apply(s, kind, tn_input_as(job, index, TN_FLOAT32), operand->shape) : TN_OK;
}

static float_tensor copy_input(tn_job *job, int index, float *room)
{
    const tn_tensor *x = job->in[index];
    if (tn_dtype_in(x->dtype, TN_INTEGERS | TN_QUANTISED | TN_FLOATS)) {
        tn_convert(TN_FLOAT32, room, x->dtype, tn_tensor_data(x), x->count);
    } else {
        tn_job_fail(job, tn_refuse_dtype(x->dtype));
        memset(room, 0, (size_t)x->count * sizeof *room);
    }
    return (float_tensor){room, x->shape};
}

static float_tensor start_from_input(tn_job *job)
{
    const tn_quantise_params *p = job->params;
    float_tensor s = copy_input(job, 0, tn_result_as(job, 0, TN_FLOAT32));
    return p ? (float_tensor){s.at, s.shape, p->axis, p->block} : s;
}

/* saturate(round(s) + zero_point), in the range of the first result's dtype. */
static tn_status encode(tn_job *job, float_tensor s, const float *zero_points, tn_shape shape)
{
    tn_interval codes = tn_quantised_range(job, tn_result_dtype(job, 0));
    int64_t count = tn_result_count(job, 0);
    tn_simd()->unary[TN_ROUND](s.at, s.at, count, &(tn_unary_params){0});
    if (zero_points)
        TN_TRY(apply(s, TN_ADD, zero_points, shape));
    for (int64_t i = 0; i < count; i++)
        s.at[i] = tn_saturate(s.at[i], codes);
    return TN_OK;
}

static tn_status run_quantise(tn_job *job)
{
    float_tensor s = start_from_input(job);
    TN_TRY(apply_operand(job, s, TN_DIV, 1));
    return encode(job, s, tn_input_as(job, 2, TN_FLOAT32), tn_operand_shape(job->call, 2));
}

static tn_status run_dequantise(tn_job *job)
{
    float_tensor s = start_from_input(job);
    TN_TRY(apply_operand(job, s, TN_SUB, 2));
    return apply_operand(job, s, TN_MUL, 1);
}

/* Widened to include 0. */
static tn_interval min_and_max(const float *x, int64_t count)
{
    tn_interval seen = {0, 0};
    for (int64_t i = 0; i < count; i++)
        seen =
            (tn_interval){x[i] < seen.low ? x[i] : seen.low, x[i] > seen.high ? x[i] : seen.high};
    return seen;
}

static tn_status run_dynamic_quantise(tn_job *job)
{
    float_tensor s = start_from_input(job);
    tn_interval seen = min_and_max(s.at, job->in[0]->count),
                codes = tn_quantised_range(job, TN_UINT8);
    float *scale = tn_result_as(job, 1, TN_FLOAT32), *zero_point = tn_result_as(job, 2, TN_FLOAT32);
    *scale = seen.high == seen.low ? 1 : (seen.high - seen.low) / codes.high;
    *zero_point = rintf(tn_saturate(-seen.low / *scale, codes));
    TN_TRY(apply(s, TN_DIV, scale, tn_scalar_shape()));
    return encode(job, s, zero_point, tn_scalar_shape());
}

/* The axis that a factor's scales or zero points run along, in the factor or in the product. */
static float_tensor aligned(const tn_job *job, float_tensor s, int factor, int operand,
                            bool in_product)
{
    const tn_coded_params *p = job->params;
    bool by_column = factor == 1 && tn_operand_shape(job->call, operand).rank < 2;
    s.axis = p->kind == TN_CONV ? in_product || factor == 0 : by_column ? -1 : -2;
    return s;
}

static tn_status subtract_zero_point(tn_job *job, int factor, const tn_interval *range,
                                     float_tensor *s)
{
    const tn_coded_params *p = job->params;
    int index = factor ? p->second : 0, zero_point = p->zero_points[factor];
    *s = copy_input(job, index, tn_temporary(job, TN_FLOAT32, job->in[index]->count));
    if (p->range)
        return apply(*s, TN_SUB,
                     &(float){tn_quantise_min_first(
                         0, *range, tn_quantised_range(job, job->in[index]->dtype))},
                     tn_scalar_shape());
    return apply_operand(job, aligned(job, *s, factor, zero_point, false), TN_SUB, zero_point);
}

/* Floats add whole numbers exactly while the sums stay small, so the tuned kernels can serve. */
static tn_dtype exact_dtype(const tn_job *job, const float_tensor factors[2])
{
    const tn_coded_params *p = job->params;
    tn_shape a = factors[0].shape, b = factors[1].shape;
    double bound;
    if (p->kind == TN_CONV) {
        bool out_first = ((const tn_conv_params *)p->params)->filter == TN_FILTER_OIHW;
        bound = (double)tn_shape_span(b, out_first, b.rank - !out_first);
    } else {
        bound = (double)a.dims[a.rank - 1 - ((const tn_matmul_params *)p->params)->transpose_a];
    }
    for (int i = 0; i < 2; i++) {
        tn_shape shape = factors[i].shape;
        tn_interval seen = min_and_max(factors[i].at, tn_shape_span(shape, 0, shape.rank));
        bound *= fmaxf(-seen.low, seen.high);
    }
    return bound <= 0x1p24 ? TN_FLOAT32 : TN_FLOAT64;
}

/* Leaves the sums, in floats, as the first result. */
static tn_status multiply(tn_job *job, const float_tensor factors[2])
{
    const tn_coded_params *p = job->params;
    tn_dtype dtype = exact_dtype(job, factors);
    tn_tensor operands[2];
    for (int i = 0; i < 2; i++) {
        int64_t count = tn_shape_span(factors[i].shape, 0, factors[i].shape.rank);
        operands[i] =
            (tn_tensor){dtype, factors[i].shape, count, factors[i].at, .arena = job->call->arena};
        if (dtype != TN_FLOAT32) {
            operands[i].data = tn_temporary(job, dtype, count);
            tn_convert(dtype, operands[i].data, TN_FLOAT32, factors[i].at, count);
        }
    }
    return tn_cpu_kernel_for(p->kind)->run(
        &(tn_job){job->kernel, job->call, p->params, 2,
                  (const tn_tensor *[]){&operands[0], &operands[1]}, job->out});
}

/* One multiplier for each column, with the scales that are single taken into it. */
static tn_status rescale(tn_job *job, float_tensor y)
{
    const tn_coded_params *p = job->params;
    const tn_tensor *rows = job->in[p->scales[0]], *columns = job->in[p->scales[1]],
                    *own = job->in[p->result_scale];
    float_tensor factors =
        copy_input(job, p->scales[1], tn_temporary(job, TN_FLOAT32, columns->count));
    TN_TRY(apply_operand(job, rows->count == 1 ? factors : aligned(job, y, 0, p->scales[0], true),
                         TN_MUL, p->scales[0]));
    TN_TRY(apply_operand(job, own->count == 1 ? factors : aligned(job, y, 0, p->result_scale, true),
                         TN_DIV, p->result_scale));
    return apply(aligned(job, y, 1, p->scales[1], true), TN_MUL, factors.at, factors.shape);
}

static tn_status requantise(tn_job *job)
{
    const tn_coded_params *p = job->params;
    const tn_tensor *sums = job->out[0];
    float *copy = tn_temporary(job, TN_FLOAT32, sums->count);
    tn_convert(TN_FLOAT32, copy, sums->dtype, tn_tensor_data(sums), sums->count);
    float_tensor y = {tn_result_as(job, 0, TN_FLOAT32), tn_result_shape(job, 0), .axis = 1};
    memcpy(y.at, copy, (size_t)tn_result_count(job, 0) * sizeof *copy);

    int zero_point = p->result_scale + 1;
    TN_TRY(apply_operand(job, y, TN_ADD, p->bias));
    TN_TRY(rescale(job, y));
    return encode(job, aligned(job, y, 0, zero_point, true),
                  tn_input_as(job, zero_point, TN_FLOAT32), job->in[zero_point]->shape);
}

static tn_status run_product(tn_job *job)
{
    const tn_coded_params *p = job->params;
    tn_interval ranges[2] = {{0}};
    float_tensor factors[2];
    for (int i = 0; i < 2; i++) {
        if (p->range)
            TN_TRY(tn_read_range(job, p->range + 2 * i, &ranges[i]));
        TN_TRY(subtract_zero_point(job, i, &ranges[i], &factors[i]));
    }
    if (tn_result_count(job, 0) > 0)
        TN_TRY(multiply(job, factors));
    else
        tn_result_as(job, 0, TN_UNTYPED);
    if (p->range)
        tn_set_product_range(job, ranges);
    return p->result_scale ? requantise(job) : TN_OK;
}

const tn_kernel_spec tn_quantise_kernels[] = {
    {TN_DEQUANTISE, run_dequantise},
    {TN_DYNAMIC_QUANTISE, run_dynamic_quantise},
    {TN_QUANTISE, run_quantise},
    {TN_QUANTISED_PRODUCT, run_product},
    {0},
};
