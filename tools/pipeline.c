/* The options that say which passes run. */
#include "command.h"

const option_spec pipeline_options[] = {
    {"passes", 'p', MANY_VALUES, "In place of the default pipeline", "a,b=option"},
    {"target", 0, ONE_VALUE,
     "Whose ops the result may use: portable, tensorflow, onnxruntime or tenon", "NAME"},
    {0},
};

/* Each time the option is given adds to those before it. */
const char *given_list(const char *option)
{
    const char *const *lists = all_given(option), *whole = lists[0];
    for (int i = 1; whole && lists[i]; i++)
        whole = formatted("%s,%s", whole, lists[i]);
    return whole;
}

tn_target given_target(void)
{
    const char *target = given("target");
    for (tn_target t = TN_TARGET_PORTABLE; t < TN_TARGET_COUNT; t++)
        if (!target || strcmp(target, tn_target_name(t)) == 0)
            return t;
    die(EXIT_BAD_INPUT, "--target is portable, tensorflow, onnxruntime or tenon, not '%s'", target);
}
