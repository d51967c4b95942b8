/* The narrow types: values and packing. */
#include <math.h>

#include "graph/narrow.h"
#include "unit_arena.h"

static void minifloats_have_their_published_ranges(void **state)
{
    static const struct {
        tn_dtype dtype;
        double least, largest;
        int nans;
    } cases[] = {
        {TN_FLOAT8E4M3FN, 0x1p-9, 448, 2},     {TN_FLOAT8E4M3FNUZ, 0x1p-10, 240, 1},
        {TN_FLOAT8E5M2, 0x1p-16, 57344, 6},    {TN_FLOAT8E5M2FNUZ, 0x1p-17, 57344, 1},
        {TN_FLOAT8E8M0, 0x1p-127, 0x1p127, 1}, {TN_FLOAT6E2M3, 0.125, 7.5, 0},
        {TN_FLOAT6E3M2, 0.0625, 28, 0},        {TN_FLOAT4E2M1, 0.5, 6, 0},
    };
    for (int i = 0; i < TN_COUNT(cases); i++) {
        tn_dtype dtype = cases[i].dtype;
        double least = INFINITY, largest = 0;
        int nans = 0;
        for (int bits = 0; bits < 1 << tn_dtype_bits(dtype); bits++) {
            double value = tn_minifloat_value(dtype, (uint8_t)bits);
            nans += isnan(value) != 0;
            assert_true(isnan(value) || tn_minifloat_near(dtype, value) == bits);
            least = value > 0 ? fmin(least, value) : least;
            largest = isfinite(value) ? fmax(largest, value) : largest;
        }
        assert_true(least == cases[i].least && largest == cases[i].largest);
        assert_int_equal(nans, cases[i].nans);
    }
}

static void elements_are_packed_from_the_lowest_bit(void **state)
{
    static const struct {
        tn_dtype dtype;
        int8_t elements[5];
        uint8_t packed[4];
    } cases[] = {
        {TN_INT4, {1, -2, 7, -8, -1}, {0xe1, 0x87, 0x0f}},
        {TN_UINT2, {0, 1, 2, 3, 1}, {0xe4, 0x01}},
        {TN_FLOAT6E3M2, {0x3f, 0x01, 0x21, 0x2a, 0x15}, {0x7f, 0x10, 0xaa, 0x15}},
    };
    for (int i = 0; i < TN_COUNT(cases); i++) {
        tn_dtype dtype = cases[i].dtype;
        tn_tensor *tensor =
            tn_tensor_from(unit_arena, dtype, TN_SHAPE_OF(5), dtype, cases[i].elements);
        tn_bytes packed = tn_tensor_packed(unit_arena, tensor);
        assert_int_equal(packed.size, (5 * tn_dtype_bits(dtype) + 7) / 8);
        assert_memory_equal(packed.data, cases[i].packed, packed.size);
        for (int first = 0; first < 5; first++) {
            uint8_t elements[5];
            tn_unpack_narrow(dtype, elements, cases[i].packed, first, 5 - first);
            assert_memory_equal(elements, cases[i].elements + first, (size_t)(5 - first));
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        arena_test(minifloats_have_their_published_ranges),
        arena_test(elements_are_packed_from_the_lowest_bit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
