/* A rule may rely on what the graph demands outside its window: that a length is valid for the op
 * that reads it, or that a later Reshape fixes a size. Inputs that break that show no fault. */
#include "verify/verifier.h"

typedef struct replay {
    const tn_verifier *v;
    const tn_value *const *originals;
    tn_sizes sizes;                /* The sample's, and those that kernels chose. */
    TN_VEC(tn_constraint) demands; /* That a dim of the whole graph has the size that was seen. */
    bool has_other_rank;
} replay;

/* A size that follows from the window's own inputs is no demand from outside. */
static bool is_from_outside(const replay *r, tn_shape own, int axis, tn_dim dim)
{
    return own.rank < 0 || tn_dim_lost_at(dim) ||
           !tn_dim_is_number(tn_dim_at_sizes(&r->v->latest.sizes, own.dims[axis]));
}

static tn_status note_sizes(void *context, const tn_value *value, const tn_tensor *tensor)
{
    replay *r = context;
    const tn_value *original = r->originals[value->id];
    tn_shape shape = original ? original->desc.shape : tn_unknown_shape();
    if (shape.rank != tensor->shape.rank) {
        r->has_other_rank |= shape.rank >= 0 && value->desc.shape.rank < 0;
        return TN_OK;
    }
    for (int i = 0; i < shape.rank; i++) {
        if (shape.dims[i] == TN_UNKNOWN || !is_from_outside(r, value->desc.shape, i, shape.dims[i]))
            continue;
        tn_dim dims[] = {shape.dims[i], tn_simplify_dim(r->v->comparison->whole, shape.dims[i])};
        for (int j = 0; j < TN_COUNT(dims); j++) {
            const tn_expr *open = tn_expr_of(tn_dim_at_sizes(&r->sizes, dims[j]));
            if (open && open->form == TN_FORM_SYMBOL)
                TN_PUSH(r->v->arena, r->sizes, (tn_size){tn_dim_for(open), tensor->shape.dims[i]});
            TN_PUSH(r->v->arena, r->demands,
                    (tn_constraint){TN_IS_EQUAL, dims[j], tensor->shape.dims[i]});
        }
    }
    return TN_OK;
}

/* False if a node that the graph had before the patch refuses its operands. */
static bool old_nodes_run(replay *r, tn_executor *executor, const tn_value *const *originals)
{
    r->originals = originals;
    if (tn_feed_sample(executor, &r->v->latest.feeds) != TN_OK)
        return true;
    tn_executor_start(executor);
    while (!tn_executor_done(executor)) {
        const tn_value *result =
            tn_output(executor->instructions.at[executor->next]->kernel.node, 0);
        if (tn_executor_advance(executor, note_sizes, r) != TN_OK)
            return !result || !originals[result->id];
    }
    return true;
}

bool tn_meets_preconditions(const tn_verifier *v)
{
    const tn_comparison *t = v->comparison;
    replay r = {v};
    for (int i = 0; i < v->latest.sizes.count; i++)
        TN_PUSH(v->arena, r.sizes, v->latest.sizes.at[i]);
    return old_nodes_run(&r, v->first, t->originals[0]) &&
           old_nodes_run(&r, v->second, t->originals[1]) && !r.has_other_rank &&
           tn_may_hold(&r.sizes, r.demands.at, r.demands.count) &&
           tn_may_hold(&r.sizes, t->whole->constraints.at, t->whole->constraints.count);
}
