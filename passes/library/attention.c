/* Attention as one op: the standard one, ONNX Runtime's or tenon's. */
#include "passes/library/attention.h"

#include <math.h>

/* What an op for attention takes, and what it makes of a mask. */
typedef struct attention_op {
    tn_kind kind;
    int mask, past; /* The indices of these operands. */
    bool groups_heads;
    bool mixes_ranks;     /* The queries have rank 3, whatever that of the keys and values. */
    bool broadcasts_mask; /* Over the queries too. */
    bool zeroes_blind_rows, blinds_at_lowest;
    bool gives_weights; /* At no loss of speed. */
} attention_op;

static const attention_op
    standard = {TN_ATTENTION,         TN_ATTENTION_MASK,         TN_PAST_KEYS,
                .groups_heads = true, .zeroes_blind_rows = true, .blinds_at_lowest = true,
                .gives_weights = true},
    own = {TN_ATTENTION,         TN_ATTENTION_MASK,       TN_PAST_KEYS,
           .groups_heads = true, .broadcasts_mask = true, .zeroes_blind_rows = true},
    multi_head = {TN_MULTI_HEAD_ATTENTION, TN_MULTI_HEAD_SCORE_BIAS, TN_MULTI_HEAD_PAST_KEYS,
                  .mixes_ranks = true};

static bool may_be_empty(tn_rewrite *rw, const tn_attention_block *b)
{
    const tn_headed all[] = {b->operands[TN_QUERIES], b->operands[TN_KEYS], b->operands[TN_VALUES],
                             b->result};
    for (int i = 0; i < TN_COUNT(all); i++)
        if (!tn_dim_below(0, tn_extent_of(rw, all[i], TN_BATCH_AXIS)) ||
            !tn_dim_below(0, tn_extent_of(rw, all[i], TN_STEP_AXIS)))
            return true;
    return false;
}

/* ONNX Runtime's standard op is faster than its own, but refuses an empty batch or sequence. Who
 * names an opset asks for its ops all the same. */
static const attention_op *op_for(const tn_rewrite *rw, bool may_be_empty)
{
    if (tn_rewrite_target(rw) == TN_TARGET_TENON)
        return &own;
    bool is_safe = !may_be_empty || rw->has_named_opset || tn_option(rw, "nonempty");
    return is_safe && tn_can_make(rw, TN_ATTENTION) ? &standard : &multi_head;
}

static int step_axis(const tn_value *x)
{
    return x ? x->desc.shape.rank - 2 : 0;
}

/* The op does not broadcast its operands, as the products and the mask's sum did. */
static void broadcast_operands(tn_rewrite *rw, tn_value **x, tn_value *mask)
{
    tn_value *others[] = {x[TN_QUERIES], x[TN_KEYS], x[TN_VALUES], mask};
    for (int i = 0; i < 3; i++)
        for (int j = 0; j < 3 + (mask && mask->desc.shape.rank == TN_HEADS_RANK); j++)
            x[i] = tn_stretch(rw, x[i], &(tn_stretching){0, others[j], 0}, 1);
    if (mask)
        x[TN_QUERIES] =
            tn_stretch(rw, x[TN_QUERIES],
                       &(tn_stretching){step_axis(x[TN_QUERIES]), mask, step_axis(mask)}, 1);
}

/* Nor a single key against the values, as a mask or an Einsum did. */
static void broadcast_steps(tn_rewrite *rw, const tn_attention_block *b, tn_value **x)
{
    int last = b->is_einsum ? TN_VALUES : b->mask_count > 0 ? TN_KEYS : TN_QUERIES;
    for (int i = TN_KEYS; i <= last; i++) {
        tn_value *other = x[TN_KEYS + TN_VALUES - i];
        x[i] = tn_stretch(rw, x[i], &(tn_stretching){step_axis(x[i]), other, step_axis(other)}, 1);
    }
}

static tn_value *fit_mask(tn_rewrite *rw, const attention_op *op, tn_value *mask, tn_value *queries,
                          tn_value *keys)
{
    const tn_stretching both[] = {{step_axis(mask) + 1, keys, step_axis(keys)},
                                  {step_axis(mask), queries, step_axis(queries)}};
    return tn_stretch(rw, op->blinds_at_lowest ? tn_raise_off_lowest(rw, mask) : mask, both,
                      op->broadcasts_mask ? 1 : 2);
}

/* MultiHeadAttention takes values of another size only side by side, and so not as a past. */
static bool has_one_head_size(tn_rewrite *rw, const tn_attention_block *b)
{
    return tn_extent_of(rw, b->operands[TN_KEYS], TN_SIZE_AXIS) ==
           tn_extent_of(rw, b->operands[TN_VALUES], TN_SIZE_AXIS);
}

static tn_value *make_attention(tn_rewrite *rw, const attention_op *op, const tn_attention_block *b,
                                tn_value *mask)
{
    const tn_headed *x = b->operands;
    bool are_flat = tn_lies_side_by_side(x[TN_KEYS]) && tn_lies_side_by_side(x[TN_VALUES]);
    if (op->mixes_ranks)
        are_flat |= !has_one_head_size(rw, b);
    else
        are_flat &= tn_lies_side_by_side(x[TN_QUERIES]);
    tn_value *operands[TN_MULTI_HEAD_PAST_KEYS + 2] = {0};
    for (int i = 0; i < 3; i++)
        operands[i] =
            tn_make_heads(rw, x[i], are_flat || (op->mixes_ranks && i == TN_QUERIES) ? 3 : 4);
    for (int i = TN_QUERIES; i <= TN_KEYS; i++)
        operands[i] = tn_zero_hidden_steps(rw, b, i, operands[i]);
    broadcast_operands(rw, operands, mask);
    broadcast_steps(rw, b, operands);
    if (!operands[TN_QUERIES] || !operands[TN_KEYS] || !operands[TN_VALUES])
        return NULL;

    tn_value *keys = b->caches[0] ? tn_output(b->caches[0], 0) : operands[TN_KEYS];
    for (int i = 0; i < 2 && b->caches[i]; i++)
        operands[op->past + i] =
            tn_stretch(rw, tn_input(b->caches[i], 0), &(tn_stretching){0, operands[TN_KEYS], 0}, 1);
    if (mask && !(operands[op->mask] = fit_mask(rw, op, mask, operands[TN_QUERIES], keys)))
        return NULL;
    tn_multi_head_params params = {
        {{{.heads = tn_extent_of(rw, x[TN_QUERIES], TN_HEAD_AXIS)},
          {.heads = tn_extent_of(rw, x[TN_KEYS], TN_HEAD_AXIS)}},
         .left = -1,
         .right = -1,
         .has_scale = true,
         .scale = (float)b->scale,
         .cap = (float)b->cap,
         .shown = b->shared_weights ? TN_SCORES_NORMALISED : TN_SCORES_SCALED}};
    return tn_make_best(rw, op->kind, &params, operands, op->past + 2);
}

/* The op's present keys and values take the place of the Concats, unless they have a larger batch,
 * or a node that the op may wait for still reads those. */
static void replace_caches(tn_rewrite *rw, const tn_attention_block *b, const tn_node *attention)
{
    for (int i = 0; i < 2 && b->caches[i]; i++) {
        tn_value *present = tn_output(attention, TN_PRESENT_KEYS + i);
        if (!b->caches[i]->removed && !tn_count_inner_readers(tn_output(b->caches[i], 0)) &&
            tn_are_same_shape(rw, tn_output_shape(b->caches[i]), present->desc.shape))
            tn_replace(rw, b->caches[i], present);
    }
}

/* As when a decoder reads its encoder's states: not the queries' own steps, with or without a past.
 */
static bool has_long_memory(tn_rewrite *rw, const tn_attention_block *b)
{
    enum { MOST_KEYS = 256 };
    tn_dim queries = tn_dim_as_named(tn_extent_of(rw, b->operands[TN_QUERIES], TN_STEP_AXIS)),
           keys = tn_dim_as_named(tn_extent_of(rw, b->operands[TN_KEYS], TN_STEP_AXIS));
    return tn_dim_is_number(keys) ? keys > MOST_KEYS && !tn_dim_at_most(keys, queries)
                                  : !tn_dim_at_most(queries, keys);
}

static const char *find_lack(tn_rewrite *rw, const attention_op *op, const tn_attention_block *b)
{
    if (!tn_can_make(rw, op->kind))
        return tn_can_make(rw, TN_ATTENTION)
                   ? "ONNX Runtime's op refuses an empty batch or sequence; if there is none, use "
                     "attention=nonempty"
                   : "neither the file's version nor the target has an op for it";
    if (b->cap > 0 && op == &multi_head)
        return "the target's op cannot cap its scores";
    if (b->cap > 0 && !tn_option(rw, "softcap"))
        return "on a CPU the op caps scores more slowly than the nodes; for a GPU, use "
               "attention=softcap";
    if (!op->gives_weights && b->shared_weights)
        return "its weights have another reader, and the target has no fast op that gives them";
    if (op == &multi_head && has_long_memory(rw, b))
        return "the target's op is slower on many keys from another sequence";
    return NULL;
}

static bool has_weak_fill(const tn_attention_block *b)
{
    bool has = false;
    for (int i = 0; i < b->mask_count; i++)
        has |= b->masks[i].is_weak;
    return has;
}

static void replace_weights(tn_rewrite *rw, tn_value *weights, const tn_node *attention)
{
    if (!weights || weights->node->removed)
        return;
    tn_turn_to(rw, weights->node);
    tn_replace(rw, weights->node,
               tn_unmake_heads(rw, tn_output(attention, TN_SCORES), tn_plain_heads(weights)));
}

static tn_match fuse_attention(tn_rewrite *rw, tn_node *product)
{
    tn_attention_block b;
    const char *obstacle = tn_find_attention(rw, product, &b);
    const attention_op *op = obstacle ? NULL : op_for(rw, may_be_empty(rw, &b));
    obstacle = op ? find_lack(rw, op, &b) : obstacle;
    if (!op || obstacle)
        return *obstacle ? tn_decline(rw, "%s", obstacle) : TN_NO_MATCH;
    if (op->groups_heads)
        tn_find_groups(rw, &b);
    else if (tn_extent_of(rw, b.operands[TN_KEYS], TN_HEAD_AXIS) !=
             tn_extent_of(rw, b.result, TN_HEAD_AXIS))
        return tn_decline(rw, "the target's op has as many heads of keys as of queries");
    if (rw->model->dialect->format == TN_ONNX && !has_weak_fill(&b) &&
        (op->mixes_ranks ? has_one_head_size(rw, &b)
                         : tn_lies_side_by_side(b.operands[TN_QUERIES])))
        tn_find_cache(rw, &b);

    tn_value *mask = b.mask_count ? tn_make_score_mask(rw, &b, op->mixes_ranks) : NULL;
    tn_value *attended = mask || !b.mask_count ? make_attention(rw, op, &b, mask) : NULL;
    bool needs_guard = attended && mask && b.zeroes_blind_rows && !op->zeroes_blind_rows &&
                       tn_may_have_element(mask, -INFINITY);
    tn_value *y = needs_guard ? tn_zero_blind_rows(rw, attended, mask) : attended;
    if (tn_replace(rw, product, tn_unmake_heads(rw, y, b.result)) != TN_MATCHED || !attended)
        return TN_NO_MATCH;
    replace_caches(rw, &b, attended->node);
    replace_weights(rw, b.shared_weights, attended->node);
    return TN_MATCHED;
}

/* Where a mask may have a larger batch, queries, keys and values then share one Expand. */
static tn_match expand_before_projection(tn_rewrite *rw, tn_node *expand)
{
    const tn_node *user = tn_sole_user(expand), *last = tn_input(expand, 0)->node,
                  *product = tn_biased_product_behind(tn_input(expand, 0));
    if (!(tn_is(user, TN_ATTENTION) || tn_is(user, TN_MULTI_HEAD_ATTENTION)) || !product ||
        product->kind != TN_MATMUL || !tn_is_fusable(last) || !tn_is_fusable(product) ||
        tn_input_shape(product, 0).rank != 3 || tn_input_shape(product, 1).rank != 2 ||
        !tn_are_same_shape(rw, tn_shape_part(tn_output_shape(product), 1, 3),
                           tn_shape_part(tn_output_shape(expand), 1, tn_output_shape(expand).rank)))
        return TN_NO_MATCH;
    tn_value *y =
        tn_rebuild_with(rw, product, 0, tn_rebuild_with(rw, expand, 0, tn_input(product, 0)));
    return tn_replace(
        rw, expand,
        last == product ? y : tn_rebuild_with(rw, last, tn_input(last, 1)->node == product, y));
}

static bool leads_to_softmax(const tn_value *x, int steps)
{
    int seen = 0;
    for (const tn_use *use = x->uses; use && steps > 0 && seen++ < TN_MOST_MASKS; use = use->next)
        if (use->user->kind == TN_SOFTMAX ||
            (use->user->kind != TN_SHAPE && use->user->outputs.count == 1 &&
             leads_to_softmax(tn_output(use->user, 0), steps - 1)))
            return true;
    return false;
}

/* Keras makes its causal mask in the shape of the scores, which the op does not give. */
static tn_match measure_operands(tn_rewrite *rw, tn_node *shape)
{
    const tn_node *product = tn_input(shape, 0)->node;
    const tn_desc *sizes = &tn_output(shape, 0)->desc;
    if ((product->kind != TN_MATMUL && product->kind != TN_EINSUM) || !tn_is_bilinear(product) ||
        !sizes->elements || sizes->shape.rank != 1 || tn_constant_input(product, 1) ||
        !tn_can_make(rw, op_for(rw, true)->kind) || !leads_to_softmax(tn_output(product, 0), 3))
        return TN_NO_MATCH;
    tn_value *made = tn_make_sizes(rw, (tn_shape){(int)sizes->shape.dims[0], sizes->elements},
                                   tn_input(product, 0), &(tn_value *){tn_input(product, 1)}, 1);
    return made && made->desc.dtype != sizes->dtype ? TN_NO_MATCH : tn_replace(rw, shape, made);
}

const tn_pass_spec tn_attention_pass = {
    "attention", "Turns attention that is written out into one op",
    (const tn_rule[]){
        {"fuse-attention", TN_MATMUL, fuse_attention,
         "Softmax(q @ k^T * scale + mask) @ v -> Attention(q, k, v, mask)"},
        {"fuse-attention-einsum", TN_EINSUM, fuse_attention, "The same with Einsum for a product"},
        {"measure-operands", TN_SHAPE, measure_operands,
         "Shape(q @ k^T) -> the same sizes, read from q and k"},
        {"expand-before-projection", TN_EXPAND, expand_before_projection,
         "Expand(x @ w + b) -> Expand(x) @ w + b, along the batch of an attention's operand"},
        {0},
    },
    .options = (const tn_option_spec[]){
        {"nonempty",
         "Takes it that no batch or sequence is empty, which ONNX Runtime's Attention refuses"},
        {"softcap", "Also fuses scores that a tanh caps, which is slower on a CPU"},
        {0},
    }};
