/* What rules share about padding. */
#ifndef TN_PASSES_LIBRARY_PADS_H
#define TN_PASSES_LIBRARY_PADS_H

#include <tenon/pass.h>

/* For each axis of a Pad, or each spatial axis of a convolution or a pool. */
typedef struct tn_margins {
    int count;
    tn_dim before[TN_MAX_RANK], after[TN_MAX_RANK];
} tn_margins;

/* As two of TN_ARGUMENTS. */
/* clang-format off */
#define TN_MARGINS(m) {"pads_before", tn_integers((m).before, (m).count)}, \
                      {"pads_after", tn_integers((m).after, (m).count)}
/* clang-format on */

tn_margins tn_margins_of(const tn_node *node);
/* Whether the node pads with the constant 0. */
bool tn_pads_with_zeros(const tn_node *pad);
/* `x` padded as `like` does it; `x` itself if there are no margins. NULL if one is dynamic. */
tn_value *tn_make_pad(tn_rewrite *rw, tn_value *x, const tn_node *like, const tn_margins *m);
/* Adds to a window's margins. False if that would crop, or pass the limit. */
bool tn_widen(tn_margins *m, int index, tn_dim before, tn_dim after);
/* The same with those of a Pad in front of `layer`. Returns NULL, or the reason why not. */
const char *tn_widen_by_pad(tn_margins *m, const tn_node *layer, const tn_node *pad);
/* What a slice with steps of 1 cuts off each axis. False for any other. */
bool tn_read_crops(const tn_node *slice, tn_margins *crops);

static inline int tn_first_spatial_axis(const tn_node *layer)
{
    return tn_param(layer, "channels_last").integer ? 1 : 2;
}

/* Whether each item of that list among the node's parameters is `item`. */
static inline bool tn_param_is_all(const tn_node *node, const char *name, tn_dim item)
{
    tn_shape list = tn_param(node, name).list;
    while (list.rank > 0 && list.dims[list.rank - 1] == item)
        list.rank--;
    return list.rank == 0;
}

static inline bool tn_is_padded(const tn_node *node)
{
    return !tn_param_is_all(node, "pads_before", 0) || !tn_param_is_all(node, "pads_after", 0);
}

#endif
