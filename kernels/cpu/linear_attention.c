/* Layers that carry a state of fixed size from call to call, in place of a cache. */
#include "graph/params/attention.h"
#include "kernels/cpu/reals.h"

/* An input as [batch * steps, heads, size]. */
typedef struct by_token {
    const double *elements; /* NULL if it is left out. */
    int64_t heads, size;
} by_token;

typedef struct recurrence {
    by_token queries, keys, values, decay, rate;
    int64_t steps, result_heads;
    double scale;
    double *y, *states;
    double *all_states; /* Or NULL. */
    tn_rooms scratch;   /* A value each. */
} recurrence;

/* For the head of that number among `count`, of which several may share one. */
static const double *head_of(by_token x, int64_t token, int64_t head, int64_t count)
{
    return x.elements + (token * x.heads + head * x.heads / count) * x.size;
}

/* y += factor * x */
static void add_multiple(double *restrict y, double factor, const double *restrict x, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        y[i] += factor * x[i];
}

static void update_state(const recurrence *r, int64_t token, int64_t head, double *state,
                         double *value)
{
    int64_t heads = r->values.heads, rows = r->keys.size, columns = r->values.size;
    const double *key = head_of(r->keys, token, head, heads);
    for (int64_t i = 0; r->decay.elements && i < rows; i++) {
        double factor = exp(head_of(r->decay, token, head, heads)[i % r->decay.size]);
        for (int64_t j = 0; j < columns; j++)
            state[i * columns + j] *= factor;
    }
    tn_copy_reals(TN_FLOAT64, value, head_of(r->values, token, head, heads), columns);
    for (int64_t i = 0; r->rate.elements && i < rows; i++)
        add_multiple(value, -key[i], state + i * columns, columns);
    double rate = r->rate.elements ? *head_of(r->rate, token, head, heads) : 1;
    for (int64_t i = 0; i < rows; i++)
        add_multiple(state + i * columns, rate * key[i], value, columns);
}

static void recur(const void *argument, int64_t begin, int64_t end, int thread)
{
    const recurrence *r = argument;
    int64_t heads = r->values.heads, rows = r->keys.size, columns = r->values.size,
            readers = r->result_heads / heads;
    for (int64_t item = begin; item < end; item++) {
        int64_t head = item % heads, first = item / heads * r->steps;
        double *state = r->states + item * rows * columns;
        for (int64_t token = first; token < first + r->steps; token++) {
            update_state(r, token, head, state, tn_room_of(r->scratch, thread));
            if (r->all_states)
                tn_copy_reals(TN_FLOAT64, r->all_states + (token * heads + head) * rows * columns,
                              state, rows * columns);
            for (int64_t n = head * readers; n < (head + 1) * readers; n++) {
                const double *query = head_of(r->queries, token, n, r->result_heads);
                for (int64_t i = 0; i < rows; i++)
                    add_multiple(r->y + (token * r->result_heads + n) * columns,
                                 r->scale * query[i], state + i * columns, columns);
            }
        }
    }
}

static by_token read_by_token(tn_job *job, int index, int64_t heads)
{
    const tn_tensor *x = tn_job_input(job, index);
    int64_t width = x ? x->shape.dims[2] : 0;
    heads = width == 1 ? 1 : heads;
    return (by_token){tn_input_as(job, index, TN_FLOAT64), heads, width / heads};
}

static tn_status run_linear_attention(tn_job *job)
{
    const tn_linear_attention_params *p = job->params;
    const tn_heads *h = p->operands, *v = &h[TN_VALUES];
    recurrence r = {read_by_token(job, TN_QUERIES, h->heads),
                    read_by_token(job, TN_KEYS, h[TN_KEYS].heads),
                    read_by_token(job, TN_VALUES, v->heads),
                    read_by_token(job, TN_DECAY, v->heads),
                    read_by_token(job, TN_RATE, v->heads),
                    h->length,
                    tn_max(h->heads, v->heads),
                    p->scale != 0 ? p->scale : 1 / sqrt((double)h->size),
                    tn_zeroed_result(job, 0, TN_FLOAT64),
                    tn_zeroed_result(job, TN_PRESENT_STATE, TN_FLOAT64),
                    tn_optional_result(job, TN_ALL_STATES),
                    tn_rooms_for_threads(job, v->size, sizeof(double))};
    if (tn_job_input(job, TN_PAST_STATE))
        tn_copy_reals(TN_FLOAT64, r.states, tn_input_as(job, TN_PAST_STATE, TN_FLOAT64),
                      job->in[TN_PAST_STATE]->count);
    tn_parallel(job, h->batch * v->heads, 4 * h->length * h->size * v->size, recur, &r);
    return TN_OK;
}

static tn_status run_causal_conv(tn_job *job)
{
    const tn_causal_conv_params *p = job->params;
    const int64_t *dims = job->in[0]->shape.dims;
    int64_t steps = dims[2], taps = job->in[1]->shape.dims[2], history = (taps - 1) * p->dilation;
    const double *x = tn_input_as(job, 0, TN_FLOAT64), *weights = tn_input_as(job, 1, TN_FLOAT64),
                 *bias = tn_input_as(job, 2, TN_FLOAT64), *past = tn_input_as(job, 3, TN_FLOAT64);
    double *y = tn_result_as(job, 0, TN_FLOAT64), *present = tn_result_as(job, 1, TN_FLOAT64),
           *padded = tn_zeroed_temporary(job, TN_FLOAT64, history + steps);
    for (int64_t row = 0; row < dims[0] * dims[1]; row++, y += steps) {
        int64_t channel = row % dims[1];
        if (past)
            tn_copy_reals(TN_FLOAT64, padded, past + row * history, history);
        tn_copy_reals(TN_FLOAT64, padded + history, x + row * steps, steps);
        for (int64_t i = 0; i < steps; i++)
            y[i] = bias ? bias[channel] : 0;
        for (int64_t tap = 0; tap < taps; tap++)
            add_multiple(y, weights[channel * taps + tap], padded + tap * p->dilation, steps);
        tn_activate_reals(&p->activation, TN_FLOAT64, y, steps);
        tn_copy_reals(TN_FLOAT64, present + row * history, padded + steps, history);
    }
    return TN_OK;
}

const tn_kernel_spec tn_linear_attention_kernels[] = {
    {TN_LINEAR_ATTENTION, run_linear_attention},
    {TN_CAUSAL_CONV, run_causal_conv},
    {0},
};
