/* Stretches of one axis that share out a tensor, or that undo a Concat or are undone by one. */
#include <math.h>
#include <string.h>

#include "passes/library/slices.h"

enum { MOST_PARTS = 64 }; /* So that flattening a long chain does not take quadratic time. */

/* whole[start:start + size] on one axis, with all of the others. */
typedef struct piece {
    tn_value *whole;
    int axis;
    tn_dim start, size;
} piece;

/* The tensor that a Slice, a Split or a Gather takes from, or NULL. */
static tn_value *source_of(const tn_node *node)
{
    tn_kind kind = tn_node_kind(node);
    bool takes = kind == TN_SLICE || kind == TN_SPLIT || kind == TN_GATHER;
    return takes && tn_node_is_understood(node) ? tn_data_input(node, 0) : NULL;
}

static piece slice_piece(const tn_node *slice, piece p)
{
    const tn_dim *offsets = tn_param(slice, "offsets").list.dims,
                 *sizes = tn_param(slice, "sizes").list.dims,
                 *steps = tn_param(slice, "steps").list.dims;
    tn_shape x = tn_value_shape(p.whole);
    for (int i = 0; i < x.rank; i++)
        if (steps[i] != 1 || (i != p.axis && (offsets[i] || !tn_dim_equal(sizes[i], x.dims[i]))))
            return (piece){0};
    return (piece){p.whole, p.axis, offsets[p.axis], sizes[p.axis]};
}

static piece split_piece(const tn_node *split, int index, piece p)
{
    bool unstacks = tn_param(split, "unstacks").integer;
    if (tn_output_count(split) > MOST_PARTS)
        return (piece){0};
    for (int i = 0; i <= index; i++) {
        p.start = tn_dim_add(p.start, p.size);
        p.size = unstacks ? 1 : tn_value_shape(tn_output(split, i)).dims[p.axis];
    }
    return p;
}

static piece gather_piece(const tn_node *gather, piece p)
{
    const tn_tensor *indices = tn_constant_input(gather, 1);
    if (tn_param(gather, "batch_dims").integer || !indices || tn_tensor_count(indices) != 1 ||
        !(fabs(tn_tensor_real(indices, 0)) <= INT32_MAX))
        return (piece){0};
    tn_dim index = tn_tensor_integer(indices, 0), length = tn_value_shape(p.whole).dims[p.axis];
    bool wraps = index < 0 && tn_param(gather, "wraps").integer;
    return (piece){p.whole, p.axis, tn_dim_add(index, wraps ? length : 0), 1};
}

/* The value as a piece of that axis, in whatever shape. It has no `whole` if it is none. */
static piece piece_along(const tn_value *value, tn_dim axis)
{
    const tn_node *node = tn_value_node(value);
    piece p = {source_of(node), (int)axis};
    if (p.whole && tn_is(node, TN_SLICE))
        return slice_piece(node, p);
    if (!p.whole || tn_param(node, "axis").integer != axis)
        return (piece){0};
    return tn_is(node, TN_SPLIT) ? split_piece(node, tn_value_index(value), p)
                                 : gather_piece(node, p);
}

static tn_match restack(tn_rewrite *rw, tn_node *stack)
{
    tn_datum axis = tn_param(stack, "axis");
    int count = axis.type ? tn_data_count(stack) : 0;
    tn_value *whole = count > 0 ? source_of(tn_value_node(tn_data_input(stack, 0))) : NULL;
    if (!whole || !tn_shape_equal(tn_value_shape(whole), tn_output_shape(stack)) ||
        tn_value_shape(whole).dims[axis.integer] != count)
        return TN_NO_MATCH;
    for (int i = 0; i < count; i++) {
        const tn_value *row = tn_data_input(stack, i);
        piece p =
            source_of(tn_value_node(row)) == whole ? piece_along(row, axis.integer) : (piece){0};
        if (p.start != i || p.size != 1)
            return TN_NO_MATCH;
    }
    return tn_bypass(rw, stack, whole);
}

static tn_value *part_at(const tn_node *concat, piece p)
{
    tn_dim start = 0, stacks = tn_param(concat, "stacks").integer;
    for (int i = 0; i < tn_data_count(concat); i++) {
        tn_value *part = tn_data_input(concat, i);
        if (tn_value_shape(part).rank < 0 || tn_is_reference(part))
            return NULL;
        tn_dim size = stacks ? 1 : tn_value_shape(part).dims[p.axis];
        if (tn_dim_equal(start, p.start) && tn_dim_equal(size, p.size))
            return part;
        start = tn_dim_add(start, size);
    }
    return NULL;
}

static tn_match take_part(tn_rewrite *rw, tn_node *node)
{
    const tn_node *concat = tn_made_by(source_of(node), TN_CONCAT);
    if (!concat || tn_data_count(concat) > MOST_PARTS)
        return TN_NO_MATCH;
    tn_value **parts = tn_scratch(rw, (size_t)tn_output_count(node), sizeof(tn_value *));
    for (int i = 0; i < tn_output_count(node); i++) {
        const tn_value *result = tn_output(node, i);
        if (tn_use_count(result) == 0)
            continue;
        piece p = piece_along(result, tn_param(concat, "axis").integer);
        if (!p.whole)
            return TN_NO_MATCH;
        parts[i] = tn_make_view(rw, part_at(concat, p), tn_value_shape(result));
        if (!parts[i])
            return tn_decline(rw, "what it takes is not exactly one part");
    }
    return tn_replace_all(rw, node, parts);
}

/* One between fixed bounds, whose sums cannot overflow, and with no axis dropped. */
static piece fixed_piece(const tn_value *value)
{
    const tn_node *node = tn_value_node(value);
    tn_shape own = tn_value_shape(value), x = {0};
    if (tn_is(node, TN_SPLIT) ? source_of(node) != NULL : tn_param(node, "keeps_axes").integer)
        x = tn_value_shape(tn_data_input(node, 0));
    int axis = 0;
    while (x.rank == own.rank && axis < x.rank && tn_dim_equal(own.dims[axis], x.dims[axis]))
        axis++;
    piece p = x.rank == own.rank && axis < x.rank ? piece_along(value, axis) : (piece){0};
    return p.start >= 0 && p.start <= INT32_MAX && p.size > 0 && p.size <= INT32_MAX ? p
                                                                                     : (piece){0};
}

/* A result of a node of that kind that is a piece like `*p`, from the same start; and its size. A
 * node that waits for something else, or runs elsewhere, is no sibling. */
static tn_value *find_sibling(const tn_node *like, tn_kind kind, piece *p)
{
    TN_EACH_USE (use, p->whole) {
        const tn_node *user = tn_use_node(use);
        bool is_sibling = tn_is(user, kind) && tn_control_count(user) == 0 &&
                          strcmp(tn_node_device(user), tn_node_device(like)) == 0;
        for (int i = 0; is_sibling && i < tn_output_count(user); i++) {
            piece found = fixed_piece(tn_output(user, i));
            if (found.whole == p->whole && found.axis == p->axis && found.start == p->start &&
                *tn_value_name(tn_output(user, i))) {
                p->size = found.size;
                return tn_output(user, i);
            }
        }
    }
    return NULL;
}

/* The first of the slices makes the Split, and the others then find it. */
static tn_match slices_into_split(tn_rewrite *rw, tn_node *slice)
{
    tn_value *x = tn_input(slice, 0);
    if (tn_use_count(x) < 2 || tn_use_count(x) > TN_MOST_SIBLINGS || tn_value_constant(x) ||
        tn_value_elements(x) || tn_node_is_conditional(slice))
        return TN_NO_MATCH;
    piece own = fixed_piece(tn_output(slice, 0)), other = own;
    tn_value *part = own.whole ? find_sibling(slice, TN_SPLIT, &other) : NULL;
    if (part && other.size == own.size && tn_has_constant_params(tn_value_node(part)))
        return tn_replace(rw, slice, part);

    tn_dim sizes[TN_MOST_SIBLINGS];
    int count = 0, index = -1;
    for (other.start = 0; own.whole && (part = find_sibling(slice, TN_SLICE, &other));
         other.start += other.size) {
        if (tn_value_is_output(part) && tn_model_format(tn_node_model(slice)) == TN_TENSORFLOW)
            return TN_NO_MATCH; /* Its name would take a node of its own. */
        index = other.start == own.start && other.size == own.size ? count : index;
        sizes[count++] = other.size;
    }
    if (index < 0 || count < 2 || other.start != tn_value_shape(x).dims[own.axis])
        return TN_NO_MATCH;
    part = tn_make_kind(
        rw, TN_SPLIT, NULL,
        TN_ARGUMENTS({"axis", tn_integer(own.axis)}, {"sizes", tn_integers(sizes, count)}), &x, 1);
    return tn_replace(rw, slice, part ? tn_output(tn_value_node(part), index) : NULL);
}

static tn_match rejoin_pieces(tn_rewrite *rw, tn_node *concat)
{
    int count = tn_node_is_understood(concat) ? tn_data_count(concat) : 0;
    tn_value *whole = count > 1 ? source_of(tn_value_node(tn_data_input(concat, 0))) : NULL;
    if (!whole || tn_param(concat, "stacks").integer || count > MOST_PARTS)
        return TN_NO_MATCH;
    tn_dim axis = tn_param(concat, "axis").integer, indices[TN_MOST_INDICES], length = 0;
    bool in_order = true, are_shared = false;
    for (int i = 0; i < count; i++) {
        const tn_value *part = tn_data_input(concat, i);
        piece p = fixed_piece(part);
        if (p.whole != whole || p.axis != axis)
            return TN_NO_MATCH;
        for (tn_dim k = 0; length + p.size <= TN_MOST_INDICES && k < p.size; k++)
            indices[length + k] = p.start + k;
        in_order &= p.start == length;
        are_shared |= tn_use_count(part) != 1 || tn_node_use_count(tn_value_node(part)) > count;
        length += p.size;
    }
    tn_shape x = tn_value_shape(whole);
    if (in_order && length == x.dims[axis])
        return tn_bypass(rw, concat, whole);
    if (length > TN_MOST_INDICES || are_shared ||
        !tn_dim_at_most(TN_LEAST_RUN, tn_shape_span(x, (int)axis + 1, x.rank)))
        return tn_decline(rw, "a Gather would be slower");
    return tn_replace(rw, concat,
                      tn_make_gather(rw, whole, tn_make_indices(rw, indices, (int)length), axis));
}

static tn_match flatten_concat(tn_rewrite *rw, tn_node *concat)
{
    tn_datum axis = tn_param(concat, "axis");
    int given = tn_data_count(concat), count = 0;
    if (!axis.type || tn_param(concat, "stacks").integer || given > MOST_PARTS ||
        tn_output_shape(concat).rank < 1)
        return TN_NO_MATCH;
    tn_value *parts[MOST_PARTS * MOST_PARTS / 4]; /* given * (MOST_PARTS - given) */
    bool changed = false;
    for (int i = 0; i < given; i++) {
        tn_value *part = tn_data_input(concat, i);
        tn_shape shape = tn_value_shape(part);
        const tn_node *inner = tn_made_only_for(part, TN_CONCAT);
        bool is_empty = shape.rank > axis.integer && shape.dims[axis.integer] == 0,
             is_nested = inner && !tn_param(inner, "stacks").integer &&
                         tn_param(inner, "axis").integer == axis.integer &&
                         given + tn_data_count(inner) <= MOST_PARTS;
        for (int k = 0; !is_empty && k < (is_nested ? tn_data_count(inner) : 1); k++)
            parts[count++] = is_nested ? tn_data_input(inner, k) : part;
        changed |= is_nested || is_empty;
    }
    if (!changed || count == 0)
        return TN_NO_MATCH;
    return tn_bypass(rw, concat,
                     count > 1 ? tn_make_kind(rw, TN_CONCAT, concat, NULL, parts, count) : *parts);
}

extern const char tn_slices_rules[];

const tn_pass_spec tn_slices_pass = {
    "slices",
    .rules =
        (const tn_rule[]){
            {"slices-into-split", TN_SLICE, slices_into_split, "x[:k], x[k:] -> Split(x)"},
            {"rejoin-pieces", TN_CONCAT, rejoin_pieces,
             "Concat(x[:k], x[k:]) -> x; in another order, a Gather from x"},
            {"flatten-concat", TN_CONCAT, flatten_concat,
             "Concat(a, Concat(b, c), empty) -> Concat(a, b, c)"},
            {"restack", TN_CONCAT, restack, "Stack(x[0], x[1], ...) -> x"},
            {"take-part", TN_ANY_KIND, take_part,
             "Concat(a, b)[:len(a)] -> a, by Slice, Split or Gather"},
            {0},
        },
    .text = tn_slices_rules,
};
