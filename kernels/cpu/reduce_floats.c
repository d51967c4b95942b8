/* Sums, means, norms and extremes of float32. */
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
            float partial[BLOCK];
            tn_simd()->sum_rows(partial, x + first * inner, inner, tn_min(BLOCK, length - first),
                                width);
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

typedef struct banding {
    const reduction *r;
    int64_t bands;
    float *sums;
} banding;

static void sum_bands(const void *argument, int64_t begin, int64_t end, int thread)
{
    const banding *b = argument;
    tn_fibres f = b->r->fibres;
    for (int64_t i = begin; i < end; i++) {
        int64_t first = f.length * i / b->bands;
        tn_simd()->sum_rows(b->sums + i * f.inner, b->r->x + first * f.inner, f.inner,
                            f.length * (i + 1) / b->bands - first, f.inner);
    }
}

/* Columns are first summed in bands of rows, which is how threads divided them when they were made.
 */
static void shorten_columns(tn_job *job, reduction *r)
{
    enum { BAND = 64 };
    tn_fibres *f = &r->fibres;
    if (r->extreme || f->inner == 1 || f->length < BAND / 2)
        return;
    banding b = {r, 2 * tn_ceil_div(f->length, 2 * (int64_t)BAND)};
    b.sums = tn_temporary(job, TN_FLOAT32, f->outer * b.bands * f->inner);
    tn_parallel(job, f->outer * b.bands, f->length / b.bands * f->inner / 2, sum_bands, &b);
    r->x = b.sums;
    f->length = b.bands;
}

static void reduce_fibres(tn_job *job, const reduction *r)
{
    tn_fibres f = r->fibres;
    if (f.inner == 1)
        tn_parallel(job, f.outer, f.length / 4, r->extreme ? extremes_of_rows : sum_rows, r);
    else
        tn_parallel(job, tn_ceil_div(f.outer * f.inner, STRIP), f.length * STRIP / 4, reduce_strips,
                    r);
}

/* Each run of adjacent axes is a pass, the outermost first. */
static void reduce_axes(tn_job *job, reduction r, tn_axis_set axes, float *result)
{
    bool averages = ((const tn_reduce_params *)job->params)->kind == TN_REDUCE_MEAN;
    tn_shape x = job->in[0]->shape;
    for (int64_t first = 0, outer = 1, end; axes; first = end, r.x = r.y) {
        for (; !tn_has_axis(axes, (int)first); first++)
            outer *= x.dims[first];
        for (end = first; tn_has_axis(axes, (int)end); end++)
            axes &= ~((tn_axis_set)1 << end);
        r.fibres = tn_fibres_of(x, first, end);
        r.fibres.outer = outer;
        r.divisor = averages ? (double)r.fibres.length : 1;
        r.y = axes ? tn_temporary(job, TN_FLOAT32, outer * r.fibres.inner) : result;
        shorten_columns(job, &r);
        reduce_fibres(job, &r);
    }
}

static tn_status run_tuned(tn_job *job)
{
    const tn_reduce_params *p = job->params;
    tn_axis_set axes = p->reduced;
    const tn_tensor *x = job->in[0];
    const tn_reduce_recipe *recipe = &tn_reduce_recipes[p->kind];
    if (!axes || !tn_fits_float32(x->dtype) || x->count == 0)
        return tn_run_reference_reduce(job);

    reduction r = {.x = tn_input_as(job, 0, TN_FLOAT32),
                   .extreme = recipe->combine == TN_ADD ? TN_OPAQUE : recipe->combine};
    if (recipe->prepare) {
        float *prepared = tn_temporary(job, TN_FLOAT32, x->count);
        tn_simd()->unary[recipe->prepare](prepared, r.x, x->count, &(tn_unary_params){0});
        r.x = prepared;
    }
    float *y = tn_result_as(job, 0, TN_FLOAT32);
    reduce_axes(job, r, axes, y);
    if (recipe->finish)
        tn_simd()->unary[recipe->finish](y, y, tn_result_count(job, 0), &(tn_unary_params){0});
    return TN_OK;
}

#define TUNED(kind)                                 \
    {kind, run_tuned},                              \
    {                                               \
        kind, tn_run_reference_reduce, TN_REFERENCE \
    }

const tn_kernel_spec tn_float_reduce_kernels[] = {
    TUNED(TN_REDUCE_L1),  TUNED(TN_REDUCE_L2),  TUNED(TN_REDUCE_MAX),        TUNED(TN_REDUCE_MEAN),
    TUNED(TN_REDUCE_MIN), TUNED(TN_REDUCE_SUM), TUNED(TN_REDUCE_SUM_SQUARE), {0},
};
