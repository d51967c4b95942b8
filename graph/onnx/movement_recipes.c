/* How rules write the kinds that reshape or move elements in an ONNX model. */
#include "graph/onnx/ops.h"

tn_node *tn_onnx_start_with_list(tn_builder *b, tn_value *x, const char *name, tn_list list,
                                 int moved)
{
    if (tn_model_opset(b->graph->model, "") >= moved)
        return tn_build_start_own(b, (tn_value *[]){x, tn_build_list(b, list)}, 2);
    tn_node *node = tn_build_start_own(b, &x, 1);
    tn_put_ints(node, name, list.at, list.count);
    return node;
}

/* A second input is the target, in place of the sizes. */
static tn_value *build_reshape(tn_builder *b, const void *params, tn_value *const *inputs,
                               int count)
{
    const tn_sizes_params *p = params;
    bool keeps_zeros = count > 1 && !p->zero_copies;
    for (int i = 0; count == 1 && i < p->sizes.count; i++)
        keeps_zeros |= p->sizes.at[i] == 0 && !p->zero_copies;
    if ((keeps_zeros && tn_model_opset(b->graph->model, "") < 14) ||
        (count == 1 && !tn_list_is_concrete(p->sizes)))
        return NULL;
    tn_node *node = count > 1 ? tn_build_start_own(b, inputs, count)
                              : tn_onnx_start_with_list(b, inputs[0], "shape", p->sizes, 5);
    if (keeps_zeros)
        tn_put_int(node, "allowzero", 1);
    return tn_build_end(b, node, 1);
}

static tn_value *build_expand(tn_builder *b, const void *params, tn_value *const *inputs, int count)
{
    const tn_sizes_params *p = params;
    if (!tn_list_is_concrete(p->sizes))
        return NULL;
    return tn_build_end(b, tn_onnx_start_with_list(b, inputs[0], "shape", p->sizes, 0), 1);
}

static tn_value *build_on_axes(tn_builder *b, const void *params, tn_value *const *inputs,
                               int count)
{
    const tn_axes_params *p = params;
    return tn_build_end(b, tn_onnx_start_with_list(b, inputs[0], "axes", p->axes, 13), 1);
}

static tn_value *build_transpose(tn_builder *b, const void *params, tn_value *const *inputs,
                                 int count)
{
    const tn_axes_params *p = params;
    tn_node *node = tn_build_start(b, "Transpose", "", inputs, count);
    tn_put_ints(node, "perm", p->axes.at, p->axes.count);
    return tn_build_end(b, node, 1);
}

static tn_value *build_along(tn_builder *b, tn_dim axis, tn_value *const *inputs, int count)
{
    tn_node *node = tn_build_start_own(b, inputs, count);
    tn_put_int(node, "axis", axis);
    return tn_build_end(b, node, 1);
}

static tn_value *build_concat(tn_builder *b, const void *params, tn_value *const *inputs, int count)
{
    const tn_concat_params *p = params;
    return p->stacks ? NULL : build_along(b, p->axis, inputs, count);
}

static tn_value *build_gather(tn_builder *b, const void *params, tn_value *const *inputs, int count)
{
    const tn_axis_params *p = params;
    return p->batch_dims ? NULL : build_along(b, p->axis, inputs, count);
}

static tn_value *build_split(tn_builder *b, const void *params, tn_value *const *inputs, int count)
{
    const tn_split_params *p = params;
    if (p->unstacks || p->sizes.count < 1 || !tn_list_is_concrete(p->sizes))
        return NULL;
    tn_node *node = tn_onnx_start_with_list(b, inputs[0], "split", p->sizes, 13);
    tn_put_int(node, "axis", p->axis);
    return tn_build_end(b, node, p->sizes.count);
}

/* From a range for each axis in order, with a step above 0. */
static tn_value *build_slice(tn_builder *b, const void *params, tn_value *const *inputs, int count)
{
    static const char *const names[] = {"starts", "ends", "axes"};
    const tn_slice_params *p = params;
    tn_dim lists[4][TN_MAX_RANK];
    int length = 0, list_count = 3;
    for (int axis = 0; axis < p->count; axis++) {
        tn_slice_item item = p->items[axis];
        lists[0][length] = item.begin;
        lists[1][length] = item.open_end ? INT64_MAX : item.end;
        lists[2][length] = axis;
        lists[3][length] = item.step;
        length += item.begin != 0 || !item.open_end || item.step != 1;
        list_count = item.step == 1 ? list_count : 4;
    }
    bool as_operands = tn_model_opset(b->graph->model, "") >= 10;
    if (length == 0 || (!as_operands && list_count > TN_COUNT(names)))
        return NULL;

    tn_value *operands[5] = {inputs[0]};
    for (int i = 0; as_operands && i < list_count; i++)
        operands[i + 1] = tn_build_list(b, (tn_list){length, lists[i]});
    tn_node *node = tn_build_start(b, "Slice", "", operands, TN_COUNT(operands));
    for (int i = 0; !as_operands && i < TN_COUNT(names); i++)
        tn_put_ints(node, names[i], lists[i], length);
    return tn_build_end(b, node, 1);
}

/* From the amounts for each axis. */
static tn_value *build_pad(tn_builder *b, const void *params, tn_value *const *inputs, int count)
{
    static const char *const modes[] = {
        [TN_PAD_REFLECT] = "reflect", [TN_PAD_EDGE] = "edge", [TN_PAD_WRAP] = "wrap"};
    const tn_pad_params *p = params;
    int rank = inputs[0]->desc.shape.rank;
    tn_dim amounts[2 * TN_MAX_RANK];
    if (rank < 0 || p->mode == TN_PAD_SYMMETRIC)
        return NULL;
    for (int i = 0; i < rank; i++) {
        amounts[i] = p->before[i];
        amounts[rank + i] = p->after[i];
    }
    bool has_attr = tn_model_opset(b->graph->model, "") < 11 && !p->fill_operand;
    tn_value *value = has_attr ? NULL : tn_build_pad_value(b, p, inputs[0]);
    tn_node *node = tn_onnx_start_with_list(b, inputs[0], "pads", (tn_list){2 * rank, amounts}, 11);
    if (value)
        tn_node_push_input(node, value);
    if (has_attr && p->fill != 0)
        tn_put_float(node, "value", (float)p->fill);
    if (modes[p->mode])
        tn_put_word(node, "mode", modes[p->mode]);
    return tn_build_end(b, node, 1);
}

const tn_recipe tn_onnx_movement_recipes[] = {
    {TN_CONCAT, build_concat, .op = "Concat"},
    {TN_EXPAND, build_expand, .op = "Expand", 8},
    {TN_GATHER, build_gather, .op = "Gather"},
    {TN_PAD, build_pad, .op = "Pad", 2},
    {TN_RESHAPE, build_reshape, .op = "Reshape"},
    {TN_SLICE, build_slice},
    {TN_SPLIT, build_split, .op = "Split"},
    {TN_SQUEEZE, build_on_axes, .op = "Squeeze"},
    {TN_TRANSPOSE, build_transpose},
    {TN_UNSQUEEZE, build_on_axes, .op = "Unsqueeze"},
    {0},
};
