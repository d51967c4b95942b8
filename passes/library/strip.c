/* What helps in training and is of no use afterwards. These edits drop effects, so they are made
 * only on request. */
#include "passes/library/library.h"
#include "passes/splice.h"

/* Without options, everything goes. */
static bool is_wanted(const tn_rewrite *rw, const char *option)
{
    return rw->pass->settings.count == 0 || tn_option(rw, option);
}

static tn_match strip_assert(tn_rewrite *rw, tn_node *node)
{
    return is_wanted(rw, "asserts") ? tn_silence(rw, node) : TN_NO_MATCH;
}

static tn_match strip_probe(tn_rewrite *rw, tn_node *node)
{
    if (!is_wanted(rw, "debug"))
        return TN_NO_MATCH;
    return node->outputs.count == 0 ? tn_silence(rw, node)
                                    : tn_replace(rw, node, tn_input(node, 0));
}

static tn_status strip_device(tn_rewrite *rw, tn_node *node)
{
    if (!is_wanted(rw, "devices") || tn_is_stopped(rw) ||
        !(*node->device || tn_own_attr(node, "_class")))
        return TN_OK;
    node->device = "";
    tn_node_remove_attr(node, "_class");
    tn_record_patch(rw, node, (tn_nodes){&node, 1}, (tn_nodes){&node, 1});
    return TN_OK;
}

const tn_pass_spec tn_strip_pass = {
    "strip",
    "Removes asserts, debugging nodes and placement; all of them, unless options choose",
    (const tn_rule[]){
        {"strip-assert", TN_ASSERT, strip_assert, "An Assert"},
        {"strip-check", TN_CHECK_NUMERICS, strip_probe, "A CheckNumerics"},
        {"strip-print", TN_PRINT, strip_probe, "A Print"},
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
