/* A patch leaves a graph as loadable as it was: a new node may have a defect only if a node that it
 * replaces has one like it. */
#include "graph/validity.h"
#include "passes/patch.h"

typedef tn_status (*node_check)(const tn_node *node);

/* With `kind`, only nodes of that kind count. */
static bool failed_before(const tn_patch *p, node_check check, tn_kind kind)
{
    for (int i = 0; i < p->doomed.count; i++)
        if ((kind == TN_ANY_KIND || p->doomed.at[i]->kind == kind) &&
            check(p->doomed.at[i]) != TN_OK)
            return true;
    return false;
}

static bool is_same_op(const tn_node *a, const tn_node *b)
{
    return tn_streq(a->op_name, b->op_name) && tn_streq(a->domain, b->domain);
}

static bool replaces_same_op(const tn_patch *p, const tn_node *node)
{
    for (int i = 0; i < p->doomed.count; i++)
        if (is_same_op(p->doomed.at[i], node))
            return true;
    return false;
}

/* Such as the result of an unknown op. Only an op that had it is sure to take it. */
static tn_status check_untyped(const tn_patch *p, const tn_node *node)
{
    if (node->graph->model->dialect->types_are_attrs || node->kind == TN_IDENTITY ||
        !tn_schema_of(node))
        return TN_OK;
    for (int i = 0; i < node->inputs.count; i++)
        if (tn_input(node, i) && !tn_input(node, i)->desc.dtype && !replaces_same_op(p, node))
            return tn_fail(TN_UNSUPPORTED, "the dtype of input %d is not known", i);
    return TN_OK;
}

/* A model in a dtype that the CPU lacks is meant for another device, whose kernels are not listed.
 * That one may get any op that the runtime has at all. */
static bool may_lack_kernel(const tn_patch *p, const tn_node *node)
{
    return (tn_schema_of(node)->has_kernel || replaces_same_op(p, node)) &&
           failed_before(p, tn_check_kernel, TN_ANY_KIND);
}

static tn_status check_made(const tn_patch *p, const tn_node *node)
{
    if (tn_validate_node(node) == TN_INVALID && !failed_before(p, tn_validate_node, TN_ANY_KIND))
        return tn_validate_node(node);
    TN_TRY(check_untyped(p, node));
    if (p->rw->options.target == TN_TARGET_TENON && !tn_has_fixed_schema(node))
        return TN_OK;
    if (tn_check_kernel(node) != TN_OK && !may_lack_kernel(p, node))
        return tn_check_kernel(node);
    if (p->rw->ignores_limits || p->rw->options.target == TN_TARGET_TENON ||
        tn_check_limits(node) == TN_OK)
        return TN_OK;
    return failed_before(p, tn_check_limits, node->kind) ? tn_check_strict_limits(node)
                                                         : tn_check_limits(node);
}

const char *tn_find_defect(const tn_patch *p)
{
    for (int i = 0; i < p->made->count && !p->rw->defers_validity; i++)
        if (check_made(p, p->made->at[i]) != TN_OK)
            return tn_format(p->arena, "the new %s: %s", p->made->at[i]->op_name, tn_error());
    return NULL;
}
