#include "passes/library/library.h"
#include "passes/manager.h"

const tn_pass_spec *const tn_builtin_passes[] = {
    &tn_infershape_pass,  &tn_inline_pass,        &tn_dead_branch_pass,
    &tn_trim_pass,        &tn_loops_pass,         &tn_fill_tables_pass,
    &tn_prune_pass,       &tn_freeze_pass,        &tn_control_edges_pass,
    &tn_identity_pass,    &tn_constant_fold_pass, &tn_cse_pass,
    &tn_fold_affine_pass, &tn_share_sizes_pass,   &tn_views_pass,
    &tn_slices_pass,      &tn_pads_pass,          &tn_transposes_pass,
    &tn_arithmetic_pass,  &tn_merge_affine_pass,  &tn_products_pass,
    &tn_activations_pass, &tn_norms_pass,         &tn_reductions_pass,
    &tn_recurrences_pass, &tn_sums_pass,          &tn_layout_pass,
    &tn_strip_pass,       &tn_remap_pass,         NULL,
};

#define SIMPLIFY                                                                                 \
    "dead-branch,trim,loops,identity,constant-fold,arithmetic,views,slices,pads,transposes,cse," \
    "activations,norms,reductions,recurrences,products,fold-affine,merge-affine,"

/* Calls, dead branches and variables go first, and then control edges, which make weights look
 * shared. Shared sizes reveal equal nodes. A variable may be written only in a branch that turns
 * out dead, so it gets a second chance. Remapping comes last, since nothing can be folded into a
 * product once it has an activation. */
#define PORTABLE                                                                            \
    "inline,dead-branch,fill-tables,control-edges,prune,freeze=keep-written,control-edges," \
    "infershape," SIMPLIFY "freeze,control-edges,share-sizes," SIMPLIFY "control-edges,prune,sums"

const char *tn_default_passes(tn_target target)
{
    return target == TN_TARGET_PORTABLE ? PORTABLE : PORTABLE ",remap";
}
