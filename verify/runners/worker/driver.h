/* A runtime's C API as the worker drives it. The drivers declare the few functions that they call,
 * so tenon builds without any runtime's headers. */
#ifndef TN_VERIFY_RUNNERS_WORKER_DRIVER_H
#define TN_VERIFY_RUNNERS_WORKER_DRIVER_H

#include "protocol.h"

typedef struct load_request {
    bool is_optimised;
    int threads; /* 0 leaves it to the runtime. */
    tn_blob model, data;
} load_request;

/* Each function that can fail does so through `fail`. */
typedef struct driver {
    const char *name;
    /* Gives the runtime's version. */
    const char *(*start)(void *library);
    void *(*load)(const load_request *request);
    void (*run)(void *session, tn_wire_reader *request, FILE *reply);
    void (*free)(void *session);
} driver;

extern const driver onnxruntime_driver, tensorflow_driver;

/* Ends the order with that outcome and message. */
_Noreturn void fail(tn_outcome outcome, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
/* Calls `release` when the order ends, latest first. Returns the resource. */
void *defer(void (*release)(void *), void *resource);
/* Zeroed, and freed when the order ends. */
void *scratch(size_t count, size_t size);
/* Sets the function pointer at `function` to the library's symbol. */
void bind_symbol(void *library, const char *name, void *function);

/* A tensor on the wire, up to its elements. */
typedef struct tensor_header {
    int dtype;
    size_t rank;
    const int64_t *dims;
} tensor_header;

/* What follows TN_WIRE_TENSOR. */
tensor_header receive_header(tn_wire_reader *request);
/* With TN_WIRE_TENSOR. */
void send_header(FILE *file, tensor_header header);
size_t element_count(tensor_header header);

#endif
