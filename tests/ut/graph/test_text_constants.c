/* The text form: constants. */
#include "unit_arena.h"

static const tn_tensor *constant(const char *text)
{
    return tn_value_constant(unit_value(unit_model(tn_format(unit_arena, "c = %s", text)), "c"));
}

static void constants_are_written_in_their_shortest_form(void **state)
{
    static const char *const cases[][2] = {
        {"f32(0.1)"},
        {"f32[nan,inf,-inf,-0,1e-45,3.4028235e+38,bits(0xffc00001)]",
         "f32[nan,inf,-inf,-0,1.4013e-45,3.4028235e+38,bits(0xffc00001)]"},
        {"f64[0.30000000000000004,nan]"},
        {"f16[0.1,65504,bits(0x7c01)]", "f16[0.1,65500,bits(0x7c01)]"},
        {"u64[18446744073709551615]"},
        {"bool[1,false]", "bool[true,false]"},
        {"c64[(1,-2)]"},
        {"string[\"\",\"a\\000\\377\"]"},
        {"i8[]"},
        {"i8[[],[]]", "i8[2,0]{}"},
        {"i32[2,2]{1,2,3,4}", "i32[[1,2],[3,4]]"},
        {"i32[[[1]],[[2]]]", "i32[2,1,1]{1,2}"},
        {"i32[3]{7}", "i32[7,7,7]"},
        {"f32[100000,100000]{0.5}"},
        {"i4[-8,7]"},
        {"f8e5m2[0.09375,-inf,nan,bits(0x7d)]"},
        {"f32[100000,100000]{7:0.5,3:-1}", "f32[100000,100000]{3:-1,7:0.5}"},
        {"string[2]{:}"},
        {"i64[1,2,2,2,2,2,2,2,2,2]", "i64[10]{1,2,...}"},
    };
    for (int i = 0; i < TN_COUNT(cases); i++) {
        const char *format = "c = const %s\noutput c\n";
        assert_string_equal(unit_text(unit_model(tn_format(unit_arena, format, cases[i][0]))),
                            tn_format(unit_arena, format, cases[i][cases[i][1] != NULL]));
    }
}

static void any_bits_come_back(void **state)
{
    for (tn_dtype dtype = TN_INT8; dtype <= TN_COMPLEX128; dtype++) {
        tn_tensor *tensor = tn_tensor_new(unit_arena, dtype, TN_SHAPE_OF(4000));
        for (int64_t i = 0; i < tn_tensor_bytes(tensor); i++)
            ((uint8_t *)tensor->data)[i] = (uint8_t)tn_mix((uint64_t)i);
        tn_model *model = unit_model("");
        tn_value *value;
        assert_ok(tn_graph_add_constant(model->graph, "c", tensor, &value));
        value = unit_value(unit_model(unit_text(model)), "c");
        assert_true(tn_tensor_identical(tn_value_constant(value), tensor));
    }
}

static void random_constants_follow_from_their_name_or_seed(void **state)
{
    tn_model *model = unit_model("c = random f32[9]; d = random f32[9]");
    assert_true(
        tn_tensor_identical(tn_value_constant(unit_value(model, "c")), constant("random f32[9]")));
    assert_false(
        tn_tensor_identical(tn_value_constant(unit_value(model, "d")), constant("random f32[9]")));
    /* 0xe60c2c52 is the FNV-1a hash of "c". */
    assert_true(
        tn_tensor_identical(constant("random(seed=0xe60c2c52) i8[9]"), constant("random i8[9]")));
    /* SplitMix64 of 0 is 0xe220a8397b1dcdaf, and of that 0xa706dd2f4d197e6f. */
    assert_true(tn_tensor_real(constant("random(0, 1, seed=0) f64[1]"), 0) ==
                (double)(0xa706dd2f4d197e6fU >> 11) * 0x1p-53);
}

static void random_constants_stay_in_range_and_stay_short(void **state)
{
    const tn_tensor *variance = constant("random(0.5, 2) f32[500]");
    const tn_tensor *index = constant("random(-1, 2) i32[500]");
    int seen[3] = {0};
    for (int i = 0; i < 500; i++) {
        assert_true(tn_tensor_real(variance, i) >= 0.5 && tn_tensor_real(variance, i) <= 2);
        assert_in_range(tn_tensor_integer(index, i) + 1, 0, 2);
        seen[tn_tensor_integer(index, i) + 1] = 1;
    }
    assert_int_equal(seen[0] + seen[1] + seen[2], 3);
    const char *lines = "y = Add(random(0.5, 2, seed=3) f32[99], random f32[99])\noutput y\n";
    assert_string_equal(unit_text(unit_model(lines)), lines);
}

static void bad_constants_are_refused(void **state)
{
    static const char *const cases[][2] = {
        {"const i8[128]", "out of range for int8, at '128]'"},
        {"const u32[-1]", "out of range for uint32"},
        {"const i32[1.5]", "expected an integer"},
        {"const f32[[1,2],[3]]", "this row has 1 items, and the first 2"},
        {"const f32[2,2]{1,2,3}", "room for 4 elements, not 3"},
        {"const f32[2]{1,2,3}", "room for 2 elements, not 3"},
        {"const f32[99]{...}", "the elements were left out"},
        {"const f32[9999999,9999999]{0}", "larger than the limit"},
        {"const resource[]", "expected a constant"},
        {"random f32[n]", "must be numbers"},
        {"random string[1]", "only floats, integers and bools"},
        {"random(2, 1) f32[1]", "the lower one first"},
        {"random f32[99999,99999]", "at most 268435456 elements"},
    };
    tn_model *model;
    for (int i = 0; i < TN_COUNT(cases); i++)
        assert_fails(unit_read(tn_format(unit_arena, "c = %s", cases[i][0]), &model), TN_INVALID,
                     cases[i][1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        arena_test(constants_are_written_in_their_shortest_form),
        arena_test(any_bits_come_back),
        arena_test(random_constants_follow_from_their_name_or_seed),
        arena_test(random_constants_stay_in_range_and_stay_short),
        arena_test(bad_constants_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
