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
    INCLUDE_OPTIONS(boundary_options, "The graph:"),
    {0},
};

/* ONNX wants each output's type, which a text need not give and a new boundary may change. */
static bool lacks_types(const tn_model *model, const char *path)
{
    const char *ending = strrchr(path, '.');
    return tn_model_format(model) == TN_ONNX &&
           (changes_boundary() || (ending && strcmp(ending, ".tn") == 0));
}

static int print_model(tn_context *context, const char *const *paths)
{
    if ((output && (with_types || abbreviated)) || (full && abbreviated))
        die(EXIT_BAD_INPUT, "--%s cannot be combined with %s", abbreviated ? "abbreviate" : "types",
            output ? "-o; redirect the standard output instead" : "--full");
    tn_model *model = load_model(context, paths[0], false);
    if (output) {
        if (lacks_types(model, paths[0])) /* A model that is broken can be written too. */
            (void)tn_model_infer(model);
        check(tn_model_save(model, output), NULL);
        finish_json(json_pack("{s:o}", "output", json_text(output)));
        return 0;
    }
    if (with_types)
        check(tn_model_infer(model), paths[0]);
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
    "print",
    "MODEL",
    "Prints a model in the text form, or writes it in another encoding",
    "tenon print model.onnx --types",
    1,
    1,
    options,
    print_model,
};
