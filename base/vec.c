#include "base/base.h"

#include <limits.h>

void *tn_vec_grow(tn_arena *arena, const void *items, int *capacity, size_t size)
{
    size_t old = (size_t)*capacity, grown = old ? 2 * old : 2;
    void *larger = tn_alloc(arena, grown > INT_MAX ? SIZE_MAX : grown, size);
    tn_copy(larger, items, old * size);
    *capacity = (int)grown;
    return larger;
}
