/* What helps in training and is of no use afterwards. These edits drop effects, so they are made
 * only on request. */
#include <tenon/pass.h>

/* Without options, everything goes. */
static bool is_wanted(const tn_rewrite *rw, const char *option)
{
    return tn_option(rw, option) ||
           !(tn_option(rw, "asserts") || tn_option(rw, "debug") || tn_option(rw, "devices"));
}

static tn_match strip_assert(tn_rewrite *rw, tn_node *node)
{
    return is_wanted(rw, "asserts") ? tn_silence(rw, node) : TN_NO_MATCH;
}

static tn_match strip_probe(tn_rewrite *rw, tn_node *node)
{
    if (!is_wanted(rw, "debug"))
        return TN_NO_MATCH;
    return tn_output(node, 0) ? tn_replace(rw, node, tn_input(node, 0)) : tn_silence(rw, node);
}

static tn_status strip_device(tn_rewrite *rw, tn_node *node)
{
    if (is_wanted(rw, "devices"))
        tn_set_device(rw, node, "");
    return TN_OK;
}

const tn_pass_spec tn_strip_pass = {
    "strip",
    "Removes asserts, debugging nodes and placement; all of them, unless options choose",
    (const tn_rule[]){
        {"strip-assert", TN_ASSERT, strip_assert, "Assert(c) -> nothing"},
        {"strip-check", TN_CHECK_NUMERICS, strip_probe, "CheckNumerics(x) -> x"},
        {"strip-print", TN_PRINT, strip_probe, "Print(x) -> x"},
        {0},
    },
    strip_device,
    .options =
        (const tn_option_spec[]){
            {"asserts", "Assert"},
            {"debug", "CheckNumerics and Print"},
            {"devices", "Devices, and requests to share one"},
            {0},
        },
};
