/* Resize, and the short-time Fourier transform (STFT). */
#include "graph/params/signals.h"
#include "kernels/common/resize_filters.h"
#include "kernels/gpu/gpu.h"

/* A filter on the GPU is its taps, of two words each, and then their counts. */
static int64_t words_for(const tn_resized_axis *a)
{
    return tn_dim_mul(2 * tn_filter_width(a) + 1, a->to);
}

/* One after another. They are worked out on the host, once for each shape. */
static tn_status upload_filters(tn_job *job, const tn_resized_axis *axes, int count)
{
    int64_t total = 0;
    for (int i = 0; i < count; i++)
        total += tn_gpu_int(job, words_for(&axes[i]));
    TN_TRY(tn_job_status(job));
    int64_t *words = TN_ARRAY(job->call->arena, int64_t, total), *next = words;
    for (int i = 0; i < count; next += words_for(&axes[i++])) {
        int64_t width = tn_filter_width(&axes[i]);
        tn_fill_filter(&axes[i], (tn_filter){width, (tn_tap *)next, next + 2 * width * axes[i].to});
    }
    TN_TRY(TN_GPU_CALL(job, upload, tn_gpu_derive(job, TN_INT64, total), words,
                       (size_t)total * sizeof *words));
    job->kernel->plan = words;
    return TN_OK;
}

static tn_status run_resize(tn_job *job)
{
    const tn_resize_params *p = job->params;
    if (p->alignment == TN_ALIGN_REGION || tn_working_dtype(tn_result_dtype(job, 0)) != TN_FLOAT32)
        return tn_gpu_decline("a region, or integer results");
    tn_resized_axis axes[TN_MAX_RANK];
    int count = tn_find_resized_axes(job, axes);
    if (count == 0) {
        tn_result_view(job, 0, job->in[0]);
        return TN_OK;
    }
    if (!job->kernel->plan)
        TN_TRY(upload_filters(job, axes, count));

    tn_dim dims[TN_MAX_RANK];
    tn_shape shape = {job->in[0]->shape.rank, dims};
    tn_copy(dims, job->in[0]->shape.dims, (size_t)shape.rank * sizeof *dims);
    const int64_t *filter = tn_gpu_state_of(job)->derived->data;
    const void *x = tn_input_as(job, 0, TN_FLOAT32);
    for (const tn_resized_axis *a = axes; a < axes + count; filter += words_for(a++)) {
        dims[a->number] = a->to;
        tn_fibres f = tn_fibres_of(shape, a->number, a->number + 1);
        tn_launch l = {TN_DO_resample,
                       .space = tn_space_of_fibres(f, (tn_fibres){a->from * f.inner, 0, 1}),
                       .x = {x, filter, filter + words_for(a) - a->to},
                       .length = (int32_t)tn_filter_width(a),
                       .step = tn_gpu_int(job, f.inner),
                       .alpha = p->outside};
        x = l.y = a == axes + count - 1 ? tn_result_as(job, 0, TN_FLOAT32)
                                        : tn_temporary(job, TN_FLOAT32, l.space.count);
        tn_queue(job, &l);
    }
    return TN_OK;
}

/* By the definition, so a frame costs the square of its length. */
static tn_status run_short_time(tn_job *job)
{
    enum { LONGEST_FRAME = 4096 };
    const tn_frames_params *p = job->params;
    tn_shape x = job->in[0]->shape, y = tn_result_shape(job, 0);
    if (p->length > LONGEST_FRAME || p->padded != p->length)
        return tn_gpu_decline("such long frames");
    int32_t parts = x.rank == 3 && x.dims[2] == 2 ? 2 : 1;
    tn_walk walk = {3,
                    {{y.dims[0], {0, x.dims[1] * parts}},
                     {y.dims[1], {0, tn_min(p->step, x.dims[1]) * parts}},
                     {y.dims[2], {0, 0, 1}}}};
    tn_launch l = {TN_DO_stft,
                   .space = tn_space_of(&walk),
                   .y = tn_result_as(job, 0, TN_FLOAT32),
                   .x = {tn_input_as(job, 0, TN_FLOAT32), tn_input_as(job, 2, TN_FLOAT32)},
                   .length = (int32_t)p->length,
                   .step = parts};
    tn_queue(job, &l);
    return TN_OK;
}

const tn_gpu_kernel tn_gpu_resize_stft_kernels[] = {
    {TN_RESIZE, run_resize, TN_GPU_NUMBERS, "size, roi, scales, sizes"},
    {TN_SHORT_TIME_FOURIER, run_short_time, TN_GPU_FLOATS, "frame_step, frame_length"},
    {0},
};
