/* The laws of a ring. Integers obey them even when they wrap around; floats only while all is
 * finite, and up to rounding. */
#include <float.h>
#include <math.h>

#include "passes/library/arithmetic.h"

static bool is_exact(const tn_value *value)
{
    return tn_dtype_in(tn_value_dtype(value), TN_INTEGERS | TN_ONLY(TN_BOOL));
}

static bool obeys_laws(tn_rewrite *rw, const tn_value *value)
{
    return is_exact(value) ||
           (tn_dtype_in(tn_value_dtype(value), TN_FLOATS) && tn_may_be_unsafe(rw));
}

/* outer(inner(x, a), b) is inner(x, between(a, b)). */
static const struct {
    tn_kind outer, inner, between;
} regroupings[] = {
    {TN_ADD, TN_ADD, TN_ADD},
    {TN_SUB, TN_ADD, TN_SUB},
    {TN_ADD, TN_SUB, TN_SUB},
    {TN_SUB, TN_SUB, TN_ADD},
    {TN_MUL, TN_MUL, TN_MUL},
    {TN_AND, TN_AND, TN_AND},
    {TN_OR, TN_OR, TN_OR},
    {TN_MAXIMUM, TN_MAXIMUM, TN_MAXIMUM},
    {TN_MINIMUM, TN_MINIMUM, TN_MINIMUM},
};

/* Which operand is the one constant; -1 if none is, or if it comes first in a difference. */
static int constant_side(const tn_node *node)
{
    if (!tn_is_binary(node) || !tn_constant_input(node, 0) == !tn_constant_input(node, 1))
        return -1;
    return tn_constant_input(node, 1) ? 1 : node->kind == TN_SUB ? -1 : 0;
}

static bool is_table(const tn_tensor *constant)
{
    int long_axes = 0;
    for (int i = 0; i < constant->shape.rank; i++)
        long_axes += constant->shape.dims[i] > 1;
    return long_axes > 1;
}

/* Any element of the first table may meet any of the second. */
static bool regroups_safely(tn_rewrite *rw, tn_kind kind, const tn_tensor *first,
                            const tn_tensor *second)
{
    enum { MOST_ELEMENTS = 1 << 22 };
    if (tn_max(first->count, second->count) > MOST_ELEMENTS)
        return false;
    tn_magnitudes a = tn_magnitudes_in(rw, first), b = tn_magnitudes_in(rw, second);
    if (kind == TN_ADD || kind == TN_SUB)
        return b.largest == 0 ||
               tn_may_move_shift(first->dtype, (tn_moved_shift){a.largest, a.largest, b.least});
    if (kind == TN_MUL)
        return fmax(a.largest, b.largest) <= sqrt(TN_LARGEST_REGROUPED) &&
               a.least * b.least >= FLT_MIN;
    return isfinite(a.largest) && isfinite(b.largest);
}

/* Floats that vary along one axis at most are for merge-affine. */
tn_match tn_regroup_constants(tn_rewrite *rw, tn_node *outer)
{
    int side = constant_side(outer);
    const tn_node *inner = side < 0 ? NULL : tn_made_only_for(tn_input(outer, !side), TN_BINARY);
    int inner_side = inner ? constant_side(inner) : -1;
    for (int i = 0; inner_side >= 0 && i < TN_COUNT(regroupings); i++) {
        if (regroupings[i].outer != outer->kind || regroupings[i].inner != inner->kind)
            continue;
        tn_value *operands[] = {tn_input(inner, inner_side), tn_input(outer, side)};
        const tn_tensor *a = operands[0]->desc.constant, *b = operands[1]->desc.constant;
        if (!is_exact(operands[0]) && (a->dtype != TN_FLOAT32 || !(is_table(a) || is_table(b))))
            return TN_NO_MATCH;
        if (!is_exact(operands[0]) && !regroups_safely(rw, outer->kind, a, b))
            return tn_decline(rw, TN_REGROUPS_UNSAFELY);
        if (!is_exact(operands[0]) && !tn_may_merge_constants(rw, outer))
            return TN_NO_MATCH;
        tn_value *both = tn_make(rw, regroupings[i].between, operands, 2);
        if (!both ||
            tn_shape_span(both->desc.shape, 0, both->desc.shape.rank) > tn_max(a->count, b->count))
            return tn_decline(rw, "the constants would broadcast to a larger one");
        return tn_replace(rw, outer,
                          tn_make(rw, inner->kind, TN_INPUTS(tn_input(inner, !inner_side), both)));
    }
    return TN_NO_MATCH;
}

tn_match tn_take_out_factor(tn_rewrite *rw, tn_node *sum)
{
    const tn_node *left = tn_made_only_for(tn_input(sum, 0), TN_MUL),
                  *right = tn_made_only_for(tn_input(sum, 1), TN_MUL);
    if (!left || !right || !tn_is_binary(sum) || (sum->kind != TN_ADD && sum->kind != TN_SUB))
        return TN_NO_MATCH;
    for (int i = 0; i < 4; i++) {
        tn_value *factor = tn_input(left, i / 2);
        if (factor != tn_input(right, i % 2))
            continue;
        if (!obeys_laws(rw, factor))
            return TN_NO_MATCH;
        tn_value *rest =
            tn_make(rw, sum->kind, TN_INPUTS(tn_input(left, !(i / 2)), tn_input(right, !(i % 2))));
        return tn_replace(rw, sum, tn_make(rw, TN_MUL, TN_INPUTS(factor, rest)));
    }
    return TN_NO_MATCH;
}

/* The result is the same whatever x is, if the other operand is this number or, with NAN, x too. */
static const struct {
    double operand, result;
    tn_kind kind;
} settled[] = {
    {0, 0, TN_MUL},       {0, 0, TN_AND},     {1, 1, TN_OR},
    {0, 0, TN_BIT_AND},   {NAN, 0, TN_SUB},   {NAN, 0, TN_XOR},
    {NAN, 0, TN_BIT_XOR}, {NAN, 1, TN_EQUAL}, {NAN, 0, TN_NOT_EQUAL},
};

/* Under dynamic dims that takes two nodes, which pay only where they then drop out of a sum. */
static tn_value *make_uniform(tn_rewrite *rw, const tn_node *node, tn_value *like, double element)
{
    tn_shape shape = tn_output_shape(node);
    tn_tensor *one = tn_tensor_from(rw->model->arena, tn_value_dtype(tn_output(node, 0)),
                                    tn_scalar_shape(), TN_FLOAT64, &element);
    if (!tn_shape_is_concrete(shape))
        return tn_shape_equal(like->desc.shape, shape) && tn_is(tn_sole_user(node), TN_ADD)
                   ? tn_build(&rw->builder, TN_FILL_LIKE, &(tn_fill_params){.value = one}, &like, 1)
                   : NULL;
    if (tn_count_elements(one->dtype, shape, &(int64_t){0}) != TN_OK)
        return NULL;
    tn_tensor *repeated = tn_tensor_header(rw->model->arena, one->dtype, shape);
    repeated->stored.elements = one->data;
    repeated->stored.count = 1;
    return tn_build_const(&rw->builder, repeated);
}

tn_match tn_settle_result(tn_rewrite *rw, tn_node *node)
{
    for (int i = 0; i < TN_COUNT(settled); i++) {
        for (int side = 0; side < 2 && settled[i].kind == node->kind && tn_is_binary(node);
             side++) {
            tn_value *x = tn_input(node, side), *other = tn_input(node, !side);
            if (isnan(settled[i].operand) ? other != x : !tn_is_all(other, settled[i].operand))
                continue;
            if (!obeys_laws(rw, x))
                return TN_NO_MATCH;
            tn_value *result = make_uniform(rw, node, x, settled[i].result);
            return result ? tn_replace(rw, node, result)
                          : tn_decline(rw, "its shape is dynamic, and costs as much to make");
        }
    }
    return TN_NO_MATCH;
}
