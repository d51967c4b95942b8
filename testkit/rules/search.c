/* Tests each rule of a .rules file on instances of its own pattern.
 *
 * Most draws of choices miss a rule's guards. So the search keeps the instances on which the rule
 * fired, or until then one for each reason to decline, and goes on from those by changing a few
 * choices. A missing guard is then one step away. */
#include <stdlib.h>

#include "testkit/rules/instance.h"
#include "testkit/test_file.h"

/* It ends after that many patches, or attempts; it tries longer for a rule that has not fired. */
enum { ENOUGH_PATCHES = 800, MOST_ATTEMPTS = 8000, MOST_VAIN_ATTEMPTS = 60000 };
/* No replacement that tenon cannot run is going to be checked. */
enum { MOST_UNCHECKED = 100 };
/* The furthest instance may be a dead end, so it is forgotten after that many attempts. */
enum { RESTART = 3000 };

/* A reason for which the rule has declined, and the latest instance that gave it. */
typedef struct obstacle {
    const char *reason;
    int count;
    tn_decisions choices;
} obstacle;

typedef struct search {
    tn_arena *arena;
    tn_subject subject;
    tn_dice dice;
    tn_map seen; /* The hashes of instances. */
    TN_VEC(tn_decisions) fired;
    TN_VEC(obstacle) obstacles;
    tn_decisions furthest; /* The latest of those that made the most of the pattern. */
    int progress;
    int counts[TN_REFUTED + 1];
    const char *why_unchecked;
    tn_decisions refuting;
    int unproved; /* Among those that were upheld. */
    tn_dtype_set unproved_dtypes;
    const char *doubt;
} search;

static bool is_new(search *s, uint64_t hash)
{
    if (tn_map_get_bytes(&s->seen, &hash, sizeof hash))
        return false;
    *tn_map_slot_bytes(s->arena, &s->seen, TN_DUP(s->arena, uint64_t, &hash, 1), sizeof hash) = s;
    return true;
}

static uint64_t hash_of(uint64_t hash, const char *text)
{
    return tn_hash(hash, text, strlen(text));
}

static tn_decisions copy_of(tn_arena *arena, tn_decisions choices)
{
    return (tn_decisions){TN_DUP(arena, tn_decision, choices.at, choices.count), choices.count};
}

/* An obstacle that was met later is likely to be a later guard. */
static tn_decisions pick_kept(search *s)
{
    int count = s->obstacles.count;
    if (s->fired.count > 0)
        return s->fired.at[tn_throw(&s->dice, s->fired.count)];
    int pick = tn_throw(&s->dice, count + 1), other = tn_throw(&s->dice, count + 1);
    return pick == 0 ? s->furthest : s->obstacles.at[tn_max(pick, other) - 1].choices;
}

/* A fresh draw, or a kept instance with a few choices changed or made plain. */
static tn_chooser next_chooser(search *s, tn_arena *scratch)
{
    static const double boldness[] = {0.05, 0.15, 0.3, 0.5};
    tn_dice *dice = &s->dice;
    tn_chooser chooser = {.dice = dice, TN_PICK(dice, boldness)};
    if (tn_throw(dice, 3) == 0)
        return chooser;
    chooser.given = copy_of(scratch, pick_kept(s));
    for (int i = 0; s->fired.count == 0 && i < chooser.given.count; i++)
        chooser.given.at[i].value *= tn_throw(dice, 12) > 0; /* Or the walk would drift off. */
    for (int changes = 1 + tn_throw(dice, 4); changes > 0; changes--) {
        tn_decision *choice = &chooser.given.at[tn_throw(dice, chooser.given.count)];
        choice->value =
            choice->value && tn_throw(dice, 2) ? 0 : 1 + tn_throw(dice, choice->count - 1);
    }
    return chooser;
}

static void note_obstacle(search *s, const char *reason, tn_decisions choices)
{
    enum { MOST_OBSTACLES = 64 };
    int i = 0;
    while (i < s->obstacles.count && !tn_streq(s->obstacles.at[i].reason, reason))
        i++;
    if (i == MOST_OBSTACLES)
        return;
    if (i == s->obstacles.count)
        TN_PUSH(s->arena, s->obstacles, (obstacle){tn_strdup(s->arena, reason)});
    s->obstacles.at[i].count++;
    s->obstacles.at[i].choices = copy_of(s->arena, choices);
}

static void attempt(search *s, tn_arena *scratch, tn_chooser chooser)
{
    tn_instance instance;
    bool is_valid = tn_make_instance(scratch, &s->subject, chooser, &instance);
    if (s->fired.count == 0 && instance.nodes + is_valid >= s->progress) {
        s->progress = instance.nodes + is_valid;
        s->furthest = copy_of(s->arena, instance.choices);
    }
    if (!is_valid || !is_new(s, hash_of(hash_of(instance.target, instance.passes), instance.text)))
        return;
    tn_trial trial = tn_try_instance(scratch, &instance);
    s->counts[trial.result]++;
    if (trial.result == TN_NOT_CHECKED)
        s->why_unchecked = tn_strdup(s->arena, trial.reason);
    if (trial.doubt) {
        s->doubt = s->unproved++ ? s->doubt : tn_strdup(s->arena, trial.doubt);
        s->unproved_dtypes |= TN_ONLY(trial.dtype);
    }
    if (trial.result == TN_REFUTED)
        s->refuting = copy_of(s->arena, instance.choices);
    else if (trial.result != TN_NOT_FIRED)
        TN_PUSH(s->arena, s->fired, copy_of(s->arena, instance.choices));
    else if (trial.reason && s->fired.count == 0)
        note_obstacle(s, trial.reason, instance.choices);
}

static bool is_done(const search *s, int attempts)
{
    return s->counts[TN_REFUTED] > 0 || s->counts[TN_UPHELD] >= ENOUGH_PATCHES ||
           (s->counts[TN_UPHELD] == 0 && s->counts[TN_NOT_CHECKED] >= MOST_UNCHECKED) ||
           attempts >= (s->fired.count < ENOUGH_PATCHES / 8 ? MOST_VAIN_ATTEMPTS : MOST_ATTEMPTS);
}

static int by_count(const void *a, const void *b)
{
    return ((const obstacle *)b)->count - ((const obstacle *)a)->count;
}

static const char *why_unverified(search *s)
{
    enum { MOST_SHOWN = 5 };
    if (s->counts[TN_NOT_CHECKED] > 0)
        return tn_format(s->arena, "it made %d patches, but none could be checked: %s",
                         s->counts[TN_NOT_CHECKED], s->why_unchecked);
    if (s->counts[TN_NOT_FIRED] == 0)
        return "no valid instance of its pattern was found";
    tn_text text = {s->arena};
    tn_text_printf(&text, "it fired on none of %d instances", s->counts[TN_NOT_FIRED]);
    if (s->obstacles.count > 0)
        qsort(s->obstacles.at, (size_t)s->obstacles.count, sizeof(obstacle), by_count);
    for (int i = 0; i < tn_min(s->obstacles.count, MOST_SHOWN); i++)
        tn_text_printf(&text, "\non %d: %s", s->obstacles.at[i].count, s->obstacles.at[i].reason);
    return tn_text_string(&text);
}

static const char *how_far_proved(const search *s)
{
    tn_text text = {s->arena};
    int checked = s->counts[TN_UPHELD];
    tn_text_printf(&text, "checked on %d instances, and proved on %d", checked,
                   checked - s->unproved);
    const char *separator = "\nnot on some of ";
    for (tn_dtype dtype = TN_UNTYPED; dtype < TN_DTYPE_COUNT; dtype++) {
        if (s->unproved_dtypes & TN_ONLY(dtype)) {
            tn_text_printf(&text, "%s%s", separator, tn_dtype_label(dtype));
            separator = ", ";
        }
    }
    if (s->doubt)
        tn_text_printf(&text, ": %s", s->doubt);
    return tn_text_string(&text);
}

static tn_test_outcome test_rule(tn_arena *arena, tn_subject subject, const char *path)
{
    search s = {arena, subject, {hash_of(0, subject.rule->name)}};
    for (int attempts = 0; !is_done(&s, attempts); attempts++) {
        tn_arena *scratch = tn_arena_new(arena);
        s.progress = attempts % RESTART ? s.progress : 0;
        attempt(&s, scratch, attempts ? next_chooser(&s, scratch) : (tn_chooser){0});
        tn_arena_free(scratch);
    }
    const tn_text_rule *rule = subject.rule->context;
    tn_test_outcome outcome = {tn_format(arena, "%s/%s", subject.pass->name, subject.rule->name),
                               tn_scan_line(&rule->place, &(int){0})};
    if (s.counts[TN_REFUTED] > 0) {
        outcome.status = TN_TEST_FAILED;
        tn_describe_counterexample(arena, &subject, path, s.refuting, &outcome);
    } else if (s.counts[TN_UPHELD] > 0) {
        outcome.message = how_far_proved(&s);
    } else {
        outcome.status = TN_TEST_UNVERIFIED;
        outcome.message = why_unverified(&s);
    }
    return outcome;
}

tn_subject tn_subject_for(tn_arena *arena, const tn_context *context, const tn_pass_spec *pass,
                          const tn_rule *rule)
{
    tn_pass_spec *alone = TN_DUP(arena, tn_pass_spec, pass, 1);
    alone->rules = TN_DUP(arena, tn_rule, ((tn_rule[]){*rule, {0}}), 2);
    tn_subject subject = {tn_context_within(arena, context), alone, rule};
    TN_PUSH(arena, subject.context->passes->specs, alone);
    return subject;
}

tn_status tn_test_rules(tn_arena *arena, tn_context *context, const char *path, const char *text,
                        void (*observe)(void *observer, const tn_test_outcome *outcome),
                        void *observer)
{
    tn_pass_specs passes = {0};
    context = tn_context_within(arena, context);
    TN_TRY(tn_overlay_rules(context, path, text, &passes));
    for (int i = 0; i < passes.count; i++) {
        for (const tn_rule *rule = passes.at[i]->rules; rule->apply; rule++) {
            tn_arena *scratch = tn_arena_new(arena);
            tn_test_outcome outcome =
                test_rule(scratch, tn_subject_for(scratch, context, passes.at[i], rule), path);
            observe(observer, &outcome);
            tn_arena_free(scratch);
        }
    }
    return TN_OK;
}
