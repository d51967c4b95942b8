#include "passes/library/library.h"
#include "passes/manager.h"

const tn_pass_spec tn_arithmetic_pass = {"arithmetic", .text = tn_arithmetic_rules},
                   tn_pads_pass = {"pads", .text = tn_pads_rules},
                   tn_reductions_pass = {"reductions", .text = tn_reductions_rules},
                   tn_recurrences_pass = {"recurrences", .text = tn_recurrences_rules};

#define ADDRESS(name) &tn_##name##_pass,
const tn_pass_spec *const tn_builtin_passes[] = {TN_BUILTIN_PASSES(ADDRESS) NULL};

#define SIMPLIFY                                                                              \
    "rules,dead-branch,trim,loops,identity,constant-fold,arithmetic,views,slices,masks,pads," \
    "transposes,"                                                                             \
    "cse,"                                                                                    \
    "activations,norms,reductions,recurrences,products,fold-affine,merge-affine,"

/* Users' rules see the graph as it was written, and again as it is simplified. Calls, dead branches
 * and variables go first, and then control edges, which make weights look
 * shared. Shared sizes reveal equal nodes. A variable may be written only in a branch that turns
 * out dead, so it gets a second chance. Remapping comes last, since nothing can be folded into a
 * product once it has an activation. */
#define PORTABLE                                                                                  \
    "rules,inline,dead-branch,fill-tables,control-edges,prune,freeze=keep-written,control-edges," \
    "infershape," SIMPLIFY "freeze,control-edges,share-sizes," SIMPLIFY                           \
    "rotary,attention,biases,control-edges,prune,sums"

#define HOIST ",hoist,trim,control-edges,prune"

/* tenon's kernels are fastest with channels last, where a convolution also takes in a residual. */
#define CHANNELS_LAST ",prune,layout=nhwc,prune," SIMPLIFY "prune,remap"

const char *tn_default_passes(tn_target target)
{
    if (target == TN_TARGET_TENON)
        return PORTABLE HOIST ",integers,transposes,prune,remap" CHANNELS_LAST;
    if (target == TN_TARGET_ONNXRUNTIME)
        return PORTABLE ",remap,onnxruntime";
    return target == TN_TARGET_PORTABLE ? PORTABLE : PORTABLE HOIST ",remap";
}
