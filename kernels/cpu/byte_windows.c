/* Windows within each channel of an image of bytes. The sums of a few pixels are rescaled while
 * they are in the cache. */
#include "kernels/cpu/byte_product.h"
#include "kernels/cpu/images.h"

enum { MOST_TAPS = 256, PIXELS = 8 };

typedef struct byte_windows {
    const tn_sweep *sweep;
    int64_t channels;
    const uint8_t *x;
    uint8_t *y;
    const int32_t *weights;
    uint32_t sign, zero_point;
    const tn_rescaling *how;
    int32_t *sums; /* PIXELS for each thread. */
} byte_windows;

static void sum_window(const byte_windows *b, const tn_simd_table *simd, int32_t *sums,
                       int64_t image, int64_t pixel)
{
    const tn_sweep *s = b->sweep;
    const uint8_t *pixels[MOST_TAPS];
    const int32_t *weights[MOST_TAPS];
    tn_byte_window w = {pixels, b->weights ? weights : NULL, 0, b->sign, b->zero_point};
    const uint16_t *masks = s->masks + (pixel >> __builtin_ctz((unsigned)simd->lanes)) * s->taps;
    int64_t origin = image * s->input_pixels + s->origins[pixel], lane = pixel & (simd->lanes - 1);
    for (int64_t tap = 0; tap < s->taps; tap++) {
        if (masks[tap] >> lane & 1) {
            weights[w.taps] = b->weights ? b->weights + tap * b->channels : NULL;
            pixels[w.taps++] = b->x + (origin + s->shifts[tap]) * b->channels;
        }
    }
    simd->byte_window(sums, &w, b->channels);
}

static void sum_windows(const void *argument, int64_t begin, int64_t end, int thread)
{
    const byte_windows *b = argument;
    const tn_simd_table *simd = tn_simd();
    int32_t *sums = b->sums + b->channels * PIXELS * thread;
    for (int64_t count; begin < end; begin += count) {
        int64_t image = begin / b->sweep->pixels, pixel = begin % b->sweep->pixels;
        count = tn_min(tn_min(PIXELS, end - begin), b->sweep->pixels - pixel);
        for (int64_t i = 0; i < count; i++)
            sum_window(b, simd, sums + i * b->channels, image, pixel + i);
        simd->rescale(b->y + begin * b->channels, b->channels,
                      &(tn_sums){sums, count, b->channels, b->channels}, b->how);
    }
}

bool tn_suits_byte_windows(const tn_job *job, const tn_window *window)
{
    tn_images x = tn_images_of(window, job->in[0]->shape);
    return (job->in[0]->dtype == TN_INT8 || job->in[0]->dtype == TN_UINT8) &&
           window->channels_last && x.channels >= TN_MOST_LANES && tn_can_sweep(window, &x) &&
           tn_window_taps(window) <= MOST_TAPS;
}

void tn_run_byte_windows(tn_job *job, const tn_window *window, const int32_t *weights,
                         int zero_point, const tn_rescaling *how)
{
    tn_images x = tn_images_of(window, job->in[0]->shape),
              y = tn_images_of(window, tn_result_shape(job, 0));
    uint32_t sign = job->in[0]->dtype == TN_INT8 ? 0x80 : 0;
    byte_windows b = {tn_sweep_of(job, window, &x, &y),
                      x.channels,
                      tn_tensor_unaligned(job->in[0]),
                      tn_result_as(job, 0, TN_UNTYPED),
                      weights,
                      sign,
                      (uint32_t)zero_point + sign,
                      how,
                      tn_temporary(job, TN_INT32, x.channels * PIXELS * tn_job_threads(job))};
    tn_parallel(job, y.batch * y.pixels, b.sweep->taps * (4 + x.channels / 8), sum_windows, &b);
}
