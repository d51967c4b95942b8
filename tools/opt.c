#include <ctype.h>

#include "command.h"

static const char *output, *passes, *target, *max_growth;
static long long stop_after = -1;
static int no_verify, require_verified, print_changed, explain, time_passes;

static struct poptOption options[] = {
    {"output", 'o', POPT_ARG_STRING, &output, 0,
     "Where to write the result; without it, nothing is written", "FILE"},
    {"passes", 'p', POPT_ARG_STRING, &passes, 0, "In place of the default pipeline", "a,b=option"},
    {"target", 0, POPT_ARG_STRING, &target, 0,
     "Whose ops the result may use: portable, tensorflow, onnxruntime or tenon", "NAME"},
    {"max-growth", 0, POPT_ARG_STRING, &max_growth, 0,
     "What folding may add; by default a tenth of the file, at least 128K", "SIZE"},
    {"no-verify", 0, POPT_ARG_NONE, &no_verify, 0, "Skip the check"},
    {"require-verified", 0, POPT_ARG_NONE, &require_verified, 0,
     "Write nothing and end with status 3 if the check cannot be made"},
    {"stop-after", 0, POPT_ARG_LONGLONG, &stop_after, 0, "Stop after this patch", "N"},
    {"print-changed", 0, POPT_ARG_NONE, &print_changed, 0, "Show each patch"},
    {"explain", 0, POPT_ARG_NONE, &explain, 0, "Show why rules declined"},
    {"time-passes", 0, POPT_ARG_NONE, &time_passes, 0, "Time and count each pass"},
    INCLUDE_OPTIONS(boundary_options, "The graph:"),
    INCLUDE_OPTIONS(execution_options, "Running:"),
    INCLUDE_OPTIONS(tolerance_options, "Tolerance:"),
    {0},
};

static tn_target parse_target(void)
{
    static const char *const names[] = {[TN_PORTABLE] = "portable",
                                        [TN_TARGET_TENSORFLOW] = "tensorflow",
                                        [TN_TARGET_ONNXRUNTIME] = "onnxruntime",
                                        [TN_TARGET_TENON] = "tenon"};
    for (tn_target t = TN_PORTABLE; t <= TN_TARGET_TENON; t++)
        if (!target || strcmp(target, names[t]) == 0)
            return t;
    die(EXIT_BAD_INPUT, "--target is portable, tensorflow, onnxruntime or tenon, not '%s'", target);
}

/* Such as 4096, 64K or 1.5MiB. Each unit is 1024 of the one before. */
static int64_t parse_size(const char *text)
{
    static const char units[] = "KMG";
    char *end;
    double size = strtod(text, &end);
    bool has_number = end > text;
    end += strspn(end, " ");
    const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
    if (unit) {
        size *= (double)(1 << 10 * (unit - units + 1));
        end += 1 + (end[1] == 'i');
    }
    end += toupper((unsigned char)*end) == 'B';
    if (!has_number || *end || !(size >= 0 && size < 0x1p60))
        die(EXIT_BAD_INPUT, "--max-growth takes a size such as 64K or 10M, not '%s'", text);
    return (int64_t)size;
}

static void print_nodes(char sign, const tn_node *const *nodes, int count)
{
    for (int i = 0; i < count; i++) {
        char line[400];
        bool is_cut = tn_node_print(line, sizeof line, nodes[i]) >= sizeof line;
        fprintf(stderr, "  %c %s%s\n", sign, printable(line), is_cut ? "..." : "");
    }
}

static void observe(void *observer, const tn_event *event)
{
    const char *node = printable(tn_node_name(event->node));
    if (event->reason && explain)
        fprintf(stderr, "%s/%s declined at '%s': %s\n", event->pass, event->rule, node,
                printable(event->reason));
    if (event->reason || !print_changed)
        return;
    fprintf(stderr, "patch %" PRId64 ": %s/%s at '%s'\n", event->number, event->pass, event->rule,
            node);
    print_nodes('-', event->removed, event->removed_count);
    print_nodes('+', event->added, event->added_count);
}

static int64_t count_of(const census *c, const char *op)
{
    for (int i = 0; i < c->op_count; i++)
        if (strcmp(c->ops[i].op, op) == 0)
            return c->ops[i].count;
    return 0;
}

static void print_row(const char *label, int64_t before, int64_t after)
{
    printf("%-30s %10" PRId64 " %10" PRId64 "\n", printable(label), before, after);
}

static void print_changes(const census *before, const census *after)
{
    printf("%-30s %10s %10s\n", "", "before", "after");
    for (int i = 0; i < before->op_count; i++)
        if (before->ops[i].count != count_of(after, before->ops[i].op))
            print_row(before->ops[i].op, before->ops[i].count, count_of(after, before->ops[i].op));
    for (int i = 0; i < after->op_count; i++)
        if (count_of(before, after->ops[i].op) == 0)
            print_row(after->ops[i].op, 0, after->ops[i].count);
    print_row("all ops", before->nodes, after->nodes);
    print_row("constants", before->constants, after->constants);
    printf("%-30s %10s %10s\n\n", "weights", size_text(before->weight_bytes),
           size_text(after->weight_bytes));
}

static void print_times(const tn_optimisation *summary)
{
    fprintf(stderr, "%-20s %10s %10s %10s\n", "pass", "ms", "patches", "declined");
    for (int i = 0; i < summary->pass_count; i++) {
        const tn_pass_record *r = &summary->passes[i];
        fprintf(stderr, "%-20s %10.2f %10" PRId64 " %10" PRId64 "\n", r->name, 1000 * r->seconds,
                r->patches, r->declines);
    }
}

static json_t *json_summary(const tn_optimisation *summary, const census *before,
                            const census *after)
{
    json_t *records = json_object();
    for (int i = 0; i < summary->pass_count; i++) {
        const tn_pass_record *r = &summary->passes[i];
        json_t *record = json_pack("{s:I, s:I}", "patches", (json_int_t)r->patches, "declined",
                                   (json_int_t)r->declines);
        if (time_passes)
            json_put(record, "ms", json_real(1000 * r->seconds));
        json_put(records, r->name, record);
    }
    return json_pack("{s:I, s:o, s:o, s:o}", "patches", (json_int_t)summary->patches, "passes",
                     records, "before", json_census(before), "after", json_census(after));
}

static int optimise(tn_context *context, const char *const *paths)
{
    tn_optimise_options settings = {passes,
                                    parse_target(),
                                    max_growth != NULL,
                                    stop_after >= 0,
                                    max_growth ? parse_size(max_growth) : 0,
                                    stop_after,
                                    thread_count(),
                                    time_passes,
                                    print_changed || explain ? observe : NULL};
    tn_model *model = load_model(context, paths[0], false), *original = NULL;
    census before = take_census(model);
    if (!no_verify)
        check(tn_model_clone(model, &original), NULL);
    tn_optimisation summary;
    check(tn_optimise(model, &settings, &summary), paths[0]);
    census after = take_census(model);
    if (time_passes)
        print_times(&summary);

    tn_verification verification = no_verify
                                       ? (tn_verification){TN_UNVERIFIED, "the check was skipped"}
                                       : verify_models(context, original, model);
    int exit_status = verification.verdict == TN_FAILED ? EXIT_DIFFERS
                      : verification.verdict == TN_UNVERIFIED && require_verified
                          ? EXIT_BEYOND_TENON
                          : 0;
    bool writes = output && exit_status == 0;
    if (writes)
        check(tn_model_save(model, output), NULL);

    if (wants_json) {
        json_t *answer = json_summary(&summary, &before, &after);
        add_verdict(answer, &verification);
        json_put(answer, "output", json_text(writes ? output : NULL));
        finish_json(answer);
    } else {
        print_changes(&before, &after);
        print_verdict(&verification);
        printf("%" PRId64 " patch%s; %s%s\n", summary.patches, summary.patches == 1 ? "" : "es",
               writes ? "wrote " : "nothing was written", writes ? printable(output) : "");
    }
    if (wants_json && exit_status != 0)
        fprintf(stderr, "tenon: %s\n", printable(verification.reason));
    return exit_status;
}

const command opt_command = {
    "opt",
    "MODEL",
    "Optimises a model, checks the result and writes it",
    "tenon opt resnet50.pb -o out.pb --target tensorflow",
    1,
    1,
    options,
    optimise,
};
