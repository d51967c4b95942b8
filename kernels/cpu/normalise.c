/* Batch norm and softmax. */
#include <math.h>

#include "kernels/cpu/cpu.h"
#include "kernels/cpu/epilogue.h"
#include "kernels/cpu/simd/simd.h"

typedef struct scaling {
    tn_fibres fibres;
    tn_channel_map map;
    const float *x;
    float *y;
} scaling;

/* A row is one channel of an image or, if channels come last, one pixel. */
static void scale_rows(const void *argument, int64_t begin, int64_t end, int thread)
{
    const scaling *s = argument;
    bool pixels = s->fibres.inner == 1;
    int64_t length = pixels ? s->fibres.length : s->fibres.inner;
    for (int64_t row = begin; row < end; row++) {
        int64_t channel = pixels ? 0 : row % s->fibres.length;
        tn_simd()->scale_and_shift(s->y + row * length, s->x + row * length,
                                   s->map.scales + channel, s->map.shifts + channel, pixels,
                                   length);
    }
}

static tn_status run_batch_norm_plain(tn_job *job)
{
    const tn_batch_norm_params *p = job->params;
    if (p->training)
        return tn_fail(TN_UNSUPPORTED, "tenon has no batch norm in training mode");
    tn_fibres fibres = tn_fibres_of(job->in[0]->shape, p->axis, p->axis + 1);
    tn_statistics statistics = tn_read_statistics(job, 1, p->epsilon);
    const double *x = tn_input_as(job, 0, TN_FLOAT64);
    double *y = tn_result_as(job, 0, TN_FLOAT64);
    for (int64_t i = 0; i < job->in[0]->count; i++)
        y[i] = tn_normalise(&statistics, i / fibres.inner % fibres.length, x[i]);
    return TN_OK;
}

static tn_status run_batch_norm(tn_job *job)
{
    const tn_batch_norm_params *p = job->params;
    if (p->training || !tn_fits_float32(job->in[0]->dtype))
        return run_batch_norm_plain(job);
    scaling s = {tn_fibres_of(job->in[0]->shape, p->axis, p->axis + 1),
                 tn_normalising_map(job, 1, p->epsilon), tn_input_as(job, 0, TN_FLOAT32)};
    s.y = tn_result_in_place(job, TN_FLOAT32);
    int64_t length = s.fibres.inner == 1 ? s.fibres.length : s.fibres.inner;
    tn_parallel(job, job->in[0]->count / length, length, scale_rows, &s);
    return TN_OK;
}

static tn_fibres softmax_fibres(const tn_job *job)
{
    const tn_softmax_params *p = job->params;
    return tn_fibres_of(job->in[0]->shape, p->axis,
                        p->flattens ? job->in[0]->shape.rank : p->axis + 1);
}

static tn_status run_softmax_plain(tn_job *job)
{
    bool takes_log = ((const tn_softmax_params *)job->params)->log;
    tn_fibres f = softmax_fibres(job);
    const double *x = tn_input_as(job, 0, TN_FLOAT64);
    double *y = tn_result_as(job, 0, TN_FLOAT64);
    for (int64_t fibre = 0; fibre < f.outer * f.inner; fibre++) {
        int64_t first = fibre / f.inner * f.length * f.inner + fibre % f.inner,
                end = first + f.length * f.inner;
        double largest = -INFINITY, total = 0;
        for (int64_t i = first; i < end; i += f.inner)
            largest = fmax(largest, x[i]);
        for (int64_t i = first; i < end; i += f.inner)
            total += exp(x[i] - largest);
        for (int64_t i = first; i < end; i += f.inner)
            y[i] = takes_log ? x[i] - largest - log(total) : exp(x[i] - largest) / total;
    }
    return TN_OK;
}

static void softmax_rows(const void *argument, int64_t begin, int64_t end, int thread)
{
    const scaling *s = argument;
    for (int64_t row = begin, length = s->fibres.length; row < end; row++)
        tn_simd()->softmax(s->y + row * length, s->x + row * length, length);
}

static tn_status run_softmax(tn_job *job)
{
    scaling s = {softmax_fibres(job)};
    if (s.fibres.inner != 1 || ((const tn_softmax_params *)job->params)->log ||
        !tn_fits_float32(job->in[0]->dtype))
        return run_softmax_plain(job);
    s.x = tn_input_as(job, 0, TN_FLOAT32);
    s.y = tn_result_in_place(job, TN_FLOAT32);
    tn_parallel(job, s.fibres.outer, 4 * s.fibres.length, softmax_rows, &s);
    return TN_OK;
}

const tn_kernel_spec tn_normalise_kernels[] = {
    {TN_BATCH_NORM, run_batch_norm},
    {TN_BATCH_NORM, run_batch_norm_plain, TN_REFERENCE},
    {TN_SOFTMAX, run_softmax},
    {TN_SOFTMAX, run_softmax_plain, TN_REFERENCE},
    {0},
};
