/* Matches the tensors of two graphs: by structure, then by their values in a run, then by name and
 * place. What is left is a list of sites, each of which must be checked for the graphs to be equal.
 */
#ifndef TN_VERIFY_ALIGNMENT_H
#define TN_VERIFY_ALIGNMENT_H

#include "verify/site.h"
#include "verify/sketch.h"

/* Both graphs are inferred, and their outputs correspond in order. */
typedef struct tn_graph_pair {
    tn_graph *graphs[TN_SIDES];
    tn_values outputs[TN_SIDES];
    tn_evaluator evaluator;
    const tn_sketch *sketches[TN_SIDES]; /* Of one run, by value id; or NULL. */
    bool have_agreed; /* In that run. Then tensors that differ in it are no match. */
    double rtol;
    tn_values unmatchable;    /* Of the first graph: those whose matches have turned out wrong. */
    tn_inference *equalities; /* Of the first graph, or NULL. */
} tn_graph_pair;

typedef struct tn_alignment {
    TN_VEC(tn_site) sites; /* Producers first. Each has one output. */
    int same_nodes;        /* Of the second graph and its bodies. */
    int gaps; /* Differences that no site covers: in inputs, in control edges, or too large. */
    const tn_value **twins; /* By the first graph's value id: its match in the second, or NULL. */
} tn_alignment;

tn_alignment tn_align(tn_arena *arena, const tn_graph_pair *pair);

#endif
