/* The program: from its command line to an invocation, and from that to the standard streams. */
#include <popt.h>
#include <signal.h>

#include "program.h"

/* The process's end frees these faster than any code could. */
static invocation the_invocation;
static poptContext parser;

static _Noreturn void fail(int exit_status, tn_status cause, const char *message)
{
    progress(NULL);
    fprintf(stderr, "tenon: %s\n", message);
    exit(exit_status);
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

/* popt calls this for each option of a table. */
static void take_option(poptContext context, enum poptCallbackReason reason,
                        const struct poptOption *option, const char *value, const void *data)
{
    give_option(option->longName, value);
}

static struct poptOption *for_popt(const option_spec *table)
{
    static const unsigned kinds[] = {[FLAG] = POPT_ARG_NONE,
                                     [ONE_VALUE] = POPT_ARG_STRING,
                                     [MANY_VALUES] = POPT_ARG_ARGV,
                                     [INCLUSION] = POPT_ARG_INCLUDE_TABLE};
    size_t count = 0;
    EACH_OPTION (option, table)
        count++;
    struct poptOption *rows = allocate(count + 2, sizeof *rows), *row = rows;
    *row++ = (struct poptOption){.argInfo = POPT_ARG_CALLBACK, .arg = (void *)take_option};
    EACH_OPTION (o, table)
        *row++ = (struct poptOption){
            o->name, o->letter, kinds[o->kind], o->included ? for_popt(o->included) : NULL,
            0,       o->help,   o->value_name};
    return rows;
}

static int run(const command *c, int argc, const char **argv)
{
    const option_spec options[] = {
        INCLUDE_OPTIONS(c->options, NULL), INCLUDE_OPTIONS(general_options, "General:"), {0}};
    current->command = c;
    parser = poptGetContext("tenon", argc, argv, for_popt(options + !c->options),
                            POPT_CONTEXT_KEEP_FIRST | POPT_CONTEXT_NO_EXEC);
    int problem = poptGetNextOpt(parser);
    if (problem < -1)
        die(EXIT_BAD_INPUT, "%s: %s; see `tenon %s --help`",
            poptBadOption(parser, POPT_BADOPTION_NOALIAS), poptStrerror(problem), c->name);
    if (is_given("help")) {
        print_help(c);
        return 0;
    }

    current->wants_answer = is_given("json");
    current->report = current->wants_answer ? NULL : stdout;
    check(tn_context_create(&current->context), NULL);
    int exit_status = invoke(poptGetArgs(parser) ? poptGetArgs(parser) : (const char *[]){NULL});
    if (current->wants_answer &&
        (json_dumpf(current->answer, stdout, JSON_PRECISION) != 0 || putchar('\n') == EOF))
        die(EXIT_BAD_INPUT, "cannot write the JSON");
    return exit_status;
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
        check(tn_context_create(&current->context), NULL);
        print_completions(current->context, argv + 2, argc - 2);
    } else {
        return run(demand_command(word), argc - 2, argv + 2);
    }
    return 0;
}

int main(int argc, const char **argv)
{
    setenv("OPENBLAS_NUM_THREADS", "1", 1); /* Our own threads share out its work. */
    signal(SIGXFSZ, SIG_IGN);               /* So that the write fails, and is cleaned up. */
    current = &the_invocation;
    *current = (invocation){.diagnostics = stderr, .show_progress = show_progress, .fail = fail};
    int exit_status = dispatch(argc, argv);
    if (fflush(stdout) != 0 || ferror(stdout))
        die(EXIT_BAD_INPUT, "cannot write to standard output");
    return exit_status;
}
