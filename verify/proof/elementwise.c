/* Nodes that work element by element. */
#include "graph/params/nn.h"
#include "graph/params/quantised.h"
#include "verify/proof/prover.h"

static const tn_formula *call_by_number(tn_algebra *a, const tn_formula *const *xs,
                                        const void *context)
{
    const tn_step *step = context;
    int32_t key[5] = {TN_OPAQUE, tn_function_number(step->prover, step->node), step->out[0]->dtype};
    int count = step->node->kind == TN_CAST ? 1 : step->node->inputs.count;
    for (int i = 0; i < count; i++)
        key[3 + i] = step->in[i]->dtype;
    return tn_typed(
        a, step->out[0]->dtype,
        tn_uninterpreted(a, (tn_atom){TN_ATOM_FUNCTION, sizeof key, count, key, xs}, false));
}

/* Some function of the elements of one or two operands. */
static bool define_by_number(const tn_step *step, int count)
{
    return tn_assign(
        step->prover, step->out[0],
        tn_map_formulas(step->prover, call_by_number, step, step->out[0]->dtype, step->in, count));
}

bool tn_define_unary(const tn_step *step)
{
    if (step->in[0]->dtype != step->out[0]->dtype)
        return step->node->inputs.count == 1 && define_by_number(step, 1);
    return tn_assign(step->prover, step->out[0],
                     tn_symbolic_unary(step->prover, step->params, step->in[0]));
}

bool tn_define_binary(const tn_step *step)
{
    tn_prover *p = step->prover;
    int count = step->node->inputs.count;
    tn_kind kind = step->params ? ((const tn_binary_params *)step->params)->kind : step->node->kind;
    tn_symbolic *y = step->in[0];
    bool is_float = tn_dtype_in(y->dtype, TN_FLOATS);
    if (count == 2 && step->in[1]->dtype != y->dtype) { /* A power. */
        if (!is_float || !step->in[1]->constant)
            return define_by_number(step, 2);
    } else if (kind == TN_AVERAGE && !is_float) {
        return false;
    }
    for (int i = 1; i < count; i++)
        y = tn_symbolic_binary(p, kind == TN_AVERAGE ? TN_ADD : kind, y, step->in[i]);
    if (kind == TN_AVERAGE)
        y = tn_symbolic_binary(p, TN_DIV, y,
                               tn_symbolic_scalar(p, y->dtype, tn_size_formula(p, count)));
    return tn_assign(p, step->out[0], y);
}

static const tn_formula *cast(tn_algebra *a, const tn_formula *const *xs, const void *context)
{
    const tn_step *step = context;
    return tn_cast_formula(a, step->in[0]->dtype, step->out[0]->dtype, xs[0]);
}

bool tn_define_cast(const tn_step *step)
{
    tn_dtype from = step->in[0]->dtype, to = step->out[0]->dtype;
    if (from == to && !tn_dtype_in(to, TN_NARROW_FLOATS))
        return tn_define_identity(step);
    if (!tn_dtype_in(from, TN_REALS) || !tn_dtype_in(to, TN_REALS))
        return define_by_number(step, 1);
    return tn_assign(step->prover, step->out[0],
                     tn_map_formulas(step->prover, cast, step, to, step->in, 1));
}

bool tn_define_clip(const tn_step *step)
{
    bool low_wins = ((const tn_clip_params *)step->params)->low_wins;
    tn_symbolic *y = step->in[0];
    for (int i = 1; i <= 2; i++) {
        int bound = low_wins ? 3 - i : i;
        y = tn_symbolic_binary(step->prover, bound == 1 ? TN_MAXIMUM : TN_MINIMUM, y,
                               tn_step_input(step, bound));
    }
    return tn_assign(step->prover, step->out[0], y);
}

static const tn_formula *pick(tn_algebra *a, const tn_formula *const *xs, const void *context)
{
    const tn_formula *y = tn_if_not_zero(a, xs[0], xs[1], xs[2]);
    return xs[1]->fits && xs[1]->fits == xs[2]->fits ? tn_as_value_of(a, xs[1]->fits, y) : y;
}

bool tn_define_select(const tn_step *step)
{
    tn_symbolic *xs[] = {step->in[0], step->in[1], step->in[2]};
    if (step->params && xs[0]->shape.rank == 1 && xs[1]->shape.rank > 1)
        xs[0] = tn_symbolic_along(step->prover, xs[0], 0, xs[1]->shape.rank);
    return tn_assign(step->prover, step->out[0],
                     tn_map_formulas(step->prover, pick, NULL, xs[1]->dtype, xs, 3));
}

bool tn_define_bias_add(const tn_step *step)
{
    tn_prover *p = step->prover;
    tn_symbolic *x = step->in[0],
                *bias = tn_symbolic_along(p, step->in[1],
                                          ((const tn_bias_add_params *)step->params)->axis,
                                          x->shape.rank);
    return tn_assign(p, step->out[0], tn_symbolic_binary(p, TN_ADD, x, bias));
}

/* f(x + bias), or f(x) * y */
bool tn_define_fused_activation(const tn_step *step)
{
    tn_prover *p = step->prover;
    tn_symbolic *x = step->in[0], *y = tn_step_input(step, 1);
    return tn_assign(p, step->out[0],
                     step->node->kind == TN_GATED_ACTIVATION
                         ? tn_symbolic_binary(p, TN_MUL, tn_symbolic_unary(p, step->params, x), y)
                         : tn_symbolic_unary(p, step->params, tn_symbolic_binary(p, TN_ADD, x, y)));
}

/* A code is some function of x / scale and the zero point, unless their sum is a code already. */
static const tn_formula *quantise(tn_algebra *a, const tn_formula *const *xs, const void *context)
{
    const tn_step *step = context;
    const tn_quantise_params *params = step->params;
    tn_dtype codes = step->out[0]->dtype;
    int32_t key[] = {TN_QUANTISE, codes, params->precision, params->overflows};
    const tn_formula *operands[] = {tn_over(a, tn_wrapped(a, step->in[0]->dtype, xs[0]), xs[1]), xs[2]};
    const tn_formula *sum = tn_plus(a, operands[0], tn_wrapped(a, codes, xs[2]));
    if (sum->count == 1 && sum->summands->monomial->fits == codes && tn_balls_meet(sum->summands->coefficient, (tn_ball){1}))
        return tn_restricted(a, tn_as_value_of(a, codes, tn_atom_formula(a, sum->summands->monomial)), sum->domain);
    return tn_typed(
        a, codes,
        tn_uninterpreted(a, (tn_atom){TN_ATOM_FUNCTION, sizeof key, 2, key, operands}, true));
}

static const tn_formula *dequantise(tn_algebra *a, const tn_formula *const *xs, const void *context)
{
    tn_dtype codes = ((const tn_step *)context)->in[0]->dtype;
    return tn_times(a, tn_minus(a, tn_wrapped(a, codes, xs[0]), tn_wrapped(a, codes, xs[2])),
                    xs[1]);
}

/* With one scale, or one for each channel. */
bool tn_define_quantise(const tn_step *step)
{
    tn_prover *p = step->prover;
    const tn_quantise_params *params = step->params;
    tn_symbolic *xs[] = {step->in[0], step->in[1], tn_step_input(step, 2)};
    bool encodes = step->node->kind == TN_QUANTISE;
    int rank = xs[0]->shape.rank;
    if (!params || params->block || !tn_dtype_in(xs[1]->dtype, TN_FLOATS) ||
        !tn_dtype_in(encodes ? step->out[0]->dtype : xs[0]->dtype, TN_INTEGERS))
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
        p, step->out[0],
        tn_map_formulas(p, encodes ? quantise : dequantise, step, step->out[0]->dtype, xs, 3));
}
