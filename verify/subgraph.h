/* Subgraph extraction. A site's window is its nodes, copied into two small models, one for each
 * side. Both have the same inputs, and their outputs correspond in order. */
#ifndef TN_VERIFY_SUBGRAPH_H
#define TN_VERIFY_SUBGRAPH_H

#include "infer/infer.h"
#include "verify/site.h"

typedef struct tn_site_window {
    /* What is asked for. A product can give any number, so a rule cannot rely on its range, and it
     * would only blunt the drawn inputs: beyond `free_levels`, the margin stops at one. */
    int margin, free_levels; /* Of producers to take along. */
    bool is_downscaled;      /* It is cleared if the inputs keep their sizes after all. */
    tn_inference *whole;     /* If not NULL, inputs have one dim where it knows two to be equal. */

    tn_model *before, *after;
    const tn_value **originals[2]; /* Of each one's values, by id; NULL for those of new nodes. */
    bool is_complete;              /* No margin could add anything. */
    bool lacks_context; /* The new nodes read something that nothing here relates to the old. */
} tn_site_window;

/* The models live in `arena`. */
tn_status tn_extract_window(tn_arena *arena, const tn_site *site, tn_site_window *window);

#endif
