/* Growable arrays in an arena. A zeroed one is empty. */
#ifndef TN_BASE_VEC_H
#define TN_BASE_VEC_H

#include "base/arena.h"

#define TN_VEC(type)                                               \
    struct {                                                       \
        type *at; /* NOLINT(bugprone-macro-parentheses): a type */ \
        int count, capacity;                                       \
    }

/* Appends an item, which must not itself push onto `vec`. */
#define TN_PUSH(arena, vec, ...)                                                              \
    do {                                                                                      \
        if ((vec).count == (vec).capacity)                                                    \
            (vec).at =                                                                        \
                tn_vec_grow(arena, (vec).at, &(vec).capacity, sizeof(__typeof__(*(vec).at))); \
        (vec).at[(vec).count] = (__VA_ARGS__);                                                \
        (vec).count++;                                                                        \
    } while (0)

#define TN_POP(vec) ((vec).at[--(vec).count])
#define TN_LAST(vec) ((vec).at[(vec).count - 1])

void *tn_vec_grow(tn_arena *arena, const void *items, int *capacity, size_t size)
    __attribute__((returns_nonnull));

#endif
