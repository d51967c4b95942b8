/* Nodes whose operands are constant, and functions of sizes that are fixed for a trial. */
#include "infer/kinds.h"
#include "verify/proof/prover.h"

tn_call *tn_resolve_job(const tn_symbolic_job *job)
{
    tn_arena *arena = job->prover->algebra.arena;
    tn_call call = tn_call_new(arena, (tn_node *)job->node);
    for (int i = 0; i < call.in_count; i++) {
        const tn_symbolic *x = job->in[i];
        if (!x)
            continue;
        if (!tn_is_sized(x))
            return NULL;
        tn_desc desc = {x->dtype, .shape = x->shape,
                        .constant = tn_only_measures(job->node)
                                        ? tn_tensor_header(arena, x->dtype, x->shape)
                                        : x->constant};
        call.in[i] = TN_DUP(arena, tn_desc, &desc, 1);
    }
    return tn_resolve_call(&call) == TN_OK && call.complete ? TN_DUP(arena, tn_call, &call, 1)
                                                            : NULL;
}

static bool run_kernel(const tn_symbolic_job *job)
{
    enum { FOLDED_PER_UNIT = 64 };
    tn_prover *p = job->prover;
    tn_call *call = job->call ? job->call : tn_resolve_job(job);
    if (!call || tn_cost_of(call) > (double)p->algebra.budget * FOLDED_PER_UNIT)
        return false;
    tn_spend(&p->algebra, (int64_t)tn_cost_of(call) / FOLDED_PER_UNIT);
    const tn_tensor **results = TN_ARRAY(p->algebra.arena, const tn_tensor *, call->out_count);
    if (p->evaluator.evaluate(p->evaluator.context, call, p->algebra.arena, results) != TN_OK)
        return false;
    for (int i = 0; i < job->node->outputs.count; i++)
        if (!results[i])
            return false;
    for (int i = 0; i < job->node->outputs.count; i++)
        *job->out[i] = (tn_symbolic){results[i]->dtype, results[i]->shape, results[i]};
    return true;
}

/* A kernel's result hides how much it was rounded, so floats are also worked out as balls. */
static bool is_worth_following(const tn_symbolic_job *job)
{
    enum { MOST_FOLLOWED = 1 << 14 };
    const tn_symbolic *y = job->out[0];
    bool has_formulas =
        tn_is(job->node, TN_UNARY) || tn_is(job->node, TN_BINARY) ||
        job->node->kind == TN_BIAS_ADD ||
        (job->node->kind == TN_MATMUL && job->prover->detail == TN_BY_ELEMENT && job->in[0] &&
         job->in[1] &&
         tn_count_of(job->in[0]->shape) * tn_count_of(job->in[1]->shape) <= MOST_FOLLOWED);
    for (int i = 0; i < job->node->inputs.count; i++)
        has_formulas |= job->in[i] && job->in[i]->formulas &&
                        (tn_is(job->node, TN_VIEW) || job->node->kind == TN_IDENTITY);
    return has_formulas && tn_dtype_in(y->dtype, TN_FLOATS) &&
           tn_count_of(y->shape) <= MOST_FOLLOWED;
}

static void follow_rounding(const tn_symbolic_job *job)
{
    tn_symbolic *y = job->out[0];
    const tn_tensor *folded = y->constant;
    tn_define(job);
    y->constant = folded;
    for (int64_t i = 0; y->formulas && i < tn_count_of(y->stored); i++)
        y->formulas = tn_is_number(y->formulas[i]) ? y->formulas : NULL;
}

bool tn_fold(const tn_symbolic_job *job)
{
    bool can = true, is_folded = true;
    for (int i = 0; i < job->node->inputs.count; i++)
        can &= !job->in[i] || job->in[i]->constant || (job->call && tn_only_measures(job->node));
    for (int i = 0; i < job->node->outputs.count; i++)
        is_folded &= job->out[i]->constant != NULL;
    if (!can || !(is_folded || run_kernel(job)))
        return false;
    if (is_worth_following(job))
        follow_rounding(job);
    return true;
}

/* Whether a function of sizes has cases, and inference does not say which. */
static bool may_branch(const tn_node *node)
{
    static const tn_kind smooth[] = {TN_SHAPE,      TN_SHAPE_N,     TN_IDENTITY,  TN_CAST, TN_FILL,
                                     TN_FILL_LIKE,  TN_RANGE,       TN_ADD,       TN_SUB,  TN_MUL,
                                     TN_DIV,        TN_NEG,         TN_POW,       TN_SQRT, TN_RSQRT,
                                     TN_RECIPROCAL, TN_REDUCE_PROD, TN_REDUCE_SUM};
    const tn_desc *result = &node->outputs.at[0]->desc;
    bool truncates =
        (node->kind == TN_DIV || node->kind == TN_CAST) && !tn_dtype_in(result->dtype, TN_FLOATS);
    for (int i = 0; i < TN_COUNT(smooth); i++)
        if (node->kind == smooth[i] && !truncates)
            return false;
    return !tn_has_trait(node, TN_TRAIT_MOVES) && !tn_has_known_elements(result);
}

bool tn_tells_sizes_apart(const tn_symbolic_job *job)
{
    const tn_node *node = job->node;
    bool follows = tn_only_measures(node);
    for (int i = 0; i < node->inputs.count; i++)
        follows |= job->in[i] && job->in[i]->follows_sizes;
    follows &= !node->outputs.at[0]->desc.constant;
    for (int i = 0; i < node->outputs.count; i++)
        job->out[i]->follows_sizes = follows;
    return follows && may_branch(node);
}
