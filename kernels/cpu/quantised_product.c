/* The MatMul and Conv of quantised tensors. The sums of codes are exact. */
#include "graph/params/decode.h"
#include "kernels/cpu/attention.h"
#include "kernels/cpu/byte_product.h"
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
    if (p->kind == TN_CONV) {
        const tn_conv_params *c = p->params;
        if (factor == 0)
            return tn_channel_axis(&c->window) - rank;
        return c->filter == TN_FILTER_OIHW ? -rank : -1;
    }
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

/* x is [length, inner]. */
static void add_by_column(float *sums, const float *x, tn_fibres f)
{
    if (f.inner == 1)
        tn_simd()->binary[TN_ADD](sums, sums, 1, x, 1, f.length);
    for (int64_t j = 0; f.inner > 1 && j < f.length; j++)
        sums[j] += (float)tn_simd()->sum(x + j * f.inner, f.inner);
}

/* The largest sum of weights of one sign that meet in an element of the product. */
static float heaviest_column(tn_job *job, const tn_tensor *weights)
{
    int rank = weights->shape.rank, axis = rank + kept_axis(job->params, 1, rank);
    tn_fibres f =
        rank > 1 ? tn_fibres_of(weights->shape, axis, axis + 1) : (tn_fibres){weights->count, 1, 1};
    int64_t size = f.length * f.inner;
    float *gains = tn_zeroed_temporary(job, TN_FLOAT32, 2 * f.length), *net = gains + f.length,
          *positive = tn_temporary(job, TN_FLOAT32, size), most = 0;
    for (int64_t i = 0; i < f.outer; i++) {
        const float *w = (const float *)weights->data + i * size;
        tn_simd()->unary[TN_RELU](positive, w, size, &(tn_unary_params){0});
        add_by_column(gains, positive, f);
        add_by_column(net, w, f);
    }
    for (int64_t j = 0; j < f.length; j++)
        most = fmaxf(most, fmaxf(gains[j], gains[j] - net[j]));
    return most;
}

/* Floats add whole numbers exactly while the sums stay small, so the tuned kernels can serve. In
 * any order, no partial sum passes the width of the input's range times the heaviest column. */
static tn_dtype exact_dtype(tn_job *job, const tn_tensor *const factors[2])
{
    double width = tn_width(tn_min_and_max(factors[0]->data, factors[0]->count));
    return width * heaviest_column(job, factors[1]) < 0x1p24 ? TN_FLOAT32 : TN_FLOAT64;
}

/* Leaves the sums, in floats, as the first result. */
static tn_status multiply(tn_job *job, const tn_tensor *const factors[2])
{
    const tn_coded_params *p = job->params;
    tn_dtype dtype = exact_dtype(job, factors);
    const tn_tensor *operands[] = {tn_converted(job, factors[0], dtype),
                                   tn_converted(job, factors[1], dtype)};
    union {
        tn_matmul_params matmul;
        tn_conv_params conv;
    } plain;
    if (p->kind == TN_MATMUL) {
        plain.matmul = *(const tn_matmul_params *)p->params;
        plain.matmul.alpha = 1;
    } else {
        plain.conv = *(const tn_conv_params *)p->params;
    }
    return tn_cpu_kernel_for(p->kind)->run(
        &(tn_job){job->kernel, job->call, &plain, 2, operands, job->out});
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

/* One for each column, with the scales that are single taken into it. */
static tn_status find_multipliers(tn_job *job, float first_scale, const tn_tensor **multipliers)
{
    const tn_coded_params *p = job->params;
    float alpha = p->kind == TN_MATMUL ? ((const tn_matmul_params *)p->params)->alpha : 1;
    if (p->scales[0] && is_single(job, p->scales[0]))
        first_scale = (float)tn_scalar_or(job, p->scales[0], 1);
    *multipliers = tn_float_copy(job, p->scales[1]);
    tn_update_by(job, *multipliers, TN_MUL, alpha * first_scale);
    return is_single(job, p->result_scale) ? apply(job, *multipliers, TN_DIV, p->result_scale, -1)
                                           : TN_OK;
}

static tn_status rescale(tn_job *job, const tn_tensor *y, const tn_tensor *multipliers,
                         result_axes axes)
{
    const tn_coded_params *p = job->params;
    if (!is_single(job, p->scales[0]))
        TN_TRY(apply(job, y, TN_MUL, p->scales[0], axes.rows));
    if (!is_single(job, p->result_scale))
        TN_TRY(apply(job, y, TN_DIV, p->result_scale, axes.rows));
    return apply_floats(job, y, TN_MUL, multipliers->data, multipliers->shape, axes.columns);
}

/* A number for each channel, from a vector of them or a single one. */
static const float *by_channel(tn_job *job, const tn_tensor *x, int64_t channels)
{
    if (!x)
        return NULL;
    if (x->count == channels && x->dtype == TN_FLOAT32)
        return tn_tensor_data(x);
    float *values = tn_temporary(job, TN_FLOAT32, channels);
    tn_tensor_read_as(x, 0, x->count, TN_FLOAT32, values);
    if (x->count == 1)
        tn_fill_reals(TN_FLOAT32, values, *values, channels);
    return values;
}

static const tn_tensor *operand(const tn_job *job, int index)
{
    return index ? tn_job_input(job, index) : NULL;
}

static tn_fibres channels_of(const tn_job *job)
{
    tn_shape y = tn_result_shape(job, 0);
    int axis = y.rank + axes_of(job).columns;
    return tn_fibres_of(y, axis, axis + 1);
}

/* The usual end of a layer is to bytes or floats, with nothing that varies but by channel. */
static bool ends_by_channel(const tn_job *job)
{
    const tn_coded_params *p = job->params;
    const tn_tensor *bias = operand(job, p->bias);
    tn_dtype dtype = tn_result_dtype(job, 0);
    bool does = p->scales[1] && !job->kernel->entry->spec->label &&
                (dtype == TN_INT8 || dtype == TN_UINT8 || tn_fits_float32(dtype)) &&
                tn_result_count(job, 0) > 0 && job->in[p->second]->shape.rank > 1 &&
                (!bias || bias->dtype == TN_INT32) && is_single(job, p->scales[0]) &&
                is_single(job, p->result_scale) &&
                (!p->result_scale || is_single(job, p->result_scale + 1));
    const int vectors[] = {p->scales[1], p->bias, p->addend};
    for (int i = 0; does && i < TN_COUNT(vectors); i++) {
        const tn_tensor *x = operand(job, vectors[i]);
        does = !x || x->count == 1 || (x->shape.rank == 1 && x->count == channels_of(job).length);
    }
    return does;
}

static tn_status find_rescaling(tn_job *job, float first_scale, tn_rescaling *how)
{
    const tn_coded_params *p = job->params;
    const tn_tensor *multipliers;
    TN_TRY(find_multipliers(job, first_scale, &multipliers));
    int64_t channels = channels_of(job).length;
    tn_dtype dtype = tn_result_dtype(job, 0);
    *how = (tn_rescaling){.gives_floats = tn_fits_float32(dtype),
                          .multipliers = by_channel(job, multipliers, channels),
                          .biases = by_channel(job, operand(job, p->bias), channels),
                          .addends = by_channel(job, operand(job, p->addend), channels),
                          .step = 1,
                          .low = -INFINITY};
    if (!how->gives_floats) {
        tn_interval codes = tn_quantised_range(job, dtype);
        how->zero_point = (float)tn_scalar_or(job, p->result_scale + 1, 0);
        how->low = codes.low;
        how->high = codes.high;
    }
    return TN_OK;
}

typedef struct requantising {
    tn_rescaling how;
    uint8_t *y;
    const float *sums;
    int64_t length, channels; /* A row has all the channels, or else one. */
} requantising;

static void requantise_rows(const void *argument, int64_t begin, int64_t end, int thread)
{
    const requantising *r = argument;
    for (int64_t row = begin; row < end; row++)
        tn_simd()->rescale(r->y + row * r->length, 0,
                           &(tn_sums){r->sums + row * r->length, 1, r->length,
                                      .first = r->how.step ? 0 : row % r->channels},
                           &r->how);
}

/* From sums in float32 to bytes, in one pass. */
static tn_status requantise(tn_job *job, float first_scale)
{
    const tn_tensor *sums = job->out[0];
    tn_fibres f = channels_of(job);
    tn_tensor *y = tn_temporary_tensor(job, tn_result_dtype(job, 0), sums->shape);
    requantising r = {{0}, y->data, sums->data, f.inner == 1 ? f.length : f.inner, f.length};
    TN_TRY(find_rescaling(job, first_scale, &r.how));
    r.how.sums_are_floats = true;
    r.how.step = f.inner == 1;
    tn_parallel(job, sums->count / r.length, r.length / 2, requantise_rows, &r);
    tn_release(sums);
    job->out[0] = tn_retain(y);
    return TN_OK;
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
    if (ends_by_channel(job) && job->out[0]->dtype == TN_FLOAT32 &&
        !tn_dtype_in(tn_result_dtype(job, 0), TN_FLOATS))
        return requantise(job, first_scale);
    const tn_tensor *multipliers;
    TN_TRY(find_multipliers(job, first_scale, &multipliers));
    result_axes axes = axes_of(job);
    const tn_tensor *y = tn_result_in_floats(job);
    TN_TRY(apply(job, y, TN_ADD, p->bias, axes.columns));
    TN_TRY(rescale(job, y, multipliers, axes));
    if (tn_dtype_in(tn_result_dtype(job, 0), TN_FLOATS))
        return apply(job, y, TN_ADD, p->addend, axes.columns);
    tn_round_floats(y);
    TN_TRY(apply(job, y, TN_ADD, p->result_scale + 1, axes.rows));
    tn_saturate_codes(job, y);
    return TN_OK;
}

/* For codes of any width, and zero points of any shape. */
static tn_status run_in_floats(tn_job *job)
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

static tn_status run_product(tn_job *job)
{
    const tn_coded_params *p = job->params;
    bool is_rescaled = ends_by_channel(job);
    if (!tn_suits_bytes(job, is_rescaled))
        return run_in_floats(job);
    const tn_tensor *a = job->in[0];
    tn_coding coding = {1, p->zero_points[0] ? (float)tn_scalar_or(job, p->zero_points[0], 0) : 0};
    if (p->quantises_first) {
        a = tn_temporary_tensor(job, TN_UINT8, a->shape);
        coding = tn_quantise_input(job, a);
    }
    tn_rescaling how;
    if (is_rescaled) {
        TN_TRY(check_scales(job));
        TN_TRY(find_rescaling(job, coding.scale, &how));
    }
    tn_multiply_bytes(job, a, (int)coding.zero_point, is_rescaled ? &how : NULL);
    return p->scales[1] && !is_rescaled ? finish(job, coding.scale) : TN_OK;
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
    if (status == TN_OK && tn_job_input(job, 2))
        tn_add_to_rows(TN_FLOAT32, projected->data, tn_input_as(job, 2, TN_FLOAT32), x[0] * x[1],
                       projected->shape.dims[2]);
    if (status == TN_OK)
        status = tn_attend_projected(job, TN_FLOAT32, projected->data);
    tn_release(projected);
    return status;
}

const tn_kernel_spec tn_quantised_product_kernels[] = {
    {TN_QUANTISED_PRODUCT, run_product},
    {TN_QUANTISED_PRODUCT, run_in_floats, TN_REFERENCE},
    {TN_QUANTISED_ATTENTION, run_attention},
    {0},
};
