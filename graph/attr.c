#include "graph/attr.h"

#include "graph/dim.h"

static bool strings_equal(const void *a, const void *b)
{
    const tn_string *x = a, *y = b;
    return x->size == y->size && memcmp(x->data, y->data, x->size) == 0;
}

static bool shapes_equal(const void *a, const void *b)
{
    return tn_shape_same(*(const tn_shape *)a, *(const tn_shape *)b);
}

static bool tensors_equal(const void *a, const void *b)
{
    return tn_tensor_identical(*(const tn_tensor *const *)a, *(const tn_tensor *const *)b);
}

static bool callees_equal(const void *a, const void *b)
{
    const tn_callee *x = a, *y = b;
    bool same = tn_streq(x->name, y->name) && x->attr_count == y->attr_count;
    for (int i = 0; same && i < x->attr_count; i++)
        same = tn_streq(x->attrs[i].name, y->attrs[i].name) &&
               tn_attr_equal(&x->attrs[i], &y->attrs[i]);
    return same;
}

static bool never_equal(const void *a, const void *b)
{
    return false;
}

static tn_status scan_string(tn_scanner *s, void *item)
{
    tn_text text = {s->arena};
    TN_TRY(tn_scan_string(s, &text));
    *(tn_string *)item = (tn_string){tn_text_string(&text), text.size};
    return TN_OK;
}

static tn_status scan_int(tn_scanner *s, void *item)
{
    return tn_scan_integer(s, item);
}

static tn_status scan_float(tn_scanner *s, void *item)
{
    double value;
    TN_TRY(tn_scan_real(s, &value));
    *(float *)item = (float)value;
    return TN_OK;
}

static tn_status scan_bool(tn_scanner *s, void *item)
{
    bool value = tn_scan_accept(s, "true");
    *(int64_t *)item = value;
    return value || tn_scan_accept(s, "false") ? TN_OK : tn_scan_fail(s, "expected true or false");
}

static tn_status scan_dtype(tn_scanner *s, void *item)
{
    tn_scanner start = *s;
    const char *word;
    TN_TRY(tn_scan_word(s, &word));
    *(int64_t *)item = tn_dtype_named(word);
    return *(int64_t *)item != TN_UNTYPED ? TN_OK : tn_scan_fail(&start, "expected a dtype");
}

static tn_status scan_shape(tn_scanner *s, void *item)
{
    tn_attr sizes = {.kind = TN_ATTR_INT, .is_list = true, .count = TN_UNKNOWN_RANK};
    if (!tn_scan_accept(s, "?"))
        TN_TRY(tn_scan_attr_value(s, &sizes));
    if (sizes.count > TN_MAX_RANK)
        return tn_scan_fail(s, "the rank is over %d", TN_MAX_RANK);
    *(tn_shape *)item = tn_shape_from_sizes(s->arena, sizes.count, sizes.ints);
    return TN_OK;
}

static const struct {
    const char *name, *list_name;
    size_t size;
    bool (*equal)(const void *a, const void *b); /* Without one, the bits decide. */
    tn_status (*scan)(tn_scanner *s, void *item);
} kinds[TN_ATTR_KIND_COUNT] = {
    [TN_ATTR_OPAQUE] = {"unknown", "an empty list", 0, never_equal},
    [TN_ATTR_STRING] = {"string", "list(string)", sizeof(tn_string), strings_equal, scan_string},
    [TN_ATTR_INT] = {"int", "list(int)", sizeof(int64_t), NULL, scan_int},
    [TN_ATTR_FLOAT] = {"float", "list(float)", sizeof(float), NULL, scan_float},
    [TN_ATTR_BOOL] = {"bool", "list(bool)", sizeof(int64_t), NULL, scan_bool},
    [TN_ATTR_DTYPE] = {"type", "list(type)", sizeof(int64_t), NULL, scan_dtype},
    [TN_ATTR_SHAPE] = {"shape", "list(shape)", sizeof(tn_shape), shapes_equal, scan_shape},
    [TN_ATTR_TENSOR] = {"tensor", "list(tensor)", sizeof(tn_tensor *), tensors_equal},
    [TN_ATTR_GRAPH] = {"graph", "list(graph)", sizeof(tn_graph *), never_equal},
    [TN_ATTR_FUNCTION] = {"func", "list(func)", sizeof(tn_callee), callees_equal},
    [TN_ATTR_REFERENCE] = {"reference", "list(reference)", sizeof(tn_string), strings_equal},
};

size_t tn_attr_item_size(tn_attr_kind kind)
{
    return kinds[kind].size;
}

const char *tn_attr_kind_name(tn_attr_kind kind, bool is_list)
{
    return is_list ? kinds[kind].list_name : kinds[kind].name;
}

bool tn_attr_is(const tn_attr *attr, tn_attr_kind kind, bool is_list)
{
    return attr && attr->is_list == is_list &&
           (attr->kind == kind || (is_list && attr->count == 0));
}

tn_attr tn_attr_list(tn_arena *arena, const char *name, tn_attr_kind kind, const void *items,
                     int count)
{
    return (tn_attr){
        name, kind, true, count, {tn_memdup(arena, items, (size_t)count, kinds[kind].size)}};
}

tn_attr tn_attr_of(tn_arena *arena, const char *name, tn_attr_kind kind, const void *item)
{
    tn_attr attr = tn_attr_list(arena, name, kind, item, 1);
    attr.is_list = false;
    return attr;
}

bool tn_attr_items_equal(const tn_attr *a, int i, const tn_attr *b, int j)
{
    size_t size = kinds[a->kind].size;
    const char *x = (const char *)a->items + (size_t)i * size,
               *y = (const char *)b->items + (size_t)j * size;
    if (a->kind != b->kind || (a->kind == TN_ATTR_DTYPE && a->ints[i] == TN_UNTYPED))
        return false;
    return kinds[a->kind].equal ? kinds[a->kind].equal(x, y) : memcmp(x, y, size) == 0;
}

bool tn_attr_equal(const tn_attr *a, const tn_attr *b)
{
    bool same = a->is_list == b->is_list && a->count == b->count;
    for (int i = 0; same && i < a->count; i++)
        same = tn_attr_items_equal(a, i, b, i);
    return same;
}

uint64_t tn_attr_hash(const tn_attr *attr)
{
    if (attr->count == 0)
        return 0;
    if (attr->kind == TN_ATTR_TENSOR)
        return tn_tensor_hash(attr->tensors[0]);
    if (attr->kind == TN_ATTR_STRING)
        return tn_hash(0, attr->strings->data, attr->strings->size);
    return kinds[attr->kind].equal
               ? 0
               : tn_hash(0, attr->items, (size_t)attr->count * kinds[attr->kind].size);
}

tn_status tn_scan_attr_kind(tn_scanner *s, tn_attr *attr)
{
    for (attr->kind = TN_ATTR_OPAQUE; attr->kind < TN_ATTR_REFERENCE; attr->kind++) {
        attr->is_list = tn_scan_accept(s, kinds[attr->kind].list_name);
        if (attr->is_list || tn_scan_accept(s, kinds[attr->kind].name))
            return TN_OK;
    }
    return tn_scan_fail(s, "expected the kind of an attribute");
}

static tn_status scan_item(tn_scanner *s, tn_attr *attr, tn_text *items)
{
    union {
        tn_string string;
        tn_shape shape;
        int64_t integer;
        float real;
    } item;
    if (!kinds[attr->kind].scan)
        return tn_scan_fail(s, "a %s cannot be written here", kinds[attr->kind].name);
    TN_TRY(kinds[attr->kind].scan(s, &item));
    tn_text_bytes(items, &item, kinds[attr->kind].size);
    attr->items = items->data;
    attr->count++;
    return TN_OK;
}

tn_status tn_scan_attr_items(tn_scanner *s, tn_attr *attr, const char *closing)
{
    tn_text items = {s->arena};
    for (attr->count = 0; !tn_scan_accept(s, closing);) {
        if (attr->count > 0)
            TN_TRY(tn_scan_expect(s, ","));
        TN_TRY(scan_item(s, attr, &items));
    }
    return TN_OK;
}

tn_status tn_scan_attr_value(tn_scanner *s, tn_attr *attr)
{
    attr->count = 0;
    if (!attr->is_list)
        return scan_item(s, attr, &(tn_text){s->arena});
    TN_TRY(tn_scan_expect(s, "["));
    return tn_scan_attr_items(s, attr, "]");
}
