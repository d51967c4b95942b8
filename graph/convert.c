/* Every conversion passes through a wide form, so each dtype needs only a way in and a way out. */
#include "graph/dtype.h"

#include "graph/numbers.h"

enum { CHUNK = 256 };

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
INTEGER_WAYS(i8, int8_t, x, tn_to_integer(x), x)
INTEGER_WAYS(i16, int16_t, x, tn_to_integer(x), x)
INTEGER_WAYS(i32, int32_t, x, tn_to_integer(x), x)
INTEGER_WAYS(i64, int64_t, x, x >= 0x1p63 ? INT64_MAX : tn_to_integer(x), x)
INTEGER_WAYS(u8, uint8_t, x, tn_to_integer(x), x)
INTEGER_WAYS(u16, uint16_t, x, tn_to_integer(x), x)
INTEGER_WAYS(u32, uint32_t, x, tn_to_integer(x), x)
INTEGER_WAYS(u64, uint64_t, x, tn_to_integer(x), x)
REAL_WAYS(f16, uint16_t, tn_widen_short(x, TN_HALF_FRACTION), tn_narrow_short(x, TN_HALF_FRACTION))
REAL_WAYS(bf16, uint16_t, tn_widen_short(x, TN_BFLOAT_FRACTION), tn_narrow_short(x, TN_BFLOAT_FRACTION))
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

void tn_convert(tn_dtype to, void *results, tn_dtype from, const void *elements, int64_t count)
{
    int64_t from_size = tn_dtype_info(from)->size, to_size = tn_dtype_info(to)->size;
    if (to == from) {
        tn_copy(results, elements, (size_t)(count * to_size));
        return;
    }
    if (tn_dtype_in(to, TN_COMPLEX) && tn_dtype_in(from, TN_COMPLEX)) {
        tn_convert(tn_complex_part(to), results, tn_complex_part(from), elements, 2 * count);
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
