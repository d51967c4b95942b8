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

/* A plain op on codes. In the indices of single operands, 0 is none.
 *
 *   TN_QUANTISED_PRODUCT  ((a - za) @ (b - zb) + bias) * sa * sb / sy + addend, where a is the
 *                         first operand and b the `second`. A result of codes is rounded.
 *   TN_QUANTISED_OP       quantise(kind(dequantise(x), ...)). Each of the `operands` but a
 *                         condition is followed by its scale and its zero point.
 *   TN_RANGED_OP          kind(x), within a range. */
typedef struct tn_coded_params {
    tn_kind kind;
    void *params;
    tn_list operands; /* Those that the plain op takes. */
    int second;
    int range; /* The first operand's two ends, and then the second's. */
    int zero_points[2], scales[2], bias, addend;
    int result_scale;     /* Its zero point follows. */
    bool quantises_first; /* It comes as floats, and is quantised as by TN_DYNAMIC_QUANTISE. */
} tn_coded_params;

/* Takes the kind and parameters from the row of a plain op, whose attributes the node has too.
 * Without a list of `operands`, they are the first and the `second`. */
tn_status tn_decode_coded(tn_call *call, const char *plain_op, tn_coded_params coded);
/* The call as that op would see it. */
tn_call tn_plain_call(const tn_call *call);
/* Applies a decoder or shape function of that op. */
tn_status tn_apply_to_plain_call(tn_call *call, tn_shape_function function);

/* A TN_EMBED_LAYER_NORM may have codes for its five operands from the word table on. In the place
 * of position ids there then follow a scale for each, and a zero point for each. */
enum { TN_EMBED_TO_SCALE = 6, TN_EMBED_TO_ZERO_POINT = 11, TN_EMBED_CODED_OPERANDS = 18 };

static inline bool tn_embeds_codes(const tn_call *call)
{
    return call->in_count == TN_EMBED_CODED_OPERANDS;
}

/* Weights whose codes share bytes, with a scale and perhaps a zero point for each block of them. */
typedef struct tn_packing {
    int64_t bits, block;
} tn_packing;

/* TN_PACKED_MATMUL: x @ transpose(weights) + bias, for weights of [columns, depth]. The groups
 * name a block for each place in the depth. */
enum {
    TN_PACKED_INPUT,
    TN_PACKED_WEIGHTS,
    TN_PACKED_SCALES,
    TN_PACKED_ZERO_POINTS,
    TN_PACKED_GROUPS,
    TN_PACKED_BIAS,
};

typedef struct tn_packed_matmul_params {
    tn_packing packing;
    tn_dim depth, columns;
    /* The value of each code, or NULL. With these, blocks run on from one column to the next, and a
     * byte's high bits come first. */
    const float *levels;
} tn_packed_matmul_params;

/* TN_PACKED_GATHER: weights, indices, and scales and zero points as above. Bytes are packed along
 * the last axis. An index out of range gives zeros. */
typedef struct tn_packed_gather_params {
    tn_packing packing; /* A block of 0 is the whole axis. */
    tn_dim axis, block_axis;
    tn_shape unpacked; /* Resolved: the shape of the weights, in codes. */
} tn_packed_gather_params;

#endif
