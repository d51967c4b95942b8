#include <unistd.h>

#include "invocation.h"

static const option_spec options[] = {
    {"output", 'o', ONE_VALUE,
     "Write a file instead: .tn, or any encoding of the model's own format", "FILE"},
    {"types", 0, FLAG, "Add each tensor's inferred type as a comment"},
    {"abbreviate", 0, FLAG, "Elide large constants, as is done on a terminal"},
    {"full", 0, FLAG, "Print every element, even on a terminal"},
    BOUNDARY_OPTIONS,
    {0},
};

static int write_model(tn_model *model, const char *output, json_t *answer)
{
    progress("writing");
    check(tn_model_save(model, output), NULL);
    progress(NULL);
    const char *ending = strrchr(output, '.');
    if (!(ending && strcmp(ending, ".tn") == 0) && tn_model_validate(model) == TN_INVALID)
        warn("%s will not load: %s", printable(output), printable(tn_error()));
    json_put(answer, "output", json_text(output));
    return 0;
}

static int print_model(tn_context *context, const char *const *paths, json_t *answer)
{
    bool with_types = is_given("types"), full = is_given("full"),
         abbreviated = is_given("abbreviate");
    const char *output = given("output");
    if ((output && (with_types || abbreviated)) || (full && abbreviated))
        die(EXIT_BAD_INPUT, "--%s cannot be combined with %s", abbreviated ? "abbreviate" : "types",
            output ? "-o; redirect the standard output instead" : "--full");
    check_output("output", TN_ANY_MODEL);
    tn_model *model = load_model(context, paths[0], false);
    if (output)
        return write_model(model, output, answer);
    if (with_types)
        check(infer_model(model), paths[0]);
    bool elides = abbreviated || (!full && isatty(STDOUT_FILENO));
    const char *text;
    check(tn_model_print(model,
                         (elides ? TN_PRINT_ABBREVIATED : 0) | (with_types ? TN_PRINT_TYPES : 0),
                         &text),
          paths[0]);
    if (current->wants_answer)
        json_put(answer, "text", json_text(text));
    if (current->report)
        fputs(text, current->report); /* The text form escapes all but printable ASCII. */
    return 0;
}

const command print_command = {
    .name = "print",
    .arguments = "MODEL",
    .help = "Prints a model in the text form, or writes it in another encoding",
    .example = "tenon print model.onnx --types",
    .least_arguments = 1,
    .most_arguments = 1,
    .options = options,
    .run = print_model,
};
