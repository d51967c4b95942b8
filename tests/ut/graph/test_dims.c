/* Symbolic dims against plain integer arithmetic. */
#include "unit_arena.h"

enum { SYMBOLS = 3, SAMPLES = 48, POOL = 30, ROUNDS = 60 };

/* A dim, and what it is at each sample of the symbols' sizes at which it is defined. */
typedef struct witnessed {
    tn_dim dim;
    int64_t values[SAMPLES];
    bool undefined[SAMPLES];
} witnessed;

typedef enum operation { ADD, SUB, MUL, DIV, MOD, CEIL, MIN, MAX, BROADCAST, OPERATIONS } operation;

static tn_dim (*const symbolic[])(tn_dim, tn_dim) = {tn_dim_add, tn_dim_sub, tn_dim_mul,
                                                     tn_dim_div, tn_dim_mod, tn_dim_ceil_div,
                                                     tn_dim_min, tn_dim_max, tn_dim_broadcast};

static bool compute(operation op, int64_t a, int64_t b, int64_t *result)
{
    if (op >= DIV && op <= CEIL && b == 0)
        return false;
    int64_t floor = b ? (a - ((a % b) + b) % b) / b : 0;
    int64_t results[] = {a + b,         a - b,         a * b,
                         floor,         a - floor * b, floor + (floor * b != a),
                         a < b ? a : b, a < b ? b : a, a == 1 ? b : a};
    *result = results[op];
    bool broadcasts = a >= 0 && b >= 0 && (a == b || a == 1 || b == 1);
    return (op != BROADCAST || broadcasts) && *result < 1000000 && *result > -1000000;
}

static witnessed pool[POOL];

static uint64_t draw(uint64_t *stream, uint64_t bound)
{
    return tn_mix((*stream)++) % bound;
}

static void fill_pool(tn_model *model, uint64_t stream)
{
    for (int i = 0; i < POOL; i++) {
        witnessed *w = &pool[i];
        bool is_leaf = i < 2 * SYMBOLS;
        const witnessed *a = &pool[draw(&stream, i + !i)], *b = &pool[draw(&stream, i + !i)];
        operation op = (operation)draw(&stream, OPERATIONS);
        if (is_leaf)
            w->dim = i < SYMBOLS ? tn_dim_named(model->dims, (char[]){(char)('a' + i), 0})
                                 : (tn_dim)draw(&stream, 9) - 2;
        else
            w->dim = symbolic[op](a->dim, b->dim);
        for (int s = 0; s < SAMPLES; s++) {
            w->values[s] = i < SYMBOLS ? (int64_t)draw(&stream, s % 2 ? 3 : 20) : 0;
            w->values[s] += is_leaf && i >= SYMBOLS ? w->dim : 0;
            w->undefined[s] = !is_leaf && (a->undefined[s] || b->undefined[s] ||
                                           !compute(op, a->values[s], b->values[s], &w->values[s]));
        }
    }
}

static tn_dim size_at(void *sample, tn_dim part)
{
    for (int i = 0; i < SYMBOLS; i++)
        if (part == pool[i].dim)
            return pool[i].values[*(int *)sample];
    return part;
}

static void expressions_evaluate_as_integers_do(void **state)
{
    int compared = 0;
    for (uint64_t round = 0; round < ROUNDS; round++) {
        fill_pool(unit_model(""), round << 32);
        for (const witnessed *w = pool; w < pool + POOL; w++)
            for (int s = 0; s < SAMPLES && w->dim != TN_UNKNOWN; s++) {
                if (w->undefined[s])
                    continue;
                if (tn_dim_substitute(w->dim, size_at, &s) != w->values[s])
                    fail_msg("round %d: %s is not %" PRId64, (int)round,
                             tn_dim_text(unit_arena, w->dim), w->values[s]);
                compared++;
            }
    }
    assert_true(compared > ROUNDS * POOL * SAMPLES / 2);
}

static int check_claims(const witnessed *a, const witnessed *b)
{
    bool at_most = tn_dim_at_most(a->dim, b->dim), below = tn_dim_below(a->dim, b->dim);
    bool differs = tn_dim_differs(a->dim, b->dim), equal = tn_dim_equal(a->dim, b->dim);
    for (int s = 0; s < SAMPLES; s++) {
        int64_t x = a->values[s], y = b->values[s];
        bool is_false =
            (at_most && x > y) || (below && x >= y) || (differs && x == y) || (equal && x != y);
        if (is_false && !a->undefined[s] && !b->undefined[s])
            fail_msg("a false claim about %s and %s", tn_dim_text(unit_arena, a->dim),
                     tn_dim_text(unit_arena, b->dim));
    }
    return at_most;
}

static void comparisons_never_claim_anything_false(void **state)
{
    int claims = 0;
    for (uint64_t round = 0; round < ROUNDS; round++) {
        fill_pool(unit_model(""), round << 32);
        for (int i = 0; i < POOL * POOL; i++)
            claims += check_claims(&pool[i / POOL], &pool[i % POOL]);
    }
    assert_true(claims > ROUNDS * POOL * POOL / 10);
}

static tn_dim parsed(tn_model *model, const char *dim)
{
    tn_scanner s = tn_scanner_of(unit_arena, tn_format(unit_arena, "f32[%s]", dim));
    tn_desc type;
    assert_ok(tn_text_scan_type(model, &s, &type));
    return type.shape.dims[0];
}

static void printed_dims_parse_to_the_same_values(void **state)
{
    for (uint64_t round = 0; round < ROUNDS; round++) {
        tn_model *model = unit_model("");
        fill_pool(model, round << 32);
        for (const witnessed *w = pool; w < pool + POOL; w++) {
            if (w->dim == TN_UNKNOWN || tn_dim_below(w->dim, 0))
                continue;
            tn_dim dim = parsed(model, tn_dim_text(unit_arena, w->dim));
            for (int s = 0; s < SAMPLES && dim != TN_UNKNOWN; s++)
                if (!w->undefined[s])
                    assert_int_equal(tn_dim_substitute(dim, size_at, &s), w->values[s]);
        }
    }
}

static void equal_expressions_are_one_dim(void **state)
{
    static const char *const cases[][2] = {
        {"(a + b) * (a - b)", "a * a - b * b"},
        {"(6 * a * b) // (2 * b)", "3 * a"},
        {"a // 2 // 3", "a // 6"},
        {"(2 * a + 3) // 2", "a + 1"},
        {"(4 * a) % 2", "0"},
        {"min(a, a + 1, b)", "min(b, a)"},
        {"broadcast(a, 1, a)", "a"},
        {"max(a // 2, a)", "a"},
    };
    tn_model *model = unit_model("");
    for (int i = 0; i < TN_COUNT(cases); i++)
        assert_true(tn_dim_equal(parsed(model, cases[i][0]), parsed(model, cases[i][1])));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        arena_test(expressions_evaluate_as_integers_do),
        arena_test(comparisons_never_claim_anything_false),
        arena_test(printed_dims_parse_to_the_same_values),
        arena_test(equal_expressions_are_one_dim),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
