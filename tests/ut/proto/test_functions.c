/* The function library in both formats. */
#include "files.h"
#include "graph/function.h"
#include "graph/text/text.h"

#define FLOAT_T "attr { key: 'T' value { type: DT_FLOAT } }"
#define BOUND_T "attr { key: 'T' value { placeholder: 'T' } }"
#define CALLER(op, rest)                                                                    \
    "node { name: 'x' op: 'Placeholder' attr { key: 'dtype' value { type: DT_FLOAT } } }\n" \
    "node { name: 'y' op: '" op "' input: 'x' " rest " }\n"
#define UNUSED "function { signature { name: 'Unused' } }"

/* `xs` is a whole list, and `top:idx:0` is an op's second output. */
#define POLYMORPHIC                                                                               \
    "function { signature { name: 'F' input_arg { name: 'xs' type_attr: 'T' number_attr: 'N' }"   \
    "    output_arg { name: 'i' type: DT_INT32 }"                                                 \
    "    attr { name: 'T' type: 'type' } attr { name: 'N' type: 'int' default_value { i: 2 } } }" \
    "  node_def { name: 'sum' op: 'AddN' input: 'xs' " BOUND_T                                    \
    "    attr { key: 'N' value { placeholder: 'N' } } }"                                          \
    "  node_def { name: 'top' op: 'Unique' input: 'sum:sum:0' " BOUND_T " }"                      \
    "  ret { key: 'i' value: 'top:idx:0' } }"

static const char polymorphic[] =
    CALLER("F", "input: 'x' " FLOAT_T) "library { " POLYMORPHIC UNUSED " }";

static tn_graph *body_of(const tn_model *model, const char *name)
{
    return tn_node_body(value_named(model->graph, name)->node, 0);
}

static void a_body_has_its_calls_attributes_and_list_arguments(void **state)
{
    tn_graph *body =
        body_of(files_read_encoded(*state, &tn_tf__graph__descriptor, polymorphic), "y");
    tn_node *sum = value_named(body, "sum")->node;
    tn_dtype dtype;
    assert_ok(tn_get_dtype(sum, "T", &dtype));
    assert_int_equal(dtype, TN_FLOAT32);
    assert_int_equal(tn_input_count(sum), 2);
    assert_ptr_equal(tn_input(sum, 1), tn_graph_input(body, 1));
    assert_ptr_equal(tn_graph_output(body, 0), value_named(body, "top:1"));
}

static void untouched_functions_are_written_as_they_were(void **state)
{
    files *f = *state;
    tn_model *model = files_read_encoded(f, &tn_tf__graph__descriptor, polymorphic);
    assert_written_as(f, model, polymorphic);
    assert_written_as(f, tn_model_copy(f->arena, model), polymorphic);
    model->omits_unused_functions = true;
    assert_written_as(f, model, CALLER("F", "input: 'x' " FLOAT_T) "library { " POLYMORPHIC " }");
}

static void an_edited_body_becomes_a_function_of_its_own(void **state)
{
    files *f = *state;
    tn_model *model = files_read_encoded(f, &tn_tf__graph__descriptor, polymorphic);
    tn_graph *body = body_of(model, "y");
    tn_node *sum = value_named(body, "sum")->node;
    tn_move_uses(tn_output(sum, 0), tn_input(sum, 1));
    tn_node_remove(sum);
    model->omits_unused_functions = true;
    assert_written_as(
        f, model,
        CALLER("F_1", "input: 'x'") "library { function { signature { name: 'F_1'"
                                    "    input_arg { name: 'xs/0' type: DT_FLOAT }"
                                    "    input_arg { name: 'xs/1' type: DT_FLOAT }"
                                    "    output_arg { name: 'output_0' type: DT_INT32 } }"
                                    "  node_def { name: 'top' op: 'Unique' input: 'xs/1' " FLOAT_T
                                    " }"
                                    "  ret { key: 'output_0' value: 'top:idx:0' } } }");
}

#define CALLING(returned, nodes)                                                           \
    CALLER("F", "")                                                                        \
    "library { function { signature { name: 'F' input_arg { name: 'a' type: DT_FLOAT }"    \
    "output_arg { name: 'b' type: DT_FLOAT } } " nodes " ret { key: 'b' value: '" returned \
    "' } } }"

static void the_outputs_of_an_unknown_op_are_placed_only_where_that_is_certain(void **state)
{
    const tn_schema *schema = &tn_tf__graph__descriptor;
    tn_model *model = files_read_encoded(
        *state, schema, CALLING("n:rest:0", "node_def { name: 'n' op: 'Odd' input: 'a' }"));
    assert_true(tn_graph_output(body_of(model, "y"), 0)->is_misplaced);
    model = files_read_encoded(
        *state, schema, CALLING("n:output:1", "node_def { name: 'n' op: 'Odd' input: 'a' }"));
    assert_false(tn_graph_output(body_of(model, "y"), 0)->is_misplaced);
    assert_int_equal(tn_graph_output(body_of(model, "y"), 0)->index, 1);
    model = files_read_encoded(*state, schema,
                               CALLING("n:v:0", "node_def { name: 'n' op: 'Svd' input: 'a' }"));
    assert_false(tn_graph_output(body_of(model, "y"), 0)->is_misplaced);
    assert_int_equal(tn_graph_output(body_of(model, "y"), 0)->index, 2);
}

static void a_broken_function_is_named(void **state)
{
    assert_fails(files_try_encoded(*state, &tn_tf__graph__descriptor, CALLING("n:y:0", "")),
                 TN_INVALID, "function 'F': output 'b': its input 'n:y:0' is not in the function");
}

static tn_status read_text(files *f, const char *text, tn_model **model)
{
    return tn_text_read_model(f->arena, f->ops, text, strlen(text), model);
}

static void calls_may_not_expand_without_bound(void **state)
{
    files *f = *state;
    tn_model *model;
    assert_ok(read_text(
        f, "tensorflow\nfunction F(x: float) -> (y: float) { y = Neg(x) }\ny = F(f32(1))", &model));
    model->library->instantiated_nodes = TN_MOST_INSTANTIATED_NODES;
    tn_graph *body = body_of(model, "y");
    assert_fails(tn_instantiate(body->owner, body->function, body->callee, &body), TN_INVALID,
                 "more nodes than the limit");
}

static const char *printed(files *f, const tn_model *model)
{
    tn_text text = {f->arena};
    assert_ok(tn_text_write_model(&text, model, (tn_print_options){0}));
    return tn_text_string(&text);
}

/* From the text form to a file, whose functions are then printed in place, and back. */
static void functions_pass_between_the_text_form_and_files(void **state)
{
    static const char *const cases[][3] = {
        {"m.pb", "Mul(",
         "tensorflow\n"
         "function Times(x: T) -> (y: T) with (k: tensor) {\n"
         "    k = Const(dtype=$T, value=$k); y = Mul(x, k) }\n"
         "x = input f32[2]; a = Times(x, k=f32(3))\n"
         "y = If(x, a, Tout=[f32], then_branch=@Times(T=f32, k=f32(5)),\n"
         "       else_branch={ b = input f32[*]; output b })"},
        {"m.onnx", "LeakyRelu(x, alpha=0.25)",
         "function local.Leak(x) -> (y) with (slope: float = 0.5) {\n"
         "    y = LeakyRelu(x, alpha=$slope) }\n"
         "x = input f32[2]; a = local.Leak(x); y = local.Leak(a, slope=0.25)"},
    };
    files *f = *state;
    for (int i = 0; i < TN_COUNT(cases); i++) {
        tn_model *model, *again;
        assert_ok(read_text(f, cases[i][2], &model));
        assert_ok(read_text(f, printed(f, model), &again));
        assert_string_equal(printed(f, again), printed(f, model));

        assert_ok(tn_write_model(model, files_path(f, cases[i][0])));
        const char *in_place = printed(f, files_read(f, cases[i][0]));
        assert_non_null(strstr(in_place, cases[i][1]));
        assert_ok(read_text(f, in_place, &again));
        assert_ok(tn_write_model(again, files_path(f, cases[i][0])));
        assert_non_null(strstr(printed(f, files_read(f, cases[i][0])), cases[i][1]));
    }
}

static void what_the_text_form_allows_is_refused_or_read_back(void **state)
{
    static const char *const cases[][2] = {
        {"tensorflow\n'a\\377' = input f32[]", "UTF-8"},
        {"tensorflow\ny = Odd('k\\377'=1)", "UTF-8"},
        {"tensorflow\n'^a' = input f32[]; y = Neg('^a')", "start with '^'"},
        {"tensorflow\nx = input f32[]; y = odd.Neg(x, x)", "no domain such as 'odd'"},
        {"y = tenon.structure.odd(); z = Neg(y)", "reserved"},
        {"tensorflow\n'a:1' = input f32[]; y = Neg('a:1:0')"},
        {"'' = input f32[]; y = Neg(f32(1))"},
    };
    files *f = *state;
    for (int i = 0; i < TN_COUNT(cases); i++) {
        tn_model *model;
        assert_ok(read_text(f, cases[i][0], &model));
        tn_status status = tn_write_model(model, files_path(f, "out"));
        if (cases[i][1])
            assert_fails(status, TN_INVALID, cases[i][1]);
        else
            assert_ok(status == TN_OK ? files_try(f, "out", &model) : status);
    }
}

#define ONNX_CALLER                                                                           \
    "ir_version: 10 opset_import { version: 17 } opset_import { domain: 'd' version: 1 }\n"   \
    "graph { input { name: 'x' } output { name: 'y' }\n"                                      \
    "  node { input: 'x' output: 'y' op_type: 'F' domain: 'd' overload: 'first' } }\n"        \
    "functions { name: 'F' domain: 'd' overload: 'first' input: 'a' input: 'low' output: 'b'" \
    "  node { input: 'a' input: 'low' output: 'b' op_type: 'Clip' } }\n"                      \
    "functions { name: 'F' domain: 'd' overload: 'second' input: 'a' output: 'b'"             \
    "  node { input: 'a' output: 'b' op_type: 'Neg' } }\n"

static void an_onnx_call_picks_its_overload_and_may_leave_out_inputs(void **state)
{
    static const char text[] = ONNX_CALLER "functions { name: 'Unused' domain: 'd' }";
    tn_model *model = files_read_encoded(*state, &tn_onnx__model__descriptor, text);
    const tn_node *clip = tn_graph_output(body_of(model, "y"), 0)->node;
    assert_string_equal(clip->op_name, "Clip");
    assert_null(tn_input(clip, 1));
    assert_written_as(*state, model, text);
    model->omits_unused_functions = true;
    assert_written_as(*state, model, ONNX_CALLER);
}

static void functions_that_only_training_or_other_functions_call_stay(void **state)
{
#define TRAINED                                                                                \
    ONNX_CALLER "training_info { algorithm { node { op_type: 'Step' domain: 'd' } } }"         \
                "functions { name: 'Inner' domain: 'd' node { op_type: 'Step' domain: 'd' } }" \
                "functions { name: 'Step' domain: 'd' node { op_type: 'Inner' domain: 'd' } }"
    tn_model *model = files_read_encoded(*state, &tn_onnx__model__descriptor,
                                         TRAINED "functions { name: 'Unused' domain: 'd' }");
    model->omits_unused_functions = true;
    assert_written_as(*state, model, TRAINED);
}

/* A stateful function that names no control outputs runs all that has effects. */
static void an_edited_function_keeps_its_effects(void **state)
{
#define EFFECTFUL(name, output, control, rest)                                                   \
    CALLER(name, "")                                                                             \
    "library { function { signature { name: '" name "' input_arg { name: 'a' type: DT_FLOAT }"   \
    "    output_arg { name: '" output "' type: DT_FLOAT } is_stateful: true " control " }"       \
    "  node_def { name: 'first' op: 'NoOp' } node_def { name: 'log' op: 'Odd' input: '^first' }" \
    "  ret { key: '" output "' value: 'a' } attr { key: '_noinline' value { b: true } } " rest   \
    " } }"
    static const char *const texts[] = {
        EFFECTFUL("F", "b", "", ""),
        EFFECTFUL("F", "b", "control_output: 'c'", "control_ret { key: 'c' value: 'log' }"),
    };
    for (int i = 0; i < TN_COUNT(texts); i++) {
        tn_model *model = files_read_encoded(*state, &tn_tf__graph__descriptor, texts[i]);
        body_of(model, "y")->is_edited = true;
        model->omits_unused_functions = true;
        assert_written_as(*state, model,
                          EFFECTFUL("F_1", "output_0", "control_output: 'control_0'",
                                    "control_ret { key: 'control_0' value: 'log' }"));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FILE_TEST(a_body_has_its_calls_attributes_and_list_arguments),
        FILE_TEST(untouched_functions_are_written_as_they_were),
        FILE_TEST(an_edited_body_becomes_a_function_of_its_own),
        FILE_TEST(the_outputs_of_an_unknown_op_are_placed_only_where_that_is_certain),
        FILE_TEST(a_broken_function_is_named),
        FILE_TEST(calls_may_not_expand_without_bound),
        FILE_TEST(functions_pass_between_the_text_form_and_files),
        FILE_TEST(what_the_text_form_allows_is_refused_or_read_back),
        FILE_TEST(an_onnx_call_picks_its_overload_and_may_leave_out_inputs),
        FILE_TEST(functions_that_only_training_or_other_functions_call_stay),
        FILE_TEST(an_edited_function_keeps_its_effects),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
