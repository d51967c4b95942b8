#include "passes/library/library.h"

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

const tn_pass_spec tn_identity_pass = {
    "identity",
    "Removes nodes that pass their input on unchanged",
    (const tn_rule[]){
        {"bypass-identity", TN_IDENTITY, bypass_identity,
         "Identity(x) is x; so are StopGradient and the like"},
        {"bypass-dropout", TN_DROPOUT, bypass_dropout, "Outside training, Dropout(x) is x"},
        {0},
    },
};
