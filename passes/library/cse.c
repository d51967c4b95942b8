/* Common subexpression elimination. */
#include <tenon/pass.h>

/* An ONNX input's default is a constant without a name, which nothing else can refer to. */
static bool is_candidate(const tn_node *node)
{
    const tn_value *first = tn_output(node, 0);
    tn_kind kind = tn_node_kind(node);
    if (kind == TN_CONST)
        return tn_value_constant(first) && *tn_value_name(first);
    return first && kind != TN_INPUT && kind != TN_UNCONNECTED && tn_has_trait(node, TN_TRAIT_PURE);
}

/* Why a later tool wants one for each user, or NULL. */
static const char *why_apart(const tn_rewrite *rw, const tn_node *node)
{
    if (tn_rewrite_target(rw) != TN_TARGET_PORTABLE)
        return NULL;
    if (tn_is(node, TN_QUANTISE) || tn_is(node, TN_DEQUANTISE) || tn_is(node, TN_FAKE_QUANTISE))
        return "TensorRT fuses a layer only with quantisers of its own";
    if (tn_is(node, TN_LIST_NEW) && tn_model_format(tn_node_model(node)) == TN_TENSORFLOW)
        return "tf2onnx takes each list for one loop's output";
    return NULL;
}

/* Nodes of one hash lie under a sequence of keys. One may have changed since, or be gone. */
static tn_match share_equal_node(tn_rewrite *rw, tn_node *node)
{
    if (!is_candidate(node))
        return TN_NO_MATCH;
    void **slot, **vacant = NULL;
    for (uint64_t h = tn_node_hash(node); *(slot = tn_pass_slot(rw, h)); h = tn_rehash(node, h)) {
        tn_node *twin = *slot;
        if (twin == node)
            return TN_NO_MATCH;
        if (tn_can_stand_for(twin, node))
            return why_apart(rw, node) ? tn_decline(rw, "%s", why_apart(rw, node))
                                       : tn_replace_all(rw, node, tn_outputs(twin));
        if (!vacant && tn_node_is_removed(twin))
            vacant = slot;
    }
    *(vacant ? vacant : slot) = node;
    return TN_NO_MATCH;
}

const tn_pass_spec tn_cse_pass = {
    "cse",
    "Shares equal computations and equal constants",
    (const tn_rule[]){
        {"share-equal-node", TN_ANY_KIND, share_equal_node, "a = f(x); b = f(x) -> b = a"},
        {0},
    },
};
