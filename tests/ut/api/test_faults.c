/* The whole job, from file to file, when memory runs out and on several threads at once. */
#include <dirent.h>
#include <pthread.h>
#include <stdlib.h>

#include <tenon/tenon.h>

#include "api/context.h"
#include "proto/files.h"

/* Failures injected into each job. $TENON_FAULTS asks for more. */
enum { FAULTS = 150, THREADS = 4 };

/* The linker sends each request to an arena through here. Those from `first` to `last` fail. */
static _Thread_local struct {
    int64_t count, first, last;
} requests;

static void count_request(void)
{
    requests.count++;
    if (requests.count >= requests.first && requests.count <= requests.last) {
        tn_set_error("out of memory, by injection");
        tn_out_of_memory();
    }
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's names. */
__typeof__(tn_alloc) __real_tn_alloc, __wrap_tn_alloc;
__typeof__(tn_alloc_data) __real_tn_alloc_data, __wrap_tn_alloc_data;
__typeof__(tn_alloc_unset) __real_tn_alloc_unset, __wrap_tn_alloc_unset;
__typeof__(tn_memdup) __real_tn_memdup, __wrap_tn_memdup;
__typeof__(tn_arena_new) __real_tn_arena_new, __wrap_tn_arena_new;

void *__wrap_tn_alloc(tn_arena *arena, size_t count, size_t size)
{
    count_request();
    return __real_tn_alloc(arena, count, size);
}

void *__wrap_tn_alloc_data(tn_arena *arena, size_t size)
{
    count_request();
    return __real_tn_alloc_data(arena, size);
}

void *__wrap_tn_alloc_unset(tn_arena *arena, size_t size)
{
    count_request();
    return __real_tn_alloc_unset(arena, size);
}

void *__wrap_tn_memdup(tn_arena *arena, const void *items, size_t count, size_t size)
{
    count_request();
    return __real_tn_memdup(arena, items, count, size);
}

tn_arena *__wrap_tn_arena_new(tn_arena *parent)
{
    count_request();
    return __real_tn_arena_new(parent);
}
/* NOLINTEND(bugprone-reserved-identifier) */

static const char tensorflow_model[] = "tensorflow\n"
                                       "x = input f32[N,4,4,2]\n"
                                       "w = random f32[3,3,2,4]\n"
                                       "c = Conv2D(x, w, strides=[1,1,1,1], padding=\"SAME\")\n"
                                       "s = Mul(c, f32[1,2,3,4])\n"
                                       "r = Relu(s)\n"
                                       "n = Shape(r)\n"
                                       "y = Reshape(r, n)\n";
static const char onnx_model[] =
    "x = input f32[N,16]\n"
    "flag = input bool[]\n"
    "w = random f32[16,16]\n"
    "t = Transpose(w)\n"
    "m = MatMul(x, t)\n"
    "y = If(flag, then_branch={a = Relu(m)}, else_branch={b = Neg(m)})\n";

typedef struct job {
    const char *input, *output, *arrays;
    tn_status status;
    bool saved;
    tn_verdict verdict;
} job;

static tn_status run_and_save(tn_context *context, tn_model *model, const job *j)
{
    tn_session *session;
    TN_TRY(tn_session_create(model, &(tn_run_options){.threads = 2}, &session));
    TN_TRY(tn_session_run(session));
    TN_TRY(tn_arrays_save(context, j->arrays,
                          &(tn_named_tensor){"y", tn_session_output(session, 0)}, 1));
    tn_session_free(session);
    return tn_arrays_load(context, j->arrays, &(const tn_named_tensor *){NULL}, &(int){0});
}

static tn_status work_in(tn_context *context, job *j)
{
    const tn_run_options run = {.threads = 1};
    tn_model *original, *model;
    tn_verification verification;
    TN_TRY(tn_model_load(context, j->input, &original));
    TN_TRY(tn_model_clone(original, &model));
    TN_TRY(tn_optimise(
        model, &(tn_optimise_options){.target = TN_TARGET_TENON, .verify_each = &run}, NULL));
    TN_TRY(tn_verify(original, model, &run, (tn_tolerance){0}, &verification));
    j->verdict = verification.verdict;
    TN_TRY(tn_model_save(model, j->output));
    j->saved = true;
    TN_TRY(tn_model_print(model, TN_PRINT_TYPES, &(const char *){NULL}));
    TN_TRY(tn_model_draw(original, &(tn_draw_options){model}, &(const char *){NULL}));
    return run_and_save(context, model, j);
}

static void *work(void *argument)
{
    job *j = argument;
    tn_context *context;
    j->status = tn_context_create(&context);
    j->status = j->status == TN_OK ? work_in(context, j) : j->status;
    tn_context_free(context);
    return NULL;
}

static const char *put_model(files *f, const char *text, const char *name)
{
    files_put_text(f, "source.tn", text);
    assert_ok(tn_write_model(files_read(f, "source.tn"), files_path(f, name)));
    return files_path(f, name);
}

static int count_entries(const char *path)
{
    DIR *folder = opendir(path);
    int count = 0;
    assert_non_null(folder);
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}

/* Some steps can do without what they failed to get, so the job may still succeed. */
static void fail_once(files *f, job j, const char *output, int64_t first, int64_t last)
{
    const char *data = tn_format(f->arena, "%s.data", j.output);
    files_put_text(f, output, "old");
    remove(data);
    int entries = count_entries(f->folder), descriptors = count_entries("/proc/self/fd");
    requests.count = 0, requests.first = first, requests.last = last;
    work(&j);
    requests.first = requests.last = 0;

    if ((j.status != TN_OK && j.status != TN_NO_MEMORY) || j.verdict == TN_FAILED)
        fail_msg("request %" PRId64 ": status %d, verdict %d: %s", first, j.status, j.verdict,
                 tn_error());
    if (j.saved) {
        tn_model_release(files_read(f, output));
        remove(data);
    } else {
        assert_same_bytes(files_get(f, output), BYTES("old"));
    }
    assert_int_equal(count_entries(f->folder), entries);
    assert_int_equal(count_entries("/proc/self/fd"), descriptors);
}

static void fail_throughout(files *f, const char *input, const char *output)
{
    job j = {input, files_path(f, output), files_path(f, "y.npz")}, clean = j;
    requests.count = 0;
    work(&clean);
    assert_ok(clean.status);
    assert_int_equal(clean.verdict, TN_PASSED);

    const char *asked = getenv("TENON_FAULTS");
    int64_t total = requests.count, faults = asked ? strtol(asked, NULL, 10) : FAULTS;
    for (int64_t i = 0, step = tn_ceil_div(total, tn_max(faults, 1)); i * step < total; i++)
        fail_once(f, j, output, 1 + i * step, i % 2 ? INT64_MAX : 1 + i * step);
}

static void any_allocation_may_fail_with_a_graphdef(void **state)
{
    fail_throughout(*state, put_model(*state, tensorflow_model, "in.pbtxt"), "out.pb");
}

static void any_allocation_may_fail_with_onnx(void **state)
{
    fail_throughout(*state, put_model(*state, onnx_model, "in.onnx"), "out.onnx");
}

static void any_allocation_may_fail_with_the_text_form(void **state)
{
    fail_throughout(*state, put_model(*state, onnx_model, "in.tn"), "out.tn");
}

static void any_allocation_may_fail_with_external_data(void **state)
{
    static const float weights[256];
    files_put(*state, "weights", (tn_bytes){(const uint8_t *)weights, sizeof weights});
    const char *input = files_put_text(
        *state, "in.onnx",
        "ir_version: 8 opset_import { version: 17 } graph {"
        "  initializer { name: 'w' data_type: 1 dims: 256 data_location: EXTERNAL"
        "    external_data { key: 'location' value: 'weights' } }"
        "  input { name: 'x' type { tensor_type { elem_type: 1 shape {} } } }"
        "  node { op_type: 'Max' input: ['x', 'w'] output: 'y' } output { name: 'y' } }");
    fail_throughout(*state, input, "out.onnx");
}

static void a_context_keeps_to_its_limit_and_goes_on(void **state)
{
    tn_context *context;
    tn_model *model;
    tn_session *session;
    assert_ok(tn_context_create(&context));
    tn_context_limit_memory(context, 8 << 20);
    assert_ok(tn_model_parse(context, "x = input f32[1]; y = Expand(x, i64[3000000])", &model));
    assert_ok(tn_session_create(model, NULL, &session));
    assert_fails(tn_session_run(session), TN_NO_MEMORY, "the limit of 8 MiB");
    tn_context_limit_memory(context, 0);
    assert_ok(tn_session_run(session));
    tn_context_free(context);
}

static void what_is_freed_goes_back_to_the_limit(void **state)
{
    const char *paths[] = {put_model(*state, onnx_model, "in.tn"),
                           put_model(*state, tensorflow_model, "in.pb"),
                           files_put_text(*state, "bad.tn", "y = Relu(missing)")};
    tn_context *context;
    size_t used[2]; /* The first round also fills the context's tables of ops. */
    assert_ok(tn_context_create(&context));
    for (int round = 0; round < TN_COUNT(used); round++) {
        for (int i = 0; i < TN_COUNT(paths); i++) {
            tn_model *model = NULL;
            if (tn_model_load(context, paths[i], &model) == TN_OK)
                assert_ok(tn_optimise(model, NULL, NULL));
            tn_model_free(model);
        }
        used[round] = tn_arena_used(context->arena);
    }
    assert_int_equal(used[1], used[0]);
    tn_context_free(context);
}

/* It comes first, so that the threads also race for what the library sets up once. */
static void separate_contexts_work_at_the_same_time(void **state)
{
    files *f = *state;
    const char *inputs[] = {put_model(f, tensorflow_model, "in.pb"),
                            put_model(f, onnx_model, "in.onnx")};
    pthread_t threads[THREADS];
    job jobs[THREADS];
    for (int i = 0; i < THREADS; i++) {
        jobs[i] = (job){inputs[i % 2], files_path(f, tn_format(f->arena, "%d", i)),
                        files_path(f, tn_format(f->arena, "%d.npz", i))};
        assert_int_equal(pthread_create(&threads[i], NULL, work, &jobs[i]), 0);
    }
    for (int i = 0; i < THREADS; i++)
        assert_int_equal(pthread_join(threads[i], NULL), 0);
    for (int i = 0; i < THREADS; i++) {
        assert_ok(jobs[i].status);
        assert_int_equal(jobs[i].verdict, TN_PASSED);
        assert_same_bytes(files_get(f, basename(jobs[i].output)),
                          files_get(f, basename(jobs[i % 2].output)));
        assert_same_bytes(files_get(f, basename(jobs[i].arrays)),
                          files_get(f, basename(jobs[i % 2].arrays)));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FILE_TEST(separate_contexts_work_at_the_same_time),
        FILE_TEST(any_allocation_may_fail_with_a_graphdef),
        FILE_TEST(any_allocation_may_fail_with_onnx),
        FILE_TEST(any_allocation_may_fail_with_the_text_form),
        FILE_TEST(any_allocation_may_fail_with_external_data),
        cmocka_unit_test(a_context_keeps_to_its_limit_and_goes_on),
        FILE_TEST(what_is_freed_goes_back_to_the_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
