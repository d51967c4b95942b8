/* Running passes, and assertions on what they gave. */
#include "fixture.h"

static void note_decline(void *state, const tn_event *event)
{
    tn_fixture *fixture = tn_fixture_of(state);
    if (event->reason)
        fixture->declines = tn_fixture_format(state, "%s%s/%s: %s\n", fixture->declines,
                                              event->pass, event->rule, event->reason);
}

tn_model *tn_test_run_passes(void **state, tn_model *before, const char *passes)
{
    tn_fixture *fixture = tn_fixture_of(state);
    fixture->before = before;
    fixture->declines = "";
    tn_optimise_options options = {passes, .observe = note_decline, .observer = (void *)state};
    tn_assert_ok(tn_model_clone(before, &fixture->after));
    tn_assert_ok(tn_optimise(fixture->after, &options, NULL));
    return fixture->after;
}

tn_model *tn_test_apply(void **state, tn_model *before, const tn_rule *rule)
{
    tn_rule *rules = tn_fixture_alloc(state, 2, sizeof *rules);
    tn_pass_spec *spec = tn_fixture_alloc(state, 1, sizeof *spec);
    rules[0] = *rule;
    *spec = (tn_pass_spec){tn_fixture_format(state, "test-%d", ++tn_fixture_of(state)->rule_count),
                           .rules = rules};
    tn_assert_ok(tn_register_pass(tn_test_context(state), spec));
    return tn_test_run_passes(state, before, spec->name);
}

static const char *text_of(tn_model *model)
{
    const char *text = "";
    (void)tn_model_infer(model); /* A graph that cannot be inferred is shown all the same. */
    tn_assert_ok(tn_model_print(model, TN_PRINT_ABBREVIATED | TN_PRINT_TYPES, &text));
    return text;
}

static const char *with_graphs(void **state, const char *fault, tn_model *before, tn_model *after)
{
    if (!before)
        return tn_fixture_format(state, "%s\n--- the graph\n%s", fault, text_of(after));
    return tn_fixture_format(state, "%s\n--- before\n%s--- after\n%s", fault, text_of(before),
                             text_of(after));
}

static const char *with_history(void **state, const char *fault, tn_model *model)
{
    const tn_fixture *fixture = tn_fixture_of(state);
    return with_graphs(state, fault, model == fixture->after ? fixture->before : NULL, model);
}

const char *tn_test_judge_graph(void **state, tn_model *model, const char *expected)
{
    const char *diff = NULL;
    if (tn_model_diff(model, expected, &diff) != TN_OK)
        return tn_fixture_format(state, "the expected graph: %s", tn_error());
    return diff ? with_history(state, diff, model) : NULL;
}

const char *tn_test_judge_type(void **state, tn_model *model, const char *tensor, const char *type)
{
    const char *actual = tn_test_type_of(state, model, tensor);
    if (strcmp(actual, type) == 0)
        return NULL;
    return with_history(state, tn_fixture_format(state, "'%s' is %s, not %s", tensor, actual, type),
                        model);
}

const char *tn_test_judge_decline(void **state, const char *part)
{
    const tn_fixture *fixture = tn_fixture_of(state);
    if (!fixture->after)
        return "no pass has run in this test";
    if (*fixture->declines && strstr(fixture->declines, part))
        return NULL;
    return with_history(
        state, tn_fixture_format(state, "nothing declined with '%s'\n%s", part, fixture->declines),
        fixture->after);
}

/* Gives one symbol a size in the shapes of the model's inputs; false if none has it. */
static bool pin(void **state, tn_model *model, const char *symbol, const char *size)
{
    bool found = false;
    tn_assert_ok(tn_model_infer(model));
    for (int i = 0; i < tn_graph_input_count(tn_model_graph(model)); i++) {
        const tn_value *input = tn_graph_input(tn_model_graph(model), i);
        tn_shape shape = {TN_UNKNOWN_RANK};
        tn_assert_ok(tn_get_shape(tn_value_node(input), "shape", &shape));
        const char *dims = "";
        bool has_symbol = false;
        for (int d = 0; d < shape.rank; d++) {
            const char *dim = tn_fixture_dim(state, shape.dims[d]);
            bool is_symbol = strcmp(dim, symbol) == 0;
            dims = tn_fixture_format(state, "%s%s%s", dims, d ? "," : "", is_symbol ? size : dim);
            has_symbol |= is_symbol;
        }
        if (has_symbol)
            tn_assert_ok(tn_model_set_shape(model, tn_value_name(input), dims));
        found |= has_symbol;
    }
    return found;
}

const char *tn_test_judge_outputs(void **state, tn_model *before, tn_model *after,
                                  const char *sizes)
{
    tn_model *first = NULL, *second = NULL;
    tn_assert_ok(tn_model_clone(before, &first));
    tn_assert_ok(tn_model_clone(after, &second));
    char *rest = tn_fixture_format(state, "%s", sizes ? sizes : "");
    for (char *size; (size = strsep(&rest, ", "));) {
        const char *symbol = strsep(&size, "=");
        if (!*symbol)
            continue;
        if (!size || !pin(state, first, symbol, size))
            return tn_fixture_format(state, "'%s' is not SYMBOL=SIZE for a dim of an input",
                                     symbol);
        pin(state, second, symbol, size);
    }

    tn_verification v = {0};
    tn_assert_ok(tn_verify(first, second, NULL, (tn_tolerance){0}, &v));
    if (v.verdict == TN_PASSED)
        return NULL;
    return with_graphs(state,
                       tn_fixture_format(state, "%s: %s", tn_verdict_name(v.verdict), v.reason),
                       before, after);
}
