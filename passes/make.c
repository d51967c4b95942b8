/* The public ways for a rule to make nodes. Built-in rules also use the builder directly. */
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

tn_value *tn_make(tn_rewrite *rw, tn_kind kind, tn_value *const *inputs, int count)
{
    return can_build(rw, inputs, count) ? tn_build(&rw->builder, kind, NULL, inputs, count) : NULL;
}

tn_value *tn_make_best(tn_rewrite *rw, tn_kind kind, const void *params, tn_value *const *inputs,
                       int count)
{
    tn_value *made = tn_build(&rw->builder, kind, params, inputs, count);
    if (made && tn_check_kernel(made->node) == TN_OK)
        return made;
    tn_value *own =
        tn_build_fused(&rw->builder, tn_rewrite_target(rw), kind, params, inputs, count);
    return own ? own : made;
}

static tn_status write_arguments(void *params, tn_kind kind, const tn_argument *arguments)
{
    for (const tn_argument *argument = arguments; argument && argument->name; argument++) {
        const tn_field *field = tn_find_field(kind, argument->name);
        if (!field)
            return tn_fail(TN_INVALID, "%s has no parameter '%s'", tn_kind_name(kind),
                           argument->name);
        TN_TRY(tn_write_field(params, field, argument->datum));
    }
    return TN_OK;
}

tn_value *tn_make_kind(tn_rewrite *rw, tn_kind kind, const tn_node *like,
                       const tn_argument *arguments, tn_value *const *inputs, int count)
{
    if (!can_build(rw, inputs, count))
        return NULL;
    void *params = tn_params_new(rw->scratch, kind, like);
    rw->builder.status = write_arguments(params, kind, arguments);
    return tn_make_best(rw, kind, params, inputs, count);
}

tn_value *tn_make_op(tn_rewrite *rw, const char *op, const char *attrs, tn_value *const *inputs,
                     int count)
{
    if (!can_build(rw, inputs, count))
        return NULL;
    tn_node *node =
        tn_build_start(&rw->builder, tn_strdup(rw->model->arena, op), "", inputs, count);
    rw->builder.status = tn_put_attrs(node, attrs);
    return tn_build_end(&rw->builder, node, 1);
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
    if (!inputs[0] || rw->builder.status != TN_OK)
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
