#include "graph/dtype.h"

#include <strings.h>

enum { TENSORFLOW_REF_OFFSET = 100 };

_Static_assert(TN_DTYPE_COUNT <= 8 * sizeof(tn_dtype_set), "a set has a bit for each dtype");

static const tn_dtype_facts facts[TN_DTYPE_COUNT] = {
    [TN_BOOL] = {"bool", "bool", "bool", 1, {10, 9}},
    [TN_INT8] = {"int8", "i8", "int8", 1, {6, 3}},
    [TN_INT16] = {"int16", "i16", "int16", 2, {5, 5}},
    [TN_INT32] = {"int32", "i32", "int32", 4, {3, 6}},
    [TN_INT64] = {"int64", "i64", "int64", 8, {9, 7}},
    [TN_UINT8] = {"uint8", "u8", "uint8", 1, {4, 2}},
    [TN_UINT16] = {"uint16", "u16", "uint16", 2, {17, 4}},
    [TN_UINT32] = {"uint32", "u32", "uint32", 4, {22, 12}},
    [TN_UINT64] = {"uint64", "u64", "uint64", 8, {23, 13}},
    [TN_FLOAT16] = {"float16", "f16", "half", 2, {19, 10}, 0x1p-10},
    [TN_BFLOAT16] = {"bfloat16", "bf16", "bfloat16", 2, {14, 16}, 0x1p-7},
    [TN_FLOAT32] = {"float32", "f32", "float", 4, {1, 1}, 0x1p-23},
    [TN_FLOAT64] = {"float64", "f64", "double", 8, {2, 11}, 0x1p-52},
    [TN_COMPLEX64] = {"complex64", "c64", "complex64", 8, {8, 14}, 0x1p-23},
    [TN_COMPLEX128] = {"complex128", "c128", "complex128", 16, {18, 15}, 0x1p-52},
    [TN_STRING] = {"string", "string", "string", sizeof(tn_string), {7, 8}},
    [TN_QINT8] = {"qint8", "qint8", "qint8", 1, {11}},
    [TN_QUINT8] = {"quint8", "quint8", "quint8", 1, {12}},
    [TN_QINT16] = {"qint16", "qint16", "qint16", 2, {15}},
    [TN_QUINT16] = {"quint16", "quint16", "quint16", 2, {16}},
    [TN_QINT32] = {"qint32", "qint32", "qint32", 4, {13}},
    [TN_RESOURCE] = {"resource", "resource", "resource", sizeof(void *), {20}},
    [TN_VARIANT] = {"variant", "variant", "variant", sizeof(void *), {21}},
    [TN_INT4] = {"int4", "i4", "int4", 1, {0, 22}, .packed_bits = 4},
    [TN_UINT4] = {"uint4", "u4", "uint4", 1, {0, 21}, .packed_bits = 4},
    [TN_INT2] = {"int2", "i2", "int2", 1, {0, 26}, .packed_bits = 2},
    [TN_UINT2] = {"uint2", "u2", "uint2", 1, {0, 25}, .packed_bits = 2},
    [TN_FLOAT8E4M3FN] = {"float8_e4m3fn", "f8e4m3fn", "float8e4m3fn", 1, {0, 17}},
    [TN_FLOAT8E4M3FNUZ] = {"float8_e4m3fnuz", "f8e4m3fnuz", "float8e4m3fnuz", 1, {0, 18}},
    [TN_FLOAT8E5M2] = {"float8_e5m2", "f8e5m2", "float8e5m2", 1, {0, 19}},
    [TN_FLOAT8E5M2FNUZ] = {"float8_e5m2fnuz", "f8e5m2fnuz", "float8e5m2fnuz", 1, {0, 20}},
    [TN_FLOAT8E8M0] = {"float8_e8m0fnu", "f8e8m0", "float8e8m0", 1, {0, 24}},
    [TN_FLOAT6E2M3] = {"float6_e2m3fn", "f6e2m3", "float6e2m3", 1, {0, 27}, .packed_bits = 6},
    [TN_FLOAT6E3M2] = {"float6_e3m2fn", "f6e3m2", "float6e3m2", 1, {0, 28}, .packed_bits = 6},
    [TN_FLOAT4E2M1] = {"float4_e2m1fn", "f4e2m1", "float4e2m1", 1, {0, 23}, .packed_bits = 4},
};

const tn_dtype_facts *tn_dtype_info(tn_dtype dtype)
{
    tn_dtype base = tn_without_ref(dtype);
    return &facts[base < TN_DTYPE_COUNT ? base : TN_UNTYPED];
}

const char *tn_dtype_name(tn_dtype dtype)
{
    return tn_dtype_info(dtype)->name;
}

const char *tn_dtype_short_name(tn_dtype dtype)
{
    return tn_dtype_info(dtype)->short_name;
}

const char *tn_dtype_label(tn_dtype dtype)
{
    return tn_dtype_name(dtype) ? tn_dtype_name(dtype) : "?";
}

size_t tn_dtype_size(tn_dtype dtype)
{
    return (size_t)tn_dtype_info(dtype)->size;
}

int tn_dtype_bits(tn_dtype dtype)
{
    const tn_dtype_facts *f = tn_dtype_info(dtype);
    return f->packed_bits ? f->packed_bits : 8 * f->size;
}

/* Such as "FLOAT" or "FLOAT_REF". */
static tn_dtype from_enumerator(const char *name)
{
    for (tn_dtype dtype = TN_BOOL; dtype < TN_DTYPE_COUNT; dtype++) {
        size_t size = strlen(facts[dtype].tensorflow_name);
        if (!facts[dtype].codes[TN_TENSORFLOW] ||
            strncasecmp(name, facts[dtype].tensorflow_name, size) != 0)
            continue;
        if (!name[size] || tn_streq(name + size, "_REF"))
            return name[size] ? dtype | TN_REF : dtype;
    }
    return TN_UNTYPED;
}

tn_dtype tn_dtype_named(const char *name)
{
    if (strncmp(name, "DT_", 3) == 0)
        return from_enumerator(name + 3);
    for (tn_dtype dtype = TN_BOOL; dtype < TN_DTYPE_COUNT; dtype++) {
        const tn_dtype_facts *f = &facts[dtype];
        if (tn_streq(name, f->name) || tn_streq(name, f->short_name) ||
            tn_streq(name, f->tensorflow_name))
            return dtype;
    }
    return TN_UNTYPED;
}

tn_dtype tn_dtype_from_code(tn_format_id format, int64_t code)
{
    bool is_ref = format == TN_TENSORFLOW && code > TENSORFLOW_REF_OFFSET;
    code -= is_ref ? TENSORFLOW_REF_OFFSET : 0;
    for (tn_dtype dtype = TN_BOOL; dtype < TN_DTYPE_COUNT && code; dtype++)
        if (facts[dtype].codes[format] == code)
            return is_ref ? dtype | TN_REF : dtype;
    return TN_UNTYPED;
}

int tn_dtype_code(tn_format_id format, tn_dtype dtype)
{
    bool is_ref = format == TN_TENSORFLOW && (dtype & TN_REF);
    return tn_dtype_info(dtype)->codes[format] + (is_ref ? TENSORFLOW_REF_OFFSET : 0);
}
