/* Resizing, sampling images, and boxes on them. */
#include <math.h>

#include "graph/params/sampling.h"
#include "infer/shape_rules.h"

/* A scale that is a multiple of 1/FINEST_SCALE gives exact products, so sizes stay symbolic. */
enum { FINEST_SCALE = 256 };

static tn_dim whole(float size)
{
    return size <= (float)TN_LARGEST_SIZE ? (tn_dim)size : TN_LARGEST_SIZE + 1;
}

static tn_dim scaled(tn_dim size, float scale)
{
    int64_t denominator = 1;
    while (denominator <= FINEST_SCALE && fmodf(scale * (float)denominator, 1) != 0)
        denominator *= 2;
    if (denominator <= FINEST_SCALE)
        return tn_dim_div(tn_dim_mul(size, whole(scale * (float)denominator)), denominator);
    return tn_dim_is_number(size) ? whole((float)size * scale) : TN_UNKNOWN;
}

static tn_status resize_by_scales(tn_call *call, tn_resize_params *p, tn_dim *dims)
{
    if (p->scales && p->scale_count != p->axes.count)
        return tn_fail(TN_INVALID, "there must be %d scales", p->axes.count);
    call->complete = p->scales;
    for (int i = 0; i < p->axes.count; i++) {
        if (p->scales && !(p->scales[i] > 0 && isfinite(p->scales[i])))
            return tn_fail(TN_INVALID, "the scale %g is out of range", p->scales[i]);
        p->factors[i] = p->scales ? p->scales[i] : 0;
        dims[p->axes.at[i]] = p->scales ? scaled(dims[p->axes.at[i]], p->scales[i]) : TN_UNKNOWN;
    }
    return TN_OK;
}

/* Gives all axes the least or the greatest of their scales. */
static void keep_aspect(tn_resize_params *p, tn_shape x, tn_dim *dims)
{
    bool known = true;
    float scale = p->factors[0];
    for (int i = 0; i < p->axes.count; i++) {
        known &= p->factors[i] > 0;
        scale = (p->aspect == TN_FIT_INSIDE ? fminf : fmaxf)(scale, p->factors[i]);
    }
    for (int i = 0; i < p->axes.count; i++) {
        p->factors[i] = known ? scale : 0;
        dims[p->axes.at[i]] =
            known ? whole(roundf(scale * (float)x.dims[p->axes.at[i]])) : TN_UNKNOWN;
    }
}

static tn_status resize_to_sizes(tn_call *call, tn_resize_params *p, tn_shape x, tn_dim *dims)
{
    if (p->sizes.count >= 0 && p->sizes.count != p->axes.count)
        return tn_fail(TN_INVALID, "there must be %d sizes", p->axes.count);
    call->complete = p->sizes.count >= 0;
    for (int i = 0; i < p->axes.count; i++) {
        tn_dim from = x.dims[p->axes.at[i]], to = call->complete ? p->sizes.at[i] : TN_UNKNOWN;
        if (p->rank || !tn_dim_equal(from, to)) /* Nothing is made from no pixels. */
            TN_TRY(tn_demand_at_most(call, p->rank ? 1 : tn_dim_min(to, 1), from));
        if (tn_dim_is_number(from) && tn_dim_is_number(to) && from > 0)
            p->factors[i] = (float)to / (float)from;
        dims[p->axes.at[i]] = to;
    }
    if (p->aspect != TN_STRETCH)
        keep_aspect(p, x, dims);
    return TN_OK;
}

tn_status tn_infer_resize(tn_call *call)
{
    tn_resize_params *p = call->params;
    tn_shape x = call->in[0]->shape;
    int rank = p->rank ? p->rank : x.rank;
    if (rank < 0 && p->axes.count < 0)
        rank = p->by_scales ? (p->scales ? p->scale_count : -1) : p->sizes.count;
    if (rank < 0)
        return tn_only_rank(call, TN_UNKNOWN_RANK);
    TN_TRY(tn_operand_with_rank(call, 0, rank, &x));
    TN_TRY(tn_resolve_axes(p->axes, rank, false, &(tn_axis_set){0}));

    int count = p->axes.count < 0 ? rank : p->axes.count;
    tn_dim *axes = TN_ARRAY(call->arena, tn_dim, count), *dims = tn_result_dims(call, 0, rank);
    for (int i = 0; i < count; i++)
        axes[i] = p->axes.count < 0 ? i : (p->axes.at[i] + rank) % rank;
    p->axes = (tn_list){count, axes};
    tn_copy(dims, x.dims, (size_t)rank * sizeof *dims);
    if (p->alignment == TN_ALIGN_REGION) {
        if (!tn_has_operand(call, 1))
            return tn_fail(TN_INVALID, "it needs a region");
        TN_TRY_AT(tn_demand_vector(call, 1, &(tn_dim){2 * (tn_dim)count}), "region");
    }
    return p->by_scales ? resize_by_scales(call, p, dims) : resize_to_sizes(call, p, x, dims);
}

tn_status tn_infer_affine_grid(tn_call *call)
{
    tn_list sizes = tn_operand_list(call, 1);
    if (sizes.count < 0)
        return tn_only_rank(call, TN_UNKNOWN_RANK);
    int spatial = sizes.count - 2;
    if (spatial != 2 && spatial != 3)
        return tn_fail(TN_INVALID, "there must be 4 or 5 sizes");
    TN_TRY(tn_demand_operand_shape(call, 0, TN_SHAPE_OF(sizes.at[0], spatial, spatial + 1)));
    tn_dim *dims = tn_result_dims(call, 0, sizes.count);
    dims[0] = sizes.at[0];
    tn_copy(dims + 1, sizes.at + 2, (size_t)spatial * sizeof *dims);
    dims[spatial + 1] = spatial;
    return TN_OK;
}

tn_status tn_infer_grid_sample(tn_call *call)
{
    tn_shape x = call->in[0]->shape, grid;
    int spatial = x.rank - 2;
    if (spatial < 1 || spatial > TN_MAX_SPATIAL)
        return tn_fail(TN_UNSUPPORTED, "tenon samples 1 to %d spatial axes", TN_MAX_SPATIAL);
    TN_TRY(tn_operand_with_rank(call, 1, x.rank, &grid));
    TN_TRY_AT(tn_demand_equal(call, &(tn_dim){spatial}, grid.dims[spatial + 1]), "coordinates");
    tn_dim *dims = tn_result_like_operand(call, 0);
    for (int i = 0; i < spatial; i++) {
        TN_TRY(tn_demand_at_most(call, 1, x.dims[i + 2]));
        dims[i + 2] = grid.dims[i + 1];
    }
    return tn_demand_equal(call, &dims[0], grid.dims[0]);
}

tn_status tn_infer_roi(tn_call *call)
{
    const tn_region_params *p = call->params;
    bool channels_last = call->node->kind == TN_CROP_AND_RESIZE;
    tn_shape x, boxes;
    TN_TRY(tn_operand_with_rank(call, 0, 4, &x));
    TN_TRY(tn_operand_with_rank(call, 1, 2, &boxes));
    tn_dim count = boxes.dims[0];
    TN_TRY_AT(tn_demand_equal(call, &(tn_dim){call->in_count > 2 ? 4 : 5}, boxes.dims[1]), "boxes");
    TN_TRY_AT(tn_demand_vector(call, 2, &count), "the images of the boxes");
    const tn_dim sides[] = {x.dims[2], x.dims[channels_last ? 1 : 3], p->height, p->width};
    for (int i = 0; i < TN_COUNT(sides); i++)
        TN_TRY(tn_demand_at_most(call, 1, sides[i]));
    tn_set_result_shape(call, 0,
                        channels_last ? TN_SHAPE_OF(count, p->height, p->width, x.dims[3])
                                      : TN_SHAPE_OF(count, x.dims[1], p->height, p->width));
    return TN_OK;
}

tn_status tn_infer_nms(tn_call *call)
{
    const tn_suppression_params *p = call->params;
    tn_shape boxes, scores;
    TN_TRY(tn_operand_with_rank(call, 0, p->batched ? 3 : 2, &boxes));
    TN_TRY(tn_operand_with_rank(call, 1, p->batched ? 3 : 1, &scores));
    tn_dim count = scores.dims[scores.rank - 1];
    TN_TRY_AT(tn_demand_operand_shape(call, 0,
                                      p->batched ? TN_SHAPE_OF(scores.dims[0], count, 4)
                                                 : TN_SHAPE_OF(count, 4)),
              "boxes");
    tn_dim selected = p->pads ? tn_operand_scalar(call, 2) : tn_data_dependent_dim(call);
    tn_set_result_shape(call, 0, p->batched ? TN_SHAPE_OF(selected, 3) : TN_SHAPE_OF(selected));
    tn_set_result_shape(call, p->scores, TN_SHAPE_OF(selected));
    tn_set_result_shape(call, p->count, tn_scalar_shape());
    return TN_OK;
}

tn_status tn_infer_combined_nms(tn_call *call)
{
    tn_shape boxes, scores;
    TN_TRY(tn_operand_with_rank(call, 0, 4, &boxes));
    TN_TRY(tn_operand_with_rank(call, 1, 3, &scores));
    tn_dim images = scores.dims[0], classes = scores.dims[2], room = tn_operand_scalar(call, 3);
    TN_TRY(tn_demand_operand_shape(call, 0, TN_SHAPE_OF(images, scores.dims[1], boxes.dims[2], 4)));
    if (tn_dim_differs(boxes.dims[2], 1))
        TN_TRY_AT(tn_demand_equal(call, &classes, boxes.dims[2]), "classes");
    for (int i = 2; i < call->in_count; i++)
        TN_TRY(tn_demand_single(call, i));
    if (((const tn_detections_params *)call->params)->fits_classes)
        room = tn_dim_min(room, tn_dim_mul(tn_operand_scalar(call, 2), classes));
    tn_set_result_shape(call, 0, TN_SHAPE_OF(images, room, 4));
    tn_set_result_shape(call, 1, TN_SHAPE_OF(images, room));
    tn_set_result_shape(call, 2, TN_SHAPE_OF(images, room));
    tn_set_result_shape(call, 3, TN_SHAPE_OF(images));
    return TN_OK;
}
