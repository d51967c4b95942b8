/* im2col (ExtractImagePatches), its inverse Col2Im, and MaxUnpool. */
#include "kernels/common/walk.h"
#include "kernels/cpu/images.h"

static tn_status run_extract_patches(tn_job *job)
{
    const tn_window *window = &((const tn_patch_params *)job->params)->window;
    tn_dtype dtype = job->in[0]->dtype;
    if (!tn_dtype_in(dtype, TN_NUMBERS))
        return tn_refuse_dtype(dtype);
    tn_images x = tn_images_of(window, job->in[0]->shape),
              y = tn_images_of(window, tn_result_shape(job, 0));
    int64_t size = x.channels * (int64_t)tn_dtype_size(dtype), taps = tn_window_taps(window);
    const char *from = tn_input_as(job, 0, dtype);
    char *to = tn_zeroed_result(job, 0, dtype);
    for (int64_t at = 0; at < y.batch * y.pixels; at++) {
        for (int64_t tap = 0; tap < taps; tap++, to += size) {
            int64_t source = tn_tap_source(window, &x, &y, at % y.pixels, tap);
            if (source >= 0)
                memcpy(to, from + (at / y.pixels * x.pixels + source) * size, (size_t)size);
        }
    }
    return TN_OK;
}

static tn_status run_sum_patches(tn_job *job)
{
    const tn_patch_params *p = job->params;
    tn_images y = tn_images_of(&p->window, tn_result_shape(job, 0)),
              windows = tn_images_of(&p->window, (tn_shape){p->window.rank + 2, p->windows});
    const double *from = tn_input_as(job, 0, TN_FLOAT64);
    double *to = tn_zeroed_result(job, 0, TN_FLOAT64);
    for (int64_t tap = 0, taps = tn_window_taps(&p->window); windows.pixels && tap < taps; tap++) {
        for (int64_t pixel = 0; pixel < windows.pixels; pixel++) {
            int64_t target = tn_tap_source(&p->window, &y, &windows, pixel, tap);
            for (int64_t plane = 0; target >= 0 && plane < y.batch * y.channels; plane++)
                to[plane * y.pixels + target] +=
                    from[(plane * taps + tap) * windows.pixels + pixel];
        }
    }
    return TN_OK;
}

static tn_status run_unpool(tn_job *job)
{
    int64_t count = tn_result_count(job, 0);
    const double *from = tn_input_as(job, 0, TN_FLOAT64);
    const int64_t *indices = tn_input_as(job, 1, TN_INT64);
    double *to = tn_zeroed_result(job, 0, TN_FLOAT64);
    for (int64_t i = 0; i < job->in[0]->count; i++) {
        if (indices[i] < 0 || indices[i] >= count)
            return tn_fail(TN_INVALID, "the index %" PRId64 " is out of range", indices[i]);
        to[indices[i]] = from[i];
    }
    return TN_OK;
}

const tn_kernel_spec tn_im2col_kernels[] = {
    {TN_EXTRACT_PATCHES, run_extract_patches},
    {TN_SUM_PATCHES, run_sum_patches},
    {TN_UNPOOL, run_unpool},
    {0},
};
