/* Numbers for symbolic dims, at which a graph's constraints hold. */
#ifndef TN_VERIFY_SIZES_H
#define TN_VERIFY_SIZES_H

#include "infer/infer.h"

/* Where a symbol stands in the inputs' shapes. A first dim is most likely a batch size. */
typedef enum tn_position { TN_IN_MIDDLE, TN_AT_END, TN_IN_FRONT, TN_POSITIONS } tn_position;

typedef struct tn_size {
    tn_dim symbol, size;
    tn_position position;
    bool is_free;    /* No feed decides it. */
    bool is_crowded; /* Its input has so many symbols that the usual sizes make it huge. */
    int index;
} tn_size;

typedef TN_VEC(tn_constraint) tn_constraints;

/* A size for each symbol in the inputs' shapes. */
typedef struct tn_sizes {
    const struct tn_sizes *given; /* Or NULL: symbols that have theirs already. */
    TN_VEC(tn_size *) own;
    tn_map by_symbol;
    tn_constraints of_feeds; /* That a dim such as past + seq has the size that was fed. */
} tn_sizes;

/* Where the search for a symbol's size starts. Zeroed, it gives small sizes that are all apart. */
typedef struct tn_size_hint {
    int64_t by_position[TN_POSITIONS];
    const tn_sizes *earlier; /* Or NULL. Its size, scaled and raised, comes first. */
    int64_t times, plus;
    bool suits_branches; /* If possible, the sizes also meet what every branch and loop demands. */
    bool spreads;        /* If possible, no dynamic axis of any tensor has only one element. */
    tn_dim pinned;       /* Or 0: a symbol that starts at this size, however unsuitable. */
    int64_t pinned_size;
} tn_size_hint;

/* sizes.c */

/* For a symbol that has none. */
tn_size *tn_add_size(tn_arena *arena, tn_sizes *sizes, tn_dim symbol, tn_dim size);
/* NULL unless it is among their own. */
tn_size *tn_own_size(const tn_sizes *sizes, tn_dim symbol);
/* A number if all its symbols have sizes. */
tn_dim tn_dim_at_sizes(const tn_sizes *sizes, tn_dim dim);
/* Adds the shape's symbols. `fed` is NULL for an input that is to be generated. */
void tn_note_symbols(tn_arena *arena, tn_sizes *sizes, tn_shape shape, const tn_tensor *fed);
/* False if one of the constraints fails, whatever sizes its other symbols get. */
bool tn_may_hold(const tn_sizes *sizes, const tn_constraint *constraints, int count);

/* Pins one of the dim's symbols to the least size that makes the dim at least `size`, while the
 * others are small. False if there is none. */
bool tn_pin_size(tn_size_hint *hint, tn_dim dim, int64_t size);

/* size_search.c */

/* Gives the free symbols sizes that meet the graph's constraints, and if possible the others. */
tn_status tn_choose_sizes(const tn_inference *inference, tn_size_hint hint, tn_sizes *sizes);

/* soft_constraints.c: all append to `soft`. */

/* Without these a kernel would refuse an index, or a tensor would be empty and test nothing. */
void tn_prefer_room(tn_arena *arena, const tn_graph *graph, bool in_all_bodies,
                    tn_constraints *soft);
/* Over one element, a mean is a maximum and any order is right. */
void tn_prefer_spread(tn_arena *arena, const tn_graph *graph, tn_constraints *soft);
/* A mask is as long as cache and tokens together, even if the graph would take a longer one. */
void tn_prefer_full_masks(tn_arena *arena, const tn_graph *graph, tn_constraints *soft);

#endif
