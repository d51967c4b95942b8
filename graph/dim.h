/* The expressions behind symbolic dims.
 *
 * The canonical form is a polynomial: a constant plus multiples of monomials, each a product of
 * atoms. An atom is a symbol, a quotient, or a min, max or broadcast of a set. */
#ifndef TN_GRAPH_DIM_H
#define TN_GRAPH_DIM_H

#include <tenon/graph.h>

#include "base/map.h"
#include "base/text.h"

/* No size is assumed larger. */
#define TN_LARGEST_SIZE ((int64_t)1 << 40)

/* A symbol that the user put where the file had this number. */
typedef struct tn_dynamic_dim {
    tn_dim symbol;
    int64_t size;
} tn_dynamic_dim;

typedef struct tn_dim_table {
    tn_arena *arena;
    tn_map interned, by_name, by_identifier, by_chooser, by_place;
    int count;
    TN_VEC(tn_dynamic_dim) made_dynamic;
    tn_map stated; /* From a symbol to the dim that the user said it is, which may be itself. */
} tn_dim_table;

typedef enum tn_form {
    TN_FORM_SYMBOL,
    TN_FORM_SUM,
    TN_FORM_PRODUCT,
    TN_FORM_QUOTIENT,
    TN_FORM_MIN,
    TN_FORM_MAX,
    TN_FORM_BROADCAST,
} tn_form;

typedef enum tn_symbol_origin {
    TN_NAMED,          /* An input dim that the file or the user named. */
    TN_ANONYMOUS,      /* One that tenon named. */
    TN_DATA_DEPENDENT, /* Chosen by a kernel. */
    TN_READ_FROM_DATA, /* Given by the elements of an operand, which only a run knows. */
    TN_LOST,           /* Inference could not tell. */
} tn_symbol_origin;

/* Bounds; the extremes of int64_t stand for none. */
typedef struct tn_range {
    int64_t low, high;
} tn_range;

typedef struct tn_term {
    int64_t factor; /* 1, except in a sum. */
    tn_dim operand;
} tn_term;

typedef struct tn_expr {
    tn_dim_table *table;
    tn_form form;
    int id;     /* Counts up as expressions are made, and orders operands. */
    int weight; /* The size of the tree; one too heavy is TN_UNKNOWN instead. */
    tn_range range;
    const struct tn_expr *inner_symbol; /* A part that is no input's dim, a lost one if any. */

    int count;
    const tn_term *terms;
    int64_t constant; /* Of a sum. */

    tn_symbol_origin origin;
    const char *name, *identifier; /* As in the file, and as in Python. */
    const tn_node *node;           /* Where a lost or data-dependent size arose. */
    tn_dim namesake; /* The symbol of the file's name for this one, if it shares that; else 0. */
} tn_expr;

/* NULL for a number or TN_UNKNOWN. */
static inline const tn_expr *tn_expr_of(tn_dim dim)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the low 48 bits are the address. */
    return tn_dim_is_number(dim) ? NULL : (const tn_expr *)((uint64_t)dim - (uint64_t)TN_UNKNOWN);
}

static inline tn_dim tn_dim_for(const tn_expr *expr)
{
    return (tn_dim)((uint64_t)TN_UNKNOWN + (uintptr_t)expr);
}

/* A number from outside as a dim. One in the expressions' range moves just below it, where it is
 * as far from any valid size or index as it was. */
static inline tn_dim tn_dim_of(int64_t number)
{
    return tn_dim_is_number(number) ? number : TN_UNKNOWN - 1;
}

/* The same name gives the same symbol. */
tn_dim tn_dim_named(tn_dim_table *table, const char *name);
/* Whether exporters write that name for any dim that they do not know, as they do "None". */
bool tn_is_placeholder(const char *name);
/* A new symbol that files are told of, under a name that resembles `hint`. */
tn_dim tn_dim_own(tn_dim_table *table, const char *hint);
/* The symbol for one of several dims that share a name; the same each time. */
tn_dim tn_dim_namesake(tn_dim named, const char *input, int axis);
/* A new symbol, whose identifier resembles `hint`. */
tn_dim tn_dim_fresh(tn_dim_table *table, tn_symbol_origin origin, const char *hint,
                    const tn_node *node);
/* The size of that ordinal among those that the node's kernel chooses; the same each time. */
tn_dim tn_dim_chosen(tn_dim_table *table, const char *hint, const tn_node *node, int ordinal);
static inline bool tn_is_choice(const tn_expr *expr)
{
    return expr && (expr->form == TN_FORM_MIN || expr->form == TN_FORM_MAX ||
                    expr->form == TN_FORM_BROADCAST);
}

tn_range tn_dim_range(tn_dim dim);
/* Of a sum, a product and so on of two dims with those ranges. */
tn_range tn_combine_ranges(tn_form form, tn_range a, tn_range b);
/* Of an expression that is no symbol, given those of its operands. */
tn_range tn_range_from_parts(const tn_expr *expr, tn_range (*range_of)(const void *, tn_dim),
                             const void *context);
/* A strict order, in which numbers come first and simple expressions before complex ones. */
bool tn_dim_simpler(tn_dim a, tn_dim b);

bool tn_dim_mentions(tn_dim dim, tn_dim symbol);
/* Rebuilds a dim from the inside out, putting `replace(part)` for each expression in it. */
tn_dim tn_dim_substitute(tn_dim dim, tn_dim (*replace)(void *context, tn_dim part), void *context);
/* With one symbol for all dims to which the file gives one name. */
tn_dim tn_dim_as_named(tn_dim dim);

/* A shape from a file or a caller, in which -1 is unknown, and anything less an unknown rank. */
tn_shape tn_shape_from_sizes(tn_arena *arena, int rank, const int64_t *sizes);
/* With every dim unknown. */
tn_shape tn_shape_of_rank(tn_arena *arena, int rank);
/* Unlike tn_shape_equal, this takes what is unknown in both to be the same. */
bool tn_shape_same(tn_shape a, tn_shape b);
/* What holds of a tensor that may have either shape. */
tn_shape tn_shape_join(tn_arena *arena, tn_shape a, tn_shape b);
/* What two shapes of one tensor say together. Where both know a dim, `a` is taken. */
tn_shape tn_shape_meet(tn_arena *arena, tn_shape a, tn_shape b);

void tn_text_dim(tn_text *text, tn_dim dim);
/* "[n,3]", or "[*]" for an unknown rank. */
void tn_text_shape(tn_text *text, tn_shape shape);
/* For messages. */
const char *tn_dim_text(tn_arena *arena, tn_dim dim);
/* The node at which inference lost a size that is part of `dim`, or NULL. */
const tn_node *tn_dim_lost_at(tn_dim dim);
const char *tn_type_text(tn_arena *arena, tn_dtype dtype, tn_shape shape);

/* For the files that implement the algebra: the one expression of this form, made if need be. */
tn_dim tn_intern(tn_form form, int64_t constant, const tn_term *terms, int count);

#endif
