/* Comparing and combining shapes, dim by dim. */
#include "graph/dim.h"
#include "graph/tensor.h"

tn_shape tn_shape_from_sizes(tn_arena *arena, int rank, const int64_t *sizes)
{
    if (rank < 0)
        return tn_unknown_shape();
    tn_dim *dims = TN_ARRAY(arena, tn_dim, rank);
    for (int i = 0; i < rank; i++) {
        if (sizes[i] < -1)
            return tn_unknown_shape();
        dims[i] = sizes[i] == -1 ? TN_UNKNOWN : sizes[i];
    }
    return (tn_shape){rank, dims};
}

tn_shape tn_shape_of_rank(tn_arena *arena, int rank)
{
    if (rank < 0)
        return tn_unknown_shape();
    tn_dim *dims = TN_ARRAY(arena, tn_dim, rank);
    for (int i = 0; i < rank; i++)
        dims[i] = TN_UNKNOWN;
    return (tn_shape){rank, dims};
}

bool tn_shape_same(tn_shape a, tn_shape b)
{
    return a.rank == b.rank &&
           (a.rank <= 0 || memcmp(a.dims, b.dims, (size_t)a.rank * sizeof *a.dims) == 0);
}

bool tn_shape_equal(tn_shape a, tn_shape b)
{
    for (int i = 0; a.rank == b.rank && i < a.rank; i++)
        if (!tn_dim_equal(a.dims[i], b.dims[i]))
            return false;
    return a.rank == b.rank && a.rank >= 0;
}

bool tn_shape_differs(tn_shape a, tn_shape b)
{
    for (int i = 0; a.rank == b.rank && i < a.rank; i++)
        if (tn_dim_differs(a.dims[i], b.dims[i]))
            return true;
    return a.rank != b.rank && a.rank >= 0 && b.rank >= 0;
}

bool tn_shape_is_concrete(tn_shape shape)
{
    for (int i = 0; i < shape.rank; i++)
        if (!tn_dim_is_number(shape.dims[i]))
            return false;
    return shape.rank >= 0;
}

tn_shape tn_shape_join(tn_arena *arena, tn_shape a, tn_shape b)
{
    if (a.rank != b.rank || a.rank < 0)
        return tn_unknown_shape();
    tn_dim *dims = TN_ARRAY(arena, tn_dim, a.rank);
    for (int i = 0; i < a.rank; i++)
        dims[i] = a.dims[i] == b.dims[i] ? a.dims[i] : TN_UNKNOWN;
    return (tn_shape){a.rank, dims};
}

tn_shape tn_shape_meet(tn_arena *arena, tn_shape a, tn_shape b)
{
    if (a.rank != b.rank || a.rank < 0)
        return a.rank < 0 ? b : a;
    tn_dim *dims = TN_ARRAY(arena, tn_dim, a.rank);
    for (int i = 0; i < a.rank; i++)
        dims[i] = a.dims[i] == TN_UNKNOWN ? b.dims[i] : a.dims[i];
    return (tn_shape){a.rank, dims};
}
