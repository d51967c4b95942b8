#include "api/inquiry.h"

#include <math.h>

#include "verify/layout.h"
#include "verify/runners/foreign.h"
#include "verify/runners/tenon.h"

enum { CLEARLY = 2 };         /* Times as near. */
enum { CODES_PER_TIE = 100 }; /* At least. */
enum { MOST_BYTES_TO_WIDEN = 1 << 30 };

tn_status tn_complete_feeds(tn_runtime *runtime, const tn_inference *inference,
                            const tn_run_options *options, tn_feeds *feeds)
{
    tn_nodes sorted, inputs = {0};
    TN_TRY(tn_sort_nodes(runtime->arena, inference->model->graph, &sorted));
    for (int i = 0; i < sorted.count; i++)
        if (sorted.at[i]->kind == TN_INPUT && !sorted.at[i]->unneeded)
            TN_PUSH(runtime->arena, inputs, sorted.at[i]);
    tn_run_options first = tn_with_feed_set(runtime->arena, options, 0);
    tn_input_spec spec = {&first, .omits_optionals = true, .pool = runtime->pool};
    tn_input_set set;
    TN_TRY(tn_generate_inputs(runtime->arena, inference, &inputs, &spec, &set));
    *feeds = set.feeds;
    return TN_OK;
}

static tn_graph *graph_of(const tn_inquiry *q, int side)
{
    return side == TN_FIRST ? q->comparison->inference->model->graph : q->comparison->second;
}

/* What one run gave. It ends with its arena. */
typedef struct sample {
    tn_program program;
    const tn_tensor **results;
} sample;

static void release_sample(void *argument)
{
    const sample *s = argument;
    tn_release_results(&s->program, s->results);
}

/* The results under the names of `wanted`, which are the first graph's; NULL if it has none. */
static const tn_tensor **fetch(tn_arena *arena, const tn_inquiry *q, const tn_runner *runner,
                               int side, tn_values wanted)
{
    tn_values own = {0};
    for (int i = 0; i < wanted.count; i++) {
        TN_PUSH(arena, own, tn_lookup_value(graph_of(q, side), wanted.at[i]->name));
        if (!TN_LAST(own))
            return NULL;
    }
    sample *s = TN_NEW(arena, sample);
    s->results = TN_ARRAY(arena, const tn_tensor *, own.count);
    tn_run_request request = {q->feeds, q->comparison->options->max_iterations,
                              q->comparison->pool};
    if (tn_load_program(arena, runner, graph_of(q, side), own, &s->program) != TN_OK ||
        tn_run_program(&s->program, &request, s->results) != TN_OK)
        return NULL;
    tn_arena_defer(arena, release_sample, s);
    return s->results;
}

static bool fetch_both(tn_arena *arena, const tn_inquiry *q, tn_values wanted,
                       const tn_tensor **results[TN_SIDES])
{
    for (int side = 0; side < TN_SIDES; side++) {
        results[side] = fetch(arena, q, q->comparison->runners[side], side, wanted);
        if (!results[side])
            return false;
    }
    return true;
}

static tn_values outputs_of(tn_arena *arena, const tn_graph *graph)
{
    tn_values outputs = {0};
    for (int i = 0; i < graph->outlets.count; i++)
        if (tn_graph_output(graph, i)->node->kind != TN_INPUT)
            TN_PUSH(arena, outputs, tn_graph_output(graph, i));
    return outputs;
}

/* The first divergence under an optimiser. Fetching every tensor stops every fusion, and with it
 * the fault, so a bisection fetches one at a time. */

typedef enum agreement { AGREES, DIFFERS, CANNOT_TELL } agreement;

/* The outputs come along, so that the runtime prunes nothing. */
static agreement try_alone(const tn_inquiry *q, tn_value *value)
{
    tn_arena *arena = tn_arena_new(q->runtime->arena);
    tn_values wanted = outputs_of(arena, graph_of(q, TN_FIRST));
    TN_PUSH(arena, wanted, value);
    const tn_tensor **results[TN_SIDES];
    agreement found = CANNOT_TELL;
    if (fetch_both(arena, q, wanted, results)) {
        tn_criterion criterion = {q->comparison->tolerance, TN_NEAR_OVERFLOW};
        const tn_tensor *expected = results[TN_FIRST][wanted.count - 1],
                        **actual = &results[TN_SECOND][wanted.count - 1];
        *actual = tn_in_layout_of(q->comparison->pool, expected, *actual, criterion);
        tn_difference d = tn_compare_by(expected, *actual, criterion);
        found = tn_differs(&d) ? DIFFERS : AGREES;
    }
    tn_arena_free(arena);
    return found;
}

static bool can_be_tried(const tn_inquiry *q, const tn_value *value)
{
    return value->use_count > 0 && *value->name && !value->desc.constant && !value->node->guarded &&
           value->node->kind != TN_INPUT && !tn_dtype_in(value->desc.dtype, TN_HANDLES) &&
           tn_lookup_value(q->comparison->second, value->name);
}

/* What lies before a tensor that agrees is cleared, and what lies behind one that differs. */
static const tn_value *bisect(const tn_inquiry *q, tn_arena *arena, const tn_value *culprit)
{
    enum { MOST_FAILURES = 4 };
    const tn_graph *graph = graph_of(q, TN_FIRST);
    tn_nodes sorted = {0};
    tn_values suspects = {0};
    (void)tn_sort_nodes(arena, graph, &sorted);
    const bool *leads_there = tn_mark_needed(arena, graph, &culprit->node, 1);
    for (int n = 0; n < sorted.count; n++)
        for (int i = 0; i < sorted.at[n]->outputs.count; i++)
            if (leads_there[sorted.at[n]->id] && sorted.at[n] != culprit->node &&
                can_be_tried(q, tn_output(sorted.at[n], i)))
                TN_PUSH(arena, suspects, tn_output(sorted.at[n], i));

    for (int failures = 0; suspects.count > 0 && failures < MOST_FAILURES;) {
        tn_value *middle = suspects.at[suspects.count / 2];
        agreement found = try_alone(q, middle);
        const bool *is_before = tn_mark_needed(arena, graph, &middle->node, 1);
        int kept = 0;
        for (int i = 0; i < suspects.count; i++) {
            const tn_node *node = suspects.at[i]->node;
            if (node == middle->node
                    ? suspects.at[i] != middle && found != DIFFERS
                    : found == CANNOT_TELL || is_before[node->id] == (found == DIFFERS))
                suspects.at[kept++] = suspects.at[i];
        }
        suspects.count = kept;
        culprit = found == DIFFERS ? middle : culprit;
        failures += found == CANNOT_TELL;
    }
    return culprit;
}

static void look_behind_fusions(const tn_inquiry *q, tn_arena *arena, tn_verification *v)
{
    tn_value *named = tn_lookup_value(graph_of(q, TN_FIRST), v->first_divergence);
    if (named && named->output_count > 0)
        v->first_divergence = bisect(q, arena, named)->name;
}

/* Runtimes requantise in different ways, so now and then a code that lies on a threshold rounds the
 * other way, and changes all that follows. */
static void excuse_ties(const tn_inquiry *q, tn_arena *arena, tn_verification *v)
{
    tn_value *codes = tn_lookup_value(graph_of(q, TN_FIRST), v->first_divergence);
    bool has_scale = false;
    for (int i = 0; codes && i < codes->node->inputs.count; i++)
        has_scale |= tn_input(codes->node, i) &&
                     tn_dtype_in(tn_value_dtype(tn_input(codes->node, i)), TN_FLOATS);
    const tn_tensor **results[TN_SIDES];
    if (!has_scale || !tn_dtype_in(codes->desc.dtype, TN_ONLY(TN_INT8) | TN_ONLY(TN_UINT8)) ||
        !fetch_both(arena, q, (tn_values){&codes, 1}, results))
        return;
    const tn_tensor *first = *results[TN_FIRST], *second = *results[TN_SECOND];
    tn_difference d = tn_compare(first, second, (tn_tolerance){0});
    bool are_ties = !d.other_type && d.count > 0 && d.count * CODES_PER_TIE <= first->count;
    for (int64_t i = 0; are_ties && i < first->count; i++)
        are_ties = fabs(tn_tensor_real(first, i) - tn_tensor_real(second, i)) <= 1;
    if (!are_ties)
        return;
    v->verdict = TN_UNVERIFIED;
    v->reason = tn_format(tn_arena_of(codes->node),
                          "%s, but that starts with %" PRId64 " of %" PRId64
                          " quantised numbers that round the other way",
                          v->reason, d.count, first->count);
    v->counterexample = NULL;
    v->counterexample_count = 0;
}

static void ask_float64(const tn_inquiry *q, tn_arena *arena, tn_verification *v)
{
    tn_graph *graph = graph_of(q, TN_FIRST);
    tn_values outputs = outputs_of(arena, graph);
    const tn_runner *exact = tn_float64_runner(arena, tn_tenon_runner(q->runtime, NULL),
                                               q->comparison->inference->evaluator);
    const tn_tensor **results[TN_SIDES], **truth;
    if (graph->model->file_size > MOST_BYTES_TO_WIDEN || !fetch_both(arena, q, outputs, results))
        return;
    bool differ = false;
    for (int i = 0; i < outputs.count; i++)
        differ |= tn_compare(results[TN_FIRST][i], results[TN_SECOND][i], q->comparison->tolerance)
                      .error > 1;
    truth = differ ? fetch(arena, q, exact, TN_FIRST, outputs) : NULL;
    for (int side = 0; truth && side < TN_SIDES; side++)
        for (int i = 0; i < outputs.count; i++)
            v->float64_errors[side] =
                fmax(v->float64_errors[side],
                     tn_compare(truth[i], results[side][i], q->comparison->tolerance).error);
    v->has_float64_errors = truth != NULL;
    for (int side = 0; truth && side < TN_SIDES; side++)
        if (v->float64_errors[side] * CLEARLY < v->float64_errors[TN_SECOND - side])
            v->nearer_runtime = tn_strdup(graph->model->arena, q->labels[side]);
}

static tn_status inquire(const tn_inquiry *q, tn_arena *arena, tn_verification *v)
{
    const tn_runner *const *runners = q->comparison->runners;
    if (v->first_divergence && (runners[TN_FIRST]->fuses || runners[TN_SECOND]->fuses))
        look_behind_fusions(q, arena, v);
    if (!q->labels[TN_FIRST])
        return TN_OK;
    if (v->first_divergence)
        excuse_ties(q, arena, v);
    bool is_one_model = graph_of(q, TN_FIRST)->model->dims == graph_of(q, TN_SECOND)->model->dims;
    if (is_one_model && !tn_streq(q->labels[TN_FIRST], TN_RUNTIME_FLOAT64) &&
        !tn_streq(q->labels[TN_SECOND], TN_RUNTIME_FLOAT64))
        ask_float64(q, arena, v);
    return TN_OK;
}

/* The verdict stands if memory runs out. */
static tn_status try_inquiring(const tn_inquiry *q, tn_arena *arena, tn_verification *v)
{
    TN_GUARDED(inquire(q, arena, v));
}

void tn_inquire(const tn_inquiry *inquiry, tn_verification *verification)
{
    tn_arena *arena = tn_arena_new(inquiry->runtime->arena);
    (void)try_inquiring(inquiry, arena, verification);
    tn_arena_free(arena);
}
