/* Tries a rule on an instance, and turns one that refutes it into a small test. */
#include <limits.h>
#include <stdlib.h>

#include "graph/text/text.h"
#include "testkit/rules/instance.h"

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

/* Adds to the test inputs of the whole instance on which the rule changes the result, and gives
 * that difference; or NULL. */
static const char *find_witness(tn_arena *arena, const tn_instance *instance, tn_text *test)
{
    tn_model *after = tn_model_copy(arena, instance->model);
    tn_optimise_options options = {instance->passes, instance->target, .threads = 1};
    tn_verification result;
    if (tn_run_passes(after, &options, &(tn_optimisation){0}, NULL) != TN_OK ||
        tn_verify(instance->model, after, &one_thread, (tn_tolerance){0}, &result) != TN_OK ||
        !result.counterexample)
        return NULL;
    for (int i = 0; i < result.counterexample_count; i++) {
        tn_text_printf(test, "feed %s ", result.counterexample[i].name);
        if (tn_text_whole_constant(test, result.counterexample[i].tensor) != TN_OK)
            return NULL;
        tn_text_add(test, "\n");
    }
    return result.reason;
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
