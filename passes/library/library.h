/* The built-in passes, a file each, and what their rules share. */
#ifndef TN_PASSES_LIBRARY_LIBRARY_H
#define TN_PASSES_LIBRARY_LIBRARY_H

#include "graph/params/movement.h"
#include "graph/params/nn.h"
#include "passes/rewrite.h"

extern const tn_pass_spec tn_infershape_pass;
extern const tn_pass_spec tn_inline_pass;
extern const tn_pass_spec tn_dead_branch_pass;
extern const tn_pass_spec tn_trim_pass;
extern const tn_pass_spec tn_loops_pass;
extern const tn_pass_spec tn_fill_tables_pass;
extern const tn_pass_spec tn_prune_pass;
extern const tn_pass_spec tn_freeze_pass;
extern const tn_pass_spec tn_control_edges_pass;
extern const tn_pass_spec tn_identity_pass;
extern const tn_pass_spec tn_constant_fold_pass;
extern const tn_pass_spec tn_cse_pass;
extern const tn_pass_spec tn_fold_affine_pass;
extern const tn_pass_spec tn_share_sizes_pass;
extern const tn_pass_spec tn_views_pass;
extern const tn_pass_spec tn_slices_pass;
extern const tn_pass_spec tn_pads_pass;
extern const tn_pass_spec tn_transposes_pass;
extern const tn_pass_spec tn_arithmetic_pass;
extern const tn_pass_spec tn_merge_affine_pass;
extern const tn_pass_spec tn_products_pass;
extern const tn_pass_spec tn_activations_pass;
extern const tn_pass_spec tn_norms_pass;
extern const tn_pass_spec tn_reductions_pass;
extern const tn_pass_spec tn_recurrences_pass;
extern const tn_pass_spec tn_sums_pass;
extern const tn_pass_spec tn_layout_pass;
extern const tn_pass_spec tn_strip_pass;
extern const tn_pass_spec tn_remap_pass;

/* A few bytes can describe a huge constant, which any computation would need in full. */
static inline bool tn_is_too_large_to_expand(const tn_tensor *constant)
{
    return tn_tensor_bytes(constant) - tn_tensor_stored_bytes(constant) > (int64_t)64 << 20;
}

#endif
