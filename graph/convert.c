/* A conversion passes through a wide form, so each dtype needs only a way in and a way out. Tuned
 * kernels compute in float32, so there is a direct way to and from that as well. */
#include "graph/dtype.h"

#include "base/multiversion.h"
#include "graph/narrow.h"
#include "graph/numbers.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

enum { CHUNK = 256 };

typedef void way(void *to, const void *from, int64_t count);

typedef struct converter {
    way *to_floats, *from_floats, *to_reals, *from_reals;
    way *to_integers, *from_integers; /* Only integer types have these. */
} converter;

typedef union single {
    uint32_t bits;
    float value;
} single;

/* The 16-bit floats again, without branches, so that the loops become vector code and run several
 * times as fast. */

enum { HALF_SHIFT = 23 - TN_HALF_FRACTION, HALF_REBIAS = (127 - 15) << 23 };
enum { INFINITE = 0xff << 23, QUIET = 1 << 22 };

static uint32_t either(bool condition, uint32_t yes, uint32_t no)
{
    return no ^ ((yes ^ no) & (0U - condition));
}

static float half_to_float(uint16_t half)
{
    int32_t size = half & (TN_SIGN_BIT - 1);
    single tiny = {.value = (float)size * 0x1p-24F};
    uint32_t normal = (uint32_t)(size << HALF_SHIFT) + HALF_REBIAS;
    uint32_t special = normal | INFINITE | either(size > 0x7c00, QUIET, 0),
             bits = either(size < 0x400, tiny.bits, either(size < 0x7c00, normal, special));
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
    uint32_t nan = 0x7e00 | (size.bits >> HALF_SHIFT & 0x3ff);
    return either(size.value < 0x1p16F, finite, either(size.bits > INFINITE, nan, 0x7c00)) |
           (given.bits >> 16 & TN_SIGN_BIT);
}

static float bfloat_to_float(uint16_t bfloat)
{
    return (single){(uint32_t)bfloat << 16}.value;
}

static uint32_t float_to_bfloat(float x)
{
    uint32_t bits = (single){.value = x}.bits, size = bits & INT32_MAX;
    return either(size > INFINITE, 0x7fc0, rounded_shift(size, 16)) | (bits >> 16 & TN_SIGN_BIT);
}

/* To the neighbour whose last bit is set, unless it is exact. Rounding that again, to fewer bits,
 * gives what rounding once would. */
static float rounded_to_odd(double x)
{
    single near = {.value = (float)x};
    return (single){(near.bits - (fabs((double)near.value) > fabs(x))) | (near.value != x)}.value;
}

/* The low byte of tn_to_integer, without branches. From 2^31 on, floats are multiples of 256. */
static int32_t float_to_byte(float x)
{
    return (int32_t)(fabsf(x) < 0x1p31F ? x : x >= 0x1p64F ? -1 : 0);
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types. */
#define WAY(name, from_type, to_type, expression)                \
    static void name(void *to, const void *from, int64_t count)  \
    {                                                            \
        typedef from_type unaligned __attribute__((aligned(1))); \
        for (int64_t i = 0; i < count; i++) {                    \
            from_type x = ((const unaligned *)from)[i];          \
            ((to_type *)to)[i] = (to_type)(expression);          \
        }                                                        \
    }

/* `how` is FAST for the dtypes that large tensors have, and otherwise PLAIN. */
#define FAST TN_MULTIVERSION
#define PLAIN
#define WAYS(how, name, type, wide_type, widened, narrowed) \
    how WAY(widen_##name, type, wide_type, widened)         \
    how WAY(narrow_##name, wide_type, type, narrowed)
/* NOLINTEND(bugprone-macro-parentheses) */

#define BOTH(name) widen_##name, narrow_##name

/* These reach float64 by way of float32. */
#define SHORT_WAYS(name, widened, narrowed)                       \
    WAYS(FAST, name##_singly, uint16_t, float, widened, narrowed) \
    static const converter name = {BOTH(name##_singly)};

#define REAL_WAYS(how, name, type, widened, narrowed)        \
    WAYS(how, name, type, double, widened, narrowed)         \
    WAYS(how, name##_singly, type, float, widened, narrowed) \
    static const converter name = {BOTH(name##_singly), BOTH(name)};

#define INTEGER_WAYS(how, name, type, widened, from_real, from_float, from_integer) \
    WAYS(PLAIN, name, type, double, widened, from_real)                             \
    WAYS(how, name##_singly, type, float, widened, from_float)                      \
    WAYS(PLAIN, name##_exactly, type, int64_t, widened, from_integer)               \
    static const converter name = {BOTH(name##_singly), BOTH(name), BOTH(name##_exactly)};

#define WHOLE_WAYS(how, name, type, from_real) \
    INTEGER_WAYS(how, name, type, x, from_real, from_real, x)

#define NARROW_INTEGER_WAYS(how, name, dtype)                                   \
    INTEGER_WAYS(how, name, int8_t, x, tn_wrap_narrow(dtype, tn_to_integer(x)), \
                 tn_wrap_narrow(dtype, float_to_byte(x)), tn_wrap_narrow(dtype, x))

#define MINIFLOAT_WAYS(name, dtype) \
    REAL_WAYS(PLAIN, name, uint8_t, tn_minifloat_value(dtype, x), tn_minifloat_near(dtype, x))

/* clang-format off */
INTEGER_WAYS(FAST, boolean, uint8_t, x != 0, x != 0, x != 0, x != 0)
INTEGER_WAYS(FAST, i8, int8_t, x, tn_to_integer(x), float_to_byte(x), x)
INTEGER_WAYS(FAST, u8, uint8_t, x, tn_to_integer(x), float_to_byte(x), x)
WHOLE_WAYS(PLAIN, i16, int16_t, tn_to_integer(x))
WHOLE_WAYS(FAST, i32, int32_t, tn_to_integer(x))
WHOLE_WAYS(PLAIN, i64, int64_t, x >= 0x1p63 ? INT64_MAX : tn_to_integer(x))
WHOLE_WAYS(PLAIN, u16, uint16_t, tn_to_integer(x))
WHOLE_WAYS(PLAIN, u32, uint32_t, tn_to_integer(x))
WHOLE_WAYS(PLAIN, u64, uint64_t, tn_to_integer(x))
SHORT_WAYS(f16, half_to_float(x), float_to_half(x))
SHORT_WAYS(bf16, bfloat_to_float(x), float_to_bfloat(x))
REAL_WAYS(FAST, f32, float, x, x)
REAL_WAYS(FAST, f64, double, x, x)
REAL_WAYS(PLAIN, c64, float _Complex, x, x)
REAL_WAYS(PLAIN, c128, double _Complex, x, x)
FAST WAY(narrow_to_odd, double, float, rounded_to_odd(x))
NARROW_INTEGER_WAYS(FAST, i4, TN_INT4)
NARROW_INTEGER_WAYS(FAST, u4, TN_UINT4)
NARROW_INTEGER_WAYS(PLAIN, i2, TN_INT2)
NARROW_INTEGER_WAYS(PLAIN, u2, TN_UINT2)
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

#ifdef __x86_64__
/* The processor's own conversions, which give the same bits. */
__attribute__((target("f16c"))) static void widen_halves(void *to, const void *from, int64_t count)
{
    int64_t i = 0;
    for (; i + 8 <= count; i += 8)
        _mm256_storeu_ps((float *)to + i,
                         _mm256_cvtph_ps(_mm_loadu_si128((const __m128i_u *)from + i / 8)));
    _mm256_zeroupper();
    widen_f16_singly((float *)to + i, (const char *)from + 2 * i, count - i);
}

__attribute__((target("f16c"))) static void narrow_halves(void *to, const void *from, int64_t count)
{
    int64_t i = 0;
    for (; i + 8 <= count; i += 8)
        _mm_storeu_si128((__m128i_u *)to + i / 8, _mm256_cvtps_ph(((const __m256_u *)from)[i / 8],
                                                                  _MM_FROUND_TO_NEAREST_INT));
    _mm256_zeroupper();
    narrow_f16_singly((uint16_t *)to + i, (const char *)from + 4 * i, count - i);
}
#endif

static const converter *converter_of(tn_dtype dtype)
{
#ifdef __x86_64__
    static const converter f16c = {BOTH(halves)};
    if (dtype == TN_FLOAT16 && __builtin_cpu_supports("avx2")) /* All of those have F16C. */
        return &f16c;
#endif
    return converters[dtype];
}

static void to_reals(const converter *in, double *reals, const void *elements, int64_t count)
{
    float floats[CHUNK];
    if (in->to_reals) {
        in->to_reals(reals, elements, count);
    } else {
        in->to_floats(floats, elements, count);
        f32.to_reals(reals, floats, count);
    }
}

static void from_reals(const converter *out, void *elements, const void *reals, int64_t count)
{
    float floats[CHUNK];
    if (out->from_reals) {
        out->from_reals(elements, reals, count);
    } else {
        narrow_to_odd(floats, reals, count);
        out->from_floats(elements, floats, count);
    }
}

static void convert_in_chunks(tn_dtype to, char *results, tn_dtype from, const char *elements,
                              int64_t count)
{
    const converter *in = converter_of(from), *out = converter_of(to);
    for (int64_t done = 0; done < count; done += CHUNK) {
        int64_t n = tn_min(CHUNK, count - done);
        const char *source = elements + done * tn_dtype_info(from)->size;
        void *target = results + done * tn_dtype_info(to)->size;
        if (in->to_integers && out->from_integers) {
            int64_t wide[CHUNK];
            in->to_integers(wide, source, n);
            out->from_integers(target, wide, n);
        } else {
            double wide[CHUNK];
            if (from != TN_FLOAT64)
                to_reals(in, to == TN_FLOAT64 ? target : wide, source, n);
            if (to != TN_FLOAT64)
                from_reals(out, target, from == TN_FLOAT64 ? (const void *)source : wide, n);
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

    const converter *in = converter_of(from), *out = converter_of(to);
    if (to == TN_FLOAT32)
        in->to_floats(results, elements, count);
    else if (from == TN_FLOAT32)
        out->from_floats(results, elements, count);
    else if (to == TN_INT64 && in->to_integers)
        in->to_integers(results, elements, count);
    else if (from == TN_INT64 && out->from_integers)
        out->from_integers(results, elements, count);
    else
        convert_in_chunks(to, results, from, elements, count);
}
