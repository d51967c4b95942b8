/* A value in another shape, by the simplest node that does it. */
#include "graph/params/movement.h"
#include "passes/rewrite.h"

/* A -1 cannot be solved for beside a dim that may be 0, so it must be the only one not a number. */
static tn_value *make_reshape(tn_rewrite *rw, tn_value *x, tn_shape shape)
{
    tn_shape from = x->desc.shape;
    tn_dim sizes[TN_MAX_RANK];
    int symbolic = 0, copied = 0;
    for (int i = 0; i < shape.rank; i++) {
        if (shape.dims[i] == 0)
            return NULL;
        symbolic += !tn_dim_is_number(shape.dims[i]);
        copied += !tn_dim_is_number(shape.dims[i]) && i < from.rank &&
                  tn_dim_equal(shape.dims[i], from.dims[i]);
    }
    if (symbolic > 1 && copied < symbolic)
        return NULL;
    for (int i = 0; i < shape.rank; i++)
        sizes[i] = tn_dim_is_number(shape.dims[i]) ? shape.dims[i] : symbolic > 1 ? 0 : -1;
    tn_sizes_params params = {{shape.rank, sizes}, .zero_copies = symbolic > 1};
    return tn_build(&rw->builder, TN_RESHAPE, &params, &x, 1);
}

/* If `longer` is `shorter` with 1s put in, where they are. */
static bool find_ones(tn_shape shorter, tn_shape longer, tn_axis_set *ones)
{
    int next = 0;
    for (int i = 0; i < longer.rank; i++) {
        if (next < shorter.rank && tn_dim_equal(longer.dims[i], shorter.dims[next]))
            next++;
        else if (longer.dims[i] == 1)
            *ones |= (tn_axis_set)1 << i;
        else
            return false;
    }
    return next == shorter.rank;
}

tn_value *tn_make_view(tn_rewrite *rw, tn_value *x, tn_shape shape)
{
    if (!x || shape.rank < 0)
        return NULL;
    tn_shape from = x->desc.shape;
    if (tn_shape_equal(from, shape))
        return x;
    bool grows = shape.rank > from.rank;
    tn_axis_set ones = 0;
    tn_value *view = NULL;
    if (from.rank >= 0 && find_ones(grows ? from : shape, grows ? shape : from, &ones))
        view = tn_build(&rw->builder, grows ? TN_UNSQUEEZE : TN_SQUEEZE,
                        &(tn_axes_params){tn_list_axes(ones, (tn_dim[TN_MAX_RANK]){0})}, &x, 1);
    return view ? view : make_reshape(rw, x, shape);
}
