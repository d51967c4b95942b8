#include <tenon/tenon.h>

/* Max(x, 0) equals Relu(x). */
static tn_match max_to_relu(tn_rewrite *rw, tn_node *max)
{
    const tn_tensor *bound = tn_value_constant(tn_input(max, 1));
    if (tn_input_count(max) != 2 || !bound || tn_tensor_dtype(bound) != TN_FLOAT32)
        return TN_NO_MATCH;
    if (tn_tensor_shape(bound).rank != 0)
        return tn_decline(rw, "the bound is not a scalar");
    if (tn_tensor_real(bound, 0) != 0)
        return tn_decline(rw, "the bound is %g, not 0", tn_tensor_real(bound, 0));

    return tn_replace(rw, max, tn_make(rw, TN_RELU, TN_INPUTS(tn_input(max, 0))));
}

static const tn_rule rules[] = {
    {"max-with-zero", TN_MAXIMUM, max_to_relu, "Max(x, 0) is Relu(x)"},
    {0},
};

static const tn_pass_spec pass = {"max-to-relu", "Writes a maximum with zero as a Relu", rules};

static tn_status register_all(tn_context *context)
{
    return tn_register_pass(context, &pass);
}

TN_PLUGIN(register_all);
