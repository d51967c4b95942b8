/* Kinds that move elements. Most are the CPU's own kernels, whose strided copies run here. */
#include "kernels/gpu/gpu.h"

void tn_gpu_pad(tn_job *job, size_t size, void *y, tn_shape padded, const void *x, tn_shape shape,
                const tn_dim *before, tn_pad_mode mode, uint64_t fill)
{
    tn_walk walk;
    int64_t strides[TN_MAX_RANK], cropped = 0;
    tn_walk_init(&walk, padded);
    tn_dense_strides(shape, strides);
    for (int i = 0; i < shape.rank; i++)
        walk.axes[i].strides[1] = strides[i];

    tn_launch l = {TN_DO_pad, .space = tn_space_as_is(&walk), .y = y, .size = (int32_t)size,
                   .bits = {fill}};
    tn_margins *m = &l.margins;
    *m = (tn_margins){.kept = {1},
                      .fills = mode == TN_PAD_CONSTANT,
                      .clamps = mode == TN_PAD_EDGE,
                      .mirrors = mode == TN_PAD_REFLECT || mode == TN_PAD_SYMMETRIC,
                      .repeats_edge = mode == TN_PAD_SYMMETRIC};
    for (int i = 0; i < tn_min(shape.rank, l.space.rank); i++) {
        int64_t skipped = -tn_clamp(before[i], -shape.dims[i], 0);
        m->first[i] = (int32_t)tn_clamp(before[i], 0, padded.dims[i]);
        m->kept[i] = (int32_t)tn_min(shape.dims[i] - skipped, padded.dims[i] - m->first[i]);
        if (m->kept[i] == 0 && !m->fills)
            tn_job_fail(job, tn_gpu_decline("an empty axis to repeat"));
        cropped += m->kept[i] ? skipped * strides[i] : 0;
    }
    l.x[0] = (const char *)x + (size_t)cropped * size;
    tn_queue(job, &l);
}

static tn_status run_pad(tn_job *job)
{
    const tn_pad_params *p = job->params;
    const tn_tensor *x = job->in[0], *given = tn_job_input(job, 2);
    uint64_t fill = 0;
    if (given && given->count > 0)
        fill = tn_bits_of(given, 0);
    else
        tn_convert(x->dtype, &fill, TN_FLOAT64, &p->fill, 1);
    tn_gpu_pad(job, tn_dtype_size(x->dtype), tn_result_as(job, 0, x->dtype),
               tn_result_shape(job, 0), tn_tensor_data(x), x->shape, p->before, p->mode, fill);
    return TN_OK;
}

/* With its margins, the space is a transposition of the batch. Array `batch` of the walk is dense
 * in the order: cell of the block, image, block, and the axes that are not split. */
static tn_shape walk_blocks(const tn_block_params *p, tn_shape blocks, int batch, tn_dim *dims,
                            tn_walk *walk)
{
    tn_shape space = {blocks.rank, memcpy(dims, blocks.dims, (size_t)blocks.rank * sizeof *dims)};
    int split = p->block.count;
    for (int i = 0; i < split; i++) {
        dims[0] /= p->block.at[i];
        dims[i + 1] *= p->block.at[i];
    }
    int64_t strides[TN_MAX_RANK], dense = 1;
    tn_dense_strides(space, strides);
    walk->rank = split + space.rank;
    for (int i = walk->rank - 1; i >= 0; dense *= walk->axes[i--].size) {
        int axis = i < split ? i + 1 : i - split;
        int64_t block = axis >= 1 && axis <= split ? p->block.at[axis - 1] : 1;
        walk->axes[i] = (tn_walk_axis){i < split ? block : dims[axis] / block};
        walk->axes[i].strides[batch] = dense;
        walk->axes[i].strides[!batch] = strides[axis] * (i < split ? 1 : block);
    }
    return space;
}

static tn_status run_blocks(tn_job *job)
{
    const tn_block_params *p = job->params;
    const tn_tensor *x = job->in[0];
    bool to_batch = job->kernel->node->kind == TN_SPACE_TO_BATCH;
    tn_shape to = tn_result_shape(job, 0);
    tn_dim dims[TN_MAX_RANK], before[TN_MAX_RANK] = {0};
    tn_walk walk;
    tn_shape space = walk_blocks(p, to_batch ? to : x->shape, !to_batch, dims, &walk);
    for (ptrdiff_t i = 0; i < p->block.count; i++)
        before[i + 1] = to_batch ? p->margins.at[2 * i] : -p->margins.at[2 * i];

    size_t size = tn_dtype_size(x->dtype);
    void *y = tn_result_as(job, 0, x->dtype),
         *padded = tn_temporary(job, x->dtype, tn_shape_span(space, 0, space.rank));
    if (to_batch) {
        tn_gpu_pad(job, size, padded, space, tn_tensor_data(x), x->shape, before, TN_PAD_CONSTANT,
                   0);
        tn_gpu_walk_copy(job, &walk, size, y, padded);
    } else {
        tn_gpu_walk_copy(job, &walk, size, padded, tn_tensor_data(x));
        tn_gpu_pad(job, size, y, to, padded, space, before, TN_PAD_CONSTANT, 0);
    }
    return TN_OK;
}

static tn_status run_band_part(tn_job *job)
{
    const tn_band_params *p = job->params;
    const tn_tensor *x = job->in[0];
    int64_t rows = x->shape.dims[x->shape.rank - 2], columns = x->shape.dims[x->shape.rank - 1];
    tn_launch l = {TN_DO_band,
                   .space =
                       tn_space_of_fibres((tn_fibres){x->count / rows / columns, rows, columns},
                                          (tn_fibres){0, -1, 1}),
                   .y = tn_result_as(job, 0, x->dtype),
                   .x = {tn_tensor_data(x)},
                   .size = tn_dtype_info(x->dtype)->size,
                   .low = (int32_t)tn_clamp(p->lowest, -rows, columns),
                   .high = (int32_t)tn_clamp(p->highest, -rows, columns)};
    tn_queue(job, &l);
    return TN_OK;
}

const tn_gpu_kernel tn_gpu_movement_kernels[] = {
    {TN_TRANSPOSE, NULL, TN_GPU_MOVABLE, "perm"},
    {TN_EXPAND, NULL, TN_GPU_MOVABLE, "shape"},
    {TN_TILE, NULL, TN_GPU_MOVABLE, "multiples, repeats"},
    {TN_SLICE, NULL, TN_GPU_MOVABLE, "begin, end, size, strides, starts, ends, axes, steps"},
    {TN_REVERSE, NULL, TN_GPU_MOVABLE, "dims, axis"},
    {TN_CONCAT, NULL, TN_GPU_MOVABLE, "concat_dim, axis"},
    {TN_SPLIT, NULL, TN_GPU_MOVABLE, "split_dim, size_splits, split"},
    {TN_ROLL, NULL, TN_GPU_MOVABLE, "shift, axis"},
    {TN_DEPTH_TO_SPACE, NULL, TN_GPU_MOVABLE},
    {TN_SPACE_TO_DEPTH, NULL, TN_GPU_MOVABLE},
    {TN_SPACE_TO_BATCH, run_blocks, TN_GPU_MOVABLE, "block_shape, paddings"},
    {TN_BATCH_TO_SPACE, run_blocks, TN_GPU_MOVABLE, "block_shape, crops"},
    {TN_PAD, run_pad, TN_GPU_MOVABLE,
     "paddings, constant_values, pads, constant_value, axes, shape"},
    {TN_BAND_PART, run_band_part, TN_GPU_MOVABLE, "num_lower, num_upper, k"},
    {0},
};
