/* Whether ONNX's opset allows a node, and means the same by it. */
#include "graph/function.h"
#include "graph/params/attention.h"
#include "graph/params/quantised.h"
#include "passes/library/lowering/lowering.h"

static bool always(const tn_node *node)
{
    return true;
}

static bool has_negative(const tn_attr *attr)
{
    bool has = false;
    for (int i = 0; attr && attr->kind == TN_ATTR_INT && i < attr->count; i++)
        has |= attr->ints[i] < 0;
    return has;
}

static bool has_negative_element(const tn_tensor *constant)
{
    bool has = false;
    for (int64_t i = 0; constant && !has && i < constant->count; i++)
        has = tn_tensor_integer(constant, i) < 0;
    return has;
}

/* The ops that are left out have always counted from the end. */
static bool has_negative_axis(const tn_node *node)
{
    if (node->kind == TN_GATHER || node->kind == TN_TOP_K || node->kind == TN_AXES_NORM ||
        (node->kind == TN_ONE_HOT && tn_int(node, "axis") == -1))
        return false;
    return has_negative(tn_own_attr(node, "axis")) || has_negative(tn_own_attr(node, "axes")) ||
           has_negative(tn_own_attr(node, "scan_input_axes")) ||
           has_negative(tn_own_attr(node, "scan_output_axes")) ||
           (node->kind == TN_SLICE && has_negative_element(tn_constant_input(node, 3)));
}

static bool has_negative_index(const tn_node *node)
{
    return has_negative_element(tn_constant_input(node, 1));
}

static bool broadcasts(const tn_node *node)
{
    bool does = false;
    for (int i = 1; node->op->inputs.at[0].variadic && i < node->inputs.count; i++)
        does |= !tn_shape_equal(tn_input_shape(node, i), tn_input_shape(node, 0));
    return does;
}

static bool has_unlike_branches(const tn_node *node)
{
    const tn_graph *a = tn_node_body(node, 0), *b = tn_node_body(node, 1);
    bool has = false;
    for (int i = 0; i < node->outputs.count; i++)
        has |= tn_shape_differs(tn_input_shape(a->result, i), tn_input_shape(b->result, i));
    return has;
}

static bool carries_nothing(const tn_node *node)
{
    return node->inputs.count < 3;
}

static bool passes_collection(const tn_node *node, bool only_optional)
{
    bool does = false;
    for (int i = 0; i < node->outputs.count; i++) {
        const tn_desc *desc = &node->outputs.at[i]->desc;
        does |= desc->dtype == TN_VARIANT &&
                (!only_optional || (desc->contents && desc->contents->optional));
    }
    return does;
}

static bool passes_sequence(const tn_node *node)
{
    return passes_collection(node, false);
}

static bool passes_optional(const tn_node *node)
{
    return passes_collection(node, true);
}

static bool reads_no_optional(const tn_node *node)
{
    const tn_value *x = tn_input(node, 0);
    return x && (x->desc.dtype != TN_VARIANT || (x->desc.contents && !x->desc.contents->optional));
}

static bool is_per_axis(const tn_node *node)
{
    tn_shape scale = tn_input_shape(node, 1);
    return scale.rank < 0 || tn_shape_span(scale, 0, scale.rank) != 1;
}

static bool is_training(const tn_node *node)
{
    return tn_int(node, "training_mode") || (tn_output(node, 1) && *tn_output(node, 1)->name);
}

static bool is_split_by_count(const tn_node *node)
{
    return !tn_input(node, 1) && !tn_own_attr(node, "num_outputs");
}

static bool has_empty_operand(const tn_node *node)
{
    bool has = false;
    for (int i = 1; i < node->inputs.count; i++)
        has |= tn_constant_input(node, i) && tn_constant_input(node, i)->count == 0;
    return has;
}

static bool is_no_image(const tn_node *node)
{
    return tn_input_shape(node, 0).rank != 4 && tn_input_shape(node, 1).rank != 4;
}

static bool is_no_matrix(const tn_node *node)
{
    return tn_input_shape(node, 0).rank != 2 && node->op->spec->since >= 29;
}

static bool has_short_mask(const tn_node *node)
{
    const tn_value *mask = tn_input(node, TN_ATTENTION_MASK);
    const tn_attention_params *p = node->params;
    int last = tn_rank_of(mask) - 1;
    return mask && !(p && last >= 0 && tn_dim_at_most(p->keys, mask->desc.shape.dims[last]));
}

/* ceil((size + padding - window) / stride) + 1 would count it. */
static bool drops_last_window(const tn_node *node)
{
    const tn_pool_params *p = node->params;
    bool does = false;
    for (int i = 0; p && p->window.rounds_up && i < p->window.rank; i++) {
        const tn_window_axis *a = &p->window.axes[i];
        tn_dim padded =
                   tn_dim_add(tn_input_shape(node, 0).dims[i + 2], tn_dim_add(a->before, a->after)),
               steps =
                   tn_dim_ceil_div(tn_dim_sub(padded, (a->size - 1) * a->dilation + 1), a->stride);
        does |= tn_dim_at_most(tn_output_shape(node).dims[i + 2], steps);
    }
    return does;
}

static bool has_empty_part(const tn_node *node)
{
    const tn_tensor *sizes = tn_constant_input(node, 1);
    tn_list stated = tn_ints(node, "split");
    bool has = false;
    for (int64_t i = 0; i < (sizes ? sizes->count : stated.count); i++)
        has |= (sizes ? tn_tensor_integer(sizes, i) : stated.at[i]) <= 0;
    return has;
}

static bool leaves_out_axes(const tn_node *node)
{
    return !tn_own_attr(node, "axes");
}

static bool is_floor_mod_of_floats(const tn_node *node)
{
    return !tn_int(node, "fmod") && tn_dtype_in(tn_value_dtype(tn_input(node, 0)), TN_FLOATS);
}

/* What holds from the opset `since` up to, but not in, `until`. It is about the nodes of an op, or
 * else of a kind, for which `applies` is true, or whose attribute `attr` is `word`. */
typedef struct feature {
    const char *op;
    int since, until;
    bool (*applies)(const tn_node *node);
    const char *attr, *word;
    const char *name;
    tn_kind kind;
} feature;

#define WORD(op, since, until, attr, word)                            \
    {                                                                 \
        op, since, until, NULL, attr, word, "the " attr " '" word "'" \
    }
#define USE(op, since, until, applies, what)      \
    {                                             \
        op, since, until, applies, .name = (what) \
    }
#define WHOLE(op, since, until) USE(op, since, until, always, "this op")
#define ALIGNMENT "coordinate_transformation_mode"

static const feature features[] = {
    /* ONNX Runtime has these in other opsets too. */
    WHOLE("Affine", 0, 10),
    WHOLE("Crop", 0, 10),
    WHOLE("DynamicSlice", 0, 10),
    WHOLE("ImageScaler", 0, 10),
    WHOLE("LayerNormalization", 17, 0),
    WHOLE("MeanVarianceNormalization", 9, 0),
    WHOLE("ParametricSoftplus", 0, 10),
    WHOLE("Scale", 0, 10),
    WHOLE("ScaledTanh", 0, 10),
    WHOLE("ThresholdedRelu", 10, 0),
    /* Deprecated. */
    WHOLE("GroupNormalization", 21, 0),
    WHOLE("Scatter", 0, 11),
    WHOLE("Upsample", 0, 10),

    {NULL, 11, 0, has_negative_axis, .name = "a negative axis", TN_ANY_KIND},
    {NULL, 8, 0, broadcasts, .name = "broadcasting in this op", TN_BINARY},
    {NULL, 22, 0, drops_last_window, .name = "leaving out a window that starts in the padding",
     TN_POOL},
    USE("Attention", 24, 0, has_short_mask, "a mask that may be shorter than the keys"),
    USE("BatchNormalization", 14, 14, is_training, "this form of training"),
    USE("DequantizeLinear", 13, 0, is_per_axis, "a scale for each index"),
    USE("Gather", 11, 0, has_negative_index, "a negative index"),
    USE("Gemm", 29, 0, is_no_matrix, "an A that is no matrix"),
    USE("GridSample", 20, 0, is_no_image, "a rank other than 4"),
    WORD("GridSample", 0, 20, "mode", "bilinear"),
    WORD("GridSample", 0, 20, "mode", "bicubic"),
    WORD("GridSample", 20, 0, "mode", "linear"),
    WORD("GridSample", 20, 0, "mode", "cubic"),
    USE("Identity", 14, 0, passes_sequence, "a sequence in this op"),
    USE("Identity", 16, 0, passes_optional, "an optional in this op"),
    USE("If", 11, 0, has_unlike_branches, "branches of different shapes"),
    USE("If", 13, 0, passes_sequence, "a sequence in this op"),
    USE("If", 16, 0, passes_optional, "an optional in this op"),
    USE("Loop", 11, 0, carries_nothing, "a loop without variables"),
    USE("Loop", 13, 0, passes_sequence, "a sequence in this op"),
    USE("Loop", 16, 0, passes_optional, "an optional in this op"),
    /* onnx's checker loses the default between these two. */
    USE("MeanVarianceNormalization", 29, 13, leaves_out_axes, "leaving out the axes"),
    USE("Mod", 28, 0, is_floor_mod_of_floats, "this remainder of floats"),
    USE("OptionalGetElement", 18, 0, reads_no_optional, "an input that is no optional"),
    USE("OptionalHasElement", 18, 0, reads_no_optional, "an input that is no optional"),
    WORD("Pad", 19, 0, "mode", "wrap"),
    USE("QuantizeLinear", 13, 0, is_per_axis, "a scale for each index"),
    USE("Resize", 0, 13, has_empty_operand, "an empty input for one that is left out"),
    WORD("Resize", 0, 13, ALIGNMENT, "tf_half_pixel_for_nn"),
    WORD("Resize", 19, 0, ALIGNMENT, "half_pixel_symmetric"),
    WORD("ScatterElements", 18, 0, "reduction", "max"),
    WORD("ScatterElements", 18, 0, "reduction", "min"),
    WORD("ScatterElements", 29, 0, "reduction", "mean"),
    WORD("ScatterND", 18, 0, "reduction", "max"),
    WORD("ScatterND", 18, 0, "reduction", "min"),
    WORD("ScatterND", 29, 0, "reduction", "mean"),
    USE("Split", 13, 0, has_empty_part, "an empty part"), /* For ONNX Runtime. */
    USE("Split", 0, 18, is_split_by_count, "parts without sizes or a number"),
};

static bool has_feature(const tn_node *node, const feature *f)
{
    if (f->op ? !tn_streq(f->op, node->op_name) : f->kind != TN_ANY_KIND && !tn_is(node, f->kind))
        return false;
    return f->applies ? f->applies(node)
                      : tn_own_attr(node, f->attr) && tn_streq(tn_word(node, f->attr), f->word);
}

static bool is_standard(const tn_node *node)
{
    return node->graph->model->dialect->format == TN_ONNX && node->op && node->kind != TN_CALL &&
           !*tn_plain_domain(node->domain);
}

tn_status tn_check_signature(const tn_node *node)
{
    bool is_judged = is_standard(node) || tn_streq(node->domain, TN_STRUCTURE_DOMAIN);
    return is_judged ? tn_validate_node(node) : TN_OK;
}

static tn_status check_features(const tn_node *node, bool is_later)
{
    int64_t opset = tn_model_opset(node->graph->model, "");
    TN_TRY(tn_check_signature(node));
    for (const feature *f = features; is_standard(node) && f < features + TN_COUNT(features); f++)
        if ((is_later ? opset < f->since : f->until && opset >= f->until) && has_feature(node, f))
            return tn_fail(TN_INVALID, "%s %s opset %d", f->name, is_later ? "needs" : "ends with",
                           is_later ? f->since : f->until - 1);
    return TN_OK;
}

tn_status tn_check_from_later(const tn_node *node)
{
    return check_features(node, true);
}

tn_status tn_check_from_earlier(const tn_node *node)
{
    return check_features(node, false);
}
