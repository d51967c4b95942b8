/* Resizing, one axis at a time. */
#include <math.h>

#include "kernels/cpu/cpu.h"

/* A result lies between two neighbours on the input's axis. */
typedef struct sample {
    int64_t low, high;
    float weight; /* Of the higher. */
} sample;

/* In float, as the runtimes compute it. */
static sample sample_at(tn_sampling sampling, int64_t at, int64_t from, int64_t to)
{
    bool corners = sampling == TN_ALIGN_CORNERS && to > 1;
    float scale = (float)(from - corners) / (float)(to - corners);
    float position =
        sampling == TN_HALF_PIXEL ? ((float)at + 0.5F) * scale - 0.5F : (float)at * scale;
    return (sample){tn_clamp((int64_t)floorf(position), 0, from - 1),
                    tn_clamp((int64_t)ceilf(position), 0, from - 1), position - floorf(position)};
}

typedef struct resizing {
    tn_sampling sampling;
    tn_fibres from;
    int64_t to;
    const float *x;
    float *y;
} resizing;

static void interpolate(const void *argument, int64_t begin, int64_t end, int thread)
{
    const resizing *r = argument;
    int64_t inner = r->from.inner;
    for (int64_t row = begin; row < end; row++) {
        sample s = sample_at(r->sampling, row % r->to, r->from.length, r->to);
        const float *x = r->x + row / r->to * r->from.length * inner, *low = x + s.low * inner,
                    *high = x + s.high * inner;
        for (int64_t i = 0; i < inner; i++)
            r->y[row * inner + i] = low[i] + (high[i] - low[i]) * s.weight;
    }
}

static tn_status run_resize(tn_job *job)
{
    const tn_resize_params *p = job->params;
    tn_dim dims[TN_MAX_RANK];
    tn_shape shape = {job->in[0]->shape.rank, dims};
    memcpy(dims, job->in[0]->shape.dims, (size_t)shape.rank * sizeof *dims);
    const float *x = tn_input_as(job, 0, TN_FLOAT32);
    for (int i = p->sizes.count - 1; i >= 0; i--) {
        int axis = p->first_axis + i;
        resizing r = {p->sampling, tn_fibres_of(shape, axis, axis + 1), p->sizes.at[i], x};
        dims[axis] = r.to;
        x = r.y = i == 0 ? tn_result_as(job, 0, TN_FLOAT32)
                         : tn_temporary(job, TN_FLOAT32, tn_shape_span(shape, 0, shape.rank));
        tn_parallel(job, r.from.outer * r.to, 30 + r.from.inner, interpolate, &r);
    }
    return TN_OK;
}

const tn_kernel_spec tn_resize_kernels[] = {
    {TN_RESIZE, run_resize},
    {0},
};
