/* Window functions, and the mel scale. */
#include <math.h>

#include "graph/params/signals.h"
#include "kernels/cpu/cpu.h"

static tn_status run_cosine_window(tn_job *job)
{
    const tn_cosine_window_params *p = job->params;
    int64_t count = tn_result_count(job, 0);
    double *y = tn_result_as(job, 0, TN_FLOAT64);
    for (int64_t i = 0; i < count; i++) {
        double angle = 2 * M_PI * (double)i / (double)(count - !p->periodic);
        y[i] = p->terms[0] - p->terms[1] * cos(angle) + p->terms[2] * cos(2 * angle);
    }
    return TN_OK;
}

/* The mel scale without its constant factor, which cancels wherever it is used. */
static double mel_of(double hertz)
{
    return log1p(hertz / 700);
}

/* Each band is a triangle whose three corners lie on bins. */
static tn_status run_mel_weights(tn_job *job)
{
    int64_t bins = tn_result_shape(job, 0).dims[0], bands = tn_result_shape(job, 0).dims[1];
    double bins_per_hertz = (tn_tensor_real(job->in[1], 0) + 1) / tn_tensor_real(job->in[2], 0),
           low = mel_of(tn_tensor_real(job->in[3], 0)),
           step = (mel_of(tn_tensor_real(job->in[4], 0)) - low) / (double)(bands + 2);
    double *corners = tn_temporary(job, TN_FLOAT64, bands + 2);
    for (int64_t i = 0; i < bands + 2; i++) {
        corners[i] = floor(700 * expm1(low + step * (double)i) * bins_per_hertz);
        if (!(step >= 0 && corners[i] >= 0 && corners[i] <= (double)bins))
            return tn_fail(TN_INVALID,
                           "the edges must rise from 0 to at most half the sample rate");
    }
    double *y = tn_result_as(job, 0, TN_FLOAT64);
    for (int64_t i = 0; i < bins; i++) {
        for (const double *c = corners; c < corners + bands; c++) {
            double bin = (double)i, foot = bin < c[1] ? c[0] : c[2];
            *y++ = bin == c[1] ? 1 : bin <= c[0] || bin >= c[2] ? 0 : (bin - foot) / (c[1] - foot);
        }
    }
    return TN_OK;
}

/* A bin's magnitude is shared between the two bands whose centres lie on either side of it. */
static void sum_bands(const tn_cepstrum_params *p, double hertz_per_bin, const double *squares,
                      int64_t bins, double *bands)
{
    double low = mel_of(p->lowest), step = (mel_of(p->highest) - low) / (double)(p->bands + 1),
           first = floor(1.5 + p->lowest / hertz_per_bin), last = p->highest / hertz_per_bin;
    memset(bands, 0, (size_t)p->bands * sizeof *bands);
    for (int64_t i = 0; i < bins && (double)i <= last; i++) {
        if ((double)i < first)
            continue;
        double place = (mel_of((double)i * hertz_per_bin) - low) / step;
        int64_t above = tn_clamp((int64_t)place, 0, p->bands);
        double upper = place - (double)above, magnitude = sqrt(squares[i]);
        if (above > 0)
            bands[above - 1] += (1 - upper) * magnitude;
        if (above < p->bands)
            bands[above] += upper * magnitude;
    }
}

static tn_status run_cepstrum(tn_job *job)
{
    const tn_cepstrum_params *p = job->params;
    int64_t bins = job->in[0]->shape.dims[2];
    double rate = tn_tensor_real(job->in[1], 0), count = (double)p->bands;
    if (rate <= 0 || p->highest > rate / 2 * (double)bins / (double)(bins - 1))
        return tn_fail(TN_INVALID, "the sample rate is too low for the highest frequency");
    const double *x = tn_input_as(job, 0, TN_FLOAT64);
    double *y = tn_result_as(job, 0, TN_FLOAT64), *bands = tn_temporary(job, TN_FLOAT64, p->bands);
    for (int64_t frame = 0; frame < job->in[0]->count / bins; frame++) {
        sum_bands(p, rate / 2 / (double)(bins - 1), x + frame * bins, bins, bands);
        for (int64_t i = 0; i < p->bands; i++)
            bands[i] = log(bands[i] < 1e-12 ? 1e-12 : bands[i]);
        for (int64_t k = 0; k < p->coefficients; k++, y++) {
            *y = 0;
            for (int64_t i = 0; i < p->bands; i++)
                *y +=
                    sqrt(2 / count) * bands[i] * cos(M_PI / count * (double)k * ((double)i + 0.5));
        }
    }
    return TN_OK;
}

const tn_kernel_spec tn_audio_kernels[] = {
    {TN_COSINE_WINDOW, run_cosine_window},
    {TN_MEL_WEIGHTS, run_mel_weights},
    {TN_MEL_CEPSTRUM, run_cepstrum},
    {0},
};
