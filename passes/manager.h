/* The pass registry, and pipelines. */
#ifndef TN_PASSES_MANAGER_H
#define TN_PASSES_MANAGER_H

#include "base/file.h"
#include "passes/rewrite.h"

typedef TN_VEC(const tn_pass_spec *) tn_pass_specs;

/* The built-in passes, ending with NULL. */
extern const tn_pass_spec *const tn_builtin_passes[];

typedef struct tn_pass_registry {
    tn_arena *arena;
    tn_ops *ops;
    tn_pass_specs specs;
    tn_map functions;   /* For rules, besides the built-in ones. */
    tn_map heads;       /* The kinds that a word in a pattern stands for, once looked up. */
    const char *loaded; /* The passes that users loaded as text, as a list for a pipeline. */
} tn_pass_registry;

tn_pass_registry *tn_pass_registry_new(tn_arena *arena, tn_ops *ops);
tn_status tn_add_pass(tn_pass_registry *registry, const tn_pass_spec *spec);
/* All the passes of the text, or none. */
tn_status tn_add_text_passes(tn_pass_registry *registry, tn_bytes text);
/* These parse its text, if that is still to be done. */
tn_status tn_pass_spec_at(tn_pass_registry *registry, int index, const tn_pass_spec **spec);
tn_status tn_find_pass_spec(tn_pass_registry *registry, const char *name,
                            const tn_pass_spec **spec);
/* This leaves a built-in rule unread, and without help, until a graph has its ops. */
tn_status tn_find_pass_to_run(tn_pass_registry *registry, const char *name,
                              const tn_pass_spec **spec);
/* The same for one that must exist, whatever the user has registered. */
tn_status tn_find_built_in_pass(tn_pass_registry *registry, const char *name,
                                const tn_pass_spec **spec);

tn_pass *tn_pass_new(tn_arena *arena, const tn_pass_spec *spec);
tn_status tn_pass_set(tn_pass *pass, const char *name, const char *value);

/* Drives node passes from one worklist to a fixed point, bodies included. */
tn_status tn_run_worklist(tn_rewrite *rw, tn_pass *const *passes, int count, tn_graph *graph);

/* Runs rw->options.passes. Node passes that follow each other share a worklist. */
tn_status tn_run_pipeline(tn_rewrite *rw, tn_pass_registry *registry, tn_optimisation *summary);

#endif
