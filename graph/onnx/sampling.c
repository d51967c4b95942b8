/* Resizing, sampling images, and boxes on them. */
#include "graph/params/sampling.h"
#include "graph/onnx/ops.h"

static tn_status read_interpolation(const tn_node *node, tn_interpolation *interpolation)
{
    static const char *const modes[] = {"nearest", "linear", "bilinear", "cubic", "bicubic"};
    static const tn_interpolation meanings[] = {TN_NEAREST, TN_LINEAR, TN_LINEAR, TN_CUBIC,
                                                TN_CUBIC};
    int mode;
    TN_TRY(tn_choice(node, "mode", modes, TN_COUNT(modes), &mode));
    *interpolation = meanings[mode];
    return TN_OK;
}

static void read_scales(tn_call *call, int index, tn_resize_params *p)
{
    const tn_attr *attr = tn_find_attr(call->node, "scales");
    const tn_tensor *scales = tn_operand_tensor(call, index);
    p->by_scales = true;
    if (attr) {
        p->scale_count = attr->count;
        p->scales = attr->floats;
    } else if (scales) {
        p->scale_count = (int)tn_min(scales->count, TN_MAX_RANK + 1);
        p->scales = tn_tensor_converted(call->arena, scales, TN_FLOAT32);
    }
}

static tn_status decode_upsample(tn_call *call)
{
    tn_resize_params *p = TN_PARAMS(call, tn_resize_params);
    *p = (tn_resize_params){.axes = tn_no_list(), .nearest = TN_NEAREST_BY_SCALE};
    read_scales(call, 1, p);
    return read_interpolation(call->node, &p->interpolation);
}

static tn_status read_resize_modes(const tn_node *node, tn_resize_params *p)
{
    static const char *const alignments[] = {
        [TN_ASYMMETRIC] = "asymmetric",
        [TN_ALIGN_CORNERS] = "align_corners",
        [TN_HALF_PIXEL] = "half_pixel",
        [TN_HALF_PIXEL_OR_FIRST] = "pytorch_half_pixel",
        [TN_HALF_PIXEL_CENTRED] = "half_pixel_symmetric",
        [TN_HALF_PIXEL_SHIFTED] = "tf_half_pixel_for_nn",
        [TN_ALIGN_REGION] = "tf_crop_and_resize",
    };
    static const char *const nearests[] = {"round_prefer_floor", "round_prefer_ceil", "floor",
                                           "ceil"};
    static const char *const aspects[] = {"stretch", "not_larger", "not_smaller"};
    int alignment, nearest, aspect;
    TN_TRY(tn_choice(node, "coordinate_transformation_mode", alignments, TN_COUNT(alignments),
                     &alignment));
    TN_TRY(tn_choice(node, "nearest_mode", nearests, TN_COUNT(nearests), &nearest));
    TN_TRY(tn_choice(node, "keep_aspect_ratio_policy", aspects, TN_COUNT(aspects), &aspect));
    p->alignment = (tn_alignment)alignment;
    p->nearest = (tn_nearest)nearest;
    p->aspect = (tn_aspect)aspect;
    return read_interpolation(node, &p->interpolation);
}

static tn_status decode_resize(tn_call *call)
{
    const tn_node *node = call->node;
    tn_resize_params *p = TN_PARAMS(call, tn_resize_params);
    *p = (tn_resize_params){.axes = tn_ints(node, "axes"),
                            .sizes = tn_operand_list(call, 3),
                            .cubic_slope = tn_float(node, "cubic_coeff_a"),
                            .outside = tn_float(node, "extrapolation_value"),
                            .excludes_outside = tn_int(node, "exclude_outside"),
                            .antialias = tn_int(node, "antialias"),
                            .tie_margin = 1e-6F};
    if (!tn_has_operand(call, 3) || p->sizes.count == 0) {
        if (!tn_has_operand(call, 2))
            return tn_fail(TN_INVALID, "it needs scales or sizes");
        read_scales(call, 2, p);
    }
    return read_resize_modes(node, p);
}

static tn_status decode_affine_grid(tn_call *call)
{
    TN_PARAMS(call, tn_grid_params)->aligns_corners = tn_int(call->node, "align_corners");
    return TN_OK;
}

static tn_status decode_grid_sample(tn_call *call)
{
    static const char *const borders[] = {"zeros", "border", "reflection"};
    int border;
    TN_TRY(tn_choice(call->node, "padding_mode", borders, TN_COUNT(borders), &border));
    tn_grid_params *p = TN_PARAMS(call, tn_grid_params);
    *p = (tn_grid_params){.border = (tn_border)border,
                          .aligns_corners = tn_int(call->node, "align_corners")};
    return read_interpolation(call->node, &p->interpolation);
}

static tn_status decode_roi_align(tn_call *call)
{
    const tn_node *node = call->node;
    *TN_PARAMS(call, tn_region_params) = (tn_region_params){
        tn_int(node, "output_height"),
        tn_int(node, "output_width"),
        .half_pixel = tn_streq(tn_word(node, "coordinate_transformation_mode"), "half_pixel"),
        .takes_maximum = tn_streq(tn_word(node, "mode"), "max"),
        .scale = tn_float(node, "spatial_scale"),
        .samples = tn_int(node, "sampling_ratio")};
    return TN_OK;
}

static tn_status decode_roi_pool(tn_call *call)
{
    tn_list size = tn_ints(call->node, "pooled_shape");
    if (size.count != 2)
        return tn_fail(TN_INVALID, "'pooled_shape' must have 2 items");
    *TN_PARAMS(call, tn_region_params) =
        (tn_region_params){size.at[0], size.at[1], .scale = tn_float(call->node, "spatial_scale")};
    return TN_OK;
}

static tn_status decode_suppression(tn_call *call)
{
    *TN_PARAMS(call, tn_suppression_params) = (tn_suppression_params){
        true, tn_int(call->node, "center_point_box"), .scores = TN_NO_PORT, .count = TN_NO_PORT};
    return TN_OK;
}

#define MODE "mode: string = 'nearest'; "
#define RESIZE_INPUTS "X: T; roi?: T2; scales?: float; sizes?: int64"
#define RESIZE                                                                                   \
    MODE "coordinate_transformation_mode: string = 'half_pixel'; cubic_coeff_a: float = -0.75; " \
         "exclude_outside: int = 0; extrapolation_value: float = 0; nearest_mode: string = "     \
         "'round_prefer_floor'; antialias: int = 0; axes?: list(int); "                          \
         "keep_aspect_ratio_policy: string = 'stretch'"
#define ROI_INPUTS "X: T; rois: T; batch_indices: int64"
#define ROI                                                                                   \
    "mode: {'avg', 'max'} = 'avg'; output_height: int >= 1 = 1; output_width: int >= 1 = 1; " \
    "sampling_ratio: int = 0; spatial_scale: float = 1; "

const tn_op_spec tn_onnx_sampling_ops[] = {
    {"Upsample", TN_RESIZE, "X: T", "Y: T", MODE "scales: list(float)", decode_upsample, 7},
    {"Upsample", TN_RESIZE, "X: T; scales: float", "Y: T", MODE, decode_upsample, 9},
    {"Resize", TN_RESIZE, "X: T; scales: float", "Y: T", MODE, decode_upsample, 10},
    {"Resize", TN_RESIZE, RESIZE_INPUTS, "Y: T", RESIZE, decode_resize, 11},

    {"AffineGrid", TN_AFFINE_GRID, "theta: T; size: int64", "grid: T", "align_corners: int = 0",
     decode_affine_grid, 20},
    {"GridSample", TN_GRID_SAMPLE, "X: T; grid: T2", "Y: T",
     "align_corners: int = 0; mode: string = 'linear'; padding_mode: string = 'zeros'",
     decode_grid_sample, 16},
    {"GridSample", TN_GRID_SAMPLE, "X: T; Grid: T", "Y: T",
     "align_corners: int = 0; mode: string = 'linear'; padding_mode: string = 'zeros'",
     decode_grid_sample, .domain = TN_ORT_DOMAIN},

    {"RoiAlign", TN_ROI_ALIGN, ROI_INPUTS, "Y: T", ROI, decode_roi_align, 10},
    {"RoiAlign", TN_ROI_ALIGN, ROI_INPUTS, "Y: T",
     ROI "coordinate_transformation_mode: {'half_pixel', 'output_half_pixel'} = 'half_pixel'",
     decode_roi_align, 16},
    {"MaxRoiPool", TN_ROI_POOL, "X: T; rois: T", "Y: T",
     "pooled_shape: list(int); spatial_scale: float = 1", decode_roi_pool, 1},
    {"NonMaxSuppression", TN_NON_MAX_SUPPRESSION,
     "boxes: float; scores: float; max_output_boxes_per_class?: int64; iou_threshold?: float; "
     "score_threshold?: float",
     "selected_indices: int64", "center_point_box: int = 0", decode_suppression, 10},
    {0},
};
