#include <signal.h>
#include <stdarg.h>

#include "command.h"

const command *const commands[] = {
    &opt_command,    &shapes_command, &run_command,  &verify_command, &check_command,
    &info_command,   &print_command,  &test_command, &fuzz_command,   &draw_command,
    &passes_command, &ops_command,    NULL,
};

int wants_json;
static int wants_help;
static const char **plugins, **rules, *max_memory, *max_steps;

struct poptOption general_options[] = {
    {"json", 0, POPT_ARG_NONE, &wants_json, 0, "Print one JSON object, and nothing else"},
    {"plugin", 0, POPT_ARG_ARGV, &plugins, 0, "Load ops, kernels and passes", "FILE.so"},
    {"rules", 0, POPT_ARG_ARGV, &rules, 0, "Load passes that are written as text", "FILE.rules"},
    {"max-memory", 0, POPT_ARG_STRING, &max_memory, 0,
     "Give up rather than use more; by default nine tenths of the machine's", "SIZE"},
    {"max-steps", 0, POPT_ARG_STRING, &max_steps, 0,
     "Give up on a run that takes more arithmetic; by default 2^46 steps", "N"},
    {"help", 'h', POPT_ARG_NONE, &wants_help, 0, "Show the command's options and an example"},
    {0},
};

/* The process's end frees these faster than any code could. */
static tn_context *the_context;
static poptContext parser;
static struct allocation {
    struct allocation *earlier;
    max_align_t items[];
} * allocations;

void die(int exit_status, const char *format, ...)
{
    char message[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    progress(NULL);
    fprintf(stderr, "tenon: %s\n", printable(message));
    exit(exit_status);
}

void check(tn_status status, const char *path)
{
    bool is_beyond = status == TN_UNSUPPORTED || status == TN_NO_MEMORY;
    if (status != TN_OK)
        die(is_beyond ? EXIT_BEYOND_TENON : EXIT_BAD_INPUT, "%s%s%s", path ? path : "",
            path ? ": " : "", tn_error());
}

void *allocate(size_t count, size_t size)
{
    struct allocation *fresh =
        count < PTRDIFF_MAX / size ? calloc(1, sizeof *fresh + count * size) : NULL;
    if (!fresh)
        die(EXIT_BEYOND_TENON, "out of memory");
    fresh->earlier = allocations;
    allocations = fresh;
    return fresh->items;
}

char *formatted(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *text = allocate(size, 1);
    va_start(arguments, format);
    vsnprintf(text, size, format, arguments);
    va_end(arguments);
    return text;
}

static void print_overview(FILE *stream)
{
    fputs("Usage: tenon COMMAND [OPTION...]\n" PURPOSE "\n\n", stream);
    for (const command *const *c = commands; *c; c++)
        fprintf(stream, "  %-7s %-10s %s\n", (*c)->name, (*c)->arguments, (*c)->help);
    fprintf(stream, "\nExample:\n  %s\n\n", opt_command.example);
    fputs("`tenon COMMAND --help` lists a command's options; `tenon --version` gives the "
          "version.\n",
          stream);
}

static void print_help(const command *c)
{
    poptSetOtherOptionHelp(parser, formatted("tenon %s %s [OPTION...]\n%s.%s", c->name,
                                             c->arguments, c->help, c->options ? "\n" : ""));
    poptPrintHelp(parser, stdout, 0);
    printf("\nExample:\n  %s\n", c->example);
}

static void check_arguments(const command *c, const char *const *arguments)
{
    int count = 0, piped = 0;
    for (; arguments[count]; count++) {
        piped += strcmp(arguments[count], "-") == 0;
        if (piped > 1)
            die(EXIT_BAD_INPUT, "only one argument can be '-', the standard input");
        if (count == c->most_arguments)
            die(EXIT_BAD_INPUT, "'%s' is an argument too many: %s takes %s, as in `%s`",
                arguments[count], c->name, c->arguments, c->example);
        if (!*arguments[count])
            die(EXIT_BAD_INPUT, "argument %d of %s is empty", count + 1, c->name);
    }
    if (count < c->least_arguments)
        die(EXIT_BAD_INPUT, "%s takes %s, as in `%s`", c->name, c->arguments, c->example);
}

static int run(const command *c, int argc, const char **argv)
{
    struct poptOption options[] = {
        INCLUDE_OPTIONS(c->options, NULL), INCLUDE_OPTIONS(general_options, "General:"), {0}};
    parser = poptGetContext("tenon", argc, argv, options + !c->options,
                            POPT_CONTEXT_KEEP_FIRST | POPT_CONTEXT_NO_EXEC);
    int problem = poptGetNextOpt(parser);
    if (problem < -1)
        die(EXIT_BAD_INPUT, "%s: %s; see `tenon %s --help`",
            poptBadOption(parser, POPT_BADOPTION_NOALIAS), poptStrerror(problem), c->name);
    if (wants_help) {
        print_help(c);
        return 0;
    }

    const char *const *arguments =
        poptGetArgs(parser) ? poptGetArgs(parser) : (const char *[]){NULL};
    check_arguments(c, arguments);
    check(tn_context_create(&the_context), NULL);
    if (max_memory)
        tn_context_limit_memory(the_context, (size_t)parse_size("max-memory", max_memory));
    if (max_steps)
        tn_context_limit_steps(the_context, parse_integer("max-steps", max_steps, 1, INT64_MAX));
    for (int i = 0; plugins && plugins[i]; i++)
        check(tn_load_plugin(the_context, plugins[i]), NULL);
    for (int i = 0; rules && rules[i]; i++)
        check(tn_load_rules(the_context, rules[i]), NULL);
    return c->run(the_context, arguments);
}

const command *find_command(const char *name)
{
    const command *const *c = commands;
    while (*c && strcmp((*c)->name, name) != 0)
        c++;
    return *c;
}

static const command *demand_command(const char *name)
{
    const command *c = find_command(name);
    if (!c && *name == '-')
        die(EXIT_BAD_INPUT, "a command comes first, before '%s'; see `tenon --help`", name);
    if (!c)
        die(EXIT_BAD_INPUT, "there is no command '%s'; see `tenon --help`", name);
    return c;
}

static int dispatch(int argc, const char **argv)
{
    if (argc < 2) {
        print_overview(stderr);
        return EXIT_BAD_INPUT;
    }
    const char *word = argv[1];
    bool asks_help =
        strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0 || strcmp(word, "help") == 0;
    if (asks_help && argc > 2)
        return run(demand_command(argv[2]), 1, (const char *[]){"--help", NULL});

    if (asks_help) {
        print_overview(stdout);
    } else if (strcmp(word, "--version") == 0) {
        printf("tenon %s\n", tn_version());
    } else if (strcmp(word, "--man-page") == 0) {
        print_manual();
    } else if (strcmp(word, "--complete") == 0) {
        check(tn_context_create(&the_context), NULL);
        print_completions(the_context, argv + 2, argc - 2);
    } else {
        return run(demand_command(word), argc - 2, argv + 2);
    }
    return 0;
}

int main(int argc, const char **argv)
{
    setenv("OPENBLAS_NUM_THREADS", "1", 1); /* Our own threads share out its work. */
    signal(SIGXFSZ, SIG_IGN);               /* So that the write fails, and is cleaned up. */
    int exit_status = dispatch(argc, argv);
    if (fflush(stdout) != 0 || ferror(stdout))
        die(EXIT_BAD_INPUT, "cannot write to standard output");
    return exit_status;
}
