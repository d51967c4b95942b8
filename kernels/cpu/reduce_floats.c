/* Sums, means and extremes of float32 over adjacent axes. */
#include "kernels/cpu/cpu.h"
#include "kernels/cpu/simd/simd.h"

/* Sums start afresh after this many terms, which keeps their rounding error small. */
enum { BLOCK = 256, STRIP = 128 };

typedef struct reduction {
    tn_fibres fibres;
    const float *x;
    float *y;
    double divisor;
    tn_kind extreme;
} reduction;

static void sum_rows(const void *argument, int64_t begin, int64_t end, int thread)
{
    const reduction *r = argument;
    for (int64_t i = begin; i < end; i++)
        r->y[i] =
            (float)(tn_simd()->sum(r->x + i * r->fibres.length, r->fibres.length) / r->divisor);
}

static void sum_columns(const void *argument, int64_t begin, int64_t end, int thread)
{
    const reduction *r = argument;
    int64_t inner = r->fibres.inner, length = r->fibres.length;
    for (int64_t at = begin, width; at < end; at += width) {
        width = tn_min(tn_min(end - at, inner - at % inner), BLOCK);
        const float *x = r->x + at / inner * length * inner + at % inner;
        double totals[BLOCK] = {0};
        for (int64_t first = 0; first < length; first += BLOCK) {
            float partial[BLOCK] = {0};
            for (int64_t row = first; row < tn_min(first + BLOCK, length); row++)
                tn_simd()->binary[TN_ADD](partial, partial, 1, x + row * inner, 1, width);
            for (int64_t i = 0; i < width; i++)
                totals[i] += partial[i];
        }
        for (int64_t i = 0; i < width; i++)
            r->y[at + i] = (float)(totals[i] / r->divisor);
    }
}

/* A row is folded into one block, and the block in halves. */
static void extremes_of_rows(const void *argument, int64_t begin, int64_t end, int thread)
{
    const reduction *r = argument;
    int64_t length = r->fibres.length;
    for (int64_t i = begin; i < end; i++) {
        const float *x = r->x + i * length;
        float best[BLOCK];
        int64_t width = tn_min(length, BLOCK);
        memcpy(best, x, (size_t)width * sizeof *x);
        for (int64_t done = width; done < length; done += width)
            tn_simd()->binary[r->extreme](best, best, 1, x + done, 1, tn_min(width, length - done));
        for (; width > 1; width -= width / 2)
            tn_simd()->binary[r->extreme](best, best, 1, best + width - width / 2, 1, width / 2);
        r->y[i] = best[0];
    }
}

static void extremes_of_columns(const void *argument, int64_t begin, int64_t end, int thread)
{
    const reduction *r = argument;
    int64_t inner = r->fibres.inner, length = r->fibres.length;
    for (int64_t at = begin, width; at < end; at += width) {
        width = tn_min(end - at, inner - at % inner);
        const float *x = r->x + at / inner * length * inner + at % inner;
        memcpy(r->y + at, x, (size_t)width * sizeof *x);
        for (int64_t row = 1; row < length; row++)
            tn_simd()->binary[r->extreme](r->y + at, r->y + at, 1, x + row * inner, 1, width);
    }
}

/* Threads get strips wide enough to fill vectors and cache lines. */
static void reduce_strips(const void *argument, int64_t begin, int64_t end, int thread)
{
    const reduction *r = argument;
    (r->extreme ? extremes_of_columns : sum_columns)(
        r, begin * STRIP, tn_min(end * STRIP, r->fibres.outer * r->fibres.inner), thread);
}

static tn_status run_tuned(tn_job *job)
{
    tn_axis_set reduced = ((const tn_reduce_params *)job->params)->reduced;
    int first = reduced ? __builtin_ctzll(reduced) : 0, count = __builtin_popcountll(reduced);
    bool adjacent = count > 0 && reduced >> first == ((tn_axis_set)1 << count) - 1;
    if (!adjacent || !tn_fits_float32(job->in[0]->dtype) || job->in[0]->count == 0)
        return tn_reduce_plainly(job);

    tn_kind kind = job->kernel->node->kind;
    reduction r = {tn_fibres_of(job->in[0]->shape, first, first + count),
                   tn_input_as(job, 0, TN_FLOAT32), tn_result_as(job, 0, TN_FLOAT32)};
    r.divisor = kind == TN_REDUCE_MEAN ? (double)r.fibres.length : 1;
    r.extreme = kind == TN_REDUCE_MAX ? TN_MAXIMUM : kind == TN_REDUCE_MIN ? TN_MINIMUM : TN_OPAQUE;
    if (r.fibres.inner == 1)
        tn_parallel(job, r.fibres.outer, r.fibres.length / 4,
                    r.extreme ? extremes_of_rows : sum_rows, &r);
    else
        tn_parallel(job, tn_ceil_div(tn_result_count(job, 0), STRIP), r.fibres.length * STRIP / 4,
                    reduce_strips, &r);
    return TN_OK;
}

const tn_kernel_spec tn_float_reduce_kernels[] = {
    {TN_REDUCE_MAX, run_tuned},
    {TN_REDUCE_MAX, tn_reduce_plainly, TN_REFERENCE},
    {TN_REDUCE_MEAN, run_tuned},
    {TN_REDUCE_MEAN, tn_reduce_plainly, TN_REFERENCE},
    {TN_REDUCE_MIN, run_tuned},
    {TN_REDUCE_MIN, tn_reduce_plainly, TN_REFERENCE},
    {TN_REDUCE_SUM, run_tuned},
    {TN_REDUCE_SUM, tn_reduce_plainly, TN_REFERENCE},
    {0},
};
