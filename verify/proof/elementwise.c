/* Nodes that work element by element. */
#include "graph/params/nn.h"
#include "verify/proof/prover.h"

static const tn_formula *call_by_number(tn_algebra *a, const tn_formula *const *xs,
                                        const void *context)
{
    const tn_symbolic_job *job = context;
    int32_t key[5] = {TN_OPAQUE, tn_function_number(job->prover, job->node), job->out[0]->dtype};
    int count = job->node->kind == TN_CAST ? 1 : job->node->inputs.count;
    for (int i = 0; i < count; i++)
        key[3 + i] = job->in[i]->dtype;
    return tn_typed(
        a, job->out[0]->dtype,
        tn_uninterpreted(a, (tn_atom){TN_ATOM_FUNCTION, sizeof key, count, key, xs}, false));
}

/* Some function of the elements of one or two operands. */
static bool define_by_number(const tn_symbolic_job *job, int count)
{
    return tn_assign(
        job->prover, job->out[0],
        tn_map_formulas(job->prover, call_by_number, job, job->out[0]->dtype, job->in, count));
}

bool tn_define_unary(const tn_symbolic_job *job)
{
    tn_prover *p = job->prover;
    /* Elsewhere the test may be what defines a result where its operand is not. */
    if (job->node->kind == TN_IS_NAN && tn_input(job->node, 0)->node->kind == TN_SOFTMAX)
        return tn_assign(p, job->out[0], tn_symbolic_scalar(p, TN_BOOL, &tn_zero));
    if (job->in[0]->dtype != job->out[0]->dtype)
        return job->node->inputs.count == 1 && define_by_number(job, 1);
    return tn_assign(job->prover, job->out[0],
                     tn_symbolic_unary(job->prover, job->params, job->in[0]));
}

bool tn_define_binary(const tn_symbolic_job *job)
{
    tn_prover *p = job->prover;
    int count = job->node->inputs.count;
    tn_kind kind = job->params ? ((const tn_binary_params *)job->params)->kind : job->node->kind;
    tn_symbolic *y = job->in[0];
    bool is_float = tn_dtype_in(y->dtype, TN_FLOATS);
    if (count == 2 && job->in[1]->dtype != y->dtype) { /* A power. */
        if (!is_float || !job->in[1]->constant)
            return define_by_number(job, 2);
    } else if (kind == TN_AVERAGE && !is_float) {
        return false;
    }
    for (int i = 1; i < count; i++)
        y = tn_symbolic_binary(p, kind == TN_AVERAGE ? TN_ADD : kind, y, job->in[i]);
    if (kind == TN_AVERAGE)
        y = tn_symbolic_binary(p, TN_DIV, y,
                               tn_symbolic_scalar(p, y->dtype, tn_size_formula(p, count)));
    return tn_assign(p, job->out[0], y);
}

static const tn_formula *cast(tn_algebra *a, const tn_formula *const *xs, const void *context)
{
    const tn_symbolic_job *job = context;
    return tn_cast_formula(a, job->in[0]->dtype, job->out[0]->dtype, xs[0]);
}

bool tn_define_cast(const tn_symbolic_job *job)
{
    tn_dtype from = job->in[0]->dtype, to = job->out[0]->dtype;
    if (from == to && !tn_dtype_in(to, TN_NARROW_FLOATS))
        return tn_define_identity(job);
    if (!tn_dtype_in(from, TN_REALS) || !tn_dtype_in(to, TN_REALS))
        return define_by_number(job, 1);
    return tn_assign(job->prover, job->out[0],
                     tn_map_formulas(job->prover, cast, job, to, job->in, 1));
}

bool tn_define_clip(const tn_symbolic_job *job)
{
    bool low_wins = ((const tn_clip_params *)job->params)->low_wins;
    tn_symbolic *y = job->in[0];
    for (int i = 1; i <= 2; i++) {
        int bound = low_wins ? 3 - i : i;
        const tn_tensor *given =
            tn_input(job->node, bound) ? tn_input(job->node, bound)->desc.constant : NULL;
        if (y && y->dtype == TN_FLOAT32 && given && given->count == 1 &&
            tn_tensor_real(given, 0) == (bound == 1 ? -FLT_MAX : FLT_MAX))
            continue; /* It is none, as in a TN_CLAMP. */
        y = tn_symbolic_binary(job->prover, bound == 1 ? TN_MAXIMUM : TN_MINIMUM, y,
                               tn_symbolic_input(job, bound));
    }
    return tn_assign(job->prover, job->out[0], y);
}

static const tn_formula *pick(tn_algebra *a, const tn_formula *const *xs, const void *context)
{
    const tn_formula *y = tn_if_not_zero(a, xs[0], xs[1], xs[2]);
    return xs[1]->fits && xs[1]->fits == xs[2]->fits ? tn_as_value_of(a, xs[1]->fits, y) : y;
}

bool tn_define_select(const tn_symbolic_job *job)
{
    tn_symbolic *xs[] = {job->in[0], job->in[1], job->in[2]};
    if (job->params && xs[0]->shape.rank == 1 && xs[1]->shape.rank > 1)
        xs[0] = tn_symbolic_along(job->prover, xs[0], 0, xs[1]->shape.rank);
    return tn_assign(job->prover, job->out[0],
                     tn_map_formulas(job->prover, pick, NULL, xs[1]->dtype, xs, 3));
}

bool tn_define_bias_add(const tn_symbolic_job *job)
{
    tn_prover *p = job->prover;
    tn_symbolic *x = job->in[0],
                *bias = tn_symbolic_along(
                    p, job->in[1], ((const tn_bias_add_params *)job->params)->axis, x->shape.rank);
    return tn_assign(p, job->out[0], tn_symbolic_binary(p, TN_ADD, x, bias));
}

/* f(x + bias), or f(x) * y */
bool tn_define_fused_activation(const tn_symbolic_job *job)
{
    tn_prover *p = job->prover;
    tn_symbolic *x = job->in[0], *y = tn_symbolic_input(job, 1);
    return tn_assign(p, job->out[0],
                     job->node->kind == TN_GATED_ACTIVATION
                         ? tn_symbolic_binary(p, TN_MUL, tn_symbolic_unary(p, job->params, x), y)
                         : tn_symbolic_unary(p, job->params, tn_symbolic_binary(p, TN_ADD, x, y)));
}
