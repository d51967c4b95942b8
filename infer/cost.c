/* How long a kernel would take. A few bytes of attributes can ask for years of work on a constant,
 * so whoever runs a node looks here first. */
#include <math.h>

#include "graph/params/nn.h"
#include "graph/params/quantised.h"
#include "graph/params/signals.h"
#include "infer/shape_rules.h"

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

static double result_count(const tn_call *call)
{
    return count_of(&call->out[0]);
}

double tn_reduce_cost(const tn_call *call)
{
    return result_count(call) > 0 ? count_of(call->in[0]) : 0;
}

/* An axis that is empty still costs a turn of each loop around it. Kernels pass over the padding of
 * a window that is far larger than the image. */
double tn_pool_cost(const tn_call *call)
{
    enum { MOST_PER_PIXEL = 256 };
    const tn_window *window = &((const tn_pool_params *)call->params)->window;
    double taps = 1, pixels = 1;
    for (int i = 0; i < window->rank; i++) {
        taps *= (double)tn_max(window->axes[i].size, 1);
        pixels *= length_of(call->in[0], tn_spatial_axis(window, i));
    }
    return result_count(call) * fmin(taps, MOST_PER_PIXEL * pixels);
}

double tn_einsum_cost(const tn_call *call)
{
    const tn_einsum_params *p = call->params;
    double cost = 1;
    for (int i = 0; i < p->label_count; i++)
        cost *= (double)tn_max(p->sizes[i], 1);
    return cost;
}

double tn_last_axis_cost(const tn_call *call)
{
    return result_count(call) * length_of(call->in[0], -1);
}

double tn_determinant_cost(const tn_call *call)
{
    return result_count(call) * pow(length_of(call->in[0], -1), 3);
}

double tn_lrn_cost(const tn_call *call)
{
    const tn_local_response_params *p = call->params;
    return result_count(call) * length_of(call->in[0], p->axis);
}

/* A box may cover the image. */
double tn_roi_pool_cost(const tn_call *call)
{
    const tn_desc *x = call->in[0], *y = &call->out[0];
    double shrinks = length_of(x, -1) * length_of(x, -2) / length_of(y, -1) / length_of(y, -2);
    return result_count(call) * (shrinks + 1);
}

double tn_fft_cost(const tn_call *call)
{
    return result_count(call) * (1 + log2(1 + count_of(call->in[0]) + result_count(call)));
}

double tn_mfcc_cost(const tn_call *call)
{
    return result_count(call) * (double)((const tn_cepstrum_params *)call->params)->bands;
}

static double cost_as(const tn_call *call, tn_kind kind)
{
    tn_kind_row row = tn_kind_row_of(kind);
    if (row.cost)
        return row.cost(call);
    tn_dim products = row.products && result_count(call) > 0 ? row.products(call) : 0;
    return products == TN_UNKNOWN ? 0x1p63 : fmax(result_count(call), (double)products);
}

double tn_quantised_op_cost(const tn_call *call)
{
    tn_call plain = tn_plain_call(call);
    return cost_as(&plain, ((const tn_coded_params *)call->params)->kind);
}

double tn_cost_of(const tn_call *call)
{
    bool computes = call->in_count > 0 && call->out_count > 0 && call->in[0] && call->complete;
    return computes ? cost_as(call, call->node->kind) : 0;
}
