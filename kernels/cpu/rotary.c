/* Rotary embeddings (RoPE): each pair (a, b) of a head becomes (a cos - b sin, a sin + b cos). */
#include "kernels/cpu/attention.h"

tn_status tn_rotate(tn_job *job, const tn_rotation *r, tn_dtype dtype, void *x, tn_heads h,
                    tn_head_strides strides)
{
    const tn_tensor *table = job->in[r->cosines];
    int64_t pairs = r->pairs, rows = tn_shape_span(table->shape, 0, table->shape.rank - 1),
            apart = r->interleaved ? 1 : pairs;
    double *head = tn_temporary(job, TN_FLOAT64, 4 * pairs), *cosines = head + 2 * pairs,
           *sines = cosines + pairs;
    void *stored = tn_temporary(job, table->dtype, pairs);
    for (int64_t token = 0; token < h.batch * h.length; token++) {
        int64_t row = r->rows[token];
        if (row < 0 || row >= rows)
            return tn_fail(TN_INVALID, "the position %" PRId64 " is out of range", row);
        for (int i = 0; i < 2; i++) { /* The tables are long, and few of their rows are needed. */
            tn_tensor_read(job->in[r->cosines + i], row * pairs, pairs, stored);
            tn_convert(TN_FLOAT64, cosines + i * pairs, table->dtype, stored, pairs);
        }
        int64_t first = token / h.length * strides.batch + token % h.length * strides.step;
        for (int64_t n = 0; n < h.heads; n++) {
            void *at = tn_real_at(dtype, x, first + n * strides.head);
            tn_convert(TN_FLOAT64, head, dtype, at, 2 * pairs);
            for (int64_t i = 0; i < pairs; i++) {
                double *pair = head + (r->interleaved ? 2 * i : i), a = pair[0], b = pair[apart];
                pair[0] = a * cosines[i] - b * sines[i];
                pair[apart] = a * sines[i] + b * cosines[i];
            }
            tn_convert(dtype, at, TN_FLOAT64, head, 2 * pairs);
        }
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
                     y, h, tn_strides_of(h, job->in[0]->shape.rank));
}

const tn_kernel_spec tn_rotary_kernels[] = {
    {TN_ROTARY_EMBEDDING, run_rotary},
    {0},
};
