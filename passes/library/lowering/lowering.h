/* What the passes `opset` and `lower` share. A node keeps its row, and so its meaning, when the
 * model's opset changes; these find the nodes that then do not fit, and rewrite them. */
#ifndef TN_PASSES_LIBRARY_LOWERING_LOWERING_H
#define TN_PASSES_LIBRARY_LOWERING_LOWERING_H

#include "graph/validity.h"
#include "passes/library/lowering/emit.h"

/* legalise.c */

typedef struct tn_legaliser {
    tn_rewrite *rw;
    /* Fails, with the reason, for a node that must go. */
    tn_status (*check)(const struct tn_legaliser *legaliser, const tn_node *node);
    bool revises; /* Such a node may stay the same op. Otherwise it is spelled out. */
    bool is_last; /* The model stays in this opset, so the runtime's kernels there count. */
    const void *context;
} tn_legaliser;

/* Rewrites each such node, in bodies too, and then the new nodes that the opset does not allow.
 * Fails at the first that no rule can replace. */
tn_status tn_legalise(const tn_legaliser *legaliser);

/* history.c: each fails, with the reason, unless the model's opset has the node as it is. */

/* By its row and its schema. */
tn_status tn_check_signature(const tn_node *node);
/* Also by what the specification says only in words, for a node from a later or earlier opset. */
tn_status tn_check_from_later(const tn_node *node);
tn_status tn_check_from_earlier(const tn_node *node);

/* transcribe.c */

/* A copy in the node's own row, to edit and then to transcribe. */
tn_node *tn_draft(tn_rewrite *rw, const tn_node *node);
/* Sets an input of a draft. NULL leaves it out. */
void tn_set_operand(tn_node *draft, int index, tn_value *value);
/* The draft as that op of the model's opset, with the outputs of the node whose turn it is.
 * Attributes and inputs go by name, and may turn into each other. NULL if something has no place.
 */
tn_node *tn_transcribe(tn_rewrite *rw, const tn_node *draft, const char *op);
/* Puts that, under the draft's own op, in the place of the node. */
tn_match tn_replace_by_draft(tn_rewrite *rw, tn_node *node, const tn_node *draft);
/* tn_replace_all with values for the first `count` outputs, which are cast to their dtypes. */
tn_match tn_replace_first(tn_rewrite *rw, tn_node *node, tn_value *const *values, int count);

/* The rules of `opset`: revisions.c, resize.c, dtypes.c and axes.c */

tn_match tn_revise(tn_rewrite *rw, tn_node *node);
tn_match tn_revise_resize(tn_rewrite *rw, tn_node *node);
tn_match tn_widen_dtypes(tn_rewrite *rw, tn_node *node);
tn_match tn_move_axes_into_shape(tn_rewrite *rw, tn_node *node);

/* The rules of `lower` */

static inline tn_match tn_decline_unresolved(tn_rewrite *rw)
{
    return tn_decline(rw,
                      "its ranks or parameters are not known, or are of a form that has no rule");
}

/* norms.c */
tn_match tn_lower_layer_norm(tn_rewrite *rw, tn_node *node);
tn_match tn_lower_embed_layer_norm(tn_rewrite *rw, tn_node *node);
tn_match tn_lower_group_norm(tn_rewrite *rw, tn_node *node);
tn_match tn_lower_batch_norm(tn_rewrite *rw, tn_node *node);
tn_match tn_lower_axes_norm(tn_rewrite *rw, tn_node *node);
tn_match tn_lower_log_softmax(tn_rewrite *rw, tn_node *node);
tn_match tn_lower_class_loss(tn_rewrite *rw, tn_node *node);

/* arithmetic.c */
tn_match tn_lower_product(tn_rewrite *rw, tn_node *node);
tn_match tn_lower_fused_activation(tn_rewrite *rw, tn_node *node);
tn_match tn_lower_variadic(tn_rewrite *rw, tn_node *node);
tn_match tn_lower_cast_like(tn_rewrite *rw, tn_node *node);
tn_match tn_lower_image_scaler(tn_rewrite *rw, tn_node *node);
tn_match tn_lower_quantiser(tn_rewrite *rw, tn_node *node);
tn_match tn_lower_causal_conv(tn_rewrite *rw, tn_node *node);
tn_match tn_lower_range(tn_rewrite *rw, tn_node *node);

/* movement.c */
tn_match tn_lower_fill(tn_rewrite *rw, tn_node *node);
tn_match tn_lower_expand(tn_rewrite *rw, tn_node *node);
tn_match tn_lower_select(tn_rewrite *rw, tn_node *node);
tn_match tn_lower_band(tn_rewrite *rw, tn_node *node);
tn_match tn_lower_gather_elements(tn_rewrite *rw, tn_node *node);
tn_match tn_lower_gather_nd(tn_rewrite *rw, tn_node *node);
tn_match tn_lower_cache_update(tn_rewrite *rw, tn_node *node);
tn_match tn_lower_slice(tn_rewrite *rw, tn_node *node);
tn_match tn_lower_split(tn_rewrite *rw, tn_node *node);
tn_match tn_lower_pad(tn_rewrite *rw, tn_node *node);
tn_match tn_lower_depth(tn_rewrite *rw, tn_node *node);

/* einsum.c, resize.c, sampling.c, signals.c */
tn_match tn_lower_einsum(tn_rewrite *rw, tn_node *node);
tn_match tn_lower_resize(tn_rewrite *rw, tn_node *node);
tn_match tn_lower_grid_sample(tn_rewrite *rw, tn_node *node);
tn_match tn_lower_affine_grid(tn_rewrite *rw, tn_node *node);
tn_match tn_lower_fourier(tn_rewrite *rw, tn_node *node);
tn_match tn_lower_stft(tn_rewrite *rw, tn_node *node);
tn_match tn_lower_cosine_window(tn_rewrite *rw, tn_node *node);

/* attention.c */
tn_match tn_lower_attention(tn_rewrite *rw, tn_node *node);
tn_match tn_lower_multi_head(tn_rewrite *rw, tn_node *node);
tn_match tn_lower_rotary(tn_rewrite *rw, tn_node *node);
/* The mask of a TN_ATTENTION, padded to the number of its keys. */
tn_value *tn_emit_full_mask(tn_rewrite *rw, const tn_node *node);

#endif
