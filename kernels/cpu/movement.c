/* Kinds that are a strided copy, or a few. Those in kernels/gpu/movement.c serve the GPU too, so
 * they touch elements only through tn_walk_copy. */
#include "kernels/cpu/elements.h"
#include "kernels/cpu/weights.h"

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
    if (tn_defer_transpose(job))
        return TN_OK;
    const tn_axes_params *p = job->params;
    int64_t strides[TN_MAX_RANK];
    tn_dense_strides(job->in[0]->shape, strides);
    tn_walk walk;
    tn_walk_init(&walk, tn_result_shape(job, 0));
    for (int i = 0; i < walk.rank; i++)
        walk.axes[i].strides[1] = strides[p->axes.at[i]];
    return copy_from_input(job, &walk, 0);
}

static tn_status run_conjugate_transpose(tn_job *job)
{
    TN_TRY(run_transpose(job));
    const tn_tensor *y = job->out[0];
    for (int64_t i = 0; y->dtype == TN_COMPLEX64 && i < y->count; i++)
        ((float *)y->data)[2 * i + 1] *= -1;
    for (int64_t i = 0; y->dtype == TN_COMPLEX128 && i < y->count; i++)
        ((double *)y->data)[2 * i + 1] *= -1;
    return TN_OK;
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

/* Over a part of the first input, which is that array of the walk; the other of the first two is
 * dense. Returns where the part starts. */
static int64_t walk_part(const tn_job *job, const tn_slice_axis *taken, int array, tn_walk *walk)
{
    tn_shape x = job->in[0]->shape;
    int64_t stride = 1, dense = 1, offset = 0;
    walk->rank = x.rank;
    for (int i = x.rank - 1; i >= 0; i--) {
        walk->axes[i] = (tn_walk_axis){taken[i].size};
        walk->axes[i].strides[array] = taken[i].size > 1 ? taken[i].step * stride : 0;
        walk->axes[i].strides[!array] = dense;
        offset += taken[i].start * stride;
        stride *= x.dims[i];
        dense *= taken[i].size;
    }
    return offset;
}

static tn_status take_slices(tn_job *job, const tn_slice_axis *taken)
{
    tn_walk walk;
    int64_t offset = walk_part(job, taken, 1, &walk);
    return copy_from_input(job, &walk, offset);
}

static tn_status run_slice_update(tn_job *job)
{
    const tn_slice_params *p = job->params;
    const tn_tensor *value = job->in[job->in_count - 1];
    tn_elements y = tn_result_copied(job);
    int64_t count = tn_shape_span(p->part, 0, p->part.rank);
    if (count == 0)
        return TN_OK;

    void *stretched = tn_temporary(job, value->dtype, count);
    tn_walk walk;
    tn_walk_init(&walk, p->part);
    tn_walk_broadcast(&walk, 1, value->shape);
    tn_walk_copy(job, &walk, (size_t)y.size, stretched, tn_tensor_unaligned(value));
    int64_t offset = walk_part(job, p->taken, 0, &walk);
    tn_walk_copy(job, &walk, (size_t)y.size, tn_element_at(y, offset), stretched);
    return TN_OK;
}

static tn_status run_slice(tn_job *job)
{
    return take_slices(job, ((const tn_slice_params *)job->params)->taken);
}

static tn_status run_reverse(tn_job *job)
{
    tn_axis_set reversed = ((const tn_axes_params *)job->params)->set;
    tn_shape x = job->in[0]->shape;
    tn_slice_axis taken[TN_MAX_RANK] = {0};
    for (int i = 0; i < x.rank; i++)
        taken[i] = tn_has_axis(reversed, i) ? (tn_slice_axis){x.dims[i] - 1, -1, x.dims[i]}
                                            : (tn_slice_axis){0, 1, x.dims[i]};
    return take_slices(job, taken);
}

/* Rows of `width` elements, in arrays where they lie that far apart. */
typedef struct block {
    char *to;
    const char *from;
    int64_t width, to_stride, from_stride;
} block;

/* Those that wait to be copied. All have so many rows, of elements of that size. */
typedef struct blocks {
    int64_t rows, size;
    int count;
    block at[8];
} blocks;

static tn_walk *walk_block(tn_walk *walk, const block *b, int64_t rows)
{
    walk->rank = 2;
    walk->axes[0] = (tn_walk_axis){rows, {b->to_stride, b->from_stride}};
    walk->axes[1] = (tn_walk_axis){b->width, {1, 1}};
    return walk;
}

static void copy_rows_of_blocks(const void *argument, int64_t begin, int64_t end, int thread)
{
    const blocks *all = argument;
    tn_walk walk;
    for (const block *b = all->at; b < all->at + all->count; b++)
        tn_cpu_copy(NULL, walk_block(&walk, b, end - begin), (size_t)all->size,
                    b->to + begin * b->to_stride * all->size,
                    b->from + begin * b->from_stride * all->size);
}

/* With enough rows, a thread takes the same ones of every block, and the threads meet only once. */
static void flush_blocks(tn_job *job, blocks *all)
{
    enum { FEWEST_OWN_ROWS = 8 };
    tn_walk walk;
    int64_t cost = 0;
    for (int i = 0; i < all->count; i++)
        cost += all->at[i].width / 2 + 2;
    if (tn_uses_host_memory(job) && all->rows >= FEWEST_OWN_ROWS * (int64_t)tn_job_threads(job))
        tn_parallel(job, all->rows, cost, copy_rows_of_blocks, all);
    else
        for (const block *b = all->at; b < all->at + all->count; b++)
            tn_walk_copy(job, walk_block(&walk, b, all->rows), (size_t)all->size, b->to, b->from);
    all->count = 0;
}

static void add_block(tn_job *job, blocks *all, block added)
{
    if (all->count == TN_COUNT(all->at))
        flush_blocks(job, all);
    all->at[all->count++] = added;
}

static tn_status run_concat(tn_job *job)
{
    const tn_concat_params *p = job->params;
    blocks all = {tn_shape_span(tn_result_shape(job, 0), 0, (int)p->axis),
                  element_size(job->in[p->first])};
    int64_t stride = tn_result_count(job, 0) / all.rows;
    char *y = tn_result_as(job, 0, TN_UNTYPED);
    for (int k = 0; k < p->count; k++) {
        const tn_tensor *part = job->in[p->first + k];
        int64_t width = part->count / all.rows;
        add_block(job, &all, (block){y, tn_tensor_unaligned(part), width, stride, width});
        y += width * all.size;
    }
    flush_blocks(job, &all);
    return TN_OK;
}

static tn_status run_split(tn_job *job)
{
    const tn_split_params *p = job->params;
    const tn_tensor *x = job->in[p->data];
    blocks all = {tn_max(tn_shape_span(x->shape, 0, (int)p->axis), 1), element_size(x)};
    const char *from = tn_tensor_unaligned(x);
    for (int k = 0; k < job->call->out_count; k++) {
        int64_t width = tn_result_count(job, k) / all.rows;
        add_block(job, &all,
                  (block){tn_result_as(job, k, x->dtype), from, width, width, x->count / all.rows});
        from += width * all.size;
    }
    flush_blocks(job, &all);
    return TN_OK;
}

const tn_kernel_spec tn_movement_kernels[] = {
    {TN_TRANSPOSE, run_transpose}, {TN_CONJUGATE_TRANSPOSE, run_conjugate_transpose},
    {TN_EXPAND, run_expand},       {TN_TILE, run_tile},
    {TN_SLICE, run_slice},         {TN_SLICE_UPDATE, run_slice_update},
    {TN_REVERSE, run_reverse},     {TN_CONCAT, run_concat},
    {TN_SPLIT, run_split},         {0},
};
