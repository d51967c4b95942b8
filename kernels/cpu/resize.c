/* Resizing, one axis at a time. */
#include "kernels/cpu/interpolation.h"

typedef struct axis {
    const tn_resize_params *params;
    int number;
    int64_t from, to;
    float scale, start, end; /* The last two are the region's, as fractions. */
} axis;

/* In float and in the runtimes' order of operations, since a tie decides the nearest pixel. */
static float position_of(const axis *a, int64_t index)
{
    const tn_resize_params *p = a->params;
    float at = (float)index, from = (float)a->from, to = (float)a->to,
          exact = p->by_scales || p->aspect != TN_STRETCH ? from * a->scale : to,
          last = (p->fractional_size ? exact : to) - 1;
    float centre = p->multiplies ? (at + 0.5F) * (from / to) : (at + 0.5F) / a->scale;
    switch (p->alignment) {
    case TN_ALIGN_CORNERS:
        return a->to == 1 ? 0 : p->multiplies ? at * ((from - 1) / last) : at * (from - 1) / last;
    case TN_HALF_PIXEL:
        return centre - 0.5F;
    case TN_HALF_PIXEL_OR_FIRST:
        return a->to == 1 ? 0 : centre - 0.5F;
    case TN_HALF_PIXEL_CENTRED:
        return from / 2 * (1 - to / exact) + centre - 0.5F;
    case TN_HALF_PIXEL_SHIFTED:
        return centre;
    case TN_ALIGN_REGION:
        return a->to == 1 ? (a->start + a->end) / 2 * (from - 1)
                          : a->start * (from - 1) + at * (a->end - a->start) * (from - 1) / last;
    default:
        return p->multiplies ? at * (from / to) : at / a->scale;
    }
}

static double nearest_to(const axis *a, double position)
{
    tn_nearest nearest = a->params->nearest;
    if (nearest == TN_NEAREST_TIES_DOWN || nearest == TN_NEAREST_TIES_UP)
        return nearest == TN_NEAREST_TIES_UP ? floor(position + 0.5) : ceil(position - 0.5);
    bool above = nearest == TN_NEAREST_ABOVE || (nearest == TN_NEAREST_BY_SCALE && a->scale < 1);
    return above ? ceil(position) : floor(position);
}

/* A pixel of the result is a weighted sum of some of the input's. One with none lies outside. */
typedef struct tap {
    int64_t source;
    double weight;
} tap;

typedef struct filter {
    int64_t width; /* The room for each pixel's taps. */
    tap *taps;
    int64_t *counts;
} filter;

/* How many pixels of the input make one unit of the filter. */
static double spread_of(const axis *a)
{
    const tn_resize_params *p = a->params;
    if (p->interpolation == TN_BY_AREA) {
        int corners = p->alignment == TN_ALIGN_CORNERS && a->from > 1 && a->to > 1;
        return (float)(a->from - corners) / (float)(a->to - corners);
    }
    return p->antialias && a->scale < 1 ? 1 / (double)a->scale : 1;
}

static int64_t weigh_neighbours(const axis *a, double position, int64_t width, tap *taps)
{
    const tn_resize_params *p = a->params;
    double spread = spread_of(a), total = 0;
    bool area = p->interpolation == TN_BY_AREA;
    int64_t count = 0, first = tn_pixel_number(floor(position)) - (area ? 0 : width / 2 - 1);
    for (int64_t i = first; i < first + width; i++) {
        double offset = (double)i - position,
               weight = area ? fmax(fmin(offset + 1, spread) - fmax(offset, 0), 0)
                             : tn_filter_weight(p->interpolation, p->cubic_slope, offset / spread);
        if (weight != 0 && !(p->excludes_outside && (i < 0 || i >= a->from))) {
            taps[count++] = (tap){tn_clamp(i, 0, a->from - 1), weight};
            total += weight;
        }
    }
    for (int64_t i = 0; i < count; i++)
        taps[i].weight /= total;
    return count;
}

static filter make_filter(tn_job *job, const axis *a)
{
    const tn_resize_params *p = a->params;
    bool nearest = p->interpolation == TN_NEAREST;
    filter f = {nearest ? 1 : 2 * (int64_t)ceil(tn_filter_radius(p->interpolation) * spread_of(a))};
    f.taps = tn_temporary(job, TN_INT64, tn_dim_mul(2 * f.width, a->to));
    f.counts = tn_temporary(job, TN_INT64, a->to);
    for (int64_t i = 0; i < a->to; i++) {
        double position = position_of(a, i);
        if (p->subpixels)
            position = rint(position * p->subpixels) / p->subpixels;
        if (p->alignment == TN_ALIGN_REGION &&
            !(position >= 0 && position <= (double)a->from - 1)) {
            f.counts[i] = 0;
        } else if (nearest) {
            f.taps[i] =
                (tap){tn_clamp(tn_pixel_number(nearest_to(a, position)), 0, a->from - 1), 1};
            f.counts[i] = 1;
        } else {
            f.counts[i] = weigh_neighbours(a, position, f.width, f.taps + i * f.width);
        }
    }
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
    filter filter;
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
            const tap *t = r->filter.taps + pixel * r->filter.width,                             \
                      *end = t + r->filter.counts[pixel];                                        \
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
    const tap *taps = r->filter.taps;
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

static void round_to_integers(double *y, int64_t count, tn_dtype dtype)
{
    double span = ldexp(1, 8 * (int)tn_dtype_size(dtype)),
           low = tn_dtype_in(dtype, TN_SIGNED) ? -span / 2 : 0;
    for (int64_t i = 0; i < count; i++)
        y[i] = fmin(fmax(rint(y[i]), low), low + span - 1);
}

/* Returns how many there are. */
static int find_changed_axes(tn_job *job, axis *changed)
{
    const tn_resize_params *p = job->params;
    const float *region = p->alignment == TN_ALIGN_REGION ? tn_input_as(job, 1, TN_FLOAT32) : NULL;
    int count = 0;
    for (int i = 0; i < p->axes.count; i++) {
        int number = (int)p->axes.at[i];
        axis a = {p,
                  number,
                  job->in[0]->shape.dims[number],
                  tn_result_shape(job, 0).dims[number],
                  p->factors[i],
                  region ? region[i] : 0,
                  region ? region[p->axes.count + i] : 1};
        if (a.from != a.to || a.scale != 1 || a.start != 0 || a.end != 1)
            changed[count++] = a;
    }
    return count;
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

    axis changed[TN_MAX_RANK];
    int count = find_changed_axes(job, changed);
    void *y = tn_result_as(job, 0, dtype);
    if (count == 0)
        memcpy(y, r.x, (size_t)job->in[0]->count * r.size);
    for (int i = count - 1; i >= 0; i--, r.x = r.y) {
        const axis *a = &changed[i];
        r.filter = make_filter(job, a);
        r.from = tn_fibres_of(shape, a->number, a->number + 1);
        r.to = dims[a->number] = a->to;
        r.y = i == 0 ? y : tn_temporary(job, dtype, tn_shape_span(shape, 0, shape.rank));
        tn_parallel(job, r.from.outer * r.to, r.filter.width * (2 + r.from.inner / 4),
                    resize_pixels, &r);
    }
    if (!copies && tn_dtype_in(result, TN_INTEGERS))
        round_to_integers(y, tn_result_count(job, 0), result);
    return TN_OK;
}

const tn_kernel_spec tn_resize_kernels[] = {
    {TN_RESIZE, run_resize},
    {0},
};
