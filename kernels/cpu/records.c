/* Parses records of tf.train.Example. In protobuf's terms:
 *
 *   Example { Features = 1 }   Features { repeated Entry = 1 }   Entry { key = 1; Feature = 2 }
 *   Feature { a list of bytes = 1, of floats = 2, or of int64 = 3 }   list { repeated item = 1 } */
#include "base/text.h"
#include "base/wire.h"
#include "graph/params/text.h"
#include "kernels/cpu/rows.h"

/* One feature of all the records. */
typedef struct column {
    const tn_feature *feature;
    tn_text values;
    tn_row_ends ends;
    bool *is_given; /* By record. */
} column;

static tn_status fail_damaged(void)
{
    return tn_fail(TN_INVALID, "it is no tf.train.Example");
}

/* Leads from each key to its Feature. A later one counts. */
static tn_status index_record(tn_arena *arena, tn_bytes record, tn_map *features)
{
    for (tn_wire_field outer, entry, part; record.size;) {
        if (tn_take_field(&record, &outer))
            return fail_damaged();
        for (tn_bytes entries = outer.payload; outer.number == 1 && entries.size;) {
            if (tn_take_field(&entries, &entry) || entry.number != 1)
                return fail_damaged();
            tn_bytes *parts = TN_ARRAY(arena, tn_bytes, 2);
            for (tn_bytes rest = entry.payload; rest.size; parts[part.number - 1] = part.payload)
                if (tn_take_field(&rest, &part) || part.number < 1 || part.number > 2)
                    return fail_damaged();
            *tn_map_slot_bytes(arena, features, parts[0].size ? (const void *)parts[0].data : "",
                               parts[0].size) = &parts[1];
        }
    }
    return TN_OK;
}

/* Numbers may be packed or not, and their bytes are the same either way. */
static tn_status add_items(tn_job *job, column *c, tn_bytes items)
{
    if (c->feature->dtype == TN_STRING) {
        tn_string s =
            tn_pool_string(job->kernel->runtime->pool, (const char *)items.data, items.size);
        tn_text_bytes(&c->values, &s, sizeof s);
        return TN_OK;
    }
    if (c->feature->dtype == TN_FLOAT32) {
        tn_text_bytes(&c->values, items.data, items.size);
        return items.size % sizeof(float) == 0 ? TN_OK : fail_damaged();
    }
    for (uint64_t number; items.size; tn_text_bytes(&c->values, &number, sizeof number))
        if (!tn_take_varint(&items, &number))
            return fail_damaged();
    return TN_OK;
}

static tn_status add_feature(tn_job *job, column *c, tn_bytes feature)
{
    tn_wire_field list, items;
    if (tn_take_field(&feature, &list))
        return fail_damaged();
    if (list.number != tn_list_field_of(c->feature->dtype))
        return tn_fail(TN_INVALID, "it is not of %s", tn_dtype_label(c->feature->dtype));
    while (list.payload.size) {
        if (tn_take_field(&list.payload, &items) || items.number != 1)
            return fail_damaged();
        tn_bytes varint = {items.after_tag, (size_t)(list.payload.data - items.after_tag)};
        TN_TRY(add_items(job, c, items.type == TN_VARINT_FIELD ? varint : items.payload));
    }
    return TN_OK;
}

static tn_status add_record(tn_job *job, tn_arena *scratch, column *columns, int64_t index)
{
    tn_string record = tn_element_bytes(job->in[0], index);
    tn_map features = {0};
    tn_arena_clear(scratch);
    TN_TRY(index_record(scratch, (tn_bytes){(const uint8_t *)record.data, record.size}, &features));
    for (column *c = columns; c->feature; c++) {
        tn_string key = c->feature->key;
        const tn_bytes *feature = tn_map_get_bytes(&features, key.data, key.size);
        c->is_given[index] = feature && feature->size;
        TN_TRY_AT(c->is_given[index] ? add_feature(job, c, *feature) : TN_OK, "feature '%s'",
                  key.data);
        tn_end_row(job, &c->ends, (int64_t)(c->values.size / tn_dtype_size(c->feature->dtype)));
    }
    return TN_OK;
}

/* A feature of fixed length that is absent has its default. Any other is padded with that. */
static tn_status give_dense(tn_job *job, const column *c, tn_splits rows)
{
    const tn_feature *f = c->feature;
    const tn_tensor *fallback = job->in[f->fallback];
    bool is_padded = tn_feature_is_padded(f);
    int64_t unit = tn_shape_span(f->shape, is_padded, f->shape.rank), width = is_padded ? 0 : unit;
    if (fallback->count != (is_padded ? 1 : unit) && (is_padded || fallback->count))
        return tn_fail(TN_INVALID, "its default does not fit it");
    for (int64_t row = 0; row < rows.rows; row++) {
        int64_t length = rows.at[row + 1] - rows.at[row];
        if (!is_padded && !c->is_given[row] && fallback->count < unit)
            return tn_fail(TN_INVALID, "record %" PRId64 " lacks it, and it has no default", row);
        if (c->is_given[row] && (is_padded && unit ? length % unit : length - unit) != 0)
            return tn_fail(TN_INVALID, "its %" PRId64 " values in record %" PRId64 " do not fit it",
                           length, row);
        width = tn_max(width, length);
    }
    tn_shape shape = tn_shape_copy(job->call->arena, tn_result_shape(job, f->values));
    if (is_padded)
        ((tn_dim *)shape.dims)[job->in[0]->shape.rank] = width / tn_max(unit, 1);
    TN_TRY(tn_choose_result_shape(job, f->values, shape));
    size_t size = tn_dtype_size(f->dtype);
    char *y = tn_result_as(job, f->values, TN_UNTYPED);
    const char *defaults = tn_tensor_data(fallback);
    for (int64_t row = 0; row < rows.rows; row++)
        for (int64_t i = 0, at = rows.at[row]; i < width; i++, at++)
            y = mempcpy(y,
                        at < rows.at[row + 1] ? c->values.data + at * size
                                              : defaults + (is_padded ? 0 : i * size),
                        size);
    return TN_OK;
}

static tn_status give_column(tn_job *job, const column *c)
{
    const tn_feature *f = c->feature;
    tn_splits rows = tn_splits_of(c->ends);
    if (f->form == TN_DENSE_FEATURE)
        return give_dense(job, c, rows);
    TN_TRY(
        tn_give_result(job, f->values, TN_SHAPE_OF(rows.at[rows.rows]), f->dtype, c->values.data));
    if (f->form == TN_RAGGED_FEATURE)
        return tn_give_result(job, f->values + f->stride,
                              TN_SHAPE_OF(job->in[0]->shape.rank ? rows.rows + 1 : 0), TN_INT64,
                              rows.at);
    return tn_give_indices(job, f->values - f->stride, f->values + f->stride, rows,
                           job->in[0]->shape.rank + 1);
}

static tn_status run_records(tn_job *job)
{
    const tn_record_params *p = job->params;
    tn_arena *arena = job->call->arena, *scratch = tn_arena_new(arena);
    job->kernel->resolved = false; /* Which clears the arena, even after a failure. */
    column *columns = TN_ARRAY(arena, column, p->count + 1);
    for (int i = 0; i < p->count; i++) {
        if (!tn_list_field_of(p->features[i].dtype))
            return tn_refuse_dtype(p->features[i].dtype);
        columns[i] = (column){
            &p->features[i], {arena}, .is_given = TN_ARRAY(arena, bool, job->in[0]->count)};
    }
    for (int64_t i = 0; i < job->in[0]->count; i++)
        TN_TRY_AT(add_record(job, scratch, columns, i), "record %" PRId64, i);
    for (const column *c = columns; c->feature; c++)
        TN_TRY_AT(give_column(job, c), "feature '%s'", c->feature->key.data);
    return TN_OK;
}

const tn_kernel_spec tn_record_kernels[] = {{TN_PARSE_RECORDS, run_records}, {0}};
