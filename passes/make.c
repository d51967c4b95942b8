/* The public ways for a rule to make nodes. Built-in rules also use the builder directly. */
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
