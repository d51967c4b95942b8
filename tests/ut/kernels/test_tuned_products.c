/* Matrix products, and the layers that are made of them. */
#include "twins.h"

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

int main(void)
{
    const struct CMUnitTest tests[] = {
        model_test(matrix_products),
        model_test(products_with_weights_as_they_lie),
        model_test(weights_that_came_from_16_bits_give_the_same_bits_in_every_run),
        model_test(products_with_dequantised_weights),
        model_test(products_with_packed_weights),
        model_test(products_with_factors_and_any_addend),
        model_test(large_products_of_fed_matrices),
        model_test(attention_with_masks_caches_and_groups),
        model_test(recurrent_layers),
    };
    print_message("instruction set: %s\n", tn_simd()->name);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
