/* Building graphs, and looking at them. */
#include "fixture.h"

tn_model *tn_test_parse(void **state, const char *text)
{
    tn_model *model = NULL;
    tn_assert_ok(tn_model_parse(tn_test_context(state), text, &model));
    return model;
}

const char *tn_test_function(void **state, const char *name, const char *inputs,
                             const char *outputs, const char *attrs, const char *body)
{
    return tn_fixture_format(state, "function %s(%s) -> (%s) with (%s) {\n%s\n}", name, inputs,
                             outputs, attrs ? attrs : "", body);
}

tn_model *tn_test_graph(void **state, const char *const *functions, const char *nodes)
{
    const char *text = "tensorflow";
    for (; functions && *functions; functions++)
        text = tn_fixture_format(state, "%s\n%s", text, *functions);
    return tn_test_parse(state, tn_fixture_format(state, "%s\n%s", text, nodes));
}

static tn_value *value_named(const tn_model *model, const char *name)
{
    tn_value *value = NULL;
    tn_assert_ok(tn_graph_find_value(tn_model_graph(model), name, &value));
    return value;
}

tn_node *tn_test_node(const tn_model *model, const char *name)
{
    TN_EACH_NODE (node, tn_model_graph(model))
        if (tn_output_count(node) == 0 && strcmp(tn_node_name(node), name) == 0)
            return node;
    return tn_value_node(value_named(model, name));
}

tn_node *tn_test_add_node(void **state, tn_model *model, const char *name, const char *op,
                          const char *inputs, const char *attrs, const char *device)
{
    char *rest = tn_fixture_format(state, "%s", inputs ? inputs : "");
    size_t room = strlen(rest);
    tn_value **values = tn_fixture_alloc(state, room, sizeof(tn_value *));
    tn_node **controls = tn_fixture_alloc(state, room + 1, sizeof(tn_node *));
    tn_description *described = tn_fixture_alloc(state, room, sizeof *described);
    tn_node_spec spec = {name, op, attrs, .device = device, .inputs = described};
    int control_count = 0;
    for (char *input; (input = strsep(&rest, ", "));) {
        if (*input == '^') {
            controls[control_count++] = tn_test_node(model, input + 1);
        } else if (*input) {
            values[spec.input_count] = value_named(model, input);
            described[spec.input_count] =
                (tn_description){tn_value_dtype(values[spec.input_count]), TN_UNKNOWN_RANK};
            spec.input_count++;
        }
    }

    tn_node *node = NULL;
    tn_assert_ok(tn_graph_add_node(tn_model_graph(model), &spec, &node));
    for (int i = 0; i < spec.input_count; i++)
        tn_assert_ok(tn_node_connect(node, i, values[i]));
    for (int i = 0; i < control_count; i++)
        tn_assert_ok(tn_node_add_control(node, controls[i]));
    return node;
}

static int count_in(const tn_graph *graph, const char *op)
{
    int count = 0;
    TN_EACH_NODE (node, graph) {
        count += strcmp(tn_node_op(node), op) == 0;
        for (int i = 0; i < tn_node_body_count(node); i++)
            count += count_in(tn_node_body(node, i), op);
    }
    return count;
}

int tn_count_ops(const tn_model *model, const char *op)
{
    return count_in(tn_model_graph(model), op);
}

const char *tn_test_type_of(void **state, tn_model *model, const char *tensor)
{
    tn_assert_ok(tn_model_infer(model));
    const tn_value *value = value_named(model, tensor);
    const char *dtype = tn_dtype_short_name(tn_value_dtype(value));
    tn_shape shape = tn_value_shape(value);
    const char *dims = shape.rank < 0 ? "*" : "";
    for (int i = 0; i < shape.rank; i++)
        dims = tn_fixture_format(state, "%s%s%s", dims, i ? "," : "",
                                 tn_fixture_dim(state, shape.dims[i]));
    return tn_fixture_format(state, "%s[%s]", dtype ? dtype : "?", dims);
}
