#include "kernels/cpu/elements.h"

tn_elements tn_result_elements(tn_job *job, int index, tn_dtype dtype)
{
    return (tn_elements){tn_result_as(job, index, dtype), tn_dtype_info(dtype)->size};
}

tn_elements tn_result_filled(tn_job *job, tn_dtype dtype, const tn_tensor *value)
{
    static const tn_string zero; /* No element is larger. */
    tn_elements y = tn_result_elements(job, 0, dtype);
    tn_walk walk;
    tn_walk_init(&walk, tn_result_shape(job, 0));
    tn_walk_copy(job, &walk, (size_t)y.size, y.data, value ? tn_tensor_data(value) : &zero);
    return y;
}

tn_elements tn_result_copied(tn_job *job)
{
    tn_elements y = tn_result_elements(job, 0, job->in[0]->dtype);
    tn_move(y, 0, tn_elements_of(job->in[0]), 0, job->in[0]->count);
    return y;
}

static tn_status read_integers(tn_job *job, int input, const int64_t **integers)
{
    if (!tn_dtype_in(job->in[input]->dtype, TN_INTEGERS))
        return tn_fail(TN_INVALID, "the indices are %s", tn_dtype_label(job->in[input]->dtype));
    *integers = tn_input_as(job, input, TN_INT64);
    return TN_OK;
}

/* Negative if it is out of range. */
static int64_t from_start(int64_t index, int64_t size, bool wraps)
{
    return index >= size ? -1 : index < 0 && wraps ? index + size : index;
}

static tn_status out_of_range(int64_t index, int64_t size)
{
    return tn_fail(TN_INVALID, "the index %" PRId64 " is out of range for a size of %" PRId64,
                   index, size);
}

tn_status tn_read_indices(tn_job *job, int input, int64_t size, bool wraps, const int64_t **indices)
{
    const int64_t *given;
    TN_TRY(read_integers(job, input, &given));
    int64_t *checked = tn_temporary(job, TN_INT64, job->in[input]->count);
    for (int64_t i = 0; i < job->in[input]->count; i++) {
        checked[i] = from_start(given[i], size, wraps);
        if (checked[i] < 0)
            return out_of_range(given[i], size);
    }
    *indices = checked;
    return TN_OK;
}

void tn_unravel(int64_t index, const int64_t *sizes, int64_t rank, int64_t *coordinates,
                int64_t stride)
{
    for (int64_t axis = rank - 1; axis >= 0; index /= sizes[axis--])
        coordinates[axis * stride] = index % sizes[axis];
}

typedef struct locator {
    const int64_t *indices;
    int64_t *offsets;
    int64_t stride; /* Of the indexed axis, which array 1 holds at 0. */
} locator;

static void locate_row(const void *argument, const tn_row *row)
{
    const locator *l = argument;
    for (int64_t i = 0, at = row->starts[0]; i < row->length; i++, at++)
        l->offsets[at] = row->starts[1] + i * row->steps[1] + l->indices[at] * l->stride;
}

tn_status tn_locate_elements(tn_job *job, int64_t axis, bool wraps, tn_places *places)
{
    int64_t strides[TN_MAX_RANK];
    tn_dense_strides(job->in[0]->shape, strides);
    locator l = {NULL, tn_temporary(job, TN_INT64, job->in[1]->count), strides[axis]};
    TN_TRY(tn_read_indices(job, 1, job->in[0]->shape.dims[axis], wraps, &l.indices));

    tn_walk walk;
    tn_walk_init(&walk, job->in[1]->shape);
    for (int i = 0; i < walk.rank; i++)
        walk.axes[i].strides[1] = i == axis ? 0 : strides[i];
    tn_walk_rows(job, &walk, 2, locate_row, &l);
    *places = (tn_places){job->in[1]->count, 1, l.offsets};
    return TN_OK;
}

tn_status tn_locate_slices(tn_job *job, const tn_index_params *p, tn_shape indices, tn_shape data,
                           tn_places *places)
{
    const int64_t *given;
    TN_TRY(read_integers(job, p->indices, &given));
    int first = (int)p->batch_dims, end = first + (int)indices.dims[indices.rank - 1];
    int64_t count = tn_shape_span(indices, 0, indices.rank - 1),
            per_batch = tn_shape_span(indices, first, indices.rank - 1),
            width = tn_shape_span(data, end, data.rank);
    int64_t *offsets = tn_temporary(job, TN_INT64, count);
    for (int64_t i = 0; i < count; i++) {
        int64_t slice = i / per_batch;
        for (int axis = first; axis < end; axis++, given++) {
            int64_t index = from_start(*given, data.dims[axis], p->wraps);
            if (index < 0 && !p->skips_bad)
                return out_of_range(*given, data.dims[axis]);
            slice = index < 0 || slice < 0 ? -1 : slice * data.dims[axis] + index;
        }
        offsets[i] = slice * width;
    }
    *places = (tn_places){count, width, offsets};
    return TN_OK;
}
