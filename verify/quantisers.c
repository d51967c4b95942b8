/* Tells a fault from a quantiser's noise. One code that rounds the other way changes all that
 * follows, so such a graph's outputs move far under any perturbation, and would excuse anything.
 * But a quantiser that gave the same codes in both graphs has amplified nothing. So the first
 * divergence is judged again, with the codes before it held as they were. */
#include "graph/params/quantised.h"
#include "verify/verifier.h"

static bool rounds_to_codes(const tn_node *node)
{
    static const tn_kind kinds[] = {TN_QUANTISE, TN_DYNAMIC_QUANTISE, TN_FAKE_QUANTISE,
                                    TN_RANGED_QUANTISE, TN_QUANTISED_LSTM};
    for (int i = 0; i < TN_COUNT(kinds); i++)
        if (node->kind == kinds[i])
            return true;
    const tn_coded_params *p = node->kind == TN_QUANTISED_PRODUCT ? node->params : NULL;
    return p && p->quantises_first;
}

/* The value, and then the results in use of the quantisers that it depends on. */
static tn_values with_codes(tn_arena *arena, const tn_program *program, const tn_value *value)
{
    tn_values values = {0};
    TN_PUSH(arena, values, (tn_value *)value);
    const bool *is_needed = tn_mark_needed(arena, program->graph, &value->node, 1);
    for (int n = 0; n < program->nodes.count; n++) {
        const tn_node *node = program->nodes.at[n];
        for (int i = 0; is_needed[node->id] && rounds_to_codes(node) && i < node->outputs.count;
             i++)
            if (node->outputs.at[i]->use_count > 0)
                TN_PUSH(arena, values, node->outputs.at[i]);
    }
    return values;
}

static bool has_quantiser(const tn_program *program)
{
    for (int n = 0; n < program->nodes.count; n++)
        if (rounds_to_codes(program->nodes.at[n]))
            return true;
    return false;
}

/* Makes `part` a verifier of those values of the first graph, if the second has them too. */
static bool load_part(tn_verifier *part, tn_values values)
{
    tn_values counterparts = {0};
    for (int i = 0; i < values.count; i++) {
        TN_PUSH(part->arena, counterparts,
                (tn_value *)tn_counterpart_in(&part->programs[TN_SECOND], values.at[i]));
        if (!TN_LAST(counterparts))
            return false;
    }
    for (int side = 0; side < TN_SIDES; side++) {
        tn_program *program = &part->programs[side];
        if (tn_load_program(part->arena, program->runner, program->graph,
                            side == TN_FIRST ? values : counterparts, program) != TN_OK)
            return false;
    }
    return true;
}

static bool differs_with_codes_held(tn_verifier *part, const tn_tensor **results[TN_SIDES],
                                    bool are_inputs_exact)
{
    const tn_program *first = &part->programs[TN_FIRST];
    part->held = TN_ARRAY(part->arena, const tn_tensor *, first->graph->value_ids);
    for (int i = 1; i < first->fetches.count; i++) {
        tn_difference d =
            tn_compare_by(results[TN_FIRST][i], results[TN_SECOND][i], part->criterion);
        if (d.other_type || d.error > 0)
            return false;
        part->held[first->fetches.at[i]->id] = results[TN_FIRST][i];
    }
    tn_mismatch m = {0, results[TN_FIRST][0], results[TN_SECOND][0]};
    m.difference = tn_compare_by(m.expected, m.actual, part->criterion);
    return tn_differs(&m.difference) && !m.difference.other_type &&
           tn_classify_mismatch(part, &m, are_inputs_exact) == TN_DIFFER;
}

bool tn_diverges_before_quantisers(const tn_verifier *v, const tn_value *output,
                                   bool are_inputs_exact)
{
    const tn_value *diverging;
    if (v->comparison->is_window || !v->programs[TN_FIRST].runner->run_perturbed ||
        !has_quantiser(&v->programs[TN_FIRST]) ||
        tn_find_divergence(v, output, (tn_tensor_observer){0}, &diverging) != TN_OK)
        return false;
    tn_verifier part = *v;
    part.arena = tn_arena_new(v->arena);
    tn_values values = with_codes(part.arena, &v->programs[TN_FIRST], diverging);
    bool diverges = load_part(&part, values);

    tn_run_request request = tn_latest_request(v);
    const tn_tensor **results[TN_SIDES];
    int ran = 0;
    for (; diverges && ran < TN_SIDES; ran += diverges) {
        results[ran] = TN_ARRAY(part.arena, const tn_tensor *, values.count);
        diverges = tn_run_program(&part.programs[ran], &request, results[ran]) == TN_OK;
    }
    diverges = diverges && differs_with_codes_held(&part, results, are_inputs_exact);
    for (int side = 0; side < ran; side++)
        tn_release_results(&part.programs[side], results[side]);
    tn_arena_free(part.arena);
    return diverges;
}
