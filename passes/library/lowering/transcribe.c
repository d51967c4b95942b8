/* From one version of an op to another, as far as their signatures tell. */
#include <strings.h>

#include "graph/schema.h"
#include "passes/library/lowering/lowering.h"

tn_node *tn_draft(tn_rewrite *rw, const tn_node *node)
{
    return tn_build_start_copy(&rw->builder, node);
}

void tn_set_operand(tn_node *draft, int index, tn_value *value)
{
    while (draft->inputs.count <= index)
        tn_node_push_input(draft, NULL);
    tn_use_set(draft->inputs.at[index], value);
}

typedef struct transcript {
    tn_rewrite *rw;
    const tn_node *draft;
    tn_node *node;
    const tn_op *schema;
} transcript;

/* The input of the new row that stands for an attribute or an input of the old. */
static int find_input(const tn_op *op, const char *name)
{
    for (int i = 0; i < op->inputs.count; i++)
        if (strcasecmp(op->inputs.at[i].name, name) == 0)
            return i;
    return tn_streq(name, "value") ? tn_find_arg(&op->inputs, "constant_value") : TN_NO_PORT;
}

static const tn_attr_def *find_attr(const transcript *t, int input)
{
    for (int i = 0; i < t->node->op->attrs.count; i++)
        if (find_input(t->draft->op, t->node->op->attrs.at[i].value.name) == input)
            return &t->node->op->attrs.at[i];
    return NULL;
}

/* A float goes with the first operand, unless the input has a dtype of its own. */
static tn_value *attr_as_input(const transcript *t, const tn_attr *attr, const tn_arg *arg)
{
    bool is_float = attr->kind == TN_ATTR_FLOAT;
    tn_dtype given = is_float ? TN_FLOAT32 : TN_INT64;
    bool is_data = arg->type_var && tn_streq(arg->type_var, t->node->op->inputs.at[0].type_var);
    tn_dtype dtype = is_data ? tn_value_dtype(tn_input(t->draft, 0)) : given;
    if (!dtype)
        return tn_give_up(t->rw, "its dtype is not known");
    tn_shape shape = {attr->is_list || t->node->kind == TN_TOP_K, (tn_dim[]){attr->count}};
    return tn_build_const(&t->rw->builder,
                          tn_tensor_from(t->rw->model->arena, dtype, shape, given, attr->items));
}

static tn_status input_as_attr(const transcript *t, int index, const tn_attr_def *def)
{
    const tn_tensor *given = tn_constant_input(t->draft, index);
    tn_attr attr = def->value;
    if (!given || (!attr.is_list && given->count != 1) || given->count > INT32_MAX)
        return tn_fail(TN_UNSUPPORTED, "its input '%s' is not a constant",
                       t->draft->op->inputs.at[index].name);
    bool is_float = attr.kind == TN_ATTR_FLOAT;
    attr.count = (int)given->count;
    attr.items = tn_tensor_converted(t->rw->model->arena, given, is_float ? TN_FLOAT32 : TN_INT64);
    for (int i = 0; is_float && i < attr.count; i++)
        if (attr.floats[i] != tn_tensor_real(given, i))
            return tn_fail(TN_UNSUPPORTED, "an attribute would round its input '%s'", attr.name);
    if (attr.count > 0 || !def->optional)
        tn_put_attr(t->node, attr);
    return TN_OK;
}

static tn_status move_inputs(const transcript *t)
{
    const tn_args *old = &t->draft->op->inputs, *fresh = &t->node->op->inputs;
    for (int i = 0; i < t->draft->inputs.count; i++) {
        tn_value *input = tn_input(t->draft, i);
        if (!input)
            continue;
        const tn_arg *arg = &old->at[tn_min(i, old->count - 1)];
        int place = arg->variadic              ? i + fresh->count - old->count
                    : i == 0 && !arg->optional ? 0
                                               : find_input(t->node->op, arg->name);
        if (place != TN_NO_PORT && (place < t->schema->inputs.count || arg->variadic))
            tn_set_operand(t->node, place, input);
        else if (find_attr(t, i))
            TN_TRY(input_as_attr(t, i, find_attr(t, i)));
        else
            return tn_fail(TN_UNSUPPORTED, "the opset has no place for its input '%s'", arg->name);
    }
    return TN_OK;
}

static tn_status move_attrs(const transcript *t)
{
    for (int i = 0; i < t->draft->attrs.count; i++) {
        const tn_attr *attr = &t->draft->attrs.at[i];
        const tn_attr_def *old = tn_find_attr_def(t->draft->op, attr->name);
        int place = find_input(t->node->op, attr->name);
        if (*attr->name == '_' || tn_find_attr_def(t->schema, attr->name))
            tn_put_attr(t->node, *attr);
        else if (place != TN_NO_PORT && attr->count > 0)
            tn_set_operand(t->node, place, attr_as_input(t, attr, &t->node->op->inputs.at[place]));
        else if (attr->count > 0 && !(old && old->has_default && tn_attr_equal(attr, &old->value)))
            return tn_fail(TN_UNSUPPORTED, "the opset has no place for its attribute '%s'",
                           attr->name);
    }
    return t->rw->builder.status;
}

/* Before opset 11 these count from the first axis alone. */
static void count_from_first(const transcript *t)
{
    static const char *const names[] = {"axis", "axes"};
    bool adds_axes = t->node->kind == TN_UNSQUEEZE || t->node->kind == TN_ONE_HOT;
    int rank = tn_rank_of(adds_axes ? tn_output(t->rw->node, 0) : tn_input(t->node, 0));
    for (int i = 0; rank >= 0 && i < TN_COUNT(names); i++) {
        const tn_attr *attr = tn_own_attr(t->node, names[i]);
        if (!attr)
            continue;
        int64_t *axes = TN_DUP(t->rw->model->arena, int64_t, attr->ints, attr->count);
        for (int k = 0; k < attr->count; k++)
            axes[k] += axes[k] < 0 ? rank : 0;
        tn_put_attr(t->node,
                    (tn_attr){attr->name, TN_ATTR_INT, attr->is_list, attr->count, {axes}});
    }
}

/* Those that are left out stay so, and unused ones go if the op has no place for them. */
static tn_status end_with_outputs(const transcript *t)
{
    const tn_values *old = &t->rw->node->outputs;
    int count = old->count;
    while (count > t->schema->outputs.count && !TN_LAST(t->schema->outputs).variadic &&
           old->at[count - 1]->use_count == 0)
        count--;
    tn_build_end(&t->rw->builder, t->node, count);
    for (int i = 0; i < t->node->outputs.count; i++) {
        t->node->inferred &= *old->at[i]->name != 0;
        t->node->outputs.at[i]->name = *old->at[i]->name ? t->node->outputs.at[i]->name : "";
        t->node->outputs.at[i]->origin = old->at[i]->origin;
    }
    return t->rw->builder.status;
}

static tn_status transcribe(transcript *t, const char *op)
{
    enum { WITH_NEGATIVE_AXES = 11 };
    tn_rewrite *rw = t->rw;
    t->node = tn_build_start(&rw->builder, op, "", NULL, 0);
    t->node->origin = t->draft->origin;
    const tn_schema *schema = tn_schema_of(t->node);
    if (!t->node->op || !schema)
        return tn_fail(TN_UNSUPPORTED, "the opset has no %s", op);
    t->schema = &schema->signature;
    TN_TRY(move_inputs(t));
    TN_TRY(move_attrs(t));
    for (int i = 0; i < t->draft->captures.count; i++)
        tn_node_push_capture(t->node, t->draft->captures.at[i]->value);
    t->node->may_have_bodies = t->draft->may_have_bodies;
    for (int i = 0; i < tn_node_body_count(t->node); i++)
        tn_node_body(t->node, i)->owner = t->node;
    if (tn_opset_of(rw) < WITH_NEGATIVE_AXES)
        count_from_first(t);
    return end_with_outputs(t);
}

tn_node *tn_transcribe(tn_rewrite *rw, const tn_node *draft, const char *op)
{
    transcript t = {rw, draft};
    if (rw->builder.status == TN_OK)
        rw->builder.status = transcribe(&t, op);
    return rw->builder.status == TN_OK ? t.node : NULL;
}

tn_match tn_replace_first(tn_rewrite *rw, tn_node *node, tn_value *const *values, int count)
{
    tn_value **all = TN_ARRAY(rw->scratch, tn_value *, node->outputs.count);
    for (int i = 0; i < tn_min(count, node->outputs.count); i++) {
        const tn_value *old = tn_output(node, i);
        bool differs =
            values[i] && old->use_count > 0 && tn_value_dtype(old) && tn_value_dtype(values[i]);
        all[i] = differs ? tn_emit_cast(rw, values[i], tn_value_dtype(old)) : values[i];
    }
    return tn_replace_all(rw, node, all);
}

/* A draft that is no better than the node is no match, since the reason is known already. */
tn_match tn_replace_by_draft(tn_rewrite *rw, tn_node *node, const tn_node *draft)
{
    const tn_node *made = tn_transcribe(rw, draft, draft->op_name);
    if (!made)
        return tn_decline(rw, "%s", tn_error());
    tn_status (*check)(const tn_node *) = rw->ascends ? tn_check_from_earlier : tn_check_from_later;
    return check(made) == TN_OK ? tn_replace_first(rw, node, made->outputs.at, made->outputs.count)
                                : TN_NO_MATCH;
}
