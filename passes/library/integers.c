/* Layers on codes. A model in QDQ form has float layers between
 * DequantizeLinear (DQ) and QuantizeLinear (Q). Where a bias has the scale of its product, a layer
 * is a sum of integers and one rescaling. */
#include <math.h>

#include "graph/params/quantised.h"
#include "passes/library/library.h"
#include "passes/library/transposes.h"

#define ORT "com.microsoft"
#define CHANNELS_LAST "channels_last: int = 1"
#define BYTES (TN_ONLY(TN_INT8) | TN_ONLY(TN_UINT8))

enum { ONE_SCALE = -1 };

typedef struct coding {
    tn_value *codes, *scale, *zero_point;
} coding;

/* So that no product or quotient of three of them leaves the range of float32. */
static bool are_moderate(const tn_tensor *scales)
{
    bool are = scales && scales->dtype == TN_FLOAT32 && !tn_is_too_large_to_expand(scales) &&
               scales->shape.rank <= 1 && scales->count > 0;
    for (int64_t i = 0; are && i < scales->count; i++)
        are = tn_tensor_real(scales, i) > 1e-12 && tn_tensor_real(scales, i) < 1e12;
    return are;
}

/* A scalar counts as one element. */
static bool is_vector_of(const tn_value *x, int64_t count)
{
    tn_shape shape = tn_value_shape(x);
    return shape.rank == 0 ? count == 1 : tn_shape_equal(shape, TN_SHAPE_OF(count));
}

/* Of a Q or DQ between float32 and those dtypes, with one scale or else one along that axis. */
static bool read_coding(const tn_node *node, tn_dtype_set dtypes, int axis, coding *c)
{
    if (!node)
        return false;
    const tn_quantise_params *p = node->params;
    tn_value *ends[] = {tn_input(node, 0), tn_output(node, 0)};
    bool encodes = node->kind == TN_QUANTISE;
    *c = (coding){ends[encodes], tn_input(node, 1), tn_input(node, 2)};
    const tn_tensor *scales = tn_value_constant(c->scale);
    tn_shape shape = tn_value_shape(c->codes);
    if (!tn_dtype_in(tn_value_dtype(c->codes), dtypes) || p->block || p->precision ||
        tn_value_dtype(ends[!encodes]) != TN_FLOAT32 || !are_moderate(scales) ||
        (c->zero_point && !is_vector_of(c->zero_point, scales->count)))
        return false;
    return scales->count == 1 ||
           (axis != ONE_SCALE && axis < shape.rank && shape.dims[axis] == scales->count &&
            (p->axis == axis || p->axis + shape.rank == axis));
}

static bool is_dequantised(const tn_node *user, int index, int axis, coding *c)
{
    return read_coding(tn_made_by(tn_input(user, index), TN_DEQUANTISE), BYTES, axis, c);
}

static tn_value *zero_point_of(tn_rewrite *rw, coding c)
{
    return c.zero_point ? c.zero_point
                        : tn_make_filled(rw, tn_value_dtype(c.codes), tn_value_shape(c.scale), 0);
}

#define SCALING(c) (c).scale, zero_point_of(rw, c)
#define CODED(c) (c).codes, SCALING(c)

static double scale_at(coding c, int64_t index)
{
    const tn_tensor *scales = tn_value_constant(c.scale);
    return tn_tensor_real(scales, scales->count > 1 ? index : 0);
}

/* In steps of x's scale times w's. NULL if it is not stored so. */
static tn_value *bias_of(const tn_node *product, coding x, coding w, tn_dim channels)
{
    coding b;
    if (!tn_input(product, 2))
        return tn_no_input();
    if (!read_coding(tn_made_by(tn_input(product, 2), TN_DEQUANTISE), TN_ONLY(TN_INT32), 0, &b) ||
        !tn_shape_equal(tn_value_shape(b.codes), TN_SHAPE_OF(channels)) ||
        (b.zero_point && !tn_is_all(b.zero_point, 0)))
        return NULL;
    int64_t count = tn_max(tn_value_constant(b.scale)->count, tn_value_constant(w.scale)->count);
    for (int64_t i = 0; i < count; i++)
        if (fabs(scale_at(x, 0) * scale_at(w, i) / scale_at(b, i) - 1) > 0x1p-22)
            return NULL;
    return b.codes;
}

/* One of ONNX Runtime's ops, with the attributes of `like` that it has too, and then `more`. */
static tn_value *make_like(tn_rewrite *rw, const char *op, const tn_node *like, const char *more,
                           tn_value *const *inputs, int count)
{
    static const char *const names[] = {"auto_pad",     "ceil_mode", "dilations", "group",
                                        "kernel_shape", "pads",      "strides",   "transB"};
    tn_value **operands = tn_scratch(rw, (size_t)count, sizeof(tn_value *));
    for (int i = 0; i < count; i++) {
        if (!inputs[i] || rw->builder.status != TN_OK)
            return NULL;
        operands[i] = inputs[i] == tn_no_input() ? NULL : inputs[i];
    }
    tn_node *node = tn_build_start(&rw->builder, op, ORT, operands, count);
    for (int i = 0; like && i < TN_COUNT(names); i++)
        if (tn_own_attr(like, names[i]))
            tn_put_attr(node, *tn_own_attr(like, names[i]));
    rw->builder.status = tn_put_attrs(node, more);
    return tn_build_end(&rw->builder, node, 1);
}

/* T(op(T(x), ...)) */
static tn_value *make_channels_last(tn_rewrite *rw, const char *op, const tn_node *like,
                                    const char *more, tn_value **inputs, int count)
{
    int rank = tn_output_shape(like).rank;
    if (rank < 3 || rank > 2 + TN_MAX_SPATIAL)
        return NULL;
    inputs[0] = tn_make_transpose(rw, inputs[0], tn_channel_order(rank, true));
    return tn_make_transpose(rw, make_like(rw, op, like, more, inputs, count),
                             tn_channel_order(rank, false));
}

static bool is_stock(const tn_node *node)
{
    return node && !*node->domain;
}

#define UNEVEN_BIAS "the bias is not in int32 with the scale of the product"

static tn_match fuse_conv(tn_rewrite *rw, tn_node *quantise, const tn_node *conv, coding y)
{
    coding x, w;
    if (!is_dequantised(conv, 0, ONE_SCALE, &x) || !is_dequantised(conv, 1, 0, &w) ||
        tn_value_shape(w.codes).rank < 3 || tn_value_dtype(x.codes) != tn_value_dtype(y.codes))
        return TN_NO_MATCH;
    tn_value *bias = bias_of(conv, x, w, tn_value_shape(w.codes).dims[0]);
    if (!bias)
        return tn_decline(rw, UNEVEN_BIAS);
    return tn_replace(rw, quantise,
                      make_channels_last(rw, "QLinearConv", conv, CHANNELS_LAST,
                                         TN_INPUTS(CODED(x), CODED(w), SCALING(y), bias)));
}

static tn_match fuse_add(tn_rewrite *rw, tn_node *quantise, const tn_node *add, coding y)
{
    coding a, b;
    if (add->inputs.count != 2 || !is_dequantised(add, 0, ONE_SCALE, &a) ||
        !is_dequantised(add, 1, ONE_SCALE, &b) ||
        tn_value_dtype(a.codes) != tn_value_dtype(y.codes) ||
        tn_value_dtype(b.codes) != tn_value_dtype(y.codes) ||
        tn_value_shape(a.codes).rank != tn_value_shape(b.codes).rank)
        return TN_NO_MATCH;
    double zero = 0;
    if ((y.zero_point && !tn_is_uniform(y.zero_point, &zero)) || fmod(zero, 2) != 0)
        return tn_decline(rw,
                          "unless the zero point is even, QLinearAdd rounds ties the other way");
    return tn_replace(
        rw, quantise,
        make_like(rw, "QLinearAdd", NULL, "", TN_INPUTS(CODED(a), CODED(b), SCALING(y))));
}

static bool are_alike(coding a, coding b)
{
    return tn_value_dtype(a.codes) == tn_value_dtype(b.codes) && tn_is_same(a.scale, b.scale) &&
           (a.zero_point && b.zero_point ? tn_is_same(a.zero_point, b.zero_point)
                                         : a.zero_point == b.zero_point);
}

static tn_match fuse_max_pool(tn_rewrite *rw, tn_node *quantise, const tn_node *pool, coding y)
{
    coding x;
    if (pool->outputs.count > 1 || !is_dequantised(pool, 0, ONE_SCALE, &x) || !are_alike(x, y))
        return TN_NO_MATCH;
    return tn_replace(rw, quantise,
                      make_channels_last(rw, "NhwcMaxPool", pool, "", TN_INPUTS(x.codes)));
}

/* A product of codes that gives floats, as fuse_product makes them, gives codes instead. */
static tn_match fuse_requantisation(tn_rewrite *rw, tn_node *quantise, const tn_node *product,
                                    coding y)
{
    const tn_coded_params *p = product->params;
    tn_value *bias = p->bias ? tn_input(product, p->bias) : NULL;
    coding x = {tn_input(product, 0), tn_input(product, p->scales[0]),
                tn_input(product, p->zero_points[0])},
           w = {tn_input(product, p->second), tn_input(product, p->scales[1]),
                tn_input(product, p->zero_points[1])};
    bool is_gemm = tn_streq(product->op_name, "QGemm");
    if ((!is_gemm && !tn_streq(product->op_name, "MatMulIntegerToFloat")) ||
        tn_input(product, is_gemm ? p->result_scale : p->addend) ||
        !are_moderate(tn_value_constant(x.scale)) || tn_value_constant(x.scale)->count > 1 ||
        !are_moderate(tn_value_constant(w.scale)) || tn_value_shape(w.codes).rank != 2 ||
        tn_value_dtype(x.codes) != tn_value_dtype(y.codes))
        return TN_NO_MATCH;
    return tn_replace(
        rw, quantise,
        is_gemm ? tn_rebuild(rw, product, TN_INPUTS(CODED(x), CODED(w), bias, SCALING(y)))
                : tn_make_op(rw, "QLinearMatMul", NULL, TN_INPUTS(CODED(x), CODED(w), SCALING(y))));
}

/* Whether it is a Relu or a Clip whose bounds the codes do not pass anyway. */
static bool is_idle_clamp(const tn_node *node, coding y)
{
    tn_unary_params clamp = node->kind == TN_RELU   ? (tn_unary_params){TN_CLAMP, 0, INFINITY}
                            : node->kind == TN_CLIP ? ((const tn_clip_params *)node->params)->clamp
                                                    : (tn_unary_params){0};
    double zero = 0, lowest = tn_value_dtype(y.codes) == TN_INT8 ? INT8_MIN : 0;
    return clamp.kind && (!y.zero_point || tn_is_uniform(y.zero_point, &zero)) &&
           clamp.alpha / scale_at(y, 0) + zero < lowest + 0.25 &&
           clamp.beta / scale_at(y, 0) + zero > lowest + UINT8_MAX - 0.25;
}

static tn_match fuse_layer(tn_rewrite *rw, tn_node *quantise)
{
    coding y;
    const tn_node *layer =
        tn_made_only_for(tn_input(quantise, 0), tn_input(quantise, 0)->node->kind);
    if (!layer || !quantise->understood || !read_coding(quantise, BYTES, ONE_SCALE, &y))
        return TN_NO_MATCH;
    if (layer->kind == TN_QUANTISED_PRODUCT)
        return fuse_requantisation(rw, quantise, layer, y);
    if (is_idle_clamp(layer, y))
        return tn_replace(rw, quantise, tn_rebuild_with(rw, quantise, 0, tn_input(layer, 0)));
    return !is_stock(layer)             ? TN_NO_MATCH
           : layer->kind == TN_CONV     ? fuse_conv(rw, quantise, layer, y)
           : layer->kind == TN_ADD      ? fuse_add(rw, quantise, layer, y)
           : layer->kind == TN_MAX_POOL ? fuse_max_pool(rw, quantise, layer, y)
                                        : TN_NO_MATCH;
}

static tn_match fuse_product(tn_rewrite *rw, tn_node *product)
{
    const tn_matmul_params *p = product->params;
    coding x, w;
    if (!is_stock(product) || !product->understood || p->transpose_a || p->alpha != 1 ||
        !is_dequantised(product, 0, ONE_SCALE, &x) ||
        !is_dequantised(product, 1, !p->transpose_b, &w) || tn_value_shape(w.codes).rank != 2)
        return TN_NO_MATCH;
    if (!p->matrices_only)
        return tn_replace(rw, product,
                          make_like(rw, "MatMulIntegerToFloat", NULL, "",
                                    TN_INPUTS(x.codes, w.codes, x.scale, w.scale,
                                              zero_point_of(rw, x), zero_point_of(rw, w))));
    tn_value *bias = bias_of(product, x, w, tn_value_shape(w.codes).dims[!p->transpose_b]);
    if (!bias || p->beta != 1)
        return tn_decline(rw, UNEVEN_BIAS);
    return tn_replace(rw, product,
                      make_like(rw, "QGemm", product, "", TN_INPUTS(CODED(x), CODED(w), bias)));
}

static tn_match fuse_addend(tn_rewrite *rw, tn_node *add)
{
    for (int side = 0; tn_is_binary(add) && side < 2; side++) {
        const tn_node *product = tn_made_only_for(tn_input(add, side), TN_QUANTISED_PRODUCT);
        if (!product || !tn_streq(product->op_name, "MatMulIntegerToFloat"))
            continue;
        const tn_coded_params *p = product->params;
        tn_shape w = tn_input_shape(product, p->second);
        if (product->inputs.count == p->addend && w.rank == 2 &&
            tn_input_shape(product, p->scales[0]).rank == 0 &&
            tn_shape_equal(tn_input_shape(add, !side), TN_SHAPE_OF(w.dims[1])) &&
            tn_input_shape(product, p->scales[1]).rank <= 1)
            return tn_replace(rw, add,
                              tn_rebuild_with(rw, product, p->addend, tn_input(add, !side)));
    }
    return TN_NO_MATCH;
}

/* The transposes may have other users, which follow or cancel them. */
static tn_match sink_through_add(tn_rewrite *rw, tn_node *add)
{
    const tn_coded_params *p = add->params;
    if (!add->understood || p->kind != TN_ADD)
        return TN_NO_MATCH;
    const tn_node *a = tn_made_by(tn_input(add, 0), TN_TRANSPOSE),
                  *b = tn_made_by(tn_input(add, (int)p->operands.at[1]), TN_TRANSPOSE);
    if (!a || !b || tn_order_of(a).rank == 0 || !tn_shape_equal(tn_order_of(a), tn_order_of(b)))
        return TN_NO_MATCH;
    tn_value *sum = tn_rebuild(
        rw, add, TN_INPUTS(tn_input(a, 0), tn_input(add, 1), tn_input(add, 2), tn_input(b, 0)));
    return tn_replace(rw, add, tn_make_transpose(rw, sum, tn_order_of(a)));
}

/* The same for any elementwise op that stays in floats. Its other operands are single numbers. */
static tn_match sink_through_floats(tn_rewrite *rw, tn_node *quantise)
{
    coding c;
    const tn_node *op = tn_made_only_for(tn_input(quantise, 0), tn_input(quantise, 0)->node->kind);
    if (!op || !tn_has_trait(op, TN_TRAIT_ELEMENTWISE) || !quantise->understood ||
        !read_coding(quantise, BYTES, ONE_SCALE, &c))
        return TN_NO_MATCH;
    tn_shape order = {0};
    for (int i = 0; i < op->inputs.count; i++) {
        if (!tn_input(op, i) || is_vector_of(tn_input(op, i), 1))
            continue;
        tn_shape own =
            is_dequantised(op, i, ONE_SCALE, &c) ? tn_order_of(c.codes->node) : (tn_shape){0};
        if (own.rank == 0 || (order.rank > 0 && !tn_shape_equal(own, order)))
            return TN_NO_MATCH;
        order = own;
    }
    if (order.rank == 0)
        return TN_NO_MATCH;
    tn_value **inputs = tn_scratch(rw, (size_t)op->inputs.count, sizeof(tn_value *));
    for (int i = 0; i < op->inputs.count; i++) {
        tn_value *x = tn_input(op, i);
        inputs[i] = !x || is_vector_of(x, 1)
                        ? x
                        : tn_rebuild_with(rw, x->node, 0, tn_input(tn_input(x->node, 0)->node, 0));
    }
    tn_value *codes =
        tn_rebuild_with(rw, quantise, 0, tn_rebuild(rw, op, inputs, op->inputs.count));
    return tn_replace(rw, quantise, tn_make_transpose(rw, codes, order));
}

static tn_match turn_layer(tn_rewrite *rw, tn_node *node)
{
    bool is_conv = tn_streq(node->op_name, "QLinearConv");
    if (!is_stock(node) || !node->understood || node->outputs.count != 1 ||
        !(is_conv || (node->kind == TN_MAX_POOL && tn_made_by(tn_input(node, 0), TN_TRANSPOSE) &&
                      tn_dtype_in(tn_value_dtype(tn_input(node, 0)), BYTES))))
        return TN_NO_MATCH;
    tn_value **inputs = tn_scratch(rw, (size_t)node->inputs.count, sizeof(tn_value *));
    for (int i = 0; i < node->inputs.count; i++)
        inputs[i] = tn_input(node, i) ? tn_input(node, i) : tn_no_input();
    return tn_replace(rw, node,
                      make_channels_last(rw, is_conv ? "QLinearConv" : "NhwcMaxPool", node,
                                         is_conv ? CHANNELS_LAST : "", inputs, node->inputs.count));
}

const tn_pass_spec tn_integers_pass = {
    "integers",
    .rules =
        (const tn_rule[]){
            {"integer-product", TN_MATMUL, fuse_product,
             "DQ(x) @ DQ(w) + DQ(b) -> MatMulIntegerToFloat or QGemm"},
            {"integer-layer", TN_QUANTISE, fuse_layer,
             "Q(f(DQ(x), ...)) -> one op, for a convolution, a product, an Add or a MaxPool"},
            {"integer-addend", TN_ADD, fuse_addend, "MatMulIntegerToFloat(...) + b -> one op"},
            {"sink-through-integer-add", TN_QUANTISED_OP, sink_through_add,
             "QLinearAdd(T(a), T(b)) -> T(QLinearAdd(a, b))"},
            {"sink-through-quantisers", TN_QUANTISE, sink_through_floats,
             "Q(f(DQ(T(x)), ...)) -> T(Q(f(DQ(x), ...))) for an elementwise f"},
            {"integer-channels-last", TN_ANY_KIND, turn_layer,
             "f(x) -> T(f(T(x))) for a convolution or a MaxPool of codes"},
            {0},
        },
    .text = tn_integers_rules,
};
