/* Op rows, building nodes and their attributes. A1 and the like are the required behaviours. */
#include "unit_arena.h"

#include "graph/dialect.h"
#include "graph/schema.h"

static void every_built_in_row_parses(void **state)
{
    tn_ops *ops = tn_ops_new(unit_arena);
    for (int format = 0; format < TN_FORMAT_COUNT; format++) {
        assert_true(ops->all[format].count > 50);
        for (int i = 0; i < ops->all[format].count; i++) {
            tn_op *op = ops->all[format].at[i];
            if (tn_parse_signature(unit_arena, op) != TN_OK)
                fail_msg("%s: %s", op->spec->name, tn_error());
        }
    }
}

static void every_schema_parses(void **state)
{
    for (tn_format_id format = 0; format < TN_FORMAT_COUNT; format++) {
        tn_model *model = tn_model_new(unit_arena, tn_ops_new(unit_arena), format);
        char *rest = tn_strdup(unit_arena, model->dialect->schemas);
        for (char *line; *(line = strsep(&rest, "\n"));) {
            const char *name = strsep(&line, "|");
            if (*name == '#')
                continue;
            assert_non_null(tn_find_schema(model, strsep(&line, "|"), name));
            tn_schema *version = tn_map_get(&model->ops->schemas[format], name);
            for (; version; version = version->earlier)
                if (!tn_parse_schema(unit_arena, version))
                    fail_msg("%s: %s", name, tn_error());
        }
    }
}

static tn_node *add(tn_model *model, tn_node_spec spec)
{
    tn_node *node = NULL;
    assert_ok(tn_graph_add_node(model->graph, &spec, &node));
    return node;
}

static void a1_a_graph_is_built_from_descriptions(void **state)
{
    tn_model *model = unit_model("tensorflow");
    tn_description image = {TN_FLOAT16, 4, (int64_t[]){-1, 3, 8, 8}, TN_NCHW};
    tn_description unranked = {TN_FLOAT16, 4, (int64_t[]){-2, 2, 3, 4}, TN_NCHW};
    tn_value *x;
    assert_ok(tn_graph_add_input(model->graph, "x", &image, &x));
    tn_node *sum =
        add(model, (tn_node_spec){"sum", "AddN", .inputs = (tn_description[]){image, unranked},
                                  .input_count = 2, .outputs = &image, .output_count = 1});
    assert_int_equal(tn_value_shape(tn_input(sum, 1)).rank, TN_UNKNOWN_RANK);
    assert_false(tn_dim_is_number(tn_value_shape(tn_output(sum, 0)).dims[0]));
    assert_int_equal(tn_value_layout(tn_output(sum, 0)), TN_NCHW);

    assert_ok(tn_node_connect(sum, 0, x));
    assert_ok(tn_graph_add_output(model->graph, tn_output(sum, 0)));
    assert_string_equal(unit_text(model),
                        "x = input f16[?,3,8,8] NCHW\n"
                        "sum = AddN(x, unconnected f16[*] NCHW) -> f16[?,3,8,8] NCHW\n"
                        "output sum\n");
}

static void a_registered_op_replaces_a_built_in_one(void **state)
{
    tn_model *model = unit_model("onnx 17");
    tn_op_spec spec = {"BiasGelu", TN_CUSTOM, "x: T; bias: T", "y: T", .domain = "com.microsoft"};
    assert_ok(tn_ops_add(model->ops, TN_ONNX, &spec));
    assert_int_equal(tn_ops_find(model->ops, TN_ONNX, spec.domain, spec.name, 1)->spec->kind,
                     TN_CUSTOM);
    assert_fails(tn_ops_add(model->ops, TN_ONNX, &spec), TN_INVALID, "already registered");
}

static void b1_an_op_is_registered_with_short_specs(void **state)
{
    tn_model *model = unit_model("tensorflow");
    tn_op_spec spec = {"Test", TN_CUSTOM, "a: float; b: T; c: N * string", "o: T",
                       "T: {int32, bool} = DT_INT32; N: int >= 2; shapes: list(shape) = [[2, -1]];"
                       "mode: {'up', 'down'} = 'up'"};
    assert_ok(tn_ops_add(model->ops, TN_TENSORFLOW, &spec));
    assert_fails(tn_ops_add(model->ops, TN_TENSORFLOW, &spec), TN_INVALID, "already registered");

    tn_node *node = add(model, (tn_node_spec){"n", "Test", .input_count = 4});
    tn_string mode;
    assert_ok(tn_get_string(node, "mode", &mode));
    assert_string_equal(mode.data, "up");
    assert_int_equal(tn_value_dtype(tn_output(node, 0)), TN_INT32);

    tn_node_spec bad = {"m", "Test", "T: type = DT_FLOAT", .input_count = 4};
    assert_fails(tn_graph_add_node(model->graph, &bad, &node), TN_INVALID, "'T' has a value that");
    bad = (tn_node_spec){"m", "Test", .input_count = 3};
    assert_fails(tn_graph_add_node(model->graph, &bad, &node), TN_INVALID,
                 "'N' must be at least 2");
    spec = (tn_op_spec){"Broken", TN_CUSTOM, "a float"};
    assert_fails(tn_ops_add(model->ops, TN_TENSORFLOW, &spec), TN_INVALID, "op Broken: inputs");
}

/* A bit for each getter that succeeds, in the order of the test's table. */
static unsigned getters_that_succeed(const tn_node *n, const char *name)
{
    union {
        tn_string s[2];
        int64_t l[2];
        int32_t i[2];
        float f[2];
        bool b[2];
        tn_dtype t[2];
        tn_shape h[2];
    } v;
    int count;
    tn_status results[] = {
        tn_get_string(n, name, v.s), tn_get_strings(n, name, v.s, 2, &count),
        tn_get_float(n, name, v.f),  tn_get_floats(n, name, v.f, 2, &count),
        tn_get_bool(n, name, v.b),   tn_get_bools(n, name, v.b, 2, &count),
        tn_get_dtype(n, name, v.t),  tn_get_dtypes(n, name, v.t, 2, &count),
        tn_get_shape(n, name, v.h),  tn_get_shapes(n, name, v.h, 2, &count),
        tn_get_int64(n, name, v.l),  tn_get_int64s(n, name, v.l, 2, &count),
        tn_get_int32(n, name, v.i),  tn_get_int32s(n, name, v.i, 2, &count),
    };
    unsigned bits = 0;
    for (int i = 0; i < TN_COUNT(results); i++)
        bits |= (unsigned)(results[i] == TN_OK) << i;
    return bits;
}

static void b11_only_the_getter_of_the_right_kind_succeeds(void **state)
{
    static const char *const cases[][2] = {
        {"string", "'a'"},   {"list(string)", "['a', 'b']"},
        {"float", "1"},      {"list(float)", "[1]"},
        {"bool", "true"},    {"list(bool)", "[true]"},
        {"type", "DT_BOOL"}, {"list(type)", "[DT_BOOL]"},
        {"shape", "[2]"},    {"list(shape)", "[[2], ?]"},
        {"int", "1"},        {"list(int)", "[1]"},
    };
    tn_node *node = unit_value(unit_model("y = Foo()"), "y")->node;
    assert_int_equal(getters_that_succeed(node, "a"), 0);
    for (int i = 0; i < TN_COUNT(cases); i++) {
        assert_ok(tn_node_parse_attr(node, "a", cases[i][0], cases[i][1]));
        assert_int_equal(getters_that_succeed(node, "a"), (strstr(cases[i][0], "int") ? 5 : 1)
                                                              << i);
    }
}

static void b11_two_to_the_33_is_out_of_range_for_int32(void **state)
{
    tn_node *node = unit_value(unit_model("y = Foo(a=8589934592, b=[1, 8589934592])"), "y")->node;
    int64_t wide;
    int32_t narrow[2], count;
    assert_ok(tn_get_int64(node, "a", &wide));
    assert_int_equal(wide, (int64_t)1 << 33);
    assert_fails(tn_get_int32(node, "a", narrow), TN_INVALID, "'a' has the value 8589934592");
    assert_fails(tn_get_int32s(node, "b", narrow, 2, &count), TN_INVALID,
                 "'b' has the value 8589934592, which is out of range for int32");
}

static void b14_an_attribute_parses_from_a_kind_and_text(void **state)
{
    tn_node *node = unit_value(unit_model("y = Foo()"), "y")->node;
    tn_dtype dtypes[2];
    int count;
    assert_ok(tn_node_parse_attr(node, "T", "list(type)", "[DT_INT32, DT_BOOL]"));
    assert_ok(tn_get_dtypes(node, "T", dtypes, 2, &count));
    assert_int_equal(count, 2);
    assert_memory_equal(dtypes, ((tn_dtype[]){TN_INT32, TN_BOOL}), sizeof dtypes);
    assert_fails(tn_node_parse_attr(node, "T", "type", "DT_NONE"), TN_INVALID, "expected a dtype");
    assert_fails(tn_node_parse_attr(node, "T", "int", "1 2"), TN_INVALID, "expected no more");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        arena_test(every_built_in_row_parses),
        arena_test(every_schema_parses),
        arena_test(a1_a_graph_is_built_from_descriptions),
        arena_test(a_registered_op_replaces_a_built_in_one),
        arena_test(b1_an_op_is_registered_with_short_specs),
        arena_test(b11_only_the_getter_of_the_right_kind_succeeds),
        arena_test(b11_two_to_the_33_is_out_of_range_for_int32),
        arena_test(b14_an_attribute_parses_from_a_kind_and_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
