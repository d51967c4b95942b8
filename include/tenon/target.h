/* Whose ops an optimised model may use. */
#ifndef TENON_TARGET_H
#define TENON_TARGET_H

typedef enum tn_target {
    TN_PORTABLE, /* The format's public ops, at the file's opset. */
    TN_TARGET_TENSORFLOW,
    TN_TARGET_ONNXRUNTIME,
    TN_TARGET_TENON,
} tn_target;

#endif
