/* The sorted table, in LevelDB's layout, that indexes a checkpoint; and its checksum. */
#ifndef TN_PROTO_SAVED_MODEL_TABLE_H
#define TN_PROTO_SAVED_MODEL_TABLE_H

#include "base/file.h"

/* Continues a CRC-32C, which starts at 0. */
uint32_t tn_crc32c(uint32_t crc, tn_bytes bytes);
/* As files store it. */
uint32_t tn_masked_crc(uint32_t crc);
bool tn_crc_matches(uint32_t crc, uint32_t stored);

typedef struct tn_table_row {
    tn_bytes key, value;
} tn_table_row;

typedef TN_VEC(tn_table_row) tn_table_rows;

/* Values point into `file`, unless that is compressed. */
tn_status tn_read_table(tn_arena *arena, tn_bytes file, tn_table_rows *rows);

#endif
