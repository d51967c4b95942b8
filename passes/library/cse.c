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
            return tn_replace_all(rw, node, tn_outputs(twin));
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
