/* Optimising twice equals optimising once. */
#include "base/text.h"
#include "models.h"
#include "testkit/fuzz/fuzz.h"

static void note_patch(void *observer, const tn_event *event)
{
    if (!event->reason && !*(const char **)observer)
        *(const char **)observer = event->rule;
}

static void assert_settles(tn_model *model, const char *passes, tn_target target)
{
    const char *before, *once, *rule = NULL;
    tn_optimise_options options = {passes, target, .threads = 1};
    assert_ok(tn_model_print(model, 0, &before));
    assert_ok(tn_optimise(model, &options, NULL));
    assert_ok(tn_model_print(model, 0, &once));
    options.observe = note_patch;
    options.observer = (void *)&rule;
    assert_ok(tn_optimise(model, &options, NULL));
    if (rule)
        fail_msg("%s is left to fire after\n%s\nbecame\n%s", rule, before, once);
}

/* The Abs goes when the Mul has been visited, and leaves the Softplus to the Mish alone. */
static void a_value_several_nodes_away_loses_a_user(void **state)
{
    tn_model *model = model_from(state, "onnx 18; x = input f32[N]; k = input f32[N]\n"
                                        "s = Softplus(x); t = Tanh(s); m = Mul(x, t); y = Neg(m)\n"
                                        "n = Abs(s); w = Where(bool(true), k, n); z = Neg(w)\n"
                                        "output y, z");
    assert_settles(model, "arithmetic,activations", TN_TARGET_PORTABLE);
}

static void a_fused_product_gives_other_rules_nothing_new(void **state)
{
    static const char *const graphs[] = {
        "onnx 18; x = input f32[4,3]; p = MatMul(x, random(seed=1) f32[3,3]); a = Relu(p)\n"
        "v = Reshape(a, i64[2,2,3]); y = Add(v, f32[1,2,3])",
        "onnx 18; x = input f32[2,2,3]; p = MatMul(x, random(seed=1) f32[3,2])\n"
        "b = Add(p, f32[1e9,1e9]); c = Add(b, f32[1,2]); v = Reshape(c, i64[4,2]); y = Tanh(v)",
        "tensorflow producer 1882; x = input f32[4,2]; s = AddV2(x, f32[1,2])\n"
        "p = MatMul(s, f32[[1,2],[3,4]]); y = BiasAdd(p, f32[5,6])",
    };
    for (int i = 0; i < TN_COUNT(graphs); i++)
        assert_settles(model_from(state, graphs[i]), NULL, TN_TARGET_TENON);
}

static void random_graphs_settle(void **state)
{
    tn_context *context = *state;
    for (uint64_t seed = 0; seed < 1500; seed++) {
        tn_arena *arena = tn_arena_new(context->arena);
        tn_model *model;
        assert_ok(tn_generate_model(arena, context, &(tn_dice){seed},
                                    seed % 2 ? TN_ONNX : TN_TENSORFLOW, &model));
        assert_settles(model, NULL, seed % 3 ? TN_TARGET_PORTABLE : TN_TARGET_TENON);
        tn_arena_free(arena);
    }
}

/* They differ only in their last elements, which the first hash does not read. */
static void many_constants_that_start_alike_are_each_shared(void **state)
{
    enum { DISTINCT = 20 };
    tn_text text = {tn_arena_new(NULL)};
    tn_text_printf(&text, "x0 = input f32[300]\n");
    for (int i = 0; i < 2 * DISTINCT; i++) {
        tn_text_printf(&text, "x%d = Mul(x%d, f32[", i + 1, i);
        for (int k = 0; k < 299; k++)
            tn_text_printf(&text, "2,");
        tn_text_printf(&text, "%d])\n", i % DISTINCT);
    }
    tn_model *model = model_from(state, "%s", tn_text_string(&text));
    tn_arena_free(text.arena);
    assert_ok(tn_optimise(model, &(tn_optimise_options){"cse"}, NULL));
    int constants = 0;
    TN_EACH_NODE (node, tn_model_graph(model))
        constants += tn_node_kind(node) == TN_CONST;
    assert_int_equal(constants, DISTINCT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        model_test(a_value_several_nodes_away_loses_a_user),
        model_test(a_fused_product_gives_other_rules_nothing_new),
        model_test(many_constants_that_start_alike_are_each_shared),
        model_test(random_graphs_settle),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
