/* Executes both sides symbolically, in ever more detail, until their outputs are the same. */
#include "verify/proof/proof.h"

#include "verify/proof/prover.h"
#include "verify/proof/trials.h"

/* Of summands that are made or compared, at one level of detail and one set of sizes. */
enum { BUDGET = 1 << 21 };

static const char too_large[] = "it is too large", other_types[] = "the sides have different types";

typedef struct attempt {
    const char *obstacle; /* NULL if it succeeded. */
    bool first_runs, hides_constants;
} attempt;

static const tn_formula *compare_elements(tn_algebra *a, const tn_formula *const *xs,
                                          const void *context)
{
    bool *agree = *(bool *const *)context;
    *agree = *agree && tn_refines(a, xs[0], xs[1]);
    return &tn_zero;
}

/* Whether they cover that axis of x. */
static bool fit(const tn_parts *parts, const tn_symbolic *x)
{
    return parts && x->shape.rank + parts->axis >= 0 &&
           tn_dim_equal(parts->starts[parts->count], x->shape.dims[x->shape.rank + parts->axis]);
}

/* What was made from a concatenation is also compared part by part. */
static bool agree(tn_prover *p, tn_symbolic *before, tn_symbolic *after, int depth)
{
    enum { DEEPEST = 8 };
    if (tn_count_of(before->shape) == 0)
        return true;
    bool do_agree = true;
    const tn_symbolic *compared = tn_map_formulas(p, compare_elements, &(bool *){&do_agree},
                                                  TN_BOOL, (tn_symbolic *[]){before, after}, 2);
    do_agree &= tn_count_of(compared->stored) > 0;
    bool is_finer = !before->parts || (after->parts && after->parts->count > before->parts->count);
    const tn_parts *parts = is_finer ? after->parts : before->parts;
    if (do_agree || depth == DEEPEST || !fit(parts, before) || !fit(parts, after))
        return do_agree;
    for (int i = 0; i < parts->count; i++)
        if (!agree(p, tn_symbolic_part(p, before, parts, i), tn_symbolic_part(p, after, parts, i),
                   depth + 1))
            return false;
    return true;
}

static const char *compare(tn_prover *p, tn_symbolic *before, tn_symbolic *after)
{
    if (before->dtype != after->dtype || (p->sizes && !tn_shape_equal(before->shape, after->shape)))
        return other_types;
    if (before->constant && after->constant && tn_same_elements(before->constant, after->constant))
        return NULL;
    p->algebra.precision = tn_precision_of(before->dtype);
    return agree(p, before, after, 0) ? NULL : "the sides have different formulas";
}

static attempt try_at(tn_arena *scratch, const tn_claim *claim, tn_detail detail,
                      const tn_sizes *sizes)
{
    tn_prover p = {{tn_arena_new(scratch), .budget = BUDGET},
                   detail,
                   sizes,
                   claim->before->evaluator,
                   (tn_inference *)claim->before};
    const tn_graph *first = claim->before->model->graph, *second = claim->after->model->graph;
    p.has_matmuls = tn_may_have(first, TN_MATMUL) || tn_may_have(second, TN_MATMUL);
    tn_symbolic **before = tn_execute_symbolically(&p, first),
                **after = before ? tn_execute_symbolically(&p, second) : NULL;
    for (int i = 0; after && !p.obstacle && i < first->result->inputs.count; i++)
        p.obstacle = compare(&p, before[i], after[i]);
    const char *obstacle = p.algebra.budget < 0 ? too_large
                           : p.obstacle         ? tn_strdup(scratch, p.obstacle)
                           : after              ? NULL
                                                : "it has a cycle";
    tn_arena_free(p.algebra.arena);
    return (attempt){obstacle, before || p.algebra.budget < 0, p.hides_constants};
}

/* At that level of detail, and then at the next if this one hid constants. */
static attempt try_from(tn_arena *scratch, const tn_claim *claim, tn_detail *detail,
                        const tn_sizes *sizes)
{
    attempt a = try_at(scratch, claim, *detail, sizes);
    bool is_coarse = *detail == TN_BY_TENSOR || *detail == TN_BY_PATCH;
    if (!a.obstacle || !a.hides_constants || !is_coarse || !a.first_runs || a.obstacle == too_large)
        return a;
    return try_at(scratch, claim, ++*detail, sizes);
}

static tn_dim simplified(const tn_claim *claim, tn_dim dim)
{
    return tn_simplify_dim((tn_inference *)claim->before, dim);
}

static bool have_same_shapes(const tn_claim *claim)
{
    const tn_node *before = claim->before->model->graph->result,
                  *after = claim->after->model->graph->result;
    bool have = true;
    for (int i = 0; have && i < before->inputs.count; i++) {
        tn_shape x = tn_input(before, i)->desc.shape, y = tn_input(after, i)->desc.shape;
        have = x.rank == y.rank && x.rank >= 0;
        for (int axis = 0; have && axis < x.rank; axis++)
            have = tn_dim_equal(simplified(claim, x.dims[axis]), simplified(claim, y.dims[axis]));
    }
    return have;
}

static bool is_size_of_input(const tn_claim *claim, tn_dim dim)
{
    const tn_graph *graph = claim->before->model->graph;
    for (int i = 0; i < graph->inputs.count; i++) {
        tn_shape shape = tn_graph_input(graph, i)->desc.shape;
        for (int axis = 0; axis < shape.rank; axis++)
            if (tn_dim_equal(shape.dims[axis], dim))
                return true;
    }
    return false;
}

static bool is_implied(const tn_claim *claim, tn_constraint c)
{
    tn_dim a = simplified(claim, c.a), b = simplified(claim, c.b);
    bool is = c.relation == TN_IS_AT_MOST ? tn_dim_at_most(a, b) : tn_dim_equal(a, b);
    if (c.relation == TN_IS_BROADCASTABLE) { /* They may have been broadcast before. */
        tn_dim both = tn_dim_broadcast(a, b);
        is |= tn_dim_equal(both, a) || tn_dim_equal(both, b) ||
              (tn_expr_of(both) && tn_expr_of(both)->form == TN_FORM_BROADCAST &&
               is_size_of_input(claim, both));
    }
    for (int i = 0; i < claim->before->constraints.count && !is; i++) {
        tn_constraint known = claim->before->constraints.at[i];
        is = known.relation == c.relation &&
             ((known.a == c.a && known.b == c.b) ||
              (known.a == c.b && known.b == c.a && c.relation != TN_IS_AT_MOST));
    }
    return is;
}

/* Whether the second side runs at all sizes at which the first does. */
static bool demands_no_more(const tn_claim *claim)
{
    for (int i = 0; i < claim->after->constraints.count; i++)
        if (!is_implied(claim, claim->after->constraints.at[i]))
            return false;
    return true;
}

static tn_proof prove_at_some_sizes(tn_arena *scratch, const tn_claim *claim)
{
    tn_trials trials = {0};
    const char *obstacle = tn_choose_trials(scratch, claim, &trials);
    tn_detail detail = TN_BY_PATCH;
    for (int i = 0; !obstacle && i < trials.count; i++) {
        attempt a = try_from(scratch, claim, &detail, &trials.at[i].sizes);
        obstacle = a.first_runs || !trials.at[i].is_optional ? a.obstacle : NULL;
    }
    return (tn_proof){!obstacle, !obstacle && trials.at[0].sizes.own.count == 0, obstacle};
}

static const tn_value *behind_views(const tn_value *value)
{
    while (tn_is(value->node, TN_VIEW) || value->node->kind == TN_IDENTITY)
        value = tn_input(value->node, 0);
    return value;
}

/* Views keep the order of the elements, so equal shapes settle them, whatever lies between. */
static bool are_views_of_one_input(const tn_graph *before, const tn_graph *after)
{
    for (int i = 0; i < tn_graph_output_count(before); i++) {
        const tn_value *x = behind_views(tn_graph_output(before, i)),
                       *y = behind_views(tn_graph_output(after, i));
        if (x->node->kind != TN_INPUT || y->node->kind != TN_INPUT || !tn_streq(x->name, y->name))
            return false;
    }
    return true;
}

tn_proof tn_prove(tn_arena *scratch, const tn_claim *claim)
{
    if (claim->before->model->graph->result->inputs.count !=
        claim->after->model->graph->result->inputs.count)
        return (tn_proof){.obstacle = other_types};
    if (have_same_shapes(claim) && demands_no_more(claim) &&
        (are_views_of_one_input(claim->before->model->graph, claim->after->model->graph) ||
         !try_from(scratch, claim, &(tn_detail){TN_BY_TENSOR}, NULL).obstacle))
        return (tn_proof){true, true};
    return claim->needs_all_sizes ? (tn_proof){0} : prove_at_some_sizes(scratch, claim);
}
