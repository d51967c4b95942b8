/* Which of a patch's values take over the names of those that they replace. */
#include "graph/sparse.h"
#include "passes/patch.h"

/* An existing value gives up its own name only for that of a graph output. ONNX Runtime would
 * return a sparse constant that became one as a sparse tensor. */
static bool may_be_renamed(const tn_patch *p, int index)
{
    const tn_value *value = p->values[index];
    const tn_node *node = value->node;
    for (int i = 0; i < index; i++)
        if (p->takes_name[i] && p->values[i] == value)
            return false;
    if (p->root->outputs.at[index]->output_count > 0 && tn_sparse_constant(node))
        return false;
    return tn_is_made(p, node) ||
           (p->root->outputs.at[index]->output_count > 0 && value->output_count == 0 &&
            node->kind != TN_INPUT && node->kind != TN_CAPTURE && !tn_node_has_effects(node));
}

/* Where a name goes with the whole node, each of its outputs must stand for the root's. */
static bool lines_up_with_root(const tn_patch *p, int index)
{
    const tn_node *node = p->values[index]->node;
    if (p->values[index]->index != index || (node->done && node->done->output_count > 0))
        return false;
    for (int i = 0; i < index; i++)
        if (p->takes_name[i] && p->values[i]->node != node)
            return false;
    for (int i = 0; i < node->outputs.count; i++) {
        const tn_value *wanted = i < p->root->outputs.count ? p->values[i] : NULL;
        if (wanted ? wanted != node->outputs.at[i] : !tn_is_made(p, node))
            return false;
    }
    return true;
}

static bool can_take_name(const tn_patch *p, int index)
{
    const tn_dialect *dialect = p->rw->model->dialect;
    return may_be_renamed(p, index) && (!dialect->names_nodes || lines_up_with_root(p, index)) &&
           (!dialect->may_name || dialect->may_name(p->values[index]->node, p->root->name));
}

const char *tn_plan_names(tn_patch *p)
{
    for (int i = 0; i < p->root->outputs.count; i++) {
        p->takes_name[i] = p->values[i] && can_take_name(p, i);
        bool goes_by_position = p->root->graph->owner && p->rw->model->dialect->names_nodes;
        if (p->takes_name[i] || p->root->outputs.at[i]->output_count == 0 || goes_by_position)
            continue;
        /* An Identity can carry the name, unless the node is that cheap already. */
        bool pays = p->root->kind != TN_IDENTITY && p->root->kind != TN_CONST;
        if (pays)
            p->values[i] = tn_build(&p->rw->builder, TN_IDENTITY, NULL, &p->values[i], 1);
        p->takes_name[i] = pays && p->values[i] && can_take_name(p, i);
        if (!p->takes_name[i])
            return "it gives a graph output its name";
    }
    return p->root->done && p->root->done->output_count > 0 ? "it is an output of the graph" : NULL;
}
