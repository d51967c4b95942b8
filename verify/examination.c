/* Aligns the two graphs of a comparison and checks each site. That tells what the verdict rests on,
 * where to aim the attacks on the whole graphs, and whether noise hides a fault. */
#include <tenon/param.h>

#include "verify/verifier.h"

enum { MOST_SUSPECTS = 16, MOST_BLAMED = 8, MOST_REALIGNMENTS = 3 };
/* For attacks on the whole graphs, in elements. */
enum { UNAIMED = 1 << 20, FOR_DOUBTS = 1 << 23, FOR_WITNESS = 1 << 27 };
enum { WITNESS_RUNS = 16 };

static const tn_alignment *align(const tn_verifier *v, tn_values unmatchable)
{
    const tn_comparison *t = v->comparison;
    const tn_examination *e = v->examination;
    tn_graph_pair pair = {{t->inference->model->graph, t->second},
                          {v->outputs, v->counterparts},
                          t->inference->evaluator,
                          {e->sketches[TN_FIRST], e->sketches[TN_SECOND]},
                          e->have_agreed,
                          v->criterion.tolerance.rtol,
                          unmatchable};
    pair.equalities = t->inference;
    tn_alignment alignment = tn_align(v->arena, &pair);
    return TN_DUP(v->arena, tn_alignment, &alignment, 1);
}

const tn_alignment *tn_alignment_of(const tn_verifier *v)
{
    const tn_model *first = v->comparison->inference->model, *second = v->comparison->second->model;
    tn_examination *e = v->examination;
    if (!e->alignment && !v->comparison->is_window && first != second &&
        first->dialect == second->dialect)
        e->alignment = align(v, (tn_values){0});
    return e->alignment;
}

static void note_critical(const tn_verifier *v, tn_critical *critical, const tn_site *site)
{
    tn_note_strays(critical, &site->nodes[TN_FIRST], &site->nodes[TN_SECOND]);
    for (int side = 0; side < TN_SIDES; side++)
        tn_note_critical(critical, v->comparison->inference->model, &site->nodes[side]);
}

static tn_tally check_sites(const tn_verifier *v, const tn_alignment *alignment, int most_suspects)
{
    tn_tally tally = {alignment};
    for (int i = 0; i < alignment->sites.count && tally.suspects.count < most_suspects; i++) {
        const tn_site *site = &alignment->sites.at[i];
        tn_arena *scratch = tn_arena_new(v->arena);
        tn_site_verdict found =
            tn_check_site(&v->examination->checker, scratch, v->comparison->inference, site);
        const char *difference =
            found.verdict == TN_FAILED && found.reason ? tn_strdup(v->arena, found.reason) : 0;
        tally.proved += found.is_proved;
        tally.bounded += found.is_bounded;
        tally.sampled += found.verdict == TN_PASSED && !found.is_proved;
        if (!found.is_proved && !found.may_differ && !tally.doubt)
            tally.doubt =
                tn_format(v->arena, "%s '%s': %s",
                          found.verdict == TN_PASSED ? "there is no proof at"
                                                     : "some places cannot be checked, such as",
                          site->outputs[TN_FIRST].at[0]->name, found.reason);
        if (found.may_differ)
            TN_PUSH(v->arena, tally.suspects,
                    (tn_suspect){site, difference, found.culprit, found.is_equal_over_reals});
        else if (!found.is_proved)
            TN_PUSH(v->arena, tally.unproved, site);
        tn_arena_free(scratch);
    }
    return tally;
}

static int unchecked_in(const tn_tally *tally)
{
    return tally->alignment->sites.count + tally->alignment->gaps - tally->proved - tally->sampled;
}

/* A site may differ because its tensors were matched by chance, or a later one makes up for it, as
 * when a scale was moved. Without those matches the windows are larger, and may agree. */
static tn_tally realign(const tn_verifier *v, tn_tally narrow)
{
    tn_values unmatchable = {0};
    tn_tally tally = narrow;
    for (int round = 0; round < MOST_REALIGNMENTS && tally.suspects.count > 0; round++) {
        if (tally.suspects.at[0].site->outputs[TN_FIRST].at[0]->output_count > 0)
            return narrow;
        for (int i = 0; i < tally.suspects.count; i++) {
            if (tally.suspects.at[i].is_proved)
                return narrow;
            TN_PUSH(v->arena, unmatchable, tally.suspects.at[i].site->outputs[TN_FIRST].at[0]);
        }
        tally = check_sites(v, align(v, unmatchable), narrow.suspects.count + 1);
    }
    return tally.suspects.count == 0 && unchecked_in(&tally) < unchecked_in(&narrow) ? tally
                                                                                     : narrow;
}

/* False if this comparison has no sites to check. */
static bool examine(const tn_verifier *v)
{
    const tn_comparison *t = v->comparison;
    tn_examination *e = v->examination;
    const tn_alignment *alignment = t->site_runner ? tn_alignment_of(v) : NULL;
    if (!alignment || e->is_examined)
        return alignment;
    const char *error = tn_strdup(v->arena, tn_error());
    e->checker = (tn_site_checker){v->arena, t->site_runner, t->pool, *t->options};
    e->tally = check_sites(v, alignment, MOST_SUSPECTS);
    e->best = realign(v, e->tally);
    if (e->best.sampled <= e->tally.sampled) /* Samples of a larger window are fewer. */
        e->tally = e->best;
    e->alignment = e->tally.alignment;
    tn_set_error("%s", error);
    return e->is_examined = true;
}

bool tn_has_suspects(const tn_verifier *v)
{
    return examine(v) && v->examination->tally.suspects.count > 0;
}

static void note_all_nodes(const tn_verifier *v, tn_critical *critical)
{
    for (int side = 0; side < TN_SIDES; side++)
        tn_note_critical(critical, v->comparison->inference->model, &v->programs[side].nodes);
}

tn_aim tn_aim_at_sites(const tn_verifier *v)
{
    const tn_examination *e = v->examination;
    const tn_model *first = v->comparison->inference->model;
    const tn_run_options *options = v->comparison->options;
    if ((options->runs_once && (options->was_proved || !e->is_examined)) || !examine(v))
        return (tn_aim){UNAIMED};
    if (e->tally.suspects.count + e->tally.unproved.count + e->alignment->gaps == 0)
        return (tn_aim){e->tally.proved > 0 || !tn_is_on_own_kernels(v) ? UNAIMED : 0};
    tn_critical *critical = TN_NEW(v->arena, tn_critical);
    for (int i = 0; i < e->tally.suspects.count; i++)
        note_critical(v, critical, e->tally.suspects.at[i].site);
    for (int i = 0; i < tn_min(e->tally.unproved.count, TN_MOST_CRITICAL); i++)
        note_critical(v, critical, e->tally.unproved.at[i]);
    if (e->alignment->gaps + e->tally.suspects.count > 0) /* They may decide whether it matters. */
        note_all_nodes(v, critical);
    tn_note_critical(critical, first, &first->graph->inputs);
    return e->tally.suspects.count > 0
               ? (tn_aim){FOR_WITNESS, critical, e->tally.suspects.at[0].culprit, WITNESS_RUNS}
               : (tn_aim){FOR_DOUBTS, critical};
}

/* Of the window's inputs, as the first graph computes them on the latest inputs. */
static bool fetch_operands(const tn_verifier *v, tn_arena *arena, const tn_site_window *window,
                           tn_feeds *operands)
{
    const tn_program *first = &v->programs[TN_FIRST];
    const tn_graph *graph = window->before->graph;
    tn_values fetches = {0};
    for (int i = 0; i < graph->inputs.count; i++) {
        TN_PUSH(arena, fetches,
                (tn_value *)window->originals[TN_FIRST][tn_graph_input(graph, i)->id]);
        if (TN_LAST(fetches)->node->graph != first->graph)
            return false;
    }
    tn_program program;
    tn_run_request request = tn_latest_request(v);
    const tn_tensor **tensors = TN_ARRAY(arena, const tn_tensor *, fetches.count + 1);
    if (tn_load_program(arena, first->runner, first->graph, fetches, &program) != TN_OK ||
        tn_run_program(&program, &request, tensors) != TN_OK)
        return false;
    for (int i = 0; i < fetches.count; i++)
        TN_PUSH(arena, *operands, (tn_named_tensor){tn_graph_input(graph, i)->name, tensors[i]});
    return true;
}

static tn_verdict check_on_real_operands(const tn_verifier *v, const tn_site *site)
{
    tn_arena *scratch = tn_arena_new(v->arena);
    tn_site_window window = {0};
    tn_feeds operands = {0};
    tn_verdict verdict = TN_UNVERIFIED;
    if (tn_extract_window(scratch, site, &window) == TN_OK &&
        fetch_operands(v, scratch, &window, &operands))
        verdict = tn_check_window_on(&v->examination->checker, scratch, v->comparison->inference,
                                     &window, operands)
                      .verdict;
    for (int i = 0; i < operands.count; i++)
        tn_release(operands.at[i].tensor);
    tn_arena_free(scratch);
    return verdict;
}

const tn_value *tn_blame_site(const tn_verifier *v, const tn_value *output)
{
    const tn_examination *e = v->examination;
    if (!tn_has_suspects(v) || e->best.suspects.count == 0)
        return NULL;
    const bool *is_needed = tn_mark_needed(v->arena, output->node->graph, &output->node, 1);
    for (int i = 0; i < tn_min(e->tally.suspects.count, MOST_BLAMED); i++) {
        const tn_value *value = e->tally.suspects.at[i].site->outputs[TN_FIRST].at[0];
        if (value->node->graph == output->node->graph && is_needed[value->node->id] &&
            check_on_real_operands(v, e->tally.suspects.at[i].site) == TN_FAILED)
            return value;
    }
    return NULL;
}

bool tn_rests_on_sites(const tn_verifier *v, bool needs_proofs)
{
    const tn_examination *e = v->examination;
    return tn_is_on_own_kernels(v) && examine(v) && unchecked_in(&e->best) == 0 &&
           !(needs_proofs && e->best.sampled > 0);
}

/* The node is run on equal operands too, so this does not rest on the alignment. */
bool tn_only_amplifies(const tn_verifier *v, const tn_value *diverging, bool is_attack)
{
    const tn_alignment *alignment = tn_is_on_own_kernels(v) ? tn_alignment_of(v) : NULL;
    tn_value *values[] = {(tn_value *)diverging,
                          alignment ? (tn_value *)alignment->twins[diverging->id] : NULL};
    if (!values[TN_SECOND] || alignment->sites.count == 0)
        return false;
    for (int i = 0; i < alignment->sites.count; i++)
        if (alignment->sites.at[i].outputs[TN_FIRST].at[0] == diverging)
            return false;
    bool has_steps = tn_has_trait(diverging->node, TN_TRAIT_STEPPED) ||
                     !tn_dtype_in(diverging->desc.dtype, TN_FLOATS);
    tn_site site = {{{&values[TN_FIRST], 1}, {&values[TN_SECOND], 1}},
                    {{&values[TN_FIRST]->node, 1}, {&values[TN_SECOND]->node, 1}},
                    alignment->sites.at[0].congruence};
    return tn_node_body_count(diverging->node) == 0 &&
           tn_rests_on_sites(v, !(is_attack && has_steps)) &&
           check_on_real_operands(v, &site) == TN_PASSED;
}

void tn_report_sites(const tn_verifier *v)
{
    const tn_tally *tally = &v->examination->best;
    tn_verification *result = v->result;
    if (!tally->alignment)
        return;
    result->same_nodes = tally->alignment->same_nodes;
    result->proved_windows = tally->proved;
    result->bounded_proofs = tally->bounded;
    result->sampled_windows = tally->sampled;
    result->unchecked_windows = unchecked_in(tally);
    result->doubt =
        tally->doubt ? tn_strdup(v->comparison->inference->model->arena, tally->doubt) : NULL;
    result->is_proved = result->verdict == TN_PASSED && tally->sampled + unchecked_in(tally) == 0;
    for (int i = tally->suspects.count - 1; i >= 0 && result->verdict != TN_FAILED; i--) {
        const tn_suspect *suspect = &tally->suspects.at[i];
        if (suspect->difference)
            result->warning = tn_format(
                v->comparison->inference->model->arena,
                "the models differ around '%s', though no input of the whole was found that shows "
                "it: %s",
                suspect->site->outputs[TN_FIRST].at[0]->name, suspect->difference);
    }
}
