/* What drawn sizes should meet, although inference cannot tell that they must. */
#include "graph/params/movement.h"
#include "verify/input_usage.h"

enum { MOST_STEPS = 64 };

/* The least and the greatest element. Either may be TN_UNKNOWN. */
typedef struct extent {
    tn_dim least, greatest;
} extent;

static const extent unknown = {TN_UNKNOWN, TN_UNKNOWN};

/* Of the elements `first`, `first + stride`, and so on. */
typedef struct tracer {
    int first, stride;
    int *steps;
} tracer;

static extent extent_of(tracer t, const tn_value *value);

static extent of_elements(tracer t, const tn_desc *desc)
{
    extent e = unknown;
    int64_t count = tn_shape_span(desc->shape, 0, desc->shape.rank);
    for (int64_t i = t.first; i < count; i += t.stride) {
        tn_dim x =
            desc->constant ? tn_dim_of(tn_tensor_integer(desc->constant, i)) : desc->elements[i];
        e = i == t.first ? (extent){x, x}
                         : (extent){tn_dim_min(e.least, x), tn_dim_max(e.greatest, x)};
    }
    return e;
}

/* Factors are taken not to be negative, and one that is not known to be a mask. */
static extent of_arithmetic(tracer t, const tn_node *node)
{
    extent a = extent_of(t, tn_input(node, 0)), b = extent_of(t, tn_input(node, 1));
    if (node->kind == TN_ADD)
        return (extent){tn_dim_add(a.least, b.least), tn_dim_add(a.greatest, b.greatest)};
    if (node->kind == TN_SUB)
        return (extent){tn_dim_sub(a.least, b.greatest), tn_dim_sub(a.greatest, b.least)};
    if (a.greatest == TN_UNKNOWN || b.greatest == TN_UNKNOWN)
        return (extent){0, a.greatest == TN_UNKNOWN ? b.greatest : a.greatest};
    return (extent){tn_dim_mul(a.least, b.least), tn_dim_mul(a.greatest, b.greatest)};
}

/* Rows of coordinates are mostly made by joining one column for each. */
static extent of_coordinate(tracer t, const tn_node *node)
{
    const tn_concat_params *p = node->kind == TN_CONCAT ? node->params : NULL;
    if (!p || p->count != t.stride || p->axis != tn_output(node, 0)->desc.shape.rank - 1)
        return unknown;
    return extent_of((tracer){0, 1, t.steps}, tn_input(node, p->first + t.first));
}

static extent of_result(tracer t, const tn_node *node)
{
    tn_shape shape = tn_output(node, 0)->desc.shape;
    switch (node->kind) {
    case TN_ADD:
    case TN_SUB:
    case TN_MUL:
        return node->inputs.count == 2 ? of_arithmetic(t, node) : unknown;
    case TN_RANGE: {
        tn_dim start = extent_of(t, tn_input(node, 0)).least,
               step = extent_of(t, tn_input(node, 2)).least,
               last = tn_dim_add(start, tn_dim_mul(step, tn_dim_sub(shape.dims[0], 1)));
        return tn_dim_below(step, 0) ? (extent){last, start} : (extent){start, last};
    }
    case TN_CUMULATE: /* Of a mask. */
        return (extent){0, shape.dims[((const tn_cumulate_params *)node->params)->axis]};
    case TN_SELECT: /* Such as i < 0 ? i + n : i, or padding ? 1 : i */
        return extent_of(t, tn_input(node, 2));
    case TN_EXPAND:
    case TN_TILE:
    case TN_TRANSPOSE:
        return extent_of(t, tn_input(node, 0));
    default:
        return unknown;
    }
}

static extent extent_of(tracer t, const tn_value *value)
{
    const tn_node *node = value->node;
    if (++*t.steps > MOST_STEPS || !tn_dtype_in(value->desc.dtype, TN_INTEGERS))
        return unknown;
    if (value->desc.constant || value->desc.elements)
        return of_elements(t, &value->desc);
    if (!node->understood)
        return unknown;
    if (node->kind == TN_IDENTITY || node->kind == TN_CAST || tn_is(node, TN_VIEW))
        return extent_of(t, tn_input(node, value->index));
    return t.stride > 1 ? of_coordinate(t, node) : of_result(t, node);
}

typedef struct preferences {
    tn_arena *arena;
    tn_constraints *soft;
    bool in_all_bodies;
    tn_map seen;
} preferences;

static void prefer_at_most(preferences *p, tn_dim a, tn_dim b)
{
    const tn_dim pair[] = {a, b};
    if (a == TN_UNKNOWN || b == TN_UNKNOWN || (tn_dim_is_number(a) && tn_dim_is_number(b)) ||
        tn_map_get_bytes(&p->seen, pair, sizeof pair))
        return;
    *tn_map_slot_bytes(p->arena, &p->seen, TN_DUP(p->arena, tn_dim, pair, 2), sizeof pair) = p;
    TN_PUSH(p->arena, *p->soft, (tn_constraint){TN_IS_AT_MOST, a, b});
}

/* Inference leaves it to the kernel to refuse an index that is out of range. */
static void make_room_for_indices(preferences *p, const tn_node *user, int operand)
{
    tn_dim lengths[TN_MAX_RANK];
    int count = tn_input(user, operand) && user->kind != TN_ONE_HOT
                    ? tn_indexed_lengths(user, operand, lengths)
                    : 0;
    for (int axis = 0; axis < count; axis++) {
        const tn_value *indices = tn_input(user, operand);
        if (indices->desc.constant && tn_dim_is_number(lengths[axis]))
            continue;
        extent e = extent_of((tracer){axis, count, &(int){0}}, indices);
        prefer_at_most(p, tn_dim_add(e.greatest, 1), lengths[axis]);
        if (tn_dim_below(e.least, 0))
            prefer_at_most(p, tn_dim_sub(0, e.least), lengths[axis]);
    }
}

static void make_room(preferences *p, const tn_graph *graph)
{
    TN_EACH_NODE (node, graph) {
        if (node->unneeded)
            continue;
        tn_shape shape = node->outputs.count ? node->outputs.at[0]->desc.shape : tn_scalar_shape();
        for (int i = 0; i < shape.rank; i++)
            prefer_at_most(p, 1, shape.dims[i]);
        for (int i = 0; i < node->inputs.count; i++)
            make_room_for_indices(p, node, i);
        for (int i = 0; i < tn_node_body_count(node); i++)
            if (p->in_all_bodies || node->kind == TN_CALL)
                make_room(p, tn_node_body(node, i));
    }
}

void tn_prefer_room(tn_arena *arena, const tn_graph *graph, bool in_all_bodies,
                    tn_constraints *soft)
{
    make_room(&(preferences){arena, soft, in_all_bodies}, graph);
}

static tn_dim at_largest(void *context, tn_dim part)
{
    enum { LARGEST_SPREAD = 1024 };
    return tn_expr_of(part) && tn_expr_of(part)->form == TN_FORM_SYMBOL ? LARGEST_SPREAD : part;
}

/* An axis that stays short however large the inputs are, as min(n, 1) does, is left alone. */
void tn_prefer_spread(tn_arena *arena, const tn_graph *graph, tn_constraints *soft)
{
    preferences p = {arena, soft};
    TN_EACH_NODE (node, graph) {
        tn_shape shape = node->outputs.count && !node->unneeded ? tn_output(node, 0)->desc.shape
                                                                : tn_scalar_shape();
        for (int i = 0; i < shape.rank; i++)
            if (tn_expr_of(shape.dims[i]) &&
                tn_dim_at_most(2, tn_dim_substitute(shape.dims[i], at_largest, NULL)))
                prefer_at_most(&p, 2, shape.dims[i]);
    }
}

/* Of the first input with that word in its name, and at least that rank. */
static tn_dim dim_of_input(const tn_graph *graph, const char *word, int rank, int from_end)
{
    for (int i = 0; i < graph->inputs.count; i++) {
        const tn_value *input = tn_graph_input(graph, i);
        if (input->desc.shape.rank >= rank && strcasestr(input->name, word))
            return input->desc.shape.dims[input->desc.shape.rank - from_end];
    }
    return TN_UNKNOWN;
}

/* Whether another input's dim is called so, as an encoder's states are like its mask's. */
static bool is_shared(const tn_graph *graph, const tn_value *mask, tn_dim dim)
{
    for (int i = 0; i < graph->inputs.count; i++) {
        const tn_value *input = tn_graph_input(graph, i);
        for (int axis = 0; input != mask && axis < input->desc.shape.rank; axis++)
            if (tn_dim_as_named(input->desc.shape.dims[axis]) == tn_dim_as_named(dim))
                return true;
    }
    return false;
}

/* Fused attention reads only the mask's sum and length, so the inputs' names must tell. */
void tn_prefer_full_masks(tn_arena *arena, const tn_graph *graph, tn_constraints *soft)
{
    tn_dim tokens = dim_of_input(graph, "ids", 2, 1), cache = dim_of_input(graph, "past", 3, 2);
    tokens = tokens == TN_UNKNOWN ? dim_of_input(graph, "embeds", 3, 2) : tokens;
    for (int i = 0; tokens != TN_UNKNOWN && tn_expr_of(cache) && i < graph->inputs.count; i++) {
        const tn_value *mask = tn_graph_input(graph, i);
        tn_shape shape = mask->desc.shape;
        if (shape.rank < 2 || !strcasestr(mask->name, "mask") || strcasestr(mask->name, "encoder"))
            continue;
        if (!is_shared(graph, mask, shape.dims[shape.rank - 1]))
            TN_PUSH(arena, *soft,
                    (tn_constraint){TN_IS_EQUAL, shape.dims[shape.rank - 1],
                                    tn_dim_add(cache, tokens)});
        return;
    }
}
