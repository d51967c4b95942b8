/* An attention mask is a huge negative number that is on its way to a Softmax. As a half it would
 * be -inf, and 0 * -inf, or a row that is masked throughout, NaN. So it is raised to one that fits.
 */
#include <math.h>

#include "passes/precision/plan.h"

static bool holds_mask(const tn_tensor *literal)
{
    if (!literal || tn_tensor_largest(literal) < TN_LEAST_MASK)
        return false;
    for (int64_t i = 0; i < literal->count; i++)
        if (tn_tensor_real(literal, i) <= -TN_LEAST_MASK && isfinite(tn_tensor_real(literal, i)))
            return true;
    return false;
}

static bool is_among(const tn_node *node, const tn_kind *kinds)
{
    while (*kinds && !tn_is(node, *kinds))
        kinds++;
    return *kinds;
}

static bool passes_mask_on(tn_reader reader)
{
    static const tn_kind kinds[] = {
        TN_IDENTITY, TN_VIEW,       TN_CAST,       TN_FILL,         TN_ADD,     TN_SUB,
        TN_MUL,      TN_SELECT,     TN_PAD,        TN_BAND_PART,    TN_MAXIMUM, TN_MINIMUM,
        TN_CLIP,     TN_REDUCE_MAX, TN_SCATTER_ND, TN_SLICE_UPDATE, TN_OPAQUE};
    const tn_node *node = reader.node->node;
    return (is_among(node, kinds) || tn_has_trait(node, TN_TRAIT_MOVES) ||
            (node->kind == TN_DIV && reader.edge == 0)) &&
           tn_output(node, 0)->desc.dtype == TN_FLOAT32;
}

static bool exponentiates(const tn_node *node)
{
    return is_among(node, (const tn_kind[]){TN_SOFTMAX, TN_EXP, TN_ATTENTION, TN_SELF_ATTENTION,
                                            TN_MULTI_HEAD_ATTENTION, TN_GROUP_QUERY_ATTENTION,
                                            TN_OPAQUE});
}

/* The tensors that masks reach. */
static void mark_carriers(const tn_precision_plan *plan, tn_planned_values reached)
{
    while (reached.count > 0) {
        tn_planned_value *v = TN_POP(reached);
        if (v->is_mask)
            continue;
        v->is_mask = true;
        for (const tn_reader *r = v->readers.at; r < v->readers.at + v->readers.count; r++)
            for (int i = 0; passes_mask_on(*r) && i < r->node->node->outputs.count; i++)
                TN_PUSH(plan->arena, reached, &r->node->outputs[i]);
    }
}

/* Carriers that meet are raised together, or not at all. */
typedef struct group {
    const tn_precision_plan *plan;
    tn_planned_values members; /* They are unmarked as they join. */
    bool is_exponentiated, leaks;
} group;

static void admit(group *g, tn_planned_value *v)
{
    if (!v || !v->is_mask)
        return;
    v->is_mask = false;
    TN_PUSH(g->plan->arena, g->members, v);
}

static void admit_ports(group *g, const tn_planned_node *n)
{
    for (int i = 0; i < n->node->inputs.count; i++)
        admit(g, tn_value_in_plan(g->plan, tn_input(n->node, i)));
    for (int i = 0; i < n->node->outputs.count; i++)
        admit(g, &n->outputs[i]);
}

/* Exporters find the rows that are masked throughout by comparing with the same constant. */
static bool compares_with_mask(const tn_precision_plan *plan, const tn_node *node)
{
    return node->kind == TN_EQUAL &&
           (holds_mask(tn_value_in_plan(plan, tn_input(node, 0))->literal) !=
            holds_mask(tn_value_in_plan(plan, tn_input(node, 1))->literal));
}

static void follow(group *g, const tn_planned_value *v)
{
    admit_ports(g, tn_node_in_plan(g->plan, v->value->node));
    for (const tn_reader *r = v->readers.at; r < v->readers.at + v->readers.count; r++) {
        const tn_node *node = r->node->node;
        bool is_truth = node->kind == TN_CAST && tn_output(node, 0)->desc.dtype == TN_BOOL;
        if (passes_mask_on(*r) || compares_with_mask(g->plan, node))
            admit_ports(g, r->node);
        else if (exponentiates(node))
            g->is_exponentiated = true;
        else
            g->leaks |= !is_truth && node->kind != TN_SHAPE;
    }
}

/* Two masks and a score may be added up. */
static const tn_tensor *raised(const tn_precision_plan *plan, const tn_tensor *literal)
{
    float least = plan->half == TN_FLOAT16 ? -30000 : -0x1p126F;
    tn_tensor *copy = tn_tensor_new(plan->rw->model->arena, TN_FLOAT32, literal->shape);
    float *x = copy->data;
    tn_tensor_read(literal, 0, copy->count, x);
    for (int64_t i = 0; i < copy->count; i++)
        x[i] = x[i] <= -TN_LEAST_MASK && isfinite(x[i]) ? fmaxf(x[i], least) : x[i];
    return copy;
}

int tn_find_masks(tn_precision_plan *plan)
{
    tn_planned_values sources = {0}, confirmed = {0};
    for (int i = 0; i < plan->floats.count; i++)
        if (holds_mask(plan->floats.at[i]->literal))
            TN_PUSH(plan->arena, sources, plan->floats.at[i]);
    mark_carriers(plan, (tn_planned_values){
                            TN_DUP(plan->arena, tn_planned_value *, sources.at, sources.count),
                            sources.count, sources.count});
    for (int i = 0; i < sources.count; i++) {
        group g = {plan};
        admit(&g, sources.at[i]);
        for (int k = 0; k < g.members.count; k++)
            follow(&g, g.members.at[k]);
        for (int k = 0; g.is_exponentiated && !g.leaks && k < g.members.count; k++)
            TN_PUSH(plan->arena, confirmed, g.members.at[k]);
    }
    for (int i = 0; i < confirmed.count; i++)
        confirmed.at[i]->is_mask = true;
    int count = 0;
    for (int i = 0; i < sources.count; i++) {
        sources.at[i]->raised =
            sources.at[i]->is_mask ? raised(plan, sources.at[i]->literal) : NULL;
        count += sources.at[i]->is_mask;
    }
    return count;
}
