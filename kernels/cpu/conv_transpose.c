/* Transposed convolutions. With channels last, each pixel of the result gathers the taps that reach
 * it. With channels first, one matrix product gives parts, which are added where they belong. */
#include "kernels/cpu/epilogue.h"
#include "kernels/cpu/gemm.h"
#include "kernels/cpu/images.h"

enum { GATHERED = 8 * TN_TILE_ROWS }; /* Pixels at a time. */

typedef struct gathering {
    const tn_conv_params *params;
    tn_images x, y;
    int64_t rows, window_rows; /* The former through the batch. */
    const int32_t *sources;
    const float *from, *bias, *zeros;
    const tn_packed *filter;
    float *to;
    tn_rooms pointers;
} gathering;

/* By row of `y` and row of the window, the row of `x` that reaches it; or -1. */
static const int32_t *sources_of(tn_job *job, const gathering *g)
{
    if (job->kernel->plan)
        return job->kernel->plan;
    const tn_window *window = &g->params->window;
    int64_t taps = g->window_rows, count = g->rows / g->y.batch * taps;
    const int32_t *targets = tn_row_sources(job->call->arena, window, &g->y, &g->x);
    int32_t *sources =
        memset(TN_ARRAY(job->call->arena, int32_t, count), -1, (size_t)count * sizeof *sources);
    for (int64_t i = 0; i < g->x.pixels / g->x.sizes[window->rank - 1] * taps; i++)
        if (targets[i] >= 0)
            sources[targets[i] * taps + i % taps] = (int32_t)(i / taps);
    return job->kernel->plan = sources;
}

/* For `count` pixels of a row that are a stride apart, and so have the same taps. */
static void point_at_taps(const gathering *g, const tn_unaligned_float **to, int64_t row,
                          int64_t column, int64_t count)
{
    int last = g->params->window.rank - 1;
    const tn_window_axis axis = g->params->window.axes[last];
    const int64_t per_image = g->rows / g->y.batch, width = g->x.sizes[last],
                  channels = g->x.channels, step = g->window_rows * axis.size * TN_TILE_ROWS;
    const float *image = g->from + tn_image_index(&g->x, row / per_image, 0, 0), *zeros = g->zeros;
    const int32_t *sources = g->sources + row % per_image * g->window_rows;
    for (int64_t tap = 0; tap < g->window_rows * axis.size; tap++, to += TN_TILE_ROWS) {
        int64_t source = sources[tap / axis.size],
                reach = column + axis.before - tap % axis.size * axis.dilation;
        bool reads = source >= 0 && reach % axis.stride == 0;
        for (int64_t tile = 0, at = reach / axis.stride; tile * TN_TILE_ROWS < count; tile++) {
            to[tile * step] = NULL;
            for (int64_t r = 0; reads && r < TN_TILE_ROWS; r++, at++)
                to[tile * step + r] =
                    at >= 0 && at < width ? image + (source * width + at) * channels : zeros;
        }
    }
}

/* An item is one panel of one row. */
static void gather_rows(const void *argument, int64_t begin, int64_t end, int thread)
{
    const gathering *g = argument;
    const tn_window *window = &g->params->window;
    const tn_unary_params *activation = &g->params->epilogue.activation;
    int64_t stride = window->axes[window->rank - 1].stride, width = g->y.sizes[window->rank - 1],
            channels = g->y.channels, panel = tn_simd()->panel_width, taps = g->filter->layout.taps;
    const tn_unaligned_float **pointers = tn_room_of(g->pointers, thread);
    tn_tile t = {
        pointers,          .taps = taps,    .depth = g->x.channels, .c_stride = stride * channels,
        .ahead = pointers, .may_pair = true};
    tn_activation_bounds(activation, &t.low, &t.high);
    for (int64_t item = begin; item < end; item++) {
        int64_t row = item % g->rows, first = item / g->rows * panel;
        float *y = g->to + row * width * channels + first;
        t.b = g->filter->panels + first * taps * t.depth;
        t.columns = (int)tn_min(panel, channels - first);
        t.column_bias = g->bias ? g->bias + first : NULL;
        for (int64_t phase = 0; phase < tn_min(stride, width); phase++) {
            for (int64_t column = phase; column < width; column += GATHERED * stride) {
                int64_t count = tn_min(GATHERED, tn_ceil_div(width - column, stride));
                point_at_taps(g, pointers, row, column, count);
                t.c = y + column * channels;
                tn_multiply_rows(&t, count);
            }
        }
        tn_finish_rows(activation, y, channels, width, t.columns);
    }
}

/* As [taps * inputs, outputs]. */
static const tn_packed *pack_filter(tn_job *job, const gathering *g)
{
    int64_t taps = tn_window_taps(&g->params->window), inputs = g->x.channels,
            outputs = g->y.channels;
    tn_matrix_layout layout = {1, taps, inputs, outputs, 0, outputs, 1};
    tn_packed *packed = tn_packed_slot(job, 0, job->in[1]);
    if (!tn_is_packed(packed, &layout, TN_PLAIN_SUM)) {
        float *turned = tn_temporary(job, TN_FLOAT32, job->in[1]->count);
        tn_transpose_floats(job, turned, tn_gemm_input(job, 1, TN_FLOAT32), taps, outputs, inputs);
        tn_pack(job, packed, &layout, turned, TN_PLAIN_SUM);
    }
    return packed;
}

static void gather(tn_job *job, const tn_images *x, const tn_images *y)
{
    tn_conv_params trimmed = *(const tn_conv_params *)job->params, *p = &trimmed;
    p->window = tn_trimmed_window(&p->window, x, y);
    int64_t width = y->sizes[p->window.rank - 1], taps = tn_window_taps(&p->window),
            panels = tn_ceil_div(y->channels, tn_simd()->panel_width);
    gathering g = {p, *x, *y, y->batch * y->pixels / width, tn_window_rows(&p->window)};
    g.sources = sources_of(job, &g);
    g.from = tn_input_as(job, p->input, TN_FLOAT32);
    g.bias = tn_input_as(job, p->bias, TN_FLOAT32);
    g.zeros = tn_zeroed_temporary(job, TN_FLOAT32, x->channels);
    g.filter = pack_filter(job, &g);
    g.to = tn_result_as(job, 0, TN_FLOAT32);
    g.pointers = tn_rooms_for_threads(job, taps * GATHERED, sizeof(float *));
    tn_parallel(job, panels * g.rows, width * taps * (x->channels / 2 + 1), gather_rows, &g);
}

/* The product gives what each pixel of the input adds to each tap and channel of the result. */
typedef struct scattering {
    const tn_sweep *sweep;
    tn_images y;
    const float *parts, *bias;
    float *to;
} scattering;

static void scatter_to_planes(const void *argument, int64_t begin, int64_t end, int thread)
{
    const scattering *s = argument;
    const tn_sweep *sweep = s->sweep;
    int64_t lanes = tn_simd()->lanes;
    for (int64_t plane = begin; plane < end; plane++) {
        float *y = s->to + plane * s->y.pixels, bias = s->bias ? s->bias[plane % s->y.channels] : 0;
        for (int64_t pixel = 0; pixel < s->y.pixels; pixel++)
            y[pixel] = bias;
        const float *parts = s->parts + plane * sweep->taps * sweep->pixels;
        const uint16_t *masks = sweep->masks;
        for (int64_t first = 0; first < sweep->pixels; first += lanes) {
            for (int64_t tap = 0; tap < sweep->taps; tap++) {
                for (unsigned bits = *masks++; bits; bits &= bits - 1) {
                    int64_t pixel = first + __builtin_ctz(bits);
                    y[sweep->origins[pixel] + sweep->shifts[tap]] +=
                        parts[tap * sweep->pixels + pixel];
                }
            }
        }
    }
}

static tn_status scatter(tn_job *job, const tn_images *x, const tn_images *y)
{
    const tn_conv_params *p = job->params;
    int64_t taps = tn_window_taps(&p->window), parts = y->channels / p->groups * taps;
    tn_shape batch = TN_SHAPE_OF(x->batch, p->groups);
    tn_gemm g = {TN_FLOAT32,
                 parts,
                 x->pixels,
                 x->channels / p->groups,
                 tn_gemm_input(job, 1, TN_FLOAT32),
                 tn_gemm_input(job, p->input, TN_FLOAT32),
                 .transpose_a = true,
                 .batch = batch,
                 .a_batch = TN_SHAPE_OF(p->groups),
                 .b_batch = batch};
    g.c = tn_temporary(job, TN_FLOAT32, tn_dim_mul(tn_gemm_count(&g) * x->pixels, parts));
    TN_TRY(tn_multiply(job, &g));
    scattering s = {tn_sweep_of(job, &p->window, y, x), *y, g.c,
                    tn_input_as(job, p->bias, TN_FLOAT32), tn_result_as(job, 0, TN_FLOAT32)};
    tn_parallel(job, y->batch * y->channels, x->pixels * taps * 2, scatter_to_planes, &s);
    return TN_OK;
}

static tn_status run_conv_transpose(tn_job *job)
{
    const tn_conv_params *p = job->params;
    tn_images x = tn_images_of(&p->window, job->in[p->input]->shape),
              y = tn_images_of(&p->window, tn_result_shape(job, 0));
    bool last = p->window.channels_last;
    if (!tn_conv_suits_tuned(job, &y) || x.pixels == 0 ||
        (last && (p->groups != 1 || p->filter == TN_FILTER_OIHW)))
        return tn_run_reference_conv_transpose(job);
    if (!last)
        return scatter(job, &x, &y);
    gather(job, &x, &y);
    return TN_OK;
}

const tn_kernel_spec tn_conv_transpose_kernels[] = {
    {TN_CONV_TRANSPOSE, run_conv_transpose},
    {0},
};
