/* A variable that is only read is a constant. Wherever its handle went, its value now goes, so a
 * weight is stored once however many bodies use it. Only TensorFlow has variables. */
#include "graph/params/state.h"
#include "graph/ports.h"
#include "passes/library/aliases.h"
#include "passes/library/library.h"

typedef struct freezer {
    tn_alias_table aliases;
    tn_builder builder;
    tn_nodes removed;
} freezer;

/* TN_UNTYPED if the value is no handle or ref of a variable that is being frozen. */
static tn_dtype frozen_dtype(const freezer *f, const tn_value *value)
{
    const tn_aliases *set = tn_aliases_of(&f->aliases, value);
    return set && set->saved && !set->obstacle ? tn_dtype_attr(set->saved, "dtype") : TN_UNTYPED;
}

static tn_status refuse(const tn_node *variable, const tn_node *obstacle)
{
    if (obstacle == obstacle->graph->result)
        return tn_fail(TN_UNSUPPORTED, "the variable '%s' cannot be frozen: it is an output",
                       variable->name);
    return tn_fail(TN_UNSUPPORTED, "the variable '%s' cannot be frozen: '%s' (%s) %s it",
                   variable->name, obstacle->name, obstacle->op_name,
                   obstacle->kind == TN_VARIABLE_ASSIGN ? "writes to" : "may change or replace");
}

static tn_status find_saved(const freezer *f, bool keeps_written, const tn_node **saved)
{
    for (int i = 0; i < f->aliases.nodes.count; i++) {
        const tn_node *node = f->aliases.nodes.at[i];
        if (node->kind != TN_VARIABLE || !tn_own_attr(node, TN_INITIAL_VALUE))
            continue;
        const tn_aliases *set = tn_aliases_of(&f->aliases, node->outputs.at[0]);
        if (set->obstacle && !keeps_written)
            return refuse(node, set->obstacle);
        *saved = *saved || set->obstacle ? *saved : node;
    }
    return TN_OK;
}

static void put_port_dtype(tn_node *node, tn_port port, tn_dtype dtype)
{
    tn_attr attr = *tn_find_attr(node, port.arg->type_var);
    int64_t *dtypes = TN_DUP(tn_arena_of(node), int64_t, attr.ints, attr.count);
    dtypes[port.arg->is_type_list ? port.position : 0] = dtype;
    tn_put_attr(node, (tn_attr){attr.name, TN_ATTR_DTYPE, attr.is_list, attr.count, {dtypes}});
}

/* Branches, loops and the inputs of their bodies record the handle's shape. */
static void forget_shape(tn_node *node, int output)
{
    const tn_attr *old = tn_own_attr(node, node->kind == TN_INPUT ? "shape" : "output_shapes");
    if (!old || old->kind != TN_ATTR_SHAPE || output >= old->count)
        return;
    tn_shape *shapes = TN_DUP(tn_arena_of(node), tn_shape, old->shapes, old->count);
    shapes[output] = tn_unknown_shape();
    tn_put_attr(node, (tn_attr){old->name, TN_ATTR_SHAPE, old->is_list, old->count, {shapes}});
}

/* RefSwitch becomes Switch, and so on. */
static void take_values(tn_node *node)
{
    tn_model *model = node->graph->model;
    node->op_name += strlen("Ref");
    node->op = tn_ops_find(model->ops, model->dialect->format, "", node->op_name, 0);
    node->graph->is_edited = true;
}

static void retype_route(const freezer *f, tn_node *node)
{
    bool is_affected = false;
    for (int i = 0; i < node->inputs.count; i++) {
        tn_port port = tn_port_at(node, &node->op->inputs, i);
        bool is_handle = tn_without_ref(tn_port_dtype(node, port, NULL)) == TN_RESOURCE;
        if (is_handle && frozen_dtype(f, tn_input(node, i)))
            put_port_dtype(node, port, frozen_dtype(f, tn_input(node, i)));
    }
    for (int i = 0; i < node->outputs.count; i++) {
        tn_value *output = node->outputs.at[i];
        if (!frozen_dtype(f, output))
            continue;
        is_affected = true;
        put_port_dtype(node, tn_port_at(node, &node->op->outputs, i), frozen_dtype(f, output));
        forget_shape(node, i);
        output->declared = NULL;
        output->desc = (tn_desc){frozen_dtype(f, output), .shape = tn_unknown_shape()};
    }
    tn_node_remove_attr(node, "_read_only_resource_inputs");
    if (is_affected)
        tn_node_remove_attr(node, "_output_shapes");
    if (is_affected && node->op->outputs.at[0].is_ref)
        take_values(node);
}

static tn_value *add_node(freezer *f, const char *op, tn_value *const *inputs, int count)
{
    return tn_build_end(&f->builder, tn_build_start(&f->builder, op, "", inputs, count), 1);
}

/* It waits for `value`, so that it is in the same branch or loop. */
static tn_value *constant_after(freezer *f, tn_value *value, tn_dtype dtype, int64_t number)
{
    tn_value *anchor = add_node(f, "Identity", &value, 1),
             *constant = tn_build_ints(&f->builder, dtype, tn_scalar_shape(), &number);
    if (anchor && constant)
        tn_node_push_control(constant->node, anchor->node);
    return constant;
}

static tn_value *plain_read(freezer *f, const tn_node *node)
{
    tn_value *value = tn_input(node, 0), *indices = tn_input(node, 1);
    if (node->kind == TN_VARIABLE_QUERY)
        return constant_after(f, value, TN_BOOL, true);
    if (tn_streq(node->op_name, "ReadVariableOp"))
        return add_node(f, "Identity", &value, 1);
    if (tn_streq(node->op_name, "ResourceGatherNd"))
        return add_node(f, "GatherNd", TN_INPUTS(value, indices));

    tn_node *made;
    if (indices) {
        int64_t axis = tn_int(node, "batch_dims");
        tn_value *operands[] = {value, indices, constant_after(f, value, TN_INT32, axis)};
        made = tn_build_start(&f->builder, "GatherV2", "", operands, TN_COUNT(operands));
        if (axis) /* Older releases lack the attribute. */
            tn_put_int(made, "batch_dims", axis);
        tn_put_dtype(made, "Taxis", TN_INT32);
    } else {
        made = tn_build_start(&f->builder, "Shape", "", &value, 1);
        tn_put_dtype(made, "out_type", tn_dtype_attr(node, "out_type"));
    }
    return tn_build_end(&f->builder, made, 1);
}

/* The new node takes the old one's name, so it has the same edges in the file. */
static void swap_in(freezer *f, tn_node *old, tn_value *fresh)
{
    tn_value *output = old->outputs.at[0];
    for (int i = 0; i < old->controls.count; i++)
        tn_node_push_control(fresh->node, old->controls.at[i]->value->node);
    if (old->done)
        tn_move_uses(old->done, tn_node_done(fresh->node));
    fresh->desc = output->desc;
    tn_move_uses(output, fresh);
    tn_take_name(fresh, output);
    tn_node_remove(old);
    TN_PUSH(f->aliases.arena, f->removed, old);
}

static tn_status replace(freezer *f, tn_node *node)
{
    f->builder.graph = node->graph;
    f->builder.like = node;
    tn_value *fresh =
        node->kind == TN_VARIABLE
            ? tn_build_const(&f->builder, tn_own_attr(node, TN_INITIAL_VALUE)->tensors[0])
            : plain_read(f, node);
    TN_TRY(f->builder.status);
    if (node->kind == TN_VARIABLE)
        node->outputs.at[0]->desc.dtype = tn_dtype_attr(node, "dtype");
    swap_in(f, node, fresh);
    return TN_OK;
}

static tn_status freeze_all(freezer *f)
{
    tn_nodes variables = {0}, reads = {0};
    for (int i = 0; i < f->aliases.nodes.count; i++) {
        tn_node *node = f->aliases.nodes.at[i];
        bool is_read = node->kind == TN_VARIABLE_READ || node->kind == TN_VARIABLE_QUERY;
        if (node->kind == TN_VARIABLE && frozen_dtype(f, node->outputs.at[0]))
            TN_PUSH(f->aliases.arena, variables, node);
        else if (is_read && frozen_dtype(f, tn_input(node, 0)))
            TN_PUSH(f->aliases.arena, reads, node);
        else if (!is_read && node->op && node->kind != TN_VARIABLE)
            retype_route(f, node);
    }
    for (int i = 0; i < variables.count; i++)
        TN_TRY(replace(f, variables.at[i]));
    for (int i = 0; i < reads.count; i++)
        TN_TRY(replace(f, reads.at[i]));
    return TN_OK;
}

/* It is one patch, since a graph with some of a handle's edges retyped means nothing. */
static tn_status freeze(tn_rewrite *rw, tn_graph *graph)
{
    if (graph->owner || tn_is_stopped(rw) || !rw->model->dialect->has_refs ||
        !(tn_may_have(graph, TN_VARIABLE) || graph->may_have_bodies))
        return TN_OK;
    freezer f = {tn_find_aliases(rw->scratch, graph), {.scratch = rw->scratch}};
    const tn_node *saved = NULL;
    TN_TRY(find_saved(&f, tn_option(rw, "keep-written") || rw->model->stays_signature, &saved));
    if (!saved)
        return TN_OK;
    TN_TRY(freeze_all(&f));
    TN_TRY(tn_infer_graph(rw->inference, graph));
    tn_record_patch(rw, saved, f.removed, f.builder.made);
    return TN_OK;
}

const tn_pass_spec tn_freeze_pass = {
    "freeze", "Turns the variables of a SavedModel into constants", .run = freeze,
    .options = (const tn_option_spec[]){
        {"keep-written", "Leaves a variable that may be written, instead of refusing the model"},
        {0},
    }};
