/* The public ways for a rule to look at a node's neighbours. */
#include <tenon/match.h>

#include "graph/params/movement.h"

enum { FARTHEST_LOOK = 3 }; /* In nodes. */

tn_shape tn_input_shape(const tn_node *node, int index)
{
    return tn_value_shape(tn_input(node, index));
}

tn_shape tn_output_shape(const tn_node *node)
{
    return tn_value_shape(tn_output(node, 0));
}

const tn_tensor *tn_constant_input(const tn_node *node, int index)
{
    return tn_value_constant(tn_input(node, index));
}

bool tn_is_fusable(const tn_node *node)
{
    return node->use_count == 1;
}

tn_node *tn_made_by(const tn_value *value, tn_kind kind)
{
    return value && tn_is(value->node, kind) && value->node->understood ? value->node : NULL;
}

tn_node *tn_made_only_for(const tn_value *value, tn_kind kind)
{
    tn_node *node = tn_made_by(value, kind);
    return node && tn_is_fusable(node) ? node : NULL;
}

tn_node *tn_sole_user(const tn_node *node)
{
    const tn_value *result = tn_output(node, 0);
    return result && result->uses && tn_is_fusable(node) ? result->uses->user : NULL;
}

static bool is_uniform(const tn_tensor *tensor, double *element)
{
    if (!tensor || tensor->count == 0 || !tn_dtype_in(tensor->dtype, TN_REALS))
        return false;
    size_t size = (size_t)tn_dtype_info(tensor->dtype)->size;
    size_t stored = (size_t)tn_tensor_stored_bytes(tensor);
    if (stored > size) {
        bool repeats = stored < (size_t)tn_tensor_bytes(tensor);
        const char *bytes = repeats ? tensor->stored.elements : tn_tensor_unaligned(tensor);
        if (!bytes || memcmp(bytes, bytes + size, stored - size) != 0)
            return false;
    }
    *element = tn_tensor_real(tensor, 0);
    return true;
}

/* The value that all the elements of this one are copied from, or NULL. */
static const tn_value *copied_from(const tn_value *value)
{
    const tn_node *node = value->node;
    bool has_one_source = node->kind != TN_CONCAT && tn_has_trait(node, TN_TRAIT_MOVES);
    return has_one_source ? tn_data_input(node, 0) : NULL;
}

static bool is_uniform_within(const tn_value *value, int steps, double *element)
{
    if (!value || value->desc.constant)
        return is_uniform(tn_value_constant(value), element);
    const tn_node *node = value->node;
    if (steps == 0 || !node->understood)
        return false;
    if (node->kind == TN_FILL) {
        const tn_fill_params *p = node->params;
        return is_uniform(p->value ? p->value : tn_constant_input(node, 1), element);
    }
    double condition;
    if (node->kind == TN_SELECT)
        return is_uniform_within(tn_input(node, 0), steps - 1, &condition) &&
               is_uniform_within(tn_input(node, condition != 0 ? 1 : 2), steps - 1, element);
    return is_uniform_within(copied_from(value), steps - 1, element);
}

bool tn_is_uniform(const tn_value *value, double *element)
{
    return is_uniform_within(value, FARTHEST_LOOK, element);
}

bool tn_is_all(const tn_value *value, double element)
{
    double found;
    return tn_is_uniform(value, &found) && found == element;
}

bool tn_is_never_negative(const tn_value *value)
{
    const tn_node *node = value->node;
    const tn_unary_params *f = tn_is(node, TN_UNARY) ? node->params : NULL;
    if (node->kind == TN_CLIP && node->params)
        f = &((const tn_clip_params *)node->params)->clamp;
    return f && (f->kind == TN_RELU || f->kind == TN_SIGMOID ||
                 (f->kind == TN_CLAMP && f->alpha >= 0 && f->beta >= 0));
}

bool tn_is_reference(const tn_value *value)
{
    return value->desc.dtype & TN_REF;
}

bool tn_has_constant_params(const tn_node *node)
{
    int varying = 0;
    for (int i = 0; i < node->inputs.count; i++)
        varying += tn_input(node, i) && !tn_constant_input(node, i);
    for (int i = 0; i < tn_data_count(node); i++)
        varying -= tn_data_input(node, i) && !tn_data_input(node, i)->desc.constant;
    return varying == 0;
}
