#include "passes/library/regrouping.h"

#include <math.h>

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
    tn_magnitudes found = {0};
    for (int64_t i = 0; elements && i < count; i++) {
        double magnitude = isnan(elements[i]) ? INFINITY : fabs(elements[i]);
        found.largest = fmax(found.largest, magnitude);
        if (magnitude > 0 && (found.least == 0 || magnitude < found.least))
            found.least = magnitude;
    }
    return found;
}

tn_magnitudes tn_magnitudes_in(tn_rewrite *rw, const tn_tensor *tensor)
{
    return tn_magnitudes_of(tn_tensor_converted(rw->scratch, tensor, TN_FLOAT64), tensor->count);
}
