#include "passes/library/library.h"
#include "passes/splice.h"

static tn_match bypass_identity(tn_rewrite *rw, tn_node *node)
{
    if (!tn_node_is_pure(node))
        return tn_decline(rw, "it may take a snapshot of a variable");
    tn_value **inputs = tn_scratch(rw, (size_t)node->inputs.count, sizeof(tn_value *));
    for (int i = 0; i < node->inputs.count; i++) {
        inputs[i] = tn_input(node, i);
        const char *device = inputs[i]->node->device;
        if (*device && *node->device && !tn_streq(device, node->device))
            return tn_decline(rw, "it moves a tensor to another device");
    }
    return tn_replace_all(rw, node, inputs);
}

static tn_match bypass_dropout(tn_rewrite *rw, tn_node *node)
{
    if (!tn_node_is_pure(node))
        return tn_decline(rw, "it may be in training");
    if (node->outputs.count > 1 && node->outputs.at[1]->use_count > 0)
        return tn_decline(rw, "its mask is used");
    return tn_replace_all(rw, node, (tn_value *[]){tn_input(node, 0), NULL});
}

static tn_match drop_true_assert(tn_rewrite *rw, tn_node *node)
{
    const tn_tensor *condition = tn_constant_input(node, 0);
    return condition && condition->count == 1 && tn_is_all(tn_input(node, 0), 1)
               ? tn_silence(rw, node)
               : TN_NO_MATCH;
}

const tn_pass_spec tn_identity_pass = {
    "identity",
    "Removes nodes that pass their input on unchanged",
    (const tn_rule[]){
        {"bypass-identity", TN_IDENTITY, bypass_identity, "Identity(x), StopGradient(x) -> x"},
        {"bypass-dropout", TN_DROPOUT, bypass_dropout, "Dropout(x) -> x, outside training"},
        {"drop-true-assert", TN_ASSERT, drop_true_assert, "Assert(true) -> nothing"},
        {0},
    },
};
