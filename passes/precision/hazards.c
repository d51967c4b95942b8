/* What must stay in float32, also where the samples' outputs would not show it. */
#include <math.h>

#include "graph/validity.h"
#include "passes/library/library.h"
#include "passes/precision/plan.h"
#include "verify/precision/conversion.h"

static void keep_readers(tn_precision_plan *plan, const tn_planned_value *v, const char *cause,
                         const char *reason)
{
    for (const tn_reader *r = v->readers.at; r < v->readers.at + v->readers.count; r++)
        tn_keep_unit(plan, r->node->edge_units[r->edge], cause, reason);
}

void tn_keep_value(tn_precision_plan *plan, const tn_planned_value *v, const char *cause,
                   const char *reason)
{
    tn_keep_unit(plan, v->unit, cause, reason);
    keep_readers(plan, v, cause, reason);
}

static bool is_pointwise(const tn_node *node)
{
    return tn_has_trait(node, TN_TRAIT_ELEMENTWISE) || node->kind == TN_IDENTITY ||
           node->kind == TN_CAST || tn_is(node, TN_VIEW) ||
           (tn_has_trait(node, TN_TRAIT_MOVES) && node->kind != TN_GATHER);
}

/* Sizes and positions. A half counts only to 2048, or to 256, and a sample may be short. */

typedef enum source { CONSTANTS, INTEGERS, DATA } source;

static bool is_outer_product(const tn_node *node)
{
    tn_shape shape = tn_input_count(node) > 0 && tn_input(node, 0) ? tn_input(node, 0)->desc.shape
                                                                   : tn_unknown_shape();
    return node->kind == TN_MATMUL && shape.rank > 0 && shape.dims[shape.rank - 1] == 1;
}

/* `sources` is by the node's index in the plan. */
static source source_of(const tn_precision_plan *plan, const tn_node *node, const source *sources)
{
    if (node->kind == TN_CONST)
        return CONSTANTS;
    if (node->kind == TN_CAPTURE)
        return sources[tn_node_in_plan(plan, node->graph->owner->captures.at[tn_int(node, "index")]
                                                 ->value->node)
                           ->index];
    if (node->kind == TN_RANGE || node->kind == TN_LIN_SPACE ||
        (node->kind == TN_CAST && tn_dtype_in(tn_input(node, 0)->desc.dtype, TN_INDICES)))
        return INTEGERS;
    if (!is_pointwise(node) && !is_outer_product(node) && node->kind != TN_CUMULATE &&
        node->kind != TN_FILL && !(node->kind == TN_GATHER && tn_input(node, 1)->desc.constant))
        return DATA;
    source worst = CONSTANTS;
    for (int i = 0; i < node->inputs.count; i++) {
        const tn_value *operand = tn_input(node, i);
        if (!operand || !tn_dtype_in(operand->desc.dtype, TN_FLOATS))
            continue;
        source own = sources[tn_node_in_plan(plan, operand->node)->index];
        bool is_periodic = operand->node->kind == TN_SIN || operand->node->kind == TN_COS;
        worst = (source)tn_max(worst, own == INTEGERS && is_periodic ? DATA : own);
    }
    return worst;
}

static void keep_integers(tn_precision_plan *plan, const tn_graph *graph, source *sources)
{
    tn_nodes sorted = {0};
    (void)tn_sort_nodes(plan->arena, graph, &sorted); /* Inference has done so before. */
    for (int i = 0; i < sorted.count; i++) {
        const tn_planned_node *n = tn_node_in_plan(plan, sorted.at[i]);
        sources[n->index] = source_of(plan, n->node, sources);
        if (sources[n->index] == INTEGERS)
            tn_keep_unit(plan, n->unit, "integers", "it computes with sizes, positions or counts");
        for (int b = 0; b < tn_node_body_count(n->node); b++)
            keep_integers(plan, tn_node_body(n->node, b), sources);
    }
}

/* Others */

static void keep_around_quantiser(tn_precision_plan *plan, const tn_planned_node *n)
{
    static const char reason[] = "it is a quantiser, or would be parted from one";
    tn_keep_unit(plan, n->unit, "quantised", reason);
    for (int i = 0; i < n->node->inputs.count; i++)
        if (tn_input(n->node, i))
            tn_keep_unit(plan, tn_value_in_plan(plan, tn_input(n->node, i))->unit, "quantised",
                         reason);
    for (int i = 0; i < n->node->outputs.count; i++)
        keep_readers(plan, &n->outputs[i], "quantised", reason);
}

static bool adds_up(const tn_node *node)
{
    return (tn_is(node, TN_REDUCE) && node->kind != TN_REDUCE_MAX && node->kind != TN_REDUCE_MIN) ||
           node->kind == TN_CUMULATE || node->kind == TN_SEGMENT_REDUCE ||
           node->kind == TN_AVERAGE_POOL;
}

void tn_keep_by_structure(tn_precision_plan *plan)
{
    const tn_model *model = plan->rw->model;
    for (const tn_planned_node *n = plan->nodes; n < plan->nodes + plan->node_count; n++) {
        if (tn_is_quantiser(n->node))
            keep_around_quantiser(plan, n);
        if (model->dialect->format != TN_TENSORFLOW || !plan->heeds_kernels)
            continue;
        if (adds_up(n->node))
            tn_keep_unit(plan, n->unit, "runtime", "tensorflow would round each partial sum");
        if (!tn_has_fixed_schema(n->node))
            tn_keep_unit(plan, n->unit, "runtime", "tensorflow's fused kernels may refuse to run");
    }
    for (int i = 0; i < model->graph->outlets.count && model->dialect->names_nodes; i++) {
        const tn_value *output = tn_graph_output(model->graph, i);
        if (output->node->outputs.count > 1)
            tn_keep_unit(plan, tn_value_in_plan(plan, output)->unit, "type",
                         "no cast could take the name of its result, which is an output");
    }
    keep_integers(plan, model->graph, TN_ARRAY(plan->arena, source, plan->node_count));
}

/* Ranges */

static bool has_one_variable(const tn_node *node)
{
    int variables = 0;
    for (int i = 0; i < node->inputs.count; i++)
        variables += tn_input(node, i) && !tn_input(node, i)->desc.constant &&
                     tn_input(node, i)->desc.dtype == TN_FLOAT32;
    return variables <= 1 && is_pointwise(node);
}

/* Where x is 0, as in a row of padding, 1 / sqrt(x + epsilon) is as extreme as the epsilon. So all
 * stays that is a function of that sum alone, up to the node that takes it in. */
static void keep_after_epsilon(tn_precision_plan *plan, const tn_planned_value *epsilon,
                               bool *is_reached)
{
    const char *reason = tn_format(plan->arena, "it depends on '%s', which is %.3g",
                                   tn_value_stem(epsilon->value), epsilon->largest);
    TN_VEC(const tn_planned_value *) pending = {0};
    TN_PUSH(plan->arena, pending, epsilon);
    while (pending.count > 0) {
        const tn_planned_value *v = TN_POP(pending);
        tn_keep_value(plan, v, "underflow", reason);
        for (const tn_reader *r = v->readers.at; r < v->readers.at + v->readers.count; r++) {
            if (!is_reached[r->node->index] && has_one_variable(r->node->node) &&
                r->node->outputs[0].value->desc.dtype == TN_FLOAT32)
                TN_PUSH(plan->arena, pending, &r->node->outputs[0]);
            is_reached[r->node->index] = true;
        }
    }
}

/* A sum passes on the absolute error, which for a subnormal is that of the least normal number. So
 * nothing is lost where a branch that is scaled almost to nothing joins a larger tensor. */
static bool is_absorbed(const tn_planned_value *v, float least_normal, int depth)
{
    const tn_planned_node *n = depth > 0 && v->readers.count == 1 ? v->readers.at[0].node : NULL;
    if (!n || n->node->outputs.count != 1)
        return false;
    bool is_sum = n->node->kind == TN_ADD || n->node->kind == TN_SUB;
    return (is_sum && n->outputs[0].largest >= least_normal) ||
           ((is_sum || !tn_computes(n->node)) && is_absorbed(n->outputs, least_normal, depth - 1));
}

void tn_keep_by_range(tn_precision_plan *plan)
{
    enum { DEEPEST = 4 };
    float headroom = plan->is_drawn ? 16 : 2; /* For inputs that go further than the samples. */
    bool is_narrow = plan->half == TN_FLOAT16;
    float most = is_narrow ? 65504 : 0x1.fep127F, least_normal = is_narrow ? 0x1p-14F : 0x1p-126F;
    bool *is_reached = TN_ARRAY(plan->arena, bool, plan->node_count);
    for (int i = 0; i < plan->floats.count; i++) {
        tn_planned_value *v = plan->floats.at[i];
        const char *name = tn_value_stem(v->value);
        float largest = v->is_mask ? v->largest_unmasked : v->largest;
        if (!v->was_seen && v->readers.count > 0 && !v->value->node->unneeded)
            tn_keep_value(plan, v, "unseen", "it did not run on these inputs");
        else if (largest > (v->literal ? most : most / headroom))
            tn_keep_value(plan, v, "overflow",
                          tn_format(plan->arena, "'%s' reaches %.3g", name, largest));
        else if (largest == 0 || largest >= least_normal ||
                 (!v->value->desc.constant && !v->literal && is_absorbed(v, least_normal, DEEPEST)))
            v->is_within_range = true;
        else if (!v->literal)
            tn_keep_value(plan, v, "underflow",
                          tn_format(plan->arena, "'%s' is at most %.3g", name, largest));
        else if (v->literal->count == 1)
            keep_after_epsilon(plan, v, is_reached);
    }
}
