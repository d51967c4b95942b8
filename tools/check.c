#include "command.h"

static const option_spec options[] = {BOUNDARY_OPTIONS, {0}};

static int list_faults(tn_context *context, const char *const *paths, json_t *answer)
{
    tn_model *model = load_model(context, paths[0], false);
    const tn_violation *found;
    int count;
    progress("checking");
    check(tn_model_check(model, &found, &count), paths[0]);
    progress(NULL);

    json_t *faults = json_array();
    for (const tn_violation *v = found; v != found + count; v++) {
        const char *name = v->node ? tn_node_name(v->node) : NULL;
        json_array_append_new(faults, json_pack("{s:o, s:o, s:o}", "node", json_text(name), "op",
                                                json_text(v->node ? tn_node_op(v->node) : NULL),
                                                "message", json_text(v->message)));
        if (v->node)
            say("node '%s' (%s): ", printable(name), printable(tn_node_op(v->node)));
        say("%s\n", printable(v->message));
    }
    say("%s\n", count ? coloured(RED, counted(count, "fault", "s")) : coloured(GREEN, "no faults"));
    json_put(answer, "faults", faults);
    return count ? EXIT_DIFFERS : 0;
}

const command check_command = {
    .name = "check",
    .arguments = "MODEL",
    .help = "Holds a model against its format's schemas, and lists every fault",
    .example = "tenon check model.onnx",
    .least_arguments = 1,
    .most_arguments = 1,
    .options = options,
    .run = list_faults,
};
