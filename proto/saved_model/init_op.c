/* A loader runs a SavedModel's init op once. A GraphDef has no loader, so what that op does becomes
 * part of the graph. */
#include "graph/params/state.h"
#include "graph/ports.h"
#include "graph/tensorflow/resources.h"
#include "proto/saved_model/saved_model.h"

static void add_initialiser(const tn_raw_graph *raw, const char *name, tn_raw_nodes *found)
{
    TnTf__Node *node = tn_raw_source(raw, tn_or_empty(name), &(int){0});
    if (node)
        TN_PUSH(raw->arena, *found, node);
}

tn_raw_nodes tn_find_initialisers(const tn_raw_graph *raw, const TnTf__SavedGraph *graph)
{
    static const char *const keys[] = {"saved_model_main_op", "legacy_init_op",
                                       "table_initializer"};
    tn_raw_nodes found = {0};
    const TnTf__SavedSignature *init = tn_find_signature(graph, "__saved_model_init_op");
    if (init && init->n_outputs && init->outputs[0]->value)
        add_initialiser(raw, init->outputs[0]->value->name, &found);
    for (int k = 0; k < TN_COUNT(keys) && found.count == 0; k++) {
        const TnTf__SavedCollection *collection = tn_find_collection(graph, keys[k]);
        const TnTf__SavedNames *names = collection ? collection->node_list : NULL;
        for (size_t i = 0; names && i < names->n_value; i++)
            add_initialiser(raw, names->value[i], &found);
    }
    return found;
}

void tn_mark_unwritable(tn_node *node)
{
    tn_put_word(node, TN_UNWRITABLE, tn_strdup(tn_arena_of(node), tn_error()));
    node->graph->is_edited = true;
}

static bool assigns(const tn_node *node)
{
    return node->kind == TN_VARIABLE_ASSIGN;
}

static bool restores(const tn_node *node)
{
    return tn_streq(node->op_name, "RestoreV2");
}

static bool changes_table(const tn_node *node)
{
    return tn_fills_table(node) || node->kind == TN_TABLE_UPDATE;
}

/* `marks`, by node id, chooses among the nodes of the model's graph. */
static tn_nodes find_among(tn_arena *arena, tn_graph *graph, const bool *marks, tn_node_test test)
{
    tn_nodes found = {0};
    TN_EACH_NODE (node, graph)
        if (!marks || marks[node->id])
            tn_find_within(arena, node, test, &found);
    return found;
}

/* The assignment becomes the variable's initial value, and whoever waited for it takes that. */
static tn_status absorb_assignment(tn_node *assignment)
{
    tn_node *variable = tn_trace_source(tn_input(assignment, 0))->node;
    const tn_value *source = tn_trace_source(tn_input(assignment, 1));
    const tn_tensor *value = source->node->kind == TN_CONST ? tn_trace_constant(source) : NULL;
    if (variable->kind != TN_VARIABLE)
        return TN_OK;
    bool replaces = !strstr(assignment->op_name, "Add") && !strstr(assignment->op_name, "Sub");
    if (!value || !replaces || assignment->graph->owner ||
        tn_own_attr(variable, TN_INITIAL_VALUE) ||
        value->dtype != tn_dtype_attr(variable, "dtype")) {
        tn_set_error("the SavedModel's init op computes its value, in '%s'", assignment->name);
        tn_mark_unwritable(variable);
        tn_node_remove_attr(variable, TN_INITIAL_VALUE);
        return TN_OK;
    }
    tn_put_attr(variable, tn_attr_of(tn_arena_of(variable), TN_INITIAL_VALUE, TN_ATTR_TENSOR,
                                     (const void *)&value));
    if (assignment->done)
        tn_move_uses(assignment->done, tn_node_done(tn_input(assignment, 0)->node));
    if (tn_output(assignment, 0))
        tn_move_uses(tn_output(assignment, 0), tn_input(assignment, 0));
    tn_node_remove(assignment);
    return tn_check_node(variable);
}

/* Filling it before each run would undo what the last one did. */
static void refuse_changing_tables(tn_arena *arena, tn_graph *graph, const bool *is_setup)
{
    tn_nodes changes = find_among(arena, graph, NULL, changes_table);
    bool *is_set_up = TN_ARRAY(arena, bool, graph->node_ids);
    for (int round = 0; round < 2; round++) {
        for (int i = 0; i < changes.count; i++) {
            tn_node *change = changes.at[i];
            if (!tn_input(change, 0))
                continue;
            bool *is_filled =
                &is_set_up[tn_outermost(tn_trace_source(tn_input(change, 0))->node)->id];
            if (is_setup[tn_outermost(change)->id]) {
                *is_filled = true;
            } else if (*is_filled) {
                tn_set_error("it changes a table that the SavedModel's init op fills");
                tn_mark_unwritable(change);
            }
        }
    }
}

static bool may_set_up(const tn_node *node)
{
    return changes_table(node) || (node->kind == TN_OPAQUE && !tn_makes_resource(node));
}

/* A call has the mark too, in case it is never inlined. */
static void mark_setup(tn_arena *arena, tn_graph *graph, const bool *is_setup)
{
    tn_nodes steps = find_among(arena, graph, is_setup, may_set_up);
    for (int i = 0; i < steps.count; i++)
        for (tn_node *node = steps.at[i]; node; node = node->graph->owner)
            tn_put_bool(node, TN_RUNS_ON_LOADING, true);
}

static void remove_unneeded(tn_arena *arena, tn_graph *graph, int input_count)
{
    tn_nodes roots = {0};
    for (int i = 0; i < input_count; i++)
        TN_PUSH(arena, roots, graph->inputs.at[i]);
    TN_PUSH(arena, roots, graph->result);
    const bool *needed = tn_mark_needed(arena, graph, roots.at, roots.count);
    TN_EACH_NODE (node, graph)
        if (!needed[node->id])
            tn_node_remove(node);
}

tn_status tn_absorb_init_op(tn_arena *arena, tn_graph *graph, tn_nodes initialisers,
                            int input_count)
{
    if (initialisers.count == 0)
        return TN_OK;
    const bool *is_setup = tn_mark_needed(arena, graph, initialisers.at, initialisers.count);
    refuse_changing_tables(arena, graph, is_setup);
    mark_setup(arena, graph, is_setup);
    tn_await_setup(arena, graph, initialisers, tn_makes_resource);

    /* An init op that restores the checkpoint again leaves the variables as that has them. */
    tn_nodes assignments = find_among(arena, graph, is_setup, assigns);
    bool restores_again = find_among(arena, graph, is_setup, restores).count > 0;
    for (int i = 0; i < assignments.count && !restores_again; i++)
        TN_TRY(absorb_assignment(assignments.at[i]));
    remove_unneeded(arena, graph, input_count);
    return TN_OK;
}
