/* Sums, products and quotients of dims, by way of polynomials. */
#include "graph/dim.h"

#include <stdlib.h>

enum { MOST_TERMS = 32, MOST_ATOMS = 16 };

/* Terms are sorted by their monomials. The constant is the term whose monomial is 1. */
typedef struct polynomial {
    bool lost; /* Too large, or overflowed. */
    int count;
    tn_term terms[MOST_TERMS];
} polynomial;

typedef struct monomial {
    int count;
    tn_term atoms[2 * MOST_ATOMS];
} monomial;

static tn_dim checked(bool overflowed, int64_t number)
{
    return overflowed || !tn_dim_is_number(number) ? TN_UNKNOWN : number;
}

static int order_of(tn_dim dim)
{
    const tn_expr *expr = tn_expr_of(dim);
    return expr ? expr->id : -1;
}

static bool has_form(tn_dim dim, tn_form form)
{
    const tn_expr *expr = tn_expr_of(dim);
    return expr && expr->form == form;
}

static monomial atoms_of(tn_dim dim)
{
    monomial m; /* An initialiser would clear all the room, which costs more than the rest. */
    m.count = dim != 1;
    m.atoms[0] = (tn_term){1, dim};
    if (has_form(dim, TN_FORM_PRODUCT)) {
        m.count = tn_expr_of(dim)->count;
        memcpy(m.atoms, tn_expr_of(dim)->terms, (size_t)m.count * sizeof *m.atoms);
    }
    return m;
}

static tn_dim monomial_dim(const monomial *m)
{
    if (m->count <= 1)
        return m->count ? m->atoms[0].operand : 1;
    return m->count > MOST_ATOMS ? TN_UNKNOWN : tn_intern(TN_FORM_PRODUCT, 0, m->atoms, m->count);
}

static tn_dim multiply_monomials(tn_dim a, tn_dim b)
{
    if (a == 1 || b == 1)
        return a == 1 ? b : a;
    monomial product = atoms_of(a), more = atoms_of(b);
    for (int i = 0; i < more.count; i++) {
        int at = product.count++;
        for (; at > 0 && order_of(product.atoms[at - 1].operand) > order_of(more.atoms[i].operand);
             at--)
            product.atoms[at] = product.atoms[at - 1];
        product.atoms[at] = more.atoms[i];
    }
    return monomial_dim(&product);
}

/* TN_UNKNOWN unless every atom of `b` is in `a`. */
static tn_dim divide_monomials(tn_dim a, tn_dim b)
{
    monomial dividend = atoms_of(a), divisor = atoms_of(b), quotient = {0};
    int matched = 0;
    for (int i = 0; i < dividend.count; i++) {
        if (matched < divisor.count && dividend.atoms[i].operand == divisor.atoms[matched].operand)
            matched++;
        else
            quotient.atoms[quotient.count++] = dividend.atoms[i];
    }
    return matched == divisor.count ? monomial_dim(&quotient) : TN_UNKNOWN;
}

/* Adds factor * scale * monomial. */
static void add_term(polynomial *p, int64_t factor, int64_t scale, tn_dim mono)
{
    p->lost |= __builtin_mul_overflow(factor, scale, &factor) || mono == TN_UNKNOWN;
    int at = 0;
    while (at < p->count && order_of(p->terms[at].operand) < order_of(mono))
        at++;
    if (at < p->count && p->terms[at].operand == mono) {
        p->lost |= __builtin_add_overflow(p->terms[at].factor, factor, &factor);
        memmove(&p->terms[at], &p->terms[at + 1], (size_t)(--p->count - at) * sizeof(tn_term));
    }
    p->lost |= p->count == MOST_TERMS || !tn_dim_is_number(factor) || factor == INT64_MIN;
    if (factor == 0 || p->lost)
        return;
    memmove(&p->terms[at + 1], &p->terms[at], (size_t)(p->count++ - at) * sizeof(tn_term));
    p->terms[at] = (tn_term){factor, mono};
}

static void add_multiple(polynomial *p, int64_t scale, tn_dim dim)
{
    if (tn_dim_is_number(dim)) {
        add_term(p, dim, scale, 1);
    } else if (has_form(dim, TN_FORM_SUM)) {
        const tn_expr *sum = tn_expr_of(dim);
        add_term(p, sum->constant, scale, 1);
        for (int i = 0; i < sum->count; i++)
            add_term(p, sum->terms[i].factor, scale, sum->terms[i].operand);
    } else {
        add_term(p, 1, scale, dim);
    }
}

static polynomial polynomial_of(tn_dim dim)
{
    polynomial p = {0};
    add_multiple(&p, 1, dim);
    return p;
}

static tn_dim polynomial_dim(const polynomial *p)
{
    int first = p->count > 0 && p->terms[0].operand == 1, count = p->count - first;
    int64_t constant = first ? p->terms[0].factor : 0;
    if (p->lost || count == 0)
        return p->lost ? TN_UNKNOWN : constant;
    if (count == 1 && constant == 0 && p->terms[0].factor == 1)
        return p->terms[0].operand;
    return tn_intern(TN_FORM_SUM, constant, p->terms + first, count);
}

static tn_dim add_scaled(tn_dim a, int64_t scale, tn_dim b)
{
    polynomial p = polynomial_of(a);
    add_multiple(&p, scale, b);
    return polynomial_dim(&p);
}

static bool are_numbers(tn_dim a, tn_dim b)
{
    return tn_dim_is_number(a) && tn_dim_is_number(b);
}

tn_dim tn_dim_add(tn_dim a, tn_dim b)
{
    int64_t sum;
    bool overflowed = __builtin_add_overflow(a, b, &sum);
    return are_numbers(a, b) ? checked(overflowed, sum) : add_scaled(a, 1, b);
}

tn_dim tn_dim_sub(tn_dim a, tn_dim b)
{
    int64_t difference;
    bool overflowed = __builtin_sub_overflow(a, b, &difference);
    return are_numbers(a, b) ? checked(overflowed, difference) : add_scaled(a, -1, b);
}

tn_dim tn_dim_mul(tn_dim a, tn_dim b)
{
    int64_t number;
    bool overflowed = __builtin_mul_overflow(a, b, &number);
    if (are_numbers(a, b) || a == 0 || b == 0)
        return checked(overflowed, number);
    if (a == 1 || b == 1)
        return a == 1 ? b : a;
    if (tn_dim_is_number(a) || tn_dim_is_number(b))
        return tn_dim_is_number(a) ? add_scaled(0, a, b) : add_scaled(0, b, a);

    polynomial p = polynomial_of(a), q = polynomial_of(b), product = {p.lost || q.lost};
    for (int i = 0; i < p.count; i++)
        for (int j = 0; j < q.count; j++)
            add_term(&product, p.terms[i].factor, q.terms[j].factor,
                     multiply_monomials(p.terms[i].operand, q.terms[j].operand));
    return polynomial_dim(&product);
}

tn_dim tn_dim_product(const tn_dim *dims, int count)
{
    tn_dim product = 1;
    for (int i = 0; i < count; i++) /* The executor asks for each tensor, and has only numbers. */
        product = (uint64_t)(product | dims[i]) < INT32_MAX ? product * dims[i]
                                                            : tn_dim_mul(product, dims[i]);
    return product;
}

static int64_t gcd(int64_t a, int64_t b)
{
    return b ? gcd(b, a % b) : llabs(a);
}

static tn_dim quotient_atom(tn_dim a, tn_dim b)
{
    if (a == TN_UNKNOWN || b == TN_UNKNOWN)
        return TN_UNKNOWN;
    if (tn_dim_at_most(0, a) && tn_dim_below(a, b))
        return 0;
    return tn_intern(TN_FORM_QUOTIENT, 0, (tn_term[]){{1, a}, {1, b}}, 2);
}

/* Every factor of `p` is in [0, divisor). */
static tn_dim divide_remainder(polynomial p, int64_t divisor)
{
    int64_t common = divisor;
    for (int i = 0; i < p.count; i++)
        common = p.terms[i].operand == 1 ? common : gcd(common, p.terms[i].factor);

    polynomial reduced = {p.lost};
    for (int i = 0; i < p.count; i++)
        add_term(&reduced, p.terms[i].factor / common, 1, p.terms[i].operand);
    tn_dim dividend = polynomial_dim(&reduced);
    divisor /= common;

    /* (x // m + rest) // n is (x + m * rest) // (m * n). */
    for (int i = 0; i < reduced.count; i++) {
        tn_dim mono = reduced.terms[i].operand;
        if (reduced.terms[i].factor != 1 || !has_form(mono, TN_FORM_QUOTIENT))
            continue;
        tn_dim x = tn_expr_of(mono)->terms[0].operand, m = tn_expr_of(mono)->terms[1].operand;
        if (tn_dim_is_number(m))
            return tn_dim_div(add_scaled(x, m, tn_dim_sub(dividend, mono)), tn_dim_mul(m, divisor));
    }
    return quotient_atom(dividend, divisor);
}

static bool leaves_negative_remainder(const polynomial *p, int64_t divisor)
{
    for (int i = 0; i < p->count; i++)
        if (p->terms[i].operand != 1 && p->terms[i].factor % divisor != 0)
            return p->terms[i].factor < 0;
    return false;
}

static tn_dim divide_by_number(tn_dim a, int64_t divisor)
{
    polynomial p = polynomial_of(a), whole = {p.lost}, remainder = {0};
    /* -x // n is -((x + n - 1) // n), so that the ways to round up all meet in one form. */
    if (leaves_negative_remainder(&p, divisor))
        return tn_dim_sub(0, tn_dim_div(tn_dim_sub(divisor - 1, a), divisor));
    for (int i = 0; i < p.count; i++) {
        int64_t factor = p.terms[i].factor, left = factor % divisor;
        add_term(&whole, tn_floor_div(factor, divisor), 1, p.terms[i].operand);
        add_term(&remainder, left < 0 ? left + divisor : left, 1, p.terms[i].operand);
    }
    return tn_dim_add(polynomial_dim(&whole), divide_remainder(remainder, divisor));
}

/* By degree, then atom by atom: an order that multiplication keeps. */
static bool monomial_below(tn_dim a, tn_dim b)
{
    monomial x = atoms_of(a), y = atoms_of(b);
    if (x.count != y.count)
        return x.count < y.count;
    for (int i = x.count - 1; i >= 0; i--)
        if (x.atoms[i].operand != y.atoms[i].operand)
            return order_of(x.atoms[i].operand) < order_of(y.atoms[i].operand);
    return false;
}

static tn_term leading_term(const polynomial *p)
{
    tn_term lead = p->terms[0];
    for (int i = 1; i < p->count; i++)
        if (monomial_below(lead.operand, p->terms[i].operand))
            lead = p->terms[i];
    return lead;
}

/* Long division; TN_UNKNOWN if something remains. */
static tn_dim divide_exactly(tn_dim a, const polynomial *divisor)
{
    polynomial rest = polynomial_of(a), quotient = {0};
    tn_term lead = leading_term(divisor);
    if (lead.factor == 0)
        return TN_UNKNOWN;
    while (rest.count > 0 && !rest.lost && !quotient.lost) {
        tn_term top = leading_term(&rest);
        tn_term step = {top.factor / lead.factor, divide_monomials(top.operand, lead.operand)};
        if (step.operand == TN_UNKNOWN || top.factor % lead.factor != 0)
            return TN_UNKNOWN;
        add_term(&quotient, step.factor, 1, step.operand);
        for (int i = 0; i < divisor->count; i++)
            add_term(&rest, -step.factor, divisor->terms[i].factor,
                     multiply_monomials(step.operand, divisor->terms[i].operand));
    }
    return rest.lost ? TN_UNKNOWN : polynomial_dim(&quotient);
}

/* Cancels an atom that both have throughout, if there is one. */
static tn_dim divide_inexactly(tn_dim a, tn_dim b)
{
    polynomial divisor = polynomial_of(b);
    monomial candidates = atoms_of(divisor.terms[0].operand);
    for (int i = 0; i < candidates.count; i++) {
        polynomial atom = polynomial_of(candidates.atoms[i].operand);
        tn_dim dividend = divide_exactly(a, &atom), rest = divide_exactly(b, &atom);
        if (dividend != TN_UNKNOWN && rest != TN_UNKNOWN)
            return tn_dim_div(dividend, rest);
    }
    return quotient_atom(a, b);
}

static tn_dim divide_by_expression(tn_dim a, tn_dim b)
{
    polynomial divisor = polynomial_of(b);
    int64_t content = 0;
    for (int i = 0; i < divisor.count; i++)
        content = gcd(content, divisor.terms[i].factor);
    if (divisor.lost || content == 0)
        return TN_UNKNOWN;
    for (int i = 0; i < divisor.count; i++)
        divisor.terms[i].factor /= content;

    tn_dim exact = divide_exactly(a, &divisor);
    return exact == TN_UNKNOWN ? divide_inexactly(a, b) : tn_dim_div(exact, content);
}

tn_dim tn_dim_div(tn_dim a, tn_dim b)
{
    if (a == TN_UNKNOWN || b == TN_UNKNOWN || b == 0)
        return TN_UNKNOWN;
    if (b == 1 || b == -1)
        return tn_dim_mul(a, b);
    if (are_numbers(a, b))
        return tn_floor_div(a, b);
    if (!tn_dim_is_number(b))
        return divide_by_expression(a, b);
    return b > 0 ? divide_by_number(a, b) : tn_dim_div(tn_dim_sub(0, a), tn_dim_sub(0, b));
}

tn_dim tn_dim_mod(tn_dim a, tn_dim b)
{
    return b == 0 ? TN_UNKNOWN : tn_dim_sub(a, tn_dim_mul(b, tn_dim_div(a, b)));
}

tn_dim tn_dim_ceil_div(tn_dim a, tn_dim b)
{
    if (tn_dim_is_number(b) && b > 0 && !tn_dim_is_number(a))
        return tn_dim_div(tn_dim_add(a, b - 1), b);
    return tn_dim_sub(0, tn_dim_div(tn_dim_sub(0, a), b));
}

tn_dim tn_dim_substitute(tn_dim dim, tn_dim (*replace)(void *, tn_dim), void *context)
{
    static tn_dim (*const combine[])(tn_dim, tn_dim) = {
        [TN_FORM_SUM] = tn_dim_add,      [TN_FORM_PRODUCT] = tn_dim_mul,
        [TN_FORM_QUOTIENT] = tn_dim_div, [TN_FORM_MIN] = tn_dim_min,
        [TN_FORM_MAX] = tn_dim_max,      [TN_FORM_BROADCAST] = tn_dim_broadcast,
    };
    const tn_expr *expr = tn_expr_of(dim);
    if (!expr)
        return dim;
    for (int i = 0; i < expr->count; i++) {
        tn_dim part = tn_dim_substitute(expr->terms[i].operand, replace, context);
        part = tn_dim_mul(expr->terms[i].factor, part);
        dim = i == 0 ? tn_dim_add(expr->constant, part) : combine[expr->form](dim, part);
    }
    return tn_expr_of(dim) ? replace(context, dim) : dim;
}
