/* The fuzzer's sources of graphs. */
#ifndef TN_TESTKIT_FUZZ_FUZZ_H
#define TN_TESTKIT_FUZZ_FUZZ_H

#include <tenon/fuzz.h>

#include "api/fault.h"
#include "api/reduce/shrink.h"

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

static inline void tn_shuffle(tn_dice *dice, int64_t *items, int count)
{
    for (int i = count - 1; i > 0; i--) {
        int other = tn_throw(dice, i + 1);
        int64_t item = items[i];
        items[i] = items[other];
        items[other] = item;
    }
}

/* As `tenon check` has it. */
bool tn_is_valid_model(tn_model *model);
/* The runtimes disagree about a window that is larger than its image. */
bool tn_is_empty_layer(const tn_node *node);
/* For an inferred graph: whether its format's own runtime has kernels for all of it. */
bool tn_suits_runtime(const tn_graph *graph);

/* A valid model of that format, in a child of `arena`. */
tn_status tn_generate_model(tn_arena *arena, tn_context *context, tn_dice *dice,
                            tn_format_id format, tn_model **model);
/* Changes an inferred model in one small way, which may leave it invalid. */
void tn_mutate_graph(tn_dice *dice, tn_inference *inference);

#endif
