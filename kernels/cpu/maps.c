/* From rows to maps, and back. */
#include <stdlib.h>

#include "base/text.h"
#include "graph/params/classical_ml.h"
#include "kernels/cpu/keys.h"
#include "kernels/resource.h"

/* All the maps share one vector of keys, in ascending order. */
static tn_status run_zip(tn_job *job)
{
    const tn_tensor *labels = ((const tn_table_params *)job->params)->keys;
    const float *x = tn_input_as(job, 0, TN_FLOAT32);
    tn_pool *pool = job->kernel->runtime->pool;
    job->out[0] = tn_handle_new(pool, TN_VARIANT, tn_scalar_shape(), TN_RESOURCE_LIST);
    tn_resource *list = tn_resource_of(job->out[0]);
    TN_TRY(tn_resource_resize(pool, list, job->in[0]->count / labels->count));

    tn_tensor *keys = tn_pool_tensor(pool, labels->dtype, labels->shape);
    if (!job->kernel->plan)
        job->kernel->plan = tn_key_order(job->call->arena, labels);
    const int64_t *order = job->kernel->plan;
    for (int64_t k = 0; k < keys->count; k++)
        tn_tensor_read(labels, order[k], 1, (char *)keys->data + k * tn_dtype_size(keys->dtype));
    for (int64_t i = 0; i < list->count; i++, x += labels->count) {
        tn_tensor *values = tn_pool_tensor(pool, TN_FLOAT32, labels->shape);
        for (int64_t k = 0; k < keys->count; k++)
            ((float *)values->data)[k] = x[order[k]];
        list->items[i] = tn_pool_collection(pool, TN_RESOURCE_MAP,
                                            (const tn_tensor *[]){tn_retain(keys), values}, 2);
    }
    tn_release(keys);
    return TN_OK;
}

/* For each entry of the map its column, which may lie outside the row. */
static int64_t *columns_of(tn_job *job, const tn_tensor *keys)
{
    const tn_dense_params *p = job->params;
    if (p->keys)
        return tn_look_up(job, p->keys, keys);
    int64_t *columns = tn_temporary(job, TN_INT64, keys->count);
    const int64_t *order = tn_key_order(job->call->arena, keys);
    for (int64_t i = 0; i < keys->count; i++)
        columns[order[i]] = p->width == TN_UNKNOWN ? i : tn_tensor_integer(keys, order[i]);
    return columns;
}

/* Between strings and numbers, as C++'s stof, stoll and to_string do. */
static tn_status cast_value(tn_job *job, const tn_tensor *values, int64_t index, tn_dtype dtype,
                            void *result)
{
    tn_arena *arena = job->call->arena;
    if (values->dtype == dtype) {
        tn_tensor_read(values, index, 1, result);
    } else if (dtype == TN_STRING) {
        const char *text = tn_format(arena, "%f", tn_tensor_real(values, index));
        *(tn_string *)result = tn_pool_string(job->kernel->runtime->pool, text, strlen(text));
    } else if (values->dtype == TN_STRING) {
        const tn_string *string = (const tn_string *)tn_tensor_data(values) + index;
        char *text = tn_strndup(arena, string->data, string->size), *end;
        tn_convert(dtype, result, TN_FLOAT64, &(double){strtod_l(text, &end, tn_plain_locale())},
                   1);
        if (end == text)
            return tn_fail(TN_INVALID, "value %" PRId64 " of the map is no number", index);
    } else {
        tn_convert(dtype, result, TN_FLOAT64, &(double){tn_tensor_real(values, index)}, 1);
    }
    return TN_OK;
}

static tn_status run_dense(tn_job *job)
{
    const tn_dense_params *p = job->params;
    if (tn_tensor_structure(job->in[0]) != TN_MAP)
        return tn_fail(TN_INVALID, "its input is no map");
    const tn_tensor *keys = tn_collection_item(job->in[0], 0),
                    *values = tn_collection_item(job->in[0], 1);
    if ((keys->dtype == TN_STRING) != (p->keys && p->keys->dtype == TN_STRING))
        return tn_fail(TN_INVALID, "it does not take keys of %s", tn_dtype_label(keys->dtype));
    int64_t width = p->width == TN_UNKNOWN ? keys->count : p->width;
    TN_TRY(tn_choose_result_shape(job, 0, TN_SHAPE_OF(1, width)));

    tn_dtype dtype = tn_result_dtype(job, 0) ? tn_result_dtype(job, 0) : values->dtype;
    char *row = tn_zeroed_result(job, 0, dtype);
    for (int64_t i = 0; i < width && dtype == TN_STRING; i++)
        ((tn_string *)row)[i] = p->keys ? (tn_string){"", 0} : (tn_string){"0.f", 3};
    const int64_t *columns = columns_of(job, keys);
    for (int64_t i = 0; i < keys->count; i++)
        if (columns[i] >= 0 && columns[i] < width)
            TN_TRY(cast_value(job, values, i, dtype, row + columns[i] * tn_dtype_size(dtype)));
    return TN_OK;
}

const tn_kernel_spec tn_map_kernels[] = {{TN_MAP_TO_DENSE, run_dense}, {TN_ZIP_MAP, run_zip}, {0}};
