#include "proto/detect.h"

#include <ctype.h>
#include <schema/onnx.pb-c.h>

#include "base/scanner.h"
#include "proto/wire.h"

#define PICKLE "a Python pickle; export the model as a graph first"
#define CHECKPOINT "part of a checkpoint; name the SavedModel's folder, or the .meta file"

enum { SAMPLE = 1024, ONNX_GRAPH_FIELD = 7, VERSION_TAG = 1 << 3, META_GRAPHS_TAG = 2 << 3 | 2 };

typedef struct signature {
    int offset; /* From the end, if negative. */
    const char *bytes, *meaning;
} signature;

static const signature foreign_files[] = {
    {0, "<!DOCTYPE", "a web page, not a model"},
    {0, "<!doctype", "a web page, not a model"},
    {0, "<?xml", "XML, such as an OpenVINO model, which tenon does not read"},
    {0, "<html", "a web page, not a model"},
    {0, "\xff\xfe", "text in UTF-16; save it as UTF-8"},
    {0, "\xfe\xff", "text in UTF-16; save it as UTF-8"},
    {0, "\x80\x02", PICKLE},
    {0, "\x80\x03", PICKLE},
    {0, "\x80\x04", PICKLE},
    {0, "\x80\x05", PICKLE},
    {0, "GGUF", "a GGUF file, which holds weights but no graph"},
    {0, "model_checkpoint_path", CHECKPOINT},
    {-8, "\x57\xfb\x80\x8b\x24\x75\x47\xdb", CHECKPOINT},
    {0, "\xfd\x37zXZ", "compressed with xz; unpack it first"},
    {0, "\x28\xb5\x2f\xfd", "compressed with zstd; unpack it first"},
    {0, "\x1f\x8b", "compressed with gzip; unpack it first"},
    {0, "PK\x03\x04", "a zip archive, such as a .keras or .pt file; export it as a graph first"},
    {0, "\x89HDF", "an HDF5 file; export the Keras model as a SavedModel first"},
    {0, "\x93NUMPY", "a NumPy array, not a model"},
    {4, "TFL3", "a TensorFlow Lite model, which tenon does not read"},
    {4, "ORTM", "in ONNX Runtime's own format, which tenon does not read"},
};

static tn_status refuse(tn_bytes contents, signature s)
{
    int64_t size = (int64_t)strlen(s.bytes), end = (int64_t)contents.size;
    int64_t start = s.offset < 0 ? end + s.offset : s.offset;
    if (start >= 0 && start + size <= end && memcmp(contents.data + start, s.bytes, size) == 0)
        return tn_fail(TN_INVALID, "it is %s", s.meaning);
    return TN_OK;
}

tn_status tn_refuse_lfs_pointer(tn_bytes contents)
{
    return refuse(contents, (signature){0, "version https://git-lfs",
                                        "a Git LFS pointer; `git lfs pull` fetches the real file"});
}

/* Every binary model has a tag that is a control character near its start. */
static bool is_text(tn_bytes contents)
{
    for (size_t i = 0; i < contents.size && i < SAMPLE; i++)
        if (contents.data[i] < ' ' && !isspace(contents.data[i]))
            return false;
    return true;
}

static tn_scanner scanner_of(tn_bytes contents)
{
    return tn_scanner_over(NULL, (const char *)contents.data, contents.size);
}

/* No protobuf tag is a '<', and ONNX's syntax leaves control characters in strings as they are. */
static tn_encoding encoding_of(tn_bytes contents)
{
    tn_scanner s = scanner_of(contents);
    if (s.start < s.end && *s.start == '<')
        return TN_ONNX_TEXT;
    if (!is_text(contents))
        return TN_WIRE;
    if (tn_scan_peek(&s) == '{' || tn_scan_peek(&s) == '<')
        return tn_scan_peek(&s) == '{' ? TN_JSON : TN_ONNX_TEXT;
    while (s.next < s.end && (isalnum((unsigned char)*s.next) || *s.next == '_'))
        s.next++;
    return tn_scan_peek(&s) == '(' ? TN_ONNX_TEXT : TN_PROTOBUF_TEXT; /* It lacks its header. */
}

static bool has_onnx_key(tn_bytes json)
{
    static const char *const keys[] = {"\"ir_version\"", "\"irVersion\""};
    for (int i = 0; i < TN_COUNT(keys); i++)
        if (memmem(json.data, json.size, keys[i], strlen(keys[i])))
            return true;
    return false;
}

tn_status tn_refuse_foreign_file(tn_bytes contents)
{
    if (contents.size == 0)
        return tn_fail(TN_INVALID, "it is empty");
    for (int i = 0; i < TN_COUNT(foreign_files); i++)
        TN_TRY(refuse(contents, foreign_files[i]));
    if (encoding_of(contents) == TN_JSON && !has_onnx_key(contents))
        return tn_fail(TN_INVALID,
                       "it is JSON, such as a TensorFlow.js or Keras configuration, but "
                       "lacks the ir_version of an ONNX model");
    return tn_refuse_lfs_pointer(contents);
}

static tn_container container_of_text(const char *path, tn_bytes contents)
{
    static const struct {
        const char *word;
        tn_container container;
    } openings[] = {
        {"saved_model_schema_version", TN_SAVED_MODEL_FILE},
        {"meta_graphs", TN_SAVED_MODEL_FILE},
        {"meta_info_def", TN_META_GRAPH_FILE},
        {"graph_def", TN_META_GRAPH_FILE},
        {"node", TN_GRAPHDEF_FILE},
    };
    tn_scanner s = scanner_of(contents);
    if (tn_scan_accept(&s, "tenon") || tn_scan_accept(&s, "onnx") ||
        tn_scan_accept(&s, "tensorflow"))
        return TN_TEXT_FORM_FILE;

    const char *first = s.next; /* A line of the text form has = or a comma after its first name. */
    while (s.next < s.end && !isspace((unsigned char)*s.next) && !strchr("=,{<", *s.next))
        s.next++;
    if (tn_scan_peek(&s) == '=' || tn_scan_peek(&s) == ',')
        return TN_TEXT_FORM_FILE;
    s.next = first;
    for (int i = 0; i < TN_COUNT(openings); i++)
        if (tn_scan_accept(&s, openings[i].word))
            return openings[i].container;
    for (unsigned i = 0; i < tn_onnx__model__descriptor.n_fields; i++)
        if (tn_scan_accept(&s, tn_onnx__model__descriptor.fields[i].name))
            return TN_ONNX_FILE;
    return tn_has_ending(path, ".tn") ? TN_TEXT_FORM_FILE : TN_GRAPHDEF_FILE;
}

/* What the field holds, or what a truncated file has of it, if it is among the first two. */
static tn_bytes leading_field(tn_bytes message, uint32_t number)
{
    const char *fault = NULL;
    for (int i = 0; i < 2 && !fault; i++) {
        tn_wire_field field;
        fault = tn_take_field(&message, &field);
        if (field.number == number)
            return fault ? message : field.payload;
    }
    return (tn_bytes){0};
}

/* Its field 2 holds nodes, whose field 2 is their op. A GraphDef has functions there, without. */
static bool is_meta_graph(tn_bytes contents)
{
    return leading_field(leading_field(leading_field(contents, 2), 1), 2).size > 0;
}

/* Field 1 is a node in a GraphDef, and a version in the others; only ONNX has a field 7. */
static tn_container container_of_wire(const char *path, tn_bytes contents)
{
    if (*contents.data == META_GRAPHS_TAG && is_meta_graph(leading_field(contents, 2)))
        return TN_SAVED_MODEL_FILE; /* Without a version. */
    if (is_meta_graph(contents) && *contents.data != VERSION_TAG)
        return TN_META_GRAPH_FILE;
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
    tn_encoding encoding = encoding_of(contents);
    tn_scanner s = scanner_of(contents);
    if (encoding == TN_PROTOBUF_TEXT && !isalpha((unsigned char)tn_scan_peek(&s)))
        encoding = tn_has_ending(path, ".json")      ? TN_JSON /* For an error that makes sense. */
                   : tn_has_ending(path, ".onnxtxt") ? TN_ONNX_TEXT
                                                     : encoding;
    return (tn_file_kind){encoding == TN_WIRE            ? container_of_wire(path, contents)
                          : encoding == TN_PROTOBUF_TEXT ? container_of_text(path, contents)
                                                         : TN_ONNX_FILE,
                          encoding};
}
