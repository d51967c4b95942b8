#include "invocation.h"

static const option_spec options[] = {
    {"why", 0, ONE_VALUE, "Trace what is unknown about a tensor to its cause", "TENSOR"},
    BOUNDARY_OPTIONS,
    {0},
};

/* `axis` is negative for the rank. */
static void explain(json_t *causes, const tn_value *value, int axis)
{
    tn_cause cause;
    check(tn_value_explain(value, axis, &cause), NULL);
    const tn_node *node = cause.node;
    const char *name = node ? tn_node_name(node) : NULL;
    if (node)
        json_array_append_new(causes, json_pack("{s:o, s:o, s:o, s:o}", "axis",
                                                axis < 0 ? json_null() : json_integer(axis), "node",
                                                json_text(name), "op", json_text(tn_node_op(node)),
                                                "cause", json_text(cause.reason)));
    if (!*cause.reason)
        return;
    if (axis < 0)
        say("  the rank");
    else
        say("  dim %d", axis);
    if (node)
        say(" arises at '%s' (%s)", printable(name), printable(tn_node_op(node)));
    say(": %s\n", printable(cause.reason));
}

static void show(json_t *tensors, const char *name, const tn_value *value)
{
    if (current->wants_answer)
        json_put(tensors, name, json_described(tn_value_dtype(value), tn_value_shape(value)));
    if (current->report)
        say("%s  %s\n", printable(name), type_text(tn_value_dtype(value), tn_value_shape(value)));
}

typedef struct listing {
    json_t *tensors;
    bool opens_calls;
    const char *wanted; /* Or NULL for all. */
    tn_value *found;
} listing;

/* TensorFlow 2 has all its layers within calls. They get the names that inlining would give. */
static void list_graph(listing *l, const tn_graph *graph, const char *prefix)
{
    TN_EACH_NODE (node, graph) {
        if (l->opens_calls && tn_is(node, TN_CALL) && tn_node_body_count(node) == 1)
            list_graph(l, tn_node_body(node, 0), formatted("%s%s/", prefix, tn_node_name(node)));
        for (int i = 0; i < tn_output_count(node) && !(*prefix && tn_is(node, TN_INPUT)); i++) {
            tn_value *value = tn_output(node, i);
            const char *name =
                *prefix ? formatted("%s%s", prefix, tn_value_name(value)) : tn_value_name(value);
            if (!l->wanted && *name)
                show(l->tensors, name, value);
            else if (l->wanted && *prefix && strcmp(name, l->wanted) == 0)
                show(l->tensors, name, l->found = value);
        }
    }
}

static json_t *trace(const tn_value *value)
{
    json_t *causes = json_array();
    int rank = tn_value_shape(value).rank;
    if (rank < 0)
        explain(causes, value, -1);
    for (int i = 0; i < rank; i++)
        explain(causes, value, i);
    if (json_array_size(causes) == 0)
        say("  every dim follows from those of the inputs\n");
    return causes;
}

static int list_shapes(tn_context *context, const char *const *paths, json_t *answer)
{
    tn_model *model = load_structure(context, paths[0], false);
    check(infer_model(model), paths[0]);
    const tn_graph *graph = tn_model_graph(model);
    const char *asked = given("why");
    listing l = {json_object(), tn_model_format(model) == TN_TENSORFLOW,
                 !asked || strchr(asked, ':') ? asked : formatted("%s:0", asked)};
    json_put(answer, "tensors", l.tensors);
    if (asked && tn_graph_find_value(graph, asked, &l.found) == TN_OK)
        show(l.tensors, tn_value_name(l.found), l.found);
    else
        list_graph(&l, graph, "");
    if (asked && !l.found)
        check(tn_graph_find_value(graph, asked, &l.found), paths[0]);
    if (asked)
        json_put(answer, "why", trace(l.found));
    return 0;
}

const command shapes_command = {
    .name = "shapes",
    .arguments = "MODEL",
    .help = "Prints each tensor's dtype and shape",
    .example = "tenon shapes bert.onnx --shape ids=1,seq",
    .least_arguments = 1,
    .most_arguments = 1,
    .options = options,
    .run = list_shapes,
};
