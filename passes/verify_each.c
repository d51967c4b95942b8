#include "passes/verify_each.h"

#include "graph/text/text.h"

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

void tn_count_unverified_patch(tn_rewrite *rw, const tn_node *node, const tn_nodes *added)
{
    if (rw->verify_each->last_seen == rw->patches)
        return;
    bool is_structural = tn_is(node, TN_CONTROL) || (added->count > 0 && added->at[0] != node);
    count_unchecked(rw, is_structural  ? "they change control flow, calls or variables"
                        : added->count ? "they change a node's edges or attributes in place"
                                       : "they only remove nodes");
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
                      rw->pass->spec->name,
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
    tn_verification result =
        tn_check_patch(&verify_each->checker, rw->scratch, rw->inference, proposal);
    if (result.verdict == TN_UNVERIFIED)
        count_unchecked(rw, result.reason);
    if (result.verdict == TN_FAILED)
        tn_reject_patch(rw, proposal, result.reason);
    verify_each->checked += result.verdict == TN_PASSED;
    return !verify_each->fault;
}
