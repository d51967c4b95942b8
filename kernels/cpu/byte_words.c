#include "kernels/cpu/byte_words.h"

#include "base/multiversion.h"
#include "base/transpose.h"

typedef struct wording {
    uint32_t *words;
    const uint8_t *codes;
    tn_fibres f;
    int64_t outer_stride, plane_stride;
    uint8_t shift;
} wording;

/* Where the fibres are dense, a part is one of them. Whole words follow each other. */
TN_MULTIVERSION static void shift_codes(const void *argument, int64_t begin, int64_t end,
                                        int thread)
{
    const wording w = *(const wording *)argument;
    uint8_t *restrict y = (uint8_t *)w.words;
    for (int64_t i = begin * w.f.length; i < end * w.f.length; i++)
        y[i] = w.codes[i] ^ w.shift;
}

static void copy_fibres(const void *argument, int64_t begin, int64_t end, int thread)
{
    const wording w = *(const wording *)argument;
    for (int64_t part = begin, size = tn_words_for(w.f.length); part < end; part++) {
        uint8_t *restrict y = (uint8_t *)(w.words + part * size);
        memset(y + 4 * (size - 1), 0, 4);
        for (int64_t i = 0; i < w.f.length; i++)
            y[i] = w.codes[part * w.outer_stride + i] ^ w.shift;
    }
}

/* Elsewhere it is four planes. */
TN_MULTIVERSION static void interleave_planes(const void *argument, int64_t begin, int64_t end,
                                              int thread)
{
    const wording w = *(const wording *)argument;
    for (int64_t part = begin, size = tn_words_for(w.f.length), n = w.f.inner; part < end; part++) {
        int64_t first = part % size * 4, planes = tn_min(w.f.length - first, 4);
        const uint8_t *x[4];
        for (int j = 0; j < 4; j++)
            x[j] = w.codes + part / size * w.outer_stride + (first + j % planes) * w.plane_stride;
        uint8_t *restrict y = (uint8_t *)(w.words + part * n);
        for (int64_t i = 0; i < n; i++)
            for (int j = 0; j < 4; j++)
                y[4 * i + j] = (x[j][i] ^ w.shift) & (j < planes ? UINT8_MAX : 0);
    }
}

/* Each fibre's codes in words, with zeros to fill the last. */
static const float *make_words(tn_job *job, wording w)
{
    int64_t size = tn_words_for(w.f.length);
    w.words = tn_temporary(job, TN_UINT32, w.f.outer * size * w.f.inner);
    if (w.f.inner == 1 && w.plane_stride == 1)
        tn_parallel(job, w.f.outer, size,
                    w.f.length % 4 || w.outer_stride != w.f.length ? copy_fibres : shift_codes, &w);
    else
        tn_parallel(job, w.f.outer * size, w.f.inner, interleave_planes, &w);
    return (const float *)w.words;
}

const float *tn_as_words(tn_job *job, const tn_tensor *x, tn_fibres f, tn_dtype wanted)
{
    const void *codes = tn_tensor_unaligned(x);
    if (x->dtype == wanted && f.inner == 1 && f.length % 4 == 0)
        return codes;
    return make_words(job, (wording){NULL, codes, f, f.length * f.inner, f.inner,
                                     x->dtype == wanted ? 0 : TN_BYTE_SHIFT});
}

static const tn_tensor *as_hwio(tn_job *job, const tn_tensor *oihw)
{
    int64_t outputs = oihw->shape.dims[0], inputs = oihw->shape.dims[1],
            taps = oihw->count / outputs / inputs;
    const tn_tensor *hwio = tn_temporary_tensor(job, oihw->dtype, TN_SHAPE_OF(oihw->count));
    tn_walk walk = {
        3,
        {{taps, {inputs * outputs, 1}}, {inputs, {outputs, taps}}, {outputs, {1, inputs * taps}}}};
    tn_walk_copy(job, &walk, 1, hwio->data, tn_tensor_unaligned(oihw));
    return hwio;
}

/* If a fibre is one tap's, the filter is only turned, to have long planes. */
const float *tn_words_of_filter(tn_job *job, const tn_tensor *oihw, tn_fibres f)
{
    if (f.length != oihw->shape.dims[1])
        return tn_as_words(job, as_hwio(job, oihw), f, TN_INT8);
    int64_t depth = f.outer * f.length;
    uint8_t *turned = tn_temporary(job, TN_UINT8, oihw->count);
    tn_transpose(1, turned, f.inner, tn_tensor_unaligned(oihw), depth, depth, f.inner);
    return make_words(job, (wording){NULL, turned, f, f.inner, f.outer * f.inner,
                                     oihw->dtype == TN_INT8 ? 0 : TN_BYTE_SHIFT});
}

/* Sizes are in codes. */
typedef struct unfolding {
    uint32_t *words;
    const uint8_t *codes;
    int64_t columns, width, length, stride, before;
    uint8_t shift, padding;
} unfolding;

static void unfold_rows(const void *argument, int64_t begin, int64_t end, int thread)
{
    const unfolding u = *(const unfolding *)argument;
    int64_t size = tn_words_for(u.length);
    uint32_t shift = u.shift * 0x01010101U, mask = 0, word;
    memset(&mask, UINT8_MAX, (size_t)(u.length - 4 * (size - 1)));
    for (int64_t row = begin; row < end; row++) {
        const uint8_t *x = u.codes + row * u.width;
        uint32_t *y = u.words + row * u.columns * size;
        for (int64_t column = 0, at = -u.before; column < u.columns;
             column++, at += u.stride, y += size) {
            bool is_inside = at >= 0 && at + 4 * size <= u.width;
            for (int64_t i = 0; is_inside && i < size; i++)
                y[i] = *(const uint32_t *)memcpy(&word, x + at + 4 * i, sizeof word) ^ shift;
            for (int64_t i = 0; !is_inside && i < 4 * size; i++)
                ((uint8_t *)y)[i] =
                    at + i >= 0 && at + i < u.width ? x[at + i] ^ u.shift : u.padding;
            y[size - 1] &= mask;
        }
    }
}

const float *tn_words_of_window_rows(tn_job *job, const tn_tensor *x, const tn_window_axis *axis,
                                     int64_t columns, uint8_t padding)
{
    int64_t channels = x->shape.dims[x->shape.rank - 1],
            width = x->shape.dims[x->shape.rank - 2] * channels, rows = x->count / width,
            size = columns * tn_words_for(axis->size * channels);
    unfolding u = {tn_temporary(job, TN_UINT32, tn_dim_mul(rows, size)),
                   tn_tensor_unaligned(x),
                   columns,
                   width,
                   axis->size * channels,
                   axis->stride * channels,
                   axis->before * channels,
                   x->dtype == TN_UINT8 ? 0 : TN_BYTE_SHIFT,
                   padding};
    tn_parallel(job, rows, 2 * size, unfold_rows, &u);
    return (const float *)u.words;
}
