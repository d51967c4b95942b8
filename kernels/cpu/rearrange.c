/* SpaceToBatch, SpaceToDepth and their inverses, ReverseSequence and Roll. Those without a function
 * in kernels/gpu/movement.c serve the GPU too, so they touch elements only through tn_walk_copy. */
#include "kernels/cpu/elements.h"

/* Each cell of the block is a batch entry of its own, and a strided part of the space. */
static void move_block_cell(tn_job *job, int64_t cell, char *to, const char *from)
{
    const tn_block_params *p = job->params;
    bool to_batch = job->kernel->node->kind == TN_SPACE_TO_BATCH;
    tn_shape space = to_batch ? job->in[0]->shape : tn_result_shape(job, 0),
             batch = to_batch ? tn_result_shape(job, 0) : job->in[0]->shape;
    int64_t space_strides[TN_MAX_RANK], batch_strides[TN_MAX_RANK],
        size = tn_dtype_info(job->in[0]->dtype)->size;
    tn_dense_strides(space, space_strides);
    tn_dense_strides(batch, batch_strides);

    int64_t in_space = 0, in_batch = cell * space.dims[0] * tn_shape_span(batch, 1, batch.rank);
    tn_walk walk;
    walk.rank = space.rank;
    for (int i = space.rank - 1; i >= 0; i--) {
        bool blocked = i >= 1 && i <= p->block.count;
        int64_t block = blocked ? p->block.at[i - 1] : 1;
        int64_t shift = cell % block - (blocked ? p->margins.at[2 * i - 2] : 0);
        int64_t first = tn_max(-tn_floor_div(shift, block), 0),
                end = tn_floor_div(space.dims[i] - 1 - shift, block) + 1;
        cell /= block;
        in_space += (first * block + shift) * space_strides[i];
        in_batch += first * batch_strides[i];
        walk.axes[i] = (tn_walk_axis){tn_max(end - first, 0)};
        walk.axes[i].strides[to_batch] = block * space_strides[i];
        walk.axes[i].strides[!to_batch] = batch_strides[i];
    }
    tn_walk_copy(job, &walk, (size_t)size, to + (to_batch ? in_batch : in_space) * size,
                 from + (to_batch ? in_space : in_batch) * size);
}

static tn_status run_blocks(tn_job *job)
{
    const tn_block_params *p = job->params;
    bool has_margins = job->kernel->node->kind == TN_SPACE_TO_BATCH;
    char *y = (has_margins ? tn_zeroed_result : tn_result_as)(job, 0, TN_UNTYPED);
    for (int64_t cell = 0; cell < tn_dim_product(p->block.at, p->block.count); cell++)
        move_block_cell(job, cell, y, tn_tensor_unaligned(job->in[0]));
    return TN_OK;
}

/* The walk is dense in the spatial tensor, with its rows and columns split into blocks. */
static tn_status run_depth_and_space(tn_job *job)
{
    const tn_depth_params *p = job->params;
    bool to_space = job->kernel->node->kind == TN_DEPTH_TO_SPACE;
    tn_shape deep = to_space ? job->in[0]->shape : tn_result_shape(job, 0);
    int64_t strides[TN_MAX_RANK], block = p->block;
    tn_dense_strides(deep, strides);
    int depth = p->channels_last ? 3 : 1, row = p->channels_last ? 1 : 2;
    int64_t channels = deep.dims[depth] / (block * block),
            cell_stride = strides[depth] * (p->cells_together ? 1 : channels),
            channel_stride = strides[depth] * (p->cells_together ? block * block : 1);
    const int64_t axes[][2] = {
        {deep.dims[0], strides[0]},
        {p->channels_last ? 1 : channels, channel_stride},
        {deep.dims[row], strides[row]},
        {block, block * cell_stride},
        {deep.dims[row + 1], strides[row + 1]},
        {block, cell_stride},
        {p->channels_last ? channels : 1, channel_stride},
    };
    tn_walk walk;
    walk.rank = TN_COUNT(axes);
    for (int64_t i = walk.rank - 1, dense = 1; i >= 0; dense *= axes[i--][0]) {
        walk.axes[i] = (tn_walk_axis){axes[i][0]};
        walk.axes[i].strides[to_space] = axes[i][1];
        walk.axes[i].strides[!to_space] = dense;
    }
    tn_elements x = tn_elements_of(job->in[0]);
    tn_walk_copy(job, &walk, (size_t)x.size, tn_result_as(job, 0, job->in[0]->dtype), x.data);
    return TN_OK;
}

/* Over the first input and a result of its shape. */
static void walk_both(const tn_job *job, tn_walk *walk)
{
    tn_walk_init(walk, job->in[0]->shape);
    tn_walk_broadcast(walk, 1, job->in[0]->shape);
}

static tn_status run_reverse_sequence(tn_job *job)
{
    const tn_reverse_sequence_params *p = job->params;
    const int64_t *lengths = tn_input_as(job, 1, TN_INT64);
    tn_elements x = tn_elements_of(job->in[0]), y = tn_result_copied(job);
    for (int64_t i = 0; i < job->in[1]->count; i++) {
        tn_walk walk;
        walk_both(job, &walk);
        tn_walk_axis *batch = &walk.axes[p->batch_axis], *time = &walk.axes[p->time_axis];
        if (lengths[i] < 0 || lengths[i] > time->size)
            return tn_fail(TN_INVALID,
                           "the length %" PRId64 " is out of range for %" PRId64 " steps",
                           lengths[i], time->size);
        int64_t start = i * batch->strides[0], step = time->strides[0];
        batch->size = 1;
        *time = (tn_walk_axis){lengths[i], {step, -step}};
        tn_walk_copy(job, &walk, (size_t)x.size, tn_element_at(y, start),
                     tn_element_at(x, start + tn_max(lengths[i] - 1, 0) * step));
    }
    return TN_OK;
}

/* Each rolled axis falls into two parts, and `wrapped` has those on which to take the second. */
static void roll_block(tn_job *job, const int64_t *shifts, tn_axis_set wrapped, tn_elements y)
{
    tn_walk walk;
    walk_both(job, &walk);
    int64_t to = 0, from = 0;
    for (int i = 0; i < walk.rank; i++) {
        tn_walk_axis *axis = &walk.axes[i];
        if (tn_has_axis(wrapped, i))
            from += (axis->size - shifts[i]) * axis->strides[0];
        else
            to += shifts[i] * axis->strides[0];
        axis->size = tn_has_axis(wrapped, i) ? shifts[i] : axis->size - shifts[i];
    }
    tn_walk_copy(job, &walk, (size_t)y.size, tn_element_at(y, to),
                 tn_element_at(tn_elements_of(job->in[0]), from));
}

static tn_status run_roll(tn_job *job)
{
    const tn_roll_params *p = job->params;
    tn_shape x = job->in[0]->shape;
    int64_t shifts[TN_MAX_RANK] = {0};
    for (int i = 0; i < p->axes.count; i++) {
        int64_t axis = (p->axes.at[i] + x.rank) % x.rank, size = x.dims[axis];
        shifts[axis] = (shifts[axis] + p->shifts.at[i] % size + size) % size;
    }
    tn_axis_set rolled = 0;
    for (int i = 0; i < x.rank; i++)
        rolled |= (tn_axis_set)(shifts[i] != 0) << i;

    tn_elements y = tn_result_elements(job, 0, job->in[0]->dtype);
    for (tn_axis_set wrapped = rolled; wrapped; wrapped = (wrapped - 1) & rolled)
        roll_block(job, shifts, wrapped, y);
    roll_block(job, shifts, 0, y);
    return TN_OK;
}

const tn_kernel_spec tn_rearrange_kernels[] = {
    {TN_SPACE_TO_BATCH, run_blocks},
    {TN_BATCH_TO_SPACE, run_blocks},
    {TN_DEPTH_TO_SPACE, run_depth_and_space},
    {TN_SPACE_TO_DEPTH, run_depth_and_space},
    {TN_REVERSE_SEQUENCE, run_reverse_sequence},
    {TN_ROLL, run_roll},
    {0},
};
