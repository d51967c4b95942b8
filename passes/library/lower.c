/* Spells ops out in simpler ones. The rules are in lower.rules and lowering/. */
#include <strings.h>

#include "passes/library/lowering/lowering.h"

/* An op of ONNX, and the kinds by which other formats' and runtimes' ops count as that one. */
typedef struct lowerable {
    const char *op;
    tn_kind kinds[3];
} lowerable;

static const lowerable lowerables[] = {
    {"AffineGrid"},
    {"Attention", {TN_ATTENTION, TN_SELF_ATTENTION, TN_MULTI_HEAD_ATTENTION}},
    {"BatchNormalization", {TN_BATCH_NORM}},
    {"CastLike"},
    {"CausalConvWithState"},
    {"Celu"},
    {"CenterCropPad"},
    {"DFT"},
    {"DepthToSpace", {TN_DEPTH_TO_SPACE}},
    {"DequantizeLinear"},
    {"Einsum", {TN_EINSUM}},
    {"Elu", {TN_ELU}},
    {"EmbedLayerNormalization"},
    {"Expm1", {TN_EXPM1}},
    {"FusedConv"},
    {"FusedGemm"},
    {"FusedMatMul"},
    {"GatherElements"},
    {"GatherND", {TN_GATHER_ND}},
    {"GeGLU"},
    {"Gelu", {TN_GELU, TN_GELU_TANH, TN_BIASED_ACTIVATION}},
    {"Gemm"},
    {"GreaterOrEqual", {TN_GREATER_EQUAL}},
    {"GridSample"},
    {"GroupNormalization"},
    {"HardSigmoid"},
    {"HardSwish", {TN_HARD_SWISH}},
    {"InstanceNormalization"},
    {"IsInf", {TN_IS_INF}},
    {"IsNaN", {TN_IS_NAN}},
    {"LayerNormalization", {TN_LAYER_NORM, TN_SKIP_LAYER_NORM, TN_EMBED_LAYER_NORM}},
    {"LeakyRelu", {TN_LEAKY_RELU}},
    {"LessOrEqual", {TN_LESS_EQUAL}},
    {"Log1p", {TN_LOG1P}},
    {"LogSoftmax"},
    {"LpNormalization"},
    {"Mean"},
    {"MeanVarianceNormalization"},
    {"Mish", {TN_MISH}},
    {"Mod"},
    {"PRelu"},
    {"QuantizeLinear"},
    {"RMSNormalization", {TN_RMS_NORM, TN_SKIP_RMS_NORM}},
    {"ReduceL1"},
    {"ReduceL2", {TN_REDUCE_L2}},
    {"ReduceLogSum"},
    {"ReduceSumSquare"},
    {"Resize", {TN_RESIZE}},
    {"RotaryEmbedding"},
    {"Round", {TN_ROUND}},
    {"STFT"},
    {"Selu"},
    {"Shrink"},
    {"Sign"},
    {"Softplus"},
    {"Softsign"},
    {"SpaceToDepth"},
    {"Split", {TN_SPLIT}},
    {"Sum"},
    {"SwiGLU"},
    {"Swish", {TN_SWISH}},
    {"TensorScatter"},
    {"ThresholdedRelu"},
    {"Trilu", {TN_BAND_PART}},
};

typedef TN_VEC(lowerable) choices;

static bool has_kind(const lowerable *l, tn_kind kind)
{
    return kind && (l->kinds[0] == kind || l->kinds[1] == kind || l->kinds[2] == kind);
}

/* Such as FastGelu, which then stands only for itself. */
static bool is_of_listed_kind(const tn_model *model, const char *name)
{
    bool is = false;
    for (const tn_op *op = tn_map_get(&model->ops->by_name[model->dialect->format], name); op;
         op = op->other)
        for (int i = 0; i < TN_COUNT(lowerables); i++)
            is |= has_kind(&lowerables[i], op->spec->kind);
    return is;
}

static tn_status refuse(const tn_rewrite *rw, const char *name)
{
    tn_text names = {rw->arena};
    for (int i = 0; i < TN_COUNT(lowerables); i++)
        tn_text_printf(&names, "%s%s", i ? ", " : "", lowerables[i].op);
    if (!name)
        return tn_fail(TN_INVALID,
                       "name the ops, as in lower=Gelu:Einsum. These can be lowered: %s",
                       tn_text_string(&names));
    return tn_fail(TN_INVALID, "tenon cannot lower '%s'. These can be lowered: %s", name,
                   tn_text_string(&names));
}

static tn_status choose(const tn_rewrite *rw, const char *name, choices *chosen)
{
    const lowerable *found = is_of_listed_kind(rw->model, name) ? &(lowerable){name} : NULL;
    for (int i = 0; i < TN_COUNT(lowerables); i++)
        found = strcasecmp(lowerables[i].op, name) == 0 ? &lowerables[i] : found;
    if (!found)
        return refuse(rw, name);
    TN_PUSH(rw->arena, *chosen, *found);
    return TN_OK;
}

/* TensorFlow's Mean and Sum are reductions, and no relatives of ONNX's. */
static tn_status check_node(const tn_legaliser *legaliser, const tn_node *node)
{
    const choices *chosen = legaliser->context;
    bool is_namesake = node->kind == TN_CALL ||
                       (tn_is(node, TN_REDUCE) && node->graph->model->dialect->format != TN_ONNX);
    for (int i = 0; i < chosen->count; i++)
        if (has_kind(&chosen->at[i], node->kind) ||
            (!is_namesake && tn_streq(chosen->at[i].op, node->op_name)))
            return tn_fail(TN_UNSUPPORTED, "it cannot be spelled out");
    return TN_OK;
}

static tn_status lower(tn_rewrite *rw, tn_graph *graph)
{
    choices chosen = {0};
    if (graph->owner)
        return TN_OK;
    for (int i = 0; i < rw->pass->settings.count; i++)
        TN_TRY(choose(rw, rw->pass->settings.at[i].name, &chosen));
    TN_TRY(chosen.count ? TN_OK : refuse(rw, NULL));
    return tn_legalise(&(tn_legaliser){rw, check_node, .is_last = true, .context = &chosen});
}

static const tn_rule rules[] = {
    {"layer-norm", TN_LAYER_NORM, tn_lower_layer_norm,
     "LayerNorm(x) -> (x - mean) / sqrt(variance + epsilon) * scale + offset; RmsNorm has no mean"},
    {"skip-layer-norm", TN_SKIP_LAYER_NORM, tn_lower_layer_norm, "The same, of x + skip + bias"},
    {"embed-layer-norm", TN_EMBED_LAYER_NORM, tn_lower_embed_layer_norm,
     "The same, of a sum of Gathers"},
    {"group-norm", TN_GROUP_NORM, tn_lower_group_norm, "The same, over each group of channels"},
    {"batch-norm", TN_BATCH_NORM, tn_lower_batch_norm,
     "The same, with the given statistics or the batch's"},
    {"axes-norm", TN_AXES_NORM, tn_lower_axes_norm, "x / norm(x), or (x - mean) / deviation"},
    {"log-softmax", TN_SOFTMAX, tn_lower_log_softmax,
     "LogSoftmax(x) -> d - log(sum(exp(d))), with d = x - max(x)"},
    {"class-loss", TN_CLASS_LOSS, tn_lower_class_loss,
     "A loss -> -x[label] * weight[label], summed or averaged"},
    {"attention", TN_ATTENTION, tn_lower_attention,
     "Attention(q, k, v) -> Softmax(q @ k^T * scale + mask) @ v"},
    {"multi-head-attention", TN_MULTI_HEAD_ATTENTION, tn_lower_multi_head,
     "The same, with biases and padding"},
    {"self-attention", TN_SELF_ATTENTION, tn_lower_multi_head, "The same, after a projection"},
    {"rotary-embedding", TN_ROTARY_EMBEDDING, tn_lower_rotary,
     "(a, b) -> (a cos - b sin, a sin + b cos)"},
    {"einsum", TN_EINSUM, tn_lower_einsum, "Einsum -> Transposes, Reshapes, sums and MatMuls"},
    {"gemm", TN_MATMUL, tn_lower_product, "Gemm(a, b, c) -> f(alpha * MatMul(a, b) + beta * c)"},
    {"fused-conv", TN_CONV, tn_lower_product, "FusedConv(x, w) -> f(Conv(x, w))"},
    {"biased-activation", TN_BIASED_ACTIVATION, tn_lower_fused_activation,
     "BiasGelu(x, b) -> Gelu(x + b)"},
    {"gated-activation", TN_GATED_ACTIVATION, tn_lower_fused_activation,
     "SwiGLU(a, b) -> Swish(a) * b"},
    {"variadic", TN_BINARY, tn_lower_variadic, "Sum(a, b, c) -> a + b + c; so Mean, Max and Min"},
    {"cast-like", TN_CAST, tn_lower_cast_like, "CastLike(x, y) -> Cast(x)"},
    {"image-scaler", TN_SCALE_CHANNELS, tn_lower_image_scaler,
     "ImageScaler(x) -> x * scale + bias"},
    {"quantise", TN_QUANTISE, tn_lower_quantiser,
     "QuantizeLinear(x) -> Cast(Clip(Round(x / scale) + zero))"},
    {"dequantise", TN_DEQUANTISE, tn_lower_quantiser,
     "DequantizeLinear(x) -> (Cast(x) - zero) * scale"},
    {"cosine-window", TN_COSINE_WINDOW, tn_lower_cosine_window,
     "A window -> a - b cos(t) + c cos(2 t)"},
    {"range", TN_RANGE, tn_lower_range, "Range -> start + delta * NonZero(ones)"},
    {"fill", TN_FILL, tn_lower_fill, "ConstantOfShape(shape) -> Expand(value, shape)"},
    {"expand", TN_EXPAND, tn_lower_expand, "Expand -> Tile"},
    {"select", TN_SELECT, tn_lower_select, "Where(c, a, b) -> Gather(Concat(a, b), positions)"},
    {"trilu", TN_BAND_PART, tn_lower_band, "Trilu(x, k) -> Where(column - row >= k, x, 0)"},
    {"gather-elements", TN_GATHER_ELEMENTS, tn_lower_gather_elements,
     "GatherElements(x, i) -> Gather(flat x, positions)"},
    {"gather-nd", TN_GATHER_ND, tn_lower_gather_nd,
     "GatherND(x, i) -> Gather(rows of x, positions)"},
    {"slice", TN_SLICE, tn_lower_slice,
     "A Slice with steps or computed bounds -> a Gather for each axis"},
    {"split", TN_SPLIT, tn_lower_split, "Split -> Slices"},
    {"pad", TN_PAD, tn_lower_pad, "CenterCropPad -> Pad; a Pad that wraps -> Gathers"},
    {"depth-to-space", TN_DEPTH_TO_SPACE, tn_lower_depth,
     "DepthToSpace -> Reshape(Transpose(Reshape(x)))"},
    {"space-to-depth", TN_SPACE_TO_DEPTH, tn_lower_depth, "The same for SpaceToDepth"},
    {"tensor-scatter", TN_CACHE_UPDATE, tn_lower_cache_update, "TensorScatter -> ScatterElements"},
    {"causal-conv", TN_CAUSAL_CONV, tn_lower_causal_conv,
     "CausalConvWithState(x, w) -> Conv(Concat(past, x), w)"},
    {"dft", TN_FOURIER, tn_lower_fourier, "DFT(x) -> MatMul(x, basis)"},
    {"stft", TN_SHORT_TIME_FOURIER, tn_lower_stft,
     "STFT(x) -> MatMul(Gather(x, frames) * window, basis)"},
    {"grid-sample", TN_GRID_SAMPLE, tn_lower_grid_sample,
     "GridSample -> a weighted sum of Gathers"},
    {"affine-grid", TN_AFFINE_GRID, tn_lower_affine_grid,
     "AffineGrid(theta) -> a sum of its columns times coordinates"},
    {"resize", TN_RESIZE, tn_lower_resize,
     "A Resize of fixed sizes -> a weighted sum of Gathers for each axis"},
    {0},
};

const tn_pass_spec tn_lower_pass = {
    "lower",
    .rules = rules,
    .run = lower,
    .text = tn_lower_rules,
    .options =
        (const tn_option_spec[]){{"<OP>", "An op to spell out, as in lower=Gelu:Einsum"}, {0}},
};
