/* The options of the commands that run a model, and the verdict of those that run two. */
#include <math.h>
#include <strings.h>
#include <unistd.h>

#include "command.h"

static const char **feeds, **ranges;
static const char *device;
static bool accepts_two_devices;
static long long seed, max_iterations = TN_MAX_ITERATIONS;
static int threads, allows_tf32;
static const char *relative, *absolute;

struct poptOption execution_options[] = {
    {"feed", 0, POPT_ARG_ARGV, &feeds, 0, "Input data, also as FILE.npz; what is missing is drawn",
     "NAME=FILE.npy"},
    {"range", 0, POPT_ARG_ARGV, &ranges, 0, "Where an input's drawn elements lie", "NAME=LOW:HIGH"},
    {"seed", 0, POPT_ARG_LONGLONG, &seed, 0, "For drawn inputs and random ops", "N"},
    {"threads", 0, POPT_ARG_INT, &threads, 0, "By default, one for each core", "N"},
    {"max-iterations", 0, POPT_ARG_LONGLONG | POPT_ARGFLAG_SHOW_DEFAULT, &max_iterations, 0,
     "After how many a loop is taken not to end", "N"},
    {"device", 0, POPT_ARG_STRING, &device, 0, "Where to run; verify takes two, as in cpu,gpu",
     "cpu|gpu"},
    {"tf32", 0, POPT_ARG_NONE, &allows_tf32, 0, "Let the GPU multiply float32 with fewer bits"},
    {0},
};

struct poptOption tolerance_options[] = {
    {"rtol", 0, POPT_ARG_STRING, &relative, 0, "Relative; by default 1e-3 for float32", "X"},
    {"atol", 0, POPT_ARG_STRING, &absolute, 0, "Absolute; by default rtol times a typical element",
     "X"},
    {0},
};

int thread_count(void)
{
    if (threads < 0)
        die(EXIT_BAD_INPUT, "--threads must not be negative");
    return threads;
}

static const char *only_input(const tn_model *model, const char *path)
{
    const tn_graph *graph = tn_model_graph(model);
    if (tn_graph_input_count(graph) != 1)
        die(EXIT_BAD_INPUT,
            "the model has %d inputs; say which one this is for, as in --feed NAME=%s",
            tn_graph_input_count(graph), path);
    return tn_value_name(tn_graph_input(graph, 0));
}

static void add_feeds(tn_context *context, const tn_model *model, const char *given,
                      tn_run_options *options)
{
    const char *name = NULL; /* A path may hold an equals sign too, as in runs/lr=0.1/x.npz. */
    const char *path = access(given, F_OK) == 0 ? given : split_assignment(given, &name);
    const tn_named_tensor *arrays;
    int count;
    check(tn_arrays_load(context, path, &arrays, &count), NULL);
    if (name && count != 1)
        die(EXIT_BAD_INPUT, "%s: it holds %d arrays, so it cannot feed the one input '%s'", path,
            count, name);

    tn_named_tensor *all = allocate((size_t)options->feed_count + (size_t)count, sizeof *all);
    for (int i = 0; i < options->feed_count; i++)
        all[i] = options->feeds[i];
    for (int i = 0; i < count; i++)
        all[options->feed_count++] = (tn_named_tensor){name              ? name
                                                       : *arrays[i].name ? arrays[i].name
                                                                         : only_input(model, path),
                                                       arrays[i].tensor};
    options->feeds = all;
}

static void add_ranges(tn_run_options *options)
{
    while (ranges && ranges[options->range_count])
        options->range_count++;
    tn_input_range *all = allocate((size_t)options->range_count, sizeof *all);
    for (int i = 0; ranges && ranges[i]; i++) {
        const char *bounds = split_assignment(ranges[i], &all[i].name);
        char *colon, *end = NULL;
        all[i].low = strtod(bounds, &colon);
        if (colon > bounds && *colon == ':' && colon[1])
            all[i].high = strtod(colon + 1, &end);
        if (!all[i].name || !end || *end)
            die(EXIT_BAD_INPUT, "--range takes NAME=LOW:HIGH, not '%s'", ranges[i]);
    }
    options->ranges = all;
}

static const char *device_named(const char *name, size_t length)
{
    static const char *const known[] = {TN_CPU, TN_GPU};
    for (size_t i = 0; i < sizeof known / sizeof *known; i++)
        if (length == strlen(known[i]) && strncasecmp(name, known[i], length) == 0)
            return known[i];
    die(EXIT_BAD_INPUT, "--device is cpu or gpu, or for verify two such as cpu,gpu; not '%s'",
        device);
}

bool accept_two_devices(void)
{
    accepts_two_devices = true;
    return device && strchr(device, ',');
}

static void add_devices(tn_context *context, tn_run_options *options)
{
    const char *comma = accepts_two_devices ? strchr(device, ',') : NULL;
    options->device = device_named(device, comma ? (size_t)(comma - device) : strlen(device));
    options->second_device = comma ? device_named(comma + 1, strlen(comma + 1)) : options->device;
    if (strcmp(options->device, TN_GPU) == 0 || strcmp(options->second_device, TN_GPU) == 0)
        check(tn_load_gpu(context), NULL);
}

tn_run_options run_options(tn_context *context, const tn_model *model)
{
    if (max_iterations < 1)
        die(EXIT_BAD_INPUT, "--max-iterations must be at least 1");
    tn_run_options options = {thread_count(), (uint64_t)seed, .max_iterations = max_iterations,
                              .allows_tf32 = allows_tf32};
    if (device)
        add_devices(context, &options);
    for (int i = 0; feeds && feeds[i]; i++)
        add_feeds(context, model, feeds[i], &options);
    add_ranges(&options);
    return options;
}

static double parse_tolerance(const char *option, const char *text)
{
    char *end;
    double value = text ? strtod(text, &end) : 0;
    if (text && (end == text || *end || !isfinite(value) || value < 0))
        die(EXIT_BAD_INPUT, "--%s takes a finite number that is not negative, not '%s'", option,
            text);
    return value;
}

tn_tolerance given_tolerance(void)
{
    return (tn_tolerance){relative != NULL, absolute != NULL, parse_tolerance("rtol", relative),
                          parse_tolerance("atol", absolute)};
}

static bool is_placed(tn_placement p)
{
    return p.on_device + p.for_shapes + p.on_cpu > 0;
}

void add_placement(json_t *answer, tn_placement p)
{
    if (is_placed(p))
        json_put(answer, "placement",
                 json_pack("{s:i, s:i, s:i, s:o, s:I, s:I}", "on_gpu", p.on_device, "for_shapes",
                           p.for_shapes, "on_cpu", p.on_cpu, "cpu_ops", json_text(p.cpu_ops),
                           "uploads", (json_int_t)p.uploads, "downloads", (json_int_t)p.downloads));
}

void print_placement(tn_placement p)
{
    if (wants_json || !is_placed(p))
        return;
    printf("%d node%s ran on the GPU and %d on the CPU", p.on_device, p.on_device == 1 ? "" : "s",
           p.on_cpu);
    if (p.cpu_ops)
        printf(" (%s)", printable(p.cpu_ops));
    printf(p.for_shapes ? ", beside %d of shape arithmetic\n" : "\n", p.for_shapes);
}

void add_verdict(json_t *answer, const tn_verification *v)
{
    json_put(answer, "verdict", json_text(tn_verdict_name(v->verdict)));
    json_put(answer, "reason", json_text(v->reason));
    json_put(answer, "warning", json_text(v->warning));
    json_put(answer, "first_divergence", json_text(v->first_divergence));
    json_put(answer, "samples", json_integer(v->samples));
    json_put(answer, "largest_error",
             v->samples && isfinite(v->largest_error) ? json_real(v->largest_error) : json_null());
    add_placement(answer, v->placement);
}

int exit_status_of(tn_verdict verdict)
{
    return verdict == TN_PASSED ? 0 : verdict == TN_FAILED ? EXIT_DIFFERS : EXIT_BEYOND_TENON;
}

void print_verdict(const tn_verification *v)
{
    if (wants_json && v->verdict != TN_PASSED)
        fprintf(stderr, "tenon: %s: %s\n", tn_verdict_name(v->verdict), printable(v->reason));
    if (wants_json)
        return;
    print_placement(v->placement);
    static const colour inks[] = {[TN_UNVERIFIED] = YELLOW, [TN_PASSED] = GREEN, [TN_FAILED] = RED};
    printf("%s: ", coloured(stdout, inks[v->verdict], tn_verdict_name(v->verdict)));
    if (v->verdict == TN_PASSED)
        printf("the outputs agree on %d set%s of inputs; the largest error is %.2g%% of the "
               "tolerance\n",
               v->samples, v->samples == 1 ? "" : "s", 100 * v->largest_error);
    else
        puts(printable(v->reason));
    if (v->first_divergence)
        printf("the first tensor to differ is '%s'\n", printable(v->first_divergence));
    if (v->warning)
        printf("warning: %s\n", v->warning);
}
