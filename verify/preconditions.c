/* A rule may rely on what the graph demands outside its window: that a length is valid for the op
 * that reads it, or that a later Reshape fixes a size. Inputs that break that show no fault. */
#include <math.h>

#include <tenon/param.h>

#include "verify/trace.h"
#include "verify/verifier.h"

typedef struct observation {
    const tn_verifier *v;
    const tn_value *const *originals;
    tn_sizes sizes;         /* The input set's, and those that kernels chose. */
    tn_constraints demands; /* That a dim of the whole graph has the size that was seen. */
    bool has_other_rank;
    bool has_tie;  /* At an ArgMax, which an unsafe pass assumes away. */
    bool is_empty; /* An input is. Inference takes no size for the 0 that a Reshape copies for. */
} observation;

/* A size that follows from the window's own inputs is no demand from outside. */
static bool is_from_outside(const observation *r, tn_shape own, int axis, tn_dim dim)
{
    return r->is_empty || own.rank < 0 || tn_dim_lost_at(dim) ||
           !tn_dim_is_number(tn_dim_at_sizes(&r->v->latest.sizes, own.dims[axis]));
}

/* Whether the best of some row is there twice, or may be a NaN. */
static bool has_tie(const tn_node *arg_extreme, const tn_tensor *x)
{
    int axis = (int)tn_param(arg_extreme, "axis").integer;
    if (!tn_dtype_in(x->dtype, TN_FLOATS) || axis >= x->shape.rank)
        return false;
    int64_t length = x->shape.dims[axis], stride = tn_shape_span(x->shape, axis + 1, x->shape.rank);
    for (int64_t row = 0; length > 0 && row < x->count / length; row++) {
        double best = 0;
        bool is_tied = false;
        for (int64_t i = 0; i < length; i++) {
            double own = tn_tensor_real(x, (row / stride * length + i) * stride + row % stride);
            own = arg_extreme->kind == TN_ARG_MAX ? own : -own;
            if (isnan(own))
                return true;
            is_tied = i > 0 && own <= best && (is_tied || own == best);
            best = i == 0 || own > best ? own : best;
        }
        if (is_tied)
            return true;
    }
    return false;
}

static tn_status note_sizes(void *context, const tn_value *value, const tn_tensor *tensor)
{
    observation *r = context;
    TN_EACH_USE (use, value)
        r->has_tie |= r->v->comparison->second->model->assumes_finite &&
                      tn_is(use->user, TN_ARG_EXTREME) && value->node->kind != TN_INPUT &&
                      has_tie(use->user, tensor);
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
                tn_add_size(r->v->arena, &r->sizes, tn_dim_for(open), tensor->shape.dims[i]);
            TN_PUSH(r->v->arena, r->demands,
                    (tn_constraint){TN_IS_EQUAL, dims[j], tensor->shape.dims[i]});
        }
    }
    return TN_OK;
}

static bool is_old(const observation *r, const tn_node *node)
{
    return tn_output(node, 0) && r->originals[tn_output(node, 0)->id];
}

static bool has_old_ops(const observation *r, const tn_program *program)
{
    for (int i = 0; i < program->nodes.count; i++)
        if (program->nodes.at[i]->kind != TN_INPUT && is_old(r, program->nodes.at[i]))
            return true;
    return false;
}

/* False if a node that the graph had before the patch refuses its operands, or may have, and if the
 * runner hides the sizes inside the window. */
static bool old_nodes_run(observation *r, int side)
{
    const tn_program *program = &r->v->programs[side];
    tn_run_request request = tn_latest_request(r->v);
    tn_trace trace;
    r->originals = r->v->comparison->originals[side];
    tn_status status = tn_start_trace(r->v->arena, program, &request, &trace);
    bool do_run = status == TN_OK ? !trace.has_only_fetches : !has_old_ops(r, program);
    for (const tn_node *node; status == TN_OK && (node = tn_next_node(&trace));) {
        status = tn_advance_trace(&trace, note_sizes, r);
        do_run &= status == TN_OK || !is_old(r, node);
    }
    tn_stop_trace(&trace);
    return do_run;
}

bool tn_meets_preconditions(const tn_verifier *v)
{
    const tn_comparison *t = v->comparison;
    observation r = {v, .sizes.given = &v->latest.sizes};
    for (int i = 0; i < v->latest.feeds.count; i++)
        r.is_empty |= v->latest.feeds.at[i].tensor->count == 0;
    return old_nodes_run(&r, TN_FIRST) && old_nodes_run(&r, TN_SECOND) && !r.has_other_rank &&
           !r.has_tie && tn_may_hold(&r.sizes, r.demands.at, r.demands.count) &&
           tn_may_hold(&r.sizes, t->whole->constraints.at, t->whole->constraints.count);
}
