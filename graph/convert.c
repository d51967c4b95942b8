/* A conversion passes through a wide form, so each dtype needs only a way in and a way out. Tuned
 * kernels compute in float32, so there is a direct way to and from that as well. */
#include "graph/dtype.h"

#include "graph/narrow.h"
#include "graph/numbers.h"

enum { CHUNK = 256 };

typedef struct converter {
    void (*to_floats)(float *floats, const void *elements, int64_t count);
    void (*from_floats)(void *elements, const float *floats, int64_t count);
    void (*to_reals)(double *wide, const void *elements, int64_t count);
    void (*from_reals)(void *elements, const double *wide, int64_t count);
    /* Only integer types have these. */
    void (*to_integers)(int64_t *wide, const void *elements, int64_t count);
    void (*from_integers)(void *elements, const int64_t *wide, int64_t count);
} converter;

typedef union single {
    uint32_t bits;
    float value;
} single;

/* The 16-bit floats again, without branches, so that the loops become vector code and run several
 * times as fast. A float64 cannot come this way, as it would be rounded twice. */

enum { HALF_SHIFT = 23 - TN_HALF_FRACTION, HALF_REBIAS = (127 - 15) << 23, INFINITE = 0xff << 23 };

static uint32_t either(bool condition, uint32_t yes, uint32_t no)
{
    return no ^ ((yes ^ no) & (0U - condition));
}

static float half_to_float(uint16_t half)
{
    int32_t size = half & (TN_SIGN_BIT - 1);
    single tiny = {.value = (float)size * 0x1p-24F};
    uint32_t normal = (uint32_t)(size << HALF_SHIFT) + HALF_REBIAS;
    uint32_t bits =
        either(size < 0x400, tiny.bits, either(size < 0x7c00, normal, normal | INFINITE));
    return (single){bits | (uint32_t)(half & TN_SIGN_BIT) << 16}.value;
}

static uint32_t rounded_shift(uint32_t bits, int shift)
{
    return (bits + (1U << (shift - 1)) - 1 + (bits >> shift & 1)) >> shift;
}

static uint32_t float_to_half(float x)
{
    const single given = {.value = x}, half = {.value = 0.5F};
    single size = {given.bits & INT32_MAX};
    single tiny = {.value = size.value + half.value}; /* Its last bit is the smallest float16. */
    uint32_t finite = either(size.value < 0x1p-14F, tiny.bits - half.bits,
                             rounded_shift(size.bits - HALF_REBIAS, HALF_SHIFT));
    return either(size.value < 0x1p16F, finite, either(size.bits > INFINITE, 0x7e00, 0x7c00)) |
           (given.bits >> 16 & TN_SIGN_BIT);
}

static uint32_t float_to_bfloat(float x)
{
    uint32_t bits = (single){.value = x}.bits, size = bits & INT32_MAX;
    return either(size > INFINITE, 0x7fc0, rounded_shift(size, 16)) | (bits >> 16 & TN_SIGN_BIT);
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types. */
#define WAYS(name, type, wide_type, widened, narrowed)                              \
    static void widen_##name(wide_type *wide, const void *elements, int64_t count)  \
    {                                                                               \
        for (int64_t i = 0; i < count; i++) {                                       \
            type x = ((const type *)elements)[i];                                   \
            wide[i] = (wide_type)(widened);                                         \
        }                                                                           \
    }                                                                               \
    static void narrow_##name(void *elements, const wide_type *wide, int64_t count) \
    {                                                                               \
        for (int64_t i = 0; i < count; i++) {                                       \
            wide_type x = wide[i];                                                  \
            ((type *)elements)[i] = (type)(narrowed);                               \
        }                                                                           \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

#define BOTH(name) widen_##name, narrow_##name

#define REAL_WAYS(name, type, widened, narrowed, as_float, from_float) \
    WAYS(name, type, double, widened, narrowed)                        \
    WAYS(name##_singly, type, float, as_float, from_float)             \
    static const converter name = {BOTH(name##_singly), BOTH(name)};

#define INTEGER_WAYS(name, type, widened, from_real, from_integer) \
    WAYS(name, type, double, widened, from_real)                   \
    WAYS(name##_singly, type, float, widened, from_real)           \
    WAYS(name##_exactly, type, int64_t, widened, from_integer)     \
    static const converter name = {BOTH(name##_singly), BOTH(name), BOTH(name##_exactly)};

#define NARROW_INTEGER_WAYS(name, dtype) \
    INTEGER_WAYS(name, int8_t, x, tn_wrap_narrow(dtype, tn_to_integer(x)), tn_wrap_narrow(dtype, x))

#define MINIFLOAT_WAYS(name, dtype)                                                     \
    REAL_WAYS(name, uint8_t, tn_minifloat_value(dtype, x), tn_minifloat_near(dtype, x), \
              tn_minifloat_value(dtype, x), tn_minifloat_near(dtype, x))

/* clang-format off */
INTEGER_WAYS(boolean, uint8_t, x != 0, x != 0, x != 0)
INTEGER_WAYS(i8, int8_t, x, tn_to_integer(x), x)
INTEGER_WAYS(i16, int16_t, x, tn_to_integer(x), x)
INTEGER_WAYS(i32, int32_t, x, tn_to_integer(x), x)
INTEGER_WAYS(i64, int64_t, x, x >= 0x1p63 ? INT64_MAX : tn_to_integer(x), x)
INTEGER_WAYS(u8, uint8_t, x, tn_to_integer(x), x)
INTEGER_WAYS(u16, uint16_t, x, tn_to_integer(x), x)
INTEGER_WAYS(u32, uint32_t, x, tn_to_integer(x), x)
INTEGER_WAYS(u64, uint64_t, x, tn_to_integer(x), x)
REAL_WAYS(f16, uint16_t, tn_widen_short(x, TN_HALF_FRACTION), tn_narrow_short(x, TN_HALF_FRACTION),
          half_to_float(x), float_to_half(x))
REAL_WAYS(bf16, uint16_t, tn_widen_short(x, TN_BFLOAT_FRACTION), tn_narrow_short(x, TN_BFLOAT_FRACTION),
          (single){(uint32_t)x << 16}.value, float_to_bfloat(x))
REAL_WAYS(f32, float, x, x, x, x)
REAL_WAYS(f64, double, x, x, x, x)
REAL_WAYS(c64, float _Complex, x, x, x, x)
REAL_WAYS(c128, double _Complex, x, x, x, x)
NARROW_INTEGER_WAYS(i4, TN_INT4)
NARROW_INTEGER_WAYS(u4, TN_UINT4)
NARROW_INTEGER_WAYS(i2, TN_INT2)
NARROW_INTEGER_WAYS(u2, TN_UINT2)
MINIFLOAT_WAYS(f8e4m3fn, TN_FLOAT8E4M3FN)
MINIFLOAT_WAYS(f8e4m3fnuz, TN_FLOAT8E4M3FNUZ)
MINIFLOAT_WAYS(f8e5m2, TN_FLOAT8E5M2)
MINIFLOAT_WAYS(f8e5m2fnuz, TN_FLOAT8E5M2FNUZ)
MINIFLOAT_WAYS(f8e8m0, TN_FLOAT8E8M0)
MINIFLOAT_WAYS(f6e2m3, TN_FLOAT6E2M3)
MINIFLOAT_WAYS(f6e3m2, TN_FLOAT6E3M2)
MINIFLOAT_WAYS(f4e2m1, TN_FLOAT4E2M1)

static const converter *const converters[TN_DTYPE_COUNT] = {
    [TN_BOOL] = &boolean,
    [TN_INT8] = &i8, [TN_INT16] = &i16, [TN_INT32] = &i32, [TN_INT64] = &i64,
    [TN_UINT8] = &u8, [TN_UINT16] = &u16, [TN_UINT32] = &u32, [TN_UINT64] = &u64,
    [TN_QINT8] = &i8, [TN_QINT16] = &i16, [TN_QINT32] = &i32, [TN_QUINT8] = &u8, [TN_QUINT16] = &u16,
    [TN_FLOAT16] = &f16, [TN_BFLOAT16] = &bf16, [TN_FLOAT32] = &f32, [TN_FLOAT64] = &f64,
    [TN_COMPLEX64] = &c64, [TN_COMPLEX128] = &c128,
    [TN_INT4] = &i4, [TN_UINT4] = &u4, [TN_INT2] = &i2, [TN_UINT2] = &u2,
    [TN_FLOAT8E4M3FN] = &f8e4m3fn, [TN_FLOAT8E4M3FNUZ] = &f8e4m3fnuz,
    [TN_FLOAT8E5M2] = &f8e5m2, [TN_FLOAT8E5M2FNUZ] = &f8e5m2fnuz, [TN_FLOAT8E8M0] = &f8e8m0,
    [TN_FLOAT6E2M3] = &f6e2m3, [TN_FLOAT6E3M2] = &f6e3m2, [TN_FLOAT4E2M1] = &f4e2m1,
};
/* clang-format on */

static void convert_in_two_steps(tn_dtype to, char *results, tn_dtype from, const char *elements,
                                 int64_t count)
{
    const converter *in = converters[from], *out = converters[to];
    for (int64_t done = 0; done < count; done += CHUNK) {
        int64_t n = tn_min(CHUNK, count - done);
        const char *source = elements + done * tn_dtype_info(from)->size;
        char *target = results + done * tn_dtype_info(to)->size;
        if (in->to_integers && out->from_integers) {
            int64_t wide[CHUNK];
            in->to_integers(wide, source, n);
            out->from_integers(target, wide, n);
        } else {
            double wide[CHUNK];
            in->to_reals(wide, source, n);
            out->from_reals(target, wide, n);
        }
    }
}

void tn_convert(tn_dtype to, void *results, tn_dtype from, const void *elements, int64_t count)
{
    if (to == from) {
        tn_copy(results, elements, (size_t)count * tn_dtype_size(to));
        return;
    }
    if (tn_dtype_in(to, TN_COMPLEX) && tn_dtype_in(from, TN_COMPLEX)) {
        tn_convert(tn_complex_part(to), results, tn_complex_part(from), elements, 2 * count);
        return;
    }

    const converter *in = converters[from], *out = converters[to];
    if (to == TN_FLOAT32)
        in->to_floats(results, elements, count);
    else if (from == TN_FLOAT32)
        out->from_floats(results, elements, count);
    else if (to == TN_INT64 && in->to_integers)
        in->to_integers(results, elements, count);
    else if (from == TN_INT64 && out->from_integers)
        out->from_integers(results, elements, count);
    else
        convert_in_two_steps(to, results, from, elements, count);
}
