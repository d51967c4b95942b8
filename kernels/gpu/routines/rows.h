/* Routines that work along rows. Array 1 of the space is where a row starts in the input.
 *
 * Those of a team go in passes: each lane gives its share of a total, and all get the whole. Then
 * each lane concludes. A lane may have millions of terms, so it adds them in double. */
#ifndef TN_KERNELS_GPU_ROUTINES_ROWS_H
#define TN_KERNELS_GPU_ROUTINES_ROWS_H

#include "kernels/gpu/routines/elements.h"
#include "kernels/gpu/routines/functions.h"

enum { TN_PASSES_OF_reduce = 1, TN_PASSES_OF_layer_norm = 2, TN_MOST_PASSES = 2 };

/* Joins two totals of a reduction. For any other kind, it adds. */
TN_ANYWHERE float tn_join(tn_kind kind, float a, float b)
{
    return kind == TN_REDUCE_MAX           ? tn_larger(a, b)
           : kind == TN_REDUCE_MIN         ? tn_smaller(a, b)
           : kind == TN_REDUCE_PROD        ? a * b
           : kind == TN_REDUCE_LOG_SUM_EXP ? tn_log_add_exp(a, b)
                                           : a + b;
}

TN_ANYWHERE float tn_total_of_none(tn_kind kind)
{
    if (kind == TN_REDUCE_MAX || kind == TN_REDUCE_LOG_SUM_EXP)
        return -INFINITY;
    return kind == TN_REDUCE_MIN ? INFINITY : kind == TN_REDUCE_PROD ? 1.0F : 0.0F;
}

/* `kind` is one of the TN_REDUCE family, and `inner` the space of a row. */
TN_ANYWHERE float tn_share_reduce(const tn_launch *l, int32_t row, int32_t lane, int pass,
                                  const float *totals)
{
    int32_t start = tn_locate(&l->space, row).in[1];
    bool squares = l->kind == TN_REDUCE_L2 || l->kind == TN_REDUCE_SUM_SQUARE;
    double total = tn_total_of_none(l->kind);
    bool adds = total == 0;
    for (int32_t k = lane; k < l->inner.count; k += l->lanes) {
        float x = tn_float_at(l, 0, start + tn_locate(&l->inner, k).in[1]);
        float term = squares ? x * x : l->kind == TN_REDUCE_L1 ? fabsf(x) : x;
        total = adds ? total + term : tn_join(l->kind, (float)total, term);
    }
    return (float)total;
}

TN_ANYWHERE void tn_conclude_reduce(const tn_launch *l, int32_t row, int32_t lane,
                                    const float *totals)
{
    if (lane == 0)
        ((float *)l->y)[row] = l->kind == TN_REDUCE_MEAN      ? totals[0] / (float)l->inner.count
                               : l->kind == TN_REDUCE_L2      ? sqrtf(totals[0])
                               : l->kind == TN_REDUCE_LOG_SUM ? logf(totals[0])
                                                              : totals[0];
}

/* Rows are dense, of `length`, and centred if flags[0] says so. The first total is their sum, and
 * the second that of the squared distances from their mean. */
TN_ANYWHERE float tn_share_layer_norm(const tn_launch *l, int32_t row, int32_t lane, int pass,
                                      const float *totals)
{
    float mean = pass ? totals[0] / (float)l->length : 0;
    double total = 0;
    for (int32_t k = lane; k < l->length && (pass || l->flags[0]); k += l->lanes) {
        float x = tn_float_at(l, 0, row * l->length + k) - mean;
        total += pass ? x * x : x;
    }
    return (float)total;
}

/* `inner` spans the whole input. Its arrays 1 and 2 are the scale and the optional offset. */
TN_ANYWHERE void tn_conclude_layer_norm(const tn_launch *l, int32_t row, int32_t lane,
                                        const float *totals)
{
    float mean = totals[0] / (float)l->length;
    float reciprocal = 1 / sqrtf(totals[1] / (float)l->length + l->epsilon);
    for (int32_t i = row * l->length + lane; i < (row + 1) * l->length; i += l->lanes) {
        tn_offsets at = tn_locate(&l->inner, i);
        ((float *)l->y)[i] =
            (tn_float_at(l, 0, i) - mean) * reciprocal * tn_float_at(l, 1, at.in[1]) +
            (l->x[2] ? tn_float_at(l, 2, at.in[2]) : 0);
    }
}

/* A thread does a whole row of the rest. */

/* With the TN_BINARY `kind`. `inner` is the space of a row, which is not empty. */
TN_ANYWHERE void tn_do_reduce_integers(const tn_launch *l, int32_t row)
{
    int32_t start = tn_locate(&l->space, row).in[1];
    int64_t total = tn_integer_at(l, 0, start);
    for (int32_t k = 1; k < l->inner.count; k++)
        total = tn_pair_integers(l->kind, total,
                                 tn_integer_at(l, 0, start + tn_locate(&l->inner, k).in[1]));
    ((int64_t *)l->y)[row] = total;
}

/* An element of a matrix product. Arrays 1 and 2 of the space and of `inner` are the factors. */
TN_ANYWHERE void tn_do_multiply_integers(const tn_launch *l, int32_t i)
{
    tn_offsets start = tn_locate(&l->space, i);
    uint64_t sum = 0;
    for (int32_t k = 0; k < l->inner.count; k++) {
        tn_offsets at = tn_locate(&l->inner, k);
        sum += (uint64_t)tn_integer_at(l, 0, start.in[1] + at.in[1]) *
               (uint64_t)tn_integer_at(l, 1, start.in[2] + at.in[2]);
    }
    ((uint64_t *)l->y)[i] = sum;
}

/* Running sums, or products if `kind` says so, of `length` elements that are `step` apart from
 * `low` on. They are of `dtype`, float32 or int64. flags[0] leaves out each element's own term. */
TN_ANYWHERE void tn_do_cumulate(const tn_launch *l, int32_t row)
{
    bool multiplies = l->kind == TN_REDUCE_PROD;
    double real = multiplies;
    uint64_t integer = multiplies;
    int32_t start = tn_locate(&l->space, row).in[1] + l->low;
    for (int32_t k = 0; k < l->length; k++) {
        int32_t at = start + k * l->step;
        if (l->dtype == TN_FLOAT32) {
            double x = tn_float_at(l, 0, at), before = real;
            real = multiplies ? real * x : real + x;
            ((float *)l->y)[at] = (float)(l->flags[0] ? before : real);
        } else {
            uint64_t x = (uint64_t)tn_integer_at(l, 0, at), before = integer;
            integer = multiplies ? integer * x : integer + x;
            ((uint64_t *)l->y)[at] = l->flags[0] ? before : integer;
        }
    }
}

/* Positive if the first element is the larger, and 0 for equals. */
TN_ANYWHERE int tn_order_of(const tn_launch *l, int32_t i, int32_t j)
{
    if (l->dtype == TN_INT64)
        return (tn_integer_at(l, 0, i) > tn_integer_at(l, 0, j)) -
               (tn_integer_at(l, 0, i) < tn_integer_at(l, 0, j));
    float a = tn_float_at(l, 0, i), b = tn_float_at(l, 0, j);
    int nans = !isnan(a) - !isnan(b); /* A NaN loses, whichever way the order goes. */
    return nans ? (l->flags[0] ? -nans : nans) : (a > b) - (a < b);
}

/* Where the largest lies among `length` elements of `dtype` that are `step` apart. The flags ask
 * for the smallest, and for the last among equals. */
TN_ANYWHERE void tn_do_arg_extreme(const tn_launch *l, int32_t row)
{
    int32_t start = tn_locate(&l->space, row).in[1], best = 0;
    for (int32_t k = 1; k < l->length; k++) {
        int order = tn_order_of(l, start + k * l->step, start + best * l->step);
        best = (order ? (order < 0) == l->flags[0] : l->flags[1]) ? k : best;
    }
    ((int64_t *)l->y)[row] = best;
}

#endif
