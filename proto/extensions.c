/* The format and encoding that an output's file extension asks for. */
#include "proto/proto.h"

#include <unistd.h>

#include "base/file.h"

#define ANY_TEXT (TN_GRAPHDEF_TEXT | TN_TEXT_FORM | TN_PICTURE)

typedef struct promise {
    const char *endings, *meaning;
    unsigned kept_by;
} promise;

static const promise promises[] = {
    {".pb", "a binary GraphDef", TN_GRAPHDEF | TN_ARRAYS}, /* Or a TensorProto. */
    {".graphdef", "a binary GraphDef", TN_GRAPHDEF},
    {".pbtxt .pbtext .prototxt .textproto .txtpb .textpb", "protobuf text",
     TN_GRAPHDEF_TEXT | TN_ONNX_TEXTPROTO},
    {".onnx", "an ONNX model", TN_ONNX_MODEL},
    {".tn", "tenon's text form", TN_TEXT_FORM},
    {".npy .npz", "NumPy arrays", TN_ARRAYS},
    {".dot .gv .svg", "a picture", TN_PICTURE},
    {".html .htm", "a web page", TN_PICTURE},
    {".txt .text", "text", ANY_TEXT},
    {".json .onnxjson", "an ONNX model in JSON", TN_ONNX_JSON},
    {".onnxtxt .onnxtext", "ONNX's text syntax", TN_ONNX_SYNTAX},
    {".meta", "a MetaGraphDef"},
    {".savedmodel .saved_model .cpb", "a SavedModel"},
    {".ckpt .index .safetensors .gguf", "a file of weights"},
    {".tflite .lite .ort .h5 .hdf5 .keras .pt .pt2 .pth .pte .mlmodel .mlpackage .engine .plan "
     ".trt .uff .caffemodel .nnef .mlir",
     "another tool's format"},
    {".gz .tgz .bz2 .xz .zst .zip .tar .7z", "an archive"},
    {".png .jpg .jpeg .gif .bmp .webp .pdf .ps .eps", "an image that is no SVG"},
    {".csv .tsv .jsonl .yaml .yml .xml .pkl .pickle .mat .parquet", "another kind of file"},
};

static const char *const advice[] = {
    "a .pb file", "a .pbtxt file", "an .onnx file",
    "a .tn file", "an .npz file",  "a .dot, an .svg or an .html file, as only those are drawn",
};

static bool is_among(const char *endings, const char *ending)
{
    size_t size = strlen(ending);
    for (const char *at = endings; (at = strcasestr(at, ending)); at += size)
        if (at[size] == ' ' || !at[size])
            return true;
    return false;
}

static const promise *promise_of(const char *path)
{
    static const promise saved_model = {.meaning = "a SavedModel"},
                         folder = {.meaning = "a folder", .kept_by = TN_ARRAYS};
    const char *name = basename(path), *ending = strrchr(name, '.');
    if (!*name)
        return &folder;
    if (tn_streq(name, "saved_model.pb") || tn_streq(name, "saved_model.pbtxt"))
        return &saved_model;
    for (int i = 0; ending && i < TN_COUNT(promises); i++)
        if (is_among(promises[i].endings, ending))
            return &promises[i];
    return NULL;
}

tn_status tn_choose_contents(const char *path, unsigned possible, tn_file_contents *chosen)
{
    const promise *p = promise_of(path);
    unsigned fitting = p ? possible & p->kept_by : possible;
    *chosen = fitting & -fitting;
    if (fitting)
        return TN_OK;
    char wanted[160] = "";
    possible &= (1U << TN_COUNT(advice)) - 1;
    for (int i = 0, size = 0; i < TN_COUNT(advice); i++)
        if (possible >> i & 1)
            size += snprintf(wanted + size, sizeof wanted - (size_t)size, "%s%s",
                             !size                ? ""
                             : possible >> i == 1 ? " or "
                                                  : ", ",
                             advice[i]);
    return tn_fail(TN_INVALID, "the name promises %s, which this cannot be written as%s; name %s",
                   p ? p->meaning : "something",
                   access(path, F_OK) == 0 ? ", and the one that is there would be lost" : "",
                   wanted);
}
