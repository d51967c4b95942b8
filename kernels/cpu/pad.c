/* Padding and cropping. */
#include "kernels/common/walk.h"
#include "kernels/cpu/cpu.h"

typedef struct padding {
    tn_job *job;
    int64_t size; /* Of an element. */
    tn_shape shape;
    int64_t strides[TN_MAX_RANK];
    int64_t first[TN_MAX_RANK], kept[TN_MAX_RANK]; /* Where the input lies in the result. */
    char *y;
} padding;

/* Over the part of the result that is done once the axes after `axis` are padded. */
static char *start_walk(const padding *p, int axis, tn_walk *walk)
{
    int64_t offset = 0;
    walk->rank = p->shape.rank;
    for (int i = 0; i < walk->rank; i++) {
        walk->axes[i] = (tn_walk_axis){i > axis ? p->shape.dims[i] : p->kept[i], {p->strides[i]}};
        offset += i > axis ? 0 : p->first[i] * p->strides[i];
    }
    return p->y + offset * p->size;
}

static void fill_margin(const padding *p, int axis, int64_t at, int64_t length, const void *fill)
{
    tn_walk walk;
    char *inside = start_walk(p, axis, &walk);
    walk.axes[axis].size = length;
    tn_walk_copy(p->job, &walk, (size_t)p->size, inside + at * p->strides[axis] * p->size, fill);
}

/* Which of `count` elements stands at a position outside them. */
static int64_t source_of(tn_pad_mode mode, int64_t at, int64_t count)
{
    if (mode == TN_PAD_EDGE || count == 1)
        return tn_clamp(at, 0, count - 1);
    int64_t period = mode == TN_PAD_WRAP      ? count
                     : mode == TN_PAD_REFLECT ? 2 * count - 2
                                              : 2 * count;
    int64_t phase = at - tn_floor_div(at, period) * period;
    return phase < count ? phase : period - phase - (mode == TN_PAD_SYMMETRIC);
}

static void copy_margin(const padding *p, int axis, int64_t at, int64_t length, tn_pad_mode mode)
{
    for (int64_t step = p->strides[axis] * p->size, end = at + length; at < end; at++) {
        tn_walk walk;
        char *inside = start_walk(p, axis, &walk);
        walk.axes[axis].size = 1;
        for (int i = 0; i < walk.rank; i++)
            walk.axes[i].strides[1] = p->strides[i];
        tn_walk_copy(p->job, &walk, (size_t)p->size, inside + at * step,
                     inside + source_of(mode, at, p->kept[axis]) * step);
    }
}

static void copy_inside(padding *p, const tn_pad_params *params, const tn_tensor *x)
{
    int64_t strides[TN_MAX_RANK], cropped = 0;
    tn_dense_strides(x->shape, strides);
    for (int i = 0; i < x->shape.rank; i++) {
        int64_t skipped = tn_clamp(params->before[i], -x->shape.dims[i], 0);
        p->first[i] = tn_clamp(params->before[i], 0, p->shape.dims[i]);
        p->kept[i] = tn_min(x->shape.dims[i] + skipped, p->shape.dims[i] - p->first[i]);
        cropped -= skipped * strides[i];
    }
    tn_walk walk;
    char *inside = start_walk(p, x->shape.rank, &walk);
    for (int i = 0; i < walk.rank; i++)
        walk.axes[i].strides[1] = strides[i];
    tn_walk_copy(p->job, &walk, (size_t)p->size, inside,
                 (const char *)tn_tensor_unaligned(x) + cropped * p->size);
}

static tn_status run_pad(tn_job *job)
{
    const tn_pad_params *params = job->params;
    const tn_tensor *x = job->in[0], *given = tn_job_input(job, 2);
    tn_string fill = {0}; /* No element is larger. */
    if (given && given->count > 0)
        tn_tensor_read(given, 0, 1, &fill);
    else if (tn_dtype_in(x->dtype, TN_NUMBERS))
        tn_convert(x->dtype, &fill, TN_FLOAT64, &params->fill, 1);

    padding p = {job, tn_dtype_info(x->dtype)->size, tn_result_shape(job, 0),
                 .y = tn_result_as(job, 0, x->dtype)};
    tn_dense_strides(p.shape, p.strides);
    copy_inside(&p, params, x);
    for (int axis = p.shape.rank - 1; axis >= 0; axis--) {
        int64_t starts[] = {-p.first[axis], p.kept[axis]},
                lengths[] = {p.first[axis], p.shape.dims[axis] - p.first[axis] - p.kept[axis]};
        for (int side = 0; side < 2; side++) {
            if (params->mode == TN_PAD_CONSTANT)
                fill_margin(&p, axis, starts[side], lengths[side], &fill);
            else
                copy_margin(&p, axis, starts[side], lengths[side], params->mode);
        }
    }
    return TN_OK;
}

const tn_kernel_spec tn_pad_kernels[] = {
    {TN_PAD, run_pad},
    {0},
};
