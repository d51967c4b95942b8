/* For loops outside kernels/cpu/simd/ that the compiler turns into vector code by itself. */
#ifndef TN_BASE_MULTIVERSION_H
#define TN_BASE_MULTIVERSION_H

#include "base/asan.h"
#include "base/base.h"

/* Marks a static function that is compiled for AVX2 too. The dynamic loader chooses a copy.
 * Neither has fused multiply-adds, so both give the same bits. */
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__) && !TN_HAS_ASAN
#define TN_MULTIVERSION __attribute__((target_clones("avx2", "default")))
#else
#define TN_MULTIVERSION
#endif

#endif
