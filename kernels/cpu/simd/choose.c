#include "kernels/cpu/simd/simd.h"

#include <pthread.h>
#include <stdlib.h>

static tn_simd_table chosen;
static _Thread_local bool is_portable;

#ifdef __x86_64__
#include <cpuid.h>

/* Not every compiler has a name for it. */
static bool has_avx_vnni(void)
{
    unsigned features = 0, other;
    return __get_cpuid_count(7, 1, &features, &other, &other, &other) && features >> 4 & 1;
}
#endif

static void choose(void)
{
    chosen = tn_simd_portable;
#ifdef __x86_64__
    const char *limit = getenv("TENON_SIMD");
    bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"),
         avx512 = __builtin_cpu_supports("avx512bw");
    const struct {
        const char *name;
        const tn_simd_table *table;
        bool runs, has_vnni;
    } sets[] = {
        {"portable", &tn_simd_portable, true},
        {"avx2", &tn_simd_avx2, avx2},
        {"avx2-vnni", &tn_simd_avx2, avx2 && has_avx_vnni(), true},
        {"avx512", &tn_simd_avx512, avx512},
        {"avx512-vnni", &tn_simd_avx512, avx512 && __builtin_cpu_supports("avx512vnni"), true},
    };
    for (int i = 0; i < TN_COUNT(sets); i++) {
        if (sets[i].runs) {
            chosen = *sets[i].table;
            chosen.name = sets[i].name;
            chosen.byte_tile = sets[i].has_vnni ? chosen.vnni_tile : chosen.byte_tile;
        }
        if (limit && tn_streq(limit, sets[i].name))
            break;
    }
#endif
}

const tn_simd_table *tn_simd(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, choose);
    return is_portable ? &tn_simd_portable : &chosen;
}

bool tn_use_portable_simd(bool uses)
{
    bool used = is_portable;
    is_portable = uses;
    return used;
}
