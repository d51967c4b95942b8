/* The tile takes `a` unsigned and `b` signed, so codes of the other sort are shifted by 128, and
 * their zero points with them. Then, over a depth of n,
 *
 *   sum((a - za) * (b - zb)) = sum(a * b) - za * (sum(b) - n * zb) - zb * sum(a) */
#include "kernels/cpu/byte_product.h"

#include "base/multiversion.h"
#include "base/transpose.h"
#include "graph/params/quantised.h"
#include "kernels/cpu/byte_words.h"

enum { DEEPEST = INT32_MAX / (UINT8_MAX * UINT8_MAX) };

/* A MatMul has a single image, tap and group. */
typedef struct byte_product {
    tn_tiled tiled;
    int64_t inputs;     /* The codes in one tap of one group. */
    int64_t image_size; /* In words. */
    tn_fibres b_fibres; /* Along the inputs. */
    uint32_t za;
    const float *a, *panels;
    int64_t panel_stride; /* Between groups. */
    const uint32_t *bias;
    const uint32_t *zb, *row_sums; /* The latter are NULL if all zb are 0. */
    const tn_rescaling *how;       /* NULL to leave the sums. */
    void *c;
    const tn_simd_table *simd;
} byte_product;

static tn_tiled_item group_item(const void *argument, int64_t index)
{
    const byte_product *m = argument;
    const tn_tiled *t = &m->tiled;
    int64_t image = index / t->b.count, group = index % t->b.count;
    return (tn_tiled_item){
        m->a + image * m->image_size + group * t->b.depth, m->panels + group * m->panel_stride,
        t->take_tile ? NULL : (float *)m->c + image * t->rows * t->c_stride + group * t->b.columns,
        m->bias ? (const float *)m->bias + group * t->b.columns : NULL};
}

static tn_dtype dtype_of(const tn_rescaling *how)
{
    return !how ? TN_INT32 : how->gives_floats ? TN_FLOAT32 : how->low < 0 ? TN_INT8 : TN_UINT8;
}

TN_MULTIVERSION static void subtract_multiples(uint32_t *restrict y, const uint32_t *x,
                                               uint32_t factor, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        y[i] -= x[i] * factor;
}

static void take_tile(const void *argument, int64_t index, int64_t row, const tn_sums *tile)
{
    const byte_product *m = argument;
    int64_t groups = m->tiled.b.count, image = index < groups ? 0 : index / groups,
            group = index - image * groups, stride = m->tiled.c_stride,
            size = m->how && !m->how->gives_floats ? 1 : 4;
    tn_sums s = *tile;
    s.first += group * m->tiled.b.columns;
    row += image * m->tiled.rows;
    char *c = (char *)m->c + (row * stride + s.first) * size;
    for (int64_t r = 0; (m->row_sums || !m->how) && r < s.rows; r++) {
        uint32_t *sums = (uint32_t *)s.elements + r * s.stride;
        if (m->row_sums)
            subtract_multiples(sums, m->zb + s.first, m->row_sums[(row + r) * groups + group],
                               s.columns);
        if (!m->how)
            memcpy(c + r * stride * size, sums, (size_t)(s.columns * size));
    }
    if (m->how)
        m->simd->rescale(c, stride, &s, m->how);
}

static void multiply(tn_job *job, byte_product m)
{
    m.tiled.b_is_packed = m.tiled.is_of_bytes = true;
    m.simd = tn_simd();
    m.tiled.item = group_item;
    m.tiled.take_tile = m.how || m.row_sums ? take_tile : NULL;
    m.tiled.argument = &m;
    tn_multiply_tiled(job, &m.tiled);
}

static const float *words_of_weights(tn_job *job, const tn_tensor *b, tn_fibres f)
{
    const tn_coded_params *p = job->params;
    bool is_oihw =
        p->kind == TN_CONV && ((const tn_conv_params *)p->params)->filter == TN_FILTER_OIHW;
    return is_oihw ? tn_words_of_filter(job, b, f) : tn_as_words(job, b, f, TN_INT8);
}

static float *words_of_ones(tn_job *job, int64_t count)
{
    return memset(tn_temporary(job, TN_UINT32, count), 1, (size_t)count * sizeof(uint32_t));
}

/* Packs b. Its sums are its product with a row of ones. */
static const uint32_t *pack_weights(tn_job *job, byte_product *m, const tn_tensor *b)
{
    tn_packed *packed = tn_packed_slot(job, 0, b);
    tn_matrix_layout layout = m->tiled.b;
    bool is_ready = tn_is_packed(packed, &layout, TN_PLAIN_SUM);
    if (!is_ready)
        tn_pack(job, packed, &layout, words_of_weights(job, b, m->b_fibres), TN_PLAIN_SUM);
    m->panels = packed->panels;
    m->panel_stride = packed->stride;
    if (is_ready)
        return packed->column_sums;

    packed->is_filled = false;
    layout.depth *= layout.taps;
    layout.taps = 1;
    packed->column_sums = tn_room_beside_panels(job, packed, layout.count * layout.columns);
    multiply(job, (byte_product){{.batch = layout.count,
                                  .rows = 1,
                                  .c_stride = layout.count * layout.columns,
                                  .b = layout},
                                 .a = words_of_ones(job, layout.count * layout.depth),
                                 .panels = m->panels,
                                 .panel_stride = m->panel_stride,
                                 .c = packed->column_sums});
    packed->is_filled = true;
    return packed->column_sums;
}

/* They are a's product with a column of ones. */
static const uint32_t *sum_rows(tn_job *job, byte_product m)
{
    const tn_matrix_layout *b = &m.tiled.b;
    m.tiled.b.columns = 1;
    m.tiled.c_stride = b->count;
    m.panels = words_of_ones(job, b->taps * b->depth * tn_simd()->panel_width);
    m.panel_stride = 0;
    m.bias = NULL;
    m.how = NULL;
    m.c = tn_temporary(job, TN_UINT32, m.tiled.batch * m.tiled.rows);
    multiply(job, m);
    return m.c;
}

/* The zero point of each column, plus `shift`. */
static int32_t *zero_points_of_b(tn_job *job, int64_t columns, int shift)
{
    int index = ((const tn_coded_params *)job->params)->zero_points[1];
    const int32_t *given = index ? tn_input_as(job, index, TN_INT32) : NULL;
    bool varies = given && job->in[index]->count > 1;
    int32_t *zb = tn_temporary(job, TN_INT32, columns), first = given ? *given : 0;
    for (int64_t j = 0; j < columns; j++)
        zb[j] = (varies ? given[j] : first) + shift;
    return zb;
}

/* Returns whether any zb is not 0. */
TN_MULTIVERSION static bool find_biases(uint32_t *restrict y, uint32_t za, uint32_t depth,
                                        const uint32_t *zb, const uint32_t *sums, int64_t count)
{
    uint32_t any = 0;
    for (int64_t j = 0; j < count; j++) {
        any |= zb[j];
        y[j] = za * (depth * zb[j] - sums[j]);
    }
    return any != 0;
}

static void multiply_by_weights(tn_job *job, byte_product *m)
{
    const tn_tensor *b = job->in[((const tn_coded_params *)job->params)->second];
    int64_t columns = m->tiled.c_stride;
    const uint32_t *sums = pack_weights(job, m, b);
    uint32_t *bias = tn_temporary(job, TN_UINT32, columns);
    m->zb =
        (const uint32_t *)zero_points_of_b(job, columns, b->dtype == TN_UINT8 ? -TN_BYTE_SHIFT : 0);
    if (find_biases(bias, m->za, (uint32_t)(m->tiled.b.taps * m->inputs), m->zb, sums, columns))
        m->row_sums = sum_rows(job, *m);
    m->bias = bias;
    multiply(job, *m);
}

static void multiply_matrices(tn_job *job, const tn_tensor *a, byte_product *m)
{
    const tn_coded_params *p = job->params;
    bool transposed = ((const tn_matmul_params *)p->params)->transpose_b;
    const tn_dim *b = job->in[p->second]->shape.dims;
    int64_t depth = b[transposed], columns = b[!transposed], size = tn_words_for(depth);
    m->tiled =
        (tn_tiled){1, a->count / depth, size, columns,
                   .b = {1, 1, size, columns, 0, transposed ? 1 : columns, transposed ? size : 1}};
    m->inputs = depth;
    m->b_fibres = transposed ? (tn_fibres){columns, depth, 1} : (tn_fibres){1, depth, columns};
    m->a = tn_as_words(job, a, (tn_fibres){m->tiled.rows, depth, 1}, TN_UINT8);
    m->c = tn_result_as(job, 0, dtype_of(m->how));
    multiply_by_weights(job, m);
}

/* A pixel of zero points. */
static const float *padding_of(tn_job *job, const byte_product *m)
{
    void *pixel = tn_zeroed_temporary(job, TN_UINT32, m->tiled.b.depth);
    return memset(pixel, (int)m->za, (size_t)m->inputs);
}

/* Three channels would waste a quarter of each word, and their taps are too short for a tile. */
static bool pays_to_unfold(const tn_conv_params *p, const tn_images *x)
{
    enum { FEW_CHANNELS = 8 };
    return p->window.channels_last && p->groups == 1 && x->channels < FEW_CHANNELS &&
           p->window.axes[p->window.rank - 1].dilation == 1;
}

/* The taps along the last axis become channels. */
static void unfold(tn_job *job, const tn_tensor *a, byte_product *m, tn_window *window,
                   tn_images *x, const tn_images *y)
{
    int last = window->rank - 1;
    m->a = tn_words_of_window_rows(job, a, &window->axes[last], y->sizes[last], (uint8_t)m->za);
    m->inputs *= window->axes[last].size;
    window->axes[last] = (tn_window_axis){.size = 1, .stride = 1, .dilation = 1};
    x->pixels = x->pixels / x->sizes[last] * y->sizes[last];
    x->sizes[last] = y->sizes[last];
}

static void convolve(tn_job *job, const tn_tensor *a, byte_product *m)
{
    tn_conv_params hwio = *(const tn_conv_params *)((const tn_coded_params *)job->params)->params,
                   *p = &hwio;
    hwio.filter = TN_FILTER_HWIO;
    tn_images x = tn_images_of(&p->window, a->shape),
              y = tn_images_of(&p->window, tn_result_shape(job, 0));
    m->inputs = x.channels / p->groups;
    if (pays_to_unfold(p, &x))
        unfold(job, a, m, &p->window, &x, &y);
    else
        m->a = tn_as_words(
            job, a,
            (tn_fibres){a->count / m->inputs / x.channel_stride, m->inputs, x.channel_stride},
            TN_UINT8);
    m->b_fibres = (tn_fibres){tn_window_taps(&p->window), m->inputs, y.channels};
    x.channels = p->groups * tn_words_for(m->inputs);
    m->tiled = tn_product_of_pixels(job, p, &x, &y);
    m->tiled.padding = m->za ? padding_of(job, m) : NULL;
    m->image_size = x.channels * x.pixels;
    tn_dtype dtype = dtype_of(m->how);
    void *result = m->c = tn_result_as(job, 0, dtype);
    if (p->window.channels_last) {
        multiply_by_weights(job, m);
        return;
    }
    float *pixels = tn_temporary(job, TN_UINT32, x.batch * m->image_size);
    tn_transpose_floats(job, pixels, m->a, x.batch, x.channels, x.pixels);
    m->a = pixels;
    m->c = tn_temporary(job, dtype, tn_result_count(job, 0));
    multiply_by_weights(job, m);
    int64_t size = y.pixels * y.channels;
    tn_walk walk = {
        3, {{y.batch, {size, size}}, {y.channels, {y.pixels, 1}}, {y.pixels, {1, y.channels}}}};
    tn_walk_copy(job, &walk, tn_dtype_size(dtype), result, m->c);
}

/* With one filter, OIHW, for each channel. */
static void convolve_depthwise(tn_job *job, int zero_point, const tn_rescaling *how)
{
    const tn_coded_params *p = job->params;
    const tn_conv_params *c = p->params;
    int64_t taps = tn_window_taps(&c->window), channels = c->groups;
    const int32_t *given = tn_input_as(job, p->second, TN_INT32),
                  *zb = zero_points_of_b(job, channels, 0);
    int32_t *weights = tn_temporary(job, TN_INT32, taps * channels);
    tn_transpose_words(weights, channels, given, taps, taps, channels);
    for (int64_t tap = 0; tap < taps; tap++)
        subtract_multiples((uint32_t *)weights + tap * channels, (const uint32_t *)zb, 1, channels);
    tn_run_byte_windows(job, &c->window, weights, zero_point, how);
}

static bool is_depthwise(const tn_job *job)
{
    const tn_coded_params *p = job->params;
    const tn_conv_params *c = p->params;
    return p->kind == TN_CONV && c->groups > 1 &&
           job->in[0]->shape.dims[tn_channel_axis(&c->window)] == c->groups;
}

void tn_multiply_bytes(tn_job *job, const tn_tensor *a, int zero_point, const tn_rescaling *how)
{
    byte_product m = {.za = (uint32_t)(zero_point + (a->dtype == TN_INT8 ? TN_BYTE_SHIFT : 0)),
                      .how = how};
    if (is_depthwise(job))
        convolve_depthwise(job, zero_point, how);
    else if (((const tn_coded_params *)job->params)->kind == TN_CONV)
        convolve(job, a, &m);
    else
        multiply_matrices(job, a, &m);
}

/* Bytes, with a zero point of their dtype: a single one, or a vector of `length`. */
static bool holds_bytes(const tn_job *job, int index, int zero_point, int64_t length)
{
    const tn_tensor *x = job->in[index], *z = zero_point ? tn_job_input(job, zero_point) : NULL;
    return (x->dtype == TN_INT8 || x->dtype == TN_UINT8) &&
           (!z || (z->dtype == x->dtype &&
                   (z->count == 1 || (z->shape.rank == 1 && z->count == length))));
}

bool tn_suits_bytes(const tn_job *job, bool is_rescaled)
{
    const tn_coded_params *p = job->params;
    const tn_tensor *a = job->in[0], *b = job->in[p->second];
    if (p->range || a->count == 0 || b->count == 0 || tn_result_count(job, 0) == 0)
        return false;
    int64_t columns;
    if (p->kind == TN_CONV) {
        const tn_conv_params *c = p->params;
        tn_images x = tn_images_of(&c->window, a->shape);
        columns = tn_result_shape(job, 0).dims[tn_channel_axis(&c->window)];
        bool has_windows = is_rescaled && columns == c->groups && c->filter == TN_FILTER_OIHW &&
                           tn_suits_byte_windows(job, &c->window);
        /* With one input to a group, the depthwise kernel in floats is faster than tiles. */
        if (!tn_can_sweep(&c->window, &x) || (is_depthwise(job) && !has_windows))
            return false;
    } else {
        const tn_matmul_params *m = p->params;
        if (b->shape.rank != 2 || m->transpose_a)
            return false;
        columns = b->shape.dims[!m->transpose_b];
    }
    return b->count / columns <= DEEPEST &&
           holds_bytes(job, p->second, p->zero_points[1], columns) &&
           (p->quantises_first || holds_bytes(job, 0, p->zero_points[0], 1));
}
