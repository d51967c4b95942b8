#include "kernels/cpu/list_split_concat.h"

#include "infer/shape_rules.h"

static tn_status check_lengths(const int64_t *lengths, int64_t count, int64_t size)
{
    int64_t left = size;
    for (int64_t i = 0; i < count && left >= 0; i++)
        left = lengths[i] < 0 ? -1 : left - lengths[i];
    return left == 0 ? TN_OK
                     : tn_fail(TN_INVALID, "the lengths must add up to the size %" PRId64, size);
}

tn_status tn_split_lengths(tn_job *job, const int64_t **lengths, int64_t *count)
{
    const tn_list_params *p = job->params;
    const tn_tensor *whole = job->in[p->item], *given = tn_job_input(job, p->lengths);
    int64_t size = whole->shape.dims[p->axis];
    if (tn_dtype_in(whole->dtype, TN_HANDLES))
        return tn_refuse_dtype(whole->dtype);
    if (given && given->shape.rank > 0) {
        *lengths = tn_input_as(job, p->lengths, TN_INT64);
        *count = given->count;
        return check_lengths(*lengths, *count, size);
    }

    int64_t each = given ? tn_tensor_integer(given, 0) : 1;
    if (each < 1)
        return tn_fail(TN_INVALID, "the length of the pieces must be positive");
    *count = size / each + (size % each > 0);
    if (*count > TN_LONGEST_LIST)
        return tn_fail(TN_INVALID, "a list may have %" PRId64 " items", TN_LONGEST_LIST);
    int64_t *even = tn_temporary(job, TN_INT64, *count);
    for (int64_t i = 0; i < *count; i++)
        even[i] = tn_min(each, size - i * each);
    *lengths = even;
    return TN_OK;
}

const tn_tensor *tn_split_piece(tn_job *job, int64_t start, int64_t length)
{
    const tn_list_params *p = job->params;
    const tn_tensor *whole = job->in[p->item];
    tn_dim dims[TN_MAX_RANK];
    int rank = 0;
    for (int i = 0; i < whole->shape.rank; i++)
        if (i != p->axis || p->keeps_axis)
            dims[rank++] = i == p->axis ? length : whole->shape.dims[i];
    tn_tensor *piece =
        tn_pool_tensor(job->kernel->runtime->pool, whole->dtype, (tn_shape){rank, dims});

    tn_fibres fibres = tn_fibres_of(whole->shape, p->axis, p->axis + 1);
    for (int64_t i = 0; piece->count > 0 && i < fibres.outer; i++)
        tn_tensor_read(whole, (i * fibres.length + start) * fibres.inner, length * fibres.inner,
                       (char *)piece->data +
                           i * length * fibres.inner * tn_dtype_info(whole->dtype)->size);
    return piece;
}

/* A partly known shape, into which the items' shapes and the declared one are merged. */
typedef struct partial_shape {
    int rank;
    tn_dim dims[TN_MAX_RANK + 1];
} partial_shape;

static tn_shape shape_of(const partial_shape *s)
{
    return (tn_shape){s->rank, s->dims};
}

/* Sizes may differ on `free_axis`, if it is an axis. */
static tn_status refine(tn_job *job, partial_shape *s, tn_shape shape, int64_t free_axis)
{
    if (s->rank < 0) {
        s->rank = shape.rank;
        tn_copy(s->dims, shape.dims, (size_t)tn_max(shape.rank, 0) * sizeof *s->dims);
    }
    bool agrees = shape.rank < 0 || shape.rank == s->rank;
    for (int i = 0; agrees && i < shape.rank; i++) {
        agrees = i == free_axis || !tn_dim_differs(s->dims[i], shape.dims[i]);
        s->dims[i] = s->dims[i] == TN_UNKNOWN ? shape.dims[i] : s->dims[i];
    }
    return agrees ? TN_OK
                  : tn_fail(TN_INVALID, "the items cannot be both %s and %s",
                            tn_type_text(job->call->arena, tn_result_dtype(job, 0), shape_of(s)),
                            tn_type_text(job->call->arena, tn_result_dtype(job, 0), shape));
}

static tn_status sketch_promise(tn_job *job, const tn_resource *list, partial_shape *s)
{
    s->rank = TN_UNKNOWN_RANK;
    TN_TRY(refine(job, s, ((const tn_list_params *)job->params)->promised, -1));
    return refine(job, s, list->promised, -1);
}

static tn_status new_zeros(tn_job *job, tn_dtype dtype, const partial_shape *s, tn_tensor **zeros)
{
    if (!tn_shape_is_concrete(shape_of(s)))
        return tn_fail(TN_INVALID, "the list lacks items, and nothing says what shape they have");
    if (!dtype || tn_dtype_in(dtype, TN_HANDLES))
        return tn_fail(TN_UNSUPPORTED, "tenon makes no tensor of the list's %s items",
                       tn_dtype_label(dtype));
    TN_TRY(tn_count_elements(dtype, shape_of(s), &(int64_t){0}));
    *zeros = tn_pool_tensor(job->kernel->runtime->pool, dtype, shape_of(s));
    memset((*zeros)->data, 0, (size_t)tn_tensor_bytes(*zeros));
    return TN_OK;
}

tn_status tn_default_item(tn_job *job, const tn_resource *list, const tn_tensor **item)
{
    partial_shape s;
    tn_tensor *zeros = NULL;
    TN_TRY(sketch_promise(job, list, &s));
    bool is_settled = tn_shape_is_concrete(shape_of(&s));
    for (int64_t i = 0; i < list->count && !is_settled; i++)
        if (list->items[i])
            TN_TRY(refine(job, &s, list->items[i]->shape, -1));
    TN_TRY(new_zeros(job, list->dtype, &s, &zeros));
    *item = zeros;
    return TN_OK;
}

typedef struct joining {
    const tn_tensor *const *items;
    int64_t count, axis;
    int64_t *lengths;    /* Of each item along the result's axis. */
    partial_shape shape; /* First of an item, and then of the result. */
} joining;

static tn_status sketch_items(tn_job *job, const tn_resource *list, joining *j)
{
    const tn_list_params *p = job->params;
    TN_TRY(sketch_promise(job, list, &j->shape));
    for (int64_t i = 0; i < j->count; i++) {
        const tn_tensor *item = j->items[i];
        if (item)
            TN_TRY(refine(job, &j->shape, item->shape,
                          p->keeps_axis ? p->axis + (p->axis < 0 ? item->shape.rank : 0) : -1));
    }
    if (j->shape.rank < 0)
        return tn_fail(TN_INVALID, "the list lacks items, and nothing says what shape they have");
    j->axis = p->axis;
    return tn_resolve_axis(&j->axis, j->shape.rank + !p->keeps_axis);
}

/* An item that was never set is as long as all the others or, failing that, as an operand says. */
static tn_status measure_items(tn_job *job, joining *j)
{
    const tn_tensor *stated = tn_job_input(job, ((const tn_list_params *)job->params)->lengths);
    tn_dim usual = j->shape.dims[j->axis], total = 0;
    for (int64_t i = 0; i < j->count; i++)
        if (j->items[i] && j->items[i]->shape.dims[j->axis] != usual)
            usual = TN_UNKNOWN;
    for (int64_t i = 0; i < j->count; i++) {
        j->lengths[i] = j->items[i] ? j->items[i]->shape.dims[j->axis] : usual;
        if (j->lengths[i] == TN_UNKNOWN && stated && i < stated->count)
            j->lengths[i] = tn_tensor_integer(stated, i);
        if (j->lengths[i] < 0)
            return tn_fail(TN_INVALID, "item %" PRId64 " was never set, and has no length", i);
        total = tn_dim_add(total, j->lengths[i]);
    }
    j->shape.dims[j->axis] = total;
    return TN_OK;
}

static void add_axis(joining *j)
{
    for (int i = j->shape.rank++; i > j->axis; i--)
        j->shape.dims[i] = j->shape.dims[i - 1];
    j->shape.dims[j->axis] = j->count;
    for (int64_t i = 0; i < j->count; i++)
        j->lengths[i] = 1;
}

static void copy_items(const joining *j, tn_tensor *joined)
{
    tn_fibres fibres = tn_fibres_of(joined->shape, j->axis, j->axis + 1);
    char *to = joined->data;
    for (int64_t row = 0; joined->count > 0 && row < fibres.outer; row++) {
        for (int64_t i = 0; i < j->count; i++) {
            int64_t run = j->lengths[i] * fibres.inner;
            if (j->items[i] && run > 0)
                tn_tensor_read(j->items[i], row * run, run, to);
            to += run * tn_dtype_info(joined->dtype)->size;
        }
    }
}

tn_status tn_concat_items(tn_job *job, const tn_resource *list, const tn_tensor *const *items,
                          int64_t count)
{
    joining j = {items, count, .lengths = tn_temporary(job, TN_INT64, count)};
    tn_tensor *joined = NULL;
    TN_TRY(sketch_items(job, list, &j));
    if (((const tn_list_params *)job->params)->keeps_axis)
        TN_TRY(measure_items(job, &j));
    else
        add_axis(&j);
    TN_TRY(new_zeros(job, list->dtype, &j.shape, &joined));
    copy_items(&j, joined);
    job->out[0] = joined;
    if (job->call->out_count > 1) {
        TN_TRY(tn_choose_result_shape(job, 1, TN_SHAPE_OF(count)));
        tn_copy(tn_result_as(job, 1, TN_INT64), j.lengths, (size_t)count * sizeof *j.lengths);
    }
    return TN_OK;
}
