#include "unit_arena.h"

#include <math.h>

#include "graph/numbers.h"

static uint16_t narrowed(tn_dtype dtype, double value)
{
    uint16_t bits;
    tn_convert(dtype, &bits, TN_FLOAT64, &value, 1);
    return bits;
}

static void short_floats_round_to_nearest_even(void **state)
{
    static const struct {
        double value;
        uint16_t half, bfloat;
    } cases[] = {
        {1, 0x3c00, 0x3f80},          {-2, 0xc000, 0xc000},          {-0.0, 0x8000, 0x8000},
        {0.1, 0x2e66, 0x3dcd},        {65504, 0x7bff, 0x4780},       {65519.9, 0x7bff, 0x4780},
        {65520, 0x7c00, 0x4780},      {0x1p-24, 0x0001, 0x3380},     {0x1p-25, 0x0000, 0x3300},
        {0x1.8p-24, 0x0002, 0x33c0},  {1 + 0x1p-11, 0x3c00, 0x3f80}, {1 + 0x3p-11, 0x3c02, 0x3f80},
        {1 + 0x3p-8, 0x3c0c, 0x3f82}, {0x1p-133, 0x0000, 0x0001},    {1e39, 0x7c00, 0x7f80},
        {-INFINITY, 0xfc00, 0xff80},  {NAN, 0x7e00, 0x7fc0},
    };
    for (int i = 0; i < TN_COUNT(cases); i++) {
        assert_int_equal(narrowed(TN_FLOAT16, cases[i].value), cases[i].half);
        assert_int_equal(narrowed(TN_BFLOAT16, cases[i].value), cases[i].bfloat);
    }
}

static void every_short_float_widens_exactly(void **state)
{
    for (uint32_t i = 0; i <= UINT16_MAX; i++) {
        uint16_t bits = (uint16_t)i;
        float half, bfloat;
        tn_convert(TN_FLOAT32, &half, TN_FLOAT16, &bits, 1);
        tn_convert(TN_FLOAT32, &bfloat, TN_BFLOAT16, &bits, 1);
        assert_int_equal(isnan(half) != 0, (i & 0x7fff) > 0x7c00);
        assert_int_equal(isnan(bfloat) != 0, (i & 0x7fff) > 0x7f80);
        if (!isnan(half))
            assert_int_equal(narrowed(TN_FLOAT16, half), bits);
        if (!isnan(bfloat))
            assert_memory_equal(&bfloat, &(uint32_t){i << 16}, sizeof bfloat);
    }
}

static void integers_wrap_and_floats_truncate(void **state)
{
    int8_t bytes[3];
    tn_convert(TN_INT8, bytes, TN_INT64, (int64_t[]){200, -129, INT64_MAX}, 3);
    assert_memory_equal(bytes, ((int8_t[]){-56, 127, -1}), sizeof bytes);
    int64_t wide[5];
    tn_convert(TN_INT64, wide, TN_FLOAT64, (double[]){2.9, -2.9, NAN, 1e30, -1e30}, 5);
    assert_memory_equal(wide, ((int64_t[]){2, -2, 0, INT64_MAX, INT64_MIN}), sizeof wide);
    uint8_t truths[3];
    tn_convert(TN_BOOL, truths, TN_FLOAT32, (float[]){-0.0F, 0.25F, NAN}, 3);
    assert_memory_equal(truths, ((uint8_t[]){0, 1, 1}), sizeof truths);
}

static void a_dtype_goes_by_all_its_names(void **state)
{
    const char *names[] = {"float16", "f16", "half", "DT_HALF"};
    for (int i = 0; i < TN_COUNT(names); i++)
        assert_int_equal(tn_dtype_named(names[i]), TN_FLOAT16);
    assert_int_equal(tn_dtype_named("DT_INT32_REF"), TN_INT32 | TN_REF);
    assert_int_equal(tn_dtype_named("DT_INT"), TN_UNTYPED);
}

/* At each short float, halfway to the next, and a last bit to either side of those. */
static void vector_loops_round_as_the_formula_does(void **state)
{
    enum { PROBES = 9 }; /* A vector, and one more. */
    for (int i = 0; i < 2 * 0x10000; i++) {
        tn_dtype dtype = i % 2 ? TN_FLOAT16 : TN_BFLOAT16;
        int fraction = i % 2 ? TN_HALF_FRACTION : TN_BFLOAT_FRACTION;
        double exact = tn_widen_short((uint16_t)(i / 2), fraction),
               middle = exact / 2 + tn_widen_short((uint16_t)(i / 2 + 1), fraction) / 2;
        const double doubles[PROBES] = {exact,
                                        middle,
                                        nextafter(middle, 0),
                                        nextafter(middle, 2 * middle),
                                        nextafterf((float)middle, 0),
                                        nextafterf((float)middle, (float)(2 * middle)),
                                        1.01 * exact,
                                        1e30 * exact,
                                        middle};
        float floats[PROBES], widened[PROBES];
        uint16_t of_doubles[PROBES], of_floats[PROBES];
        tn_convert(TN_FLOAT32, floats, TN_FLOAT64, doubles, PROBES);
        tn_convert(dtype, of_doubles, TN_FLOAT64, doubles, PROBES);
        tn_convert(dtype, of_floats, TN_FLOAT32, floats, PROBES);
        tn_convert(TN_FLOAT32, widened, dtype, of_floats, PROBES);
        for (int k = 0; k < PROBES; k++) {
            assert_int_equal(of_doubles[k], tn_narrow_short(doubles[k], fraction));
            assert_int_equal(of_floats[k], tn_narrow_short(floats[k], fraction));
            assert_true(isnan(floats[k]) ? isnan(widened[k])
                                         : widened[k] == tn_widen_short(of_floats[k], fraction));
        }
    }
}

static void floats_wrap_into_bytes(void **state)
{
    const float x[] = {2.9F,     -2.9F,   200,      -129,      0x1p24F + 2, 0x1p31F,
                       -0x1p40F, 0x1p64F, INFINITY, -INFINITY, NAN};
    int8_t bytes[TN_COUNT(x)];
    tn_convert(TN_INT8, bytes, TN_FLOAT32, x, TN_COUNT(x));
    assert_memory_equal(bytes, ((int8_t[]){2, -2, -56, 127, 2, 0, 0, -1, -1, 0, 0}), sizeof bytes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        arena_test(short_floats_round_to_nearest_even),
        arena_test(every_short_float_widens_exactly),
        arena_test(vector_loops_round_as_the_formula_does),
        arena_test(floats_wrap_into_bytes),
        arena_test(integers_wrap_and_floats_truncate),
        arena_test(a_dtype_goes_by_all_its_names),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
