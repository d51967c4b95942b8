#include "passes/verify_each.h"

#include "graph/text/text.h"
#include "passes/library/library.h"

enum { MOST_NODES_SHOWN = 20 };

static void count_unchecked(const tn_rewrite *rw, const char *reason)
{
    tn_verify_each *verify_each = rw->verify_each;
    for (int i = 0; i < verify_each->unchecked.count; i++) {
        if (tn_streq(verify_each->unchecked.at[i].reason, reason)) {
            verify_each->unchecked.at[i].count++;
            return;
        }
    }
    TN_PUSH(rw->model->arena, verify_each->unchecked, (tn_unchecked){reason, 1});
}

/* Nothing reads what a patch without new nodes removes. */
static bool removes_dead_code(tn_nodes removed, tn_nodes added)
{
    for (int i = 0; i < removed.count; i++)
        if (tn_node_has_effects(removed.at[i]))
            return false;
    return added.count == 0;
}

static bool edits_idle_controls(tn_rewrite *rw, const tn_graph *graph)
{
    tn_verify_each *verify_each = rw->verify_each;
    if (rw->pass->spec != &tn_control_edges_pass)
        return false;
    if (verify_each->surveyed.pass != rw->pass || verify_each->surveyed.graph != graph) {
        verify_each->surveyed = (tn_order_survey){rw->pass, graph};
        TN_EACH_NODE (node, graph)
            verify_each->surveyed.has_order |= tn_starts_order(node);
    }
    return !verify_each->surveyed.has_order;
}

const char *tn_settle_patch(tn_rewrite *rw, const tn_node *node, tn_nodes removed, tn_nodes added)
{
    tn_verify_each *verify_each = rw->verify_each;
    if (verify_each->last_seen == rw->patches)
        return verify_each->doubt;
    bool is_structural = tn_is(node, TN_CONTROL) || (added.count > 0 && added.at[0] != node);
    if ((!is_structural && removes_dead_code(removed, added)) ||
        edits_idle_controls(rw, node->graph)) {
        verify_each->checked++;
        verify_each->proved++;
        return NULL;
    }
    const char *reason = is_structural ? "they change control flow, calls or variables"
                         : added.count ? "they change a node's edges or attributes in place"
                                       : "they remove nodes that may have effects";
    count_unchecked(rw, reason);
    return reason;
}

static void list_nodes(tn_text *text, char sign, const tn_node *const *nodes, int count)
{
    for (int i = 0; i < tn_min(count, MOST_NODES_SHOWN); i++) {
        tn_text_printf(text, "%c ", sign);
        tn_text_node(text, nodes[i]);
        tn_text_add(text, i == MOST_NODES_SHOWN - 1 && count > MOST_NODES_SHOWN ? " ...\n" : "\n");
    }
}

tn_fault *tn_fault_of(tn_arena *arena, const tn_event *patch)
{
    tn_text nodes = {arena};
    list_nodes(&nodes, '-', patch->removed, patch->removed_count);
    list_nodes(&nodes, '+', patch->added, patch->added_count);
    tn_fault fault = {patch->number, patch->pass, patch->rule,
                      tn_strdup(arena, tn_node_label(patch->node)), tn_text_string(&nodes)};
    return TN_DUP(arena, tn_fault, &fault, 1);
}

void tn_reject_patch(tn_rewrite *rw, const tn_proposal *p, const char *difference)
{
    tn_arena *arena = rw->model->arena;
    tn_verify_each *verify_each = rw->verify_each;
    tn_event patch = {rw->patches + 1,
                      rw->pass->record->name,
                      rw->rule,
                      NULL,
                      p->root,
                      (const tn_node *const *)p->removed.at,
                      (const tn_node *const *)p->added.at,
                      p->removed.count,
                      p->added.count};
    difference = tn_strdup(arena, difference);
    verify_each->fault = tn_fault_of(arena, &patch);
    verify_each->fault->difference = difference;
    for (int i = 0; i < p->removed.count; i++)
        TN_PUSH(arena, verify_each->site, p->removed.at[i]);
    if (rw->node->graph == p->root->graph && rw->node->kind != TN_OUTPUT && !rw->node->removed)
        TN_PUSH(arena, verify_each->site, rw->node);
}

bool tn_verify_patch(tn_rewrite *rw, const tn_proposal *proposal)
{
    tn_verify_each *verify_each = rw->verify_each;
    verify_each->last_seen = rw->patches + 1;
    tn_site site = {.nodes = {proposal->removed, proposal->added}};
    for (int i = 0; i < proposal->root->outputs.count; i++) {
        if (proposal->values[i]) {
            TN_PUSH(rw->scratch, site.outputs[TN_FIRST], proposal->root->outputs.at[i]);
            TN_PUSH(rw->scratch, site.outputs[TN_SECOND], proposal->values[i]);
        }
    }
    tn_site_verdict result =
        tn_check_site(&verify_each->checker, rw->scratch, rw->inference, &site);
    verify_each->proved += result.is_proved;
    verify_each->bounded += result.is_bounded;
    verify_each->is_bounded = result.is_bounded;
    verify_each->doubt = result.is_proved ? NULL : result.reason;
    if (result.verdict == TN_UNVERIFIED)
        count_unchecked(rw, result.reason);
    if (result.verdict == TN_FAILED)
        tn_reject_patch(rw, proposal, result.reason);
    verify_each->checked += result.verdict == TN_PASSED;
    return !verify_each->fault;
}
