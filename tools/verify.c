#include "command.h"

static struct poptOption options[] = {
    INCLUDE_OPTIONS(boundary_options, "The graph:"),
    INCLUDE_OPTIONS(execution_options, "Running:"),
    INCLUDE_OPTIONS(tolerance_options, "Tolerance:"),
    {0},
};

static int verify(tn_context *context, const char *const *paths)
{
    tn_model *a = load_model(context, paths[0], false), *b = load_model(context, paths[1], true);
    tn_verification verification = verify_models(context, a, b);
    if (wants_json) {
        json_t *answer = json_object();
        add_verdict(answer, &verification);
        finish_json(answer);
    } else {
        print_verdict(&verification);
    }
    if (wants_json && verification.verdict != TN_PASSED)
        fprintf(stderr, "tenon: %s\n", printable(verification.reason));
    return verification.verdict == TN_PASSED   ? 0
           : verification.verdict == TN_FAILED ? EXIT_DIFFERS
                                               : EXIT_BEYOND_TENON;
}

const command verify_command = {
    "verify",
    "A B",
    "Runs two models on the same inputs, and compares their outputs",
    "tenon verify model.onnx optimised.onnx --feed x=photo.npy",
    2,
    2,
    options,
    verify,
};
