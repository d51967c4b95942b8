/* Products and layers of int8 and uint8. */
#include "twins.h"

/* The sums come close to 2^24, where float32 has no bit to spare. */
static void a_convolution_of_codes_is_exact(void **state)
{
    tn_model *model =
        model_from(state, "x = random(200, 255) u8[1,28,13,13]\n"
                          "w = random(200, 255) u8[16,28,3,3]; y = ConvInteger(x, w)\n"
                          "a = Cast(x, to=11); b = Cast(w, to=11); c = Conv(a, b)\n"
                          "z = Cast(c, to=6); d = Sub(y, z); output d");
    const tn_tensor *differences = first_output(model, NULL);
    for (int64_t i = 0; i < differences->count; i++)
        assert_int_equal(tn_tensor_integer(differences, i), 0);
}

static const char *any_byte(void)
{
    return between(0, 1) ? "random(0, 255) u8" : "random(-128, 127) i8";
}

static void products_of_bytes(void **state)
{
    for (int round = 0; round < ROUNDS; round++) {
        int rows = size_up_to(130), columns = size_up_to(140), depth = size_up_to(300);
        const char *a = any_byte(), *b = any_byte();
        assert_twins_agree(model_from(state,
                                      "a = %s[2,%d,%d]; b = %s[%d,%d]; za = %s[]; zb = %s[%d]; y = "
                                      "MatMulInteger(a, b%s); output y",
                                      a, rows, depth, b, depth, columns, a, b,
                                      round % 2 ? columns : 1, round % 5 ? ", za, zb" : ""));
        int groups = between(0, 3) ? 1 : 3, inputs = size_up_to(40),
            outputs = groups * size_up_to(70), pad = between(0, 3);
        assert_twins_agree(model_from(
            state,
            "x = %s[%d,%d,%d,%d]; w = %s[%d,%d,%d,%d]; zx = %s[]; zw = %s[%d]\n"
            "y = ConvInteger(x, w%s, group=%d, strides=[%d,1], pads=[%d,%d,0,%d]); output y",
            a, between(1, 2), groups * inputs, between(3, 9), between(3, 12), b, outputs, inputs,
            between(1, 3), between(1, 3), a, b, round % 2 ? outputs : 1,
            round % 5 ? ", zx, zw" : "", groups, between(1, 2), pad, pad, between(0, 1)));
    }
}

static void layers_from_bytes_to_bytes(void **state)
{
    for (int round = 0; round < ROUNDS / 2; round++) {
        int inputs = size_up_to(40), groups = round % 3 ? 1 : inputs,
            outputs = groups > 1 ? groups : size_up_to(70), scales = round % 4 ? outputs : 1;
        const char *a = any_byte(), *b = any_byte();
        assert_twins_agree(model_from(
            state,
            "x = %s[2,%d,%d,%d]; w = %s[%d,%d,3,3]; z = %s[]; zw = %s[%d]\n"
            "y = QLinearConv(x, f32(0.02), z, w, random(0, 0.02) f32[%d], zw, f32(0.1), z, "
            "random(-999, 999) i32[%d], group=%d, pads=[1,1,1,1])",
            a, inputs, size_up_to(9), size_up_to(20), b, outputs, inputs / groups, a, b, scales,
            scales, outputs, groups));
        assert_twins_agree(model_from(
            state,
            "x = %s[%d,%d]; w = %s[%d,%d]; z = %s[]; zw = %s[%d]\n"
            "y = QLinearMatMul(x, f32(0.02), z, w, random(0, 0.02) f32[%d], zw, f32(0.1), z)",
            a, size_up_to(20), inputs, b, inputs, outputs, a, b, scales, scales));
    }
}

static void layers_of_bytes_with_channels_last(void **state)
{
    for (int round = 0; round < ROUNDS / 2; round++) {
        int inputs = round % 4 == 1 ? between(1, 7) : between(12, 90),
            groups = round % 2 ? 1 : inputs, outputs = groups > 1 ? groups : size_up_to(70),
            scales = round % 3 ? outputs : 1;
        const char *a = any_byte(), *b = any_byte();
        assert_twins_agree(model_from(
            state,
            "x = %s[2,%d,%d,%d]; w = %s[%d,%d,3,3]; z = %s[]; zw = %s[%d]\n"
            "c = com.microsoft.QLinearConv(x, f32(0.02), z, w, random(0, 0.02) f32[%d], zw, "
            "f32(0.1), z, random(-999, 999) i32[%d], group=%d, pads=[1,2,1,1], strides=[1,%d], "
            "channels_last=1)\n"
            "m = com.microsoft.NhwcMaxPool(c, kernel_shape=[2,3], pads=[1,1,0,1])\n"
            "y = com.microsoft.QLinearAdd(c, f32(0.1), z, m, f32(0.05), %s[], f32(0.2), z)",
            a, size_up_to(9), size_up_to(20), inputs, b, outputs, inputs / groups, a, b, scales,
            scales, outputs, groups, between(1, 3), a));
    }
}

static void products_of_bytes_that_give_floats(void **state)
{
    for (int round = 0; round < ROUNDS / 2; round++) {
        int rows = size_up_to(40), columns = size_up_to(140), depth = size_up_to(300),
            scales = round % 3 ? columns : 1;
        const char *b = any_byte();
        assert_twins_agree(model_from(state,
                                      "a = input f32[2,%d,%d]; b = %s[%d,%d]; zb = %s[%d]\n"
                                      "y = com.microsoft.DynamicQuantizeMatMul(a, b, random(0, "
                                      "0.02) f32[%d], zb, random f32[%d])",
                                      rows, depth, b, depth, columns, b, scales, scales, columns));
    }
}

/* Pairs of these products do not fit in 16 bits, nor the sums in a float32. */
static void the_largest_bytes_are_summed_exactly(void **state)
{
    tn_model *model = model_from(state, "a = Expand(u8(255), i64[1,4099])\n"
                                        "b = Expand(i8(-128), i64[4099,1])\n"
                                        "y = MatMulInteger(a, b, u8(0), i8(127))");
    assert_int_equal(tn_tensor_integer(first_output(model, NULL), 0), -255 * 255 * 4099);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        model_test(a_convolution_of_codes_is_exact),
        model_test(products_of_bytes),
        model_test(layers_from_bytes_to_bytes),
        model_test(layers_of_bytes_with_channels_last),
        model_test(products_of_bytes_that_give_floats),
        model_test(the_largest_bytes_are_summed_exactly),
    };
    print_message("instruction set: %s\n", tn_simd()->name);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
