/* Mixed precision: which of a model's float32 tensors become 16-bit floats, or "halves".
 *
 * Ports that must have one dtype form a unit: those of a node, or all that carry one variable of a
 * loop. Some units are kept in float32 for a reason, products want halves, and a minimum cut
 * decides the rest. */
#ifndef TN_PASSES_PRECISION_PLAN_H
#define TN_PASSES_PRECISION_PLAN_H

#include "passes/rewrite.h"
#include "verify/runner.h"
#include "verify/wide_copy.h"

/* The unit of the ports that are not float32, or must stay so. */
enum { TN_FIXED };

typedef struct tn_unit {
    int leader;                 /* Of units that were joined. */
    const char *cause, *reason; /* Why it is kept in float32, as in tn_kept_node; or NULL. */
    bool wants_half;
} tn_unit;

typedef struct tn_planned_node tn_planned_node;
typedef struct tn_trace tn_trace;

typedef struct tn_reader {
    tn_planned_node *node;
    int edge;
} tn_reader;

typedef struct tn_planned_value {
    const tn_value *value;
    int unit;
    TN_VEC(tn_reader) readers;
    const tn_tensor *literal; /* The float32 elements that its node holds, or NULL. */
    const tn_tensor *raised;  /* For a mask: the same within the range of halves. */

    bool was_seen, is_mask, is_within_range;
    float largest, largest_unmasked; /* Finite magnitudes, in all runs. */
    tn_trace *trace;
    double blame; /* The share of an output's squared error that is due to its rounding. */
} tn_planned_value;

typedef TN_VEC(tn_planned_value *) tn_planned_values;

struct tn_planned_node {
    const tn_node *node;
    int index; /* In tn_list_all_nodes. */
    int unit;  /* TN_FIXED unless it computes with floats. */
    int *edge_units;
    tn_planned_value *outputs;
};

/* A set of inputs, and the outputs in float32. */
typedef struct tn_sample {
    tn_run_request request;
    const tn_tensor **outputs;
} tn_sample;

typedef struct tn_precision_plan {
    tn_rewrite *rw;
    tn_arena *arena;
    tn_dtype half;
    bool heeds_kernels;
    double allowed_error;

    tn_planned_node *nodes;
    int node_count;
    tn_map by_node;
    tn_planned_values floats; /* Those that are float32. */
    TN_VEC(tn_unit) units;

    tn_program exact;
    TN_VEC(tn_sample) samples;
    const tn_sample *traced_sample;
    tn_planned_values traced; /* In the order of its run. */
    int64_t tensors_seen;
    bool is_drawn;
    tn_widening narrowing; /* Each constant is converted once, for all trials. */
} tn_precision_plan;

/* units.c */

/* With those of bodies, and each graph's result. A copy of the graph has them in the same order. */
tn_nodes tn_list_all_nodes(tn_arena *arena, tn_graph *graph);
void tn_find_units(tn_precision_plan *plan);
/* These are NULL for what was made since. */
tn_planned_node *tn_node_in_plan(const tn_precision_plan *plan, const tn_node *node);
tn_planned_value *tn_value_in_plan(const tn_precision_plan *plan, const tn_value *value);
/* The first reason stands. */
void tn_keep_unit(tn_precision_plan *plan, int unit, const char *cause, const char *reason);
/* For weights whose readers are kept. */
void tn_store_weights_as_halves(tn_precision_plan *plan);
/* Its results are new numbers. */
bool tn_computes(const tn_node *node);
/* A constant that takes whichever dtype its readers have. */
bool tn_follows_readers(const tn_planned_value *v);

/* masks.c: sets `is_mask` and `raised`. Returns how many constants are raised. */
int tn_find_masks(tn_precision_plan *plan);
/* No score comes near this, and so it stands for -inf. */
#define TN_LEAST_MASK 1e8F

/* hazards.c */

/* With its readers, so that it is not rounded. */
void tn_keep_value(tn_precision_plan *plan, const tn_planned_value *v, const char *cause,
                   const char *reason);
/* What the graph alone shows to need float32. */
void tn_keep_by_structure(tn_precision_plan *plan);
/* What the samples show to. */
void tn_keep_by_range(tn_precision_plan *plan);

/* samples.c */

/* Runs the model as it is, and notes the magnitudes. */
tn_status tn_take_samples(tn_precision_plan *plan);

typedef struct tn_trial {
    double excess; /* Of the worst output, as a share of the allowed error. */
    double error;
    const tn_sample *worst_sample;
    const tn_value *worst_output; /* NULL if the run failed. */
} tn_trial;

/* Converts a copy of the model, and runs that. If it does not run, the excess is infinite. One
 * above 1 and up to `most_to_blame` is shared out among the values. */
tn_status tn_try_conversion(tn_precision_plan *plan, const bool *is_half, double most_to_blame,
                            tn_trial *trial);

/* blame.c: from the tensors of both runs of one sample. */

void tn_forget_traces(tn_precision_plan *plan);
/* A tn_tensor_hook for the plan. */
tn_status tn_trace_exact(void *context, const tn_value *value, const tn_tensor *tensor);
void tn_trace_converted(tn_planned_value *v, const tn_tensor *tensor);
/* Without an output, it starts from the tensor that is furthest off. */
void tn_share_out_blame(tn_precision_plan *plan, const bool *is_half, const tn_value *output);

/* choice.c: by unit, whether it gets halves. More are kept until the outputs are accurate. */
tn_status tn_choose_halves(tn_precision_plan *plan, const bool **is_half, tn_trial *trial);

/* convert.c: edits the model's graph, or a copy of it, which must then be inferred. */
tn_status tn_convert_graph(tn_precision_plan *plan, const bool *is_half, tn_graph *graph,
                           int *casts);

#endif
