/* Whose ops an optimised model may use. */
#ifndef TENON_TARGET_H
#define TENON_TARGET_H

#include <tenon/status.h>

typedef enum tn_target {
    TN_TARGET_PORTABLE, /* The format's public ops, at the file's opset. */
    TN_TARGET_TENSORFLOW,
    TN_TARGET_ONNXRUNTIME,
    TN_TARGET_TENON,
} tn_target;

/* As --target spells it. */
TN_API const char *tn_target_name(tn_target target);

#endif
