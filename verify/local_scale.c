#include "verify/local_scale.h"

#include <math.h>
#include <stdlib.h>

enum { SAMPLED = 511, SAMPLED_OF_LINE = 16, MANY_LINES = 4096, CHUNK = 256 };
enum { LOWEST_OCTAVE = -30, CLUSTER_OCTAVES = 5 };

/* Of at most CHUNK elements. One that is not finite counts as 0. */
static void read_magnitudes(const tn_tensor *tensor, int64_t first, int64_t count, double *sizes)
{
    double reals[2 * CHUNK];
    bool is_complex = tn_dtype_in(tensor->dtype, TN_COMPLEX);
    tn_tensor_read_as(tensor, first, count, is_complex ? TN_COMPLEX128 : TN_FLOAT64, reals);
    for (int64_t i = 0; i < count; i++) {
        double size = is_complex ? hypot(reals[2 * i], reals[2 * i + 1]) : fabs(reals[i]);
        sizes[i] = isfinite(size) ? size : 0;
    }
}

static double magnitude_at(const tn_tensor *tensor, int64_t index)
{
    double size;
    read_magnitudes(tensor, index, 1, &size);
    return size;
}

/* The i-th of `samples` positions among `count`: all of them, or random ones. */
static int64_t sampled(int64_t i, int64_t samples, int64_t count)
{
    return samples == count ? i : (int64_t)(tn_uniform(0, (uint64_t)i) * (double)count);
}

static int by_size(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double tn_typical_magnitude(const tn_tensor *tensor)
{
    double sizes[SAMPLED], mean = 0;
    int64_t samples = tn_min(tensor->count, SAMPLED), nonzero = 0, small = 0;
    for (int64_t i = 0; i < samples; i++) {
        double size = magnitude_at(tensor, sampled(i, samples, tensor->count));
        if (size > 0)
            sizes[nonzero++] = size;
        mean += size / (double)samples;
    }
    for (int64_t i = 0; i < nonzero; i++)
        small += 10 * sizes[i] < mean;
    if (small <= nonzero / 2)
        return mean;
    qsort(sizes, (size_t)nonzero, sizeof *sizes, by_size);
    return 10 * sizes[nonzero / 2];
}

/* By the exponent of a number that is finite and not negative. */
static int octave_of(double size)
{
    int64_t bits;
    memcpy(&bits, &size, sizeof bits);
    return (int)tn_clamp((bits >> 52) - 1023 - LOWEST_OCTAVE, 0, TN_OCTAVES - 1);
}

/* A number that is small by chance is outnumbered by those just above it, since a smooth density
 * has 31 times as many in (s, 32 s] as in (0, s]. A cluster's scale is where that stops. */
static void find_clusters(tn_local_scales *scales)
{
    int64_t up_to[TN_OCTAVES] = {0};
    for (int64_t done = 0; done < scales->tensor->count; done += CHUNK) {
        double sizes[CHUNK];
        int64_t count = tn_min(CHUNK, scales->tensor->count - done);
        read_magnitudes(scales->tensor, done, count, sizes);
        for (int64_t i = 0; i < count; i++)
            up_to[octave_of(sizes[i])] += sizes[i] > 0;
    }
    for (int i = 1; i < TN_OCTAVES; i++)
        up_to[i] += up_to[i - 1];
    scales->by_octave[TN_OCTAVES - 1] = INFINITY;
    for (int i = TN_OCTAVES - 2; i >= 0; i--) {
        int64_t above = up_to[tn_min(i + CLUSTER_OCTAVES, TN_OCTAVES - 1)] - up_to[i];
        scales->by_octave[i] =
            above >= tn_max(up_to[i], 1) ? scales->by_octave[i + 1] : ldexp(1, i + LOWEST_OCTAVE);
    }
    scales->is_counted = true;
}

static double mean_of_line(const tn_tensor *tensor, int64_t index, int64_t length, int64_t stride,
                           double enough)
{
    int64_t start = index - index / stride % length * stride,
            samples = tn_min(length, SAMPLED_OF_LINE);
    double mean = 0;
    for (int64_t i = 0; i < samples && mean < enough; i++)
        mean +=
            magnitude_at(tensor, start + sampled(i, samples, length) * stride) / (double)samples;
    return mean;
}

/* A line of n elements has t times the typical magnitude, or less, with a chance of about t^n. So
 * among many short lines, as along a batch of 2, some are small that hold nothing special. */
static bool is_small_by_chance(const tn_local_scales *scales, int64_t length, double mean)
{
    int64_t lines = scales->tensor->count / length;
    return length < SAMPLED_OF_LINE && lines >= MANY_LINES &&
           (double)lines * pow(mean / scales->typical, (double)length) > 0.01;
}

double tn_local_scale(tn_local_scales *scales, int64_t index, double enough)
{
    const tn_tensor *tensor = scales->tensor;
    if (!scales->is_counted)
        find_clusters(scales);
    double scale = fmin(enough, scales->by_octave[octave_of(magnitude_at(tensor, index))]);
    for (int64_t axis = tensor->shape.rank - 1, stride = 1; axis >= 0;
         stride *= tensor->shape.dims[axis--]) {
        int64_t length = tensor->shape.dims[axis];
        double mean = length > 1 ? mean_of_line(tensor, index, length, stride, scale) : scale;
        scale = mean < scale && !is_small_by_chance(scales, length, mean) ? mean : scale;
    }
    return scale;
}
