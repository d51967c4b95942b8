/* Formulas over the real numbers, in a normal form: two that are the same are equal.
 *
 * A formula is a polynomial in atoms, or a decision tree with polynomials for leaves. An atom is
 * whatever is not spelled out further, and each exists once. */
#ifndef TN_VERIFY_PROOF_ALGEBRA_H
#define TN_VERIFY_PROOF_ALGEBRA_H

#include "graph/params/elementwise.h"
#include "verify/proof/ball.h"

typedef struct tn_atom tn_atom;
typedef struct tn_formula tn_formula;

typedef enum tn_atom_form {
    TN_ATOM_VARIABLE,   /* Equals nothing else. */
    TN_ATOM_INFINITY,   /* A positive number, for all that is known. */
    TN_ATOM_MONOMIAL,   /* The key has its factors, by ascending id. */
    TN_ATOM_BRACKET,    /* Its operand, not to be multiplied out. */
    TN_ATOM_EXP,        /* Of its operand. */
    TN_ATOM_LOG,        /* Likewise. */
    TN_ATOM_FUNCTION,   /* Of its operands; the key, which starts with a kind, says which. */
    TN_ATOM_TENSOR,     /* Likewise, where the operands are all the elements of tensors. */
    TN_ATOM_SUM,        /* Of the atom with the id in its key, along the axes that follow there. */
    TN_ATOM_BREAKPOINT, /* Where the atom in its key has the value of its operand. */
    /* Conditions on the atom in the key. Any other atom is the condition that it is defined. */
    TN_ATOM_NOT_ZERO,
    TN_ATOM_NOT_NEGATIVE,
} tn_atom_form;

typedef enum tn_sign { TN_ANY_SIGN, TN_NOT_NEGATIVE, TN_POSITIVE } tn_sign;

struct tn_atom {
    tn_atom_form form;
    int key_size, count;
    const void *key;
    const tn_formula *const *operands;
    tn_sign sign;
    tn_dtype fits;    /* As in a formula. It is noted once the atom is made. */
    tn_axis_set axes; /* Along which it varies, counted from the last. */
    int id;
};

typedef struct tn_factor {
    const tn_atom *atom;
    double power;
} tn_factor;

typedef struct tn_factors {
    const tn_factor *at;
    int count;
} tn_factors;

typedef struct tn_summand {
    const tn_atom *monomial; /* Or a lone atom. */
    tn_ball coefficient;
} tn_summand;

/* The call that gave a formula, where its normal form does not show that. */
typedef struct tn_origin {
    tn_unary_params function; /* Or a maximum or a minimum, whose last operand may be a number. */
    tn_dtype dtype;
    int count;
    const tn_formula *const *operands;
} tn_origin;

struct tn_formula {
    int count;     /* Of summands, or of leaves. */
    tn_dtype fits; /* If not TN_UNTYPED, it is known to be a value of that dtype. */
    const tn_origin *origin;
    const tn_atom *breakpoint; /* NULL in a polynomial. */
    union {
        struct {
            const tn_summand *summands; /* By ascending id, so the constant comes first. */
            const tn_atom *domain;      /* NULL, or the product of the conditions that it needs. */
        };
        struct {
            const tn_formula *above, *below;
        };
    };
    bool is_inclusive; /* The breakpoint itself counts as above. */
};

typedef struct tn_algebra {
    tn_arena *arena;
    tn_precision precision; /* Of the node at hand. */
    bool may_absorb;        /* Within tn_gap. */
    int64_t budget;         /* Once it is negative, all results are meaningless. */
    int atom_count;
    tn_map atoms;
    TN_VEC(tn_summand) summands; /* Stacks of work in progress. */
    TN_VEC(tn_factor) factors;
} tn_algebra;

extern const tn_atom tn_unit_monomial;
extern const tn_formula tn_zero, tn_one;

/* Whether the budget has that much left. */
static inline bool tn_spend(tn_algebra *a, int64_t amount)
{
    a->budget -= tn_min(amount, INT32_MAX);
    return a->budget >= 0;
}

static inline const tn_atom *tn_atom_in_key(const tn_atom *atom)
{
    return *(const tn_atom *const *)atom->key;
}

static inline bool tn_is_zero(const tn_formula *x)
{
    return x->count == 0 && !x->domain;
}

static inline bool tn_is_number(const tn_formula *x)
{
    return !x->breakpoint && !x->domain &&
           (x->count == 0 || (x->count == 1 && x->summands->monomial == &tn_unit_monomial));
}

/* Of a polynomial. */
static inline tn_ball tn_constant_term(const tn_formula *x)
{
    return x->count && x->summands->monomial == &tn_unit_monomial ? x->summands->coefficient
                                                                  : (tn_ball){0};
}

/* atoms.c */

/* The one atom like this, up to rounding. Its key and its list of operands are copied. */
const tn_atom *tn_atom_like(tn_algebra *a, tn_atom sketch);
const tn_atom *tn_new_variable(tn_algebra *a, tn_axis_set axes);
/* Whether two formulas are the same, up to rounding. */
bool tn_same_formula(const tn_formula *x, const tn_formula *y);
tn_axis_set tn_axes_of(const tn_formula *x);
/* Sorts by all but coefficients, which gives the operands of a commutative function one order. */
void tn_sort_formulas(const tn_formula **formulas, int count);

/* `room` serves for a lone atom. */
tn_factors tn_factors_of(const tn_atom *monomial, tn_factor *room);
/* Of the factors on the stack from `first` on, which it pops. */
const tn_atom *tn_pop_monomial(tn_algebra *a, int first);
const tn_atom *tn_monomial_product(tn_algebra *a, const tn_atom *x, const tn_atom *y);
/* Domains may be NULL. */
const tn_atom *tn_both_domains(tn_algebra *a, const tn_atom *x, const tn_atom *y);

/* polynomials.c: these take no trees. */

const tn_formula *tn_monomial_times(tn_algebra *a, const tn_atom *monomial, tn_ball coefficient);
const tn_formula *tn_atom_formula(tn_algebra *a, const tn_atom *atom);
const tn_formula *tn_ball_formula(tn_algebra *a, tn_ball number);
/* A number that a definition or an attribute has, and that the dtype may have to round. */
const tn_formula *tn_literal(tn_algebra *a, double number);
/* Stands in for a result that cannot be written down. Nothing else will equal it. */
const tn_formula *tn_unknown(tn_algebra *a);
/* Pushes the summands of x * y. */
void tn_push_product(tn_algebra *a, const tn_formula *x, const tn_formula *y);
/* The sum of the summands on the stack from `first` on, which it pops. */
const tn_formula *tn_pop_polynomial(tn_algebra *a, int first, const tn_atom *domain);
/* Splits x, which is no number and has no domain, into `scale` times an atom or a monomial. */
const tn_atom *tn_split_scale(tn_algebra *a, const tn_formula *x, bool keeps_sign, tn_ball *scale);
/* x must have no domain. */
const tn_formula *tn_polynomial_power(tn_algebra *a, const tn_formula *x, double exponent);
/* As far as its form shows. */
tn_sign tn_sign_of(const tn_formula *x);
/* What to divide by, so that multiples of a formula become the same. */
tn_ball tn_leading_coefficient(const tn_algebra *a, const tn_formula *x);

/* trees.c */

/* Gets polynomials without domains; `y` is NULL if there is one operand. */
typedef const tn_formula *tn_leaf_function(tn_algebra *a, const tn_formula *x, const tn_formula *y,
                                           const void *context);
/* Applies the function between the breakpoints of x and y. */
const tn_formula *tn_between_breakpoints(tn_algebra *a, tn_leaf_function *function,
                                         const tn_formula *x, const tn_formula *y,
                                         const void *context);
/* One side of a tree's test; all of x if it does not depend on that. */
const tn_formula *tn_cofactor(const tn_formula *x, const tn_formula *test, bool is_above);
/* Which has the test that comes first; NULL if neither is a tree. */
const tn_formula *tn_first_test(const tn_formula *x, const tn_formula *y);
/* x > 0 ? above : below */
const tn_formula *tn_if_positive(tn_algebra *a, const tn_formula *x, const tn_formula *above,
                                 const tn_formula *below);
const tn_formula *tn_restricted(tn_algebra *a, const tn_formula *x, const tn_atom *domain);
bool tn_has_domain(const tn_formula *x);

/* arithmetic.c */

const tn_formula *tn_plus(tn_algebra *a, const tn_formula *x, const tn_formula *y);
const tn_formula *tn_minus(tn_algebra *a, const tn_formula *x, const tn_formula *y);
/* x - y, only to find where the two meet. So a small scalar may be lost in it. */
const tn_formula *tn_gap(tn_algebra *a, const tn_formula *x, const tn_formula *y);
const tn_formula *tn_negated(tn_algebra *a, const tn_formula *x);
const tn_formula *tn_times(tn_algebra *a, const tn_formula *x, const tn_formula *y);
const tn_formula *tn_over(tn_algebra *a, const tn_formula *x, const tn_formula *y);
const tn_formula *tn_power(tn_algebra *a, const tn_formula *x, double exponent);
/* The sum of xs[i] * ys[i]; without `ys`, that of xs[i]. */
const tn_formula *tn_dot_product(tn_algebra *a, const tn_formula *const *xs,
                                 const tn_formula *const *ys, int64_t count);
/* x itself if it is a polynomial, else one in an atom that stands for the tree. */
const tn_formula *tn_as_polynomial(tn_algebra *a, const tn_formula *x);
/* Divides all by the leading coefficient of the first that is no number, and returns that. */
const tn_formula *tn_take_out_scale(tn_algebra *a, const tn_formula **xs, int64_t count);
/* Subtracts the constant term, if all their leaves have the same, and returns that. */
const tn_formula *tn_take_out_shift(tn_algebra *a, const tn_formula **xs, int64_t count);
/* An atom, which is undefined where an operand is, and perhaps elsewhere unless it `is_total`. */
const tn_formula *tn_uninterpreted(tn_algebra *a, tn_atom sketch, bool is_total);

/* equality.c */

/* Whether `after` is defined and equal to `before` wherever that is defined. */
bool tn_refines(tn_algebra *a, const tn_formula *before, const tn_formula *after);

#endif
