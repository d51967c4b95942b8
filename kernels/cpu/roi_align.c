/* RoiAlign, MaxRoiPool and CropAndResize: regions of interest, resampled to one size. */
#include "kernels/common/interpolation.h"
#include "kernels/cpu/images.h"

/* The samples grow with the box, so one that is far larger than its image is limited. */
enum { MOST_SAMPLES = 1 << 12 };

typedef struct regions {
    const tn_region_params *params;
    tn_images x, y;
    const float *boxes;
    const int64_t *images;
    const double *from;
    double *to;
} regions;

/* The four pixels around a point, as offsets in an image, and their weights. */
typedef struct corners {
    int64_t offsets[4];
    double weights[4];
} corners;

static corners corners_at(const tn_images *x, double row, double column)
{
    row = fmin(fmax(row, 0), (double)x->sizes[0] - 1);
    column = fmin(fmax(column, 0), (double)x->sizes[1] - 1);
    double down = row - floor(row), right = column - floor(column);
    corners c;
    for (int i = 0; i < 4; i++) {
        int64_t r = (int64_t)(i / 2 ? ceil(row) : row),
                k = (int64_t)(i % 2 ? ceil(column) : column);
        c.offsets[i] = (r * x->sizes[1] + k) * x->pixel_stride;
        c.weights[i] = (i / 2 ? down : 1 - down) * (i % 2 ? right : 1 - right);
    }
    return c;
}

/* The weighted corners' sum, or the largest of them. */
static double combine(const corners *c, const double *plane, bool takes_maximum)
{
    double result = takes_maximum ? -INFINITY : 0;
    for (int i = 0; i < 4; i++) {
        double term = c->weights[i] * plane[c->offsets[i]];
        result = takes_maximum ? fmax(result, term) : result + term;
    }
    return result;
}

/* In float, which decides whether a point on the edge is inside. */
static float crop_position(float start, float end, int64_t from, int64_t at, int64_t to)
{
    float last = (float)(from - 1);
    return to > 1 ? start * last + (float)at * ((end - start) * last / (float)(to - 1))
                  : 0.5F * (start + end) * last;
}

static void crop_pixels(const void *argument, int64_t begin, int64_t end, int thread)
{
    const regions *r = argument;
    const tn_region_params *p = r->params;
    for (int64_t at = begin; at < end; at++) {
        int64_t region = at / r->y.pixels, pixel = at % r->y.pixels;
        const float *box = r->boxes + 4 * region;
        float row = crop_position(box[0], box[2], r->x.sizes[0], pixel / p->width, p->height),
              column = crop_position(box[1], box[3], r->x.sizes[1], pixel % p->width, p->width);
        bool inside = row >= 0 && row <= (float)(r->x.sizes[0] - 1) && column >= 0 &&
                      column <= (float)(r->x.sizes[1] - 1);
        corners c = p->interpolation == TN_NEAREST ? corners_at(&r->x, roundf(row), roundf(column))
                                                   : corners_at(&r->x, row, column);
        for (int64_t k = 0; k < r->y.channels; k++)
            r->to[at * r->y.channels + k] =
                inside
                    ? combine(&c, r->from + tn_image_index(&r->x, r->images[region], k, 0), false)
                    : p->outside;
    }
}

/* One side of one bin of a box. */
typedef struct bin_side {
    float start, size;
    int64_t samples;
} bin_side;

static bin_side side_of(const tn_region_params *p, float low, float high, int64_t at, int64_t bins)
{
    float shift = p->half_pixel ? 0.5F : 0, start = low * p->scale - shift,
          size = high * p->scale - shift - start;
    size = (p->half_pixel ? size : fmaxf(size, 1)) / (float)bins;
    return (bin_side){start + (float)at * size, size,
                      p->samples > 0 ? p->samples : tn_max(tn_pixel_number(ceilf(size)), 0)};
}

static float sample_position(bin_side side, int64_t index)
{
    return side.start + ((float)index + 0.5F) * side.size / (float)side.samples;
}

static void align_pixels(const void *argument, int64_t begin, int64_t end, int thread)
{
    const regions *r = argument;
    const tn_region_params *p = r->params;
    for (int64_t at = begin; at < end; at++) {
        int64_t region = at / r->y.pixels, pixel = at % r->y.pixels;
        const float *box = r->boxes + 4 * region;
        bin_side down = side_of(p, box[1], box[3], pixel / p->width, p->height),
                 across = side_of(p, box[0], box[2], pixel % p->width, p->width);
        int64_t count = down.samples * across.samples;
        double *y = r->to + tn_image_index(&r->y, region, 0, pixel);
        for (int64_t k = 0; k < r->y.channels; k++)
            y[k * r->y.pixels] = p->takes_maximum && count > 0 ? -INFINITY : 0;

        for (int64_t i = 0; i < count; i++) {
            float row = sample_position(down, i / across.samples),
                  column = sample_position(across, i % across.samples);
            bool inside = row >= -1 && row <= (float)r->x.sizes[0] && column >= -1 &&
                          column <= (float)r->x.sizes[1];
            corners c = corners_at(&r->x, row, column);
            for (int64_t k = 0; k < r->y.channels; k++) {
                const double *plane = r->from + tn_image_index(&r->x, r->images[region], k, 0);
                double x = inside ? combine(&c, plane, p->takes_maximum) : 0,
                       so_far = y[k * r->y.pixels];
                y[k * r->y.pixels] =
                    p->takes_maximum ? fmax(so_far, x) : so_far + x / (double)count;
            }
        }
    }
}

static tn_status check_region(tn_job *job, const regions *r, int64_t index, bool crops)
{
    const tn_region_params *p = r->params;
    const float *box = r->boxes + 4 * index;
    if (r->images[index] < 0 || r->images[index] >= r->x.batch)
        return tn_fail(TN_INVALID, "box %" PRId64 " is on image %" PRId64 " of %" PRId64, index,
                       r->images[index], r->x.batch);
    int64_t down = crops ? 1 : side_of(p, box[1], box[3], 0, p->height).samples,
            across = crops ? 1 : side_of(p, box[0], box[2], 0, p->width).samples;
    if (down > MOST_SAMPLES || across > MOST_SAMPLES)
        return tn_fail(TN_INVALID, "box %" PRId64 " takes over %d samples along a bin", index,
                       MOST_SAMPLES);
    return tn_spend_steps(job->kernel->runtime,
                          4 * (double)(down * across) * (double)(r->y.pixels * r->y.channels));
}

static tn_status run_regions(tn_job *job)
{
    bool crops = job->kernel->node->kind == TN_CROP_AND_RESIZE;
    tn_window layout = {2, .channels_last = crops};
    regions r = {job->params,
                 tn_images_of(&layout, job->in[0]->shape),
                 tn_images_of(&layout, tn_result_shape(job, 0)),
                 tn_input_as(job, 1, TN_FLOAT32),
                 tn_input_as(job, 2, TN_INT64),
                 tn_input_as(job, 0, TN_FLOAT64),
                 tn_result_as(job, 0, TN_FLOAT64)};
    for (int64_t i = 0; i < r.y.batch; i++)
        TN_TRY(check_region(job, &r, i, crops));
    tn_parallel(job, r.y.batch * r.y.pixels, 100 + 20 * r.y.channels,
                crops ? crop_pixels : align_pixels, &r);
    return TN_OK;
}

/* The whole pixels under one side of one bin, from `first` up to `end`. */
typedef struct pixel_range {
    int64_t first, end;
} pixel_range;

static pixel_range pixels_under(float low, float high, int64_t at, int64_t bins, int64_t size)
{
    double start = roundf(low);
    float bin = fmaxf(roundf(high) - roundf(low) + 1, 1) / (float)bins;
    return (pixel_range){tn_clamp(tn_pixel_number(start + floorf((float)at * bin)), 0, size),
                         tn_clamp(tn_pixel_number(start + ceilf((float)(at + 1) * bin)), 0, size)};
}

static double largest_in(const double *plane, int64_t width, pixel_range rows, pixel_range columns)
{
    double largest = rows.first < rows.end && columns.first < columns.end ? -INFINITY : 0;
    for (int64_t row = rows.first; row < rows.end; row++)
        for (int64_t column = columns.first; column < columns.end; column++)
            largest = fmax(largest, plane[row * width + column]);
    return largest;
}

static tn_status run_roi_pool(tn_job *job)
{
    const tn_region_params *p = job->params;
    tn_images x = tn_images_of(&(tn_window){2}, job->in[0]->shape);
    const double *from = tn_input_as(job, 0, TN_FLOAT64);
    const float *boxes = tn_input_as(job, 1, TN_FLOAT32), s = p->scale;
    double *y = tn_result_as(job, 0, TN_FLOAT64);
    for (int64_t at = 0, pixels = p->height * p->width, count = tn_result_count(job, 0); at < count;
         at++) {
        const float *box = boxes + at / pixels / x.channels * 5;
        if (!(box[0] >= 0 && box[0] < (double)x.batch))
            return tn_fail(TN_INVALID, "a box is on image %g of %" PRId64, box[0], x.batch);
        y[at] = largest_in(
            from + tn_image_index(&x, (int64_t)box[0], at / pixels % x.channels, 0), x.sizes[1],
            pixels_under(box[2] * s, box[4] * s, at % pixels / p->width, p->height, x.sizes[0]),
            pixels_under(box[1] * s, box[3] * s, at % p->width, p->width, x.sizes[1]));
    }
    return TN_OK;
}

const tn_kernel_spec tn_roi_align_kernels[] = {
    {TN_CROP_AND_RESIZE, run_regions},
    {TN_ROI_ALIGN, run_regions},
    {TN_ROI_POOL, run_roi_pool},
    {0},
};
