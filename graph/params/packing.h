/* Parameters of the kinds that pack numbers into bits, or take them out. */
#ifndef TN_GRAPH_PARAMS_PACKING_H
#define TN_GRAPH_PARAMS_PACKING_H

#include "graph/call.h"

/* TN_PACK_DIGITS and TN_UNPACK_DIGITS. Along the axis, each `group` digits in that radix make a
 * number of `width` bits, and those fill words. The least significant digit and bit come first. */
typedef struct tn_digits_params {
    tn_dim axis;
    int64_t radix, group, width;
    uint64_t limit; /* radix ^ group */
    tn_dim count;   /* Of the digits along the axis. Resolved for packing. */
} tn_digits_params;

/* GGUF's formats that need no large codebook: name, elements in a block, bytes in a block. */
/* clang-format off */
#define TN_BLOCK_FORMATS(F) \
    F(q1_0, 128, 18) F(q2_0, 64, 18) F(q4_0, 32, 18) F(q4_1, 32, 20) F(q5_0, 32, 22) \
    F(q5_1, 32, 24) F(q8_0, 32, 34) F(q8_1, 32, 36) F(q2_k, 256, 84) F(q3_k, 256, 110) \
    F(q4_k, 256, 144) F(q5_k, 256, 176) F(q6_k, 256, 210) F(q8_k, 256, 292) F(iq4_nl, 32, 18) \
    F(iq4_xs, 256, 136) F(tq1_0, 256, 54) F(tq2_0, 256, 66) F(mxfp4, 32, 17) F(nvfp4, 64, 36)
/* clang-format on */

/* TN_DEQUANTISE_BLOCKS, from a vector of bytes. */
typedef struct tn_block_format_params {
    int format; /* Its place in that list. */
    int64_t elements, bytes;
    tn_list sizes;
} tn_block_format_params;

#endif
