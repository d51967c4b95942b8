/* Loops that give or take bools. They are plain C, which the compiler makes vector code of. */
#ifndef TN_KERNELS_CPU_SIMD_PREDICATES_H
#define TN_KERNELS_CPU_SIMD_PREDICATES_H

#include "kernels/cpu/simd/vector.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): `type` is one. */
#define TEST_LOOP(type, first, second, expression) \
    for (int64_t i = 0; i < count; i++) {          \
        const type a = first, b = second;          \
        y[i] = (uint8_t)(expression);              \
    }

#define TEST(name, type, expression)                                                  \
    static void name(uint8_t *y, const void *left, int64_t a_step, const void *right, \
                     int64_t b_step, int64_t count)                                   \
    {                                                                                 \
        const type *as = left, *bs = right, b0 = *bs;                                 \
        if (a_step && b_step)                                                         \
            TEST_LOOP(type, as[i], bs[i], expression)                                 \
        else if (a_step)                                                              \
            TEST_LOOP(type, as[i], b0, expression)                                    \
        else                                                                          \
            TEST_LOOP(type, *as, bs[i * b_step], expression)                          \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

/* clang-format off */
TEST(is_equal, float, a == b)
TEST(is_greater, float, a > b)
TEST(is_greater_equal, float, a >= b)
TEST(is_less, float, a < b)
TEST(is_less_equal, float, a <= b)
TEST(is_not_equal, float, a != b)

TEST(are_both, uint8_t, (a != 0) & (b != 0))
TEST(is_either, uint8_t, (a | b) != 0)
TEST(is_only_one, uint8_t, (a != 0) != (b != 0))
/* clang-format on */

typedef uint32_t word __attribute__((may_alias));

INLINE void select_loop(word *y, const uint8_t *condition, const word *yes, const int64_t yes_step,
                        const word *no, const int64_t no_step, int64_t count)
{
    for (int64_t i = 0; i < count; i++) {
        uint32_t a = yes[i * yes_step], b = no[i * no_step];
        y[i] = condition[i] ? a : b;
    }
}

static void select_words(void *y, const uint8_t *condition, const void *yes, int64_t yes_step,
                         const void *no, int64_t no_step, int64_t count)
{
    if (yes_step && no_step)
        select_loop(y, condition, yes, 1, no, 1, count);
    else if (yes_step)
        select_loop(y, condition, yes, 1, no, 0, count);
    else if (no_step)
        select_loop(y, condition, yes, 0, no, 1, count);
    else
        select_loop(y, condition, yes, 0, no, 0, count);
}

#endif
