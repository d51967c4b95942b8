#include <unistd.h>

#include "command.h"

static const char *output;
static int with_types, full, abbreviated;

static struct poptOption options[] = {
    {"output", 'o', POPT_ARG_STRING, &output, 0,
     "Write a file instead: .tn, or any encoding of the model's own format", "FILE"},
    {"types", 0, POPT_ARG_NONE, &with_types, 0, "Add each tensor's inferred type as a comment"},
    {"abbreviate", 0, POPT_ARG_NONE, &abbreviated, 0,
     "Elide large constants, as is done on a terminal"},
    {"full", 0, POPT_ARG_NONE, &full, 0, "Print every element, even on a terminal"},
    BOUNDARY_OPTIONS,
    {0},
};

static int write_model(tn_model *model)
{
    progress("writing");
    check(tn_model_save(model, output), NULL);
    progress(NULL);
    const char *ending = strrchr(output, '.');
    if (!(ending && strcmp(ending, ".tn") == 0) && tn_model_validate(model) == TN_INVALID)
        fprintf(stderr, "tenon: warning: %s will not load: %s\n", printable(output),
                printable(tn_error()));
    finish_json(json_pack("{s:o}", "output", json_text(output)));
    return 0;
}

static int print_model(tn_context *context, const char *const *paths)
{
    if ((output && (with_types || abbreviated)) || (full && abbreviated))
        die(EXIT_BAD_INPUT, "--%s cannot be combined with %s", abbreviated ? "abbreviate" : "types",
            output ? "-o; redirect the standard output instead" : "--full");
    check_output("output", output, TN_ANY_MODEL);
    tn_model *model = load_model(context, paths[0], false);
    if (output)
        return write_model(model);
    if (with_types)
        check(infer_model(model), paths[0]);
    bool elides = abbreviated || (!full && isatty(STDOUT_FILENO));
    const char *text;
    check(tn_model_print(model,
                         (elides ? TN_PRINT_ABBREVIATED : 0) | (with_types ? TN_PRINT_TYPES : 0),
                         &text),
          paths[0]);
    if (wants_json)
        finish_json(json_pack("{s:o}", "text", json_text(text)));
    else
        fputs(text, stdout); /* The text form escapes all but printable ASCII. */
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
