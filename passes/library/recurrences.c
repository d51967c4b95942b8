#include "graph/params/rnn.h"
#include "passes/library/match.h"

/* Exporters build such a state from the batch size, at the cost of several nodes. */
static tn_match drop_zero_state(tn_rewrite *rw, tn_node *layer)
{
    tn_value *operands[TN_RNN_PEEPHOLES + 1];
    bool found = false;
    for (int i = 0; i < TN_COUNT(operands); i++) {
        bool is_zero = (i == TN_RNN_HIDDEN || i == TN_RNN_CELL) && tn_is_all(tn_input(layer, i), 0);
        operands[i] = is_zero ? NULL : tn_input(layer, i);
        found |= is_zero;
    }
    const tn_value *first =
        found && layer->understood ? tn_rebuild(rw, layer, operands, layer->inputs.count) : NULL;
    return first ? tn_replace_all(rw, layer, first->node->outputs.at) : TN_NO_MATCH;
}

const tn_pass_spec tn_recurrences_pass = {
    "recurrences",
    "Simplifies recurrent layers",
    (const tn_rule[]){
        {"drop-zero-state", TN_RECURRENT, drop_zero_state,
         "An initial state of zeros, which is the default"},
        {0},
    },
};
