/* Normalisations and Softmax, by their definitions. */
#include "graph/params/nn.h"
#include "verify/proof/notation.h"

static tn_axis_set axes_from(int64_t first, int rank)
{
    return ((tn_axis_set)1 << rank) - ((tn_axis_set)1 << first);
}

static tn_symbolic *result_of(const tn_symbolic_job *job, int index)
{
    return index < job->node->outputs.count ? job->out[index] : NULL;
}

/* 1 / sqrt(variance + epsilon), where the attribute may be a float64 that was rounded. */
static tn_symbolic *inverse_deviation(tn_prover *p, tn_symbolic *variance, float epsilon)
{
    double rounding =
        variance->dtype == TN_FLOAT32 ? 0 : fmax(p->algebra.precision.epsilon, FLT_EPSILON);
    const tn_formula *shift =
        tn_ball_formula(&p->algebra, (tn_ball){epsilon, fabsf(epsilon) * rounding});
    return OF(TN_RSQRT, ADD(variance, tn_symbolic_scalar(p, variance->dtype, shift)));
}

tn_symbolic *tn_symbolic_batch_norm(tn_prover *p, tn_symbolic *x, tn_symbolic *const *statistics,
                                    int64_t axis, float epsilon)
{
    enum { SCALE, OFFSET, MEAN, VARIANCE, STATISTICS };
    tn_symbolic *along[STATISTICS];
    for (int i = 0; i < STATISTICS; i++)
        along[i] = tn_symbolic_along(p, statistics[i], axis, x->shape.rank);
    tn_symbolic *factor = MUL(inverse_deviation(p, along[VARIANCE], epsilon), along[SCALE]);
    return ADD(MUL(x, factor), SUB(along[OFFSET], MUL(along[MEAN], factor)));
}

bool tn_define_batch_norm(const tn_symbolic_job *job)
{
    const tn_batch_norm_params *params = job->params;
    if (params->training || params->per_element || params->axis >= job->in[0]->shape.rank)
        return false;
    if (job->node->outputs.count > 1)
        tn_define_uninterpreted(job);
    return tn_assign(job->prover, job->out[0],
                     tn_symbolic_batch_norm(job->prover, job->in[0], job->in + 1, params->axis,
                                            params->epsilon));
}

typedef struct normalised {
    tn_symbolic *y, *mean, *inverse_deviation;
} normalised;

static normalised normalise(tn_prover *p, tn_symbolic *x, tn_axis_set axes, bool centres,
                            float epsilon)
{
    normalised n = {.mean = centres ? tn_symbolic_reduce(p, TN_REDUCE_MEAN, x, axes) : NULL};
    x = SUB(x, n.mean);
    n.inverse_deviation =
        inverse_deviation(p, tn_symbolic_reduce(p, TN_REDUCE_MEAN, MUL(x, x), axes), epsilon);
    n.y = MUL(x, n.inverse_deviation);
    return n;
}

bool tn_define_layer_norm(const tn_symbolic_job *job)
{
    tn_prover *p = job->prover;
    const tn_layer_norm_params *params = job->params;
    tn_symbolic *x = job->in[0];
    bool centres = job->node->kind == TN_LAYER_NORM;
    normalised n =
        normalise(p, x, axes_from(params->axis, x->shape.rank), centres, params->epsilon);
    tn_assign(p, centres ? result_of(job, 1) : NULL, n.mean);
    tn_assign(p, result_of(job, 1 + centres), n.inverse_deviation);
    return tn_assign(p, job->out[0],
                     ADD(MUL(n.y, tn_symbolic_input(job, 1)), tn_symbolic_input(job, 2)));
}

bool tn_define_skip_norm(const tn_symbolic_job *job)
{
    tn_prover *p = job->prover;
    const tn_layer_norm_params *params = job->params;
    bool centres = job->node->kind == TN_SKIP_LAYER_NORM;
    if (job->node->outputs.count > 1)
        tn_define_uninterpreted(job);
    tn_symbolic *x =
        ADD(ADD(job->in[0], job->in[TN_SKIP]), tn_symbolic_input(job, tn_skip_bias(job->node)));
    normalised n =
        normalise(p, x, axes_from(params->axis, x->shape.rank), centres, params->epsilon);
    tn_assign(p, result_of(job, TN_SKIP_SUM), x);
    return tn_assign(p, job->out[0],
                     ADD(MUL(n.y, job->in[TN_SKIP_SCALE]),
                         centres ? tn_symbolic_input(job, TN_SKIP_OFFSET) : NULL));
}

bool tn_define_group_norm(const tn_symbolic_job *job)
{
    tn_prover *p = job->prover;
    const tn_group_norm_params *params = job->params;
    tn_symbolic *x = job->in[0], *y = x;
    tn_shape shape = x->shape;
    if (params->groups != shape.dims[1]) {
        tn_dim width = tn_dim_mul(tn_dim_div(shape.dims[1], params->groups),
                                  tn_shape_span(shape, 2, shape.rank));
        if (width == TN_UNKNOWN)
            return false;
        y = tn_symbolic_view(p, x, TN_SHAPE_OF(shape.dims[0], params->groups, width));
    }
    y = normalise(p, y, axes_from(2, y->shape.rank), true, params->epsilon).y;
    y = params->scales_groups ? y : tn_symbolic_view(p, y, shape);
    y = ADD(MUL(y, tn_symbolic_along(p, job->in[1], 1, y->shape.rank)),
            tn_symbolic_along(p, job->in[2], 1, y->shape.rank));
    return tn_assign(p, job->out[0], tn_symbolic_view(p, y, shape));
}

/* The summands of a tree's first leaf that vary, but not along those axes, counted from the last.
 */
static const tn_formula *steady_part(tn_algebra *a, const tn_formula *tree, tn_axis_set axes)
{
    const tn_formula *leaf = tree;
    while (leaf->breakpoint)
        leaf = leaf->below;
    int first = a->summands.count;
    for (const tn_summand *s = leaf->summands; leaf != tree && s < leaf->summands + leaf->count;
         s++)
        if (s->monomial->axes && !(s->monomial->axes & axes))
            TN_PUSH(a->arena, a->summands, (tn_summand){s->monomial, {s->coefficient.mid}});
    return tn_pop_polynomial(a, first, NULL);
}

/* softmax(x + c) = softmax(x), if c is the same all along. In a polynomial it cancels by itself. */
static tn_symbolic *without_steady_part(tn_prover *p, tn_symbolic *x, tn_axis_set axes)
{
    if (p->detail != TN_BY_CHANNEL || x->constant ||
        axes != (tn_axis_set)1 << (x->shape.rank - 1) || tn_stored_along(x, -1) > 1)
        return x;
    tn_symbolic *y = tn_symbolic_new(p, x->dtype, x->shape);
    bool has_any = false;
    for (int64_t i = 0, count = tn_store(p, y, x->stored) ? tn_count_of(x->stored) : 0; i < count;
         i++) {
        const tn_formula *steady = steady_part(&p->algebra, x->formulas[i], 1);
        has_any |= steady->count > 0;
        y->formulas[i] = tn_minus(&p->algebra, x->formulas[i], steady);
    }
    return has_any ? y : x;
}

tn_symbolic *tn_symbolic_softmax(tn_prover *p, tn_symbolic *x, tn_axis_set axes)
{
    tn_symbolic *e = OF(TN_EXP, without_steady_part(p, x, axes));
    return DIV(e, tn_symbolic_reduce(p, TN_REDUCE_SUM, e, axes));
}

bool tn_define_softmax(const tn_symbolic_job *job)
{
    tn_prover *p = job->prover;
    const tn_softmax_params *params = job->params;
    tn_symbolic *x = job->in[0];
    tn_axis_set axes =
        axes_from(params->axis, params->flattens ? x->shape.rank : (int)params->axis + 1);
    tn_symbolic *y = tn_symbolic_softmax(p, x, axes);
    return tn_assign(p, job->out[0], params->log ? OF(TN_LOG, y) : y);
}
