#include "proto/detect.h"

#include <ctype.h>

#include "base/scanner.h"
#include "proto/wire.h"

enum { SAMPLE = 1024, ONNX_GRAPH_FIELD = 7 };

typedef struct signature {
    size_t offset;
    const char *bytes, *meaning;
} signature;

static const signature foreign_files[] = {
    {0, "<!DOCTYPE", "a web page, not a model"},
    {0, "<!doctype", "a web page, not a model"},
    {0, "<html", "a web page, not a model"},
    {0, "\xff\xfe", "text in UTF-16; save it as UTF-8"},
    {0, "\xfe\xff", "text in UTF-16; save it as UTF-8"},
    {0, "\x1f\x8b", "compressed with gzip; unpack it first"},
    {0, "PK\x03\x04", "a zip archive, such as a .keras or .pt file; export it as a graph first"},
    {0, "\x89HDF", "an HDF5 file; export the Keras model as a SavedModel first"},
    {0, "\x93NUMPY", "a NumPy array, not a model"},
    {4, "TFL3", "a TensorFlow Lite model, which tenon does not read"},
    {4, "ORTM", "in ONNX Runtime's own format, which tenon does not read"},
};

static tn_status refuse(tn_bytes contents, signature s)
{
    size_t size = strlen(s.bytes);
    if (contents.size >= s.offset + size && memcmp(contents.data + s.offset, s.bytes, size) == 0)
        return tn_fail(TN_INVALID, "it is %s", s.meaning);
    return TN_OK;
}

tn_status tn_refuse_lfs_pointer(tn_bytes contents)
{
    return refuse(contents, (signature){0, "version https://git-lfs",
                                        "a Git LFS pointer; `git lfs pull` fetches the real file"});
}

tn_status tn_refuse_foreign_file(tn_bytes contents)
{
    if (contents.size == 0)
        return tn_fail(TN_INVALID, "it is empty");
    for (int i = 0; i < TN_COUNT(foreign_files); i++)
        TN_TRY(refuse(contents, foreign_files[i]));
    return tn_refuse_lfs_pointer(contents);
}

/* Every binary model has a tag that is a control character near its start. */
static bool is_text(tn_bytes contents)
{
    for (size_t i = 0; i < contents.size && i < SAMPLE; i++)
        if (contents.data[i] < ' ' && !isspace(contents.data[i]))
            return false;
    return true;
}

static tn_container container_of_text(tn_bytes contents)
{
    tn_scanner s = tn_scanner_over(NULL, (const char *)contents.data, contents.size);
    if (tn_scan_accept(&s, "saved_model_schema_version") || tn_scan_accept(&s, "meta_graphs"))
        return TN_SAVED_MODEL_FILE;
    return tn_scan_accept(&s, "ir_version") ? TN_ONNX_FILE : TN_GRAPHDEF_FILE;
}

/* Field 1 is a node in a GraphDef, and a version in the others; only ONNX has a field 7. */
static tn_container container_of_wire(const char *path, tn_bytes contents)
{
    bool has_version = false;
    for (const char *fault = NULL; contents.size && !fault;) {
        tn_wire_field field;
        fault = tn_take_field(&contents, &field);
        bool is_nested = field.type == PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED;
        if (is_nested && (field.number == 1 || field.number == ONNX_GRAPH_FIELD))
            return field.number == 1 ? TN_GRAPHDEF_FILE : TN_ONNX_FILE;
        has_version |= field.number == 1 && field.type == PROTOBUF_C_WIRE_TYPE_VARINT;
    }
    if (tn_has_ending(path, ".onnx"))
        return TN_ONNX_FILE;
    return has_version ? TN_SAVED_MODEL_FILE : TN_GRAPHDEF_FILE;
}

tn_file_kind tn_detect_model(const char *path, tn_bytes contents)
{
    return is_text(contents) ? (tn_file_kind){container_of_text(contents), true}
                             : (tn_file_kind){container_of_wire(path, contents), false};
}
