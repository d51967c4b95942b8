#include "verify/typical_features.h"

#include <math.h>

#include "graph/params/classical_ml.h"

enum { MOST_SAMPLED = 4096, STEPS = 8 };

typedef TN_VEC(double) numbers;

static void add(tn_arena *arena, numbers *feature, double number)
{
    if (fabs(number) < 1e30) /* Exporters write the largest float for "any number". */
        TN_PUSH(arena, *feature, number);
}

/* On each side of a threshold, for tree nodes that are spread over the forest. */
static void add_thresholds(tn_arena *arena, const tn_predictor *p, numbers *features, int width)
{
    int64_t stride = tn_ceil_div(p->node_count, MOST_SAMPLED);
    for (int64_t i = 0; i < p->node_count; i += stride) {
        const tn_tree_node *node = &p->nodes[i];
        if (node->test == TN_AT_LEAF || node->feature >= width)
            continue;
        double at = node->members.count > 0 ? node->members.at[0] : node->threshold;
        bool parts_integers = at - floor(at) == 0.5;
        double gap = node->test >= TN_IF_EQUAL ? 0 : parts_integers ? 0.5 : (fabs(at) + 1) / 1024;
        add(arena, &features[node->feature], at - gap);
        add(arena, &features[node->feature], at + gap);
    }
}

/* Those that it maps to between -2 and 2. */
static void add_unscaled(tn_arena *arena, const tn_feature_scaling *p, numbers *features, int width)
{
    for (int i = 0; i < width; i++)
        for (int step = 0; step < STEPS; step++)
            add(arena, &features[i],
                p->offsets.at[i % p->offsets.count] +
                    (4 * tn_uniform((uint64_t)i, step) - 2) / p->scales.at[i % p->scales.count]);
}

static void add_support_vectors(tn_arena *arena, const tn_svm *svm, numbers *features, int width)
{
    for (int64_t i = 0; i < tn_min(svm->vectors.count, (int64_t)STEPS * STEPS * width); i++)
        add(arena, &features[i % width], svm->vectors.at[i]);
}

const tn_words *tn_typical_features(tn_arena *arena, const tn_node *node, int width)
{
    tn_kind kind = node->kind;
    if (!node->params || !(kind == TN_TREE_ENSEMBLE || kind == TN_SCALE_FEATURES ||
                           kind == TN_SUPPORT_VECTOR_MACHINE))
        return NULL;
    numbers *features = TN_ARRAY(arena, numbers, width);
    if (kind == TN_TREE_ENSEMBLE)
        add_thresholds(arena, node->params, features, width);
    else if (kind == TN_SCALE_FEATURES)
        add_unscaled(arena, node->params, features, width);
    else
        add_support_vectors(arena, &((const tn_predictor *)node->params)->svm, features, width);
    tn_words *lists = TN_ARRAY(arena, tn_words, width);
    for (int i = 0; i < width; i++)
        lists[i] = (tn_words){TN_FLOAT64, features[i].count, features[i].at};
    return lists;
}
