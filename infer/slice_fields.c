/* A slice as a list of ranges, one for each axis, however its op spells them. */
#include "infer/derived_fields.h"

static bool keeps_axes(const tn_node *slice)
{
    const tn_slice_params *p = slice->params;
    for (int i = 0; i < p->count; i++)
        if (p->items[i].role == TN_SLICE_INDEX || p->items[i].role == TN_SLICE_NEW_AXIS)
            return false;
    return tn_input(slice, 0)->desc.shape.rank > 0;
}

static tn_datum read_keeps_axes(tn_arena *arena, const tn_node *node, const tn_field *field)
{
    return tn_integer(keeps_axes(node));
}

const tn_accessor tn_keeps_axes_accessor = {read_keeps_axes};

/* The item as written, if it goes forwards by numbers. */
static bool read_written(const tn_slice_params *p, int rank, int axis, tn_slice_item *item)
{
    for (int i = 0; i < p->count; i++) {
        if (p->items[i].role != TN_SLICE_RANGE)
            return false;
        if (axis == (p->has_axes ? (p->axes.at[i] + rank) % rank : i))
            *item = p->items[i];
    }
    item->begin = item->open_begin ? 0 : item->begin;
    return tn_dim_is_number(item->begin) && (item->open_end || tn_dim_is_number(item->end));
}

/* A range that goes forwards, between bounds at a fixed distance from an end of the axis. */
static bool read_range(const tn_node *slice, int axis, tn_slice_item *item)
{
    const tn_slice_params *p = slice->params;
    tn_shape x = tn_input(slice, 0)->desc.shape;
    tn_slice_axis taken = p->taken[axis];
    if (!tn_dim_is_number(taken.step) || taken.step < 1 || taken.step > INT32_MAX)
        return false;
    tn_dim end = tn_dim_add(taken.start, tn_dim_mul(taken.size, taken.step)),
           left = tn_dim_sub(x.dims[axis], end);
    *item = (tn_slice_item){TN_SLICE_RANGE, taken.start, end, taken.step, .open_end = left == 0};
    if (tn_dim_is_number(taken.start) && (left == 0 || tn_dim_is_number(end)))
        return true;
    item->end = tn_dim_sub(0, left);
    if (tn_dim_is_number(taken.start) && tn_dim_is_number(left) && left > 0)
        return true;
    item->begin = TN_UNKNOWN;
    return read_written(p, x.rank, axis, item);
}

typedef struct tn_slice_lists {
    int rank;
    bool has_bounds;
    tn_dim *at[TN_SLICE_SIZES + 1];
} tn_slice_lists;

/* Rules look at a slice from each of its siblings, so its parameters keep the lists. */
static const tn_slice_lists *lists_of(const tn_node *slice)
{
    tn_slice_params *p = (tn_slice_params *)slice->params;
    if (p->lists)
        return p->lists;
    tn_slice_lists *lists = TN_NEW(tn_arena_of(slice), tn_slice_lists);
    *lists = (tn_slice_lists){tn_input(slice, 0)->desc.shape.rank, keeps_axes(slice)};
    for (int k = 0; k < TN_COUNT(lists->at); k++)
        lists->at[k] = TN_ARRAY(tn_arena_of(slice), tn_dim, tn_max(lists->rank, 0));
    for (int i = 0; i < lists->rank; i++) {
        tn_slice_item item = {0};
        lists->has_bounds = lists->has_bounds && read_range(slice, i, &item);
        lists->at[TN_SLICE_BEGINS][i] = item.begin;
        lists->at[TN_SLICE_ENDS][i] = item.open_end ? TN_TO_THE_END : item.end;
        lists->at[TN_SLICE_STEPS][i] = p->taken[i].step;
        lists->at[TN_SLICE_OFFSETS][i] = p->taken[i].start;
        lists->at[TN_SLICE_SIZES][i] = p->taken[i].size;
    }
    return p->lists = lists;
}

static tn_datum read_list(tn_arena *arena, const tn_node *node, const tn_field *field)
{
    const tn_slice_lists *lists = lists_of(node);
    bool is_bound = field->offset == TN_SLICE_BEGINS || field->offset == TN_SLICE_ENDS;
    return is_bound && !lists->has_bounds ? (tn_datum){0}
                                          : tn_integers(lists->at[field->offset], lists->rank);
}

static tn_status write_item(tn_slice_item *item, const tn_field *field, tn_dim number)
{
    switch (field->offset) {
    case TN_SLICE_BEGINS:
        item->begin = number;
        return TN_OK;
    case TN_SLICE_ENDS:
        item->end = number;
        item->open_end = number == TN_TO_THE_END;
        return TN_OK;
    case TN_SLICE_STEPS:
        item->step = number;
        return number > 0 ? TN_OK : tn_refuse_datum(field, "positive integers");
    default:
        return tn_refuse_writing(field);
    }
}

static tn_status write_list(void *params, const tn_field *field, tn_datum datum)
{
    tn_slice_params *p = params;
    TN_TRY(tn_check_list(field, datum));
    if (p->count < 0)
        return tn_fail(TN_INVALID, "the slice to start from has no fixed bounds");
    p->count = (int)tn_min(datum.list.rank, TN_MAX_RANK);
    for (int i = 0; i < p->count; i++)
        TN_TRY(write_item((tn_slice_item *)&p->items[i], field, datum.list.dims[i]));
    return TN_OK;
}

const tn_accessor tn_slice_accessor = {read_list, write_list};

void tn_start_slice(tn_arena *arena, void *params, const tn_node *like)
{
    const tn_slice_lists *lists = like ? lists_of(like) : NULL;
    int count = !lists ? 0 : lists->has_bounds ? lists->rank : -1;
    tn_slice_item *items = TN_ARRAY(arena, tn_slice_item, TN_MAX_RANK);
    for (int i = 0; i < TN_MAX_RANK; i++) {
        items[i] = (tn_slice_item){TN_SLICE_RANGE, .step = 1, .open_end = true};
        if (i < count)
            read_range(like, i, &items[i]);
    }
    *(tn_slice_params *)params = (tn_slice_params){count, items};
}
