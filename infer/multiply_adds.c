/* The multiply-adds of each kind that holds a product, as expressions of the sizes. Biases,
 * activations and norms count for nothing, as in the figures that papers give. */
#include "graph/params/attention.h"
#include "graph/params/classical_ml.h"
#include "graph/params/nn.h"
#include "graph/params/quantised.h"
#include "graph/params/rnn.h"
#include "infer/shape_rules.h"

#define PRODUCT(...) \
    tn_dim_product((tn_dim[]){__VA_ARGS__}, (int)TN_COUNT(((tn_dim[]){__VA_ARGS__})))

static tn_dim count_of(const tn_desc *desc)
{
    return desc->shape.rank < 0 ? TN_UNKNOWN : tn_shape_span(desc->shape, 0, desc->shape.rank);
}

/* A vector's only axis stands for any. */
static tn_dim length_of(const tn_desc *desc, int axis)
{
    int rank = desc->shape.rank;
    return rank < 1 ? TN_UNKNOWN : desc->shape.dims[tn_max(axis < 0 ? axis + rank : axis, 0)];
}

/* Each pixel of the image meets the whole filter. */
static tn_dim image_products(const tn_call *call, const tn_desc *image)
{
    const tn_window *window = &((const tn_conv_params *)call->params)->window;
    tn_dim products = PRODUCT(length_of(image, 0), count_of(call->in[1]));
    for (int i = 0; i < window->rank; i++)
        products = PRODUCT(products, length_of(image, tn_spatial_axis(window, i)));
    return products;
}

tn_dim tn_conv_products(const tn_call *call)
{
    return image_products(call, &call->out[0]);
}

tn_dim tn_conv_transpose_products(const tn_call *call)
{
    return image_products(call, call->in[((const tn_conv_params *)call->params)->input]);
}

tn_dim tn_causal_conv_products(const tn_call *call)
{
    return PRODUCT(count_of(&call->out[0]), length_of(call->in[1], -1));
}

tn_dim tn_matmul_products(const tn_call *call)
{
    const tn_matmul_params *p = call->params;
    return PRODUCT(count_of(&call->out[0]), length_of(call->in[0], p->transpose_a ? -2 : -1));
}

tn_dim tn_last_axis_products(const tn_call *call)
{
    return PRODUCT(count_of(&call->out[0]), length_of(call->in[0], -1));
}

/* One operand is only moved or summed. Without a sum, several are multiplied elementwise. */
tn_dim tn_einsum_products(const tn_call *call)
{
    const tn_einsum_params *p = call->params;
    bool contracts = call->in_count > 1 && p->label_count > p->result.rank;
    return contracts ? tn_dim_product(p->sizes, p->label_count) : 0;
}

tn_dim tn_linear_model_products(const tn_call *call)
{
    return PRODUCT(count_of(call->in[0]), ((const tn_predictor *)call->params)->targets);
}

/* For each step, direction and gate: x @ W + h @ R. */
tn_dim tn_rnn_products(const tn_call *call)
{
    const tn_recurrent_params *p = call->params;
    const tn_desc *x = call->in[TN_RNN_INPUT];
    return PRODUCT(length_of(x, 0), length_of(x, 1), p->directions, p->gates, p->hidden,
                   tn_dim_add(length_of(x, -1), p->hidden));
}

/* Each query meets each key, and then its value, whatever the mask. */
tn_dim tn_attention_products(const tn_call *call)
{
    const tn_attention_params *p = call->params;
    const tn_heads *q = &p->operands[TN_QUERIES];
    return PRODUCT(q->batch, q->heads, q->length, p->keys,
                   tn_dim_add(q->size, p->operands[TN_VALUES].size));
}

tn_dim tn_self_attention_products(const tn_call *call)
{
    return tn_dim_add(PRODUCT(count_of(call->in[0]), length_of(call->in[1], 1)),
                      tn_attention_products(call));
}

/* A state is written and read, and for the delta rule read once more. */
tn_dim tn_linear_attention_products(const tn_call *call)
{
    const tn_heads *q = ((const tn_linear_attention_params *)call->params)->operands;
    return PRODUCT(2 + tn_has_operand(call, TN_RATE), count_of(&call->out[0]), q->size);
}

tn_dim tn_quantised_op_products(const tn_call *call)
{
    tn_product_rule *plain = tn_kind_row_of(((const tn_coded_params *)call->params)->kind).products;
    tn_call plain_call = tn_plain_call(call);
    return plain ? plain(&plain_call) : 0;
}
