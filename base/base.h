/* What nearly every file needs. */
#ifndef TN_BASE_BASE_H
#define TN_BASE_BASE_H

#include <inttypes.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>

#include <tenon/status.h>

#include "base/arena.h"
#include "base/vec.h"

#define TN_COUNT(array) ((int)(sizeof(array) / sizeof *(array)))

static inline int64_t tn_min(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t tn_max(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static inline int64_t tn_clamp(int64_t x, int64_t low, int64_t high)
{
    return tn_min(tn_max(x, low), high);
}

/* For a >= 0 and b > 0. */
static inline int64_t tn_ceil_div(int64_t a, int64_t b)
{
    return a / b + (a % b != 0);
}

static inline int64_t tn_floor_div(int64_t a, int64_t b)
{
    return a / b - (a % b != 0 && (a < 0) != (b < 0));
}

static inline bool tn_streq(const char *a, const char *b)
{
    return a == b || (*a == *b && strcmp(a, b) == 0);
}

/* memcpy, for ranges that may be empty and then null. */
static inline void tn_copy(void *to, const void *from, size_t size)
{
    if (size)
        memcpy(to, from, size);
}

/* The SplitMix64 finaliser: hashes a number, and turns a counter into a random stream. */
static inline uint64_t tn_mix(uint64_t x)
{
    x += 0x9e3779b97f4a7c15U;
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9U;
    x = (x ^ x >> 27) * 0x94d049bb133111ebU;
    return x ^ x >> 31;
}

/* Element `index` of the stream `seed`, uniform in [0, 1). */
static inline double tn_uniform(uint64_t seed, uint64_t index)
{
    return (double)(tn_mix(tn_mix(seed) + index) >> 11) * 0x1p-53;
}

/* On a steady clock. */
double tn_seconds(void);

/* In bytes: the machine's, or the container's share of it. */
size_t tn_machine_memory(void);

uint64_t tn_hash(uint64_t seed, const void *bytes, size_t size);

#endif
