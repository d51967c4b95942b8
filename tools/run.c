#include <time.h>

#include "invocation.h"

static const option_spec options[] = {
    {"save", 0, ONE_VALUE, "Write the outputs; FILE.pb or FOLDER/ gives TensorProtos", "FILE.npz"},
    {"inner", 0, FLAG, "Let --save write the inputs and all inner tensors too"},
    {"repeat", 0, ONE_VALUE, "Run this many times", "N"},
    {"profile", 0, FLAG, "Show the time that each op takes"},
    {"draw-missing", 0, FLAG, "Draw the inputs that the feeds leave out"},
    BOUNDARY_OPTIONS,
    EXECUTION_OPTIONS,
    {0},
};

static double milliseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return 1e3 * (double)now.tv_sec + 1e-6 * (double)now.tv_nsec;
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

typedef struct op_time {
    double ms; /* First, for `ascending`. */
    const op_count *op;
} op_time;

/* In an average run, the slowest op first. */
static json_t *profile_of(const tn_model *model, const tn_session *session, int repeat)
{
    census c = take_census(model, false);
    op_time *times = allocate((size_t)c.op_count, sizeof *times);
    for (int i = 0; i < c.op_count; i++) {
        times[i].op = &c.ops[i];
        TN_EACH_NODE (node, tn_model_graph(model))
            if (strcmp(tn_node_op(node), c.ops[i].op) == 0)
                times[i].ms += 1000 * tn_session_seconds(session, node) / repeat;
    }
    qsort(times, (size_t)c.op_count, sizeof *times, ascending);

    json_t *by_op = json_object();
    for (int i = c.op_count - 1; i >= 0; i--) {
        json_put(by_op, times[i].op->op, json_real(times[i].ms));
        say("%-30s %6" PRId64 " nodes %10.3f ms\n", printable(times[i].op->op), times[i].op->count,
            times[i].ms);
    }
    return by_op;
}

static void add_inner_tensors(const tn_graph *graph, const tn_session *session)
{
    size_t most = (size_t)current->array_count;
    TN_EACH_NODE (node, graph)
        most += (size_t)tn_output_count(node);
    tn_named_tensor *all = allocate(most, sizeof *all);
    int count = 0;
    TN_EACH_NODE (node, graph) {
        for (int i = 0; i < tn_output_count(node); i++) {
            const tn_value *value = tn_output(node, i);
            all[count] = (tn_named_tensor){tn_value_name(value), tn_session_tensor(session, value)};
            count += all[count].tensor && !tn_value_is_output(value);
        }
    }
    memcpy(all + count, current->arrays, (size_t)current->array_count * sizeof *all);
    current->arrays = all;
    current->array_count += count;
}

static json_t *report_outputs(tn_context *context, const tn_graph *graph, const tn_session *session)
{
    int count = tn_graph_output_count(graph);
    tn_named_tensor *outputs = allocate((size_t)count, sizeof *outputs);
    for (int i = 0; i < count; i++)
        outputs[i] =
            (tn_named_tensor){tn_graph_output_label(graph, i), tn_session_output(session, i)};
    current->arrays = outputs;
    current->array_count = count;
    if (is_given("inner"))
        add_inner_tensors(graph, session);
    if (is_given("save"))
        check(tn_arrays_save(context, given("save"), current->arrays, current->array_count), NULL);

    json_t *types = json_object();
    for (int i = 0; i < count; i++) {
        json_put(types, tn_value_name(tn_graph_output(graph, i)), json_of_data(outputs[i].tensor));
        print_data(outputs[i].name, outputs[i].tensor);
    }
    return types;
}

/* A run has one set of inputs, which may come in several files. */
static void join_feed_sets(tn_run_options *settings)
{
    if (settings->feed_set_count < 2)
        return;
    tn_feed_set whole = {"all the archives and folders, which make one run"};
    for (int i = 0; i < settings->feed_set_count; i++)
        whole.count += settings->feed_sets[i].count;
    tn_named_tensor *feeds = allocate((size_t)whole.count, sizeof *feeds);
    whole.feeds = feeds;
    for (int i = 0; i < settings->feed_set_count; i++)
        for (int j = 0; j < settings->feed_sets[i].count; j++)
            *feeds++ = settings->feed_sets[i].feeds[j];
    settings->feed_sets = memcpy(allocate(1, sizeof whole), &whole, sizeof whole);
    settings->feed_set_count = 1;
}

static void run_once(tn_session *session, const char *path)
{
    tn_status status = tn_session_run(session);
    if (status == TN_NOT_FOUND)
        die(EXIT_BAD_INPUT, "%s: %s; add a --feed, or --draw-missing", path, tn_error());
    check(status, path);
}

static int run_model(tn_context *context, const char *const *paths, json_t *answer)
{
    int repeat = (int)given_integer("repeat", 1, 1, INT32_MAX);
    check_output("save", TN_ARRAYS);
    if (is_given("inner") && !is_given("save") && !current->wants_arrays)
        die(EXIT_BAD_INPUT, "--inner needs --save FILE.npz");
    if (names_two_runtimes())
        die(EXIT_BAD_INPUT, "run takes one runtime; `tenon verify` compares two");
    tn_model *model = load_model(context, paths[0], false);
    tn_run_options settings = run_options(context, model, false);
    settings.profile = is_given("profile");
    settings.keeps_inner_tensors = is_given("inner");
    settings.requires_feeds =
        settings.feed_count + settings.feed_set_count > 0 && !is_given("draw-missing");
    join_feed_sets(&settings);
    tn_session *session;
    progress("running");
    check(tn_session_create(model, &settings, &session), paths[0]);

    double *times = allocate((size_t)repeat, sizeof *times);
    for (int i = 0; i < repeat; i++) {
        double start = milliseconds();
        run_once(session, paths[0]);
        times[i] = milliseconds() - start;
    }
    progress(NULL);
    json_t *outputs = report_outputs(context, tn_model_graph(model), session),
           *run_ms = json_array();
    json_put(answer, "run_ms", run_ms);
    json_put(answer, "outputs", outputs);
    for (int i = 0; i < repeat; i++)
        json_array_append_new(run_ms, json_real(times[i]));
    if (settings.profile)
        json_put(answer, "profile_ms", profile_of(model, session, repeat));

    add_placement(answer, tn_session_placement(session));
    print_placement(tn_session_placement(session));

    qsort(times, (size_t)repeat, sizeof *times, ascending);
    say(repeat > 1 ? "%.3f ms, the median of %d runs\n" : "%.3f ms in %d run\n", times[repeat / 2],
        repeat);
    return 0;
}

const command run_command = {
    .name = "run",
    .arguments = "MODEL",
    .help = "Executes a model as it is written",
    .example = "tenon run model.pb --feed x=photo.npy --save results.npz",
    .least_arguments = 1,
    .most_arguments = 1,
    .options = options,
    .run = run_model,
};
