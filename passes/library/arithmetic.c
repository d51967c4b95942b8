/* Identities of elementwise nodes that hold for every input, NaN and Inf included. */
#include "passes/library/match.h"

static const struct {
    double element;
    tn_kind kind;
    bool either_side;
} neutrals[] = {
    {0, TN_ADD, true}, {1, TN_MUL, true}, {1, TN_AND, true}, {0, TN_OR, true},
    {0, TN_SUB},       {1, TN_DIV},       {1, TN_POW},       {0, TN_BIAS_ADD},
};

static bool cannot_widen(const tn_node *node, const tn_value *x, const tn_value *other)
{
    return other->desc.shape.rank == 0 || tn_shape_equal(x->desc.shape, tn_output_shape(node));
}

static tn_match drop_neutral(tn_rewrite *rw, tn_node *node)
{
    for (int row = 0; node->inputs.count == 2 && node->understood && row < TN_COUNT(neutrals);
         row++) {
        for (int side = 1; neutrals[row].kind == node->kind && side >= !neutrals[row].either_side;
             side--) {
            tn_value *x = tn_input(node, !side);
            if (!tn_is_all(tn_input(node, side), neutrals[row].element))
                continue;
            return cannot_widen(node, x, tn_input(node, side))
                       ? tn_bypass(rw, node, x)
                       : tn_decline(rw, "the neutral operand may widen the result");
        }
    }
    return TN_NO_MATCH;
}

static tn_match decide_select(tn_rewrite *rw, tn_node *select)
{
    double condition = 1;
    if (!select->understood || (tn_input(select, 1) != tn_input(select, 2) &&
                                !tn_is_uniform(tn_input(select, 0), &condition)))
        return TN_NO_MATCH;
    tn_value *chosen = tn_input(select, condition != 0 ? 1 : 2);
    return tn_shape_equal(chosen->desc.shape, tn_output_shape(select))
               ? tn_bypass(rw, select, chosen)
               : tn_decline(rw, "the other operands may widen the result");
}

/* outer(inner(x)) is `result` on the operands of inner; TN_IDENTITY is the first of them. */
static const struct {
    tn_kind outer, inner, result;
    tn_dtype_set dtypes;
} compositions[] = {
    {TN_NEG, TN_NEG, TN_IDENTITY, TN_NUMBERS},
    {TN_NOT, TN_NOT, TN_IDENTITY, TN_NUMBERS},
    {TN_ABS, TN_ABS, TN_ABS, TN_REALS},
    {TN_ABS, TN_NEG, TN_ABS, TN_REALS},
    {TN_RELU, TN_RELU, TN_RELU, TN_REALS},
    {TN_FLOOR, TN_FLOOR, TN_FLOOR, TN_REALS},
    {TN_SQUARE, TN_NEG, TN_SQUARE, TN_REALS},
    {TN_SQUARE, TN_ABS, TN_SQUARE, TN_REALS},
    {TN_SQUARE, TN_SUB, TN_SQUARED_DIFFERENCE, TN_FLOATS},
    {TN_RECIPROCAL, TN_SQRT, TN_RSQRT, TN_FLOATS},
    {TN_NOT, TN_EQUAL, TN_NOT_EQUAL, TN_FLOATS | TN_INDICES},
    {TN_NOT, TN_NOT_EQUAL, TN_EQUAL, TN_FLOATS | TN_INDICES},
    /* With a NaN, a comparison and its opposite are both false. */
    {TN_NOT, TN_LESS, TN_GREATER_EQUAL, TN_INDICES},
    {TN_NOT, TN_GREATER, TN_LESS_EQUAL, TN_INDICES},
    {TN_NOT, TN_LESS_EQUAL, TN_GREATER, TN_INDICES},
    {TN_NOT, TN_GREATER_EQUAL, TN_LESS, TN_INDICES},
};

static tn_match compose(tn_rewrite *rw, tn_node *outer)
{
    const tn_node *inner = tn_input(outer, 0)->node;
    for (int i = 0; inner->understood && i < TN_COUNT(compositions); i++) {
        if (compositions[i].outer != outer->kind || compositions[i].inner != inner->kind ||
            !tn_dtype_in(tn_value_dtype(tn_input(inner, 0)), compositions[i].dtypes))
            continue;
        tn_value *operands[] = {tn_input(inner, 0), tn_input(inner, 1)};
        if (compositions[i].result == TN_IDENTITY)
            return tn_bypass(rw, outer, operands[0]);
        if (compositions[i].result == inner->kind)
            return tn_replace(rw, outer, tn_input(outer, 0));
        tn_value *result = tn_is_fusable(inner)
                               ? tn_make(rw, compositions[i].result, operands, operands[1] ? 2 : 1)
                               : NULL;
        return result ? tn_replace(rw, outer, result) : TN_NO_MATCH;
    }
    return TN_NO_MATCH;
}

/* outer(a, inner(b)) is result(a, b). */
static const struct {
    tn_kind outer, inner, result;
    bool either_side;
} absorptions[] = {
    {TN_ADD, TN_NEG, TN_SUB, true},
    {TN_SUB, TN_NEG, TN_ADD},
    {TN_MUL, TN_RECIPROCAL, TN_DIV, true},
};

static tn_match absorb_inverse(tn_rewrite *rw, tn_node *node)
{
    if (!tn_is_binary(node) || !tn_dtype_in(tn_value_dtype(tn_output(node, 0)), TN_FLOATS))
        return TN_NO_MATCH;
    for (int i = 0; i < TN_COUNT(absorptions); i++) {
        for (int side = 1;
             absorptions[i].outer == node->kind && side >= !absorptions[i].either_side; side--) {
            const tn_node *inner = tn_made_only_for(tn_input(node, side), absorptions[i].inner);
            if (inner && inner->kind == TN_RECIPROCAL && tn_is_rounded_next(node))
                return tn_decline(rw, "its result is rounded or compared, so its last bit counts");
            if (inner)
                return tn_replace(rw, node,
                                  tn_make(rw, absorptions[i].result,
                                          TN_INPUTS(tn_input(node, !side), tn_input(inner, 0))));
        }
    }
    return TN_NO_MATCH;
}

/* A power of a half is no square root: they differ at -Inf. */
static tn_match name_power(tn_rewrite *rw, tn_node *power)
{
    double exponent;
    tn_value *x = tn_beside_number(power, &exponent);
    if (!x || !tn_dtype_in(tn_value_dtype(x), TN_FLOATS) || (exponent != 2 && exponent != -1))
        return TN_NO_MATCH;
    tn_value *result = tn_make(rw, exponent == 2 ? TN_SQUARE : TN_RECIPROCAL, &x, 1);
    return result ? tn_replace(rw, power, result) : TN_NO_MATCH;
}

static bool broadcast_gives(tn_shape a, tn_shape b, tn_shape result)
{
    if (a.rank < 0 || b.rank < 0 || tn_max(a.rank, b.rank) != result.rank)
        return false;
    for (int i = 1; i <= result.rank; i++)
        if (!(i <= a.rank && tn_dim_equal(a.dims[a.rank - i], result.dims[result.rank - i])) &&
            !(i <= b.rank && tn_dim_equal(b.dims[b.rank - i], result.dims[result.rank - i])))
            return false;
    return true;
}

static tn_match drop_expand(tn_rewrite *rw, tn_node *node)
{
    enum { HIGHEST_RANK = 5 }; /* That TensorFlow's kernels broadcast. */
    if (!tn_is_binary(node) || node->op->inputs.count != 2 || node->kind == TN_PRELU ||
        tn_output_shape(node).rank > HIGHEST_RANK)
        return TN_NO_MATCH;
    for (int side = 0; side < 2; side++) {
        const tn_node *expand = tn_made_by(tn_input(node, side), TN_EXPAND);
        if (expand && broadcast_gives(tn_input_shape(expand, 0), tn_input_shape(node, !side),
                                      tn_output_shape(node)))
            return tn_replace(rw, node, tn_rebuild_with(rw, node, side, tn_input(expand, 0)));
    }
    return TN_NO_MATCH;
}

/* Whether `wide` has every value of `narrow`, and converts to other types as that does. */
static bool widens(tn_dtype narrow, tn_dtype wide)
{
    if (narrow == TN_BOOL)
        return tn_dtype_in(wide, TN_REALS);
    tn_dtype_set holders = tn_dtype_in(narrow, TN_FLOATS)     ? TN_FLOATS
                           : tn_dtype_in(narrow, TN_SIGNED)   ? TN_SIGNED
                           : tn_dtype_in(narrow, TN_UNSIGNED) ? TN_INTEGERS
                                                              : 0;
    return tn_dtype_in(wide, holders) && tn_dtype_size(wide) > tn_dtype_size(narrow);
}

static tn_match simplify_cast(tn_rewrite *rw, tn_node *cast)
{
    tn_value *x = tn_input(cast, 0);
    tn_dtype to = tn_value_dtype(tn_output(cast, 0));
    if (!cast->understood || !to)
        return TN_NO_MATCH;
    if (tn_value_dtype(x) == to)
        return tn_bypass(rw, cast, x);
    const tn_node *inner = tn_made_by(x, TN_CAST);
    if (inner && tn_dtype_in(to, TN_REALS) &&
        widens(tn_value_dtype(tn_input(inner, 0)), tn_value_dtype(x)))
        x = tn_input(inner, 0);
    else if (cast->inputs.count == 1 || !tn_dtype_in(to, TN_REALS))
        return inner ? tn_decline(rw, "the type in between may change a value") : TN_NO_MATCH;
    return tn_bypass(rw, cast,
                     tn_value_dtype(x) == to
                         ? x
                         : tn_build(&rw->builder, TN_CAST, &(tn_cast_params){to}, &x, 1));
}

const tn_pass_spec tn_arithmetic_pass = {
    "arithmetic",
    "Simplifies elementwise nodes in ways that hold for every input",
    (const tn_rule[]){
        {"drop-neutral", TN_ANY_KIND, drop_neutral, "x + 0, x * 1, x and true, and the like"},
        {"decide-select", TN_SELECT, decide_select, "A choice that is the same everywhere"},
        {"compose", TN_UNARY, compose, "Two functions that are one or none, such as -(-x)"},
        {"absorb-inverse", TN_BINARY, absorb_inverse, "a + -b, a - -b and a * (1 / b)"},
        {"name-power", TN_POW, name_power, "A power of 2 or -1, where it has an op"},
        {"drop-expand", TN_BINARY, drop_expand, "An operand that would be broadcast anyway"},
        {"simplify-cast", TN_CAST, simplify_cast,
         "A Cast to the same type, through a wider one, or to another tensor's"},
        {0},
    },
};
