/* Replacing a node. Everything that can go wrong is found before the graph is touched. */
#include "passes/patch.h"

#include "infer/shape_rules.h"
#include "passes/verify_each.h"

/* About what a node takes in a file, apart from its tensors. */
enum { NODE_BYTES = 64 };

static tn_status check_types(const tn_patch *p)
{
    for (int i = 0; i < p->root->outputs.count; i++) {
        const tn_value *old = p->root->outputs.at[i], *fresh = p->values[i];
        if (!fresh)
            continue;
        TN_EACH_USE (use, old)
            if (tn_is_made(p, use->user))
                return tn_fail(TN_BAD_PATCH, "the replacement of '%s' uses that very tensor",
                               old->name);
        if (fresh->node == p->root || fresh->node->graph != p->root->graph || fresh->node->removed)
            return tn_fail(TN_BAD_PATCH,
                           "the replacement of '%s' is not another tensor of its graph", old->name);
        tn_dtype was = tn_value_dtype(old), is = tn_value_dtype(fresh);
        if ((was && is && was != is) || tn_shape_differs(old->desc.shape, fresh->desc.shape))
            return tn_fail(TN_BAD_PATCH, "'%s' is %s, but its replacement is %s", old->name,
                           tn_type_text(p->arena, was, old->desc.shape),
                           tn_type_text(p->arena, is, fresh->desc.shape));
    }
    return TN_OK;
}

static void find_doomed(tn_patch *p)
{
    tn_hold(p->values, p->root->outputs.count, 1);
    TN_PUSH(p->arena, p->doomed, p->root);
    for (int next = 0; next < p->doomed.count; next++) {
        for (int i = 0; i < tn_edge_count(p->doomed.at[next]); i++) {
            tn_node *source = tn_edge_source(p->doomed.at[next], i);
            if (!source)
                continue;
            if (source->doomed_uses++ == 0)
                TN_PUSH(p->arena, p->touched, source);
            if (source->doomed_uses == source->use_count && source->kind != TN_INPUT &&
                !tn_node_has_effects(source) && !tn_opens_branch(p, source)) {
                TN_PUSH(p->arena, p->doomed, source);
                source->doomed_uses = -1;
            }
        }
    }
    tn_hold(p->values, p->root->outputs.count, -1);
}

int64_t tn_size_in_file(const tn_model *model, const tn_tensor *tensor)
{
    return model->dialect->stores_repeats ? tn_tensor_stored_bytes(tensor)
                                          : tn_tensor_bytes(tensor);
}

static int64_t size_of(const tn_nodes *nodes)
{
    int64_t size = 0;
    for (int i = 0; i < nodes->count; i++) {
        const tn_node *node = nodes->at[i];
        const tn_tensor *constant =
            node->kind == TN_CONST ? node->outputs.at[0]->desc.constant : NULL;
        size += constant ? tn_size_in_file(node->graph->model, constant) : NODE_BYTES;
    }
    return size;
}

static int64_t growth_of(const tn_patch *p)
{
    return size_of(p->made) - size_of(&p->doomed);
}

static bool sums_only(const tn_node *node, const tn_value *a, const tn_value *b)
{
    bool does = node->kind == TN_ADD;
    for (int i = 0; does && i < node->inputs.count; i++)
        does = tn_input(node, i) == a || tn_input(node, i) == b;
    return does;
}

/* Grappler turns x + x into 2 * x. If x is a Switch's, it ties the 2 to the wrong side. */
static bool doubles_switch(const tn_patch *p)
{
    for (int i = 0; i < p->root->outputs.count; i++)
        if (p->values[i] && p->values[i]->node->kind == TN_SWITCH)
            TN_EACH_USE (use, p->root->outputs.at[i])
                if (sums_only(use->user, use->value, p->values[i]))
                    return true;
    return false;
}

static const char *find_obstacle(tn_patch *p)
{
    if (doubles_switch(p))
        return "TensorFlow's optimiser breaks a sum of nothing but one output of a Switch";
    const char *obstacle = tn_plan_names(p);
    if (obstacle)
        return obstacle;
    find_doomed(p);
    obstacle = tn_plan_controls(p);
    for (int i = 0; i < p->touched.count; i++) {
        p->touched.at[i]->doomed_uses = 0;
        p->touched.at[i]->is_anchor = false;
    }
    obstacle = obstacle ? obstacle : tn_find_defect(p);
    return obstacle || growth_of(p) <= p->rw->spare_bytes
               ? obstacle
               : "the file would grow by more than is allowed";
}

/* A runtime's own ops all have version 1. */
static void import_domain(tn_rewrite *rw, const tn_node *node)
{
    tn_model *model = node->graph->model;
    if (*tn_plain_domain(node->domain) && !tn_streq(node->domain, TN_STRUCTURE_DOMAIN) &&
        tn_model_opset(model, node->domain) == 0 && rw->failure == TN_OK)
        rw->failure = tn_model_import(model, node->domain, 1);
}

/* A rule may have been waiting for a value to have no other user. */
static void wake_sole_users(const tn_patch *p, const tn_node *node)
{
    for (int depth = 0; depth < 2 && tn_node_use_count(node) == 1 && tn_output(node, 0) &&
                        tn_output(node, 0)->uses;
         depth++) {
        tn_node *user = tn_output(node, 0)->uses->user;
        tn_ask(p->rw, user, TN_VISIT_LATER);
        node = user;
    }
}

static void apply(const tn_patch *p)
{
    tn_rewrite *rw = p->rw;
    tn_node *root = p->root;
    rw->spare_bytes = tn_min(rw->spare_bytes - growth_of(p), rw->options.max_growth);
    if (tn_has_control_users(root))
        tn_hand_over(rw, root->done, tn_node_done(tn_heir_of(p)));
    for (int i = 0; i < root->outputs.count; i++) {
        if (!p->values[i])
            continue;
        tn_hand_over(rw, root->outputs.at[i], p->values[i]);
        if (p->takes_name[i])
            tn_take_name(p->values[i], root->outputs.at[i]);
        if (p->takes_name[i] && !*p->values[i]->node->name && p->values[i]->node->kind != TN_CONST)
            p->values[i]->node->name = root->name;
    }
    for (int i = p->made->count - 1; i >= 0; i--) {
        tn_node *node = p->made->at[i];
        tn_attach_anchors(p, node);
        import_domain(rw, node);
        node->inferred &= tn_edge_count(node) == 0; /* Only now do its demands and edges count. */
        node->generation = root->generation + 1;
        tn_ask(rw, node, TN_VISIT_NOW);
    }
    for (int i = 0; i < p->doomed.count; i++)
        tn_node_remove(p->doomed.at[i]);
    for (int i = 0; i < p->touched.count; i++)
        if (!p->touched.at[i]->removed)
            wake_sole_users(p, p->touched.at[i]);
    tn_record_patch(rw, root, p->doomed, *p->made);
    *p->made = (tn_nodes){0};
}

/* The rule is the only word on the result of an unknown op that it makes. */
static void vouch_for_made(const tn_patch *p)
{
    for (int i = 0; i < p->root->outputs.count; i++) {
        tn_value *value = p->values[i];
        if (!value || value->node->op || !tn_is_made(p, value->node))
            continue;
        const tn_desc *old = &p->root->outputs.at[i]->desc;
        value->declared =
            TN_DUP(p->rw->model->arena, tn_desc, (&(tn_desc){old->dtype, .shape = old->shape}), 1);
        value->node->is_vouched_for = !tn_node_has_effects(p->root);
        value->node->inferred = false;
    }
}

/* Clones were inferred before the rule changed them. */
static tn_status infer_made(const tn_patch *p)
{
    TN_TRY(p->rw->builder.status);
    for (int i = 0; i < p->made->count; i++)
        if (!p->made->at[i]->inferred)
            TN_TRY(tn_infer_proposal(p->rw->inference, p->made->at[i]));
    return TN_OK;
}

tn_match tn_replace_all(tn_rewrite *rw, tn_node *node, tn_value *const *values)
{
    int count = node->outputs.count;
    if (tn_is_stopped(rw) || rw->failure != TN_OK || tn_node_use_count(node) == 0)
        return TN_NO_MATCH;
    if (node->kind == TN_INPUT)
        return tn_decline(rw, "it is an input of the graph");

    tn_patch p = {rw,
                  rw->scratch,
                  node,
                  TN_ARRAY(rw->scratch, tn_value *, count),
                  TN_ARRAY(rw->scratch, bool, count),
                  &rw->builder.made};
    for (int i = 0; i < count; i++) {
        bool is_needed = node->outputs.at[i]->use_count > 0;
        if (is_needed && !values[i] && rw->builder.status == TN_OK)
            return tn_decline(
                rw, i ? "its output %d is used" : "the format has no op for output %d", i);
        p.values[i] = is_needed || (i == 0 && tn_has_control_users(node)) ? values[i] : NULL;
    }
    tn_discard_unused(rw, p.values, count);
    p.first_made_id = p.made->count ? p.made->at[0]->id : node->graph->node_ids;
    vouch_for_made(&p);
    if (infer_made(&p) != TN_OK)
        return tn_decline(rw, "%s", tn_error());
    tn_status status = check_types(&p);
    /* Inference lets an invalid node pass if it may never run, so the rule is not at fault. */
    if (status != TN_OK && node->op && !node->understood && tn_is_tentative(node))
        return tn_decline(rw, "%s", tn_error());
    rw->failure = status;
    if (rw->failure != TN_OK && rw->verify_each)
        tn_reject_patch(rw, &(tn_proposal){node, p.values, {&node, 1}, *p.made}, tn_error());
    if (rw->failure != TN_OK)
        return TN_NO_MATCH;

    const char *obstacle = find_obstacle(&p);
    if (obstacle)
        return tn_decline(rw, "%s", obstacle);
    if (rw->verify_each && !tn_verify_patch(rw, &(tn_proposal){node, p.values, p.doomed, *p.made}))
        return TN_NO_MATCH;
    apply(&p);
    return TN_MATCHED;
}

tn_match tn_replace(tn_rewrite *rw, tn_node *node, tn_value *value)
{
    tn_value **values = TN_ARRAY(rw->scratch, tn_value *, node->outputs.count + 1);
    values[0] = value;
    return tn_replace_all(rw, node, values);
}

tn_status tn_delete_node(tn_rewrite *rw, tn_node *node, const int *input_for_output)
{
    if (tn_is_stopped(rw) || node->removed)
        return TN_OK;
    if (tn_node_use_count(node) == 0) {
        tn_node_remove(node);
        tn_record_patch(rw, node, (tn_nodes){&node, 1}, (tn_nodes){0});
        return TN_OK;
    }
    tn_value **values = TN_ARRAY(rw->scratch, tn_value *, node->outputs.count);
    for (int i = 0; input_for_output && i < node->outputs.count; i++)
        values[i] = tn_input(node, input_for_output[i]);
    if (tn_replace_all(rw, node, values) == TN_MATCHED)
        return TN_OK;
    tn_locate_error("cannot delete '%s'", tn_node_label(node));
    return rw->failure ? rw->failure : TN_INVALID;
}
