/* What tests/flow cannot say in a test file. The prefixes are required behaviours. */
#include <pthread.h>

#include <tenon/test.h>

#include "api/context.h"
#include "base/text.h"
#include "exec/executor.h"

/* The first variable widens in the first round, and the other in the second. */
static const char widening_loop[] = "tensorflow\n"
                                    "x = input f32[N,1]\n"
                                    "y = While(x, x, cond={\n"
                                    "    a = input f32[*]; b = input f32[*]; output a\n"
                                    "}, body={\n"
                                    "    a = input f32[*]; b = input f32[*]\n"
                                    "    wider = ConcatV2(a, a, i32(1)); output wider, a\n"
                                    "})";

static void a6_a_while_asks_to_be_inferred_again_until_it_is_stable(void **state)
{
    tn_model *model = tn_test_parse(state, widening_loop);
    tn_node *loop = tn_test_node(model, "y");
    tn_pass *pass = NULL;
    tn_assert_ok(tn_pass_create(tn_test_context(state), "infershape", &pass));
    tn_assert_ok(tn_pass_set_option(pass, TN_AFTER_SUBGRAPH, NULL));

    for (int widened = 0; widened < 2; widened++) {
        bool again = false;
        assert_int_equal(tn_output(loop, 1)->desc.shape.rank > 0, widened > 0);
        tn_assert_ok(tn_pass_run_on_node(pass, loop));
        tn_assert_ok(tn_get_bool(loop, TN_NEED_INFER_AGAIN, &again));
        assert_true(again);
        assert_int_equal(tn_pass_request_for(pass, loop), TN_VISIT_NOW);
        assert_false(tn_dim_is_number(tn_value_shape(tn_output(loop, widened)).dims[1]));
    }
    tn_assert_ok(tn_pass_run_on_node(pass, loop));
    assert_false(tn_has_attr(loop, TN_NEED_INFER_AGAIN));
    assert_int_equal(tn_pass_request_for(pass, loop), TN_NO_REQUEST);
    assert_true(tn_value_shape(tn_output(loop, 1)).dims[0] ==
                tn_value_shape(tn_input(loop, 1)).dims[0]);
    tn_pass_free(pass);
}

static void a6_the_manager_leaves_what_inference_alone_finds(void **state)
{
    tn_model *model = tn_test_parse(state, widening_loop);
    tn_assert_ok(tn_optimise(model, &(tn_optimise_options){"infershape"}, NULL));
    tn_node *loop = tn_test_node(model, "y");
    assert_false(tn_has_attr(loop, TN_NEED_INFER_AGAIN));
    char type[32];
    tn_type_print(type, sizeof type, TN_FLOAT32, tn_value_shape(tn_output(loop, 1)));
    assert_string_equal(type, "float32[N,?]");
    tn_assert_type(state, model, "y:1", "f32[N,?]");
}

/* Each loop counts down from 2, which takes inference two rounds. */
static void deep_loops_do_not_take_exponential_time_to_infer(void **state)
{
    tn_arena *arena = tn_arena_new(NULL);
    const char *body = "y = Neg(x)";
    for (int depth = 0; depth < 40; depth++)
        body = tn_format(arena,
                         "_, y = Loop(_, _, i64(2), x, body={\n"
                         "i = input i64[]; c = input bool[]; n = input i64[]; x = input f32[*]\n"
                         "m = Sub(n, i64(1)); go = Greater(m, i64(0)); %s; output go, m, y })",
                         body);
    tn_model *model = tn_test_parse(state, tn_format(arena, "x = input f32[N]; %s", body));
    tn_arena_free(arena);
    tn_assert_type(state, model, "y", "f32[N]");
}

/* The first variable grows, and each hands its value to the next. The last is a Loop's output. */
static tn_model *shift_register(void **state, int length)
{
    tn_text text = {tn_arena_new(NULL)};
    tn_text_printf(&text, "x = input f32[1]\n");
    for (int i = 1; i < length; i++)
        tn_text_printf(&text, "_, ");
    tn_text_printf(&text, "y = Loop(i64(%d), _", length + 1);
    for (int i = 0; i < length; i++)
        tn_text_printf(&text, ", x");
    tn_text_printf(&text, ", body={ i = input i64[]; go = input bool[]\n");
    for (int i = 0; i < length; i++)
        tn_text_printf(&text, "v%d = input f32[*]\n", i);
    tn_text_printf(&text, "longer = Concat(v0, x, axis=0); output go, longer");
    for (int i = 1; i < length; i++)
        tn_text_printf(&text, ", v%d", i - 1);
    tn_text_printf(&text, " })");
    tn_model *model = tn_test_parse(state, tn_text_string(&text));
    tn_arena_free(text.arena);
    return model;
}

static void a_loop_that_settles_slowly_keeps_only_its_dtypes(void **state)
{
    tn_assert_type(state, shift_register(state, 20), "y", "f32[?]");
    tn_assert_type(state, shift_register(state, 40), "y", "f32[*]");
}

static const char counting_loop[] = "y = Loop(i64(1000), _, f32[4096]{0}, body={\n"
                                    "    i = input i64[]; go = input bool[]; v = input f32[*]\n"
                                    "    w = Add(v, f32(1)); output go, w })";

static tn_status run_with(tn_model *model, const tn_run_options *options)
{
    tn_session *session = NULL;
    tn_assert_ok(tn_session_create(model, options, &session));
    tn_status status = tn_session_run(session);
    tn_session_free(session);
    return status;
}

static void the_limit_on_iterations_is_adjustable(void **state)
{
    tn_model *model = tn_test_parse(state, counting_loop);
    tn_assert_ok(run_with(model, &(tn_run_options){.max_iterations = 1000}));
    tn_assert_fails(run_with(model, &(tn_run_options){.max_iterations = 999}), TN_UNSUPPORTED,
                    "limit of 999 iterations");
}

typedef struct buffers {
    const void *seen[8];
    int count, turns;
} buffers;

static tn_status note_buffer(void *context, const tn_value *value, const tn_tensor *tensor)
{
    buffers *b = context;
    int i = 0;
    while (i < b->count && b->seen[i] != tn_tensor_data(tensor))
        i++;
    if (tensor->count > 1 && i == b->count) {
        assert_true(i < TN_COUNT(b->seen));
        b->seen[b->count++] = tn_tensor_data(tensor);
    }
    b->turns += tn_streq(value->name, "more:0");
    return TN_OK;
}

static void a_loop_reuses_its_buffers(void **state)
{
    tn_model *model = tn_test_parse(
        state, "tensorflow\n"
               "enter = Enter(f32[64]{0}, frame_name=\"f\"); merge = Merge(enter, next, T=f32)\n"
               "one = Enter(f32(1), frame_name=\"f\", is_constant=true)\n"
               "bound = Enter(f32(1000), frame_name=\"f\", is_constant=true)\n"
               "axis = Enter(i32(0), frame_name=\"f\", is_constant=true)\n"
               "top = Max(merge, axis); less = Less(top, bound); go = LoopCond(less)\n"
               "switch = Switch(merge, go); turned = ReverseV2(switch:1, axes)\n"
               "axes = Enter(i32[0], frame_name=\"f\", is_constant=true)\n"
               "more = AddV2(turned, one); next = NextIteration(more); y = Exit(switch)");
    tn_assert_ok(tn_model_infer(model));
    tn_value *y = tn_graph_output(tn_model_graph(model), 0);
    tn_executor *executor = NULL;
    tn_assert_ok(
        tn_executor_new(tn_runtime_for(model, 1), tn_model_graph(model), TN_CPU, &y, 1, &executor));
    buffers b = {0};
    tn_executor_start(executor);
    while (tn_executor_next_node(executor))
        tn_assert_ok(tn_executor_advance(executor, note_buffer, &b));
    assert_int_equal(b.turns, 1000);
}

typedef struct own_threads {
    struct own_task {
        pthread_t thread;
        void (*run)(void *);
        void *argument;
    } tasks[64];
    int count;
} own_threads;

static void *serve(void *task)
{
    ((struct own_task *)task)->run(((struct own_task *)task)->argument);
    return NULL;
}

static void schedule_on_new_thread(void *context, void (*run)(void *), void *argument)
{
    own_threads *own = context;
    assert_true(own->count < TN_COUNT(own->tasks));
    struct own_task *task = &own->tasks[own->count++];
    *task = (struct own_task){.run = run, .argument = argument};
    assert_int_equal(pthread_create(&task->thread, NULL, serve, task), 0);
}

static void schedule_at_once(void *context, void (*run)(void *), void *argument)
{
    ((own_threads *)context)->count++;
    run(argument);
}

static void d4_a_caller_may_supply_the_scheduler(void **state)
{
    tn_model *model = tn_test_parse(state, "x = const f32[1000000]{4}; y = Sqrt(x)");
    void (*schedules[])(void *, void (*)(void *), void *) = {schedule_on_new_thread,
                                                             schedule_at_once};
    for (int s = 0; s < TN_COUNT(schedules); s++) {
        own_threads own = {0};
        tn_session *session = NULL;
        tn_assert_ok(tn_session_create(
            model, &(tn_run_options){.threads = 4, .scheduler = {schedules[s], &own}}, &session));
        tn_assert_ok(tn_session_run(session));
        tn_assert_tensors_equal(tn_test_tensor(state, "f32[1000000]{2}"),
                                tn_session_output(session, 0));
        tn_session_free(session);
        assert_int_equal(own.count, 3);
        for (int i = 0; s == 0 && i < own.count; i++)
            pthread_join(own.tasks[i].thread, NULL);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        tn_test(a6_a_while_asks_to_be_inferred_again_until_it_is_stable),
        tn_test(a6_the_manager_leaves_what_inference_alone_finds),
        tn_test(deep_loops_do_not_take_exponential_time_to_infer),
        tn_test(a_loop_that_settles_slowly_keeps_only_its_dtypes),
        tn_test(the_limit_on_iterations_is_adjustable),
        tn_test(a_loop_reuses_its_buffers),
        tn_test(d4_a_caller_may_supply_the_scheduler),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
