/* Memory. Everything belongs to an arena, and every arena but a context's to a parent.
 *
 * Allocation never returns NULL. When memory runs out it unwinds to the innermost TN_GUARDED,
 * which each public entry point has; what was under construction stays with its arena and goes
 * with it. So anything else that must be released is registered with tn_arena_defer. */
#ifndef TN_BASE_ARENA_H
#define TN_BASE_ARENA_H

#include <setjmp.h>
#include <stdbool.h>
#include <stddef.h>

#include <tenon/status.h>

typedef struct tn_arena tn_arena;

tn_arena *tn_arena_new(tn_arena *parent);
/* For many small ones that last as long as their parent: it and its first bytes lie in that. */
tn_arena *tn_arena_within(tn_arena *parent);
void tn_arena_free(tn_arena *arena);
/* Releases the contents, children included, and keeps a block for reuse. */
void tn_arena_clear(tn_arena *arena);
/* Calls `release` when the arena goes, latest first, or at once if this call runs out of memory. */
void tn_arena_defer(tn_arena *arena, void (*release)(void *), void *resource);
/* Whether `matches` holds for a resource that the arena, or one below it, will give to `release`.
 */
bool tn_arena_holds(const tn_arena *arena, void (*release)(void *),
                    bool (*matches)(const void *resource, const void *key), const void *key);

/* Both are of the whole tree that the arena is in. Past the limit, memory counts as run out. */
size_t tn_arena_limit(tn_arena *arena, size_t bytes); /* Returns the earlier one. */
size_t tn_arena_used(const tn_arena *arena);

/* From now on tn_arena_poll unwinds, in the whole tree. Any thread may ask for that. */
void tn_arena_interrupt(tn_arena *arena);
/* For long loops. Making an arena polls too. Every guard that is entered gives TN_INTERRUPTED then,
 * even if the code in between takes the failure for something else. */
void tn_arena_poll(const tn_arena *arena);

/* Zeroed room for `count` items. */
void *tn_alloc(tn_arena *arena, size_t count, size_t size) __attribute__((returns_nonnull));
void *tn_alloc_unset(tn_arena *arena, size_t size) __attribute__((returns_nonnull));
/* Room for tensor data: not zeroed, and on a cache line unless small. */
void *tn_alloc_data(tn_arena *arena, size_t size) __attribute__((returns_nonnull));
void *tn_memdup(tn_arena *arena, const void *items, size_t count, size_t size)
    __attribute__((returns_nonnull));
/* Moves the `used` bytes of an allocation to a larger one. The old one may be gone after that. */
void *tn_enlarge(tn_arena *arena, void *data, size_t used, size_t size)
    __attribute__((returns_nonnull));

#define TN_NEW(arena, type) ((type *)tn_alloc(arena, 1, sizeof(type)))
#define TN_ARRAY(arena, type, count) ((type *)tn_alloc(arena, (size_t)(count), sizeof(type)))
#define TN_DUP(arena, type, items, count) \
    ((type *)tn_memdup(arena, items, (size_t)(count), sizeof(type)))

typedef struct tn_guard {
    jmp_buf landing;
    struct tn_guard *outer;
    bool is_interrupted;
} tn_guard;

void tn_guard_enter(tn_guard *guard);
tn_status tn_guard_leave(tn_guard *guard, tn_status status);
/* For allocators alone: unwinds to the innermost guard. The message must be set. */
_Noreturn void tn_out_of_memory(void);

/* The body of a public function: returns what `call` does, or TN_NO_MEMORY. */
#define TN_GUARDED(call)                                 \
    do {                                                 \
        tn_guard guard;                                  \
        tn_guard_enter(&guard);                          \
        if (setjmp(guard.landing))                       \
            return tn_guard_leave(&guard, TN_NO_MEMORY); \
        return tn_guard_leave(&guard, (call));           \
    } while (0)

#endif
