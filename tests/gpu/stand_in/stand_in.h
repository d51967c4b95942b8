/* The calls of CUDA, cuBLAS and cuDNN that need a GPU, done on the CPU in the fake GPU's memory.
 * Linked with the back end's host code, they let all of that run anywhere. Descriptors are the real
 * cuDNN's, which needs no GPU for them.
 *
 * TENON_STAND_IN may name one way in which it misbehaves; tests/command/gpu.sh has them. */
#ifndef TN_TESTS_GPU_STAND_IN_H
#define TN_TESTS_GPU_STAND_IN_H

#include <cuda_runtime_api.h>
#include <stdlib.h>

#include "fake_gpu.h"

static inline bool pretends(const char *condition)
{
    const char *given = getenv("TENON_STAND_IN");
    return given && strcmp(given, condition) == 0;
}

static inline void insist(bool holds, const char *misuse)
{
    if (!holds)
        fake_abort(misuse);
}

/* Between the two events of a timing, whose convolutions are checked but not computed. */
extern bool is_timing;

/* A handle of either library. */
typedef struct library {
    cudaStream_t stream;
} library;

/* In eight parts, which the compiler can keep in vectors. */
static inline float dot(const float *a, const float *b, size_t count)
{
    enum { PARTS = 8 };
    float parts[PARTS] = {0}, sum = 0;
    size_t i = 0;
    for (; i + PARTS <= count; i += PARTS)
        for (size_t k = 0; k < PARTS; k++)
            parts[k] += a[i + k] * b[i + k];
    for (; i < count; i++)
        sum += a[i] * b[i];
    for (size_t k = 0; k < PARTS; k++)
        sum += parts[k];
    return sum;
}

/* With a beta of 0, neither library reads the result. */
static inline void blend(float *y, float alpha, float value, float beta)
{
    *y = alpha * value + (beta != 0 ? beta * *y : 0);
}

/* Zeroed. */
static inline void *room(size_t count, size_t size)
{
    void *items = calloc(count ? count : 1, size);
    insist(items != NULL, "the host is out of memory");
    return items;
}

#endif
