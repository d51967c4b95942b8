/* What the passes `opset` and `lower` share. A node keeps its row, and so its meaning, when the
 * model's opset changes; these find the nodes that then do not fit, and rewrite them. */
#ifndef TN_PASSES_LIBRARY_LOWERING_LOWERING_H
#define TN_PASSES_LIBRARY_LOWERING_LOWERING_H

#include "passes/library/lowering/emit.h"

/* legalise.c */

typedef struct tn_legaliser {
    tn_rewrite *rw;
    /* Fails, with the reason, for a node that must go. */
    tn_status (*check)(const struct tn_legaliser *legaliser, const tn_node *node);
    bool revises; /* Such a node may stay the same op. Otherwise it is spelled out. */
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
/* tn_replace_all with the first `count` outputs. */
tn_match tn_replace_first(tn_rewrite *rw, tn_node *node, tn_value *const *values, int count);

/* The rules of `opset`: revisions.c and dtypes.c */

tn_match tn_revise(tn_rewrite *rw, tn_node *node);
tn_match tn_revise_resize(tn_rewrite *rw, tn_node *node);
tn_match tn_widen_dtypes(tn_rewrite *rw, tn_node *node);

/* attention.c */

/* The mask of a TN_ATTENTION, padded to the number of its keys. */
tn_value *tn_emit_full_mask(tn_rewrite *rw, const tn_node *node);

#endif
