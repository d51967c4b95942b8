/* Who runs the graphs: --runtime, and the options that go with it. */
#include <math.h>
#include <strings.h>

#include "invocation.h"

const option_spec runtime_options[] = {
    {"runtime", 0, ONE_VALUE,
     "tenon, float64, onnxruntime or tensorflow; =optimised turns on its optimiser; two compare",
     "NAME[,NAME]"},
    {"runtime-library", 0, MANY_VALUES, "Its shared library, or a folder that has it", "FILE"},
    {"runtime-timeout", 0, ONE_VALUE,
     "When a runtime is taken to hang; by default 60, and more for a large model", "SECONDS"},
    {0},
};

enum { MOST_RUNTIMES = 2 };

bool names_two_runtimes(void)
{
    return is_given("runtime") && strchr(given("runtime"), ',');
}

static char *without_spaces(const char *text)
{
    char *copy = allocate(strlen(text) + 1, 1);
    for (char *end = copy; *text; text++)
        if (*text != ' ')
            *end++ = *text;
    return copy;
}

static tn_runtime_spec parse_runtime(char *text)
{
    tn_runtime_spec spec = {strsep(&text, "="), text != NULL,
                            .timeout = given_real("runtime-timeout")};
    if (!*spec.name ||
        (text && strcasecmp(text, "optimised") != 0 && strcasecmp(text, "optimized") != 0))
        die(EXIT_BAD_INPUT, "--runtime takes NAME or NAME=optimised, or two of those; not '%s'",
            given("runtime"));
    if (is_given("runtime-timeout") && spec.timeout <= 0)
        die(EXIT_BAD_INPUT, "--runtime-timeout must be more than 0");
    spec.function = find_held(spec.name) ? find_held(spec.name)->function : NULL;
    return spec;
}

static bool has_library(const tn_runtime_spec *spec)
{
    return !spec->function && strcmp(spec->name, TN_RUNTIME_TENON) != 0 &&
           strcmp(spec->name, TN_RUNTIME_FLOAT64) != 0;
}

/* Two go by position. One serves both runtimes, unless its name says which of them it is. */
static void add_libraries(tn_runtime_spec *specs, int count)
{
    const char *const *libraries = all_given("runtime-library");
    int wanted = 0, offered = 0;
    for (int i = 0; i < count; i++)
        wanted += has_library(&specs[i]);
    while (libraries[offered])
        offered++;
    if (offered > wanted)
        die(EXIT_BAD_INPUT, "--runtime-library needs a --runtime, onnxruntime or tensorflow, for "
                            "each library");
    for (int i = 0; i < count && offered > 0; i++) {
        const char *other = specs[count - 1 - i].name;
        bool is_others = offered < wanted && strcmp(other, specs[i].name) != 0 &&
                         strstr(basename(libraries[0]), other);
        if (has_library(&specs[i]) && !is_others)
            specs[i].library = libraries[offered == MOST_RUNTIMES ? i : 0];
    }
}

void add_runtimes(tn_run_options *options)
{
    tn_runtime_spec *specs = allocate(MOST_RUNTIMES, sizeof *specs);
    int count = 0;
    for (char *rest = is_given("runtime") ? without_spaces(given("runtime")) : NULL; rest;) {
        if (count == MOST_RUNTIMES)
            die(EXIT_BAD_INPUT, "--runtime takes one name or two, not '%s'", given("runtime"));
        specs[count++] = parse_runtime(strsep(&rest, ","));
    }
    add_libraries(specs, count);
    options->runtime = count > 0 ? &specs[0] : NULL;
    options->second_runtime = count > 1 ? &specs[1] : NULL;
}

void print_runtimes(const tn_verification *v)
{
    if (!v->runtimes[0] || !is_given("runtime"))
        return;
    if (!names_two_runtimes())
        say("the check ran in %s\n", printable(v->runtimes[0]));
    else
        say("the first side ran in %s, and the second in %s\n", printable(v->runtimes[0]),
            printable(v->runtimes[1]));
}

void add_runtime_findings(json_t *answer, const tn_verification *v)
{
    if (v->runtimes[0])
        json_put(answer, "runtimes",
                 json_pack("[o, o]", json_text(v->runtimes[0]), json_text(v->runtimes[1])));
    if (!v->has_float64_errors)
        return;
    json_t *errors = json_array();
    for (int i = 0; i < MOST_RUNTIMES; i++)
        json_array_append_new(
            errors, isfinite(v->float64_errors[i]) ? json_real(v->float64_errors[i]) : json_null());
    json_put(answer, "float64_errors", errors);
    json_put(answer, "nearer", json_text(v->nearer_runtime));
}

void print_float64_errors(const tn_verification *v)
{
    if (v->has_float64_errors)
        say("%s is %s the result in float64: the first is %.3g times the tolerance off, and the "
            "second %.3g\n",
            v->nearer_runtime ? printable(v->nearer_runtime) : "neither",
            v->nearer_runtime ? "nearer" : "clearly nearer", v->float64_errors[0],
            v->float64_errors[1]);
}
