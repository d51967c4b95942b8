#include "testkit/fuzz/fuzz.h"

#include <unistd.h>

#include "graph/dialect.h"
#include "graph/text/text.h"
#include "testkit/fuzz/isolate.h"
#include "testkit/test_file.h"

/* A variation may have a loop that never ends, or a tensor that grows without bound. */
enum { ROUND_BYTES = 32 << 20, DRAWS_PER_ROUND = 100 };
static const tn_run_options brief_run = {.threads = 1, .max_iterations = 500};

typedef struct fuzzer {
    tn_context *context;
    tn_fuzz_options options;
    tn_arena *arena;
    tn_runtime *runtime;
    TN_VEC(tn_model *) seeds;
    tn_ledger *ledger;
    tn_text tests, fatal_tests; /* Those end `tenon test` too, and so come last. */
    int listed; /* The ledger's first rules, which are reported even if they never fire. */
    int failure_count;

    tn_arena *round_arena;
    tn_model *model; /* The one being tried. */
    bool counts;     /* Not while shrinking. */
    int last_fired, being_shrunk;
} fuzzer;

/* Making graphs */

static bool is_wanted(const fuzzer *f, tn_format_id format)
{
    tn_target target = f->options.target;
    return (!f->options.has_format || format == f->options.format) &&
           (target == TN_TARGET_PORTABLE || target == TN_TARGET_TENON ||
            target == tn_dialect_of(format)->own_runtime);
}

static tn_model *vary_seed(fuzzer *f, tn_dice *dice, tn_arena *arena)
{
    tn_model *model = tn_model_copy(arena, f->seeds.at[tn_throw(dice, f->seeds.count)]);
    tn_inference *inference = tn_inference_new(arena, model, tn_evaluator_on(f->runtime));
    for (int edits = 1 + tn_throw(dice, 3);
         edits > 0 && tn_infer_graph(inference, model->graph) == TN_OK; edits--)
        tn_mutate_graph(dice, inference);
    return model;
}

/* The round's number decides it. A variation that is not valid is drawn again. */
static tn_status make_graph(fuzzer *f)
{
    tn_dice dice = {tn_mix(f->options.seed) + (uint64_t)f->ledger->round};
    bool varies = f->seeds.count > 0 && tn_throw(&dice, 4) > 0;
    for (int draw = 0; varies && draw < DRAWS_PER_ROUND; draw++) {
        tn_arena_clear(f->round_arena);
        f->model = vary_seed(f, &dice, f->round_arena);
        if (tn_is_valid_model(f->model) &&
            (!f->options.folder || tn_suits_runtime(f->model->graph)))
            return TN_OK;
    }
    tn_format_id format = (tn_format_id)tn_throw(&dice, TN_FORMAT_COUNT);
    while (!is_wanted(f, format))
        format = (format + 1) % TN_FORMAT_COUNT;
    return tn_generate_model(f->round_arena, f->context, &dice, format, &f->model);
}

/* Trying the passes */

static void note_patch(void *observer, const tn_event *event)
{
    fuzzer *f = observer;
    if (event->reason)
        return;
    f->last_fired = tn_rule_index(f->ledger, event->pass, event->rule);
    f->ledger->rules[f->last_fired].fired += f->counts;
}

static int outside_rules(const fuzzer *f)
{
    return tn_rule_index(f->ledger, "pipeline", "outside any rule");
}

/* With an unknown op it cannot run as a whole, but its patches can still be checked. */
static bool can_be_checked(tn_model *model)
{
    tn_verification own;
    return tn_is_valid_model(model) &&
           tn_verify(model, model, &brief_run, (tn_tolerance){0}, &own) == TN_OK &&
           (own.verdict == TN_PASSED || tn_may_have(model->graph, TN_OPAQUE));
}

/* Puts in the ledger which rule is to blame, if any, and for what. */
static void try_passes(fuzzer *f)
{
    tn_model *model = f->model;
    tn_optimise_options options = {.passes = f->options.passes,
                                   .target = f->options.target,
                                   .threads = 1,
                                   .observe = note_patch,
                                   .observer = f,
                                   .verify_each = &brief_run};
    tn_model *changed = tn_model_copy(model->arena, model);
    tn_optimisation summary = {0};
    tn_verification result = {TN_PASSED};
    f->last_fired = outside_rules(f);
    tn_status status = tn_run_passes(changed, &options, &summary, NULL);
    if (status == TN_OK && !summary.fault && summary.patches > 0)
        status = tn_verify(model, changed, &brief_run, (tn_tolerance){0}, &result);
    if (status == TN_UNSUPPORTED || status == TN_NO_MEMORY) /* A pass may refuse a graph. */
        status = TN_OK;
    tn_fault *fault = (tn_fault *)summary.fault;
    if (result.verdict == TN_FAILED)
        status = tn_bisect(model, &options, &brief_run, (tn_tolerance){0}, summary.patches, &fault);

    tn_ledger *ledger = f->ledger;
    if (fault || status != TN_OK || result.verdict == TN_FAILED) {
        ledger->blamed = fault ? tn_rule_index(ledger, fault->pass, fault->rule) : f->last_fired;
        (void)snprintf(ledger->failure, sizeof ledger->failure, "%s",
                       fault                         ? fault->difference
                       : result.verdict == TN_FAILED ? result.reason
                                                     : tn_error());
    }
    tn_model_release(changed);
}

static tn_status try_model(fuzzer *f)
{
    if (can_be_checked(f->model)) {
        f->ledger->valid += f->counts;
        try_passes(f);
    }
    return TN_OK;
}

static tn_status try_round(fuzzer *f)
{
    TN_TRY(make_graph(f));
    f->ledger->has_graph = true;
    return try_model(f);
}

static tn_status guarded(fuzzer *f, tn_status (*work)(fuzzer *))
{
    TN_GUARDED(work(f));
}

/* Work that runs out of memory is passed over. */
static void within_limits(fuzzer *f, tn_status (*work)(fuzzer *))
{
    size_t limit = tn_arena_limit(f->arena, SIZE_MAX),
           wanted = tn_arena_used(f->arena) + ROUND_BYTES;
    tn_arena_limit(f->arena, wanted < limit ? wanted : limit);
    alarm((unsigned)f->options.timeout);
    (void)guarded(f, work);
    tn_arena_limit(f->arena, limit);
}

/* Stops at the first failure of a rule. */
static void play_rounds(void *context)
{
    fuzzer *f = context;
    f->counts = true;
    for (tn_ledger *ledger = f->ledger; ledger->round < f->options.rounds; ledger->round++) {
        ledger->has_graph = false;
        ledger->blamed = TN_NO_RULE;
        tn_arena_clear(f->round_arena);
        within_limits(f, try_round);
        if (ledger->blamed != TN_NO_RULE && !ledger->rules[ledger->blamed].failure)
            return;
    }
}

static void replay(void *context)
{
    within_limits(context, try_model);
}

/* Reporting */

static tn_status isolate(fuzzer *f, void (*work)(void *), tn_ending *ending)
{
    TN_TRY(tn_isolate(f->context, f->ledger, work, f, ending));
    if (*ending != TN_RETURNED && f->ledger->blamed == TN_NO_RULE)
        f->ledger->blamed = outside_rules(f);
    return TN_OK;
}

static tn_status still_fails(void *context, const tn_candidate *candidate, bool *fails)
{
    fuzzer *f = context;
    tn_ending ending;
    f->model = candidate->model;
    TN_TRY(isolate(f, replay, &ending));
    *fails = f->ledger->blamed == f->being_shrunk;
    if (*fails)
        f->ledger->rules[f->being_shrunk].failure =
            tn_strdup(f->context->arena, f->ledger->failure);
    return TN_OK;
}

/* A graph that hangs is not shrunk, since each try would take the whole timeout. */
static void record_failure(fuzzer *f, tn_ending ending)
{
    tn_ledger *ledger = f->ledger;
    int blamed = f->being_shrunk = ledger->blamed;
    tn_fuzz_rule *rule = &ledger->rules[blamed];
    f->failure_count += !rule->failure;
    rule->failure = tn_strdup(f->context->arena, ledger->failure);
    if (ledger->has_graph && make_graph(f) == TN_OK) {
        tn_shrinker shrinker = {f->round_arena, still_fails, f};
        tn_start_shrinking(&shrinker, f->model);
        if (ending != TN_HUNG)
            tn_shrink(&shrinker, NULL);
        const char *test = tn_test_of(f->round_arena, shrinker.best.model, rule->pass, rule->rule,
                                      &(tn_optimise_options){f->options.passes, f->options.target});
        if (test)
            tn_text_printf(ending == TN_RETURNED ? &f->tests : &f->fatal_tests, "%s\n", test);
        tn_model_release(shrinker.best.model);
    }
    ledger->is_left_out[blamed] = ending != TN_RETURNED;
    tn_arena_clear(f->round_arena);
}

static tn_status try_graphs(fuzzer *f)
{
    for (tn_ledger *ledger = f->ledger; ledger->round < f->options.rounds; ledger->round++) {
        tn_ending ending;
        TN_TRY(isolate(f, play_rounds, &ending));
        if (ledger->round < f->options.rounds && !ledger->is_left_out[ledger->blamed])
            record_failure(f, ending);
    }
    return TN_OK;
}

static tn_status save_as(const fuzzer *f, const char *ending)
{
    return tn_model_save(f->model, tn_format(f->round_arena, "%s/%" PRId64 ".%s", f->options.folder,
                                             f->ledger->round, ending));
}

/* Each as text too, since a GraphDef does not name its outputs. A variation that cannot be written
 * is passed over. */
static tn_status save_graphs(fuzzer *f)
{
    for (tn_ledger *ledger = f->ledger; ledger->round < f->options.rounds; ledger->round++) {
        tn_arena_clear(f->round_arena);
        TN_TRY(make_graph(f));
        tn_status status = save_as(f, "tn");
        if (status == TN_OK)
            status = save_as(f, tn_model_format(f->model) == TN_ONNX ? "onnx" : "pb");
        if (status == TN_IO_ERROR || (status != TN_OK && f->seeds.count == 0))
            return status;
        ledger->valid += status == TN_OK;
    }
    return TN_OK;
}

/* Setting up */

/* A test may be about a graph that cannot be read; it is passed over. */
static tn_status read_seeds(fuzzer *f, const char *path)
{
    tn_test_file file;
    tn_model *header, *seed;
    TN_TRY(tn_open_test_file(f->arena, f->context, path, &file, &header));
    for (int i = 0; i < file.tests.count; i++) {
        tn_scanner graph = file.tests.at[i].graph;
        if (graph.end &&
            tn_text_scan_model(f->arena, f->context->ops, &graph, (tn_read_options){header},
                               &seed) == TN_OK &&
            is_wanted(f, tn_model_format(seed))) {
            seed->context = f->context;
            TN_PUSH(f->arena, f->seeds, seed);
        }
    }
    return TN_OK;
}

/* Also finds a mistyped name before any round is played. Rules that never fire are listed too. */
static tn_status list_rules(fuzzer *f)
{
    tn_model *empty = tn_empty_model(f->arena, f->context, TN_ONNX, 0);
    const char *passes =
        f->options.passes ? f->options.passes : tn_default_passes(f->options.target);
    tn_optimisation summary;
    TN_TRY(tn_optimise(empty, &(tn_optimise_options){passes}, &summary));
    for (int i = 0; i < summary.pass_count; i++) {
        const tn_pass_spec *spec;
        TN_TRY(tn_find_pass(f->context, summary.passes[i].name, &spec));
        for (const tn_rule *rule = spec->rules; rule && rule->apply; rule++)
            tn_rule_index(f->ledger, spec->name, rule->name);
    }
    f->listed = f->ledger->rule_count;
    return TN_OK;
}

static void fill_report(fuzzer *f, tn_fuzz_report *report)
{
    TN_VEC(tn_fuzz_rule) rules = {0};
    for (int i = 0; i < f->ledger->rule_count; i++) {
        tn_fuzz_rule rule = f->ledger->rules[i];
        if (i < f->listed || rule.fired || rule.failure)
            TN_PUSH(f->context->arena, rules, rule);
    }
    tn_text_bytes(&f->tests, f->fatal_tests.data, f->fatal_tests.size);
    *report = (tn_fuzz_report){f->ledger->valid, rules.at, rules.count, f->failure_count,
                               f->tests.size ? tn_text_string(&f->tests) : NULL};
}

static tn_status fuzz(fuzzer *f, tn_fuzz_report *report)
{
    if (!is_wanted(f, TN_ONNX) && !is_wanted(f, TN_TENSORFLOW))
        return tn_fail(TN_INVALID, "the target '%s' does not read models of that format",
                       tn_target_name(f->options.target));
    f->arena = tn_arena_new(f->context->arena);
    f->round_arena = tn_arena_new(f->arena);
    f->tests.arena = f->fatal_tests.arena = f->context->arena;
    f->runtime = tn_runtime_new(f->arena, f->context->kernels, 1);
    TN_TRY(tn_ledger_new(f->arena, &f->ledger));
    for (int i = 0; i < f->options.test_file_count; i++)
        TN_TRY_AT(read_seeds(f, f->options.test_files[i]), "%s", f->options.test_files[i]);
    if (!f->options.folder)
        TN_TRY(list_rules(f));
    TN_TRY(f->options.folder ? save_graphs(f) : try_graphs(f));
    fill_report(f, report);
    return TN_OK;
}

static tn_status try_fuzz(fuzzer *f, tn_fuzz_report *report)
{
    TN_GUARDED(fuzz(f, report));
}

tn_status tn_fuzz(tn_context *context, const tn_fuzz_options *options, tn_fuzz_report *report)
{
    *report = (tn_fuzz_report){0};
    fuzzer f = {context, options ? *options : (tn_fuzz_options){0}};
    f.options.rounds = f.options.rounds ? f.options.rounds : TN_FUZZ_ROUNDS;
    f.options.timeout = f.options.timeout ? f.options.timeout : TN_FUZZ_TIMEOUT;
    tn_status status = try_fuzz(&f, report);
    tn_arena_free(f.arena);
    return status;
}
