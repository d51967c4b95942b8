/* Fused products and activations, quantisers and generators, spelled out. */
#include <math.h>

#include "graph/params/attention.h"
#include "graph/params/quantised.h"
#include "passes/library/lowering/lowering.h"

/* Where the opset has no such op, the runtime's own stands in until it is spelled out too. */
static tn_value *activate(tn_rewrite *rw, const tn_unary_params *f, tn_value *x)
{
    if (!x || !f->kind)
        return x;
    tn_value *y = tn_build(&rw->builder, f->kind, f, &x, 1);
    y = y ? y : tn_build_fused(&rw->builder, TN_TARGET_ONNXRUNTIME, f->kind, f, &x, 1);
    return y ? y : tn_give_up(rw, "the file's version has no op for its activation");
}

static tn_value *multiply(tn_rewrite *rw, const tn_node *node)
{
    const tn_matmul_params *p = node->params;
    tn_value *x[2] = {tn_input(node, 0), tn_input(node, 1)};
    for (int i = 0; i < TN_COUNT(x); i++)
        if ((i ? p->transpose_b : p->transpose_a) && tn_rank_of(x[i]) != 1)
            x[i] = tn_emit_swap(rw, x[i], tn_rank_of(x[i]) - 2, tn_rank_of(x[i]) - 1);
    tn_value *y = tn_emit_with(rw, TN_MUL, tn_emit_matmul(rw, x[0], x[1]), p->alpha);
    return p->beta == 0 ? y
                        : tn_emit_optional(rw, TN_ADD, y,
                                           tn_emit_with(rw, TN_MUL, tn_input(node, 2), p->beta));
}

/* A fourth operand of ONNX Runtime's convolution is added to its result. */
static tn_value *convolve(tn_rewrite *rw, const tn_node *node)
{
    tn_conv_params p = *(const tn_conv_params *)node->params;
    p.epilogue = (tn_epilogue){0};
    tn_value *y = tn_build(&rw->builder, TN_CONV, &p,
                           TN_INPUTS(tn_input(node, 0), tn_input(node, 1), tn_input(node, 2)));
    return tn_emit_optional(rw, TN_ADD, y, tn_input(node, 3));
}

tn_match tn_lower_product(tn_rewrite *rw, tn_node *node)
{
    if (tn_streq(node->op_name, "MatMul") || tn_streq(node->op_name, "Conv"))
        return TN_NO_MATCH;
    if (!node->params)
        return tn_decline_unresolved(rw);
    if (node->kind == TN_CONV)
        return tn_replace(rw, node,
                          activate(rw, &((const tn_conv_params *)node->params)->epilogue.activation,
                                   convolve(rw, node)));
    return tn_replace(rw, node,
                      activate(rw, &((const tn_matmul_params *)node->params)->epilogue.activation,
                               multiply(rw, node)));
}

/* The steps before the input are the past, or zeros. As many of the last are the next past. */
tn_match tn_lower_causal_conv(tn_rewrite *rw, tn_node *node)
{
    const tn_causal_conv_params *p = node->params;
    tn_value *x = tn_input(node, 0), *filter = tn_input(node, 1), *past = tn_input(node, 3);
    if (!p || !tn_shape_is_concrete(filter->desc.shape))
        return tn_decline_unresolved(rw);
    tn_dim taps = filter->desc.shape.dims[2], kept = (taps - 1) * p->dilation;
    tn_value *shape = tn_emit_concat(
        rw, 0,
        TN_INPUTS(tn_emit_sizes(rw, x, TN_LIST_OF(0, 1)), tn_emit_list(rw, TN_LIST_OF(kept))));
    x = tn_emit_concat(
        rw, 2, TN_INPUTS(past ? past : tn_emit_expand(rw, tn_emit_scalar(rw, x, 0), shape), x));
    tn_conv_params conv = {{1, .axes = {{taps, 1, p->dilation}}},
                           .groups = filter->desc.shape.dims[0]};
    tn_value *y = tn_build(&rw->builder, TN_CONV, &conv, TN_INPUTS(x, filter, tn_input(node, 2)));
    return tn_replace_first(rw, node,
                            TN_INPUTS(activate(rw, &p->activation, y),
                                      tn_emit_slice(rw, x, 2, -kept, kept ? INT64_MAX : 0, 1)));
}

tn_match tn_lower_fused_activation(tn_rewrite *rw, tn_node *node)
{
    tn_value *a = tn_input(node, 0), *b = tn_input(node, 1);
    if (!node->params)
        return tn_decline_unresolved(rw);
    return tn_replace(rw, node,
                      node->kind == TN_GATED_ACTIVATION
                          ? tn_emit_binary(rw, TN_MUL, activate(rw, node->params, a), b)
                          : activate(rw, node->params, tn_emit_binary(rw, TN_ADD, a, b)));
}

tn_match tn_lower_variadic(tn_rewrite *rw, tn_node *node)
{
    bool averages = node->kind == TN_AVERAGE, adds = averages || node->kind == TN_ADD;
    if (!node->op->inputs.at[0].variadic || (!adds && node->inputs.count == 2))
        return TN_NO_MATCH;
    tn_value *y = tn_input(node, 0);
    for (int i = 1; i < node->inputs.count; i++)
        y = tn_emit_binary(rw, adds ? TN_ADD : node->kind, y, tn_input(node, i));
    return tn_replace(rw, node, tn_emit_with(rw, TN_DIV, y, averages ? node->inputs.count : 1));
}

tn_match tn_lower_cast_like(tn_rewrite *rw, tn_node *node)
{
    const tn_value *like = tn_input(node, 1);
    if (!like)
        return TN_NO_MATCH;
    if (!tn_value_dtype(like))
        return tn_decline(rw, "the dtype that it casts to is not known");
    tn_node *cast = tn_build_start(&rw->builder, "Cast", "", TN_INPUTS(tn_input(node, 0)));
    tn_put_int(cast, "to", tn_dtype_code(TN_ONNX, tn_value_dtype(like)));
    for (int i = 0; i < node->attrs.count; i++)
        tn_put_attr(cast, node->attrs.at[i]);
    return tn_replace(rw, node, tn_build_end(&rw->builder, cast, 1));
}

tn_match tn_lower_image_scaler(tn_rewrite *rw, tn_node *node)
{
    const tn_scale_channels_params *p = node->params;
    if (!p)
        return tn_decline_unresolved(rw);
    tn_value *x = tn_input(node, 0),
             *offsets = tn_make_constant(rw, TN_FLOAT32, TN_SHAPE_OF(p->channels), p->offsets);
    return tn_replace(rw, node,
                      tn_emit_optional(rw, TN_ADD, tn_emit_with(rw, TN_MUL, x, p->scale),
                                       tn_emit_along(rw, offsets, 1, tn_rank_of(x))));
}

/* A scale or a zero point, so that it broadcasts against the input. */
static tn_value *spread(tn_rewrite *rw, const tn_node *node, int index, tn_dtype dtype)
{
    const tn_quantise_params *p = node->params;
    tn_value *x = tn_input(node, 0), *given = tn_input(node, index);
    if (!given)
        return NULL;
    given = tn_emit_cast(rw, given, dtype);
    if (tn_rank_of(given) == 0 || (tn_rank_of(given) == 1 && given->desc.shape.dims[0] == 1))
        return tn_emit_squeeze(rw, given, tn_span(rw, 0, tn_rank_of(given)));
    if (tn_rank_of(x) < 0)
        return tn_give_up(rw, "its rank is not known");
    int64_t axis = p->axis < 0 ? p->axis + tn_rank_of(x) : p->axis;
    if (!p->block)
        return tn_emit_along(rw, given, axis, tn_rank_of(x));
    tn_value *places = tn_emit_iota(rw, tn_emit_size(rw, x, axis));
    return tn_emit_gather(rw, given, axis, tn_emit_with(rw, TN_DIV, places, (double)p->block));
}

tn_match tn_lower_quantiser(tn_rewrite *rw, tn_node *node)
{
    const tn_quantise_params *p = node->params;
    if (!p)
        return tn_decline_unresolved(rw);
    tn_value *x = tn_input(node, 0), *zero = spread(rw, node, 2, TN_FLOAT32);
    if (node->kind == TN_DEQUANTISE) {
        x = tn_emit_optional(rw, TN_SUB, tn_emit_cast(rw, x, TN_FLOAT32), zero);
        return tn_replace_first(
            rw, node, TN_INPUTS(tn_emit_binary(rw, TN_MUL, x, spread(rw, node, 1, TN_FLOAT32))));
    }
    if (!tn_dtype_in(p->dtype, TN_INTEGERS) || tn_dtype_bits(p->dtype) >= tn_dtype_bits(TN_INT32))
        return tn_decline(rw, "only integers of 8 and 16 bits are spelled out");
    tn_dtype precision = p->precision ? p->precision : TN_FLOAT32;
    x = tn_emit_binary(rw, TN_DIV, tn_emit_cast(rw, x, precision), spread(rw, node, 1, precision));
    x = tn_emit_optional(rw, TN_ADD, tn_emit(rw, "Round", NULL, TN_INPUTS(tn_emit_widened(rw, x))),
                         zero);
    float codes = ldexpf(1, tn_dtype_bits(p->dtype)),
          low = tn_dtype_in(p->dtype, TN_SIGNED) ? -codes / 2 : 0;
    return tn_replace_first(
        rw, node, TN_INPUTS(tn_emit_within(rw, x, low, tn_emit_scalar(rw, x, low + codes - 1))));
}

/* It has max(ceil((limit - start) / delta), 0) elements. */
tn_match tn_lower_range(tn_rewrite *rw, tn_node *node)
{
    tn_value *wide[3];
    for (int i = 0; i < TN_COUNT(wide); i++)
        wide[i] = tn_emit_cast(rw, tn_input(node, i), TN_FLOAT64);
    tn_value *steps =
                 tn_emit_binary(rw, TN_DIV, tn_emit_binary(rw, TN_SUB, wide[1], wide[0]), wide[2]),
             *count = tn_emit_unary(rw, TN_RELU, tn_emit_unary(rw, TN_CEIL, steps));
    count = tn_emit_reshape(rw, tn_emit_cast(rw, count, TN_INT64), tn_emit_list(rw, TN_LIST_OF(1)));
    bool is_float = tn_dtype_in(tn_value_dtype(tn_input(node, 0)), TN_FLOATS);
    tn_value *y = tn_emit_cast(rw, tn_emit_iota(rw, count), is_float ? TN_FLOAT64 : TN_INT64);
    y = tn_emit_optional(rw, TN_ADD, tn_emit_optional(rw, TN_MUL, y, tn_input(node, 2)),
                         tn_input(node, 0));
    return tn_replace_first(rw, node, &y, 1);
}
