/* A checkpoint: an index, and shards that hold the tensors' bytes. */
#include "proto/detect.h"
#include "proto/saved_model/saved_model.h"
#include "proto/saved_model/sstable.h"
#include "proto/wire.h"

static const char *shard_name(const tn_checkpoint *c, int shard, int count)
{
    return tn_format(c->arena, "%s.data-%05d-of-%05d", c->name, shard, count);
}

static tn_status map_part(tn_checkpoint *c, const char *name, tn_bytes *bytes)
{
    const char *path = tn_format(c->arena, "%s/%s", c->folder, name);
    TN_TRY(tn_check_present(path));
    if (tn_map_file(c->arena, path, bytes) != TN_OK)
        return TN_INVALID; /* The model is incomplete, whatever the reason. */
    c->size += (int64_t)bytes->size;
    return tn_refuse_lfs_pointer(*bytes) == TN_OK ? TN_OK : TN_NOT_FOUND;
}

static bool find_bytes(const tn_checkpoint *c, const TnTf__BundleEntry *entry, tn_bytes *bytes)
{
    tn_bytes shard = c->shards.at[entry->shard_id];
    return tn_take_bytes(&shard, (uint64_t)entry->offset, bytes) &&
           tn_take_bytes(&shard, (uint64_t)entry->size, bytes);
}

/* Strings are stored as all their lengths, a checksum of those, and all their bytes. The lengths
 * enter the entry's checksum as words. `strings` may be NULL. */
static bool scan_strings(tn_bytes bytes, int64_t count, uint32_t *crc, tn_string *strings)
{
    uint64_t size;
    *crc = 0;
    for (int64_t i = 0; i < count; i++) {
        if (!tn_take_varint(&bytes, &size))
            return false;
        *crc = tn_crc32c(*crc, (tn_bytes){(const uint8_t *)&size, size > UINT32_MAX ? 8 : 4});
        if (strings)
            strings[i].size = size;
    }
    *crc = tn_crc32c(*crc, bytes);
    tn_bytes taken;
    bool whole = tn_take_bytes(&bytes, sizeof *crc, &taken);
    for (int64_t i = 0; strings && whole && i < count; i++) {
        whole = tn_take_bytes(&bytes, strings[i].size, &taken);
        strings[i].data = (const char *)taken.data;
    }
    return whole;
}

tn_status tn_checkpoint_header(const tn_checkpoint *c, const TnTf__BundleEntry *entry,
                               tn_tensor **tensor)
{
    tn_shape shape;
    TN_TRY(tn_tf_read_shape(c->arena, entry->shape, &shape));
    tn_dtype dtype = tn_without_ref(tn_dtype_from_code(TN_TENSORFLOW, entry->dtype));
    return tn_checked_tensor(c->arena, dtype, shape, tensor);
}

static tn_status check_entry(const tn_checkpoint *c, const TnTf__BundleEntry *entry)
{
    tn_bytes bytes;
    if (!find_bytes(c, entry, &bytes))
        return tn_fail(TN_INVALID, "the file is truncated");
    if (entry->dtype == TN_TF__DATA_TYPE__DT_VARIANT)
        return TN_OK; /* Such as an iterator's state, which has checksums of its own. */

    uint32_t crc = 0;
    if (entry->dtype == TN_TF__DATA_TYPE__DT_STRING) {
        tn_tensor *tensor;
        TN_TRY(tn_checkpoint_header(c, entry, &tensor));
        if (!scan_strings(bytes, tensor->count, &crc, NULL))
            return tn_fail(TN_INVALID, "the file is damaged");
    } else {
        crc = tn_crc32c(0, bytes);
    }
    return tn_crc_matches(crc, entry->crc32c)
               ? TN_OK
               : tn_fail(TN_INVALID, "the file is damaged: the checksum does not match");
}

static tn_status add_entry(tn_checkpoint *c, tn_sstable_row row)
{
    tn_message *message;
    TN_TRY_AT(tn_unpack(c->arena, &tn_tf__bundle_entry__descriptor, row.value, &message),
              "%s.index", c->name);
    TnTf__BundleEntry *entry = (TnTf__BundleEntry *)message;
    const char *name = (const char *)row.key.data + (row.key.size && !*row.key.data); /* A slice. */
    if (entry->shard_id < 0 || entry->shard_id >= c->shards.count)
        return tn_fail(TN_INVALID, "%s.index: '%s' is in no shard", c->name, name);
    *tn_map_slot_bytes(c->arena, &c->entries, row.key.data, row.key.size) = entry;
    if (entry->n_slices == 0)
        TN_TRY_AT(check_entry(c, entry), "%s: tensor '%s'",
                  shard_name(c, entry->shard_id, c->shards.count), name);
    return TN_OK;
}

static tn_status read_index(tn_checkpoint *c, tn_sstable_rows *rows, int *shards)
{
    tn_bytes index;
    tn_message *message;
    TN_TRY(map_part(c, tn_format(c->arena, "%s.index", c->name), &index));
    TN_TRY(tn_read_sstable(c->arena, index, rows));
    if (rows->count == 0 || rows->at[0].key.size)
        return tn_fail(TN_INVALID, "it has no header");
    TN_TRY(tn_unpack(c->arena, &tn_tf__bundle_header__descriptor, rows->at[0].value, &message));
    const TnTf__BundleHeader *header = (const TnTf__BundleHeader *)message;
    *shards = header->num_shards;
    return header->endianness ? tn_fail(TN_UNSUPPORTED, "its tensors are big-endian") : TN_OK;
}

tn_status tn_open_checkpoint(tn_arena *arena, const char *folder, const char *name,
                             tn_checkpoint *c)
{
    tn_sstable_rows rows = {0};
    int shards;
    *c = (tn_checkpoint){arena, folder, name};
    TN_TRY_AT(read_index(c, &rows, &shards), "%s.index", name);
    for (int i = 0; i < shards; i++) {
        const char *file = shard_name(c, i, shards);
        tn_bytes shard;
        TN_TRY_AT(map_part(c, file, &shard), "%s", file);
        TN_PUSH(arena, c->shards, shard);
    }
    for (int i = 1; i < rows.count; i++)
        TN_TRY(add_entry(c, rows.at[i]));
    return TN_OK;
}

tn_status tn_checkpoint_tensor(const tn_checkpoint *c, const TnTf__BundleEntry *entry,
                               const tn_tensor **tensor)
{
    tn_tensor *made;
    tn_bytes bytes;
    TN_TRY(tn_checkpoint_header(c, entry, &made));
    *tensor = made;
    if (!tn_dtype_in(made->dtype, TN_NUMBERS | TN_ONLY(TN_STRING)))
        return tn_fail(TN_UNSUPPORTED, "tenon cannot hold tensors of its type");
    if (entry->n_slices || !find_bytes(c, entry, &bytes))
        return tn_fail(TN_INVALID, "its entry in %s.index is damaged", c->name);
    if (made->dtype != TN_STRING)
        return tn_load_bytes(made, bytes.data, bytes.size);

    made->data = TN_ARRAY(c->arena, tn_string, made->count);
    if (!scan_strings(bytes, made->count, &(uint32_t){0}, made->data))
        return tn_fail(TN_INVALID, "its strings are damaged");
    *tensor = tn_tensor_copy(c->arena, made); /* Which terminates them. */
    return TN_OK;
}
