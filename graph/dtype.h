/* Facts about element types, and conversion between them. */
#ifndef TN_GRAPH_DTYPE_H
#define TN_GRAPH_DTYPE_H

#include <tenon/graph.h>

#include "base/base.h"

#define TN_INDICES (TN_ONLY(TN_INT32) | TN_ONLY(TN_INT64))
#define TN_HANDLES (TN_ONLY(TN_RESOURCE) | TN_ONLY(TN_VARIANT))
#define TN_NEVER_NEGATIVE \
    (TN_UNSIGNED | TN_ONLY(TN_QUINT8) | TN_ONLY(TN_QUINT16) | TN_ONLY(TN_UINT4) | TN_ONLY(TN_UINT2))
#define TN_NUMBERS (TN_REALS | TN_COMPLEX | TN_QUANTISED | TN_NARROW) /* What tn_convert takes. */

typedef struct tn_dtype_facts {
    const char *name, *short_name, *tensorflow_name;
    int size;
    int codes[TN_FORMAT_COUNT]; /* In each format's files; 0 if it has none. */
    double epsilon;             /* Of floats and complex numbers, but not narrow ones. */
    int packed_bits;            /* Of a type under a byte. */
} tn_dtype_facts;

const tn_dtype_facts *tn_dtype_info(tn_dtype dtype);

static inline tn_dtype tn_without_ref(tn_dtype dtype)
{
    return (tn_dtype)(dtype & ~(unsigned)TN_REF);
}

static inline tn_dtype tn_complex_part(tn_dtype complex_dtype)
{
    return complex_dtype == TN_COMPLEX64 ? TN_FLOAT32 : TN_FLOAT64;
}

/* What so many elements take in a file. */
static inline int64_t tn_packed_bytes(tn_dtype dtype, int64_t count)
{
    return (count * tn_dtype_bits(dtype) + 7) / 8;
}

/* "?" for TN_UNTYPED. */
const char *tn_dtype_label(tn_dtype dtype);

/* These give TN_UNTYPED, or 0, for what they do not know. Names are any of "float32", "f32",
 * "float" and "DT_FLOAT". */
tn_dtype tn_dtype_named(const char *name);
tn_dtype tn_dtype_from_code(tn_format_id format, int64_t code);
int tn_dtype_code(tn_format_id format, tn_dtype dtype);

/* As a C cast does, but defined throughout: an integer wraps, a float first saturates at 64 bits,
 * NaN gives 0, and a complex number gives its real part. Only `results` must be aligned. */
void tn_convert(tn_dtype to, void *results, tn_dtype from, const void *elements, int64_t count);

#endif
