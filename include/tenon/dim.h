/* Symbolic sizes: integer expressions over the dims of a model's inputs. */
#ifndef TENON_DIM_H
#define TENON_DIM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <tenon/status.h>

/* A number stands for itself, so a concrete shape is a plain array. One far-off range of values
 * stands for expressions, which are interned in a canonical form: equal dims compare equal with
 * ==. Any other operator needs tn_dim_is_number first. */
typedef int64_t tn_dim;

/* The start of that range: a dim of which nothing is known. Arithmetic on it gives it again, as
 * do overflow and division by zero. Two of them are not known to be equal. */
#define TN_UNKNOWN ((tn_dim)-0x5a2f000000000000)

#define TN_UNKNOWN_RANK (-2)
#define TN_MAX_RANK 32

/* It borrows its dims. */
typedef struct tn_shape {
    int rank; /* Or TN_UNKNOWN_RANK. */
    const tn_dim *dims;
} tn_shape;

static inline bool tn_dim_is_number(tn_dim dim)
{
    return ((uint64_t)dim ^ (uint64_t)TN_UNKNOWN) >> 48 != 0;
}

/* The dims from `first` up to `end`. */
static inline tn_shape tn_shape_part(tn_shape shape, int first, int end)
{
    tn_shape part = {end - first, end > first ? shape.dims + first : NULL};
    return part;
}

/* For shape functions and rules, since these may allocate. Operands come from one model, and
 * results live as long as it does. */
TN_API tn_dim tn_dim_add(tn_dim a, tn_dim b);
TN_API tn_dim tn_dim_sub(tn_dim a, tn_dim b);
TN_API tn_dim tn_dim_mul(tn_dim a, tn_dim b);
/* Division and remainder round down, as Python's do. */
TN_API tn_dim tn_dim_div(tn_dim a, tn_dim b);
TN_API tn_dim tn_dim_mod(tn_dim a, tn_dim b);
TN_API tn_dim tn_dim_ceil_div(tn_dim a, tn_dim b);
TN_API tn_dim tn_dim_min(tn_dim a, tn_dim b);
TN_API tn_dim tn_dim_max(tn_dim a, tn_dim b);
/* Whichever is not 1. */
TN_API tn_dim tn_dim_broadcast(tn_dim a, tn_dim b);
TN_API tn_dim tn_dim_product(const tn_dim *dims, int count);
/* The product of the dims from `first` up to `end`. */
TN_API tn_dim tn_shape_span(tn_shape shape, int first, int end);

/* These are true only if the claim holds for all sizes of the symbols, zero included. */
TN_API bool tn_dim_equal(tn_dim a, tn_dim b);
TN_API bool tn_dim_at_most(tn_dim a, tn_dim b);
TN_API bool tn_dim_below(tn_dim a, tn_dim b);
TN_API bool tn_dim_differs(tn_dim a, tn_dim b);
TN_API bool tn_shape_equal(tn_shape a, tn_shape b);
TN_API bool tn_shape_differs(tn_shape a, tn_shape b);

/* Whether the rank and every dim are numbers. */
TN_API bool tn_shape_is_concrete(tn_shape shape);

#endif
