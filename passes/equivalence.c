/* When two nodes compute the same. */
#include "passes/rewrite.h"

static bool commutes(const tn_node *node)
{
    return node->inputs.count == 2 && tn_has_trait(node, TN_TRAIT_COMMUTATIVE);
}

static bool is_annotation(const tn_attr *attr, bool heeds_placement)
{
    return attr->name[0] == '_' && !(heeds_placement && (tn_streq(attr->name, "_kernel") ||
                                                         tn_streq(attr->name, "_class")));
}

/* The low bits of a hash count the tries. */
enum { TRY_BITS = 24, QUICK_TRIES = 8 };

static const tn_tensor *constant_of(const tn_node *node)
{
    return node->kind == TN_CONST ? node->outputs.at[0]->desc.constant : NULL;
}

uint64_t tn_node_hash(const tn_node *node)
{
    const tn_tensor *constant = constant_of(node);
    uint64_t hash = constant ? tn_tensor_hash(constant) : tn_mix(node->kind);
    int ordered = commutes(node) ? 0 : node->inputs.count;
    for (int i = 0; i < tn_edge_count(node); i++) {
        const tn_value *value = tn_edge(node, i)->value;
        hash +=
            tn_mix((value ? (uint64_t)value->id : 0) << 20 | (i < ordered ? (uint64_t)i + 1 : 0));
    }
    for (int i = 0; !constant && node->op && i < node->op->attrs.count; i++) {
        const tn_attr *attr = tn_find_attr(node, node->op->attrs.at[i].value.name);
        hash = tn_mix(hash ^ (attr ? tn_attr_hash(attr) : 0));
    }
    return (hash ^ tn_mix((uintptr_t)node->graph)) << TRY_BITS;
}

uint64_t tn_rehash(const tn_node *node, uint64_t hash)
{
    bool is_crowded = ++hash % (1 << TRY_BITS) == QUICK_TRIES && constant_of(node);
    return is_crowded ? hash ^ tn_tensor_whole_hash(constant_of(node)) << TRY_BITS : hash;
}

static bool has_attrs_of(const tn_node *a, const tn_node *b, bool heeds_placement)
{
    for (int i = 0; i < b->attrs.count; i++) {
        const tn_attr *attr = &b->attrs.at[i], *other = tn_find_attr(a, attr->name);
        if (!is_annotation(attr, heeds_placement) && !(other && tn_attr_equal(attr, other)))
            return false;
    }
    return true;
}

bool tn_have_same_attrs(const tn_node *a, const tn_node *b, bool heeds_placement)
{
    return has_attrs_of(a, b, heeds_placement) && has_attrs_of(b, a, heeds_placement);
}

static bool has_same_inputs(const tn_node *a, const tn_node *b)
{
    bool same = a->inputs.count == b->inputs.count;
    for (int i = 0; same && i < a->inputs.count; i++)
        same = tn_input(a, i) == tn_input(b, i);
    return same ||
           (commutes(a) && tn_input(a, 0) == tn_input(b, 1) && tn_input(a, 1) == tn_input(b, 0));
}

static bool has_controls_of(const tn_node *a, const tn_node *b)
{
    for (int i = 0; i < b->controls.count; i++) {
        bool found = false;
        for (int j = 0; j < a->controls.count && !found; j++)
            found = a->controls.at[(i + j) % a->controls.count]->value == b->controls.at[i]->value;
        if (!found)
            return false;
    }
    return true;
}

static bool has_outputs_of(const tn_node *a, const tn_node *b)
{
    bool has = a->outputs.count == b->outputs.count;
    for (int i = 0; has && a->kind != TN_CONST && i < a->outputs.count; i++)
        has = *a->outputs.at[i]->name || !*b->outputs.at[i]->name;
    return has;
}

bool tn_is_same(const tn_value *a, const tn_value *b)
{
    return a == b || (a->desc.constant && b->desc.constant &&
                      tn_tensor_identical(a->desc.constant, b->desc.constant));
}

bool tn_can_stand_for(const tn_node *a, const tn_node *b)
{
    if (a->removed || !a->op || a->graph != b->graph || !tn_streq(a->device, b->device) ||
        !has_outputs_of(a, b) || !has_controls_of(a, b) || !has_controls_of(b, a))
        return false;
    if (a->kind == TN_CONST && b->kind == TN_CONST) /* ONNX has several ways to write one. */
        return tn_is_same(a->outputs.at[0], b->outputs.at[0]);
    return a->op == b->op && has_same_inputs(a, b) && tn_have_same_attrs(a, b, true);
}
