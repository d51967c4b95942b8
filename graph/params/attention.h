/* Parameters of attention, of what stands in for it, and of rotary embeddings. */
#ifndef TN_GRAPH_PARAMS_ATTENTION_H
#define TN_GRAPH_PARAMS_ATTENTION_H

#include "graph/params/elementwise.h"

/* The operands and results of TN_ATTENTION. */
enum {
    TN_QUERIES,
    TN_KEYS,
    TN_VALUES,
    TN_ATTENTION_MASK,
    TN_PAST_KEYS,
    TN_PAST_VALUES,
    TN_KEY_COUNTS,
};
enum { TN_ATTENDED, TN_PRESENT_KEYS, TN_PRESENT_VALUES, TN_SCORES };

typedef enum tn_score_stage {
    TN_SCORES_SCALED,
    TN_SCORES_CAPPED,
    TN_SCORES_MASKED,
    TN_SCORES_NORMALISED,
} tn_score_stage;

/* An operand that is [batch, heads, length, size], or [batch, length, heads * size]. */
typedef struct tn_heads {
    tn_dim batch, heads, length, size;
} tn_heads;

typedef struct tn_attention_params {
    tn_heads operands[3]; /* Resolved, but for the heads of operands of rank 3. */
    tn_dim keys;          /* Resolved: how many there are, with the past ones. */
    /* Query i sees the keys from offset + i - left to offset + i + right, where offset counts the
     * keys before the first query. A negative bound is none; causal attention has a right of 0. */
    int64_t left, right;
    bool has_scale;
    float scale, cap;
    tn_score_stage shown; /* In the result TN_SCORES. */
} tn_attention_params;

/* Whether every query sees every key, and no score is capped. */
static inline bool tn_is_plain_attention(const tn_attention_params *p)
{
    return p->left < 0 && p->right < 0 && p->cap == 0;
}

/* TN_SELF_ATTENTION, whose first operands are an input, the weights that project it to queries,
 * keys and values side by side, and their bias. Its past and present hold keys and values together.
 * Also TN_MULTI_HEAD_ATTENTION, which is given the three, then the bias, and has them apart. */
typedef struct tn_multi_head_params {
    tn_attention_params attention;
    int padding, score_bias, past; /* The indices of these operands. */
    float padding_score;           /* What is added to the score of a key that is padding. */
    bool causal;
    tn_list widths; /* Of the three projections. Without it, they are alike. */
} tn_multi_head_params;

enum {
    TN_MULTI_HEAD_BIAS = 3,
    TN_MULTI_HEAD_PADDING,
    TN_MULTI_HEAD_SCORE_BIAS,
    TN_MULTI_HEAD_PAST_KEYS,
};

/* The operands of TN_GROUP_QUERY_ATTENTION, after queries, keys and values. Those three may lie
 * side by side in the first. */
enum {
    TN_GROUPED_PAST_KEYS = 3,
    TN_GROUPED_PAST_VALUES,
    TN_GROUPED_LAST_KEYS, /* By batch entry: the index of its last key. */
    TN_GROUPED_TOTAL,     /* The most keys that an entry has. */
    TN_GROUPED_COSINES,
    TN_GROUPED_SINES,
    TN_GROUPED_POSITIONS,
    TN_GROUPED_SCORE_BIAS,
    TN_GROUPED_SINKS, /* By head: the score of one more key, whose value is zero. */
    TN_GROUPED_OPERAND_COUNT,
};

typedef struct tn_group_query_params {
    tn_attention_params attention;
    tn_dim total;
    bool rotates, interleaved;
    bool has_sinks; /* Without the operand, they are 0. */
} tn_group_query_params;

/* The operands and results of TN_LINEAR_ATTENTION, after queries, keys and values. Each step does
 *   state = state * exp(decay) + k (x) v',   y = scale * q @ state
 * where v' is v, or with a rate the delta rule's rate * (v - k @ decayed state). */
enum { TN_PAST_STATE = 3, TN_DECAY, TN_RATE };
enum { TN_PRESENT_STATE = 1, TN_ALL_STATES };

typedef struct tn_linear_attention_params {
    tn_heads operands[3]; /* Resolved, but for the heads of queries and values. */
    float scale;          /* 0 for 1 / sqrt(the size of a key). */
} tn_linear_attention_params;

/* A depthwise convolution over [batch, channels, steps]: input, weights, and optionally a bias and
 * the steps before the input. The second result is the steps that the next call needs. */
typedef struct tn_causal_conv_params {
    int64_t dilation;
    tn_unary_params activation;
} tn_causal_conv_params;

/* An input, tables of cosines and sines, and optionally the row of those for each position. */
typedef struct tn_rotary_params {
    tn_heads input; /* Resolved, but for the heads of an input of rank 3; 0 if the tables tell. */
    tn_dim rotated; /* The leading elements of each head; 0, until resolved, for all. */
    bool interleaved;
    int cosines, positions; /* The indices of these operands. The sines follow the cosines. */
    bool takes_offset;      /* A single position may stand for the first of a run. */
} tn_rotary_params;

#endif
