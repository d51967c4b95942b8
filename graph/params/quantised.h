/* Parameters of the kinds that quantise, and of those that work on the codes. */
#ifndef TN_GRAPH_PARAMS_QUANTISED_H
#define TN_GRAPH_PARAMS_QUANTISED_H

#include "graph/call.h"

/* TN_QUANTISE and TN_DEQUANTISE: input, scale, and perhaps a zero point. */
typedef struct tn_quantise_params {
    tn_dim axis;   /* Along which scales vary, if there are several. */
    int64_t block; /* How many elements along it share one; 0 if the scales are a vector. */
    tn_dtype dtype;
    tn_dtype precision; /* Of TN_QUANTISE's division, if not float32. */
    bool overflows;     /* A minifloat out of range is an infinity or a NaN. */
} tn_quantise_params;

/* How the codes are laid over a range. */
typedef enum tn_range_mode { TN_MIN_COMBINED, TN_MIN_FIRST, TN_SCALED } tn_range_mode;

/* TN_RANGED_QUANTISE, TN_RANGED_DEQUANTISE and TN_FAKE_QUANTISE: input, and the ends of the range,
 * which the last may have here instead. */
typedef struct tn_range_params {
    tn_range_mode mode;
    bool narrow; /* The lowest code is not used. */
    bool ties_to_even;
    bool divides; /* By the step, in place of multiplying by its inverse: it decides ties. */
    float least_width;
    int bits;
    float low, high;

    /* TN_FAKE_QUANTISE. */
    int64_t axis;                /* Along which ranges vary, if there are several. */
    bool is_signed, finds_range; /* In the mode TN_SCALED. The range may be the input's own. */
} tn_range_params;

/* TN_QUANTISED_PRODUCT and TN_RANGED_OP: a plain op on codes. Its operands are the first and the
 * `second`. Here and in the other indices of operands, 0 is none. */
typedef struct tn_coded_params {
    tn_kind kind;
    void *params;
    int second;
    int range; /* The first operand's two ends, and then the second's. */
    int zero_points[2], scales[2], bias;
    int result_scale; /* Its zero point follows. */
} tn_coded_params;

/* Takes the kind and parameters from the row of a plain op, whose attributes the node has too. */
tn_status tn_decode_coded(tn_call *call, const char *plain_op, tn_coded_params operands);
/* Applies a decoder or shape function of that op. */
tn_status tn_apply_to_plain_call(tn_call *call, tn_shape_function function);

#endif
