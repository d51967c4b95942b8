/* Changing where a graph starts and ends. */
#include "api/context.h"
#include "api/cut.h"
#include "api/literals.h"
#include "graph/inputs.h"
#include "graph/ports.h"
#include "verify/inputs.h"

/* The outputs of an opaque GraphDef node are known only as far as something refers to them. */
static tn_status find_output(tn_graph *graph, const char *name, tn_value **value)
{
    int index;
    tn_node *node = tn_lookup_node(graph, name, tn_split_port(name, &index));
    while (node && !node->op && index < TN_MAX_OUTPUTS && node->outputs.count <= index)
        tn_node_push_output(node, "");
    if (node && node->outputs.count == 0 && tn_streq(node->name, name)) {
        *value = tn_node_done(node);
        return TN_OK;
    }
    return tn_graph_find_value(graph, name, value);
}

static tn_status set_outputs(tn_model *model, const char *const *names, int count)
{
    tn_graph *graph = model->graph;
    tn_value **values = TN_ARRAY(model->arena, tn_value *, count);
    tn_outlet *outlets = TN_ARRAY(model->arena, tn_outlet, count);
    for (int i = 0; i < count; i++) {
        TN_TRY(find_output(graph, names[i], &values[i]));
        outlets[i].label = tn_strdup(model->arena, names[i]);
        for (int k = 0; k < graph->outlets.count && values[i]->output_count > 0; k++)
            if (tn_graph_output(graph, k) == values[i])
                outlets[i].origin = graph->outlets.at[k].origin;
    }
    tn_graph_clear_outputs(graph);
    for (int i = 0; i < count; i++) {
        if (values[i]->index < 0)
            tn_node_push_control(graph->result, values[i]->node);
        else
            tn_graph_push_output(graph, values[i], outlets[i]);
    }
    return TN_OK;
}

tn_status tn_model_set_outputs(tn_model *model, const char *const *names, int count)
{
    TN_GUARDED(set_outputs(model, names, count));
}

/* Puts a new source in the place of a value. */
static void supplant(tn_value *old, tn_value *source, bool takes_its_name)
{
    tn_node *node = old->node;
    tn_node_move_before(source->node, node);
    tn_move_uses(old, source);
    if (node->done && node->outputs.count == 1)
        tn_move_uses(node->done, tn_node_done(source->node));
    if (takes_its_name)
        tn_swap_names(old, source);
    if (tn_node_use_count(node) == 0)
        tn_node_remove(node);
}

/* What inference could not tell, a consumer's signature or the usual attribute may. */
static tn_dtype dtype_at_cut(const tn_value *value)
{
    tn_dtype dtype = tn_value_dtype(value);
    TN_EACH_USE (use, value)
        for (int i = 0; use->user->op && !dtype && i < use->user->inputs.count; i++)
            if (use->user->inputs.at[i] == use)
                dtype = tn_without_ref(tn_port_dtype(
                    use->user, tn_port_at(use->user, &use->user->op->inputs, i), NULL));
    if (!dtype && tn_has_attr(value->node, "dtype"))
        tn_get_dtype(value->node, "dtype", &dtype);
    return dtype;
}

/* Where nodes have the names, only a first output's can pass on, if no output needs the node's. */
static bool takes_name(const tn_value *value)
{
    bool takes = value->index == 0;
    for (int i = 1; i < value->node->outputs.count; i++)
        takes &= value->node->outputs.at[i]->output_count == 0;
    return takes || !value->node->graph->model->dialect->names_nodes;
}

static tn_status cut_at(tn_model *model, const char *name, tn_value **input)
{
    TN_TRY(find_output(model->graph, name, input));
    tn_value *value = *input;
    if (value->node->kind == TN_INPUT)
        return TN_OK;
    bool keeps_name = takes_name(value);
    const char *stem = keeps_name ? tn_value_stem(value)
                                  : tn_format(model->arena, "%s" TN_CUT_OUTPUT "%d",
                                              value->node->name, value->index);
    if (!keeps_name && (value->output_count > 0 || tn_lookup_value(model->graph, stem)))
        return tn_fail(TN_UNSUPPORTED, "a Placeholder cannot be called '%s', and %s", name,
                       value->output_count > 0 ? "an output needs that name"
                                               : "the name that would stand for it is taken");
    tn_dtype dtype = dtype_at_cut(value);
    if (!dtype)
        return tn_fail(TN_UNSUPPORTED, "the dtype of '%s' is not known", name);

    tn_shape shape = tn_shape_copy(model->arena, value->desc.shape);
    for (int i = 0; i < shape.rank; i++) { /* An input's dim is a number or a bare symbol. */
        const tn_expr *expr = tn_expr_of(shape.dims[i]);
        if (expr && (expr->form != TN_FORM_SYMBOL || expr->inner_symbol))
            ((tn_dim *)shape.dims)[i] = TN_UNKNOWN;
    }
    TN_TRY(tn_add_input(model->graph, tn_unused_name(model->graph, stem), dtype, shape, input));
    supplant(value, *input, keeps_name);
    return TN_OK;
}

static tn_status cut(tn_model *model, const char *const *names, int count)
{
    tn_status status = tn_model_infer(model); /* What fails may be just what is being cut off. */
    if (status != TN_INFERSHAPE_FAILED)
        TN_TRY(status);
    tn_graph *graph = model->graph;
    int node_ids = graph->node_ids;
    tn_nodes named = {0};
    for (int i = 0; i < 2 * count;
         i++) { /* First outputs come last, as they take the node's name. */
        int index;
        tn_value *input;
        tn_split_port(names[i % count], &index);
        if ((index == 0 || !model->dialect->names_nodes) != (i >= count))
            continue;
        TN_TRY(cut_at(model, names[i % count], &input));
        TN_PUSH(model->arena, named, input->node);
    }
    if (graph->node_ids > node_ids && tn_edge_count(graph->result) > 0)
        tn_cut_off(model->arena, graph, named);
    return TN_OK;
}

tn_status tn_model_set_inputs(tn_model *model, const char *const *names, int count)
{
    TN_GUARDED(cut(model, names, count));
}

static tn_status freeze(tn_value *input, const tn_tensor *tensor)
{
    tn_graph *graph = input->node->graph;
    tn_value *constant, *fallback = tn_input(input->node, 0);
    TN_TRY(tn_add_const(graph, tn_unused_name(graph, tn_value_stem(input)), tensor, &constant));
    supplant(input, constant, true);
    if (fallback && tn_node_use_count(fallback->node) == 0)
        tn_node_remove(fallback->node);
    return TN_OK;
}

static tn_status set_constant(tn_model *model, const char *name, const char *text)
{
    tn_value *input;
    const tn_tensor *tensor = NULL;
    TN_TRY(tn_find_input(model->graph, name, &input));
    tn_dtype dtype = tn_dtype_attr(input->node, "dtype");
    if (!tn_dtype_in(dtype, TN_NUMBERS))
        return tn_fail(TN_UNSUPPORTED, "the input '%s' is %s, and cannot be given in text", name,
                       tn_dtype_label(dtype));
    TN_TRY_AT(tn_parse_tensor_literal(model->arena, dtype,
                                      tn_find_attr(input->node, "shape")->shapes[0], text, &tensor),
              "the value of '%s'", name);
    return freeze(input, tensor);
}

tn_status tn_model_set_constant(tn_model *model, const char *input, const char *value)
{
    TN_GUARDED(set_constant(model, input, value));
}

static tn_status freeze_defaults(tn_model *model)
{
    tn_graph *graph = model->graph;
    tn_node **inputs = TN_DUP(model->arena, tn_node *, graph->inputs.at, graph->inputs.count);
    for (int i = graph->inputs.count - 1; i >= 0; i--) {
        tn_value *input = tn_output(inputs[i], 0), *fallback = tn_input(inputs[i], 0);
        if (!fallback || fallback->node->kind != TN_CONST)
            continue;
        const tn_tensor *tensor;
        TN_TRY(tn_get_tensor(fallback->node, "value", &tensor));
        TN_TRY(freeze(input, tensor));
    }
    return TN_OK;
}

tn_status tn_model_freeze_defaults(tn_model *model)
{
    TN_GUARDED(freeze_defaults(model));
}
