/* Ops that make, reshape or move elements. */
#include "graph/tensorflow/ops.h"

static tn_status decode_shape(tn_call *call)
{
    TN_PARAMS(call, tn_shape_params)->end = TN_MAX_RANK;
    return TN_OK;
}

static tn_status decode_rank(tn_call *call)
{
    TN_PARAMS(call, tn_shape_params)->query = TN_QUERY_RANK;
    return TN_OK;
}

static tn_status decode_fill(tn_call *call)
{
    TN_PARAMS(call, tn_fill_params)->dims = tn_operand_list(call, 0);
    return TN_OK;
}

static tn_status fill_like(tn_call *call, double value)
{
    tn_dtype dtype = tn_without_ref(call->out[0].dtype);
    tn_shape shape = tn_operand_shape(call, 0);
    if (!tn_dtype_in(dtype, TN_NUMBERS) && (dtype != TN_STRING || value != 0))
        return tn_fail(TN_UNSUPPORTED, "tenon cannot fill a tensor of %s", tn_dtype_label(dtype));
    *TN_PARAMS(call, tn_fill_params) =
        (tn_fill_params){{shape.rank, shape.dims}, tn_scalar(call, dtype, value)};
    return TN_OK;
}

static tn_status decode_zeros_like(tn_call *call)
{
    return fill_like(call, 0);
}

static tn_status decode_ones_like(tn_call *call)
{
    return fill_like(call, 1);
}

static tn_status decode_ensure_shape(tn_call *call)
{
    tn_shape shape = tn_find_attr(call->node, "shape")->shapes[0];
    TN_PARAMS(call, tn_sizes_params)->sizes = (tn_list){shape.rank, shape.dims};
    return TN_OK;
}

static tn_status decode_axes(tn_call *call)
{
    TN_PARAMS(call, tn_axes_params)->axes = tn_operand_list(call, 1);
    return TN_OK;
}

static tn_status decode_reverse(tn_call *call)
{
    *TN_PARAMS(call, tn_axes_params) = (tn_axes_params){tn_operand_list(call, 1), .as_flags = true};
    return TN_OK;
}

static tn_status decode_squeeze(tn_call *call)
{
    tn_list axes = tn_ints(call->node, "squeeze_dims");
    *TN_PARAMS(call, tn_axes_params) = (tn_axes_params){axes, .by_default = axes.count == 0};
    return TN_OK;
}

static tn_status decode_concat(tn_call *call)
{
    *TN_PARAMS(call, tn_concat_params) =
        (tn_concat_params){tn_operand_scalar(call, 0), 1, call->in_count - 1};
    return TN_OK;
}

static tn_status decode_concat_v2(tn_call *call)
{
    int count = call->in_count - 1;
    *TN_PARAMS(call, tn_concat_params) =
        (tn_concat_params){tn_operand_scalar(call, count), 0, count};
    return TN_OK;
}

static tn_status decode_pack(tn_call *call)
{
    *TN_PARAMS(call, tn_concat_params) =
        (tn_concat_params){tn_int(call->node, "axis"), 0, call->in_count, .stacks = true};
    return TN_OK;
}

static tn_status decode_split(tn_call *call)
{
    *TN_PARAMS(call, tn_split_params) = (tn_split_params){1, tn_operand_scalar(call, 0)};
    return TN_OK;
}

static tn_status decode_split_v(tn_call *call)
{
    *TN_PARAMS(call, tn_split_params) =
        (tn_split_params){0, tn_operand_scalar(call, 2), true, tn_operand_list(call, 1)};
    return TN_OK;
}

static tn_status decode_unpack(tn_call *call)
{
    *TN_PARAMS(call, tn_split_params) =
        (tn_split_params){0, tn_int(call->node, "axis"), .unstacks = true};
    return TN_OK;
}

static tn_status decode_gather(tn_call *call)
{
    *TN_PARAMS(call, tn_axis_params) = (tn_axis_params){
        tn_has_operand(call, 2) ? tn_operand_scalar(call, 2) : 0, tn_int(call->node, "batch_dims")};
    return TN_OK;
}

static tn_status decode_slice(tn_call *call)
{
    tn_list begins = tn_operand_list(call, 1), sizes = tn_operand_list(call, 2);
    tn_slice_params *p = TN_PARAMS(call, tn_slice_params);
    *p = (tn_slice_params){(int)tn_min(begins.count, sizes.count), .strict = true};
    if (p->count < 0)
        return TN_OK;
    if (begins.count != sizes.count)
        return tn_fail(TN_INVALID, "begin and size differ in length");
    if (call->in[0]->shape.rank > p->count)
        return tn_fail(TN_INVALID, "begin and size need an element for each axis");

    tn_slice_item *items = TN_ARRAY(call->arena, tn_slice_item, p->count);
    for (int i = 0; i < p->count; i++) {
        tn_dim end = tn_dim_add(begins.at[i], sizes.at[i]);
        items[i] = (tn_slice_item){
            TN_SLICE_RANGE,       begins.at[i], end, 1, .open_end = sizes.at[i] == -1,
            .length = sizes.at[i]};
    }
    p->items = items;
    return TN_OK;
}

static bool mask_has(const tn_call *call, const char *mask, int bit)
{
    return bit < 64 && (uint64_t)tn_int(call->node, mask) >> bit & 1;
}

static tn_status decode_strided_slice(tn_call *call)
{
    tn_list begins = tn_operand_list(call, 1), ends = tn_operand_list(call, 2),
            steps = tn_operand_list(call, 3);
    tn_slice_params *p = TN_PARAMS(call, tn_slice_params);
    p->count = (int)tn_min(begins.count, tn_min(ends.count, steps.count));
    if (p->count < 0)
        return TN_OK;
    if (begins.count != ends.count || ends.count != steps.count)
        return tn_fail(TN_INVALID, "begin, end and strides differ in length");

    tn_slice_item *items = TN_ARRAY(call->arena, tn_slice_item, p->count);
    for (int i = 0; i < p->count; i++) {
        tn_slice_role role = mask_has(call, "ellipsis_mask", i)      ? TN_SLICE_ELLIPSIS
                             : mask_has(call, "new_axis_mask", i)    ? TN_SLICE_NEW_AXIS
                             : mask_has(call, "shrink_axis_mask", i) ? TN_SLICE_INDEX
                                                                     : TN_SLICE_RANGE;
        items[i] = (tn_slice_item){role,
                                   begins.at[i],
                                   ends.at[i],
                                   steps.at[i],
                                   mask_has(call, "begin_mask", i),
                                   mask_has(call, "end_mask", i)};
    }
    p->items = items;
    return TN_OK;
}

static tn_status decode_pad(tn_call *call)
{
    const char *mode = tn_word(call->node, "mode");
    tn_pad_params *p = TN_PARAMS(call, tn_pad_params);
    p->mode = !*mode                      ? TN_PAD_CONSTANT
              : tn_streq(mode, "REFLECT") ? TN_PAD_REFLECT
                                          : TN_PAD_SYMMETRIC;
    p->amounts = tn_operand_list(call, 1);
    p->interleaved = true;
    for (int i = 0; i < p->amounts.count; i++)
        if (tn_dim_below(p->amounts.at[i], 0))
            return tn_fail(TN_INVALID, "a padding is negative");
    return TN_OK;
}

static tn_status decode_blocks(tn_call *call)
{
    *TN_PARAMS(call, tn_block_params) =
        (tn_block_params){tn_operand_list(call, 1), tn_operand_list(call, 2)};
    return TN_OK;
}

static tn_status decode_square_blocks(tn_call *call)
{
    tn_dim side = tn_dim_of(tn_int(call->node, "block_size")), block[] = {side, side};
    *TN_PARAMS(call, tn_block_params) =
        (tn_block_params){{2, TN_DUP(call->arena, tn_dim, block, 2)}, tn_operand_list(call, 1)};
    return TN_OK;
}

static tn_status decode_depth(tn_call *call)
{
    static const char *const formats[] = {"NCHW", "NHWC"};
    int channels_last;
    TN_TRY(tn_choice(call->node, "data_format", formats, TN_COUNT(formats), &channels_last));
    *TN_PARAMS(call, tn_depth_params) =
        (tn_depth_params){tn_int(call->node, "block_size"), channels_last};
    return TN_OK;
}

static tn_status decode_reverse_sequence(tn_call *call)
{
    *TN_PARAMS(call, tn_reverse_sequence_params) = (tn_reverse_sequence_params){
        tn_int(call->node, "batch_dim"), tn_int(call->node, "seq_dim")};
    return TN_OK;
}

static tn_status decode_roll(tn_call *call)
{
    *TN_PARAMS(call, tn_roll_params) =
        (tn_roll_params){tn_operand_list(call, 1), tn_operand_list(call, 2)};
    return TN_OK;
}

#define DEPTH_ATTRS "block_size: int >= 2; data_format: string = 'NHWC'"
#define SLICE_MASKS                                                                            \
    "begin_mask: int = 0; end_mask: int = 0; ellipsis_mask: int = 0; new_axis_mask: int = 0; " \
    "shrink_axis_mask: int = 0"
#define OUT_TYPE "out_type: {int32, int64} = DT_INT32"

const tn_op_spec tn_tf_movement_ops[] = {
    {"Rank", TN_SHAPE, "input: T", "output: int32", "", decode_rank},
    {"Shape", TN_SHAPE, "input: T", "output: out_type", OUT_TYPE, decode_shape},
    {"ShapeN", TN_SHAPE_N, "input: N * T", "output: N * out_type", "N: int >= 1; " OUT_TYPE},
    {"Size", TN_SHAPE, "input: T", "output: out_type", OUT_TYPE, tn_decode_size_query},
    {"BroadcastArgs", TN_BROADCAST_SHAPES, "s0: T; s1: T", "r0: T", "T: {int32, int64} = DT_INT32"},
    {"OnesLike", TN_FILL_LIKE, "x: T", "y: T", "", decode_ones_like},
    {"ZerosLike", TN_FILL_LIKE, "x: T", "y: T", "", decode_zeros_like},
    {"LinSpace", TN_LIN_SPACE, "start: T; stop: T; num: Tidx", "output: T"},
    {"Fill", TN_FILL, "dims: index_type; value: T", "output: T", "", decode_fill},
    {"Range", TN_RANGE, "start: Tidx; limit: Tidx; delta: Tidx", "output: Tidx"},

    {"EnsureShape", TN_ENSURE_SHAPE, "input: T", "output: T", "shape: shape", decode_ensure_shape},
    {"ExpandDims", TN_UNSQUEEZE, "input: T; dim: Tdim", "output: T", "", decode_axes},
    {"Reshape", TN_RESHAPE, "tensor: T; shape: Tshape", "output: T", "", tn_decode_sizes},
    {"Squeeze", TN_SQUEEZE, "input: T", "output: T", "squeeze_dims: list(int) = []",
     decode_squeeze},

    {"BatchToSpace", TN_BATCH_TO_SPACE, "input: T; crops: Tidx", "output: T",
     "block_size: int >= 2", decode_square_blocks},
    {"BatchToSpaceND", TN_BATCH_TO_SPACE, "input: T; block_shape: Tblock_shape; crops: Tcrops",
     "output: T", "", decode_blocks},
    {"BroadcastTo", TN_EXPAND, "input: T; shape: Tidx", "output: T", "", tn_decode_sizes},
    {"Concat", TN_CONCAT, "concat_dim: int32; values: N * T", "output: T", "N: int >= 1",
     decode_concat},
    {"ConcatV2", TN_CONCAT, "values: N * T; axis: Tidx", "output: T", "N: int >= 1",
     decode_concat_v2},
    {"ConjugateTranspose", TN_CONJUGATE_TRANSPOSE, "x: T; perm: Tperm", "y: T", "", decode_axes},
    {"DepthToSpace", TN_DEPTH_TO_SPACE, "input: T", "output: T", DEPTH_ATTRS, decode_depth},
    {"Gather", TN_GATHER, "params: Tparams; indices: Tindices", "output: Tparams", "",
     decode_gather},
    {"GatherV2", TN_GATHER, "params: Tparams; indices: Tindices; axis: Taxis", "output: Tparams",
     "batch_dims: int = 0", decode_gather},
    {"MirrorPad", TN_PAD, "input: T; paddings: Tpaddings", "output: T",
     "mode: {'REFLECT', 'SYMMETRIC'}", decode_pad},
    {"Pack", TN_CONCAT, "values: N * T", "output: T", "N: int >= 1; axis: int = 0", decode_pack},
    {"Pad", TN_PAD, "input: T; paddings: Tpaddings", "output: T", "", decode_pad},
    {"PadV2", TN_PAD, "input: T; paddings: Tpaddings; constant_values: T", "output: T", "",
     decode_pad},
    {"Reverse", TN_REVERSE, "tensor: T; dims: bool", "output: T", "", decode_reverse},
    {"ReverseSequence", TN_REVERSE_SEQUENCE, "input: T; seq_lengths: Tlen", "output: T",
     "seq_dim: int; batch_dim: int = 0", decode_reverse_sequence},
    {"ReverseV2", TN_REVERSE, "tensor: T; axis: Tidx", "output: T", "", decode_axes},
    {"Roll", TN_ROLL, "input: T; shift: Tshift; axis: Taxis", "output: T", "", decode_roll},
    {"Slice", TN_SLICE, "input: T; begin: Index; size: Index", "output: T", "", decode_slice},
    {"SpaceToDepth", TN_SPACE_TO_DEPTH, "input: T", "output: T", DEPTH_ATTRS, decode_depth},
    {"SpaceToBatch", TN_SPACE_TO_BATCH, "input: T; paddings: Tpaddings", "output: T",
     "block_size: int >= 2", decode_square_blocks},
    {"SpaceToBatchND", TN_SPACE_TO_BATCH,
     "input: T; block_shape: Tblock_shape; paddings: Tpaddings", "output: T", "", decode_blocks},
    {"Split", TN_SPLIT, "split_dim: int32; value: T", "output: num_split * T",
     "num_split: int >= 1", decode_split},
    {"SplitV", TN_SPLIT, "value: T; size_splits: Tlen; split_dim: int32", "output: num_split * T",
     "num_split: int >= 1", decode_split_v},
    {"StridedSlice", TN_SLICE, "input: T; begin: Index; end: Index; strides: Index", "output: T",
     SLICE_MASKS, decode_strided_slice},
    {"TensorStridedSliceUpdate", TN_SLICE_UPDATE,
     "input: T; begin: Index; end: Index; strides: Index; value: T", "output: T", SLICE_MASKS,
     decode_strided_slice},
    {"Tile", TN_TILE, "input: T; multiples: Tmultiples", "output: T", "", tn_decode_sizes},
    {"Transpose", TN_TRANSPOSE, "x: T; perm: Tperm", "y: T", "", decode_axes},
    {"Unpack", TN_SPLIT, "value: T", "output: num * T", "num: int >= 0; axis: int = 0",
     decode_unpack},
    {0},
};
