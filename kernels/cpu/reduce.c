/* Reductions over a set of axes. */
#include <math.h>

#include "kernels/cpu/cpu.h"
#include "kernels/cpu/simd/simd.h"
#include "kernels/cpu/walk.h"

/* Float sums start afresh after this many terms, which keeps their rounding error small. */
enum { BLOCK = 256 };

static const struct {
    tn_kind combine;
    double start;
} reductions[TN_KIND_COUNT] = {
    [TN_REDUCE_MAX] = {TN_MAXIMUM, -INFINITY},
    [TN_REDUCE_MEAN] = {TN_ADD, 0},
    [TN_REDUCE_MIN] = {TN_MINIMUM, INFINITY},
    [TN_REDUCE_PROD] = {TN_MUL, 1},
    [TN_REDUCE_SUM] = {TN_ADD, 0},
};

typedef union wide {
    double real;
    uint64_t integer;
} wide;

typedef struct accumulation {
    const tn_binary_function *function;
    tn_dtype dtype;
    const wide *x;
    wide *totals;
} accumulation;

static void accumulate(const void *argument, const tn_row *row)
{
    const accumulation *a = argument;
    const tn_binary_function *f = a->function;
    for (int64_t i = 0; i < row->length; i++) {
        wide *total = &a->totals[row->starts[1] + i * row->steps[1]], x = a->x[row->starts[0] + i];
        if (a->dtype == TN_FLOAT64)
            total->real = f->reals(total->real, x.real);
        else
            total->integer = (a->dtype == TN_INT64 ? f->signed_integers : f->unsigned_integers)(
                total->integer, x.integer);
    }
}

/* For integers, an infinity stands for the dtype's own extreme. */
static wide start_of(double start, tn_dtype dtype)
{
    if (tn_dtype_in(dtype, TN_FLOATS) || isfinite(start))
        return tn_dtype_in(dtype, TN_FLOATS) ? (wide){start} : (wide){.integer = (uint64_t)start};
    bool is_signed = tn_dtype_in(dtype, TN_SIGNED);
    uint64_t largest =
        dtype == TN_BOOL ? 1 : UINT64_MAX >> (64 - 8 * tn_dtype_size(dtype) + is_signed);
    return (wide){.integer = start > 0 ? largest : is_signed ? ~largest : 0};
}

static tn_status run_plain(tn_job *job)
{
    const tn_reduce_params *p = job->params;
    const tn_tensor *x = job->in[0];
    tn_kind kind = job->kernel->node->kind;
    tn_dtype dtype = tn_dtype_in(x->dtype, TN_COMPLEX) ? TN_FLOAT64 : tn_wide_dtype(x->dtype);
    accumulation a = {&tn_binary_functions[reductions[kind].combine], dtype,
                      tn_input_as(job, 0, dtype), tn_result_as(job, 0, dtype)};
    int64_t count = tn_result_count(job, 0), terms = x->count / count;
    for (int64_t i = 0; i < count; i++)
        a.totals[i] = start_of(reductions[kind].start, x->dtype);

    tn_dim kept[TN_MAX_RANK];
    for (int i = 0; i < x->shape.rank; i++)
        kept[i] = tn_has_axis(p->reduced, i) ? 1 : x->shape.dims[i];
    tn_walk walk;
    tn_walk_init(&walk, x->shape);
    tn_walk_broadcast(&walk, 1, (tn_shape){x->shape.rank, kept});
    tn_walk_rows(NULL, &walk, 0, accumulate, &a);

    for (int64_t i = 0; kind == TN_REDUCE_MEAN && i < count; i++) {
        if (dtype == TN_FLOAT64)
            a.totals[i].real /= (double)terms;
        else if (terms > 0)
            a.totals[i].integer = dtype == TN_INT64
                                      ? (uint64_t)((int64_t)a.totals[i].integer / terms)
                                      : a.totals[i].integer / (uint64_t)terms;
    }
    return TN_OK;
}

typedef struct summation {
    tn_fibres fibres;
    const float *x;
    float *y;
    double divisor;
} summation;

static void sum_rows(const void *argument, int64_t begin, int64_t end, int thread)
{
    const summation *s = argument;
    for (int64_t i = begin; i < end; i++)
        s->y[i] =
            (float)(tn_simd()->sum(s->x + i * s->fibres.length, s->fibres.length) / s->divisor);
}

static void sum_columns(const void *argument, int64_t begin, int64_t end, int thread)
{
    const summation *s = argument;
    int64_t inner = s->fibres.inner, length = s->fibres.length;
    for (int64_t at = begin, width; at < end; at += width) {
        width = tn_min(tn_min(end - at, inner - at % inner), BLOCK);
        const float *x = s->x + at / inner * length * inner + at % inner;
        double totals[BLOCK] = {0};
        for (int64_t first = 0; first < length; first += BLOCK) {
            float partial[BLOCK] = {0};
            for (int64_t row = first; row < tn_min(first + BLOCK, length); row++)
                tn_simd()->binary[TN_ADD](partial, partial, 1, x + row * inner, 1, width);
            for (int64_t i = 0; i < width; i++)
                totals[i] += partial[i];
        }
        for (int64_t i = 0; i < width; i++)
            s->y[at + i] = (float)(totals[i] / s->divisor);
    }
}

static tn_status run_sum(tn_job *job)
{
    tn_axis_set reduced = ((const tn_reduce_params *)job->params)->reduced;
    int first = reduced ? __builtin_ctzll(reduced) : 0, count = __builtin_popcountll(reduced);
    bool adjacent = count > 0 && reduced >> first == ((tn_axis_set)1 << count) - 1;
    if (!adjacent || !tn_fits_float32(job->in[0]->dtype))
        return run_plain(job);

    summation s = {tn_fibres_of(job->in[0]->shape, first, first + count),
                   tn_input_as(job, 0, TN_FLOAT32), tn_result_as(job, 0, TN_FLOAT32), 1};
    if (job->kernel->node->kind == TN_REDUCE_MEAN)
        s.divisor = (double)s.fibres.length;
    tn_parallel(job, tn_result_count(job, 0), s.fibres.length / 4,
                s.fibres.inner == 1 ? sum_rows : sum_columns, &s);
    return TN_OK;
}

const tn_kernel_spec tn_reduce_kernels[] = {
    {TN_REDUCE, run_plain},
    {TN_REDUCE_MEAN, run_sum},
    {TN_REDUCE_MEAN, run_plain, TN_REFERENCE},
    {TN_REDUCE_SUM, run_sum},
    {TN_REDUCE_SUM, run_plain, TN_REFERENCE},
    {0},
};
