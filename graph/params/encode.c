#include "graph/params/encode.h"

#include "graph/params/movement.h"
#include "graph/params/nn.h"

tn_value *tn_build_with_coefficients(tn_builder *b, const void *params, tn_value *const *inputs,
                                     int count)
{
    const tn_unary_params *p = params;
    tn_node *node = tn_build_start_own(b, inputs, count);
    if (node->op && tn_find_attr_def(node->op, "alpha"))
        tn_put_float(node, "alpha", p->alpha);
    if (node->op && tn_find_attr_def(node->op, "beta"))
        tn_put_float(node, "beta", p->beta);
    return tn_build_end(b, node, 1);
}

static tn_value *build_scalar(tn_builder *b, const tn_value *x, double number)
{
    return tn_build_const(b, tn_tensor_from(b->graph->model->arena, tn_value_dtype(x),
                                            tn_scalar_shape(), TN_FLOAT64, &number));
}

tn_value *tn_build_clip(tn_builder *b, const void *params, tn_value *const *inputs, int count)
{
    const tn_unary_params *p = params;
    if (!tn_dtype_in(tn_value_dtype(inputs[0]), TN_REALS))
        return NULL;
    tn_value *low = build_scalar(b, inputs[0], p->alpha),
             *high = build_scalar(b, inputs[0], p->beta);
    return tn_build_end(b, tn_build_start_own(b, (tn_value *[]){inputs[0], low, high}, 3), 1);
}

tn_value *tn_build_layer_norm(tn_builder *b, const void *params, tn_value *const *inputs, int count)
{
    const tn_layer_norm_params *p = params;
    tn_node *node = tn_build_start_own(b, inputs, count);
    tn_put_int(node, "axis", p->axis - tn_max(inputs[0]->desc.shape.rank, 0)); /* Usually -1. */
    tn_put_float(node, "epsilon", p->epsilon);
    return tn_build_end(b, node, 1);
}

tn_value *tn_build_pad_value(tn_builder *b, const void *params, const tn_value *x)
{
    const tn_pad_params *p = params;
    if (p->mode != TN_PAD_CONSTANT)
        return NULL;
    return p->fill_operand || p->fill == 0 ? p->fill_operand : build_scalar(b, x, p->fill);
}
