/* Instances of a rule's pattern: small graphs on which the rule may fire.
 *
 * An instance is a function of its choices, as in Hypothesis. Each choice is a small number under a
 * key, and 0 is the plainest. So changing one gives a neighbour of the instance, and lowering them
 * shrinks it. Nothing here has to be sure that a graph is valid: one that is not is dropped. */
#ifndef TN_TESTKIT_RULES_INSTANCE_H
#define TN_TESTKIT_RULES_INSTANCE_H

#include <tenon/check.h>

#include "passes/rules/rules.h"
#include "testkit/fuzz/fuzz.h"

/* Of a tensor in an instance, and of its recurrent layers. */
enum { TN_MOST_AXES = 8, TN_HIDDEN_SIZE = 2 };

typedef struct tn_decision {
    const tn_ast *term; /* NULL for a choice about the whole instance. */
    const char *what;
    int index;
    int value, count; /* The value is below the count. */
} tn_decision;

typedef TN_VEC(tn_decision) tn_decisions;

/* A choice that is not given is drawn, with the chance `boldness`; else it is 0. */
typedef struct tn_chooser {
    tn_decisions given;
    tn_dice *dice;
    double boldness;
} tn_chooser;

/* One rule of a pass. */
typedef struct tn_subject {
    tn_context *context; /* In which the pass has only this rule. */
    const tn_pass_spec *pass;
    const tn_rule *rule;
} tn_subject;

tn_subject tn_subject_for(tn_arena *arena, const tn_context *context, const tn_pass_spec *pass,
                          const tn_rule *rule);

typedef struct tn_instance {
    tn_decisions choices;
    int nodes; /* How many of the pattern's ops were made, even if not all could be. */
    tn_model *model;
    const char *text; /* The model was read from it. */
    const char *passes;
    tn_target target;
} tn_instance;

/* All of it lies in `arena`. False if the choices give no valid graph. */
bool tn_make_instance(tn_arena *arena, const tn_subject *subject, tn_chooser chooser,
                      tn_instance *instance);

/* What the parts of tn_make_instance share */

typedef struct tn_generation {
    tn_arena *arena;
    tn_chooser chooser;
    tn_decisions choices;
    tn_rewrite *rw;
    tn_bindings bindings;
    tn_kind kinds[TN_MOST_NAMES]; /* Of the named nodes, from before their operands are made. */
    tn_dtype dtype;               /* Of the instance's data. */
    TN_VEC(double) rule_numbers;
    TN_VEC(double) own_numbers; /* The instance's sizes, and the numbers that it has so far. */
    TN_VEC(tn_kind) producers;  /* Kinds that a guard may want a tensor to come from. */
    TN_VEC(tn_argument) drawn;  /* The parameters so far. */
    tn_values inner;            /* The results of the pattern's ops so far. */
} tn_generation;

/* Where a choice is made. */
typedef struct tn_site {
    tn_generation *g;
    const tn_ast *term;
    int index;
} tn_site;

typedef enum tn_role {
    TN_ROLE_DATA,
    TN_ROLE_WEIGHTS,  /* It is usually a constant, and its shape is fixed. */
    TN_ROLE_VARIANCE, /* Likewise, and it is positive. */
    TN_ROLE_INDICES,  /* A constant, with elements below `bound`. */
    TN_ROLE_FILLED,   /* A constant that is `bound` throughout. */
    TN_ROLE_AXES,     /* It spells a parameter, about a tensor of that shape. */
} tn_role;

/* What would suit an operand. A term may give something else. */
typedef struct tn_wish {
    tn_dtype dtype;
    tn_shape shape;
    tn_role role;
    tn_dim bound;
} tn_wish;

/* A node in the making. */
typedef struct tn_draft {
    tn_site at;
    tn_kind kind;
    tn_wish wish; /* For its result. */
    tn_value *operands[TN_MOST_ARGUMENTS];
    TN_VEC(tn_argument) parameters;
} tn_draft;

/* choices.c */

/* From 0 up to `count`, and the same each time for one site and `what`. */
int tn_choose(tn_site at, const char *what, int count);
#define TN_CHOOSE(at, what, array) ((array)[tn_choose(at, what, TN_COUNT(array))])
/* True for one choice in `count`, which is not the plainest. */
bool tn_choose_rarely(tn_site at, const char *what, int count);
/* The site of one of several like choices. */
tn_site tn_nth(tn_site at, int index);
double tn_choose_number(tn_site at, const char *what);
tn_dtype tn_choose_dtype(tn_site at, const char *what);
tn_dim tn_choose_size(tn_site at, const char *what);

/* A copy with room for more axes, */
tn_shape tn_spacious(tn_generation *g, tn_shape shape);
/* and edits of one. */
void tn_set_axis(tn_shape *shape, int axis, tn_dim size);
void tn_insert_axis(tn_shape *shape, int axis, tn_dim size);

/* leaves.c: the tensors that the pattern does not look into. */

tn_value *tn_make_leaf(tn_site at, tn_wish wish);
/* Gives a node's first result a name that a reader can follow. */
void tn_label(tn_value *value, const char *name);

/* wishes.c */

/* For the first operand, which is made before the parameters are drawn. */
tn_wish tn_wish_for_first(tn_draft *d);
/* For another, given the first one and the parameters. */
tn_wish tn_wish_for_operand(const tn_draft *d, int index);

/* parameters.c */

/* Sets the draft's parameters, for a first operand of that shape. */
void tn_draw_parameters(tn_draft *d, tn_shape first);
/* TN_NOTHING if the draft has none of that name. */
tn_datum tn_drawn(const tn_draft *d, const char *name);
/* For a native op: the attributes of its signature, and the pattern's keywords. */
tn_status tn_draw_attributes(tn_draft *d, tn_node *node, const tn_op *op);
/* Some axes of a tensor of that rank. */
tn_shape tn_draw_axes(tn_site at, int rank);
tn_shape tn_draw_permutation(tn_site at, int rank);
/* A shape with as many elements, as a Reshape takes it. */
tn_shape tn_draw_reshaped(tn_site at, tn_shape shape);

/* counterexample.c */

typedef enum tn_trial_result {
    TN_NOT_FIRED,
    TN_NOT_CHECKED,
    TN_UPHELD,
    TN_REFUTED,
} tn_trial_result;

typedef struct tn_trial {
    tn_trial_result result;
    /* Why it declined, could not be checked, or is wrong. NULL if it did not match, or is right. */
    const char *reason;
    const char *patch; /* Lines for the nodes of the patch that is wrong, or NULL. */
    const char *doubt; /* Why a patch that is upheld is not proved, or NULL, */
    tn_dtype dtype;    /* and in which dtype. */
} tn_trial;

/* Runs the rule on a copy of the instance, and has each patch checked. */
tn_trial tn_try_instance(tn_arena *arena, const tn_instance *instance);
/* Shrinks an instance that refutes the rule, and gives the outcome its message, diff and
 * reproducer. That loads the rules from `path`. */
void tn_describe_counterexample(tn_arena *arena, const tn_subject *subject, const char *path,
                                tn_decisions choices, tn_test_outcome *outcome);

#endif
