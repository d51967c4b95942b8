/* What the parts of tn_verify_precision share. */
#ifndef TN_VERIFY_PRECISION_CONVERSION_H
#define TN_VERIFY_PRECISION_CONVERSION_H

#include "verify/precision/precision.h"

/* lowering.c */

typedef struct tn_lowering {
    const char *name;   /* Such as "float16"; NULL if the second graph is no coarser. */
    bool is_throughout; /* Otherwise a few of its quantisers differ, which may be a fault. */
} tn_lowering;

tn_lowering tn_lowering_of(tn_arena *arena, const tn_graph *first, const tn_graph *second);
/* It makes codes, or computes with them. */
bool tn_is_quantiser(const tn_node *node);
int tn_bits_in(tn_dtype codes);

/* How coarsely a tensor is computed. */
typedef struct tn_grain {
    double of_floats, of_codes; /* The relative errors that are allowed for them, or 0. */
    int quantisers;             /* On the longest path. */
} tn_grain;

/* By value id. It counts from the values that `is_cut` marks, or from the inputs if that is NULL.
 */
tn_grain *tn_grains_of(tn_arena *arena, tn_nodes sorted, const bool *is_cut);
tn_grain tn_coarser_grain(tn_grain a, tn_grain b);
/* For |a - b| / |a| in the 2-norm. */
double tn_allowed_error(tn_grain grain);

/* deviation.c */

/* real = (element - zero) * scale. With a scale of 0, the elements are no codes. */
typedef struct tn_coding {
    double scale, zero;
    double low, high; /* The reals that the latest quantiser can give; both 0 without one. */
} tn_coding;

tn_coding tn_coding_of(tn_dtype codes, double scale, double zero);

typedef struct tn_coded_tensor {
    const tn_tensor *tensor;
    tn_coding coding;
} tn_coded_tensor;

/* Sums over the elements of a, the first graph's tensor, and b. */
typedef struct tn_moments {
    bool is_known; /* Both are numbers, and of one shape. */
    bool is_discrete;
    int64_t count, unequal;
    double aa, ab, bb, noise; /* The last is the sum of (a - b)^2. */
    double largest_error, peak;
    int64_t non_finite; /* In b alone. They are in no sum. */
    double overflown;   /* The largest |a| among those. */
} tn_moments;

tn_moments tn_moments_of(tn_coded_tensor a, tn_coded_tensor b);
tn_deviation tn_deviation_of(const tn_moments *m);
/* Such as "has a signal-to-noise ratio of 3.1 dB". */
const char *tn_deviation_text(tn_arena *arena, const tn_moments *m);
/* As a share of what the grain allows. */
double tn_excess_of(const tn_moments *m, tn_grain grain);
/* The elements that are further off than `allowed` * (|a| + the root mean square of a). */
int64_t tn_count_outliers(tn_coded_tensor a, tn_coded_tensor b, double allowed);
/* Gives `to` the numbers of `from`, which has its shape. Returns false if one overflows. */
bool tn_overwrite(tn_coded_tensor to, tn_coded_tensor from);

/* A new reference to the tensor, or to a copy of it within that range. */
const tn_tensor *tn_clipped(tn_pool *pool, const tn_tensor *tensor, tn_coding range);

/* layers.c */

/* A tensor of each graph that stand for the same numbers, after the casts and quantisers that
 * follow them; and so the nodes that lead there from earlier layers. */
typedef struct tn_layer {
    const tn_value *values[TN_SIDES];
    tn_coding codings[TN_SIDES];
    const char *name, *op, *node;
    tn_grain own_grain, whole_grain;
    int output; /* Its index among the programs' fetches, or -1. */
} tn_layer;

typedef TN_VEC(tn_layer) tn_layers;

/* Whether the input goes to a quantiser alone. The range is then within that one's, and no larger
 * than it takes to fill some of its codes, since the scale may be what is wrong. */
bool tn_calibrated_range(const tn_value *input, tn_input_range *range);
/* In the second program's order. Each fetch is one of them. */
tn_layers tn_match_layers(tn_arena *arena, const tn_program programs[TN_SIDES]);

/* conversion.c */

typedef struct tn_measurement {
    tn_moments accumulated, own;
    int64_t outliers;
    const tn_tensor *own_result; /* Of a suspect, with a reference; or NULL. */
} tn_measurement;

typedef struct tn_conversion {
    tn_arena *arena;
    const char *name;
    const tn_runner *own, *second;
    tn_tensor_observer each_tensor;

    tn_program programs[TN_SIDES], on_own[TN_SIDES];
    bool runs_on_own;
    tn_layers layers;
    tn_measurement *worst; /* By layer: of the input set that the report is about, */
    double worst_excess;   /* and of its outputs. */
} tn_conversion;

/* A reference to the tensor; in that dtype, if both are floats. */
const tn_tensor *tn_as_floats(tn_pool *pool, const tn_tensor *tensor, tn_dtype dtype);
/* With the floats that the second graph's inputs take. It must be released. */
tn_run_request tn_convert_request(const tn_conversion *c, const tn_run_request *request);
void tn_release_request(const tn_run_request *request);

/* lockstep.c. The measurements are by layer, and what is not reached stays unknown. */

tn_status tn_measure_accumulated(const tn_conversion *c, const tn_run_request requests[TN_SIDES],
                                 tn_measurement *measurements);
/* Each layer's result is put back to the first graph's before any other reads it. Drawn inputs
 * reach further than those of a calibration, so for them the first graph's results are clipped too.
 */
tn_status tn_measure_own(const tn_conversion *c, const tn_run_request requests[TN_SIDES],
                         bool is_drawn, tn_measurement *measurements);
/* Runs the first graph with that tensor in the place of the layer's. TN_UNSUPPORTED if it cannot be
 * put there. */
tn_status tn_run_with_result(const tn_conversion *c, const tn_run_request *request,
                             const tn_layer *layer, const tn_tensor *result,
                             const tn_tensor **outputs);

#endif
