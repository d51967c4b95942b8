/* What helps in training and is of no use afterwards. These edits drop effects, so they are made
 * only on request. */
#include "passes/library/match.h"

/* Without options, everything goes. */
static bool is_wanted(const tn_rewrite *rw, const char *option)
{
    return rw->pass->settings.count == 0 || tn_option(rw, option);
}

/* What waited for the node waits for a NoOp, which runs in the same cases. */
static tn_match silence(tn_rewrite *rw, tn_node *node)
{
    if (tn_is_stopped(rw) || tn_node_use_count(node) == 0)
        return TN_NO_MATCH;
    if (node->done->output_count > 0)
        return tn_decline(rw, "it is an output of the graph");
    tn_node *stand_in = tn_build_start(&rw->builder, "NoOp", "", NULL, 0);
    for (int i = 0; i < tn_edge_count(node); i++) {
        tn_node *source = tn_edge_source(node, i);
        bool is_data = i < node->inputs.count;
        if (is_data && source->kind == TN_SWITCH)
            return tn_decline(rw, "it would no longer depend on the branch that it is in");
        if (!is_data || source->guarded || tn_node_has_effects(source))
            tn_node_push_control(stand_in, source);
    }
    tn_build_end(&rw->builder, stand_in, 0);
    tn_move_uses(node->done, tn_node_done(stand_in));
    tn_node_remove(node);
    tn_record_patch(rw, node, (tn_nodes){&node, 1}, (tn_nodes){&stand_in, 1});
    return TN_MATCHED;
}

static tn_match strip_assert(tn_rewrite *rw, tn_node *node)
{
    return is_wanted(rw, "asserts") ? silence(rw, node) : TN_NO_MATCH;
}

static tn_match strip_probe(tn_rewrite *rw, tn_node *node)
{
    if (!is_wanted(rw, "debug"))
        return TN_NO_MATCH;
    return node->outputs.count == 0 ? silence(rw, node) : tn_replace(rw, node, tn_input(node, 0));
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
