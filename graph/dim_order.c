/* Comparing dims, and the operations that choose one of several. */
#include "graph/dim.h"

enum { LARGEST_SET = 16, PROOF_DEPTH = 3 };

bool tn_dim_equal(tn_dim a, tn_dim b)
{
    return a == b && a != TN_UNKNOWN;
}

bool tn_dim_simpler(tn_dim a, tn_dim b)
{
    const tn_expr *x = tn_expr_of(a), *y = tn_expr_of(b);
    if (a == TN_UNKNOWN || b == TN_UNKNOWN)
        return a != TN_UNKNOWN;
    if (!x || !y)
        return y || (!x && a < b);
    if (!x->inner_symbol != !y->inner_symbol)
        return !x->inner_symbol;
    return x->weight != y->weight ? x->weight < y->weight : x->id < y->id;
}

static bool never_negative(tn_dim dim, int depth);

/* `dim` holds `term`, a choice, whose value is one of its operands. One operand settles the
 * matter if it bounds the term from below; otherwise all must. */
static bool never_negative_by_cases(tn_dim dim, tn_term term, int depth)
{
    const tn_expr *choice = tn_expr_of(term.operand);
    bool one_suffices = choice->form == (term.factor > 0 ? TN_FORM_MAX : TN_FORM_MIN);
    for (int i = 0; i < choice->count; i++) {
        tn_dim change = tn_dim_mul(term.factor, tn_dim_sub(choice->terms[i].operand, term.operand));
        if (never_negative(tn_dim_add(dim, change), depth - 1) == one_suffices)
            return one_suffices;
    }
    return !one_suffices;
}

/* `dim` holds `term`, a multiple of x // n, and x - n + 1 <= n * (x // n) <= x. */
static bool never_negative_by_bounds(tn_dim dim, tn_term term, int depth)
{
    tn_dim x = tn_expr_of(term.operand)->terms[0].operand,
           n = tn_expr_of(term.operand)->terms[1].operand;
    if (!tn_dim_is_number(n))
        return false;
    tn_dim rest = tn_dim_sub(dim, tn_dim_mul(term.factor, term.operand));
    tn_dim bound = tn_dim_mul(term.factor, term.factor > 0 ? tn_dim_sub(x, n - 1) : x);
    return never_negative(tn_dim_add(tn_dim_add(tn_dim_mul(n, rest), bound), n - 1), depth - 1);
}

static bool never_negative(tn_dim dim, int depth)
{
    tn_range range = tn_dim_range(dim);
    const tn_expr *sum = tn_expr_of(dim);
    if (range.low >= 0 || range.high < 0 || !sum || sum->form != TN_FORM_SUM || depth == 0)
        return range.low >= 0;

    for (int i = 0; i < sum->count; i++) {
        const tn_expr *part = tn_expr_of(sum->terms[i].operand);
        if (tn_is_choice(part) && never_negative_by_cases(dim, sum->terms[i], depth))
            return true;
        if (part->form == TN_FORM_QUOTIENT && never_negative_by_bounds(dim, sum->terms[i], depth))
            return true;
    }
    return false;
}

/* A number, a symbol, or a broadcast of symbols. Only their ranges can put one below another, so
 * no proof is tried; a broadcast would try one for every pair in its set. */
static bool is_plain(tn_dim dim)
{
    const tn_expr *expr = tn_expr_of(dim);
    if (!expr || expr->form == TN_FORM_SYMBOL)
        return dim != TN_UNKNOWN;
    return expr->form == TN_FORM_BROADCAST && expr->weight == expr->count + 1;
}

bool tn_dim_at_most(tn_dim a, tn_dim b)
{
    if (a == TN_UNKNOWN || b == TN_UNKNOWN)
        return false;
    if (tn_dim_is_number(a) && tn_dim_is_number(b))
        return a <= b;
    if (tn_dim_range(a).high <= tn_dim_range(b).low)
        return true;
    return never_negative(tn_dim_sub(b, a), PROOF_DEPTH);
}

bool tn_dim_below(tn_dim a, tn_dim b)
{
    if (is_plain(a) && is_plain(b))
        return tn_dim_range(a).high < tn_dim_range(b).low;
    return tn_dim_at_most(tn_dim_add(a, 1), b) || tn_dim_at_most(a, tn_dim_sub(b, 1));
}

bool tn_dim_differs(tn_dim a, tn_dim b)
{
    if (tn_dim_is_number(a) && tn_dim_is_number(b))
        return a != b;
    return a != b && (tn_dim_below(a, b) || tn_dim_below(b, a));
}

/* Whether `b` adds nothing to a set that holds `a`. */
static bool covers(tn_form form, tn_dim a, tn_dim b)
{
    if (form == TN_FORM_BROADCAST)
        return a == b || b == 1 || tn_dim_differs(a, 1);
    return form == TN_FORM_MIN ? tn_dim_at_most(a, b) : tn_dim_at_most(b, a);
}

typedef struct set {
    int count;
    tn_term members[2 * LARGEST_SET];
} set;

static void add_member(set *s, tn_form form, tn_dim dim)
{
    const tn_expr *expr = tn_expr_of(dim);
    if (expr && expr->form == form) {
        for (int i = 0; i < expr->count; i++)
            add_member(s, form, expr->terms[i].operand);
        return;
    }
    for (int i = 0; i < s->count; i++)
        if (covers(form, s->members[i].operand, dim))
            return;

    int kept = 0;
    for (int i = 0; i < s->count; i++)
        if (!covers(form, dim, s->members[i].operand))
            s->members[kept++] = s->members[i];
    s->count = kept + 1;
    for (; kept > 0 && tn_dim_simpler(dim, s->members[kept - 1].operand); kept--)
        s->members[kept] = s->members[kept - 1];
    s->members[kept] = (tn_term){1, dim};
}

static tn_dim choose(tn_form form, tn_dim a, tn_dim b)
{
    if (covers(form, a, b))
        return a;
    if (covers(form, b, a))
        return b;
    if (a == TN_UNKNOWN || b == TN_UNKNOWN)
        return TN_UNKNOWN;

    set s = {0};
    add_member(&s, form, a);
    add_member(&s, form, b);
    if (s.count > LARGEST_SET)
        return TN_UNKNOWN;
    return s.count == 1 ? s.members[0].operand : tn_intern(form, 0, s.members, s.count);
}

tn_dim tn_dim_min(tn_dim a, tn_dim b)
{
    return choose(TN_FORM_MIN, a, b);
}

tn_dim tn_dim_max(tn_dim a, tn_dim b)
{
    return choose(TN_FORM_MAX, a, b);
}

tn_dim tn_dim_broadcast(tn_dim a, tn_dim b)
{
    return tn_dim_simpler(b, a) ? choose(TN_FORM_BROADCAST, b, a) : choose(TN_FORM_BROADCAST, a, b);
}
