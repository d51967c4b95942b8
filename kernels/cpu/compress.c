/* Selection by a mask: NonZero, Compress and DynamicPartition. */
#include "kernels/cpu/elements.h"

static const bool *non_zero_mask(tn_job *job)
{
    const tn_tensor *x = job->in[0];
    if (x->dtype == TN_BOOL)
        return tn_tensor_data(x);
    bool is_complex = tn_dtype_in(x->dtype, TN_COMPLEX);
    const double *parts = tn_input_as(job, 0, is_complex ? TN_COMPLEX128 : TN_FLOAT64);
    bool *mask = tn_temporary(job, TN_BOOL, x->count);
    for (int64_t i = 0; i < x->count; i++)
        mask[i] = is_complex ? parts[2 * i] != 0 || parts[2 * i + 1] != 0 : parts[i] != 0;
    return mask;
}

static tn_status run_non_zero(tn_job *job)
{
    bool by_axis = ((const tn_non_zero_params *)job->params)->by_axis;
    const tn_tensor *x = job->in[0];
    const bool *mask = non_zero_mask(job);
    int64_t count = 0, rank = tn_result_shape(job, 0).dims[!by_axis];
    for (int64_t i = 0; i < x->count; i++)
        count += mask[i];
    TN_TRY(tn_choose_result_shape(job, 0,
                                  by_axis ? TN_SHAPE_OF(rank, count) : TN_SHAPE_OF(count, rank)));

    int64_t *y = tn_zeroed_result(job, 0, TN_INT64);
    for (int64_t i = 0, found = 0; i < x->count; i++)
        if (mask[i])
            tn_unravel(i, x->shape.dims, x->shape.rank, y + found++ * (by_axis ? 1 : rank),
                       by_axis ? count : 1);
    return TN_OK;
}

static tn_status run_compress(tn_job *job)
{
    const tn_selection_params *p = job->params;
    const tn_tensor *x = job->in[0];
    const bool *mask = tn_input_as(job, 1, TN_BOOL);
    tn_fibres fibres = tn_fibres_of(x->shape, p->axis, p->flattens ? x->shape.rank : p->axis + 1);
    tn_elements from = tn_elements_of(x), y = tn_result_elements(job, 0, x->dtype);
    for (int64_t row = 0, kept = 0; row < fibres.outer; row++)
        for (int64_t i = 0; i < tn_min(fibres.length, job->in[1]->count); i++)
            if (mask[i])
                tn_move(y, kept++ * fibres.inner, from, (row * fibres.length + i) * fibres.inner,
                        fibres.inner);
    return TN_OK;
}

static tn_status run_partition(tn_job *job)
{
    const tn_tensor *x = job->in[0];
    int parts = job->call->out_count;
    const int64_t *partitions;
    TN_TRY(tn_read_indices(job, 1, parts, false, &partitions));
    for (int k = 0; k < parts; k++)
        tn_result_as(job, k, x->dtype);

    int64_t *filled = tn_zeroed_temporary(job, TN_INT64, parts);
    int64_t width = tn_shape_span(x->shape, job->in[1]->shape.rank, x->shape.rank);
    tn_elements from = tn_elements_of(x);
    for (int64_t i = 0; i < job->in[1]->count; i++)
        tn_move(tn_elements_of(job->out[partitions[i]]), filled[partitions[i]]++ * width, from,
                i * width, width);
    return TN_OK;
}

const tn_kernel_spec tn_compress_kernels[] = {
    {TN_NON_ZERO, run_non_zero},
    {TN_COMPRESS, run_compress},
    {TN_PARTITION, run_partition},
    {0},
};
