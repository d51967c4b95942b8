/* What a node does, whatever its format: the traits of its kind, and its decoded parameters. */
#ifndef TENON_PARAM_H
#define TENON_PARAM_H

#include <tenon/graph.h>

typedef enum tn_trait {
    TN_TRAIT_COMMUTATIVE = 1 << 0, /* f(a, b) = f(b, a) */
    TN_TRAIT_ASSOCIATIVE = 1 << 1, /* f(f(a, b), c) = f(a, f(b, c)), up to rounding */
    TN_TRAIT_IDEMPOTENT = 1 << 2,  /* f(f(x)) = f(x), or with two operands f(x, x) = x */
    TN_TRAIT_ELEMENTWISE = 1 << 3, /* y[i] = f(a[i], b[i], ...), after broadcasting */
    TN_TRAIT_RISING = 1 << 4,      /* x <= y gives f(x) <= f(y) over all the reals */
    TN_TRAIT_STEPPED = 1 << 5,     /* A last bit of an operand may change the result by a step */
    TN_TRAIT_MOVES =
        1 << 6, /* y[i] = x[j]: it copies from the first operand, or a Concat's parts */
    TN_TRAIT_LINEAR_IN_FIRST = 1 << 7,  /* f(a * x + y, w) = a * f(x, w) + f(y, w) for a real a */
    TN_TRAIT_LINEAR_IN_SECOND = 1 << 8, /* f(x, a * v + w) = a * f(x, v) + f(x, w) */
    TN_TRAIT_PURE = 1 << 9, /* It has no effects, and equal operands give equal results */
} tn_trait;

TN_API bool tn_has_trait(const tn_node *node, tn_trait trait);

/* As rules spell it, such as "ReduceMean". It lasts for the next several calls. */
TN_API const char *tn_kind_name(tn_kind kind);
/* Whatever the case and the underscores. TN_OPAQUE if there is none. */
TN_API tn_kind tn_kind_named(const char *name);

typedef enum tn_datum_type {
    TN_NOTHING,
    TN_INTEGER, /* Also a bool, and a dim that is an expression. */
    TN_NUMBER,
    TN_LIST,
    TN_WORD, /* Also a dtype, by its name. */
    TN_VALUE,
} tn_datum_type;

/* A parameter, or anything else that a rule computes with. It borrows what it points to. */
typedef struct tn_datum {
    tn_datum_type type;
    union {
        tn_dim integer;
        double number;
        tn_shape list; /* Its length is the `rank`. */
        const char *word;
        tn_value *value;
    };
} tn_datum;

TN_API tn_datum tn_integer(tn_dim integer);
TN_API tn_datum tn_number(double number);
TN_API tn_datum tn_integers(const tn_dim *integers, int count);
TN_API tn_datum tn_keyword(const char *word);
TN_API tn_datum tn_datum_of(tn_value *value); /* TN_NOTHING for NULL. */

typedef struct tn_argument {
    const char *name;
    tn_datum datum;
} tn_argument;

/* The limit on a window's size, stride, dilation and padding. */
#define TN_LARGEST_WINDOW (1 << 24)
/* Among the `ends` of a Slice. */
#define TN_TO_THE_END INT64_MAX

/* Axes count from 0. TN_NOTHING, whose integer is 0 and whose list is empty, if the node is NULL,
 * its kind has no such parameter, or inference could not work it out. This may allocate, so it is
 * for passes. */
TN_API tn_datum tn_param(const tn_node *node, const char *name);
TN_API bool tn_param_is(const tn_node *node, const char *name, const char *word);
/* The names of a kind's parameters; NULL past the last. */
TN_API const char *tn_param_name(tn_kind kind, int index);

/* The operands that are data: without those that only spell a parameter, such as axes. */
TN_API int tn_data_count(const tn_node *node);
TN_API tn_value *tn_data_input(const tn_node *node, int index);

#endif
