/* Small integer tensors whose elements are the same expressions are equal, however they were
 * computed. The walk goes in order, since a later twin might depend on the value it replaces. */
#include <limits.h>

#include "passes/library/library.h"

enum { MOST_RECENT = 4 };

typedef struct recent {
    tn_value *at[MOST_RECENT]; /* A ring. */
    unsigned count;
} recent;

typedef struct sizes_seen {
    tn_map whole;   /* By dtype, shape and elements. */
    tn_map holders; /* By dtype and one element: the first vector that has it. */
    recent shapes;
    recent parts; /* Of Concats. */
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
    if (value->node->kind == TN_SHAPE && value->desc.shape.rank == 1)
        seen->shapes.at[seen->shapes.count++ % MOST_RECENT] = value;
}

/* Only those may be measured: another tensor would no longer fuse into its one reader. */
static void remember_part(sizes_seen *seen, const tn_node *node)
{
    tn_value *value = tn_output(node, 0);
    int looked = 0;
    bool is_part = false;
    for (const tn_use *use = value ? value->uses : NULL; use && looked++ < TN_MOST_SIBLINGS;
         use = use->next)
        is_part |= use->user->kind == TN_CONCAT;
    if (is_part && !node->guarded && !node->unneeded && value->desc.shape.rank > 1 &&
        !tn_is_reference(value))
        seen->parts.at[seen->parts.count++ % MOST_RECENT] = value;
}

/* How many nodes would go with this one, apart from constants and `kept`. It looks only so far. */
static int count_freed(const tn_node *node, const tn_value *kept)
{
    const tn_node *freed[TN_MOST_SIBLINGS] = {node};
    const tn_value *read[TN_MOST_SIBLINGS];
    int count = 1, reads = 0;
    for (int n = 0; n < count; n++) {
        for (int i = 0; i < freed[n]->inputs.count && reads < TN_MOST_SIBLINGS - 1; i++) {
            const tn_value *operand = tn_input(freed[n], i);
            if (!operand || operand == kept || !operand->desc.elements)
                continue;
            read[reads++] = operand;
            int uses = 0;
            for (int k = 0; k < reads; k++)
                uses += read[k]->node == operand->node;
            if (uses == tn_node_use_count(operand->node))
                freed[count++] = operand->node;
        }
    }
    return count;
}

/* Each element is holder[index] * factor + offset. */
typedef struct formula {
    int64_t indices[TN_SMALL_TENSOR], factors[TN_SMALL_TENSOR], offsets[TN_SMALL_TENSOR];
    bool picks, scales, shifts;
} formula;

/* The factors are those of strides; the offset is one that no integer type of a size overflows on.
 */
static bool solve(tn_rewrite *rw, tn_dim size, tn_dim known, int64_t *factor, int64_t *offset)
{
    enum { LARGEST_OFFSET = 1 << 20 };
    static const int64_t factors[] = {0, 1, 2, 3, 4, 8, 16, 32};
    for (int i = 0; i < TN_COUNT(factors); i++) {
        *factor = factors[i];
        *offset = tn_dim_sub(size, tn_simplify_dim(rw->inference, tn_dim_mul(known, *factor)));
        if (*offset >= -LARGEST_OFFSET && *offset <= LARGEST_OFFSET)
            return true;
        if (tn_dim_is_number(known))
            break;
    }
    return false;
}

/* An element that is there as it is comes first, and then the one in the same place. */
static bool find_source(tn_rewrite *rw, tn_shape held, const tn_value *value, int i, formula *f)
{
    int count = held.rank;
    for (int turn = 0; turn < 2 * count; turn++) {
        f->indices[i] = (i + turn) % count;
        tn_dim known = held.dims[f->indices[i]], size = value->desc.elements[i];
        f->factors[i] = 1;
        f->offsets[i] = 0;
        if (turn < count ? known == size : solve(rw, size, known, &f->factors[i], &f->offsets[i]))
            return true;
    }
    return false;
}

/* Returns how many nodes it takes, or INT_MAX. */
static int find_formula(tn_rewrite *rw, tn_shape held, const tn_value *value, formula *f)
{
    f->picks = !tn_shape_equal(TN_SHAPE_OF(held.rank), value->desc.shape);
    f->scales = f->shifts = false;
    for (int i = 0; i < count_of(value); i++) {
        if (!find_source(rw, held, value, i, f))
            return INT_MAX;
        f->picks |= f->indices[i] != i;
        f->scales |= f->factors[i] != 1;
        f->shifts |= f->offsets[i] != 0;
    }
    return f->picks + f->scales + f->shifts;
}

static tn_value *make_formula(tn_rewrite *rw, tn_value *x, const tn_desc *like, const formula *f)
{
    tn_builder *b = &rw->builder;
    if (f->picks) {
        tn_value *indices =
            tn_build_ints(b, rw->model->dialect->size_dtype, like->shape, f->indices);
        x = tn_build(b, TN_GATHER, &(tn_axis_params){0}, TN_INPUTS(x, indices));
    }
    if (f->scales)
        x = tn_make(rw, TN_MUL,
                    TN_INPUTS(x, tn_build_ints(b, like->dtype, like->shape, f->factors)));
    if (f->shifts)
        x = tn_make(rw, TN_ADD,
                    TN_INPUTS(x, tn_build_ints(b, like->dtype, like->shape, f->offsets)));
    return x;
}

/* The Shape that the node's operands come from by their first operands, if it is near. */
static tn_value *shape_behind(const tn_node *node)
{
    enum { FARTHEST_LOOK = 4 };
    for (int i = 0; i < FARTHEST_LOOK; i++) {
        tn_value *operand = NULL;
        for (int k = node->inputs.count - 1; k >= 0; k--)
            if (tn_input(node, k) && tn_input(node, k)->desc.elements)
                operand = tn_input(node, k);
        if (!operand || operand->node->kind == TN_SHAPE)
            return operand && operand->desc.shape.rank == 1 && is_size(operand->node) ? operand
                                                                                      : NULL;
        node = operand->node;
    }
    return NULL;
}

/* From one earlier Shape, if that leaves fewer nodes. */
static tn_value *recompute(tn_rewrite *rw, const tn_node *node, tn_value *holder)
{
    const tn_value *value = tn_output(node, 0);
    int freed =
        is_there(holder) && holder->desc.dtype == value->desc.dtype ? count_freed(node, holder) : 0;
    formula f;
    if (freed < 2 ||
        find_formula(rw, (tn_shape){count_of(holder), holder->desc.elements}, value, &f) >= freed)
        return NULL;
    tn_value *made = make_formula(rw, holder, &value->desc, &f);
    return made && made->desc.elements ? made : NULL;
}

/* A decoder computes the size of an image that is then joined to one of that very size. */
static tn_value *measure_part(tn_rewrite *rw, sizes_seen *seen, const tn_node *node)
{
    const tn_value *value = tn_output(node, 0);
    bool may = seen->parts.count > 0 && !value->desc.constant &&
               value->desc.dtype == rw->model->dialect->size_dtype;
    int freed = may ? count_freed(node, NULL) : 0;
    for (int i = 0; i < MOST_RECENT && freed > 1; i++) {
        tn_value *part = seen->parts.at[i];
        formula f;
        if (!is_there(part) || find_formula(rw, part->desc.shape, value, &f) >= freed - 1 ||
            f.scales || f.shifts)
            continue;
        tn_value *shape = tn_make_op(rw, "Shape", NULL, &part, 1);
        return shape && shape->desc.elements ? make_formula(rw, shape, &value->desc, &f) : NULL;
    }
    return NULL;
}

static void share(tn_rewrite *rw, sizes_seen *seen, tn_node *node)
{
    tn_value *value = tn_output(node, 0), *twin = *twin_of(rw, seen, value);
    tn_turn_to(rw, node);
    if (is_there(twin) && tn_replace(rw, node, twin) == TN_MATCHED)
        return;
    tn_value *made = recompute(rw, node, *holder_of(rw, seen, value, 0));
    made = made ? made : recompute(rw, node, shape_behind(node));
    for (int i = 0; !made && i < MOST_RECENT; i++)
        made = recompute(rw, node, seen->shapes.at[i]);
    made = made ? made : measure_part(rw, seen, node);
    bool replaced = made && tn_replace(rw, node, made) == TN_MATCHED;
    remember(rw, seen, replaced ? made : value);
}

static tn_status sweep(tn_rewrite *rw, tn_graph *graph)
{
    tn_nodes order = {0};
    sizes_seen seen = {0};
    TN_TRY(tn_sort_nodes(rw->scratch, graph, &order));
    for (int i = 0; i < order.count; i++)
        if (!order.at[i]->removed && is_size(order.at[i]))
            share(rw, &seen, order.at[i]);
        else if (!order.at[i]->removed)
            remember_part(&seen, order.at[i]);
    return TN_OK;
}

/* A size that is recomputed may leave an earlier one as the last user of its operands. */
static tn_status run(tn_rewrite *rw, tn_graph *graph)
{
    enum { MOST_SWEEPS = 8 };
    bool again = false;
    TN_EACH_NODE (node, graph)
        again |= is_size(node);
    if (again && !graph->owner) /* So that every size is written in the light of all constraints. */
        TN_TRY(tn_infer_graph(rw->inference, graph));
    for (int i = 0; again && i < MOST_SWEEPS; i++) {
        int64_t patches = rw->patches;
        TN_TRY(sweep(rw, graph));
        again = rw->patches > patches;
    }
    return TN_OK;
}

const tn_pass_spec tn_share_sizes_pass = {
    "share-sizes",
    "Computes each expression over the dynamic dims once",
    .run = run,
};
