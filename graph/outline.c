/* What pictures show of a node, and how it compares with its namesake in another graph. */
#include <stdio.h>

#include <tenon/outline.h>

#include "graph/text/syntax.h"

enum { LONGEST_LIST = 16, LONGEST_STRING = 80 };

static bool may_be_shown(const tn_attr *attr)
{
    if (attr->kind == TN_ATTR_TENSOR || attr->count > LONGEST_LIST)
        return false;
    for (int i = 0; attr->kind == TN_ATTR_STRING && i < attr->count; i++)
        if (attr->strings[i].size > LONGEST_STRING || strpbrk(attr->strings[i].data, "/\\"))
            return false;
    return attr->kind != TN_ATTR_FLOAT || !attr->is_list;
}

static void write_attr(tn_text *out, const tn_node *node, const tn_attr *attr)
{
    if (may_be_shown(attr)) {
        tn_write_attr(&(tn_writer){out, {.abbreviate = true}, .one_line = true}, node, attr);
    } else {
        tn_write_name(out, attr->name);
        tn_text_add(out, "=");
        if (tn_attr_is(attr, TN_ATTR_TENSOR, false))
            tn_text_type(out, attr->tensors[0]->dtype, tn_tensor_shape(attr->tensors[0]));
        else if (attr->is_list)
            tn_text_printf(out, "[%d items]", attr->count);
        else
            tn_text_add(out, "...");
    }
    tn_text_add(out, "\n");
}

static tn_status print_attrs(char *buffer, size_t size, const tn_node *node, size_t *length)
{
    tn_text out = {tn_arena_new(tn_arena_of(node))};
    for (int i = 0; i < node->attrs.count; i++) {
        const tn_attr *attr = &node->attrs.at[i];
        if (attr->name[0] != '_' && attr->kind != TN_ATTR_GRAPH && attr->kind != TN_ATTR_OPAQUE &&
            !tn_attr_is_implied(node, attr) && !tn_streq(attr->name, TN_NEED_INFER_AGAIN))
            write_attr(&out, node, attr);
    }
    *length = (size_t)snprintf(buffer, size, "%s", tn_text_string(&out));
    tn_arena_free(out.arena);
    return TN_OK;
}

static tn_status try_print_attrs(char *buffer, size_t size, const tn_node *node, size_t *length)
{
    TN_GUARDED(print_attrs(buffer, size, node, length));
}

size_t tn_attrs_print(char *buffer, size_t size, const tn_node *node)
{
    size_t length = 0;
    return try_print_attrs(buffer, size, node, &length) == TN_OK
               ? length
               : (size_t)snprintf(buffer, size, "?");
}

static tn_likeness compare_operands(const tn_value *a, const tn_value *b)
{
    if (!a || !b)
        return a == b ? TN_ALIKE : TN_ALTERED;
    if (a->node->kind == TN_CONST && b->node->kind == TN_CONST && a->desc.constant &&
        b->desc.constant)
        return tn_tensor_identical(a->desc.constant, b->desc.constant) ? TN_ALIKE : TN_ALTERED;
    return tn_streq(a->name, b->name) ? TN_ALIKE : TN_REWIRED;
}

static bool has_attrs_of(const tn_node *node, const tn_node *other)
{
    for (int i = 0; node->kind != TN_INPUT && i < other->attrs.count; i++) {
        const tn_attr *attr = &other->attrs.at[i], *own = tn_find_attr(node, attr->name);
        if (attr->name[0] != '_' && attr->kind != TN_ATTR_GRAPH && attr->kind != TN_ATTR_OPAQUE &&
            !tn_streq(attr->name, TN_NEED_INFER_AGAIN) && !(own && tn_attr_equal(attr, own)))
            return false;
    }
    return true;
}

tn_likeness tn_node_likeness(const tn_node *node, const tn_graph *other, const tn_node **twin)
{
    const tn_value *namesake =
        node->outputs.count ? tn_lookup_value(other, node->outputs.at[0]->name) : NULL;
    const tn_node *found =
        namesake ? namesake->node : tn_lookup_node(other, node->name, strlen(node->name));
    *twin = found && !found->removed && tn_streq(found->op_name, node->op_name) ? found : NULL;
    if (!*twin)
        return TN_UNMATCHED;
    if (found->inputs.count != node->inputs.count || !has_attrs_of(node, found) ||
        !has_attrs_of(found, node))
        return TN_ALTERED;
    tn_likeness likeness = TN_ALIKE;
    for (int i = 0; i < node->inputs.count; i++)
        likeness = tn_min(likeness, compare_operands(tn_input(node, i), tn_input(found, i)));
    return likeness;
}
