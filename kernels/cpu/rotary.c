/* Rotary embeddings (RoPE): each pair (a, b) of a head becomes (a cos - b sin, a sin + b cos). */
#include "base/multiversion.h"
#include "kernels/cpu/attention.h"

#define ROTATE(name, real)                                                          \
    TN_MULTIVERSION static void name(void *head, const void *angles, int64_t pairs, \
                                     bool interleaved)                              \
    {                                                                               \
        const real *cosines = angles, *sines = cosines + pairs;                     \
        __typeof__(real) *restrict x = head;                                        \
        for (int64_t i = 0; interleaved && i < pairs; i++) {                        \
            real a = x[2 * i], b = x[2 * i + 1];                                    \
            x[2 * i] = a * cosines[i] - b * sines[i];                               \
            x[2 * i + 1] = a * sines[i] + b * cosines[i];                           \
        }                                                                           \
        for (int64_t i = 0; !interleaved && i < pairs; i++) {                       \
            real a = x[i], b = x[i + pairs];                                        \
            x[i] = a * cosines[i] - b * sines[i];                                   \
            x[i + pairs] = a * sines[i] + b * cosines[i];                           \
        }                                                                           \
    }

ROTATE(rotate_floats, float)
ROTATE(rotate_doubles, double)

tn_status tn_rotate(tn_job *job, const tn_rotation *r, tn_dtype dtype, tn_head_array x, tn_heads h)
{
    const tn_tensor *table = job->in[r->cosines];
    int64_t pairs = r->pairs, rows = tn_shape_span(table->shape, 0, table->shape.rank - 1);
    void *angles = tn_temporary(job, dtype, 2 * pairs);
    for (int64_t token = 0; token < h.batch * h.length; token++) {
        int64_t row = r->rows[token];
        if (row < 0 || row >= rows)
            return tn_fail(TN_INVALID, "the position %" PRId64 " is out of range", row);
        for (int i = 0; i < 2; i++) /* The tables are long, and few of their rows are needed. */
            tn_tensor_read_as(job->in[r->cosines + i], row * pairs, pairs, dtype,
                              tn_real_at(dtype, angles, i * pairs));
        for (int64_t n = 0, entry = token / h.length, step = token % h.length; n < h.heads; n++)
            (dtype == TN_FLOAT32 ? rotate_floats : rotate_doubles)(
                tn_head_at(dtype, x, entry, n, step), angles, pairs, r->interleaved);
    }
    return TN_OK;
}

static tn_status run_rotary(tn_job *job)
{
    const tn_rotary_params *p = job->params;
    if (!tn_dtype_in(job->in[0]->dtype, TN_FLOATS))
        return tn_refuse_dtype(job->in[0]->dtype);
    tn_heads h = p->input;
    const int64_t *positions = tn_input_as(job, p->positions, TN_INT64);
    int64_t *rows = tn_temporary(job, TN_INT64, h.batch * h.length),
            period = p->takes_offset
                         ? h.length
                         : job->in[positions ? p->positions : p->cosines]->shape.dims[0] * h.length;
    for (int64_t token = 0; token < h.batch * h.length; token++)
        rows[token] = !positions        ? token % period
                      : p->takes_offset ? tn_min(*positions, TN_LARGEST_SIZE) + token % period
                                        : positions[token % period];

    tn_dtype dtype = tn_real_dtype(job);
    void *y = tn_result_as(job, 0, dtype);
    tn_copy_reals(dtype, y, tn_input_as(job, 0, dtype), job->in[0]->count);
    return tn_rotate(job, &(tn_rotation){p->cosines, p->rotated / 2, p->interleaved, rows}, dtype,
                     (tn_head_array){y, tn_strides_of(h, job->in[0]->shape.rank)}, h);
}

const tn_kernel_spec tn_rotary_kernels[] = {
    {TN_ROTARY_EMBEDDING, run_rotary},
    {TN_ROTARY_EMBEDDING, run_rotary, TN_REFERENCE},
    {0},
};
