#include "verify/runner.h"

static const bool *mark_needed(tn_arena *arena, const tn_graph *graph, tn_values fetches)
{
    tn_nodes roots = {0};
    for (int i = 0; i < fetches.count; i++)
        TN_PUSH(arena, roots, fetches.at[i]->node);
    for (int i = 0; i < graph->result->controls.count; i++)
        TN_PUSH(arena, roots, graph->result->controls.at[i]->value->node);
    return tn_mark_needed(arena, graph, roots.at, roots.count);
}

tn_status tn_load_program(tn_arena *arena, const tn_runner *runner, tn_graph *graph,
                          tn_values fetches, tn_program *program)
{
    *program =
        (tn_program){runner, NULL, graph, fetches, .is_needed = mark_needed(arena, graph, fetches)};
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
