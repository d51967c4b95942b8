/* How rules write the kinds that reshape or move elements in a GraphDef. */
#include "graph/tensorflow/ops.h"

static tn_value *build_axis(tn_builder *b, tn_dim axis)
{
    return tn_build_ints(b, TN_INT32, tn_scalar_shape(), &axis);
}

static tn_value *build_with(tn_builder *b, tn_value *x, tn_value *operand)
{
    return tn_build_end(b, tn_build_start_own(b, (tn_value *[]){x, operand}, 2), 1);
}

/* A second input is the target, in place of the sizes. */
static tn_value *build_reshape(tn_builder *b, const void *params, tn_value *const *inputs,
                               int count)
{
    const tn_sizes_params *p = params;
    if (p->zero_copies || (count == 1 && !tn_list_is_concrete(p->sizes)))
        return NULL;
    return build_with(b, inputs[0], count > 1 ? inputs[1] : tn_build_list(b, p->sizes));
}

static tn_value *build_squeeze(tn_builder *b, const void *params, tn_value *const *inputs,
                               int count)
{
    const tn_axes_params *p = params;
    tn_node *node = tn_build_start(b, "Squeeze", "", inputs, count);
    tn_put_ints(node, "squeeze_dims", p->axes.at, p->axes.count);
    return tn_build_end(b, node, 1);
}

static tn_value *build_unsqueeze(tn_builder *b, const void *params, tn_value *const *inputs,
                                 int count)
{
    const tn_axes_params *p = params;
    return p->axes.count == 1 ? build_with(b, inputs[0], build_axis(b, p->axes.at[0])) : NULL;
}

static tn_value *build_on_axes(tn_builder *b, const void *params, tn_value *const *inputs,
                               int count)
{
    return build_with(b, inputs[0], tn_build_list(b, ((const tn_axes_params *)params)->axes));
}

static tn_value *build_concat(tn_builder *b, const void *params, tn_value *const *inputs, int count)
{
    const tn_concat_params *p = params;
    tn_value *axis = p->stacks ? NULL : build_axis(b, p->axis);
    tn_node *node = tn_build_start(b, p->stacks ? "Pack" : "ConcatV2", "", inputs, count);
    if (p->stacks)
        tn_put_int(node, "axis", p->axis);
    else
        tn_node_push_input(node, axis);
    return tn_build_end(b, node, 1);
}

static tn_value *build_gather(tn_builder *b, const void *params, tn_value *const *inputs, int count)
{
    const tn_axis_params *p = params;
    if (p->batch_dims || count < 2)
        return NULL;
    tn_value *axis = build_axis(b, p->axis);
    return tn_build_end(
        b, tn_build_start(b, "GatherV2", "", (tn_value *[]){inputs[0], inputs[1], axis}, 3), 1);
}

static tn_value *build_split(tn_builder *b, const void *params, tn_value *const *inputs, int count)
{
    const tn_split_params *p = params;
    if (p->unstacks || p->sizes.count < 1 || !tn_list_is_concrete(p->sizes))
        return NULL;
    tn_value *sizes = tn_build_list(b, p->sizes), *axis = build_axis(b, p->axis);
    tn_node *node = tn_build_start(b, "SplitV", "", (tn_value *[]){inputs[0], sizes, axis}, 3);
    tn_put_int(node, "num_split", p->sizes.count);
    return tn_build_end(b, node, p->sizes.count);
}

/* From a range for each axis in order, with a step above 0. */
static tn_value *build_slice(tn_builder *b, const void *params, tn_value *const *inputs, int count)
{
    const tn_slice_params *p = params;
    tn_dim lists[3][TN_MAX_RANK];
    int64_t open_ends = 0;
    if (p->count < 1)
        return NULL;
    for (int i = 0; i < p->count; i++) {
        lists[0][i] = p->items[i].begin;
        lists[1][i] = p->items[i].open_end ? 0 : p->items[i].end;
        lists[2][i] = p->items[i].step;
        open_ends |= (int64_t)p->items[i].open_end << i;
        for (int k = 0; k < TN_COUNT(lists); k++)
            if (lists[k][i] != (int32_t)lists[k][i])
                return NULL;
    }
    tn_value *operands[4] = {inputs[0]};
    for (int k = 0; k < TN_COUNT(lists); k++)
        operands[k + 1] = tn_build_list(b, (tn_list){p->count, lists[k]});
    tn_node *node = tn_build_start(b, "StridedSlice", "", operands, TN_COUNT(operands));
    tn_put_int(node, "end_mask", open_ends);
    return tn_build_end(b, node, 1);
}

/* From the amounts for each axis. */
static tn_value *build_pad(tn_builder *b, const void *params, tn_value *const *inputs, int count)
{
    const tn_pad_params *p = params;
    int rank = inputs[0]->desc.shape.rank;
    tn_dim amounts[TN_MAX_RANK][2];
    if (rank < 0 || p->mode == TN_PAD_EDGE || p->mode == TN_PAD_WRAP)
        return NULL;
    for (int i = 0; i < rank; i++) {
        amounts[i][0] = p->before[i];
        amounts[i][1] = p->after[i];
        if (tn_min(p->before[i], p->after[i]) < 0 || tn_max(p->before[i], p->after[i]) > INT32_MAX)
            return NULL;
    }
    tn_value *operands[] = {inputs[0],
                            tn_build_ints(b, TN_INT32, TN_SHAPE_OF(rank, 2), (tn_dim *)amounts),
                            tn_build_pad_value(b, p, inputs[0])};
    bool mirrors = p->mode != TN_PAD_CONSTANT;
    const char *op = mirrors ? "MirrorPad" : operands[2] ? "PadV2" : "Pad";
    tn_node *node = tn_build_start(b, op, "", operands, TN_COUNT(operands));
    if (mirrors)
        tn_put_word(node, "mode", p->mode == TN_PAD_REFLECT ? "REFLECT" : "SYMMETRIC");
    return tn_build_end(b, node, 1);
}

const tn_recipe tn_tf_movement_recipes[] = {
    {TN_CONCAT, build_concat},
    {TN_GATHER, build_gather, .since = TN_TF_1_4},
    {TN_PAD, build_pad},
    {TN_RESHAPE, build_reshape, .op = "Reshape"},
    {TN_REVERSE, build_on_axes, .op = "ReverseV2", TN_TF_1_4},
    {TN_SLICE, build_slice},
    {TN_SPLIT, build_split},
    {TN_SQUEEZE, build_squeeze},
    {TN_TRANSPOSE, build_on_axes, .op = "Transpose"},
    {TN_UNSQUEEZE, build_unsqueeze, .op = "ExpandDims"},
    {0},
};
