/* Convolutions and pools of floats. */
#include "twins.h"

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

/* Several bands of rows and blocks of channels, with an activation that comes after them. */
static void depthwise_convolutions_of_many_channels(void **state)
{
    for (int round = 0; round < ROUNDS / 6; round++) {
        int channels = between(130, 230), kernel = 3 + 2 * (round % 3);
        assert_twins_agree(model_from(
            state,
            "x = input f32[2,%d,%d,%d]\n"
            "y = tenon.FusedConv(x, random f32[%d,1,%d,%d], random f32[%d], group=%d, "
            "strides=[%d,1], auto_pad='SAME_UPPER', activation='HardSwish', channels_last=1)",
            between(15, 31), between(12, 21), channels, channels, kernel, kernel, channels,
            channels, between(1, 2)));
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
        model_test(convolutions_that_lie_mostly_in_the_padding),
        model_test(depthwise_in_one_and_three_dimensions),
        model_test(convolutions_in_one_and_three_dimensions),
        model_test(depthwise_convolutions),
        model_test(depthwise_convolutions_of_many_channels),
        model_test(transposed_convolutions),
        model_test(pools),
    };
    print_message("instruction set: %s\n", tn_simd()->name);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
