#include "fake_gpu.h"

#include <stdio.h>
#include <stdlib.h>

#include "kernels/gpu/routines/routines.h"

/* An address is a mark that no host address has, a buffer's number, and an offset. */
#define MARK ((uintptr_t)1 << 62)
enum { OFFSET_BITS = 36, MOST_BUFFERS = 1 << 16 };

static struct buffer {
    char *bytes;
    size_t size;
} buffers[MOST_BUFFERS];

fake_gpu the_fake_gpu;

void fake_abort(const char *misuse)
{
    fprintf(stderr, "the fake GPU was misused: %s\n", misuse);
    abort();
}

void *fake_allocate(size_t size)
{
    static uintptr_t next;
    fake_gpu *gpu = &the_fake_gpu;
    if (gpu->capacity && gpu->used + size > gpu->capacity)
        return NULL;
    do
        next = (next + 1) % MOST_BUFFERS;
    while (buffers[next].bytes);
    buffers[next] = (struct buffer){malloc(size), size};
    if (!buffers[next].bytes)
        return NULL;
    memset(buffers[next].bytes, 0xff, size);
    gpu->used += size;
    gpu->allocations++;
    return (void *)(MARK | next << OFFSET_BITS); /* NOLINT(performance-no-int-to-ptr) */
}

static struct buffer *buffer_at(const void *address)
{
    uintptr_t number = ((uintptr_t)address ^ MARK) >> OFFSET_BITS;
    if (number >= MOST_BUFFERS || !buffers[number].bytes)
        fake_abort("an address is the host's, or was freed");
    return &buffers[number];
}

void fake_release(void *memory)
{
    if (!memory)
        return;
    struct buffer *buffer = buffer_at(memory);
    the_fake_gpu.used -= buffer->size;
    free(buffer->bytes);
    buffer->bytes = NULL;
}

void *fake_reach(const void *address, size_t size)
{
    if (!address)
        return NULL;
    size_t offset = (uintptr_t)address % ((uintptr_t)1 << OFFSET_BITS);
    if (offset + size > buffer_at(address)->size)
        fake_abort("a range runs past its buffer");
    return buffer_at(address)->bytes + offset;
}

tn_launch fake_translated(const tn_launch *launch)
{
    tn_launch l = *launch;
    l.y = fake_reach(l.y, 1);
    l.fault = fake_reach(l.fault, sizeof *l.fault);
    for (int i = 0; i < TN_GPU_OPERANDS; i++)
        l.x[i] = fake_reach(l.x[i], 0);
    the_fake_gpu.launches[l.routine]++;
    return l;
}

typedef struct routine {
    void (*item)(const tn_launch *l, int32_t i);
    float (*share)(const tn_launch *l, int32_t row, int32_t lane, int pass, const float *totals);
    void (*conclude)(const tn_launch *l, int32_t row, int32_t lane, const float *totals);
    int passes;
} routine;

#define ITEM_ROUTINE(name) {tn_do_##name},
#define ROW_ROUTINE(name) {NULL, tn_share_##name, tn_conclude_##name, TN_PASSES_OF_##name},

void fake_run(const tn_launch *l, int32_t index)
{
    static const routine routines[] = {TN_ITEM_ROUTINES(ITEM_ROUTINE) TN_ROW_ROUTINES(ROW_ROUTINE)};
    const routine *r = &routines[l->routine];
    if (r->item ? l->lanes != 0 : l->lanes != 1 && l->lanes != TN_WARP && l->lanes != TN_BLOCK)
        fake_abort("a team is of no size that the routine can have");
    if (r->item) {
        r->item(l, index);
        return;
    }
    float totals[TN_MOST_PASSES] = {0};
    for (int pass = 0; pass < r->passes; pass++) {
        float total = r->share(l, index, 0, pass, totals);
        for (int32_t lane = 1; lane < l->lanes; lane++)
            total = tn_join(l->kind, total, r->share(l, index, lane, pass, totals));
        totals[pass] = total;
    }
    for (int32_t lane = 0; lane < l->lanes; lane++)
        r->conclude(l, index, lane, totals);
}

/* The back end */

static tn_error_setter set_error;

static tn_status open_stream(tn_error_setter setter, bool allows_tf32, tn_stream **stream)
{
    set_error = setter;
    return TN_OK;
}

static void close_stream(tn_stream *stream)
{
}

static tn_status allocate(tn_stream *stream, size_t size, void **memory)
{
    *memory = fake_allocate(size);
    if (!*memory)
        set_error("the GPU is out of memory");
    return *memory ? TN_OK : TN_NO_MEMORY;
}

static void release(tn_stream *stream, void *memory)
{
    fake_release(memory);
}

static tn_status upload(tn_stream *stream, void *to, const void *from_host, size_t size)
{
    memcpy(fake_reach(to, size), from_host, size);
    return TN_OK;
}

static tn_status wait(tn_stream *stream)
{
    the_fake_gpu.waits++;
    return TN_OK;
}

static tn_status download(tn_stream *stream, void *to_host, const void *from, size_t size)
{
    memcpy(to_host, fake_reach(from, size), size);
    return wait(stream);
}

/* Backwards, since no routine may count on an order. */
static tn_status launch(tn_stream *stream, const tn_launch *given)
{
    tn_launch l = fake_translated(given);
    for (int32_t i = l.space.count - 1; i >= 0; i--)
        fake_run(&l, i);
    return TN_OK;
}

#define LACKING(name, ...)                                \
    static tn_status name(tn_stream *stream, __VA_ARGS__) \
    {                                                     \
        set_error("the fake GPU has no libraries");       \
        return TN_UNSUPPORTED;                            \
    }

LACKING(multiply, const tn_gpu_product *product)
LACKING(convolve, const tn_gpu_convolution *convolution, bool *applied_epilogue)
LACKING(pool, const tn_gpu_window *window, tn_gpu_pooling pooling, const float *x, float *y)
LACKING(softmax, const tn_gpu_fibres *fibres, bool takes_log)
LACKING(normalise, const tn_gpu_fibres *fibres, const float *const statistics[4], float epsilon)

const tn_back_end fake_back_end = {TN_BACK_END_VERSION,
                                   NULL,
                                   open_stream,
                                   close_stream,
                                   allocate,
                                   release,
                                   upload,
                                   download,
                                   wait,
                                   launch,
                                   multiply,
                                   convolve,
                                   pool,
                                   softmax,
                                   normalise};
