/* Serialises messages to a file without copying the weights. A message borrows them from wherever
 * they lie, and those that are computed on demand are computed as they are written. */
#ifndef TN_PROTO_SERIALISER_H
#define TN_PROTO_SERIALISER_H

#include "graph/graph.h"
#include "proto/message.h"

/* Protobuf's limit. */
#define TN_MAX_MESSAGE_BYTES ((size_t)INT32_MAX)

typedef struct tn_serialiser {
    tn_arena *arena;
    const tn_model *model; /* Or NULL. */
    tn_file_options file;
    tn_map deferred; /* The tensors whose address stands for their bytes. */
    char *chunk;
    size_t chunk_bytes;
    size_t reserved; /* Of a message's room. It lets a test reach the limit with a small file. */
} tn_serialiser;

/* For a bytes field. Only tn_emit_bytes can read it. */
ProtobufCBinaryData tn_defer_bytes(tn_serialiser *serialiser, const tn_tensor *tensor);
/* Hands the contents of any bytes field to `sink`, perhaps in pieces. */
void tn_emit_bytes(const tn_serialiser *serialiser, ProtobufCBinaryData bytes,
                   ProtobufCBuffer *sink);
/* The same in one piece, which replaces what `buffer` held. */
tn_bytes tn_gather_bytes(const tn_serialiser *serialiser, ProtobufCBinaryData bytes,
                         tn_text *buffer);

typedef void (*tn_producer_of_bytes)(const void *subject, ProtobufCBuffer *sink);

/* Hands `sink` all that `produce` appends, which may include the serialiser's bytes. It computes
 * no more of those once `*failure` is set. */
void tn_produce(const tn_serialiser *serialiser, tn_producer_of_bytes produce, const void *subject,
                ProtobufCBuffer *sink, const int *failure);
/* Replaces the file with the same.
 * `size` is how much that is, or 0 if it is not known. */
tn_status tn_serialise(const tn_serialiser *serialiser, const char *path,
                       tn_producer_of_bytes produce, const void *subject, size_t size);
tn_status tn_serialise_bytes(const tn_serialiser *serialiser, const char *path, tn_bytes bytes);
/* Whether the file holds just what tn_serialise would write. */
bool tn_is_serialised(const tn_serialiser *serialiser, const char *path,
                      tn_producer_of_bytes produce, const void *subject, size_t size);
tn_status tn_check_message_size(const tn_serialiser *serialiser, const tn_message *message);
/* In the binary encoding. A message past the limit is refused before anything is written. */
tn_status tn_serialise_message(const tn_serialiser *serialiser, const char *path,
                               const tn_message *message);

#endif
