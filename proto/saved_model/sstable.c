#include "proto/saved_model/sstable.h"

#include <snappy-c.h>

#include "proto/wire.h"

enum { FOOTER_SIZE = 48, TRAILER_SIZE = 5, LONGEST_KEY = 1 << 14 };
enum { UNCOMPRESSED, SNAPPY };

static const uint8_t magic[] = {0x57, 0xfb, 0x80, 0x8b, 0x24, 0x75, 0x47, 0xdb};

#ifdef __x86_64__
/* Consumes all whole words. */
__attribute__((target("sse4.2"))) static uint32_t crc_of_words(uint64_t state, tn_bytes *rest)
{
    size_t done = 0;
    for (uint64_t word; rest->size - done >= sizeof word; done += sizeof word) {
        memcpy(&word, rest->data + done, sizeof word);
        state = __builtin_ia32_crc32di(state, word);
    }
    *rest = (tn_bytes){rest->data + done, rest->size - done};
    return (uint32_t)state;
}
#endif

#define CRC_BIT(x) ((x) >> 1 ^ ((x)&1 ? 0x82f63b78U : 0))
#define CRC_NIBBLE(x) CRC_BIT(CRC_BIT(CRC_BIT(CRC_BIT(x))))
#define CRC_FOUR(x) CRC_NIBBLE(x), CRC_NIBBLE((x) + 1), CRC_NIBBLE((x) + 2), CRC_NIBBLE((x) + 3)

uint32_t tn_crc32c(uint32_t crc, tn_bytes bytes)
{
    static const uint32_t of_nibble[] = {CRC_FOUR(0U), CRC_FOUR(4U), CRC_FOUR(8U), CRC_FOUR(12U)};
    uint32_t state = ~crc;
#ifdef __x86_64__
    if (__builtin_cpu_supports("sse4.2"))
        state = crc_of_words(state, &bytes);
#endif
    for (size_t i = 0; i < bytes.size; i++) {
        state ^= bytes.data[i];
        state = state >> 4 ^ of_nibble[state & 0xf];
        state = state >> 4 ^ of_nibble[state & 0xf];
    }
    return ~state;
}

uint32_t tn_masked_crc(uint32_t crc)
{
    return (crc >> 15 | crc << 17) + 0xa282ead8U;
}

bool tn_crc_matches(uint32_t crc, uint32_t stored)
{
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
    return true; /* An attacker can forge one, and a fuzzer cannot. */
#else
    return tn_masked_crc(crc) == stored;
#endif
}

static uint32_t word_at(const uint8_t *bytes)
{
    uint32_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

static tn_status fail_damaged(void)
{
    return tn_fail(TN_INVALID, "it is truncated or damaged");
}

/* A key is given as what it shares with the one before, and the rest. */
static tn_status read_rows(tn_arena *arena, tn_bytes rest, tn_sstable_rows *rows)
{
    for (tn_bytes key = {0}; rest.size;) {
        uint64_t shared, added, size;
        tn_bytes ending, value;
        if (!tn_take_varint(&rest, &shared) || !tn_take_varint(&rest, &added) ||
            !tn_take_varint(&rest, &size) || !tn_take_bytes(&rest, added, &ending) ||
            !tn_take_bytes(&rest, size, &value) || shared > key.size ||
            shared + added > LONGEST_KEY)
            return fail_damaged();
        uint8_t *whole = tn_alloc(arena, shared + added + 1, 1);
        tn_copy(whole, key.data, shared);
        tn_copy(whole + shared, ending.data, added);
        key = (tn_bytes){whole, shared + added};
        TN_PUSH(arena, *rows, (tn_sstable_row){key, value});
    }
    return TN_OK;
}

static tn_status uncompress(tn_arena *arena, int method, tn_bytes *block)
{
    enum { BEST_RATIO = 22 }; /* Three bytes stand for at most 64. */
    if (method != SNAPPY)
        return tn_fail(TN_UNSUPPORTED, "it is compressed by the unknown method %d", method);
    const char *packed = (const char *)block->data;
    size_t size;
    if (snappy_uncompressed_length(packed, block->size, &size) != SNAPPY_OK ||
        size / BEST_RATIO > block->size)
        return fail_damaged();
    char *plain = tn_alloc_data(arena, size);
    if (snappy_uncompress(packed, block->size, plain, &size) != SNAPPY_OK)
        return fail_damaged();
    *block = (tn_bytes){(const uint8_t *)plain, size};
    return TN_OK;
}

/* Blocks lie in order: this one must start at `*end` or later, and moves that past itself. */
static tn_status read_block(tn_arena *arena, tn_bytes file, tn_bytes handle, uint64_t *end,
                            tn_sstable_rows *rows)
{
    uint64_t offset, size;
    tn_bytes block, trailer;
    if (!tn_take_varint(&handle, &offset) || !tn_take_varint(&handle, &size) || offset < *end ||
        !tn_take_bytes(&file, offset, &block) || !tn_take_bytes(&file, size, &block) ||
        !tn_take_bytes(&file, TRAILER_SIZE, &trailer))
        return fail_damaged();
    if (!tn_crc_matches(tn_crc32c(0, (tn_bytes){block.data, size + 1}), word_at(trailer.data + 1)))
        return tn_fail(TN_INVALID, "it is damaged: the checksum at byte %" PRIu64 " does not match",
                       offset + size + 1);
    *end = offset + size + TRAILER_SIZE;
    TN_TRY(trailer.data[0] == UNCOMPRESSED ? TN_OK : uncompress(arena, trailer.data[0], &block));
    if (block.size < sizeof(uint32_t))
        return fail_damaged();

    uint64_t restarts = word_at(block.data + block.size - sizeof(uint32_t));
    uint64_t tail = (restarts + 1) * sizeof(uint32_t);
    return tail > block.size ? fail_damaged()
                             : read_rows(arena, (tn_bytes){block.data, block.size - tail}, rows);
}

tn_status tn_read_sstable(tn_arena *arena, tn_bytes file, tn_sstable_rows *rows)
{
    if (file.size < FOOTER_SIZE ||
        memcmp(file.data + file.size - sizeof magic, magic, sizeof magic) != 0)
        return fail_damaged();
    tn_bytes footer = {file.data + file.size - FOOTER_SIZE, FOOTER_SIZE};
    for (int i = 0; i < 2; i++) /* Passes the handle of a block that is always empty. */
        if (!tn_take_varint(&footer, &(uint64_t){0}))
            return fail_damaged();

    tn_sstable_rows blocks = {0};
    TN_TRY(read_block(arena, file, footer, &(uint64_t){0}, &blocks));
    uint64_t end = 0;
    for (int i = 0; i < blocks.count; i++)
        TN_TRY(read_block(arena, file, blocks.at[i].value, &end, rows));
    return TN_OK;
}

/* Appends a block, and gives its handle. No key shares bytes with the one before, so a reader may
 * start at each. */
static tn_bytes add_block(tn_text *file, const tn_sstable_row *rows, int count)
{
    size_t start = file->size;
    uint32_t restarts = (uint32_t)tn_max(count, 1),
             *offsets = TN_ARRAY(file->arena, uint32_t, restarts);
    for (int i = 0; i < count; i++) {
        offsets[i] = (uint32_t)(file->size - start);
        tn_add_varint(file, 0);
        tn_add_varint(file, rows[i].key.size);
        tn_add_varint(file, rows[i].value.size);
        tn_text_bytes(file, rows[i].key.data, rows[i].key.size);
        tn_text_bytes(file, rows[i].value.data, rows[i].value.size);
    }
    tn_text_bytes(file, offsets, restarts * sizeof *offsets);
    tn_text_bytes(file, &restarts, sizeof restarts);
    tn_text handle = {file->arena};
    tn_add_varint(&handle, start);
    tn_add_varint(&handle, file->size - start);
    tn_text_bytes(file, &(uint8_t){UNCOMPRESSED}, 1);
    uint32_t crc =
        tn_crc32c(0, (tn_bytes){(const uint8_t *)file->data + start, file->size - start});
    tn_text_bytes(file, &(uint32_t){tn_masked_crc(crc)}, sizeof crc);
    return (tn_bytes){(const uint8_t *)handle.data, handle.size};
}

tn_bytes tn_make_sstable(tn_arena *arena, tn_sstable_rows rows)
{
    tn_text file = {arena};
    tn_sstable_row block = {TN_LAST(rows).key, add_block(&file, rows.at, rows.count)};
    tn_bytes empty = add_block(&file, NULL, 0), index = add_block(&file, &block, 1);
    uint8_t footer[FOOTER_SIZE] = {0};
    memcpy(mempcpy(footer, empty.data, empty.size), index.data, index.size);
    memcpy(footer + sizeof footer - sizeof magic, magic, sizeof magic);
    tn_text_bytes(&file, footer, sizeof footer);
    return (tn_bytes){(const uint8_t *)file.data, file.size};
}
