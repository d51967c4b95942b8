/* Runs one test of a test file. */
#include "api/fault.h"
#include "testkit/test_file.h"

typedef struct trial {
    tn_arena *arena;
    const tn_test_case *test;
    tn_model *before, *after;
    TN_VEC(tn_named_tensor) feeds;
    tn_text fired, declined; /* A line for each event. */
    tn_text proofs;          /* And for each patch that was checked on its own. */
    bool is_changed;
    bool subject_failed; /* A step that `fails` may speak of, rather than a check. */
    const char *diff, *update;
} trial;

static tn_status of_subject(trial *t, tn_status status)
{
    t->subject_failed = status != TN_OK;
    return status;
}

static tn_status read_named_constant(const trial *t, tn_scanner *s, tn_named_tensor *named)
{
    TN_TRY(tn_text_scan_name(s, &named->name));
    TN_TRY(tn_text_scan_constant(t->before, s, &named->tensor));
    return tn_scan_line_end(s);
}

static tn_status add_feed(trial *t, tn_scanner *s)
{
    tn_named_tensor feed;
    TN_TRY(read_named_constant(t, s, &feed));
    TN_PUSH(t->arena, t->feeds, feed);
    return TN_OK;
}

static tn_run_options run_options(const trial *t, const char *kernel_label)
{
    return (tn_run_options){1, .kernel_label = kernel_label, .feeds = t->feeds.at,
                            .feed_count = t->feeds.count};
}

static tn_status execute(trial *t, tn_model *model, const char *kernel_label, tn_session **session)
{
    tn_run_options options = run_options(t, kernel_label);
    TN_TRY(of_subject(t, tn_session_create(model, &options, session)));
    return of_subject(t, tn_session_run(*session));
}

/* With the tuned kernels and with the plain ones. */
static tn_status check_result(trial *t, tn_scanner *s)
{
    static const char *const labels[] = {NULL, TN_REFERENCE};
    tn_named_tensor expected;
    TN_TRY(read_named_constant(t, s, &expected));
    tn_model *model = tn_model_copy(t->arena, t->before);
    TN_TRY(tn_model_set_outputs(model, &expected.name, 1));

    tn_tolerance tolerance = t->test->tolerance;
    double rtol = tolerance.has_rtol ? tolerance.rtol : tn_written_rtol(expected.tensor->dtype);
    for (int i = 0; i < TN_COUNT(labels); i++) {
        tn_session *session;
        TN_TRY(execute(t, model, labels[i], &session));
        TN_TRY_AT(tn_tensor_check(expected.tensor, tn_session_output(session, 0), rtol, rtol / 10),
                  "the result '%s'%s", expected.name, labels[i] ? " of the reference kernels" : "");
    }
    return TN_OK;
}

/* `?` stands for a size that is not an expression in the inputs' dims. */
static bool dims_match(tn_dim expected, tn_dim actual)
{
    const tn_expr *expr = tn_expr_of(actual);
    return expected == actual || (expected == TN_UNKNOWN && expr && expr->inner_symbol);
}

static tn_status check_type(trial *t, tn_scanner *s)
{
    const char *name;
    tn_value *value;
    tn_desc type;
    TN_TRY(tn_text_scan_name(s, &name));
    TN_TRY(tn_graph_find_value(t->after->graph, name, &value));
    TN_TRY(tn_text_scan_type(t->after, s, &type));
    TN_TRY(tn_scan_line_end(s));

    tn_shape shape = value->desc.shape;
    bool same =
        tn_without_ref(type.dtype) == tn_value_dtype(value) && type.shape.rank == shape.rank;
    for (int i = 0; same && i < shape.rank; i++)
        same = dims_match(type.shape.dims[i], shape.dims[i]);
    if (same)
        return TN_OK;
    tn_text text = {t->arena};
    tn_text_type(&text, value->desc.dtype, shape);
    tn_text_add(&text, ", not ");
    tn_text_type(&text, type.dtype, type.shape);
    return tn_fail(TN_INVALID, "'%s' is %s", name, tn_text_string(&text));
}

static tn_status check_event(trial *t, tn_scanner *s, tn_text *events, const char *verb)
{
    const char *phrase;
    TN_TRY(tn_scan_phrase(s, &phrase));
    if (strstr(tn_text_string(events), phrase))
        return tn_scan_line_end(s);
    t->diff = events->size ? events->data : NULL;
    return tn_fail(TN_INVALID, "nothing %s with '%s'", verb, phrase);
}

static tn_status check_fired(trial *t, tn_scanner *s)
{
    return check_event(t, s, &t->fired, "fired");
}

static tn_status check_declined(trial *t, tn_scanner *s)
{
    return check_event(t, s, &t->declined, "declined");
}

static tn_status for_each(trial *t, tn_directive_kind kind, tn_status (*act)(trial *, tn_scanner *))
{
    for (int i = 0; i < t->test->checks.count; i++) {
        tn_directive directive = t->test->checks.at[i];
        if (directive.kind == kind)
            TN_TRY(act(t, &directive.text));
    }
    return TN_OK;
}

static void observe(void *observer, const tn_event *event)
{
    trial *t = observer;
    if (event->reason)
        tn_text_printf(&t->declined, "%s/%s: %s\n", event->pass, event->rule, event->reason);
    else
        tn_text_printf(&t->fired, "%s/%s\n", event->pass, event->rule);
    if (!event->reason && t->test->options.verify_each)
        tn_text_printf(&t->proofs, "%s%s/%s is %s%s", t->proofs.size ? "\n" : "", event->pass,
                       event->rule, event->doubt ? "not proved: " : "proved",
                       event->doubt ? event->doubt : "");
}

static tn_optimise_options optimise_options(const trial *t)
{
    tn_optimise_options options = t->test->options;
    options.passes = tn_streq(t->test->passes, "default") ? NULL : t->test->passes;
    options.threads = 1;
    return options;
}

static tn_status optimise(trial *t)
{
    tn_optimise_options options = optimise_options(t);
    options.observe = observe;
    options.observer = t;
    tn_optimisation summary;
    TN_TRY(of_subject(t, tn_run_passes(t->after, &options, &summary, NULL)));
    if (summary.fault) {
        t->diff = summary.fault->nodes;
        return tn_fail(TN_INVALID, "patch %" PRId64 " (%s/%s) changes the results: %s",
                       summary.fault->patch, summary.fault->pass, summary.fault->rule,
                       summary.fault->difference);
    }
    t->is_changed = t->fired.size > 0 || tn_match_models(t->arena, t->before, t->after) != TN_OK;
    return TN_OK;
}

static tn_status check_same_results(trial *t)
{
    tn_run_options options = run_options(t, NULL);
    tn_verification v;
    t->diff = tn_diff_models(t->arena, t->before, t->after);
    TN_TRY(tn_verify(t->before, t->after, &options, t->test->tolerance, &v));
    if (v.verdict == TN_FAILED)
        return tn_fail(TN_INVALID, "the passes changed the results: %s", v.reason);
    if (v.verdict == TN_UNVERIFIED && !t->test->may_be_unverified)
        return tn_fail(TN_INVALID,
                       "the results were not compared, and the test does not say "
                       "'unverified': %s",
                       v.reason);
    t->diff = NULL;
    return TN_OK;
}

static tn_status check_second_run(trial *t)
{
    tn_optimise_options options = optimise_options(t);
    tn_optimisation summary;
    tn_model *again = tn_model_copy(t->arena, t->after);
    TN_TRY_AT(tn_optimise(again, &options, &summary), "in a second run");
    if (summary.patches == 0)
        return TN_OK;
    t->diff = tn_diff_models(t->arena, t->after, again);
    return tn_fail(TN_INVALID, "a second run of the passes changed the graph again");
}

static const char *expectation_for(const trial *t)
{
    if (!t->is_changed)
        return "unchanged\n";
    tn_text text = {t->arena};
    tn_text_add(&text, "expect\n");
    tn_text_indented(&text, tn_expectation_text(t->arena, t->after));
    return tn_text_string(&text);
}

static tn_status compare_with_expectation(trial *t, tn_model **expected)
{
    if (t->test->is_unchanged)
        return t->is_changed ? tn_fail(TN_INVALID, "the graph was changed") : TN_OK;
    if (!t->test->expected.end && t->test->options.verify_each)
        return TN_OK;
    if (!t->test->expected.end)
        return tn_fail(TN_INVALID, "the test has neither 'expect' nor 'unchanged'");
    TN_TRY(tn_scan_expected(t->arena, t->before, t->test->expected, expected));
    return tn_match_models(t->arena, *expected, t->after);
}

static tn_status check_graph(trial *t)
{
    tn_model *expected = t->before;
    tn_status status = compare_with_expectation(t, &expected);
    if (status != TN_OK) {
        t->diff = tn_diff_models(t->arena, expected, t->after);
        t->update = expectation_for(t);
    }
    return status;
}

static tn_status check_passes(trial *t)
{
    if (t->is_changed) {
        TN_TRY(check_same_results(t));
        TN_TRY(check_second_run(t));
    }
    return check_graph(t);
}

static tn_status run(trial *t, const tn_model *header)
{
    const tn_test_case *test = t->test;
    tn_scanner graph = test->graph;
    if (!graph.end)
        return tn_fail(TN_INVALID, "the test has no graph");
    if (!test->passes && (test->is_unchanged || test->expected.end))
        return tn_fail(TN_INVALID, "the test expects a graph, but names no passes");
    TN_TRY(of_subject(t, tn_text_scan_model(t->arena, header->ops, &graph,
                                            (tn_read_options){header}, &t->before)));
    t->before->context = header->context;
    t->before->trust = TN_TRUST_ALL;
    t->after = tn_model_copy(t->arena, t->before);

    TN_TRY(for_each(t, TN_FEED_LINE, add_feed));
    TN_TRY(test->passes ? optimise(t) : TN_OK);
    TN_TRY(of_subject(t, tn_model_infer(t->after)));
    if (test->failure)
        return execute(t, t->after, NULL, &(tn_session *){NULL});
    if (!test->passes && test->checks.count == t->feeds.count)
        return tn_fail(TN_INVALID, "the test checks nothing");
    TN_TRY(for_each(t, TN_FIRES_LINE, check_fired));
    TN_TRY(for_each(t, TN_DECLINES_LINE, check_declined));
    TN_TRY(for_each(t, TN_TYPE_LINE, check_type));
    TN_TRY(for_each(t, TN_RESULT_LINE, check_result));
    return test->passes ? check_passes(t) : TN_OK;
}

tn_test_outcome tn_run_test_case(tn_arena *arena, const tn_model *header, const tn_test_case *test,
                                 const char **update)
{
    trial t = {arena, test, .fired = {arena}, .declined = {arena}, .proofs = {arena}};
    tn_status status = run(&t, header);
    const char *message = status == TN_OK ? NULL : tn_strdup(arena, tn_error());
    if (test->failure && message && t.subject_failed && strstr(message, test->failure))
        message = NULL;
    else if (test->failure)
        message = tn_format(arena, "it should fail with '%s', but %s%s", test->failure,
                            message ? "gave: " : "succeeded", message ? message : "");
    *update = t.update;
    return (tn_test_outcome){test->name, test->line, message ? TN_TEST_FAILED : TN_TEST_PASSED,
                             message || !t.proofs.size ? message : tn_text_string(&t.proofs),
                             t.diff};
}
