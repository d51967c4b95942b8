#include "verify/runner.h"

bool *tn_mark_fetched(tn_arena *arena, const tn_graph *graph, tn_values fetches)
{
    tn_nodes roots = {0};
    for (int i = 0; i < fetches.count; i++)
        TN_PUSH(arena, roots, fetches.at[i]->node);
    for (int i = 0; i < graph->result->controls.count; i++)
        TN_PUSH(arena, roots, graph->result->controls.at[i]->value->node);
    return tn_mark_needed(arena, graph, roots.at, roots.count);
}

/* Weights are left out, and so are outputs that nothing reads, which a runtime need not compute. */
tn_values tn_computed_values(tn_arena *arena, const tn_program *program)
{
    bool *is_fetched = TN_ARRAY(arena, bool, program->graph->value_ids);
    for (int i = 0; i < program->fetches.count; i++)
        is_fetched[program->fetches.at[i]->id] = true;
    tn_values values = {0};
    for (int n = 0; n < program->nodes.count; n++) {
        const tn_node *node = program->nodes.at[n];
        for (int i = 0; i < node->outputs.count; i++) {
            tn_value *value = node->outputs.at[i];
            if (is_fetched[value->id] || (value->use_count > 0 && node->kind != TN_CONST))
                TN_PUSH(arena, values, value);
        }
    }
    return values;
}

tn_status tn_load_program(tn_arena *arena, const tn_runner *runner, tn_graph *graph,
                          tn_values fetches, tn_program *program)
{
    *program = (tn_program){runner, NULL, graph, fetches,
                            .is_needed = tn_mark_fetched(arena, graph, fetches)};
    TN_TRY(runner->load(runner, arena, graph, fetches, &program->state));
    tn_nodes sorted;
    TN_TRY(tn_sort_nodes(arena, graph, &sorted));
    program->nodes.at = sorted.at;
    for (int i = 0; i < sorted.count; i++)
        if (program->is_needed[sorted.at[i]->id])
            program->nodes.at[program->nodes.count++] = sorted.at[i];
    return TN_OK;
}

void tn_release_results(const tn_program *program, const tn_tensor **results)
{
    for (int i = 0; i < program->fetches.count; i++) {
        tn_release(results[i]);
        results[i] = NULL;
    }
}
