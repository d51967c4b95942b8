/* The options of the commands that run a model. */
#include <strings.h>
#include <unistd.h>

#include "invocation.h"

const option_spec execution_options[] = {
    {"feed", 0, MANY_VALUES, "Input data, in .npy or .pb; each .npz or folder is a set of inputs",
     "NAME=FILE.npy"},
    {"range", 0, MANY_VALUES, "Where an input's drawn elements lie", "NAME=LOW:HIGH"},
    {"seed", 0, ONE_VALUE, "For drawn inputs and random ops", "N"},
    {"threads", 0, ONE_VALUE, "By default, one for each core", "N"},
    {"max-iterations", 0, ONE_VALUE,
     "After how many a loop is taken not to end; by default " TEXT_OF(TN_MAX_ITERATIONS), "N"},
    {"device", 0, ONE_VALUE, "Where to run; verify takes two, as in cpu,gpu", "cpu|gpu"},
    {"tf32", 0, FLAG, "Let the GPU multiply float32 with fewer bits"},
    INCLUDE_OPTIONS(runtime_options, NULL),
    {0},
};

int thread_count(void)
{
    return (int)given_integer("threads", 0, 0, INT32_MAX);
}

tn_status read_feed(const tn_model *model, const char *text, tn_feed_set *set)
{
    const held_file *held = find_held(text);
    if (held) {
        TN_TRY_AT(tn_feeds_convert(model, held->arrays, held->array_count, set), "%s", text);
        set->name = text;
        return TN_OK;
    }
    const char *name = NULL; /* A path may hold an equals sign too, as in runs/lr=0.1/x.npz. */
    const char *path = access(text, F_OK) == 0 ? text : split_assignment(text, &name);
    if (!*path)
        die(EXIT_BAD_INPUT, "--feed takes NAME=FILE.npy or FILE.npz, not '%s'", text);
    return tn_feeds_load(model, path, name && *name ? name : NULL, set);
}

static void add_feeds(const tn_model *model, tn_run_options *options)
{
    const char *const *feeds = all_given("feed");
    size_t count = 0;
    while (feeds[count])
        count++;
    tn_named_tensor *common = allocate(count, sizeof *common);
    tn_feed_set *sets = allocate(count, sizeof *sets);
    for (size_t i = 0; i < count; i++) {
        tn_feed_set set;
        check(read_feed(model, feeds[i], &set), NULL);
        if (set.name)
            sets[options->feed_set_count++] = set;
        else
            common[options->feed_count++] = *set.feeds;
    }
    options->feeds = common;
    options->feed_sets = sets;
}

static void add_ranges(tn_run_options *options)
{
    const char *const *ranges = all_given("range");
    while (ranges[options->range_count])
        options->range_count++;
    tn_input_range *all = allocate((size_t)options->range_count, sizeof *all);
    for (int i = 0; ranges[i]; i++) {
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
        given("device"));
}

bool names_two_devices(void)
{
    return is_given("device") && strchr(given("device"), ',');
}

static void add_devices(tn_context *context, tn_run_options *options, bool has_two_sides)
{
    const char *device = given("device"), *comma = has_two_sides ? strchr(device, ',') : NULL;
    options->device = device_named(device, comma ? (size_t)(comma - device) : strlen(device));
    options->second_device = comma ? device_named(comma + 1, strlen(comma + 1)) : options->device;
    if (strcmp(options->device, TN_GPU) == 0 || strcmp(options->second_device, TN_GPU) == 0)
        check(tn_load_gpu(context), NULL);
}

tn_run_options run_options(tn_context *context, const tn_model *model, bool has_two_sides)
{
    tn_run_options options = {
        .threads = thread_count(),
        .seed = (uint64_t)given_integer("seed", 0, 0, INT64_MAX),
        .max_iterations = given_integer("max-iterations", TN_MAX_ITERATIONS, 1, INT64_MAX),
        .allows_tf32 = is_given("tf32"),
    };
    if (is_given("device"))
        add_devices(context, &options, has_two_sides);
    add_runtimes(&options);
    add_feeds(model, &options);
    add_ranges(&options);
    return options;
}
