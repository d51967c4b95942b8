/* Elementwise kinds that broadcast their operands. */
#include "base/multiversion.h"
#include "kernels/common/walk.h"
#include "kernels/cpu/cpu.h"
#include "kernels/cpu/simd/simd.h"

enum { SHORT_ROW = 256, LONGEST_PERIOD = 1024 };

typedef struct combination {
    tn_kind kind;
    tn_dtype dtype;
    void *y;
    const void *a, *b;
    tn_simd_test test; /* If there is one, it writes bools. */
} combination;

static void combine_wide(const void *argument, const tn_row *row)
{
    const combination *c = argument;
    int64_t size = tn_dtype_info(c->dtype)->size;
    tn_combine(c->kind, c->dtype, (char *)c->y + row->starts[0] * size,
               (const char *)c->a + row->starts[1] * size,
               (const char *)c->b + row->starts[2] * size, row->steps, row->length);
}

static void combine_floats(const void *argument, const tn_row *row)
{
    const combination *c = argument;
    tn_simd()->binary[c->kind]((float *)c->y + row->starts[0], (const float *)c->a + row->starts[1],
                               row->steps[1], (const float *)c->b + row->starts[2], row->steps[2],
                               row->length);
}

/* The biases of quantised products make these sums large. */
TN_MULTIVERSION static void add_words(const void *argument, const tn_row *row)
{
    const combination *c = argument;
    uint32_t *y = (uint32_t *)c->y + row->starts[0];
    const uint32_t *a = (const uint32_t *)c->a + row->starts[1],
                   *b = (const uint32_t *)c->b + row->starts[2];
    for (int64_t i = 0, count = row->length, left = row->steps[1], right = row->steps[2]; i < count;
         i++)
        y[i] = a[left ? i : 0] + b[right ? i : 0];
}

static void test_row(const void *argument, const tn_row *row)
{
    const combination *c = argument;
    int64_t size = c->dtype == TN_BOOL ? 1 : sizeof(float);
    c->test((uint8_t *)c->y + row->starts[0], (const char *)c->a + row->starts[1] * size,
            row->steps[1], (const char *)c->b + row->starts[2] * size, row->steps[2], row->length);
}

static void compare_strings(const void *argument, const tn_row *row)
{
    const combination *c = argument;
    for (int64_t i = 0; i < row->length; i++) {
        tn_string a = ((const tn_string *)c->a)[row->starts[1] + i * row->steps[1]],
                  b = ((const tn_string *)c->b)[row->starts[2] + i * row->steps[2]];
        bool same = a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
        ((bool *)c->y)[row->starts[0] + i] = same == (c->kind == TN_EQUAL);
    }
}

/* A short vector against each row of a dense operand. It is repeated, so that one call does many
 * rows. */
typedef struct repetition {
    const combination *c;
    int64_t count, period;
    float repeated[LONGEST_PERIOD];
} repetition;

static void combine_periods(const void *argument, int64_t begin, int64_t end, int thread)
{
    const repetition *r = argument;
    for (int64_t at = begin * r->period; at < end * r->period; at += r->period)
        tn_simd()->binary[r->c->kind]((float *)r->c->y + at, (const float *)r->c->a + at, 1,
                                      r->repeated, 1, tn_min(r->period, r->count - at));
}

static bool combine_short_rows(tn_job *job, const combination *c, tn_walk *walk)
{
    int64_t count = tn_walk_merge(walk);
    const tn_walk_axis *rows = &walk->axes[0], *row = &walk->axes[1];
    if (count < 4 * (int64_t)LONGEST_PERIOD || walk->rank != 2 || row->size > SHORT_ROW ||
        rows->strides[1] != row->size || rows->strides[2] != 0 || row->strides[2] != 1)
        return false;
    repetition r = {c, count, LONGEST_PERIOD / row->size * row->size};
    tn_simd()->copy_rows(r.repeated, row->size, c->b, 0, r.period / row->size, row->size, 1);
    tn_parallel(job, tn_ceil_div(count, r.period), r.period / 2, combine_periods, &r);
    return true;
}

static tn_row_function row_function(const combination *c)
{
    return c->test                  ? test_row
           : c->dtype == TN_FLOAT32 ? combine_floats
           : c->dtype == TN_INT32   ? add_words
           : c->dtype == TN_STRING  ? compare_strings
                                    : combine_wide;
}

static tn_status combine(tn_job *job, const combination *c, tn_shape a, tn_shape b)
{
    if (c->dtype == tn_wide_dtype(c->dtype) && !tn_can_combine(c->kind, c->dtype))
        return tn_refuse_dtype(job->in[0]->dtype);
    bool divides_integers =
        tn_binary_functions[c->kind].divides && tn_dtype_in(c->dtype, TN_INTEGERS);
    int64_t count = job->out[0]->count, b_count = tn_shape_span(b, 0, b.rank);
    for (int64_t i = 0; divides_integers && i < b_count; i++)
        if (((const uint64_t *)c->b)[i] == 0)
            return tn_fail(TN_INVALID, "integer division by zero");

    if (count <= LONGEST_PERIOD && tn_shape_span(a, 0, a.rank) == count && b_count == count) {
        row_function(c)(c, &(tn_row){.steps = (const int64_t[]){1, 1, 1}, .length = count});
        return TN_OK; /* Setting up a walk would take longer. */
    }
    tn_walk walk;
    tn_walk_init(&walk, tn_result_shape(job, 0));
    tn_walk_broadcast(&walk, 1, a);
    tn_walk_broadcast(&walk, 2, b);
    if (c->dtype == TN_FLOAT32 && !c->test && combine_short_rows(job, c, &walk))
        return TN_OK;
    tn_walk_rows(job, &walk, c->test || tn_dtype_size(c->dtype) == 4 ? 1 : 4, row_function(c), c);
    return TN_OK;
}

static tn_dtype working_dtype(const tn_job *job, tn_kind kind, bool tuned)
{
    tn_dtype first = job->in[0]->dtype, last = job->in[job->in_count - 1]->dtype;
    if (tuned && tn_fits_float32(first) && tn_fits_float32(last) && tn_simd()->binary[kind])
        return TN_FLOAT32;
    if (tuned && first == TN_INT32 && last == TN_INT32 && job->kernel->node->kind == TN_ADD)
        return TN_INT32;
    if (tn_dtype_in(first, TN_COMPLEX) || kind == TN_MAKE_COMPLEX)
        return TN_COMPLEX128;
    return tn_dtype_in(last, TN_FLOATS) ? TN_FLOAT64 : tn_wide_dtype(first);
}

static tn_status divide_by_count(tn_job *job, const combination *sums)
{
    double _Complex count; /* Has room for any dtype. */
    tn_convert(sums->dtype, &count, TN_INT64, &(int64_t){job->in_count}, 1);
    return combine(job, &(combination){TN_DIV, sums->dtype, sums->y, sums->y, &count},
                   tn_result_shape(job, 0), tn_scalar_shape());
}

static tn_status fold_operands(tn_job *job, bool tuned)
{
    if (job->in_count == 1) {
        tn_result_view(job, 0, job->in[0]);
        return TN_OK;
    }
    tn_kind own = tn_binary_kind(job->call), kind = own == TN_AVERAGE ? TN_ADD : own;
    bool of_strings = job->in[0]->dtype == TN_STRING && (kind == TN_EQUAL || kind == TN_NOT_EQUAL);
    tn_dtype dtype = of_strings ? TN_STRING : working_dtype(job, kind, tuned);
    combination c = {kind, dtype, .a = tn_input_as(job, 0, dtype)};
    c.y = job->in_count == 2 && !of_strings ? tn_result_in_place(job, dtype)
                                            : tn_result_as(job, 0, of_strings ? TN_BOOL : dtype);
    for (int i = 1; i < job->in_count; i++) {
        c.b = tn_input_as(job, i, dtype);
        TN_TRY(combine(job, &c, i == 1 ? job->in[0]->shape : tn_result_shape(job, 0),
                       job->in[i]->shape));
        c.a = c.y;
    }
    return own == TN_AVERAGE ? divide_by_count(job, &c) : TN_OK;
}

static tn_status run_plain(tn_job *job)
{
    return fold_operands(job, false);
}

static tn_status run_tuned(tn_job *job)
{
    tn_kind kind = tn_binary_kind(job->call);
    tn_dtype given = job->in[0]->dtype, dtype = given == TN_BOOL ? TN_BOOL : TN_FLOAT32;
    tn_simd_test test = given == TN_BOOL         ? tn_simd()->logic[kind]
                        : tn_fits_float32(given) ? tn_simd()->comparisons[kind]
                                                 : NULL;
    if (!test || job->in_count != 2 || job->in[1]->dtype != given)
        return fold_operands(job, true);
    combination c = {kind,
                     dtype,
                     tn_result_as(job, 0, TN_BOOL),
                     tn_input_as(job, 0, dtype),
                     tn_input_as(job, 1, dtype),
                     test};
    return combine(job, &c, job->in[0]->shape, job->in[1]->shape);
}

static tn_status run_clip(tn_job *job)
{
    const tn_clip_params *p = job->params;
    if (p->clamp.kind && tn_dtype_in(job->in[0]->dtype, TN_FLOATS))
        return tn_map_operand(job, &p->clamp, true);

    tn_dtype dtype = tn_wide_dtype(job->in[0]->dtype);
    combination c = {TN_MAXIMUM, dtype, tn_result_as(job, 0, dtype)};
    c.a = memcpy(c.y, tn_input_as(job, 0, dtype), (size_t)job->in[0]->count * tn_dtype_size(dtype));
    for (int step = 0; step < 2; step++) {
        int index = p->low_wins ? 2 - step : 1 + step;
        c.kind = index == 1 ? TN_MAXIMUM : TN_MINIMUM;
        c.b = tn_input_as(job, index, dtype);
        if (c.b)
            TN_TRY(combine(job, &c, job->in[0]->shape, job->in[index]->shape));
    }
    return TN_OK;
}

static tn_status run_bias_add(tn_job *job)
{
    tn_dim dims[TN_MAX_RANK];
    tn_dtype dtype = working_dtype(job, TN_ADD, true);
    combination c = {TN_ADD, dtype, .a = tn_input_as(job, 0, dtype),
                     .b = tn_input_as(job, 1, dtype)};
    c.y = tn_result_in_place(job, dtype);
    return combine(
        job, &c, job->in[0]->shape,
        tn_shape_along(job->in[0]->shape, ((const tn_bias_add_params *)job->params)->axis, dims));
}

typedef struct selection {
    char *y;
    const char *condition, *yes, *no;
    int64_t size;
} selection;

static void select_row(const void *argument, const tn_row *row)
{
    const selection *s = argument;
    if (s->size == sizeof(float) && row->steps[1] == 1) {
        tn_simd()->select_words(s->y + row->starts[0] * s->size,
                                (const uint8_t *)s->condition + row->starts[1],
                                s->yes + row->starts[2] * s->size, row->steps[2],
                                s->no + row->starts[3] * s->size, row->steps[3], row->length);
        return;
    }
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
    tn_walk walk;
    tn_walk_selection(job, &walk);
    selection s = {tn_result_as(job, 0, TN_UNTYPED), tn_tensor_data(job->in[0]),
                   tn_tensor_data(job->in[1]), tn_tensor_data(job->in[2]),
                   tn_dtype_info(job->in[1]->dtype)->size};
    tn_walk_rows(job, &walk, 3, select_row, &s);
    return TN_OK;
}

const tn_kernel_spec tn_binary_kernels[] = {
    {TN_BINARY, run_tuned},  {TN_BINARY, run_plain, TN_REFERENCE},
    {TN_CLIP, run_clip},     {TN_BIAS_ADD, run_bias_add},
    {TN_SELECT, run_select}, {0},
};
