/* When floats may be regrouped. Every rule that merges constants asks here. */
#ifndef TN_PASSES_LIBRARY_REGROUPING_H
#define TN_PASSES_LIBRARY_REGROUPING_H

#include "passes/library/library.h"

/* Regrouping with a larger factor could make or hide an overflow. */
#define TN_LARGEST_REGROUPED 0x1p20

/* The reason that a rule gives. */
#define TN_REGROUPS_UNSAFELY "regrouping would change what overflows or is rounded away"

/* How many times larger regrouping may make a rounding error. */
double tn_most_error_growth(tn_dtype dtype);

/* (x + shift) * s + later -> x * s + (moved + later), where moved = shift * s. */
typedef struct tn_moved_shift {
    double shift, moved, later;
    bool x_is_rounded;
} tn_moved_shift;

/* Where x is near -shift, the left side is exact and gives `later`, while the right side is off by
 * the last bit of `moved`. So a shift moves only if it is within the allowed growth of 1, before
 * and after, and of `later`. If there is no `later`, x must have such an error already. */
bool tn_may_move_shift(tn_dtype dtype, tn_moved_shift move);

/* Why the result's last bit may not change, or NULL: it is soon rounded or compared, as an index or
 * a size is, which would make a whole step of it. */
const char *tn_find_step(const tn_node *node);
/* The same for merged constants, which may also lose an exact 0 or 1. So the edge of a function's
 * domain counts too, as in sqrt(1 - x / 255), and a large shift. */
const char *tn_find_magnifier(const tn_node *node);
/* Declines with the obstacle, if there is one. */
bool tn_allows(tn_rewrite *rw, const char *obstacle);

/* Whether the value comes from a product, a normalisation or a scale that rounds. */
bool tn_is_rounded(const tn_value *value);
/* Whether multiplying by it rounds nothing. */
bool tn_is_power_of_two(double factor);

/* The least magnitude that is not 0, or 0 if all are, and the largest. A NaN counts as infinite. */
typedef struct tn_magnitudes {
    double least, largest;
} tn_magnitudes;

/* NULL stands for zeros. */
tn_magnitudes tn_magnitudes_of(const double *elements, int64_t count);
tn_magnitudes tn_magnitudes_in(tn_rewrite *rw, const tn_tensor *tensor);

#endif
