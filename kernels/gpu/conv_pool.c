/* Convolutions and pools. cuDNN pads both ends of an axis alike and rounds sizes down, so other
 * forms are padded or cropped beside it, or have a routine. */
#include <stdlib.h>

#include "kernels/gpu/gpu.h"

static int64_t reach_of(const tn_window_axis *axis)
{
    return (axis->size - 1) * axis->dilation + 1;
}

static tn_status check_window(tn_job *job, const tn_window *window)
{
    for (const tn_window_axis *a = window->axes; a < window->axes + window->rank; a++) {
        const int64_t numbers[] = {a->size, a->stride, a->dilation, a->before, a->after};
        for (int i = 0; i < TN_COUNT(numbers); i++)
            tn_gpu_int(job, numbers[i]);
        TN_TRY(tn_job_status(job));
        tn_gpu_int(job, reach_of(a));
    }
    return tn_job_status(job);
}

/* Returns whether that is the same window, though its padding is now even. */
static bool describe(tn_job *job, const tn_window *window, tn_shape wide, tn_shape narrow,
                     tn_gpu_window *described)
{
    int spare = window->rank == 1, channel = tn_channel_axis(window); /* cuDNN wants two axes. */
    tn_gpu_window *w = described;
    *w =
        (tn_gpu_window){window->rank + spare,
                        window->channels_last,
                        {tn_gpu_int(job, wide.dims[0]), tn_gpu_int(job, wide.dims[channel]), 1},
                        {tn_gpu_int(job, narrow.dims[0]), tn_gpu_int(job, narrow.dims[channel]), 1},
                        .sizes = {1},
                        .strides = {1},
                        .dilations = {1},
                        .groups = 1};
    bool is_even = true;
    for (int i = 0, k = spare; i < window->rank; i++, k++) {
        const tn_window_axis *axis = &window->axes[i];
        w->wide[k + 2] = tn_gpu_int(job, wide.dims[tn_spatial_axis(window, i)]);
        w->narrow[k + 2] = tn_gpu_int(job, narrow.dims[tn_spatial_axis(window, i)]);
        w->sizes[k] = (int32_t)axis->size;
        w->strides[k] = (int32_t)axis->stride;
        w->dilations[k] = (int32_t)axis->dilation;
        w->pads[k] = (int32_t)axis->before;
        int64_t room = w->wide[k + 2] + 2 * axis->before - reach_of(axis);
        is_even &= axis->before >= 0 && room >= 0 && room / axis->stride + 1 == w->narrow[k + 2];
    }
    return is_even;
}

/* The window without padding, on wide images that it covers exactly. Returns their shape. */
static tn_shape describe_unpadded(tn_job *job, const tn_window *window, tn_shape wide,
                                  tn_shape narrow, tn_dim *dims, tn_gpu_window *described)
{
    tn_window bare = *window;
    tn_copy(dims, wide.dims, (size_t)wide.rank * sizeof *dims);
    for (int i = 0; i < window->rank; i++) {
        int axis = tn_spatial_axis(window, i);
        dims[axis] = (narrow.dims[axis] - 1) * bare.axes[i].stride + reach_of(&bare.axes[i]);
        bare.axes[i].before = 0;
    }
    describe(job, &bare, (tn_shape){wide.rank, dims}, narrow, described);
    return (tn_shape){wide.rank, dims};
}

/* Adds the window's leading padding, or takes it off, and fills the rest of `to` with zeros. */
static void shift_images(tn_job *job, const tn_window *window, int sign, size_t size, void *y,
                         tn_shape to, const void *x, tn_shape from)
{
    tn_dim before[TN_MAX_SPATIAL + 2] = {0};
    for (int i = 0; i < window->rank; i++)
        before[tn_spatial_axis(window, i)] = sign * window->axes[i].before;
    tn_gpu_pad(job, size, y, to, x, from, before, TN_PAD_CONSTANT, 0);
}

/* In the back end's layout. One that is constant is rearranged only once. */
static const float *arranged_filter(tn_job *job, const tn_gpu_window *w)
{
    const tn_conv_params *p = job->params;
    const tn_tensor *given = job->in[1];
    bool outputs_first = p->filter == TN_FILTER_OIHW;
    if (outputs_first && !w->channels_last && given->dtype == TN_FLOAT32)
        return tn_tensor_data(given);
    tn_gpu_state *state = tn_gpu_state_of(job);
    if (state->basis && state->basis == tn_lasting_source(given) && job->kernel->plan)
        return state->derived->data;

    int64_t outputs = w->narrow[1], inputs = w->wide[1] / w->groups,
            taps = given->count / outputs / inputs;
    tn_walk walk = {3, {{outputs, {inputs * taps, outputs_first ? inputs * taps : 1}}}};
    walk.axes[1 + w->channels_last] =
        (tn_walk_axis){inputs, {w->channels_last ? 1 : taps, outputs_first ? taps : outputs}};
    walk.axes[2 - w->channels_last] =
        (tn_walk_axis){taps, {w->channels_last ? inputs : 1, outputs_first ? 1 : inputs * outputs}};
    void *arranged = tn_gpu_derive(job, TN_FLOAT32, given->count);
    tn_gpu_walk_copy(job, &walk, sizeof(float), arranged, tn_input_as(job, 1, TN_FLOAT32));
    state->basis = tn_lasting_source(given);
    job->kernel->plan = state;
    return arranged;
}

static tn_status run_conv(tn_job *job)
{
    const tn_conv_params *p = job->params;
    const tn_window *window = &p->window;
    bool transposed = job->kernel->node->kind == TN_CONV_TRANSPOSE, applied_epilogue = false;
    if (job->in[p->input]->count == 0 || job->in[1]->count == 0)
        return tn_gpu_decline("empty images");
    TN_TRY(check_window(job, window));
    tn_shape from = job->in[p->input]->shape, to = tn_result_shape(job, 0);
    tn_shape wide = transposed ? to : from, narrow = transposed ? from : to;
    const float *x = tn_input_as(job, p->input, TN_FLOAT32),
                *bias = p->epilogue.normalises
                            ? NULL
                            : tn_input_as(job, transposed ? p->bias : 2, TN_FLOAT32);
    float *y = tn_result_as(job, 0, TN_FLOAT32), *padded = NULL;
    tn_kind activation = p->epilogue.activation.kind;
    tn_gpu_convolution c = {.transposed = transposed, .x = x, .y = y};
    if (!transposed && !p->epilogue.adds && (!activation || activation == TN_RELU)) {
        c.bias = bias;
        c.rectifies = activation == TN_RELU;
    }

    tn_dim dims[TN_MAX_SPATIAL + 2] = {0};
    if (!describe(job, window, wide, narrow, &c.window)) {
        wide = describe_unpadded(job, window, wide, narrow, dims, &c.window);
        padded = tn_temporary(job, TN_FLOAT32, tn_gpu_int(job, tn_shape_span(wide, 0, wide.rank)));
        TN_TRY(tn_job_status(job));
        if (!transposed)
            shift_images(job, window, 1, sizeof *y, padded, wide, x, from);
        c.x = transposed ? x : padded;
        c.y = transposed ? padded : y;
    }
    c.window.groups = tn_gpu_int(job, p->groups);
    c.filter = arranged_filter(job, &c.window);
    TN_TRY(TN_GPU_CALL(job, convolve, &c, &applied_epilogue));

    if (padded && transposed)
        shift_images(job, window, -1, sizeof *y, y, to, padded, wide);
    int channel = tn_channel_axis(window);
    if (!applied_epilogue)
        tn_gpu_apply_epilogue(job, &p->epilogue, bias, tn_fibres_of(to, channel, channel + 1), y);
    return TN_OK;
}

/* On padded images, each element is a sum of products over a strided space. */
tn_status tn_gpu_convolve_integers(tn_job *job, const tn_conv_params *p, const void *x,
                                   const void *filter)
{
    const tn_window *window = &p->window;
    TN_TRY(check_window(job, window));
    tn_shape to = tn_result_shape(job, 0);
    tn_dim dims[TN_MAX_SPATIAL + 2] = {0};
    tn_shape wide =
        describe_unpadded(job, window, job->in[0]->shape, to, dims, &(tn_gpu_window){0});
    void *padded = tn_temporary(job, TN_INT64, tn_gpu_int(job, tn_shape_span(wide, 0, wide.rank)));
    TN_TRY(tn_job_status(job));
    shift_images(job, window, 1, sizeof(int64_t), padded, wide, x, job->in[0]->shape);

    int64_t steps[TN_MAX_RANK], weights[TN_MAX_RANK];
    tn_dense_strides(wide, steps);
    tn_dense_strides(job->in[1]->shape, weights);
    bool outputs_first = p->filter == TN_FILTER_OIHW;
    int channel = tn_channel_axis(window), last = window->rank + 1;
    int64_t inputs = dims[channel] / p->groups, outputs = to.dims[channel] / p->groups,
            next_output = outputs_first ? weights[0] : 1;
    tn_walk results = {last + 2, {{to.dims[0], {0, steps[0]}}}},
            terms = {last, {{inputs, {0, steps[channel], weights[outputs_first ? 1 : last - 1]}}}};
    results.axes[channel] =
        (tn_walk_axis){p->groups, {0, inputs * steps[channel], outputs * next_output}};
    results.axes[channel + 1] = (tn_walk_axis){outputs, {0, 0, next_output}};
    for (int i = 0; i < window->rank; i++) {
        const tn_window_axis *a = &window->axes[i];
        int axis = tn_spatial_axis(window, i);
        results.axes[axis + (axis > channel)] =
            (tn_walk_axis){to.dims[axis], {0, a->stride * steps[axis]}};
        terms.axes[i + 1] = (tn_walk_axis){
            a->size, {0, a->dilation * steps[axis], weights[outputs_first ? i + 2 : i]}};
    }
    tn_queue(job, &(tn_launch){TN_DO_multiply_integers, .space = tn_space_of(&results),
                               .y = tn_result_as(job, 0, TN_INT64), .x = {padded, filter},
                               .inner = tn_space_of(&terms)});
    return TN_OK;
}

static bool suits_library(tn_job *job, const tn_pool_params *p, tn_kind kind, tn_shape x,
                          tn_shape y, tn_gpu_window *described)
{
    bool suits = describe(job, &p->window, x, y, described) && kind != TN_LP_POOL;
    for (int i = 0; i < p->window.rank; i++) {
        const tn_window_axis *axis = &p->window.axes[i];
        suits &= axis->dilation == 1 && axis->before < axis->size &&
                 (!p->counts_padding || axis->after >= axis->before);
    }
    return suits;
}

static void pool_by_routine(tn_job *job, const float *x, float *y)
{
    const tn_pool_params *p = job->params;
    const tn_window *window = &p->window;
    tn_shape from = job->in[0]->shape, to = tn_result_shape(job, 0);
    int64_t step = window->channels_last ? from.dims[from.rank - 1] : 1;
    tn_walk walk = {5, {[4] = {step}}};
    tn_launch l = {TN_DO_pool,
                   .y = y,
                   .x = {x},
                   .kind = job->kernel->node->kind,
                   .alpha = (float)p->power,
                   .pooling.counts_padding = p->counts_padding};
    for (int i = TN_MAX_SPATIAL - 1; i >= 0; i--) {
        bool exists = i < window->rank;
        tn_window_axis a = exists ? window->axes[i] : (tn_window_axis){1, 1, 1};
        int64_t length = exists ? from.dims[tn_spatial_axis(window, i)] : 1;
        tn_gpu_int(job, length + llabs(a.before) + llabs(a.after) + reach_of(&a) + a.stride);
        l.pooling.axes[i] = (tn_pool_axis){
            (int32_t)length,   (int32_t)a.size,  (int32_t)a.stride,    (int32_t)a.dilation,
            (int32_t)a.before, (int32_t)a.after, tn_gpu_int(job, step)};
        walk.axes[i + 1].size = exists ? to.dims[tn_spatial_axis(window, i)] : 1;
        step *= length;
    }
    walk.axes[0] = (tn_walk_axis){tn_shape_span(to, 0, window->channels_last ? 1 : 2), {0, step}};
    l.space = tn_space_as_is(&walk);
    tn_queue(job, &l);
}

static tn_status run_pool(tn_job *job)
{
    const tn_pool_params *p = job->params;
    tn_kind kind = job->kernel->node->kind;
    if (tn_result_wanted(job, 1))
        return tn_gpu_decline("the places of maxima");
    TN_TRY(check_window(job, &p->window));
    const float *x = tn_input_as(job, 0, TN_FLOAT32);
    float *y = tn_result_as(job, 0, TN_FLOAT32);
    tn_gpu_window window;
    tn_status status = TN_UNSUPPORTED;
    if (job->in[0]->count > 0 &&
        suits_library(job, p, kind, job->in[0]->shape, tn_result_shape(job, 0), &window))
        status = TN_GPU_CALL(job, pool, &window,
                             kind == TN_MAX_POOL ? TN_TAKE_MAXIMUM
                             : p->counts_padding ? TN_AVERAGE_ALL
                                                 : TN_AVERAGE_INSIDE,
                             x, y);
    if (status != TN_UNSUPPORTED)
        return status;
    pool_by_routine(job, x, y);
    return TN_OK;
}

const tn_gpu_kernel tn_gpu_conv_pool_kernels[] = {
    {TN_CONV, run_conv, TN_GPU_FLOATS},
    {TN_CONV_TRANSPOSE, run_conv, TN_GPU_FLOATS, "input_sizes"},
    {TN_POOL, run_pool, TN_GPU_FLOATS, "ksize, strides"},
    {0},
};
