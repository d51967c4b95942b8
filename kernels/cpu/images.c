#include "kernels/cpu/images.h"

tn_images tn_images_of(const tn_window *window, tn_shape shape)
{
    tn_images images = {shape.dims[0], shape.dims[tn_channel_axis(window)], 1};
    for (int i = 0; i < TN_MAX_SPATIAL; i++) {
        images.sizes[i] = i < window->rank ? shape.dims[tn_spatial_axis(window, i)] : 1;
        images.pixels *= images.sizes[i];
    }
    images.channel_stride = window->channels_last ? 1 : images.pixels;
    images.pixel_stride = window->channels_last ? images.channels : 1;
    return images;
}

int64_t tn_window_taps(const tn_window *window)
{
    tn_dim taps = 1;
    for (int i = 0; i < window->rank; i++)
        taps = tn_dim_mul(taps, window->axes[i].size);
    return tn_dim_is_number(taps) ? taps : INT64_MAX;
}

int64_t tn_tap_source(const tn_window *window, const tn_images *x, const tn_images *y,
                      int64_t pixel, int64_t tap)
{
    int64_t source = 0, stride = 1;
    for (int i = window->rank - 1; i >= 0; i--) {
        const tn_window_axis *axis = &window->axes[i];
        int64_t at =
            pixel % y->sizes[i] * axis->stride + tap % axis->size * axis->dilation - axis->before;
        if (at < 0 || at >= x->sizes[i])
            return -1;
        source += at * stride;
        stride *= x->sizes[i];
        pixel /= y->sizes[i];
        tap /= axis->size;
    }
    return source;
}

tn_window tn_trimmed_window(const tn_window *window, const tn_images *x, const tn_images *y)
{
    tn_window trimmed = *window;
    for (int i = window->rank - 1; i > 0 && x->sizes[i] == 1 && y->sizes[i] == 1 &&
                                   window->axes[i].size == 1 && window->axes[i].before == 0;
         i--)
        trimmed.rank = i;
    return trimmed;
}

int64_t tn_window_rows(const tn_window *window)
{
    return tn_window_taps(window) / window->axes[window->rank - 1].size;
}

int32_t *tn_row_sources(tn_arena *arena, const tn_window *window, const tn_images *x,
                        const tn_images *y)
{
    tn_window down = *window;
    int64_t taps = tn_window_rows(window), count = y->pixels / y->sizes[--down.rank] * taps;
    int32_t *sources = TN_ARRAY(arena, int32_t, count);
    for (int64_t i = 0; i < count; i++)
        sources[i] = (int32_t)tn_tap_source(&down, x, y, i / taps, i % taps);
    return sources;
}

bool tn_can_sweep(const tn_window *window, const tn_images *x)
{
    double padded = 1;
    for (int i = 0; i < window->rank; i++) {
        const tn_window_axis *axis = &window->axes[i];
        padded *= (double)(x->sizes[i] + axis->before + axis->after + axis->stride +
                           axis->size * axis->dilation);
    }
    return x->pixels > 0 && x->channels > 0 && padded < INT32_MAX;
}

typedef struct position {
    int64_t at[TN_MAX_SPATIAL];
} position;

static int32_t offset_of(const tn_images *x, position p)
{
    return (int32_t)((p.at[0] * x->sizes[1] + p.at[1]) * x->sizes[2] + p.at[2]);
}

static position *tap_positions(tn_arena *arena, const tn_window *window, int64_t taps)
{
    position *positions = TN_ARRAY(arena, position, taps);
    for (int64_t tap = 0; tap < taps; tap++)
        for (int64_t i = window->rank - 1, rest = tap; i >= 0; rest /= window->axes[i--].size)
            positions[tap].at[i] = rest % window->axes[i].size * window->axes[i].dilation;
    return positions;
}

static bool lies_inside(const tn_images *x, const position *origin, const position *tap)
{
    bool inside = true;
    for (int i = 0; i < TN_MAX_SPATIAL; i++)
        inside &= (uint64_t)(origin->at[i] + tap->at[i]) < (uint64_t)x->sizes[i];
    return inside;
}

static uint8_t spacing_of(const int32_t *origins, int64_t count)
{
    int64_t spacing = count > 1 ? origins[1] - origins[0] : 1;
    for (int64_t i = 2; i < count; i++)
        spacing = origins[i] - origins[i - 1] == spacing ? spacing : 0;
    return spacing == 1 || spacing == 2 ? (uint8_t)spacing : 0;
}

static tn_sweep make_sweep(tn_arena *arena, const tn_window *window, const tn_images *x,
                           const tn_images *y)
{
    int64_t lanes = tn_simd()->lanes, vectors = tn_ceil_div(y->pixels, lanes),
            taps = tn_window_taps(window);
    int32_t *origins = TN_ARRAY(arena, int32_t, vectors * lanes),
            *shifts = TN_ARRAY(arena, int32_t, taps);
    uint16_t *masks = TN_ARRAY(arena, uint16_t, vectors * taps);
    uint8_t *spacing = TN_ARRAY(arena, uint8_t, vectors);
    const position *positions = tap_positions(arena, window, taps);
    for (int64_t tap = 0; tap < taps; tap++)
        shifts[tap] = offset_of(x, positions[tap]);

    for (int64_t pixel = 0; pixel < y->pixels; pixel++) {
        position origin = {0};
        const int64_t rows = pixel / y->sizes[2];
        const position at = {{rows / y->sizes[1], rows % y->sizes[1], pixel % y->sizes[2]}};
        for (int i = 0; i < TN_MAX_SPATIAL; i++)
            origin.at[i] = at.at[i] * window->axes[i].stride - window->axes[i].before;
        origins[pixel] = offset_of(x, origin);
        for (int64_t tap = 0, first = pixel / lanes * taps, lane = pixel % lanes; tap < taps; tap++)
            masks[first + tap] |= (uint16_t)(lies_inside(x, &origin, &positions[tap]) << lane);
    }
    for (int64_t v = 0; v < vectors; v++)
        spacing[v] = spacing_of(origins + v * lanes, tn_min(lanes, y->pixels - v * lanes));
    return (tn_sweep){taps, y->pixels, x->pixels, origins, shifts, masks, spacing};
}

const tn_sweep *tn_sweep_of(tn_job *job, const tn_window *window, const tn_images *x,
                            const tn_images *y)
{
    if (!job->kernel->plan) {
        tn_sweep sweep = make_sweep(job->call->arena, window, x, y);
        job->kernel->plan = TN_DUP(job->call->arena, tn_sweep, &sweep, 1);
    }
    return job->kernel->plan;
}
