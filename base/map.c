/* Open addressing, with the hashes in an array of their own: in a large graph every pointer that a
 * search follows is a cache miss, and this way it follows none until the hash agrees. */
#include "base/map.h"

enum { FEWEST_CELLS = 4, LARGEST_BATCH = 512 };

typedef struct tn_map_entry {
    const void *key;
    size_t size;
    void *value;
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

/* Never 0, which marks an empty cell. */
static uint32_t hash_of(const void *key, size_t size)
{
    return (uint32_t)tn_hash(0, key, size) | 1U << 31;
}

static bool has_key(const entry *e, const void *key, size_t size)
{
    return e->size == size && (size == 0 || memcmp(e->key, key, size) == 0);
}

/* The cell that has the key, or else the empty one where it belongs. */
static size_t find_cell(const tn_map *map, const void *key, size_t size, uint32_t hash)
{
    size_t mask = map->cells - 1, cell = hash & mask;
    while (map->hashes[cell] &&
           (map->hashes[cell] != hash || !has_key(map->entries[cell], key, size)))
        cell = (cell + 1) & mask;
    return cell;
}

void *tn_map_get_bytes(const tn_map *map, const void *key, size_t size)
{
    if (map->count == 0)
        return NULL;
    size_t cell = find_cell(map, key, size, hash_of(key, size));
    return map->hashes[cell] ? map->entries[cell]->value : NULL;
}

void tn_map_prefetch(const tn_map *map, const char *key)
{
    size_t cell = hash_of(key, strlen(key)) & (map->cells - 1);
    if (map->cells) {
        __builtin_prefetch(&map->hashes[cell]);
        __builtin_prefetch(&map->entries[cell]);
    }
}

static void grow(tn_arena *arena, tn_map *map)
{
    size_t cells = map->cells ? 2 * map->cells : FEWEST_CELLS;
    while (cells < 2 * (size_t)map->expected)
        cells *= 2;
    uint32_t *hashes = TN_ARRAY(arena, uint32_t, cells);
    entry **entries = tn_alloc_unset(arena, cells * sizeof(entry *));
    for (size_t old = 0; old < map->cells; old++) {
        if (!map->hashes[old])
            continue;
        size_t cell = map->hashes[old] & (cells - 1);
        while (hashes[cell])
            cell = (cell + 1) & (cells - 1);
        hashes[cell] = map->hashes[old];
        entries[cell] = map->entries[old];
    }
    map->hashes = hashes;
    map->entries = entries;
    map->cells = cells;
}

/* Entries lie together, and not among what their owner allocates meanwhile. */
static entry *new_entry(tn_arena *arena, tn_map *map)
{
    if (map->spare_count == 0) {
        int count = (int)tn_clamp((int64_t)map->count, 1, LARGEST_BATCH);
        map->spare = tn_alloc_unset(arena, count * sizeof(entry));
        map->spare_count = count;
    }
    map->spare_count--;
    return map->spare++;
}

void **tn_map_slot_bytes(tn_arena *arena, tn_map *map, const void *key, size_t size)
{
    if (4 * map->count >= 3 * map->cells)
        grow(arena, map);
    uint32_t hash = hash_of(key, size);
    size_t cell = find_cell(map, key, size, hash);
    if (map->hashes[cell])
        return &map->entries[cell]->value;

    entry *added = map->entries[cell] = new_entry(arena, map);
    *added = (entry){key, size};
    map->hashes[cell] = hash;
    map->count++;
    return &added->value;
}
