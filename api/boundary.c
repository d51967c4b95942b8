/* Changing where a graph starts and ends. */
#include <ctype.h>

#include "api/context.h"
#include "exec/inputs.h"
#include "graph/ports.h"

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
            outlets[i].origin = tn_graph_output(graph, k) == values[i] ? graph->outlets.at[k].origin
                                                                       : outlets[i].origin;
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

/* Puts a new source in the place of a value, under its name. */
static void supplant(tn_value *old, tn_value *source)
{
    tn_node *node = old->node;
    tn_node_move_before(source->node, node);
    tn_move_uses(old, source);
    if (node->done && node->outputs.count == 1)
        tn_move_uses(node->done, tn_node_done(source->node));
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

static tn_status cut_at(tn_model *model, const char *name)
{
    tn_value *value, *input;
    TN_TRY(find_output(model->graph, name, &value));
    if (value->node->kind == TN_INPUT)
        return TN_OK;
    if (model->dialect->names_nodes && value->index != 0)
        return tn_fail(TN_UNSUPPORTED, "a Placeholder cannot be called '%s'; cut at a first output",
                       name);
    for (int i = 1; model->dialect->names_nodes && i < value->node->outputs.count; i++)
        if (value->node->outputs.at[i]->output_count > 0)
            return tn_fail(TN_UNSUPPORTED,
                           "a Placeholder cannot take the name '%s', which the output '%s' needs",
                           value->node->name, value->node->outputs.at[i]->name);
    tn_dtype dtype = dtype_at_cut(value);
    if (!dtype)
        return tn_fail(TN_UNSUPPORTED, "the dtype of '%s' is not known", name);

    tn_shape shape = tn_shape_copy(model->arena, value->desc.shape);
    for (int i = 0; i < shape.rank; i++) { /* An input's dim is a number or a bare symbol. */
        const tn_expr *expr = tn_expr_of(shape.dims[i]);
        if (expr && (expr->form != TN_FORM_SYMBOL || expr->inner_symbol))
            ((tn_dim *)shape.dims)[i] = TN_UNKNOWN;
    }
    TN_TRY(tn_add_input(model->graph, tn_unused_name(model->graph, tn_value_stem(value)), dtype,
                        shape, &input));
    supplant(value, input);
    return TN_OK;
}

static tn_status cut(tn_model *model, const char *const *names, int count)
{
    tn_status status = tn_model_infer(model); /* What fails may be just what is being cut off. */
    if (status != TN_INFERSHAPE_FAILED)
        TN_TRY(status);
    for (int i = 0; i < count; i++)
        TN_TRY(cut_at(model, names[i]));
    return TN_OK;
}

tn_status tn_model_set_inputs(tn_model *model, const char *const *names, int count)
{
    TN_GUARDED(cut(model, names, count));
}

static tn_status end_list(tn_scanner *s, bool bracketed)
{
    TN_TRY(bracketed ? tn_scan_expect(s, "]") : TN_OK);
    return tn_scan_done(s) ? TN_OK
                           : tn_scan_fail(s, bracketed ? "expected the end" : "expected a comma");
}

static tn_status scan_dim(tn_scanner *s, tn_model *model, tn_dim *dim)
{
    *dim = TN_UNKNOWN;
    if (tn_scan_accept(s, "?") || tn_scan_accept(s, "-1") || tn_scan_accept(s, "None"))
        return TN_OK;
    if (isdigit((unsigned char)tn_scan_peek(s))) {
        TN_TRY(tn_scan_integer(s, dim));
        return *dim <= TN_LARGEST_SIZE
                   ? TN_OK
                   : tn_fail(TN_INVALID, "the size %" PRId64 " is too large", *dim);
    }
    const char *name;
    TN_TRY(tn_scan_word(s, &name));
    *dim = tn_dim_named(model->dims, name);
    return TN_OK;
}

/* Inference then refuses a graph that ties one of these down again. */
static void note_freed(tn_dim_table *table, tn_shape old, tn_shape fresh)
{
    for (int i = 0; old.rank == fresh.rank && i < old.rank; i++)
        if (old.dims[i] > 0 && old.dims[i] <= TN_LARGEST_SIZE && tn_expr_of(fresh.dims[i]))
            TN_PUSH(table->arena, table->freed, (tn_freed){fresh.dims[i], old.dims[i]});
}

static tn_status parse_dims(tn_model *model, const char *text, tn_dim *dims, int *rank)
{
    tn_scanner s = tn_scanner_of(model->arena, text);
    bool bracketed = tn_scan_accept(&s, "[");
    bool is_scalar = tn_scan_done(&s) || tn_scan_peek(&s) == ']';
    for (*rank = 0; !is_scalar && (*rank == 0 || tn_scan_accept(&s, ",")); ++*rank) {
        if (*rank == TN_MAX_RANK)
            return tn_fail(TN_INVALID, "it has more than %d dims", TN_MAX_RANK);
        TN_TRY(scan_dim(&s, model, &dims[*rank]));
    }
    return end_list(&s, bracketed);
}

static tn_status set_shape(tn_model *model, const char *name, const char *text)
{
    tn_value *input;
    TN_TRY(tn_find_input(model->graph, name, &input));
    tn_dim dims[TN_MAX_RANK];
    tn_shape shape = {0, dims};
    TN_TRY_AT(parse_dims(model, text, dims, &shape.rank), "the shape of '%s'", name);
    shape = tn_shape_copy(model->arena, shape);
    tn_shape old = tn_find_attr(input->node, "shape")->shapes[0];
    tn_put_attr(input->node, tn_attr_of(model->arena, "shape", TN_ATTR_SHAPE, &shape));
    model->shapes_stale = true;
    TN_TRY(tn_check_node(input->node));
    note_freed(model->dims, old, tn_find_attr(input->node, "shape")->shapes[0]);
    return TN_OK;
}

tn_status tn_model_set_shape(tn_model *model, const char *input, const char *dims)
{
    TN_GUARDED(set_shape(model, input, dims));
}

/* Appends one element of that dtype. */
static tn_status scan_element(tn_scanner *s, tn_dtype dtype, tn_text *elements)
{
    double real = 0;
    int64_t integer = tn_scan_accept(s, "true") || tn_scan_accept(s, "True");
    bool is_real = !tn_dtype_in(dtype, TN_INTEGERS | TN_ONLY(TN_BOOL));
    if (integer || tn_scan_accept(s, "false") || tn_scan_accept(s, "False"))
        real = (double)integer;
    else
        TN_TRY(is_real ? tn_scan_real(s, &real) : tn_scan_integer(s, &integer));

    double element[2];
    int64_t kept = integer;
    tn_convert(dtype, element, is_real ? TN_FLOAT64 : TN_INT64, is_real ? (void *)&real : &integer,
               1);
    tn_convert(TN_INT64, &kept, dtype, element, !is_real);
    tn_text_bytes(elements, element, tn_dtype_size(dtype));
    return kept == integer
               ? TN_OK
               : tn_fail(TN_INVALID, "%" PRId64 " is no %s", integer, tn_dtype_label(dtype));
}

/* One element fills a known shape; otherwise the elements decide the dim that is not known. */
static tn_status parse_constant(tn_arena *arena, tn_dtype dtype, tn_shape shape, const char *text,
                                const tn_tensor **constant)
{
    tn_text elements = {arena};
    tn_scanner s = tn_scanner_of(arena, text);
    bool bracketed = tn_scan_accept(&s, "[");
    int64_t count = 0, needed;
    for (; count == 0 || tn_scan_accept(&s, ","); count++)
        TN_TRY(scan_element(&s, dtype, &elements));
    TN_TRY(end_list(&s, bracketed));

    if (!tn_shape_is_concrete(shape) && shape.rank > 1)
        return tn_fail(TN_INVALID, "its shape is not fixed; give it one first");
    if (!tn_shape_is_concrete(shape))
        shape = (tn_shape){shape.rank == 1 || count > 1 || bracketed, &count};
    TN_TRY(tn_count_elements(dtype, shape, &needed));
    if (count != needed && count != 1)
        return tn_fail(TN_INVALID, "it has %" PRId64 " elements, not %" PRId64, needed, count);
    tn_tensor *tensor = tn_tensor_header(arena, dtype, shape);
    tensor->stored.elements = elements.data;
    tensor->stored.count = tn_min(count, needed);
    *constant = tensor;
    return TN_OK;
}

static tn_status set_constant(tn_model *model, const char *name, const char *text)
{
    tn_value *input, *constant;
    const tn_tensor *tensor = NULL;
    TN_TRY(tn_find_input(model->graph, name, &input));
    tn_dtype dtype = tn_dtype_attr(input->node, "dtype");
    if (!tn_dtype_in(dtype, TN_NUMBERS))
        return tn_fail(TN_UNSUPPORTED, "the input '%s' is %s, and cannot be given in text", name,
                       tn_dtype_label(dtype));
    TN_TRY_AT(parse_constant(model->arena, dtype, tn_find_attr(input->node, "shape")->shapes[0],
                             text, &tensor),
              "the value of '%s'", name);
    TN_TRY(tn_add_const(model->graph, tn_unused_name(model->graph, tn_value_stem(input)), tensor,
                        &constant));

    tn_value *fallback = tn_input(input->node, 0);
    supplant(input, constant);
    if (fallback && tn_node_use_count(fallback->node) == 0)
        tn_node_remove(fallback->node);
    return TN_OK;
}

tn_status tn_model_set_constant(tn_model *model, const char *input, const char *value)
{
    TN_GUARDED(set_constant(model, input, value));
}
