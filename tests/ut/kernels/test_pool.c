#include "base/asan.h"
#include "kernels/pool.h"
#include "unit_arena.h"

static void a_released_tensor_stays_poisoned_past_the_next_allocation(void **state)
{
#if TN_HAS_ASAN
    tn_pool *pool = tn_pool_new(unit_arena);
    const tn_tensor *tensor = tn_pool_tensor(pool, TN_FLOAT32, TN_SHAPE_OF(2)),
                    *view = tn_pool_view(pool, tensor, TN_SHAPE_OF(1, 2));
    const void *elements = tensor->data;
    tn_release(tensor);
    assert_false(__asan_address_is_poisoned(elements));

    tn_release(view);
    tn_pool_tensor(pool, TN_FLOAT32, TN_SHAPE_OF(2));
    assert_true(__asan_address_is_poisoned(elements));
    assert_true(__asan_address_is_poisoned(tensor));
    assert_true(__asan_address_is_poisoned(view));
#else
    skip();
#endif
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        arena_test(a_released_tensor_stays_poisoned_past_the_next_allocation),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
