/* Nodes that work element by element. */
#include "graph/params/nn.h"
#include "graph/params/quantised.h"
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

/* A code is some function of x / scale and the zero point, unless their sum is a code already. */
static const tn_formula *quantise(tn_algebra *a, const tn_formula *const *xs, const void *context)
{
    const tn_symbolic_job *job = context;
    const tn_quantise_params *params = job->params;
    tn_dtype codes = job->out[0]->dtype;
    int32_t key[] = {TN_QUANTISE, codes, params->precision, params->overflows};
    const tn_formula *operands[] = {tn_over(a, tn_wrapped(a, job->in[0]->dtype, xs[0]), xs[1]),
                                    xs[2]};
    const tn_formula *sum = tn_plus(a, operands[0], tn_wrapped(a, codes, xs[2]));
    if (sum->count == 1 && sum->summands->monomial->fits == codes &&
        tn_balls_meet(sum->summands->coefficient, (tn_ball){1}))
        return tn_restricted(
            a, tn_as_value_of(a, codes, tn_atom_formula(a, sum->summands->monomial)), sum->domain);
    return tn_typed(
        a, codes,
        tn_uninterpreted(a, (tn_atom){TN_ATOM_FUNCTION, sizeof key, 2, key, operands}, true));
}

static const tn_formula *dequantise(tn_algebra *a, const tn_formula *const *xs, const void *context)
{
    tn_dtype codes = ((const tn_symbolic_job *)context)->in[0]->dtype;
    return tn_times(a, tn_minus(a, tn_wrapped(a, codes, xs[0]), tn_wrapped(a, codes, xs[2])),
                    xs[1]);
}

/* With one scale, or one for each channel. */
bool tn_define_quantise(const tn_symbolic_job *job)
{
    tn_prover *p = job->prover;
    const tn_quantise_params *params = job->params;
    tn_symbolic *xs[] = {job->in[0], job->in[1], tn_symbolic_input(job, 2)};
    bool encodes = job->node->kind == TN_QUANTISE;
    int rank = xs[0]->shape.rank;
    if (!params || params->block || !tn_dtype_in(xs[1]->dtype, TN_FLOATS) ||
        !tn_dtype_in(encodes ? job->out[0]->dtype : xs[0]->dtype, TN_INTEGERS))
        return false;
    int64_t axis = params->axis < 0 ? params->axis + rank : params->axis;
    xs[2] = xs[2] ? xs[2] : tn_symbolic_scalar(p, TN_INT32, &tn_zero);
    for (int i = 1; i <= 2; i++) {
        tn_shape shape = xs[i]->shape;
        if (tn_count_of(shape) == 1)
            xs[i] = tn_symbolic_view(p, xs[i], tn_scalar_shape());
        else if (shape.rank == 1 && axis >= 0 && axis < rank &&
                 shape.dims[0] == xs[0]->shape.dims[axis])
            xs[i] = tn_symbolic_along(p, xs[i], axis, rank);
        else
            return false;
    }
    p->algebra.precision = tn_precision_of(xs[1]->dtype);
    return tn_assign(
        p, job->out[0],
        tn_map_formulas(p, encodes ? quantise : dequantise, job, job->out[0]->dtype, xs, 3));
}
