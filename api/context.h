/* The context: each layer's registry, and the arena from which all others descend. */
#ifndef TN_API_CONTEXT_H
#define TN_API_CONTEXT_H

#include <tenon/tenon.h>

#include "kernels/job.h"
#include "passes/manager.h"

struct tn_context {
    tn_arena *arena;
    tn_ops *ops;
    tn_kernels *kernels;
    tn_pass_registry *passes;
    TN_VEC(const tn_plugin *) plugins;
    int64_t most_steps; /* Of a run; 0 for the default. */
    TN_VEC(struct tn_worker *) workers;
};

/* Fails if the file is one that the context has open: a result of another kind would destroy it. */
tn_status tn_spare_inputs(const tn_context *context, const char *path);

/* A model without nodes, in a child of `parent`. */
tn_model *tn_empty_model(tn_arena *parent, tn_context *context, tn_format_id format, int opset);
/* Whether that target's runtime reads the model's format. */
bool tn_suits_target(const tn_model *model, tn_target target);

/* A runtime in a child of the model's arena. */
tn_runtime *tn_runtime_for(tn_model *model, int threads);
tn_runtime *tn_runtime_with(tn_model *model, const tn_run_options *options);

static inline tn_evaluator tn_evaluator_on(tn_runtime *runtime)
{
    return (tn_evaluator){tn_evaluate_call, runtime};
}

/* Infers the whole model. The inference ends with the runtime. */
tn_status tn_infer_with(tn_runtime *runtime, tn_model *model, tn_inference **inference);
/* Brings the model up to date, and fails if a runtime that is to load it would not. */
tn_status tn_prepare_to_save(tn_model *model, bool is_for_runtime);

#endif
