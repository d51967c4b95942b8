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

/* The view joins axes, so they can be joined last. */
static tn_value *join_last(tn_rewrite *rw, const tn_node *inner, const tn_node *outer,
                           const int *starts)
{
    tn_list first = tn_order_of(inner), second = tn_order_of(outer);
    tn_dim both[TN_MAX_RANK];
    for (int i = 0, next = 0; i < second.count; i++)
        for (int axis = starts[second.at[i]]; axis < starts[second.at[i] + 1]; axis++)
            both[next++] = first.at[axis];
    tn_value *moved = tn_make_transpose(rw, tn_input(inner, 0), (tn_list){first.count, both});
    return tn_make_view(rw, moved, tn_output_shape(outer));
}

/* The view splits axes, so they can be split first. */
static tn_value *split_first(tn_rewrite *rw, const tn_node *inner, const tn_node *outer,
                             const int *starts)
{
    tn_list first = tn_order_of(inner), second = tn_order_of(outer);
    tn_dim group_of[TN_MAX_RANK], dims[TN_MAX_RANK], place[TN_MAX_RANK], both[TN_MAX_RANK];
    for (int i = 0; i < first.count; i++)
        group_of[first.at[i]] = i;
    for (int i = 0, next = 0; i < first.count; i++) {
        for (int axis = starts[group_of[i]]; axis < starts[group_of[i] + 1]; axis++) {
            dims[next] = tn_input_shape(outer, 0).dims[axis];
            place[axis] = next++;
        }
    }
    for (int i = 0; i < second.count; i++)
        both[i] = place[second.at[i]];
    tn_value *split = tn_make_view(rw, tn_input(inner, 0), (tn_shape){second.count, dims});
    return tn_make_transpose(rw, split, (tn_list){second.count, both});
}

tn_match tn_merge_across_view(tn_rewrite *rw, tn_node *outer)
{
    const tn_node *view = tn_made_only_for(tn_input(outer, 0), TN_VIEW);
    const tn_node *inner = view ? tn_made_only_for(tn_input(view, 0), TN_TRANSPOSE) : NULL;
    if (!inner || tn_order_of(inner).count == 0 || tn_order_of(outer).count == 0)
        return TN_NO_MATCH;
    tn_shape from = tn_output_shape(inner), to = tn_output_shape(view);
    int starts[TN_MAX_RANK + 1];
    bool joins = group_axes(from, to, starts);
    if (!joins && !group_axes(to, from, starts))
        return tn_decline(rw, "the Reshape both joins and splits axes");
    tn_value *merged = (joins ? join_last : split_first)(rw, inner, outer, starts);
    return merged ? tn_bypass(rw, outer, merged)
                  : tn_decline(rw, "no one node gives that shape for every size");
}

/* Where each element comes from, when the axes from `first` up to `end` are transposed among
 * themselves. */
static tn_list list_sources(tn_rewrite *rw, tn_shape fine, tn_list order, int first, int end)
{
    int64_t length = tn_shape_span(fine, first, end);
    tn_dim *sources = tn_scratch(rw, (size_t)length, sizeof *sources);
    for (int64_t i = 0; i < length; i++) {
        int64_t rest = i;
        for (int axis = end - 1; axis >= first; axis--) {
            int from = (int)order.at[axis];
            sources[i] += rest % fine.dims[from] * tn_shape_span(fine, from + 1, end);
            rest /= fine.dims[from];
        }
    }
    return (tn_list){(int)length, sources};
}

tn_match tn_gather_shuffle(tn_rewrite *rw, tn_node *view)
{
    const tn_node *transpose = tn_made_only_for(tn_input(view, 0), TN_TRANSPOSE);
    const tn_node *split = transpose ? tn_made_only_for(tn_input(transpose, 0), TN_VIEW) : NULL;
    tn_list order = tn_order_of(transpose);
    tn_shape x = tn_output_shape(view);
    int starts[TN_MAX_RANK + 1], axis = -1;
    if (!split || order.count == 0 || !tn_shape_equal(tn_input_shape(split, 0), x) ||
        !group_axes(tn_output_shape(split), x, starts))
        return TN_NO_MATCH;
    for (int group = 0; group < x.rank; group++) {
        for (int i = starts[group]; i < starts[group + 1]; i++) {
            if (order.at[i] != i && axis >= 0 && axis != group)
                return tn_decline(rw, "it reorders more than one axis");
            axis = order.at[i] != i ? group : axis;
        }
    }
    if (axis < 0 || !tn_dim_is_number(x.dims[axis]) || x.dims[axis] == 0 ||
        x.dims[axis] > TN_MOST_INDICES ||
        !tn_dim_at_most(TN_LEAST_RUN, tn_shape_span(x, axis + 1, x.rank)))
        return tn_decline(rw, "a Gather would be slower");
    tn_list sources =
        list_sources(rw, tn_output_shape(split), order, starts[axis], starts[axis + 1]);
    tn_value *indices = tn_build_list(&rw->builder, sources);
    return tn_replace(rw, view,
                      tn_build(&rw->builder, TN_GATHER, &(tn_axis_params){axis},
                               TN_INPUTS(tn_input(split, 0), indices)));
}
