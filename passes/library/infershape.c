#include "passes/library/library.h"

static void revisit_unsettled_users(tn_rewrite *rw, const tn_value *value)
{
    TN_EACH_USE (use, value)
        if (!use->user->inferred)
            tn_ask(rw, use->user, TN_VISIT_LATER);
}

/* After its bodies, true asks for another round; false says that the last one changed nothing. */
static void heed_need_infer_again(tn_rewrite *rw, tn_node *node)
{
    const tn_attr *again = tn_own_attr(node, TN_NEED_INFER_AGAIN);
    if (tn_attr_is(again, TN_ATTR_BOOL, false) && again->ints[0])
        tn_ask(rw, node, TN_VISIT_NOW);
    else
        tn_node_remove_attr(node, TN_NEED_INFER_AGAIN);
}

static tn_status visit(tn_rewrite *rw, tn_node *node)
{
    bool after_subgraph = tn_option(rw, TN_AFTER_SUBGRAPH), changed = false;
    if (after_subgraph)
        TN_TRY(tn_infer_round(rw->inference, node, &changed));
    else if (!node->inferred)
        TN_TRY(tn_infer_node(rw->inference, node, &changed));
    for (int i = 0; changed && i < node->outputs.count; i++)
        revisit_unsettled_users(rw, node->outputs.at[i]);
    if (after_subgraph)
        heed_need_infer_again(rw, node);
    return TN_OK;
}

const tn_pass_spec tn_infershape_pass = {
    "infershape",
    "Works out dtypes and symbolic shapes, and records them in an ONNX model",
    .visit = visit,
};
