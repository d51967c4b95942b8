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

/* Left to itself, uthash lets chains grow to ten entries, and each is a cache miss. */
static void spread_out(tn_arena *arena, const tn_map *map)
{
    UT_hash_table *table = map->entries->hh.tbl;
    while (table->num_buckets < tn_max(table->num_items, 2 * (int64_t)map->expected))
        HASH_EXPAND_BUCKETS(hh, table, unused);
}

/* Entries lie together, and not among what their owner allocates meanwhile. */
static struct tn_map_entry *new_entry(tn_arena *arena, tn_map *map)
{
    enum { LARGEST_BATCH = 512 };
    if (map->spare_count == 0) {
        map->spare_count = (int)tn_clamp(HASH_COUNT(map->entries), 1, LARGEST_BATCH);
        map->spare = TN_ARRAY(arena, struct tn_map_entry, map->spare_count);
    }
    map->spare_count--;
    return map->spare++;
}

void **tn_map_slot_bytes(tn_arena *arena, tn_map *map, const void *key, size_t size)
{
    unsigned hash = (unsigned)tn_hash(0, key, size);
    struct tn_map_entry *entry = find(map, key, size, hash);
    if (!entry) {
        entry = new_entry(arena, map);
        HASH_ADD_KEYPTR_BYHASHVALUE(hh, map->entries, key, size, hash, entry);
        spread_out(arena, map);
    }
    return &entry->value;
}
