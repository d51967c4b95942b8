/* Kinds that are not spelled out, but that several ops or versions of an op stand for. Each is a
 * function that goes by its parameters, wherever a node keeps them. The results' shapes count too.
 */
#include "graph/params/indexing.h"
#include "graph/params/sampling.h"
#include "verify/proof/prover.h"

static void add_numbers(tn_prover *p, tn_key *key, const double *numbers, int count)
{
    for (int i = 0; i < count; i++) {
        int64_t bits;
        memcpy(&bits, &numbers[i], sizeof bits);
        TN_PUSH(p->algebra.arena, *key, bits);
    }
}

#define NUMBERS(...) (double[]){__VA_ARGS__}, sizeof((double[]){__VA_ARGS__}) / sizeof(double)

static bool define_by(const tn_symbolic_job *job, int operands, const double *numbers, int count)
{
    tn_key key = tn_key_of(job->prover, job->node->kind);
    add_numbers(job->prover, &key, numbers, count);
    return tn_define_function(job, key, operands);
}

bool tn_define_top_k(const tn_symbolic_job *job)
{
    const tn_order_params *p = job->params;
    return define_by(job, 1, NUMBERS((double)p->axis, p->smallest));
}

bool tn_define_grid_sample(const tn_symbolic_job *job)
{
    const tn_grid_params *p = job->params;
    return define_by(job, 2, NUMBERS(p->interpolation, p->border, p->aligns_corners));
}

bool tn_define_roi_align(const tn_symbolic_job *job)
{
    const tn_region_params *p = job->params;
    return define_by(job, 3,
                     NUMBERS(p->half_pixel, p->takes_maximum, p->scale, (double)p->samples));
}

bool tn_define_scatter_as_function(const tn_symbolic_job *job)
{
    const tn_index_params *p = job->params;
    return !p->from_zeros &&
           define_by(job, 3,
                     NUMBERS(p->indices, p->wraps, p->skips_bad, p->combine, (double)p->axis));
}

bool tn_define_interpolation(const tn_symbolic_job *job)
{
    const tn_resize_params *p = job->params;
    if (p->alignment == TN_ALIGN_REGION || p->aspect != TN_STRETCH || (p->by_scales && !p->scales))
        return false;
    bool is_nearest = p->interpolation == TN_NEAREST;
    tn_key key = tn_key_of(job->prover, TN_RESIZE);
    add_numbers(job->prover, &key,
                NUMBERS(p->interpolation, p->alignment, p->excludes_outside, p->antialias,
                        p->multiplies, p->subpixels,
                        p->interpolation == TN_CUBIC ? p->cubic_slope : 0,
                        is_nearest ? p->nearest : 0, is_nearest ? p->tie_margin : 0));
    for (int i = 0; p->by_scales && i < p->axes.count; i++)
        if (p->scales[i] != 1)
            add_numbers(job->prover, &key, NUMBERS((double)p->axes.at[i], p->scales[i]));
    return tn_define_function(job, key, 1);
}
