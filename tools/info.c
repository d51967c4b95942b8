#include "command.h"

static const option_spec options[] = {
    {"cost", 0, FLAG,
     "Add multiply-adds, parameters and peak activation memory, by op and by node"},
    BOUNDARY_OPTIONS,
    {0},
};

static json_t *list_values(const char *title, const tn_graph *graph, int count,
                           tn_value *(*value_at)(const tn_graph *, int))
{
    json_t *types = json_object();
    say("%s:\n", title);
    for (int i = 0; i < count; i++) {
        const tn_value *value = value_at(graph, i);
        bool has_default =
            tn_is(tn_value_node(value), TN_INPUT) && tn_input(tn_value_node(value), 0);
        json_put(types, tn_value_name(value),
                 json_described(tn_value_dtype(value), tn_value_shape(value)));
        say("  %s  %s%s\n", printable(tn_value_name(value)),
            type_text(tn_value_dtype(value), tn_value_shape(value)),
            has_default ? ", with a default" : "");
    }
    return types;
}

static void print_census(const census *c)
{
    say("ops: %" PRId64 "\n", c->nodes);
    for (int i = 0; i < c->op_count; i++)
        say("  %-30s %6" PRId64 "%s\n", printable(c->ops[i].op), c->ops[i].count,
            c->ops[i].can_run ? "" : "  tenon cannot run it");
    say("constants: %" PRId64 "\nweights: %s\n", c->constants, size_text(c->weight_bytes));
}

static int describe(tn_context *context, const char *const *paths, json_t *answer)
{
    tn_model *model = load_structure(context, paths[0], false);
    if (infer_model(model) != TN_OK) /* A model that is broken is worth describing too. */
        warn("%s: %s", printable(paths[0]), printable(tn_error()));
    bool is_onnx = tn_model_format(model) == TN_ONNX;
    say(is_onnx ? "ONNX, opset %" PRId64 "\n" : "TensorFlow\n", tn_model_opset(model, ""));

    list_signatures(answer, model);
    const tn_graph *graph = tn_model_graph(model);
    census c = take_census(model, true);
    json_t *stuck = json_array();
    json_merge(answer, json_census(&c));
    json_put(answer, "format", json_text(is_onnx ? "onnx" : "tensorflow"));
    json_put(answer, "opset", is_onnx ? json_integer(tn_model_opset(model, "")) : json_null());
    json_put(answer, "inputs",
             list_values("inputs", graph, tn_graph_input_count(graph), tn_graph_input));
    json_put(answer, "outputs",
             list_values("outputs", graph, tn_graph_output_count(graph), tn_graph_output));
    for (int i = 0; i < c.op_count; i++)
        if (!c.ops[i].can_run)
            json_array_append_new(stuck, json_text(c.ops[i].op));
    json_put(answer, "cannot_run", stuck);
    print_census(&c);
    if (is_given("cost"))
        report_cost(answer, model);
    return 0;
}

const command info_command = {
    .name = "info",
    .arguments = "MODEL",
    .help = "Lists a model's inputs, outputs, ops and weights",
    .example = "tenon info model.onnx",
    .least_arguments = 1,
    .most_arguments = 1,
    .options = options,
    .run = describe,
};
