#include "graph/narrow.h"

#include "base/multiversion.h"
#include "graph/numbers.h"

/* The low bits that `mask` keeps, with the bit `sign` extended. */
static uint8_t extended(unsigned bits, unsigned mask, unsigned sign)
{
    return (uint8_t)(((bits & mask) ^ sign) - sign);
}

static unsigned mask_of(tn_dtype dtype)
{
    return (1U << tn_dtype_bits(dtype)) - 1;
}

static unsigned sign_to_extend(tn_dtype dtype)
{
    return tn_dtype_in(dtype, TN_NARROW_INTEGERS & ~TN_NEVER_NEGATIVE)
               ? 1U << (tn_dtype_bits(dtype) - 1)
               : 0;
}

int8_t tn_wrap_narrow(tn_dtype dtype, int64_t x)
{
    return (int8_t)extended((unsigned)x, mask_of(dtype), sign_to_extend(dtype));
}

/* A sign, an exponent and a fraction. A NaN that is the sign bit alone takes the place of -0. */
typedef struct minifloat {
    int fraction_bits, bias;
    int sign, largest, infinity, nan; /* As bits; 0 if it has none. */
} minifloat;

/* clang-format off */
static const minifloat minifloats[TN_DTYPE_COUNT] = {
    [TN_FLOAT8E4M3FN] =   {3, 7,  0x80, 0x7e, 0,    0x7f},
    [TN_FLOAT8E4M3FNUZ] = {3, 8,  0x80, 0x7f, 0,    0x80},
    [TN_FLOAT8E5M2] =     {2, 15, 0x80, 0x7b, 0x7c, 0x7e},
    [TN_FLOAT8E5M2FNUZ] = {2, 16, 0x80, 0x7f, 0,    0x80},
    [TN_FLOAT6E2M3] =     {3, 1,  0x20, 0x1f},
    [TN_FLOAT6E3M2] =     {2, 3,  0x20, 0x1f},
    [TN_FLOAT4E2M1] =     {1, 1,  0x08, 0x07},
};
/* clang-format on */

/* float8e8m0 is an exponent alone: it has no sign and no zero. */
enum { E8M0_BIAS = 127, E8M0_NAN = 0xff };

float tn_minifloat_value(tn_dtype dtype, uint8_t bits)
{
    if (dtype == TN_FLOAT8E8M0)
        return bits == E8M0_NAN ? NAN : (float)tn_power_of_two(bits - E8M0_BIAS);
    const minifloat *f = &minifloats[dtype];
    int size = bits & (f->sign - 1), one = 1 << f->fraction_bits;
    int exponent = size >> f->fraction_bits, fraction = size & (one - 1);
    if (f->nan && bits == f->nan)
        return NAN;
    double value = (exponent ? one + fraction : 2 * fraction) *
                   tn_power_of_two(exponent - f->bias - f->fraction_bits);
    if (size > f->largest)
        value = size == f->infinity ? INFINITY : NAN;
    return (float)(bits & f->sign ? -value : value);
}

static uint8_t e8m0_bits(double x, tn_narrowing how)
{
    if (isnan(x))
        return E8M0_NAN;
    if (fabs(x) < 0x1p-127 || fabs(x) > 0x1p127)
        return !how.saturates ? E8M0_NAN : fabs(x) < 1 ? 0 : E8M0_NAN - 1;
    int exponent = ilogb(x);
    double fraction = fabs(x) * tn_power_of_two(-exponent);
    bool goes_up =
        how.mode == TN_ROUND_UP ? fraction > 1 : how.mode == TN_ROUND_NEAREST && fraction >= 1.5;
    return (uint8_t)(exponent + goes_up + E8M0_BIAS);
}

uint8_t tn_minifloat_bits(tn_dtype dtype, double x, tn_narrowing how)
{
    if (dtype == TN_FLOAT8E8M0)
        return e8m0_bits(x, how);
    const minifloat *f = &minifloats[dtype];
    int sign = signbit(x) ? f->sign : 0;
    if (isnan(x))
        return (uint8_t)(f->nan ? sign | f->nan : sign ^ f->sign);

    double size = fmin(fabs(x), 0x1p64);
    int exponent = size < tn_power_of_two(1 - f->bias) ? 1 - f->bias : ilogb(size);
    /* A carry out of the fraction lands in the exponent, which is where it belongs. */
    int bits = ((exponent + f->bias - 1) << f->fraction_bits) +
               (int)rint(size * tn_power_of_two(f->fraction_bits - exponent));
    if (bits > f->largest)
        bits = how.saturates || !f->nan ? f->largest : f->infinity ? f->infinity : f->nan;
    return (uint8_t)(bits == 0 && f->nan == f->sign ? 0 : sign | bits);
}

void tn_pack_narrow(tn_dtype dtype, uint8_t *packed, const uint8_t *elements, int64_t count)
{
    unsigned mask = mask_of(dtype), pending = 0;
    int bits = tn_dtype_bits(dtype), filled = 0;
    for (int64_t i = 0; i < count; i++) {
        pending |= (elements[i] & mask) << filled;
        for (filled += bits; filled >= 8; filled -= 8, pending >>= 8)
            *packed++ = (uint8_t)pending;
    }
    if (filled)
        *packed = (uint8_t)pending;
}

/* Large weights have four bits. */
TN_MULTIVERSION static void unpack_pairs(uint8_t *restrict elements, const uint8_t *restrict packed,
                                         int64_t pairs, unsigned sign)
{
    for (int64_t i = 0; i < pairs; i++) {
        elements[2 * i] = extended(packed[i], 0xf, sign);
        elements[2 * i + 1] = extended(packed[i] >> 4, 0xf, sign);
    }
}

void tn_unpack_narrow(tn_dtype dtype, uint8_t *restrict elements, const uint8_t *restrict packed,
                      int64_t first, int64_t count)
{
    unsigned mask = mask_of(dtype), sign = sign_to_extend(dtype);
    int bits = tn_dtype_bits(dtype);
    int64_t pairs = bits == 4 && first % 2 == 0 ? count / 2 : 0;
    if (pairs > 0)
        unpack_pairs(elements, packed + first / 2, pairs, sign);
    for (int64_t i = 2 * pairs; i < count; i++) {
        int64_t start = (first + i) * bits, last = start + bits - 1;
        unsigned window = packed[start / 8] | (unsigned)packed[last / 8] << 8;
        elements[i] = extended(window >> start % 8, mask, sign);
    }
}
