#include "command.h"

static const char *why;

static struct poptOption options[] = {
    {"why", 0, POPT_ARG_STRING, &why, 0, "Trace what is unknown about a tensor to its cause",
     "TENSOR"},
    INCLUDE_OPTIONS(boundary_options, "The graph:"),
    {0},
};

/* An unknown rank spreads downstream, so its cause is the first node up the graph to have one. */
static const tn_node *rank_lost_at(const tn_node *node)
{
    for (int i = 0; i < tn_input_count(node) && !tn_is(node, TN_OPAQUE) && !tn_is(node, TN_MERGE);
         i++) {
        const tn_value *input = tn_input(node, i);
        if (input && tn_value_shape(input).rank < 0 && !tn_is(node, TN_INPUT) &&
            !tn_is(node, TN_NEXT_ITERATION)) {
            node = tn_value_node(input);
            i = -1;
        }
    }
    return node;
}

static const char *cause_at(const tn_node *node)
{
    if (tn_is(node, TN_OPAQUE))
        return "tenon does not know this op";
    if (tn_is(node, TN_INPUT))
        return "the file does not say; give it a --shape";
    return "it depends on values that are known only in a run";
}

/* `axis` is negative for the rank. */
static void blame(json_t *causes, int axis, const tn_node *node)
{
    json_array_append_new(causes, json_pack("{s:o, s:o, s:o, s:s}", "axis",
                                            axis < 0 ? json_null() : json_integer(axis), "node",
                                            json_text(tn_node_name(node)), "op",
                                            json_text(tn_node_op(node)), "cause", cause_at(node)));
    if (wants_json)
        return;
    if (axis < 0)
        printf("  the rank");
    else
        printf("  dim %d", axis);
    printf(" arises at '%s' (%s): %s\n", printable(tn_node_name(node)), printable(tn_node_op(node)),
           cause_at(node));
}

static void show(json_t *tensors, const tn_value *value)
{
    if (wants_json)
        json_put(tensors, tn_value_name(value),
                 json_described(tn_value_dtype(value), tn_value_shape(value)));
    else
        printf("%s  %s\n", printable(tn_value_name(value)),
               type_text(tn_value_dtype(value), tn_value_shape(value)));
}

static json_t *trace(const tn_value *value)
{
    json_t *causes = json_array();
    tn_shape shape = tn_value_shape(value);
    if (shape.rank < 0)
        blame(causes, -1, rank_lost_at(tn_value_node(value)));
    for (int i = 0; i < shape.rank; i++)
        if (tn_dim_lost_at(shape.dims[i]))
            blame(causes, i, tn_dim_lost_at(shape.dims[i]));
    if (!wants_json && json_array_size(causes) == 0)
        puts("  every dim follows from those of the inputs");
    return causes;
}

static int list_shapes(tn_context *context, const char *const *paths)
{
    tn_model *model = load_model(context, paths[0], false);
    check(tn_model_infer(model), paths[0]);
    tn_value *asked = NULL;
    if (why)
        check(tn_graph_find_value(tn_model_graph(model), why, &asked), paths[0]);

    json_t *tensors = json_object(), *answer = json_pack("{s:o}", "tensors", tensors);
    TN_EACH_NODE (node, tn_model_graph(model))
        for (int i = 0; i < tn_output_count(node); i++)
            if (asked ? tn_output(node, i) == asked : *tn_value_name(tn_output(node, i)))
                show(tensors, tn_output(node, i));
    if (asked)
        json_put(answer, "why", trace(asked));
    finish_json(answer);
    return 0;
}

const command shapes_command = {
    "shapes",
    "MODEL",
    "Prints each tensor's dtype and shape",
    "tenon shapes bert.onnx --shape ids=1,seq",
    1,
    1,
    options,
    list_shapes,
};
