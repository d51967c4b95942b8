/* Scaled dot-product attention, softmax(q @ k^T * scale + mask) @ v, as it is found in a graph. */
#ifndef TN_PASSES_LIBRARY_ATTENTION_H
#define TN_PASSES_LIBRARY_ATTENTION_H

#include "graph/params/attention.h"
#include "passes/library/heads.h"

enum { TN_MOST_MASKS = 4 };

/* `addend` is added to the scores, or with a condition they become Select(condition, s, addend). */
typedef struct tn_score_mask {
    tn_value *addend, *condition;
    bool hides_if_true; /* Then it is Select(condition, addend, s). */
    bool is_weak;       /* A score could outweigh that fill, so the hidden ones must be 0. */
    tn_shape frame;     /* The scores' shape at that point. It ends in [queries, keys]. */
} tn_score_mask;

typedef struct tn_attention_block {
    tn_headed operands[3], result;
    tn_shape scores;   /* As the last product takes them. */
    bool is_reshaped;  /* On the way, they had another shape. */
    bool is_einsum;    /* The last product, which then broadcasts its summed axis too. */
    double scale, cap; /* With a cap, the scaled scores become cap * tanh(s / cap). */
    tn_score_mask masks[TN_MOST_MASKS];
    int mask_count;
    bool zeroes_blind_rows;   /* A query whose scores are all -inf gets zeros, and not NaN. */
    tn_node *caches[2];       /* The Concats that append keys and values to the past, if any. */
    tn_value *shared_weights; /* The last product's operand, if others read it too. */
} tn_attention_block;

/* attention_match.c */

/* From the product with the values. NULL if it is found; else why not, or "" if it is no attention.
 */
const char *tn_find_attention(tn_rewrite *rw, const tn_node *product, tn_attention_block *block);
/* Each changes the keys and values only if both have that form. They become the heads that are
 * repeated for a group of queries; and the new steps, which lie side by side, of a cache. */
void tn_find_groups(tn_rewrite *rw, tn_attention_block *block);
void tn_find_cache(tn_rewrite *rw, tn_attention_block *block);
/* Up to 2, and not counting the graph's outputs. */
int tn_count_inner_readers(const tn_value *x);

/* attention_mask.c */

/* False only if it is certain that no element is that number. */
bool tn_may_have_element(const tn_value *value, double number);
/* True only if it is certain that the condition hides the first key from no query. */
bool tn_shows_first_key(const tn_value *condition, bool hides_if_true);
/* Whether it hides whole keys and whole queries, and nothing else. */
bool tn_hides_whole_steps(const tn_score_mask *mask);
/* The op's queries or keys, with zeros at the steps that a weak fill hides. */
tn_value *tn_zero_hidden_steps(tn_rewrite *rw, const tn_attention_block *block, int which,
                               tn_value *x);
/* The masks as one addend, with rank 4 or, unless `needs_rank_4`, less. It broadcasts to the
 * scores.
 */
tn_value *tn_make_score_mask(tn_rewrite *rw, const tn_attention_block *block, bool needs_rank_4);
/* An op's result of rank 3, with zeros for each query whose mask, of rank 4, is -inf throughout. */
tn_value *tn_zero_blind_rows(tn_rewrite *rw, tn_value *attended, tn_value *mask);
/* The same mask without the dtype's lowest number, which ONNX Runtime's Attention takes for -inf.
 */
tn_value *tn_raise_off_lowest(tn_rewrite *rw, tn_value *mask);

#endif
