/* The ways in which users fill structs, in C and in C++: in full, in part, and from zero. */
#include <string.h>

#include <tenon/tenon.h>

static tn_match apply(tn_rewrite *rw, tn_node *node)
{
    TN_EACH_USE (use, tn_output(node, 0))
        if (tn_is(tn_use_node(use), TN_OUTPUT))
            return tn_decline(rw, "it is an output");
    const tn_argument arguments[] = {{"axis", tn_integer(0)}, {NULL}};
    return tn_replace(rw, node, tn_remake(rw, node, arguments, NULL, 0));
}

tn_status fill(tn_context *context, tn_model *model);

tn_status fill(tn_context *context, tn_model *model)
{
    static const tn_rule rules[] = {{"name", TN_SOFTMAX, apply, "help"}, {NULL}};
    static const tn_option_spec options[] = {{"name", "help"}, {NULL, NULL}};
    static const tn_pass_spec pass = {"name", "help", rules, NULL, NULL, options, NULL};
    TN_TRY(tn_register_pass(context, &pass));

    const tn_op_spec op = {"MyGate", TN_SIGMOID, "x: T", "y: T"};
    TN_TRY(tn_register_op(context, TN_ONNX, &op));

    const tn_description scalar = {TN_FLOAT32, 0, NULL, TN_ANY_LAYOUT};
    tn_value *input;
    TN_TRY(tn_graph_add_input(tn_model_graph(model), "x", &scalar, &input));

    tn_optimise_options settings;
    memset(&settings, 0, sizeof settings);
    return tn_optimise(model, &settings, NULL);
}
