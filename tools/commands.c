/* The list of subcommands, and what is done before each. */
#include "invocation.h"

const command *const commands[] = {
    &opt_command,    &shapes_command,
    &run_command,    &verify_command,
    &check_command,  &info_command,
    &print_command,  &test_command,
    &fuzz_command,   &draw_command,
    &passes_command, &ops_command,
    &reduce_command, NULL,
};

const option_spec general_options[] = {
    {"json", 0, FLAG, "Print one JSON object, and nothing else"},
    {"plugin", 0, MANY_VALUES, "Load ops, kernels and passes", "FILE.so"},
    {"rules", 0, MANY_VALUES, "Load passes that are written as text", "FILE.rules"},
    {"max-memory", 0, ONE_VALUE,
     "Give up rather than use more; by default nine tenths of the machine's", "SIZE"},
    {"max-steps", 0, ONE_VALUE,
     "Give up on a run that takes more arithmetic; by default 2^46 steps", "N"},
    {"help", 'h', FLAG, "Show the command's options and an example"},
    {0},
};

const command *find_command(const char *name)
{
    const command *const *c = commands;
    while (*c && strcmp((*c)->name, name) != 0)
        c++;
    return *c;
}

static void check_arguments(const command *c, const char *const *arguments)
{
    int count = 0, piped = 0;
    for (; arguments[count] && !(c->runs_a_program && count > 0); count++) {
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

int invoke(const char *const *arguments)
{
    check_arguments(current->command, arguments);
    tn_context *context = current->context;
    if (is_given("max-memory"))
        tn_context_limit_memory(context, (size_t)given_size("max-memory"));
    tn_context_limit_steps(context, given_integer("max-steps", 0, 1, INT64_MAX));
    for (const char *const *path = all_given("plugin"); *path; path++)
        check(tn_load_plugin(context, *path), NULL);
    for (const char *const *path = all_given("rules"); *path; path++)
        if (find_held(*path))
            check(tn_parse_rules(context, find_held(*path)->bytes), *path);
        else
            check(tn_load_rules(context, *path), NULL);
    current->answer = json_object();
    return current->command->run(context, arguments, current->answer);
}
