/* Softmax, and what is built on it. */
#include <math.h>

#include "kernels/cpu/cpu.h"
#include "kernels/cpu/simd/simd.h"

void tn_reference_softmax(double *y, const double *x, tn_fibres f, bool takes_log)
{
    for (int64_t fibre = 0; fibre < f.outer * f.inner; fibre++) {
        int64_t first = tn_fibre_start(f, fibre), end = first + f.length * f.inner;
        double largest = -INFINITY, total = 0;
        for (int64_t i = first; i < end; i += f.inner)
            largest = x[i] > largest ? x[i] : largest;
        for (int64_t i = first; i < end; i += f.inner) {
            double shifted = x[i] - largest, power = exp(shifted);
            y[i] = takes_log ? shifted : power;
            total += power;
        }
        double logarithm = takes_log ? log(total) : 0;
        for (int64_t i = first; i < end; i += f.inner)
            y[i] = takes_log ? y[i] - logarithm : y[i] / total;
    }
}

static tn_status run_softmax_plain(tn_job *job)
{
    const double *x = tn_input_as(job, 0, TN_FLOAT64);
    tn_reference_softmax(tn_result_as(job, 0, TN_FLOAT64), x, tn_softmax_fibres(job),
                         ((const tn_softmax_params *)job->params)->log);
    return TN_OK;
}

/* So many floats of scratch space fit on the stack, and stay in the cache. */
enum { CHUNK = 512 };

typedef struct float_fibres {
    tn_fibres fibres;
    const float *x;
    float *y;
} float_fibres;

static void softmax_rows(const void *argument, int64_t begin, int64_t end, int thread)
{
    const float_fibres *s = argument;
    for (int64_t row = begin, length = s->fibres.length; row < end; row += TN_SOFTMAX_ROWS)
        tn_simd()->softmax(
            s->y + row * length, s->x + row * length,
            &(tn_softmax_rows){tn_min(TN_SOFTMAX_ROWS, end - row), length, length, 1});
}

static void log_softmax_rows(const void *argument, int64_t begin, int64_t end, int thread)
{
    const float_fibres *s = argument;
    const tn_simd_table *simd = tn_simd();
    for (int64_t row = begin, length = s->fibres.length; row < end; row++) {
        const float *x = s->x + row * length;
        float *y = s->y + row * length, largest = -INFINITY, powers[CHUNK];
        for (int64_t i = 0; i < length; i++)
            largest = x[i] > largest ? x[i] : largest;
        simd->binary[TN_SUB](y, x, 1, &largest, 0, length);
        double total = 0;
        for (int64_t done = 0; done < length; done += CHUNK) {
            int64_t size = tn_min(CHUNK, length - done);
            simd->unary[TN_EXP](powers, y + done, size, &(tn_unary_params){TN_EXP});
            total += simd->sum(powers, size);
        }
        simd->binary[TN_SUB](y, y, 1, &(float){(float)log(total)}, 0, length);
    }
}

/* Fibres that lie side by side go together. */
static void softmax_columns(const void *argument, int64_t begin, int64_t end, int thread)
{
    const float_fibres *s = argument;
    const tn_simd_table *simd = tn_simd();
    tn_fibres f = s->fibres;
    for (int64_t width; begin < end; begin += width) {
        width = tn_min(tn_min(CHUNK, end - begin), f.inner - begin % f.inner);
        int64_t first = tn_fibre_start(f, begin), last = first + (f.length - 1) * f.inner;
        float largest[CHUNK], totals[CHUNK] = {0};
        memcpy(largest, s->x + first, (size_t)width * sizeof *largest);
        for (int64_t i = first; i <= last; i += f.inner)
            simd->binary[TN_MAXIMUM](largest, largest, 1, s->x + i, 1, width);
        for (int64_t i = first; i <= last; i += f.inner) {
            simd->binary[TN_SUB](s->y + i, s->x + i, 1, largest, 1, width);
            simd->unary[TN_EXP](s->y + i, s->y + i, width, &(tn_unary_params){TN_EXP});
            simd->binary[TN_ADD](totals, totals, 1, s->y + i, 1, width);
        }
        for (int64_t i = first; i <= last; i += f.inner)
            simd->binary[TN_DIV](s->y + i, s->y + i, 1, totals, 1, width);
    }
}

static tn_status run_softmax(tn_job *job)
{
    bool takes_log = ((const tn_softmax_params *)job->params)->log;
    float_fibres s = {tn_softmax_fibres(job)};
    if ((takes_log && s.fibres.inner > 1) || !tn_fits_float32(job->in[0]->dtype))
        return run_softmax_plain(job);
    s.x = tn_input_as(job, 0, TN_FLOAT32);
    s.y = tn_result_in_place(job, TN_FLOAT32);
    tn_parallel(job, s.fibres.outer * s.fibres.inner, 4 * s.fibres.length,
                takes_log            ? log_softmax_rows
                : s.fibres.inner > 1 ? softmax_columns
                                     : softmax_rows,
                &s);
    return TN_OK;
}

static tn_status run_hardmax(tn_job *job)
{
    tn_fibres f = tn_softmax_fibres(job);
    const double *x = tn_input_as(job, 0, TN_FLOAT64);
    uint8_t *y = tn_zeroed_result(job, 0, TN_UINT8);
    for (int64_t fibre = 0; fibre < f.outer * f.inner; fibre++) {
        int64_t first = tn_fibre_start(f, fibre), best = first;
        for (int64_t i = first; i < first + f.length * f.inner; i += f.inner)
            best = x[i] > x[best] ? i : best;
        y[best] = 1;
    }
    return TN_OK;
}

static tn_status run_loss(tn_job *job)
{
    const tn_loss_params *p = job->params;
    tn_fibres f = tn_fibres_of(job->in[0]->shape, 1, 2);
    const double *x = tn_input_as(job, 0, TN_FLOAT64), *weights = tn_input_as(job, 2, TN_FLOAT64);
    const int64_t *labels = tn_input_as(job, 1, TN_INT64);
    if (p->from_logits) {
        double *logarithms = tn_result_as(job, 1, TN_FLOAT64);
        tn_reference_softmax(logarithms, x, f, true);
        x = logarithms;
    }
    double *y = tn_result_as(job, 0, TN_FLOAT64), total = 0, total_weight = 0;
    for (int64_t i = 0; i < f.outer * f.inner; i++) {
        bool counts = !p->ignores || labels[i] != p->ignored;
        if (counts && (labels[i] < 0 || labels[i] >= f.length))
            return tn_fail(TN_INVALID, "the label %" PRId64 " is not among the %" PRId64 " classes",
                           labels[i], f.length);
        double weight = !counts   ? 0
                        : weights ? weights[labels[i]]
                                  : 1,
               loss = counts ? -weight * x[tn_fibre_start(f, i) + labels[i] * f.inner] : 0;
        total += loss;
        total_weight += weight;
        if (!p->sums)
            y[i] = loss;
    }
    if (p->sums)
        *y = p->averages ? total / total_weight : total;
    return TN_OK;
}

const tn_kernel_spec tn_softmax_kernels[] = {
    {TN_SOFTMAX, run_softmax},
    {TN_SOFTMAX, run_softmax_plain, TN_REFERENCE},
    {TN_HARDMAX, run_hardmax},
    {TN_CLASS_LOSS, run_loss},
    {0},
};
