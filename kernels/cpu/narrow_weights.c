/* Many models are trained in 16 bits and exported in float32. A product of few rows waits for its
 * weights, so where it is run again and again, it reads a copy in the dtype that they came from.
 * That has the same numbers, and so gives the same bits. */
#include <stdatomic.h>

#include "kernels/cpu/gemm_pack.h"
#include "kernels/cpu/weights.h"

enum { CHUNK = 2048 };

typedef struct narrowing {
    const tn_unaligned_float *wide;
    int64_t count;
    tn_dtype dtype;
    uint16_t *narrow; /* NULL while they are only tried. */
    atomic_bool *is_exact;
} narrowing;

static void narrow_chunks(const void *argument, int64_t begin, int64_t end, int thread)
{
    const narrowing *n = argument;
    float given[CHUNK], back[CHUNK];
    uint16_t tried[CHUNK];
    for (int64_t at = begin * CHUNK; at < end * CHUNK && *n->is_exact; at += CHUNK) {
        int64_t count = tn_min(CHUNK, n->count - at);
        memcpy(given, n->wide + at, (size_t)count * sizeof *given);
        tn_convert(n->dtype, n->narrow ? n->narrow + at : tried, TN_FLOAT32, given, count);
        if (n->narrow)
            continue;
        tn_convert(TN_FLOAT32, back, n->dtype, tried, count);
        if (memcmp(given, back, (size_t)count * sizeof *given) != 0)
            *n->is_exact = false;
    }
}

/* The copy can be done without, so it is made only if half of the memory would still be free. */
static tn_status allocate(tn_arena *arena, size_t size, uint16_t **room)
{
    tn_alloc_data(arena, tn_arena_used(arena) + 2 * size);
    tn_arena_clear(arena);
    *room = tn_alloc_data(arena, size);
    return TN_OK;
}

static tn_status try_to_allocate(tn_arena *arena, size_t size, uint16_t **room)
{
    TN_GUARDED(allocate(arena, size, room));
}

static void make_copy(tn_job *job, tn_packed *kept, const void *wide, int64_t count)
{
    static const tn_dtype dtypes[] = {TN_BFLOAT16, TN_FLOAT16};
    for (int i = 0; i < TN_COUNT(dtypes); i++) {
        atomic_bool is_exact = true;
        narrowing n = {wide, count, dtypes[i], NULL, &is_exact};
        tn_parallel(job, tn_ceil_div(count, CHUNK), CHUNK, narrow_chunks, &n);
        if (!is_exact)
            continue;
        kept->arena = kept->arena ? kept->arena : tn_arena_new(job->kernel->runtime->arena);
        if (try_to_allocate(kept->arena, (size_t)count * sizeof *n.narrow, &n.narrow) == TN_OK) {
            tn_parallel(job, tn_ceil_div(count, CHUNK), CHUNK, narrow_chunks, &n);
            kept->narrow = (tn_lines){n.dtype == TN_FLOAT16 ? TN_HALVES : TN_BFLOATS, n.narrow};
        }
        return;
    }
}

void tn_narrow_weights(tn_job *job, const tn_tensor *weights, tn_lines *lines)
{
    tn_packed *kept = tn_packed_slot(job, 1, weights);
    if (!kept->source)
        return;
    if (!kept->is_filled) {
        if (kept->arena)
            tn_arena_clear(kept->arena);
        *kept = (tn_packed){kept->source, .is_filled = true, .arena = kept->arena};
    }
    if (++kept->uses == 2)
        make_copy(job, kept, lines->elements, weights->count);
    if (kept->narrow.elements)
        *lines = (tn_lines){kept->narrow.encoding, kept->narrow.elements, lines->stride / 2};
}
