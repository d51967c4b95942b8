#include "verify/survey.h"

#include <tenon/param.h>

enum { GUESSED_SIZE = 1 << 10 };

static bool is_pointwise(const tn_node *node)
{
    static const tn_kind kinds[] = {TN_INPUT, TN_CONST,     TN_IDENTITY,  TN_BIAS_ADD,
                                    TN_VIEW,  TN_SHAPE,     TN_EXPAND,    TN_TRANSPOSE,
                                    TN_FILL,  TN_FILL_LIKE, TN_BATCH_NORM};
    for (int i = 0; i < TN_COUNT(kinds); i++)
        if (tn_is(node, kinds[i]))
            return true;
    return tn_has_trait(node, TN_TRAIT_ELEMENTWISE);
}

static void survey_value(tn_graph_survey *s, const tn_sizes *sizes, const tn_value *value)
{
    tn_shape shape = value->desc.shape;
    tn_dim count = shape.rank < 0 ? TN_UNKNOWN : 1;
    for (int i = 0; i < shape.rank; i++)
        count = tn_dim_mul(count, tn_dim_at_sizes(sizes, shape.dims[i]));
    bool is_table =
        value->desc.constant && value->use_count == 1 && value->uses->user->kind == TN_GATHER;
    s->elements += !tn_dim_is_number(count)
                       ? GUESSED_SIZE
                       : tn_clamp(count, 1, is_table ? GUESSED_SIZE : TN_LARGEST_SIZE);
    if (!tn_dim_is_number(count))
        s->traits &= ~TN_HAS_FIXED_SIZES;
    if (tn_dtype_info(value->desc.dtype)->epsilon > 1e-6)
        s->traits &= ~TN_HAS_WIDE_FLOATS;
}

static void survey_graph(tn_graph_survey *s, const tn_graph *graph, const tn_sizes *sizes,
                         int64_t limit)
{
    for (const tn_node *node = graph->first; node && s->elements <= limit; node = node->next) {
        if (node->unneeded)
            continue;
        s->traits &= is_pointwise(node) ? ~0 : ~TN_IS_POINTWISE;
        for (int i = 0; i < node->outputs.count; i++)
            survey_value(s, sizes, node->outputs.at[i]);
        for (int i = 0; i < tn_node_body_count(node); i++)
            survey_graph(s, tn_node_body(node, i), sizes, limit);
    }
}

tn_graph_survey tn_survey(const tn_graph *graph, const tn_sizes *sizes, int64_t limit)
{
    tn_graph_survey s = {0, TN_HAS_FIXED_SIZES | TN_IS_POINTWISE | TN_HAS_WIDE_FLOATS};
    survey_graph(&s, graph, sizes, limit);
    return s;
}
