/* TopK, InTopK, ArgMax and ArgMin, SearchSorted and Bucketize. */
#include <math.h>
#include <stdlib.h>

#include "kernels/cpu/cpu.h"

#define TOP_BIT ((uint64_t)1 << 63)

/* An integer for each element, such that one comparison serves all dtypes. The keys ascend with
 * the elements, or descend. That of a NaN is the largest either way. */
static const uint64_t *keys_of(tn_job *job, int index, bool ascending)
{
    tn_dtype given = job->in[index]->dtype,
             dtype = tn_dtype_in(given, TN_COMPLEX) ? TN_FLOAT64 : tn_wide_dtype(given);
    const char *x = tn_input_as(job, index, dtype);
    uint64_t *keys = tn_temporary(job, TN_UINT64, job->in[index]->count);
    for (int64_t i = 0; i < job->in[index]->count; i++) {
        uint64_t bits;
        memcpy(&bits, x + i * (int64_t)sizeof bits, sizeof bits);
        if (dtype == TN_FLOAT64)
            bits = bits > TOP_BIT ? ~bits : bits | TOP_BIT; /* The two zeros become one. */
        else if (dtype == TN_INT64)
            bits ^= TOP_BIT;
        bool is_nan = dtype == TN_FLOAT64 && isnan(((const double *)x)[i]);
        keys[i] = is_nan ? UINT64_MAX : ascending ? bits : ~bits;
    }
    return keys;
}

static tn_status run_arg_extreme(tn_job *job)
{
    const tn_order_params *p = job->params;
    tn_fibres f = tn_fibres_of(job->in[0]->shape, p->axis, p->axis + 1);
    if (f.length == 0)
        return tn_fail(TN_INVALID, "the axis %" PRId64 " is empty", p->axis);
    const uint64_t *keys = keys_of(job, 0, p->smallest);
    int64_t *y = tn_result_as(job, 0, TN_INT64);
    for (int64_t i = 0; i < f.outer * f.inner; i++) {
        const uint64_t *fibre = keys + tn_fibre_start(f, i);
        uint64_t best = UINT64_MAX;
        int64_t winner = 0;
        for (int64_t k = 0; k < f.length; k++) {
            uint64_t key = fibre[k * f.inner];
            winner = key < best || (key == best && p->last_wins) ? k : winner;
            best = key < best ? key : best;
        }
        y[i] = winner;
    }
    return TN_OK;
}

typedef struct entry {
    uint64_t key;
    int64_t index;
} entry;

static int compare_entries(const void *first, const void *second)
{
    const entry *a = first, *b = second;
    if (a->key != b->key)
        return a->key < b->key ? -1 : 1;
    return (a->index > b->index) - (a->index < b->index);
}

/* Sorts the best `count` of a fibre to the front. Whenever twice as many have gathered the worse
 * half goes, and what is no better than the rest never comes in. */
static void select_best(entry *best, int64_t count, const uint64_t *keys, tn_fibres f)
{
    int64_t held = 0;
    for (int64_t k = 0; k < f.length; k++) {
        if (k < 2 * count || keys[k * f.inner] < best[count - 1].key)
            best[held++] = (entry){keys[k * f.inner], k};
        if (held == 2 * count || k == f.length - 1) {
            qsort(best, (size_t)held, sizeof *best, compare_entries);
            held = count;
        }
    }
}

static tn_status run_top_k(tn_job *job)
{
    const tn_order_params *p = job->params;
    tn_fibres f = tn_fibres_of(job->in[0]->shape, p->axis, p->axis + 1);
    const uint64_t *keys = keys_of(job, 0, p->smallest);
    const char *x = tn_tensor_data(job->in[0]);
    char *values = tn_result_as(job, 0, TN_UNTYPED);
    int64_t *indices = tn_result_as(job, 1, TN_INT64),
            size = tn_dtype_info(job->in[0]->dtype)->size;
    entry *best = TN_TEMPORARIES(job, entry, 2 * p->count);
    for (int64_t i = 0; i < f.outer * f.inner; i++) {
        int64_t from = tn_fibre_start(f, i),
                to = tn_fibre_start((tn_fibres){f.outer, p->count, f.inner}, i);
        select_best(best, p->count, keys + from, f);
        for (int64_t k = 0; k < p->count; k++, to += f.inner) {
            indices[to] = best[k].index;
            memcpy(values + to * size, x + (from + best[k].index * f.inner) * size, (size_t)size);
        }
    }
    return TN_OK;
}

/* A target that is out of range, or whose row is not all finite, is not among the best. */
static tn_status run_in_top_k(tn_job *job)
{
    int64_t count = ((const tn_order_params *)job->params)->count,
            classes = job->in[0]->shape.dims[1];
    const float *row = tn_input_as(job, 0, TN_FLOAT32);
    const int64_t *targets = tn_input_as(job, 1, TN_INT64);
    bool *y = tn_result_as(job, 0, TN_BOOL);
    for (int64_t i = 0; i < job->in[1]->count; i++, row += classes) {
        bool valid = targets[i] >= 0 && targets[i] < classes;
        int64_t better = 0;
        for (int64_t k = 0; valid && k < classes; k++) {
            valid = isfinite(row[k]);
            better += row[k] > row[targets[i]];
        }
        y[i] = valid && better < count;
    }
    return TN_OK;
}

static tn_status run_search(tn_job *job)
{
    bool after_equals = ((const tn_search_params *)job->params)->after_equals;
    int64_t length = job->in[0]->shape.dims[1], queries = job->in[1]->shape.dims[1];
    const uint64_t *sorted = keys_of(job, 0, true), *keys = keys_of(job, 1, true);
    int64_t *y = tn_result_as(job, 0, TN_INT64);
    for (int64_t i = 0; i < job->in[1]->count; i++) {
        const uint64_t *row = sorted + i / queries * length;
        int64_t low = 0, high = length;
        while (low < high) {
            int64_t middle = (low + high) / 2;
            if (row[middle] < keys[i] || (after_equals && row[middle] == keys[i]))
                low = middle + 1;
            else
                high = middle;
        }
        y[i] = low;
    }
    return TN_OK;
}

static tn_status run_bucketise(tn_job *job)
{
    const tn_attr *boundaries = tn_find_attr(job->kernel->node, "boundaries");
    for (int k = 1; k < boundaries->count; k++)
        if (boundaries->floats[k] < boundaries->floats[k - 1])
            return tn_fail(TN_INVALID, "the boundaries are not sorted");
    const double *x = tn_input_as(job, 0, TN_FLOAT64);
    int32_t *y = tn_result_as(job, 0, TN_INT32);
    for (int64_t i = 0; i < job->in[0]->count; i++)
        for (y[i] = 0; y[i] < boundaries->count && !(x[i] < boundaries->floats[y[i]]);)
            y[i]++;
    return TN_OK;
}

const tn_kernel_spec tn_top_k_kernels[] = {
    {TN_ARG_EXTREME, run_arg_extreme}, {TN_BUCKETISE, run_bucketise}, {TN_IN_TOP_K, run_in_top_k},
    {TN_SEARCH_SORTED, run_search},    {TN_TOP_K, run_top_k},         {0},
};
