/* What a shell may complete a word to. Where nothing is offered, it offers file names. */
#include "program.h"

/* Offers `lead` followed by `rest`, if that goes on from the word. */
static void offer(const char *word, const char *lead, size_t lead_size, const char *rest)
{
    const char *candidate = formatted("%.*s%s", (int)lead_size, lead, rest);
    if (strncmp(candidate, word, strlen(word)) == 0)
        puts(candidate);
}

static void offer_commands(const char *word)
{
    for (const command *const *c = commands; *c; c++)
        offer(word, "", 0, (*c)->name);
}

static void offer_options(const char *word, const option_spec *table)
{
    EACH_OPTION (option, table)
        if (option->included)
            offer_options(word, option->included);
        else
            offer(word, "--", 2, option->name);
}

/* For the last of a list with commas. */
static void offer_passes(const char *word, const tn_context *context)
{
    const char *comma = strrchr(word, ',');
    const tn_pass_spec *spec;
    for (int i = 0; (spec = tn_pass_at(context, i)); i++)
        offer(word, word, comma ? (size_t)(comma + 1 - word) : 0, spec->name);
}

/* From a description of the argument such as "cpu|gpu". */
static void offer_choices(const char *word, const char *choices)
{
    for (size_t size; *choices; choices += size + (choices[size] == '|')) {
        size = strcspn(choices, "|");
        offer(word, choices, size, "");
    }
}

static void offer_values(const char *word, const option_spec *option, const tn_context *context)
{
    if (strcmp(option->name, "passes") == 0)
        offer_passes(word, context);
    else if (strcmp(option->name, "target") == 0)
        for (tn_target t = TN_TARGET_PORTABLE; t < TN_TARGET_COUNT; t++)
            offer(word, "", 0, tn_target_name(t));
    else if (strchr(option->value_name, '|'))
        offer_choices(word, option->value_name);
}

static const option_spec *find_option(const option_spec *table, const char *flag)
{
    EACH_OPTION (option, table) {
        const option_spec *inner = option->included ? find_option(option->included, flag) : NULL;
        if (inner)
            return inner;
        if (option->name && strncmp(flag, "--", 2) == 0 && strcmp(flag + 2, option->name) == 0)
            return option;
        if (option->letter && strcmp(flag, (char[]){'-', option->letter, 0}) == 0)
            return option;
    }
    return NULL;
}

static void complete_argument(const command *c, const char *previous, const char *word,
                              const tn_context *context)
{
    const option_spec *option = find_option(c->options, previous);
    if (option && option->value_name) {
        offer_values(word, option, context);
    } else if (*word == '-') {
        offer_options(word, c->options);
        offer_options(word, general_options);
    } else if (c == &passes_command) {
        offer_passes(word, context);
    }
}

void print_completions(tn_context *context, const char *const *words, int count)
{
    if (count == 0)
        return;
    const char *word = words[--count];
    for (int i = 1; i + 1 < count; i++) /* Unlike a plugin, a file of rules runs no code. */
        if (strcmp(words[i], "--rules") == 0)
            (void)tn_load_rules(context, words[i + 1 + (strcmp(words[i + 1], "=") == 0)]);
    /* Bash makes three words of --name=value. */
    if (strcmp(word, "=") == 0)
        word = "";
    else if (count > 1 && strcmp(words[count - 1], "=") == 0)
        count--;

    if (count == 0 && *word == '-')
        offer_choices(word, "--help|--version");
    else if (count == 0 || (count == 1 && strcmp(words[0], "help") == 0))
        offer_commands(word);
    else if (find_command(words[0]))
        complete_argument(find_command(words[0]), words[count - 1], word, context);
}
