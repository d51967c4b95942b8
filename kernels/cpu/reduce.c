/* Reductions over a set of axes, along one as running totals, and by segment. */
#include <complex.h>
#include <float.h>
#include <math.h>

#include "kernels/common/walk.h"
#include "kernels/cpu/cpu.h"

typedef union wide {
    double real;
    uint64_t integer;
    double complex pair;
} wide;

typedef struct reducer {
    const tn_reduce_recipe *recipe;
    tn_dtype given, dtype; /* The operand's own, and the wide one that the work is done in. */
    int64_t size;
    const char *x;
    char *totals;
} reducer;

static const void *prepared(tn_job *job, const reducer *r)
{
    const void *x = tn_input_as(job, 0, r->dtype);
    tn_unary_params function = {r->recipe->prepare};
    if (!function.kind)
        return x;
    void *y = tn_temporary(job, r->dtype, job->in[0]->count);
    for (int64_t i = 0; i < job->in[0]->count; i++) {
        if (r->dtype == TN_FLOAT64)
            ((double *)y)[i] = tn_apply_unary(&function, ((const double *)x)[i]);
        else
            ((uint64_t *)y)[i] =
                tn_unary_functions[function.kind].integers(((const uint64_t *)x)[i], r->given);
    }
    return y;
}

/* For integers, an infinity stands for the dtype's own extreme. */
static wide widen(const reducer *r, double value)
{
    wide result = {0};
    if (isfinite(value) || !tn_dtype_in(r->dtype, TN_INTEGERS)) {
        tn_convert(r->dtype, &result, TN_FLOAT64, &value, 1);
        return result;
    }
    bool is_signed = tn_dtype_in(r->given, TN_SIGNED);
    uint64_t largest =
        r->given == TN_BOOL ? 1 : UINT64_MAX >> (64 - 8 * tn_dtype_size(r->given) + is_signed);
    return (wide){.integer = value > 0 ? largest : is_signed ? ~largest : 0};
}

static void fill(const reducer *r, int64_t first, int64_t count, double value)
{
    wide element = widen(r, value);
    for (int64_t i = first; i < first + count; i++)
        memcpy(r->totals + i * r->size, &element, (size_t)r->size);
}

static reducer start(tn_job *job, tn_kind kind)
{
    const tn_reduce_recipe *recipe = &tn_reduce_recipes[kind];
    tn_dtype given = job->in[0]->dtype, dtype = tn_wide_dtype(given);
    if (recipe->finish || !tn_can_combine(recipe->combine, dtype) ||
        (recipe->prepare && dtype == TN_COMPLEX128))
        dtype = TN_FLOAT64; /* To which complex numbers are refused. */
    reducer r = {recipe, given, dtype, tn_dtype_info(dtype)->size};
    r.x = prepared(job, &r);
    r.totals = tn_result_as(job, 0, dtype);
    fill(&r, 0, tn_result_count(job, 0), recipe->start);
    return r;
}

/* An integer mean of nothing stays 0. */
static void divide(const reducer *r, int64_t first, int64_t count, double divisor)
{
    wide by = widen(r, divisor);
    char *totals = r->totals + first * r->size;
    if (divisor > 0 || !tn_dtype_in(r->dtype, TN_INTEGERS))
        tn_combine(TN_DIV, r->dtype, totals, totals, &by, (int64_t[]){1, 1, 0}, count);
}

/* Total `to` becomes total `from` combined with element `term`, and so on for `count` of them. */
static void add_terms(const reducer *r, int64_t to, int64_t from, int64_t term, int64_t count)
{
    tn_combine(r->recipe->combine, r->dtype, r->totals + to * r->size, r->totals + from * r->size,
               r->x + term * r->size, (int64_t[]){1, 1, 1}, count);
}

static void accumulate(const void *argument, const tn_row *row)
{
    const reducer *r = argument;
    char *totals = r->totals + row->starts[1] * r->size;
    tn_combine(r->recipe->combine, r->dtype, totals, totals, r->x + row->starts[0] * r->size,
               (int64_t[]){row->steps[1], row->steps[1], 1}, row->length);
}

tn_status tn_run_reference_reduce(tn_job *job)
{
    const tn_reduce_params *p = job->params;
    const tn_tensor *x = job->in[0];
    reducer r = start(job, p->kind);

    tn_dim kept[TN_MAX_RANK];
    for (int i = 0; i < x->shape.rank; i++)
        kept[i] = tn_has_axis(p->reduced, i) ? 1 : x->shape.dims[i];
    tn_walk walk;
    tn_walk_init(&walk, x->shape);
    tn_walk_broadcast(&walk, 1, (tn_shape){x->shape.rank, kept});
    tn_walk_rows(NULL, &walk, 0, accumulate, &r);

    int64_t count = tn_result_count(job, 0), terms = x->count / count;
    if (p->kind == TN_REDUCE_MEAN)
        divide(&r, 0, count, (double)terms);
    double *reals = (double *)r.totals;
    for (int64_t i = 0; r.recipe->finish && i < count; i++)
        reals[i] = tn_apply_unary(&(tn_unary_params){r.recipe->finish}, reals[i]);
    return TN_OK;
}

static tn_status run_cumulate(tn_job *job)
{
    const tn_cumulate_params *p = job->params;
    reducer r = start(job, p->reduction);
    tn_fibres f = tn_fibres_of(job->in[0]->shape, p->axis, p->axis + 1);
    int64_t step = p->reverse ? -f.inner : f.inner;
    for (int64_t i = 0; i < f.outer; i++) {
        int64_t at = (i * f.length + (p->reverse ? f.length - 1 : 0)) * f.inner;
        if (!p->exclusive)
            add_terms(&r, at, at, at, f.inner);
        for (int64_t k = 1; k < f.length; k++, at += step)
            add_terms(&r, at + step, at, p->exclusive ? at : at + step, f.inner);
    }
    return TN_OK;
}

static tn_status check_index(const char *what, int64_t index, int64_t count)
{
    if (index >= 0 && index < count)
        return TN_OK;
    return tn_fail(TN_INVALID, "the %s %" PRId64 " is out of range for %" PRId64, what, index,
                   count);
}

/* What a segment without rows holds: extremes are 0 if the ids are sorted, and otherwise finite. */
static double empty_segment(const tn_segment_params *p, const reducer *r)
{
    static const double largest[TN_DTYPE_COUNT] = {[TN_FLOAT16] = 65504,
                                                   [TN_BFLOAT16] = 0x1.fep127,
                                                   [TN_FLOAT32] = FLT_MAX,
                                                   [TN_FLOAT64] = DBL_MAX};
    double start = r->recipe->start;
    if (isfinite(start) || p->sorted)
        return isfinite(start) ? start : 0;
    return tn_dtype_in(r->given, TN_FLOATS) ? copysign(largest[r->given], start) : start;
}

static tn_status run_segments(tn_job *job)
{
    const tn_segment_params *p = job->params;
    reducer r = start(job, p->reduction);
    const int64_t *rows = p->gathers ? tn_input_as(job, 1, TN_INT64) : NULL,
                  *ids = tn_input_as(job, 1 + p->gathers, TN_INT64);
    int64_t segments = tn_result_shape(job, 0).dims[0], width = tn_result_count(job, 0) / segments;
    int64_t *sizes = tn_zeroed_temporary(job, TN_INT64, segments);

    for (int64_t i = 0; i < job->in[1 + p->gathers]->count; i++) {
        if (!p->sorted && ids[i] < 0)
            continue;
        if (p->sorted && i > 0 && ids[i] < ids[i - 1])
            return tn_fail(TN_INVALID, "the segment ids are not sorted");
        int64_t row = rows ? rows[i] : i;
        TN_TRY(check_index("segment id", ids[i], segments));
        TN_TRY(check_index("index", row, job->in[0]->count / width));
        add_terms(&r, ids[i] * width, ids[i] * width, row * width, width);
        sizes[ids[i]]++;
    }
    for (int64_t i = 0; i < segments; i++) {
        double size = (double)sizes[i];
        if (size == 0)
            fill(&r, i * width, width, empty_segment(p, &r));
        else if (p->reduction == TN_REDUCE_MEAN)
            divide(&r, i * width, width, p->root_of_size ? sqrt(size) : size);
    }
    return TN_OK;
}

const tn_kernel_spec tn_reduce_kernels[] = {
    {TN_REDUCE, tn_run_reference_reduce},
    {TN_CUMULATE, run_cumulate},
    {TN_SEGMENT_REDUCE, run_segments},
    {0},
};
