#include "kernels/common/resize_filters.h"

/* In float and in the runtimes' order of operations, since a tie decides the nearest pixel. */
static float position_of(const tn_resized_axis *a, int64_t index)
{
    const tn_resize_params *p = a->params;
    float at = (float)index, from = (float)a->from, to = (float)a->to, last = to - 1;
    float centre = p->multiplies ? (at + 0.5F) * (from / to) : (at + 0.5F) / a->scale;
    switch (p->alignment) {
    case TN_ALIGN_CORNERS:
        return a->to == 1 ? 0 : p->multiplies ? at * ((from - 1) / last) : at * (from - 1) / last;
    case TN_HALF_PIXEL:
        return centre - 0.5F;
    case TN_HALF_PIXEL_OR_FIRST:
        return a->to == 1 ? 0 : centre - 0.5F;
    case TN_HALF_PIXEL_CENTRED:
        return (float)(from / 2 * (1 - to / (from * a->scale)) + (at + 0.5) / a->scale - 0.5);
    case TN_HALF_PIXEL_SHIFTED:
        return centre;
    case TN_ALIGN_REGION:
        return a->to == 1 ? (a->start + a->end) / 2 * (from - 1)
                          : a->start * (from - 1) + at * (a->end - a->start) * (from - 1) / last;
    default:
        return p->multiplies ? at * (from / to) : at / a->scale;
    }
}

static double nearest_to(const tn_resized_axis *a, double position)
{
    tn_nearest nearest = a->params->nearest;
    double half = 0.5 + a->params->tie_margin;
    if (nearest == TN_NEAREST_TIES_DOWN || nearest == TN_NEAREST_TIES_UP)
        return nearest == TN_NEAREST_TIES_UP ? floor(position + half) : ceil(position - half);
    bool above = nearest == TN_NEAREST_ABOVE || (nearest == TN_NEAREST_BY_SCALE && a->scale < 1);
    return above ? ceil(position) : floor(position);
}

/* How many pixels of the input make one unit of the filter. */
static double spread_of(const tn_resized_axis *a)
{
    const tn_resize_params *p = a->params;
    if (p->interpolation == TN_BY_AREA) {
        int corners = p->alignment == TN_ALIGN_CORNERS && a->from > 1 && a->to > 1;
        return (float)(a->from - corners) / (float)(a->to - corners);
    }
    return p->antialias && a->scale < 1 ? 1 / (double)a->scale : 1;
}

static int64_t weigh_neighbours(const tn_resized_axis *a, double position, int64_t width,
                                tn_tap *taps)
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
            taps[count++] = (tn_tap){tn_clamp(i, 0, a->from - 1), weight};
            total += weight;
        }
    }
    for (int64_t i = 0; i < count; i++)
        taps[i].weight /= total;
    return count;
}

int64_t tn_filter_width(const tn_resized_axis *a)
{
    tn_interpolation how = a->params->interpolation;
    return how == TN_NEAREST ? 1 : 2 * (int64_t)ceil(tn_filter_radius(how) * spread_of(a));
}

void tn_fill_filter(const tn_resized_axis *a, tn_filter f)
{
    const tn_resize_params *p = a->params;
    bool nearest = p->interpolation == TN_NEAREST;
    for (int64_t i = 0; i < a->to; i++) {
        double position = position_of(a, i);
        if (p->subpixels)
            position = rint(position * p->subpixels) / p->subpixels;
        if (p->alignment == TN_ALIGN_REGION &&
            !(position >= 0 && position <= (double)a->from - 1)) {
            f.counts[i] = 0;
        } else if (nearest) {
            f.taps[i] =
                (tn_tap){tn_clamp(tn_pixel_number(nearest_to(a, position)), 0, a->from - 1), 1};
            f.counts[i] = 1;
        } else {
            f.counts[i] = weigh_neighbours(a, position, f.width, f.taps + i * f.width);
        }
    }
}

int tn_find_resized_axes(tn_job *job, tn_resized_axis *changed)
{
    const tn_resize_params *p = job->params;
    const float *region = p->alignment == TN_ALIGN_REGION ? tn_input_as(job, 1, TN_FLOAT32) : NULL;
    int count = 0;
    for (int i = 0; i < p->axes.count; i++) {
        int number = (int)p->axes.at[i];
        tn_resized_axis a = {p,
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
