/* Value numbering. Tensors are congruent if they are equal by structure alone: the same op on
 * congruent operands, a copy, or the same elements as far as inference knows them. */
#ifndef TN_VERIFY_CONGRUENCE_H
#define TN_VERIFY_CONGRUENCE_H

#include "infer/infer.h"

typedef struct tn_numbered {
    const tn_value *value;
    tn_value *leader; /* The first that is congruent to it. */
    int order;        /* Counts up as values are numbered. */
    bool is_fixed;    /* It is computed from constants alone. */
} tn_numbered;

/* Start it with its first fields. */
typedef struct tn_congruence {
    tn_arena *arena;
    tn_evaluator evaluator;
    const tn_model *second; /* Or NULL: a model with symbols of its own. */
    bool ignores_order;     /* Control edges do not count, since the rewriter keeps them. */
    int count;              /* Of values that are numbered. */
    tn_map pages, by_hash, orderings;
    tn_map symbols;           /* From the second model's to the first one's dims. */
    tn_inference *equalities; /* Or NULL: sizes that the first model demands to be equal are one. */
} tn_congruence;

/* A value whose node was not numbered is congruent only by what inference knows of it. */
tn_numbered *tn_numbered_of(tn_congruence *c, const tn_value *value);

static inline tn_value *tn_leader(tn_congruence *c, const tn_value *value)
{
    return value ? tn_numbered_of(c, value)->leader : NULL;
}

/* After its producers. A node with effects or bodies is congruent to no other. */
void tn_number_node(tn_congruence *c, tn_node *node);
/* Takes the two to be equal from now on, and their sizes too. */
void tn_merge(tn_congruence *c, const tn_value *value, const tn_value *into);
/* A dim of either model in the first one's symbols, or TN_UNKNOWN. */
tn_dim tn_common_dim(const tn_congruence *c, const tn_value *of, tn_dim dim);

/* Of the op and its attributes, without bodies. */
uint64_t tn_operation_hash(const tn_node *node);
bool tn_same_operation(const tn_node *a, const tn_node *b);
/* Whether it has two operands, in either order. */
bool tn_commutes(const tn_node *node);
/* It has effects, or may never run. Control edges that lead back to no such node mean nothing. */
bool tn_starts_order(const tn_node *node);
/* Whether it is such a node, or depends on one. */
bool tn_follows_order(tn_congruence *c, const tn_node *source);
/* Whether it has a control edge from one that does. */
bool tn_is_ordered(tn_congruence *c, const tn_node *node);
/* Whether those of their control edges come from congruent nodes. */
bool tn_same_order(tn_congruence *c, const tn_node *a, const tn_node *b);

/* folding.c: whether both are computed from constants alone, and the kernels give them the same
 * elements, up to the rounding of one that was folded. */
bool tn_fold_alike(const tn_congruence *c, const tn_value *a, const tn_value *b);

#endif
