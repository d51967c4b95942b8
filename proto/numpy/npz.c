#include "proto/numpy/npz.h"

#include <bzlib.h>
#include <limits.h>
#include <minizip/unzip.h>
#include <minizip/zip.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/map.h"
#include "proto/message.h"
#include "proto/numpy/npy.h"

enum {
    BEST_COMPRESSION = 1100, /* Deflate cannot do better: a member that claims more is damaged. */
    LARGEST_PIECE = 1 << 30, /* zlib counts in an int. */
    STORED = 0,
    ENCRYPTED = 1 << 0,
    NAMED_IN_UTF8 = 1 << 11,
    MADE_ON_UNIX = 3 << 8 | 45,
};

static void *open_stream(void *opaque, const void *stream, int mode)
{
    return (void *)stream;
}

static int leave_open(void *opaque, void *stream)
{
    return 0;
}

/* With these, minizip takes an open FILE in place of a path. */
static zlib_filefunc64_def *stream_functions(tn_arena *arena)
{
    zlib_filefunc64_def *functions = TN_NEW(arena, zlib_filefunc64_def);
    fill_fopen64_filefunc(functions);
    functions->zopen64_file = open_stream;
    functions->zclose_file = leave_open;
    return functions;
}

static void close_stream(void *stream)
{
    fclose(stream);
}

static void close_archive(void *archive)
{
    unzClose(archive);
}

static tn_status check_read(int code)
{
    if (code == UNZ_OK)
        return TN_OK;
    return code == Z_MEM_ERROR ? tn_fail(TN_NO_MEMORY, "out of memory")
                               : tn_fail(TN_INVALID, "it is damaged");
}

/* Little-endian; 0 past the end. */
static uint64_t number_at(tn_bytes bytes, uint64_t at, size_t size)
{
    uint64_t number = 0;
    if (at <= bytes.size && size <= bytes.size - at)
        memcpy(&number, bytes.data + at, size);
    return number;
}

/* Finds a member's bytes and their unpacked size, from its entry in the directory. minizip would,
 * but Debian 12's overlooks zip64's wide fields, which NumPy writes from 2 GiB on. */
static tn_status locate(tn_bytes contents, uint64_t at, tn_bytes *packed, size_t *size)
{
    enum { PACKED = 20, SIZE = 24, NAME = 28, EXTRA = 30, HEADER = 42, ENTRY_END = 46, ZIP64 = 1 };
    enum { HEADER_NAME = 26, HEADER_EXTRA = 28, HEADER_END = 30 };
    uint64_t extra = at + ENTRY_END + number_at(contents, at + NAME, 2);
    uint64_t end = extra + number_at(contents, at + EXTRA, 2);
    while (extra < end && number_at(contents, extra, 2) != ZIP64)
        extra += 4 + number_at(contents, extra + 2, 2);
    uint64_t fields[] = {SIZE, PACKED, HEADER}, wide = extra + 4;
    for (int i = 0; i < TN_COUNT(fields); i++) {
        fields[i] = number_at(contents, at + fields[i], 4);
        if (fields[i] == UINT32_MAX && wide < end) {
            fields[i] = number_at(contents, wide, 8);
            wide += 8;
        }
    }
    uint64_t start = fields[2] + HEADER_END + number_at(contents, fields[2] + HEADER_NAME, 2) +
                     number_at(contents, fields[2] + HEADER_EXTRA, 2);
    if (start > contents.size || fields[1] > contents.size - start ||
        fields[0] / BEST_COMPRESSION > contents.size)
        return tn_fail(TN_INVALID, "it is damaged: its size cannot be right");
    *packed = (tn_bytes){contents.data + start, fields[1]};
    *size = fields[0];
    return TN_OK;
}

static unsigned piece_of(size_t size)
{
    return size < LARGEST_PIECE ? (unsigned)size : LARGEST_PIECE;
}

static int inflate_all(tn_bytes packed, uint8_t *bytes, size_t size)
{
    z_stream z = {.next_in = (uint8_t *)packed.data, .next_out = bytes};
    int code = inflateInit2(&z, -MAX_WBITS);
    while (code == Z_OK) {
        z.avail_in = piece_of(packed.size - z.total_in);
        z.avail_out = piece_of(size - z.total_out);
        code = inflate(&z, Z_NO_FLUSH);
    }
    inflateEnd(&z);
    return code != Z_STREAM_END ? code : z.total_out == size ? Z_OK : Z_DATA_ERROR;
}

static int bunzip_all(tn_bytes packed, uint8_t *bytes, size_t size)
{
    unsigned made = (unsigned)size;
    int code = BZ2_bzBuffToBuffDecompress((char *)bytes, &made, (char *)packed.data,
                                          (unsigned)packed.size, 0, 0);
    return code == BZ_MEM_ERROR ? Z_MEM_ERROR : code == BZ_OK && made == size ? Z_OK : Z_DATA_ERROR;
}

/* A member that is not compressed stays in the file. */
static tn_status read_member(tn_arena *arena, tn_bytes contents, uint64_t at,
                             const unz_file_info64 *member, const tn_tensor **tensor)
{
    uLong method = member->compression_method;
    if (member->flag & ENCRYPTED)
        return tn_fail(TN_INVALID, "cannot read it: it is encrypted");
    if (method != STORED && method != Z_DEFLATED && method != Z_BZIP2ED)
        return tn_fail(TN_INVALID, "cannot read it: its compression is neither deflate nor bzip2");
    tn_bytes npy;
    size_t size;
    TN_TRY(locate(contents, at, &npy, &size));
    if (method != STORED) {
        uint8_t *bytes = tn_alloc_data(arena, size);
        TN_TRY(check_read((method == Z_DEFLATED ? inflate_all : bunzip_all)(npy, bytes, size)));
        npy = (tn_bytes){bytes, size};
    }
    if (crc32_z(0, npy.data, npy.size) != member->crc)
        return tn_fail(TN_INVALID, "it is damaged: its checksum is wrong");
    return tn_decode_npy(arena, npy, tensor);
}

static tn_status read_current(tn_arena *arena, unzFile archive, tn_bytes contents,
                              tn_named_arrays *arrays)
{
    unz_file_info64 member;
    TN_TRY(check_read(unzGetCurrentFileInfo64(archive, &member, NULL, 0, NULL, 0, NULL, 0)));
    char *name = tn_alloc(arena, member.size_filename + 1, 1);
    TN_TRY(check_read(
        unzGetCurrentFileInfo64(archive, NULL, name, member.size_filename, NULL, 0, NULL, 0)));
    if (tn_has_ending(name, "/") || strncmp(name, "__MACOSX/", 9) == 0)
        return TN_OK; /* What an archiver adds to the files that it is given. */
    if (tn_has_ending(name, ".npy"))
        name[strlen(name) - strlen(".npy")] = '\0';
    tn_named_tensor array = {name};
    TN_TRY_AT(read_member(arena, contents, unzGetOffset64(archive), &member, &array.tensor),
              "array '%s'", name);
    TN_PUSH(arena, *arrays, array);
    return TN_OK;
}

tn_status tn_decode_npz(tn_arena *arena, tn_bytes contents, tn_named_arrays *arrays)
{
    static const char empty[20] = "PK\5\6"; /* minizip takes this archive for none. */
    if (contents.size > sizeof empty && memcmp(contents.data, empty, sizeof empty) == 0)
        return TN_OK;
    FILE *stream = fmemopen((void *)contents.data, contents.size, "r");
    if (!stream)
        return tn_fail(TN_NO_MEMORY, "out of memory");
    tn_arena_defer(arena, close_stream, stream);
    unzFile archive = unzOpen2_64(stream, stream_functions(arena));
    if (!archive)
        return tn_fail(TN_INVALID, "it is truncated or damaged: it has no zip directory");
    tn_arena_defer(arena, close_archive, archive);

    unz_global_info64 directory;
    TN_TRY(check_read(unzGetGlobalInfo64(archive, &directory)));
    uint64_t count = 0;
    for (int at = unzGoToFirstFile(archive); at == UNZ_OK; at = unzGoToNextFile(archive), count++)
        TN_TRY(read_current(arena, archive, contents, arrays));
    return check_read(count >= directory.number_entry ? UNZ_OK : UNZ_BADZIPFILE);
}

typedef struct entry {
    const char *name;
    tn_npy npy;
} entry;

typedef struct listing {
    TN_VEC(entry) entries;
    zlib_filefunc64_def *functions;
} listing;

static int write_bytes(zipFile archive, tn_bytes bytes)
{
    int code = ZIP_OK;
    for (size_t done = 0; done < bytes.size && code == ZIP_OK; done += LARGEST_PIECE)
        code = zipWriteInFileInZip(archive, bytes.data + done, piece_of(bytes.size - done));
    return code;
}

static bool write_member(zipFile archive, const entry *e)
{
    /* A fixed date keeps the bytes the same from one run to the next. */
    static const zip_fileinfo facts = {.tmz_date = {.tm_mday = 1, .tm_year = 1980},
                                       .external_fa = (uLong)(S_IFREG | 0644) << 16};
    bool is_utf8 = tn_is_utf8((tn_bytes){(const uint8_t *)e->name, strlen(e->name)});
    bool is_zip64 = e->npy.header.size + e->npy.elements.size >= UINT32_MAX;
    return zipOpenNewFileInZip4_64(archive, e->name, &facts, NULL, 0, NULL, 0, NULL, STORED, 0, 0,
                                   0, 0, 0, NULL, 0, MADE_ON_UNIX, is_utf8 ? NAMED_IN_UTF8 : 0,
                                   is_zip64) == ZIP_OK &&
           write_bytes(archive, e->npy.header) == ZIP_OK &&
           write_bytes(archive, e->npy.elements) == ZIP_OK && zipCloseFileInZip(archive) == ZIP_OK;
}

static tn_status write_archive(FILE *file, void *argument)
{
    const listing *list = argument;
    zipFile archive = zipOpen2_64(file, APPEND_STATUS_CREATE, NULL, list->functions);
    bool is_whole = archive != NULL;
    for (int i = 0; i < list->entries.count && is_whole; i++)
        is_whole = write_member(archive, &list->entries.at[i]);
    return zipClose(archive, NULL) == ZIP_OK && is_whole ? TN_OK : tn_fail_with_errno("write");
}

/* minizip goes back to fill in each member's header, which a pipe does not allow. */
static tn_status write_by_way_of_memory(tn_arena *arena, const char *path, listing *list)
{
    char *bytes = NULL;
    size_t size = 0;
    FILE *memory = open_memstream(&bytes, &size);
    if (!memory)
        return tn_fail(TN_NO_MEMORY, "out of memory");
    bool is_whole = write_archive(memory, list) == TN_OK;
    is_whole &= fclose(memory) == 0;
    tn_arena_defer(arena, free, bytes);
    if (!is_whole)
        return tn_fail(TN_NO_MEMORY, "out of memory");
    return tn_write_file(arena, path, (tn_bytes){(const uint8_t *)bytes, size});
}

tn_status tn_write_npz(tn_arena *arena, const char *path, tn_named_arrays arrays)
{
    listing list = {.functions = stream_functions(arena)};
    tn_map last = {0}; /* Of arrays that share a name, the last is kept. */
    for (int i = 0; i < arrays.count; i++)
        *tn_map_slot(arena, &last, arrays.at[i].name) = &arrays.at[i];
    for (int i = 0; i < arrays.count; i++) {
        const tn_named_tensor *array = &arrays.at[i];
        if (tn_map_get(&last, array->name) != array)
            continue;
        entry e = {tn_format(arena, "%s.npy", array->name)};
        if (strlen(e.name) > UINT16_MAX)
            return tn_fail(TN_INVALID, "array '%.40s...': its name is too long for an .npz",
                           e.name);
        TN_TRY_AT(tn_encode_npy(arena, array->tensor, &e.npy), "array '%s'", array->name);
        TN_PUSH(arena, list.entries, e);
    }
    if (tn_is_stream(path))
        return write_by_way_of_memory(arena, path, &list);
    return tn_replace_file(arena, path, write_archive, &list);
}
