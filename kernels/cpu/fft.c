#include "kernels/cpu/fft.h"

#include <math.h>

#ifndef CMPLX /* glibc defines it only for GCC. */
#define CMPLX(real, imaginary) __builtin_complex((double)(real), (double)(imaginary))
#endif

/* C's own product is a call that recovers infinities. */
static double complex product(double complex a, double complex b)
{
    return CMPLX(creal(a) * creal(b) - cimag(a) * cimag(b),
                 creal(a) * cimag(b) + cimag(a) * creal(b));
}

/* exp(-2 pi i part / whole) */
static double complex turn(int64_t part, int64_t whole)
{
    double angle = -2 * M_PI * (double)part / (double)whole;
    return CMPLX(cos(angle), sin(angle));
}

static void transform_room(const tn_fft *fft, double complex *x)
{
    int64_t n = fft->room;
    for (int64_t i = 1, reversed = 0; i < n; i++) {
        for (int64_t bit = n / 2; !((reversed ^= bit) & bit);)
            bit /= 2;
        if (i < reversed) {
            double complex first = x[i];
            x[i] = x[reversed];
            x[reversed] = first;
        }
    }
    for (int64_t half = 1, step = n / 2; half < n; half *= 2, step /= 2) {
        for (double complex *low = x; low < x + n; low += 2 * half) {
            for (int64_t k = 0; k < half; k++) {
                double complex turned = product(low[half + k], fft->roots[k * step]);
                low[half + k] = low[k] - turned;
                low[k] += turned;
            }
        }
    }
}

tn_fft tn_fft_plan(tn_arena *arena, int64_t length)
{
    bool direct = (length & (length - 1)) == 0;
    tn_fft fft = {length, 1};
    while (fft.room < (direct ? length : 2 * length - 1))
        fft.room *= 2;
    fft.roots = TN_ARRAY(arena, double complex, fft.room / 2);
    for (int64_t k = 0; k < fft.room / 2; k++)
        fft.roots[k] = turn(k, fft.room);
    if (direct)
        return fft;

    fft.chirp = TN_ARRAY(arena, double complex, length);
    fft.chirp_spectrum = TN_ARRAY(arena, double complex, fft.room);
    for (int64_t k = 0; k < length; k++) {
        fft.chirp[k] = turn(k * k % (2 * length), 2 * length);
        fft.chirp_spectrum[k] = fft.chirp_spectrum[k ? fft.room - k : 0] =
            conj(fft.chirp[k]) / (double)fft.room;
    }
    transform_room(&fft, fft.chirp_spectrum);
    return fft;
}

static void convolve_with_chirp(const tn_fft *fft, double complex *x)
{
    for (int64_t k = 0; k < fft->room; k++)
        x[k] = k < fft->length ? product(x[k], fft->chirp[k]) : 0;
    transform_room(fft, x);
    for (int64_t k = 0; k < fft->room; k++)
        x[k] = conj(product(x[k], fft->chirp_spectrum[k]));
    transform_room(fft, x);
    for (int64_t k = 0; k < fft->length; k++)
        x[k] = product(conj(x[k]), fft->chirp[k]);
}

void tn_fft_run(const tn_fft *fft, double complex *x, bool inverse)
{
    for (int64_t k = 0; inverse && k < fft->length; k++)
        x[k] = conj(x[k]);
    (fft->chirp ? convolve_with_chirp : transform_room)(fft, x);
    for (int64_t k = 0; inverse && k < fft->length; k++)
        x[k] = conj(x[k]);
}
