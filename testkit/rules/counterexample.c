/* Tries a rule on an instance, and turns one that refutes it into a small test. */
#include <limits.h>
#include <stdlib.h>

#include "graph/text/text.h"
#include "testkit/rules/instance.h"
#include "verify/inputs.h"

static const tn_run_options one_thread = {.threads = 1};

/* That which the node computes in. */
static tn_dtype dtype_of(const tn_node *node)
{
    const tn_value *result = tn_output(node, 0), *operand = tn_input(node, 0);
    bool compares = result && operand && tn_value_dtype(result) == TN_BOOL;
    return tn_value_dtype(compares ? operand : result);
}

static void note_event(void *observer, const tn_event *event)
{
    tn_trial *trial = observer;
    tn_arena *arena = event->node->graph->model->arena;
    if (event->reason && !trial->reason)
        trial->reason = tn_strdup(arena, event->reason);
    if (event->reason || !event->doubt || trial->doubt)
        return;
    trial->doubt = tn_strdup(arena, event->doubt);
    trial->dtype = dtype_of(event->node);
}

tn_trial tn_try_instance(tn_arena *arena, const tn_instance *instance)
{
    tn_trial trial = {TN_NOT_FIRED};
    tn_optimise_options options = {instance->passes,      instance->target,   .threads = 1,
                                   .observe = note_event, .observer = &trial, &one_thread};
    tn_optimisation summary;
    if (tn_run_passes(tn_model_copy(arena, instance->model), &options, &summary, NULL) != TN_OK)
        return (tn_trial){TN_REFUTED, tn_strdup(arena, tn_error())};
    if (summary.fault)
        return (tn_trial){TN_REFUTED, summary.fault->difference, summary.fault->nodes};
    if (summary.unchecked_count > 0)
        return (tn_trial){TN_NOT_CHECKED, summary.unchecked[0].reason};
    return summary.checked > 0 ? (tn_trial){TN_UPHELD, .doubt = trial.doubt, .dtype = trial.dtype}
                               : trial;
}

static bool refutes(tn_arena *arena, const tn_subject *subject, tn_decisions choices)
{
    tn_arena *scratch = tn_arena_new(arena);
    tn_instance instance;
    bool does = tn_make_instance(scratch, subject, (tn_chooser){choices}, &instance) &&
                tn_try_instance(scratch, &instance).result == TN_REFUTED;
    tn_arena_free(scratch);
    return does;
}

/* Lowers each choice as far as the rule still goes wrong. */
static tn_decisions shrink(tn_arena *arena, const tn_subject *subject, tn_decisions choices)
{
    for (bool again = true; again;) {
        again = false;
        for (int i = 0; i < choices.count; i++) {
            int *value = &choices.at[i].value, known = *value;
            for (*value = 0; *value < known && !refutes(arena, subject, choices);)
                ++*value;
            again |= *value < known;
        }
    }
    return choices;
}

static tn_status write_feeds(tn_text *text, const tn_feeds *feeds)
{
    for (int i = 0; i < feeds->count; i++) {
        tn_text_printf(text, "feed %s ", feeds->at[i].name);
        TN_TRY(tn_text_whole_constant(text, feeds->at[i].tensor));
        tn_text_add(text, "\n");
    }
    return TN_OK;
}

/* Gives the difference on these inputs, and adds them to the test; or NULL if there is none. */
static const char *try_inputs(tn_model *before, tn_model *after, tn_input_spec spec, tn_text *test)
{
    tn_runtime *runtime = tn_runtime_for(before, 1);
    tn_inference *inference;
    tn_input_set set;
    tn_verification result;
    spec.pool = runtime->pool;
    if (tn_infer_with(runtime, before, &inference) != TN_OK ||
        tn_generate_inputs(runtime->arena, inference, &before->graph->inputs, &spec, &set) != TN_OK)
        return NULL;
    tn_run_options fed = {1, .feeds = set.feeds.at, .feed_count = set.feeds.count};
    bool differs = tn_verify(before, after, &fed, (tn_tolerance){0}, &result) == TN_OK &&
                   result.verdict == TN_FAILED && write_feeds(test, &set.feeds) == TN_OK;
    for (int i = 0; i < set.feeds.count; i++)
        tn_release(set.feeds.at[i].tensor);
    return differs ? result.reason : NULL;
}

/* Inputs of the whole instance on which the rule changes the result, the most readable first. An
 * unsafe rule may change a NaN, so it starts with inputs that give none. */
static const char *find_witness(tn_arena *arena, const tn_instance *instance, tn_text *test)
{
    enum { ROUNDS = 8 };
    static const tn_input_mode modes[] = {
        TN_INPUTS_POSITIVE, TN_INPUTS_TIES,  TN_INPUTS_USUAL,         TN_INPUTS_WIDE,
        TN_INPUTS_SCALED,   TN_INPUTS_LARGE, TN_INPUTS_HUGE_INTEGERS, TN_INPUTS_NON_FINITE};
    tn_model *after = tn_model_copy(arena, instance->model);
    tn_optimise_options options = {instance->passes, instance->target, .threads = 1};
    if (tn_run_passes(after, &options, &(tn_optimisation){0}, NULL) != TN_OK)
        return NULL;
    const char *difference = NULL;
    int first = !after->assumes_finite, end = first + TN_COUNT(modes) - 1;
    for (int i = first * ROUNDS; !difference && i < end * ROUNDS; i++) {
        tn_dim size = 1 + (i + 1) % 3;
        tn_input_spec spec = {&one_thread,      modes[i / ROUNDS],
                              .number = 0x1p-9, &(tn_critical){.dim_count = 0},
                              .round = i,       .hint = {{size, size, size}}};
        difference = try_inputs(instance->model, after, spec, test);
    }
    return difference;
}

void tn_describe_counterexample(tn_arena *arena, const tn_subject *subject, const char *path,
                                tn_decisions choices, tn_test_outcome *outcome)
{
    tn_instance instance;
    tn_make_instance(arena, subject, (tn_chooser){shrink(arena, subject, choices)}, &instance);
    tn_trial trial = tn_try_instance(arena, &instance);

    tn_text text = {arena};
    char whole_path[PATH_MAX];
    path = realpath(path, whole_path) ? whole_path : path;
    tn_text_add(&text, "rules ");
    tn_text_quoted(&text, path, strlen(path));
    tn_text_printf(&text, "\ntest %s/%s keeps the results\npasses %s\n", subject->pass->name,
                   subject->rule->name, instance.passes);
    if (instance.target != TN_TARGET_PORTABLE)
        tn_text_printf(&text, "target %s\n", tn_target_name(instance.target));
    tn_text_add(&text, "verify-each\n");
    tn_text_indented(&text, instance.text);
    const char *difference = find_witness(arena, &instance, &text);
    outcome->message = difference ? difference : trial.reason;
    outcome->diff = trial.patch;
    outcome->reproducer = tn_text_string(&text);
}
