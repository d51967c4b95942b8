#include "base/arena.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "base/asan.h"
#include "base/base.h"

enum {
    ALIGNMENT = 16,
    CACHE_LINE = 64,
    ROOM_WITHIN = 256,
    FIRST_BLOCK = 1 << 10,
    PAGE = 4 << 10,
    SMALLEST_POPULATED = 64 << 10,
    LARGEST_IN_PAGES = 256 << 10, /* Twice as many pages take as long to get as one huge page. */
    HUGE_PAGE = 2 << 20,
    RED_ZONE = TN_HAS_ASAN ? 16 : 0,
};

typedef struct block {
    struct block *next;
    size_t size; /* With this header. */
} block;

typedef struct cleanup {
    struct cleanup *next;
    void (*release)(void *);
    void *resource;
} cleanup;

struct tn_arena {
    char *next, *end;
    block *blocks; /* The one being filled comes first. */
    block *large;  /* Each holds a single allocation. */
    cleanup *cleanups;
    tn_arena *first_child, *sibling, **link;
    tn_arena *root;
    atomic_size_t used; /* These three are kept in the root. */
    atomic_bool is_interrupted;
    bool is_within_parent; /* Until it has a block, it fills the bytes that follow it. */
    size_t limit;
};

static _Thread_local tn_guard *innermost;

void tn_guard_enter(tn_guard *guard)
{
    guard->outer = innermost;
    guard->is_interrupted = false;
    innermost = guard;
}

tn_status tn_guard_leave(tn_guard *guard, tn_status status)
{
    innermost = guard->outer;
    return guard->is_interrupted ? tn_fail(TN_INTERRUPTED, "interrupted") : status;
}

void tn_out_of_memory(void)
{
    if (!innermost)
        abort(); /* An entry point lacks its guard: tenon's fault, not the input's. */
    longjmp(innermost->landing, 1);
}

void tn_arena_interrupt(tn_arena *arena)
{
    arena->root->is_interrupted = true;
}

void tn_arena_poll(const tn_arena *arena)
{
    if (!arena->root->is_interrupted || !innermost)
        return;
    for (tn_guard *guard = innermost; guard; guard = guard->outer)
        guard->is_interrupted = true;
    longjmp(innermost->landing, 1);
}

static _Noreturn void fail_to_allocate(size_t size)
{
    tn_set_error("out of memory: %zu bytes could not be allocated", size);
    tn_out_of_memory();
}

size_t tn_arena_limit(tn_arena *arena, size_t bytes)
{
    size_t earlier = arena->root->limit;
    arena->root->limit = bytes;
    return earlier;
}

size_t tn_arena_used(const tn_arena *arena)
{
    return arena->root->used;
}

static void check_limit(const tn_arena *root, size_t size)
{
    if (size <= root->limit && root->used <= root->limit - size)
        return;
    tn_set_error("out of memory: %zu more bytes would pass the limit of %.4g MiB", size,
                 (double)root->limit / (1 << 20));
    tn_out_of_memory();
}

static block *add_block(tn_arena *arena, block **list, size_t size)
{
    check_limit(arena->root, size);
    /* First touches dominate the cost of fresh memory, and huge pages need 512 times fewer. */
    bool huge = size >= HUGE_PAGE;
    void *memory = NULL;
    if (size > PTRDIFF_MAX || posix_memalign(&memory, huge ? HUGE_PAGE : CACHE_LINE, size) != 0)
        fail_to_allocate(size);
    if (huge)
        madvise(memory, size, MADV_HUGEPAGE);
    else if (size >= SMALLEST_POPULATED) /* One call costs less than a fault for each page. */
        madvise((char *)memory - (uintptr_t)memory % PAGE, size, MADV_POPULATE_WRITE);

    arena->root->used += size;
    block *added = memory;
    *added = (block){*list, size};
    return *list = added;
}

static void free_blocks(tn_arena *arena, block *list)
{
    while (list) {
        block *next = list->next;
        arena->root->used -= list->size;
        free(list);
        list = next;
    }
}

static char *start_of_room(tn_arena *arena)
{
    return arena->blocks             ? (char *)(arena->blocks + 1)
           : arena->is_within_parent ? (char *)(arena + 1)
                                     : NULL;
}

static void start_filling(tn_arena *arena)
{
    arena->next = start_of_room(arena);
    arena->end =
        arena->blocks ? (char *)arena->blocks + arena->blocks->size : arena->next + ROOM_WITHIN;
    ASAN_POISON_MEMORY_REGION(arena->next, (size_t)(arena->end - arena->next));
}

/* Only for what does not fit into the block that is being filled. */
__attribute__((noinline)) static void add_room(tn_arena *arena, size_t needed)
{
    size_t grown = arena->blocks ? 2 * arena->blocks->size : FIRST_BLOCK;
    while (grown < sizeof(block) + needed)
        grown *= 2;
    add_block(arena, &arena->blocks, grown <= LARGEST_IN_PAGES ? grown : HUGE_PAGE);
    start_filling(arena);
}

__attribute__((noinline)) static void *allocate_large(tn_arena *arena, size_t size)
{
    if (size > PTRDIFF_MAX)
        fail_to_allocate(size);
    return (char *)add_block(arena, &arena->large, CACHE_LINE + size) + CACHE_LINE;
}

static inline void *allocate(tn_arena *arena, size_t size, size_t alignment)
{
    if (size > HUGE_PAGE / 32)
        return allocate_large(arena, size);
    size_t needed = size + alignment + RED_ZONE;
    if ((uintptr_t)arena->end - (uintptr_t)arena->next < needed)
        add_room(arena, needed);
    char *start = arena->next + (-(uintptr_t)arena->next & (alignment - 1));
    arena->next = start + size + RED_ZONE;
    ASAN_UNPOISON_MEMORY_REGION(start, size);
    return start;
}

static size_t total_size(size_t count, size_t size)
{
    size_t total;
    return __builtin_mul_overflow(count, size, &total) ? SIZE_MAX : total;
}

/* A type's size is a multiple of its alignment. Most of what is small needs only a pointer's. */
static size_t alignment_for(size_t size)
{
    return size % ALIGNMENT ? sizeof(void *) : ALIGNMENT;
}

void *tn_alloc(tn_arena *arena, size_t count, size_t size)
{
    size_t total = total_size(count, size);
    return memset(allocate(arena, total, ALIGNMENT), 0, total);
}

void *tn_alloc_unset(tn_arena *arena, size_t size)
{
    return allocate(arena, size, alignment_for(size));
}

void *tn_alloc_data(tn_arena *arena, size_t size)
{
    return allocate(arena, size, size > CACHE_LINE ? CACHE_LINE : ALIGNMENT);
}

void *tn_memdup(tn_arena *arena, const void *items, size_t count, size_t size)
{
    size_t total = total_size(count, size);
    void *copy = allocate(arena, total, alignment_for(total));
    tn_copy(copy, items, total);
    return copy;
}

/* The system moves a large block without copying it. */
void *tn_enlarge(tn_arena *arena, void *data, size_t used, size_t size)
{
    block *latest = arena->large;
    if (!latest || data != (char *)latest + CACHE_LINE || size > PTRDIFF_MAX) {
        void *larger = tn_alloc_data(arena, size);
        tn_copy(larger, data, used);
        return larger;
    }
    size_t added = CACHE_LINE + size - latest->size;
    check_limit(arena->root, added);
    latest = realloc(latest, CACHE_LINE + size);
    if (!latest)
        fail_to_allocate(size);
    latest->size += added;
    arena->root->used += added;
    arena->large = latest;
    return (char *)latest + CACHE_LINE;
}

static tn_arena *adopt(tn_arena *parent, tn_arena *arena)
{
    arena->root = parent ? parent->root : arena;
    arena->limit = SIZE_MAX;
    if (parent) {
        arena->link = &parent->first_child;
        arena->sibling = parent->first_child;
        if (arena->sibling)
            arena->sibling->link = &arena->sibling;
        parent->first_child = arena;
    }
    return arena;
}

tn_arena *tn_arena_new(tn_arena *parent)
{
    if (parent)
        tn_arena_poll(parent);
    tn_arena *arena = calloc(1, sizeof *arena);
    if (!arena)
        fail_to_allocate(sizeof *arena);
    return adopt(parent, arena);
}

tn_arena *tn_arena_within(tn_arena *parent)
{
    tn_arena *arena = allocate(parent, sizeof *arena + ROOM_WITHIN, ALIGNMENT);
    *arena = (tn_arena){.is_within_parent = true};
    start_filling(arena);
    return adopt(parent, arena);
}

static void destroy(tn_arena *arena)
{
    tn_arena_clear(arena);
    free_blocks(arena, arena->blocks);
    if (!arena->is_within_parent)
        free(arena);
}

__attribute__((noinline)) static void release_contents(tn_arena *arena)
{
    for (tn_arena *child = arena->first_child, *next; child; child = next) {
        next = child->sibling;
        destroy(child);
    }
    arena->first_child = NULL;
    for (; arena->cleanups; arena->cleanups = arena->cleanups->next)
        arena->cleanups->release(arena->cleanups->resource);
    free_blocks(arena, arena->large);
    arena->large = NULL;
    if (arena->blocks) {
        free_blocks(arena, arena->blocks->next);
        arena->blocks->next = NULL;
    }
    if (arena->next)
        start_filling(arena);
}

/* Scratch arenas are cleared all the time, and are mostly empty. */
void tn_arena_clear(tn_arena *arena)
{
    if (arena->next != start_of_room(arena) || arena->large || arena->first_child)
        release_contents(arena);
}

void tn_arena_free(tn_arena *arena)
{
    if (!arena)
        return;
    if (arena->link)
        *arena->link = arena->sibling;
    if (arena->sibling)
        arena->sibling->link = arena->link;
    destroy(arena);
}

static tn_status add_cleanup(tn_arena *arena, cleanup entry)
{
    arena->cleanups = TN_DUP(arena, cleanup, &entry, 1);
    return TN_OK;
}

static tn_status try_add_cleanup(tn_arena *arena, cleanup entry)
{
    TN_GUARDED(add_cleanup(arena, entry));
}

void tn_arena_defer(tn_arena *arena, void (*release)(void *), void *resource)
{
    if (try_add_cleanup(arena, (cleanup){arena->cleanups, release, resource}) != TN_OK) {
        release(resource);
        tn_out_of_memory();
    }
}

bool tn_arena_holds(const tn_arena *arena, void (*release)(void *),
                    bool (*matches)(const void *resource, const void *key), const void *key)
{
    for (const cleanup *c = arena->cleanups; c; c = c->next)
        if (c->release == release && matches(c->resource, key))
            return true;
    for (const tn_arena *child = arena->first_child; child; child = child->sibling)
        if (tn_arena_holds(child, release, matches, key))
            return true;
    return false;
}
