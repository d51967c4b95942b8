/* A wrong match only costs a proof, since its site is checked. So these are guesses. */
#include <math.h>

#include "verify/aligner.h"

enum { MOST_NEAR = 128, MOST_USERS = 8 };

static const tn_sketch *sketch_of(const tn_level *l, int side, const tn_value *value)
{
    bool has_one = l->sketches[side] && value->node->graph == l->graphs[side] &&
                   l->sketches[side][value->id].type;
    return has_one ? &l->sketches[side][value->id] : NULL;
}

double tn_distance_in(const tn_level *l, const tn_value *first, const tn_value *second)
{
    const tn_sketch *a = sketch_of(l, TN_FIRST, first), *b = sketch_of(l, TN_SECOND, second);
    return a && b ? tn_sketch_distance(a, b) : 0;
}

/* The result of its only user, if that changed nothing in the run; or NULL. */
static tn_value *passed_on(const tn_level *l, int side, const tn_value *value)
{
    tn_value *next = value->use_count == 1 ? tn_output(value->uses->user, 0) : NULL;
    const tn_sketch *before = sketch_of(l, side, value),
                    *after = next ? sketch_of(l, side, next) : 0;
    return before && after && !tn_is_flat(before) && !tn_is(next->node, TN_CONTROL) &&
                   tn_sketch_distance(before, after) <= l->pair->rtol / 32
               ? next
               : NULL;
}

typedef struct neighbours {
    int count;
    tn_value *at[MOST_NEAR];
} neighbours;

static void reach(int *visits, neighbours *near, tn_value *value, int search)
{
    if (near->count == MOST_NEAR || visits[value->id] == search || value->desc.elements ||
        value->desc.constant)
        return;
    visits[value->id] = search;
    near->at[near->count++] = value;
}

/* What that side computes from `start`, the nearest first. It is searched once for each value. */
static void find_neighbours(const tn_level *l, int side, const tn_value *start,
                            const tn_value *value, neighbours *near)
{
    int search = value->id + 1, uses = 0;
    near->count = 0;
    if (start && start->node->graph == l->graphs[side])
        reach(l->visits[side], near, (tn_value *)start, search);
    for (int next = 0; next < near->count; next++)
        for (const tn_use *use = near->at[next]->uses; use && uses++ < 4 * MOST_NEAR;
             use = use->next)
            for (int i = 0; i < tn_min(use->user->outputs.count, MOST_NEAR); i++)
                reach(l->visits[side], near, use->user->outputs.at[i], search);
}

/* A residual that adds little leaves a tensor much as it was. */
static bool has_better_match(const tn_level *l, const tn_value *first, const tn_value *value)
{
    neighbours later;
    double distance = tn_distance_in(l, first, value);
    find_neighbours(l, TN_SECOND, distance > 0 ? value : NULL, value, &later);
    for (int i = 1; i < later.count; i++)
        if (sketch_of(l, TN_SECOND, later.at[i]) &&
            tn_distance_in(l, first, later.at[i]) < distance / 2)
            return true;
    return false;
}

static tn_value *by_value(const tn_level *l, const tn_value *value, tn_value *namesake,
                          const neighbours *near)
{
    const tn_sketch *own = sketch_of(l, TN_SECOND, value);
    double least = fmax(l->pair->rtol, fmin(4 * l->lineages[value->id].drift, 0.25));
    tn_value *best = NULL;
    for (int i = -1; own && i < (tn_is_flat(own) ? 0 : near->count); i++) {
        tn_value *candidate = i < 0 ? namesake : near->at[i];
        const tn_sketch *its = candidate ? sketch_of(l, TN_FIRST, candidate) : NULL;
        const tn_value *twin = its ? l->twins[candidate->id] : NULL;
        double distance = its ? tn_sketch_distance(its, own) : INFINITY;
        if (twin && tn_distance_in(l, candidate, twin) <= fmax(distance, l->pair->rtol))
            continue;
        best = distance < least ? candidate : best;
        least = fmin(least, distance);
    }
    if (best && has_better_match(l, best, value))
        return NULL;
    for (tn_value *next; best && (next = passed_on(l, TN_FIRST, best));)
        best = next;
    return best;
}

static bool may_be_alike(const tn_level *l, const tn_value *first, const tn_value *second)
{
    tn_shape a = first->desc.shape, b = second->desc.shape;
    bool alike = tn_value_dtype(first) == tn_value_dtype(second) && a.rank == b.rank;
    for (int i = 0; alike && i < a.rank; i++)
        alike = !tn_dim_differs(a.dims[i], tn_common_dim(l->congruence, second, b.dims[i]));
    return alike && !isinf(tn_distance_in(l, first, second));
}

static bool are_used_alike(const tn_value *first, const tn_value *second)
{
    int rows = 0;
    for (const tn_use *a = first->uses; a && rows++ < MOST_USERS; a = a->next) {
        int columns = 0;
        for (const tn_use *b = second->uses; b && columns++ < MOST_USERS; b = b->next)
            if (a->user->kind != TN_SHAPE && tn_streq(a->user->op_name, b->user->op_name))
                return true;
    }
    return false;
}

static bool has_matched_operands(const tn_level *l, const tn_node *node)
{
    for (int i = 0; i < node->inputs.count; i++) {
        const tn_value *leader = tn_leader(l->congruence, tn_input(node, i));
        if (leader && leader->node->graph->model == l->congruence->second &&
            !leader->desc.elements && !tn_numbered_of(l->congruence, leader)->is_fixed)
            return false;
    }
    return true;
}

/* Values that differ, or were never seen, match if they stand in the same place. */
static tn_value *by_place(const tn_level *l, const tn_value *value, tn_value *namesake,
                          const neighbours *near)
{
    if (namesake && may_be_alike(l, namesake, value) && are_used_alike(namesake, value))
        return namesake;
    for (int i = 1; i < near->count && has_matched_operands(l, value->node); i++) {
        tn_value *candidate = near->at[i];
        const tn_value *other = tn_lookup_value(l->graphs[TN_SECOND], candidate->name);
        bool is_taken =
            l->twins[candidate->id] || (other && other->node->kind == candidate->node->kind);
        if (!is_taken && may_be_alike(l, candidate, value) && are_used_alike(candidate, value))
            return candidate;
    }
    return NULL;
}

static tn_value *best_guess(const tn_level *l, const tn_value *value)
{
    const tn_value *next = passed_on(l, TN_SECOND, value);
    if (next && next->node->kind != TN_IDENTITY && next->node->kind != TN_CAST)
        return NULL; /* The site ends after that one. */
    if (value->use_count == 1 && value->uses->user->kind == TN_SOFTMAX)
        return NULL; /* Scores may differ by what the Softmax ignores. */
    neighbours near;
    find_neighbours(l, TN_FIRST, l->lineages[value->id].anchor, value, &near);
    tn_value *namesake = *value->name ? tn_lookup_value(l->graphs[TN_FIRST], value->name) : NULL,
             *match = by_value(l, value, namesake, &near);
    if (namesake && namesake->output_count > 0 && !value->node->graph->owner)
        return namesake;
    tn_value *copied = /* A control edge has kept it from being congruent. */
        value->node->kind == TN_IDENTITY ? tn_leader(l->congruence, tn_input(value->node, 0))
                                         : NULL;
    if (!namesake && copied && copied->node->graph == l->graphs[TN_FIRST])
        return copied;
    bool is_ruled_out = l->pair->have_agreed && sketch_of(l, TN_SECOND, value);
    /* An Expand that stretched nothing has no place of its own. */
    const tn_value *anchor = l->lineages[value->id].anchor;
    is_ruled_out |= !namesake && value->node->kind == TN_EXPAND && anchor &&
                    sketch_of(l, TN_SECOND, value) &&
                    tn_distance_in(l, anchor, value) <= l->pair->rtol;
    return match || is_ruled_out ? match : by_place(l, value, namesake, &near);
}

tn_value *tn_candidate_for(const tn_level *l, const tn_value *value)
{
    tn_value *guess = best_guess(l, value);
    for (int i = 0; guess && i < l->pair->unmatchable.count; i++)
        if (l->pair->unmatchable.at[i] == tn_leader(l->congruence, guess))
            return NULL;
    return guess;
}
