/* Quantisers, and ops on codes as the float ops that they stand for. */
#include "graph/params/quantised.h"

#include "graph/params/nn.h"
#include "verify/proof/prover.h"

/* What a quantiser or its inverse does to one element. */
typedef struct recoding {
    tn_dtype from, to;
    tn_quantise_params params;
    bool encodes;
} recoding;

/* A code is some function of x / scale and the zero point, unless their sum is a code already. */
static const tn_formula *quantise(tn_algebra *a, const tn_formula *const *xs, const void *context)
{
    const recoding *r = context;
    tn_dtype codes = r->to;
    int32_t key[] = {TN_QUANTISE, codes, r->params.precision, r->params.overflows};
    const tn_formula *operands[] = {tn_over(a, tn_wrapped(a, r->from, xs[0]), xs[1]), xs[2]};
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
    tn_dtype codes = ((const recoding *)context)->from;
    return tn_times(a, tn_minus(a, tn_wrapped(a, codes, xs[0]), tn_wrapped(a, codes, xs[2])),
                    xs[1]);
}

/* With one scale, or one for each channel; else NULL. The zero point may be NULL. */
static tn_symbolic *recode(tn_prover *p, recoding r, tn_symbolic *x, tn_symbolic *scale,
                           tn_symbolic *zero_point)
{
    if (!x || !scale || r.params.block || !tn_dtype_in(scale->dtype, TN_FLOATS) ||
        !tn_dtype_in(r.encodes ? r.to : x->dtype, TN_INTEGERS))
        return NULL;
    tn_symbolic *xs[] = {x, scale,
                         zero_point ? zero_point : tn_symbolic_scalar(p, TN_INT32, &tn_zero)};
    int rank = x->shape.rank;
    int64_t axis = r.params.axis < 0 ? r.params.axis + rank : r.params.axis;
    for (int i = 1; i <= 2; i++) {
        tn_shape shape = xs[i]->shape;
        if (tn_count_of(shape) == 1)
            xs[i] = tn_symbolic_view(p, xs[i], tn_scalar_shape());
        else if (shape.rank == 1 && axis >= 0 && axis < rank &&
                 shape.dims[0] == x->shape.dims[axis])
            xs[i] = tn_symbolic_along(p, xs[i], axis, rank);
        else
            return NULL;
    }
    r.from = x->dtype;
    p->algebra.precision = tn_precision_of(scale->dtype);
    return tn_map_formulas(p, r.encodes ? quantise : dequantise,
                           TN_DUP(p->algebra.arena, recoding, &r, 1), r.to, xs, 3);
}

static bool assign(const tn_symbolic_job *job, tn_symbolic *y)
{
    return y && tn_assign(job->prover, job->out[0], y);
}

bool tn_define_quantise(const tn_symbolic_job *job)
{
    const tn_quantise_params *params = job->params;
    return params && assign(job, recode(job->prover,
                                        (recoding){.to = job->out[0]->dtype,
                                                   .params = *params,
                                                   .encodes = job->node->kind == TN_QUANTISE},
                                        job->in[0], job->in[1], tn_symbolic_input(job, 2)));
}

static tn_symbolic *operand(const tn_symbolic_job *job, int64_t index)
{
    return index ? tn_symbolic_input(job, (int)index) : NULL;
}

static tn_symbolic *dequantised(tn_prover *p, tn_symbolic *x, tn_symbolic *scale,
                                tn_symbolic *zero_point, int axis)
{
    return recode(p, (recoding){.to = TN_FLOAT32, .params = {axis}}, x, scale, zero_point);
}

/* With a single scale. */
static tn_symbolic *data_operand(const tn_symbolic_job *job, int64_t index, int64_t scale,
                                 int64_t zero_point)
{
    return dequantised(job->prover, job->in[index], operand(job, scale), operand(job, zero_point),
                       TN_MAX_RANK);
}

static bool assign_codes(const tn_symbolic_job *job, tn_symbolic *y)
{
    int scale = ((const tn_coded_params *)job->params)->result_scale;
    return assign(
        job, recode(job->prover,
                    (recoding){.to = job->out[0]->dtype, .params = {TN_MAX_RANK}, .encodes = true},
                    y, tn_symbolic_input(job, scale), operand(job, scale + 1)));
}

/* An Add takes the zero point before it rounds, so an odd one would send ties the other way. */
bool tn_define_quantised_op(const tn_symbolic_job *job)
{
    const tn_coded_params *params = job->params;
    const tn_symbolic *zy = operand(job, params->result_scale + 1);
    if (params->kind != TN_ADD || (zy && (!zy->constant || zy->constant->count != 1 ||
                                          tn_tensor_integer(zy->constant, 0) % 2)))
        return false;
    const tn_dim *at = params->operands.at;
    tn_symbolic *a = data_operand(job, at[0], at[0] + 1, at[0] + 2),
                *b = data_operand(job, at[1], at[1] + 1, at[1] + 2);
    return a && b && assign_codes(job, tn_symbolic_binary(job->prover, TN_ADD, a, b));
}

static const tn_formula *to_float(tn_algebra *a, const tn_formula *const *xs, const void *context)
{
    return tn_cast_formula(a, TN_INT32, TN_FLOAT32, xs[0]);
}

/* (a - za) @ (b - zb) in int32 is an unknown function, and then come any scales and the addend. */
static bool define_by_sums(const tn_symbolic_job *job)
{
    tn_prover *p = job->prover;
    const tn_coded_params *params = job->params;
    tn_symbolic *xs[] = {job->in[0], job->in[params->second], operand(job, params->zero_points[0]),
                         operand(job, params->zero_points[1])},
                *sums = tn_symbolic_new(p, TN_INT32, job->out[0]->shape);
    const tn_formula *wholes[TN_COUNT(xs)];
    tn_key key = tn_key_of(p, TN_QUANTISED_PRODUCT);
    for (int i = 0; i < TN_COUNT(xs); i++) {
        TN_PUSH(p->algebra.arena, key, xs[i] ? xs[i]->shape.rank : -1);
        wholes[i] = xs[i] ? tn_whole_formula(p, xs[i]) : &tn_zero;
    }
    tn_store_atom(p, sums, tn_tensor_atom(p, key, sums->shape, wholes, TN_COUNT(xs), false));
    if (!params->scales[1])
        return assign(job, sums);
    tn_symbolic *sa = job->in[params->scales[0]], *sb = job->in[params->scales[1]];
    if (sa->shape.rank > 0 || sb->shape.rank > 1 || xs[1]->shape.rank != 2)
        return false;
    tn_symbolic *y =
        tn_symbolic_binary(p, TN_MUL, tn_map_formulas(p, to_float, NULL, TN_FLOAT32, &sums, 1),
                           tn_symbolic_binary(p, TN_MUL, sa, sb));
    return assign(job, tn_symbolic_binary(p, TN_ADD, y, operand(job, params->addend)));
}

static const float *floats_of(tn_prover *p, const tn_tensor *x)
{
    float *y = TN_ARRAY(p->algebra.arena, float, x->count);
    tn_tensor_read_as(x, 0, x->count, TN_FLOAT32, y);
    return y;
}

/* Once constants are read they are folded, as those of a DequantizeLinear would be. */
static tn_symbolic *dequantised_weights(const tn_symbolic_job *job, int axis)
{
    enum { FOLDED_PER_UNIT = 64 };
    tn_prover *p = job->prover;
    const tn_coded_params *params = job->params;
    tn_symbolic *w = job->in[params->second], *scale = operand(job, params->scales[1]),
                *zero_point = operand(job, params->zero_points[1]);
    if (p->detail == TN_BY_TENSOR || !w->constant || !scale->constant || !zero_point ||
        !zero_point->constant)
        return dequantised(p, w, scale, zero_point, axis);
    const tn_tensor *scales = scale->constant, *zeros = zero_point->constant;
    int64_t channels = w->shape.dims[axis],
            inner = tn_shape_span(w->shape, axis + 1, w->shape.rank);
    if ((scales->count != 1 && scales->count != channels) || scales->dtype != TN_FLOAT32 ||
        (zeros->count != 1 && zeros->count != channels) ||
        !tn_spend(&p->algebra, w->constant->count / FOLDED_PER_UNIT))
        return NULL;
    const float *s = floats_of(p, scales), *z = floats_of(p, zeros);
    tn_tensor *folded = tn_tensor_header(p->algebra.arena, TN_FLOAT32, w->shape);
    float *y = folded->data = (float *)floats_of(p, w->constant);
    for (int64_t at = 0, c = 0; at < folded->count; c = c + 1 < channels ? c + 1 : 0)
        for (int64_t end = at + inner; at < end; at++)
            y[at] = (y[at] - z[zeros->count > 1 ? c : 0]) * s[scales->count > 1 ? c : 0];
    tn_symbolic *result = tn_symbolic_new(p, TN_FLOAT32, w->shape);
    result->constant = folded;
    return result;
}

/* The plain op on those three operands. */
static tn_symbolic *multiply(const tn_symbolic_job *job, tn_symbolic **operands)
{
    const tn_coded_params *params = job->params;
    tn_node node = {.kind = params->kind, .inputs.count = 3};
    tn_symbolic *y = tn_symbolic_new(job->prover, TN_FLOAT32, job->out[0]->shape);
    tn_symbolic_job plain = {job->prover, &node, params->params, job->call, operands, &y, true};
    if (params->kind == TN_CONV)
        return tn_define_conv(&plain) ? y : NULL;
    tn_matmul_params *matmul =
        TN_DUP(job->prover->algebra.arena, tn_matmul_params, params->params, 1);
    matmul->beta = 1;
    plain.params = matmul;
    return matmul->alpha == 1 && tn_define_matmul(&plain) ? y : NULL;
}

static bool define_by_reals(const tn_symbolic_job *job)
{
    tn_prover *p = job->prover;
    const tn_coded_params *params = job->params;
    bool is_conv = params->kind == TN_CONV;
    if (!is_conv && job->in[params->second]->shape.rank != 2)
        return false;
    int axis = !is_conv && !((const tn_matmul_params *)params->params)->transpose_b;
    tn_symbolic *bias = operand(job, params->bias),
                *operands[] = {data_operand(job, 0, params->scales[0], params->zero_points[0]),
                               dequantised_weights(job, axis), operand(job, params->addend)};
    if (!operands[0] || !operands[1])
        return false;
    if (bias)
        operands[2] = dequantised(
            p, bias,
            tn_symbolic_binary(p, TN_MUL, job->in[params->scales[0]], job->in[params->scales[1]]),
            NULL, -1);
    tn_symbolic *y = operands[2] || !bias ? multiply(job, operands) : NULL;
    return tn_dtype_in(job->out[0]->dtype, TN_FLOATS)
               ? !operand(job, params->result_scale) && assign(job, y)
               : assign_codes(job, y);
}

/* A scale that is computed goes with a MatMulInteger, and a constant one with a DequantizeLinear.
 */
bool tn_define_quantised_product(const tn_symbolic_job *job)
{
    const tn_coded_params *params = job->params;
    if (params->range || params->quantises_first)
        return false;
    if (!params->scales[1])
        return params->kind == TN_MATMUL && define_by_sums(job);
    const tn_symbolic *scale = job->in[params->scales[0]];
    if (scale->dtype != TN_FLOAT32)
        return false;
    return !scale->constant && !params->result_scale ? define_by_sums(job) : define_by_reals(job);
}
