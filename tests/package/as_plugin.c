/* Registers the built-in pass PASS, compiled anew, as "own-NAME". */
#include <stdio.h>

#include <tenon/tenon.h>

extern const tn_pass_spec PASS;

static tn_status register_all(tn_context *context)
{
    static char name[100];
    static tn_pass_spec renamed;
    snprintf(name, sizeof name, "own-%s", PASS.name);
    renamed = PASS;
    renamed.name = name;
    return tn_register_pass(context, &renamed);
}

TN_PLUGIN(register_all);
