#include "kernels/pool.h"

#include "base/asan.h"
#include "base/map.h"
#include "base/text.h"

/* Buffers come in four sizes to each doubling, and serve requests down to a quarter of theirs. */
enum { STEPS = 4, SMALLEST = 64, CLASSES = STEPS * 40, SLACK = 2 * STEPS, CACHE_LINE = 64 };

/* Under AddressSanitizer, a released tensor is poisoned until it is used again. Reuse would hide
 * a stale pointer, so the latest small ones are held back. */
enum { QUARANTINE = 16, LARGEST_QUARANTINED = 4096 };

typedef struct pooled {
    tn_tensor tensor;
    tn_pool *pool;
    char *buffer;
    struct pooled *next_free;
    tn_resource *resource;             /* Kept for the next use, without a role. */
    const struct pooled *counted_base; /* Any other base is its owner's to free, at any time. */
    int references;
    int size_class; /* CLASSES for a view. */
    tn_dim dims[TN_MAX_RANK];
} pooled;

struct tn_pool {
    tn_arena *arena;
    void *(*allocate)(void *device, size_t size);
    void *device;              /* NULL for the host. */
    pooled *free[CLASSES + 1]; /* The latest, and so the warmest, comes first. */
    pooled *quarantine[QUARANTINE];
    unsigned quarantined; /* So far. */
    tn_map strings;
};

tn_pool *tn_pool_new(tn_arena *arena)
{
    return tn_pool_on_device(arena, NULL, NULL);
}

tn_pool *tn_pool_on_device(tn_arena *arena, void *(*allocate)(void *device, size_t size),
                           void *device)
{
    return TN_DUP(arena, tn_pool, (&(tn_pool){arena, allocate, device}), 1);
}

static size_t capacity_of(int size_class)
{
    return (size_t)(SMALLEST + SMALLEST / STEPS * (size_class % STEPS)) << (size_class / STEPS);
}

static int class_for(size_t size)
{
    int size_class = size > SMALLEST ? STEPS * (63 - __builtin_clzll(size / SMALLEST)) : 0;
    while (capacity_of(size_class) < size)
        size_class++;
    return size_class;
}

static pooled *take(tn_pool *pool, int size_class, int largest_class)
{
    for (int c = size_class; c <= largest_class; c++) {
        pooled *reused = pool->free[c];
        if (reused) {
            pool->free[c] = reused->next_free;
            ASAN_UNPOISON_MEMORY_REGION(&reused->tensor, sizeof reused->tensor);
            return reused;
        }
    }
    pooled *fresh = TN_NEW(pool->arena, pooled);
    fresh->pool = pool;
    fresh->size_class = size_class;
    if (size_class < CLASSES)
        fresh->buffer = pool->device ? pool->allocate(pool->device, capacity_of(size_class))
                                     : tn_alloc_data(pool->arena, capacity_of(size_class));
    return fresh;
}

static tn_tensor *describe(pooled *p, tn_dtype dtype, tn_shape shape)
{
    tn_copy(p->dims, shape.dims, (size_t)shape.rank * sizeof *p->dims);
    p->tensor = (tn_tensor){
        dtype, {shape.rank, p->dims}, tn_shape_span(shape, 0, shape.rank), p->tensor.data};
    p->references = 1;
    p->counted_base = NULL;
    return &p->tensor;
}

tn_tensor *tn_pool_tensor(tn_pool *pool, tn_dtype dtype, tn_shape shape)
{
    size_t size = (size_t)tn_shape_span(shape, 0, shape.rank) * tn_dtype_size(dtype);
    int size_class = class_for(size);
    pooled *p = take(pool, size_class, (int)tn_min(size_class + SLACK, CLASSES - 1));
    p->tensor.data = p->buffer;
    if (!pool->device) {
        /* In the middle, so that two threads meet where they did in the buffer's last tensor, and
         * neither has to take cache lines from the other. */
        p->tensor.data =
            p->buffer + (capacity_of(p->size_class) - size) / 2 / CACHE_LINE * CACHE_LINE;
        ASAN_POISON_MEMORY_REGION(p->buffer, capacity_of(p->size_class));
        ASAN_UNPOISON_MEMORY_REGION(p->tensor.data, size);
    }
    return describe(p, dtype, shape);
}

static pooled *as_pooled(const tn_tensor *tensor)
{
    return tensor && !tensor->arena ? (pooled *)tensor : NULL;
}

bool tn_is_on_device(const tn_tensor *tensor)
{
    const pooled *p = as_pooled(tensor);
    const pooled *owner = p && tensor->base ? p->counted_base : p;
    return owner && owner->pool->device;
}

tn_tensor *tn_pool_view(tn_pool *pool, const tn_tensor *base, tn_shape shape)
{
    tn_tensor *view = describe(take(pool, CLASSES, CLASSES), base->dtype, shape);
    view->base = tn_retain(base->base ? base->base : base);
    ((pooled *)view)->counted_base = as_pooled(view->base);
    view->resource = view->base->resource;
    view->lasting = base->lasting;
    return view;
}

tn_tensor *tn_pool_borrow(tn_pool *pool, const tn_tensor *tensor)
{
    tn_tensor *view = tn_pool_view(pool, tensor, tensor->shape);
    view->lasting = false;
    return view;
}

tn_string tn_pool_string(tn_pool *pool, const char *data, size_t size)
{
    char *copy = tn_map_get_bytes(&pool->strings, data, size);
    if (!copy) {
        copy = tn_strndup(pool->arena, data, size);
        *tn_map_slot_bytes(pool->arena, &pool->strings, copy, size) = copy;
    }
    return (tn_string){copy, size};
}

const tn_tensor *tn_retain(const tn_tensor *tensor)
{
    if (as_pooled(tensor))
        as_pooled(tensor)->references++;
    return tensor;
}

static void drop(const tn_tensor *tensor, pooled **dead)
{
    pooled *p = as_pooled(tensor);
    if (!p || --p->references > 0)
        return;
    p->next_free = *dead;
    *dead = p;
}

static void drop_items(tn_resource *resource, pooled **dead)
{
    for (int64_t i = 0; i < resource->count; i++)
        drop(resource->items[i], dead);
    drop(resource->storage, dead);
    resource->role = TN_RESOURCE_NONE;
}

/* Gives the tensor that leaves the quarantine in exchange, or NULL. */
static pooled *poison(pooled *p)
{
    tn_pool *pool = p->pool;
    size_t size = p->size_class < CLASSES ? capacity_of(p->size_class) : 0;
    if (!pool->device)
        ASAN_POISON_MEMORY_REGION(p->buffer, size);
    ASAN_POISON_MEMORY_REGION(&p->tensor, sizeof p->tensor);
    if (pool->device || size > LARGEST_QUARANTINED)
        return p;
    pooled **place = &pool->quarantine[pool->quarantined++ % QUARANTINE], *oldest = *place;
    *place = p;
    return oldest;
}

static void recycle(pooled *p)
{
    if (TN_HAS_ASAN && !(p = poison(p)))
        return;
    p->next_free = p->pool->free[p->size_class];
    p->pool->free[p->size_class] = p;
}

/* Lists may hold lists to any depth, so this does not recurse. */
void tn_release(const tn_tensor *tensor)
{
    pooled *dead = NULL;
    drop(tensor, &dead);
    while (dead) {
        pooled *p = dead;
        dead = p->next_free;
        drop(p->counted_base ? &p->counted_base->tensor : NULL, &dead);
        if (p->resource && p->resource->role)
            drop_items(p->resource, &dead);
        recycle(p);
    }
}

tn_resource *tn_pool_attach(tn_tensor *tensor, tn_resource_role role)
{
    pooled *p = (pooled *)tensor;
    if (!p->resource)
        p->resource = TN_NEW(p->pool->arena, tn_resource);
    *p->resource = (tn_resource){role, .limit = -1, .promised = tn_unknown_shape()};
    return tensor->resource = p->resource;
}

bool tn_is_sole_reference(const tn_tensor *tensor)
{
    const pooled *p = as_pooled(tensor);
    return p && p->references == 1 && (!tensor->base || tn_is_sole_reference(tensor->base));
}

const tn_tensor *tn_lasting_source(const tn_tensor *tensor)
{
    return !tensor || !tensor->lasting ? NULL : tensor->base ? tensor->base : tensor;
}
