/* Transposes with a Reshape next to them. */
#include "passes/library/slices.h"
#include "passes/library/transposes.h"

/* Whether each axis i of `coarse` is the axes of `fine` from starts[i] up to starts[i + 1]. */
static bool group_axes(tn_shape fine, tn_shape coarse, int *starts)
{
    int next = 0;
    for (int i = 0; i < coarse.rank; i++) {
        starts[i] = next;
        for (tn_dim size = 1; !tn_dim_equal(size, coarse.dims[i]);) {
            if (next == fine.rank)
                return false;
            size = tn_dim_mul(size, fine.dims[next++]);
        }
    }
    starts[coarse.rank] = fine.rank;
    return coarse.rank > 0 && tn_shape_span(fine, next, fine.rank) == 1;
}

/* Transposing `x` by the first order, giving it the middle shape, and transposing by the second. */
typedef struct sandwich {
    tn_value *x;
    tn_shape first, second;
    tn_shape before, middle; /* On either side of the view. */
    int starts[TN_MAX_RANK + 1];
} sandwich;

static bool only_joins(sandwich *s)
{
    return group_axes(s->before, s->middle, s->starts);
}

static bool only_splits(sandwich *s)
{
    return group_axes(s->middle, s->before, s->starts);
}

/* With one Transpose, and the axes still to be joined. */
static tn_value *transpose_unjoined(tn_rewrite *rw, const sandwich *s)
{
    tn_dim both[TN_MAX_RANK];
    for (int i = 0, next = 0; i < s->second.rank; i++)
        for (int axis = s->starts[s->second.dims[i]]; axis < s->starts[s->second.dims[i] + 1];
             axis++)
            both[next++] = s->first.dims[axis];
    return tn_make_transpose(rw, s->x, (tn_shape){s->first.rank, both});
}

/* With the view first. `x` may have any shape that its elements are in order in. */
static tn_value *split_and_transpose(tn_rewrite *rw, const sandwich *s)
{
    tn_dim group_of[TN_MAX_RANK] = {0}, place[TN_MAX_RANK] = {0}, dims[TN_MAX_RANK],
           both[TN_MAX_RANK];
    for (int i = 0; i < s->first.rank; i++)
        group_of[s->first.dims[i]] = i;
    for (int i = 0, next = 0; i < s->first.rank; i++) {
        for (int axis = s->starts[group_of[i]]; axis < s->starts[group_of[i] + 1]; axis++) {
            dims[next] = s->middle.dims[axis];
            place[axis] = next++;
        }
    }
    for (int i = 0; i < s->second.rank; i++)
        both[i] = place[s->second.dims[i]];
    tn_value *split = tn_make_view(rw, s->x, (tn_shape){s->second.rank, dims});
    return tn_make_transpose(rw, split, (tn_shape){s->second.rank, both});
}

tn_match tn_merge_across_view(tn_rewrite *rw, tn_node *outer)
{
    const tn_node *view = tn_made_only_for(tn_input(outer, 0), TN_VIEW);
    const tn_node *inner = view ? tn_made_only_for(tn_input(view, 0), TN_TRANSPOSE) : NULL;
    if (!inner || tn_order_of(inner).rank == 0 || tn_order_of(outer).rank == 0)
        return TN_NO_MATCH;
    sandwich s = {tn_input(inner, 0), tn_order_of(inner), tn_order_of(outer),
                  tn_output_shape(inner), tn_output_shape(view)};
    bool joins = only_joins(&s);
    if (!joins && !only_splits(&s))
        return tn_decline(rw, "the Reshape both joins and splits axes");
    tn_value *merged = joins ? tn_make_view(rw, transpose_unjoined(rw, &s), tn_output_shape(outer))
                             : split_and_transpose(rw, &s);
    return merged ? tn_bypass(rw, outer, merged)
                  : tn_decline(rw, "no one node gives that shape for every size");
}

static tn_shape in_order(tn_rewrite *rw, int rank)
{
    tn_dim *axes = tn_scratch(rw, (size_t)rank, sizeof *axes);
    for (int i = 0; i < rank; i++)
        axes[i] = i;
    return (tn_shape){rank, axes};
}

tn_match tn_merge_across_transpose(tn_rewrite *rw, tn_node *last)
{
    enum { HIGHEST_RANK = 6 }; /* That every runtime transposes. */
    const tn_node *transpose = tn_made_only_for(tn_input(last, 0), TN_TRANSPOSE);
    const tn_node *view = transpose ? tn_made_only_for(tn_input(transpose, 0), TN_VIEW) : NULL;
    tn_shape order = tn_order_of(transpose);
    if (!view || order.rank == 0 || !tn_node_is_understood(last))
        return TN_NO_MATCH;
    tn_value *x = tn_input(view, 0), *merged = NULL;
    tn_shape from = tn_value_shape(x), to = tn_output_shape(last);
    if (from.rank < 1 || to.rank < 1 || tn_dim_max(from.rank, to.rank) > HIGHEST_RANK)
        return TN_NO_MATCH;
    sandwich later = {x, order, in_order(rw, to.rank), tn_output_shape(transpose), to},
             earlier = {x, in_order(rw, from.rank), order, from, tn_output_shape(view)};
    if (only_splits(&later))
        merged = split_and_transpose(rw, &later);
    if (!merged && only_joins(&earlier))
        merged = tn_make_view(rw, transpose_unjoined(rw, &earlier), to);
    return merged ? tn_bypass(rw, last, merged)
                  : tn_decline(rw, "neither view can pass the Transpose");
}

/* Where each element comes from, when the axes from `first` up to `end` are transposed among
 * themselves. */
static tn_shape list_sources(tn_rewrite *rw, tn_shape fine, tn_shape order, int first, int end)
{
    int64_t length = tn_shape_span(fine, first, end);
    tn_dim *sources = tn_scratch(rw, (size_t)length, sizeof *sources);
    for (int64_t i = 0; i < length; i++) {
        int64_t rest = i;
        for (int axis = end - 1; axis >= first; axis--) {
            int from = (int)order.dims[axis];
            sources[i] += rest % fine.dims[from] * tn_shape_span(fine, from + 1, end);
            rest /= fine.dims[from];
        }
    }
    return (tn_shape){(int)length, sources};
}

tn_match tn_gather_shuffle(tn_rewrite *rw, tn_node *view)
{
    const tn_node *transpose = tn_made_only_for(tn_input(view, 0), TN_TRANSPOSE);
    const tn_node *split = transpose ? tn_made_only_for(tn_input(transpose, 0), TN_VIEW) : NULL;
    tn_shape order = tn_order_of(transpose);
    tn_shape x = tn_output_shape(view);
    int starts[TN_MAX_RANK + 1], axis = -1;
    if (!split || order.rank == 0 || !tn_shape_equal(tn_input_shape(split, 0), x) ||
        !group_axes(tn_output_shape(split), x, starts))
        return TN_NO_MATCH;
    for (int group = 0; group < x.rank; group++) {
        for (int i = starts[group]; i < starts[group + 1]; i++) {
            if (order.dims[i] != i && axis >= 0 && axis != group)
                return tn_decline(rw, "it reorders more than one axis");
            axis = order.dims[i] != i ? group : axis;
        }
    }
    if (axis < 0 || !tn_dim_is_number(x.dims[axis]) || x.dims[axis] == 0 ||
        x.dims[axis] > TN_MOST_INDICES ||
        !tn_dim_at_most(TN_LEAST_RUN, tn_shape_span(x, axis + 1, x.rank)))
        return tn_decline(rw, "a Gather would be slower");
    tn_shape sources =
        list_sources(rw, tn_output_shape(split), order, starts[axis], starts[axis + 1]);
    tn_value *indices = tn_make_indices(rw, sources.dims, sources.rank);
    return tn_replace(rw, view, tn_make_gather(rw, tn_input(split, 0), indices, axis));
}
