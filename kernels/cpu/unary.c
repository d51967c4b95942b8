/* Elementwise functions of one operand, and casts. */
#include <math.h>

#include "kernels/cpu/cpu.h"
#include "kernels/cpu/simd/simd.h"

typedef const tn_unary_params *coefficients;

#define REAL(name, expression)                   \
    static double name(double x, coefficients c) \
    {                                            \
        return expression;                       \
    }
#define INTEGER(name, expression)                  \
    static int64_t name(int64_t x, coefficients c) \
    {                                              \
        return (int64_t)(expression);              \
    }

/* clang-format off */
REAL(clamp, x > c->beta || (c->alpha > c->beta && !isnan(x)) ? c->beta : x < c->alpha ? c->alpha : x)
REAL(elu, x < 0 ? c->alpha * expm1(x) : x)
REAL(leaky_relu, x < 0 ? c->alpha * x : x)
REAL(negate, -x)
REAL(reciprocal, 1 / x)
REAL(relu, x < 0 ? 0 : x)
REAL(rsqrt, 1 / sqrt(x))
REAL(sigmoid, 1 / (1 + exp(-x)))
REAL(square, x * x)

INTEGER(abs_integer, x < 0 ? 0 - (uint64_t)x : (uint64_t)x)
INTEGER(negate_integer, 0 - (uint64_t)x)
INTEGER(not_integer, !x)
INTEGER(relu_integer, tn_max(x, 0))
INTEGER(square_integer, (uint64_t)x * (uint64_t)x)
/* clang-format on */

static const struct unary {
    double (*library)(double);
    double (*real)(double, coefficients);
    int64_t (*integer)(int64_t, coefficients); /* Without it, integers go through the reals. */
} functions[TN_KIND_COUNT] = {
    [TN_ABS] = {fabs, NULL, abs_integer},
    [TN_CLAMP] = {NULL, clamp},
    [TN_ELU] = {NULL, elu},
    [TN_ERF] = {erf},
    [TN_ERFC] = {erfc},
    [TN_EXP] = {exp},
    [TN_FLOOR] = {floor},
    [TN_LEAKY_RELU] = {NULL, leaky_relu},
    [TN_LOG] = {log},
    [TN_NEG] = {NULL, negate, negate_integer},
    [TN_NOT] = {NULL, NULL, not_integer},
    [TN_RECIPROCAL] = {NULL, reciprocal},
    [TN_RELU] = {NULL, relu, relu_integer},
    [TN_RSQRT] = {NULL, rsqrt},
    [TN_SIGMOID] = {NULL, sigmoid},
    [TN_SQRT] = {sqrt},
    [TN_SQUARE] = {NULL, square, square_integer},
    [TN_TANH] = {tanh},
};

double tn_apply_unary(const tn_unary_params *function, double x)
{
    const struct unary *f = &functions[function->kind];
    return f->library ? f->library(x) : f->real ? f->real(x, function) : x;
}

typedef struct mapping {
    coefficients function;
    const void *x;
    void *y;
} mapping;

static void map_integers(const void *argument, int64_t begin, int64_t end, int thread)
{
    const mapping *m = argument;
    for (int64_t i = begin; i < end; i++)
        ((int64_t *)m->y)[i] =
            functions[m->function->kind].integer(((const int64_t *)m->x)[i], m->function);
}

static void map_reals(const void *argument, int64_t begin, int64_t end, int thread)
{
    const mapping *m = argument;
    for (int64_t i = begin; i < end; i++)
        ((double *)m->y)[i] = tn_apply_unary(m->function, ((const double *)m->x)[i]);
}

static void map_floats(const void *argument, int64_t begin, int64_t end, int thread)
{
    const mapping *m = argument;
    tn_simd()->unary[m->function->kind]((float *)m->y + begin, (const float *)m->x + begin,
                                        end - begin, m->function);
}

static tn_status map(tn_job *job, tn_dtype dtype, int64_t cost, tn_work work)
{
    mapping m = {job->params, tn_input_as(job, 0, dtype)};
    m.y = tn_result_in_place(job, dtype);
    tn_parallel(job, job->in[0]->count, cost, work, &m);
    return TN_OK;
}

static tn_status run_plain(tn_job *job)
{
    tn_dtype dtype = job->in[0]->dtype;
    bool exact = functions[job->kernel->node->kind].integer && !tn_dtype_in(dtype, TN_FLOATS);
    return exact ? map(job, TN_INT64, 4, map_integers) : map(job, TN_FLOAT64, 30, map_reals);
}

static tn_status run_tuned(tn_job *job)
{
    bool tuned = tn_fits_float32(job->in[0]->dtype) && tn_simd()->unary[job->kernel->node->kind];
    return tuned ? map(job, TN_FLOAT32, 1, map_floats) : run_plain(job);
}

static tn_status run_cast(tn_job *job)
{
    const tn_tensor *x = job->in[0];
    tn_dtype to = tn_result_dtype(job, 0);
    if (to == x->dtype)
        tn_result_view(job, 0, x);
    else if (tn_dtype_in(to, TN_NUMBERS) && tn_dtype_in(x->dtype, TN_NUMBERS))
        tn_convert(to, tn_result_as(job, 0, to), x->dtype, tn_tensor_data(x), x->count);
    else
        return tn_fail(TN_UNSUPPORTED, "tenon cannot cast %s to %s", tn_dtype_label(x->dtype),
                       tn_dtype_label(to));
    return TN_OK;
}

const tn_kernel_spec tn_unary_kernels[] = {
    {TN_UNARY, run_tuned},
    {TN_UNARY, run_plain, TN_REFERENCE},
    {TN_CAST, run_cast},
    {0},
};
