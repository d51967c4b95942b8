/* A plain op between a dequantisation and a quantisation. The order of the arithmetic decides ties,
 * so it is ONNX Runtime's. With a and b for codes less their zero points:
 *
 *   Add           round(a * (sa / sy) + b * (sb / sy) + zy)
 *   Mul           round(a * b * (sa * sb / sy) + zy)
 *   AveragePool   round(pool(a * sa) / sy + zy)
 *   ReduceMean    round(sum(a) * (sa / (sy * n))) + zy
 *   Softmax       round(softmax(a * sa) * floor(1 / sy)) + zy
 *   any other     round(f(a * sa, ...) / sy) + zy */
#include "kernels/cpu/codes.h"
#include "kernels/cpu/simd/simd.h"

static float scalar(const tn_job *job, int64_t index)
{
    return (float)tn_scalar_or(job, (int)index, 0);
}

static const tn_tensor *dequantised(tn_job *job, int index)
{
    const tn_coded_params *p = job->params;
    if (p->kind == TN_SELECT && index == 0)
        return job->in[index];
    const tn_tensor *x = tn_float_copy(job, index);
    float scale = scalar(job, index + 1);
    tn_update_by(job, x, TN_SUB, scalar(job, index + 2));
    if (p->kind != TN_MUL && p->kind != TN_REDUCE_MEAN)
        tn_update_by(job, x, TN_MUL,
                     p->kind == TN_ADD ? scale / scalar(job, p->result_scale) : scale);
    return x;
}

static tn_status run_plain_op(tn_job *job, tn_kind kind, void *params,
                              const tn_tensor *const *operands)
{
    tn_call call = *job->call;
    call.params = params;
    call.out = &(tn_desc){TN_FLOAT32, .shape = tn_result_shape(job, 0)};
    int count = ((const tn_coded_params *)job->params)->operands.count;
    return tn_cpu_kernel_for(kind)->run(
        &(tn_job){job->kernel, &call, params, count, operands, job->out});
}

static tn_status run_on_floats(tn_job *job, const tn_tensor *const *operands)
{
    const tn_coded_params *p = job->params;
    if (p->kind == TN_REDUCE_MEAN) {
        tn_reduce_params sum = *(const tn_reduce_params *)p->params;
        sum.kind = TN_REDUCE_SUM;
        return run_plain_op(job, sum.kind, &sum, operands);
    }
    if (p->kind == TN_AVERAGE_POOL) { /* What a last window overhangs by counts as padding. */
        tn_pool_params pool = *(const tn_pool_params *)p->params;
        for (int i = 0; pool.window.rounds_up && i < pool.window.rank; i++)
            pool.window.axes[i].after += pool.window.axes[i].size;
        return run_plain_op(job, p->kind, &pool, operands);
    }
    return run_plain_op(job, p->kind, p->params, operands);
}

/* Into steps of the result. */
static void rescale(tn_job *job, const tn_tensor *y)
{
    const tn_coded_params *p = job->params;
    float sy = scalar(job, p->result_scale), sa = scalar(job, p->operands.at[0] + 1);
    int64_t n = job->in[0]->count / y->count;
    if (p->kind == TN_MUL)
        tn_update_by(job, y, TN_MUL, sa * scalar(job, p->operands.at[1] + 1) / sy);
    else if (p->kind == TN_REDUCE_MEAN)
        tn_update_by(job, y, TN_MUL, sa / (sy * (float)n));
    else if (p->kind == TN_SOFTMAX)
        tn_update_by(job, y, TN_MUL, floorf(1 / sy));
    else if (p->kind != TN_ADD)
        tn_update_by(job, y, TN_DIV, sy);
}

static tn_status run_in_floats(tn_job *job)
{
    const tn_coded_params *p = job->params;
    const tn_tensor **operands = TN_TEMPORARIES(job, const tn_tensor *, p->operands.count);
    for (int i = 0; i < p->operands.count; i++)
        operands[i] = dequantised(job, (int)p->operands.at[i]);
    TN_TRY(run_on_floats(job, operands));

    const tn_tensor *y = tn_result_in_floats(job);
    rescale(job, y);
    bool rounds_last = p->kind == TN_ADD || p->kind == TN_MUL || p->kind == TN_AVERAGE_POOL;
    if (!rounds_last)
        tn_round_floats(y);
    tn_update_by(job, y, TN_ADD, scalar(job, p->result_scale + 1));
    if (rounds_last)
        tn_round_floats(y);
    tn_saturate_codes(job, y);
    return TN_OK;
}

typedef struct addition {
    const uint8_t *a, *b;
    uint8_t *y;
    int64_t count;
    tn_byte_sum how;
} addition;

/* The last vector takes what is left over too. */
static void add_vectors(const void *argument, int64_t begin, int64_t end, int thread)
{
    const addition *s = argument;
    int64_t at = begin * TN_MOST_LANES;
    end = end == s->count / TN_MOST_LANES ? s->count : end * TN_MOST_LANES;
    tn_simd()->add_bytes(s->y + at, s->a + at, s->b + at, &s->how, end - at);
}

/* The Add of a residual connection takes one pass. */
static tn_status run_quantised_op(tn_job *job)
{
    const tn_coded_params *p = job->params;
    tn_dtype dtype = tn_result_dtype(job, 0);
    if (p->kind != TN_ADD || (dtype != TN_INT8 && dtype != TN_UINT8))
        return run_in_floats(job);
    int64_t a = p->operands.at[0], b = p->operands.at[1], count = tn_result_count(job, 0);
    if (count < TN_MOST_LANES || job->in[a]->count != count || job->in[b]->count != count ||
        job->in[a]->dtype != dtype || job->in[b]->dtype != dtype)
        return run_in_floats(job);
    float shift = dtype == TN_INT8 ? 128 : 0, sy = scalar(job, p->result_scale);
    tn_interval codes = tn_quantised_range(job, dtype);
    addition s = {tn_tensor_data(job->in[a]),
                  tn_tensor_data(job->in[b]),
                  tn_result_as(job, 0, dtype),
                  count,
                  {(uint32_t)shift, scalar(job, a + 2) + shift, scalar(job, b + 2) + shift,
                   scalar(job, a + 1) / sy, scalar(job, b + 1) / sy,
                   scalar(job, p->result_scale + 1), codes.low, codes.high}};
    tn_parallel(job, count / TN_MOST_LANES, TN_MOST_LANES, add_vectors, &s);
    return TN_OK;
}

const tn_kernel_spec tn_quantised_op_kernels[] = {
    {TN_QUANTISED_OP, run_in_floats, TN_REFERENCE},
    {TN_QUANTISED_OP, run_quantised_op},
    {0},
};
