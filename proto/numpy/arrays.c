/* Files of arrays: one in an .npy, or several by name in an .npz. */
#include "proto/collections.h"
#include "proto/detect.h"
#include "proto/numpy/npy.h"
#include "proto/numpy/npz.h"
#include "proto/proto.h"
#include "proto/tensor_file.h"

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
        return tn_decode_npz(arena, contents, arrays);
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

static tn_status write_arrays(tn_arena *arena, const char *path, const tn_named_tensor *data,
                              int data_count)
{
    tn_named_arrays spread = {0};
    for (int i = 0; i < data_count; i++)
        tn_spread_data(arena, data[i], &spread);
    const tn_named_tensor *arrays = spread.at;
    int count = spread.count;
    if (count == 0 && !tn_has_ending(path, ".npz"))
        return tn_fail(TN_INVALID, "there is no array to write");
    if (tn_has_ending(path, ".pb") || tn_has_ending(path, "/"))
        return tn_write_tensor_protos(arena, path, arrays, count);
    if (!tn_has_ending(path, ".npy"))
        return tn_write_npz(arena, path, spread);
    if (count != 1)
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
