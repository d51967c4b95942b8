/* The TN_UNARY family. A kind is spelled out down to exp, log, powers and tests where it can be. */
#include "infer/kinds.h"
#include "kernels/cpu/cpu.h"
#include "verify/proof/functions.h"

/* Names an atom. */
typedef struct named {
    tn_unary_params params;
    tn_dtype dtype; /* TN_UNTYPED for any float. */
} named;

/* At a number, by the kernel's own function. NULL if there is no finite result. */
static const tn_formula *evaluate(tn_algebra *a, const tn_unary_params *f, tn_ball x)
{
    tn_ball y = {tn_apply_unary(f, x.mid), 0, x.is_weight};
    if (x.radius > 0)
        y.radius = fabs(tn_apply_unary(f, x.mid - x.radius) - y.mid) +
                   fabs(tn_apply_unary(f, x.mid + x.radius) - y.mid);
    bool is_stepped = tn_kinds[f->kind].traits & TN_TRAIT_STEPPED;
    if (!isfinite(y.mid + y.radius) || (is_stepped && y.radius > 0) ||
        (y.mid == 0 && x.mid != 0 && x.mid != 1 && !is_stepped))
        return NULL;
    return tn_ball_formula(a,
                           tn_ball_round(a->precision, y, fabs(y.mid), is_stepped || x.mid == 0));
}

/* e^(c m), where e^(2 m) is the square of e^m. */
static const tn_formula *exp_of_summand(tn_algebra *a, tn_summand s)
{
    enum { LARGEST_POWER = 4, LARGEST_NUMBER = 64 };
    double size = fabs(s.coefficient.mid), halves = rint(2 * s.coefficient.mid);
    if (s.monomial == &tn_unit_monomial && size <= LARGEST_NUMBER && size * LARGEST_NUMBER >= 1)
        return evaluate(a, &(tn_unary_params){TN_EXP}, s.coefficient);
    bool is_power = size <= LARGEST_POWER && tn_balls_meet(s.coefficient, (tn_ball){halves / 2});
    double power = is_power ? halves / 2 : copysign(1, s.coefficient.mid);
    if (is_power && s.monomial->form == TN_ATOM_LOG)
        return tn_power(a, s.monomial->operands[0], power);
    s.coefficient.mid = size;
    const tn_formula *x = tn_monomial_times(a, s.monomial, is_power ? (tn_ball){1} : s.coefficient);
    const tn_atom *exp = tn_atom_like(a, (tn_atom){TN_ATOM_EXP, 0, 1, NULL, &x, TN_POSITIVE});
    return tn_power(a, tn_atom_formula(a, exp), power);
}

static const tn_formula *exp_of_sum(tn_algebra *a, const tn_formula *x, const tn_formula *unused,
                                    const void *context)
{
    enum { MOST_FACTORS = 8 };
    if (x->count > MOST_FACTORS) {
        tn_summand whole;
        whole.monomial = tn_split_scale(a, x, false, &whole.coefficient);
        return exp_of_summand(a, whole);
    }
    const tn_formula *y = &tn_one;
    for (int i = 0; i < x->count; i++)
        y = tn_times(a, y, exp_of_summand(a, x->summands[i]));
    return y;
}

const tn_formula *tn_exp_formula(tn_algebra *a, const tn_formula *x)
{
    return tn_between_breakpoints(a, exp_of_sum, x, NULL, NULL);
}

static const tn_formula *log_of_atom(tn_algebra *a, const tn_atom *atom)
{
    const tn_formula *x = tn_atom_formula(a, atom);
    return atom->form == TN_ATOM_EXP
               ? atom->operands[0]
               : tn_uninterpreted(a, (tn_atom){TN_ATOM_LOG, 0, 1, NULL, &x}, true);
}

/* log(x) = 2 log(sqrt(x)), whose factors are not negative. It is defined where x^-0.5 is. */
static const tn_formula *log_of_product(tn_algebra *a, const tn_formula *x,
                                        const tn_formula *unused, const void *context)
{
    const tn_formula *root = tn_polynomial_power(a, x, -0.5);
    tn_ball scale = {0};
    if (x->count > 0)
        tn_split_scale(a, x, true, &scale);
    const tn_formula *y = evaluate(a, &(tn_unary_params){TN_LOG}, scale);
    if (!y || root->count != 1 || root->summands->monomial->form == TN_ATOM_VARIABLE)
        return tn_uninterpreted(a, (tn_atom){TN_ATOM_LOG, 0, 1, NULL, &x}, false);
    tn_factor room;
    tn_factors factors = tn_factors_of(root->summands->monomial, &room);
    for (const tn_factor *f = factors.at; f < factors.at + factors.count; f++)
        y = tn_plus(a, y, tn_times(a, log_of_atom(a, f->atom), tn_literal(a, -2 * f->power)));
    return tn_restricted(a, y, root->domain);
}

const tn_formula *tn_log_formula(tn_algebra *a, const tn_formula *x)
{
    return tn_between_breakpoints(a, log_of_product, x, NULL, NULL);
}

/* sqrt(u^2) = |u| */
static const tn_formula *square_root(tn_algebra *a, const tn_formula *x, const tn_formula *unused,
                                     const void *context)
{
    tn_factor room;
    tn_factors factors =
        tn_factors_of(x->count == 1 ? x->summands->monomial : &tn_unit_monomial, &room);
    if (factors.count != 1 || factors.at->power != 2)
        return tn_power(a, x, 0.5);
    const tn_formula *u = tn_atom_formula(a, factors.at->atom);
    return x->summands->coefficient.mid < 0
               ? tn_power(a, x, 0.5)
               : tn_times(a, tn_if_positive(a, u, u, tn_negated(a, u)),
                          tn_power(a, tn_ball_formula(a, x->summands->coefficient), 0.5));
}

/* What is known of the functions of floats that stay atoms. */
enum { TOTAL = 1, ODD = 2, EVEN = 4 };
static const unsigned char facts[TN_KIND_COUNT] = {
    [TN_ASIN] = ODD,          [TN_ASINH] = TOTAL | ODD, [TN_ATAN] = TOTAL | ODD, [TN_ATANH] = ODD,
    [TN_CEIL] = TOTAL,        [TN_COS] = TOTAL | EVEN,  [TN_ERF] = TOTAL | ODD,  [TN_FLOOR] = TOTAL,
    [TN_ROUND] = TOTAL | ODD, [TN_SIN] = TOTAL | ODD,   [TN_TAN] = ODD,
};

static const tn_formula *as_atom(tn_algebra *a, const tn_formula *x, const tn_formula *unused,
                                 const void *context)
{
    const named *f = context;
    unsigned known = f->dtype ? 0 : facts[f->params.kind];
    const tn_formula *y =
        known && tn_is_number(x) ? evaluate(a, &f->params, tn_constant_term(x)) : NULL;
    if (y)
        return y;
    bool flips = known & (ODD | EVEN) && x->count && tn_leading_coefficient(a, x).mid < 0;
    x = flips ? tn_negated(a, x) : x;
    y = tn_uninterpreted(a, (tn_atom){TN_ATOM_FUNCTION, sizeof *f, 1, f, &x}, known & TOTAL);
    return flips && known & ODD ? tn_negated(a, y) : y;
}

/* The definitions below read as formulas of `x`, in the dtype and with the parameters of `c`. */
typedef struct call {
    tn_algebra *a;
    tn_dtype dtype;
    double alpha, beta;
} call;

typedef const tn_formula *definition(const call *c, const tn_formula *x);

#define DEFINE(name, formula)                                         \
    static const tn_formula *name(const call *c, const tn_formula *x) \
    {                                                                 \
        return formula;                                               \
    }
#define N(number) tn_literal(c->a, number)
#define ADD(x, y) tn_plus(c->a, x, y)
#define SUB(x, y) tn_minus(c->a, x, y)
#define MUL(x, y) tn_times(c->a, x, y)
#define DIV(x, y) tn_over(c->a, x, y)
#define IF_POSITIVE(x, then, otherwise) tn_if_positive(c->a, x, then, otherwise)
#define OF(kind, x) tn_unary_formula(c->a, &(tn_unary_params){kind}, c->dtype, x)

/* A bound that only a float64 could pass is none. */
static const tn_formula *between(const call *c, const tn_formula *x, double low, double high)
{
    low = c->dtype != TN_FLOAT64 && low == -FLT_MAX ? -INFINITY : low;
    high = c->dtype != TN_FLOAT64 && high == FLT_MAX ? INFINITY : high;
    x = tn_binary_formula(c->a, TN_MAXIMUM, c->dtype, x, N(low));
    return tn_binary_formula(c->a, TN_MINIMUM, c->dtype, x, N(high));
}

/* clang-format off */
DEFINE(same, x)
DEFINE(negate, tn_negated(c->a, x))
DEFINE(square, MUL(x, x))
DEFINE(reciprocal, tn_power(c->a, x, -1))
DEFINE(root, tn_between_breakpoints(c->a, square_root, x, NULL, NULL))
DEFINE(rsqrt, reciprocal(c, root(c, x)))
DEFINE(affine, ADD(MUL(N(c->alpha), x), N(c->beta)))
DEFINE(logical_not, tn_if_not_zero(c->a, x, &tn_zero, &tn_one))
DEFINE(bit_not, SUB(N(-1), x))

DEFINE(absolute, IF_POSITIVE(x, x, negate(c, x)))
DEFINE(sign, IF_POSITIVE(x, N(1), IF_POSITIVE(negate(c, x), N(-1), N(0))))
DEFINE(relu, tn_binary_formula(c->a, TN_MAXIMUM, c->dtype, x, &tn_zero))
DEFINE(leaky_relu, IF_POSITIVE(x, x, MUL(N(c->alpha), x)))
DEFINE(thresholded_relu, IF_POSITIVE(SUB(x, N(c->alpha)), x, N(0)))
DEFINE(clamp, between(c, x, c->alpha, c->beta))
DEFINE(hard_sigmoid, between(c, affine(c, x), 0, 1))
DEFINE(hard_swish, MUL(x, between(c, ADD(DIV(x, N(6)), N(0.5)), 0, 1)))
DEFINE(softsign, DIV(x, ADD(N(1), absolute(c, x))))

DEFINE(exponential, tn_exp_formula(c->a, x))
DEFINE(logarithm, tn_log_formula(c->a, x))
DEFINE(exp_minus_one, SUB(exponential(c, x), N(1)))
DEFINE(log_one_plus, logarithm(c, ADD(N(1), x)))
DEFINE(sigmoid, reciprocal(c, ADD(N(1), exponential(c, negate(c, x)))))
DEFINE(hyperbolic_tan, SUB(MUL(N(2), sigmoid(c, MUL(N(2), x))), N(1)))
DEFINE(hyperbolic_sin, DIV(SUB(exponential(c, x), exponential(c, negate(c, x))), N(2)))
DEFINE(hyperbolic_cos, DIV(ADD(exponential(c, x), exponential(c, negate(c, x))), N(2)))
DEFINE(softplus, log_one_plus(c, exponential(c, x)))
DEFINE(scaled_softplus, MUL(N(c->alpha), softplus(c, MUL(N(c->beta), x))))
DEFINE(scaled_tanh, MUL(N(c->alpha), hyperbolic_tan(c, MUL(N(c->beta), x))))
DEFINE(swish, MUL(x, sigmoid(c, MUL(N(c->alpha), x))))
DEFINE(mish, MUL(x, hyperbolic_tan(c, softplus(c, x))))
DEFINE(elu, IF_POSITIVE(x, x, MUL(N(c->alpha), exp_minus_one(c, x))))
DEFINE(celu, IF_POSITIVE(x, x, MUL(N(c->alpha), exp_minus_one(c, DIV(x, N(c->alpha))))))
DEFINE(selu, MUL(N(c->beta), elu(c, x)))
DEFINE(complementary_erf, SUB(N(1), OF(TN_ERF, x)))
DEFINE(gelu, MUL(DIV(x, N(2)), ADD(N(1), OF(TN_ERF, DIV(x, root(c, N(2)))))))
DEFINE(cubic, MUL(N(M_2_SQRTPI * M_SQRT1_2), ADD(x, MUL(N(0.044715), MUL(x, square(c, x))))))
DEFINE(gelu_tanh, MUL(DIV(x, N(2)), ADD(N(1), hyperbolic_tan(c, cubic(c, x)))))
/* clang-format on */

/* `in_ring` serves integers without wrapping them, and complex numbers. */
static const struct row {
    definition *of_float, *of_integer, *in_ring;
} definitions[TN_KIND_COUNT] = {
    [TN_ABS] = {absolute, absolute},
    [TN_AFFINE] = {affine},
    [TN_BIT_NOT] = {.in_ring = bit_not},
    [TN_CEIL] = {NULL, same},
    [TN_CELU] = {celu},
    [TN_CLAMP] = {clamp},
    [TN_COSH] = {hyperbolic_cos},
    [TN_ELU] = {elu},
    [TN_ERFC] = {complementary_erf},
    [TN_EXP] = {exponential},
    [TN_EXPM1] = {exp_minus_one},
    [TN_FLOOR] = {NULL, same},
    [TN_GELU] = {gelu},
    [TN_GELU_TANH] = {gelu_tanh},
    [TN_HARD_SIGMOID] = {hard_sigmoid},
    [TN_HARD_SWISH] = {hard_swish},
    [TN_LEAKY_RELU] = {leaky_relu},
    [TN_LOG] = {logarithm},
    [TN_LOG1P] = {log_one_plus},
    [TN_MISH] = {mish},
    [TN_NEG] = {negate, .in_ring = negate},
    [TN_NOT] = {NULL, logical_not},
    [TN_RECIPROCAL] = {reciprocal},
    [TN_RELU] = {relu, relu},
    [TN_ROUND] = {NULL, same},
    [TN_RSQRT] = {rsqrt},
    [TN_SCALED_SOFTPLUS] = {scaled_softplus},
    [TN_SCALED_TANH] = {scaled_tanh},
    [TN_SELU] = {selu},
    [TN_SIGMOID] = {sigmoid},
    [TN_SIGN] = {sign, sign},
    [TN_SINH] = {hyperbolic_sin},
    [TN_SOFTPLUS] = {softplus},
    [TN_SOFTSIGN] = {softsign},
    [TN_SQRT] = {root},
    [TN_SQUARE] = {square, .in_ring = square},
    [TN_SWISH] = {swish},
    [TN_TANH] = {hyperbolic_tan},
    [TN_THRESHOLDED_RELU] = {thresholded_relu},
};

static const tn_formula *spell_out(const call *c, const tn_unary_params *f, const tn_formula *x)
{
    const struct row *row = &definitions[f->kind];
    bool is_float = tn_dtype_in(c->dtype, TN_FLOATS);
    if (is_float && row->of_float)
        return row->of_float(c, x);
    if (tn_dtype_in(c->dtype, TN_INTEGERS | TN_COMPLEX) && row->in_ring)
        return row->in_ring(c, x);
    if (f->kind == TN_ABS && tn_dtype_in(c->dtype, TN_SIGNED) && !x->breakpoint && !x->fits &&
        x->count &&
        tn_leading_coefficient(c->a, x).mid < 0) /* It is even, though the least integer wraps. */
        x = negate(c, x);
    if (tn_dtype_in(c->dtype, TN_REALS & ~TN_FLOATS) && row->of_integer)
        return row->of_integer(c, tn_wrapped(c->a, c->dtype, x));
    named name = {*f, is_float ? TN_UNTYPED : c->dtype};
    return tn_between_breakpoints(c->a, as_atom, x, NULL, &name);
}

bool tn_is_rising(const tn_unary_params *function)
{
    tn_kind kind = function->kind;
    bool rises_with_alpha = kind == TN_LEAKY_RELU || kind == TN_ELU || kind == TN_HARD_SIGMOID;
    return tn_kinds[kind].traits & TN_TRAIT_RISING || kind == TN_SOFTPLUS ||
           (rises_with_alpha && function->alpha >= 0);
}

const tn_formula *tn_unary_formula(tn_algebra *a, const tn_unary_params *function, tn_dtype dtype,
                                   const tn_formula *x)
{
    bool is_idempotent = tn_kinds[function->kind].traits & TN_TRAIT_IDEMPOTENT;
    if (is_idempotent && x->origin && x->origin->function.kind == function->kind &&
        x->origin->dtype == dtype)
        return x;
    const tn_formula *y =
        spell_out(&(call){a, dtype, function->alpha, function->beta}, function, x);
    return (is_idempotent || tn_is_rising(function)) && tn_dtype_in(dtype, TN_REALS)
               ? tn_with_origin(a, y, (tn_origin){*function, dtype, 1, &x})
               : y;
}
