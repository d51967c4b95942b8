/* Ops that make, reshape or move elements. */
#include "graph/onnx/ops.h"

static tn_status decode_shape(tn_call *call)
{
    *TN_PARAMS(call, tn_shape_params) =
        (tn_shape_params){TN_QUERY_DIMS, tn_int(call->node, "start"),
                          tn_has_attr(call->node, "end") ? tn_int(call->node, "end") : TN_MAX_RANK};
    return TN_OK;
}

static tn_status decode_fill(tn_call *call)
{
    const tn_tensor *value = tn_tensor_attr(call->node, "value");
    *TN_PARAMS(call, tn_fill_params) =
        (tn_fill_params){tn_operand_list(call, 0), value ? value : tn_scalar(call, TN_FLOAT32, 0)};
    return TN_OK;
}

static tn_status decode_range(tn_call *call)
{
    TN_PARAMS(call, tn_arange_params)->counts_in_float64 = true;
    return TN_OK;
}

static tn_status decode_reshape(tn_call *call)
{
    *TN_PARAMS(call, tn_sizes_params) = (tn_sizes_params){
        tn_operand_list(call, 1), .zero_copies = !tn_int(call->node, "allowzero")};
    return TN_OK;
}

static tn_status decode_expand(tn_call *call)
{
    *TN_PARAMS(call, tn_sizes_params) =
        (tn_sizes_params){tn_operand_list(call, 1), .two_way = true};
    return TN_OK;
}

static tn_status decode_axes(tn_call *call)
{
    tn_list axes = tn_attr_or_operand(call, "axes", 1);
    *TN_PARAMS(call, tn_axes_params) = (tn_axes_params){
        axes, .by_default = axes.count == 0 || (axes.count < 0 && !tn_has_operand(call, 1))};
    return TN_OK;
}

static tn_status decode_transpose(tn_call *call)
{
    tn_list perm = tn_ints(call->node, "perm");
    *TN_PARAMS(call, tn_axes_params) = (tn_axes_params){perm, .by_default = perm.count < 0};
    return TN_OK;
}

static tn_status decode_axis(tn_call *call)
{
    *TN_PARAMS(call, tn_axis_params) = (tn_axis_params){tn_int(call->node, "axis"), .wraps = true};
    return TN_OK;
}

static tn_status decode_concat(tn_call *call)
{
    *TN_PARAMS(call, tn_concat_params) =
        (tn_concat_params){tn_int(call->node, "axis"), 0, call->in_count};
    return TN_OK;
}

static tn_status decode_split(tn_call *call)
{
    tn_list sizes = tn_attr_or_operand(call, "split", 1);
    bool has_sizes = sizes.count > 0 || (sizes.count < 0 && tn_has_operand(call, 1));
    *TN_PARAMS(call, tn_split_params) =
        (tn_split_params){0, tn_int(call->node, "axis"), has_sizes, sizes,
                          .last_is_smaller = tn_has_attr(call->node, "num_outputs")};
    return TN_OK;
}

static tn_status decode_slice(tn_call *call)
{
    tn_list begins = tn_attr_or_operand(call, "starts", 1),
            ends = tn_attr_or_operand(call, "ends", 2);
    tn_list axes = tn_attr_or_operand(call, "axes", 3), steps = tn_operand_list(call, 4);
    bool has_steps = tn_has_operand(call, 4);
    tn_slice_params *p = TN_PARAMS(call, tn_slice_params);
    *p = (tn_slice_params){(int)tn_min(begins.count, ends.count),
                           .has_axes = axes.count >= 0 || tn_has_operand(call, 3), .axes = axes,
                           .clamps_to_first = true};
    if (has_steps && steps.count < 0)
        p->count = -1;
    if (p->count < 0)
        return TN_OK;
    if (begins.count != ends.count || (has_steps && steps.count != ends.count) ||
        (axes.count >= 0 && axes.count != ends.count))
        return tn_fail(TN_INVALID, "starts, ends, axes and steps differ in length");

    tn_slice_item *items = TN_ARRAY(call->arena, tn_slice_item, p->count);
    for (int i = 0; i < p->count; i++) {
        items[i] =
            (tn_slice_item){TN_SLICE_RANGE, begins.at[i], ends.at[i], has_steps ? steps.at[i] : 1};
        /* To ONNX that is empty, and to ONNX Runtime it runs to the first element. */
        if (tn_dim_below(items[i].step, 0) && (ends.at[i] == INT32_MAX || ends.at[i] == INT64_MAX))
            return tn_fail(TN_UNSUPPORTED,
                           "runtimes differ on a step backwards to the largest integer");
    }
    p->items = items;
    return TN_OK;
}

static tn_status decode_pad(tn_call *call)
{
    static const char *const modes[] = {[TN_PAD_CONSTANT] = "constant",
                                        [TN_PAD_REFLECT] = "reflect",
                                        [TN_PAD_EDGE] = "edge",
                                        [TN_PAD_WRAP] = "wrap"};
    int mode;
    TN_TRY(tn_choice(call->node, "mode", modes, TN_COUNT(modes), &mode));
    *TN_PARAMS(call, tn_pad_params) = (tn_pad_params){
        (tn_pad_mode)mode, tn_attr_or_operand(call, "pads", 1), .has_axes = tn_has_operand(call, 3),
        .axes = tn_operand_list(call, 3), .fill = tn_float(call->node, "value")};
    return TN_OK;
}

/* A padding, whose amounts follow from the sizes. An odd element is added or dropped at the end. */
static tn_status decode_center_crop_pad(tn_call *call)
{
    tn_list sizes = tn_operand_list(call, 1), axes = tn_ints(call->node, "axes");
    tn_shape x = tn_operand_shape(call, 0);
    tn_pad_params *p = TN_PARAMS(call, tn_pad_params);
    *p = (tn_pad_params){.amounts = tn_no_list(), .has_axes = axes.count >= 0, .axes = axes};
    if (sizes.count < 0 || x.rank < 0)
        return TN_OK;
    if (sizes.count != (p->has_axes ? axes.count : x.rank))
        return tn_fail(TN_INVALID, "there must be a size for each axis");

    tn_dim *amounts = TN_ARRAY(call->arena, tn_dim, 2 * (int64_t)sizes.count);
    for (int i = 0; i < sizes.count; i++) {
        int64_t axis = p->has_axes ? axes.at[i] : i;
        if (axis < -x.rank || axis >= x.rank)
            return tn_fail(TN_INVALID, "the axis %" PRId64 " is out of range", axis);
        tn_dim growth = tn_dim_sub(sizes.at[i], x.dims[(axis + x.rank) % x.rank]);
        amounts[i] = tn_dim_add(tn_dim_div(tn_dim_max(growth, 0), 2),
                                tn_dim_ceil_div(tn_dim_min(growth, 0), 2));
        amounts[sizes.count + i] = tn_dim_sub(growth, amounts[i]);
    }
    p->amounts = (tn_list){2 * sizes.count, amounts};
    return TN_OK;
}

/* The border is left, top, right, bottom. A height and width take the place of the last two. */
static tn_status decode_crop(tn_call *call)
{
    static const tn_dim axes[] = {2, 3};
    tn_list border = tn_ints(call->node, "border"), size = tn_ints(call->node, "scale");
    if (border.count != 4 || (size.count > 0 && size.count != 2))
        return tn_fail(TN_INVALID, "it needs four borders, and two sizes or none");
    tn_slice_item *items = TN_ARRAY(call->arena, tn_slice_item, 2);
    for (int i = 0; i < 2; i++) {
        tn_dim before = border.at[1 - i], after = border.at[3 - i];
        if (before < 0 || after < 0 || (size.count > 0 && size.at[i] < 0))
            return tn_fail(TN_INVALID, "a border or a size is negative");
        tn_dim end = size.count > 0 ? tn_dim_add(before, size.at[i]) : after ? -after : INT64_MAX;
        items[i] = (tn_slice_item){TN_SLICE_RANGE, before, end, 1};
    }
    *TN_PARAMS(call, tn_slice_params) = (tn_slice_params){2, items, true, {2, axes}};
    return TN_OK;
}

static tn_status decode_depth_and_space(tn_call *call)
{
    static const char *const modes[] = {"DCR", "CRD"};
    int mode = 0;
    if (tn_find_attr_def(call->node->op, "mode"))
        TN_TRY(tn_choice(call->node, "mode", modes, TN_COUNT(modes), &mode));
    *TN_PARAMS(call, tn_depth_params) =
        (tn_depth_params){tn_int(call->node, "blocksize"), .cells_together = mode};
    return TN_OK;
}

static tn_status decode_reverse_sequence(tn_call *call)
{
    *TN_PARAMS(call, tn_reverse_sequence_params) = (tn_reverse_sequence_params){
        tn_int(call->node, "batch_axis"), tn_int(call->node, "time_axis")};
    return TN_OK;
}

const tn_op_spec tn_onnx_movement_ops[] = {
    {"Shape", TN_SHAPE, "data: T", "shape: int64", "start: int = 0; end?: int", decode_shape, 1},
    {"Size", TN_SHAPE, "data: T", "size: int64", "", tn_decode_size_query, 1},
    {"ConstantOfShape", TN_FILL, "input: int64", "output: any", "value?: tensor", decode_fill, 9},
    {"Range", TN_RANGE, "start: T; limit: T; delta: T", "output: T", "", decode_range, 11},
    {"Range", TN_RANGE, "start: T; limit: T; delta: T", "output: T", "stash_type: int = 1",
     decode_range, 27},

    {"Flatten", TN_FLATTEN, "input: T", "output: T", "axis: int = 1", decode_axis, 1},
    {"Reshape", TN_RESHAPE, "data: T; shape: int64", "reshaped: T", "allowzero: int = 0",
     decode_reshape, 5},
    {"Squeeze", TN_SQUEEZE, "data: T", "squeezed: T", "axes?: list(int)", decode_axes, 1},
    {"Squeeze", TN_SQUEEZE, "data: T; axes?: int64", "squeezed: T", "", decode_axes, 13},
    {"Unsqueeze", TN_UNSQUEEZE, "data: T", "expanded: T", "axes: list(int)", decode_axes, 1},
    {"Unsqueeze", TN_UNSQUEEZE, "data: T; axes: int64", "expanded: T", "", decode_axes, 13},

    {"CenterCropPad", TN_PAD, "input_data: T; shape: Tind", "output_data: T", "axes?: list(int)",
     decode_center_crop_pad, 18},
    {"Concat", TN_CONCAT, "inputs: T...", "result: T", "axis: int", decode_concat, 4},
    {"Crop", TN_SLICE, "input: T", "output: T", "border: list(int); scale?: list(int)", decode_crop,
     1},
    {"DepthToSpace", TN_DEPTH_TO_SPACE, "input: T", "output: T",
     "blocksize: int; mode: string = 'DCR'", decode_depth_and_space, 1},
    {"DynamicSlice", TN_SLICE, "data: T; starts: Tind; ends: Tind; axes?: Tind", "output: T", "",
     decode_slice, 1},
    {"Expand", TN_EXPAND, "input: T; shape: int64", "output: T", "", decode_expand, 8},
    {"Gather", TN_GATHER, "data: T; indices: Tind", "output: T", "axis: int = 0", decode_axis, 1},
    {"GatherElements", TN_GATHER_ELEMENTS, "data: T; indices: Tind", "output: T", "axis: int = 0",
     decode_axis, 11},
    {"Pad", TN_PAD, "data: T", "output: T",
     "pads: list(int); mode: string = 'constant'; value: float = 0", decode_pad, 2},
    {"Pad", TN_PAD, "data: T; pads: int64; constant_value?: T; axes?: Tind", "output: T",
     "mode: string = 'constant'", decode_pad, 11},
    {"ReverseSequence", TN_REVERSE_SEQUENCE, "input: T; sequence_lens: int64", "Y: T",
     "batch_axis: int = 1; time_axis: int = 0", decode_reverse_sequence, 10},
    {"Slice", TN_SLICE, "data: T", "output: T",
     "starts: list(int); ends: list(int); axes?: list(int)", decode_slice, 1},
    {"Slice", TN_SLICE, "data: T; starts: Tind; ends: Tind; axes?: Tind; steps?: Tind", "output: T",
     "", decode_slice, 10},
    {"SpaceToDepth", TN_SPACE_TO_DEPTH, "input: T", "output: T", "blocksize: int",
     decode_depth_and_space, 1},
    {"SpaceToDepth", TN_SPACE_TO_DEPTH, "input: T", "output: T",
     "blocksize: int; mode: string = 'DCR'", decode_depth_and_space, 28},
    {"Split", TN_SPLIT, "input: T", "outputs: T...", "axis: int = 0; split?: list(int)",
     decode_split, 2},
    {"Split", TN_SPLIT, "input: T; split?: int64", "outputs: T...",
     "axis: int = 0; num_outputs?: int", decode_split, 13},
    {"Tile", TN_TILE, "input: T; repeats: int64", "output: T", "", tn_decode_sizes, 6},
    {"Transpose", TN_TRANSPOSE, "data: T", "transposed: T", "perm?: list(int)", decode_transpose,
     1},
    {0},
};
