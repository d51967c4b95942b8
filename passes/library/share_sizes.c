/* Small integer tensors whose elements are the same expressions are equal, however they were
 * computed. The walk goes in order, since a later twin might depend on the value it replaces. */
#include "passes/library/match.h"

typedef struct sizes_seen {
    tn_map whole;   /* By dtype, shape and elements. */
    tn_map holders; /* By dtype and one element: the first vector that has it. */
} sizes_seen;

static int count_of(const tn_value *value)
{
    return (int)tn_shape_span(value->desc.shape, 0, value->desc.shape.rank);
}

/* Behind a Switch or an Enter, a value may be dead or belong to another frame. */
static bool is_size(const tn_node *node)
{
    const tn_value *value = tn_output(node, 0);
    if (node->outputs.count != 1 || !value->desc.elements || node->guarded || node->unneeded ||
        !tn_node_is_pure(node))
        return false;
    for (int i = 0; i < count_of(value); i++)
        if (value->desc.elements[i] == TN_UNKNOWN)
            return false;
    return count_of(value) > 0;
}

static tn_value **twin_of(tn_rewrite *rw, sizes_seen *seen, const tn_value *value)
{
    tn_shape shape = value->desc.shape;
    size_t length = 2 + (size_t)shape.rank + (size_t)count_of(value);
    int64_t *key = tn_scratch(rw, length, sizeof *key);
    key[0] = value->desc.dtype;
    key[1] = shape.rank;
    tn_copy(key + 2, shape.dims, (size_t)shape.rank * sizeof *key);
    tn_copy(key + 2 + shape.rank, value->desc.elements, (size_t)count_of(value) * sizeof *key);
    return (tn_value **)tn_map_slot_bytes(rw->scratch, &seen->whole, key, length * sizeof *key);
}

static tn_value **holder_of(tn_rewrite *rw, sizes_seen *seen, const tn_value *value, int index)
{
    const int64_t key[] = {value->desc.dtype, value->desc.elements[index]};
    return (tn_value **)tn_map_slot_bytes(rw->scratch, &seen->holders,
                                          TN_DUP(rw->scratch, int64_t, key, 2), sizeof key);
}

static bool is_there(const tn_value *value)
{
    return value && !value->node->removed;
}

static void remember(tn_rewrite *rw, sizes_seen *seen, tn_value *value)
{
    *twin_of(rw, seen, value) = value;
    for (int i = 0;
         value->node->kind == TN_SHAPE && value->desc.shape.rank == 1 && i < count_of(value); i++) {
        tn_value **holder = holder_of(rw, seen, value, i);
        *holder = is_there(*holder) ? *holder : value;
    }
}

/* Whether replacing the node by one that reads `kept` leaves fewer nodes. */
static bool frees_an_operand(const tn_node *node, const tn_value *kept)
{
    for (int i = 0; i < node->inputs.count; i++) {
        const tn_value *operand = tn_input(node, i);
        if (operand && operand != kept && operand->desc.elements && tn_is_fusable(operand->node))
            return true;
    }
    return false;
}

/* One Gather, if an earlier Shape has all the elements. */
static tn_value *pick_from(tn_rewrite *rw, tn_value *holder, const tn_value *value)
{
    int64_t indices[TN_SMALL_TENSOR];
    for (int i = 0; i < count_of(value); i++) {
        for (indices[i] = 0; holder->desc.elements[indices[i]] != value->desc.elements[i];)
            if (++indices[i] == count_of(holder))
                return NULL;
    }
    tn_value *picked =
        tn_build_ints(&rw->builder, rw->model->dialect->size_dtype, value->desc.shape, indices);
    return tn_build(&rw->builder, TN_GATHER, &(tn_axis_params){0}, TN_INPUTS(holder, picked));
}

static void share(tn_rewrite *rw, sizes_seen *seen, tn_node *node)
{
    tn_value *value = tn_output(node, 0), *twin = *twin_of(rw, seen, value);
    tn_turn_to(rw, node);
    if (is_there(twin) && tn_replace(rw, node, twin) == TN_MATCHED)
        return;
    tn_value *holder = *holder_of(rw, seen, value, 0);
    tn_value *picked =
        is_there(holder) && frees_an_operand(node, holder) ? pick_from(rw, holder, value) : NULL;
    bool replaced = picked && picked->desc.elements && tn_replace(rw, node, picked) == TN_MATCHED;
    remember(rw, seen, replaced ? picked : value);
}

static tn_status run(tn_rewrite *rw, tn_graph *graph)
{
    bool any = false;
    TN_EACH_NODE (node, graph)
        any |= is_size(node);
    tn_nodes order = {0};
    sizes_seen seen = {0};
    if (any)
        TN_TRY(tn_sort_nodes(rw->scratch, graph, &order));
    for (int i = 0; i < order.count; i++)
        if (!order.at[i]->removed && is_size(order.at[i]))
            share(rw, &seen, order.at[i]);
    return TN_OK;
}

const tn_pass_spec tn_share_sizes_pass = {
    "share-sizes",
    "Computes each expression over the dynamic dims once",
    .run = run,
};
