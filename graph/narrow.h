/* Elements of the narrow types: their values, and how files pack them. */
#ifndef TN_GRAPH_NARROW_H
#define TN_GRAPH_NARROW_H

#include "graph/dtype.h"

/* The element that has the low bits of `x`. */
int8_t tn_wrap_narrow(tn_dtype dtype, int64_t x);

/* A minifloat is a float of at most eight bits. */

typedef enum tn_round_mode { TN_ROUND_UP, TN_ROUND_DOWN, TN_ROUND_NEAREST } tn_round_mode;

typedef struct tn_narrowing {
    bool saturates;     /* Else what is out of range gives an infinity, or failing that a NaN. */
    tn_round_mode mode; /* Of float8e8m0. The others round to nearest, ties to even. */
} tn_narrowing;

float tn_minifloat_value(tn_dtype dtype, uint8_t bits);
/* A type that has neither infinity nor NaN always saturates. */
uint8_t tn_minifloat_bits(tn_dtype dtype, double x, tn_narrowing how);

static inline uint8_t tn_minifloat_near(tn_dtype dtype, double x)
{
    return tn_minifloat_bits(dtype, x, (tn_narrowing){false, TN_ROUND_NEAREST});
}

/* Packed elements are a stream of bits, least significant first. Packing may be in place. */
void tn_pack_narrow(tn_dtype dtype, uint8_t *packed, const uint8_t *elements, int64_t count);
void tn_unpack_narrow(tn_dtype dtype, uint8_t *elements, const uint8_t *packed, int64_t first,
                      int64_t count);

#endif
