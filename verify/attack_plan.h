/* Inputs that real data seldom has, and that rules tend to forget. */
#ifndef TN_VERIFY_ATTACK_PLAN_H
#define TN_VERIFY_ATTACK_PLAN_H

#include "verify/inputs.h"
#include "verify/survey.h"

typedef struct tn_attack {
    const char *name;
    tn_input_mode mode;
    int needs; /* A set of tn_graph_trait. */
    double number;
    int rounds; /* At least. */
    bool has_own_sizes;
    tn_size_hint hint;
    const tn_value *negative;
} tn_attack;

typedef TN_VEC(tn_attack) tn_attacks;

/* The sizes of dims that an attack does not aim at. */
extern const tn_size_hint tn_small_sizes;

/* The plainest come first, since the first that works is the counterexample. */
tn_attacks tn_plan_attacks(tn_arena *arena, const tn_critical *critical, const tn_nodes *inputs);
/* For outputs that stay empty, as behind a threshold or a slice. */
tn_attacks tn_plan_fillers(tn_arena *arena, const tn_nodes *inputs);

#endif
