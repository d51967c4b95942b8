#include "api/context.h"
#include "models.h"

#define assert_floats(tensor, ...)                                          \
    do {                                                                    \
        const float wanted[] = {__VA_ARGS__};                               \
        assert_int_equal(tn_tensor_count(tensor), TN_COUNT(wanted));        \
        assert_memory_equal(tn_tensor_data(tensor), wanted, sizeof wanted); \
    } while (0)

static tn_session *session_of(tn_model *model)
{
    tn_session *session = NULL;
    assert_ok(tn_session_create(model, NULL, &session));
    return session;
}

static const tn_tensor *run_with(tn_session *session, const char *input, const tn_tensor *tensor)
{
    assert_ok(tn_session_feed(session, input, tensor));
    assert_ok(tn_session_run(session));
    return tn_session_output(session, 0);
}

static void sizes_may_change_between_runs(void **state)
{
    tn_session *session = session_of(
        model_from(state, "x = input f32[N]; s = Shape(x); n = Cast(s, to=1); y = Mul(x, n)"));
    const tn_tensor *y = run_with(session, "x", floats(state, TN_SHAPE_OF(2), (float[]){1, 2}));
    assert_floats(y, 2, 4);
    y = run_with(session, "x", floats(state, TN_SHAPE_OF(3), (float[]){1, 2, 3}));
    assert_floats(y, 3, 6, 9);
}

static void a_buffer_is_not_overwritten_while_it_is_needed(void **state)
{
    const tn_tensor *x = floats(state, TN_SHAPE_OF(2), (float[]){1, -2});
    tn_model *model =
        model_from(state, "x = input f32[2]; a = Neg(x); view = Reshape(a, i64[1,2])\n"
                          "b = Relu(view); c = Mul(b, b); y = Add(c, a)");
    const tn_tensor *y = run_with(session_of(model), "x", x);
    assert_floats(y, -1, 6);
    assert_floats(x, 1, -2);
}

static void weights_that_are_fed_are_packed_afresh(void **state)
{
    tn_session *session = session_of(
        model_from(state, "w = input f32[2,1] default f32[[1],[1]]; y = MatMul(f32[[2,3]], w)"));
    assert_ok(tn_session_run(session));
    assert_floats(tn_session_output(session, 0), 5);
    const tn_tensor *w = floats(state, TN_SHAPE_OF(2, 1), (float[]){10, 0}),
                    *y = run_with(session, "w", w);
    assert_floats(y, 20);
    ((float *)w->data)[1] = 1;
    y = run_with(session, "w", w);
    assert_floats(y, 23);
}

static void a_feed_may_be_freed_once_another_replaces_it(void **state)
{
    tn_session *session = session_of(model_from(state, "x = input f32[1]; y = Identity(x)"));
    const tn_tensor *first = floats(state, TN_SHAPE_OF(1), (float[]){1});
    run_with(session, "x", first);
    tn_tensor_free((tn_tensor *)first);
    const tn_tensor *y = run_with(session, "x", floats(state, TN_SHAPE_OF(1), (float[]){2}));
    assert_floats(y, 2);
}

static void a_wrong_feed_says_what_was_expected(void **state)
{
    tn_session *session = session_of(model_from(state, "pixels = input f32[N,3]; y = Neg(pixels)"));
    const tn_tensor *vector = floats(state, TN_SHAPE_OF(3), NULL);
    assert_fails(tn_session_feed(session, "pixels", vector), TN_INVALID,
                 "is float32[N,3], but was fed float32[3]");
    assert_fails(tn_session_feed(session, "pixel", vector), TN_NOT_FOUND, "did you mean 'pixels'");
    assert_fails(tn_session_feed(session, "y", vector), TN_INVALID, "not an input");
}

static void faults_in_a_run_name_their_node(void **state)
{
    assert_fails(
        tn_session_run(session_of(model_from(state, "x = input i32[2]; y = Div(x, i32(0))"))),
        TN_INVALID, "node 'y' (Div): integer division by zero");
    assert_fails(
        tn_session_run(session_of(model_from(state, "x = input f32[2]; y = Gather(x, i64(2))"))),
        TN_INVALID, "out of range");
    assert_fails(
        tn_session_run(session_of(model_from(state, "y = ConstantOfShape(i64[1000000,1000000])"))),
        TN_INVALID, "larger than the limit");
}

static void an_unknown_op_matters_only_if_it_must_run(void **state)
{
    tn_model *model =
        model_from(state, "tensorflow; x = input f32[2]; y = Neg(x); z = Mystery(y); output z");
    assert_fails(tn_session_create(model, NULL, &(tn_session *){NULL}), TN_UNSUPPORTED,
                 "node 'z' (Mystery)");
    assert_ok(tn_model_set_outputs(model, (const char *[]){"y"}, 1));
    const tn_tensor *y =
        run_with(session_of(model), "x", floats(state, TN_SHAPE_OF(2), (float[]){1, 2}));
    assert_floats(y, -1, -2);
}

static void a_cut_and_a_constant_move_the_boundary(void **state)
{
    tn_model *model = model_from(state, "tensorflow; x = input f32[2]; gain = input f32[]\n"
                                        "h = Mystery(x); y = Mul(h, gain, T=f32); output y");
    assert_ok(tn_model_set_inputs(model, (const char *[]){"h:0"}, 1));
    assert_ok(tn_model_set_constant(model, "gain", "2.5"));
    const tn_tensor *y =
        run_with(session_of(model), "h", floats(state, TN_SHAPE_OF(2), (float[]){2, 4}));
    assert_floats(y, 5, 10);
    assert_fails(tn_model_set_constant(model, "x", "1,2,3"), TN_INVALID, "2 elements, not 3");
}

static void a_chain_of_any_depth_runs_and_optimises(void **state)
{
    enum { DEPTH = 30001 };
    tn_text text = {((tn_context *)*state)->arena};
    for (int i = DEPTH; i > 0; i--) /* Backwards, so that sorting must go all the way down. */
        tn_text_printf(&text, "v%d = %s(v%d)\n", i, i % 2 ? "Neg" : "Identity", i - 1);
    tn_model *model =
        model_from(state, "%sv0 = input f32[1]; output v%d", tn_text_string(&text), DEPTH);
    assert_ok(tn_optimise(model, &(tn_optimise_options){"identity"}, NULL));
    assert_int_equal(model->graph->node_count, 1 + (DEPTH + 1) / 2);
    const tn_tensor *y =
        run_with(session_of(model), "v0", floats(state, TN_SHAPE_OF(1), (float[]){7}));
    assert_floats(y, -7);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        model_test(sizes_may_change_between_runs),
        model_test(a_buffer_is_not_overwritten_while_it_is_needed),
        model_test(weights_that_are_fed_are_packed_afresh),
        model_test(a_feed_may_be_freed_once_another_replaces_it),
        model_test(a_wrong_feed_says_what_was_expected),
        model_test(faults_in_a_run_name_their_node),
        model_test(an_unknown_op_matters_only_if_it_must_run),
        model_test(a_cut_and_a_constant_move_the_boundary),
        model_test(a_chain_of_any_depth_runs_and_optimises),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
