/* The three transforms of Winograd's F(2x2, 3x3). Each is one in a single dimension, applied down
 * the columns and then along the rows of a square of 4x4 vectors. */
#ifndef TN_KERNELS_CPU_SIMD_WINOGRAD_H
#define TN_KERNELS_CPU_SIMD_WINOGRAD_H

#include "kernels/cpu/simd/vector.h"

typedef enum winograd_operand { OF_FILTER, OF_PATCH, OF_RESULT } winograd_operand;

INLINE void transform_line(const winograd_operand operand, vector *line, const int64_t step)
{
    const vector a = line[0], b = line[step], c = line[2 * step], d = line[3 * step];
    const vector lines[][4] = {
        [OF_FILTER] = {a, 0.5F * (a + b + c), 0.5F * (a - b + c), c},
        [OF_PATCH] = {a - c, b + c, c - b, b - d},
        [OF_RESULT] = {a + b + c, b - c - d},
    };
    UNROLLED
    for (int64_t i = 0; i < 4; i++)
        line[i * step] = lines[operand][i];
}

INLINE void transform_square(const winograd_operand operand, vector *square)
{
    UNROLLED
    for (int64_t column = 0; column < 4; column++)
        transform_line(operand, square + column, 4);
    UNROLLED
    for (int64_t row = 0; row < 4; row++)
        transform_line(operand, square + 4 * row, 1);
}

static void winograd_filter(float *panel, int64_t depth)
{
    for (int64_t at = 0, stride = depth * PANEL; at < stride; at += LANES) {
        vector square[TN_WINOGRAD_POINTS] = {0};
        UNROLLED
        for (int64_t tap = 0; tap < 9; tap++)
            square[tap / 3 * 4 + tap % 3] = load(panel + tap * stride + at);
        transform_square(OF_FILTER, square);
        UNROLLED
        for (int64_t i = 0; i < TN_WINOGRAD_POINTS; i++)
            store(panel + i * stride + at, square[i]);
    }
}

INLINE void patch_channels(float *points, int64_t point_stride, const float *const *pixels,
                           int64_t at, int64_t left)
{
    vector square[TN_WINOGRAD_POINTS];
    UNROLLED
    for (int64_t i = 0; i < TN_WINOGRAD_POINTS; i++)
        square[i] = load_some(pixels[i] + at, left);
    transform_square(OF_PATCH, square);
    UNROLLED
    for (int64_t i = 0; i < TN_WINOGRAD_POINTS; i++)
        store(points + i * point_stride + at, square[i]);
}

static void winograd_patch(float *points, int64_t point_stride, const float *const *pixels,
                           int64_t channels)
{
    EACH_VECTOR(channels, patch_channels(points, point_stride, pixels, i, left));
}

static bool winograd_result(const tn_winograd_result *result)
{
    const tn_winograd_result r = *result;
    vector poison = {0}; /* Becomes NaN with any sum that is not finite. */
    for (int64_t at = 0; at < r.columns; at += LANES) {
        vector square[TN_WINOGRAD_POINTS];
        vector bias = r.bias ? load_some(r.bias + at, r.columns - at) : splat(0);
        UNROLLED
        for (int64_t i = 0; i < TN_WINOGRAD_POINTS; i++)
            square[i] = load(r.points + i * r.point_stride + at);
        transform_square(OF_RESULT, square);
        UNROLLED
        for (int64_t i = 0; i < 4; i++) {
            vector sum = square[i / 2 * 4 + i % 2];
            poison += sum * 0;
            if (r.pixels[i])
                store_some(r.pixels[i] + at, clamp(sum + bias, r.low, r.high), r.columns - at);
        }
    }
    int32_t bits = 0;
    for (int lane = 0; lane < LANES; lane++)
        bits |= (poison != 0)[lane];
    return !bits;
}

#endif
