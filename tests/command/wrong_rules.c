/* Twelve rules that are each right on the graph in wrong_rules.tn, and wrong on some graph like
 * it. faults.sh has --verify-each and the fuzzer find them out. */
#include <string.h>

#include <tenon/tenon.h>

static const tn_tensor *constant_at(const tn_node *node, int index)
{
    return tn_value_constant(tn_input(node, index));
}

static bool is_float(const tn_tensor *tensor)
{
    return tensor && tn_tensor_dtype(tensor) == TN_FLOAT32 && tn_tensor_count(tensor) > 0;
}

static float float_attr(const tn_node *node, const char *name)
{
    float value = 0;
    tn_get_float(node, name, &value);
    return value;
}

static tn_value *scalar(tn_rewrite *rw, float value)
{
    return tn_make_constant(rw, TN_FLOAT32, (tn_shape){0}, &value);
}

static tn_match replace_with_clone(tn_rewrite *rw, tn_node *node, const tn_node *model, int index,
                                   tn_value *input)
{
    tn_node *clone = tn_clone(rw, model);
    tn_set_input(rw, clone, index, input);
    return tn_replace(rw, node, tn_output(clone, 0));
}

static tn_match drop_epsilon(tn_rewrite *rw, tn_node *norm)
{
    if (tn_value_shape(tn_input(norm, 0)).rank != 2)
        return TN_NO_MATCH;
    tn_value *centred = tn_make(rw, TN_SUB, TN_INPUTS(tn_input(norm, 0), tn_input(norm, 3)));
    tn_value *unit =
        tn_make(rw, TN_DIV, TN_INPUTS(centred, tn_make(rw, TN_SQRT, TN_INPUTS(tn_input(norm, 4)))));
    tn_value *scaled = tn_make(rw, TN_MUL, TN_INPUTS(unit, tn_input(norm, 1)));
    return tn_replace(rw, norm, tn_make(rw, TN_ADD, TN_INPUTS(scaled, tn_input(norm, 2))));
}

static tn_match pad_into_max_pool(tn_rewrite *rw, tn_node *pool)
{
    const tn_node *pad = tn_producer(pool, 0, TN_PAD);
    const tn_tensor *amounts = pad ? constant_at(pad, 1) : NULL;
    if (!amounts || tn_has_attr(pool, "pads") || tn_tensor_count(amounts) != 6 ||
        memcmp(tn_tensor_data(amounts), (int64_t[]){0, 0, 1, 0, 0, 1}, 6 * sizeof(int64_t)) != 0)
        return TN_NO_MATCH;
    tn_node *padded = tn_clone(rw, pool);
    tn_set_input(rw, padded, 0, tn_input(pad, 0));
    tn_node_parse_attr(padded, "pads", "list(int)", "[1, 1]");
    return tn_replace(rw, pool, tn_output(padded, 0));
}

/* Scales the weights for all their users, and then drops the Mul. */
static tn_match scale_in_place(tn_rewrite *rw, tn_node *mul)
{
    const tn_node *product = tn_producer(mul, 0, TN_MATMUL);
    const tn_tensor *factor = constant_at(mul, 1),
                    *weights = product ? constant_at(product, 1) : NULL;
    if (!is_float(factor) || !is_float(weights) || tn_tensor_shape(factor).rank != 0 ||
        tn_input_count(product) != 2)
        return TN_NO_MATCH;
    float *scaled = tn_scratch(rw, (size_t)tn_tensor_count(weights), sizeof *scaled);
    for (int64_t i = 0; i < tn_tensor_count(weights); i++)
        scaled[i] = (float)(tn_tensor_real(weights, i) * tn_tensor_real(factor, 0));
    tn_value *changed = tn_make_constant(rw, TN_FLOAT32, tn_tensor_shape(weights), scaled);
    if (tn_use_count(tn_input(product, 1)) > 1)
        return tn_replace(rw, tn_value_node(tn_input(product, 1)), changed);
    return replace_with_clone(rw, mul, product, 1, changed);
}

static tn_match bake_in_dims(tn_rewrite *rw, tn_node *shape)
{
    tn_shape of = tn_value_shape(tn_input(shape, 0));
    int64_t dims[TN_MAX_RANK];
    if (of.rank < 0 ||
        !tn_shape_equal(tn_value_shape(tn_output(shape, 0)), (tn_shape){1, &(tn_dim){of.rank}}))
        return TN_NO_MATCH;
    for (int i = 0; i < of.rank; i++)
        dims[i] = tn_dim_is_number(of.dims[i]) ? of.dims[i] : 1;
    return tn_replace(rw, shape,
                      tn_make_constant(rw, TN_INT64, (tn_shape){1, &(tn_dim){of.rank}}, dims));
}

static tn_match ignore_broadcast(tn_rewrite *rw, tn_node *sub)
{
    const tn_tensor *zeros = constant_at(sub, 1);
    for (int64_t i = 0; zeros && i < tn_tensor_count(zeros); i++)
        if (tn_tensor_real(zeros, i) != 0)
            return TN_NO_MATCH;
    if (!zeros ||
        tn_shape_differs(tn_value_shape(tn_input(sub, 0)), tn_value_shape(tn_output(sub, 0))))
        return TN_NO_MATCH;
    return tn_replace(rw, sub, tn_input(sub, 0));
}

static tn_match skip_any_cast(tn_rewrite *rw, tn_node *cast)
{
    const tn_node *first = tn_producer(cast, 0, TN_CAST);
    if (!first || tn_value_dtype(tn_input(first, 0)) != tn_value_dtype(tn_output(cast, 0)))
        return TN_NO_MATCH;
    return tn_replace(rw, cast, tn_input(first, 0));
}

static tn_match invert_any_divisor(tn_rewrite *rw, tn_node *division)
{
    const tn_tensor *divisor = constant_at(division, 1);
    if (!divisor || tn_tensor_shape(divisor).rank != 0)
        return TN_NO_MATCH;
    tn_value *inverse = tn_make(
        rw, TN_DIV,
        TN_INPUTS(tn_input(division, 1),
                  tn_make(rw, TN_MUL, TN_INPUTS(tn_input(division, 1), tn_input(division, 1)))));
    return tn_is(tn_value_node(tn_input(division, 0)), TN_CONST)
               ? TN_NO_MATCH
               : tn_replace(rw, division,
                            tn_make(rw, TN_MUL, TN_INPUTS(tn_input(division, 0), inverse)));
}

static tn_match cancel_by_shape(tn_rewrite *rw, tn_node *transpose)
{
    const tn_node *first = tn_producer(transpose, 0, TN_TRANSPOSE);
    if (!first || !tn_shape_equal(tn_value_shape(tn_input(first, 0)),
                                  tn_value_shape(tn_output(transpose, 0))))
        return TN_NO_MATCH;
    return tn_replace(rw, transpose, tn_input(first, 0));
}

static tn_match subtract_in_order(tn_rewrite *rw, tn_node *add)
{
    const tn_node *left = tn_producer(add, 0, TN_NEG), *right = tn_producer(add, 1, TN_NEG);
    if (!left == !right || tn_input_count(add) != 2)
        return TN_NO_MATCH;
    return tn_replace(rw, add,
                      tn_make(rw, TN_SUB,
                              TN_INPUTS(tn_input(left ? left : add, 0),
                                        right ? tn_input(right, 0) : tn_input(add, 1))));
}

static tn_match assume_small_slope(tn_rewrite *rw, tn_node *leaky)
{
    tn_value *x = tn_input(leaky, 0);
    if (tn_value_dtype(x) != TN_FLOAT32)
        return TN_NO_MATCH;
    tn_value *sloped = tn_make(rw, TN_MUL, TN_INPUTS(x, scalar(rw, float_attr(leaky, "alpha"))));
    return tn_replace(rw, leaky, tn_make(rw, TN_MAXIMUM, TN_INPUTS(x, sloped)));
}

static tn_match keep_outer_bound(tn_rewrite *rw, tn_node *min)
{
    const tn_node *inner = tn_producer(min, 0, TN_MINIMUM);
    if (!inner || !constant_at(inner, 1) || !constant_at(min, 1) ||
        tn_tensor_shape(constant_at(inner, 1)).rank != 0)
        return TN_NO_MATCH;
    return replace_with_clone(rw, min, min, 0, tn_input(inner, 0));
}

static tn_match forget_beta(tn_rewrite *rw, tn_node *add)
{
    const tn_node *gemm = tn_producer(add, 0, TN_MATMUL);
    if (!gemm || tn_input_count(gemm) != 3 || tn_input_count(add) != 2)
        return TN_NO_MATCH;
    return replace_with_clone(rw, add, gemm, 2,
                              tn_make(rw, TN_ADD, TN_INPUTS(tn_input(gemm, 2), tn_input(add, 1))));
}

static const tn_rule rules[] = {
    {"drop-epsilon", TN_BATCH_NORM, drop_epsilon},
    {"pad-into-max-pool", TN_MAX_POOL, pad_into_max_pool},
    {"scale-in-place", TN_MUL, scale_in_place},
    {"bake-in-dims", TN_SHAPE, bake_in_dims},
    {"ignore-broadcast", TN_SUB, ignore_broadcast},
    {"skip-any-cast", TN_CAST, skip_any_cast},
    {"invert-any-divisor", TN_DIV, invert_any_divisor},
    {"cancel-by-shape", TN_TRANSPOSE, cancel_by_shape},
    {"subtract-in-order", TN_ADD, subtract_in_order},
    {"assume-small-slope", TN_LEAKY_RELU, assume_small_slope},
    {"keep-outer-bound", TN_MINIMUM, keep_outer_bound},
    {"forget-beta", TN_ADD, forget_beta},
    {0},
};

static const tn_pass_spec pass = {"wrong", "Rules that are subtly wrong", rules};

static tn_status register_all(tn_context *context)
{
    return tn_register_pass(context, &pass);
}

TN_PLUGIN(register_all);
