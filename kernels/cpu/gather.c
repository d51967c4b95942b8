/* Kinds that pick elements by indices that are data. */
#include "kernels/cpu/cpu.h"
#include "kernels/cpu/walk.h"

/* The second input, checked against the axis and counted from its start. */
static tn_status read_indices(tn_job *job, const int64_t **indices)
{
    const tn_axis_params *p = job->params;
    int64_t size = job->in[0]->shape.dims[p->axis], count = job->in[1]->count;
    if (!tn_dtype_in(job->in[1]->dtype, TN_INTEGERS))
        return tn_fail(TN_INVALID, "the indices are %s", tn_dtype_label(job->in[1]->dtype));
    const int64_t *given = tn_input_as(job, 1, TN_INT64);
    int64_t *checked = tn_temporary(job, TN_INT64, count);
    for (int64_t i = 0; i < count; i++) {
        if (given[i] >= size || given[i] < (p->wraps ? -size : 0))
            return tn_fail(TN_INVALID,
                           "the index %" PRId64 " is out of range for a size of %" PRId64, given[i],
                           size);
        checked[i] = given[i] < 0 ? given[i] + size : given[i];
    }
    *indices = checked;
    return TN_OK;
}

typedef struct gathering {
    const char *x;
    char *y;
    const int64_t *indices;
    int64_t size; /* In bytes, of what one index picks. */
    int64_t length, picks, rows_per_batch;
} gathering;

static void gather_slices(const void *argument, int64_t begin, int64_t end, int thread)
{
    const gathering *g = argument;
    for (int64_t i = begin; i < end; i++) {
        int64_t row = i / g->picks,
                index = g->indices[row / g->rows_per_batch * g->picks + i % g->picks];
        memcpy(g->y + i * g->size, g->x + (row * g->length + index) * g->size, (size_t)g->size);
    }
}

static tn_status run_gather(tn_job *job)
{
    const tn_axis_params *p = job->params;
    const tn_tensor *x = job->in[0];
    tn_fibres fibres = tn_fibres_of(x->shape, p->axis, p->axis + 1);
    int64_t batches = tn_shape_span(x->shape, 0, (int)p->batch_dims);
    gathering g = {tn_tensor_unaligned(x),
                   tn_result_as(job, 0, x->dtype),
                   NULL,
                   fibres.inner * tn_dtype_info(x->dtype)->size,
                   fibres.length,
                   job->in[1]->count / batches,
                   fibres.outer / batches};
    TN_TRY(read_indices(job, &g.indices));
    tn_parallel(job, fibres.outer * g.picks, 20 + g.size / 4, gather_slices, &g);
    return TN_OK;
}

/* Array 1 is the input with the gathered axis held at 0; `length` is that axis's stride. */
static void gather_row(const void *argument, const tn_row *row)
{
    const gathering *g = argument;
    for (int64_t i = 0; i < row->length; i++) {
        int64_t at = row->starts[0] + i,
                from = row->starts[1] + i * row->steps[1] + g->indices[at] * g->length;
        memcpy(g->y + at * g->size, g->x + from * g->size, (size_t)g->size);
    }
}

static tn_status run_gather_elements(tn_job *job)
{
    int64_t axis = ((const tn_axis_params *)job->params)->axis, strides[TN_MAX_RANK];
    const tn_tensor *x = job->in[0];
    tn_dense_strides(x->shape, strides);
    gathering g = {tn_tensor_unaligned(x), tn_result_as(job, 0, x->dtype), NULL,
                   tn_dtype_info(x->dtype)->size, strides[axis]};
    TN_TRY(read_indices(job, &g.indices));

    tn_walk walk;
    tn_walk_init(&walk, tn_result_shape(job, 0));
    for (int i = 0; i < walk.rank; i++)
        walk.axes[i].strides[1] = i == axis ? 0 : strides[i];
    tn_walk_rows(job, &walk, 10, gather_row, &g);
    return TN_OK;
}

const tn_kernel_spec tn_gather_kernels[] = {
    {TN_GATHER, run_gather},
    {TN_GATHER_ELEMENTS, run_gather_elements},
    {0},
};
