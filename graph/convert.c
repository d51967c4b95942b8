/* Every conversion passes through a wide form, so each dtype needs only a way in and a way out. */
#include "graph/dtype.h"

#include <math.h>

enum { CHUNK = 256 };

/* A 16-bit float has a sign, then an exponent, then this many bits of fraction. */
enum { HALF_FRACTION = 10, BFLOAT_FRACTION = 7, SIGN_BIT = 0x8000 };

static double power_of_two(int exponent)
{
    uint64_t bits = (uint64_t)(exponent + 1023) << 52;
    double power;
    memcpy(&power, &bits, sizeof power);
    return power;
}

static double widen_short(uint16_t bits, int fraction_bits)
{
    int one = 1 << fraction_bits, top = SIGN_BIT / one - 1, bias = top / 2;
    int exponent = bits >> fraction_bits & top, fraction = bits & (one - 1);
    double size = fraction ? NAN : INFINITY;
    if (exponent != top)
        size = (exponent ? one + fraction : 2 * fraction) *
               power_of_two(exponent - bias - fraction_bits);
    return bits & SIGN_BIT ? -size : size;
}

static uint16_t narrow_short(double x, int fraction_bits)
{
    int one = 1 << fraction_bits, infinity = SIGN_BIT - one, bias = infinity / one / 2;
    int bits = isnan(x) ? infinity + one / 2 : infinity;
    if (fabs(x) < power_of_two(bias + 1)) {
        int exponent = fabs(x) < power_of_two(1 - bias) ? 1 - bias : ilogb(x);
        /* A carry out of the fraction lands in the exponent, which is where it belongs. */
        bits = (exponent + bias - 1) * one +
               (int)rint(fabs(x) * power_of_two(fraction_bits - exponent));
    }
    return (uint16_t)(signbit(x) ? bits | SIGN_BIT : bits);
}

static int64_t to_integer(double x)
{
    if (x >= 0x1p63)
        return x >= 0x1p64 ? -1 : (int64_t)(uint64_t)x;
    return x > -0x1p63 ? (int64_t)x : x < 0 ? INT64_MIN : 0;
}

typedef struct converter {
    void (*to_reals)(double *wide, const void *elements, int64_t count);
    void (*from_reals)(void *elements, const double *wide, int64_t count);
    /* Only integer types have these. */
    void (*to_integers)(int64_t *wide, const void *elements, int64_t count);
    void (*from_integers)(void *elements, const int64_t *wide, int64_t count);
} converter;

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

#define REAL_WAYS(name, type, widened, narrowed) \
    WAYS(name, type, double, widened, narrowed)  \
    static const converter name = {widen_##name, narrow_##name};

#define INTEGER_WAYS(name, type, widened, from_real, from_integer)                      \
    WAYS(name, type, double, widened, from_real)                                        \
    WAYS(name##_exactly, type, int64_t, widened, from_integer)                          \
    static const converter name = {widen_##name, narrow_##name, widen_##name##_exactly, \
                                   narrow_##name##_exactly};

/* clang-format off */
INTEGER_WAYS(boolean, uint8_t, x != 0, x != 0, x != 0)
INTEGER_WAYS(i8, int8_t, x, to_integer(x), x)
INTEGER_WAYS(i16, int16_t, x, to_integer(x), x)
INTEGER_WAYS(i32, int32_t, x, to_integer(x), x)
INTEGER_WAYS(i64, int64_t, x, x >= 0x1p63 ? INT64_MAX : to_integer(x), x)
INTEGER_WAYS(u8, uint8_t, x, to_integer(x), x)
INTEGER_WAYS(u16, uint16_t, x, to_integer(x), x)
INTEGER_WAYS(u32, uint32_t, x, to_integer(x), x)
INTEGER_WAYS(u64, uint64_t, x, to_integer(x), x)
REAL_WAYS(f16, uint16_t, widen_short(x, HALF_FRACTION), narrow_short(x, HALF_FRACTION))
REAL_WAYS(bf16, uint16_t, widen_short(x, BFLOAT_FRACTION), narrow_short(x, BFLOAT_FRACTION))
REAL_WAYS(f32, float, x, x)
REAL_WAYS(f64, double, x, x)
REAL_WAYS(c64, float _Complex, x, x)
REAL_WAYS(c128, double _Complex, x, x)

static const converter *const converters[TN_DTYPE_COUNT] = {
    [TN_BOOL] = &boolean,
    [TN_INT8] = &i8, [TN_INT16] = &i16, [TN_INT32] = &i32, [TN_INT64] = &i64,
    [TN_UINT8] = &u8, [TN_UINT16] = &u16, [TN_UINT32] = &u32, [TN_UINT64] = &u64,
    [TN_QINT8] = &i8, [TN_QINT16] = &i16, [TN_QINT32] = &i32, [TN_QUINT8] = &u8, [TN_QUINT16] = &u16,
    [TN_FLOAT16] = &f16, [TN_BFLOAT16] = &bf16, [TN_FLOAT32] = &f32, [TN_FLOAT64] = &f64,
    [TN_COMPLEX64] = &c64, [TN_COMPLEX128] = &c128,
};
/* clang-format on */

static tn_dtype part_of(tn_dtype complex_dtype)
{
    return complex_dtype == TN_COMPLEX64 ? TN_FLOAT32 : TN_FLOAT64;
}

void tn_convert(tn_dtype to, void *results, tn_dtype from, const void *elements, int64_t count)
{
    int64_t from_size = tn_dtype_info(from)->size, to_size = tn_dtype_info(to)->size;
    if (to == from) {
        tn_copy(results, elements, (size_t)(count * to_size));
        return;
    }
    if (tn_dtype_in(to, TN_COMPLEX) && tn_dtype_in(from, TN_COMPLEX)) {
        tn_convert(part_of(to), results, part_of(from), elements, 2 * count);
        return;
    }

    const converter *in = converters[from], *out = converters[to];
    for (int64_t done = 0; done < count; done += CHUNK) {
        int64_t n = tn_min(CHUNK, count - done);
        const char *source = (const char *)elements + done * from_size;
        char *target = (char *)results + done * to_size;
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
