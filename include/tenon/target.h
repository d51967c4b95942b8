/* Whose ops an optimised model may use. */
#ifndef TENON_TARGET_H
#define TENON_TARGET_H

#include <tenon/status.h>

typedef enum tn_target {
    TN_TARGET_PORTABLE,   /* The format's public ops, at the file's opset. */
    TN_TARGET_TENSORFLOW, /* Also the fused ops of that runtime, as with the next two. */
    TN_TARGET_ONNXRUNTIME,
    TN_TARGET_TENON,
    TN_TARGET_COUNT,
} tn_target;

/* As --target spells it. */
TN_API const char *tn_target_name(tn_target target);

#endif
