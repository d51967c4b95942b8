/* Upsample, the versions of Resize, and its definition. */
#include <math.h>

#include "graph/params/sampling.h"
#include "infer/control.h"
#include "passes/library/lowering/lowering.h"

#define ALIGNMENT "coordinate_transformation_mode"

enum { ROI = 1, SCALES, SIZES };
enum { WITH_RESIZE = 10, WITH_MODES = 11, WITH_OPTIONAL_INPUTS = 13, WITH_AXES = 18 };

/* Whether each scale is known to be at least 1, or at most 1. */
static bool all_scales(const tn_resize_params *p, bool grow)
{
    bool are = p && p->scales;
    for (int i = 0; are && i < p->scale_count; i++)
        are = grow ? p->scales[i] >= 1 : p->scales[i] <= 1;
    return are;
}

/* Opsets 11 and 12 want an empty input where later ones want none. */
static tn_value *placeholder(tn_rewrite *rw)
{
    return tn_opset_of(rw) < WITH_OPTIONAL_INPUTS
               ? tn_make_filled(rw, TN_FLOAT32, TN_SHAPE_OF(0), 0)
               : NULL;
}

static tn_value *resize_with_modes(tn_rewrite *rw, const tn_resize_params *p, tn_value *x,
                                   tn_value *scales, const char *rounding)
{
    if (!x || !scales)
        return NULL;
    tn_node *node =
        tn_build_start(&rw->builder, "Resize", "", TN_INPUTS(x, placeholder(rw), scales));
    tn_put_word(node, ALIGNMENT, "asymmetric");
    tn_put_word(node, "mode", p->interpolation == TN_NEAREST ? "nearest" : "linear");
    if (p->interpolation == TN_NEAREST)
        tn_put_word(node, "nearest_mode", rounding);
    return tn_build_end(&rw->builder, node, 1);
}

/* The old ops round down along the axes that grow, and up along the others. */
static tn_match state_modes(tn_rewrite *rw, tn_node *node)
{
    tn_call call = tn_describe_call(rw->scratch, node);
    if (node->op->spec->decode(&call) != TN_OK)
        return tn_decline(rw, "%s", tn_error());
    const tn_resize_params *p = call.params;
    tn_value *x = tn_input(node, 0), *scales = tn_input(node, 1);
    scales =
        scales ? scales : tn_make_constant(rw, TN_FLOAT32, TN_SHAPE_OF(p->scale_count), p->scales);
    bool grows = p->scales ? all_scales(p, true) : tn_streq(node->op_name, "Upsample");
    if (grows || all_scales(p, false) || p->interpolation != TN_NEAREST)
        return tn_replace(rw, node, resize_with_modes(rw, p, x, scales, grows ? "floor" : "ceil"));
    x = resize_with_modes(rw, p, x, tn_emit_with(rw, TN_MINIMUM, scales, 1), "ceil");
    return tn_replace(
        rw, node, resize_with_modes(rw, p, x, tn_emit_with(rw, TN_MAXIMUM, scales, 1), "floor"));
}

/* Whether an axis with that scale reads the pixels that the old op would. */
static bool reads_as_of_old(const tn_resize_params *p, float scale)
{
    bool is_whole = scale == floorf(scale),
         is_centred = p->alignment == TN_HALF_PIXEL || p->alignment == TN_HALF_PIXEL_OR_FIRST;
    if (p->interpolation == TN_CUBIC || p->alignment == TN_ALIGN_REGION)
        return false;
    if (scale == 1 && p->alignment != TN_HALF_PIXEL_SHIFTED)
        return true;
    if (p->interpolation == TN_LINEAR)
        return p->alignment == TN_ASYMMETRIC;
    if (p->alignment == TN_ASYMMETRIC)
        return p->nearest == (scale > 1 ? TN_NEAREST_BELOW : TN_NEAREST_ABOVE);
    return is_whole && is_centred && p->nearest <= TN_NEAREST_TIES_UP;
}

static tn_match drop_modes(tn_rewrite *rw, tn_node *node)
{
    const tn_resize_params *p = node->params;
    tn_shape from = tn_input_shape(node, 0), to = tn_output_shape(node);
    float scales[TN_MAX_RANK];
    if (!p || (p->by_scales && !p->scales))
        return tn_decline(rw, "its scales are not constants");
    for (int i = 0; i < from.rank; i++) {
        bool is_fixed = tn_dim_is_number(from.dims[i]) && tn_dim_is_number(to.dims[i]);
        scales[i] = p->by_scales                             ? p->scales[i]
                    : tn_dim_equal(from.dims[i], to.dims[i]) ? 1
                    : is_fixed ? (float)to.dims[i] / (float)from.dims[i]
                               : NAN;
        if (isnan(scales[i]) ||
            (is_fixed && floorf(scales[i] * (float)from.dims[i]) != (float)to.dims[i]))
            return tn_decline(rw, "no constant scale gives its sizes");
        if (!reads_as_of_old(p, scales[i]))
            return tn_decline(rw, "the older op places its pixels otherwise");
    }
    tn_value *given = tn_make_constant(rw, TN_FLOAT32, TN_SHAPE_OF(from.rank), scales);
    return tn_replace(rw, node,
                      tn_emit(rw, "Resize",
                              TN_ARGUMENTS({"mode", tn_keyword(tn_word(node, "mode"))}),
                              TN_INPUTS(tn_input(node, 0), given)));
}

static bool is_left_out(const tn_value *x)
{
    return !x || (x->desc.constant && x->desc.constant->count == 0);
}

/* The other axes keep their sizes, and the whole of their range. */
static void name_all_axes(tn_rewrite *rw, tn_node *draft)
{
    tn_list axes = tn_ints(draft, "axes");
    int rank = (int)tn_max(tn_input_shape(draft, 0).rank, 0);
    for (int i = ROI; i <= SIZES; i++) {
        tn_value *given = tn_input(draft, i);
        if (is_left_out(given))
            continue;
        tn_dtype dtype = tn_value_dtype(given);
        tn_value *others = i == SIZES ? tn_emit_shape(rw, tn_input(draft, 0))
                                      : tn_make_filled(rw, dtype, TN_SHAPE_OF(rank), 1);
        if (i == ROI)
            others = tn_emit_concat(
                rw, 0, TN_INPUTS(tn_make_filled(rw, dtype, TN_SHAPE_OF(rank), 0), others));
        tn_set_operand(draft, i, tn_emit_for_all_axes(rw, given, axes, i == ROI ? 2 : 1, others));
    }
    tn_node_remove_attr(draft, "axes");
}

static tn_match among_later_versions(tn_rewrite *rw, tn_node *node)
{
    tn_node *draft = tn_draft(rw, node);
    const char *alignment = tn_word(node, ALIGNMENT);
    bool is_nearest = tn_streq(tn_word(node, "mode"), "nearest");
    if (tn_opset_of(rw) < WITH_AXES && tn_own_attr(node, "axes"))
        name_all_axes(rw, draft);
    if (is_nearest)
        tn_node_remove_attr(draft, "antialias");
    if (is_left_out(tn_input(node, SIZES)))
        tn_node_remove_attr(draft, "keep_aspect_ratio_policy");
    else if (tn_streq(alignment, "half_pixel_symmetric") &&
             tn_streq(tn_word(node, "keep_aspect_ratio_policy"), "stretch"))
        tn_put_word(draft, ALIGNMENT, "half_pixel");
    if (rw->ascends && tn_streq(alignment, "tf_half_pixel_for_nn") && is_nearest &&
        tn_streq(tn_word(node, "nearest_mode"), "floor")) {
        tn_put_word(draft, ALIGNMENT, "half_pixel");
        tn_put_word(draft, "nearest_mode", "round_prefer_ceil");
    }
    for (int i = ROI; i <= SIZES; i++)
        if (is_left_out(tn_input(node, i)))
            tn_set_operand(draft, i, i < SIZES ? placeholder(rw) : NULL);
    return tn_replace_by_draft(rw, node, draft);
}

tn_match tn_revise_resize(tn_rewrite *rw, tn_node *node)
{
    int64_t opset = tn_opset_of(rw);
    if (node->op->spec->since >= WITH_MODES)
        return opset >= WITH_MODES ? among_later_versions(rw, node) : drop_modes(rw, node);
    if (opset >= WITH_MODES)
        return state_modes(rw, node);
    tn_node *draft = tn_draft(rw, node);
    draft->op_name = opset < WITH_RESIZE ? "Upsample" : "Resize";
    if (opset < WITH_RESIZE && tn_streq(node->op_name, "Resize") && !all_scales(node->params, true))
        return tn_decline(rw, "an Upsample needs scales of at least 1");
    return tn_replace_by_draft(rw, node, draft);
}

/* Row i is what pixel i adds to each pixel of the result: the kernel resizes an identity matrix. */
static const double *find_weights(tn_rewrite *rw, tn_node *node, int index, int64_t from,
                                  int64_t to)
{
    tn_resize_params p = *(const tn_resize_params *)node->params;
    p.factors[0] = p.factors[index];
    p.axes = TN_LIST_OF(1);
    tn_tensor *identity = tn_tensor_new(rw->scratch, TN_FLOAT64, TN_SHAPE_OF(from, from));
    for (int64_t i = 0; i < from * from; i++)
        ((double *)identity->data)[i] = i % (from + 1) == 0 ? 1 : 0;
    tn_call call = tn_describe_call(rw->scratch, node);
    call.in_count = 1;
    call.in[0] = &(tn_desc){TN_FLOAT64, .shape = identity->shape, .constant = identity};
    call.out[0] = (tn_desc){TN_FLOAT64, .shape = TN_SHAPE_OF(from, to)};
    call.params = &p;
    call.complete = true;
    const tn_tensor *weights = NULL;
    const tn_evaluator *e = &rw->inference->evaluator;
    if (rw->builder.status == TN_OK)
        rw->builder.status = e->evaluate(e->context, &call, rw->scratch, &weights);
    return rw->builder.status == TN_OK ? tn_tensor_data(weights) : NULL;
}

/* Each round gathers, for every pixel of the result, the next pixel that has a weight in it. */
static tn_value *resample(tn_rewrite *rw, tn_value *x, int64_t axis, const double *weights,
                          int64_t from, int64_t to)
{
    tn_dim *next = TN_ARRAY(rw->scratch, tn_dim, to), *places = TN_ARRAY(rw->scratch, tn_dim, to);
    double *shares = TN_ARRAY(rw->scratch, double, to);
    for (tn_value *sum = NULL;;) {
        bool has_any = false, are_whole = true;
        for (int64_t i = 0; i < to; i++) {
            while (next[i] < from && weights[next[i] * to + i] == 0)
                next[i]++;
            shares[i] = next[i] < from ? weights[next[i] * to + i] : 0;
            places[i] = next[i] < from ? next[i]++ : places[i];
            has_any |= shares[i] != 0;
            are_whole &= shares[i] == 1;
        }
        if (!has_any)
            return sum;
        tn_value *term = tn_emit_gather(rw, x, axis, tn_emit_list(rw, (tn_list){(int)to, places}));
        if (!are_whole)
            term =
                tn_emit_optional(rw, TN_MUL, term,
                                 tn_emit_along(rw, tn_emit_numbers(rw, x, TN_SHAPE_OF(to), shares),
                                               axis, tn_rank_of(x)));
        sum = tn_emit_optional(rw, TN_ADD, term, sum);
    }
}

tn_match tn_lower_resize(tn_rewrite *rw, tn_node *node)
{
    enum { LONGEST_AXIS = 4096 };
    const tn_resize_params *p = node->params;
    tn_value *y = tn_input(node, 0);
    tn_dtype dtype = tn_value_dtype(tn_output(node, 0));
    if (!p || p->alignment == TN_ALIGN_REGION || (p->by_scales && !p->scales))
        return tn_decline_unresolved(rw);
    if (p->interpolation != TN_NEAREST && !tn_dtype_in(dtype, TN_FLOATS))
        return tn_decline(rw, "it interpolates integers");
    y = p->interpolation == TN_NEAREST
            ? y
            : tn_emit_cast(rw, y, dtype == TN_FLOAT64 ? dtype : TN_FLOAT32);
    for (int i = 0; i < p->axes.count; i++) {
        int64_t axis = p->axes.at[i];
        tn_dim from = tn_input_shape(node, 0).dims[axis], to = tn_output_shape(node).dims[axis];
        if (tn_dim_equal(from, to) && (!p->by_scales || p->factors[i] == 1) &&
            p->aspect == TN_STRETCH)
            continue;
        if (!tn_list_is_concrete(TN_LIST_OF(from, to)) || tn_min(from, to) < 1 ||
            tn_max(from, to) > LONGEST_AXIS)
            return tn_decline(rw, "only fixed sizes up to %d are spelled out", LONGEST_AXIS);
        const double *weights = find_weights(rw, node, i, from, to);
        y = weights ? resample(rw, y, axis, weights, from, to) : NULL;
    }
    return tn_replace_first(rw, node, &y, 1);
}
