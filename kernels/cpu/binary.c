/* Elementwise kinds that broadcast their operands. */
#include <math.h>

#include "kernels/cpu/cpu.h"
#include "kernels/cpu/simd/simd.h"
#include "kernels/cpu/walk.h"

static double floor_mod_real(double a, double b)
{
    double rest = fmod(a, b);
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

/* INT64_MIN / -1 traps, so that divisor is taken apart. */
static int64_t quotient(int64_t a, int64_t b, bool floored)
{
    return b == -1 ? (int64_t)(0 - (uint64_t)a) : floored ? tn_floor_div(a, b) : a / b;
}

static int64_t rest_of(int64_t a, int64_t b, bool floored)
{
    return (int64_t)((uint64_t)a - (uint64_t)quotient(a, b, floored) * (uint64_t)b);
}

static uint64_t power(uint64_t base, uint64_t exponent)
{
    uint64_t result = 1;
    for (; exponent; exponent /= 2, base *= base)
        result *= exponent % 2 ? base : 1;
    return result;
}

/* Each line defines a function for each wide dtype: of the reals a and b, the signed integers
 * a and b, and the unsigned ones ua and ub, whose arithmetic wraps. */
#define DEFINE(name, of_reals, of_signed, of_unsigned)                    \
    static double name##_reals(double a, double b)                        \
    {                                                                     \
        return of_reals;                                                  \
    }                                                                     \
    static uint64_t name##_signed(uint64_t ua, uint64_t ub)               \
    {                                                                     \
        __attribute__((unused)) int64_t a = (int64_t)ua, b = (int64_t)ub; \
        return (uint64_t)(of_signed);                                     \
    }                                                                     \
    static uint64_t name##_unsigned(uint64_t ua, uint64_t ub)             \
    {                                                                     \
        return of_unsigned;                                               \
    }
#define ALL(name) name##_reals, name##_signed, name##_unsigned

/* clang-format off */
DEFINE(add, a + b, ua + ub, ua + ub)
DEFINE(both, a != 0 && b != 0, a && b, ua && ub)
DEFINE(divide, a / b, quotient(a, b, false), ua / ub)
DEFINE(either, a != 0 || b != 0, a || b, ua || ub)
DEFINE(equal, a == b, a == b, ua == ub)
DEFINE(floor_div, floor(a / b), quotient(a, b, true), ua / ub)
DEFINE(floor_mod, floor_mod_real(a, b), rest_of(a, b, true), ua % ub)
DEFINE(greater, a > b, a > b, ua > ub)
DEFINE(greater_equal, a >= b, a >= b, ua >= ub)
DEFINE(less, a < b, a < b, ua < ub)
DEFINE(less_equal, a <= b, a <= b, ua <= ub)
DEFINE(maximum, a > b || isnan(a) ? a : b, tn_max(a, b), ua > ub ? ua : ub)
DEFINE(minimum, a < b || isnan(a) ? a : b, tn_min(a, b), ua < ub ? ua : ub)
DEFINE(multiply, a * b, ua * ub, ua * ub)
DEFINE(not_equal, a != b, a != b, ua != ub)
DEFINE(raise, pow(a, b), b >= 0 || a == 1 || a == -1 ? power(ua, ub) : 0, power(ua, ub))
DEFINE(squared_difference, (a - b) * (a - b), (ua - ub) * (ua - ub), (ua - ub) * (ua - ub))
DEFINE(subtract, a - b, ua - ub, ua - ub)
DEFINE(truncate_mod, fmod(a, b), rest_of(a, b, false), ua % ub)
/* clang-format on */

const tn_binary_function tn_binary_functions[TN_KIND_COUNT] = {
    [TN_ADD] = {ALL(add)},
    [TN_AND] = {ALL(both)},
    [TN_DIV] = {ALL(divide), .divides = true},
    [TN_EQUAL] = {ALL(equal)},
    [TN_FLOOR_DIV] = {ALL(floor_div), .divides = true},
    [TN_FLOOR_MOD] = {ALL(floor_mod), .divides = true},
    [TN_GREATER] = {ALL(greater)},
    [TN_GREATER_EQUAL] = {ALL(greater_equal)},
    [TN_LESS] = {ALL(less)},
    [TN_LESS_EQUAL] = {ALL(less_equal)},
    [TN_MAXIMUM] = {ALL(maximum)},
    [TN_MINIMUM] = {ALL(minimum)},
    [TN_MUL] = {ALL(multiply)},
    [TN_NOT_EQUAL] = {ALL(not_equal)},
    [TN_OR] = {ALL(either)},
    [TN_POW] = {ALL(raise)},
    [TN_SQUARED_DIFFERENCE] = {ALL(squared_difference)},
    [TN_SUB] = {ALL(subtract)},
    [TN_TRUNCATE_MOD] = {ALL(truncate_mod)},
};

typedef struct combination {
    tn_kind kind;
    tn_dtype dtype;
    void *y;
    const void *a, *b;
} combination;

static void combine_wide(const void *argument, const tn_row *row)
{
    const combination *c = argument;
    const tn_binary_function *f = &tn_binary_functions[c->kind];
    for (int64_t i = 0; i < row->length; i++) {
        int64_t y = row->starts[0] + i, a = row->starts[1] + i * row->steps[1],
                b = row->starts[2] + i * row->steps[2];
        if (c->dtype == TN_FLOAT64)
            ((double *)c->y)[y] = f->reals(((const double *)c->a)[a], ((const double *)c->b)[b]);
        else
            ((uint64_t *)c->y)[y] =
                (c->dtype == TN_INT64 ? f->signed_integers : f->unsigned_integers)(
                    ((const uint64_t *)c->a)[a], ((const uint64_t *)c->b)[b]);
    }
}

static void combine_floats(const void *argument, const tn_row *row)
{
    const combination *c = argument;
    tn_simd()->binary[c->kind]((float *)c->y + row->starts[0], (const float *)c->a + row->starts[1],
                               row->steps[1], (const float *)c->b + row->starts[2], row->steps[2],
                               row->length);
}

static tn_status combine(tn_job *job, const combination *c, tn_shape a, tn_shape b)
{
    bool divides_integers =
        tn_binary_functions[c->kind].divides && !tn_dtype_in(c->dtype, TN_FLOATS);
    for (int64_t i = 0, count = tn_shape_span(b, 0, b.rank); divides_integers && i < count; i++)
        if (((const uint64_t *)c->b)[i] == 0)
            return tn_fail(TN_INVALID, "integer division by zero");

    tn_walk walk;
    tn_walk_init(&walk, tn_result_shape(job, 0));
    tn_walk_broadcast(&walk, 1, a);
    tn_walk_broadcast(&walk, 2, b);
    tn_walk_rows(job, &walk, c->dtype == TN_FLOAT32 ? 1 : 10,
                 c->dtype == TN_FLOAT32 ? combine_floats : combine_wide, c);
    return TN_OK;
}

static tn_status fold_operands(tn_job *job, tn_kind kind, tn_dtype dtype)
{
    if (job->in_count == 1) {
        tn_result_view(job, 0, job->in[0]);
        return TN_OK;
    }
    combination c = {kind, dtype, .a = tn_input_as(job, 0, dtype)};
    c.y = job->in_count == 2 ? tn_result_in_place(job, dtype) : tn_result_as(job, 0, dtype);
    for (int i = 1; i < job->in_count; i++) {
        c.b = tn_input_as(job, i, dtype);
        TN_TRY(combine(job, &c, i == 1 ? job->in[0]->shape : tn_result_shape(job, 0),
                       job->in[i]->shape));
        c.a = c.y;
    }
    return TN_OK;
}

static tn_dtype working_dtype(const tn_job *job, tn_kind kind, bool tuned)
{
    tn_dtype first = job->in[0]->dtype, last = job->in[job->in_count - 1]->dtype;
    if (tuned && tn_fits_float32(first) && tn_fits_float32(last) && tn_simd()->binary[kind])
        return TN_FLOAT32;
    return tn_dtype_in(first, TN_FLOATS | TN_COMPLEX) || tn_dtype_in(last, TN_FLOATS)
               ? TN_FLOAT64
               : tn_wide_dtype(first);
}

static tn_status run_plain(tn_job *job)
{
    tn_kind kind = job->kernel->node->kind;
    return fold_operands(job, kind, working_dtype(job, kind, false));
}

static tn_status run_tuned(tn_job *job)
{
    tn_kind kind = job->kernel->node->kind;
    return fold_operands(job, kind, working_dtype(job, kind, true));
}

/* The shape in which a vector broadcasts along that axis of the result. */
static tn_shape along_axis(const tn_job *job, int64_t axis, tn_dim dims[TN_MAX_RANK])
{
    tn_shape result = tn_result_shape(job, 0);
    for (int i = 0; i < result.rank; i++)
        dims[i] = i == axis ? result.dims[i] : 1;
    return (tn_shape){result.rank, dims};
}

static tn_status run_bias_add(tn_job *job)
{
    tn_dim dims[TN_MAX_RANK];
    tn_dtype dtype = working_dtype(job, TN_ADD, true);
    combination c = {TN_ADD, dtype, .a = tn_input_as(job, 0, dtype),
                     .b = tn_input_as(job, 1, dtype)};
    c.y = tn_result_in_place(job, dtype);
    return combine(job, &c, job->in[0]->shape,
                   along_axis(job, ((const tn_bias_add_params *)job->params)->axis, dims));
}

typedef struct selection {
    char *y;
    const char *condition, *yes, *no;
    int64_t size;
} selection;

static void select_row(const void *argument, const tn_row *row)
{
    const selection *s = argument;
    for (int64_t i = 0; i < row->length; i++) {
        const char *yes = s->yes + (row->starts[2] + i * row->steps[2]) * s->size,
                   *no = s->no + (row->starts[3] + i * row->steps[3]) * s->size;
        const char *chosen = s->condition[row->starts[1] + i * row->steps[1]] ? yes : no;
        if (s->size == sizeof(float)) /* The usual size, as a plain move. */
            memcpy(s->y + (row->starts[0] + i) * s->size, chosen, sizeof(float));
        else
            memcpy(s->y + (row->starts[0] + i) * s->size, chosen, (size_t)s->size);
    }
}

static tn_status run_select(tn_job *job)
{
    tn_dim dims[TN_MAX_RANK];
    tn_walk walk;
    tn_walk_init(&walk, tn_result_shape(job, 0));
    for (int i = 0; i < 3; i++)
        tn_walk_broadcast(&walk, i + 1, job->in[i]->shape);
    if (job->params && job->in[0]->shape.rank == 1 && job->in[1]->shape.rank > 1)
        tn_walk_broadcast(&walk, 1, along_axis(job, 0, dims));

    selection s = {tn_result_as(job, 0, TN_UNTYPED), tn_tensor_data(job->in[0]),
                   tn_tensor_data(job->in[1]), tn_tensor_data(job->in[2]),
                   tn_dtype_info(job->in[1]->dtype)->size};
    tn_walk_rows(job, &walk, 3, select_row, &s);
    return TN_OK;
}

const tn_kernel_spec tn_binary_kernels[] = {
    {TN_BINARY, run_tuned},
    {TN_BINARY, run_plain, TN_REFERENCE},
    {TN_BIAS_ADD, run_bias_add},
    {TN_SELECT, run_select},
    {0},
};
