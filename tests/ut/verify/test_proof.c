/* What is proved, and what must not be: the claims in data/proofs.txt, and mutants of them. */
#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "api/context.h"
#include "graph/text/text.h"
#include "models.h"
#include "verify/inputs.h"
#include "verify/proof/proof.h"

typedef struct claim {
    const char *statements, *sides[2], *relation;
    int line;
} claim;

typedef TN_VEC(claim) claims;

static claims read_claims(tn_arena *arena)
{
    claims all = {0};
    tn_text statements = {arena};
    char line[1024];
    FILE *file = fopen(TN_SOURCE_DIR "/tests/ut/verify/data/proofs.txt", "r");
    assert_non_null(file);
    for (int number = 1; fgets(line, sizeof line, file); number++) {
        const char *at = strstr(line, " == ");
        at = at ? at : strstr(line, " ~~ ");
        at = at ? at : strstr(line, " != ");
        if (*line == '#' || !strchr(line, at ? '(' : '='))
            statements = (tn_text){arena};
        else if (!at)
            tn_text_add(&statements, line);
        else
            TN_PUSH(
                arena, all,
                (claim){tn_text_string(&statements),
                        {tn_strndup(arena, line, (size_t)(at - line)), tn_strdup(arena, at + 4)},
                        tn_strndup(arena, at + 1, 2),
                        number});
    }
    fclose(file);
    return all;
}

/* Gives each call within a call a statement of its own, before the one that it was in. */
static const char *without_nesting(tn_arena *arena, const char *text)
{
    enum { DEEPEST = 16 };
    tn_text done = {arena}, open[DEEPEST] = {{arena}};
    int depth = 0, brackets[DEEPEST] = {0}, names = 0;
    for (const char *at = text; *at; at++) {
        size_t word =
            strspn(at, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._");
        bool is_op = word && at[word] == '(' && (isupper(*at) || *at == '_' || *at == 'c');
        if (is_op && (depth || brackets[0]))
            open[++depth] = (tn_text){arena};
        tn_text_bytes(&open[depth], at, word ? word : 1);
        at += word ? word - 1 : 0;
        brackets[depth] += (*at == '(') - (*at == ')');
        if (*at == ')' && depth && !brackets[depth]) {
            tn_text_printf(&done, "inner%d = %s\n", names, tn_text_string(&open[depth--]));
            tn_text_printf(&open[depth], "inner%d", names++);
        } else if (*at == ';' || *at == '\n') {
            tn_text_add(&done, tn_text_string(&open[0]));
            open[0] = (tn_text){arena};
        }
    }
    return tn_text_string(&done);
}

typedef struct pair {
    tn_runtime *runtime;
    tn_inference *sides[2];
} pair;

static tn_status load(tn_context *context, tn_arena *arena, const claim *c, bool in_float64,
                      pair *p)
{
    static const char *const names[] = {"before", "after"};
    char *text =
        tn_format(arena, "%sbefore = %s\nafter = %s\n", c->statements, c->sides[0], c->sides[1]);
    for (char *at = text; in_float64 && (at = strstr(at, "f32"));)
        memcpy(at, "f64", 3); /* NOLINT(bugprone-not-null-terminated-result): within the text. */
    const char *flat = without_nesting(arena, text);
    tn_model *both;
    TN_TRY(tn_text_read_model(arena, context->ops, flat, strlen(flat), &both));
    both->context = context;
    both->trust = TN_TRUST_ALL;
    p->runtime = tn_runtime_for(both, 1);
    for (int i = 0; i < 2; i++) {
        tn_model *side = tn_model_copy(arena, both);
        TN_TRY(tn_model_set_outputs(side, &names[i], 1));
        TN_TRY(tn_infer_with(p->runtime, side, &p->sides[i]));
    }
    return TN_OK;
}

static tn_proof prove(tn_arena *arena, const pair *p)
{
    return tn_prove(arena, &(tn_claim){p->sides[0], p->sides[1]});
}

static void each_claim_gets_its_verdict(void **state)
{
    tn_context *context = *state;
    claims all = read_claims(context->arena);
    int wrong = 0;
    for (const claim *c = all.at; c < all.at + all.count; c++) {
        tn_arena *arena = tn_arena_new(context->arena);
        pair p;
        tn_proof proof =
            load(context, arena, c, false, &p) == TN_OK ? prove(arena, &p) : (tn_proof){0};
        const char *got = proof.holds_at_all_sizes ? "=="
                          : proof.is_proved        ? "~~"
                          : proof.obstacle         ? "!="
                                                   : tn_error();
        if (!tn_streq(got, c->relation) && ++wrong)
            print_error("line %d: %s, not %s: %s\n", c->line, got, c->relation,
                        proof.obstacle ? proof.obstacle : "");
        tn_arena_free(arena);
    }
    assert_true(all.count > 100);
    assert_int_equal(wrong, 0);
}

/* Against x @ w with its columns scaled by 3 and 0.1, where the second side computes its weights
 * from the first one's as they are read. */
static bool proves_lazy_scaling(void **state, const char *weight, const double *factors,
                                int64_t run)
{
    tn_context *context = *state;
    claim c = {tn_format(context->arena, "x = input f32[N,2]; w = const f32[[%s,0.3],[-0.7,0.9]]\n",
                         weight),
               {"Mul(MatMul(x, w), f32[3,0.1])", "MatMul(x, w)"}};
    pair p;
    assert_ok(load(context, context->arena, &c, false, &p));
    tn_value *w = tn_lookup_value(p.sides[1]->model->graph, "w");
    w->desc.constant = tn_tensor_scaled(context->arena, w->desc.constant, factors, 2, run);
    return prove(context->arena, &p).is_proved;
}

static void weights_that_are_scaled_as_they_are_read_are_checked_too(void **state)
{
    assert_true(proves_lazy_scaling(state, "0.6", (double[]){3, 0.1}, 1));
    assert_false(proves_lazy_scaling(state, "0.6", (double[]){3, 0.100001}, 1));
    assert_false(proves_lazy_scaling(state, "0.6", (double[]){3, 0.1}, 2));  /* By row. */
    assert_false(proves_lazy_scaling(state, "2e38", (double[]){3, 0.1}, 1)); /* It overflows. */
}

/* Changes one name, number or op. */
static const char *mutant_of(tn_arena *arena, const char *side, uint64_t seed)
{
    static const char *const groups[] = {
        " Add Sub Mul Div Max Min ",
        " Relu Abs Neg Sqrt Exp Log Sigmoid Tanh Reciprocal Identity Sign ",
        " Greater Less GreaterOrEqual LessOrEqual Equal ",
        " And Or Xor ",
        " ReduceMean ReduceMax ReduceMin ",
        " MaxPool AveragePool ",
        " x y z ",
        " p q r ",
        " i j ",
        " b g s t ",
        " w v ",
        " 0 1 2 3 6 0.5 "};
    size_t start = tn_mix(seed) % strlen(side);
    while (start > 0 && !strchr("([{ ,=-", side[start - 1]))
        start--;
    int size = (int)strcspn(side + start, "([{ ,=)]}\n");
    const char *word = tn_format(arena, " %.*s ", size, side + start), *other = NULL;
    for (int i = 0; i < TN_COUNT(groups); i++)
        if (strstr(groups[i], word))
            other = strchr(groups[i] + tn_mix(seed + 1) % (strlen(groups[i]) - 2), ' ') + 1;
    if (!other && isdigit(side[start]))
        other = tn_format(arena, "%.8g", strtod(side + start, NULL) * 1.01);
    return other && *other ? tn_format(arena, "%.*s%.*s%s", (int)start, side,
                                       (int)strcspn(other, " "), other, side + start + size)
                           : side;
}

/* Wherever the first side has a finite result. Returns how many elements that were. */
static int64_t assert_agreement(tn_arena *arena, const claim *c, const pair *p, tn_input_mode mode)
{
    tn_model *first = p->sides[0]->model;
    tn_input_spec spec = {&(tn_run_options){0}, mode, .hint = {{7, 9, 5}},
                          .pool = p->runtime->pool};
    tn_input_set set;
    assert_ok(tn_generate_inputs(arena, p->sides[0], &first->graph->inputs, &spec, &set));
    tn_run_options options = {1, .feeds = set.feeds.at, .feed_count = set.feeds.count};
    const tn_tensor *x = first_output(first, &options),
                    *y = first_output(p->sides[1]->model, &options);
    assert_true(tn_shape_equal(x->shape, y->shape));
    int64_t compared = 0;
    for (int64_t i = 0; i < x->count; i++) {
        double a = tn_tensor_real(x, i), b = tn_tensor_real(y, i);
        compared += isfinite(a) != 0;
        if (isfinite(a) && !(fabs(a - b) <= 1e-5 * (1 + fabs(a))))
            fail_msg("line %d: %s is %g, and %s is %g", c->line, c->sides[0], a, c->sides[1], b);
    }
    return compared;
}

static void whatever_is_proved_agrees_in_float64(void **state)
{
    enum { MUTANTS = 12 };
    tn_context *context = *state;
    claims all = read_claims(context->arena);
    int proved = 0, unproved = 0;
    for (int i = 0; i < all.count * MUTANTS; i++) {
        tn_arena *arena = tn_arena_new(context->arena);
        claim c = all.at[i / MUTANTS];
        for (int k = 0; k < 3 && i % MUTANTS; k++) {
            uint64_t seed = tn_mix((uint64_t)i * 3 + (uint64_t)k);
            c.sides[seed & 1] =
                k <= i % 3 ? mutant_of(arena, c.sides[seed & 1], seed) : c.sides[seed & 1];
        }
        pair p, wide;
        bool loads = load(context, arena, &c, false, &p) == TN_OK &&
                     load(context, arena, &c, true, &wide) == TN_OK;
        if (loads && prove(arena, &p).is_proved)
            proved += assert_agreement(arena, &c, &wide, TN_INPUTS_WIDE) +
                          assert_agreement(arena, &c, &wide, TN_INPUTS_USUAL) >
                      0;
        else
            unproved += loads;
        tn_arena_free(arena);
    }
    assert_true(proved > all.count && unproved > all.count);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        model_test(each_claim_gets_its_verdict),
        model_test(weights_that_are_scaled_as_they_are_read_are_checked_too),
        model_test(whatever_is_proved_agrees_in_float64),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
