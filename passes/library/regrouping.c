#include "passes/library/regrouping.h"

#include <math.h>

enum { FARTHEST_LOOK = 3 }; /* In nodes. */

double tn_most_error_growth(tn_dtype dtype)
{
    return tn_dtype_size(dtype) < sizeof(float) ? 32 : 256;
}

bool tn_may_move_shift(tn_dtype dtype, tn_moved_shift move)
{
    double most = tn_most_error_growth(dtype);
    if (!(fabs(move.shift) <= most && fabs(move.moved) <= most))
        return false;
    return fabs(move.moved) <= most * fabs(move.later) || (move.later == 0 && move.x_is_rounded);
}

static bool is_step(const tn_use *use)
{
    return use->user->kind == TN_CAST
               ? tn_dtype_in(tn_value_dtype(tn_output(use->user, 0)), TN_INTEGERS | TN_NARROW)
               : tn_has_trait(use->user, TN_TRAIT_STEPPED);
}

static bool magnifies_error(const tn_use *use)
{
    static const bool has_steep_edge[TN_KIND_COUNT] = {
        [TN_ACOS] = true,       [TN_ACOSH] = true, [TN_ASIN] = true,
        [TN_ATANH] = true,      [TN_LOG] = true,   [TN_LOG1P] = true,
        [TN_RECIPROCAL] = true, [TN_RSQRT] = true, [TN_SQRT] = true};
    const tn_node *node = use->user;
    double number = NAN;
    if (node->kind == TN_POW)
        return !tn_beside_number(node, &number) || number < 1 || number != floor(number);
    if (node->kind == TN_ADD || node->kind == TN_SUB)
        return tn_beside_number(node, &number) &&
               fabs(number) > tn_most_error_growth(tn_value_dtype(use->value));
    return node->kind == TN_DIV ? tn_input(node, 1) == use->value : has_steep_edge[node->kind];
}

static bool reaches(const tn_node *node, bool (*is_sought)(const tn_use *), int steps)
{
    int seen = 0;
    for (const tn_use *use = tn_output(node, 0)->uses; use && seen++ < TN_MOST_SIBLINGS;
         use = use->next) {
        const tn_node *user = use->user;
        bool passes_on = tn_is(user, TN_BINARY) || tn_is(user, TN_UNARY) || tn_is(user, TN_VIEW) ||
                         user->kind == TN_CLIP;
        if (is_sought(use) || (passes_on && steps > 1 && reaches(user, is_sought, steps - 1)))
            return true;
    }
    return false;
}

const char *tn_find_step(const tn_node *node)
{
    return reaches(node, is_step, FARTHEST_LOOK)
               ? "its result is rounded or compared, so its last bit counts"
               : NULL;
}

const char *tn_find_magnifier(const tn_node *node)
{
    return reaches(node, magnifies_error, FARTHEST_LOOK)
               ? "a root, logarithm, quotient or large shift follows, so its last bit counts"
               : tn_find_step(node);
}

bool tn_allows(tn_rewrite *rw, const char *obstacle)
{
    if (obstacle)
        tn_decline(rw, "%s", obstacle);
    return !obstacle;
}

bool tn_is_rounded(const tn_value *value)
{
    const tn_node *node = value->node;
    double factor;
    if (tn_scaled_by(node, &factor))
        return !tn_is_power_of_two(factor);
    return node->kind == TN_MUL || node->kind == TN_DIV || node->kind == TN_BATCH_NORM ||
           node->kind == TN_LAYER_NORM || tn_biased_product_behind(value);
}

bool tn_is_power_of_two(double factor)
{
    return fabs(frexp(factor, &(int){0})) == 0.5;
}

tn_magnitudes tn_magnitudes_of(const double *elements, int64_t count)
{
    double least = INFINITY, largest = 0;
    for (int64_t i = 0; elements && i < count; i++) {
        double magnitude = fabs(elements[i]) < INFINITY ? fabs(elements[i]) : INFINITY;
        largest = magnitude > largest ? magnitude : largest;
        least = magnitude < least && magnitude > 0 ? magnitude : least;
    }
    return (tn_magnitudes){largest > 0 ? least : 0, largest};
}

tn_magnitudes tn_magnitudes_in(tn_rewrite *rw, const tn_tensor *tensor)
{
    return tn_magnitudes_of(tn_tensor_converted(rw->scratch, tensor, TN_FLOAT64), tensor->count);
}
