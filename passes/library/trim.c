/* A branch or a loop computes all its results, whether or not anything reads them. */
#include "graph/control.h"
#include "passes/library/library.h"
#include "passes/splice.h"

typedef struct trimmer {
    tn_arena *arena;
    const tn_node *node;
    bool is_loop;
    int first_input, first_output; /* Of the body: those that match the node's first result. */
    bool *keeps_result, *keeps_operand;
} trimmer;

static bool gives_results(const trimmer *t, const tn_node *owner, const tn_graph *body)
{
    return !t->is_loop || body == tn_body(owner, "body");
}

static bool keeps_output(const trimmer *t, const tn_graph *body, int index)
{
    return !gives_results(t, body->owner, body) || index < t->first_output ||
           t->keeps_result[index - t->first_output];
}

static const bool *needed_in(const trimmer *t, const tn_graph *body)
{
    tn_nodes roots = {0};
    for (int i = 0; i < tn_edge_count(body->result); i++)
        if (i >= body->outlets.count || keeps_output(t, body, i))
            TN_PUSH(t->arena, roots, tn_edge_source(body->result, i));
    return tn_mark_needed(t->arena, body, roots.at, roots.count);
}

/* A loop's variable is both an operand and a result. Returns whether more is kept now. */
static bool keep_operand(const trimmer *t, int index)
{
    bool is_new = index < t->node->inputs.count && !t->keeps_operand[index];
    if (is_new)
        t->keeps_operand[index] = true;
    if (is_new && t->is_loop && index >= t->first_input)
        t->keeps_result[index - t->first_input] = true;
    return is_new;
}

/* Returns whether anything can go. */
static bool find_kept(const trimmer *t)
{
    const tn_node *node = t->node;
    for (int i = 0; i < node->outputs.count; i++)
        t->keeps_result[i] |= node->outputs.at[i]->use_count > 0;
    for (int i = 0; i < node->inputs.count; i++)
        if (i < t->first_input + tn_first_argument(node) || !tn_input(node, i) ||
            (t->is_loop && t->keeps_result[i - t->first_input]) ||
            tn_node_has_effects(tn_input(node, i)->node))
            keep_operand(t, i);
    for (bool again = true; again;) {
        again = false;
        for (int b = 0; b < tn_node_body_count(node); b++) {
            const tn_graph *body = tn_node_body(node, b);
            const bool *needed = needed_in(t, body);
            for (int i = 0; i < body->inputs.count; i++)
                if (needed[body->inputs.at[i]->id])
                    again |= keep_operand(t, tn_first_argument(node) + i) && t->is_loop;
        }
    }
    return memchr(t->keeps_result, true, (size_t)node->outputs.count) &&
           (memchr(t->keeps_result, false, (size_t)node->outputs.count) ||
            memchr(t->keeps_operand, false, (size_t)node->inputs.count));
}

static void trim_body(const trimmer *t, tn_graph *body)
{
    const bool *needed = needed_in(t, body);
    int kept = 0;
    for (int i = 0; i < body->outlets.count; i++) {
        if (!keeps_output(t, body, i)) {
            tn_use_set(body->result->inputs.at[i], NULL);
            continue;
        }
        body->result->inputs.at[kept] = body->result->inputs.at[i];
        body->outlets.at[kept++] = body->outlets.at[i];
    }
    body->result->inputs.count = body->outlets.count = kept;

    TN_EACH_NODE (node, body)
        if (!needed[node->id] && node->kind != TN_INPUT)
            tn_node_remove(node);
    for (int first = tn_first_argument(t->node), i = t->node->inputs.count - 1; i >= first; i--)
        if (!t->keeps_operand[i])
            tn_node_remove(body->inputs.at[i - first]);
}

static void trim_list(tn_node *node, const char *name, const bool *keeps, int count)
{
    const tn_attr *attr = tn_own_attr(node, name);
    if (!attr || !attr->is_list || attr->count != count)
        return;
    size_t size = tn_attr_item_size(attr->kind);
    char *items = tn_alloc(tn_arena_of(node), (size_t)count, size);
    int kept = 0;
    for (int i = 0; i < count; i++)
        if (keeps[i])
            memcpy(items + (size_t)kept++ * size, (const char *)attr->items + (size_t)i * size,
                   size);
    tn_put_attr(node, (tn_attr){name, attr->kind, true, kept, {items}});
}

static void trim_attrs(const trimmer *t, tn_node *copy)
{
    static const char *const by_result[] = {"T", "Tout", "output_shapes"};
    for (int i = 0; i < TN_COUNT(by_result); i++)
        trim_list(copy, by_result[i], t->keeps_result, t->node->outputs.count);
    trim_list(copy, "Tin", t->keeps_operand + 1, t->node->inputs.count - 1);
    tn_node_remove_attr(copy, "_num_original_outputs");
    tn_node_remove_attr(copy, "_read_only_resource_inputs");
    copy->origin = NULL; /* It may state the type of each result. */
}

static tn_node *trimmed_copy(tn_rewrite *rw, const trimmer *t)
{
    const tn_node *node = t->node;
    tn_node *copy = tn_build_start_copy(&rw->builder, node);
    int operands = 0, results = 0;
    for (int i = 0; i < node->inputs.count; i++) {
        if (t->keeps_operand[i])
            copy->inputs.at[operands++] = copy->inputs.at[i];
        else
            tn_use_set(copy->inputs.at[i], NULL);
    }
    copy->inputs.count = operands;
    for (int i = 0; i < node->controls.count; i++)
        tn_node_push_control(copy, node->controls.at[i]->value->node);
    for (int i = 0; i < node->outputs.count; i++)
        results += t->keeps_result[i];
    for (int i = 0; i < tn_node_body_count(copy); i++)
        trim_body(t, tn_node_body(copy, i));
    trim_attrs(t, copy);
    return tn_build_end(&rw->builder, copy, results) ? copy : NULL;
}

static tn_match trim(tn_rewrite *rw, tn_node *node)
{
    if (tn_is_stopped(rw) || !node->understood)
        return TN_NO_MATCH;
    bool counts = node->kind == TN_LOOP; /* A count and a condition come before its variables. */
    trimmer t = {rw->scratch,
                 node,
                 .is_loop = counts || node->kind == TN_WHILE,
                 .first_input = counts ? 2 : 0,
                 .first_output = counts,
                 .keeps_result = TN_ARRAY(rw->scratch, bool, node->outputs.count),
                 .keeps_operand = TN_ARRAY(rw->scratch, bool, node->inputs.count)};
    if (tn_starts_with_counter(rw, node))
        t.keeps_result[0] = t.keeps_result[1] = true;
    if (!find_kept(&t))
        return TN_NO_MATCH;
    if (node->guarded || tn_node_has_effects(node))
        return tn_decline(rw, "it has effects, or its operands decide whether it runs");
    /* Where a result's name holds its index, the copy cannot take over the names. */
    bool renames = rw->model->dialect->names_nodes;
    if (renames && tn_names_an_output(node))
        return tn_decline(rw, "it gives a graph output its name");
    tn_node *copy = trimmed_copy(rw, &t);
    if (!copy)
        return tn_decline(rw, "%s", tn_error());

    tn_value **values = TN_ARRAY(rw->scratch, tn_value *, node->outputs.count);
    for (int i = 0, kept = 0; i < node->outputs.count; i++)
        values[i] = t.keeps_result[i] ? tn_output(copy, kept++) : NULL;
    if (!renames)
        return tn_replace_all(rw, node, values);
    tn_splice splice = {rw, node};
    tn_splice_replace(&splice, node, values, (tn_nodes){0});
    return tn_splice_end(&splice);
}

const tn_pass_spec tn_trim_pass = {
    "trim",
    "Removes the results, variables and arguments of branches and loops that nothing needs",
    (const tn_rule[]){
        {"trim-if", TN_IF, trim, "Unused results, and the arguments that only they need"},
        {"trim-case", TN_CASE, trim, "The same for a Case"},
        {"trim-while", TN_WHILE, trim, "Variables that no result and no condition depends on"},
        {"trim-loop", TN_LOOP, trim, "The same for an ONNX Loop, and its unused stacks"},
        {0},
    },
};
