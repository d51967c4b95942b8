#include "api/sides.h"

#include "api/inquiry.h"
#include "api/stand_ins.h"
#include "verify/precision/precision.h"
#include "verify/runners/tenon.h"

typedef struct sides {
    tn_comparison comparison;
    tn_model *model; /* The first, which keeps the messages. */
    const tn_runtime_spec *specs[TN_SIDES];
    tn_incident incidents[TN_SIDES];
    bool differ, is_saved;
} sides;

static const char *label_of(const sides *s, int side)
{
    return side == TN_SECOND && s->is_saved ? "saved"
                                            : tn_runtime_label(s->model->arena, s->specs[side]);
}

static bool can_load(const sides *s, const tn_runner *runner, tn_graph *graph)
{
    tn_arena *arena = tn_arena_new(s->comparison.arena);
    tn_values outputs = {0};
    for (int i = 0; i < graph->outlets.count; i++)
        TN_PUSH(arena, outputs, tn_graph_output(graph, i));
    tn_status status = tn_load_program(arena, runner, graph, outputs, &(tn_program){0});
    tn_arena_free(arena);
    return status == TN_OK;
}

static tn_status choose_runners(tn_runtime *runtime, sides *s)
{
    const tn_run_options *options = s->comparison.options;
    const tn_runner **runners = s->comparison.runners;
    const char *devices[] = {options->device,
                             options->second_device ? options->second_device : options->device};
    for (int side = 0; side < (s->is_saved ? TN_SECOND : TN_SIDES); side++)
        TN_TRY(tn_choose_runner(runtime, s->specs[side], devices[side], options->threads,
                                &s->incidents[side], &runners[side]));
    const tn_runner *own = runners[TN_FIRST]->run_perturbed ? NULL : tn_tenon_runner(runtime, NULL);
    if (own && can_load(s, own, s->model->graph))
        runners[TN_FIRST] = tn_with_borrowed_noise(runtime->arena, runners[TN_FIRST], own);
    const char *device = devices[TN_FIRST] ? devices[TN_FIRST] : TN_CPU;
    bool is_own = !runners[TN_FIRST]->is_foreign && tn_streq(device, TN_CPU);
    if (s->differ || !tn_streq(device, devices[TN_SECOND] ? devices[TN_SECOND] : TN_CPU))
        return TN_OK;
    s->comparison.site_runner = is_own ? runners[TN_FIRST] : tn_tenon_runner(runtime, NULL);
    runners[TN_SECOND] = is_own ? runners[TN_FIRST] : runners[TN_SECOND];
    return TN_OK;
}

/* Between two runtimes, either one's incident is the finding. Under one, the first model's is no
 * fault of the second. */
static void weigh_incident(const sides *s, int side, tn_verification *v)
{
    const char *message = s->incidents[side].message;
    tn_arena *arena = s->model->arena;
    if (!message || v->first_divergence || (v->verdict == TN_FAILED && side == TN_FIRST))
        return;
    if (s->differ) {
        v->verdict = TN_FAILED;
        v->reason = tn_format(arena, "with %s: %s", label_of(s, side), message);
    } else if (side == TN_FIRST) {
        *(v->verdict == TN_PASSED ? &v->warning : &v->reason) =
            tn_format(arena, "the first model: %s", message);
    }
}

/* Of those random ops that could not be given fixed numbers. */
static void excuse_randomness(const sides *s, tn_verification *v)
{
    const tn_value *value = tn_lookup_value(s->model->graph, v->first_divergence);
    const tn_node *source = value ? tn_random_source(s->comparison.arena, value) : NULL;
    if (source)
        *v = (tn_verification){
            TN_UNVERIFIED,
            tn_format(s->model->arena,
                      "%s, but '%s' (%s) is random, and each runtime draws its own numbers",
                      v->reason, tn_node_label(source), source->op_name),
            .samples = v->samples};
}

static void inquire(tn_runtime *runtime, const sides *s, tn_verification *v)
{
    tn_inquiry q = {
        runtime, &s->comparison, {(tn_named_tensor *)v->counterexample, v->counterexample_count}};
    for (int side = 0; side < TN_SIDES && s->differ; side++)
        q.labels[side] = label_of(s, side);
    if (v->counterexample || tn_complete_feeds(runtime, s->comparison.inference,
                                               s->comparison.options, &q.feeds) == TN_OK)
        tn_inquire(&q, v);
}

tn_status tn_verify_on_runtimes(tn_runtime *runtime, const tn_comparison *comparison,
                                tn_verification *verification)
{
    const tn_run_options *options = comparison->options;
    tn_model *model = comparison->inference->model;
    sides *s = TN_NEW(runtime->arena, sides);
    *s = (sides){*comparison,
                 model,
                 {tn_runtime_of_side(options, TN_FIRST), tn_runtime_of_side(options, TN_SECOND)},
                 {{model->graph, .is_excused = true}, {comparison->second}},
                 .is_saved = comparison->runners[TN_SECOND] != NULL};
    s->differ = s->is_saved || !tn_is_same_runtime(s->specs[TN_FIRST], s->specs[TN_SECOND]);
    TN_TRY(choose_runners(runtime, s));
    TN_TRY(tn_verify_precision(&s->comparison, tn_tenon_runner(runtime, NULL), verification));
    if (!s->differ && tn_is_own_runtime(s->specs[TN_FIRST]))
        return TN_OK;

    bool is_noisy = verification->verdict == TN_UNVERIFIED && verification->largest_error > 1;
    /* A runtime that would refuse the model was not asked, if the other side could not load it. */
    if (s->differ && verification->verdict == TN_UNVERIFIED && verification->samples == 0)
        can_load(s, s->comparison.runners[TN_SECOND], comparison->second);
    if (verification->first_divergence)
        excuse_randomness(s, verification);
    if ((verification->first_divergence || is_noisy) && !verification->precision)
        inquire(runtime, s, verification);
    for (int side = TN_SECOND; side >= TN_FIRST; side--) {
        const tn_incident *incident = &s->incidents[side];
        if (incident->status && incident->status != TN_INVALID)
            return tn_fail(incident->status, "%s", incident->message);
        weigh_incident(s, side, verification);
        verification->runtimes[side] =
            incident->version
                ? tn_format(model->arena, "%s %s", label_of(s, side), incident->version)
                : label_of(s, side);
    }
    return TN_OK;
}
