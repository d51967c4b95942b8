/* Reductions, CumSum, ArgMax, LayerNorm and GroupNorm. */
#include "kernels/gpu/gpu.h"

/* A lane takes about this many elements before a larger team pays. */
enum { SHARE = 16 };

static int32_t team_for(int64_t length)
{
    return length <= SHARE ? 1 : length <= (int64_t)SHARE * TN_WARP ? TN_WARP : TN_BLOCK;
}

/* Over those axes of a dense tensor that are in the set. */
static tn_space space_of_axes(tn_shape shape, tn_axis_set axes)
{
    tn_walk walk;
    tn_walk_init(&walk, shape);
    for (int i = 0; i < shape.rank; i++)
        walk.axes[i] =
            (tn_walk_axis){tn_has_axis(axes, i) ? shape.dims[i] : 1, {0, walk.axes[i].strides[0]}};
    return tn_space_of(&walk);
}

void tn_gpu_reduce(tn_job *job, tn_kind kind, float *y, tn_array x, tn_axis_set axes)
{
    tn_launch l = {TN_DO_reduce, .space = space_of_axes(x.shape, ~axes), .y = y, .x = {x.data},
                   .kind = kind, .inner = space_of_axes(x.shape, axes)};
    l.lanes = team_for(l.inner.count);
    tn_queue(job, &l);
}

/* A thread does a whole row, so the axes go one at a time, to keep rows short. */
void tn_gpu_reduce_integers(tn_job *job, tn_kind kind, int64_t *y, tn_array x, tn_axis_set axes)
{
    tn_dim dims[TN_MAX_RANK];
    tn_copy(dims, x.shape.dims, (size_t)x.shape.rank * sizeof *dims);
    x.shape.dims = dims;
    axes &= ((tn_axis_set)1 << x.shape.rank) - 1;
    do {
        tn_axis_set next = axes & (0 - axes);
        axes ^= next;
        tn_launch l = {TN_DO_reduce_integers, .space = space_of_axes(x.shape, ~next), .x = {x.data},
                       .kind = kind, .inner = space_of_axes(x.shape, next)};
        x.data = l.y = axes ? tn_temporary(job, TN_INT64, l.space.count) : y;
        tn_queue(job, &l);
        if (next)
            dims[__builtin_ctzll(next)] = 1;
    } while (axes);
}

static tn_status reduce_integers(tn_job *job, tn_axis_set axes)
{
    const tn_tensor *x = job->in[0];
    tn_kind kind = job->kernel->node->kind;
    const tn_reduce_recipe *recipe = &tn_reduce_recipes[kind];
    if (recipe->prepare || recipe->finish || recipe->combine == TN_LOG_ADD_EXP || x->count == 0)
        return tn_refuse_dtype(x->dtype);
    int64_t *y = tn_result_as(job, 0, TN_INT64);
    tn_gpu_reduce_integers(job, recipe->combine, y,
                           (tn_array){tn_input_as(job, 0, TN_INT64), x->shape}, axes);
    if (kind == TN_REDUCE_MEAN)
        tn_gpu_divide(job, TN_INT64, y, x->count / tn_result_count(job, 0));
    return TN_OK;
}

static tn_status run_reduce(tn_job *job)
{
    tn_axis_set axes = ((const tn_reduce_params *)job->params)->reduced;
    if (tn_working_dtype(job->in[0]->dtype) == TN_INT64)
        return reduce_integers(job, axes);
    tn_gpu_reduce(job, job->kernel->node->kind, tn_result_as(job, 0, TN_FLOAT32),
                  (tn_array){tn_input_as(job, 0, TN_FLOAT32), job->in[0]->shape}, axes);
    return TN_OK;
}

/* With an item for each fibre of the first input. */
static tn_launch along_axis(tn_job *job, tn_routine routine, int64_t axis)
{
    tn_shape x = job->in[0]->shape;
    tn_dtype dtype = tn_working_dtype(job->in[0]->dtype);
    return (tn_launch){routine,
                       .space = space_of_axes(x, ~((tn_axis_set)1 << axis)),
                       .x = {tn_input_as(job, 0, dtype)},
                       .dtype = dtype,
                       .length = tn_gpu_int(job, x.dims[axis]),
                       .step = tn_gpu_int(job, tn_shape_span(x, (int)axis + 1, x.rank))};
}

static tn_status run_cumulate(tn_job *job)
{
    const tn_cumulate_params *p = job->params;
    if (p->reduction != TN_REDUCE_SUM && p->reduction != TN_REDUCE_PROD)
        return tn_gpu_decline("this running total");
    tn_launch l = along_axis(job, TN_DO_cumulate, p->axis);
    l.y = tn_result_as(job, 0, l.dtype);
    l.kind = p->reduction;
    l.flags[0] = p->exclusive;
    l.low = p->reverse ? (l.length - 1) * l.step : 0;
    l.step = p->reverse ? -l.step : l.step;
    tn_queue(job, &l);
    return TN_OK;
}

static tn_status run_arg_extreme(tn_job *job)
{
    const tn_order_params *p = job->params;
    if (job->in[0]->count == 0)
        return tn_gpu_decline("an empty axis");
    tn_launch l = along_axis(job, TN_DO_arg_extreme, p->axis);
    l.y = tn_result_as(job, 0, TN_INT64);
    l.flags[0] = p->smallest;
    l.flags[1] = p->last_wins;
    tn_queue(job, &l);
    return TN_OK;
}

/* The walk spans the input, with the scale and the offset as arrays 1 and 2. */
static tn_status normalise_rows(tn_job *job, tn_walk *walk, int64_t length, float epsilon)
{
    if (job->in[0]->count == 0 || tn_result_wanted(job, 1) || tn_result_wanted(job, 2))
        return tn_gpu_decline("an empty tensor, or statistics as results");
    tn_launch l = {TN_DO_layer_norm,
                   team_for(length),
                   tn_flat_space(job->in[0]->count / length),
                   tn_result_as(job, 0, TN_FLOAT32),
                   .length = (int32_t)length,
                   .epsilon = epsilon,
                   .flags = {job->kernel->node->kind != TN_RMS_NORM},
                   .inner = tn_space_of(walk)};
    for (int i = 0; i < 3; i++)
        l.x[i] = tn_input_as(job, i, TN_FLOAT32);
    tn_queue(job, &l);
    return TN_OK;
}

static tn_status run_layer_norm(tn_job *job)
{
    const tn_layer_norm_params *p = job->params;
    tn_shape x = job->in[0]->shape;
    tn_walk walk;
    tn_walk_init(&walk, x);
    for (int i = 1; i < 3; i++)
        if (tn_job_input(job, i))
            tn_walk_broadcast(&walk, i, job->in[i]->shape);
    return normalise_rows(job, &walk, tn_shape_span(x, (int)p->axis, x.rank), p->epsilon);
}

static tn_status run_group_norm(tn_job *job)
{
    const tn_group_norm_params *p = job->params;
    tn_fibres f = tn_fibres_of(job->in[0]->shape, 1, 2);
    int64_t image = f.length * f.inner, scales = p->scales_groups ? p->groups : f.length;
    tn_walk walk = {3, {{f.outer}, {scales, {0, 1, 1}}, {image / scales}}};
    return normalise_rows(job, &walk, image / p->groups, p->epsilon);
}

const tn_gpu_kernel tn_gpu_reduce_kernels[] = {
    {TN_REDUCE, run_reduce, TN_GPU_NUMBERS, "reduction_indices, axes"},
    {TN_CUMULATE, run_cumulate, TN_GPU_NUMBERS, "axis"},
    {TN_ARG_EXTREME, run_arg_extreme, TN_GPU_NUMBERS, "dimension"},
    {TN_LAYER_NORM, run_layer_norm, TN_GPU_FLOATS},
    {TN_GROUP_NORM, run_group_norm, TN_GPU_FLOATS},
    {0},
};
