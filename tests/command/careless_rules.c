/* Rules that are wrong only on inputs that real data seldom has, or in a way that no window shows.
 * Each is right on its graph in careless_rules.tn. faults.sh has them found out. */
#include <math.h>
#include <string.h>

#include <tenon/tenon.h>

static bool is_scalar(const tn_value *value, double low, double high)
{
    const tn_tensor *tensor = tn_value_constant(value);
    return tensor && tn_tensor_shape(tensor).rank == 0 && tn_tensor_real(tensor, 0) >= low &&
           tn_tensor_real(tensor, 0) <= high;
}

static tn_match replace_with(tn_rewrite *rw, tn_node *node, tn_kind kind, const tn_node *reader)
{
    return tn_replace(rw, node,
                      tn_make(rw, kind, TN_INPUTS(tn_input(reader, 0), tn_input(reader, 1))));
}

static tn_match with_operand(tn_rewrite *rw, tn_node *node, int index, tn_value *operand)
{
    tn_node *clone = tn_clone(rw, node);
    tn_set_input(rw, clone, index, operand);
    return tn_replace(rw, node, tn_output(clone, 0));
}

static tn_match times_zero(tn_rewrite *rw, tn_node *mul)
{
    if (!is_scalar(tn_input(mul, 1), 0, 0))
        return TN_NO_MATCH;
    tn_value *dims = tn_make_op(rw, "Shape", NULL, TN_INPUTS(tn_input(mul, 0)));
    return tn_replace(rw, mul, tn_make_op(rw, "Expand", NULL, TN_INPUTS(tn_input(mul, 1), dims)));
}

static tn_match negate_comparison(tn_rewrite *rw, tn_node *negation)
{
    const tn_node *greater = tn_producer(negation, 0, TN_GREATER);
    return greater ? replace_with(rw, negation, TN_LESS_EQUAL, greater) : TN_NO_MATCH;
}

static tn_match compare_strictly(tn_rewrite *rw, tn_node *comparison)
{
    return is_scalar(tn_input(comparison, 1), -100, 100)
               ? replace_with(rw, comparison, TN_GREATER, comparison)
               : TN_NO_MATCH;
}

static tn_match drop_far_bound(tn_rewrite *rw, tn_node *clip)
{
    if (!is_scalar(tn_input(clip, 1), 0, 0) || !is_scalar(tn_input(clip, 2), 20, INFINITY))
        return TN_NO_MATCH;
    return tn_replace(rw, clip, tn_make(rw, TN_RELU, TN_INPUTS(tn_input(clip, 0))));
}

static tn_match skip_cast_in_family(tn_rewrite *rw, tn_node *cast)
{
    const tn_node *first = tn_producer(cast, 0, TN_CAST);
    tn_dtype outer = tn_value_dtype(tn_output(cast, 0)), inner = tn_value_dtype(tn_input(cast, 0));
    bool are_floats = outer == TN_FLOAT32 && (inner == TN_FLOAT64 || inner == TN_FLOAT16),
         are_integers =
             (outer == TN_INT32 || outer == TN_INT64) && (inner == TN_INT32 || inner == TN_INT64);
    if (!first || tn_value_dtype(tn_input(first, 0)) != outer || !(are_floats || are_integers))
        return TN_NO_MATCH;
    return tn_replace(rw, cast, tn_input(first, 0));
}

static tn_match squeeze_all(tn_rewrite *rw, tn_node *squeeze)
{
    tn_shape result = tn_value_shape(tn_output(squeeze, 0));
    for (int i = 0; i < result.rank; i++)
        if (result.dims[i] == 1)
            return TN_NO_MATCH;
    if (!tn_input(squeeze, 1))
        return TN_NO_MATCH;
    return tn_replace(rw, squeeze,
                      tn_make_op(rw, "Squeeze", NULL, TN_INPUTS(tn_input(squeeze, 0))));
}

static tn_match drop_small_epsilon(tn_rewrite *rw, tn_node *norm)
{
    float epsilon = 0;
    if (!tn_has_attr(norm, "epsilon") || tn_get_float(norm, "epsilon", &epsilon) != TN_OK ||
        epsilon == 1e-30F || epsilon > 1e-4F)
        return TN_NO_MATCH;
    tn_node *clone = tn_clone(rw, norm);
    tn_node_parse_attr(clone, "epsilon", "float", "1e-30");
    return tn_replace(rw, norm, tn_output(clone, 0));
}

static tn_match spell_out_softmax(tn_rewrite *rw, tn_node *softmax)
{
    if (tn_value_shape(tn_input(softmax, 0)).rank != 1)
        return TN_NO_MATCH;
    tn_value *powers = tn_make(rw, TN_EXP, TN_INPUTS(tn_input(softmax, 0)));
    tn_value *sum = tn_make_op(rw, "ReduceSum", NULL, TN_INPUTS(powers));
    return tn_replace(rw, softmax, tn_make(rw, TN_DIV, TN_INPUTS(powers, sum)));
}

static tn_match skip_rising_function(tn_rewrite *rw, tn_node *arg_max)
{
    const tn_node *function = tn_value_node(tn_input(arg_max, 0));
    return tn_is(function, TN_SOFTSIGN) || tn_is(function, TN_RELU)
               ? with_operand(rw, arg_max, 0, tn_input(function, 0))
               : TN_NO_MATCH;
}

static tn_match swap_pool_and_relu(tn_rewrite *rw, tn_node *pool)
{
    const tn_node *relu = tn_producer(pool, 0, TN_RELU);
    if (!relu || tn_output_count(pool) != 1)
        return TN_NO_MATCH;
    tn_node *early = tn_clone(rw, pool);
    tn_set_input(rw, early, 0, tn_input(relu, 0));
    return tn_replace(rw, pool, tn_make(rw, TN_RELU, TN_INPUTS(tn_output(early, 0))));
}

static tn_match trust_default(tn_rewrite *rw, tn_node *add)
{
    const tn_node *source = tn_value_node(tn_input(add, 1));
    bool passes_on = tn_is(source, TN_IDENTITY) || tn_is(source, TN_INPUT);
    return passes_on && tn_input(source, 0) ? with_operand(rw, add, 1, tn_input(source, 0))
                                            : TN_NO_MATCH;
}

static tn_match share_like_operands(tn_rewrite *rw, tn_node *sub)
{
    const tn_node *a = tn_value_node(tn_input(sub, 0)), *b = tn_value_node(tn_input(sub, 1));
    if (a == b || strcmp(tn_node_op(a), tn_node_op(b)) != 0 || tn_input_count(a) != 1 ||
        tn_input_count(b) != 1 || tn_input(a, 0) != tn_input(b, 0))
        return TN_NO_MATCH;
    return tn_replace(rw, (tn_node *)b, tn_input(sub, 0));
}

static const tn_rule rules[] = {
    {"times-zero", TN_MUL, times_zero},
    {"negate-comparison", TN_NOT, negate_comparison},
    {"compare-strictly", TN_GREATER_EQUAL, compare_strictly},
    {"drop-far-bound", TN_CLIP, drop_far_bound},
    {"skip-cast-in-family", TN_CAST, skip_cast_in_family},
    {"squeeze-all", TN_SQUEEZE, squeeze_all},
    {"drop-small-epsilon", TN_LAYER_NORM, drop_small_epsilon},
    {"spell-out-softmax", TN_SOFTMAX, spell_out_softmax},
    {"skip-rising-function", TN_ARG_MAX, skip_rising_function},
    {"swap-pool-and-relu", TN_POOL, swap_pool_and_relu},
    {"trust-default", TN_ADD, trust_default},
    {"share-like-operands", TN_SUB, share_like_operands},
    {0},
};

static const tn_pass_spec pass = {"careless", "Rules that forget rare inputs", rules};

static tn_status register_all(tn_context *context)
{
    return tn_register_pass(context, &pass);
}

TN_PLUGIN(register_all);
