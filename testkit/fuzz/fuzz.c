#include "testkit/fuzz/fuzz.h"

#include "graph/text/text.h"
#include "testkit/test_file.h"

/* A variation may have a loop that never ends, or a tensor that grows without bound. */
enum { ROUND_BYTES = 32 << 20 };
static const tn_run_options brief_run = {.threads = 1, .max_iterations = 500};

typedef struct fuzzer {
    tn_context *context;
    const tn_fuzz_options *options;
    tn_arena *arena, *kept;
    tn_runtime *runtime;
    TN_VEC(tn_model *) seeds;
    TN_VEC(tn_fuzz_rule) rules;
    tn_text tests;
    tn_fuzz_report *report;

    bool counts;    /* Not while shrinking. */
    int last_fired; /* An index into `rules`, or -1. */
    int being_shrunk;
} fuzzer;

static int index_of(fuzzer *f, const char *pass, const char *rule)
{
    for (int i = 0; i < f->rules.count; i++)
        if (tn_streq(f->rules.at[i].pass, pass) && tn_streq(f->rules.at[i].rule, rule))
            return i;
    TN_PUSH(f->kept, f->rules, (tn_fuzz_rule){pass, rule});
    return f->rules.count - 1;
}

static void note_patch(void *observer, const tn_event *event)
{
    fuzzer *f = observer;
    if (event->reason)
        return;
    f->last_fired = index_of(f, event->pass, event->rule);
    f->rules.at[f->last_fired].fired += f->counts;
}

static bool runs(tn_model *model)
{
    tn_verification own;
    return tn_verify(model, model, &brief_run, (tn_tolerance){0}, &own) == TN_OK &&
           own.verdict == TN_PASSED;
}

/* The index of the rule to blame, with the failure as the error's message; -1 if all is well. */
static int try_passes(fuzzer *f, tn_model *model)
{
    tn_optimise_options options = {.passes = f->options->passes,
                                   .target = f->options->target,
                                   .threads = 1,
                                   .observe = note_patch,
                                   .observer = f,
                                   .verify_each = &brief_run};
    tn_model *changed = tn_model_copy(model->arena, model);
    tn_optimisation summary = {0};
    tn_verification result = {TN_PASSED};
    f->last_fired = -1;
    tn_status status = tn_run_passes(changed, &options, &summary, NULL);
    if (status == TN_OK && !summary.fault && summary.patches > 0)
        status = tn_verify(model, changed, &brief_run, (tn_tolerance){0}, &result);
    if (status == TN_UNSUPPORTED || status == TN_NO_MEMORY) /* A pass may refuse a graph. */
        status = TN_OK;
    tn_fault *fault = (tn_fault *)summary.fault;
    if (result.verdict == TN_FAILED)
        status = tn_bisect(model, &options, &brief_run, (tn_tolerance){0}, summary.patches, &fault);

    int blamed = -1;
    if (fault)
        blamed = index_of(f, fault->pass, fault->rule);
    else if (status != TN_OK || result.verdict == TN_FAILED)
        blamed = f->last_fired >= 0 ? f->last_fired : index_of(f, "pipeline", "before any patch");
    if (fault || result.verdict == TN_FAILED)
        tn_set_error("%s", fault ? fault->difference : result.reason);
    tn_model_release(changed);
    return blamed;
}

static bool still_fails(void *context, tn_model *model)
{
    fuzzer *f = context;
    return runs(model) && try_passes(f, model) == f->being_shrunk;
}

static void record_failure(fuzzer *f, tn_arena *arena, tn_model *model, int blamed)
{
    f->counts = false;
    f->being_shrunk = blamed;
    model = tn_shrink_graph(arena, model, (tn_failure){still_fails, f});
    try_passes(f, model);
    tn_fuzz_rule *rule = &f->rules.at[blamed];
    rule->failure = tn_strdup(f->kept, tn_error());
    f->report->failure_count++;

    const char *test = tn_test_of(arena, model, rule->pass, rule->rule,
                                  &(tn_optimise_options){f->options->passes, f->options->target});
    if (test)
        tn_text_printf(&f->tests, "%s%s", f->tests.size ? "\n" : "", test);
}

static tn_model *empty_model(fuzzer *f, tn_dice *dice, tn_arena *arena)
{
    static const int opsets[] = {11, 13, 17, 20};
    tn_format_id format = (tn_format_id)tn_throw(dice, TN_FORMAT_COUNT);
    return tn_empty_model(arena, f->context, format, TN_PICK(dice, opsets));
}

static tn_model *make_graph(fuzzer *f, tn_dice *dice, tn_arena *arena)
{
    bool varies = f->seeds.count > 0 && tn_throw(dice, 4) > 0;
    tn_model *model = varies ? tn_model_copy(arena, f->seeds.at[tn_throw(dice, f->seeds.count)])
                             : empty_model(f, dice, arena);
    tn_inference *inference = tn_inference_new(arena, model, tn_evaluator_on(f->runtime));
    if (!varies)
        tn_generate_graph(dice, inference);
    for (int edits = varies ? 1 + tn_throw(dice, 3) : 0;
         edits > 0 && tn_infer_graph(inference, model->graph) == TN_OK; edits--)
        tn_mutate_graph(dice, inference);
    return model;
}

static tn_status try_round(fuzzer *f, tn_arena *arena, int64_t round)
{
    tn_model *model = make_graph(f, &(tn_dice){tn_mix(f->options->seed) + (uint64_t)round}, arena);
    if (!tn_suits_target(model, f->options->target) || !runs(model))
        return TN_OK;
    f->report->valid++;
    f->counts = true;
    int blamed = try_passes(f, model);
    if (blamed >= 0 && !f->rules.at[blamed].failure)
        record_failure(f, arena, model, blamed);
    return TN_OK;
}

static tn_status guard_round(fuzzer *f, tn_arena *arena, int64_t round)
{
    TN_GUARDED(try_round(f, arena, round));
}

static void play_round(fuzzer *f, int64_t round)
{
    tn_arena *arena = tn_arena_new(f->arena);
    size_t limit = tn_arena_limit(arena, SIZE_MAX), wanted = tn_arena_used(arena) + ROUND_BYTES;
    tn_arena_limit(arena, wanted < limit ? wanted : limit);
    (void)guard_round(f, arena, round); /* One that runs out of memory is passed over. */
    tn_arena_limit(arena, limit);
    tn_arena_free(arena);
}

/* A test may be about a graph that cannot be read; it is passed over. */
static tn_status read_seeds(fuzzer *f, const char *path)
{
    tn_test_file file;
    tn_model *header, *seed;
    TN_TRY(tn_open_test_file(f->arena, f->context, path, &file, &header));
    for (int i = 0; i < file.tests.count; i++) {
        tn_scanner graph = file.tests.at[i].graph;
        if (graph.end && tn_text_scan_model(f->arena, f->context->ops, &graph,
                                            (tn_read_options){header}, &seed) == TN_OK) {
            seed->context = f->context;
            TN_PUSH(f->arena, f->seeds, seed);
        }
    }
    return TN_OK;
}

/* Also finds a mistyped name before any round is played. Rules that never fire are listed too. */
static tn_status list_rules(fuzzer *f)
{
    tn_model *empty = empty_model(f, &(tn_dice){0}, f->arena);
    const char *passes =
        f->options->passes ? f->options->passes : tn_default_passes(f->options->target);
    tn_optimisation summary;
    TN_TRY(tn_optimise(empty, &(tn_optimise_options){passes}, &summary));
    for (int i = 0; i < summary.pass_count; i++) {
        const tn_pass_spec *spec;
        TN_TRY(tn_find_pass(f->context, summary.passes[i].name, &spec));
        for (const tn_rule *rule = spec->rules; rule && rule->apply; rule++)
            index_of(f, spec->name, rule->name);
    }
    return TN_OK;
}

static tn_status fuzz(fuzzer *f)
{
    f->arena = tn_arena_new(f->context->arena);
    f->tests.arena = f->kept = f->context->arena;
    f->runtime = tn_runtime_new(f->arena, f->context->kernels, 1);
    TN_TRY(list_rules(f));
    for (int i = 0; i < f->options->test_file_count; i++)
        TN_TRY_AT(read_seeds(f, f->options->test_files[i]), "%s", f->options->test_files[i]);
    int64_t rounds = f->options->rounds ? f->options->rounds : TN_FUZZ_ROUNDS;
    for (int64_t round = 0; round < rounds; round++)
        play_round(f, round);
    f->report->rules = f->rules.at;
    f->report->rule_count = f->rules.count;
    f->report->tests = f->tests.size ? tn_text_string(&f->tests) : NULL;
    return TN_OK;
}

static tn_status try_fuzz(fuzzer *f)
{
    TN_GUARDED(fuzz(f));
}

tn_status tn_fuzz(tn_context *context, const tn_fuzz_options *options, tn_fuzz_report *report)
{
    *report = (tn_fuzz_report){0};
    fuzzer f = {context, options ? options : &(tn_fuzz_options){0}, .report = report};
    tn_status status = try_fuzz(&f);
    tn_arena_free(f.arena);
    return status;
}
