/* Parameters of attention and of rotary embeddings. */
#ifndef TN_GRAPH_PARAMS_ATTENTION_H
#define TN_GRAPH_PARAMS_ATTENTION_H

#include "graph/call.h"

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
    /* Query i sees the keys from offset + i - left to offset + i + right, where offset counts the
     * keys before the first query. A negative bound is none; causal attention has a right of 0. */
    int64_t left, right;
    bool has_scale;
    float scale, cap;
    tn_score_stage shown; /* In the result TN_SCORES. */
} tn_attention_params;

/* Input, cosines, sines, and optionally the row of those for each position. */
typedef struct tn_rotary_params {
    tn_heads input; /* Resolved, but for the heads of an input of rank 3. */
    tn_dim rotated; /* The leading elements of each head; 0, until resolved, for all. */
    bool interleaved;
} tn_rotary_params;

#endif
