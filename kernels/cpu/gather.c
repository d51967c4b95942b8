/* Gather, GatherElements and GatherND. */
#include "kernels/cpu/elements.h"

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

/* An item is a row, each of whose indices picks one word. */
static void gather_words(const void *argument, int64_t begin, int64_t end, int thread)
{
    const gathering g = *(const gathering *)argument;
    for (int64_t row = begin, size = sizeof(float); row < end; row++) {
        const int64_t *indices = g.indices + row / g.rows_per_batch * g.picks;
        const char *x = g.x + row * g.length * size;
        char *y = g.y + row * g.picks * size;
#pragma GCC unroll 4
        for (int64_t i = 0; i < g.picks; i++)
            memcpy(y + i * size, x + indices[i] * size, (size_t)size);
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
    TN_TRY(tn_read_indices(job, 1, fibres.length, p->wraps, &g.indices));
    if (g.size == sizeof(float))
        tn_parallel(job, fibres.outer, 20 + g.picks, gather_words, &g);
    else
        tn_parallel(job, fibres.outer * g.picks, 20 + g.size / 4, gather_slices, &g);
    return TN_OK;
}

static void gather_at(tn_job *job, tn_places places)
{
    int64_t width = places.width;
    tn_elements x = tn_elements_of(job->in[0]), y = tn_result_elements(job, 0, job->in[0]->dtype);
    for (int64_t i = 0; i < places.count; i++) {
        if (places.offsets[i] >= 0)
            tn_move(y, i * width, x, places.offsets[i], width);
        else
            memset(tn_element_at(y, i * width), 0, (size_t)(width * y.size));
    }
}

static tn_status run_gather_elements(tn_job *job)
{
    const tn_axis_params *p = job->params;
    tn_places places;
    TN_TRY(tn_locate_elements(job, p->axis, p->wraps, &places));
    gather_at(job, places);
    return TN_OK;
}

static tn_status run_gather_nd(tn_job *job)
{
    const tn_index_params *p = job->params;
    tn_places places;
    TN_TRY(tn_locate_slices(job, p, job->in[1]->shape, job->in[0]->shape, &places));
    gather_at(job, places);
    return TN_OK;
}

static tn_status run_invert_permutation(tn_job *job)
{
    int64_t count = job->in[0]->count;
    const int64_t *x;
    TN_TRY(tn_read_indices(job, 0, count, false, &x));
    int64_t *y = memset(tn_result_as(job, 0, TN_INT64), -1, (size_t)count * sizeof *y);
    for (int64_t i = 0; i < count; i++) {
        if (y[x[i]] >= 0)
            return tn_fail(TN_INVALID, "the permutation has %" PRId64 " twice", x[i]);
        y[x[i]] = i;
    }
    return TN_OK;
}

static tn_status run_unravel_index(tn_job *job)
{
    const int64_t *sizes = tn_input_as(job, 1, TN_INT64), *indices;
    int64_t rank = job->in[1]->count, count = job->in[0]->count, total = 1;
    for (int64_t axis = 0; axis < rank; axis++)
        if (sizes[axis] < 1 || __builtin_mul_overflow(total, sizes[axis], &total))
            return tn_fail(TN_INVALID, "the size %" PRId64 " is out of range", sizes[axis]);
    TN_TRY(tn_read_indices(job, 0, total, false, &indices));
    int64_t *y = tn_result_as(job, 0, TN_INT64);
    for (int64_t i = 0; i < count; i++)
        tn_unravel(indices[i], sizes, rank, y + i, count);
    return TN_OK;
}

const tn_kernel_spec tn_gather_kernels[] = {
    {TN_GATHER, run_gather},
    {TN_GATHER_ELEMENTS, run_gather_elements},
    {TN_GATHER_ND, run_gather_nd},
    {TN_INVERT_PERMUTATION, run_invert_permutation},
    {TN_UNRAVEL_INDEX, run_unravel_index},
    {0},
};
