/* The inner loops of the tuned float32 kernels. They are written once, over a vector type, and
 * compiled for each instruction set; the processor decides at run time which copy serves. */
#ifndef TN_KERNELS_CPU_SIMD_SIMD_H
#define TN_KERNELS_CPU_SIMD_SIMD_H

#include "graph/params/nn.h"

#define TN_TILE_ROWS 6
#define TN_MOST_LANES 16
#define TN_WIDEST_PANEL 64

/* Weights may lie at any address in a mapped file. */
typedef float tn_unaligned_float __attribute__((aligned(1), may_alias));

/* Up to TN_TILE_ROWS rows and a panel's columns of a matrix product. The depth comes in `taps`
 * pieces, each with rows of its own, which is how a convolution avoids copying its input.
 *
 * A tile of bytes has a word in the place of each float. One of `a` holds four uint8 of the depth,
 * and one of `b` four int8. Those of `c` and the biases are int32, and are not clamped. */
typedef struct tn_tile {
    const tn_unaligned_float *const *a; /* TN_TILE_ROWS for each tap; a first NULL skips the tap. */
    const float *b;                     /* A panel: [taps * depth][panel_width]. */
    int64_t taps, depth;
    float *c;
    int64_t c_stride;
    int rows, columns;
    bool accumulates;                    /* Onto c. */
    const float *row_bias, *column_bias; /* Either may be NULL. */
    float low, high;
    const void *ahead;   /* Is fetched into the cache meanwhile, */
    int64_t pace;        /* this many bytes for each row of the panel. */
    bool is_tight;       /* The panel is only as wide as the vectors that hold its columns. */
    const float *addend; /* Or NULL. It lies as c does, and is added after the bias. */
    int64_t repeats;     /* So many more tiles of TN_TILE_ROWS rows follow below, */
    int64_t a_step;      /* whose pointers lie this far apart. */
    bool may_pair;       /* Even and odd steps may be summed apart, to fill the vectors. */
} tn_tile;

typedef enum tn_encoding {
    TN_SINGLES,
    TN_HALVES,
    TN_BFLOATS,
    TN_CODES_8,
    TN_CODES_4,
    TN_CODES_2
} tn_encoding;

static inline int tn_encoded_bits(tn_encoding encoding)
{
    return encoding == TN_SINGLES ? 32 : encoding < TN_CODES_8 ? 16 : 8 >> (encoding - TN_CODES_8);
}

/* A matrix that becomes floats only in registers. Its lines, be they rows or columns, are dense and
 * start at a whole byte. The first code of a byte has its low bits, and stands for
 * ((code ^ sign) - zero point) * scale. */
typedef struct tn_lines {
    tn_encoding encoding;
    const void *elements;
    int64_t stride; /* In bytes. */

    uint32_t sign;
    const float *scales, *zero_points; /* Laid out alike. Without the latter, all are `middle`. */
    float middle;
    int64_t lines_per_scale, scale_stride;
    int shift; /* Along a line, 2^shift codes share a scale: one, or whole vectors. */
} tn_lines;

/* So many share their loads of the other operand, and have sums in flight side by side. */
#define TN_LINES_TOGETHER 4

/* Of lines. `first` is a multiple of the lanes, if they hold codes. */
typedef struct tn_region {
    int64_t first_line, lines, first, count;
    int64_t ahead; /* What lies so many bytes further on is fetched into the cache. */
} tn_region;

/* With x = (sum + bias) * multiplier, a code is saturate(round(x) + zero_point), and a float is
 * max(x, low) + addend. */
typedef struct tn_rescaling {
    bool sums_are_floats; /* Or else int32. */
    bool gives_floats;
    const float *multipliers, *biases, *addends; /* The last two may be NULL. */
    int64_t step;                                /* Of those three. */
    float zero_point, low, high;
} tn_rescaling;

/* Some rows of sums, whose first has the coefficients from `first` on. Strides are in elements. */
typedef struct tn_sums {
    const void *elements;
    int64_t rows, columns, stride, first;
} tn_sums;

/* code = saturate(round((a - za) * a_factor + (b - zb) * b_factor + zy)). A byte is first xored
 * with `sign`, and the zero points of a and b are shifted with it. */
typedef struct tn_byte_sum {
    uint32_t sign;
    float za, zb, a_factor, b_factor, zy, low, high;
} tn_byte_sum;

/* The taps of one window that lie on an image of bytes, whose channels come last. */
typedef struct tn_byte_window {
    const uint8_t **pixels;
    const int32_t **weights; /* NULL to take the maximum. */
    int64_t taps;
    uint32_t sign, zero_point; /* A byte stands for (byte ^ sign) - zero_point. */
} tn_byte_window;

#define TN_SOFTMAX_ROWS 6

/* y = softmax(x * scale + bias) by row. Rows go together so that their reductions overlap. */
typedef struct tn_softmax_rows {
    int64_t rows, count, stride;
    float scale;
    const float *biases[TN_SOFTMAX_ROWS]; /* Any may be NULL. */
} tn_softmax_rows;

/* Winograd's F(pixels, taps) takes a patch of the input to as many points, multiplies each by one
 * of the filter's, and takes the products to that many pixels of the result. */
typedef enum tn_winograd_form {
    TN_PLAIN_SUM,
    TN_F2X2_3X3,
    TN_F4X4_3X3,
    TN_F2X2_5X5,
    TN_F4_3,
    TN_F2_7,
    TN_WINOGRAD_FORMS
} tn_winograd_form;

#define TN_MOST_POINTS 36

/* Of a line, or of each side of a square. */
typedef struct tn_winograd_sizes {
    int pixels, taps, points;
    bool is_square;
} tn_winograd_sizes;

static inline tn_winograd_sizes tn_winograd_sizes_of(tn_winograd_form form)
{
    static const tn_winograd_sizes sizes[] = {
        [TN_PLAIN_SUM] = {1, 1, 1},      [TN_F2X2_3X3] = {2, 3, 4, true},
        [TN_F4X4_3X3] = {4, 3, 6, true}, [TN_F2X2_5X5] = {2, 5, 6, true},
        [TN_F4_3] = {4, 3, 6},           [TN_F2_7] = {2, 7, 8},
    };
    return sizes[form];
}

static inline int64_t tn_winograd_points(tn_winograd_form form)
{
    tn_winograd_sizes f = tn_winograd_sizes_of(form);
    return f.is_square ? f.points * f.points : f.points;
}

/* Some channels of one patch, from `first` on. */
typedef struct tn_winograd_result {
    float *points; /* [point][columns], in whole vectors. */
    int64_t point_stride;
    float *const *pixels;
    int64_t first, columns;
    const float *bias; /* Or NULL. */
    float low, high;
} tn_winograd_result;

/* Where a window lies on an image, for each pixel of the result. Pixels are grouped in vectors.
 * A tap reads the input's pixel origins[pixel] + shifts[tap], if the pixel's bit is set in
 * masks[vector * taps + tap]; otherwise it is in the padding. */
typedef struct tn_sweep {
    int64_t taps, pixels, input_pixels;
    const int32_t *origins, *shifts;
    const uint16_t *masks;
    const uint8_t *spacing; /* By vector: 1 or 2 if its origins are all that far apart, or 0. */
} tn_sweep;

/* The same on a plane that has been copied, with its padding, so that each tap of a vector of
 * pixels is one load: from starts[vector] + shifts[tap]. The vector goes to places[vector]. */
typedef struct tn_padded_sweep {
    int64_t taps, vectors, pixels;
    const int32_t *starts, *shifts, *places; /* There are TN_PLANE_VECTORS spare starts. */
} tn_padded_sweep;

#define TN_PLANE_VECTORS 8

/* Combines a window's taps within each channel: a depthwise convolution, or a pool. */
typedef struct tn_depthwise {
    const tn_unaligned_float *weights; /* NULL for a pool. */
    bool takes_maximum;
    const float *bias;    /* By channel, or NULL. */
    const float *factors; /* By pixel; only an average has them. */
    float low, high;
} tn_depthwise;

/* A depthwise kernel takes so many neighbours at once. */
#define TN_STRIP_PIXELS 8

/* Part of a row of the result, along the last spatial axis, with the channels last. */
typedef struct tn_pixel_row {
    const float *image;
    const int32_t *sources; /* For each row of the window, that of the image; -1 in the padding. */
    int64_t window_rows, width, channels;
    tn_window_axis axis;
    float *y;             /* The whole row. */
    const float *factors; /* Likewise. */
    int64_t begin, end;
    int64_t first_channel, end_channel; /* The first is at the start of a panel. */
} tn_pixel_row;

typedef void (*tn_simd_test)(uint8_t *y, const void *a, int64_t a_step, const void *b,
                             int64_t b_step, int64_t count);

typedef struct tn_simd_table {
    const char *name;
    int lanes, panel_width;

    /* By kind; not every kind has one. A step is 1, or 0 for a single element. */
    void (*unary[TN_KIND_COUNT])(float *y, const float *x, int64_t count, const tn_unary_params *c);
    void (*binary[TN_KIND_COUNT])(float *y, const float *a, int64_t a_step, const float *b,
                                  int64_t b_step, int64_t count);
    tn_simd_test comparisons[TN_KIND_COUNT], logic[TN_KIND_COUNT]; /* Of floats, and of bools. */
    void (*select_words)(void *y, const uint8_t *condition, const void *yes, int64_t yes_step,
                         const void *no, int64_t no_step, int64_t count);
    void (*scale_and_shift)(float *y, const float *x, const float *scales, const float *shifts,
                            int64_t step, int64_t count);
    double (*sum)(const float *x, int64_t count);
    void (*sum_rows)(float *y, const float *x, int64_t stride, int64_t rows, int64_t count);
    void (*softmax)(float *y, const float *x, const tn_softmax_rows *rows);
    /* sum((x - centre)^2), and y = (x - mean) * factor * scales + shifts */
    double (*squared_distance)(const float *x, float centre, int64_t count);
    void (*standardise)(float *y, const float *x, float mean, float factor, const float *scales,
                        const float *shifts, int64_t count);

    void (*tile)(const tn_tile *tile), (*byte_tile)(const tn_tile *tile);
    void (*vnni_tile)(const tn_tile *tile); /* Becomes byte_tile where the processor has VNNI. */
    void (*half_tile)(const tn_tile *tile); /* Its panel is in float16. Not every set has one. */
    void (*rescale)(void *y, int64_t stride, const tn_sums *sums, const tn_rescaling *how);
    /* For a vector of channels, or more. */
    void (*byte_window)(int32_t *sums, const tn_byte_window *window, int64_t channels);
    /* For a vector of bytes, or more. */
    void (*add_bytes)(uint8_t *y, const uint8_t *a, const uint8_t *b, const tn_byte_sum *how,
                      int64_t count);
    /* y[line * stride + i] = x[line][i], in whole vectors. */
    void (*decode_lines)(float *y, int64_t stride, const tn_lines *x, const tn_region *region);
    /* y[i] += sum(a[line] * x[line][i]) */
    void (*combine_lines)(float *y, const tn_unaligned_float *a, const tn_lines *x,
                          const tn_region *region);
    /* y[line] = sum(a[i] * x[line][i]) */
    void (*dot_lines)(float *y, const tn_unaligned_float *a, const tn_lines *x,
                      const tn_region *region);
    /* y[i * stride + line] = x[line][i], likewise in whole vectors. */
    void (*turn_lines)(float *y, int64_t stride, const tn_lines *x, const tn_region *region);
    /* A panel from an image of planes: row k is tap k % taps of plane k / taps. */
    void (*pack_windows)(float *panel, const float *image, const tn_sweep *sweep, int64_t first_row,
                         int64_t depth, int64_t first_pixel);

    /* In place: a panel's taps, each of that size, become points. */
    void (*winograd_filter)(tn_winograd_form form, float *panel, int64_t size);
    /* For a vector of channels, or more. */
    void (*winograd_patch)(tn_winograd_form form, float *points, int64_t point_stride,
                           const float *const *pixels, int64_t channels);
    /* Returns the sum of the results' magnitudes, before the bias. */
    float (*winograd_result)(tn_winograd_form form, const tn_winograd_result *result);

    /* Takes `count` elements, `step` apart, of each row. */
    void (*copy_rows)(float *to, int64_t to_stride, const tn_unaligned_float *from,
                      int64_t from_stride, int64_t rows, int64_t count, int64_t step);
    /* One plane; its weights are [taps]. */
    void (*depthwise_plane)(float *y, const float *x, const tn_depthwise *depthwise,
                            const tn_padded_sweep *sweep, int64_t channel);
    /* The weights are panels of [taps][channels]. */
    void (*depthwise_row)(const tn_depthwise *depthwise, const tn_pixel_row *row);
} tn_simd_table;

/* The widest that this processor runs. The environment variable TENON_SIMD may name a narrower. */
const tn_simd_table *tn_simd(void);
/* Has that give the portable table on this thread, or no longer. Returns the former setting. */
bool tn_use_portable_simd(bool uses);

extern const tn_simd_table tn_simd_portable, tn_simd_avx2, tn_simd_avx512;

#endif
