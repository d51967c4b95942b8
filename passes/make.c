/* The ways for a rule to make nodes. */
#include <math.h>

#include "graph/validity.h"
#include "infer/kinds.h"
#include "passes/rewrite.h"

static bool can_build(const tn_rewrite *rw, tn_value *const *inputs, int count)
{
    for (int i = 0; i < count; i++)
        if (!inputs[i])
            return false;
    return rw->builder.status == TN_OK;
}

tn_value *tn_make_constant(tn_rewrite *rw, tn_dtype dtype, tn_shape shape, const void *elements)
{
    if (rw->builder.status == TN_OK)
        rw->builder.status = tn_count_elements(dtype, shape, &(int64_t){0});
    if (rw->builder.status != TN_OK)
        return NULL;
    tn_tensor *given = tn_tensor_header(rw->scratch, dtype, shape);
    given->data = (void *)elements;
    return tn_build_const(&rw->builder, tn_tensor_copy(rw->model->arena, given));
}

tn_value *tn_share_constant(tn_rewrite *rw, const tn_tensor *constant, tn_shape shape)
{
    int64_t count = 0;
    if (rw->builder.status == TN_OK)
        rw->builder.status = tn_count_elements(constant->dtype, shape, &count);
    if (rw->builder.status == TN_OK && count != constant->count)
        rw->builder.status = tn_fail(TN_INVALID, "the constant has another number of elements");
    return rw->builder.status == TN_OK
               ? tn_build_const(&rw->builder, tn_tensor_reshaped(rw->model->arena, constant, shape))
               : NULL;
}

tn_value *tn_make_indices(tn_rewrite *rw, const int64_t *indices, int count)
{
    return tn_build_list(&rw->builder, (tn_list){count, indices});
}

tn_value *tn_make_filled(tn_rewrite *rw, tn_dtype dtype, tn_shape shape, double element)
{
    if (rw->builder.status != TN_OK || !tn_dtype_in(dtype, TN_REALS) || isnan(element) ||
        !tn_shape_is_concrete(shape) || tn_count_elements(dtype, shape, &(int64_t){0}) != TN_OK)
        return NULL;
    tn_arena *arena = rw->model->arena;
    tn_tensor *one = tn_tensor_from(arena, dtype, tn_scalar_shape(), TN_FLOAT64, &element);
    if (!tn_dtype_in(dtype, TN_FLOATS) && tn_tensor_real(one, 0) != element) {
        rw->builder.status = tn_fail(TN_INVALID, "%g is no %s", element, tn_dtype_name(dtype));
        return NULL;
    }
    tn_tensor *repeated = tn_tensor_header(arena, dtype, shape);
    repeated->stored.elements = one->data;
    repeated->stored.count = repeated->count > 0;
    return tn_build_const(&rw->builder, shape.rank ? repeated : one);
}

tn_value *tn_make(tn_rewrite *rw, tn_kind kind, tn_value *const *inputs, int count)
{
    return can_build(rw, inputs, count) ? tn_build(&rw->builder, kind, NULL, inputs, count) : NULL;
}

tn_value *tn_make_best(tn_rewrite *rw, tn_kind kind, const void *params, tn_value *const *inputs,
                       int count)
{
    tn_value *made = tn_build(&rw->builder, kind, params, inputs, count);
    if (tn_rewrite_target(rw) == TN_TARGET_PORTABLE ||
        (made && tn_check_kernel(made->node) == TN_OK))
        return made;
    tn_value *own =
        tn_build_fused(&rw->builder, tn_rewrite_target(rw), kind, params, inputs, count);
    return own ? own : made;
}

bool tn_can_make(const tn_rewrite *rw, tn_kind kind)
{
    return tn_find_recipe(&rw->builder, TN_TARGET_PORTABLE, kind) ||
           tn_find_recipe(&rw->builder, tn_rewrite_target(rw), kind);
}

static bool can_start_from(tn_rewrite *rw, const tn_node *like)
{
    if (like && !like->understood)
        rw->builder.status =
            tn_fail(TN_INVALID, "the parameters of '%s' are not known", tn_node_label(like));
    return rw->builder.status == TN_OK;
}

/* Recipes take it that a product has two operands, and any other kind one. */
static void *params_for(tn_rewrite *rw, tn_kind kind, const tn_node *like,
                        const tn_argument *arguments, tn_value *const *inputs, int count)
{
    void *params = tn_params_new(rw->scratch, kind, like);
    rw->builder.status =
        count < (kind == TN_MATMUL ? 2 : 1)
            ? tn_fail(TN_INVALID, "%s needs more operands", tn_kind_name(kind))
            : tn_write_arguments(params, kind, arguments, inputs[0]->desc.shape.rank);
    return params;
}

tn_value *tn_make_kind(tn_rewrite *rw, tn_kind kind, const tn_node *like,
                       const tn_argument *arguments, tn_value *const *inputs, int count)
{
    if (!can_build(rw, inputs, count) || !can_start_from(rw, like))
        return NULL;
    const void *params = params_for(rw, kind, like, arguments, inputs, count);
    return tn_make_best(rw, kind, params, inputs, count);
}

static tn_value *remake(tn_rewrite *rw, tn_target target, const tn_node *node,
                        const tn_argument *arguments, tn_value *const *inputs, int count)
{
    if (!can_build(rw, inputs, count) || !can_start_from(rw, node))
        return NULL;
    int total = (int)tn_max(count, tn_data_count(node));
    tn_value **operands = TN_ARRAY(rw->scratch, tn_value *, total);
    for (int i = 0; i < total; i++)
        operands[i] = i < count ? inputs[i] : tn_data_input(node, i);
    const void *params = params_for(rw, node->kind, node, arguments, operands, total);
    return target == TN_TARGET_PORTABLE
               ? tn_build(&rw->builder, node->kind, params, operands, total)
               : tn_build_fused(&rw->builder, target, node->kind, params, operands, total);
}

tn_value *tn_remake(tn_rewrite *rw, const tn_node *node, const tn_argument *arguments,
                    tn_value *const *inputs, int count)
{
    return remake(rw, TN_TARGET_PORTABLE, node, arguments, inputs, count);
}

tn_value *tn_remake_as_own(tn_rewrite *rw, const tn_node *node, const tn_argument *arguments,
                           tn_value *const *inputs, int count)
{
    tn_target target = tn_rewrite_target(rw);
    return remake(rw, target == TN_TARGET_PORTABLE ? rw->model->dialect->own_runtime : target, node,
                  arguments, inputs, count);
}

tn_value *tn_no_input(void)
{
    static tn_value none;
    return &none;
}

tn_node *tn_make_node(tn_rewrite *rw, const char *domain, const char *op, const char *attrs,
                      int output_count, tn_value *const *inputs, int count)
{
    if (!can_build(rw, inputs, count))
        return NULL;
    if (output_count < 1 || output_count > TN_MAX_OUTPUTS)
        rw->builder.status = tn_fail(TN_INVALID, "%s cannot have %d outputs", op, output_count);
    else if (domain && *domain && rw->model->dialect->format != TN_ONNX)
        rw->builder.status = tn_fail(TN_INVALID, "the format has no domains");
    if (rw->builder.status != TN_OK)
        return NULL;
    tn_value **operands = TN_ARRAY(rw->scratch, tn_value *, count);
    for (int i = 0; i < count; i++)
        operands[i] = inputs[i] == tn_no_input() ? NULL : inputs[i];
    tn_arena *arena = rw->model->arena;
    tn_node *node = tn_build_start(&rw->builder, tn_strdup(arena, op),
                                   domain ? tn_strdup(arena, domain) : "", operands, count);
    rw->builder.status = tn_put_attrs(node, attrs);
    return tn_build_end(&rw->builder, node, output_count) ? node : NULL;
}

tn_value *tn_make_op(tn_rewrite *rw, const char *op, const char *attrs, tn_value *const *inputs,
                     int count)
{
    const tn_node *node = tn_make_node(rw, NULL, op, attrs, 1, inputs, count);
    return node ? tn_output(node, 0) : NULL;
}

/* The attribute that states an operand's dtype is then implied anew. */
static void set_operand(tn_node *copy, int index, tn_value *value)
{
    const tn_value *old = tn_input(copy, index);
    const tn_arg *arg = copy->op ? tn_port_at(copy, &copy->op->inputs, index).arg : NULL;
    if (old && value && tn_value_dtype(old) != tn_value_dtype(value) && arg && arg->type_var)
        tn_node_remove_attr(copy, arg->type_var);
    tn_use_set(copy->inputs.at[index], value);
}

tn_value *tn_rebuild(tn_rewrite *rw, const tn_node *node, tn_value *const *inputs, int count)
{
    if ((count > 0 && !inputs[0]) || rw->builder.status != TN_OK)
        return NULL;
    tn_node *copy = tn_build_start_copy(&rw->builder, node);
    for (int i = 0; i < count; i++) {
        if (i < copy->inputs.count)
            set_operand(copy, i, inputs[i]);
        else
            tn_node_push_input(copy, inputs[i]);
    }
    return tn_build_end(&rw->builder, copy, node->outputs.count);
}

tn_value *tn_rebuild_with(tn_rewrite *rw, const tn_node *node, int index, tn_value *input)
{
    tn_value **inputs = tn_scratch(rw, (size_t)index + 1, sizeof(tn_value *));
    for (int i = 0; i <= index; i++)
        inputs[i] = i == index ? input : tn_input(node, i);
    return input ? tn_rebuild(rw, node, inputs, index + 1) : NULL;
}

tn_node *tn_clone(tn_rewrite *rw, const tn_node *node)
{
    tn_node *clone = tn_build_start_copy(&rw->builder, node);
    tn_build_end(&rw->builder, clone, node->outputs.count);
    for (int i = 0; i < clone->outputs.count; i++)
        if (!*node->outputs.at[i]->name) /* It stays left out. */
            clone->outputs.at[i]->name = "";
    return clone;
}

void tn_set_input(tn_rewrite *rw, tn_node *clone, int index, tn_value *value)
{
    bool is_new = false;
    for (int i = 0; i < rw->builder.made.count; i++)
        is_new |= rw->builder.made.at[i] == clone;
    if (!is_new || index < 0 || index > clone->inputs.count) {
        rw->failure = tn_fail(TN_BAD_PATCH, "input %d of '%s' cannot be set; only a clone's can",
                              index, tn_node_label(clone));
        return;
    }
    if (!value && rw->builder.status == TN_OK)
        rw->builder.status = tn_fail(TN_INVALID, "an input could not be made");
    if (index == clone->inputs.count)
        tn_node_push_input(clone, value);
    else
        tn_use_set(clone->inputs.at[index], value);
    clone->inferred = false;
}

void tn_hold(tn_value *const *values, int count, int uses)
{
    for (int i = 0; i < count; i++)
        if (values[i])
            values[i]->node->use_count += uses;
}

void tn_discard_unused(tn_rewrite *rw, tn_value *const *kept, int count)
{
    tn_nodes *made = &rw->builder.made;
    tn_hold(kept, count, 1);
    for (bool again = true; again;) { /* A clone may use a node that was made after it. */
        again = false;
        for (int i = made->count - 1; i >= 0; i--) {
            if (!made->at[i]->removed && made->at[i]->use_count == 0) {
                tn_node_remove(made->at[i]);
                again = true;
            }
        }
    }
    tn_hold(kept, count, -1);
    int left = 0;
    for (int i = 0; i < made->count; i++)
        if (!made->at[i]->removed)
            made->at[left++] = made->at[i];
    made->count = left;
}
