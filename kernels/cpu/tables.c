/* Lookup tables. Like variables they belong to the runtime, and start afresh in each epoch. */
#include "graph/params/state.h"
#include "graph/tensorflow/resources.h"
#include "kernels/cpu/cpu.h"
#include "kernels/resource.h"

typedef struct entry {
    tn_string key; /* A number's bytes. */
    bool is_present;
    char *value;
} entry;

typedef struct table {
    tn_hash_table_params params;
    const char *name;
    size_t value_bytes;
    tn_arena *arena; /* Of the entries. */
    tn_map by_key;
    TN_VEC(entry *) entries;
    int64_t size;
    uint64_t epoch;
    bool is_filled;
} table;

static void clear(table *t)
{
    tn_arena_clear(t->arena);
    *t = (table){t->params, t->name, t->value_bytes, t->arena, .epoch = t->epoch};
}

/* Without a name that others may know, it is the kernel's own. */
static tn_status find_or_create(tn_job *job, table **found)
{
    const tn_hash_table_params *p = job->params;
    const tn_node *node = job->kernel->node;
    tn_runtime *runtime = job->kernel->runtime;
    int64_t width;
    if (!tn_dtype_in(p->key_dtype, TN_INTEGERS | TN_ONLY(TN_STRING)))
        return tn_refuse_dtype(p->key_dtype);
    if (!tn_dtype_in(p->value_dtype, TN_NUMBERS | TN_ONLY(TN_STRING)))
        return tn_refuse_dtype(p->value_dtype);
    if (!tn_shape_is_concrete(p->value_shape))
        return tn_fail(TN_INVALID, "the shape of its values is not known");
    TN_TRY(tn_count_elements(p->value_dtype, p->value_shape, &width));
    const char *name = tn_format(runtime->arena, "table %p %s",
                                 p->is_shared ? (const void *)node->graph->model : node,
                                 tn_resource_identity(runtime->arena, node));
    table **slot = (table **)tn_map_slot(runtime->arena, &runtime->tables, name);
    if (!*slot) {
        table made = {*p, name, (size_t)width * tn_dtype_size(p->value_dtype),
                      tn_arena_new(runtime->arena)};
        made.params.value_shape = tn_shape_copy(runtime->arena, p->value_shape);
        *slot = TN_DUP(runtime->arena, table, &made, 1);
    }
    *found = *slot;
    return TN_OK;
}

static tn_status run_table(tn_job *job)
{
    table **t = (table **)tn_kernel_state(job->kernel, sizeof(table *));
    tn_status status = *t ? TN_OK : find_or_create(job, t);
    if (!*t)
        return status;
    if (tn_result_dtype(job, 0) == TN_STRING) {
        tn_string *pair = tn_result_as(job, 0, TN_STRING);
        pair[0] = (tn_string){"", 0};
        pair[1] = (tn_string){(*t)->name, strlen((*t)->name)};
        return TN_OK;
    }
    job->out[0] = tn_handle_new(job->kernel->runtime->pool, TN_RESOURCE, tn_scalar_shape(),
                                TN_RESOURCE_TABLE);
    tn_resource_of(job->out[0])->name = (*t)->name;
    return TN_OK;
}

/* A fixed table keeps its entries into a new epoch, in case the fill brings the same ones. */
static tn_status given_table(tn_job *job, table **found)
{
    const tn_runtime *runtime = job->kernel->runtime;
    const tn_tensor *handle = job->in[0];
    const tn_resource *resource = tn_resource_of(handle);
    tn_string name = {"", 0};
    if (resource && resource->role == TN_RESOURCE_TABLE)
        name = (tn_string){resource->name, strlen(resource->name)};
    else if (handle->dtype == TN_STRING && handle->count == 2)
        tn_tensor_read(handle, 1, 1, &name);
    table *t = *found = name.size ? tn_map_get_bytes(&runtime->tables, name.data, name.size) : NULL;
    if (!t)
        return tn_fail(TN_UNSUPPORTED, "input 0 is no table of the model");
    if (t->epoch != runtime->epoch && !t->params.is_fixed)
        clear(t);
    t->is_filled &= t->epoch == runtime->epoch;
    t->epoch = runtime->epoch;
    if ((job->in_count > 1 && job->in[1]->dtype != t->params.key_dtype) ||
        (job->in_count > 2 && job->in[2]->dtype != t->params.value_dtype))
        return tn_fail(TN_INVALID, "the table leads from %s to %s",
                       tn_dtype_label(t->params.key_dtype), tn_dtype_label(t->params.value_dtype));
    return TN_OK;
}

static bool is_same(tn_string a, tn_string b)
{
    return a.size == b.size && memcmp(a.data, b.data, a.size) == 0;
}

/* A fixed table's values are scalars. */
static bool has_value(const table *t, const entry *e, const tn_tensor *values, int64_t index)
{
    tn_tensor own = {values->dtype, tn_scalar_shape(), 1, e->value};
    return is_same(tn_element_bytes(&own, 0), tn_element_bytes(values, index));
}

static bool holds_just(const table *t, const tn_tensor *keys, const tn_tensor *values)
{
    bool holds = t->entries.count == keys->count;
    for (int i = 0; holds && i < t->entries.count; i++)
        holds = is_same(t->entries.at[i]->key, tn_element_bytes(keys, i)) &&
                has_value(t, t->entries.at[i], values, i);
    return holds;
}

static tn_status insert(tn_job *job, table *t, int64_t index)
{
    const tn_tensor *values = job->in[2];
    tn_string key = tn_element_bytes(job->in[1], index);
    entry *e = tn_map_get_bytes(&t->by_key, key.data, key.size);
    if (e && t->params.is_fixed && !has_value(t, e, values, index))
        return tn_fail(TN_INVALID, "entry %" PRId64 " gives a key a second value", index);
    if (!e) {
        e = TN_NEW(t->arena, entry);
        e->key = (tn_string){tn_strndup(t->arena, key.data, key.size), key.size};
        e->value = tn_alloc(t->arena, 1, t->value_bytes);
        *tn_map_slot_bytes(t->arena, &t->by_key, e->key.data, key.size) = e;
        TN_PUSH(t->arena, t->entries, e);
    }
    t->size += !e->is_present;
    e->is_present = true;
    tn_copy(e->value, (const char *)tn_tensor_data(values) + (size_t)index * t->value_bytes,
            t->value_bytes);
    tn_string *strings = values->dtype == TN_STRING ? (tn_string *)e->value : NULL;
    for (size_t i = 0; strings && i < t->value_bytes / sizeof *strings;
         i++) /* Feeds are borrowed. */
        strings[i] = tn_pool_string(job->kernel->runtime->pool, strings[i].data, strings[i].size);
    return TN_OK;
}

static entry *find(const table *t, const tn_tensor *keys, int64_t index)
{
    tn_string key = tn_element_bytes(keys, index);
    entry *e = tn_map_get_bytes(&t->by_key, key.data, key.size);
    return e && e->is_present ? e : NULL;
}

/* What a loader would have run once does not undo what later runs did. */
static bool has_run_on_loading(tn_job *job)
{
    uint64_t *next_epoch = tn_kernel_state(job->kernel, sizeof *next_epoch), last = *next_epoch;
    *next_epoch = job->kernel->runtime->epoch + 1;
    return last == *next_epoch && tn_own_attr(job->kernel->node, TN_RUNS_ON_LOADING);
}

static tn_status run_update(tn_job *job)
{
    tn_table_update update = *(const tn_table_update *)job->params;
    const tn_tensor *keys = job->in[1];
    table *t;
    TN_TRY(given_table(job, &t));
    if (t->params.is_fixed && update != TN_REPLACE_ENTRIES)
        return tn_fail(TN_INVALID, "the table cannot be changed");
    if (t->params.is_fixed ? t->is_filled : has_run_on_loading(job))
        return TN_OK;
    for (int64_t i = 0; update == TN_REMOVE_ENTRIES && i < keys->count; i++) {
        entry *e = find(t, keys, i);
        t->size -= e != NULL;
        if (e)
            e->is_present = false;
    }
    if (update == TN_REMOVE_ENTRIES)
        return TN_OK;
    if (tn_tensor_bytes(job->in[2]) != tn_dim_mul(keys->count, (int64_t)t->value_bytes))
        return tn_fail(TN_INVALID, "the values do not go with the %" PRId64 " keys", keys->count);
    if (!t->params.is_fixed || !holds_just(t, keys, job->in[2])) {
        if (update == TN_REPLACE_ENTRIES)
            clear(t);
        for (int64_t i = 0; i < keys->count; i++)
            TN_TRY(insert(job, t, i));
    }
    t->is_filled = true;
    return TN_OK;
}

/* The default is one value, or one for each key. */
static tn_status run_find(tn_job *job)
{
    const tn_tensor *keys = job->in[1], *fallback = job->in[2];
    table *t;
    TN_TRY(given_table(job, &t));
    if (t->params.is_fixed && !t->is_filled)
        return tn_fail(TN_INVALID, "the table is not initialised: nothing has filled it");
    tn_shape tail = t->params.value_shape;
    tn_dim *dims = TN_ARRAY(job->call->arena, tn_dim, keys->shape.rank + tail.rank);
    tn_copy(dims, keys->shape.dims, (size_t)keys->shape.rank * sizeof *dims);
    tn_copy(dims + keys->shape.rank, tail.dims, (size_t)tail.rank * sizeof *dims);
    TN_TRY(tn_choose_result_shape(job, 0, (tn_shape){keys->shape.rank + tail.rank, dims}));
    bool has_each = fallback->count == tn_result_count(job, 0);
    if (!has_each && tn_tensor_bytes(fallback) != (int64_t)t->value_bytes)
        return tn_fail(TN_INVALID, "the default does not have the shape of a value");
    char *y = tn_result_as(job, 0, TN_UNTYPED);
    const char *defaults = tn_tensor_data(fallback);
    for (int64_t i = 0; i < keys->count; i++) {
        const entry *e = find(t, keys, i);
        size_t offset = (size_t)i * t->value_bytes;
        tn_copy(y + offset, e ? e->value : defaults + has_each * offset, t->value_bytes);
    }
    return TN_OK;
}

static tn_status run_size(tn_job *job)
{
    table *t;
    TN_TRY(given_table(job, &t));
    *(int64_t *)tn_result_as(job, 0, TN_INT64) = t->params.is_fixed && !t->is_filled ? 0 : t->size;
    return TN_OK;
}

const tn_kernel_spec tn_table_kernels[] = {
    {TN_TABLE, run_table},
    {TN_TABLE_FIND, run_find},
    {TN_TABLE_SIZE, run_size},
    {TN_TABLE_UPDATE, run_update},
    {0},
};
