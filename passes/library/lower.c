/* Spells ops out in simpler ones. */
#include "passes/library/lowering/lowering.h"

static tn_status lower(tn_rewrite *rw, tn_graph *graph)
{
    return TN_OK;
}

const tn_pass_spec tn_lower_pass = {"lower", "Spells the named ops out in simpler ones",
                                    .run = lower};
