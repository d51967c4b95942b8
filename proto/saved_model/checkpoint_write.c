/* Writes a checkpoint of one shard. */
#include "proto/saved_model/sstable.h"
#include "proto/saved_model/writer.h"
#include "proto/wire.h"

typedef struct shard {
    const tn_serialiser *serialiser;
    int count;
    ProtobufCBinaryData *contents;
    TnTf__BundleEntry **entries;
} shard;

typedef struct summer {
    ProtobufCBuffer base;
    ProtobufCBuffer *sink;
    uint32_t crc;
} summer;

static void append_summed(ProtobufCBuffer *base, size_t size, const uint8_t *bytes)
{
    summer *s = (summer *)base;
    s->crc = tn_crc32c(s->crc, (tn_bytes){bytes, size});
    s->sink->append(s->sink, size, bytes);
}

static void produce_shard(const void *subject, ProtobufCBuffer *sink)
{
    const shard *s = subject;
    for (int i = 0; i < s->count; i++) {
        summer sum = {{append_summed}, sink};
        tn_emit_bytes(s->serialiser, s->contents[i], &sum.base);
        if (!s->entries[i]->has_crc32c)
            TN_SET(s->entries[i], crc32c, tn_masked_crc(sum.crc));
    }
}

/* All the lengths, their checksum, and all the bytes. A length is summed as a word. */
static ProtobufCBinaryData lay_out_strings(tn_arena *arena, const tn_tensor *tensor,
                                           TnTf__BundleEntry *entry)
{
    const tn_string *strings = tn_tensor_data(tensor);
    tn_text text = {arena};
    uint32_t crc = 0;
    for (int64_t i = 0; i < tensor->count; i++) {
        uint64_t size = strings[i].size;
        tn_add_varint(&text, size);
        crc = tn_crc32c(crc, (tn_bytes){(const uint8_t *)&size, size > UINT32_MAX ? 8 : 4});
    }
    size_t lengths = text.size;
    tn_text_bytes(&text, &(uint32_t){tn_masked_crc(crc)}, sizeof crc);
    for (int64_t i = 0; i < tensor->count; i++)
        tn_text_bytes(&text, strings[i].data, strings[i].size);
    crc = tn_crc32c(crc, (tn_bytes){(const uint8_t *)text.data + lengths, text.size - lengths});
    TN_SET(entry, crc32c, tn_masked_crc(crc));
    return (ProtobufCBinaryData){text.size, (uint8_t *)text.data};
}

static tn_sstable_row row_of(tn_arena *arena, const char *key, const tn_message *message)
{
    uint8_t *bytes = tn_alloc(arena, protobuf_c_message_get_packed_size(message), 1);
    return (tn_sstable_row){{(const uint8_t *)key, strlen(key)},
                            {bytes, protobuf_c_message_pack(message, bytes)}};
}

tn_status tn_write_checkpoint(tn_serialiser *serialiser, const char *prefix, tn_saved_values values)
{
    tn_arena *arena = serialiser->arena;
    shard s = {serialiser, values.count, TN_ARRAY(arena, ProtobufCBinaryData, values.count),
               .entries = TN_ARRAY(arena, TnTf__BundleEntry *, values.count)};
    size_t size = 0;
    for (int i = 0; i < values.count; i++) {
        const tn_tensor *tensor = values.at[i].tensor;
        TnTf__BundleEntry *entry = s.entries[i] = TN_MESSAGE(arena, tn_tf__bundle_entry, NULL);
        s.contents[i] = tensor->dtype == TN_STRING ? lay_out_strings(arena, tensor, entry)
                                                   : tn_defer_bytes(serialiser, tensor);
        TN_SET(entry, dtype, tn_dtype_code(TN_TENSORFLOW, tensor->dtype));
        entry->shape = tn_tf_write_shape(arena, tensor->shape);
        TN_SET(entry, offset, (int64_t)size);
        TN_SET(entry, size, (int64_t)s.contents[i].len);
        size += s.contents[i].len;
    }
    TN_TRY(tn_serialise(serialiser, tn_format(arena, "%s.data-00000-of-00001", prefix),
                        produce_shard, &s, size));

    TnTf__BundleHeader *header = TN_MESSAGE(arena, tn_tf__bundle_header, NULL);
    TN_SET(header, num_shards, 1);
    header->version = TN_MESSAGE(arena, tn_tf__versions, NULL);
    TN_SET(header->version, producer, 1);
    tn_sstable_rows rows = {0};
    TN_PUSH(arena, rows, row_of(arena, "", &header->base));
    for (int i = 0; i < values.count; i++)
        TN_PUSH(arena, rows, row_of(arena, values.at[i].key, &s.entries[i]->base));
    return tn_serialise_bytes(serialiser, tn_format(arena, "%s.index", prefix),
                              tn_make_sstable(arena, rows));
}
