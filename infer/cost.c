/* How long a kernel would take. A few bytes of attributes can ask for years of work on a constant,
 * so whoever runs a node looks here first. */
#include <math.h>

#include "graph/params/attention.h"
#include "graph/params/nn.h"
#include "graph/params/quantised.h"
#include "graph/params/rnn.h"
#include "graph/params/signals.h"
#include "infer/infer.h"

static double count_of(const tn_desc *desc)
{
    double count = 1;
    for (int i = 0; desc && i < desc->shape.rank; i++)
        count *= tn_dim_is_number(desc->shape.dims[i]) ? (double)desc->shape.dims[i] : 1;
    return count;
}

static double length_of(const tn_desc *desc, int64_t axis)
{
    axis += axis < 0 ? desc->shape.rank : 0;
    return axis >= 0 && axis < desc->shape.rank ? (double)tn_max(desc->shape.dims[axis], 1) : 1;
}

/* An axis that is empty still costs a turn of each loop around it. Kernels pass over the padding of
 * a window that is far larger than the image. */
static double taps_of(const tn_window *window, const tn_desc *x)
{
    enum { MOST_PER_PIXEL = 256 };
    double taps = 1, pixels = 1;
    for (int i = 0; i < window->rank; i++) {
        taps *= (double)tn_max(window->axes[i].size, 1);
        pixels *= length_of(x, tn_spatial_axis(window, i));
    }
    return fmin(taps, MOST_PER_PIXEL * pixels);
}

static double einsum_steps(const tn_einsum_params *p)
{
    double steps = 1;
    for (int i = 0; i < p->label_count; i++)
        steps *= (double)tn_max(p->sizes[i], 1);
    return steps;
}

/* Each element of the input meets its share of the filter, however little of that is kept. */
static double transposed_conv_steps(const tn_call *call)
{
    const tn_conv_params *p = call->params;
    const tn_desc *x = call->in[p->input];
    return count_of(x) * count_of(call->in[1]) / length_of(x, tn_channel_axis(&p->window));
}

static double recurrent_steps(const tn_call *call)
{
    const tn_recurrent_params *p = call->params;
    return p->gates *
           (length_of(call->in[TN_RNN_WEIGHTS], -1) + length_of(call->in[TN_RNN_RECURRENCE], -1));
}

/* Each query meets each key, and then its value. */
static double attention_steps(const tn_call *call)
{
    const tn_heads *heads = ((const tn_attention_params *)call->params)->operands;
    double keys = (double)heads[TN_KEYS].length;
    if (tn_has_operand(call, TN_PAST_KEYS))
        keys += length_of(call->in[TN_PAST_KEYS], -2);
    return keys * (1 + (double)heads[TN_KEYS].size / (double)tn_max(heads[TN_VALUES].size, 1));
}

/* The elements that go into each result, on average. `second` is the other factor of a product. */
static double steps_per_result(const tn_call *call, tn_kind kind, const void *params, int second)
{
    const tn_desc *x = call->in[0], *y = &call->out[0];
    const tn_coded_params *coded = params;
    switch (tn_kind_family(kind)) {
    case TN_REDUCE:
    case TN_ARG_EXTREME:
    case TN_TOP_K:
        return count_of(x) / fmax(count_of(y), 1);
    case TN_POOL:
        return taps_of(&((const tn_pool_params *)params)->window, x);
    case TN_CONV:
    case TN_DEFORM_CONV:
        return count_of(call->in[second]) /
               length_of(y, tn_channel_axis(&((const tn_conv_params *)params)->window));
    case TN_CONV_TRANSPOSE:
        return transposed_conv_steps(call) / fmax(count_of(y), 1) + 1;
    case TN_MATMUL:
        return length_of(x, ((const tn_matmul_params *)params)->transpose_a ? -2 : -1);
    case TN_DETERMINANT:
        return length_of(x, -1) * length_of(x, -1) * length_of(x, -1);
    case TN_MATRIX_INVERSE:
    case TN_MULTINOMIAL:
        return length_of(x, -1);
    case TN_LOCAL_RESPONSE_NORM:
        return length_of(x, ((const tn_local_response_params *)params)->axis);
    case TN_QUANTISED_PRODUCT:
    case TN_RANGED_OP:
        return steps_per_result(call, coded->kind, coded->params, coded->second);
    case TN_ROI_POOL: /* A box may cover the image. */
        return length_of(x, -1) * length_of(x, -2) / length_of(y, -1) / length_of(y, -2) + 1;
    case TN_MEL_CEPSTRUM:
        return (double)((const tn_cepstrum_params *)params)->bands;
    case TN_ATTENTION:
        return attention_steps(call);
    case TN_RECURRENT:
        return recurrent_steps(call);
    case TN_FOURIER:
    case TN_SHORT_TIME_FOURIER:
    case TN_SPECTROGRAM:
        return 1 + log2(1 + count_of(x) + count_of(y));
    default:
        return 1;
    }
}

double tn_cost_of(const tn_call *call)
{
    tn_kind kind = call->node->kind;
    if (call->in_count == 0 || call->out_count == 0 || !call->in[0] || !call->complete)
        return 0;
    return kind == TN_EINSUM
               ? einsum_steps(call->params)
               : count_of(&call->out[0]) * steps_per_result(call, kind, call->params, 1);
}
