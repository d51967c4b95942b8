#include "verify/layout.h"

int tn_moved_axis(tn_channel_move move, int rank, int axis)
{
    if (axis == 0 || move == TN_CHANNELS_STAY)
        return axis;
    if (move == TN_CHANNELS_TO_FIRST)
        return axis == 1 ? rank - 1 : axis - 1;
    return axis == rank - 1 ? 1 : axis + 1;
}

int tn_layout_fit(tn_shape from, tn_channel_move move, tn_shape to)
{
    if (from.rank < 0 || to.rank < 0)
        return move == TN_CHANNELS_STAY ? 0 : -1;
    if (from.rank != to.rank || (move != TN_CHANNELS_STAY && from.rank < 3))
        return -1;
    int equal = 0;
    for (int i = 0; i < to.rank; i++) {
        tn_dim size = from.dims[tn_moved_axis(move, from.rank, i)];
        if (!tn_dim_is_number(size) || !tn_dim_is_number(to.dims[i]))
            continue;
        if (size != to.dims[i])
            return -1;
        equal++;
    }
    return equal;
}

/* [batch, rows, columns] -> [batch, columns, rows] */
static const tn_tensor *moved(tn_pool *pool, const tn_tensor *tensor, tn_channel_move move,
                              tn_shape shape)
{
    tn_tensor *result = tn_pool_tensor(pool, tensor->dtype, shape);
    int64_t size = tn_dtype_info(tensor->dtype)->size, matrix = tensor->count / shape.dims[0],
            rows = move == TN_CHANNELS_TO_LAST ? tensor->shape.dims[1] : matrix / shape.dims[1],
            columns = matrix / rows;
    const char *from = tn_tensor_unaligned(tensor);
    for (int64_t first = 0; first < tensor->count; first += matrix)
        for (int64_t r = 0; r < rows; r++)
            for (int64_t c = 0; c < columns; c++, from += size)
                memcpy((char *)result->data + (first + c * rows + r) * size, from, (size_t)size);
    return result;
}

const tn_tensor *tn_in_layout_of(tn_pool *pool, const tn_tensor *expected, const tn_tensor *actual,
                                 tn_criterion criterion)
{
    const tn_tensor *best = tn_retain(actual);
    tn_difference least = tn_compare_by(expected, actual, criterion);
    for (tn_channel_move move = TN_CHANNELS_TO_FIRST; move < TN_CHANNEL_MOVES; move++) {
        if (!tn_differs(&least) || actual->count == 0 ||
            tn_layout_fit(actual->shape, move, expected->shape) < 0)
            continue;
        const tn_tensor *other = moved(pool, actual, move, expected->shape);
        tn_difference own = tn_compare_by(expected, other, criterion);
        bool is_nearer = least.other_type || own.count < least.count;
        tn_release(is_nearer ? best : other);
        best = is_nearer ? other : best;
        least = is_nearer ? own : least;
    }
    tn_release(actual);
    return best;
}
