/* Unique and ListDiff. They sort, so that the worst case is O(n log n). */
#include <math.h>
#include <stdlib.h>

#include "kernels/cpu/elements.h"

/* The slices along an axis, which compare element by element. A NaN equals nothing. */
typedef struct keys {
    tn_dtype dtype; /* A wide one, or TN_STRING. */
    tn_fibres fibres;
    const void *elements;
} keys;

typedef struct item {
    const keys *keys;
    int64_t index;
} item;

#define ORDER_OF(a, b) (((a) > (b)) - ((a) < (b)))

static int compare_strings(tn_string a, tn_string b)
{
    size_t shared = a.size < b.size ? a.size : b.size;
    int order = shared ? memcmp(a.data, b.data, shared) : 0;
    return order ? order : ORDER_OF(a.size, b.size);
}

static int compare_elements(const keys *x, int64_t i, const keys *y, int64_t j, bool *has_nan)
{
    const void *a = x->elements, *b = y->elements;
    if (x->dtype == TN_STRING)
        return compare_strings(((const tn_string *)a)[i], ((const tn_string *)b)[j]);
    if (x->dtype == TN_INT64)
        return ORDER_OF(((const int64_t *)a)[i], ((const int64_t *)b)[j]);
    if (x->dtype == TN_UINT64)
        return ORDER_OF(((const uint64_t *)a)[i], ((const uint64_t *)b)[j]);
    double p = ((const double *)a)[i], q = ((const double *)b)[j];
    *has_nan |= isnan(p);
    return isnan(p) || isnan(q) ? ORDER_OF(!isnan(q), !isnan(p)) : ORDER_OF(p, q);
}

static int compare_slices(const item *a, const item *b, bool *has_nan)
{
    tn_fibres f = a->keys->fibres;
    int order = 0;
    for (int64_t i = 0; i < f.outer * f.inner && order == 0; i++) {
        int64_t start = tn_fibre_start(f, i);
        order = compare_elements(a->keys, start + a->index * f.inner, b->keys,
                                 start + b->index * f.inner, has_nan);
    }
    return order;
}

/* 0 only for equal slices. */
static int compare_values(const void *a, const void *b)
{
    bool has_nan = false;
    int order = compare_slices(a, b, &has_nan);
    return order ? order : has_nan;
}

static int compare_stably(const void *a, const void *b)
{
    int order = compare_slices(a, b, &(bool){false});
    return order ? order : ORDER_OF(((const item *)a)->index, ((const item *)b)->index);
}

static keys keys_of(tn_job *job, int input, int64_t first_axis, int64_t end_axis)
{
    const tn_tensor *x = job->in[input];
    tn_dtype dtype = tn_dtype_in(x->dtype, TN_COMPLEX) ? TN_FLOAT64 /* Which is refused. */
                     : x->dtype == TN_STRING           ? TN_STRING
                                                       : tn_wide_dtype(x->dtype);
    return (keys){dtype, tn_fibres_of(x->shape, first_axis, end_axis),
                  tn_input_as(job, input, dtype)};
}

static const item *sorted_items(tn_job *job, const keys *k)
{
    item *items = TN_TEMPORARIES(job, item, k->fibres.length);
    for (int64_t i = 0; i < k->fibres.length; i++)
        items[i] = (item){k, i};
    qsort(items, (size_t)k->fibres.length, sizeof *items, compare_stably);
    return items;
}

/* The first result is these slices of the first input. */
static tn_status keep_slices(tn_job *job, tn_fibres f, int64_t axis, const int64_t *kept,
                             int64_t count)
{
    tn_shape shape = tn_shape_copy(job->call->arena, tn_result_shape(job, 0));
    ((tn_dim *)shape.dims)[axis] = count;
    TN_TRY(tn_choose_result_shape(job, 0, shape));
    tn_elements x = tn_elements_of(job->in[0]), y = tn_result_elements(job, 0, job->in[0]->dtype);
    for (int64_t i = 0; i < f.outer * count; i++)
        tn_move(y, i * f.inner, x, (i / count * f.length + kept[i % count]) * f.inner, f.inner);
    return TN_OK;
}

static tn_status give_list(tn_job *job, int result, const int64_t *list, int64_t count)
{
    if (result == TN_NO_PORT)
        return TN_OK;
    TN_TRY(tn_choose_result_shape(job, result, TN_SHAPE_OF(count)));
    tn_copy(tn_result_as(job, result, TN_INT64), list, (size_t)count * sizeof *list);
    return TN_OK;
}

/* For each slice, the first that equals it. */
static const int64_t *find_leaders(tn_job *job, const item *sorted, int64_t length)
{
    int64_t *leaders = tn_temporary(job, TN_INT64, length);
    for (int64_t i = 0, first = 0; i < length; i++) {
        first = compare_values(&sorted[first], &sorted[i]) ? i : first;
        leaders[sorted[i].index] = sorted[first].index;
    }
    return leaders;
}

static tn_status run_unique(tn_job *job)
{
    const tn_selection_params *p = job->params;
    keys k = keys_of(job, 0, p->axis, p->flattens ? job->in[0]->shape.rank : p->axis + 1);
    int64_t length = k.fibres.length, groups = 0;
    const item *sorted = sorted_items(job, &k);
    const int64_t *leaders = find_leaders(job, sorted, length);

    int64_t *firsts = tn_temporary(job, TN_INT64, length),
            *inverse = tn_temporary(job, TN_INT64, length),
            *counts = tn_temporary(job, TN_INT64, length);
    for (int64_t i = 0; i < length; i++) {
        int64_t index = p->sorted ? sorted[i].index : i;
        if (leaders[index] == index) {
            firsts[groups] = index;
            counts[groups] = 0;
            inverse[index] = groups++;
        }
        inverse[index] = inverse[leaders[index]];
        counts[inverse[index]]++;
    }
    TN_TRY(keep_slices(job, k.fibres, p->axis, firsts, groups));
    TN_TRY(give_list(job, p->firsts, firsts, groups));
    TN_TRY(give_list(job, p->inverse, inverse, length));
    return give_list(job, p->counts, counts, groups);
}

static tn_status run_list_diff(tn_job *job)
{
    keys x = keys_of(job, 0, 0, 1), y = keys_of(job, 1, 0, 1);
    const item *removed = sorted_items(job, &y);
    int64_t *kept = tn_temporary(job, TN_INT64, x.fibres.length), count = 0;
    for (int64_t i = 0; i < x.fibres.length; i++)
        if (!bsearch(&(item){&x, i}, removed, (size_t)y.fibres.length, sizeof(item),
                     compare_values))
            kept[count++] = i;
    TN_TRY(keep_slices(job, x.fibres, 0, kept, count));
    return give_list(job, 1, kept, count);
}

const tn_kernel_spec tn_unique_kernels[] = {
    {TN_UNIQUE, run_unique},
    {TN_LIST_DIFF, run_list_diff},
    {0},
};
