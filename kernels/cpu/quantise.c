/* Linear quantisation: q = saturate(round(x / scale) + zero_point). All steps are done on one chunk
 * while it is in the cache. */
#include "infer/shape_rules.h"
#include "kernels/cpu/codes.h"
#include "kernels/cpu/weights.h"

enum { CHUNK = 2048, SURVEYED = 2 * CHUNK };

/* Scales or zero points: a single one, a vector along the axis, or a tensor of the data's rank with
 * one for each block. */
typedef struct coefficients {
    const float *at; /* NULL if the node has none. */
    tn_fibres own, data;
    int64_t block;
} coefficients;

typedef struct coder {
    const tn_tensor *x, *y;
    coefficients scales, zero_points;
    tn_dtype precision; /* Of the division, if that is coarser than float32. */
    tn_narrowing narrowing;
    tn_interval codes;
} coder;

static coefficients single(const float *value, int64_t count)
{
    return (coefficients){value, {1, 1, 1}, {1, 1, count}, 1};
}

static tn_status lay_out(tn_job *job, int index, const float *values, coefficients *c)
{
    const tn_quantise_params *p = job->params;
    tn_shape data = job->in[0]->shape, shape = tn_operand_shape(job->call, index);
    *c = single(values, job->in[0]->count);
    if (!values || job->in[index]->count == 1)
        return TN_OK;
    tn_dim axis = p->axis;
    TN_TRY(tn_resolve_axis(&axis, data.rank));
    tn_fibres f = tn_fibres_of(data, axis, axis + 1), own = {0};
    if (shape.rank == data.rank)
        own = tn_fibres_of(shape, axis, axis + 1);
    else if (shape.rank == 1)
        own = (tn_fibres){1, shape.dims[0], 1};
    if ((own.outer != 1 && own.outer != f.outer) || (own.inner != 1 && own.inner != f.inner) ||
        (own.length != 1 && own.length != tn_ceil_div(f.length, tn_max(p->block, 1))))
        return tn_fail(TN_INVALID, "the scales or zero points do not fit the data's shape");
    *c =
        (coefficients){values, own, f, own.length > 1 ? tn_clamp(p->block, 1, f.length) : f.length};
    if (f.inner == 1 && c->block == 1) /* They vary along rows. */
        *c = (coefficients){values, {own.outer, 1, f.length}, {f.outer, 1, f.length}, 1};
    return TN_OK;
}

/* y = kind(y, c), where y is the data from its element `first` on. */
static void apply(float *y, tn_kind kind, const coefficients *c, int64_t first, int64_t count)
{
    void (*zip)(float *, const float *, int64_t, const float *, int64_t, int64_t) =
        tn_simd()->binary[kind];
    /* A run is a row of coefficients, or the rows of a block that share a single one. */
    bool varies = c->own.inner > 1;
    int64_t slab = c->data.length * c->data.inner, run = (varies ? 1 : c->block) * c->data.inner;
    for (int64_t end = first + count; c->at && first < end;) {
        int64_t i = first / slab, k = first % slab / run, skipped = first % slab % run,
                stop = tn_min(end, (i + 1) * slab);
        const float *own = c->at + (c->own.outer > 1 ? i : 0) * c->own.length * c->own.inner;
        for (int64_t n; first < stop; first += n, y += n, k++, skipped = 0) {
            n = tn_min(run - skipped, stop - first);
            zip(y, y, 1, own + (varies ? k / c->block * run + skipped : k), varies, n);
        }
    }
}

static void round_to(tn_dtype dtype, float *y, int64_t count)
{
    double rounded[CHUNK];
    for (int64_t done = 0; dtype && done < count; done += CHUNK) {
        tn_convert(dtype, rounded, TN_FLOAT32, y + done, tn_min(CHUNK, count - done));
        tn_convert(TN_FLOAT32, y + done, dtype, rounded, tn_min(CHUNK, count - done));
    }
}

/* saturate(round(y) + zero_point), as floats. */
static void round_to_codes(const coder *c, float *y, int64_t first, int64_t count)
{
    tn_dtype dtype = c->y->dtype;
    if (!tn_dtype_in(dtype, TN_NARROW_FLOATS)) {
        tn_simd()->unary[TN_ROUND](y, y, count, &(tn_unary_params){0});
        apply(y, TN_ADD, &c->zero_points, first, count);
        tn_saturate_floats(y, count, c->codes);
        return;
    }
    if (tn_dtype_bits(dtype) < 8) /* Runtimes ignore the zero point of a float8. */
        apply(y, TN_ADD, &c->zero_points, first, count);
    for (int64_t i = 0; i < count; i++)
        y[i] = tn_minifloat_value(dtype, tn_minifloat_bits(dtype, y[i], c->narrowing));
}

/* A quotient of 16-bit floats, rounded first to float32, still rounds to the right one. */
static void encode(const coder *c, void *results, float *y, int64_t first, int64_t count)
{
    round_to(c->precision, y, count);
    apply(y, TN_DIV, &c->scales, first, count);
    round_to(c->precision, y, count);
    round_to_codes(c, y, first, count);
    if (results != y)
        tn_convert(c->y->dtype, results, TN_FLOAT32, y, count);
}

static void decode(const coder *c, void *results, float *y, int64_t first, int64_t count)
{
    apply(y, TN_SUB, &c->zero_points, first, count);
    apply(y, TN_MUL, &c->scales, first, count);
    if (results != y)
        tn_convert(c->y->dtype, results, TN_FLOAT32, y, count);
}

/* Makes the results of one chunk, from its floats in `y`, which may be those results. */
typedef void coding_step(const coder *c, void *results, float *y, int64_t first, int64_t count);

typedef struct recoding {
    const coder *coder;
    coding_step *step;
} recoding;

static void recode_chunks(const void *argument, int64_t begin, int64_t end, int thread)
{
    const recoding *r = argument;
    const tn_tensor *x = r->coder->x, *y = r->coder->y;
    _Alignas(64) float room[CHUNK];
    for (int64_t first = begin * CHUNK; first < end * CHUNK; first += CHUNK) {
        int64_t count = tn_min(CHUNK, x->count - first);
        void *results = (char *)y->data + first * tn_dtype_info(y->dtype)->size;
        float *floats = y->dtype == TN_FLOAT32 ? results : room;
        tn_tensor_read_as(x, first, count, TN_FLOAT32, floats);
        r->step(r->coder, results, floats, first, count);
    }
}

static tn_status recode(tn_job *job, coder *c, coding_step *step)
{
    tn_dtype from = job->in[0]->dtype, to = tn_result_dtype(job, 0);
    if (!tn_dtype_in(from, TN_READ_AS_FLOATS) || !tn_dtype_in(to, TN_READ_AS_FLOATS))
        return tn_refuse_dtype(tn_dtype_in(from, TN_READ_AS_FLOATS) ? to : from);
    tn_result_as(job, 0, to);
    c->x = job->in[0];
    c->y = job->out[0];
    tn_parallel(job, tn_ceil_div(c->x->count, CHUNK), CHUNK / 2, recode_chunks,
                &(recoding){c, step});
    return TN_OK;
}

typedef struct byte_coder {
    const float *x;
    const tn_tensor *y;
    float scale;
    tn_rescaling how;
} byte_coder;

static void encode_byte_chunks(const void *argument, int64_t begin, int64_t end, int thread)
{
    const byte_coder *c = argument;
    const tn_simd_table *simd = tn_simd();
    _Alignas(64) float quotients[CHUNK];
    for (int64_t first = begin * CHUNK; first < end * CHUNK; first += CHUNK) {
        int64_t count = tn_min(CHUNK, c->y->count - first);
        simd->binary[TN_DIV](quotients, c->x + first, 1, &c->scale, 0, count);
        simd->rescale((uint8_t *)c->y->data + first, 0, &(tn_sums){quotients, 1, count}, &c->how);
    }
}

/* The usual case: int8 or uint8, with a single scale. */
static void encode_bytes(tn_job *job, const float *x, const tn_tensor *y, tn_coding coding)
{
    tn_interval codes = tn_quantised_range(job, y->dtype);
    byte_coder c = {x,
                    y,
                    coding.scale,
                    {true, .multipliers = &(float){1}, .zero_point = coding.zero_point,
                     .low = codes.low, .high = codes.high}};
    tn_parallel(job, tn_ceil_div(y->count, CHUNK), CHUNK, encode_byte_chunks, &c);
}

static tn_status run_quantise(tn_job *job)
{
    const tn_quantise_params *p = job->params;
    tn_dtype dtype = tn_result_dtype(job, 0);
    if ((dtype == TN_INT8 || dtype == TN_UINT8) && job->in[0]->dtype == TN_FLOAT32 &&
        !p->precision && job->in[1]->count == 1 &&
        (!tn_job_input(job, 2) || job->in[2]->count == 1)) {
        tn_result_as(job, 0, dtype);
        encode_bytes(job, tn_tensor_data(job->in[0]), job->out[0],
                     (tn_coding){(float)tn_scalar_or(job, 1, 1), (float)tn_scalar_or(job, 2, 0)});
        return TN_OK;
    }
    coder c = {.precision = p->precision, .narrowing = {!p->overflows, TN_ROUND_NEAREST}};
    const tn_tensor *scales = tn_float_copy(job, 1);
    round_to(c.precision, scales->data, scales->count);
    TN_TRY(lay_out(job, 1, scales->data, &c.scales));
    TN_TRY(lay_out(job, 2, tn_input_as(job, 2, TN_FLOAT32), &c.zero_points));
    if (!tn_dtype_in(dtype, TN_NARROW_FLOATS))
        c.codes = tn_quantised_range(job, dtype);
    return recode(job, &c, encode);
}

static tn_status run_dequantise(tn_job *job)
{
    if (tn_defer_dequantise(job))
        return TN_OK;
    coder c = {0};
    TN_TRY(lay_out(job, 1, tn_input_as(job, 1, TN_FLOAT32), &c.scales));
    TN_TRY(lay_out(job, 2, tn_input_as(job, 2, TN_FLOAT32), &c.zero_points));
    if (c.zero_points.at && tn_width(tn_min_and_max(c.zero_points.at, job->in[2]->count)) == 0 &&
        tn_dtype_in(job->in[2]->dtype, TN_INTEGERS | TN_NARROW_INTEGERS))
        c.zero_points.at = NULL; /* Weights are mostly symmetric. */
    return recode(job, &c, decode);
}

typedef struct survey {
    const float *x;
    int64_t count;
    tn_interval *ranges; /* By chunk. */
} survey;

static void find_ranges(const void *argument, int64_t begin, int64_t end, int thread)
{
    const survey *s = argument;
    for (int64_t i = begin; i < end; i++)
        s->ranges[i] =
            tn_min_and_max(s->x + i * SURVEYED, tn_min(SURVEYED, s->count - i * SURVEYED));
}

tn_coding tn_quantise_input(tn_job *job, const tn_tensor *y)
{
    int64_t chunks = tn_ceil_div(y->count, SURVEYED);
    survey s = {tn_input_as(job, 0, TN_FLOAT32), y->count,
                TN_TEMPORARIES(job, tn_interval, chunks)};
    tn_parallel(job, chunks, SURVEYED, find_ranges, &s);
    tn_coding coding = tn_dynamic_coding((const float *)s.ranges, 2 * chunks);
    encode_bytes(job, s.x, y, coding);
    return coding;
}

static tn_status run_dynamic_quantise(tn_job *job)
{
    tn_result_as(job, 0, TN_UINT8);
    tn_coding chosen = tn_quantise_input(job, job->out[0]);
    *(float *)tn_result_as(job, 1, TN_FLOAT32) = chosen.scale;
    *(float *)tn_result_as(job, 2, TN_FLOAT32) = chosen.zero_point;
    return TN_OK;
}

const tn_kernel_spec tn_quantise_kernels[] = {
    {TN_DEQUANTISE, run_dequantise},
    {TN_DYNAMIC_QUANTISE, run_dynamic_quantise},
    {TN_QUANTISE, run_quantise},
    {0},
};
