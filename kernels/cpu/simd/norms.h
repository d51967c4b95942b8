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

#define EACH_ROW UNROLLED for (int64_t r = 0; r < rows; r++)

/* y = x * scale + bias, and the largest of each row in all lanes. */
INLINE void score_rows(vector *tops, float *y, const float *x, const tn_softmax_rows *s,
                       const float *const *biases, const int rows)
{
    const int64_t count = s->count, stride = s->stride;
    const float scale = s->scale;
    EACH_ROW tops[r] = splat(-INFINITY);
    EACH_VECTOR(
        count, EACH_ROW {
            vector z = load_some(x + r * stride + i, left) * scale;
            z += biases[r] ? load_some(biases[r] + i, left) : splat(-0.0F);
            store_some(y + r * stride + i, z, left);
            tops[r] = larger(tops[r], first_or(z, left, tops[r]));
        });
    UNROLLED for (int width = LANES; width > 1; width /= 2) EACH_ROW tops[r] =
        larger(tops[r], exchanged(tops[r], width / 2));
}

/* y = exp(y - top), and the sums. A sum's error moves a whole row one way, which is enough to tip a
 * quantiser further on, so neither it nor the powers take a quicker route. */
INLINE void exponentiate_rows(double *totals, float *y, const vector *tops, int64_t count,
                              int64_t stride, const int rows)
{
    EACH_ROW totals[r] = 0;
    for (; count > 0; count -= SUMMED, y += SUMMED) {
        vector partial[TN_SOFTMAX_ROWS] = {0};
        const int64_t length = tn_min(SUMMED, count);
        EACH_VECTOR(
            length, EACH_ROW {
                vector z = load_some(y + r * stride + i, left) - tops[r];
                vector power = exponential(first_or(z, left, splat(-INFINITY)));
                store_some(y + r * stride + i, power, left);
                partial[r] += power;
            });
        EACH_ROW totals[r] += wide_sum_of_lanes(partial[r]);
    }
}

INLINE void softmax_rows(float *y, const float *x, const tn_softmax_rows *s, int64_t first,
                         const int rows)
{
    const int64_t count = s->count, stride = s->stride;
    vector tops[TN_SOFTMAX_ROWS];
    double totals[TN_SOFTMAX_ROWS];
    float factors[TN_SOFTMAX_ROWS];
    y += first * stride;
    score_rows(tops, y, x + first * stride, s, s->biases + first, rows);
    exponentiate_rows(totals, y, tops, count, stride, rows);
    EACH_ROW factors[r] = (float)(1 / totals[r]);
    EACH_VECTOR(count, EACH_ROW store_some(y + r * stride + i,
                                           load_some(y + r * stride + i, left) * factors[r], left));
}

static void softmax(float *y, const float *x, const tn_softmax_rows *s)
{
    if (s->rows == TN_SOFTMAX_ROWS)
        softmax_rows(y, x, s, 0, TN_SOFTMAX_ROWS);
    else
        for (int64_t r = 0; r < s->rows; r++)
            softmax_rows(y, x, s, r, 1);
}

#endif
