/* GridSample, AffineGrid and DeformConv, which read images at computed coordinates. */
#include "kernels/common/interpolation.h"
#include "kernels/cpu/images.h"

enum { MOST_TAPS = 4 * 4 * 4 }; /* Cubic, on three axes. */

/* The pixels around a point, and their weights. */
typedef struct neighbours {
    int count;
    int64_t pixels[MOST_TAPS];
    double weights[MOST_TAPS];
} neighbours;

/* Brings a coordinate onto the image, unless the border is zeros. */
static double fold(const tn_grid_params *p, double x, int64_t size)
{
    double last = (double)size - 1, low = p->aligns_corners ? 0 : -0.5, span = last - 2 * low;
    if (p->border == TN_BORDER_ZEROS || (x >= low && x <= low + span))
        return x;
    if (p->border == TN_BORDER_EDGE || span == 0)
        return fmin(fmax(x, 0), last);
    return low + span - fabs(span - fmod(fabs(x - low), 2 * span));
}

/* Extends the neighbours by one more axis, on which the point lies at `x`. */
static void add_axis(neighbours *n, const tn_grid_params *p, double x, int64_t size)
{
    bool nearest = p->interpolation == TN_NEAREST;
    int radius = tn_filter_radius(p->interpolation), count = 0;
    if (p->interpolation != TN_CUBIC) /* A cubic overshoots, so only its taps are folded. */
        x = fold(p, nearest ? rint(x) : x, size);
    int64_t first = tn_pixel_number(floor(x)) - (radius - 1);

    neighbours before = *n;
    for (int64_t i = first; i < first + (nearest ? 1 : 2 * radius); i++) {
        int64_t at = tn_pixel_number(fold(p, (double)i, size));
        double weight = nearest ? 1 : tn_filter_weight(p->interpolation, -0.75, (double)i - x);
        for (int k = 0; at >= 0 && at < size && k < before.count; k++, count++) {
            n->pixels[count] = before.pixels[k] * size + at;
            n->weights[count] = before.weights[k] * weight;
        }
    }
    n->count = count;
}

static double sample(const neighbours *n, const double *plane)
{
    double sum = 0;
    for (int i = 0; i < n->count; i++)
        sum += n->weights[i] * plane[n->pixels[i]];
    return sum;
}

typedef struct grid_sampling {
    const tn_grid_params *params;
    int rank;
    tn_images x, y;
    const double *from, *grid;
    double *to;
} grid_sampling;

static void sample_points(const void *argument, int64_t begin, int64_t end, int thread)
{
    const grid_sampling *g = argument;
    for (int64_t point = begin; point < end; point++) {
        neighbours n = {1, {0}, {1}};
        for (int i = 0; i < g->rank; i++) {
            /* In float, where the runtimes settle ties between two nearest pixels. */
            float size = (float)g->x.sizes[i];
            double at = g->grid[(point + 1) * g->rank - 1 - i] + 1;
            bool corners = g->params->aligns_corners;
            double x = g->params->interpolation == TN_NEAREST
                           ? ((float)at * (size - (float)corners) - (float)!corners) / 2
                           : (at * (size - (float)corners) - !corners) / 2;
            add_axis(&n, g->params, x, g->x.sizes[i]);
        }
        for (int64_t c = 0, image = point / g->y.pixels; c < g->y.channels; c++)
            g->to[tn_image_index(&g->y, image, c, point % g->y.pixels)] =
                sample(&n, g->from + tn_image_index(&g->x, image, c, 0));
    }
}

static tn_status run_grid_sample(tn_job *job)
{
    tn_window planes = {job->in[0]->shape.rank - 2};
    grid_sampling g = {job->params,
                       planes.rank,
                       tn_images_of(&planes, job->in[0]->shape),
                       tn_images_of(&planes, tn_result_shape(job, 0)),
                       tn_input_as(job, 0, TN_FLOAT64),
                       tn_input_as(job, 1, TN_FLOAT64),
                       tn_result_as(job, 0, TN_FLOAT64)};
    tn_parallel(job, g.y.batch * g.y.pixels, 200 + 10 * g.y.channels, sample_points, &g);
    return TN_OK;
}

static tn_status run_affine_grid(tn_job *job)
{
    bool corners = ((const tn_grid_params *)job->params)->aligns_corners;
    tn_shape shape = tn_result_shape(job, 0);
    int rank = shape.rank - 2;
    const double *matrices = tn_input_as(job, 0, TN_FLOAT64);
    double *y = tn_result_as(job, 0, TN_FLOAT64);
    for (int64_t at = 0, count = tn_result_count(job, 0); at < count; at++) {
        int64_t image = at / (count / shape.dims[0]), rest = at / rank;
        const double *row = matrices + (image * rank + at % rank) * (rank + 1);
        y[at] = row[rank];
        for (int i = 0; i < rank; rest /= shape.dims[rank - i++]) {
            double size = (double)shape.dims[rank - i],
                   pixel = (double)(rest % shape.dims[rank - i]);
            y[at] +=
                row[i] * ((corners ? 2 * pixel / fmax(size - 1, 1) : (2 * pixel + 1) / size) - 1);
        }
    }
    return TN_OK;
}

typedef struct deformation {
    const tn_deform_params *params;
    tn_images x, y;
    int64_t taps;
    const double *from, *filter, *offsets, *bias, *mask;
    double *to;
} deformation;

/* Where a tap reads for a pixel of the result. `field` numbers images, groups and taps. */
static neighbours displaced(const deformation *d, int64_t field, int64_t pixel)
{
    static const tn_grid_params linear = {TN_LINEAR, TN_BORDER_ZEROS};
    const tn_window *window = &d->params->conv.window;
    neighbours n = {1, {0}, {d->mask ? d->mask[field * d->y.pixels + pixel] : 1}};
    int64_t pixels = d->y.pixels, taps = d->taps;
    for (int i = 0; i < window->rank; i++) {
        const tn_window_axis *axis = &window->axes[i];
        pixels /= d->y.sizes[i];
        taps /= axis->size;
        int64_t regular = pixel / pixels % d->y.sizes[i] * axis->stride +
                          field / taps % axis->size * axis->dilation - axis->before;
        add_axis(&n, &linear,
                 (double)regular + d->offsets[(field * window->rank + i) * d->y.pixels + pixel],
                 d->x.sizes[i]);
    }
    return n;
}

static void deform_pixels(const void *argument, int64_t begin, int64_t end, int thread)
{
    const deformation *d = argument;
    int64_t groups = d->params->conv.groups, fields = d->params->offset_groups * d->taps,
            inputs = d->x.channels / groups, outputs = d->y.channels / groups,
            sharing = d->x.channels / d->params->offset_groups;
    for (int64_t at = begin; at < end; at++) {
        int64_t image = at / d->y.pixels, pixel = at % d->y.pixels;
        double *y = d->to + tn_image_index(&d->y, image, 0, pixel);
        for (int64_t o = 0; o < d->y.channels; o++)
            y[o * d->y.pixels] = d->bias ? d->bias[o] : 0;
        for (int64_t field = 0; field < fields; field++) {
            neighbours n = displaced(d, image * fields + field, pixel);
            for (int64_t first = field / d->taps * sharing, c = first; c < first + sharing; c++) {
                double x = sample(&n, d->from + tn_image_index(&d->x, image, c, 0));
                for (int64_t o = c / inputs * outputs; o < (c / inputs + 1) * outputs; o++)
                    y[o * d->y.pixels] +=
                        x * d->filter[(o * inputs + c % inputs) * d->taps + field % d->taps];
            }
        }
    }
}

static tn_status run_deform_conv(tn_job *job)
{
    const tn_deform_params *p = job->params;
    deformation d = {p,
                     tn_images_of(&p->conv.window, job->in[0]->shape),
                     tn_images_of(&p->conv.window, tn_result_shape(job, 0)),
                     tn_window_taps(&p->conv.window),
                     tn_input_as(job, 0, TN_FLOAT64),
                     tn_input_as(job, 1, TN_FLOAT64),
                     tn_input_as(job, 2, TN_FLOAT64),
                     tn_input_as(job, 3, TN_FLOAT64),
                     tn_input_as(job, 4, TN_FLOAT64),
                     tn_result_as(job, 0, TN_FLOAT64)};
    tn_parallel(job, d.y.batch * d.y.pixels, job->in[1]->count, deform_pixels, &d);
    return TN_OK;
}

const tn_kernel_spec tn_grid_sample_kernels[] = {
    {TN_GRID_SAMPLE, run_grid_sample},
    {TN_AFFINE_GRID, run_affine_grid},
    {TN_DEFORM_CONV, run_deform_conv},
    {0},
};
