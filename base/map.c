#include "base/map.h"

/* Arenas do not return when they fail, so uthash's own exit is never reached. */
#define uthash_malloc(size) tn_alloc_data(arena, size)
#define uthash_free(pointer, size) ((void)0)
#include <uthash.h>

struct tn_map_entry {
    void *value;
    UT_hash_handle hh;
};

uint64_t tn_hash(uint64_t seed, const void *bytes, size_t size)
{
    const char *next = bytes;
    uint64_t hash = seed ^ size, word;
    for (; size >= sizeof word; size -= sizeof word, next += sizeof word) {
        memcpy(&word, next, sizeof word);
        hash = tn_mix(hash ^ word);
    }
    word = 0;
    tn_copy(&word, next, size);
    return tn_mix(hash ^ word);
}

static struct tn_map_entry *find(const tn_map *map, const void *key, size_t size, unsigned hash)
{
    struct tn_map_entry *entry;
    HASH_FIND_BYHASHVALUE(hh, map->entries, key, size, hash, entry);
    return entry;
}

void *tn_map_get_bytes(const tn_map *map, const void *key, size_t size)
{
    struct tn_map_entry *entry = find(map, key, size, (unsigned)tn_hash(0, key, size));
    return entry ? entry->value : NULL;
}

void **tn_map_slot_bytes(tn_arena *arena, tn_map *map, const void *key, size_t size)
{
    unsigned hash = (unsigned)tn_hash(0, key, size);
    struct tn_map_entry *entry = find(map, key, size, hash);
    if (!entry) {
        entry = TN_NEW(arena, struct tn_map_entry);
        HASH_ADD_KEYPTR_BYHASHVALUE(hh, map->entries, key, size, hash, entry);
    }
    return &entry->value;
}
