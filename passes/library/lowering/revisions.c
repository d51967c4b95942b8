/* The ops whose versions differ in more than where they keep their parameters. Each stays the same
 * op here. What is no match goes on to the definitions of `lower`. */
#include <math.h>

#include "graph/params/attention.h"
#include "graph/params/quantised.h"
#include "graph/params/rnn.h"
#include "graph/schema.h"
#include "passes/library/lowering/lowering.h"

static tn_value *result_of(tn_rewrite *rw, const tn_node *draft, int index)
{
    const tn_node *made = tn_transcribe(rw, draft, draft->op_name);
    return made ? tn_output(made, index) : NULL;
}

static bool has_attr_now(const tn_node *node, const char *name)
{
    const tn_schema *schema = tn_schema_of(node);
    return schema && tn_find_attr_def(&schema->signature, name);
}

static tn_match as_it_is(tn_rewrite *rw, tn_node *node)
{
    return tn_replace_by_draft(rw, node, tn_draft(rw, node));
}

/* Before opset 13 it spans all the axes from its own on. */
static tn_match revise_softmax(tn_rewrite *rw, tn_node *node)
{
    tn_value *x = tn_input(node, 0);
    tn_node *draft = tn_draft(rw, node);
    int rank = tn_rank_of(x);
    int64_t axis = tn_int(node, "axis");
    axis += axis < 0 && rank > 0 ? rank : 0;
    tn_put_int(draft, "axis", tn_int(node, "axis"));
    if (!tn_changes_row(node) || axis == -1 ||
        (rank >= 0 && tn_shape_span(x->desc.shape, (int)axis + 1, rank) == 1))
        return tn_replace_by_draft(rw, node, draft);

    tn_put_int(draft, "axis", -1);
    if (!rw->ascends) {
        tn_set_operand(draft, 0, tn_emit_swap(rw, x, axis, rank - 1));
        return tn_replace(rw, node, tn_emit_swap(rw, result_of(rw, draft, 0), axis, rank - 1));
    }
    tn_set_operand(draft, 0,
                   tn_emit(rw, "Flatten", TN_ARGUMENTS({"axis", tn_integer(axis)}), &x, 1));
    return tn_replace(rw, node, tn_emit_reshape(rw, result_of(rw, draft, 0), tn_emit_shape(rw, x)));
}

/* A bound that is left out is the largest float32 as an attribute, and none as an input. */
static tn_match revise_clip(tn_rewrite *rw, tn_node *node)
{
    static const char *const names[] = {"min", "max"};
    const tn_clip_params *p = node->kind == TN_CLIP ? node->params : NULL;
    if (p && p->clamp.alpha > p->clamp.beta) /* ONNX Runtime refuses such attributes. */
        return TN_NO_MATCH;
    tn_node *draft = tn_draft(rw, node);
    for (int i = 0; tn_changes_row(node) && i < TN_COUNT(names); i++) {
        if (rw->ascends)
            tn_put_float(draft, names[i], tn_float(node, names[i]));
        else if (!tn_input(node, i + 1))
            tn_put_float(draft, names[i], i ? INFINITY : -INFINITY);
    }
    return tn_replace_by_draft(rw, node, draft);
}

/* Over no axis, it is the reduction over a new one. */
static tn_match revise_reduce(tn_rewrite *rw, tn_node *node)
{
    tn_node *draft = tn_draft(rw, node);
    const tn_value *axes = tn_input(node, 1);
    if (!tn_changes_row(node) || rw->ascends)
        return tn_replace_by_draft(rw, node, draft);
    bool has_none = !axes || (tn_rank_of(axes) == 1 && axes->desc.shape.dims[0] == 0);
    tn_node_remove_attr(draft, "noop_with_empty_axes");
    if (has_none)
        tn_set_operand(draft, 1, NULL);
    if (has_none && tn_int(node, "noop_with_empty_axes")) {
        tn_set_operand(draft, 0, tn_emit_unsqueeze(rw, tn_input(node, 0), TN_LIST_OF(0)));
        tn_put_ints(draft, "axes", (int64_t[]){0}, 1);
        tn_put_int(draft, "keepdims", 0);
    }
    return tn_replace_by_draft(rw, node, draft);
}

static tn_match revise_reshape(tn_rewrite *rw, tn_node *node)
{
    return tn_int(node, "allowzero") && !has_attr_now(node, "allowzero")
               ? tn_replace(rw, node, tn_emit_reshape(rw, tn_input(node, 0), tn_input(node, 1)))
               : as_it_is(rw, node);
}

static tn_match revise_shape(tn_rewrite *rw, tn_node *node)
{
    if (has_attr_now(node, "start") || (!tn_int(node, "start") && !tn_has_attr(node, "end")))
        return as_it_is(rw, node);
    int64_t end = tn_has_attr(node, "end") ? tn_int(node, "end") : INT64_MAX;
    tn_value *whole = tn_emit_shape(rw, tn_input(node, 0));
    return tn_replace(rw, node, tn_emit_slice(rw, whole, 0, tn_int(node, "start"), end, 1));
}

/* By `num_outputs`, all parts but the last have the size ceil(size / count). */
static tn_match revise_split(tn_rewrite *rw, tn_node *node)
{
    int count = node->outputs.count;
    tn_node *draft = tn_draft(rw, node);
    if (has_attr_now(node, "num_outputs")) {
        if (!tn_input(node, 1) && tn_ints(node, "split").count <= 0)
            tn_put_int(draft, "num_outputs", count);
    } else if (tn_own_attr(node, "num_outputs")) {
        tn_value *size = tn_emit_size(rw, tn_input(node, 0), tn_int(node, "axis"));
        tn_list known = tn_known_list(rw, size);
        tn_value **sizes = TN_ARRAY(rw->scratch, tn_value *, count);
        tn_value *part = tn_emit_with(rw, TN_DIV, tn_emit_with(rw, TN_ADD, size, count - 1), count);
        for (int i = 0; i < count - 1; i++)
            sizes[i] = part;
        sizes[count - 1] =
            tn_emit_binary(rw, TN_SUB, size, tn_emit_with(rw, TN_MUL, part, count - 1));
        tn_node_remove_attr(draft, "num_outputs");
        if (known.count != 1 || tn_dim_mod(known.at[0], count) != 0)
            tn_set_operand(draft, 1, tn_emit_concat(rw, 0, sizes, count));
    }
    return tn_replace_by_draft(rw, node, draft);
}

/* The list with `more` added to its negative items; or itself, if it is no constant. */
static tn_value *counted_from_first(tn_rewrite *rw, tn_value *list, int more)
{
    return list && list->desc.constant && more >= 0
               ? tn_emit_wrapped(rw, list, tn_emit_list(rw, TN_LIST_OF(more)))
               : list;
}

static tn_match revise_slice(tn_rewrite *rw, tn_node *node)
{
    enum { AXES = 3, STEPS };
    tn_node *draft = tn_draft(rw, node);
    if (tn_streq(node->op_name, "Crop"))
        return TN_NO_MATCH;
    draft->op_name = "Slice";
    if (!rw->ascends)
        tn_set_operand(draft, AXES,
                       counted_from_first(rw, tn_input(node, AXES), tn_input_shape(node, 0).rank));
    if (tn_input(node, STEPS) && tn_is_all(tn_input(node, STEPS), 1))
        tn_set_operand(draft, STEPS, NULL);
    return tn_replace_by_draft(rw, node, draft);
}

static tn_match revise_pad(tn_rewrite *rw, tn_node *node)
{
    enum { PADS = 1, AXES = 3 };
    tn_node *draft = tn_draft(rw, node);
    if (tn_input(node, AXES)) {
        tn_value *pads =
            tn_emit_for_all_axes(rw, tn_input(node, PADS), tn_known_list(rw, tn_input(node, AXES)),
                                 2, tn_make_filled(rw, TN_INT64, TN_SHAPE_OF(1), 0));
        tn_set_operand(draft, PADS, pads);
        tn_set_operand(draft, AXES, NULL);
    }
    return tn_replace_by_draft(rw, node, draft);
}

/* Before opset 11 an index does not count from the end. */
static tn_match revise_indices(tn_rewrite *rw, tn_node *node)
{
    enum { WITH_NEGATIVE_INDICES = 11 };
    tn_node *draft = tn_draft(rw, node);
    bool is_old = tn_opset_of(rw) < WITH_NEGATIVE_INDICES;
    if (node->kind == TN_SCATTER_ELEMENTS)
        draft->op_name = is_old ? "Scatter" : "ScatterElements";
    if (is_old && !rw->ascends && (node->kind == TN_GATHER || tn_changes_row(node))) {
        tn_value *size = tn_emit_size(rw, tn_input(node, 0), tn_int(node, "axis"));
        tn_set_operand(draft, 1, tn_emit_wrapped(rw, tn_input(node, 1), size));
    }
    return tn_replace_by_draft(rw, node, draft);
}

/* Before opset 11 a negative index is out of range, as `depth` is. */
static tn_match revise_one_hot(tn_rewrite *rw, tn_node *node)
{
    tn_node *draft = tn_draft(rw, node);
    if (tn_changes_row(node)) {
        tn_value *indices = tn_emit_cast(rw, tn_input(node, 0), TN_INT64),
                 *depth = tn_emit_cast(rw, tn_input(node, 1), TN_INT64);
        indices = rw->ascends ? indices : tn_emit_wrapped(rw, indices, depth);
        tn_value *is_outside = tn_emit_with(rw, TN_LESS, indices, 0);
        tn_set_operand(draft, 0,
                       tn_emit_select(rw, is_outside,
                                      tn_emit_squeeze(rw, depth, tn_span(rw, 0, tn_rank_of(depth))),
                                      indices));
    }
    return tn_replace_by_draft(rw, node, draft);
}

/* The smallest are the largest of the negatives. */
static tn_match revise_top_k(tn_rewrite *rw, tn_node *node)
{
    tn_node *draft = tn_draft(rw, node);
    if (has_attr_now(node, "largest"))
        return tn_replace_by_draft(rw, node, draft);
    tn_node_remove_attr(draft, "sorted");
    if (!tn_has_attr(node, "largest") || tn_int(node, "largest") ||
        !tn_dtype_in(tn_value_dtype(tn_input(node, 0)), TN_FLOATS))
        return tn_replace_by_draft(rw, node, draft);
    tn_node_remove_attr(draft, "largest");
    tn_set_operand(draft, 0, tn_emit_unary(rw, TN_NEG, tn_input(node, 0)));
    tn_value *values = result_of(rw, draft, 0);
    return tn_replace_first(
        rw, node,
        TN_INPUTS(tn_emit_unary(rw, TN_NEG, values), values ? tn_output(values->node, 1) : NULL));
}

/* The last of equals is the first from the other end. */
static tn_match revise_arg_extreme(tn_rewrite *rw, tn_node *node)
{
    tn_node *draft = tn_draft(rw, node);
    if (!tn_int(node, "select_last_index") || has_attr_now(node, "select_last_index"))
        return tn_replace_by_draft(rw, node, draft);
    tn_value *x = tn_input(node, 0), *back = tn_emit_list(rw, TN_LIST_OF(-1)),
             *end = tn_emit_list(rw, TN_LIST_OF(-INT64_MAX)),
             *axes = tn_emit_list(rw, TN_LIST_OF(tn_int(node, "axis")));
    tn_node_remove_attr(draft, "select_last_index");
    tn_set_operand(draft, 0, tn_emit(rw, "Slice", NULL, TN_INPUTS(x, back, end, axes, back)));
    tn_value *last = tn_emit_with(rw, TN_SUB, tn_emit_size(rw, x, tn_int(node, "axis")), 1);
    return tn_replace(rw, node,
                      tn_emit_binary(rw, TN_SUB, tn_emit_squeeze(rw, last, TN_LIST_OF(0)),
                                     result_of(rw, draft, 0)));
}

/* Before opset 11, Gemm must have a bias. */
static tn_match revise_matmul(tn_rewrite *rw, tn_node *node)
{
    enum { WITH_OPTIONAL_BIAS = 11 };
    tn_node *draft = tn_draft(rw, node);
    if (!tn_streq(node->op_name, "Gemm"))
        return TN_NO_MATCH;
    if (!rw->ascends && tn_input_shape(node, 0).rank != 2 && tn_changes_row(node))
        return TN_NO_MATCH;
    if (!tn_input(node, 2) && tn_opset_of(rw) < WITH_OPTIONAL_BIAS)
        tn_set_operand(draft, 2, tn_emit_scalar(rw, tn_input(node, 0), 0));
    return tn_replace_by_draft(rw, node, draft);
}

/* Before opset 12 the two are floats of one dtype. Those would round a power of integers. */
static tn_match revise_power(tn_rewrite *rw, tn_node *node)
{
    enum { MOST_FACTORS = 16 };
    tn_value *x = tn_input(node, 0), *exponent = tn_input(node, 1), *y = x;
    double number = NAN;
    bool is_small = tn_is_uniform(exponent, &number) && fabs(number) <= MOST_FACTORS &&
                    number * 2 == floor(number * 2),
         is_float = tn_dtype_in(tn_value_dtype(x), TN_FLOATS);
    if (!is_float && !tn_dtype_in(tn_value_dtype(exponent), TN_FLOATS)) {
        if (!is_small || number < 1 || !tn_shape_equal(x->desc.shape, tn_output_shape(node)))
            return TN_NO_MATCH;
        for (int i = 1; i < (int)number; i++)
            y = tn_emit_binary(rw, TN_MUL, y, x);
        return tn_replace(rw, node, y);
    }
    tn_dtype common = is_float && is_small ? tn_value_dtype(x) : TN_FLOAT64;
    y = tn_emit_binary(rw, TN_POW, tn_emit_cast(rw, x, common), tn_emit_cast(rw, exponent, common));
    return y && tn_check_signature(y->node) != TN_OK ? TN_NO_MATCH
                                                     : tn_replace_first(rw, node, &y, 1);
}

/* Before opset 8, the operands of an op that takes any number have one shape. */
static tn_match revise_extreme(tn_rewrite *rw, tn_node *node)
{
    enum { WITH_BROADCASTING = 8 };
    if (tn_opset_of(rw) >= WITH_BROADCASTING || tn_check_signature(node) != TN_OK)
        return TN_NO_MATCH;
    tn_value *y = tn_input(node, 0);
    for (int i = 1; i < node->inputs.count; i++) { /* max(a, b) = c * a + (1 - c) * b loses Inf. */
        tn_value *x = tn_input(node, i), *shape = tn_emit_shape(rw, y);
        y = tn_emit_expand(rw, y, tn_emit_shape(rw, x));
        y = tn_emit_binary(rw, node->kind, y, tn_emit_expand(rw, x, shape));
    }
    return tn_replace(rw, node, y);
}

/* A last window that overhangs is one that reaches into more padding. */
static tn_match revise_pool(tn_rewrite *rw, tn_node *node)
{
    const tn_pool_params *p = node->params;
    tn_node *draft = tn_draft(rw, node);
    int rank = p ? p->window.rank : 0;
    int64_t pads[2 * TN_MAX_SPATIAL];
    bool dilates = false, is_padded = false, grows = false;
    for (int i = 0; i < rank; i++) {
        const tn_window_axis *a = &p->window.axes[i];
        tn_dim last = tn_dim_mul(tn_dim_sub(tn_output_shape(node).dims[i + 2], 1), a->stride);
        tn_dim reach = tn_dim_add(last, (a->size - 1) * a->dilation + 1 - a->before);
        pads[i] = a->before;
        pads[rank + i] =
            tn_dim_max(tn_dim_sub(reach, tn_input_shape(node, 0).dims[i + 2]), a->after);
        dilates |= a->dilation != 1;
        is_padded |= a->before != 0 || a->after != 0;
        grows |= pads[rank + i] != a->after;
    }
    if (p && !dilates)
        tn_node_remove_attr(draft, "dilations");
    bool is_only_fault = tn_check_signature(node) == TN_OK;
    if (p && p->window.rounds_up && (is_only_fault || !has_attr_now(node, "ceil_mode"))) {
        if (grows && !tn_list_is_concrete((tn_list){2 * rank, pads}))
            return tn_decline(rw, "the padding in its place would depend on the input's size");
        if (grows && p->counts_padding && is_padded)
            return tn_decline(rw, "the padding in its place would count in the average");
        tn_node_remove_attr(draft, "ceil_mode");
        if (grows) {
            tn_node_remove_attr(draft, "count_include_pad");
            tn_node_remove_attr(draft, "auto_pad");
            tn_put_ints(draft, "pads", pads, 2 * rank);
        }
    }
    return tn_replace_by_draft(rw, node, draft);
}

/* At rest it passes all on, and its mask is true throughout. */
static tn_match revise_dropout(tn_rewrite *rw, tn_node *node)
{
    tn_value *x = tn_input(node, 0), *mask = tn_output(node, 1);
    if (tn_node_has_effects(node))
        return as_it_is(rw, node);
    if (!mask || mask->use_count == 0)
        return tn_replace(rw, node, x);
    tn_value *all = tn_emit_expand(rw, tn_emit_scalar(rw, mask, 1), tn_emit_shape(rw, x));
    return tn_replace_first(rw, node, TN_INPUTS(x, all));
}

/* With `layout`, the batch comes first in the input, the states and the results. */
static tn_match revise_recurrent(tn_rewrite *rw, tn_node *node)
{
    static const int swapped[] = {0, 5, 6};
    tn_node *draft = tn_draft(rw, node);
    if (!tn_int(node, "layout") || has_attr_now(node, "layout"))
        return tn_replace_by_draft(rw, node, draft);
    tn_node_remove_attr(draft, "layout");
    for (int i = 0; i < TN_COUNT(swapped); i++)
        if (tn_input(node, swapped[i]))
            tn_set_operand(draft, swapped[i],
                           tn_emit_transpose(rw, tn_input(node, swapped[i]), TN_LIST_OF(1, 0, 2)));
    const tn_node *made = tn_transcribe(rw, draft, node->op_name);
    tn_value *results[3] = {0};
    for (int i = 0; made && i < node->outputs.count; i++)
        if (node->outputs.at[i]->use_count > 0)
            results[i] = tn_emit_transpose(rw, tn_output(made, i),
                                           i ? TN_LIST_OF(1, 0, 2) : TN_LIST_OF(2, 0, 1, 3));
    return tn_replace_all(rw, node, results);
}

/* The scale and the offset go by group in opset 18, and by channel from 21 on. */
static tn_match revise_group_norm(tn_rewrite *rw, tn_node *node)
{
    const tn_group_norm_params *p = node->params;
    if (!p || !p->scales_groups || !rw->ascends)
        return TN_NO_MATCH;
    tn_node *draft = tn_draft(rw, node);
    tn_value *channels = tn_emit_size(rw, tn_input(node, 0), 1);
    tn_value *groups = tn_emit_binary(rw, TN_DIV, tn_emit_iota(rw, channels),
                                      tn_emit_with(rw, TN_DIV, channels, (double)p->groups));
    for (int i = 1; i < node->inputs.count; i++)
        tn_set_operand(draft, i, tn_emit_gather(rw, tn_input(node, i), 0, groups));
    return tn_replace_by_draft(rw, node, draft);
}

static tn_match revise_grid_sample(tn_rewrite *rw, tn_node *node)
{
    const char *mode = tn_word(node, "mode");
    tn_node *draft = tn_draft(rw, node);
    bool has_prefix = strncmp(mode, "bi", 2) == 0;
    if (tn_own_attr(node, "mode") && !tn_streq(mode, "nearest") && has_prefix == rw->ascends)
        tn_put_word(draft, "mode",
                    has_prefix ? mode + 2 : tn_format(rw->model->arena, "bi%s", mode));
    return tn_replace_by_draft(rw, node, draft);
}

static tn_match revise_roi_align(tn_rewrite *rw, tn_node *node)
{
    static const char name[] = "coordinate_transformation_mode", old[] = "output_half_pixel";
    tn_node *draft = tn_draft(rw, node);
    if (tn_changes_row(node) && rw->ascends)
        tn_put_word(draft, name, old);
    else if (tn_changes_row(node) && tn_streq(tn_word(node, name), old))
        tn_node_remove_attr(draft, name);
    else if (tn_changes_row(node))
        return tn_decline(rw, "the older op has no 'half_pixel'");
    return tn_replace_by_draft(rw, node, draft);
}

/* The axis is 1 unless an attribute says otherwise, and -2 unless an input does. */
static tn_match revise_fourier(tn_rewrite *rw, tn_node *node)
{
    tn_node *draft = tn_draft(rw, node);
    if (tn_changes_row(node) && !tn_input(node, 2))
        tn_put_int(draft, "axis", rw->ascends ? tn_int(node, "axis") : -2);
    return tn_replace_by_draft(rw, node, draft);
}

/* An axis means nothing to a single scale, a zero point can state the dtype, and before opset 23
 * the division is in float32. */
static tn_match revise_quantiser(tn_rewrite *rw, tn_node *node)
{
    const tn_quantise_params *p = node->params;
    tn_value *scale = tn_input(node, 1);
    tn_node *draft = tn_draft(rw, node);
    bool quantises = node->kind == TN_QUANTISE, has_precision = has_attr_now(node, "precision");
    if (!p || (quantises && p->precision && !has_precision))
        return TN_NO_MATCH;
    if (quantises && !has_precision)
        tn_node_remove_attr(draft, "precision");
    else if (quantises && !p->precision && tn_value_dtype(scale) != TN_FLOAT32)
        tn_put_int(draft, "precision", tn_dtype_code(TN_ONNX, TN_FLOAT32));
    if (!has_attr_now(node, "axis"))
        tn_node_remove_attr(draft, "axis");
    if (!tn_dtype_in(p->dtype, TN_NARROW_FLOATS))
        tn_node_remove_attr(draft, "saturate");
    if (tn_int(node, "output_dtype") && !has_attr_now(node, "output_dtype")) {
        if (quantises && !tn_input(node, 2))
            tn_set_operand(draft, 2, tn_make_filled(rw, p->dtype, scale->desc.shape, 0));
        if (quantises ? tn_input(draft, 2) != NULL : p->dtype == tn_value_dtype(scale))
            tn_node_remove_attr(draft, "output_dtype");
    }
    return tn_replace_by_draft(rw, node, draft);
}

/* These attributes bear only on floats of 8 bits or fewer. */
static tn_match revise_cast(tn_rewrite *rw, tn_node *node)
{
    tn_node *draft = tn_draft(rw, node);
    tn_dtype to = tn_value_dtype(tn_output(node, 0));
    if (to && to != TN_FLOAT8E8M0)
        tn_node_remove_attr(draft, "round_mode");
    if (to && !tn_dtype_in(to, TN_NARROW_FLOATS))
        tn_node_remove_attr(draft, "saturate");
    return tn_replace_by_draft(rw, node, draft);
}

/* From opset 29 on, Hamming's coefficients are attributes, whose defaults are rounder. */
static tn_match revise_window(tn_rewrite *rw, tn_node *node)
{
    const double alpha = 25.0 / 46;
    if (!rw->ascends)
        return TN_NO_MATCH;
    tn_node *draft = tn_draft(rw, node);
    tn_put_float(draft, "alpha", (float)alpha);
    tn_put_float(draft, "beta", (float)(1 - alpha));
    return tn_replace_by_draft(rw, node, draft);
}

static tn_match revise_range(tn_rewrite *rw, tn_node *node)
{
    tn_node *draft = tn_draft(rw, node);
    tn_node_remove_attr(draft, "stash_type"); /* It bears only on floats of 16 bits. */
    return tn_replace_by_draft(rw, node, draft);
}

/* In opset 8 every input and result has a batch axis in front. */
static tn_match revise_scan(tn_rewrite *rw, tn_node *node)
{
    static const char *const old = "directions", *const fresh = "scan_input_directions";
    static const char *const absent[] = {"scan_input_axes", "scan_output_axes",
                                         "scan_output_directions"};
    if (!tn_changes_row(node))
        return TN_NO_MATCH;
    tn_node *draft = tn_draft(rw, node);
    tn_list directions = tn_ints(node, rw->ascends ? old : fresh);
    tn_node_remove_attr(draft, rw->ascends ? old : fresh);
    if (directions.count > 0)
        tn_put_ints(draft, rw->ascends ? fresh : old, directions.at, directions.count);
    for (int i = 0; i < TN_COUNT(absent); i++) {
        tn_list list = tn_ints(node, absent[i]);
        while (list.count > 0 && list.at[list.count - 1] == 0)
            list.count--;
        if (list.count <= 0)
            tn_node_remove_attr(draft, absent[i]);
    }
    for (int i = rw->ascends; i < node->inputs.count; i++) {
        tn_value *x = tn_input(node, i);
        if (rw->ascends && (tn_rank_of(x) < 1 || x->desc.shape.dims[0] != 1))
            return tn_decline(rw, "its batch is not of size 1");
        tn_set_operand(draft, i,
                       (rw->ascends ? tn_emit_squeeze : tn_emit_unsqueeze)(rw, x, TN_LIST_OF(0)));
    }
    const tn_node *made = tn_transcribe(rw, draft, "Scan");
    tn_value **results = TN_ARRAY(rw->scratch, tn_value *, node->outputs.count);
    for (int i = 0; made && i < node->outputs.count; i++)
        results[i] = (rw->ascends ? tn_emit_unsqueeze : tn_emit_squeeze)(rw, tn_output(made, i),
                                                                         TN_LIST_OF(0));
    return tn_replace_all(rw, node, results);
}

/* From opset 24 on, keys past the end of the mask are hidden. */
static tn_match revise_attention(tn_rewrite *rw, tn_node *node)
{
    enum { WITH_SHORT_MASKS = 24 };
    tn_node *draft = tn_draft(rw, node);
    if (!rw->ascends && tn_opset_of(rw) < WITH_SHORT_MASKS && tn_input(node, TN_ATTENTION_MASK))
        tn_set_operand(draft, TN_ATTENTION_MASK, tn_emit_full_mask(rw, node));
    return tn_replace_by_draft(rw, node, draft);
}

static tn_match revise_identity(tn_rewrite *rw, tn_node *node)
{
    return tn_replace(rw, node, tn_input(node, 0));
}

static tn_match leave_to_definition(tn_rewrite *rw, tn_node *node)
{
    return TN_NO_MATCH;
}

static tn_match revise_axes_norm(tn_rewrite *rw, tn_node *node)
{
    enum { WITH_AXES = 9 };
    if (node->op->spec->since < WITH_AXES || tn_opset_of(rw) < WITH_AXES)
        return TN_NO_MATCH;
    tn_node *draft = tn_draft(rw, node);
    tn_put_attr(draft, *tn_find_attr(node, "axes"));
    return tn_replace_by_draft(rw, node, draft);
}

/* By kind or family. */
static tn_match (*const revisions[TN_KIND_COUNT])(tn_rewrite *, tn_node *) = {
    [TN_ARG_EXTREME] = revise_arg_extreme,
    [TN_ATTENTION] = revise_attention,
    [TN_AXES_NORM] = revise_axes_norm,
    [TN_CAST] = revise_cast,
    [TN_CLAMP] = revise_clip,
    [TN_CLIP] = revise_clip,
    [TN_CONST] = leave_to_definition,
    [TN_COSINE_WINDOW] = revise_window,
    [TN_DEQUANTISE] = revise_quantiser,
    [TN_DROPOUT] = revise_dropout,
    [TN_FOURIER] = revise_fourier,
    [TN_GATHER] = revise_indices,
    [TN_GRID_SAMPLE] = revise_grid_sample,
    [TN_GROUP_NORM] = revise_group_norm,
    [TN_HARDMAX] = revise_softmax,
    [TN_IDENTITY] = revise_identity,
    [TN_MATMUL] = revise_matmul,
    [TN_MAXIMUM] = revise_extreme,
    [TN_MINIMUM] = revise_extreme,
    [TN_ONE_HOT] = revise_one_hot,
    [TN_PAD] = revise_pad,
    [TN_POOL] = revise_pool,
    [TN_POW] = revise_power,
    [TN_QUANTISE] = revise_quantiser,
    [TN_RANGE] = revise_range,
    [TN_RECURRENT] = revise_recurrent,
    [TN_REDUCE] = revise_reduce,
    [TN_RESHAPE] = revise_reshape,
    [TN_RESIZE] = tn_revise_resize,
    [TN_ROI_ALIGN] = revise_roi_align,
    [TN_SCAN_LOOP] = revise_scan,
    [TN_SCATTER_ELEMENTS] = revise_indices,
    [TN_SHAPE] = revise_shape,
    [TN_SLICE] = revise_slice,
    [TN_SOFTMAX] = revise_softmax,
    [TN_SPLIT] = revise_split,
    [TN_TOP_K] = revise_top_k,
};

tn_match tn_revise(tn_rewrite *rw, tn_node *node)
{
    const tn_schema *schema = tn_schema_of(node);
    bool is_renamed = node->kind == TN_RESIZE || node->kind == TN_SCATTER_ELEMENTS;
    if (!node->op || !schema || (schema->spec.since > tn_opset_of(rw) && !is_renamed))
        return TN_NO_MATCH;
    tn_kind kind = revisions[node->kind] ? node->kind : tn_kind_family(node->kind);
    return revisions[kind] ? revisions[kind](rw, node) : as_it_is(rw, node);
}
