/* Runs a program with its floats moved in their last bits, as other rounding would move them. */
#ifndef TN_VERIFY_PERTURB_H
#define TN_VERIFY_PERTURB_H

#include "verify/runner.h"

/* What is taken not to have been rounded, and is left alone. */
typedef enum tn_exactness {
    TN_EXACT_ELEMENTS, /* Masks, and in any tensor the elements that use few bits. */
    TN_EXACT_INTEGERS, /* Tensors of whole numbers, which may be sizes or indices. */
    TN_EXACT_MASKS,    /* Those of them with one magnitude besides 0, as in m * 1e9 - 1e9. */
    TN_EXACT_ALL_BUT_SATURATING, /* Everything but the results of erf, tanh and sigmoid. */
} tn_exactness;

/* x -> x * (1 + u * max(ulps * epsilon, least_delta)), for a random u with 0.5 <= |u| <= 1.2. */
typedef struct tn_perturbation {
    uint64_t seed;
    double ulps; /* The sign flips every u: one of the two is sure to cross a near tie. */
    tn_exactness exact;
    double least_delta;
    bool keeps_inputs;
    bool moves_exact_inputs;
    bool clamps_overflow; /* An infinite sum or product becomes the largest finite number. */
    const tn_tensor *const *held; /* Or NULL. By value id: what a result is put back to. */
} tn_perturbation;

/* A reference to that fetch, or NULL if the program does not run so. */
const tn_tensor *tn_run_perturbed(tn_arena *arena, const tn_program *program,
                                  tn_run_request request, tn_perturbation perturbation, int fetch);

#endif
