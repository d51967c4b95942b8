/* The discrete Fourier transform of one vector of any length, in O(n log n). */
#ifndef TN_KERNELS_CPU_FFT_H
#define TN_KERNELS_CPU_FFT_H

#include <complex.h>

#include "kernels/cpu/cpu.h"

typedef struct tn_fft {
    int64_t length;
    int64_t room; /* A power of two: the length, or enough for Bluestein's convolution. */
    double complex *roots;
    double complex *chirp, *chirp_spectrum; /* NULL if the length is a power of two. */
} tn_fft;

/* For a length of at least 1. */
tn_fft tn_fft_plan(tn_arena *arena, int64_t length);
/* In place, on the first `length` of `room` numbers. The inverse is not divided by the length. */
void tn_fft_run(const tn_fft *fft, double complex *x, bool inverse);

#endif
