/* Tells what a file holds. Its contents count first, and its ending only where they leave doubt. */
#ifndef TN_PROTO_DETECT_H
#define TN_PROTO_DETECT_H

#include "proto/encoding.h"

typedef enum tn_container {
    TN_GRAPHDEF_FILE,
    TN_META_GRAPH_FILE,
    TN_SAVED_MODEL_FILE,
    TN_ONNX_FILE,
    TN_TEXT_FORM_FILE,
} tn_container;

typedef struct tn_file_kind {
    tn_container container;
    tn_encoding encoding;
} tn_file_kind;

tn_status tn_refuse_lfs_pointer(tn_bytes contents);
/* Fails on an empty file, and on what is known to be something else. */
tn_status tn_refuse_foreign_file(tn_bytes contents);
tn_file_kind tn_detect_model(const char *path, tn_bytes contents);

#endif
