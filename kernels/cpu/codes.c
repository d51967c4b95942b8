#include "kernels/cpu/codes.h"

#include "base/multiversion.h"
#include "kernels/cpu/simd/simd.h"

void tn_read_floats(tn_job *job, int index, float *y)
{
    const tn_tensor *x = job->in[index];
    if (tn_dtype_in(x->dtype, TN_READ_AS_FLOATS)) {
        tn_tensor_read_as(x, 0, x->count, TN_FLOAT32, y);
    } else {
        tn_job_fail(job, tn_refuse_dtype(x->dtype));
        memset(y, 0, (size_t)x->count * sizeof *y);
    }
}

const tn_tensor *tn_float_copy(tn_job *job, int index)
{
    const tn_tensor *copy = tn_temporary_tensor(job, TN_FLOAT32, job->in[index]->shape);
    tn_read_floats(job, index, copy->data);
    return copy;
}

const tn_tensor *tn_converted(tn_job *job, const tn_tensor *x, tn_dtype dtype)
{
    if (x->dtype == dtype)
        return x;
    const tn_tensor *y = tn_temporary_tensor(job, dtype, x->shape);
    tn_convert(dtype, y->data, x->dtype, x->data, x->count);
    return y;
}

const tn_tensor *tn_result_in_floats(tn_job *job)
{
    const tn_tensor *y = tn_retain(tn_converted(job, job->out[0], TN_FLOAT32));
    tn_release(job->out[0]);
    return job->out[0] = y;
}

typedef struct update {
    tn_kind kind;
    float *y;
    const float *values;
} update;

static void update_row(const void *argument, const tn_row *row)
{
    const update *u = argument;
    float *y = u->y + row->starts[0];
    tn_simd()->binary[u->kind](y, y, 1, u->values + row->starts[1], row->steps[1], row->length);
}

static bool broadcasts_to(tn_shape part, tn_shape whole)
{
    bool does = part.rank <= whole.rank;
    for (int i = 1; does && i <= part.rank; i++)
        does =
            part.dims[part.rank - i] == 1 || part.dims[part.rank - i] == whole.dims[whole.rank - i];
    return does;
}

tn_status tn_update(tn_job *job, const tn_tensor *y, tn_kind kind, const float *values,
                    tn_shape shape)
{
    if (!values || y->count == 0)
        return TN_OK;
    if (tn_shape_span(shape, 0, shape.rank) == 1)
        shape = tn_scalar_shape();
    if (!broadcasts_to(shape, y->shape))
        return tn_fail(TN_INVALID, "the scales, zero points or biases do not fit the data's shape");
    tn_walk walk;
    tn_walk_init(&walk, y->shape);
    tn_walk_broadcast(&walk, 1, shape);
    tn_walk_rows(job, &walk, 1, update_row, &(update){kind, y->data, values});
    return TN_OK;
}

void tn_update_by(tn_job *job, const tn_tensor *y, tn_kind kind, float value)
{
    (void)tn_update(job, y, kind, &value, tn_scalar_shape());
}

static void round_floats(float *y, int64_t count)
{
    tn_simd()->unary[TN_ROUND](y, y, count, &(tn_unary_params){0});
}

TN_MULTIVERSION static void saturate(float *y, int64_t count, tn_interval codes)
{
    for (int64_t i = 0; i < count; i++)
        y[i] = tn_saturate(y[i], codes);
}

void tn_saturate_floats(float *y, int64_t count, tn_interval codes)
{
    saturate(y, count, codes);
}

void tn_round_floats(const tn_tensor *y)
{
    round_floats(y->data, y->count);
}

void tn_saturate_codes(tn_job *job, const tn_tensor *y)
{
    saturate(y->data, y->count, tn_quantised_range(job, tn_result_dtype(job, 0)));
}

enum { LANES = 32 };

/* In lanes, so that the compiler can vectorise it. */
TN_MULTIVERSION static void widen_lanes(float *restrict lows, float *restrict highs, const float *x,
                                        int64_t rows)
{
    for (; rows > 0; rows--, x += LANES) {
        for (int i = 0; i < LANES; i++) {
            lows[i] = x[i] < lows[i] ? x[i] : lows[i];
            highs[i] = x[i] > highs[i] ? x[i] : highs[i];
        }
    }
}

tn_interval tn_min_and_max(const float *x, int64_t count)
{
    float lows[LANES] = {0}, highs[LANES] = {0}, rest[LANES] = {0};
    widen_lanes(lows, highs, x, count / LANES);
    for (int64_t i = 0; i < count % LANES; i++)
        rest[i] = x[count - 1 - i];
    widen_lanes(lows, highs, rest, 1);
    tn_interval seen = {0, 0};
    for (int i = 0; i < LANES; i++)
        seen = (tn_interval){lows[i] < seen.low ? lows[i] : seen.low,
                             highs[i] > seen.high ? highs[i] : seen.high};
    return seen;
}

tn_coding tn_dynamic_coding(const float *x, int64_t count)
{
    tn_interval seen = tn_min_and_max(x, count), codes = {0, UINT8_MAX};
    float scale = seen.high == seen.low ? 1 : tn_width(seen) / codes.high;
    return (tn_coding){scale, rintf(tn_saturate(-seen.low / scale, codes))};
}

tn_coding tn_quantise_dynamically(float *y, const float *x, int64_t count)
{
    tn_coding c = tn_dynamic_coding(x, count);
    tn_simd()->binary[TN_DIV](y, x, 1, &c.scale, 0, count);
    round_floats(y, count);
    saturate(y, count, (tn_interval){-c.zero_point, UINT8_MAX - c.zero_point});
    return c;
}
