/* Elementwise functions of one operand. */
#include "kernels/cpu/cpu.h"
#include "kernels/cpu/simd/simd.h"

typedef struct mapping {
    const tn_unary_params *function;
    tn_dtype given, dtype; /* The operand's own, and the one that the work is done in. */
    const void *x;
    void *y;
} mapping;

static void map_wide(const void *argument, int64_t begin, int64_t end, int thread)
{
    const mapping *m = argument;
    const tn_unary_function *f = &tn_unary_functions[m->function->kind];
    for (int64_t i = begin; i < end; i++) {
        if (m->dtype == TN_FLOAT64)
            ((double *)m->y)[i] = tn_apply_unary(m->function, ((const double *)m->x)[i]);
        else if (m->dtype == TN_COMPLEX128)
            ((double _Complex *)m->y)[i] = f->complexes(((const double _Complex *)m->x)[i]);
        else
            ((uint64_t *)m->y)[i] = f->integers(((const uint64_t *)m->x)[i], m->given);
    }
}

static void map_floats(const void *argument, int64_t begin, int64_t end, int thread)
{
    const mapping *m = argument;
    tn_simd()->unary[m->function->kind]((float *)m->y + begin, (const float *)m->x + begin,
                                        end - begin, m->function);
}

/* TN_UNTYPED if the function does not take that dtype. */
static tn_dtype working_dtype(tn_kind kind, tn_dtype dtype, bool tuned)
{
    const tn_unary_function *f = &tn_unary_functions[kind];
    if (tuned && tn_fits_float32(dtype) && tn_simd()->unary[kind])
        return TN_FLOAT32;
    if (tn_dtype_in(dtype, TN_COMPLEX))
        return f->complexes ? TN_COMPLEX128 : TN_UNTYPED;
    if (f->integers && !tn_dtype_in(dtype, TN_FLOATS))
        return tn_wide_dtype(dtype);
    return f->library || f->reals ? TN_FLOAT64 : TN_UNTYPED;
}

tn_status tn_map_operand(tn_job *job, const tn_unary_params *function, bool tuned)
{
    tn_dtype given = job->in[0]->dtype, dtype = working_dtype(function->kind, given, tuned);
    if (!dtype)
        return tn_refuse_dtype(given);
    mapping m = {function, given, dtype, tn_input_as(job, 0, dtype)};
    m.y = tn_result_in_place(job, dtype);
    tn_parallel(job, job->in[0]->count, dtype == TN_FLOAT32 ? 1 : 30,
                dtype == TN_FLOAT32 ? map_floats : map_wide, &m);
    return TN_OK;
}

static tn_status run_plain(tn_job *job)
{
    return tn_map_operand(job, job->params, false);
}

static tn_status run_tuned(tn_job *job)
{
    const tn_tensor *x = job->in[0];
    if (((const tn_unary_params *)job->params)->kind != TN_NOT || x->dtype != TN_BOOL)
        return tn_map_operand(job, job->params, true);
    tn_simd()->logic[TN_XOR](tn_result_as(job, 0, TN_BOOL), tn_tensor_data(x), 1, &(uint8_t){1}, 0,
                             x->count);
    return TN_OK;
}

const tn_kernel_spec tn_unary_kernels[] = {
    {TN_UNARY, run_tuned},
    {TN_UNARY, run_plain, TN_REFERENCE},
    {0},
};
