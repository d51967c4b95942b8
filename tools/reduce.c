#include <sys/stat.h>

#include "failing_command.h"

enum { MOST_PRINTED = 12 }; /* Nodes of a result that is shown in the report. */

static const option_spec options[] = {
    {"output", 'o', ONE_VALUE, "Where the smallest model so far is kept; its inputs go to FILE.npz",
     "FILE"},
    {"match", 0, ONE_VALUE, "What the command must print, in place of its first message", "REGEX"},
    {"timeout", 0, ONE_VALUE, "When the command counts as hanging, which may be the failure",
     "SECONDS"},
    BOUNDARY_OPTIONS,
    EXECUTION_OPTIONS,
    TOLERANCE_OPTIONS,
    {0},
};

typedef struct job {
    const char *path, *output;
    failing_command command;
    const char *size; /* Of what was last written, or NULL. */
} job;

static tn_status test(void *context, const tn_candidate *candidate, tn_symptom *symptom)
{
    return call_on_candidate(&((job *)context)->command, candidate, symptom);
}

static int64_t data_bytes(const tn_candidate *c, const census *of_model)
{
    int64_t bytes = of_model->weight_bytes;
    for (int i = 0; i < c->feed_count; i++)
        bytes += tn_tensor_file_bytes(c->feeds[i].tensor);
    return bytes;
}

static void warn_of_unfed_inputs(const tn_candidate *c)
{
    const tn_graph *graph = tn_model_graph(c->model);
    for (int i = 0; i < tn_graph_input_count(graph); i++) {
        const tn_value *input = tn_graph_input(graph, i);
        bool needs_feed =
            tn_use_count(input) > tn_value_is_output(input) && !tn_input(tn_value_node(input), 0);
        for (int k = 0; k < c->feed_count; k++)
            needs_feed &= strcmp(c->feeds[k].name, tn_value_name(input)) != 0;
        if (needs_feed) {
            warn(
                "no values can be drawn for the input '%s', so what follows from it has none; give "
                "a --feed or a --shape",
                printable(tn_value_name(input)));
            return;
        }
    }
}

/* So whatever ends the process, the best is there, and its inputs go with it. */
static tn_status keep_best(void *context, const tn_candidate *best, int tests)
{
    job *j = context;
    sigset_t before = hold_interrupts();
    tn_status status = save_candidate(j->command.context, best, j->output);
    census c = take_census(best->model, false);
    const char *size = formatted("%s, %s of weights and inputs", counted(c.nodes, "node", "s"),
                                 size_text(data_bytes(best, &c)));
    progress(NULL);
    if (status == TN_OK && !j->size) {
        warn_of_unfed_inputs(best);
        if (j->command.words[0])
            note("the command %s\n", printable(outcome_text(&j->command.latest)));
        note("the smallest model so far is kept in %s\n", printable(j->output));
    }
    if (status == TN_OK && (!j->size || strcmp(size, j->size) != 0))
        note("  test %d: %s\n", tests, size);
    j->size = size;
    progress("reducing");
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return status;
}

static bool is_same_file(const char *a, const char *b)
{
    struct stat x, y;
    return stat(a, &x) == 0 && stat(b, &y) == 0 && x.st_dev == y.st_dev && x.st_ino == y.st_ino;
}

static void spare(const char *input, const char *output)
{
    if (is_same_file(input, output))
        die(EXIT_BAD_INPUT, "%s: it is an input, and would be lost; name another file with -o",
            output);
}

static void check_usage(const job *j)
{
    const char *const *words = j->command.words;
    if (!j->output)
        die(EXIT_BAD_INPUT, "reduce needs a file for the result; name one with -o");
    const char *feeds = sibling_of(j->output, ".npz");
    if (!feeds)
        die(EXIT_BAD_INPUT,
            "%s: reduce writes its result again and again, so -o takes a plain file", j->output);
    spare(j->path, j->output);
    for (const char *const *feed = all_given("feed"); *feed; feed++) {
        spare(*feed, feeds);
        spare(split_assignment(*feed, &(const char *){NULL}), feeds);
    }
    if (!*words && !names_two_devices() && !names_two_runtimes())
        die(EXIT_BAD_INPUT, "reduce takes a command, or two runtimes or devices, as in `%s`",
            reduce_command.example);
    if (*words && (names_two_devices() || names_two_runtimes()))
        die(EXIT_BAD_INPUT, "reduce takes a command or two runtimes or devices, not both");
    if (*words && !mentions(words, "{}"))
        die(EXIT_BAD_INPUT, "the command needs {} in the place of the model's file, as in `%s`",
            reduce_command.example);
    if (!*words && (is_given("match") || is_given("timeout")))
        die(EXIT_BAD_INPUT, "--match and --timeout are for a command, and there is none");
    if (is_given("match"))
        check_pattern(given("match"));
}

static const char *ending_of(const char *path)
{
    const char *dot = strrchr(path, '.');
    return dot && !strchr(dot, '/') ? dot : "";
}

static bool is_plain_file(const char *path)
{
    struct stat facts;
    return strcmp(path, "-") != 0 && stat(path, &facts) == 0 && S_ISREG(facts.st_mode);
}

/* The command gets the encoding that the model came in, unless that is none of its format's own. */
static const char *candidate_name(const job *j, const tn_model *model)
{
    unsigned own = tn_model_format(model) == TN_ONNX ? TN_ANY_ONNX : TN_GRAPHDEF | TN_GRAPHDEF_TEXT;
    check(tn_check_file_name(j->output, own | TN_TEXT_FORM), NULL);
    const char *name = formatted("model%s", ending_of(j->path));
    return is_plain_file(j->path) && tn_check_file_name(name, own) == TN_OK
               ? name
               : formatted("model%s", ending_of(j->output));
}

/* A GraphDef has no room for a checkpoint. */
static void freeze(tn_model *model, const char *path)
{
    TN_EACH_NODE (node, tn_model_graph(model)) {
        if (tn_has_attr(node, "_initial_value")) {
            check(tn_optimise(model, &(tn_optimise_options){"freeze"}, NULL), path);
            return;
        }
    }
}

static _Noreturn void refuse_sound_model(job *j)
{
    failing_command *f = &j->command;
    if (!f->words[0])
        die(EXIT_BAD_INPUT, "the two agree on %s, so there is nothing to reduce", j->path);
    const char *outcome = outcome_text(&f->first);
    if (f->first.end == TIMED_OUT && !f->timeout)
        die(EXIT_BAD_INPUT,
            "the command %s. Give a --timeout, to wait longer or to reduce the hang", outcome);
    if (f->first.end != EXITED || f->first.code != 0)
        die(EXIT_BAD_INPUT, "the command prints nothing that matches '%s'; it %s", f->pattern,
            outcome);
    sigset_t before = hold_interrupts();
    bool fails_on_file = is_plain_file(j->path) && !mentions(f->words, "{}.npz") &&
                         call_on_file(f, j->path) == TN_OK && f->latest.code != 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (fails_on_file)
        die(EXIT_BAD_INPUT,
            "the command fails on %s, but did not on the copy that tenon wrote: it is flaky, or "
            "needs something of the file besides the graph",
            j->path);
    die(EXIT_BAD_INPUT, "the command does not fail on %s, so there is nothing to reduce; it %s",
        j->path, outcome);
}

static _Noreturn void refuse_flaky_test(const job *j)
{
    const failing_command *f = &j->command;
    const char *rest =
        j->size ? formatted(". %s holds what was reached, which may not fail", j->output) : "";
    if (!f->words[0])
        die(EXIT_BAD_INPUT, "the failure is flaky: it did not come again on the same inputs%s",
            rest);
    die(EXIT_BAD_INPUT,
        "the command is flaky: at first it %s; but on a model that had failed so, it now %s%s%s",
        outcome_text(&f->first), outcome_text(&f->latest), rest,
        f->latest.code == f->first.code ? ". If that is the same failure, say so with --match"
                                        : "");
}

static void add_warnings(const job *j, const tn_reduction *r, bool is_smaller)
{
    const failing_command *f = &j->command;
    if (f->hangs > 0)
        warn("%s of the command did not end in time, and counted as not failing; --timeout sets "
             "the limit",
             counted(f->hangs, "call", "s"));
    if (f->words[0] && is_smaller && r->passes + r->other_failures == 0 && !r->has_suspect)
        warn("the command failed on every model that it got; make sure that it passes on a sound "
             "one");
    if (f->words[0] && !f->pattern && r->other_message)
        note(
            "%s failed in another way, the last with: %s\nif that is the same failure, say so with "
            "--match\n",
            counted(r->other_failures, "model", "s"), printable(r->other_message));
}

/* For a shell. */
static const char *quoted(const char *word)
{
    static const char plain[] =
        "+,-./0123456789:=@ABCDEFGHIJKLMNOPQRSTUVWXYZ_abcdefghijklmnopqrstuvwxyz";
    if (*word && !word[strspn(word, plain)])
        return word;
    const char *text = "";
    for (char *rest = formatted("%s", word); rest;)
        text = formatted("%s%s'%s'", text, *text ? "\\'" : "", strsep(&rest, "'"));
    return text;
}

/* A GraphDef does not say which of a node's results are wanted. */
static const char *outputs_option(const tn_model *model)
{
    const tn_graph *graph = tn_model_graph(model);
    const char *list = "";
    bool is_needed = false;
    for (int i = 0; i < tn_graph_output_count(graph); i++) {
        list = formatted("%s%s%s", list, i ? "," : " --outputs ",
                         quoted(tn_graph_output_label(graph, i)));
        is_needed |= tn_output_count(tn_value_node(tn_graph_output(graph, i))) > 1;
    }
    return is_needed && tn_model_format(model) == TN_TENSORFLOW ? list : "";
}

static const char *replay_of(const job *j, const tn_candidate *best)
{
    static const char *const repeated[] = {"runtime", "runtime-library", "device", "rtol", "atol"};
    const char *line = "";
    for (const char *const *word = j->command.words; *word; word++)
        line = formatted("%s%s%s", line, *line ? " " : "", quoted(with_path(*word, j->output)));
    if (*line)
        return line;
    line = formatted("tenon verify %s%s", quoted(j->output), outputs_option(best->model));
    for (size_t i = 0; i < sizeof repeated / sizeof *repeated; i++)
        for (const char *const *value = all_given(repeated[i]); *value; value++)
            line = formatted("%s --%s %s", line, repeated[i], quoted(*value));
    return best->feed_count ? formatted("%s --feed %s.npz", line, quoted(j->output)) : line;
}

static void report(const job *j, const census *before, const tn_reduction *r, json_t *answer)
{
    census after = take_census(r->best.model, false);
    const char *message = j->command.words[0] ? outcome_text(&j->command.latest) : r->message,
               *feeds = sibling_of(j->output, ".npz"), *replay = replay_of(j, &r->best), *text;
    json_merge(answer, json_pack("{s:o, s:o, s:o, s:o, s:o, s:o, s:i, s:i}", "before",
                                 json_census(before), "after", json_census(&after), "output",
                                 json_text(j->output), "feeds", json_text(feeds), "failure",
                                 json_text(message), "replay", json_text(replay), "tests", r->tests,
                                 "other_failures", r->other_failures));
    add_warnings(j, r, after.nodes < before->nodes);
    if (after.nodes <= MOST_PRINTED &&
        tn_model_print(r->best.model, TN_PRINT_ABBREVIATED, &text) == TN_OK)
        print_lines(2, text);
    say("%s %s\n", j->command.words[0] ? "the command" : "failed:", printable(message));
    say("to see it again: %s\n", printable(replay));
    say("from %s to %" PRId64 " in %s; wrote %s, and its inputs to %s\n",
        counted(before->nodes, "node", "s"), after.nodes, counted(r->tests, "test", "s"),
        printable(j->output), printable(feeds));
}

static int reduce(tn_context *context, const char *const *arguments, json_t *answer)
{
    job *j = allocate(1, sizeof *j);
    *j = (job){arguments[0],
               check_output("output", TN_ANY_MODEL),
               {context, arguments + 1, .pattern = given("match"),
                .timeout = (int)given_integer("timeout", 0, 1, INT32_MAX)}};
    check_usage(j);
    tn_model *model = load_model(context, j->path, false);
    j->command.file_name = candidate_name(j, model);
    census before = take_census(model, false);
    freeze(model, j->path);
    bool has_command = arguments[1];
    tn_run_options run = run_options(context, model, !has_command);
    tn_reduce_options settings = {has_command ? test : NULL,
                                  keep_best,
                                  j,
                                  has_command && !mentions(arguments + 1, "{}.npz"),
                                  &run,
                                  given_tolerance()};
    tn_reduction reduction;
    progress("reducing");
    check(tn_reduce(model, &settings, &reduction), NULL);
    progress(NULL);
    if (reduction.end == TN_NEVER_FAILED)
        refuse_sound_model(j);
    if (reduction.end == TN_FLAKY)
        refuse_flaky_test(j);
    report(j, &before, &reduction, answer);
    return 0;
}

const command reduce_command = {
    .name = "reduce",
    .arguments = "MODEL",
    .help = "Shrinks a model while the command after -- fails on it, or two runtimes disagree",
    .example = "tenon reduce model.onnx -o small.onnx -- python convert.py {}",
    .least_arguments = 1,
    .most_arguments = INT32_MAX,
    .options = options,
    .run = reduce,
    .runs_a_program = true,
};
