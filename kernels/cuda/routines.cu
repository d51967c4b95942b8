/* A CUDA kernel for each routine. This file only says which thread does what. */
#include "kernels/cuda/routines.h"
#include "kernels/gpu/routines/routines.h"

/* Every lane of a team calls this, and each gets the whole. */
static __device__ float team_total(const tn_launch *l, float share)
{
    __shared__ float by_warp[TN_BLOCK / TN_WARP];
    if (l->lanes == 1)
        return share;
    for (int distance = TN_WARP / 2; distance > 0; distance /= 2)
        share = tn_join(l->kind, share, __shfl_xor_sync(~0U, share, distance));
    if (l->lanes == TN_WARP)
        return share;

    if (threadIdx.x % TN_WARP == 0)
        by_warp[threadIdx.x / TN_WARP] = share;
    __syncthreads();
    float total = by_warp[0];
    for (int warp = 1; warp < TN_BLOCK / TN_WARP; warp++)
        total = tn_join(l->kind, total, by_warp[warp]);
    __syncthreads(); /* The next pass writes there again. */
    return total;
}

/* As a grid constant, the launch is read where it lies, not copied for each thread. */
#define KERNEL(name)                                   \
    static __global__ void __launch_bounds__(TN_BLOCK) \
        name##_kernel(const __grid_constant__ tn_launch l)

#define ITEM_KERNEL(name)                                           \
    KERNEL(name)                                                    \
    {                                                               \
        int32_t i = (int32_t)(blockIdx.x * TN_BLOCK + threadIdx.x); \
        if (i < l.space.count)                                      \
            tn_do_##name(&l, i);                                    \
    }

/* A team lies within a block, and is a lane or whole warps, so it leaves together or not at all. */
#define ROW_KERNEL(name)                                                                    \
    KERNEL(name)                                                                            \
    {                                                                                       \
        int32_t row = (int32_t)(blockIdx.x * (TN_BLOCK / l.lanes) + threadIdx.x / l.lanes); \
        int32_t lane = (int32_t)(threadIdx.x % l.lanes);                                    \
        if (row >= l.space.count)                                                           \
            return;                                                                         \
        float totals[TN_MOST_PASSES] = {0};                                                 \
        for (int pass = 0; pass < TN_PASSES_OF_##name; pass++)                              \
            totals[pass] = team_total(&l, tn_share_##name(&l, row, lane, pass, totals));    \
        tn_conclude_##name(&l, row, lane, totals);                                          \
    }

TN_ITEM_ROUTINES(ITEM_KERNEL)
TN_ROW_ROUTINES(ROW_KERNEL)

#define FUNCTION(name) (const void *)name##_kernel,

const void *tn_cuda_function(tn_routine routine)
{
    const void *const functions[] = {TN_ITEM_ROUTINES(FUNCTION) TN_ROW_ROUTINES(FUNCTION)};
    return functions[routine];
}
