/* How far apart two tensors are. */
#ifndef TN_VERIFY_COMPARE_H
#define TN_VERIFY_COMPARE_H

#include <tenon/run.h>

#include "graph/tensor.h"

#define TN_NEAR_LIMIT 0.25

typedef enum tn_leniency {
    TN_STRICT,
    TN_NEAR_OVERFLOW,    /* A number above a tenth of the largest passes for an infinity. */
    TN_NON_FINITE_ALIKE, /* NaN and both infinities pass for each other. */
    TN_MAY_OVERFLOW,     /* Anything passes where the expected element is not finite. */
} tn_leniency;

typedef struct tn_criterion {
    tn_tolerance tolerance;
    tn_leniency leniency;
    bool uses_local_scale; /* The default atol follows local_scale.h, not the whole tensor. */
    const double *noise;   /* Or NULL. By element: what is added to its tolerance. */
} tn_criterion;

typedef struct tn_difference {
    bool other_type;    /* Their dtypes or shapes differ. */
    int64_t count;      /* Of elements outside the tolerance. */
    int64_t worst;      /* The index of the one furthest outside. */
    double error;       /* Its distance, as a share of what is allowed; infinite if nothing is. */
    int64_t near_limit; /* How many use more than TN_NEAR_LIMIT of the tolerance. */
    bool all_nan, all_same; /* Of the expected elements, if there are several. */
    tn_criterion criterion; /* Of collections: what their items were held to. */
} tn_difference;

static inline bool tn_differs(const tn_difference *difference)
{
    return difference->other_type || difference->count > 0;
}

/* The default rtol for results that were computed in this dtype. */
double tn_default_rtol(tn_dtype dtype);

tn_difference tn_compare(const tn_tensor *expected, const tn_tensor *actual,
                         tn_tolerance tolerance);
tn_difference tn_compare_by(const tn_tensor *expected, const tn_tensor *actual,
                            tn_criterion criterion);
/* noise[i] = max(noise[i], factor * |plain[i] - perturbed[i]|), for two tensors of one type. It is
 * infinite where only the perturbed element is finite. */
void tn_widen_noise(double *noise, const tn_tensor *plain, const tn_tensor *perturbed,
                    double factor);
/* Such as "3 of 10 elements differ, the worst at [0,2]: 1.5 in place of 1". */
const char *tn_difference_text(tn_arena *arena, const tn_tensor *expected, const tn_tensor *actual,
                               const tn_difference *difference);

#endif
