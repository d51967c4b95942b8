/* Recurrent layers. The input's share of every step is one product; the rest goes step by step. */
#include "graph/params/sequences.h"
#include "kernels/cpu/gemm.h"
#include "kernels/cpu/simd/simd.h"

/* A direction multiplies by three matrices: the weights, and the recurrence in up to two parts. */
enum { BY_WEIGHTS, BY_RECURRENCE, BY_CANDIDATE, PRODUCTS };

/* One direction. Vectors are bytes, so that the same code serves float32 and float64. */
typedef struct layer {
    tn_job *job;
    const tn_recurrent_params *params;
    const tn_gate_function *functions;
    tn_dtype dtype;
    int64_t direction, steps, batch, hidden;
    int64_t item, vector; /* The bytes of a number, and of `hidden` of them. */
    const char *recurrence, *peepholes, *candidate_bias;
    char *inputs, *gates, *hiddens, *cells, *scratch; /* Only the first has all steps. */
    tn_packed *packed[PRODUCTS];
} layer;

/* y = a + b, a - b or a * b. A step of 0 repeats b. */
static void combine(const layer *l, tn_kind kind, void *y, const void *a, const void *b,
                    int64_t step, int64_t count)
{
    if (l->dtype == TN_FLOAT32)
        tn_simd()->binary[kind](y, a, 1, b, step, count);
    for (int64_t i = 0; l->dtype == TN_FLOAT64 && i < count; i++) {
        double left = ((const double *)a)[i], right = ((const double *)b)[i * step];
        ((double *)y)[i] = kind == TN_ADD   ? left + right
                           : kind == TN_SUB ? left - right
                                            : left * right;
    }
}

static void apply(const layer *l, const tn_unary_params *function, void *y, int64_t count)
{
    if (l->dtype == TN_FLOAT32 && tn_simd()->unary[function->kind]) {
        tn_simd()->unary[function->kind](y, y, count, function);
        return;
    }
    for (int64_t i = 0; i < count; i++) {
        if (l->dtype == TN_FLOAT32)
            ((float *)y)[i] = (float)tn_apply_unary(function, ((float *)y)[i]);
        else
            ((double *)y)[i] = tn_apply_unary(function, ((double *)y)[i]);
    }
}

static void combine_number(const layer *l, tn_kind kind, void *y, float number, int64_t count)
{
    double wide = number;
    if (number != (kind == TN_MUL ? 1.0F : 0.0F))
        combine(l, kind, y, y, l->dtype == TN_FLOAT32 ? (const void *)&number : &wide, 0, count);
}

static void activate(const layer *l, const tn_gate_function *f, void *y, int64_t count)
{
    combine_number(l, TN_MUL, y, f->inner, count);
    apply(l, &f->function, y, count);
    combine_number(l, TN_MUL, y, f->outer, count);
    combine_number(l, TN_ADD, y, f->shift, count);
}

/* Finishes `count` gates in a row with the direction's function of that number. */
static void open_gates(const layer *l, int function, void *gates, int count)
{
    float clip = l->params->clip;
    if (clip > 0)
        apply(l, &(tn_unary_params){TN_CLAMP, -clip, clip}, gates, count * l->hidden);
    activate(l, &l->functions[function], gates, count * l->hidden);
}

static void add(const layer *l, void *y, const void *x, int vectors)
{
    combine(l, TN_ADD, y, y, x, 1, vectors * l->hidden);
}

static void times(const layer *l, void *y, const void *a, const void *b)
{
    combine(l, TN_MUL, y, a, b, 1, l->hidden);
}

static tn_status multiply(const layer *l, int product, tn_gemm g)
{
    tn_runtime *runtime = l->job->kernel->runtime;
    g.dtype = l->dtype;
    g.transpose_b = true;
    g.packed = l->packed[product];

    /* The first step's temporaries may hold the packed recurrence. */
    bool is_repeat = g.packed->is_filled;
    int kept = runtime->temporaries.count;
    tn_status status = tn_multiply(l->job, &g);
    if (is_repeat || !g.packed->is_filled)
        tn_release_temporaries(runtime, kept);
    return status;
}

/* c = a @ the recurrence of `count` gates from `first` on */
static tn_status recur(const layer *l, int first, int count, const void *a, void *c)
{
    return multiply(l, first ? BY_CANDIDATE : BY_RECURRENCE,
                    (tn_gemm){.rows = l->batch,
                              .columns = count * l->hidden,
                              .depth = l->hidden,
                              .a = a,
                              .b = l->recurrence + first * l->hidden * l->vector,
                              .c = c});
}

/* A step replaces the hidden state of the whole batch. `inputs` is the input's share of the gates
 * for the first sequence, and the others follow `stride` bytes apart. */
typedef tn_status (*step_function)(const layer *l, const char *inputs, int64_t stride);

static tn_status step_plain(const layer *l, const char *inputs, int64_t stride)
{
    TN_TRY(recur(l, 0, 1, l->hiddens, l->gates));
    for (int64_t b = 0, v = l->vector; b < l->batch; b++) {
        combine(l, TN_ADD, l->hiddens + b * v, l->gates + b * v, inputs + b * stride, 1, l->hidden);
        open_gates(l, 0, l->hiddens + b * v, 1);
    }
    return TN_OK;
}

static tn_status step_gru(const layer *l, const char *inputs, int64_t stride)
{
    int64_t v = l->vector;
    bool late = l->params->resets_product;
    char *candidates = l->gates + 2 * l->batch * v;
    TN_TRY(recur(l, 0, 2, l->hiddens, l->gates));
    for (int64_t b = 0; b < l->batch; b++) {
        char *update = l->gates + 2 * b * v;
        add(l, update, inputs + b * stride, 2);
        open_gates(l, 0, update, 2);
        if (!late)
            times(l, l->scratch + b * v, update + v, l->hiddens + b * v);
    }
    TN_TRY(recur(l, 2, 1, late ? l->hiddens : l->scratch, candidates));
    for (int64_t b = 0; b < l->batch; b++) {
        char *update = l->gates + 2 * b * v, *candidate = candidates + b * v,
             *hidden = l->hiddens + b * v;
        if (l->candidate_bias)
            add(l, candidate, l->candidate_bias, 1);
        if (late)
            times(l, candidate, candidate, update + v);
        add(l, candidate, inputs + b * stride + 2 * v, 1);
        open_gates(l, 1, candidate, 1);
        combine(l, TN_SUB, hidden, hidden, candidate, 1, l->hidden);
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

static tn_status step_lstm(const layer *l, const char *inputs, int64_t stride)
{
    enum { INPUT, OUTPUT, FORGET, CANDIDATE };
    TN_TRY(recur(l, 0, 4, l->hiddens, l->gates));
    for (int64_t b = 0, v = l->vector; b < l->batch; b++) {
        char *gates = l->gates + 4 * b * v, *candidate = gates + CANDIDATE * v,
             *cell = l->cells + b * v, *hidden = l->hiddens + b * v;
        add(l, gates, inputs + b * stride, 4);
        open_lstm_gate(l, gates, INPUT, cell);
        open_gates(l, 1, candidate, 1);
        if (l->params->couples_gates) {
            combine(l, TN_SUB, candidate, candidate, cell, 1, l->hidden);
        } else {
            open_lstm_gate(l, gates, FORGET, cell);
            times(l, cell, cell, gates + FORGET * v);
        }
        times(l, candidate, candidate, gates + INPUT * v);
        add(l, cell, candidate, 1);

        open_lstm_gate(l, gates, OUTPUT, cell);
        memcpy(hidden, cell, (size_t)v);
        activate(l, &l->functions[2], hidden, l->hidden);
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

/* Multiplies all steps by the weights, and adds the biases that need not wait. */
static tn_status project_inputs(layer *l)
{
    tn_job *job = l->job;
    int gates = l->params->gates;
    int64_t rows = l->steps * l->batch, depth = job->in[0]->shape.dims[2],
            width = gates * l->hidden;
    const char *weights = tn_gemm_input(job, TN_RNN_WEIGHTS, l->dtype),
               *biases = own_part(l, TN_RNN_BIASES, 2 * (int64_t)gates);
    TN_TRY(multiply(l, BY_WEIGHTS,
                    (tn_gemm){.rows = rows,
                              .columns = width,
                              .depth = depth,
                              .a = tn_gemm_input(job, TN_RNN_INPUT, l->dtype),
                              .b = weights + l->direction * width * depth * l->item,
                              .c = l->inputs}));
    if (!biases)
        return TN_OK;
    int early = gates - l->params->resets_product;
    memcpy(l->gates, biases, (size_t)(gates * l->vector));
    add(l, l->gates, biases + gates * l->vector, early);
    l->candidate_bias = early < gates ? biases + (gates + early) * l->vector : NULL;
    for (int64_t row = 0; row < rows; row++)
        add(l, l->inputs + row * width * l->item, l->gates, gates);
    return TN_OK;
}

/* Where a sequence's vector lies in a state that is given or returned. */
static int64_t state_offset(const layer *l, int64_t b)
{
    const tn_recurrent_params *p = l->params;
    return (p->batch_first ? b * p->directions + l->direction : l->direction * l->batch + b) *
           l->vector;
}

typedef struct ends {
    const int64_t *lengths; /* Or NULL. */
    const char *first[2];   /* The hidden state and the cell; NULL for zeros. */
    char *last[2], *all;    /* NULL if they are not wanted. */
} ends;

static void start_sequence(const layer *l, const ends *e, int64_t b)
{
    for (int i = 0; i < 2; i++) {
        char *state = (i ? l->cells : l->hiddens) + b * l->vector;
        if (e->first[i])
            memcpy(state, e->first[i] + state_offset(l, b), (size_t)l->vector);
        else
            memset(state, 0, (size_t)l->vector);
    }
}

static void keep_step(const layer *l, const ends *e, int64_t b, int64_t t, bool is_last)
{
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

/* All sequences take all steps, but a short one starts or is kept only where it has elements. */
static tn_status run_direction(layer *l, const ends *e)
{
    const tn_recurrent_params *p = l->params;
    step_function step = p->gates == 4 ? step_lstm : p->gates == 3 ? step_gru : step_plain;
    bool backwards = p->backwards || l->direction == 1;
    int64_t row = p->gates * l->vector;
    TN_TRY(project_inputs(l));
    for (int64_t i = 0; i < l->steps; i++) {
        int64_t t = backwards ? l->steps - 1 - i : i;
        for (int64_t b = 0; b < l->batch; b++)
            if (i == 0 || (backwards && e->lengths && t == e->lengths[b] - 1))
                start_sequence(l, e, b);
        TN_TRY(p->batch_first ? step(l, l->inputs + t * row, l->steps * row)
                              : step(l, l->inputs + t * l->batch * row, row));
        for (int64_t b = 0; b < l->batch; b++) {
            int64_t length = e->lengths ? e->lengths[b] : l->steps;
            if (t < length)
                keep_step(l, e, b, t, t == (backwards ? 0 : length - 1));
        }
    }
    return TN_OK;
}

static char *zeros_if_wanted(const layer *l, int index)
{
    if (!tn_result_wanted(l->job, index))
        return NULL;
    return memset(tn_result_as(l->job, index, l->dtype), 0,
                  (size_t)(tn_result_count(l->job, index) * l->item));
}

static char *room_for(const layer *l, int64_t vectors)
{
    return tn_temporary(l->job, l->dtype, tn_dim_mul(tn_dim_mul(vectors, l->batch), l->hidden));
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
               .hidden = p->hidden};
    l.item = (int64_t)tn_dtype_size(l.dtype);
    l.vector = l.hidden * l.item;
    ends e = {tn_input_as(job, TN_RNN_LENGTHS, TN_INT64),
              {tn_input_as(job, TN_RNN_HIDDEN, l.dtype), tn_input_as(job, TN_RNN_CELL, l.dtype)},
              {zeros_if_wanted(&l, TN_RNN_LAST_HIDDEN), zeros_if_wanted(&l, TN_RNN_LAST_CELL)},
              zeros_if_wanted(&l, TN_RNN_ALL_HIDDEN)};
    for (int64_t b = 0; e.lengths && b < l.batch; b++)
        if (e.lengths[b] < 0 || e.lengths[b] > l.steps)
            return tn_fail(TN_INVALID, "the length %" PRId64 " is out of range", e.lengths[b]);
    if (l.steps == 0 || l.batch == 0 || l.hidden == 0)
        return TN_OK;

    l.inputs = room_for(&l, tn_dim_mul(l.steps, p->gates));
    l.gates = room_for(&l, p->gates);
    l.hiddens = room_for(&l, 1);
    l.cells = room_for(&l, 1);
    l.scratch = room_for(&l, 1);
    const char *recurrence = tn_gemm_input(job, TN_RNN_RECURRENCE, l.dtype);
    for (; l.direction < p->directions; l.direction++) {
        l.functions = p->functions[l.direction];
        l.recurrence = recurrence + l.direction * p->gates * l.hidden * l.vector;
        l.peepholes = own_part(&l, TN_RNN_PEEPHOLES, 3);
        for (int i = 0; i < PRODUCTS; i++)
            l.packed[i] =
                tn_packed_slot(job, (int)l.direction * PRODUCTS + i,
                               job->in[i == BY_WEIGHTS ? TN_RNN_WEIGHTS : TN_RNN_RECURRENCE]);
        TN_TRY(run_direction(&l, &e));
    }
    return TN_OK;
}

const tn_kernel_spec tn_recurrent_kernels[] = {
    {TN_RECURRENT, run_recurrent},
    {TN_RECURRENT, run_recurrent, TN_REFERENCE},
    {0},
};
