/* RNN, GRU and LSTM. x @ W is one product for all time steps; h @ R goes step by step. */
#include "graph/params/rnn.h"
#include "kernels/cpu/codes.h"
#include "kernels/cpu/gemm.h"
#include "kernels/cpu/gemm_tiled.h"
#include "kernels/cpu/reals.h"

/* A direction multiplies by three matrices: the weights, and the recurrence in up to two parts. */
enum { BY_WEIGHTS, BY_RECURRENCE, BY_CANDIDATE, PRODUCTS };

/* A step of fewer multiplications than this is best left to one thread. If the other direction can
 * take a second one meanwhile, so is a larger step. */
enum { SMALL_STEP = 1 << 16, SMALL_STEP_OF_TWO = 1 << 18 };

typedef struct ends {
    const int64_t *lengths; /* Or NULL. */
    const char *first[2];   /* The hidden state and the cell; NULL for zeros. */
    char *last[2], *all;    /* NULL if they are not wanted. */
} ends;

/* One direction. Vectors are bytes, so that the same code serves float32 and float64. */
typedef struct layer {
    tn_job *job;
    const tn_recurrent_params *params;
    const tn_unary_params *functions;
    tn_dtype dtype;
    int64_t direction, steps, batch, hidden;
    int64_t longest; /* Of the sequences. */
    int64_t vector;  /* The bytes of `hidden` numbers. */
    ends ends;
    const char *peepholes, *candidate_bias;
    char *inputs, *gates, *hiddens, *cells, *scratch; /* Only the first has all steps. */
    tn_gemm products[PRODUCTS]; /* With the recurrence, but without `a` and `c`. */
    bool is_quantised;          /* So is each product's left factor, over the whole batch. */
    bool is_alone; /* Its steps keep to one thread, do without the job, and cannot fail. */
} layer;

/* Finishes `count` gates in a row with the direction's function of that number. */
static void open_gates(const layer *l, int function, void *gates, int count)
{
    float clip = l->params->clip;
    if (clip > 0)
        tn_activate_reals(&(tn_unary_params){TN_CLAMP, -clip, clip}, l->dtype, gates,
                          count * l->hidden);
    tn_activate_reals(&l->functions[function], l->dtype, gates, count * l->hidden);
}

static void add(const layer *l, void *y, const void *x, int vectors)
{
    tn_combine_reals(TN_ADD, l->dtype, y, y, x, 1, vectors * l->hidden);
}

static void times(const layer *l, void *y, const void *a, const void *b)
{
    tn_combine_reals(TN_MUL, l->dtype, y, a, b, 1, l->hidden);
}

/* y = dequantise(quantise(x)) */
static const void *rounded_to_codes(void *y, const void *x, int64_t count)
{
    float scale = tn_quantise_dynamically(y, x, count).scale;
    tn_simd()->binary[TN_MUL](y, y, 1, &scale, 0, count);
    return y;
}

/* c = a @ that part of the recurrence */
static tn_status recur(const layer *l, int product, const void *a, void *c)
{
    if (l->is_quantised)
        a = rounded_to_codes(l->scratch, a, l->batch * l->hidden);
    if (l->is_alone) {
        tn_multiply_serially(c, a, l->batch, l->products[product].packed);
        return TN_OK;
    }
    tn_gemm g = l->products[product];
    g.a = a;
    g.c = c;
    tn_runtime *runtime = l->job->kernel->runtime;
    int kept = runtime->temporaries.count;
    tn_status status = tn_multiply(l->job, &g);
    tn_release_temporaries(runtime, kept);
    return status;
}

static int64_t length_of(const layer *l, int64_t b)
{
    return l->ends.lengths ? l->ends.lengths[b] : l->steps;
}

/* Where a sequence is at a step. One that has ended stays inside the input. */
static int64_t time_at(const layer *l, int64_t step, int64_t b)
{
    bool backwards = l->params->backwards || l->direction == 1;
    return backwards ? tn_max(length_of(l, b) - 1 - step, 0) : step;
}

/* The input's share of a sequence's gates. */
static const char *inputs_at(const layer *l, int64_t step, int64_t b)
{
    int64_t t = time_at(l, step, b),
            row = l->params->batch_first ? b * l->steps + t : t * l->batch + b;
    return l->inputs + row * l->params->gates * l->vector;
}

/* A step replaces the hidden state of the whole batch. */
typedef tn_status (*step_function)(const layer *l, int64_t step);

static tn_status step_plain(const layer *l, int64_t step)
{
    TN_TRY(recur(l, BY_RECURRENCE, l->hiddens, l->gates));
    for (int64_t b = 0, v = l->vector; b < l->batch; b++) {
        tn_combine_reals(TN_ADD, l->dtype, l->hiddens + b * v, l->gates + b * v,
                         inputs_at(l, step, b), 1, l->hidden);
        open_gates(l, 0, l->hiddens + b * v, 1);
    }
    return TN_OK;
}

static tn_status step_gru(const layer *l, int64_t step)
{
    int64_t v = l->vector;
    bool late = l->params->resets_product;
    char *candidates = l->gates + 2 * l->batch * v;
    TN_TRY(recur(l, BY_RECURRENCE, l->hiddens, l->gates));
    for (int64_t b = 0; b < l->batch; b++) {
        char *update = l->gates + 2 * b * v;
        add(l, update, inputs_at(l, step, b), 2);
        open_gates(l, 0, update, 2);
        if (!late)
            times(l, l->scratch + b * v, update + v, l->hiddens + b * v);
    }
    TN_TRY(recur(l, BY_CANDIDATE, late ? l->hiddens : l->scratch, candidates));
    for (int64_t b = 0; b < l->batch; b++) {
        char *update = l->gates + 2 * b * v, *candidate = candidates + b * v,
             *hidden = l->hiddens + b * v;
        if (l->candidate_bias)
            add(l, candidate, l->candidate_bias, 1);
        if (late)
            times(l, candidate, candidate, update + v);
        add(l, candidate, inputs_at(l, step, b) + 2 * v, 1);
        open_gates(l, 1, candidate, 1);
        tn_combine_reals(TN_SUB, l->dtype, hidden, hidden, candidate, 1, l->hidden);
        times(l, hidden, hidden, update);
        add(l, hidden, candidate, 1);
    }
    return TN_OK;
}

static void open_lstm_gate(const layer *l, char *gates, int gate, const char *cell)
{
    if (l->peepholes) {
        times(l, l->scratch, l->peepholes + gate * l->vector, cell);
        add(l, gates + gate * l->vector, l->scratch, 1);
    }
    open_gates(l, 0, gates + gate * l->vector, 1);
}

static tn_status step_lstm(const layer *l, int64_t step)
{
    enum { INPUT, OUTPUT, FORGET, CANDIDATE };
    TN_TRY(recur(l, BY_RECURRENCE, l->hiddens, l->gates));
    for (int64_t b = 0, v = l->vector; b < l->batch; b++) {
        char *gates = l->gates + 4 * b * v, *candidate = gates + CANDIDATE * v,
             *cell = l->cells + b * v, *hidden = l->hiddens + b * v;
        add(l, gates, inputs_at(l, step, b), 4);
        open_lstm_gate(l, gates, INPUT, cell);
        open_gates(l, 1, candidate, 1);
        if (l->params->couples_gates) {
            tn_combine_reals(TN_SUB, l->dtype, candidate, candidate, cell, 1, l->hidden);
        } else {
            open_lstm_gate(l, gates, FORGET, cell);
            times(l, cell, cell, gates + FORGET * v);
        }
        times(l, candidate, candidate, gates + INPUT * v);
        add(l, cell, candidate, 1);

        open_lstm_gate(l, gates, OUTPUT, cell);
        memcpy(hidden, cell, (size_t)v);
        tn_activate_reals(&l->functions[2], l->dtype, hidden, l->hidden);
        times(l, hidden, hidden, gates + OUTPUT * v);
    }
    return TN_OK;
}

/* The direction's part of an operand that has `vectors` for each; NULL if it is left out. */
static const char *own_part(const layer *l, int index, int64_t vectors)
{
    const char *all = tn_input_as(l->job, index, l->dtype);
    return all ? all + l->direction * vectors * l->vector : NULL;
}

/* A product with `count` of the direction's gates from `first` on, in matrices that have all. */
static tn_gemm product_with(const layer *l, int product, const char *matrices, int first, int count)
{
    const tn_tensor *source =
        l->job->in[product == BY_WEIGHTS ? TN_RNN_WEIGHTS : TN_RNN_RECURRENCE];
    int64_t depth = source->shape.dims[2];
    return (tn_gemm){l->dtype,
                     l->batch,
                     count * l->hidden,
                     depth,
                     .b = matrices + (l->direction * l->params->gates + first) * depth * l->vector,
                     .transpose_b = true,
                     .packed =
                         tn_packed_slot(l->job, (int)l->direction * PRODUCTS + product, source)};
}

/* x @ W + bias for all time steps at once, with the biases that no reset gate scales. */
static tn_status project_inputs(layer *l)
{
    int gates = l->params->gates;
    tn_gemm g =
        product_with(l, BY_WEIGHTS, tn_gemm_input(l->job, TN_RNN_WEIGHTS, l->dtype), 0, gates);
    g.rows *= l->steps;
    g.a = tn_gemm_input(l->job, TN_RNN_INPUT, l->dtype);
    g.c = l->inputs;
    if (l->is_quantised) {
        g.rows = l->longest * l->batch;
        g.a = rounded_to_codes(tn_temporary(l->job, l->dtype, g.rows * g.depth),
                               tn_input_as(l->job, TN_RNN_INPUT, l->dtype), g.rows * g.depth);
    }
    TN_TRY(tn_multiply(l->job, &g));

    const char *biases = own_part(l, TN_RNN_BIASES, 2 * (int64_t)gates);
    if (!biases)
        return TN_OK;
    int early = gates - l->params->resets_product;
    memcpy(l->gates, biases, (size_t)(gates * l->vector));
    add(l, l->gates, biases + gates * l->vector, early);
    l->candidate_bias = early < gates ? biases + (gates + early) * l->vector : NULL;
    for (int64_t row = 0; row < g.rows; row++)
        add(l, l->inputs + row * gates * l->vector, l->gates, gates);
    return TN_OK;
}

/* Where a sequence's vector lies in a state that is given or returned. */
static int64_t state_offset(const layer *l, int64_t b)
{
    const tn_recurrent_params *p = l->params;
    return (p->batch_first ? b * p->directions + l->direction : l->direction * l->batch + b) *
           l->vector;
}

static void start_sequence(const layer *l, int64_t b)
{
    const ends *e = &l->ends;
    for (int i = 0; i < 2; i++) {
        char *state = (i ? l->cells : l->hiddens) + b * l->vector;
        if (e->first[i])
            memcpy(state, e->first[i] + state_offset(l, b), (size_t)l->vector);
        else
            memset(state, 0, (size_t)l->vector);
    }
}

static void keep_step(const layer *l, int64_t b, int64_t t, bool is_last)
{
    const ends *e = &l->ends;
    const tn_recurrent_params *p = l->params;
    int64_t place = p->batch_first ? (b * l->steps + t) * p->directions + l->direction
                                   : (t * p->directions + l->direction) * l->batch + b;
    if (e->all)
        memcpy(e->all + place * l->vector, l->hiddens + b * l->vector, (size_t)l->vector);
    for (int i = 0; is_last && i < 2; i++)
        if (e->last[i])
            memcpy(e->last[i] + state_offset(l, b), (i ? l->cells : l->hiddens) + b * l->vector,
                   (size_t)l->vector);
}

/* All sequences take all steps. One that has ended is not kept, and its state returns to zero, so
 * that it widens no range of codes. */
static tn_status take_steps(const layer *l)
{
    int gates = l->params->gates;
    step_function take = gates == 4 ? step_lstm : gates == 3 ? step_gru : step_plain;
    for (int64_t b = 0; b < l->batch; b++)
        start_sequence(l, b);
    for (int64_t step = 0; step < l->longest; step++) {
        TN_TRY(take(l, step));
        for (int64_t b = 0; b < l->batch; b++) {
            if (step < length_of(l, b))
                keep_step(l, b, time_at(l, step, b), step == length_of(l, b) - 1);
            else
                memset(l->hiddens + b * l->vector, 0, (size_t)l->vector);
        }
    }
    return TN_OK;
}

static void take_steps_alone(const void *argument, int64_t begin, int64_t end, int thread)
{
    for (int64_t i = begin; i < end; i++)
        (void)take_steps((const layer *)argument + i);
}

static char *zeros_if_wanted(const layer *l, int index)
{
    return tn_result_wanted(l->job, index) ? tn_zeroed_result(l->job, index, l->dtype) : NULL;
}

static char *room_for(const layer *l, int64_t vectors)
{
    return tn_temporary(l->job, l->dtype, tn_dim_mul(tn_dim_mul(vectors, l->batch), l->hidden));
}

/* Does all that the steps need beforehand. */
static tn_status prepare(layer *l, const char *recurrence)
{
    const tn_recurrent_params *p = l->params;
    l->functions = p->functions[l->direction];
    l->peepholes = own_part(l, TN_RNN_PEEPHOLES, 3);
    l->inputs = room_for(l, tn_dim_mul(l->steps, p->gates));
    l->gates = room_for(l, p->gates);
    l->hiddens = room_for(l, 1);
    l->cells = room_for(l, 1);
    l->scratch = room_for(l, 1);

    int early = p->gates == 3 ? 2 : p->gates; /* A GRU's candidate waits for its reset gate. */
    l->products[BY_RECURRENCE] = product_with(l, BY_RECURRENCE, recurrence, 0, early);
    l->products[BY_CANDIDATE] = product_with(l, BY_CANDIDATE, recurrence, early, p->gates - early);
    for (int i = BY_RECURRENCE; l->dtype == TN_FLOAT32 && i < PRODUCTS; i++)
        if (l->products[i].columns > 0)
            tn_pack_ahead(l->job, &l->products[i]);
    return project_inputs(l);
}

static tn_status run_directions(layer l)
{
    int count = l.params->directions;
    double step = (double)l.batch * (double)l.hidden * (double)l.hidden * l.params->gates;
    l.is_alone = l.dtype == TN_FLOAT32 && step < (count == 2 ? SMALL_STEP_OF_TWO : SMALL_STEP);

    const char *recurrence = tn_gemm_input(l.job, TN_RNN_RECURRENCE, l.dtype);
    layer directions[] = {l, l};
    for (int i = 0; i < count; i++) {
        directions[i].direction = i;
        TN_TRY(prepare(&directions[i], recurrence));
        if (!l.is_alone)
            TN_TRY(take_steps(&directions[i]));
    }
    if (l.is_alone)
        tn_parallel(l.job, count, l.steps * ((int64_t)step / 8 + 100), take_steps_alone,
                    directions);
    return TN_OK;
}

static tn_status run_recurrent(tn_job *job)
{
    const tn_recurrent_params *p = job->params;
    const tn_tensor *x = job->in[TN_RNN_INPUT];
    if (!tn_dtype_in(x->dtype, TN_FLOATS))
        return tn_refuse_dtype(x->dtype);
    layer l = {job,
               p,
               .dtype = job->kernel->entry->spec->label ? TN_FLOAT64 : tn_gemm_dtype(x->dtype),
               .steps = x->shape.dims[p->batch_first],
               .batch = x->shape.dims[!p->batch_first],
               .hidden = p->hidden,
               .is_quantised = job->kernel->node->kind == TN_QUANTISED_LSTM};
    if (l.is_quantised && l.dtype != TN_FLOAT32)
        return tn_refuse_dtype(x->dtype);
    l.vector = l.hidden * (int64_t)tn_dtype_size(l.dtype);
    l.ends =
        (ends){tn_input_as(job, TN_RNN_LENGTHS, TN_INT64),
               {tn_input_as(job, TN_RNN_HIDDEN, l.dtype), tn_input_as(job, TN_RNN_CELL, l.dtype)},
               {zeros_if_wanted(&l, TN_RNN_LAST_HIDDEN), zeros_if_wanted(&l, TN_RNN_LAST_CELL)},
               zeros_if_wanted(&l, TN_RNN_ALL_HIDDEN)};
    for (int64_t b = 0; b < l.batch; b++) {
        if (length_of(&l, b) < 0 || length_of(&l, b) > l.steps)
            return tn_fail(TN_INVALID, "the length %" PRId64 " is out of range", length_of(&l, b));
        l.longest = tn_max(l.longest, length_of(&l, b));
    }
    return l.longest == 0 || l.hidden == 0 ? TN_OK : run_directions(l);
}

/* Combines the transposed codes with their scales or zero points. */
static tn_status apply_by_direction(tn_job *job, const tn_tensor *matrices, tn_kind kind, int index)
{
    tn_shape own = job->in[index]->shape;
    return tn_update(job, matrices, kind, tn_input_as(job, index, TN_FLOAT32),
                     TN_SHAPE_OF(own.dims[0], 1, own.rank > 1 ? own.dims[1] : 1));
}

static tn_status run_quantised_lstm(tn_job *job)
{
    const tn_tensor *operands[TN_RNN_WEIGHT_SCALES];
    memcpy(operands, job->in, sizeof operands);
    for (int i = TN_RNN_WEIGHTS; i <= TN_RNN_RECURRENCE; i++) {
        int scales = i == TN_RNN_WEIGHTS ? TN_RNN_WEIGHT_SCALES : TN_RNN_RECURRENCE_SCALES;
        const tn_tensor *matrices = tn_float_copy(job, i);
        TN_TRY(apply_by_direction(job, matrices, TN_SUB, scales + 1));
        TN_TRY(apply_by_direction(job, matrices, TN_MUL, scales));
        const tn_dim *m = matrices->shape.dims;
        operands[i] = tn_temporary_tensor(job, TN_FLOAT32, TN_SHAPE_OF(m[0], m[2], m[1]));
        tn_transpose_floats(job, operands[i]->data, matrices->data, m[0], m[1], m[2]);
    }
    return run_recurrent(
        &(tn_job){job->kernel, job->call, job->params, TN_COUNT(operands), operands, job->out});
}

const tn_kernel_spec tn_rnn_kernels[] = {
    {TN_RECURRENT, run_recurrent},
    {TN_RECURRENT, run_recurrent, TN_REFERENCE},
    {TN_QUANTISED_LSTM, run_quantised_lstm},
    {0},
};
