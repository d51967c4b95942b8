/* Files of arrays: one in an .npy, or several by name in an .npz, which is a zip archive. */
#include <zip.h>

#include "proto/detect.h"
#include "proto/numpy/npy.h"
#include "proto/proto.h"

/* Deflate cannot do better, so a member that claims more is damaged. */
enum { BEST_COMPRESSION = 1100 };
/* A fixed date, in 1980, keeps the bytes the same from one run to the next. */
static const time_t member_date = 316000000;

/* Discards the archive with the arena, unless it has been closed by then. */
static void discard(void *archive)
{
    zip_discard(*(zip_t **)archive);
}

static tn_status open_archive(tn_arena *arena, const char *path, int flags, zip_t ***archive)
{
    int code;
    *archive = TN_NEW(arena, zip_t *);
    tn_arena_defer(arena, discard, *archive);
    **archive = zip_open(path, flags, &code);
    if (**archive)
        return TN_OK;
    zip_error_t error;
    zip_error_init_with_code(&error, code);
    if (flags & ZIP_CREATE)
        tn_set_error("cannot write it: %s", zip_error_strerror(&error));
    else
        tn_set_error("it is truncated or damaged: %s", zip_error_strerror(&error));
    zip_error_fini(&error);
    return flags & ZIP_CREATE ? TN_IO_ERROR : TN_INVALID;
}

static tn_status read_member(tn_arena *arena, zip_t *archive, const zip_stat_t *facts,
                             size_t archive_size, const tn_tensor **tensor)
{
    if (facts->size / BEST_COMPRESSION > archive_size)
        return tn_fail(TN_INVALID, "it is damaged: its size cannot be right");
    uint8_t *bytes = tn_alloc_data(arena, facts->size + 1);
    zip_file_t *member = zip_fopen_index(archive, facts->index, 0);
    if (!member)
        return tn_fail(TN_INVALID, "%s", zip_strerror(archive));
    /* Reading past the end is what checks the checksum. */
    bool whole = zip_fread(member, bytes, facts->size) == (zip_int64_t)facts->size &&
                 zip_fread(member, bytes + facts->size, 1) == 0;
    if (!whole)
        tn_set_error("it is damaged: %s", zip_file_strerror(member));
    zip_fclose(member);
    return whole ? tn_decode_npy(arena, (tn_bytes){bytes, facts->size}, tensor) : TN_INVALID;
}

static tn_status read_npz(tn_arena *arena, const char *path, size_t size, tn_named_arrays *arrays)
{
    zip_t **archive;
    TN_TRY(open_archive(arena, path, ZIP_RDONLY, &archive));
    for (zip_int64_t i = 0; i < zip_get_num_entries(*archive, 0); i++) {
        zip_stat_t facts;
        if (zip_stat_index(*archive, (zip_uint64_t)i, 0, &facts) != 0)
            return tn_fail(TN_INVALID, "%s", zip_strerror(*archive));
        size_t ending = tn_has_ending(facts.name, ".npy") ? strlen(".npy") : 0;
        tn_named_tensor array = {tn_strndup(arena, facts.name, strlen(facts.name) - ending)};
        TN_TRY_AT(read_member(arena, *archive, &facts, size, &array.tensor), "array '%s'",
                  array.name);
        TN_PUSH(arena, *arrays, array);
    }
    discard(archive);
    *archive = NULL;
    return TN_OK;
}

static bool starts_with(tn_bytes contents, const char *magic)
{
    return contents.size >= strlen(magic) && memcmp(contents.data, magic, strlen(magic)) == 0;
}

tn_status tn_read_arrays(tn_arena *arena, const char *path, tn_named_arrays *arrays)
{
    tn_bytes contents;
    TN_TRY(tn_map_file(arena, path, &contents));
    if (starts_with(contents, "PK"))
        return read_npz(arena, path, contents.size, arrays);
    if (!starts_with(contents, TN_NPY_MAGIC)) {
        TN_TRY(tn_refuse_foreign_file(contents));
        return tn_fail(TN_INVALID, "it is neither an .npy nor an .npz file");
    }
    tn_named_tensor array = {""};
    TN_TRY(tn_decode_npy(arena, contents, &array.tensor));
    TN_PUSH(arena, *arrays, array);
    return TN_OK;
}

static tn_status write_npy(FILE *file, void *argument)
{
    const tn_npy *npy = argument;
    fwrite(npy->header.data, 1, npy->header.size, file);
    fwrite(npy->elements.data, 1, npy->elements.size, file);
    return TN_OK;
}

static tn_status add_member(tn_arena *arena, zip_t *archive, tn_named_tensor array)
{
    tn_npy npy;
    TN_TRY(tn_encode_npy(arena, array.tensor, &npy));
    const char *name = tn_format(arena, "%s.npy", array.name);
    zip_buffer_fragment_t parts[] = {{(uint8_t *)npy.header.data, npy.header.size},
                                     {(uint8_t *)npy.elements.data, npy.elements.size}};
    zip_source_t *source = zip_source_buffer_fragment(archive, parts, TN_COUNT(parts), 0);
    zip_int64_t index = source ? zip_file_add(archive, name, source, ZIP_FL_OVERWRITE) : -1;
    if (index < 0)
        zip_source_free(source);
    if (index < 0 || zip_set_file_compression(archive, (zip_uint64_t)index, ZIP_CM_STORE, 0) != 0 ||
        zip_file_set_mtime(archive, (zip_uint64_t)index, member_date, 0) != 0)
        return tn_fail(TN_IO_ERROR, "%s", zip_strerror(archive));
    return TN_OK;
}

/* libzip too fills a temporary file, and renames it. */
static tn_status write_npz(tn_arena *arena, const char *path, const tn_named_tensor *arrays,
                           int count)
{
    zip_t **archive;
    TN_TRY(open_archive(arena, path, ZIP_CREATE | ZIP_TRUNCATE, &archive));
    for (int i = 0; i < count; i++)
        TN_TRY_AT(add_member(arena, *archive, arrays[i]), "array '%s'", arrays[i].name);
    if (zip_close(*archive) != 0)
        return tn_fail(TN_IO_ERROR, "cannot write it: %s", zip_strerror(*archive));
    *archive = NULL;
    return TN_OK;
}

static tn_status write_arrays(tn_arena *arena, const char *path, const tn_named_tensor *arrays,
                              int count)
{
    if (count == 0)
        return tn_fail(TN_INVALID, "there is no array to write");
    if (!tn_has_ending(path, ".npy"))
        return write_npz(arena, path, arrays, count);
    if (count > 1)
        return tn_fail(TN_INVALID, "an .npy file holds one array, not %d; use .npz", count);
    tn_npy npy;
    TN_TRY(tn_encode_npy(arena, arrays[0].tensor, &npy));
    return tn_replace_file(arena, path, write_npy, &npy);
}

tn_status tn_write_arrays(tn_arena *arena, const char *path, const tn_named_tensor *arrays,
                          int count)
{
    tn_arena *scratch = tn_arena_new(arena);
    tn_status status = write_arrays(scratch, path, arrays, count);
    tn_arena_free(scratch);
    return status;
}
