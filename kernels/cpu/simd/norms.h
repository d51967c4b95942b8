/* Loops that sum and normalise rows. */
#ifndef TN_KERNELS_CPU_SIMD_NORMS_H
#define TN_KERNELS_CPU_SIMD_NORMS_H

#include "kernels/cpu/simd/functions.h"

enum { SUMMED = 64 * LANES }; /* Lanes start afresh this often, to keep rounding small. */

INLINE double wide_sum_of_lanes(vector v)
{
    double lanes[LANES];
    for (int i = 0; i < LANES; i++)
        lanes[i] = v[i];
    UNROLLED for (int half = LANES / 2; half > 0; half /= 2) for (int i = 0; i < half; i++)
        lanes[i] += lanes[i + half];
    return lanes[0];
}

/* Of x - centre, or of its squares. */
INLINE double sum_about(const float *x, float centre, int64_t count, const bool squares)
{
    double total = 0;
    for (; count > 0; count -= SUMMED, x += SUMMED) {
        vector partial = {0};
        const int64_t length = tn_min(SUMMED, count);
        EACH_VECTOR(length, vector d = first_or(load_some(x + i, left) - centre, left, splat(0));
                    partial += squares ? d * d : d);
        total += wide_sum_of_lanes(partial);
    }
    return total;
}

INLINE vector sum_down(const float *x, int64_t rows, int64_t stride, int64_t left)
{
    vector odd = rows % 2 ? load_some(x + (rows - 1) * stride, left) : splat(0), even = {0};
    for (int64_t row = 0; row + 1 < rows; row += 2) {
        even += load_some(x + row * stride, left);
        odd += load_some(x + (row + 1) * stride, left);
    }
    return even + odd;
}

static void sum_rows(float *y, const float *x, int64_t stride, int64_t rows, int64_t count)
{
    EACH_VECTOR(count, store_some(y + i, sum_down(x + i, rows, stride, left), left));
}

static double sum(const float *x, int64_t count)
{
    return sum_about(x, 0, count, false);
}

static double squared_distance(const float *x, float centre, int64_t count)
{
    return sum_about(x, centre, count, true);
}

static void standardise(float *y, const float *x, float mean, float factor, const float *scales,
                        const float *shifts, int64_t count)
{
    EACH_VECTOR(count, vector z = (load_some(x + i, left) - mean) * factor; store_some(
                    y + i, z * load_some(scales + i, left) + load_some(shifts + i, left), left));
}

/* y = x * scale + bias. Returns the largest. */
INLINE float score_row(float *y, const float *x, float scale, const float *bias, int64_t count)
{
    vector tops = splat(-INFINITY);
    EACH_VECTOR(count, vector z = load_some(x + i, left) * scale;
                z += bias ? load_some(bias + i, left) : splat(-0.0F); store_some(y + i, z, left);
                tops = larger(tops, first_or(z, left, tops)));
    UNROLLED for (int width = LANES; width > 1; width /= 2) tops =
        larger(tops, exchanged(tops, width / 2));
    return tops[0];
}

/* y = exp(y - top). Returns the sum. Its error moves a whole row one way, which is enough to tip a
 * quantiser further on, so neither it nor the powers take a quicker route. */
INLINE double exponentiate_row(float *y, float top, int64_t count)
{
    double total = 0;
    for (; count > 0; count -= SUMMED, y += SUMMED) {
        vector partial = {0};
        const int64_t length = tn_min(SUMMED, count);
        EACH_VECTOR(length, vector power = exponential(
                                first_or(load_some(y + i, left) - top, left, splat(-INFINITY)));
                    store_some(y + i, power, left); partial += power);
        total += wide_sum_of_lanes(partial);
    }
    return total;
}

static void softmax(float *y, const float *x, const tn_softmax_rows *s)
{
    const int64_t rows = s->rows, count = s->count, stride = s->stride;
    float by_row[TN_SOFTMAX_ROWS];
    for (int64_t r = 0; r < rows; r++)
        by_row[r] = score_row(y + r * stride, x + r * stride, s->scale, s->biases[r], count);
    for (int64_t r = 0; r < rows; r++)
        by_row[r] = (float)(1 / exponentiate_row(y + r * stride, by_row[r], count));
    for (int64_t r = 0; r < rows; r++, y += stride) {
        const float factor = by_row[r];
        EACH_VECTOR(count, store_some(y + i, load_some(y + i, left) * factor, left));
    }
}

#endif
