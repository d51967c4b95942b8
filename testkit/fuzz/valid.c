/* Which graphs the fuzzer may use. */
#include "graph/validity.h"
#include "testkit/fuzz/fuzz.h"

bool tn_is_valid_model(tn_model *model)
{
    const tn_violation *found;
    int count;
    return tn_model_check(model, &found, &count) == TN_OK && count == 0;
}

bool tn_is_empty_layer(const tn_node *node)
{
    if (!tn_is(node, TN_POOL) && node->kind != TN_CONV)
        return false;
    tn_shape shape = tn_output(node, 0)->desc.shape;
    return tn_shape_is_concrete(shape) && tn_shape_span(shape, 0, shape.rank) == 0;
}

bool tn_suits_runtime(const tn_graph *graph)
{
    TN_EACH_NODE (node, graph) {
        if (tn_check_kernel(node) != TN_OK ||
            (node->understood && (tn_check_limits(node) != TN_OK || tn_is_empty_layer(node))))
            return false;
        for (int i = 0; i < tn_node_body_count(node); i++)
            if (!tn_suits_runtime(tn_node_body(node, i)))
                return false;
    }
    return true;
}
