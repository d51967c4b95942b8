/* The text form: graphs. */
#include "unit_arena.h"

/* `lines` are written just as they were read. */
static tn_model *round_trip(const char *header, const char *lines)
{
    tn_model *model = unit_model(tn_format(unit_arena, "%s\n%s", header, lines));
    assert_string_equal(unit_text(model), lines);
    return model;
}

static const char *printed(const tn_model *model, tn_print_options options)
{
    tn_text text = {unit_arena};
    assert_ok(tn_text_write_model(&text, model, options));
    return tn_text_string(&text);
}

static void text_without_a_header_is_onnx(void **state)
{
    tn_model *model = round_trip("", "x = input f32[N,3,8,8]\n"
                                     "w = random f32[4,3,3,3]\n"
                                     "p = Pad(x, i64[0,0,0,1,0,0,2,1])\n"
                                     "y = Conv(p, w)\n"
                                     "output y\n");
    assert_int_equal(tn_model_format(model), TN_ONNX);
    assert_int_equal(tn_model_opset(model, ""), 17);
    tn_node *pad = tn_producer(unit_value(model, "y")->node, 0, TN_PAD);
    assert_int_equal(tn_tensor_integer(tn_value_constant(tn_input(pad, 1)), 6), 2);
}

static void the_header_holds_versions_and_imports(void **state)
{
    const char *texts[] = {
        "tenon 1\nonnx 13 ir 7\nimport com.microsoft 2\n\ngraph main\ny = com.microsoft.Foo()\n"
        "output y\n",
        "tenon 1\ntensorflow producer 27\n\noutput\n"};
    for (int i = 0; i < TN_COUNT(texts); i++)
        assert_string_equal(printed(unit_model(texts[i]), (tn_print_options){0}), texts[i]);
    tn_model *model;
    assert_fails(unit_read("tenon 2\n", &model), TN_UNSUPPORTED, "up to version 1");
}

static void layout_comments_bom_and_crlf_change_nothing(void **state)
{
    tn_model *model = unit_model("\xef\xbb\xbf# a model\r\nonnx 13\r\n"
                                 "x = input float32[ 2, n ] # trailing\r\n\r\n"
                                 "y = Add(\r\n  x, # left\r\n  x,\r\n); output y");
    assert_string_equal(unit_text(model), "x = input f32[2,n]\ny = Add(x, x)\noutput y\n");
}

static void keywords_and_odd_names_can_name_tensors(void **state)
{
    round_trip("", "input = input f32[\"batch size\",\"max\",?]\n"
                   "output = Relu(input) as \"my node\"\n"
                   "f32 = Relu(output)\n"
                   "random = Relu(f32)\n"
                   "onnx::Conv_7 = Add(random, f32)\n"
                   "/a/b.1 = Relu(onnx::Conv_7)\n"
                   "12 = Relu(/a/b.1)\n"
                   "\"_\" = \"input\"(12)\n"
                   "\"a \\\"b\\\"\\012#\" = \"odd domain\".\"A.b\"(\"_\")\n"
                   "output output, \"a \\\"b\\\"\\012#\"\n");
}

static void inputs_and_outputs_can_be_left_out(void **state)
{
    tn_model *model = round_trip("", "x = input f32[4]\n"
                                     "y = Clip(x, _, f32(6))\n"
                                     "a, _, c = Foo(y, _) -> _, _, i64[n,?]\n"
                                     "() = Log2File(a)\n"
                                     "output a, c as total\n");
    assert_null(tn_input(unit_value(model, "y")->node, 1));
    assert_int_equal(unit_value(model, "c")->declared->dtype, TN_INT64);
    assert_string_equal(tn_graph_output_label(model->graph, 1), "total");
}

static void without_an_output_line_unused_values_are_the_outputs(void **state)
{
    tn_model *model = unit_model("tensorflow\nx = input f32[2]\na = Unpack(x, num=2)\n"
                                 "b = NoOp()\n");
    assert_non_null(strstr(unit_text(model), "output a, a:1, ^b\n"));
}

static void an_input_can_have_a_default(void **state)
{
    const char *lines = "x = input f32[2] default f32[1,2]\noutput x\n";
    tn_value *fallback = tn_input(unit_value(round_trip("onnx", lines), "x")->node, 0);
    assert_string_equal(fallback->name, "");
    assert_string_equal(fallback->node->op_name, "const");
    assert_string_equal(unit_value(round_trip("tensorflow", lines), "x")->node->op_name,
                        "PlaceholderWithDefault");
}

static void every_kind_of_attribute_comes_back(void **state)
{
    tn_model *model = round_trip(
        "tensorflow",
        "y = Foo(s=\"a\\000b\", i=-9223372036854775808, f=1.0, g=-inf, b=true, t=f32_ref, "
        "h: shape = [2,?], u: shape = [*], c=i32[1,2], fn=@f(T=$T, g=@h), r=$N, ss=[\"\",\"x\"], "
        "is=[1,2], fs=[1.0,2.5], bs=[false], ts=[i8,?], hs=[[],[*]], cs=[f32(1),i8[]], "
        "fns=[@a,@b(n=1)], none=[], nos: list(int) = [], \"odd name\"=1)\noutput y\n");
    const tn_attr_kind kinds[] = {
        TN_ATTR_STRING,    TN_ATTR_INT,    TN_ATTR_FLOAT,  TN_ATTR_FLOAT,    TN_ATTR_BOOL,
        TN_ATTR_DTYPE,     TN_ATTR_SHAPE,  TN_ATTR_SHAPE,  TN_ATTR_TENSOR,   TN_ATTR_FUNCTION,
        TN_ATTR_REFERENCE, TN_ATTR_STRING, TN_ATTR_INT,    TN_ATTR_FLOAT,    TN_ATTR_BOOL,
        TN_ATTR_DTYPE,     TN_ATTR_SHAPE,  TN_ATTR_TENSOR, TN_ATTR_FUNCTION, TN_ATTR_OPAQUE,
        TN_ATTR_INT,       TN_ATTR_INT};
    const tn_node *node = unit_value(model, "y")->node;
    assert_int_equal(node->attrs.count, TN_COUNT(kinds));
    for (int i = 0; i < TN_COUNT(kinds); i++)
        assert_int_equal(node->attrs.at[i].kind, kinds[i]);
}

static void the_row_or_the_whole_list_tells_an_attributes_kind(void **state)
{
    tn_model *model = unit_model("x = input f32[1]; y = LeakyRelu(x, alpha=2, _f=[1, 2.5])");
    assert_non_null(strstr(unit_text(model), "LeakyRelu(x, alpha=2.0, _f=[1.0,2.5])"));
}

static void type_and_count_attributes_follow_from_the_operands(void **state)
{
    tn_model *model = round_trip("tensorflow", "x = input f16[2,2]\n"
                                               "c = ConcatV2(x, x, x, i32(0))\n"
                                               "s = Split(i32(0), c, num_split=2)\n"
                                               "n = IdentityN(s:1, i64(3))\n"
                                               "o = Foo(n:1) -> _, _, _\n"
                                               "r = Relu(o:1, T=f32)\n"
                                               "output r\n");
    int32_t count;
    tn_dtype dtype, dtypes[2];
    assert_ok(tn_get_int32(unit_value(model, "c")->node, "N", &count));
    assert_int_equal(count, 3);
    assert_ok(tn_get_dtype(unit_value(model, "c")->node, "Tidx", &dtype));
    assert_int_equal(dtype, TN_INT32);
    assert_ok(tn_get_dtypes(unit_value(model, "n")->node, "T", dtypes, 2, &count));
    assert_memory_equal(dtypes, ((tn_dtype[]){TN_FLOAT16, TN_INT64}), sizeof dtypes);
    assert_int_equal(unit_value(model, "o")->node->outputs.count, 3);
}

static void devices_control_edges_and_back_edges_come_back(void **state)
{
    tn_model *model = round_trip("tensorflow", "merge = Merge(next, enter, T=i32)\n"
                                               "next = NextIteration(merge, ^one)\n"
                                               "enter = Enter(one, frame_name=\"f\")\n"
                                               "one = const i32(1) on /device:GPU:0\n"
                                               "two = Const(^one, value=i32(2))\n"
                                               "output merge:1, two:0, ^next\n");
    assert_string_equal(unit_value(model, "one")->node->device, "/device:GPU:0");
    assert_ptr_equal(tn_edge_source(unit_value(model, "next")->node, 1),
                     unit_value(model, "one")->node);
}

static void bodies_capture_the_outer_values_that_they_name(void **state)
{
    tn_model *model = round_trip("", "c = input bool[]\n"
                                     "y = If(c, then_branch={\n"
                                     "    graph yes\n"
                                     "    t = Foo(c, body={\n"
                                     "        i = input i64[]\n"
                                     "        u = Add(x, i)\n"
                                     "        output u\n"
                                     "    })\n"
                                     "    output t\n"
                                     "}, else_branch={\n"
                                     "    alias = capture x\n"
                                     "    output alias\n"
                                     "})\n"
                                     "x = input i64[2]\n"
                                     "output y\n");
    const tn_node *owner = unit_value(model, "y")->node;
    assert_int_equal(owner->captures.count, 2);
    assert_int_equal(tn_use_count(unit_value(model, "x")), 1);
    int32_t index;
    assert_ok(tn_get_int32(tn_graph_output(tn_node_body(owner, 1), 0)->node, "index", &index));
    assert_ptr_equal(owner->captures.at[index]->value, unit_value(model, "x"));
}

static void a_described_input_can_be_unconnected(void **state)
{
    round_trip("tensorflow", "x = input f32[1,2,3,4] NHWC\n"
                             "y = Relu(unconnected f16[*] NCHW)\noutput x, y\n");
}

static void the_order_of_the_inputs_is_kept(void **state)
{
    tn_model *model = unit_model("a = input f32[]; b = input i32[]; output");
    tn_node_move_before(unit_value(model, "b")->node, unit_value(model, "a")->node);
    assert_string_equal(unit_text(model), "a = input f32[]\nb = input i32[]\noutput\n");
}

static void an_operand_yields_its_name_to_a_line(void **state)
{
    tn_model *model = unit_model("y = Add(f32(1), y/0); y/0 = input f32[]");
    assert_string_equal(unit_text(model), "y/0_1 = const f32(1)\ny = Add(y/0_1, y/0)\n"
                                          "y/0 = input f32[]\noutput y\n");
}

static void options_shorten_and_annotate(void **state)
{
    tn_model *model = unit_model("tensorflow\nk = const f32(2)\n"
                                 "w = const f32[0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16]\n"
                                 "y = Mul(w, k)");
    assert_string_equal(printed(model, (tn_print_options){true, true, true, true}),
                        "w = const f32[17]{...}\ny = Mul(w, f32(2))  # f32[*]\noutput y\n");
}

static void a_removed_node_still_has_its_line(void **state)
{
    tn_model *model = unit_model("x = input f32[]; y = Foo(x, g={ output x }); output x");
    tn_node *node = unit_value(model, "y")->node;
    tn_node_remove(node);
    tn_text line = {unit_arena};
    tn_text_node(&line, node);
    assert_string_equal(tn_text_string(&line), "y = Foo(x, g={...})");
}

static void what_has_no_text_is_refused_by_name(void **state)
{
    tn_model *model = unit_model("y = Foo()");
    tn_put_attr(unit_value(model, "y")->node, (tn_attr){"sparse", TN_ATTR_OPAQUE});
    assert_fails(tn_text_write_model(&(tn_text){unit_arena}, model, (tn_print_options){0}),
                 TN_UNSUPPORTED,
                 "node 'y' (Foo): the text form cannot hold the attribute 'sparse'");
    assert_non_null(strstr(printed(model, (tn_print_options){true}), "sparse=<no text>"));
}

static void errors_give_the_place_and_the_text(void **state)
{
    static const char *const cases[][2] = {
        {"x = input f32[2]\ny = Relu(x", "line 2, column 11: expected ',' or ')', at the end"},
        {"x = input f33[2]", "line 1, column 11: expected a dtype, such as f32, at 'f33[2]'"},
        {"data = input f32[]\ny = Relu(dato)",
         "line 2, column 10: no tensor is called 'dato'; did you mean 'data'?"},
        {"y = Foo(g={\n output z\n})", "line 2, column 9: no tensor is called 'z'"},
        {"x = input f32[]\n x = Relu(x)", "line 2, column 2: two tensors are called 'x'"},
        {"x = input f32[]\ny = Relu(x, x)", "line 2, column 1: node 'y' (Relu): too many inputs"},
        {"x = input f32[] y", "column 17: expected the end of the line, at 'y'"},
        {"x = f32[2]", "column 5: expected an op, or 'input' or 'const'"},
        {"x = input f32[-3]", "column 15: a dim cannot be negative"},
        {"y = Foo(a=1, a=2)", "column 14: the attribute 'a' is given twice"},
        {"y = Foo(^x)", "column 9: ONNX has no control edges"},
        {"y = capture x", "only a body can capture"},
        {"y = Foo() -> f32[], f32[]", "more types than outputs"},
        {"\"a\\0\" = Foo()", "a name cannot hold a NUL"},
        {"a = Relu(b); b = Relu(a)", "a cycle through nodes 'a' and 'b'"},
        {"tensorflow\na, b = Foo()", "a GraphDef node has one name"},
        {"tensorflow\na = input f32[]; output a:1", "too many outputs"},
        {"output }", "this brace closes nothing"},
        {"\xff\xfex", "UTF-16"},
    };
    tn_model *model;
    for (int i = 0; i < TN_COUNT(cases); i++)
        assert_fails(unit_read(cases[i][0], &model), TN_INVALID, cases[i][1]);
}

static void nesting_is_bounded(void **state)
{
    static const char *const cases[][2] = {{"", "y = Foo(g={"},
                                           {"x = input f32[", "(-"},
                                           {"y = Foo(", "f=@f("},
                                           {"y = const f32", "["}};
    for (int i = 0; i < TN_COUNT(cases); i++) {
        tn_text text = {unit_arena};
        for (int depth = 0; depth < 100000; depth++)
            tn_text_add(&text, cases[i][depth > 0]);
        tn_model *model;
        assert_fails(unit_read(tn_text_string(&text), &model), TN_INVALID, "the limit of");
    }
}

static void damaged_text_is_refused_or_comes_back(void **state)
{
    static const char *const samples[] = {
        "c = input bool[] default bool(1)\ny, _ = Foo(c, _, f16[2]{1}, g={ k = capture c; "
        "output k }, s=[\"a\"], t=i8[[1],[2]]) -> f32[n+1] as n\nw = random(0, 1) f32[2]\n",
        "tensorflow\nx = input f32[?]\ns = Split(i32(0), x, ^x, num_split=2) on d\n"
        "n = IdentityN(s:1, unconnected f32[], _f=@f(T=$T))\noutput n as m, ^s\n"};
    static const char pieces[] = "()[]{},=:^_\"' \n01$@.x";
    for (uint64_t seed = 0; seed < 4000; seed++) {
        char *text = tn_strdup(unit_arena, samples[seed % 2]);
        text[tn_mix(seed) % strlen(text)] = pieces[tn_mix(~seed) % sizeof pieces];
        tn_model *model;
        if (unit_read(text, &model) != TN_OK)
            continue;
        const char *once = printed(model, (tn_print_options){0});
        assert_string_equal(printed(unit_model(once), (tn_print_options){0}), once);
        tn_arena_clear(unit_arena);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        arena_test(text_without_a_header_is_onnx),
        arena_test(the_header_holds_versions_and_imports),
        arena_test(layout_comments_bom_and_crlf_change_nothing),
        arena_test(keywords_and_odd_names_can_name_tensors),
        arena_test(inputs_and_outputs_can_be_left_out),
        arena_test(without_an_output_line_unused_values_are_the_outputs),
        arena_test(an_input_can_have_a_default),
        arena_test(every_kind_of_attribute_comes_back),
        arena_test(the_row_or_the_whole_list_tells_an_attributes_kind),
        arena_test(type_and_count_attributes_follow_from_the_operands),
        arena_test(devices_control_edges_and_back_edges_come_back),
        arena_test(bodies_capture_the_outer_values_that_they_name),
        arena_test(a_described_input_can_be_unconnected),
        arena_test(the_order_of_the_inputs_is_kept),
        arena_test(an_operand_yields_its_name_to_a_line),
        arena_test(options_shorten_and_annotate),
        arena_test(a_removed_node_still_has_its_line),
        arena_test(what_has_no_text_is_refused_by_name),
        arena_test(errors_give_the_place_and_the_text),
        arena_test(nesting_is_bounded),
        arena_test(damaged_text_is_refused_or_comes_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
