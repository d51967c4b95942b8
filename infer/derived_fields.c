#include "infer/derived_fields.h"

/* Windows */

void tn_start_window(tn_arena *arena, void *params, const tn_node *like)
{
    for (int i = 0; !like && i < TN_MAX_SPATIAL; i++)
        ((tn_window *)params)->axes[i] = (tn_window_axis){TN_UNKNOWN, 1, 1};
}

static tn_datum read_window(tn_arena *arena, const tn_node *node, const tn_field *field)
{
    const tn_window *window = node->params;
    tn_dim *items = TN_ARRAY(arena, tn_dim, window->rank);
    for (int i = 0; i < window->rank; i++)
        items[i] = *(const tn_dim *)((const char *)&window->axes[i] + field->offset);
    return tn_integers(items, window->rank);
}

static tn_status write_window(void *params, const tn_field *field, tn_datum datum)
{
    tn_window *window = params;
    TN_TRY(tn_check_list(field, datum));
    if (window->rank ? datum.list.rank != window->rank : datum.list.rank > TN_MAX_SPATIAL)
        return tn_refuse_datum(field, "an integer for each spatial axis");
    window->rank = datum.list.rank;
    for (int i = 0; i < window->rank; i++) {
        if (datum.list.dims[i] < 0 || datum.list.dims[i] > TN_LARGEST_WINDOW)
            return tn_refuse_datum(field, "nothing negative or huge");
        *(tn_dim *)((char *)&window->axes[i] + field->offset) = datum.list.dims[i];
    }
    if (field->offset >= offsetof(tn_window_axis, before))
        window->padding = TN_PADDING_EXPLICIT;
    return TN_OK;
}

const tn_accessor tn_window_accessor = {read_window, write_window};

/* Pad */

static tn_datum value_datum(tn_value *value)
{
    return (tn_datum){TN_VALUE, .value = value};
}

void tn_start_pad(tn_arena *arena, void *params, const tn_node *like)
{
    tn_pad_params *p = params;
    tn_dim *before = TN_ARRAY(arena, tn_dim, TN_MAX_RANK),
           *after = TN_ARRAY(arena, tn_dim, TN_MAX_RANK);
    for (int i = 0; like && i < tn_output(like, 0)->desc.shape.rank; i++) {
        before[i] = p->before[i];
        after[i] = p->after[i];
    }
    p->before = before;
    p->after = after;
    p->fill_operand = like ? tn_input(like, 2) : NULL;
}

static tn_datum read_pad(tn_arena *arena, const tn_node *node, const tn_field *field)
{
    const tn_dim *const *member = (const void *)((const char *)node->params + field->offset);
    return tn_integers(*member, tn_output(node, 0)->desc.shape.rank);
}

static tn_status write_pad(void *params, const tn_field *field, tn_datum datum)
{
    tn_dim *items = *(tn_dim **)((char *)params + field->offset);
    TN_TRY(tn_check_list(field, datum));
    for (int i = 0; i < tn_min(datum.list.rank, TN_MAX_RANK); i++)
        items[i] = datum.list.dims[i];
    return TN_OK;
}

const tn_accessor tn_pad_accessor = {read_pad, write_pad};

static tn_datum read_pad_value(tn_arena *arena, const tn_node *node, const tn_field *field)
{
    return tn_input(node, 2) ? value_datum(tn_input(node, 2))
                             : tn_number(((const tn_pad_params *)node->params)->fill);
}

static tn_status write_pad_value(void *params, const tn_field *field, tn_datum datum)
{
    tn_pad_params *p = params;
    p->fill = 0;
    p->fill_operand = datum.type == TN_VALUE ? datum.value : NULL;
    return p->fill_operand ? TN_OK : tn_number_from(field, datum, &p->fill);
}

const tn_accessor tn_pad_value_accessor = {read_pad_value, write_pad_value};

/* Fill */

static tn_datum read_fill_value(tn_arena *arena, const tn_node *node, const tn_field *field)
{
    const tn_tensor *value = ((const tn_fill_params *)node->params)->value;
    if (!value)
        return value_datum(tn_input(node, 1));
    return tn_dtype_in(value->dtype, TN_REALS) ? tn_number(tn_tensor_real(value, 0))
                                               : (tn_datum){0};
}

static tn_status write_fill_value(void *params, const tn_field *field, tn_datum datum)
{
    const tn_tensor *value = datum.type == TN_VALUE ? tn_value_constant(datum.value) : NULL;
    if (!value || value->shape.rank != 0)
        return tn_refuse_datum(field, "a constant scalar");
    ((tn_fill_params *)params)->value = value;
    return TN_OK;
}

const tn_accessor tn_fill_value_accessor = {read_fill_value, write_fill_value};

/* Split */

static tn_datum read_split_sizes(tn_arena *arena, const tn_node *node, const tn_field *field)
{
    const tn_split_params *p = node->params;
    tn_dim *sizes = TN_ARRAY(arena, tn_dim, node->outputs.count);
    for (int i = 0; i < node->outputs.count; i++)
        sizes[i] = p->unstacks ? 1 : tn_output(node, i)->desc.shape.dims[p->axis];
    return tn_integers(sizes, node->outputs.count);
}

static tn_status write_split_sizes(void *params, const tn_field *field, tn_datum datum)
{
    TN_TRY(tn_check_list(field, datum));
    ((tn_split_params *)params)->sizes = (tn_list){datum.list.rank, datum.list.dims};
    return TN_OK;
}

const tn_accessor tn_split_sizes_accessor = {read_split_sizes, write_split_sizes};

void tn_start_split(tn_arena *arena, void *params, const tn_node *like)
{
    tn_shape sizes = like ? read_split_sizes(arena, like, NULL).list : (tn_shape){0};
    ((tn_split_params *)params)->sizes = (tn_list){sizes.rank, sizes.dims};
}
