/* Lists of tensors. One that nobody else can see is changed where it lies, so that a loop which
 * fills a list takes time in proportion to its length. */
#include "kernels/cpu/list_split_concat.h"

static tn_pool *pool_of(const tn_job *job)
{
    return job->kernel->runtime->pool;
}

static tn_status read_number(const tn_job *job, int operand, int64_t *number)
{
    if (job->in[operand]->count != 1)
        return tn_fail(TN_INVALID, "input %d must be one number", operand);
    *number = tn_tensor_integer(job->in[operand], 0);
    return TN_OK;
}

static tn_status given_list(const tn_job *job, tn_resource **list)
{
    const tn_list_params *p = job->params;
    *list = tn_resource_of(job->in[p->list]);
    if (!*list || (*list)->role != TN_RESOURCE_LIST)
        return tn_fail(TN_UNSUPPORTED, "input %d is no list that an op of the model made", p->list);
    if (p->dtype && (*list)->dtype && p->dtype != (*list)->dtype)
        return tn_fail(TN_INVALID, "the list holds %s, not %s", tn_dtype_label((*list)->dtype),
                       tn_dtype_label(p->dtype));
    return TN_OK;
}

static tn_resource *new_list(tn_job *job)
{
    const tn_list_params *p = job->params;
    int result = p->list_result;
    job->out[result] =
        tn_handle_new(pool_of(job), tn_result_dtype(job, result), tn_result_shape(job, result),
                      p->is_optional ? TN_RESOURCE_OPTIONAL : TN_RESOURCE_LIST);
    return tn_resource_of(job->out[result]);
}

static tn_status start_list(tn_job *job, tn_resource **list)
{
    const tn_list_params *p = job->params;
    bool takes_dtype = p->item >= 0 && !p->is_optional;
    int64_t length = 0;
    *list = new_list(job);
    tn_resource_declare(*list, takes_dtype ? job->in[p->item]->dtype : p->dtype, p->promised);
    (*list)->grows = p->grows && p->is_shared;
    if (p->limit >= 0)
        TN_TRY(read_number(job, p->limit, &(*list)->limit));
    if (p->length >= 0)
        TN_TRY(read_number(job, p->length, &length));
    return tn_resource_resize(pool_of(job), *list, length == -1 && p->position >= 0 ? 0 : length);
}

static tn_status copy_list(tn_job *job, tn_resource **list)
{
    const tn_resource *old = *list;
    *list = new_list(job);
    tn_resource_declare(*list, old->dtype, old->promised);
    (*list)->limit = old->limit;
    TN_TRY(tn_resource_resize(pool_of(job), *list, old->count));
    for (int64_t i = 0; i < old->count; i++)
        (*list)->items[i] = tn_retain(old->items[i]);
    return TN_OK;
}

/* The list that the op is to change, which is also its result if it has that. */
static tn_status open_list(tn_job *job, tn_resource **list)
{
    const tn_list_params *p = job->params;
    if (p->flow_result >= 0)
        *(float *)tn_result_as(job, p->flow_result, TN_FLOAT32) = 0;
    if (p->list < 0)
        return start_list(job, list);
    TN_TRY(given_list(job, list));
    if (p->is_shared)
        return TN_OK;
    const tn_tensor *handle = job->in[p->list];
    bool is_item = p->item >= 0 && job->in[p->item] == handle;
    if (!job->last_use || !job->last_use[p->list] || !tn_is_sole_reference(handle) || is_item)
        return copy_list(job, list);
    job->out[p->list_result] = tn_retain(handle);
    return TN_OK;
}

/* Valid positions lie below `end`. */
static tn_status check_position(const tn_job *job, const tn_resource *list, int64_t end,
                                int64_t *position)
{
    const tn_list_params *p = job->params;
    if (*position >= end || *position < (p->wraps ? -list->count : 0))
        return tn_fail(TN_INVALID,
                       "the index %" PRId64 " is out of range for a list of %" PRId64 " items",
                       *position, list->count);
    *position += *position < 0 ? list->count : 0;
    return TN_OK;
}

/* The last valid one, unless an operand gives another. */
static tn_status read_position(const tn_job *job, const tn_resource *list, int64_t end,
                               int64_t *position)
{
    const tn_list_params *p = job->params;
    *position = end - 1;
    if (p->position >= 0)
        TN_TRY(read_number(job, p->position, position));
    else if (end == 0)
        return tn_fail(TN_INVALID, "the list is empty");
    return check_position(job, list, end, position);
}

/* Makes sure that the list has the position. */
static tn_status reach(tn_job *job, tn_resource *list, int64_t position)
{
    const tn_list_params *p = job->params;
    bool grows = p->grows || list->grows || p->list < 0;
    TN_TRY(check_position(job, list, grows ? INT64_MAX : list->count, &position));
    return tn_resource_resize(pool_of(job), list, tn_max(list->count, position + 1));
}

static tn_status run_new(tn_job *job)
{
    const tn_list_params *p = job->params;
    tn_resource *list;
    TN_TRY(open_list(job, &list));
    for (int i = p->item; i >= 0 && i < job->in_count; i++) {
        TN_TRY(reach(job, list, i));
        TN_TRY(tn_resource_put(job, list, i, tn_retain(job->in[i])));
    }
    return TN_OK;
}

static tn_status run_set(tn_job *job)
{
    const tn_list_params *p = job->params;
    tn_resource *list;
    int64_t position;
    TN_TRY(open_list(job, &list));
    TN_TRY(read_number(job, p->position, &position));
    TN_TRY(reach(job, list, position));
    return tn_resource_put(job, list, position, tn_retain(job->in[p->item]));
}

static tn_status run_insert(tn_job *job)
{
    const tn_list_params *p = job->params;
    tn_resource *list;
    int64_t position;
    TN_TRY(open_list(job, &list));
    TN_TRY(read_position(job, list, list->count + 1, &position));
    TN_TRY(tn_resource_resize(pool_of(job), list, list->count + 1));
    for (int64_t i = list->count - 1; i > position; i--)
        list->items[i] = list->items[i - 1];
    list->items[position] = NULL;
    if (p->item_result >= 0)
        job->out[p->item_result] = tn_retain(job->in[p->item]);
    return tn_resource_put(job, list, position, tn_retain(job->in[p->item]));
}

static tn_status run_resize(tn_job *job)
{
    tn_resource *list;
    int64_t length;
    TN_TRY(open_list(job, &list));
    TN_TRY(read_number(job, ((const tn_list_params *)job->params)->length, &length));
    return tn_resource_resize(pool_of(job), list, length);
}

static tn_status give_item(tn_job *job, const tn_resource *list, int64_t position)
{
    const tn_tensor **result = &job->out[((const tn_list_params *)job->params)->item_result];
    *result = tn_retain(list->items[position]);
    return *result ? TN_OK : tn_default_item(job, list, result);
}

static tn_status run_get(tn_job *job)
{
    if (((const tn_list_params *)job->params)->is_optional) {
        job->out[0] = tn_retain(tn_present_value(tn_job_input(job, 0)));
        return job->out[0] ? TN_OK : tn_fail(TN_INVALID, "the optional is empty");
    }
    tn_resource *list;
    int64_t position;
    TN_TRY(given_list(job, &list));
    TN_TRY(read_position(job, list, list->count, &position));
    return give_item(job, list, position);
}

static tn_status run_remove(tn_job *job)
{
    const tn_list_params *p = job->params;
    tn_resource *list;
    int64_t position;
    TN_TRY(open_list(job, &list));
    TN_TRY(read_position(job, list, list->count, &position));
    if (p->item_result >= 0)
        TN_TRY(give_item(job, list, position));
    tn_release(list->items[position]);
    for (list->count--; position < list->count; position++)
        list->items[position] = list->items[position + 1];
    return TN_OK;
}

static tn_status give_item_shape(tn_job *job, tn_shape shape)
{
    TN_TRY(tn_choose_result_shape(job, 0,
                                  shape.rank < 0 ? tn_scalar_shape() : TN_SHAPE_OF(shape.rank)));
    int64_t *sizes = tn_result_as(job, 0, TN_INT64);
    for (int64_t i = 0; i < tn_result_count(job, 0); i++)
        sizes[i] = shape.rank < 0 || shape.dims[i] == TN_UNKNOWN ? -1 : shape.dims[i];
    return TN_OK;
}

static tn_status run_query(tn_job *job)
{
    tn_list_query query = ((const tn_list_params *)job->params)->query;
    if (query == TN_ASK_ANY) {
        *(bool *)tn_result_as(job, 0, TN_BOOL) = tn_present_value(tn_job_input(job, 0)) != NULL;
        return TN_OK;
    }
    tn_resource *list;
    TN_TRY(given_list(job, &list));
    if (query == TN_ASK_ITEM_SHAPE)
        return give_item_shape(job, list->promised);
    *(int64_t *)tn_result_as(job, 0, TN_INT64) = list->count;
    return TN_OK;
}

static tn_status run_fill(tn_job *job)
{
    const tn_list_params *p = job->params;
    const int64_t *positions = tn_input_as(job, p->position, TN_INT64), *lengths;
    tn_resource *list;
    int64_t count;
    TN_TRY(open_list(job, &list));
    TN_TRY(tn_split_lengths(job, &lengths, &count));
    for (int64_t i = 0, start = 0; i < count; start += lengths[i++]) {
        int64_t position = positions ? positions[i] : i;
        TN_TRY(reach(job, list, position));
        TN_TRY(tn_resource_put(job, list, position, tn_split_piece(job, start, lengths[i])));
    }
    return TN_OK;
}

static tn_status run_join(tn_job *job)
{
    const tn_list_params *p = job->params;
    tn_resource *list;
    TN_TRY(given_list(job, &list));
    if (p->count != TN_UNKNOWN && p->count != list->count)
        return tn_fail(TN_INVALID, "the list has %" PRId64 " items, not %" PRId64, list->count,
                       p->count);
    if (p->position < 0)
        return tn_concat_items(job, list, list->items, list->count);

    int64_t count = job->in[p->position]->count;
    const int64_t *positions = tn_input_as(job, p->position, TN_INT64);
    const tn_tensor **picked = (const tn_tensor **)tn_temporary(job, TN_VARIANT, count);
    for (int64_t i = 0; i < count; i++) {
        int64_t position = positions[i];
        TN_TRY(check_position(job, list, list->count, &position));
        picked[i] = list->items[position];
    }
    return tn_concat_items(job, list, picked, count);
}

static tn_status run_slice_dataset(tn_job *job)
{
    tn_pool *pool = job->kernel->runtime->pool;
    job->out[0] = tn_handle_new(pool, TN_VARIANT, tn_scalar_shape(), TN_RESOURCE_DATASET);
    tn_resource *dataset = tn_resource_of(job->out[0]);
    TN_TRY(tn_resource_resize(pool, dataset, job->in_count));
    for (int i = 0; i < job->in_count; i++)
        dataset->items[i] = tn_retain(job->in[i]);
    return TN_OK;
}

const tn_kernel_spec tn_list_kernels[] = {
    {TN_LIST_NEW, run_new},
    {TN_LIST_FILL, run_fill},
    {TN_LIST_SET, run_set},
    {TN_LIST_INSERT, run_insert},
    {TN_LIST_RESIZE, run_resize},
    {TN_LIST_GET, run_get},
    {TN_LIST_REMOVE, run_remove},
    {TN_LIST_QUERY, run_query},
    {TN_LIST_STACK, run_join},
    {TN_LIST_CONCAT, run_join},
    {.op = "TensorSliceDataset", .run = run_slice_dataset},
    {0},
};
