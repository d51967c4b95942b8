/* The fuzzer's sources of graphs. They may give invalid ones, which are skipped. */
#ifndef TN_TESTKIT_FUZZ_FUZZ_H
#define TN_TESTKIT_FUZZ_FUZZ_H

#include <tenon/fuzz.h>

#include "api/fault.h"
#include "graph/params/layers.h"
#include "graph/params/movement.h"

typedef struct tn_dice {
    uint64_t seed, thrown;
} tn_dice;

static inline double tn_throw_real(tn_dice *dice)
{
    return tn_uniform(dice->seed, dice->thrown++);
}

/* From 0 up to `count`. */
static inline int tn_throw(tn_dice *dice, int count)
{
    return (int)(tn_throw_real(dice) * count);
}

#define TN_PICK(dice, array) ((array)[tn_throw(dice, TN_COUNT(array))])

void tn_shuffle(tn_dice *dice, int64_t *items, int count);
/* Often of the numbers that rules look for, such as all zeros or all ones. */
const tn_tensor *tn_random_tensor(tn_dice *dice, tn_arena *arena, tn_dtype dtype, tn_shape shape);

/* A builder that appends to the model's graph and infers what it makes. */
tn_builder tn_appender(tn_inference *inference);

/* Fills an empty model. */
void tn_generate_graph(tn_dice *dice, tn_inference *inference);
/* Changes an inferred model in one small way. */
void tn_mutate_graph(tn_dice *dice, tn_inference *inference);

#endif
