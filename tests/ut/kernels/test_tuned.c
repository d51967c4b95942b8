/* Holds each tuned kernel against its plain twin, on seeded random shapes. ctest runs this once
 * for each instruction set. */
#include <math.h>

#include "api/context.h"
#include "kernels/cpu/cpu.h"
#include "kernels/cpu/simd/simd.h"
#include "models.h"
#include "verify/compare.h"

enum { ROUNDS = 60 };

static int between(int low, int high)
{
    static uint64_t drawn;
    return low + (int)(tn_uniform(1, drawn++) * (high - low + 1));
}

/* Mostly small, and sometimes past a vector, a panel or a block. */
static int size_up_to(int high)
{
    return between(0, 2) ? between(1, 9) : between(1, high);
}

/* The second run reuses packed weights and plans. */
static void assert_twins_agree_within(tn_model *model, double relative)
{
    const tn_tensor *plain =
        first_output(model, &(tn_run_options){1, .kernel_label = TN_REFERENCE});
    tn_session *session = NULL;
    assert_ok(tn_session_create(model, &(tn_run_options){.threads = between(1, 3)}, &session));
    for (int run = 0; run < 2; run++) {
        assert_ok(tn_session_run(session));
        const tn_tensor *tuned = tn_session_output(session, 0);
        tn_difference d = tn_compare(plain, tuned, (tn_tolerance){true, true, relative, 1e-4});
        if (tn_differs(&d))
            fail_msg("%s", tn_difference_text(model->arena, plain, tuned, &d));
    }
    tn_model_free(model);
}

static void assert_twins_agree(tn_model *model)
{
    assert_twins_agree_within(model, 1e-5);
}

static void convolutions_with_channels_last(void **state)
{
    static const char *const activations[] = {"", ",'Relu'", ",'Relu6'", ",'Elu'", ",'LeakyRelu'"};
    for (int round = 0; round < ROUNDS; round++) {
        int groups = between(0, 3) ? 1 : 3, inputs = size_up_to(40),
            outputs = groups * size_up_to(70), dilation = between(1, 2);
        assert_twins_agree(model_from(
            state,
            "tensorflow; x = input f32[%d,%d,%d,%d]\n"
            "y = _FusedConv2D(x, random f32[%d,%d,%d,%d], random f32[%d], num_args=1, "
            "fused_ops=['BiasAdd'%s], strides=[1,%d,%d,1], dilations=[1,%d,%d,1], padding='%s')",
            between(1, 2), between(5, 14), between(5, 20), inputs * groups, between(1, 3),
            between(1, 3), inputs, outputs, outputs, activations[round % 5], between(1, 3),
            between(1, 2), dilation, dilation, between(0, 1) ? "SAME" : "VALID"));
    }
}

static void convolutions_with_channels_first(void **state)
{
    for (int round = 0; round < ROUNDS; round++) {
        int groups = between(0, 3) ? 1 : 2, inputs = size_up_to(90),
            outputs = groups * size_up_to(30), pad = between(0, 2);
        assert_twins_agree(
            model_from(state,
                       "x = input f32[%d,%d,%d,%d]\n"
                       "y = Conv(x, random f32[%d,%d,%d,%d], random f32[%d], group=%d, "
                       "strides=[%d,%d], pads=[%d,%d,%d,0], dilations=[%d,1])",
                       between(1, 2), inputs * groups, between(5, 12), between(3, 36), outputs,
                       inputs, between(1, 3), between(1, 3), outputs, groups, between(1, 2),
                       between(1, 3), pad, pad, between(0, 1), between(1, 2)));
    }
}

/* These are large enough for Winograd's transform. */
static void convolutions_of_three_by_three(void **state)
{
    for (int round = 0; round < ROUNDS / 4; round++) {
        int inputs = between(16, 70), outputs = between(16, 70);
        assert_twins_agree(model_from(state,
                                      "tensorflow; x = input f32[%d,%d,%d,%d]\n"
                                      "y = _FusedConv2D(x, random f32[3,3,%d,%d], random f32[%d], "
                                      "num_args=1, fused_ops=['BiasAdd','%s'], strides=[1,1,1,1], "
                                      "padding='%s')",
                                      between(1, 2), between(13, 20), between(13, 24), inputs,
                                      inputs, outputs, outputs, round % 2 ? "Relu6" : "Elu",
                                      between(0, 1) ? "SAME" : "VALID"));
        assert_twins_agree(model_from(
            state,
            "x = input f32[%d,%d,%d,%d]; w = %s f32[%d,%d,3,3]; y = Conv(x, w, pads=[%d,%d,%d,%d])",
            between(1, 2), inputs, between(13, 20), between(13, 24), round % 3 ? "random" : "input",
            outputs, inputs, between(0, 3), between(0, 1), between(0, 1), between(0, 2)));
    }
}

static void convolutions_in_the_larger_forms_of_winograd(void **state)
{
    static const int kernels[][2] = {{3, 3}, {5, 5}, {1, 3}, {3, 1}, {1, 7}, {7, 1}};
    for (int round = 0; round < 2 * TN_COUNT(kernels); round++) {
        const int *kernel = kernels[round / 2];
        int inputs = between(30, 40), outputs = between(40, 70);
        assert_twins_agree(model_from(
            state,
            "tensorflow; x = input f32[2,%d,%d,%d]\n"
            "y = _FusedConv2D(x, random(-0.3, 0.3) f32[%d,%d,%d,%d], random f32[%d], num_args=1, "
            "fused_ops=['BiasAdd','Elu'], strides=[1,1,1,1], padding='%s')",
            between(15, 18), between(15, 18), inputs, kernel[0], kernel[1], inputs, outputs,
            outputs, round % 2 ? "SAME" : "VALID"));
    }
    assert_twins_agree(
        model_from(state, "x = input f32[2,40,131]; y = Conv(x, random f32[70,40,3], pads=[2,0])"));
}

/* The residual's buffer becomes the result's, unless it is the input's too. */
static void convolutions_with_a_residual(void **state)
{
    for (int round = 0; round < ROUNDS / 2; round++) {
        int last = round % 3 > 0, channels = between(0, 1) ? between(30, 70) : between(1, 9),
            groups = round % 4 ? 1 : channels, size = 1 + 2 * between(0, 1), side = between(3, 14);
        assert_twins_agree(model_from(
            state,
            "given = input f32[2,%d,%d,%d]; x = Neg(given); z = Sin(given)\n"
            "y = tenon.FusedConv(x, random(-0.3, 0.3) f32[%d,%d,%d,%d], random f32[%d], %s, "
            "group=%d, auto_pad='SAME_UPPER', activation='%s', channels_last=%d); output y",
            last ? side : channels, side, last ? channels : side, channels, channels / groups, size,
            size, channels, round % 5 ? "z" : "x", groups, round % 2 ? "Relu" : "HardSwish", last));
    }
}

/* Its patch has pixels whose windows do not hold it. */
static void a_huge_pixel_does_not_drown_its_neighbours(void **state)
{
    tn_model *model = model_from(
        state, "x = Expand(f32(1), i64[1,32,24,24]); w = Expand(f32(1), i64[32,32,3,3])\n"
               "spike = Pad(f32[1,1,1,1]{1e9}, i64[0,0,3,3,0,31,20,20])\n"
               "z = Add(x, spike); y = Conv(z, w); output y");
    const float *y = tn_tensor_data(first_output(model, NULL));
    assert_float_equal(y[0], 32 * 9, 1e-3F);
}

static void an_infinite_pixel_stays_infinite_in_a_large_convolution(void **state)
{
    assert_twins_agree(model_from(state, "x = input f32[1,16,12,12]\n"
                                         "spike = Pad(f32[1,1,1,1]{inf}, i64[0,3,5,6,0,12,6,5])\n"
                                         "z = Add(x, spike)\n"
                                         "y = Conv(z, random f32[16,16,3,3], pads=[1,1,1,1])"));
}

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

static void convolutions_that_lie_mostly_in_the_padding(void **state)
{
    for (int round = 0; round < ROUNDS / 6; round++) {
        int groups = between(1, 2), inputs = round ? between(32, 80) : 400, rate = between(4, 9);
        assert_twins_agree(model_from(state,
                                      "x = input f32[2,%d,%d,%d]\n"
                                      "y = Conv(x, random f32[%d,%d,3,3], group=%d, "
                                      "dilations=[%d,%d], auto_pad='SAME_UPPER')",
                                      groups * inputs, between(1, 8), between(1, 12),
                                      groups * between(32, 80), inputs, groups, rate, rate));
    }
}

static void depthwise_in_one_and_three_dimensions(void **state)
{
    assert_twins_agree(model_from(state, "x = input f32[2,5,70]; y = Conv(x, random f32[5,1,4], "
                                         "group=5, strides=[3], dilations=[2], pads=[3,1])"));
    assert_twins_agree(model_from(state, "x = input f32[1,3,5,6,21]; y = Conv(x, random "
                                         "f32[3,1,2,3,2], group=3, strides=[2,1,2], "
                                         "dilations=[1,2,3], pads=[1,0,2,0,2,1])"));
    assert_twins_agree(model_from(state, "x = input f32[1,3,5,6,7]; y = MaxPool(x, kernel_shape="
                                         "[2,3,2], strides=[3,2,9], pads=[1,1,1,1,0,0])"));
}

static void convolutions_in_one_and_three_dimensions(void **state)
{
    assert_twins_agree(model_from(
        state, "x = input f32[2,5,70]; y = Conv(x, random f32[7,5,4], strides=[2], pads=[3,1])"));
    assert_twins_agree(model_from(
        state,
        "x = input f32[1,3,5,6,7]; y = Conv(x, random f32[4,3,2,3,2], auto_pad='SAME_LOWER')"));
}

static void depthwise_convolutions(void **state)
{
    for (int round = 0; round < ROUNDS; round++) {
        int channels = size_up_to(140), kernel = between(1, 7), stride = between(1, 3);
        assert_twins_agree(model_from(state,
                                      "tensorflow; x = input f32[2,%d,%d,%d]\n"
                                      "y = DepthwiseConv2dNative(x, random f32[%d,%d,%d,%d], "
                                      "strides=[1,%d,%d,1], padding='SAME')",
                                      between(1, 9), between(1, 20), channels, kernel, kernel,
                                      channels, round % 6 ? 1 : 2, stride, stride));
        channels = between(1, 6);
        assert_twins_agree(model_from(state,
                                      "x = input f32[2,%d,%d,%d]\n"
                                      "y = Conv(x, random f32[%d,1,%d,%d], random f32[%d], "
                                      "group=%d, strides=[%d,%d], auto_pad='SAME_UPPER')",
                                      channels, between(1, 9), between(1, 70), channels, kernel,
                                      kernel, channels, channels, stride, stride));
    }
}

static void transposed_convolutions(void **state)
{
    for (int round = 0; round < ROUNDS / 2; round++) {
        int groups = between(1, 2), inputs = groups * size_up_to(20), outputs = size_up_to(20),
            stride = between(1, 3);
        assert_twins_agree(model_from(state,
                                      "x = input f32[2,%d,%d,%d]\n"
                                      "y = ConvTranspose(x, random f32[%d,%d,3,%d], random "
                                      "f32[%d], group=%d, strides=[%d,2], pads=[1,0,0,0])",
                                      inputs, between(1, 6), between(1, 9), inputs, outputs,
                                      between(1, 4), outputs * groups, groups, stride));
        assert_twins_agree(model_from(state,
                                      "tensorflow; x = input f32[2,4,5,%d]\n"
                                      "y = Conv2DBackpropInput(i32[2,%d,%d,%d], random "
                                      "f32[3,2,%d,%d], x, strides=[1,%d,%d,1], padding='SAME')",
                                      inputs, 4 * stride, 5 * stride, outputs, outputs, inputs,
                                      stride, stride));
    }
    assert_twins_agree(model_from(state, "tensorflow; x = input f32[2,9,1,5]\n"
                                         "y = Conv2DBackpropInput(i32[2,18,1,7], random "
                                         "f32[3,1,7,5], x, strides=[1,2,1,1], padding='SAME')"));
    assert_twins_agree(model_from(state, "tensorflow; x = input f32[1,2,53,5]\n"
                                         "y = Conv2DBackpropInput(i32[1,6,109,70], random "
                                         "f32[3,4,70,5], x, strides=[1,2,2,1], padding='VALID')"));
}

static void pools(void **state)
{
    assert_twins_agree(model_from(state, "tensorflow; x = input f32[2,21,1,19]; y = AvgPool(x, "
                                         "ksize=[1,3,1,1], strides=[1,1,1,1], padding='SAME')"));
    for (int round = 0; round < ROUNDS; round++) {
        assert_twins_agree(model_from(
            state,
            "tensorflow; x = input f32[2,%d,%d,%d]\n"
            "y = %s(x, ksize=[1,%d,%d,1], strides=[1,%d,%d,1], padding='SAME')",
            between(1, 9), between(1, 9), size_up_to(80), round % 2 ? "MaxPool" : "AvgPool",
            between(1, 3), between(1, 4), between(1, 2), between(1, 3)));
        assert_twins_agree(model_from(
            state,
            "x = input f32[2,3,%d,%d]\n"
            "y = %s kernel_shape=[3,%d], strides=[%d,%d], pads=[1,1,%d,0], ceil_mode=%d)",
            between(3, 9), between(3, 70),
            round % 3 == 0   ? "MaxPool(x,"
            : round % 3 == 1 ? "AveragePool(x,"
                             : "AveragePool(x, count_include_pad=1,",
            between(2, 3), between(1, 2), between(1, 3), between(0, 1), between(0, 1)));
    }
}

static void matrix_products(void **state)
{
    static const char *const dtypes[] = {"f32", "f32", "f32", "f64"};
    for (int round = 0; round < 2 * ROUNDS; round++) {
        int rows = size_up_to(130), columns = size_up_to(130), depth = size_up_to(500),
            ta = between(0, 1), tb = between(0, 1);
        const char *dtype = dtypes[round % 4], *source = between(0, 1) ? "random" : "input";
        assert_twins_agree(model_from(
            state,
            "a = input %s[%d,%d]; b = %s %s[%d,%d]\n"
            "y = Gemm(a, b, random %s[%d], transA=%d, transB=%d, alpha=%s)",
            dtype, ta ? depth : rows, ta ? rows : depth, source, dtype, tb ? columns : depth,
            tb ? depth : columns, dtype, columns, ta, tb, round % 5 ? "1" : "0.5"));
        assert_twins_agree(
            model_from(state, "a = input %s[2,%d,%d,7]; b = %s %s[%d,7,%d]; y = MatMul(a, b)",
                       dtype, round % 2 ? 1 : 3, rows, source, dtype, round % 3 ? 3 : 1, columns));
    }
}

/* As few as in decoding, or enough for tiles. */
static int any_rows(void)
{
    return between(0, 1) ? between(1, 3) : between(4, 20);
}

static void products_with_weights_as_they_lie(void **state)
{
    static const char *const dtypes[] = {"f32", "f16", "bf16"};
    static const double last_bits[] = {1e-5, 0x1p-10, 0x1p-7};
    for (int round = 0; round < ROUNDS; round++) {
        int sizes[] = {between(30, 70), round < 3 ? 2300 : between(30, 420)}, turns = between(0, 1),
            tb = between(0, 1), depth = sizes[round % 2], columns = sizes[!(round % 2)];
        const char *dtype = dtypes[round % 3];
        assert_twins_agree_within(
            model_from(state,
                       "a = input %s[%d,%d]; w = random %s[%d,%d]; t = Transpose(w)\n"
                       "y = Gemm(a, %s, random %s[%d], transB=%d); output y",
                       dtype, any_rows(), depth, dtype, tb ^ turns ? columns : depth,
                       tb ^ turns ? depth : columns, turns ? "t" : "w", dtype, columns, tb),
            last_bits[round % 3]);
    }
    for (int tb = 0; tb < 2; tb++)
        assert_twins_agree_within(
            model_from(state,
                       "onnx 29; x = input f16[9,%d]; w = random f16[3,40,70]\n"
                       "y = GroupedMatMul(x, w, i64[9,1]{0,2,2,2,1,2,2,1,2}, transB=%d)",
                       tb ? 70 : 40, tb),
            last_bits[1]);
}

/* From the second run on, the first two are read from a copy in 16 bits. */
static void weights_that_came_from_16_bits_give_the_same_bits_in_every_run(void **state)
{
    static const char *const origins[] = {"bf16", "f16", "f32"};
    for (int round = 0; round < 2 * TN_COUNT(origins); round++) {
        int tb = round % 2;
        tn_model *model = model_from(state,
                                     "a = input f32[%d,401]; w = Cast(random %s[401,401], to=1)\n"
                                     "y = Gemm(a, w, transB=%d); output y",
                                     1 + tb, origins[round / 2], tb);
        assert_ok(tn_optimise(model,
                              &(tn_optimise_options){.passes = "constant-fold",
                                                     .has_max_growth = true,
                                                     .max_growth = 1 << 20},
                              NULL));
        const tn_tensor *first = first_output(model, NULL);
        tn_session *session = NULL;
        assert_ok(tn_session_create(model, NULL, &session));
        size_t used = 0;
        for (int run = 0; run < 3; run++) {
            assert_ok(tn_session_run(session));
            assert_true(tn_tensor_identical(first, tn_session_output(session, 0)));
            used = run ? used : tn_arena_used(model->arena);
        }
        assert_int_equal(tn_arena_used(model->arena) - used >= (size_t)2 * 401 * 401, round < 4);
        tn_model_free(model);
    }
}

/* The dequantised tensor is an output too, for whatever reads it as any other tensor. */
static void products_with_dequantised_weights(void **state)
{
    static const char *const codes[] = {"random(0, 255) u8", "random(-128, 127) i8",
                                        "random(0, 15) u4", "random(-8, 7) i4"};
    for (int round = 0; round < 2 * ROUNDS; round++) {
        int sizes[] = {between(33, 100), between(33, 100)}, axis = between(0, 1),
            tb = between(0, 1), block = (int[]){0, 0, 7, 16, 32}[round % 5],
            shared[] = {sizes[0], sizes[1]};
        char shape[32] = "";
        shared[axis] = (int)tn_ceil_div(sizes[axis], tn_max(block, 1));
        if (block)
            snprintf(shape, sizeof shape, "%d,%d", shared[0], shared[1]);
        else if (round % 5)
            snprintf(shape, sizeof shape, "%d", shared[axis]);
        assert_twins_agree(model_from(
            state,
            "a = input f32[%d,%d]; q = %s[%d,%d]; s = random(0, 0.02) f32[%s]; z = %s[%s]\n"
            "w = DequantizeLinear(q, s%s, axis=%d, block_size=%d)\n"
            "y = Gemm(a, w, transB=%d); output %s",
            any_rows(), sizes[tb], codes[round % 4], sizes[0], sizes[1], shape, codes[round % 4],
            shape, between(0, 2) ? ", z" : "", axis, block, tb, round % 3 ? "y" : "w, y"));
    }
    for (int size = 1; size <= 3; size++)
        assert_twins_agree(
            model_from(state,
                       "x = input f32[1,35,12,12]; q = random(-128, 127) i8[33,35,%d,%d]\n"
                       "w = DequantizeLinear(q, random(0, 0.01) f32[33], random(-9, 9) i8[33], "
                       "axis=0); y = Conv(x, w)",
                       size, size));
}

static void products_with_packed_weights(void **state)
{
    for (int round = 0; round < ROUNDS; round++) {
        int bits = 2 << round % 3, block = 16 << between(0, 2),
            depth = round % 2 ? between(1, 450) : 8 * between(1, 120), columns = size_up_to(100),
            blocks = (int)tn_ceil_div(depth, block);
        assert_twins_agree(model_from(
            state,
            "a = input f32[%d,%d]; q = random(0, 255) u8[%d,%d,%d]; s = random(0, 0.1) f32[%d,%d]\n"
            "packed = random(0, 255) u8[%d,%d]; floats = random(0, 3) f32[%d,%d]\n"
            "y = com.microsoft.MatMulNBits(a, q, s%s, K=%d, N=%d, bits=%d, block_size=%d); output "
            "y",
            any_rows(), depth, columns, blocks, block * bits / 8, columns, blocks, columns,
            (int)tn_ceil_div((int64_t)blocks * bits, 8), columns, blocks,
            (const char *[]){"", ", packed", ", floats"}[between(0, 2)], depth, columns, bits,
            block));
    }
}

static void products_with_factors_and_any_addend(void **state)
{
    static const char *const addends[] = {"7,19", "7,1", "1,19", "1"};
    for (int i = 0; i < TN_COUNT(addends); i++)
        assert_twins_agree(model_from(state,
                                      "a = input f32[7,5]; y = Gemm(a, random f32[5,19], "
                                      "random f32[%s], alpha=-0.5, beta=%d.0)",
                                      addends[i], 3 - i));
}

static void large_products_of_fed_matrices(void **state)
{
    assert_twins_agree(
        model_from(state, "a = input f32[2,33,1024]; b = input f32[1024,257]; y = MatMul(a, b)"));
    assert_twins_agree(model_from(
        state,
        "a = input f32[1030,40]; b = input f32[256,1030]; y = Gemm(a, b, transA=1, transB=1)"));
}

static void attention_with_masks_caches_and_groups(void **state)
{
    for (int round = 0; round < ROUNDS / 2; round++) {
        int key_heads = between(1, 2), heads = key_heads * between(1, 3), queries = size_up_to(120),
            keys = size_up_to(150), past = size_up_to(40), size = size_up_to(70),
            value_size = size_up_to(70), caches = round % 2, causal = between(0, 1);
        assert_twins_agree(model_from(
            state,
            "onnx 23; q = input f32[2,%d,%d]; k = input f32[2,%d,%d]; v = input f32[2,%d,%d]\n"
            "mask = input %s[%d,1,%d,%d]; pk = input f32[2,%d,%d,%d]; pv = input f32[2,%d,%d,%d]\n"
            "y%s = Attention(q, k, v, %s%s, q_num_heads=%d, kv_num_heads=%d, is_causal=%d, "
            "softcap=%d.0); output y",
            queries, heads * size, keys, key_heads * size, keys, key_heads * value_size,
            round % 3 ? "f32" : "bool", between(1, 2), between(0, 1) ? queries : 1,
            keys + caches * past, key_heads, past, size, key_heads, past, value_size,
            caches ? ", k2, v2" : "", round % 5 ? "mask" : "_", caches ? ", pk, pv" : "", heads,
            key_heads, causal, round % 7 == 0));
    }
}

/* Small steps stay on one thread, with the directions side by side. Large ones are shared. */
static void recurrent_layers(void **state)
{
    static const char *const ops[] = {[1] = "RNN", [3] = "GRU", [4] = "LSTM"};
    for (int round = 0; round < ROUNDS / 2; round++) {
        int gates = (int[]){1, 3, 4}[round % 3], directions = between(1, 2), steps = between(1, 9),
            batch = between(1, 8), inputs = size_up_to(40),
            hidden = round < 6 ? 150 : between(1, 70);
        assert_twins_agree(model_from(
            state,
            "x = input f32[%d,%d,%d]; w = random(-0.3, 0.3) f32[%d,%d,%d]; r = random(-0.1, 0.1) "
            "f32[%d,%d,%d]\n"
            "computed = Neg(r)\n"
            "y = %s(x, w, %s, random f32[%d,%d], random(0, %d) i32[%d], direction='%s'); output y",
            steps, batch, inputs, directions, gates * hidden, inputs, directions, gates * hidden,
            hidden, ops[gates], between(0, 1) ? "r" : "computed", directions, 2 * gates * hidden,
            steps, batch, directions == 2 ? "bidirectional" : "reverse"));
    }
}

static void transpositions_put_each_element_in_its_place(void **state)
{
    for (int round = 0; round < ROUNDS; round++) {
        int rows = size_up_to(150), middle = between(1, 3), columns = round ? size_up_to(70) : 4200;
        tn_model *model = model_from(
            state,
            "r = Range(i32(0), i32(%d), i32(1)); x = Reshape(r, i64[%d,%d,%d]); y = Transpose(x)",
            rows * middle * columns, rows, middle, columns);
        const int32_t *y = tn_tensor_data(first_output(model, NULL));
        for (int i = 0; i < rows * middle * columns; i++)
            assert_int_equal(y[i],
                             (i % rows * middle + i / rows % middle) * columns + i / rows / middle);
    }
}

static void elementwise_kinds_and_reductions(void **state)
{
    static const char *const nodes[] = {
        "Add(x, row)",
        "Sub(column, x)",
        "Mul(column, row)",
        "Div(x, f32(3))",
        "Max(x, row, column)",
        "Min(x, row)",
        "Pow(x, f32(2))",
        "Pow(x, f32(3))",
        "ReduceMean(x, axes=[1])",
        "ReduceMean(x, axes=[2])",
        "ReduceSum(x, i64[0,1])",
        "ReduceMean(x, axes=[0,2])",
        "ReduceMax(x, axes=[0,2])",
        "ReduceL1(x, axes=[1])",
        "ReduceL2(x, axes=[2])",
        "ReduceSumSquare(x)",
        "Less(x, row)",
        "GreaterOrEqual(column, x)",
        "LessOrEqual(x, column)",
        "Equal(x, x)",
        "Greater(x, f32(nan))",
        "And(mask, flags)",
        "Or(flags, mask)",
        "Xor(mask, flags)",
        "Not(mask)",
        "Softmax(x)",
        "BatchNormalization(x, v, v, v, v)",
    };
    assert_twins_agree(model_from(state, "x = input f32[41,50,3]; y = Sub(x, f32[1,2,3])"));
    for (int round = 0; round < 4 * TN_COUNT(nodes); round++) {
        int height = size_up_to(300), width = size_up_to(100);
        assert_twins_agree(
            model_from(state,
                       "x = input f32[2,%d,%d]; row = input f32[%d]; column = input f32[%d,1]\n"
                       "mask = input bool[%d,%d]; flags = input bool[%d]\n"
                       "v = random(0.5, 2) f32[%d]; y = %s; output y",
                       height, width, width, height, height, width, round % 2 ? width : 1, height,
                       nodes[round % TN_COUNT(nodes)]));
    }
}

static void selections_take_each_element_from_its_side(void **state)
{
    static const char *const sides[][2] = {
        {"r", "n"}, {"r", "i32(-1)"}, {"i32(7)", "n"}, {"i32(7)", "i32(-1)"}};
    for (int k = 0; k < TN_COUNT(sides); k++) {
        tn_model *model = model_from(state,
                                     "r = Range(i32(0), i32(99), i32(1)); n = Neg(r)\n"
                                     "m = Mod(r, i32(3)); c = Cast(m, to=9)\n"
                                     "y = Where(c, %s, %s); output y",
                                     sides[k][0], sides[k][1]);
        const int32_t *y = tn_tensor_data(first_output(model, NULL));
        for (int i = 0; i < 99; i++)
            assert_int_equal(y[i], i % 3 ? (k < 2 ? i : 7) : k % 2 ? -1 : -i);
    }
}

static void the_logarithm_of_a_subnormal_number_is_finite(void **state)
{
    float y;
    tn_simd()->unary[TN_LOG](&y, &(float){0x1p-140F}, 1, &(tn_unary_params){0});
    assert_float_equal(y, -140 * (float)M_LN2, 1e-5F);
}

/* There the result is all in the bits that a careless reduction loses. */
static void sines_are_accurate_near_their_zeros(void **state)
{
    enum { COUNT = 1001 };
    float x[COUNT], sines[COUNT], cosines[COUNT];
    for (int i = 0; i < COUNT; i++)
        x[i] = (float)(M_PI_2 * (i % 3 ? i * i : -i));
    tn_simd()->unary[TN_SIN](sines, x, COUNT, &(tn_unary_params){0});
    tn_simd()->unary[TN_COS](cosines, x, COUNT, &(tn_unary_params){0});
    for (int i = 0; i < COUNT; i++) {
        double exact = x[i];
        assert_true(fabs(sines[i] - sin(exact)) <= 3e-7 * fabs(sin(exact)));
        assert_true(fabs(cosines[i] - cos(exact)) <= 3e-7 * fabs(cos(exact)));
    }
}

/* The plain functions are libm's, in double. */
static void vector_functions_are_accurate_over_their_whole_range(void **state)
{
    enum { COUNT = 4003 };
    static float x[COUNT] = {NAN, INFINITY, -INFINITY, 0,    3e38F,          -3e38F, 88.7F,
                             89,  0.5F,     -1.5F,     2.5F, 0x1.fffffep22F, 1},
                 y[COUNT];
    for (int i = 13; i < COUNT; i++)
        x[i] = (float)((i % 2 ? 1 : -1) * exp(-12 + 17.0 * i / COUNT));

    int checked = 0;
    for (tn_kind kind = 0; kind < TN_KIND_COUNT; kind++) {
        tn_unary_params function = {kind, 0.25F, 0.5F};
        if (!tn_simd()->unary[kind])
            continue;
        tn_simd()->unary[kind](y, x, COUNT, &function);
        checked++;
        for (int i = 0; i < COUNT; i++) {
            float wanted = (float)tn_apply_unary(&function, x[i]);
            if (!(y[i] == wanted || (isnan(wanted) && isnan(y[i])) ||
                  fabsf(y[i] - wanted) <= 1e-7F + 2e-6F * fabsf(wanted)))
                fail_msg("kind %u of %g is %g, not %g", kind, x[i], y[i], wanted);
        }
    }
    assert_true(checked > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        model_test(convolutions_with_channels_last),
        model_test(convolutions_with_channels_first),
        model_test(convolutions_of_three_by_three),
        model_test(convolutions_in_the_larger_forms_of_winograd),
        model_test(convolutions_with_a_residual),
        model_test(a_huge_pixel_does_not_drown_its_neighbours),
        model_test(an_infinite_pixel_stays_infinite_in_a_large_convolution),
        model_test(a_convolution_of_codes_is_exact),
        model_test(products_of_bytes),
        model_test(layers_from_bytes_to_bytes),
        model_test(layers_of_bytes_with_channels_last),
        model_test(products_of_bytes_that_give_floats),
        model_test(the_largest_bytes_are_summed_exactly),
        model_test(convolutions_that_lie_mostly_in_the_padding),
        model_test(depthwise_in_one_and_three_dimensions),
        model_test(convolutions_in_one_and_three_dimensions),
        model_test(depthwise_convolutions),
        model_test(transposed_convolutions),
        model_test(pools),
        model_test(matrix_products),
        model_test(products_with_weights_as_they_lie),
        model_test(weights_that_came_from_16_bits_give_the_same_bits_in_every_run),
        model_test(products_with_dequantised_weights),
        model_test(products_with_packed_weights),
        model_test(products_with_factors_and_any_addend),
        model_test(large_products_of_fed_matrices),
        model_test(attention_with_masks_caches_and_groups),
        model_test(recurrent_layers),
        model_test(transpositions_put_each_element_in_its_place),
        model_test(elementwise_kinds_and_reductions),
        model_test(selections_take_each_element_from_its_side),
        cmocka_unit_test(the_logarithm_of_a_subnormal_number_is_finite),
        cmocka_unit_test(sines_are_accurate_near_their_zeros),
        cmocka_unit_test(vector_functions_are_accurate_over_their_whole_range),
    };
    print_message("instruction set: %s\n", tn_simd()->name);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
