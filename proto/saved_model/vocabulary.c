/* A vocabulary file, as InitializeTableFromTextFile reads it: an entry a line. */
#include <ctype.h>
#include <stdlib.h>

#include "graph/builder.h"
#include "graph/params/state.h"
#include "graph/tensorflow/resources.h"
#include "proto/saved_model/saved_model.h"

enum { WHOLE_LINE = -2, LINE_NUMBER = -1 };

typedef struct vocabulary {
    tn_builder builder;
    TN_VEC(tn_string) lines;
    char delimiter;
    int64_t offset; /* Of line numbers, and of int32 fields. */
} vocabulary;

static int64_t int_or(const tn_node *node, const char *name, int64_t otherwise)
{
    const tn_attr *attr = tn_own_attr(node, name);
    return tn_attr_is(attr, TN_ATTR_INT, false) ? attr->ints[0] : otherwise;
}

/* A carriage return is dropped wherever it stands. `wanted` is -1 for all lines. */
static tn_status read_lines(vocabulary *v, tn_bytes text, int64_t wanted)
{
    char *line = tn_alloc(v->builder.graph->model->arena, text.size + 1, 1), *end = line;
    for (size_t i = 0; i <= text.size && v->lines.count != wanted; i++) {
        if (i < text.size && text.data[i] != '\n') {
            if (text.data[i] != '\r')
                *end++ = (char)text.data[i];
        } else if (end > line) {
            TN_PUSH(v->builder.scratch, v->lines, (tn_string){line, (size_t)(end - line)});
            line = ++end;
        } else if (i < text.size) {
            return tn_fail(TN_INVALID, "line %d is empty", v->lines.count + 1);
        }
    }
    if (v->lines.count < tn_max(wanted, 1))
        return tn_fail(TN_INVALID, "it has only %d lines", v->lines.count);
    return TN_OK;
}

static tn_status take_field(const vocabulary *v, int64_t index, tn_string *line)
{
    const char *start = line->data, *end = start + line->size,
               *stop = memchr(start, v->delimiter, line->size);
    for (int64_t i = 0; i < index; i++) {
        if (!stop)
            return tn_fail(TN_INVALID, "it has no field %" PRId64, index);
        start = stop + 1;
        stop = memchr(start, v->delimiter, (size_t)(end - start));
    }
    size_t size = (size_t)((stop ? stop : end) - start);
    *line = (tn_string){tn_strndup(v->builder.graph->model->arena, start, size), size};
    return TN_OK;
}

static tn_status store(const vocabulary *v, tn_string field, tn_tensor *column, int row)
{
    char *end = NULL;
    errno = 0;
    if (column->dtype == TN_STRING) {
        ((tn_string *)column->data)[row] = field;
        return TN_OK;
    }
    if (column->dtype == TN_FLOAT32) {
        ((float *)column->data)[row] = strtof_l(field.data, &end, tn_plain_locale());
    } else if (column->dtype == TN_FLOAT64) {
        ((double *)column->data)[row] = strtod_l(field.data, &end, tn_plain_locale());
    } else if (column->dtype == TN_INT64) {
        ((int64_t *)column->data)[row] = strtoll(field.data, &end, 10);
        end = errno ? NULL : end;
    } else if (column->dtype == TN_INT32) {
        int64_t number = strtoll(field.data, &end, 10);
        ((uint32_t *)column->data)[row] = (uint32_t)number + (uint32_t)v->offset;
        end = number == (int32_t)number ? end : NULL;
    }
    bool has_number = end && end > field.data;
    while (has_number && isspace((unsigned char)*end))
        end++;
    return has_number && end == field.data + field.size
               ? TN_OK
               : tn_fail(TN_INVALID, "'%s' is no %s", field.data, tn_dtype_label(column->dtype));
}

/* A Range, which takes no room in the file. */
static tn_status build_line_numbers(vocabulary *v, tn_dtype dtype, tn_value **numbers)
{
    if (dtype != TN_INT64 || v->offset > INT64_MAX - v->lines.count)
        return tn_fail(TN_INVALID, "its line numbers do not fit %s", tn_dtype_label(dtype));
    const int64_t bounds[] = {v->offset, v->offset + v->lines.count, 1};
    tn_value *operands[TN_COUNT(bounds)];
    for (int i = 0; i < TN_COUNT(bounds); i++)
        operands[i] = tn_build_ints(&v->builder, TN_INT64, tn_scalar_shape(), &bounds[i]);
    tn_node *range = tn_build_start(&v->builder, "Range", "", operands, TN_COUNT(operands));
    tn_put_dtype(range, "Tidx", TN_INT64);
    *numbers = tn_build_end(&v->builder, range, 1);
    return v->builder.status;
}

static tn_status build_column(vocabulary *v, int64_t index, tn_dtype dtype, tn_value **value)
{
    if (index == LINE_NUMBER)
        return build_line_numbers(v, dtype, value);
    if (index < WHOLE_LINE || !tn_dtype_in(dtype, TN_NUMBERS | TN_ONLY(TN_STRING)))
        return tn_fail(TN_UNSUPPORTED, "it is not known what the table takes from a line");
    tn_tensor *column =
        tn_tensor_new(v->builder.graph->model->arena, dtype, TN_SHAPE_OF(v->lines.count));
    for (int row = 0; row < v->lines.count; row++) {
        tn_string field = v->lines.at[row];
        TN_TRY_AT(index == WHOLE_LINE ? TN_OK : take_field(v, index, &field), "line %d", row + 1);
        TN_TRY_AT(store(v, field, column, row), "line %d", row + 1);
    }
    *value = tn_build_const(&v->builder, column);
    return v->builder.status;
}

static tn_dtype dtype_in(const tn_node *table, const char *name)
{
    const tn_attr *attr = tn_own_attr(table, name);
    return tn_attr_is(attr, TN_ATTR_DTYPE, false) ? (tn_dtype)attr->ints[0] : TN_UNTYPED;
}

tn_status tn_embed_vocabulary(tn_arena *arena, tn_node *fill, tn_bytes text)
{
    const tn_node *table = tn_trace_source(tn_input(fill, 0))->node;
    const tn_attr *delimiter = tn_own_attr(fill, "delimiter");
    vocabulary v = {{fill->graph, fill, .scratch = arena},
                    .delimiter = '\t',
                    .offset = int_or(fill, "offset", 0)};
    if (tn_attr_is(delimiter, TN_ATTR_STRING, false))
        v.delimiter = delimiter->strings[0].data[0];
    tn_dtype key_dtype = dtype_in(table, "key_dtype"), value_dtype = dtype_in(table, "value_dtype");
    tn_value *keys, *values;
    TN_TRY(read_lines(&v, text, int_or(fill, "vocab_size", -1)));
    TN_TRY(build_column(&v, int_or(fill, "key_index", INT64_MIN), key_dtype, &keys));
    TN_TRY(build_column(&v, int_or(fill, "value_index", INT64_MIN), value_dtype, &values));

    fill->op_name = tn_has_ending(fill->op_name, "V2") ? "InitializeTableV2" : "InitializeTable";
    fill->op = tn_ops_find(fill->graph->model->ops, TN_TENSORFLOW, "", fill->op_name, 0);
    tn_node_set_kind(fill, TN_TABLE_UPDATE);
    bool runs_on_loading = tn_own_attr(fill, TN_RUNS_ON_LOADING);
    fill->attrs.count = 0;
    if (runs_on_loading)
        tn_put_bool(fill, TN_RUNS_ON_LOADING, true);
    tn_put_dtype(fill, "Tkey", key_dtype);
    tn_put_dtype(fill, "Tval", value_dtype);
    tn_use_set(fill->inputs.at[1], keys);
    tn_node_push_input(fill, values);
    return tn_check_node(fill);
}
