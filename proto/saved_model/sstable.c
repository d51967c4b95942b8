#include "proto/saved_model/sstable.h"

#include <snappy-c.h>

#include "proto/wire.h"

enum { FOOTER_SIZE = 48, TRAILER_SIZE = 5, LONGEST_KEY = 1 << 14 };
enum { UNCOMPRESSED, SNAPPY };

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
    static const uint8_t magic[] = {0x57, 0xfb, 0x80, 0x8b, 0x24, 0x75, 0x47, 0xdb};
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
