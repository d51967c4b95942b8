/* GridSample and AffineGrid, spelled out. */
#include "graph/params/sampling.h"
#include "passes/library/lowering/lowering.h"

enum { MOST_TAPS = 4 };

/* The pixels that a point reads along one axis. */
typedef struct taps {
    int count;
    tn_value *pixels[MOST_TAPS], *weights[MOST_TAPS]; /* A weight of 1 is NULL. */
} taps;

static tn_value *clamped(tn_rewrite *rw, tn_value *x, tn_value *size)
{
    return tn_emit_binary(rw, TN_MINIMUM, tn_emit_unary(rw, TN_RELU, x),
                          tn_emit_with(rw, TN_SUB, size, 1));
}

/* low + span - |span - |x - low| mod (2 * span)| */
static tn_value *mirrored(tn_rewrite *rw, const tn_grid_params *p, tn_value *x, tn_value *size)
{
    double low = p->aligns_corners ? 0 : -0.5;
    tn_value *span =
                 tn_emit_with(rw, TN_MAXIMUM, tn_emit_with(rw, TN_SUB, size, p->aligns_corners), 1),
             *period = tn_emit_with(rw, TN_MUL, span, 2),
             *distance = tn_emit_unary(rw, TN_ABS, tn_emit_with(rw, TN_SUB, x, low)),
             *turns = tn_emit_unary(rw, TN_FLOOR, tn_emit_binary(rw, TN_DIV, distance, period)),
             *rest =
                 tn_emit_binary(rw, TN_SUB, distance, tn_emit_binary(rw, TN_MUL, turns, period));
    return tn_emit_binary(rw, TN_SUB, tn_emit_with(rw, TN_ADD, span, low),
                          tn_emit_unary(rw, TN_ABS, tn_emit_binary(rw, TN_SUB, span, rest)));
}

/* Of a tap at that distance, by Horner's rule. The cubic is Keys's, with a = -0.75. */
static tn_value *weigh(tn_rewrite *rw, tn_interpolation interpolation, tn_value *distance,
                       bool is_near)
{
    static const double linear[] = {-1, 1}, near[] = {1.25, -2.25, 0, 1},
                        far[] = {-0.75, 3.75, -6, 3};
    const double *terms = interpolation == TN_LINEAR ? linear : is_near ? near : far;
    tn_value *y = tn_emit_scalar(rw, distance, terms[0]);
    for (int i = 1; i < (interpolation == TN_LINEAR ? TN_COUNT(linear) : TN_COUNT(near)); i++)
        y = tn_emit_with(rw, TN_ADD, tn_emit_binary(rw, TN_MUL, distance, y), terms[i]);
    return y;
}

/* `at` runs from -1 to 1 across the image. A tap outside it reads the edge, perhaps with no weight.
 */
static taps find_taps(tn_rewrite *rw, const tn_grid_params *p, tn_value *at, tn_value *size)
{
    tn_value *x = tn_emit_binary(rw, TN_MUL, tn_emit_with(rw, TN_ADD, at, 1),
                                 tn_emit_with(rw, TN_SUB, size, p->aligns_corners));
    x = tn_emit_with(rw, TN_DIV, tn_emit_with(rw, TN_SUB, x, !p->aligns_corners), 2);
    x = p->interpolation == TN_NEAREST ? tn_emit_unary(rw, TN_ROUND, x) : x;
    x = p->border == TN_BORDER_MIRROR ? mirrored(rw, p, x, size) : x;
    x = tn_emit_within(rw, x, -MOST_TAPS, tn_emit_with(rw, TN_ADD, size, MOST_TAPS));
    tn_value *below = tn_emit_unary(rw, TN_FLOOR, x);
    taps t = {p->interpolation == TN_NEAREST ? 1 : p->interpolation == TN_LINEAR ? 2 : MOST_TAPS};
    for (int i = 0; i < t.count; i++) {
        int offset = i - (t.count == MOST_TAPS);
        tn_value *pixel = tn_emit_with(rw, TN_ADD, below, offset);
        t.pixels[i] =
            clamped(rw, p->border == TN_BORDER_MIRROR ? mirrored(rw, p, pixel, size) : pixel, size);
        if (t.count > 1)
            t.weights[i] = weigh(rw, p->interpolation,
                                 offset > 0 ? tn_emit_binary(rw, TN_SUB, pixel, x)
                                            : tn_emit_binary(rw, TN_SUB, x, pixel),
                                 offset == 0 || offset == 1);
        if (p->border == TN_BORDER_ZEROS && x) {
            tn_value *moved =
                         tn_emit_unary(rw, TN_ABS, tn_emit_binary(rw, TN_SUB, pixel, t.pixels[i])),
                     *inside =
                         tn_emit_cast(rw, tn_emit_with(rw, TN_LESS, moved, 1), tn_value_dtype(x));
            t.weights[i] = tn_emit_optional(rw, TN_MUL, inside, t.weights[i]);
        }
    }
    return t;
}

/* `image` has its channels last, and `rows` is that with a row for each pixel. */
static tn_value *sample(tn_rewrite *rw, const taps *all, tn_value *image, tn_value *rows, int axis,
                        tn_value *position)
{
    int last = tn_rank_of(image) - 1;
    if (axis >= last)
        return tn_emit_gather(rw, rows, 0, position);
    tn_value *sum = NULL;
    const taps *t = &all[axis - 1];
    for (int i = 0; i < t->count; i++) {
        tn_value *term = sample(rw, all, image, rows, axis + 1,
                                tn_emit_position(rw, position, image, axis, t->pixels[i]));
        term = tn_emit_optional(rw, TN_MUL, term,
                                tn_emit_unsqueeze(rw, t->weights[i], TN_LIST_OF(last)));
        sum = tn_emit_optional(rw, TN_ADD, term, sum);
    }
    return sum;
}

tn_match tn_lower_grid_sample(tn_rewrite *rw, tn_node *node)
{
    const tn_grid_params *p = node->params;
    tn_value *x = tn_emit_widened(rw, tn_input(node, 0)),
             *grid = tn_emit_widened(rw, tn_input(node, 1));
    int last = tn_rank_of(x) - 1;
    if (!p || !x || !grid || last > TN_MAX_SPATIAL + 1 ||
        !tn_dtype_in(tn_value_dtype(x), TN_FLOATS))
        return tn_decline_unresolved(rw);
    taps all[TN_MAX_SPATIAL] = {0};
    tn_dim inwards[TN_MAX_RANK] = {0}, outwards[TN_MAX_RANK] = {0, last};
    for (int axis = 1; axis < last; axis++) {
        tn_value *at = tn_emit_gather(
            rw, grid, last, tn_make_filled(rw, TN_INT64, tn_scalar_shape(), last - 1 - axis));
        all[axis - 1] = find_taps(
            rw, p, at, tn_emit_cast(rw, tn_emit_size(rw, x, axis + 1), tn_value_dtype(grid)));
        inwards[axis] = axis + 1;
        outwards[axis + 1] = axis;
    }
    inwards[last] = 1;
    tn_value *image = tn_emit_transpose(rw, x, (tn_list){last + 1, inwards}),
             *y = sample(rw, all, image, tn_emit_flattened(rw, image, last), 1,
                         tn_emit_indices(rw, x, 0, last));
    return tn_replace_first(rw, node,
                            TN_INPUTS(tn_emit_transpose(rw, y, (tn_list){last + 1, outwards})));
}

/* The last column of theta, and each other times a coordinate, from the last axis's on. */
tn_match tn_lower_affine_grid(tn_rewrite *rw, tn_node *node)
{
    const tn_grid_params *p = node->params;
    tn_value *theta = tn_emit_widened(rw, tn_input(node, 0));
    int rank = tn_output_shape(node).rank, count = rank - 2;
    if (!p || !theta || rank < 0)
        return tn_decline_unresolved(rw);
    theta = tn_emit_unsqueeze(rw, theta, tn_span(rw, 1, 1 + count));
    tn_value *y =
        tn_emit_gather(rw, theta, rank, tn_make_filled(rw, TN_INT64, tn_scalar_shape(), count));
    for (int i = 0; y && i < count; i++) {
        tn_value *size = tn_emit_gather(rw, tn_input(node, 1), 0,
                                        tn_emit_list(rw, TN_LIST_OF(rank - 1 - i))),
                 *pixels = tn_emit_cast(rw, tn_emit_iota(rw, size), tn_value_dtype(y)),
                 *span = tn_emit_with(rw, TN_SUB, tn_emit_cast(rw, size, tn_value_dtype(y)),
                                      p->aligns_corners);
        pixels = tn_emit_with(rw, TN_ADD, tn_emit_with(rw, TN_MUL, pixels, 2), !p->aligns_corners);
        pixels = tn_emit_with(
            rw, TN_SUB, tn_emit_binary(rw, TN_DIV, pixels, tn_emit_with(rw, TN_MAXIMUM, span, 1)),
            1);
        tn_value *column =
            tn_emit_gather(rw, theta, rank, tn_make_filled(rw, TN_INT64, tn_scalar_shape(), i));
        y = tn_emit_binary(
            rw, TN_ADD, y,
            tn_emit_binary(rw, TN_MUL, column, tn_emit_along(rw, pixels, count - i, rank)));
    }
    return tn_replace_first(rw, node, &y, 1);
}
