#include <stdio.h>

#include <tenon/tenon.h>

/* Runs the model once, on inputs that tenon draws. tn_session_feed would supply real ones. */
static tn_status show_first_output(tn_model *model)
{
    tn_session *session;
    TN_TRY(tn_session_create(model, NULL, &session));
    TN_TRY(tn_session_run(session));

    const tn_tensor *output = tn_session_output(session, 0);
    char type[100];
    tn_type_print(type, sizeof type, tn_tensor_dtype(output), tn_tensor_shape(output));
    printf("%s is %s\n", tn_graph_output_label(tn_model_graph(model), 0), type);
    tn_session_free(session);
    return TN_OK;
}

/* An early return leaks nothing, since the context owns all that is made from it. */
static tn_status optimise(tn_context *context, const char *from, const char *to)
{
    tn_model *original, *model;
    TN_TRY(tn_model_load(context, from, &original));
    TN_TRY(tn_model_clone(original, &model));
    TN_TRY(tn_optimise(model, &(tn_optimise_options){.target = TN_TARGET_PORTABLE}, NULL));

    tn_verification check;
    TN_TRY(tn_verify(original, model, NULL, (tn_tolerance){0}, &check));
    if (check.verdict != TN_PASSED)
        return tn_fail(TN_INVALID, "%s: %s", tn_verdict_name(check.verdict), check.reason);

    TN_TRY(tn_model_save(model, to));
    return show_first_output(model);
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        fputs("usage: optimise MODEL RESULT\n", stderr);
        return 2;
    }
    tn_context *context;
    tn_status status = tn_context_create(&context);
    if (status == TN_OK) {
        status = optimise(context, argv[1], argv[2]);
        tn_context_free(context);
    }
    if (status != TN_OK)
        fprintf(stderr, "%s\n", tn_error());
    return status != TN_OK;
}
