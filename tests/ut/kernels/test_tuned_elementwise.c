/* Transpositions, elementwise kinds and reductions. */
#include "twins.h"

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
