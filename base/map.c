/* uthash, on arenas. A table that has grown leaves its old buckets there. */
#include "base/map.h"

#define uthash_malloc(size) tn_alloc_unset(arena, size)
#define uthash_free(pointer, size) ((void)0)
#define HASH_FUNCTION(key, size, hash) ((hash) = (unsigned)tn_hash(0, key, size))
#include <uthash.h>

/* Each body of a model has maps of a few entries. */
#undef HASH_INITIAL_NUM_BUCKETS
#undef HASH_INITIAL_NUM_BUCKETS_LOG2
#define HASH_INITIAL_NUM_BUCKETS 8U
#define HASH_INITIAL_NUM_BUCKETS_LOG2 3U

enum { LARGEST_BATCH = 512 };

typedef struct tn_map_entry {
    void *value;
    UT_hash_handle hh;
} entry;

uint64_t tn_hash(uint64_t seed, const void *bytes, size_t size)
{
    const unsigned char *next = bytes;
    uint64_t hash = seed ^ size, word;
    for (; size >= sizeof word; size -= sizeof word, next += sizeof word) {
        memcpy(&word, next, sizeof word);
        hash = tn_mix(hash ^ word);
    }
    for (word = 0; size > 0; size--)
        word = word << 8 | next[size - 1];
    return tn_mix(hash ^ word);
}

void *tn_map_get_bytes(const tn_map *map, const void *key, size_t size)
{
    entry *found;
    key = size ? key : ""; /* Not NULL, for memcmp. */
    HASH_FIND(hh, map->head, key, size, found);
    return found ? found->value : NULL;
}

void tn_map_prefetch(const tn_map *map, const char *key)
{
    if (!map->head)
        return;
    const UT_hash_table *table = map->head->hh.tbl;
    unsigned hash, bucket;
    HASH_VALUE(key, strlen(key), hash);
    HASH_TO_BKT(hash, table->num_buckets, bucket);
    __builtin_prefetch(&table->buckets[bucket]);
}

/* Entries lie together, each on a cache line, and not among what their owner allocates. */
static entry *new_entry(tn_arena *arena, tn_map *map)
{
    if (map->spare_count == 0) {
        int count = (int)tn_clamp((int64_t)map->count, 1, LARGEST_BATCH);
        map->spare = tn_alloc_data(arena, count * sizeof(entry));
        map->spare_count = count;
    }
    map->spare_count--;
    *map->spare = (entry){0};
    return map->spare++;
}

/* uthash waits for a chain of ten, and in a large graph each link is a cache miss. */
static void keep_chains_short(tn_arena *arena, const tn_map *map)
{
    UT_hash_table *table = map->head->hh.tbl;
    while (table->num_buckets < tn_max(table->num_items, map->expected))
        HASH_EXPAND_BUCKETS(hh, table, unused);
}

void **tn_map_slot_bytes(tn_arena *arena, tn_map *map, const void *key, size_t size)
{
    entry *found;
    unsigned hash;
    key = size ? key : "";
    HASH_VALUE(key, size, hash);
    HASH_FIND_BYHASHVALUE(hh, map->head, key, size, hash, found);
    if (!found) {
        found = new_entry(arena, map);
        HASH_ADD_KEYPTR_BYHASHVALUE(hh, map->head, key, size, hash, found);
        map->count++;
        keep_chains_short(arena, map);
    }
    return &found->value;
}
