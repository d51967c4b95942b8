/* tn_reduce under a caller's test, and between two devices. */
#include "api/reduce/piece.h"
#include "models.h"
#include "testkit/fuzz/fuzz.h"

typedef struct hunt {
    const char *name; /* Of a tensor whose node is the failure. */
    int tests, most_tests;
    int latest_size;
} hunt;

static bool is_op(const tn_node *node)
{
    return !tn_is(node, TN_INPUT) && !tn_is(node, TN_CONST);
}

static int count_ops(const tn_model *model)
{
    int count = 0;
    TN_EACH_NODE (node, model->graph)
        count += is_op(node);
    return count;
}

static bool runs(const tn_candidate *c)
{
    tn_session *session = NULL;
    tn_run_options options = {
        .threads = 1, .feeds = c->feeds, .feed_count = c->feed_count, .max_iterations = 100};
    bool ran = tn_session_create(c->model, &options, &session) == TN_OK &&
               tn_session_run(session) == TN_OK;
    tn_session_free(session);
    return ran;
}

static tn_status has_node(void *context, const tn_candidate *c, tn_symptom *symptom)
{
    hunt *h = context;
    if (++h->tests == h->most_tests)
        return tn_fail(TN_IO_ERROR, "enough");
    assert_true(tn_is_valid_model(c->model));
    const tn_value *value = tn_lookup_value(c->model->graph, h->name);
    symptom->message = value && is_op(value->node) ? "it is there" : NULL;
    return TN_OK;
}

static tn_status note_size(void *context, const tn_candidate *best, int tests)
{
    hunt *h = context;
    assert_int_equal(tests, h->tests);
    assert_true(h->latest_size == 0 || count_ops(best->model) <= h->latest_size);
    h->latest_size = count_ops(best->model);
    return TN_OK;
}

static void any_node_of_a_random_graph_is_found(void **state)
{
    enum { GRAPHS = 150 };
    tn_context *context = *state;
    int reduced = 0;
    for (int round = 0; round < GRAPHS; round++) {
        tn_arena *arena = tn_arena_new(context->arena);
        tn_dice dice = {(uint64_t)round};
        tn_model *model;
        assert_ok(tn_generate_model(arena, context, &dice, round % TN_FORMAT_COUNT, &model));
        assert_ok(tn_model_infer(model));
        hunt h = {0};
        int seen = 0;
        TN_EACH_NODE (node, model->graph)
            if (is_op(node) && tn_stands_alone(node) && tn_output(node, 0) &&
                *tn_output(node, 0)->name && tn_throw(&dice, ++seen) == 0)
                h.name = tn_output(node, 0)->name;
        tn_reduction r = {0};
        if (h.name) {
            tn_run_options run = {.threads = 1, .max_iterations = 100};
            assert_ok(
                tn_reduce(model, &(tn_reduce_options){has_node, note_size, &h, .run = &run}, &r));
            assert_int_equal(r.end, TN_REDUCED);
            assert_int_equal(count_ops(r.best.model), 1);
            assert_int_equal(r.tests, h.tests);
            reduced++;
        }
        tn_model_free(r.best.model);
        tn_arena_free(arena);
    }
    assert_true(reduced > GRAPHS / 2);
}

static const char chain[] = "x = input f32[N]; a = Neg(x); b = Add(a, f32(10)); c = Erf(b)\n"
                            "d = Abs(c); y = Relu(d)";

static void a_new_input_has_the_values_of_its_tensor(void **state)
{
    tn_model *model = model_from(state, "%s", chain);
    tn_named_tensor x = {"x", floats(state, TN_SHAPE_OF(3), (float[]){1, 2, 3})};
    tn_reduce_options options = {has_node, NULL, &(hunt){"c"},
                                 .run = &(tn_run_options){.feeds = &x, .feed_count = 1}};
    tn_reduction r;
    assert_ok(tn_reduce(model, &options, &r));
    tn_model_free(model);
    assert_string_equal(r.message, "it is there");
    assert_int_equal(r.best.feed_count, 1);
    assert_string_equal(r.best.feeds[0].name, "b");
    assert_ok(tn_tensor_check(floats(state, TN_SHAPE_OF(3), (float[]){9, 8, 7}),
                              r.best.feeds[0].tensor, 0, 0));
    assert_true(runs(&r.best));
}

static void a_test_can_end_it_and_nothing_is_left(void **state)
{
    tn_model *model = model_from(state, "%s", chain);
    for (int most = 1; most <= 5; most++) {
        hunt h = {"c", .most_tests = most};
        tn_reduction r;
        assert_fails(tn_reduce(model, &(tn_reduce_options){has_node, NULL, &h}, &r), TN_IO_ERROR,
                     "enough");
        assert_int_equal(h.tests, most);
        assert_int_equal(model->references, 1);
    }
    tn_reduction r;
    assert_ok(tn_reduce(model, &(tn_reduce_options){has_node, NULL, &(hunt){"none"}}, &r));
    assert_int_equal(r.end, TN_NEVER_FAILED);
}

/* The sign, which is right only for large numbers. */
static tn_status careless_erf(tn_job *job)
{
    const tn_tensor *x = tn_job_input(job, 0);
    float *y = tn_result_as(job, 0, TN_FLOAT32);
    for (int64_t i = 0; i < x->count; i++)
        y[i] = tn_tensor_real(x, i) < 0 ? -1 : 1;
    return TN_OK;
}

static void without_a_test_two_devices_must_disagree(void **state)
{
    assert_ok(tn_register_device(*state, &(tn_device_spec){"Careless"}));
    assert_ok(
        tn_register_kernel(*state, &(tn_kernel_spec){TN_ERF, careless_erf, .device = "Careless"}));
    tn_model *model = model_from(state, "x = input f32[N,50]; a = Add(x, f32(10)); right = Erf(a)\n"
                                        "b = Mul(right, x); wrong = Erf(b); y = Exp(wrong)");
    tn_reduction r;
    assert_ok(tn_reduce(
        model, &(tn_reduce_options){.run = &(tn_run_options){.second_device = "Careless"}}, &r));
    const char *diff;
    assert_ok(tn_model_diff(r.best.model, "b = input f32[1,2]; wrong = Erf(b)", &diff));
    assert_null(diff);
    assert_non_null(strstr(r.message, "the output 'wrong' differs"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        model_test(any_node_of_a_random_graph_is_found),
        model_test(a_new_input_has_the_values_of_its_tensor),
        model_test(a_test_can_end_it_and_nothing_is_left),
        model_test(without_a_test_two_devices_must_disagree),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
