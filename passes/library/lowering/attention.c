/* Attention and rotary embeddings, spelled out. */
#include <float.h>
#include <math.h>

#include "graph/params/attention.h"
#include "passes/library/lowering/lowering.h"

/* With the past ones. The sequence is the last axis but one, in rank 3 and 4. */
static tn_value *count_keys(tn_rewrite *rw, const tn_node *node)
{
    tn_value *count = tn_emit_size(rw, tn_input(node, TN_KEYS), -2),
             *past = tn_input(node, TN_PAST_KEYS);
    return past ? tn_emit_binary(rw, TN_ADD, count, tn_emit_size(rw, past, -2)) : count;
}

tn_value *tn_emit_full_mask(tn_rewrite *rw, const tn_node *node)
{
    const tn_attention_params *p = node->params;
    tn_value *mask = tn_input(node, TN_ATTENTION_MASK);
    int last = tn_rank_of(mask) - 1;
    if (!p || last < 0)
        return tn_give_up(rw, "the rank of its mask is not known");
    if (tn_dim_at_most(p->keys, mask->desc.shape.dims[last]))
        return mask;
    tn_value *missing =
        tn_emit_binary(rw, TN_SUB, count_keys(rw, node), tn_emit_size(rw, mask, last));
    tn_value *shape =
        tn_emit_concat(rw, 0, TN_INPUTS(tn_emit_sizes(rw, mask, tn_span(rw, 0, last)), missing));
    tn_value *hidden = tn_emit_scalar(rw, mask, tn_value_dtype(mask) == TN_BOOL ? 0 : -INFINITY);
    return tn_emit_concat(rw, last, TN_INPUTS(mask, tn_emit_expand(rw, hidden, shape)));
}

/* [batch, length, heads * size] as [batch, length, heads, size]. */
static tn_value *split_heads(tn_rewrite *rw, tn_value *x, tn_dim heads)
{
    if (!tn_dim_is_number(heads))
        return tn_give_up(rw, "its number of heads is not fixed");
    tn_value *size = tn_emit_with(rw, TN_DIV, tn_emit_size(rw, x, 2), (double)heads);
    return tn_emit_reshape(rw, x,
                           tn_emit_concat(rw, 0,
                                          TN_INPUTS(tn_emit_sizes(rw, x, TN_LIST_OF(0, 1)),
                                                    tn_emit_list(rw, TN_LIST_OF(heads)), size)));
}

/* The last two axes as one. */
static tn_value *merge_last(tn_rewrite *rw, tn_value *x)
{
    int kept = tn_rank_of(x) - 2;
    return tn_emit_reshape(rw, x,
                           tn_emit_concat(rw, 0,
                                          TN_INPUTS(tn_emit_sizes(rw, x, tn_span(rw, 0, kept)),
                                                    tn_emit_count(rw, x, kept, kept + 2))));
}

/* All are [batch, heads, length, size]. */
typedef struct attention {
    const tn_attention_params *params;
    tn_value *operands[3]; /* With the past. */
    tn_value *stages[TN_SCORES_NORMALISED + 1];
} attention;

static void take_operand(tn_rewrite *rw, attention *a, int which, tn_value *x, tn_value *past)
{
    if (tn_rank_of(x) == 3)
        x = tn_emit_swap(rw, split_heads(rw, x, a->params->operands[which].heads), 1, 2);
    a->operands[which] = past ? tn_emit_concat(rw, 2, TN_INPUTS(past, x)) : x;
}

/* Keys or values, with a head for each head of the queries. */
static tn_value *for_each_head(tn_rewrite *rw, const attention *a, int which)
{
    tn_value *x = tn_emit_widened(rw, a->operands[which]);
    if (tn_dim_equal(a->params->operands[which].heads, a->params->operands[TN_QUERIES].heads))
        return x;
    tn_value *heads = tn_emit_size(rw, a->operands[TN_QUERIES], 1),
             *group = tn_emit_binary(rw, TN_DIV, heads, tn_emit_size(rw, x, 1)),
             *repeats = tn_emit_concat(rw, 0, TN_INPUTS(group, tn_emit_list(rw, TN_LIST_OF(1, 1)))),
             *shape = tn_emit_concat(
                 rw, 0,
                 TN_INPUTS(tn_emit_size(rw, x, 0), heads, tn_emit_sizes(rw, x, TN_LIST_OF(2, 3))));
    return tn_emit_reshape(rw, tn_emit_expand(rw, tn_emit_unsqueeze(rw, x, TN_LIST_OF(2)), repeats),
                           shape);
}

/* cap * tanh(q @ k^T * scale / cap) */
static tn_value *score(tn_rewrite *rw, attention *a)
{
    const tn_attention_params *p = a->params;
    tn_value *q = tn_emit_widened(rw, a->operands[TN_QUERIES]),
             *y = tn_emit_matmul(rw, q, tn_emit_swap(rw, for_each_head(rw, a, TN_KEYS), 2, 3));
    tn_dim size = p->operands[TN_QUERIES].size;
    if (p->has_scale || tn_dim_is_number(size))
        y = tn_emit_with(rw, TN_MUL, y, p->has_scale ? p->scale : 1 / sqrt((double)size));
    else if (y)
        y = tn_emit_binary(
            rw, TN_DIV, y,
            tn_emit_unary(rw, TN_SQRT,
                          tn_emit_cast(rw, tn_emit_size(rw, q, 3), tn_value_dtype(y))));
    a->stages[TN_SCORES_SCALED] = y;
    if (p->cap > 0)
        y = tn_emit_with(rw, TN_MUL,
                         tn_emit_unary(rw, TN_TANH, tn_emit_with(rw, TN_DIV, y, p->cap)), p->cap);
    return a->stages[TN_SCORES_CAPPED] = y;
}

/* Softmax(scores + bias) @ v, in the queries' rank. Rows that are `blind` weigh nothing. */
static tn_value *attend(tn_rewrite *rw, attention *a, tn_value *bias, tn_value *blind, int rank)
{
    tn_value *y = a->stages[TN_SCORES_MASKED] =
        tn_emit_optional(rw, TN_ADD, a->stages[TN_SCORES_CAPPED], bias);
    y = tn_emit_softmax(rw, y, 3, false);
    y = a->stages[TN_SCORES_NORMALISED] =
        blind ? tn_emit_select(rw, blind, tn_emit_scalar(rw, y, 0), y) : y;
    tn_value *values = for_each_head(rw, a, TN_VALUES);
    y = tn_emit_matmul(rw, values ? tn_emit_cast(rw, y, tn_value_dtype(values)) : NULL, values);
    return rank == 4 ? y : merge_last(rw, tn_emit_swap(rw, y, 1, 2));
}

static tn_value *key_places(tn_rewrite *rw, const attention *a)
{
    return tn_emit_iota(rw, tn_emit_size(rw, a->operands[TN_KEYS], 2));
}

/* How far each key lies after each query, where `offset` keys, if any, come before the first. */
static tn_value *leads(tn_rewrite *rw, const attention *a, tn_value *offset)
{
    tn_value *queries = tn_emit_iota(rw, tn_emit_size(rw, a->operands[TN_QUERIES], 2));
    return tn_emit_binary(rw, TN_SUB, key_places(rw, a),
                          tn_emit_optional(rw, TN_ADD, tn_emit_along(rw, queries, 0, 2), offset));
}

/* `bias`, or zeros if there is none, with `score` for the keys that are `hidden`. */
static tn_value *hide(tn_rewrite *rw, const attention *a, tn_value *bias, tn_value *hidden,
                      double score)
{
    const tn_value *like = a->stages[TN_SCORES_CAPPED];
    return tn_emit_select(rw, hidden, tn_emit_scalar(rw, like, score),
                          bias ? bias : tn_emit_scalar(rw, like, 0));
}

static tn_value *mask_as_bias(tn_rewrite *rw, const tn_node *node, const attention *a)
{
    const tn_value *like = a->stages[TN_SCORES_CAPPED];
    tn_value *mask = like && tn_input(node, TN_ATTENTION_MASK) ? tn_emit_full_mask(rw, node) : NULL;
    if (mask && tn_value_dtype(mask) == TN_BOOL)
        return tn_emit_select(rw, mask, tn_emit_scalar(rw, like, 0),
                              tn_emit_scalar(rw, like, -INFINITY));
    return mask ? tn_emit_cast(rw, mask, tn_value_dtype(like)) : NULL;
}

/* Exporters' masks mostly choose between 0 and the lowest finite number. */
static bool is_finite(const tn_value *x, int depth)
{
    const tn_node *node = x->node;
    double number;
    if (tn_is_uniform(x, &number) || depth == 0)
        return depth > 0 && isfinite(number);
    if (node->kind == TN_SELECT)
        return is_finite(tn_input(node, 1), depth - 1) && is_finite(tn_input(node, 2), depth - 1);
    return (tn_is(node, TN_VIEW) || node->kind == TN_EXPAND || node->kind == TN_SLICE) &&
           is_finite(tn_input(node, 0), depth - 1);
}

tn_match tn_lower_attention(tn_rewrite *rw, tn_node *node)
{
    enum { MOST_STEPS_BACK = 6 };
    const tn_attention_params *p = node->params;
    tn_value *past = tn_input(node, TN_PAST_KEYS), *counts = tn_input(node, TN_KEY_COUNTS);
    if (!p || (past && counts))
        return tn_decline_unresolved(rw);
    attention a = {p};
    for (int i = TN_QUERIES; i <= TN_VALUES; i++)
        take_operand(rw, &a, i, tn_input(node, i), i ? tn_input(node, TN_PAST_KEYS + i - 1) : NULL);
    score(rw, &a);

    tn_value *bias = mask_as_bias(rw, node, &a), *offset = past ? tn_emit_size(rw, past, 2) : NULL;
    if (counts) {
        counts = tn_emit_along(rw, counts, 0, 4);
        offset = tn_emit_binary(rw, TN_SUB, counts, tn_emit_size(rw, a.operands[TN_QUERIES], 2));
        bias =
            hide(rw, &a, bias,
                 tn_emit_unary(rw, TN_NOT, tn_emit_binary(rw, TN_LESS, key_places(rw, &a), counts)),
                 -INFINITY);
    }
    tn_value *lead = leads(rw, &a, offset);
    if (p->left >= 0)
        bias = hide(rw, &a, bias, tn_emit_with(rw, TN_LESS, lead, (double)-p->left), -INFINITY);
    bool may_be_blind = bias && !is_finite(bias, MOST_STEPS_BACK);
    if (p->right >= 0)
        bias = hide(rw, &a, bias, tn_emit_with(rw, TN_GREATER, lead, (double)p->right), -INFINITY);
    tn_value *best =
        tn_emit_reduce(rw, TN_REDUCE_MAX, may_be_blind ? bias : NULL,
                       tn_axes_between(tn_max(tn_rank_of(bias) - 1, 0), tn_rank_of(bias)), true);
    tn_value *y =
        attend(rw, &a, bias,
               tn_emit(rw, "IsInf", TN_ARGUMENTS({"detect_positive", tn_integer(0)}), &best, 1),
               tn_input_shape(node, 0).rank);
    return tn_replace_first(
        rw, node, TN_INPUTS(y, a.operands[TN_KEYS], a.operands[TN_VALUES], a.stages[p->shown]));
}

/* Part `which` of the queries, keys and values that lie side by side in the last axis. */
static tn_value *part_of(tn_rewrite *rw, const tn_attention_params *p, tn_value *all, int which)
{
    tn_dim start = 0, end = 0;
    for (int i = 0; i <= which; i++) {
        start = end;
        end = tn_dim_add(start, tn_dim_mul(p->operands[i].heads, p->operands[i].size));
    }
    if (all && !tn_dim_is_number(end))
        return tn_give_up(rw, "the size of its heads is not fixed");
    return all ? tn_emit_slice(rw, all, tn_rank_of(all) - 1, start, end, 1) : NULL;
}

/* A vector has the end of each entry's keys. A larger mask is positive for the keys that count. */
static tn_value *find_padding(tn_rewrite *rw, const attention *a, tn_value *mask)
{
    const tn_attention_params *p = a->params;
    int rank = tn_rank_of(mask);
    if (rank == 1 && tn_dim_equal(mask->desc.shape.dims[0], p->operands[TN_QUERIES].batch))
        return tn_emit_unary(
            rw, TN_NOT,
            tn_emit_optional(rw, TN_LESS, key_places(rw, a), tn_emit_along(rw, mask, 0, 4)));
    if (rank != 2 && rank != 3)
        return tn_give_up(rw, "this form of its mask is not spelled out");
    return tn_emit_with(rw, TN_LESS, tn_emit_unsqueeze(rw, mask, tn_span(rw, 1, 5 - rank)), 1);
}

/* ONNX Runtime's two ops. Their padding and causality are finite scores. */
tn_match tn_lower_multi_head(tn_rewrite *rw, tn_node *node)
{
    const tn_multi_head_params *p = node->params;
    bool projects = node->kind == TN_SELF_ATTENTION;
    if (!p || (!projects && !tn_input(node, TN_VALUES)))
        return tn_decline_unresolved(rw);
    tn_value *x = tn_input(node, 0), *projected = NULL, *presents[2];
    if (projects)
        projected = tn_emit_optional(rw, TN_ADD, tn_emit_matmul(rw, x, tn_input(node, 1)),
                                     tn_input(node, 2));
    attention a = {&p->attention};
    tn_value *past = NULL;
    for (int i = TN_QUERIES; i <= TN_VALUES; i++) {
        x = projects ? part_of(rw, a.params, projected, i) : tn_input(node, i);
        if (!projects && tn_rank_of(x) == 3)
            x = tn_emit_optional(rw, TN_ADD, x,
                                 part_of(rw, a.params, tn_input(node, TN_MULTI_HEAD_BIAS), i));
        past = i ? tn_input(node, projects ? p->past : p->past + i - 1) : NULL;
        if (past && projects)
            past =
                tn_emit_gather(rw, past, 0, tn_make_filled(rw, TN_INT64, tn_scalar_shape(), i - 1));
        take_operand(rw, &a, i, x, past);
        if (i)
            presents[i - 1] =
                projects ? tn_emit_unsqueeze(rw, a.operands[i], TN_LIST_OF(0)) : a.operands[i];
    }
    score(rw, &a);

    tn_value *bias = NULL, *mask = tn_input(node, p->padding);
    if (mask)
        bias = hide(rw, &a, bias, find_padding(rw, &a, mask), p->padding_score);
    if (p->causal)
        bias = hide(rw, &a, bias,
                    tn_emit_with(rw, TN_GREATER, leads(rw, &a, tn_emit_size(rw, past, 2)), 0),
                    -FLT_MAX);
    tn_value *given = tn_input(node, p->score_bias);
    tn_value *y = attend(rw, &a, bias ? tn_emit_optional(rw, TN_ADD, bias, given) : given, NULL, 3);
    if (projects && tn_output(node, 1) && tn_output(node, 1)->use_count > 0)
        presents[0] = tn_emit_concat(rw, 0, presents, 2);
    return tn_replace_first(rw, node,
                            TN_INPUTS(y, presents[0], presents[1], a.stages[TN_SCORES_MASKED]));
}

/* The cosines or the sines of each token, to broadcast against the heads. */
static tn_value *angles_of(tn_rewrite *rw, const tn_node *node, int index)
{
    const tn_rotary_params *p = node->params;
    tn_value *x = tn_input(node, 0), *table = tn_input(node, index),
             *places = tn_input(node, p->positions);
    if (p->takes_offset) {
        tn_value *steps = tn_emit_iota(rw, tn_emit_size(rw, x, -2));
        places = tn_emit_unsqueeze(rw, tn_emit_binary(rw, TN_ADD, steps, places), TN_LIST_OF(0));
    }
    table = tn_emit_widened(rw, places ? tn_emit_gather(rw, table, 0, places) : table);
    return tn_emit_unsqueeze(rw, table, TN_LIST_OF(tn_rank_of(x) == 3 ? 2 : 1));
}

tn_match tn_lower_rotary(tn_rewrite *rw, tn_node *node)
{
    const tn_rotary_params *p = node->params;
    if (!p || !tn_dim_is_number(p->rotated))
        return tn_decline_unresolved(rw);
    tn_shape table = tn_input_shape(node, p->cosines);
    int64_t pairs = p->rotated / 2, step = p->interleaved ? 2 : 1;
    if (tn_dim_differs(table.dims[table.rank - 1], pairs))
        return tn_decline(rw, "its tables are wider than what it rotates");
    tn_value *x = tn_emit_widened(rw, tn_input(node, 0));
    bool is_merged = tn_rank_of(x) == 3;
    x = is_merged ? split_heads(rw, x, p->input.heads) : x;
    tn_value *cosines = angles_of(rw, node, p->cosines),
             *sines = angles_of(rw, node, p->cosines + 1),
             *a = tn_emit_slice(rw, x, 3, 0, step * pairs, step),
             *b = tn_emit_slice(rw, x, 3, p->interleaved ? 1 : pairs, p->rotated, step);
    tn_value *parts[] = {tn_emit_binary(rw, TN_SUB, tn_emit_binary(rw, TN_MUL, a, cosines),
                                        tn_emit_binary(rw, TN_MUL, b, sines)),
                         tn_emit_binary(rw, TN_ADD, tn_emit_binary(rw, TN_MUL, a, sines),
                                        tn_emit_binary(rw, TN_MUL, b, cosines))};
    for (int i = 0; p->interleaved && i < TN_COUNT(parts); i++)
        parts[i] = tn_emit_unsqueeze(rw, parts[i], TN_LIST_OF(4));
    tn_value *y = p->interleaved ? merge_last(rw, tn_emit_concat(rw, 4, parts, 2))
                                 : tn_emit_concat(rw, 3, parts, 2);
    if (!tn_dim_equal(p->rotated, p->input.size))
        y = tn_emit_concat(rw, 3, TN_INPUTS(y, tn_emit_slice(rw, x, 3, p->rotated, INT64_MAX, 1)));
    return tn_replace_first(rw, node, TN_INPUTS(is_merged ? merge_last(rw, y) : y));
}
