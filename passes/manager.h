/* The pass registry, and pipelines. */
#ifndef TN_PASSES_MANAGER_H
#define TN_PASSES_MANAGER_H

#include "passes/rewrite.h"

typedef TN_VEC(const tn_pass_spec *) tn_pass_specs;

/* The built-in passes, ending with NULL. */
extern const tn_pass_spec *const tn_builtin_passes[];

tn_status tn_find_pass_spec(const tn_pass_specs *specs, const char *name,
                            const tn_pass_spec **spec);

tn_pass *tn_pass_new(tn_arena *arena, const tn_pass_spec *spec);
tn_status tn_pass_set(tn_pass *pass, const char *name, const char *value);

/* Drives node passes from one worklist to a fixed point, bodies included. */
tn_status tn_run_worklist(tn_rewrite *rw, tn_pass *const *passes, int count, tn_graph *graph);

/* Runs rw->options.passes. Node passes that follow each other share a worklist. */
tn_status tn_run_pipeline(tn_rewrite *rw, const tn_pass_specs *specs, tn_optimisation *summary);

#endif
