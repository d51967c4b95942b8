/* What a rule can read and make through the public headers. */
#include <tenon/test.h>

static tn_model *inferred(void **state, const char *text)
{
    tn_model *model = tn_test_parse(state, text);
    tn_assert_ok(tn_model_infer(model));
    return model;
}

static tn_node *y_of(void **state, const char *text)
{
    return tn_test_node(inferred(state, text), "y");
}

static void assert_list(const tn_node *node, const char *name, tn_shape expected)
{
    assert_int_equal(tn_param(node, name).type, TN_LIST);
    assert_true(tn_shape_equal(tn_param(node, name).list, expected));
}

static void a_node_tells_its_model_domain_and_edges(void **state)
{
    tn_model *model = inferred(state, "tensorflow; x = input f32[2]; a = Neg(x)\n"
                                      "y = Sub(a, x, ^a); output y");
    const tn_node *y = tn_test_node(model, "y"), *a = tn_test_node(model, "a");
    assert_ptr_equal(tn_node_model(y), model);
    assert_ptr_equal(tn_graph_model(tn_node_graph(y)), model);
    assert_int_equal(tn_control_count(y), 1);
    assert_ptr_equal(tn_control_input(y, 0), a);
    assert_null(tn_control_input(y, 1));
    assert_int_equal(tn_node_use_count(a), 2);
    assert_true(tn_value_is_output(tn_output(y, 0)));

    int uses = 0;
    TN_EACH_USE (use, tn_input(y, 1)) {
        assert_int_equal(tn_use_index(use), tn_use_node(use) == y);
        uses++;
    }
    assert_int_equal(uses, 2);

    y = y_of(state, "x = input f32[2]; y = com.example.Gate(x)");
    assert_string_equal(tn_node_domain(y), "com.example");
    assert_string_equal(tn_node_domain(tn_value_node(tn_input(y, 0))), "");
    assert_false(tn_node_is_understood(y));
}

static void a_window_reads_alike_in_both_formats(void **state)
{
    const char *const texts[] = {"x = input f32[1,2,8,8]; w = input f32[4,2,3,3]\n"
                                 "y = Conv(x, w, strides=[2,1], auto_pad=\"SAME_UPPER\")",
                                 "tensorflow; x = input f32[1,8,8,2]; w = input f32[3,3,2,4]\n"
                                 "y = Conv2D(x, w, strides=[1,2,1,1], padding=\"SAME\")"};
    for (int i = 0; i < 2; i++) {
        const tn_node *y = y_of(state, texts[i]);
        assert_list(y, "kernel_shape", TN_DIMS(3, 3));
        assert_list(y, "strides", TN_DIMS(2, 1));
        assert_list(y, "dilations", TN_DIMS(1, 1));
        assert_list(y, "pads_before", TN_DIMS(0, 1));
        assert_list(y, "pads_after", TN_DIMS(1, 1));
        assert_true(tn_param_is(y, "padding", "same_upper"));
        assert_int_equal(tn_param(y, "channels_last").integer, i);
        assert_int_equal(tn_param(y, "groups").integer, 1);
        assert_int_equal(tn_param(y, "perm").type, TN_NOTHING);
    }
}

static void slices_and_pads_read_as_lists(void **state)
{
    const tn_node *y =
        y_of(state, "x = input f32[N,9]; y = Slice(x, i64[1], i64[-2], i64[1], i64[2])");
    assert_list(y, "begins", TN_DIMS(0, 1));
    assert_list(y, "ends", TN_DIMS(TN_TO_THE_END, 7));
    assert_list(y, "steps", TN_DIMS(1, 2));
    assert_list(y, "sizes", TN_DIMS(tn_input_shape(y, 0).dims[0], 3));

    y = y_of(state, "x = input f32[9]; y = Slice(x, i64[5], i64[1], i64[0], i64[-1])");
    assert_int_equal(tn_param(y, "begins").type, TN_NOTHING);
    assert_list(y, "offsets", TN_DIMS(5));

    y = y_of(state, "x = input f32[4,4]; y = Pad(x, i64[1,2,3,0], mode=\"edge\")");
    assert_list(y, "pads_before", TN_DIMS(1, 2));
    assert_list(y, "pads_after", TN_DIMS(3, 0));
    assert_true(tn_param_is(y, "mode", "edge"));
}

static void a_node_may_lack_a_trait_of_its_kind(void **state)
{
    static const struct {
        const char *text;
        tn_trait trait;
        bool has;
    } cases[] = {
        {"y = Add(f32(1), f32(2))", TN_TRAIT_COMMUTATIVE, true},
        {"tensorflow; x = input string[1]; y = Add(x, x)", TN_TRAIT_COMMUTATIVE, false},
        {"y = Div(f32(1), f32(2))", TN_TRAIT_LINEAR_IN_FIRST, true},
        {"y = Div(f32(1), f32(2))", TN_TRAIT_LINEAR_IN_SECOND, false},
        {"y = Div(i32(1), i32(2))", TN_TRAIT_LINEAR_IN_FIRST, false},
        {"x = input f32[2,2]; y = Gemm(x, x)", TN_TRAIT_LINEAR_IN_SECOND, true},
        {"x = input f32[2,2]; y = Gemm(x, x, x)", TN_TRAIT_LINEAR_IN_SECOND, false},
        {"y = Tile(f32[1], i64[2])", TN_TRAIT_MOVES, true},
        {"y = Pad(f32[1], i64[1,1])", TN_TRAIT_MOVES, false},
        {"y = Relu(f32[1])", TN_TRAIT_PURE, true},
        {"y = RandomUniformLike(f32[1])", TN_TRAIT_PURE, false},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        if (tn_has_trait(y_of(state, cases[i].text), cases[i].trait) != cases[i].has)
            fail_msg("case %zu: %s", i, cases[i].text);
}

static void a_kind_names_each_parameter_once(void **state)
{
    for (tn_kind kind = 0; kind < TN_KIND_COUNT; kind++)
        for (int i = 0; tn_param_name(kind, i); i++)
            for (int k = 0; k < i; k++)
                assert_string_not_equal(tn_param_name(kind, i), tn_param_name(kind, k));
}

/* The rule `make` puts a node of `wanted.kind` in the place of an Identity. */
static struct {
    tn_kind kind;
    const tn_argument *arguments;
} wanted;

static tn_match make(tn_rewrite *rw, tn_node *node)
{
    return tn_replace(
        rw, node,
        tn_make_kind(rw, wanted.kind, NULL, wanted.arguments, TN_INPUTS(tn_input(node, 0))));
}

static tn_model *made(void **state, const char *text, tn_kind kind, const tn_argument *arguments)
{
    wanted.kind = kind;
    wanted.arguments = arguments;
    return tn_test_apply(state, tn_test_parse(state, text), &(tn_rule){"make", TN_IDENTITY, make});
}

#define ONNX "x = input f32[1,1,4,4]; "
#define TENSORFLOW "tensorflow; " ONNX
#define IDENTITY "y = Identity(x)"

static void a_kind_is_made_from_its_parameters(void **state)
{
    const tn_argument *last = TN_ARGUMENTS({"axis", tn_integer(-1)}, {"log", tn_integer(1)});
    tn_assert_graph(state, made(state, ONNX IDENTITY, TN_SOFTMAX, last),
                    ONNX "y = LogSoftmax(x, axis=3)");
    tn_assert_graph(state, made(state, TENSORFLOW IDENTITY, TN_SOFTMAX, last),
                    TENSORFLOW "y = LogSoftmax(x)");

    const tn_argument *shift = TN_ARGUMENTS({"pads_before", tn_integers((tn_dim[]){0, 0, 0, 1}, 4)},
                                            {"pads_after", tn_integers((tn_dim[]){0, 0, 0, -1}, 4)},
                                            {"value", tn_number(7)});
    tn_assert_graph(state, made(state, ONNX IDENTITY, TN_PAD, shift),
                    ONNX "y = Pad(x, i64[0,0,0,1,0,0,0,-1], f32(7))");

    const tn_argument *same = TN_ARGUMENTS({"kernel_shape", tn_integers((tn_dim[]){3, 3}, 2)},
                                           {"padding", tn_keyword("same_upper")});
    tn_assert_graph(state, made(state, ONNX IDENTITY, TN_MAX_POOL, same),
                    ONNX "y = MaxPool(x, kernel_shape=[3,3], auto_pad=\"SAME_UPPER\")");
}

static void wrong_parameters_are_the_reason_to_decline(void **state)
{
    const struct {
        tn_kind kind;
        tn_argument argument;
        const char *reason;
    } cases[] = {
        {TN_SOFTMAX, {"axes", tn_integer(0)}, "Softmax has no parameter 'axes'"},
        {TN_SOFTMAX, {"axis", tn_number(0.5)}, "'axis' takes an integer"},
        {TN_PAD, {"pads_after", tn_integers((tn_dim[]){1}, 1)}, "an integer for each axis"},
        {TN_PAD, {"mode", tn_keyword("mirror")}, "not 'mirror'"},
        {TN_MAX_POOL, {"strides", tn_integers((tn_dim[]){1}, 1)}, "for each spatial axis"},
        {TN_SLICE, {"sizes", tn_integers((tn_dim[]){1, 1, 4, 4}, 4)}, "follows from the others"},
        {TN_MATMUL, {0}, "MatMul needs more operands"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        made(state, ONNX IDENTITY, cases[i].kind, TN_ARGUMENTS(cases[i].argument));
        tn_assert_declined(state, cases[i].reason);
    }
}

/* Each turn is another kind, on 0 to 3 operands. */
static tn_match try_every_kind(tn_rewrite *rw, tn_node *node)
{
    tn_value *x = tn_input(node, 0), *inputs[] = {x, x, x};
    int *turn = tn_pass_state(rw, sizeof *turn), count = *turn / TN_KIND_COUNT;
    tn_kind kind = (tn_kind)(*turn % TN_KIND_COUNT);
    *turn = (*turn + 1) % (4 * TN_KIND_COUNT);
    const tn_value *result = tn_make_kind(rw, kind, NULL, NULL, inputs, count);
    assert_true(!result || count > 0);
    return TN_NO_MATCH;
}

static void any_kind_may_be_asked_for_without_parameters(void **state)
{
    static tn_rule rules[4 * TN_KIND_COUNT + 1];
    for (int i = 0; i < 4 * TN_KIND_COUNT; i++)
        rules[i] = (tn_rule){"try", TN_IDENTITY, try_every_kind};
    static const tn_pass_spec pass = {"every-kind", "", rules};
    tn_assert_ok(tn_register_pass(tn_test_context(state), &pass));
    const char *const texts[] = {ONNX IDENTITY, TENSORFLOW IDENTITY, "x = input f32[*]; " IDENTITY,
                                 "tensorflow; x = input f32[*]; " IDENTITY};
    for (int i = 0; i < 4; i++)
        tn_assert_graph(state,
                        tn_test_run_passes(state, tn_test_parse(state, texts[i]), "every-kind"),
                        texts[i]);
}

static tn_match make_foreign(tn_rewrite *rw, tn_node *split)
{
    tn_value *x = tn_input(split, 0);
    const tn_node *halves =
        tn_make_node(rw, "com.example", "Halves", "k: int = 2", 2, TN_INPUTS(x, tn_no_input(), x));
    return halves ? tn_replace_all(rw, split, tn_outputs(halves))
                  : tn_decline(rw, "%s", tn_error());
}

static void a_node_has_several_outputs_and_another_domain(void **state)
{
    const tn_rule rule = {"foreign", TN_SPLIT, make_foreign};
    tn_model *after = tn_test_apply(
        state, tn_test_parse(state, "x = input f32[4]; a, b = Split(x, i64[2,2])"), &rule);
    tn_assert_graph(state, after, "x = input f32[4]; a, b = com.example.Halves(x, _, x, k=2)");
    assert_int_equal(tn_model_opset(after, "com.example"), 1);

    tn_test_apply(
        state,
        tn_test_parse(state, "tensorflow; x = input f32[4]; y = Split(i32(0), x, num_split=1)"),
        &rule);
    tn_assert_declined(state, "the format has no domains");
}

/* Gives Neg(x) the shape [2 * n * s, t / 2], and then that of x again. */
static tn_match negate_as_matrix(tn_rewrite *rw, tn_node *neg)
{
    tn_shape x = tn_input_shape(neg, 0);
    if (x.rank != 3)
        return TN_NO_MATCH;
    tn_dim rows = tn_dim_mul(2, tn_shape_span(x, 0, 2)), columns = tn_dim_div(x.dims[2], 2);
    tn_value *matrix = tn_make_reshape(rw, tn_input(neg, 0), TN_DIMS(rows, columns));
    return tn_replace(rw, neg, tn_make_reshape(rw, tn_rebuild(rw, neg, &matrix, 1), x));
}

#define DOUBLED "x = input f32[n,s,t]; d = "

static void a_reshape_takes_symbolic_dims(void **state)
{
    const tn_rule rule = {"as-matrix", TN_NEG, negate_as_matrix};
    const char *const texts[] = {DOUBLED "Concat(x, x, axis=2); y = Neg(d)",
                                 "tensorflow; " DOUBLED "ConcatV2(x, x, i32(2)); y = Neg(d)"};
    for (int i = 0; i < 2; i++) {
        tn_model *before = tn_test_parse(state, texts[i]);
        tn_model *after = tn_test_apply(state, before, &rule);
        assert_int_equal(tn_count_ops(after, "Reshape"), 2);
        tn_assert_type(state, after, "y", "f32[n,s,2 * t]");
        tn_assert_same_outputs(state, before, after, "n=2,s=3,t=5");
        tn_assert_same_outputs(state, before, after, "n=2,s=0,t=5");
    }
    tn_test_apply(
        state, tn_test_parse(state, "onnx 13; " DOUBLED "Concat(x, x, axis=2); y = Neg(d)"), &rule);
    tn_assert_declined(state, "before opset 14");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        tn_test(a_node_tells_its_model_domain_and_edges),
        tn_test(a_window_reads_alike_in_both_formats),
        tn_test(slices_and_pads_read_as_lists),
        tn_test(a_node_may_lack_a_trait_of_its_kind),
        tn_test(a_kind_names_each_parameter_once),
        tn_test(a_kind_is_made_from_its_parameters),
        tn_test(wrong_parameters_are_the_reason_to_decline),
        tn_test(any_kind_may_be_asked_for_without_parameters),
        tn_test(a_node_has_several_outputs_and_another_domain),
        tn_test(a_reshape_takes_symbolic_dims),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
