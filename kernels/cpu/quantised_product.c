/* The MatMul and Conv of quantised tensors. The sums of codes are exact. */
#include "graph/params/decode.h"
#include "kernels/cpu/attention.h"
#include "kernels/cpu/codes.h"
#include "kernels/cpu/quantise_min_max.h"

/* tn_update, where a vector runs along that axis, counted from the end. */
static tn_status apply_floats(tn_job *job, const tn_tensor *y, tn_kind kind, const float *values,
                              tn_shape shape, int axis)
{
    tn_dim dims[TN_MAX_RANK];
    if (shape.rank == 1 && -axis <= y->shape.rank) {
        tn_dim length = shape.dims[0];
        shape = tn_shape_along(y->shape, y->shape.rank + axis, dims);
        dims[0] = length;
    }
    return tn_update(job, y, kind, values, shape);
}

/* The same with an optional operand. */
static tn_status apply(tn_job *job, const tn_tensor *y, tn_kind kind, int index, int axis)
{
    return index ? apply_floats(job, y, kind, tn_input_as(job, index, TN_FLOAT32),
                                tn_operand_shape(job->call, index), axis)
                 : TN_OK;
}

/* The axis of a factor that the product keeps, counted from the end. */
static int kept_axis(const tn_coded_params *p, int factor, int rank)
{
    if (p->kind == TN_CONV)
        return (factor ? 0 : tn_channel_axis(&((const tn_conv_params *)p->params)->window)) - rank;
    const tn_matmul_params *m = p->params;
    return (factor ? m->transpose_b : !m->transpose_a) ? -2 : -1;
}

typedef struct product {
    const tn_tensor *factors[2]; /* Less their zero points. */
    tn_interval ranges[2];
    float first_scale; /* If it is chosen here. */
} product;

static tn_status subtract_zero_point(tn_job *job, int factor, product *m)
{
    const tn_coded_params *p = job->params;
    int index = factor ? p->second : 0;
    const tn_tensor *x = m->factors[factor] = tn_float_copy(job, index);
    if (p->range) {
        TN_TRY(tn_read_range(job, p->range + 2 * factor, &m->ranges[factor]));
        tn_interval codes = tn_quantised_range(job, job->in[index]->dtype);
        tn_update_by(job, x, TN_SUB, tn_quantise_min_first(0, m->ranges[factor], codes));
    } else if (p->quantises_first && factor == 0) {
        m->first_scale = tn_quantise_dynamically(x->data, x->data, x->count).scale;
    }
    return apply(job, x, TN_SUB, p->zero_points[factor], kept_axis(p, factor, x->shape.rank));
}

/* Floats add whole numbers exactly while the sums stay small, so the tuned kernels can serve. */
static tn_dtype exact_dtype(const tn_coded_params *p, const tn_tensor *const factors[2])
{
    tn_shape a = factors[0]->shape, b = factors[1]->shape;
    double bound;
    if (p->kind == TN_CONV) {
        bool out_first = ((const tn_conv_params *)p->params)->filter == TN_FILTER_OIHW;
        bound = (double)tn_shape_span(b, out_first, b.rank - !out_first);
    } else {
        bound = (double)a.dims[a.rank - 1 - ((const tn_matmul_params *)p->params)->transpose_a];
    }
    for (int i = 0; i < 2; i++) {
        tn_interval seen = tn_min_and_max(factors[i]->data, factors[i]->count);
        bound *= fmaxf(-seen.low, seen.high);
    }
    return bound <= 0x1p24 ? TN_FLOAT32 : TN_FLOAT64;
}

/* Leaves the sums, in floats, as the first result. */
static tn_status multiply(tn_job *job, const tn_tensor *const factors[2])
{
    const tn_coded_params *p = job->params;
    tn_dtype dtype = exact_dtype(p, factors);
    const tn_tensor *operands[] = {tn_converted(job, factors[0], dtype),
                                   tn_converted(job, factors[1], dtype)};
    tn_matmul_params unscaled;
    tn_job plain = {job->kernel, job->call, p->params, 2, operands, job->out};
    if (p->kind == TN_MATMUL) {
        unscaled = *(const tn_matmul_params *)p->params;
        unscaled.alpha = 1;
        plain.params = &unscaled;
    }
    return tn_cpu_kernel_for(p->kind)->run(&plain);
}

static bool is_single(const tn_job *job, int index)
{
    return !index || !tn_job_input(job, index) || job->in[index]->count == 1;
}

/* The axes of the result along which a vector of the first factor's, and of the second's, runs. */
typedef struct result_axes {
    int rows, columns;
} result_axes;

static result_axes axes_of(const tn_job *job)
{
    const tn_coded_params *p = job->params;
    if (p->kind == TN_CONV) {
        int channels = kept_axis(p, 0, tn_result_shape(job, 0).rank);
        return (result_axes){channels, channels};
    }
    /* Where a result stays in floats, scales broadcast over it as they are. */
    return (result_axes){p->result_scale && job->in[p->second]->shape.rank > 1 ? -2 : -1, -1};
}

/* One multiplier for each column, with the scales that are single taken into it. */
static tn_status rescale(tn_job *job, const tn_tensor *y, float first_scale, result_axes axes)
{
    const tn_coded_params *p = job->params;
    float alpha = p->kind == TN_MATMUL ? ((const tn_matmul_params *)p->params)->alpha : 1;
    if (p->scales[0] && is_single(job, p->scales[0]))
        first_scale = (float)tn_scalar_or(job, p->scales[0], 1);
    else
        TN_TRY(apply(job, y, TN_MUL, p->scales[0], axes.rows));

    const tn_tensor *multipliers = tn_float_copy(job, p->scales[1]);
    tn_update_by(job, multipliers, TN_MUL, alpha * first_scale);
    TN_TRY(apply(job, is_single(job, p->result_scale) ? multipliers : y, TN_DIV, p->result_scale,
                 axes.rows));
    return apply_floats(job, y, TN_MUL, multipliers->data, multipliers->shape, axes.columns);
}

static bool is_scalar(const tn_job *job, int index)
{
    return !index || (is_single(job, index) && job->in[index]->shape.rank <= 1);
}

/* Whether it has a number for each column, in the second factor's own layout. */
static bool is_by_column(const tn_job *job, int index)
{
    int rank = job->in[((const tn_coded_params *)job->params)->second]->shape.rank;
    tn_shape row = job->in[index]->shape;
    return row.rank == 1 ? rank == 2 : row.rank == rank && row.dims[rank - 2] == 1;
}

/* ONNX Runtime applies any other scales after the addend. */
static bool scales_precede_addend(const tn_job *job)
{
    const int *scales = ((const tn_coded_params *)job->params)->scales;
    if (is_scalar(job, scales[0]))
        return is_scalar(job, scales[1]) || is_by_column(job, scales[1]);
    tn_shape first = job->in[scales[0]]->shape;
    return is_scalar(job, scales[1]) && is_by_column(job, scales[0]) &&
           first.dims[first.rank - 1] > 1;
}

static tn_status check_scales(const tn_job *job)
{
    const tn_coded_params *p = job->params;
    if (p->addend && tn_job_input(job, p->addend) && !scales_precede_addend(job))
        return tn_fail(TN_UNSUPPORTED, "with scales of this shape, ONNX Runtime scales the bias");
    if (job->in[0]->shape.rank == 1 && job->in[p->scales[1]]->shape.rank > 1)
        return tn_fail(TN_UNSUPPORTED, "tenon has no stack of scales for a product with a vector");
    return TN_OK;
}

static tn_status finish(tn_job *job, float first_scale)
{
    const tn_coded_params *p = job->params;
    TN_TRY(check_scales(job));
    const tn_tensor *y = tn_result_in_floats(job);
    result_axes axes = axes_of(job);
    TN_TRY(apply(job, y, TN_ADD, p->bias, axes.columns));
    TN_TRY(rescale(job, y, first_scale, axes));
    if (tn_dtype_in(tn_result_dtype(job, 0), TN_FLOATS))
        return apply(job, y, TN_ADD, p->addend, axes.columns);
    tn_round_floats(y);
    TN_TRY(apply(job, y, TN_ADD, p->result_scale + 1, axes.rows));
    tn_saturate_codes(job, y);
    return TN_OK;
}

static tn_status run_product(tn_job *job)
{
    const tn_coded_params *p = job->params;
    product m = {.first_scale = 1};
    for (int i = 0; i < 2; i++)
        TN_TRY(subtract_zero_point(job, i, &m));
    if (tn_result_count(job, 0) > 0)
        TN_TRY(multiply(job, m.factors));
    else
        tn_result_as(job, 0, TN_UNTYPED);
    if (p->range)
        tn_set_product_range(job, m.ranges);
    return p->scales[1] ? finish(job, m.first_scale) : TN_OK;
}

/* A TN_SELF_ATTENTION whose projection is such a product. */
static tn_status run_attention(tn_job *job)
{
    tn_matmul_params matmul = tn_plain_matmul();
    tn_coded_params coded = {TN_MATMUL, &matmul, .second = 1, .scales = {3, 4},
                             .zero_points = {6, 7}};
    const tn_dim *x = job->in[0]->shape.dims;
    tn_call call = *job->call;
    call.out = &(tn_desc){TN_FLOAT32, .shape = TN_SHAPE_OF(x[0], x[1], job->in[1]->shape.dims[1])};
    const tn_tensor *projected = NULL;
    tn_status status =
        run_product(&(tn_job){job->kernel, &call, &coded, job->in_count, job->in, &projected});
    if (status == TN_OK)
        status = tn_attend_projected(job, TN_FLOAT32, projected->data);
    tn_release(projected);
    return status;
}

const tn_kernel_spec tn_quantised_product_kernels[] = {
    {TN_QUANTISED_PRODUCT, run_product},
    {TN_QUANTISED_ATTENTION, run_attention},
    {0},
};
