/* Fourier transforms: along axes, and of the frames of a signal. */
#include <math.h>

#include "graph/params/signals.h"
#include "kernels/cpu/fft.h"

/* Made once for each shape. */
static const tn_fft *plans_for(tn_job *job, tn_list lengths)
{
    if (!job->kernel->plan) {
        tn_fft *plans = TN_ARRAY(job->call->arena, tn_fft, lengths.count);
        for (int i = 0; i < lengths.count; i++)
            plans[i] = tn_fft_plan(job->call->arena, lengths.at[i]);
        job->kernel->plan = plans;
    }
    return job->kernel->plan;
}

/* The first input, whose last axis may hold the two parts of each number. */
static const double complex *complex_input(tn_job *job, bool in_pairs)
{
    return tn_input_as(job, 0, in_pairs ? TN_FLOAT64 : TN_COMPLEX128);
}

typedef struct transform {
    const tn_fft *fft;
    tn_fibres from;
    int64_t to;
    bool inverse, mirrors; /* The input has only the frequencies from 0 up. */
    const double complex *x;
    double complex *y;
    tn_rooms scratch;
} transform;

static void transform_fibres(const void *argument, int64_t begin, int64_t end, int thread)
{
    const transform *t = argument;
    int64_t n = t->fft->length, inner = t->from.inner;
    double complex *z = tn_room_of(t->scratch, thread);
    for (int64_t fibre = begin; fibre < end; fibre++) {
        int64_t slice = fibre / inner, lane = fibre % inner;
        for (int64_t k = 0; k < n; k++)
            z[k] = t->mirrors && k > n / 2 ? conj(z[n - k])
                   : k < t->from.length    ? t->x[(slice * t->from.length + k) * inner + lane]
                                           : 0;
        tn_fft_run(t->fft, z, t->inverse);
        for (int64_t k = 0; k < t->to; k++)
            t->y[(slice * t->to + k) * inner + lane] = t->inverse ? z[k] / (double)n : z[k];
    }
}

static tn_status run_fourier(tn_job *job)
{
    const tn_fourier_params *p = job->params;
    tn_dim dims[TN_MAX_RANK];
    tn_shape x = job->in[0]->shape, shape = {x.rank - p->in_parts, dims};
    memcpy(dims, x.dims, (size_t)x.rank * sizeof *dims);
    const tn_fft *plans = plans_for(job, p->lengths);
    transform t = {.inverse = p->inverse,
                   .x = complex_input(job, p->in_parts && dims[x.rank - 1] == 2)};
    for (int i = 0; i < p->axis_count; i++, t.x = t.y) {
        int64_t axis = p->axis + i;
        bool last = i == p->axis_count - 1;
        t.fft = &plans[i];
        t.from = tn_fibres_of(shape, axis, axis + 1);
        t.to = dims[axis] = tn_result_shape(job, 0).dims[axis];
        t.mirrors = last && p->halved && p->inverse;
        /* The conversion to the result's dtype drops imaginary parts that have no place there. */
        bool in_pairs = p->in_parts && !t.mirrors;
        t.y = last ? tn_result_as(job, 0, in_pairs ? TN_FLOAT64 : TN_COMPLEX128)
                   : tn_temporary(job, TN_COMPLEX128, tn_shape_span(shape, 0, shape.rank));
        t.scratch = tn_rooms_for_threads(job, t.fft->room, sizeof *t.y);
        tn_parallel(job, t.from.outer * t.from.inner, 40 * t.fft->room, transform_fibres, &t);
    }
    return TN_OK;
}

typedef struct framing {
    const tn_frames_params *params;
    const tn_fft *fft;
    int64_t frames, bins;          /* Of each signal, and of each frame. */
    int64_t signal_stride, stride; /* Between signals, and between samples. */
    const double *window;          /* Or NULL. */
    const double complex *x;
    double complex *y;
    tn_rooms scratch;
} framing;

static void transform_frames(const void *argument, int64_t begin, int64_t end, int thread)
{
    const framing *f = argument;
    const tn_frames_params *p = f->params;
    double complex *z = tn_room_of(f->scratch, thread);
    for (int64_t frame = begin; frame < end; frame++) {
        const double complex *x =
            f->x + frame / f->frames * f->signal_stride + frame % f->frames * p->step * f->stride;
        for (int64_t k = 0; k < p->padded; k++)
            z[k] = k < p->length ? x[k * f->stride] * (f->window ? f->window[k] : 1) : 0;
        tn_fft_run(f->fft, z, false);
        memcpy(f->y + frame * f->bins, z, (size_t)f->bins * sizeof *z);
    }
}

static void transform_signals(tn_job *job, framing *f)
{
    tn_shape y = tn_result_shape(job, 0);
    f->params = job->params;
    f->fft = plans_for(job, (tn_list){1, &f->params->padded});
    f->frames = y.dims[1];
    f->bins = y.dims[2];
    f->scratch = tn_rooms_for_threads(job, f->fft->room, sizeof *f->y);
    tn_parallel(job, y.dims[0] * f->frames, 40 * f->fft->room, transform_frames, f);
}

static tn_status run_short_time(tn_job *job)
{
    tn_shape x = job->in[0]->shape;
    transform_signals(job, &(framing){.signal_stride = x.dims[1],
                                      .stride = 1,
                                      .window = tn_input_as(job, 2, TN_FLOAT64),
                                      .x = complex_input(job, x.rank == 3 && x.dims[2] == 2),
                                      .y = tn_result_as(job, 0, TN_FLOAT64)});
    return TN_OK;
}

static tn_status run_spectrogram(tn_job *job)
{
    const tn_frames_params *p = job->params;
    int64_t count = tn_result_count(job, 0);
    double *window = tn_temporary(job, TN_FLOAT64, p->length);
    for (int64_t k = 0; k < p->length; k++)
        window[k] = 0.5 - 0.5 * cos(2 * M_PI * (double)k / (double)p->length);
    framing f = {.signal_stride = 1,
                 .stride = job->in[0]->shape.dims[1],
                 .window = window,
                 .x = complex_input(job, false),
                 .y = tn_temporary(job, TN_COMPLEX128, count)};
    transform_signals(job, &f);
    double *y = tn_result_as(job, 0, TN_FLOAT64);
    for (int64_t i = 0; i < count; i++) {
        double squared = creal(f.y[i]) * creal(f.y[i]) + cimag(f.y[i]) * cimag(f.y[i]);
        y[i] = p->squared ? squared : sqrt(squared);
    }
    return TN_OK;
}

const tn_kernel_spec tn_fourier_kernels[] = {
    {TN_FOURIER, run_fourier},
    {TN_SHORT_TIME_FOURIER, run_short_time},
    {TN_SPECTROGRAM, run_spectrogram},
    {0},
};
