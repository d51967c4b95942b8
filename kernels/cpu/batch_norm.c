/* BatchNorm, y = (x - mean) / sqrt(variance + epsilon) * scale + offset by channel, and local
 * response normalisation (LRN). */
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

static void normalise_plainly(tn_job *job, tn_fibres f, const tn_statistics *statistics)
{
    const double *x = tn_input_as(job, 0, TN_FLOAT64);
    double *y = tn_result_as(job, 0, TN_FLOAT64);
    for (int64_t i = 0; i < job->in[0]->count; i++)
        y[i] = tn_normalise(statistics, i / f.inner % f.length, x[i]);
}

static void clear_scratch_result(tn_job *job)
{
    if (tn_result_wanted(job, 5))
        *(float *)tn_result_as(job, 5, TN_FLOAT32) = 0;
}

/* Training mode: the batch's mean and variance replace the given ones, and are results too. */
static void learn_statistics(tn_job *job, tn_fibres f, tn_statistics *statistics)
{
    const tn_batch_norm_params *p = job->params;
    const double *x = tn_input_as(job, 0, TN_FLOAT64);
    double *mean = tn_result_as(job, 3, TN_FLOAT64), *variance = tn_result_as(job, 4, TN_FLOAT64),
           *running_mean = tn_result_as(job, 1, TN_FLOAT64),
           *running_variance = tn_result_as(job, 2, TN_FLOAT64);
    double count = (double)(f.outer * f.inner), kept = p->momentum,
           correction = p->unbiased ? count / fmax(count - 1, 1) : 1;
    for (int64_t c = 0; c < f.length; c++) {
        double sum = 0, squares = 0;
        for (int64_t i = 0; i < f.outer * f.inner; i++)
            sum += x[tn_fibre_start(f, i) + c * f.inner];
        mean[c] = sum / count;
        for (int64_t i = 0; i < f.outer * f.inner; i++)
            squares += pow(x[tn_fibre_start(f, i) + c * f.inner] - mean[c], 2);
        variance[c] = squares / count;
        running_mean[c] = (1 - kept) * mean[c] + (kept != 0 ? kept * statistics->mean[c] : 0);
        running_variance[c] = (1 - kept) * variance[c] * correction +
                              (kept != 0 ? kept * statistics->variance[c] : 0);
    }
    statistics->mean = mean;
    statistics->variance = variance;
}

static tn_status run_batch_norm_plain(tn_job *job)
{
    const tn_batch_norm_params *p = job->params;
    tn_fibres fibres = tn_batch_norm_fibres(job);
    tn_statistics statistics = tn_read_statistics(job, 1, p->epsilon);
    if (p->training)
        learn_statistics(job, fibres, &statistics);
    else
        tn_forward_statistics(job);
    clear_scratch_result(job);
    normalise_plainly(job, fibres, &statistics);
    return TN_OK;
}

static tn_status run_batch_norm(tn_job *job)
{
    const tn_batch_norm_params *p = job->params;
    if (p->training || !tn_fits_float32(job->in[0]->dtype) || job->in[0]->count == 0)
        return run_batch_norm_plain(job);
    tn_forward_statistics(job);
    clear_scratch_result(job);
    scaling s = {tn_batch_norm_fibres(job), tn_normalising_map(job, 1, p->epsilon),
                 tn_input_as(job, 0, TN_FLOAT32)};
    s.y = tn_result_in_place(job, TN_FLOAT32);
    int64_t length = s.fibres.inner == 1 ? s.fibres.length : s.fibres.inner;
    tn_parallel(job, job->in[0]->count / length, length, scale_rows, &s);
    return TN_OK;
}

static tn_status run_global_norm(tn_job *job)
{
    const tn_global_norm_params *p = job->params;
    const double *mean = tn_input_as(job, 1, TN_FLOAT64),
                 *variance = tn_input_as(job, 2, TN_FLOAT64),
                 *offset = tn_input_as(job, 3, TN_FLOAT64),
                 *scale = tn_input_as(job, 4, TN_FLOAT64);
    int64_t channels = job->in[1]->count;
    double *ones = tn_temporary(job, TN_FLOAT64, channels);
    for (int64_t i = 0; i < channels; i++)
        ones[i] = 1;
    normalise_plainly(
        job, tn_fibres_of(job->in[0]->shape, 3, 4),
        &(tn_statistics){p->scales ? scale : ones, offset, mean, variance, p->epsilon});
    return TN_OK;
}

typedef struct response {
    const tn_local_response_params *params;
    tn_fibres fibres;
    const double *x;
    double *y;
} response;

static void respond(const void *argument, int64_t begin, int64_t end, int thread)
{
    const response *r = argument;
    const tn_local_response_params *p = r->params;
    for (int64_t i = begin, inner = r->fibres.inner; i < end; i++) {
        int64_t channel = i / inner % r->fibres.length,
                after = tn_min(p->after, r->fibres.length - 1 - channel);
        double squares = 0;
        for (int64_t k = -tn_min(p->before, channel); k <= after; k++)
            squares += r->x[i + k * inner] * r->x[i + k * inner];
        r->y[i] = r->x[i] * pow(p->bias + p->alpha * squares, -p->beta);
    }
}

static tn_status run_local_response(tn_job *job)
{
    const tn_local_response_params *p = job->params;
    response r = {p, tn_fibres_of(job->in[0]->shape, p->axis, p->axis + 1),
                  tn_input_as(job, 0, TN_FLOAT64), tn_result_as(job, 0, TN_FLOAT64)};
    tn_parallel(job, job->in[0]->count, 100, respond, &r);
    return TN_OK;
}

const tn_kernel_spec tn_batch_norm_kernels[] = {
    {TN_BATCH_NORM, run_batch_norm},
    {TN_BATCH_NORM, run_batch_norm_plain, TN_REFERENCE},
    {TN_GLOBAL_NORM, run_global_norm},
    {TN_LOCAL_RESPONSE_NORM, run_local_response},
    {0},
};
