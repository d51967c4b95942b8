/* Getting and setting a node's attributes. */
#include <tenon/pass.h>

#include "graph/graph.h"

tn_attr *tn_own_attr(const tn_node *node, const char *name)
{
    for (int i = 0; i < node->attrs.count; i++)
        if (tn_streq(node->attrs.at[i].name, name))
            return &node->attrs.at[i];
    return NULL;
}

const tn_attr *tn_find_attr(const tn_node *node, const char *name)
{
    const tn_attr *own = tn_own_attr(node, name);
    const tn_attr_def *def = own || !node->op ? NULL : tn_find_attr_def(node->op, name);
    return def && def->has_default ? &def->value : own;
}

bool tn_has_attr(const tn_node *node, const char *name)
{
    return tn_find_attr(node, name) != NULL;
}

void tn_put_attr(tn_node *node, tn_attr attr)
{
    const tn_attr_def *def = node->op ? tn_find_attr_def(node->op, attr.name) : NULL;
    attr.name = def ? def->value.name : attr.name; /* The op's copy stays in the cache. */
    tn_attr *old = tn_own_attr(node, attr.name);
    if (old)
        *old = attr;
    else
        TN_PUSH(tn_arena_of(node), node->attrs, attr);
    node->checked = node->inferred = false;
    node->may_ask_again |= tn_streq(attr.name, TN_NEED_INFER_AGAIN);
    node->graph->is_edited |= attr.name[0] != '_';
}

void tn_node_remove_attr(tn_node *node, const char *name)
{
    tn_attr *attr = tn_own_attr(node, name);
    if (!attr)
        return;
    node->attrs.count--;
    memmove(attr, attr + 1, (size_t)(node->attrs.at + node->attrs.count - attr) * sizeof *attr);
    node->checked = false;
    node->inferred &= name[0] == '_';
    node->graph->is_edited |= name[0] != '_';
}

static void put(tn_node *node, const char *name, tn_attr_kind kind, const void *item)
{
    tn_put_attr(node, tn_attr_of(tn_arena_of(node), name, kind, item));
}

void tn_put_int(tn_node *node, const char *name, int64_t value)
{
    put(node, name, TN_ATTR_INT, &value);
}

void tn_put_bool(tn_node *node, const char *name, bool value)
{
    put(node, name, TN_ATTR_BOOL, &(int64_t){value});
}

void tn_put_float(tn_node *node, const char *name, float value)
{
    put(node, name, TN_ATTR_FLOAT, &value);
}

void tn_put_word(tn_node *node, const char *name, const char *value)
{
    put(node, name, TN_ATTR_STRING, &(tn_string){value, strlen(value)});
}

void tn_put_dtype(tn_node *node, const char *name, tn_dtype value)
{
    put(node, name, TN_ATTR_DTYPE, &(int64_t){value});
}

void tn_put_ints(tn_node *node, const char *name, const int64_t *values, int count)
{
    tn_put_attr(node, tn_attr_list(tn_arena_of(node), name, TN_ATTR_INT, values, count));
}

static tn_status parse_attr(tn_node *node, const char *name, const char *kind, const char *text)
{
    tn_arena *arena = tn_arena_of(node);
    tn_attr attr = {tn_strdup(arena, name)};
    tn_scanner s = tn_scanner_of(arena, kind);
    TN_TRY_AT(tn_scan_attr_kind(&s, &attr), "attribute '%s'", name);
    s = tn_scanner_of(arena, text);
    TN_TRY_AT(tn_scan_attr_value(&s, &attr), "attribute '%s'", name);
    TN_TRY_AT(tn_scan_done(&s) ? TN_OK : tn_scan_fail(&s, "expected no more"), "attribute '%s'",
              name);
    tn_put_attr(node, attr);
    return TN_OK;
}

tn_status tn_node_parse_attr(tn_node *node, const char *name, const char *kind, const char *text)
{
    TN_GUARDED(parse_attr(node, name, kind, text));
}

/* How a getter hands out the items of a kind. */
typedef struct getter {
    tn_attr_kind kind;
    tn_dtype narrowed_to; /* Of kinds that are held as int64. */
} getter;

static const getter strings = {TN_ATTR_STRING}, int64s = {TN_ATTR_INT},
                    int32s = {TN_ATTR_INT, TN_INT32}, floats = {TN_ATTR_FLOAT},
                    bools = {TN_ATTR_BOOL, TN_BOOL}, dtypes = {TN_ATTR_DTYPE, TN_INT32},
                    shapes = {TN_ATTR_SHAPE}, tensors = {TN_ATTR_TENSOR};

_Static_assert(sizeof(tn_dtype) == sizeof(int32_t) && sizeof(bool) == 1, "getters narrow to these");

/* `count` is NULL for a single value. */
static tn_status get(const tn_node *node, const char *name, getter how, void *values, int capacity,
                     int *count)
{
    const tn_attr *attr = tn_find_attr(node, name);
    if (!attr)
        return tn_fail(TN_NOT_FOUND, "node '%s' has no attribute '%s'", tn_node_label(node), name);
    if (!tn_attr_is(attr, how.kind, count))
        return tn_fail(TN_INVALID, "attribute '%s' is %s, not %s", name,
                       tn_attr_kind_name(attr->kind, attr->is_list),
                       tn_attr_kind_name(how.kind, count));
    if (count)
        *count = attr->count;
    if (attr->count > capacity)
        return tn_fail(TN_INVALID, "attribute '%s' has %d items, with room for %d", name,
                       attr->count, capacity);

    for (int i = 0; how.narrowed_to == TN_INT32 && i < attr->count; i++)
        if (attr->ints[i] != (int32_t)attr->ints[i])
            return tn_fail(TN_INVALID,
                           "attribute '%s' has the value %" PRId64
                           ", which is out of range for int32",
                           name, attr->ints[i]);
    if (how.narrowed_to)
        tn_convert(how.narrowed_to, values, TN_INT64, attr->ints, attr->count);
    else
        tn_copy(values, attr->items, (size_t)attr->count * tn_attr_item_size(how.kind));
    return TN_OK;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): `type` is one. */
#define GETTERS(noun, type)                                                                       \
    tn_status tn_get_##noun(const tn_node *node, const char *name, type *value)                   \
    {                                                                                             \
        return get(node, name, noun##s, value, 1, NULL);                                          \
    }                                                                                             \
    tn_status tn_get_##noun##s(const tn_node *node, const char *name, type *values, int capacity, \
                               int *count)                                                        \
    {                                                                                             \
        return get(node, name, noun##s, values, capacity, count);                                 \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

GETTERS(string, tn_string)
GETTERS(int64, int64_t)
GETTERS(int32, int32_t)
GETTERS(float, float)
GETTERS(bool, bool)
GETTERS(dtype, tn_dtype)
GETTERS(shape, tn_shape)

tn_status tn_get_tensor(const tn_node *node, const char *name, const tn_tensor **value)
{
    return get(node, name, tensors, (void *)value, 1, NULL);
}
