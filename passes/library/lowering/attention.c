/* Attention and rotary embeddings, spelled out. */
#include <math.h>

#include "graph/params/attention.h"
#include "passes/library/lowering/lowering.h"

/* With the past ones. The sequence is the last axis but one, in rank 3 and 4. */
static tn_value *count_keys(tn_rewrite *rw, const tn_node *node)
{
    tn_value *count = tn_emit_size(rw, tn_input(node, TN_KEYS), -2),
             *past = tn_input(node, TN_PAST_KEYS);
    return past ? tn_emit_binary(rw, TN_ADD, count, tn_emit_size(rw, past, -2)) : count;
}

tn_value *tn_emit_full_mask(tn_rewrite *rw, const tn_node *node)
{
    const tn_attention_params *p = node->params;
    tn_value *mask = tn_input(node, TN_ATTENTION_MASK);
    int last = tn_rank_of(mask) - 1;
    if (!p || last < 0)
        return tn_give_up(rw, "the rank of its mask is not known");
    if (tn_dim_at_most(p->keys, mask->desc.shape.dims[last]))
        return mask;
    tn_value *missing =
        tn_emit_binary(rw, TN_SUB, count_keys(rw, node), tn_emit_size(rw, mask, last));
    tn_value *shape =
        tn_emit_concat(rw, 0, TN_INPUTS(tn_emit_sizes(rw, mask, tn_span(rw, 0, last)), missing));
    tn_value *hidden = tn_emit_scalar(rw, mask, tn_value_dtype(mask) == TN_BOOL ? 0 : -INFINITY);
    return tn_emit_concat(rw, last, TN_INPUTS(mask, tn_emit_expand(rw, hidden, shape)));
}
