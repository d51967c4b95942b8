/* Tensors that are computed only when they are read. */
#include "unit_arena.h"

enum { ROWS = 37, COLUMNS = 22, COUNT = ROWS * COLUMNS };

/* Each element is its own index. */
static const tn_tensor *counting_matrix(void)
{
    tn_tensor *matrix = tn_tensor_new(unit_arena, TN_FLOAT32, TN_SHAPE_OF(ROWS, COLUMNS));
    for (int i = 0; i < COUNT; i++)
        ((float *)matrix->data)[i] = (float)i;
    return matrix;
}

static int turned_index(int index)
{
    return index % ROWS * COLUMNS + index / ROWS;
}

static void any_stretch_of_a_transpose_can_be_read(void **state)
{
    const tn_tensor *turned = tn_tensor_transposed(unit_arena, counting_matrix());
    float read[COUNT];
    for (int first = 0; first < COUNT; first += 29) {
        for (int count = 1; first + count <= COUNT; count += 53) {
            tn_tensor_read(turned, first, count, read);
            for (int i = 0; i < count; i++)
                assert_int_equal(read[i], turned_index(first + i));
        }
    }
    assert_null(tn_tensor_in_place(turned));
    assert_int_equal(tn_tensor_stored_bytes(turned), COUNT * sizeof(float));
}

static void any_stretch_of_joined_parts_can_be_read(void **state)
{
    const tn_tensor *matrix = counting_matrix();
    const tn_tensor *head = tn_tensor_part(unit_arena, matrix, 0, TN_SHAPE_OF(100)),
                    *middle = tn_tensor_part(unit_arena, matrix, 100, TN_SHAPE_OF(1)),
                    *tail = tn_tensor_part(unit_arena, matrix, 101, TN_SHAPE_OF(COUNT - 101));
    const tn_tensor *inner =
        tn_tensor_joined(unit_arena, (const tn_tensor *[]){head, middle}, 2, TN_SHAPE_OF(101));
    const tn_tensor *rotated =
        tn_tensor_joined(unit_arena, (const tn_tensor *[]){tail, inner}, 2, matrix->shape);
    float read[COUNT];
    for (int first = 0; first < COUNT; first += 23) {
        for (int count = 1; first + count <= COUNT; count += 17) {
            tn_tensor_read(rotated, first, count, read);
            for (int i = 0; i < count; i++)
                assert_int_equal(read[i], (first + i + 101) % COUNT);
        }
    }
    assert_int_equal(tn_tensor_stored_bytes(rotated), COUNT * sizeof(float));
    assert_null(tn_tensor_part(unit_arena, rotated, 0, TN_SHAPE_OF(100)));
}

static void a_transpose_is_compared_in_every_element(void **state)
{
    enum { HIGH = 70, WIDE = 131 }; /* Several tiles, and parts of some. */
    tn_tensor *matrix = tn_tensor_new(unit_arena, TN_INT16, TN_SHAPE_OF(HIGH, WIDE)),
              *plain = tn_tensor_new(unit_arena, TN_INT16, TN_SHAPE_OF(WIDE, HIGH));
    int16_t *from = matrix->data, *to = plain->data;
    for (int i = 0; i < HIGH * WIDE; i++)
        from[i] = to[i % WIDE * HIGH + i / WIDE] = (int16_t)i;
    const tn_tensor *turned = tn_tensor_transposed(unit_arena, matrix);
    assert_true(tn_tensor_identical(turned, plain) && tn_tensor_identical(plain, turned));
    for (int i = HIGH * WIDE - 1; i >= 0; i -= 53) {
        to[i] ^= 1;
        assert_false(tn_tensor_identical(turned, plain) || tn_tensor_identical(plain, turned));
        to[i] ^= 1;
    }
    tn_tensor *copy = tn_tensor_copy(unit_arena, matrix);
    assert_true(tn_tensor_identical(turned, tn_tensor_transposed(unit_arena, copy)));
    ((int16_t *)copy->data)[HIGH * WIDE - 2] ^= 1;
    assert_false(tn_tensor_identical(turned, tn_tensor_transposed(unit_arena, copy)));
}

static void scalings_along_different_axes_all_apply(void **state)
{
    const double factors[] = {1, 2, 0.5};
    const tn_tensor *matrix = counting_matrix(), *scaled = tn_tensor_transposed(unit_arena, matrix);
    for (int run = 1; run <= 2; run++)
        scaled = tn_tensor_scaled(unit_arena, scaled, factors, 3, run);
    assert_ptr_equal(tn_tensor_source_bytes(scaled).data, matrix->data);
    for (int run = 3; run <= 5; run++)
        scaled = tn_tensor_scaled(unit_arena, scaled, factors, 3, run);

    for (int i = 0; i < COUNT; i++) {
        double wanted = turned_index(i);
        for (int run = 1; run <= 5; run++)
            wanted *= factors[i / run % 3];
        assert_true(tn_tensor_real(scaled, i) == wanted);
    }
}

static void the_largest_magnitude_is_found_in_place_or_not(void **state)
{
    const tn_tensor *matrix = counting_matrix();
    assert_true(tn_tensor_largest(matrix) == COUNT - 1);
    assert_true(tn_tensor_largest(tn_tensor_scaled(unit_arena, matrix, &(double){-2}, 1, 1)) ==
                2 * (COUNT - 1));
}

static void the_whole_hash_follows_the_elements_however_they_are_stored(void **state)
{
    const float start[600] = {1, [598] = 2, 3};
    tn_tensor *repeating = tn_tensor_header(unit_arena, TN_FLOAT32, TN_SHAPE_OF(1500));
    repeating->stored.elements = start;
    repeating->stored.count = TN_COUNT(start);
    uint64_t hash = tn_tensor_whole_hash(repeating);
    assert_true(tn_tensor_whole_hash(tn_tensor_copy(unit_arena, repeating)) == hash);
    for (int i = 0; i < 1500; i++) {
        tn_tensor *other = tn_tensor_copy(unit_arena, repeating);
        ((float *)other->data)[i] = 7;
        assert_true(tn_tensor_whole_hash(other) != hash);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        arena_test(any_stretch_of_a_transpose_can_be_read),
        arena_test(any_stretch_of_joined_parts_can_be_read),
        arena_test(the_largest_magnitude_is_found_in_place_or_not),
        arena_test(the_whole_hash_follows_the_elements_however_they_are_stored),
        arena_test(a_transpose_is_compared_in_every_element),
        arena_test(scalings_along_different_axes_all_apply),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
