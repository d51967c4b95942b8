#include "kernels/common/quantisation.h"

tn_interval tn_quantised_range(tn_job *job, tn_dtype dtype)
{
    int bits = tn_dtype_bits(dtype);
    if (!tn_dtype_in(dtype, TN_INTEGERS | TN_QUANTISED | TN_NARROW_INTEGERS) || bits > 32) {
        tn_job_fail(job, tn_refuse_dtype(dtype));
        return (tn_interval){0, 1};
    }
    float count = ldexpf(1, bits);
    return tn_dtype_in(dtype, TN_NEVER_NEGATIVE) ? (tn_interval){0, count - 1}
                                                 : (tn_interval){-count / 2, count / 2 - 1};
}

tn_min_max_mode tn_min_max_mode_of(tn_job *job, tn_dtype dtype)
{
    const tn_range_params *p = job->params;
    return (tn_min_max_mode){
        p->mode == TN_MIN_FIRST, p->mode == TN_SCALED, p->narrow,
        p->ties_to_even,         p->least_width,       tn_quantised_range(job, dtype)};
}

float tn_relu_bound(const tn_coded_params *p)
{
    return p->kind == TN_CLAMP ? ((const tn_unary_params *)p->params)->beta : INFINITY;
}
