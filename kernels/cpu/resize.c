/* Resizing, one axis at a time. */
#include "kernels/common/resize_filters.h"
#include "kernels/cpu/cpu.h"

static tn_filter make_filter(tn_job *job, const tn_resized_axis *a)
{
    tn_filter f = {tn_filter_width(a)};
    f.taps = tn_temporary(job, TN_INT64, tn_dim_mul(2 * f.width, a->to));
    f.counts = tn_temporary(job, TN_INT64, a->to);
    tn_fill_filter(a, f);
    return f;
}

/* Some pixels of one outer slice, which starts at `x` and `y`. */
typedef struct stretch {
    const void *x;
    void *y;
    int64_t begin, end;
} stretch;

typedef struct resizing {
    void (*work)(const struct resizing *r, stretch s);
    tn_filter filter;
    tn_fibres from;
    int64_t to;
    size_t size;
    double outside;
    const void *x;
    void *y;
} resizing;

/* Defines the work on a stretch in that type. It starts from -0 so that a lone tap copies. */
#define INTERPOLATION(name, type)                                                                \
    static void name(const resizing *r, stretch s)                                               \
    {                                                                                            \
        typedef type real;                                                                       \
        for (int64_t pixel = s.begin, inner = r->from.inner; pixel < s.end; pixel++) {           \
            const tn_tap *t = r->filter.taps + pixel * r->filter.width,                          \
                         *end = t + r->filter.counts[pixel];                                     \
            real *restrict y = (real *)s.y + pixel * inner;                                      \
            real sum = t < end ? (real)-0.0 : (real)r->outside;                                  \
            for (; inner == 1 && t < end; t++)                                                   \
                sum += (real)t->weight * ((const real *)s.x)[t->source];                         \
            for (int64_t i = 0; i < inner; i++)                                                  \
                y[i] = sum;                                                                      \
            for (; t < end; t++) {                                                               \
                const real *x = (const real *)s.x + t->source * inner, weight = (real)t->weight; \
                for (int64_t i = 0; i < inner; i++)                                              \
                    y[i] += weight * x[i];                                                       \
            }                                                                                    \
        }                                                                                        \
    }

INTERPOLATION(interpolate_floats, float)
INTERPOLATION(interpolate_doubles, double)

static void copy_nearest(const resizing *r, stretch s)
{
    const tn_tap *taps = r->filter.taps;
    size_t size = (size_t)r->from.inner * r->size;
    for (int64_t pixel = s.begin; pixel < s.end; pixel++) {
        const char *x = (const char *)s.x + (size_t)taps[pixel].source * size;
        char *y = (char *)s.y + (size_t)pixel * size;
        if (size == sizeof(float)) /* A constant size needs no call. */
            memcpy(y, x, sizeof(float));
        else
            memcpy(y, x, size);
    }
}

/* An item is one pixel of one of the outer slices. */
static void resize_pixels(const void *argument, int64_t begin, int64_t end, int thread)
{
    const resizing *r = argument;
    int64_t size = r->from.inner * (int64_t)r->size;
    for (int64_t slice = begin / r->to, first; (first = slice * r->to) < end; slice++)
        r->work(r, (stretch){(const char *)r->x + slice * r->from.length * size,
                             (char *)r->y + first * size, tn_max(begin - first, 0),
                             tn_min(end - first, r->to)});
}

/* As ONNX Runtime does. The margin keeps a flat region at its level. */
static double whole_part(double x)
{
    return trunc(x * (1 + 1e-12));
}

static void round_to_integers(double *y, int64_t count, tn_dtype dtype, double (*whole)(double))
{
    double span = ldexp(1, 8 * (int)tn_dtype_size(dtype)),
           low = tn_dtype_in(dtype, TN_SIGNED) ? -span / 2 : 0;
    for (int64_t i = 0; i < count; i++)
        y[i] = fmin(fmax(whole(y[i]), low), low + span - 1);
}

static tn_status run_resize(tn_job *job)
{
    const tn_resize_params *p = job->params;
    bool copies = p->interpolation == TN_NEAREST && p->alignment != TN_ALIGN_REGION;
    tn_dtype result = tn_result_dtype(job, 0), dtype = copies                    ? result
                                                       : tn_fits_float32(result) ? TN_FLOAT32
                                                                                 : TN_FLOAT64;
    resizing r = {copies                ? copy_nearest
                  : dtype == TN_FLOAT32 ? interpolate_floats
                                        : interpolate_doubles,
                  .size = tn_dtype_size(dtype), .outside = p->outside,
                  .x = tn_input_as(job, 0, dtype)};
    tn_dim dims[TN_MAX_RANK];
    tn_shape shape = {job->in[0]->shape.rank, dims};
    tn_copy(dims, job->in[0]->shape.dims, (size_t)shape.rank * sizeof *dims);

    tn_resized_axis changed[TN_MAX_RANK];
    int count = tn_find_resized_axes(job, changed);
    void *y = tn_result_as(job, 0, dtype);
    if (count == 0)
        memcpy(y, r.x, (size_t)job->in[0]->count * r.size);
    for (int i = count - 1; i >= 0; i--, r.x = r.y) {
        const tn_resized_axis *a = &changed[i];
        r.filter = make_filter(job, a);
        r.from = tn_fibres_of(shape, a->number, a->number + 1);
        r.to = dims[a->number] = a->to;
        r.y = i == 0 ? y : tn_temporary(job, dtype, tn_shape_span(shape, 0, shape.rank));
        TN_TRY(tn_spend_steps(job->kernel->runtime, (double)(r.from.outer * r.to * r.from.inner) *
                                                        (double)r.filter.width));
        tn_parallel(job, r.from.outer * r.to, r.filter.width * (2 + r.from.inner / 4),
                    resize_pixels, &r);
    }
    if (!copies && tn_dtype_in(result, TN_INTEGERS))
        round_to_integers(y, tn_result_count(job, 0), result,
                          p->interpolation == TN_LINEAR && !p->antialias ? whole_part : rint);
    return TN_OK;
}

const tn_kernel_spec tn_resize_kernels[] = {
    {TN_RESIZE, run_resize},
    {0},
};
