/* What the elementwise kinds mean, as formulas.
 *
 * A bool is 0 or 1. The formula of an integer is right modulo 2^bits, which sums and products keep;
 * any other function first wraps its operand, unless that is known to fit. */
#ifndef TN_VERIFY_PROOF_FUNCTIONS_H
#define TN_VERIFY_PROOF_FUNCTIONS_H

#include "verify/proof/algebra.h"

/* unary.c */

const tn_formula *tn_unary_formula(tn_algebra *a, const tn_unary_params *function, tn_dtype dtype,
                                   const tn_formula *x);
/* Whether it is defined everywhere, and never falls. */
bool tn_is_rising(const tn_unary_params *function);
const tn_formula *tn_exp_formula(tn_algebra *a, const tn_formula *x);
const tn_formula *tn_log_formula(tn_algebra *a, const tn_formula *x);

/* binary.c */

/* `dtype` is that of the first operand. */
const tn_formula *tn_binary_formula(tn_algebra *a, tn_kind kind, tn_dtype dtype,
                                    const tn_formula *x, const tn_formula *y);
/* x != 0 ? then : otherwise */
const tn_formula *tn_if_not_zero(tn_algebra *a, const tn_formula *x, const tn_formula *then,
                                 const tn_formula *otherwise);

/* extremes.c */

/* TN_MAXIMUM or TN_MINIMUM, of at least one real number. */
const tn_formula *tn_extreme_formula(tn_algebra *a, tn_kind kind, tn_dtype dtype,
                                     const tn_formula *const *xs, int count);
const tn_formula *tn_with_origin(tn_algebra *a, const tn_formula *x, tn_origin origin);

/* casts.c */

/* Both dtypes are among TN_REALS. */
const tn_formula *tn_cast_formula(tn_algebra *a, tn_dtype from, tn_dtype to, const tn_formula *x);
/* The integer that x stands for in that dtype; x itself in any other. */
const tn_formula *tn_wrapped(tn_algebra *a, tn_dtype dtype, const tn_formula *x);
/* For an x that is known to be a value of the dtype. */
const tn_formula *tn_as_value_of(tn_algebra *a, tn_dtype dtype, const tn_formula *x);
/* The same for an atom, which as a bool is a test. */
const tn_formula *tn_typed(tn_algebra *a, tn_dtype dtype, const tn_formula *atom);

#endif
