/* Hash maps from bytes to pointers, in an arena. Keys are borrowed. A zeroed map is empty. */
#ifndef TN_BASE_MAP_H
#define TN_BASE_MAP_H

#include "base/base.h"

typedef struct tn_map {
    size_t count;
    struct tn_map_entry *head, *spare;
    int spare_count;
    int expected; /* If the owner knows about how many there will be, that spares rehashing. */
} tn_map;

void *tn_map_get_bytes(const tn_map *map, const void *key, size_t size);
/* Where the key's value is kept; NULL is there if the key is new. The place never moves. */
void **tn_map_slot_bytes(tn_arena *arena, tn_map *map, const void *key, size_t size);

/* A hint that the key will soon be looked for. */
void tn_map_prefetch(const tn_map *map, const char *key);

static inline void *tn_map_get(const tn_map *map, const char *key)
{
    return tn_map_get_bytes(map, key, strlen(key));
}

static inline void **tn_map_slot(tn_arena *arena, tn_map *map, const char *key)
{
    return tn_map_slot_bytes(arena, map, key, strlen(key));
}

#endif
