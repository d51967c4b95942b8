/* How long a kernel would take. A few bytes of attributes can ask for years of work on a constant,
 * so whoever evaluates a node before the model runs looks here first. */
#include "graph/params/layers.h"
#include "infer/infer.h"

static double count_of(const tn_desc *desc)
{
    double count = 1;
    for (int i = 0; desc && i < desc->shape.rank; i++)
        count *= tn_dim_is_number(desc->shape.dims[i]) ? (double)desc->shape.dims[i] : 1;
    return count;
}

/* An axis that is empty still costs a turn of each loop around it. */
static double taps_of(const tn_window *window)
{
    double taps = 1;
    for (int i = 0; i < window->rank; i++)
        taps *= (double)tn_max(window->axes[i].size, 1);
    return taps;
}

static double length_of(const tn_desc *desc, int64_t axis)
{
    axis += axis < 0 ? desc->shape.rank : 0;
    return axis >= 0 && axis < desc->shape.rank ? (double)tn_max(desc->shape.dims[axis], 1) : 1;
}

static double einsum_steps(const tn_einsum_params *p)
{
    double steps = 1;
    for (int i = 0; i < p->label_count; i++)
        steps *= (double)tn_max(p->sizes[i], 1);
    return steps;
}

/* The elements that go into each result, on average. */
static double steps_per_result(const tn_call *call)
{
    const void *params = call->params;
    const tn_desc *x = call->in[0], *y = &call->out[0];
    switch (tn_kind_family(call->node->kind)) {
    case TN_POOL:
        return taps_of(&((const tn_pool_params *)params)->window);
    case TN_CONV:
    case TN_CONV_TRANSPOSE:
    case TN_DEFORM_CONV:
        return count_of(call->in[1]) /
               length_of(y, tn_channel_axis(&((const tn_conv_params *)params)->window));
    case TN_MATMUL:
        return length_of(x, ((const tn_matmul_params *)params)->transpose_a ? -2 : -1);
    case TN_DETERMINANT:
        return length_of(x, -1) * length_of(x, -1) * length_of(x, -1);
    case TN_MATRIX_INVERSE:
        return length_of(x, -1);
    case TN_LOCAL_RESPONSE_NORM:
        return length_of(x, ((const tn_local_response_params *)params)->axis);
    case TN_ATTENTION:
    case TN_QUANTISED_PRODUCT:
    case TN_RECURRENT:
    case TN_SHORT_TIME_FOURIER:
        return count_of(x); /* At the most. */
    default:
        return 1;
    }
}

double tn_steps_of(const tn_call *call)
{
    if (call->in_count == 0 || call->out_count == 0 || !call->in[0])
        return 0;
    return call->node->kind == TN_EINSUM ? einsum_steps(call->params)
                                         : count_of(&call->out[0]) * steps_per_result(call);
}
