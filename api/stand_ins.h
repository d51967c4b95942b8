/* Copies that take the place of two models which cannot be compared as they are. */
#ifndef TN_API_STAND_INS_H
#define TN_API_STAND_INS_H

#include "api/context.h"
#include "verify/verify.h"

typedef struct tn_stand_ins {
    tn_runtime *runtime;
    const tn_run_options *options;
    tn_model *models[TN_SIDES];
    tn_text notes;          /* For the verdict's warning, */
    tn_text hints;          /* and what joins it after a failure. */
    const tn_runner *saved; /* The second model's runner, if the options have saved tensors. */
} tn_stand_ins;

/* Leaves in `s` the models and the options to compare with. Most often they stay as they are. */
tn_status tn_choose_stand_ins(tn_stand_ins *s);
void tn_add_notes(tn_stand_ins *s, tn_verification *verification);

/* Puts an inferred copy in the place of that side's model. The first one's lasts as long as the
 * model does, since a verification's strings lie in it. */
tn_status tn_copy_side(tn_stand_ins *s, int side);
/* Starts another clause of `notes` or `hints`. */
tn_text *tn_next_clause(tn_text *text);

/* against.c: makes each saved tensor that the first model computes an output of both, in the order
 * of a run, and gives the options a feed for every input. */
tn_status tn_stand_in_for_saved(tn_stand_ins *s);

/* pairing.c: gives the second model the first one's inputs and outputs, if the formats differ or
 * the options have pairs. */
tn_status tn_pair_boundaries(tn_stand_ins *s);

/* pinning.c: runtimes draw different random numbers, so both models get fixed ones. */
tn_status tn_pin_random_ops(tn_stand_ins *s);
/* A random node that the value depends on, or NULL. */
const tn_node *tn_random_source(tn_arena *arena, const tn_value *value);

#endif
