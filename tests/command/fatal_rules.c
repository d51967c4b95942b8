/* Rules that crash, hang or end the process, and one that is merely wrong. fuzz.sh has the fuzzer
 * report each. */
#include <stdlib.h>
#include <unistd.h>

#include <tenon/tenon.h>

static tn_match crash(tn_rewrite *rw, tn_node *node)
{
    abort();
}

static tn_match hang(tn_rewrite *rw, tn_node *node)
{
    while (pause() < 0)
        continue;
    return TN_NO_MATCH;
}

static tn_match leave(tn_rewrite *rw, tn_node *node)
{
    exit(0);
}

static tn_match drop_neg(tn_rewrite *rw, tn_node *node)
{
    return tn_replace(rw, node, tn_input(node, 0));
}

static const tn_rule crashing[] = {
    {"crash", TN_ABS, crash, "Aborts"},
    {"leave", TN_SIGMOID, leave, "Exits"},
    {"drop-neg", TN_NEG, drop_neg, "-x -> x"},
    {0},
};
static const tn_rule hanging[] = {{"hang", TN_ABS, hang, "Never returns"}, {0}};

static const tn_pass_spec passes[] = {
    {"crashing", "Rules that end the process", crashing},
    {"hanging", "A rule that never ends", hanging},
};

static tn_status register_all(tn_context *context)
{
    tn_status status = tn_register_pass(context, &passes[0]);
    return status == TN_OK ? tn_register_pass(context, &passes[1]) : status;
}

TN_PLUGIN(register_all);
