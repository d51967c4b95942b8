/* Gather, Scatter and OneHot. */
#include "kernels/gpu/gpu.h"

/* The walk's arrays are those of the routine. The index picks on `depth` axes from `first` on. */
static tn_status pick(tn_job *job, tn_walk *walk, tn_indexing how, tn_shape indexed, int64_t first,
                      int indices, void *y)
{
    const tn_tensor *x = job->in[how.scatters ? indices + 1 : 0];
    if (how.depth > TN_GPU_RANK || !tn_dtype_in(job->in[indices]->dtype, TN_GPU_INTEGERS))
        return tn_gpu_decline("these indices");
    int64_t strides[TN_MAX_RANK];
    tn_dense_strides(indexed, strides);
    for (int k = 0; k < how.depth; k++) {
        how.sizes[k] = tn_gpu_int(job, indexed.dims[first + k]);
        how.strides[k] = tn_gpu_int(job, strides[first + k]);
    }
    tn_launch l = {TN_DO_gather_scatter,
                   .space = tn_space_of(walk),
                   .y = y,
                   .x = {tn_tensor_data(x), tn_input_as(job, indices, TN_INT64)},
                   .size = tn_dtype_info(x->dtype)->size,
                   .indexing = how};
    tn_queue_checked(job, &l);
    return TN_OK;
}

static tn_status run_gather(tn_job *job)
{
    const tn_axis_params *p = job->params;
    tn_shape x = job->in[0]->shape;
    tn_fibres f = tn_fibres_of(x, p->axis, p->axis + 1);
    int64_t batches = tn_shape_span(x, 0, (int)p->batch_dims), rows = f.outer / batches,
            picks = job->in[1]->count / batches, row = f.length * f.inner;
    tn_walk walk = {4,
                    {{batches, {0, rows * row, picks}},
                     {rows, {0, row, 0}},
                     {picks, {0, 0, 1}},
                     {f.inner, {0, 1, 0}}}};
    return pick(job, &walk, (tn_indexing){1, .wraps = p->wraps}, x, p->axis, 1,
                tn_result_as(job, 0, job->in[0]->dtype));
}

/* The first result, as a scatter finds it. */
static void *start_scatter(tn_job *job)
{
    const tn_index_params *p = job->params;
    tn_dtype dtype = tn_result_dtype(job, 0);
    if (p->combine)
        tn_job_fail(job, tn_gpu_decline("updates that combine"));
    void *y = tn_result_as(job, 0, dtype);
    tn_gpu_copy_all(job, y, tn_tensor_data(job->in[0]), tn_dtype_size(dtype), job->in[0]->count);
    return y;
}

static tn_status pick_elements(tn_job *job, int64_t axis, tn_indexing how, void *y)
{
    int64_t strides[TN_MAX_RANK];
    tn_dense_strides(job->in[0]->shape, strides);
    tn_walk walk;
    tn_walk_init(&walk, job->in[1]->shape);
    tn_walk_broadcast(&walk, 2, job->in[1]->shape);
    for (int i = 0; i < walk.rank; i++)
        walk.axes[i].strides[1] = i == axis ? 0 : strides[i];
    return pick(job, &walk, how, job->in[0]->shape, axis, 1, y);
}

static tn_status run_gather_elements(tn_job *job)
{
    const tn_axis_params *p = job->params;
    return pick_elements(job, p->axis, (tn_indexing){1, .wraps = p->wraps},
                         tn_result_as(job, 0, job->in[0]->dtype));
}

static tn_status run_scatter_elements(tn_job *job)
{
    const tn_index_params *p = job->params;
    return pick_elements(job, p->axis, (tn_indexing){1, .wraps = p->wraps, .scatters = true},
                         start_scatter(job));
}

static tn_status pick_slices(tn_job *job, bool scatters, void *y)
{
    const tn_index_params *p = job->params;
    tn_shape x = job->in[0]->shape, indices = job->in[p->indices]->shape;
    int first = (int)p->batch_dims, depth = tn_gpu_int(job, indices.dims[indices.rank - 1]);
    int64_t picks = tn_shape_span(indices, first, indices.rank - 1);
    tn_walk walk = {
        3,
        {{tn_shape_span(x, 0, first), {0, tn_shape_span(x, first, x.rank), picks * depth}},
         {picks, {0, 0, depth}},
         {tn_shape_span(x, first + depth, x.rank), {0, 1, 0}}}};
    tn_indexing how = {depth, .wraps = p->wraps, .skips_bad = p->skips_bad, .scatters = scatters};
    return pick(job, &walk, how, x, first, p->indices, y);
}

static tn_status run_gather_nd(tn_job *job)
{
    return pick_slices(job, false, tn_result_as(job, 0, job->in[0]->dtype));
}

static tn_status run_scatter_nd(tn_job *job)
{
    return pick_slices(job, true, start_scatter(job));
}

static tn_status run_one_hot(tn_job *job)
{
    const tn_one_hot_params *p = job->params;
    const tn_tensor *values = job->in[2];
    tn_fibres f = tn_fibres_of(tn_result_shape(job, 0), p->axis, p->axis + 1);
    tn_launch l = {
        TN_DO_one_hot,
        .space = tn_space_of_fibres(f, (tn_fibres){f.inner, 0, 1}),
        .y = tn_result_as(job, 0, values->dtype),
        .x = {tn_input_as(job, 0, TN_INT64)},
        .size = tn_dtype_info(values->dtype)->size,
        .length = (int32_t)f.length,
        .flags = {p->wraps},
        .bits = {tn_bits_of(p->paired ? values : job->in[3], 0), tn_bits_of(values, p->paired)}};
    tn_queue(job, &l);
    return TN_OK;
}

const tn_gpu_kernel tn_gpu_indexing_kernels[] = {
    {TN_GATHER, run_gather, TN_GPU_MOVABLE, "axis"},
    {TN_GATHER_ELEMENTS, run_gather_elements, TN_GPU_MOVABLE},
    {TN_GATHER_ND, run_gather_nd, TN_GPU_MOVABLE},
    {TN_SCATTER_ELEMENTS, run_scatter_elements, TN_GPU_MOVABLE},
    {TN_SCATTER_ND, run_scatter_nd, TN_GPU_MOVABLE, "shape"},
    {TN_ONE_HOT, run_one_hot, TN_GPU_MOVABLE, "depth, values, on_value, off_value"},
    {0},
};
