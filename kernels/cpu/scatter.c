/* ScatterElements, ScatterND and the like. Updates land in order, so the last one wins. */
#include "kernels/cpu/elements.h"

static void replace_at(tn_elements y, tn_places places, tn_elements updates)
{
    for (int64_t i = 0; i < places.count; i++)
        if (places.offsets[i] >= 0)
            tn_move(y, places.offsets[i], updates, i * places.width, places.width);
}

/* On arrays of a wide dtype. A complex number counts as two reals. */
static void combine_run(tn_kind kind, tn_dtype wide, void *to, const void *from, int64_t count)
{
    bool is_complex = wide == TN_COMPLEX128;
    tn_combine(kind, is_complex ? TN_FLOAT64 : wide, to, to, from, (int64_t[]){1, 1, 1},
               is_complex ? 2 * count : count);
}

/* Divides each run that was updated by the number of its terms. Integers are rounded down. */
static void average(tn_job *job, tn_dtype wide, tn_elements y, tn_places places)
{
    int64_t runs = tn_result_count(job, 0) / tn_max(places.width, 1),
            *updates = tn_zeroed_temporary(job, TN_INT64, runs);
    for (int64_t i = 0; places.width > 0 && i < places.count; i++)
        updates[places.offsets[i] / places.width]++;
    for (int64_t run = 0; run < runs; run++) {
        void *sums = tn_element_at(y, run * places.width);
        union {
            double real;
            uint64_t integer;
        } terms;
        tn_convert(wide, &terms, TN_INT64, &(int64_t){updates[run] + 1}, 1);
        if (updates[run] > 0)
            tn_combine(wide == TN_FLOAT64 ? TN_DIV : TN_FLOOR_DIV, wide, sums, sums, &terms,
                       (int64_t[]){1, 1, 0}, places.width);
    }
}

static tn_status combine_at(tn_job *job, tn_places places)
{
    const tn_index_params *p = job->params;
    tn_dtype dtype = tn_result_dtype(job, 0), wide = tn_wide_dtype(dtype);
    bool is_linear = p->combine == TN_ADD || p->combine == TN_SUB;
    if (!tn_dtype_in(dtype, is_linear ? TN_REALS | TN_COMPLEX : TN_REALS))
        return tn_refuse_dtype(dtype);

    tn_elements y =
        p->from_zeros ? tn_result_filled(job, wide, NULL) : tn_result_elements(job, 0, wide);
    if (!p->from_zeros)
        tn_convert(wide, y.data, dtype, tn_tensor_data(job->in[0]), job->in[0]->count);
    tn_elements updates = {(char *)tn_input_as(job, p->indices + 1, wide), y.size};
    for (int64_t i = 0; i < places.count; i++)
        if (places.offsets[i] >= 0)
            combine_run(p->combine == TN_AVERAGE ? TN_ADD : p->combine, wide,
                        tn_element_at(y, places.offsets[i]),
                        tn_element_at(updates, i * places.width), places.width);
    if (p->combine == TN_AVERAGE)
        average(job, wide, y, places);
    return TN_OK;
}

static tn_status scatter(tn_job *job, tn_places places)
{
    const tn_index_params *p = job->params;
    if (p->combine)
        return combine_at(job, places);
    replace_at(tn_result_copied(job), places, tn_elements_of(job->in[p->indices + 1]));
    return TN_OK;
}

static tn_status run_scatter_nd(tn_job *job)
{
    const tn_index_params *p = job->params;
    tn_places places;
    TN_TRY(tn_locate_slices(job, p, job->in[p->indices]->shape, tn_result_shape(job, 0), &places));
    return scatter(job, places);
}

static tn_status run_scatter_elements(tn_job *job)
{
    const tn_index_params *p = job->params;
    tn_places places;
    TN_TRY(tn_locate_elements(job, p->axis, p->wraps, &places));
    return scatter(job, places);
}

static tn_status run_sparse_to_dense(tn_job *job)
{
    tn_shape indices = job->in[0]->shape, dense = tn_result_shape(job, 0);
    const tn_tensor *values = job->in[2];
    tn_places places;
    TN_TRY(tn_locate_slices(job, &(tn_index_params){0},
                            TN_SHAPE_OF(indices.rank ? indices.dims[0] : 1, dense.rank), dense,
                            &places));
    tn_elements y = tn_result_filled(job, values->dtype, job->in[3]);
    for (int64_t i = 0; i < places.count; i++)
        tn_move(y, places.offsets[i], tn_elements_of(values), values->shape.rank ? i : 0, 1);
    return TN_OK;
}

static tn_status run_cache_update(tn_job *job)
{
    const tn_cache_update_params *p = job->params;
    const int64_t *starts = tn_input_as(job, 2, TN_INT64);
    tn_fibres cache = tn_fibres_of(job->in[0]->shape, p->axis, p->axis + 1);
    int64_t steps = job->in[1]->shape.dims[p->axis],
            per_batch = cache.outer / job->in[0]->shape.dims[0];
    tn_elements y = tn_result_copied(job), update = tn_elements_of(job->in[1]);
    for (int64_t row = 0; row < cache.outer; row++) {
        int64_t start = starts ? starts[row / per_batch] : 0;
        if (start < 0 || (!p->circular && start > cache.length - steps))
            return tn_fail(TN_INVALID, "the write index %" PRId64 " is out of range", start);
        for (int64_t i = 0; i < steps; i++)
            tn_move(y,
                    (row * cache.length + (start % cache.length + i) % cache.length) * cache.inner,
                    update, (row * steps + i) * cache.inner, cache.inner);
    }
    return TN_OK;
}

/* Rows that no index names are zeros. */
static tn_status run_stitch(tn_job *job)
{
    int parts = job->in_count / 2;
    tn_fibres rows = tn_fibres_of(tn_result_shape(job, 0), 0, 1);
    tn_elements y = tn_result_filled(job, job->in[parts]->dtype, NULL);
    for (int k = 0; k < parts; k++) {
        const int64_t *indices;
        TN_TRY(tn_read_indices(job, k, rows.length, false, &indices));
        tn_elements part = tn_elements_of(job->in[parts + k]);
        for (int64_t i = 0; i < job->in[k]->count; i++)
            tn_move(y, indices[i] * rows.inner, part, i * rows.inner, rows.inner);
    }
    return TN_OK;
}

const tn_kernel_spec tn_scatter_kernels[] = {
    {TN_SCATTER_ND, run_scatter_nd},
    {TN_SCATTER_ELEMENTS, run_scatter_elements},
    {TN_SPARSE_TO_DENSE, run_sparse_to_dense},
    {TN_CACHE_UPDATE, run_cache_update},
    {TN_STITCH, run_stitch},
    {0},
};
