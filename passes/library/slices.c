/* Slices, Gathers and Concats that merge with another of their kind. */
#include "passes/library/slices.h"

typedef struct range {
    tn_dim begin, end, step, offset, size;
} range;

static range range_of(const tn_node *slice, int axis)
{
    return (range){tn_param(slice, "begins").list.dims[axis],
                   tn_param(slice, "ends").list.dims[axis],
                   tn_param(slice, "steps").list.dims[axis],
                   tn_param(slice, "offsets").list.dims[axis], tn_output_shape(slice).dims[axis]};
}

static bool is_whole(range r)
{
    return r.begin == 0 && r.end == TN_TO_THE_END && r.step == 1;
}

static tn_match merge_slices(tn_rewrite *rw, tn_node *outer)
{
    const tn_node *inner = tn_made_by(tn_input(outer, 0), TN_SLICE);
    int rank = tn_param(inner, "begins").list.rank;
    if (rank == 0 || !tn_param(outer, "begins").type || tn_constant_input(inner, 0))
        return TN_NO_MATCH;
    tn_dim begins[TN_MAX_RANK], ends[TN_MAX_RANK], steps[TN_MAX_RANK];
    for (int i = 0; i < rank; i++) {
        range a = range_of(inner, i), b = range_of(outer, i), both = is_whole(a) ? b : a;
        if (!is_whole(a) && !is_whole(b)) {
            both.begin = tn_dim_add(a.offset, tn_dim_mul(b.offset, a.step));
            both.end = tn_dim_add(both.begin, tn_dim_mul(b.size, a.step * b.step));
        }
        if (!tn_dim_is_number(both.begin) || !tn_dim_is_number(both.end))
            return tn_decline(rw, "both cut an axis of dynamic size");
        begins[i] = both.begin;
        ends[i] = both.end;
        steps[i] = a.step * b.step;
    }
    const tn_argument *bounds =
        TN_ARGUMENTS({"begins", tn_integers(begins, rank)}, {"ends", tn_integers(ends, rank)},
                     {"steps", tn_integers(steps, rank)});
    return tn_replace(rw, outer, tn_remake(rw, inner, bounds, NULL, 0));
}

static tn_match flatten_concat(tn_rewrite *rw, tn_node *concat)
{
    tn_datum axis = tn_param(concat, "axis");
    int given = tn_data_count(concat), count = 0;
    if (!axis.type || tn_param(concat, "stacks").integer || given > TN_MOST_PARTS ||
        tn_output_shape(concat).rank < 1)
        return TN_NO_MATCH;
    tn_value *parts[TN_MOST_PARTS * TN_MOST_PARTS / 4]; /* given * (TN_MOST_PARTS - given) */
    bool changed = false;
    for (int i = 0; i < given; i++) {
        tn_value *part = tn_data_input(concat, i);
        tn_shape shape = tn_value_shape(part);
        const tn_node *inner = tn_made_only_for(part, TN_CONCAT);
        bool is_empty = shape.rank > axis.integer && shape.dims[axis.integer] == 0,
             is_nested = inner && !tn_param(inner, "stacks").integer &&
                         tn_param(inner, "axis").integer == axis.integer &&
                         given + tn_data_count(inner) <= TN_MOST_PARTS;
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
            {"merge-slices", TN_SLICE, merge_slices, "x[a:b][c:d] -> x[a + c:a + d]"},
            {"slices-into-split", TN_SLICE, tn_slices_into_split, "x[:k], x[k:] -> Split(x)"},
            {"rejoin-pieces", TN_CONCAT, tn_rejoin_pieces,
             "Concat(x[:k], x[k:]) -> x; in another order, a Gather from x"},
            {"flatten-concat", TN_CONCAT, flatten_concat,
             "Concat(a, Concat(b, c), empty) -> Concat(a, b, c)"},
            {"restack", TN_CONCAT, tn_restack, "Stack(x[0], x[1], ...) -> x"},
            {"take-part", TN_ANY_KIND, tn_take_part,
             "Concat(a, b)[:len(a)] -> a, by Slice, Split or Gather"},
            {0},
        },
    .text = tn_slices_rules,
};
