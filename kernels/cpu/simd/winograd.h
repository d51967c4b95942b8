/* The three transforms of Winograd's convolution, which is Toom-Cook's product of polynomials,
 * transposed. They evaluate at 0, at pairs of roots +p and -p, and at infinity, in that order. A
 * square is transformed down its columns and then along its rows. */
#ifndef TN_KERNELS_CPU_SIMD_WINOGRAD_H
#define TN_KERNELS_CPU_SIMD_WINOGRAD_H

#include "kernels/cpu/simd/functions.h"

enum { LONGEST_LINE = 8 };
typedef enum winograd_operand { OF_FILTER, OF_PATCH, OF_RESULT } winograd_operand;

/* Roots near 1 round least. These have exact squares. */
INLINE float root(const int pairs, const int i)
{
    static const float roots[][3] = {{1}, {0.625F, 1.5F}, {1, 0.5F, 2}};
    return roots[pairs - 1][i];
}

/* The product of z - p^2 for all pairs but one. */
INLINE float vanishing(const int pairs, const int skipped, const float z)
{
    float product = 1;
    UNROLLED
    for (int i = 0; i < pairs; i++)
        product *= i == skipped ? 1 : z - root(pairs, i) * root(pairs, i);
    return product;
}

/* The same with x[2k] in the place of z^k. */
INLINE vector vanishing_on(const int pairs, const int skipped, const vector *x)
{
    vector terms[LONGEST_LINE / 2] = {0};
    int64_t degree = pairs - (skipped >= 0);
    UNROLLED
    for (int64_t k = 0; k <= degree; k++)
        terms[k] = x[2 * k];
    UNROLLED
    for (int i = 0; i < pairs; i++) {
        UNROLLED
        for (int k = 0; k < LONGEST_LINE / 2 - 1; k++)
            if (i != skipped)
                terms[k] = terms[k + 1] - root(pairs, i) * root(pairs, i) * terms[k];
    }
    return terms[0];
}

/* The polynomial's values, over the denominators of Lagrange's basis. */
INLINE void filter_line(vector *y, const vector *x, const int taps, const int pairs)
{
    y[0] = x[0] * (1 / vanishing(pairs, -1, 0));
    UNROLLED
    for (int i = 0; i < 2 * pairs; i++) {
        const float p = i % 2 ? -root(pairs, i / 2) : root(pairs, i / 2);
        vector value = x[taps - 1];
        UNROLLED
        for (int k = taps - 2; k >= 0; k--)
            value = value * p + x[k];
        y[1 + i] = value * (1 / (2 * p * p * vanishing(pairs, i / 2, p * p)));
    }
    y[2 * pairs + 1] = x[taps - 1];
}

/* The coefficients of that basis's numerators weigh the pixels. */
INLINE void patch_line(vector *y, const vector *x, const int pairs)
{
    y[0] = vanishing_on(pairs, -1, x);
    UNROLLED
    for (int i = 0; i < pairs; i++) {
        const vector even = vanishing_on(pairs, i, x + 2), odd = vanishing_on(pairs, i, x + 1);
        y[2 * i + 1] = even + root(pairs, i) * odd;
        y[2 * i + 2] = even - root(pairs, i) * odd;
    }
    y[2 * pairs + 1] = vanishing_on(pairs, -1, x + 1);
}

/* y[k] = sum(root^k * x[root]) */
INLINE void result_line(vector *y, const vector *x, const int pixels, const int pairs)
{
    UNROLLED
    for (int k = 0; k < pixels; k++)
        y[k] = k == 0 ? x[0] : k == pixels - 1 ? x[2 * pairs + 1] : splat(-0.0F);
    UNROLLED
    for (int i = 0; i < pairs; i++) {
        float power = 1;
        UNROLLED
        for (int k = 0; k < pixels; k++, power *= root(pairs, i))
            y[k] += power * (k % 2 ? x[2 * i + 1] - x[2 * i + 2] : x[2 * i + 1] + x[2 * i + 2]);
    }
}

INLINE void transform_line(const winograd_operand operand, const tn_winograd_sizes f, vector *y,
                           const vector *x)
{
    const int pairs = f.points / 2 - 1;
    if (operand == OF_FILTER)
        filter_line(y, x, f.taps, pairs);
    else if (operand == OF_PATCH)
        patch_line(y, x, pairs);
    else
        result_line(y, x, f.pixels, pairs);
}

/* Where the vectors of a line or a square come from and go to. Points are evenly spaced. */
typedef struct transform {
    float *points;
    int64_t stride;
    const float *const *sources; /* Of a patch. */
    float *const *pixels;        /* Of a result. */
    int64_t channel, left;
    vector bias, low, high, size;
} transform;

INLINE vector read_element(const winograd_operand operand, const transform *t, int64_t i)
{
    return load(operand == OF_PATCH ? t->sources[i] + t->channel : t->points + i * t->stride);
}

INLINE void write_element(const winograd_operand operand, transform *t, int64_t i, vector v)
{
    if (operand != OF_RESULT) {
        store(t->points + i * t->stride, v);
        return;
    }
    t->size += magnitude(v);
    store_some(t->pixels[i] + t->channel, smaller(t->high, larger(t->low, v + t->bias)), t->left);
}

INLINE void apply(const winograd_operand operand, const tn_winograd_sizes f, transform *t)
{
    const int64_t in = operand == OF_FILTER ? f.taps : f.points,
                  out = operand == OF_RESULT ? f.pixels : f.points;
    const int64_t rows_in = f.is_square ? in : 1, rows_out = f.is_square ? out : 1;
    vector halfway[LONGEST_LINE][LONGEST_LINE], line[LONGEST_LINE] = {0}, done[LONGEST_LINE];
    UNROLLED
    for (int64_t column = 0; column < in; column++) {
        UNROLLED
        for (int64_t row = 0; row < rows_in; row++)
            line[row] = done[row] = read_element(operand, t, row * in + column);
        if (f.is_square)
            transform_line(operand, f, done, line);
        UNROLLED
        for (int64_t row = 0; row < rows_out; row++)
            halfway[row][column] = done[row];
    }
    UNROLLED
    for (int64_t row = 0; row < rows_out; row++) {
        transform_line(operand, f, done, halfway[row]);
        UNROLLED
        for (int64_t column = 0; column < out; column++)
            write_element(operand, t, row * out + column, done[column]);
    }
}

/* Inlined for each form, so that the coefficients are constants. */
INLINE void apply_form(const winograd_operand operand, tn_winograd_form form, transform *t)
{
    if (form == TN_F2X2_3X3)
        apply(operand, tn_winograd_sizes_of(TN_F2X2_3X3), t);
    else if (form == TN_F4X4_3X3)
        apply(operand, tn_winograd_sizes_of(TN_F4X4_3X3), t);
    else if (form == TN_F2X2_5X5)
        apply(operand, tn_winograd_sizes_of(TN_F2X2_5X5), t);
    else if (form == TN_F4_3)
        apply(operand, tn_winograd_sizes_of(TN_F4_3), t);
    else
        apply(operand, tn_winograd_sizes_of(TN_F2_7), t);
}

static void winograd_filter(tn_winograd_form form, float *panel, int64_t size)
{
    for (int64_t at = 0; at < size; at += LANES)
        apply_form(OF_FILTER, form, &(transform){panel + at, size});
}

/* The last vector may overlap the one before. */
static void winograd_patch(tn_winograd_form form, float *points, int64_t point_stride,
                           const float *const *pixels, int64_t channels)
{
    for (int64_t next = 0; next < channels; next += LANES) {
        int64_t at = tn_min(next, channels - LANES);
        apply_form(OF_PATCH, form, &(transform){points + at, point_stride, pixels, .channel = at});
    }
}

static float winograd_result(tn_winograd_form form, const tn_winograd_result *result)
{
    const tn_winograd_result r = *result;
    transform t = {
        .stride = r.point_stride, .pixels = r.pixels, .low = splat(r.low), .high = splat(r.high)};
    for (int64_t at = 0; at < r.columns; at += LANES) {
        t.points = r.points + at;
        t.channel = r.first + at;
        t.left = r.columns - at;
        t.bias = r.bias ? load_some(r.bias + t.channel, t.left) : splat(0);
        apply_form(OF_RESULT, form, &t);
    }
    return sum_of_lanes(t.size);
}

#endif
