#include "testkit/match.h"

#include <math.h>

#include "graph/dialect.h"
#include "verify/compare.h"

typedef struct pair {
    const tn_node *expected, *actual;
} pair;

typedef TN_VEC(pair) pairs;

typedef struct matcher {
    tn_arena *arena;
    tn_map partners; /* From the address of a node of either model. */
    pairs paired;    /* In the order in which they are compared. */
    pairs results;   /* Of the graphs met so far. */
} matcher;

double tn_written_rtol(tn_dtype dtype)
{
    return fmax(1e-5, 2 * tn_dtype_info(dtype)->epsilon);
}

static const tn_node *partner_of(const matcher *m, const tn_node *node)
{
    return tn_map_get_bytes(&m->partners, (const void *)&node, sizeof node);
}

static void set_partner(matcher *m, const tn_node *node, const tn_node *partner)
{
    const tn_node **key = TN_DUP(m->arena, const tn_node *, (const void *)&node, 1);
    *tn_map_slot_bytes(m->arena, &m->partners, (const void *)key, sizeof node) = (void *)partner;
}

static bool pair_nodes(matcher *m, const tn_node *expected, const tn_node *actual)
{
    if (partner_of(m, expected) || partner_of(m, actual))
        return partner_of(m, expected) == actual;
    set_partner(m, expected, actual);
    set_partner(m, actual, expected);
    TN_PUSH(m->arena, m->paired, (pair){expected, actual});
    return true;
}

static bool pair_values(matcher *m, const tn_value *expected, const tn_value *actual)
{
    if (!expected || !actual)
        return expected == actual;
    return expected->index == actual->index && pair_nodes(m, expected->node, actual->node);
}

static bool pair_graphs(matcher *m, const tn_graph *expected, const tn_graph *actual)
{
    bool same = expected->inputs.count == actual->inputs.count;
    for (int i = 0; same && expected->owner && i < expected->inputs.count; i++)
        same = pair_nodes(m, expected->inputs.at[i], actual->inputs.at[i]);
    TN_PUSH(m->arena, m->results, (pair){expected->result, actual->result});
    return pair_nodes(m, expected->result, actual->result) && (same || !expected->owner);
}

static bool tensors_match(const tn_tensor *expected, const tn_tensor *actual)
{
    if (tn_text_is_elided(expected))
        return expected->dtype == actual->dtype && tn_shape_equal(expected->shape, actual->shape);
    if (tn_tensor_identical(expected, actual))
        return true;
    tn_difference d = tn_compare(
        expected, actual, (tn_tolerance){.has_rtol = true, .rtol = tn_written_rtol(actual->dtype)});
    return !tn_differs(&d);
}

static bool items_match(matcher *m, const tn_attr *expected, const tn_attr *actual, int i)
{
    switch (expected->kind) {
    case TN_ATTR_TENSOR:
        return tensors_match(expected->tensors[i], actual->tensors[i]);
    case TN_ATTR_GRAPH:
        return pair_graphs(m, expected->graphs[i], actual->graphs[i]);
    case TN_ATTR_SHAPE: /* Each model has its own symbols. */
        return tn_streq(tn_type_text(m->arena, TN_UNTYPED, expected->shapes[i]),
                        tn_type_text(m->arena, TN_UNTYPED, actual->shapes[i]));
    case TN_ATTR_DTYPE:
        return expected->ints[i] == actual->ints[i];
    default:
        return tn_attr_items_equal(expected, i, actual, i);
    }
}

static tn_status match_attr(matcher *m, pair p, const char *name)
{
    const tn_attr *expected = tn_find_attr(p.expected, name),
                  *actual = tn_find_attr(p.actual, name);
    bool same = expected && tn_attr_is(actual, expected->kind, expected->is_list) &&
                expected->count == actual->count;
    for (int i = 0; same && i < expected->count; i++)
        same = items_match(m, expected, actual, i);
    return same ? TN_OK : tn_fail(TN_INVALID, "its attribute '%s' is not as expected", name);
}

static tn_status match_attrs(matcher *m, pair p)
{
    for (int i = 0; i < p.expected->attrs.count; i++)
        TN_TRY(match_attr(m, p, p.expected->attrs.at[i].name));
    for (int i = 0; i < p.actual->attrs.count; i++)
        if (!tn_own_attr(p.expected, p.actual->attrs.at[i].name))
            TN_TRY(match_attr(m, p, p.actual->attrs.at[i].name));
    return TN_OK;
}

static const tn_value *captured_by(const tn_node *capture)
{
    return capture->graph->owner->captures.at[tn_own_attr(capture, "index")->ints[0]]->value;
}

static tn_status match_output_names(pair p)
{
    const tn_graph *expected = p.expected->graph, *actual = p.actual->graph;
    for (int i = 0; !actual->owner && i < actual->outlets.count; i++)
        if (!tn_streq(tn_graph_output(expected, i)->name, tn_graph_output(actual, i)->name))
            return tn_fail(TN_INVALID, "'%s' was expected in place of '%s'",
                           tn_graph_output(expected, i)->name, tn_graph_output(actual, i)->name);
    return TN_OK;
}

static tn_status match_nodes(matcher *m, pair p)
{
    const tn_node *expected = p.expected, *actual = p.actual;
    if (!tn_streq(expected->op_name, actual->op_name) ||
        !tn_streq(tn_plain_domain(expected->domain), tn_plain_domain(actual->domain)))
        return tn_fail(TN_INVALID, "%s was expected in its place", expected->op_name);
    if (actual->kind == TN_CAPTURE)
        return pair_values(m, captured_by(expected), captured_by(actual))
                   ? TN_OK
                   : tn_fail(TN_INVALID, "it is not the outer value that was expected");
    if (actual->kind == TN_INPUT && !actual->graph->owner &&
        !tn_streq(expected->outputs.at[0]->name, actual->outputs.at[0]->name))
        return tn_fail(TN_INVALID, "'%s' was expected in its place", tn_node_label(expected));
    /* A constant that is written as an operand cannot state its device. */
    if (!tn_streq(expected->device, actual->device) &&
        (*expected->device || actual->kind != TN_CONST))
        return tn_fail(TN_INVALID, "its device is not '%s'", expected->device);

    if (expected->inputs.count != actual->inputs.count ||
        expected->controls.count != actual->controls.count ||
        expected->outputs.count != actual->outputs.count)
        return tn_fail(TN_INVALID, "it has not as many edges as expected");
    for (int i = 0; i < actual->inputs.count; i++)
        if (!pair_values(m, tn_input(expected, i), tn_input(actual, i)))
            return tn_fail(TN_INVALID, "its input %d is not the one expected", i);
    return actual->kind == TN_OUTPUT ? match_output_names(p) : match_attrs(m, p);
}

/* For nodes that no data edge pairs: the partner, else a namesake, else any of that op. */
static int likeness(const matcher *m, const tn_node *expected, const tn_node *actual)
{
    if (partner_of(m, expected) || partner_of(m, actual))
        return partner_of(m, actual) == expected ? 3 : 0;
    if (!tn_streq(expected->op_name, actual->op_name))
        return 0;
    return tn_streq(tn_node_label(expected), tn_node_label(actual)) ? 2 : 1;
}

static tn_status match_controls(matcher *m, pair p)
{
    for (int i = 0; i < p.actual->controls.count; i++) {
        const tn_node *source = p.actual->controls.at[i]->value->node, *best = NULL;
        for (int j = 0; j < p.expected->controls.count; j++) {
            const tn_node *other = p.expected->controls.at[j]->value->node;
            best =
                likeness(m, other, source) > (best ? likeness(m, best, source) : 0) ? other : best;
        }
        if (!best)
            return tn_fail(TN_INVALID, "its control edge from '%s' was not expected", source->name);
        pair_nodes(m, best, source);
    }
    return TN_OK;
}

/* The last node without a partner, so that its producers are paired through its edges. */
static const tn_node *last_single(const matcher *m, const tn_graph *graph)
{
    const tn_node *node = graph->last;
    while (node && partner_of(m, node))
        node = node->previous;
    return node;
}

/* Pairs one more node that no output needs, if there is one. */
static tn_status pair_leftover(matcher *m)
{
    for (int i = 0; i < m->results.count; i++) {
        const tn_graph *graph = m->results.at[i].expected->graph;
        const tn_node *actual = last_single(m, m->results.at[i].actual->graph), *best = NULL;
        if (!actual && last_single(m, graph))
            return tn_fail(TN_INVALID, "the node '%s' is missing",
                           tn_node_label(last_single(m, graph)));
        if (!actual)
            continue;
        for (const tn_node *other = graph->last; other; other = other->previous)
            best =
                likeness(m, other, actual) > (best ? likeness(m, best, actual) : 0) ? other : best;
        if (!best)
            return tn_fail(TN_INVALID, "the node '%s' was not expected", tn_node_label(actual));
        pair_nodes(m, best, actual);
        break;
    }
    return TN_OK;
}

tn_status tn_match_models(tn_arena *scratch, const tn_model *expected, const tn_model *actual)
{
    if (expected->dialect != actual->dialect)
        return tn_fail(TN_INVALID, "the graphs are of different formats");
    matcher m = {scratch};
    pair_graphs(&m, expected->graph, actual->graph);
    /* Data edges go first, since they leave no choice. */
    for (int compared = 0, awaited = 0; awaited < m.paired.count;) {
        bool is_data = compared < m.paired.count;
        pair p = m.paired.at[is_data ? compared++ : awaited++];
        TN_TRY_NODE(is_data ? match_nodes(&m, p) : match_controls(&m, p), p.actual);
        if (awaited == m.paired.count)
            TN_TRY(pair_leftover(&m));
    }
    return TN_OK;
}

tn_status tn_scan_expected(tn_arena *parent, const tn_model *like, tn_scanner text,
                           tn_model **expected)
{
    return tn_text_scan_model(parent, like->ops, &text, (tn_read_options){like, true}, expected);
}
