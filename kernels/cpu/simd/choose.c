#include "kernels/cpu/simd/simd.h"

#include <pthread.h>
#include <stdlib.h>

static const tn_simd_table *chosen = &tn_simd_portable;

static void choose(void)
{
#ifdef __x86_64__
    const char *limit = getenv("TENON_SIMD");
    const struct {
        const tn_simd_table *table;
        bool runs;
    } wider[] = {
        {&tn_simd_avx2, __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")},
        {&tn_simd_avx512, __builtin_cpu_supports("avx512f")},
    };
    for (int i = 0;
         i < TN_COUNT(wider) && wider[i].runs && !(limit && tn_streq(limit, chosen->name)); i++)
        chosen = wider[i].table;
#endif
}

const tn_simd_table *tn_simd(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, choose);
    return chosen;
}
