/* The options that say which passes run. */
#include "command.h"

static const char **lists;
static const char *target;

struct poptOption pipeline_options[] = {
    {"passes", 'p', POPT_ARG_ARGV, &lists, 0, "In place of the default pipeline", "a,b=option"},
    {"target", 0, POPT_ARG_STRING, &target, 0,
     "Whose ops the result may use: portable, tensorflow, onnxruntime or tenon", "NAME"},
    {0},
};

/* Each -p adds to those before it. */
const char *given_passes(void)
{
    const char *passes = lists ? lists[0] : NULL;
    for (int i = 1; passes && lists[i]; i++)
        passes = formatted("%s,%s", passes, lists[i]);
    return passes;
}

tn_target given_target(void)
{
    for (tn_target t = TN_TARGET_PORTABLE; t < TN_TARGET_COUNT; t++)
        if (!target || strcmp(target, tn_target_name(t)) == 0)
            return t;
    die(EXIT_BAD_INPUT, "--target is portable, tensorflow, onnxruntime or tenon, not '%s'", target);
}
