/* Kinds that are a strided copy, or a few. */
#include "kernels/cpu/cpu.h"
#include "kernels/cpu/walk.h"

static int64_t element_size(const tn_tensor *tensor)
{
    return tn_dtype_info(tensor->dtype)->size;
}

/* The result is dense in the walk; array 1 is the first input, from `offset` on. */
static tn_status copy_from_input(tn_job *job, tn_walk *walk, int64_t offset)
{
    const tn_tensor *x = job->in[0];
    const char *from = tn_tensor_unaligned(x);
    tn_walk_copy(job, walk, (size_t)element_size(x), tn_result_as(job, 0, x->dtype),
                 from + offset * element_size(x));
    return TN_OK;
}

static tn_status run_transpose(tn_job *job)
{
    const tn_axes_params *p = job->params;
    int64_t strides[TN_MAX_RANK];
    tn_dense_strides(job->in[0]->shape, strides);
    tn_walk walk;
    tn_walk_init(&walk, tn_result_shape(job, 0));
    for (int i = 0; i < walk.rank; i++)
        walk.axes[i].strides[1] = strides[p->axes.at[i]];
    return copy_from_input(job, &walk, 0);
}

static tn_status run_expand(tn_job *job)
{
    tn_walk walk;
    tn_walk_init(&walk, tn_result_shape(job, 0));
    tn_walk_broadcast(&walk, 1, job->in[0]->shape);
    return copy_from_input(job, &walk, 0);
}

static tn_status run_tile(tn_job *job)
{
    tn_shape x = job->in[0]->shape, y = tn_result_shape(job, 0);
    tn_dim repeated[2 * TN_MAX_RANK], once[2 * TN_MAX_RANK];
    for (ptrdiff_t i = 0; i < x.rank; i++) {
        repeated[2 * i] = y.dims[i] / x.dims[i];
        once[2 * i] = 1;
        repeated[2 * i + 1] = once[2 * i + 1] = x.dims[i];
    }
    tn_walk walk;
    tn_walk_init(&walk, (tn_shape){2 * x.rank, repeated});
    tn_walk_broadcast(&walk, 1, (tn_shape){2 * x.rank, once});
    return copy_from_input(job, &walk, 0);
}

static tn_status take_slices(tn_job *job, const tn_slice_axis *taken)
{
    tn_shape x = job->in[0]->shape;
    int64_t sizes[TN_MAX_RANK], strides[TN_MAX_RANK], offset = 0;
    tn_dense_strides(x, strides);
    for (int i = 0; i < x.rank; i++)
        sizes[i] = taken[i].size;
    tn_walk walk;
    tn_walk_init(&walk, (tn_shape){x.rank, sizes});
    for (int i = 0; i < x.rank; i++) {
        walk.axes[i].strides[1] = taken[i].size > 1 ? taken[i].step * strides[i] : 0;
        offset += taken[i].start * strides[i];
    }
    return copy_from_input(job, &walk, offset);
}

static tn_status run_slice(tn_job *job)
{
    return take_slices(job, ((const tn_slice_params *)job->params)->taken);
}

static tn_status run_reverse(tn_job *job)
{
    tn_axis_set reversed = ((const tn_axes_params *)job->params)->set;
    tn_shape x = job->in[0]->shape;
    tn_slice_axis taken[TN_MAX_RANK];
    for (int i = 0; i < x.rank; i++)
        taken[i] = tn_has_axis(reversed, i) ? (tn_slice_axis){x.dims[i] - 1, -1, x.dims[i]}
                                            : (tn_slice_axis){0, 1, x.dims[i]};
    return take_slices(job, taken);
}

/* Copies `rows` rows of `width` elements between arrays whose rows are that far apart. */
static void copy_block(tn_job *job, int64_t size, int64_t rows, int64_t width, void *to,
                       int64_t to_stride, const void *from, int64_t from_stride)
{
    tn_walk walk;
    walk.rank = 2;
    walk.axes[0] = (tn_walk_axis){rows, {to_stride, from_stride}};
    walk.axes[1] = (tn_walk_axis){width, {1, 1}};
    tn_walk_copy(job, &walk, (size_t)size, to, from);
}

static tn_status run_concat(tn_job *job)
{
    const tn_concat_params *p = job->params;
    int64_t rows = tn_shape_span(tn_result_shape(job, 0), 0, (int)p->axis),
            stride = tn_result_count(job, 0) / rows;
    char *y = tn_result_as(job, 0, TN_UNTYPED);
    for (int k = 0; k < p->count; k++) {
        const tn_tensor *part = job->in[p->first + k];
        int64_t width = part->count / rows;
        copy_block(job, element_size(part), rows, width, y, stride, tn_tensor_unaligned(part),
                   width);
        y += width * element_size(part);
    }
    return TN_OK;
}

static tn_status run_split(tn_job *job)
{
    const tn_split_params *p = job->params;
    const tn_tensor *x = job->in[p->data];
    int64_t rows = tn_max(tn_shape_span(x->shape, 0, (int)p->axis), 1);
    const char *from = tn_tensor_unaligned(x);
    for (int k = 0; k < job->call->out_count; k++) {
        int64_t width = tn_result_count(job, k) / rows;
        copy_block(job, element_size(x), rows, width, tn_result_as(job, k, x->dtype), width, from,
                   x->count / rows);
        from += width * element_size(x);
    }
    return TN_OK;
}

/* Each cell of the block is a batch entry of its own, and a strided part of the space. */
static void move_block_cell(tn_job *job, int64_t cell, char *to, const char *from)
{
    const tn_block_params *p = job->params;
    bool to_batch = job->kernel->node->kind == TN_SPACE_TO_BATCH;
    tn_shape space = to_batch ? job->in[0]->shape : tn_result_shape(job, 0),
             batch = to_batch ? tn_result_shape(job, 0) : job->in[0]->shape;
    int64_t space_strides[TN_MAX_RANK], batch_strides[TN_MAX_RANK], size = element_size(job->in[0]);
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
    char *y = tn_result_as(job, 0, TN_UNTYPED);
    if (job->kernel->node->kind == TN_SPACE_TO_BATCH)
        memset(y, 0, (size_t)(tn_result_count(job, 0) * element_size(job->in[0])));
    for (int64_t cell = 0; cell < tn_dim_product(p->block.at, p->block.count); cell++)
        move_block_cell(job, cell, y, tn_tensor_unaligned(job->in[0]));
    return TN_OK;
}

const tn_kernel_spec tn_movement_kernels[] = {
    {TN_TRANSPOSE, run_transpose},
    {TN_EXPAND, run_expand},
    {TN_TILE, run_tile},
    {TN_SLICE, run_slice},
    {TN_REVERSE, run_reverse},
    {TN_CONCAT, run_concat},
    {TN_SPLIT, run_split},
    {TN_SPACE_TO_BATCH, run_blocks},
    {TN_BATCH_TO_SPACE, run_blocks},
    {0},
};
