/* Files of arrays: one in an .npy, or several by name in an .npz, which is a zip archive. */
#include <zip.h>

#include "proto/collections.h"
#include "proto/detect.h"
#include "proto/numpy/npy.h"
#include "proto/proto.h"
#include "proto/tensor_file.h"

/* Deflate cannot do better, so a member that claims more is damaged. */
enum { BEST_COMPRESSION = 1100 };
/* A fixed date, in 1980, keeps the bytes the same from one run to the next. */
static const time_t member_date = 316000000;

static void discard(void *archive)
{
    zip_discard(*(zip_t **)archive);
}

static void free_source(void *source)
{
    zip_source_free(source);
}

static tn_status fail_in_zip(tn_status status, const char *what, zip_error_t *error)
{
    if (zip_error_code_zip(error) == ZIP_ER_MEMORY)
        return tn_fail(TN_NO_MEMORY, "out of memory");
    return tn_fail(status, "%s: %s", what, zip_error_strerror(error));
}

/* An archive in memory. It is discarded with the arena, unless it has been closed by then. */
typedef struct archive {
    zip_t *zip;
    zip_source_t *source;
} archive;

static tn_status open_archive(tn_arena *arena, tn_bytes contents, int flags, archive **opened)
{
    archive *a = *opened = TN_NEW(arena, archive);
    a->source = zip_source_buffer_create(contents.data, contents.size, 0, NULL);
    if (!a->source)
        return tn_fail(TN_NO_MEMORY, "out of memory");
    tn_arena_defer(arena, free_source, a->source);
    tn_arena_defer(arena, discard, &a->zip);

    zip_error_t error;
    zip_error_init(&error);
    a->zip = zip_open_from_source(a->source, flags, &error);
    if (a->zip)
        zip_source_keep(a->source); /* The archive has taken the first reference. */
    tn_status status =
        a->zip ? TN_OK : fail_in_zip(TN_INVALID, "it is truncated or damaged", &error);
    zip_error_fini(&error);
    return status;
}

static tn_status read_member(tn_arena *arena, zip_t *zip, const zip_stat_t *facts,
                             size_t archive_size, const tn_tensor **tensor)
{
    if (facts->size / BEST_COMPRESSION > archive_size)
        return tn_fail(TN_INVALID, "it is damaged: its size cannot be right");
    uint8_t *bytes = tn_alloc_data(arena, facts->size + 1);
    zip_file_t *member = zip_fopen_index(zip, facts->index, 0);
    if (!member)
        return fail_in_zip(TN_INVALID, "cannot read it", zip_get_error(zip));
    /* Reading past the end is what checks the checksum. */
    bool whole = zip_fread(member, bytes, facts->size) == (zip_int64_t)facts->size &&
                 zip_fread(member, bytes + facts->size, 1) == 0;
    if (!whole)
        tn_set_error("it is damaged: %s", zip_file_strerror(member));
    zip_fclose(member);
    return whole ? tn_decode_npy(arena, (tn_bytes){bytes, facts->size}, tensor) : TN_INVALID;
}

static tn_status read_npz(tn_arena *arena, tn_bytes contents, tn_named_arrays *arrays)
{
    archive *a;
    TN_TRY(open_archive(arena, contents, ZIP_RDONLY, &a));
    for (zip_int64_t i = 0; i < zip_get_num_entries(a->zip, 0); i++) {
        zip_stat_t facts;
        if (zip_stat_index(a->zip, (zip_uint64_t)i, 0, &facts) != 0)
            return fail_in_zip(TN_INVALID, "it is damaged", zip_get_error(a->zip));
        if (tn_has_ending(facts.name, "/") || strncmp(facts.name, "__MACOSX/", 9) == 0)
            continue; /* What an archiver adds to the files that it is given. */
        size_t ending = tn_has_ending(facts.name, ".npy") ? strlen(".npy") : 0;
        tn_named_tensor array = {tn_strndup(arena, facts.name, strlen(facts.name) - ending)};
        TN_TRY_AT(read_member(arena, a->zip, &facts, contents.size, &array.tensor), "array '%s'",
                  array.name);
        TN_PUSH(arena, *arrays, array);
    }
    return TN_OK;
}

static bool starts_with(tn_bytes contents, const char *magic)
{
    return contents.size >= strlen(magic) && memcmp(contents.data, magic, strlen(magic)) == 0;
}

tn_status tn_read_arrays(tn_arena *arena, const char *path, tn_named_arrays *arrays,
                         bool *is_archive)
{
    tn_bytes contents;
    TN_TRY(tn_map_file(arena, path, &contents));
    *is_archive = starts_with(contents, "PK");
    if (*is_archive)
        return read_npz(arena, contents, arrays);
    tn_named_tensor array = {""};
    if (starts_with(contents, TN_NPY_MAGIC)) {
        TN_TRY(tn_decode_npy(arena, contents, &array.tensor));
    } else if (tn_is_tensor_proto(contents)) {
        TN_TRY(tn_decode_tensor_proto(arena, contents, &array));
    } else {
        TN_TRY(tn_refuse_foreign_file(contents));
        return tn_fail(TN_INVALID, "it is neither an .npy nor an .npz file, nor a TensorProto");
    }
    TN_PUSH(arena, *arrays, array);
    return TN_OK;
}

bool tn_is_array_file(tn_arena *arena, const char *path)
{
    tn_arena *scratch = tn_arena_new(arena);
    tn_bytes contents;
    bool is = tn_map_file(scratch, path, &contents) == TN_OK &&
              (starts_with(contents, "PK") || starts_with(contents, TN_NPY_MAGIC) ||
               tn_is_tensor_proto(contents));
    tn_arena_free(scratch);
    return is;
}

static tn_status write_npy(FILE *file, void *argument)
{
    const tn_npy *npy = argument;
    fwrite(npy->header.data, 1, npy->header.size, file);
    if (npy->elements.size)
        fwrite(npy->elements.data, 1, npy->elements.size, file);
    return TN_OK;
}

static tn_status add_member(tn_arena *arena, zip_t *zip, tn_named_tensor array)
{
    tn_npy npy;
    TN_TRY(tn_encode_npy(arena, array.tensor, &npy));
    const char *name = tn_format(arena, "%s.npy", array.name);
    zip_buffer_fragment_t parts[] = {{(uint8_t *)npy.header.data, npy.header.size},
                                     {(uint8_t *)npy.elements.data, npy.elements.size}};
    zip_source_t *source = zip_source_buffer_fragment(zip, parts, TN_COUNT(parts), 0);
    zip_int64_t index = source ? zip_file_add(zip, name, source, ZIP_FL_OVERWRITE) : -1;
    if (index < 0)
        zip_source_free(source);
    if (index < 0 || zip_set_file_compression(zip, (zip_uint64_t)index, ZIP_CM_STORE, 0) != 0 ||
        zip_file_set_mtime(zip, (zip_uint64_t)index, member_date, 0) != 0)
        return fail_in_zip(TN_INVALID, "cannot add it", zip_get_error(zip));
    return TN_OK;
}

static tn_status write_source(FILE *file, void *source)
{
    char piece[1 << 14];
    zip_int64_t size = zip_source_open(source);
    while (size >= 0 && (size = zip_source_read(source, piece, sizeof piece)) > 0)
        fwrite(piece, 1, (size_t)size, file);
    return size == 0 ? TN_OK
                     : fail_in_zip(TN_IO_ERROR, "cannot write it", zip_source_error(source));
}

/* By way of memory: libzip's own temporary file would outlive an interrupt. */
static tn_status write_npz(tn_arena *arena, const char *path, const tn_named_tensor *arrays,
                           int count)
{
    archive *a;
    TN_TRY(open_archive(arena, (tn_bytes){0}, ZIP_TRUNCATE, &a));
    for (int i = 0; i < count; i++)
        TN_TRY_AT(add_member(arena, a->zip, arrays[i]), "array '%s'", arrays[i].name);
    if (zip_close(a->zip) != 0)
        return fail_in_zip(TN_IO_ERROR, "cannot write it", zip_get_error(a->zip));
    a->zip = NULL;
    return tn_replace_file(arena, path, write_source, a->source);
}

static tn_status write_arrays(tn_arena *arena, const char *path, const tn_named_tensor *data,
                              int data_count)
{
    tn_named_arrays spread = {0};
    for (int i = 0; i < data_count; i++)
        tn_spread_data(arena, data[i], &spread);
    const tn_named_tensor *arrays = spread.at;
    int count = spread.count;
    if (count == 0)
        return tn_fail(TN_INVALID, "there is no array to write");
    if (tn_has_ending(path, ".pb") || tn_has_ending(path, "/"))
        return tn_write_tensor_protos(arena, path, arrays, count);
    if (!tn_has_ending(path, ".npy"))
        return write_npz(arena, path, arrays, count);
    if (count > 1)
        return tn_fail(TN_INVALID, "an .npy file holds one array, not %d; use .npz", count);
    tn_npy npy;
    TN_TRY(tn_encode_npy(arena, arrays[0].tensor, &npy));
    return tn_replace_file(arena, path, write_npy, &npy);
}

static tn_status try_write_arrays(tn_arena *arena, const char *path, const tn_named_tensor *arrays,
                                  int count)
{
    TN_GUARDED(write_arrays(arena, path, arrays, count));
}

tn_status tn_write_arrays(tn_arena *arena, const char *path, const tn_named_tensor *arrays,
                          int count)
{
    tn_arena *scratch = tn_arena_new(arena);
    tn_status status = try_write_arrays(scratch, path, arrays, count);
    tn_arena_free(scratch);
    return status;
}
