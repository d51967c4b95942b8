/* Identities of elementwise nodes. Those that fail for NaN, Inf or overflow wait for an option. */
#include "passes/library/arithmetic.h"

bool tn_may_be_unsafe(tn_rewrite *rw)
{
    if (!tn_option(rw, "unsafe"))
        tn_decline(rw,
                   "it changes results for NaN, Inf or overflow, so it needs arithmetic=unsafe");
    return tn_option(rw, "unsafe");
}

static const struct {
    double element;
    tn_kind kind;
    bool either_side;
} neutrals[] = {
    {0, TN_ADD, true}, {1, TN_MUL, true},    {1, TN_AND, true},     {0, TN_OR, true},
    {0, TN_XOR, true}, {0, TN_BIT_OR, true}, {0, TN_BIT_XOR, true}, {0, TN_SUB},
    {1, TN_DIV},       {1, TN_POW},          {0, TN_BIAS_ADD},
};

static bool cannot_widen(const tn_node *node, const tn_value *x, const tn_value *other)
{
    return other->desc.shape.rank == 0 || tn_shape_equal(x->desc.shape, tn_output_shape(node));
}

/* -0 + 0 is 0, and a quotient makes the sign of a zero that of an infinity. */
static bool clears_sign_of_divisor(const tn_node *node)
{
    const tn_value *sum = tn_output(node, 0);
    if (node->kind != TN_ADD || !tn_dtype_in(tn_value_dtype(sum), TN_FLOATS))
        return false;
    int seen = 0;
    for (const tn_use *use = sum->uses; use && seen++ < TN_MOST_SIBLINGS; use = use->next) {
        tn_kind kind = use->user->kind;
        if (kind == TN_RECIPROCAL || kind == TN_RSQRT || kind == TN_ATAN2 ||
            (kind == TN_DIV && tn_input(use->user, 1) == sum))
            return true;
    }
    return false;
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
            if (clears_sign_of_divisor(node))
                return tn_decline(rw, "it turns a divisor of -0 into 0");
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

static tn_match select_without_not(tn_rewrite *rw, tn_node *select)
{
    const tn_node *negation = tn_made_only_for(tn_input(select, 0), TN_NOT);
    if (!negation || !select->understood)
        return TN_NO_MATCH;
    return tn_replace(
        rw, select,
        tn_rebuild(rw, select,
                   TN_INPUTS(tn_input(negation, 0), tn_input(select, 2), tn_input(select, 1))));
}

/* outer(inner(x)) is `result` on the operands of inner; TN_IDENTITY is the first of them. */
static const struct {
    tn_kind outer, inner, result;
    tn_dtype_set dtypes;
    bool is_unsafe;
} compositions[] = {
    {TN_NEG, TN_NEG, TN_IDENTITY, TN_NUMBERS},
    {TN_NOT, TN_NOT, TN_IDENTITY, TN_NUMBERS},
    {TN_BIT_NOT, TN_BIT_NOT, TN_IDENTITY, TN_NUMBERS},
    {TN_CONJUGATE, TN_CONJUGATE, TN_IDENTITY, TN_NUMBERS},
    {TN_CEIL, TN_CEIL, TN_CEIL, TN_REALS},
    {TN_ROUND, TN_ROUND, TN_ROUND, TN_REALS},
    {TN_SIGN, TN_SIGN, TN_SIGN, TN_REALS},
    {TN_ABS, TN_RELU, TN_RELU, TN_REALS},
    {TN_RELU, TN_ABS, TN_ABS, TN_FLOATS},
    {TN_RELU, TN_SIGMOID, TN_SIGMOID, TN_FLOATS},
    {TN_COS, TN_NEG, TN_COS, TN_FLOATS},
    {TN_ABS, TN_ABS, TN_ABS, TN_REALS},
    {TN_ABS, TN_NEG, TN_ABS, TN_FLOATS | TN_SIGNED},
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
    {TN_NOT, TN_LESS, TN_GREATER_EQUAL, TN_FLOATS, true},
    {TN_NOT, TN_GREATER, TN_LESS_EQUAL, TN_FLOATS, true},
    {TN_NOT, TN_LESS_EQUAL, TN_GREATER, TN_FLOATS, true},
    {TN_NOT, TN_GREATER_EQUAL, TN_LESS, TN_FLOATS, true},
    {TN_RECIPROCAL, TN_RECIPROCAL, TN_IDENTITY, TN_FLOATS, true},
    {TN_LOG, TN_EXP, TN_IDENTITY, TN_FLOATS, true},
    {TN_EXP, TN_LOG, TN_IDENTITY, TN_FLOATS, true},
    {TN_SQUARE, TN_SQRT, TN_IDENTITY, TN_FLOATS, true},
    {TN_SQRT, TN_SQUARE, TN_ABS, TN_FLOATS, true},
    {TN_LOG1P, TN_EXP, TN_SOFTPLUS, TN_FLOATS, true},
};

static tn_match compose(tn_rewrite *rw, tn_node *outer)
{
    const tn_node *inner = tn_input(outer, 0)->node;
    for (int i = 0; inner->understood && inner->inputs.count <= 2 && i < TN_COUNT(compositions);
         i++) {
        if (compositions[i].outer != outer->kind || compositions[i].inner != inner->kind ||
            !tn_dtype_in(tn_value_dtype(tn_input(inner, 0)), compositions[i].dtypes))
            continue;
        if (compositions[i].is_unsafe && !tn_may_be_unsafe(rw))
            return TN_NO_MATCH;
        tn_value *operands[] = {tn_input(inner, 0), tn_input(inner, 1)};
        if (compositions[i].result == TN_IDENTITY)
            return tn_bypass(rw, outer, operands[0]);
        if (compositions[i].result == inner->kind)
            return tn_replace(rw, outer, tn_input(outer, 0));
        if (compositions[i].result == TN_RSQRT && !tn_may_round_otherwise(rw, outer))
            return TN_NO_MATCH;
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
            if (inner && inner->kind == TN_RECIPROCAL && !tn_may_round_otherwise(rw, node))
                return TN_NO_MATCH;
            if (inner)
                return tn_replace(rw, node,
                                  tn_make(rw, absorptions[i].result,
                                          TN_INPUTS(tn_input(node, !side), tn_input(inner, 0))));
        }
    }
    return TN_NO_MATCH;
}

/* A binary node with that number is a function of its other operand. */
static const struct {
    tn_kind kind;
    int side; /* Of the number. */
    double number;
    tn_kind function;
    bool is_unsafe;
} named_functions[] = {
    {TN_POW, 1, 2, TN_SQUARE},
    {TN_POW, 1, -1, TN_RECIPROCAL},
    {TN_DIV, 0, 1, TN_RECIPROCAL},
    /* A power of a half is no square root: they differ at -Inf. */
    {TN_POW, 1, 0.5, TN_SQRT, true},
    {TN_POW, 1, -0.5, TN_RSQRT, true},
};

/* TensorFlow's Reciprocal is an estimate, which gives 0.99999994 for 1. So one is made only to be
 * merged: 1 / sqrt(x) -> Rsqrt(x), or a * (1 / x) -> a / x. */
static bool reciprocal_merges(const tn_node *node, const tn_value *x)
{
    const tn_value *result = tn_output(node, 0);
    return (x->node->kind == TN_SQRT && x->use_count == 1) ||
           (result->use_count == 1 && result->uses->user->kind == TN_MUL);
}

static tn_match name_function(tn_rewrite *rw, tn_node *node)
{
    for (int i = 0; i < TN_COUNT(named_functions); i++) {
        if (named_functions[i].kind != node->kind || !tn_is_binary(node))
            continue;
        int side = named_functions[i].side;
        tn_value *x = tn_input(node, !side);
        if (!tn_dtype_in(tn_value_dtype(x), TN_FLOATS) ||
            !tn_is_all(tn_input(node, side), named_functions[i].number) ||
            !cannot_widen(node, x, tn_input(node, side)))
            continue;
        if (named_functions[i].function == TN_RECIPROCAL &&
            (!tn_may_round_otherwise(rw, node) || !reciprocal_merges(node, x)))
            return TN_NO_MATCH;
        if (named_functions[i].is_unsafe && !tn_may_be_unsafe(rw))
            return TN_NO_MATCH;
        tn_value *result = tn_make(rw, named_functions[i].function, &x, 1);
        return result ? tn_replace(rw, node, result) : TN_NO_MATCH;
    }
    return TN_NO_MATCH;
}

static tn_match simplify_twins(tn_rewrite *rw, tn_node *node)
{
    tn_value *x = tn_input(node, 0);
    if (!tn_is_binary(node) || tn_input(node, 1) != x)
        return TN_NO_MATCH;
    if (node->kind == TN_AND || node->kind == TN_OR || node->kind == TN_MAXIMUM ||
        node->kind == TN_MINIMUM || node->kind == TN_BIT_AND || node->kind == TN_BIT_OR)
        return tn_bypass(rw, node, x);
    bool squares = node->kind == TN_MUL && tn_dtype_in(tn_value_dtype(x), TN_FLOATS);
    tn_value *square = squares ? tn_make(rw, TN_SQUARE, &x, 1) : NULL;
    return square ? tn_replace(rw, node, square) : TN_NO_MATCH;
}

/* The x of x + number, for floats. */
static tn_value *shifted_by(const tn_node *node, double number)
{
    double found = 0;
    tn_value *x =
        node->kind == TN_ADD || node->kind == TN_SUB ? tn_beside_number(node, &found) : NULL;
    return x && (node->kind == TN_SUB ? -found : found) == number &&
                   tn_dtype_in(tn_value_dtype(x), TN_FLOATS)
               ? x
               : NULL;
}

static tn_match simplify_log(tn_rewrite *rw, tn_node *log)
{
    const tn_node *inner = tn_made_only_for(tn_input(log, 0), tn_input(log, 0)->node->kind);
    tn_value *x = inner ? shifted_by(inner, 1) : NULL, *result = NULL;
    if (x && tn_made_only_for(x, TN_EXP) && tn_may_be_unsafe(rw)) {
        result = tn_make(rw, TN_SOFTPLUS, TN_INPUTS(tn_input(x->node, 0)));
    } else if (x) {
        result = tn_make(rw, TN_LOG1P, &x, 1);
    } else if (inner && inner->kind == TN_SOFTMAX) {
        tn_softmax_params p = *(const tn_softmax_params *)inner->params;
        bool is_plain = !p.log && (!p.flattens || p.axis == tn_output_shape(inner).rank - 1);
        p.log = true;
        if (is_plain && tn_may_be_unsafe(rw))
            result = tn_build(&rw->builder, TN_SOFTMAX, &p, TN_INPUTS(tn_input(inner, 0)));
    }
    return result ? tn_replace(rw, log, result) : TN_NO_MATCH;
}

static tn_match name_expm1(tn_rewrite *rw, tn_node *node)
{
    const tn_node *exp = tn_made_only_for(shifted_by(node, -1), TN_EXP);
    tn_value *result = exp ? tn_make(rw, TN_EXPM1, TN_INPUTS(tn_input(exp, 0))) : NULL;
    return result ? tn_replace(rw, node, result) : TN_NO_MATCH;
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

/* One between types of different sizes adds or drops an axis, which the next may not undo. */
static tn_match simplify_bitcast(tn_rewrite *rw, tn_node *cast)
{
    const tn_node *inner = tn_made_by(tn_input(cast, 0), TN_BITCAST);
    tn_value *x = tn_input(inner ? inner : cast, 0);
    if (!cast->understood || !tn_value_dtype(x))
        return TN_NO_MATCH;
    if (tn_value_dtype(x) == tn_value_dtype(tn_output(cast, 0)) &&
        tn_shape_equal(x->desc.shape, tn_output_shape(cast)))
        return tn_bypass(rw, cast, x);
    return inner && tn_dtype_size(tn_value_dtype(x)) ==
                        tn_dtype_size(tn_value_dtype(tn_input(cast, 0)))
               ? tn_replace(rw, cast, tn_rebuild_with(rw, cast, 0, x))
               : TN_NO_MATCH;
}

const tn_pass_spec tn_arithmetic_pass = {
    "arithmetic",
    "Simplifies elementwise nodes in ways that hold for every input",
    (const tn_rule[]){
        {"drop-neutral", TN_ANY_KIND, drop_neutral, "x + 0, x * 1, x and true, and the like"},
        {"decide-select", TN_SELECT, decide_select, "A choice that is the same everywhere"},
        {"compose", TN_UNARY, compose, "Two functions that are one or none, such as -(-x)"},
        {"absorb-inverse", TN_BINARY, absorb_inverse, "a + -b, a - -b and a * (1 / b)"},
        {"name-power", TN_BINARY, name_function, "x ^ 2 and 1 / sqrt(x), where each has an op"},
        {"simplify-twins", TN_BINARY, simplify_twins, "x * x, x and x, max(x, x) and the like"},
        {"simplify-log", TN_LOG, simplify_log, "log(1 + x), where it has an op"},
        {"name-expm1", TN_BINARY, name_expm1, "exp(x) - 1, where it has an op"},
        {"select-without-not", TN_SELECT, select_without_not, "A choice by a negated condition"},
        {"regroup-constants", TN_BINARY, tn_regroup_constants,
         "(x + a) - b and the like, for integers and for whole tables of floats"},
        {"take-out-factor", TN_BINARY, tn_take_out_factor, "x * a + x * b, for integers"},
        {"settle-result", TN_BINARY, tn_settle_result,
         "x * 0 and x - x for integers, x or true, and the like"},
        {"drop-expand", TN_ANY_KIND, tn_drop_expand, "An operand that would be broadcast anyway"},
        {"expand-later", TN_ANY_KIND, tn_expand_later,
         "A function of what is broadcast is computed before that"},
        {"negate-smaller", TN_MUL, tn_negate_smaller,
         "A Neg on a part of a Concat moves to the smaller tensor that multiplies it"},
        {"simplify-bitcast", TN_BITCAST, simplify_bitcast,
         "A Bitcast to the same type, or after another"},
        {"simplify-cast", TN_CAST, simplify_cast,
         "A Cast to the same type, through a wider one, or to another tensor's"},
        {0},
    },
    .options =
        (const tn_option_spec[]){
            {"unsafe",
             "Also what fails for NaN, Inf or overflow, such as x * 0, x - x and log(exp(x))"},
            {0},
        },
};
