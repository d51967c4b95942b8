/* Resizing images, and boxes on them. */
#include "graph/params/sampling.h"
#include "graph/tensorflow/ops.h"

static tn_status decode_resize(tn_call *call, tn_interpolation interpolation)
{
    static const tn_dim spatial[] = {1, 2};
    bool half = tn_int(call->node, "half_pixel_centers"),
         corners = tn_int(call->node, "align_corners");
    if (half && corners)
        return tn_fail(TN_INVALID, "half_pixel_centers excludes align_corners");
    tn_alignment centres = interpolation == TN_NEAREST ? TN_HALF_PIXEL_SHIFTED : TN_HALF_PIXEL;
    *TN_PARAMS(call, tn_resize_params) =
        (tn_resize_params){.rank = 4,
                           .axes = {2, spatial},
                           .sizes = tn_operand_list(call, 1),
                           .interpolation = interpolation,
                           .alignment = half      ? centres
                                        : corners ? TN_ALIGN_CORNERS
                                                  : TN_ASYMMETRIC,
                           .nearest = corners ? TN_NEAREST_TIES_UP : TN_NEAREST_BELOW,
                           .cubic_slope = half ? -0.5F : -0.75F,
                           .excludes_outside = half && interpolation == TN_CUBIC,
                           .multiplies = true,
                           .subpixels = interpolation == TN_CUBIC ? 1024 : 0};
    return TN_OK;
}

static tn_status decode_nearest(tn_call *call)
{
    return decode_resize(call, TN_NEAREST);
}

static tn_status decode_bilinear(tn_call *call)
{
    return decode_resize(call, TN_LINEAR);
}

static tn_status decode_bicubic(tn_call *call)
{
    return decode_resize(call, TN_CUBIC);
}

static tn_status decode_area(tn_call *call)
{
    return decode_resize(call, TN_BY_AREA);
}

static tn_status decode_crop(tn_call *call)
{
    tn_list size = tn_operand_list(call, 3);
    if (size.count >= 0 && size.count != 2)
        return tn_fail(TN_INVALID, "crop_size must have 2 items");
    bool nearest = tn_streq(tn_word(call->node, "method"), "nearest");
    *TN_PARAMS(call, tn_region_params) = (tn_region_params){
        size.count < 0 ? TN_UNKNOWN : size.at[0], size.count < 0 ? TN_UNKNOWN : size.at[1],
        nearest ? TN_NEAREST : TN_LINEAR, tn_float(call->node, "extrapolation_value")};
    return TN_OK;
}

/* Later versions add a count to the results, and then scores before it. */
static tn_status decode_suppression(tn_call *call)
{
    int results = call->out_count;
    *TN_PARAMS(call, tn_suppression_params) =
        (tn_suppression_params){.pads = tn_int(call->node, "pad_to_max_output_size"),
                                .scores = results > 2 ? 1 : TN_NO_PORT,
                                .count = results > 1 ? results - 1 : TN_NO_PORT,
                                .most_overlap = tn_float(call->node, "iou_threshold")};
    return TN_OK;
}

static tn_status decode_detections(tn_call *call)
{
    *TN_PARAMS(call, tn_detections_params) = (tn_detections_params){
        tn_int(call->node, "pad_per_class"), tn_int(call->node, "clip_boxes")};
    return TN_OK;
}

#define IMAGES "images: T; size: int32"
#define CORNERS "align_corners: bool = false; "
#define RESIZE CORNERS "half_pixel_centers: bool = false"
#define BOXES "boxes: T; scores: T; max_output_size: int32; "
#define THRESHOLDS "iou_threshold: T_threshold; score_threshold: T_threshold"
#define TYPES "T: type = DT_FLOAT; T_threshold: type = DT_FLOAT; "
#define PADS "pad_to_max_output_size: bool = false"

const tn_op_spec tn_tf_sampling_ops[] = {
    {"ResizeArea", TN_RESIZE, IMAGES, "resized_images: float", CORNERS, decode_area},
    {"ResizeBicubic", TN_RESIZE, IMAGES, "resized_images: float", RESIZE, decode_bicubic},
    {"ResizeBilinear", TN_RESIZE, IMAGES, "resized_images: float", RESIZE, decode_bilinear},
    {"ResizeNearestNeighbor", TN_RESIZE, IMAGES, "resized_images: T", RESIZE, decode_nearest},
    {"CropAndResize", TN_CROP_AND_RESIZE,
     "image: T; boxes: float; box_ind: int32; crop_size: int32", "crops: float",
     "method: {'bilinear', 'nearest'} = 'bilinear'; extrapolation_value: float = 0", decode_crop},

    {"NonMaxSuppression", TN_NON_MAX_SUPPRESSION,
     "boxes: float; scores: float; max_output_size: int32", "selected_indices: int32",
     "iou_threshold: float = 0.5", decode_suppression},
    {"NonMaxSuppressionV2", TN_NON_MAX_SUPPRESSION, BOXES "iou_threshold: T_threshold",
     "selected_indices: int32", TYPES, decode_suppression},
    {"NonMaxSuppressionV3", TN_NON_MAX_SUPPRESSION, BOXES THRESHOLDS, "selected_indices: int32",
     TYPES, decode_suppression},
    {"NonMaxSuppressionV4", TN_NON_MAX_SUPPRESSION, BOXES THRESHOLDS,
     "selected_indices: int32; valid_outputs: int32", TYPES PADS, decode_suppression},
    {"NonMaxSuppressionV5", TN_NON_MAX_SUPPRESSION,
     BOXES "iou_threshold: T; score_threshold: T; soft_nms_sigma: T",
     "selected_indices: int32; selected_scores: T; valid_outputs: int32",
     "T: type = DT_FLOAT; " PADS, decode_suppression},
    {"CombinedNonMaxSuppression", TN_BEST_DETECTIONS,
     "boxes: float; scores: float; max_output_size_per_class: int32; max_total_size: int32; "
     "iou_threshold: float; score_threshold: float",
     "nmsed_boxes: float; nmsed_scores: float; nmsed_classes: float; valid_detections: int32",
     "pad_per_class: bool = false; clip_boxes: bool = true", decode_detections},
    {0},
};
