/* Kernels that work in chunks or tiles, on tensors of many, against their formulas. */
#include <math.h>

#include "graph/tensor.h"
#include "models.h"
#include "verify/compare.h"

static const int32_t *integers_of(tn_model *model)
{
    const tn_tensor *y = first_output(model, &(tn_run_options){.threads = 2});
    assert_int_equal(y->dtype, TN_INT32);
    return tn_tensor_data(y);
}

static void elements_of_each_size_are_transposed(void **state)
{
    static const int dtypes[] = {3, 5, 6, 7}; /* ONNX's int8, int16, int32 and int64. */
    static const int shapes[][2] = {{17, 16}, {33, 71}, {530, 19}, {1031, 1027}};
    for (int d = 0; d < TN_COUNT(dtypes); d++) {
        for (int s = 0; s < TN_COUNT(shapes); s++) {
            int rows = shapes[s][0], columns = shapes[s][1], wrong = 0;
            const int32_t *y = integers_of(model_from(
                state,
                "r = Range(i32(0), i32(%d), i32(1)); m = Mod(r, i32(113)); c = Cast(m, to=%d)\n"
                "x = Reshape(c, i64[%d,%d]); t = Transpose(x); y = Cast(t, to=6)",
                rows * columns, dtypes[d], rows, columns));
            for (int i = 0; i < rows * columns; i++)
                wrong += y[i] != (i % rows * columns + i / rows) % 113;
            assert_int_equal(wrong, 0);
        }
    }
}

/* The data is i % 101 and the scales are 1 + k % 3, with k % 5 for zero points. */
static void each_element_meets_its_own_scale_and_zero_point(void **state)
{
    enum { COUNT = 5 * 37 * 41 };
    static const int dims[] = {5, 37, 41}, strides[] = {37 * 41, 41, 1};
    for (int form = 0; form < 2 * 3 * 3; form++) {
        int decodes = form % 2, axis = form / 2 % 3, block = (int[]){0, 1, 4}[form / 6];
        int own[] = {5, 37, 41};
        own[axis] = (int)tn_ceil_div(dims[axis], tn_max(block, 1));
        char shape[40];
        snprintf(shape, sizeof shape, block ? "%d,%d,%d" : "-1", own[0], own[1], own[2]);
        const int32_t *y = integers_of(
            model_from(state,
                       "onnx 21; i = Range(i32(0), i32(%d), i32(1)); m = Mod(i, i32(101))\n"
                       "c = Cast(m, to=%d); x = Reshape(c, i64[5,37,41])\n"
                       "r = Range(i32(0), i32(%d), i32(1)); k = Reshape(r, i64[%s])\n"
                       "a = Mod(k, i32(3)); b = Add(a, i32(1)); s = Cast(b, to=1)\n"
                       "f = Mod(k, i32(5)); z = Cast(f, to=2)\n"
                       "q = %s(x, s, z, axis=%d, block_size=%d); y = Cast(q, to=6)",
                       COUNT, decodes ? 2 : 1, block ? own[0] * own[1] * own[2] : own[axis], shape,
                       decodes ? "DequantizeLinear" : "QuantizeLinear", axis, block));
        for (int i = 0; i < COUNT; i++) {
            int k = 0;
            for (int a = 0; a < 3; a++)
                if (block || a == axis)
                    k = k * own[a] + i / strides[a] % dims[a] / (a == axis && block ? block : 1);
            int x = i % 101, scale = 1 + k % 3, zero = k % 5;
            assert_int_equal(y[i],
                             decodes ? (x - zero) * scale : (int)lrint((double)x / scale) + zero);
        }
    }
}

static void sums_of_words_broadcast_and_wrap(void **state)
{
    const int32_t *y = integers_of(model_from(
        state,
        "r = Range(i32(0), i32(300), i32(1)); x = Reshape(r, i64[3,100])\n"
        "b = const i32[3,1]{-1, 0, 2147483647}; s = Add(x, b); t = Add(b, s); y = Add(t, x)"));
    for (uint32_t i = 0; i < 300; i++)
        assert_int_equal((uint32_t)y[i], 2 * i - (i / 100 == 1 ? 0 : 2));
}

/* Several groups to a tile, and several tiles to a group. */
static void attention_in_tiles_is_a_softmax_between_two_products(void **state)
{
    static const int sizes[][3] = {{5, 150, 900}, {1, 350, 1100}}; /* Key heads, queries, keys. */
    for (int i = 0; i < TN_COUNT(sizes); i++) {
        int heads = sizes[i][0], queries = sizes[i][1], keys = sizes[i][2];
        char spelled_out[400];
        snprintf(spelled_out, sizeof spelled_out,
                 "g = Reshape(q, i64[0,-1,2,%d,4]); h = Unsqueeze(k, i64[2])\n"
                 "t = Transpose(h, perm=[0,1,2,4,3]); s = MatMul(g, t); a = Add(s, m)\n"
                 "w = Softmax(a); u = Unsqueeze(v, i64[2]); p = MatMul(w, u)\n"
                 "y = Reshape(p, i64[1,-1,%d,3])",
                 queries, queries);
        const tn_tensor *y[2];
        for (int k = 0; k < 2; k++)
            y[k] =
                first_output(model_from(state,
                                        "onnx 23; q = const random(seed=1) f32[1,%d,%d,4]; m = "
                                        "const random(seed=2) f32[%d,%d]\n"
                                        "k = const random(seed=3) f32[1,%d,%d,4]; v = const "
                                        "random(seed=4) f32[1,%d,%d,3]\n%s",
                                        2 * heads, queries, queries, keys, heads, keys, heads, keys,
                                        k ? spelled_out : "y = Attention(q, k, v, m, scale=1.0)"),
                             &(tn_run_options){.threads = 2});
        tn_difference d = tn_compare(y[1], y[0], (tn_tolerance){true, true, 1e-5, 1e-5});
        assert_false(tn_differs(&d));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        model_test(elements_of_each_size_are_transposed),
        model_test(sums_of_words_broadcast_and_wrap),
        model_test(attention_in_tiles_is_a_softmax_between_two_products),
        model_test(each_element_meets_its_own_scale_and_zero_point),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
