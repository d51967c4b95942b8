/* The sorted table, in LevelDB's layout, that indexes a checkpoint; and its checksum. */
#ifndef TN_PROTO_SAVED_MODEL_SSTABLE_H
#define TN_PROTO_SAVED_MODEL_SSTABLE_H

#include "base/file.h"

/* Continues a CRC-32C, which starts at 0. */
uint32_t tn_crc32c(uint32_t crc, tn_bytes bytes);
/* As files store it. */
uint32_t tn_masked_crc(uint32_t crc);
bool tn_crc_matches(uint32_t crc, uint32_t stored);

typedef struct tn_sstable_row {
    tn_bytes key, value;
} tn_sstable_row;

typedef TN_VEC(tn_sstable_row) tn_sstable_rows;

/* Values point into `file`, unless that is compressed. */
tn_status tn_read_sstable(tn_arena *arena, tn_bytes file, tn_sstable_rows *rows);
/* The file of at least one row. They must be in the order of their keys. */
tn_bytes tn_make_sstable(tn_arena *arena, tn_sstable_rows rows);

#endif
