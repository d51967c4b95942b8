/* Attention and rotary embeddings, by their definitions. */
#include "graph/params/attention.h"
#include "verify/proof/notation.h"

static const tn_dim swap_middle[] = {0, 2, 1, 3};

static tn_shape shape_of(tn_heads h, tn_dim *dims)
{
    tn_copy(dims, (tn_dim[]){h.batch, h.heads, h.length, h.size}, 4 * sizeof *dims);
    return (tn_shape){4, dims};
}

/* [batch, heads, length, size] */
static tn_symbolic *by_heads(tn_prover *p, tn_symbolic *x, tn_heads h)
{
    return x->shape.rank == 4
               ? x
               : tn_symbolic_transpose(
                     p, tn_symbolic_view(p, x, TN_SHAPE_OF(h.batch, h.length, h.heads, h.size)),
                     swap_middle);
}

static bool assign_heads(tn_prover *p, tn_symbolic *y, tn_symbolic *x)
{
    return tn_assign(p, y,
                     y->shape.rank == 4
                         ? x
                         : tn_symbolic_view(p, tn_symbolic_transpose(p, x, swap_middle), y->shape));
}

static tn_symbolic *joined(tn_prover *p, tn_symbolic *a, tn_symbolic *b, int axis, tn_shape shape)
{
    tn_symbolic *parts[] = {a, b};
    return tn_symbolic_concat(
        p, (tn_parts){axis, 2, TN_DUP(p->algebra.arena, tn_symbolic *, parts, 2)}, shape);
}

/* Each head, once for each query head of its group. */
static tn_symbolic *repeated(tn_prover *p, tn_symbolic *x, tn_dim heads)
{
    const tn_dim *d = x->shape.dims;
    if (d[1] == heads || d[1] == 1)
        return x;
    tn_symbolic *y =
        tn_symbolic_new(p, x->dtype, TN_SHAPE_OF(d[0], d[1], heads / d[1], d[2], d[3]));
    tn_assign(p, y, tn_symbolic_view(p, x, TN_SHAPE_OF(d[0], d[1], 1, d[2], d[3])));
    return tn_symbolic_view(p, y, TN_SHAPE_OF(d[0], heads, d[2], d[3]));
}

/* A factor that is known up to the last bit of the dtype. */
static tn_symbolic *rounded(tn_prover *p, tn_dtype dtype, double number)
{
    double radius = fabs(number) * fmax(p->algebra.precision.epsilon, FLT_EPSILON);
    return tn_symbolic_scalar(p, dtype, tn_ball_formula(&p->algebra, (tn_ball){number, radius}));
}

static bool attend(const tn_symbolic_job *job, tn_symbolic *mask, int first_past)
{
    tn_prover *p = job->prover;
    const tn_attention_params *params = job->params;
    const tn_heads *h = params->operands;
    tn_dtype dtype = job->out[0]->dtype;
    bool shows = job->node->outputs.count > TN_SCORES;
    if (params->left >= 0 || params->right >= 0 ||
        (shows && params->shown != TN_SCORES_NORMALISED) || job->in[TN_VALUES]->dtype != dtype ||
        !tn_shape_is_concrete(TN_SHAPE_OF(h->heads, h->size, h[TN_KEYS].heads)) ||
        (mask &&
         (mask->dtype != dtype ||
          !tn_dim_equal(tn_dim_broadcast(params->keys, mask->shape.dims[mask->shape.rank - 1]),
                        mask->shape.dims[mask->shape.rank - 1]))))
        return false;
    tn_symbolic *x[3];
    for (int i = 0; i < 3; i++) {
        tn_symbolic *past = i == TN_QUERIES ? NULL : tn_symbolic_input(job, first_past + i - 1);
        x[i] = by_heads(p, job->in[i], h[i]);
        if (past)
            x[i] = joined(p, past, x[i], -2,
                          TN_SHAPE_OF(h[i].batch, h[i].heads, params->keys, h[i].size));
        if (i != TN_QUERIES && i < job->node->outputs.count)
            tn_assign(p, job->out[i], x[i]);
        x[i] = repeated(p, x[i], h->heads);
    }
    tn_heads result = *h;
    tn_dim dims[4];
    result.size = params->keys;
    tn_symbolic *scores =
        MUL(tn_symbolic_matmul(p, x[TN_QUERIES], x[TN_KEYS], true, shape_of(result, dims)),
            rounded(p, dtype, params->has_scale ? params->scale : 1 / sqrt((double)h->size)));
    if (params->cap > 0) {
        tn_symbolic *cap = rounded(p, dtype, params->cap);
        scores = MUL(OF(TN_TANH, DIV(scores, cap)), cap);
    }
    scores = ADD(scores, mask ? MUL(mask, rounded(p, dtype, 1)) : NULL);
    tn_symbolic *weights = tn_symbolic_softmax(p, scores, (tn_axis_set)1 << 3);
    if (shows)
        tn_assign(p, job->out[TN_SCORES], weights);
    result.size = h[TN_VALUES].size;
    return assign_heads(
        p, job->out[0],
        tn_symbolic_matmul(p, weights, x[TN_VALUES], false, shape_of(result, dims)));
}

bool tn_define_attention(const tn_symbolic_job *job)
{
    return !tn_symbolic_input(job, TN_KEY_COUNTS) &&
           attend(job, tn_symbolic_input(job, TN_ATTENTION_MASK), TN_PAST_KEYS);
}

bool tn_define_multi_head_attention(const tn_symbolic_job *job)
{
    const tn_multi_head_params *params = job->params;
    return tn_symbolic_input(job, TN_VALUES) && !tn_symbolic_input(job, TN_MULTI_HEAD_BIAS) &&
           !tn_symbolic_input(job, params->padding) && !params->causal &&
           attend(job, tn_symbolic_input(job, params->score_bias), params->past);
}

static bool is_number(const tn_value *x, double number)
{
    const tn_tensor *constant = x->desc.constant;
    return constant && constant->count == 1 && tn_tensor_real(constant, 0) == number;
}

/* [batch, length] of tables whose rows are read in order; no rank if they may not be. */
static tn_shape steps_of_tables(const tn_symbolic_job *job)
{
    const tn_rotary_params *params = job->params;
    const tn_value *positions = tn_input(job->node, params->positions);
    const tn_dim *table = job->in[params->cosines]->shape.dims;
    if (!positions)
        return (tn_shape){2, table};
    const tn_node *range =
        tn_is(positions->node, TN_VIEW) ? tn_input(positions->node, 0)->node : NULL;
    tn_shape steps = params->takes_offset
                         ? (tn_shape){2, TN_DUP(job->prover->algebra.arena, tn_dim,
                                                ((tn_dim[]){1, params->input.length}), 2)}
                         : job->in[params->positions]->shape;
    bool counts_up = params->takes_offset
                         ? is_number(positions, 0)
                         : range && range->kind == TN_RANGE && is_number(tn_input(range, 0), 0) &&
                               is_number(tn_input(range, 2), 1);
    return counts_up && tn_dim_equal(tn_count_of(steps), table[0]) ? steps : tn_unknown_shape();
}

/* a * (1, 0) + b * (0, 1) along a new last axis, which then joins the one before. */
static tn_symbolic *interleaved(tn_prover *p, tn_symbolic *const *parts, tn_shape shape)
{
    const tn_dim *d = parts[0]->shape.dims;
    tn_symbolic *sum = NULL;
    for (int i = 0; i < 2; i++) {
        tn_symbolic *unit = tn_symbolic_new(p, parts[i]->dtype, TN_SHAPE_OF(2));
        const tn_formula **formulas = tn_store(p, unit, unit->shape);
        for (int k = 0; formulas && k < 2; k++)
            formulas[k] = k == i ? &tn_one : &tn_zero;
        sum = ADD(MUL(tn_symbolic_view(p, parts[i], TN_SHAPE_OF(d[0], d[1], d[2], d[3], 1)), unit),
                  sum);
    }
    return tn_symbolic_view(p, sum, shape);
}

/* (a, b) -> (a cos - b sin, a sin + b cos), on the halves of each head or on its neighbours. */
bool tn_define_rotary(const tn_symbolic_job *job)
{
    tn_prover *p = job->prover;
    const tn_rotary_params *params = job->params;
    tn_heads h = params->input;
    tn_shape steps = steps_of_tables(job);
    if (params->rotated != h.size || !tn_dim_is_number(h.size) || steps.rank != 2)
        return false;
    tn_symbolic *x = by_heads(p, job->in[0], h), *halves[2], *tables[2];
    for (int i = 0; i < 2; i++) {
        tn_slice_axis taken[4];
        tn_take_all(x->shape, taken);
        taken[3] = params->interleaved ? (tn_slice_axis){i, 2, h.size / 2}
                                       : (tn_slice_axis){i * h.size / 2, 1, h.size / 2};
        halves[i] = tn_symbolic_slice(p, x, taken);
        tables[i] = tn_symbolic_view(p, job->in[params->cosines + i],
                                     TN_SHAPE_OF(steps.dims[0], 1, steps.dims[1], h.size / 2));
    }
    tn_symbolic *turned[] = {SUB(MUL(halves[0], tables[0]), MUL(halves[1], tables[1])),
                             ADD(MUL(halves[0], tables[1]), MUL(halves[1], tables[0]))};
    return assign_heads(p, job->out[0],
                        params->interleaved ? interleaved(p, turned, x->shape)
                                            : joined(p, turned[0], turned[1], -1, x->shape));
}
