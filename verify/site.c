#include "verify/site.h"

enum { MOST_NODES = 128, MOST_FROM_SIZES = 16 };

/* A leader that the site reads, and which sides do, as bits. */
typedef struct operand {
    const tn_numbered *numbered;
    unsigned sides;
} operand;

enum { BOTH = 1 << TN_FIRST | 1 << TN_SECOND };

typedef struct walk {
    tn_congruence *c;
    tn_site *site;
    TN_VEC(operand) frontier;
    int nodes;
} walk;

static void read_value(walk *w, int side, const tn_value *value);

bool tn_is_among(const tn_nodes *nodes, const tn_node *node)
{
    for (int i = 0; i < nodes->count; i++)
        if (nodes->at[i] == node)
            return true;
    return false;
}

static void take_node(walk *w, int side, tn_node *node)
{
    tn_nodes *nodes = &w->site->nodes[node->graph->model == w->c->second];
    bool is_new = !tn_is_among(nodes, node);
    if (is_new)
        TN_PUSH(w->c->arena, *nodes, node);
    if (!is_new && node->graph->model == w->c->second)
        return;
    for (int i = 0; i < node->inputs.count + node->captures.count; i++)
        if (tn_edge(node, i)->value && w->nodes++ < 4 * MOST_NODES)
            read_value(w, side, tn_edge(node, i)->value);
}

static bool has_producer(const tn_value *value)
{
    return value->node->kind != TN_INPUT && value->node->kind != TN_CAPTURE;
}

/* Constants and the first graph's sizes come along when the window is cut out. */
static void read_value(walk *w, int side, const tn_value *value)
{
    const tn_numbered *n = tn_numbered_of(w->c, tn_leader(w->c, value));
    bool is_second = n->value->node->graph->model == w->c->second;
    if (n->value->desc.constant || (n->value->desc.elements && !is_second))
        return;
    if (is_second) {
        w->nodes += has_producer(n->value) ? 0 : 4 * MOST_NODES; /* The first lacks that input. */
        take_node(w, side, n->value->node);
        return;
    }
    for (int i = 0; i < w->frontier.count; i++) {
        if (w->frontier.at[i].numbered == n) {
            w->frontier.at[i].sides |= 1U << side;
            return;
        }
    }
    TN_PUSH(w->c->arena, w->frontier, (operand){n, 1U << side});
}

/* As a mask is that comes from a Range. */
static bool follows_from_sizes(const tn_value *value, int *budget)
{
    const tn_node *node = value->node;
    if (value->desc.constant || value->desc.elements)
        return true;
    bool does = (*budget)-- > 0 && node->inputs.count > 0 && tn_node_is_pure(node) &&
                node->kind != TN_INPUT && !tn_is(node, TN_CONTROL);
    for (int i = 0; does && i < node->inputs.count; i++)
        does = !tn_input(node, i) || follows_from_sizes(tn_input(node, i), budget);
    return does;
}

/* Whether its producers could lead to something that the other side reads. */
static bool may_meet(const walk *w, const operand *o)
{
    for (int i = 0; i < w->frontier.count; i++) {
        const operand *other = &w->frontier.at[i];
        if ((other->sides & ~o->sides) && other->numbered->order < o->numbered->order)
            return true;
    }
    return o->numbered->is_fixed || follows_from_sizes(o->numbered->value, &(int){MOST_FROM_SIZES});
}

/* The latest operand of only one side, which nothing that is left can lead to; or -1. */
static int next_to_open(const walk *w)
{
    int latest = -1;
    for (int i = 0; i < w->frontier.count; i++) {
        const operand *o = &w->frontier.at[i];
        if (o->sides != BOTH && has_producer(o->numbered->value) && may_meet(w, o) &&
            (latest < 0 || o->numbered->order > w->frontier.at[latest].numbered->order))
            latest = i;
    }
    return latest;
}

static bool is_small(const walk *w)
{
    return w->nodes < 4 * MOST_NODES &&
           w->site->nodes[TN_FIRST].count + w->site->nodes[TN_SECOND].count <= MOST_NODES;
}

bool tn_find_site(tn_congruence *c, tn_value *first, tn_value *second, tn_site *site)
{
    *site = (tn_site){.congruence = c};
    walk w = {c, site};
    TN_PUSH(c->arena, site->outputs[TN_FIRST], tn_leader(c, first));
    TN_PUSH(c->arena, site->outputs[TN_SECOND], tn_leader(c, second));
    read_value(&w, TN_FIRST, first);
    read_value(&w, TN_SECOND, second);
    for (int i; is_small(&w) && (i = next_to_open(&w)) >= 0;) {
        operand o = w.frontier.at[i];
        w.frontier.at[i] = TN_POP(w.frontier);
        take_node(&w, (int)(o.sides >> 1), o.numbered->value->node);
    }
    for (const operand *o = w.frontier.at; o < w.frontier.at + w.frontier.count; o++)
        site->reads_state |= o->sides != BOTH && tn_follows_order(c, o->numbered->value->node);
    return is_small(&w);
}

/* The value's producer, after those of its operands that are new. */
static void number_back(tn_congruence *c, const tn_site *site, const tn_value *value, int *budget)
{
    tn_node *node = value->node;
    bool is_wide_neighbour =
        node->inputs.count + node->outputs.count > MOST_NODES && /* Of many sites. */
        !tn_is_among(&site->nodes[TN_FIRST], node) && !tn_is_among(&site->nodes[TN_SECOND], node);
    if (value->desc.constant || node->kind == TN_INPUT || is_wide_neighbour || (*budget)-- <= 0)
        return;
    for (int i = 0; i < node->inputs.count; i++)
        if (tn_input(node, i) && tn_is_among(&site->nodes[TN_SECOND], tn_input(node, i)->node))
            number_back(c, site, tn_input(node, i), budget);
    tn_number_node(c, node);
}

bool tn_is_same_in_structure(tn_arena *arena, tn_evaluator evaluator, const tn_site *site)
{
    enum { MOST_NUMBERED = 16 };
    tn_congruence c = {arena, evaluator, .ignores_order = true};
    for (int i = 0; i < site->outputs[TN_FIRST].count; i++) {
        const tn_value *old = site->outputs[TN_FIRST].at[i],
                       *fresh = site->outputs[TN_SECOND].at[i];
        int budget = site->nodes[TN_SECOND].count < MOST_NUMBERED ? MOST_NUMBERED : 0;
        if (fresh->desc.constant && !tn_fold_alike(&c, old, fresh))
            return false;
        if (fresh->desc.constant)
            continue;
        number_back(&c, site, fresh, &budget);
        number_back(&c, site, old, &budget);
        if (tn_leader(&c, old) != tn_leader(&c, fresh))
            return false;
    }
    return site->outputs[TN_FIRST].count > 0;
}
