/* What tenon and a worker say to each other.
 *
 * tenon writes a request's contents into one file in memory, and sends a tn_order over the socket.
 * The worker writes into another, and sends a tn_outcome. Both files hold 64-bit words and blobs:
 *
 *   blob    size, the bytes, and 1 to 8 zeros that end on a word
 *   value   TN_WIRE_TENSOR, the format's code for the dtype, rank, dims, and a blob of elements as
 *           a file packs them, or a blob for each string
 *           TN_WIRE_MAP, TN_WIRE_SEQUENCE or TN_WIRE_OPTIONAL, count, values
 *
 *   Order    Request                                                       Reply
 *   (start)  argv: the runtime's name, and libraries to try                the version
 *   LOAD     is_optimised, threads, model, external data                   a session
 *   RUN      count, (name, value)...; count, fetch...; count, target...    a value for each fetch
 *   FREE                                                                   none, nor an outcome
 *
 * Unless the outcome is TN_WORKER_DONE, the reply is a message. */
#ifndef TN_VERIFY_RUNNERS_WORKER_PROTOCOL_H
#define TN_VERIFY_RUNNERS_WORKER_PROTOCOL_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

/* The worker's descriptors. Whatever it prints goes into the log. */
enum { TN_LOG_FD = 2, TN_SOCKET_FD, TN_REQUEST_FD, TN_REPLY_FD, TN_WORKER_FDS };

enum { TN_ORDER_LOAD, TN_ORDER_RUN, TN_ORDER_FREE };
enum { TN_WORKER_DONE, TN_WORKER_REFUSED, TN_WORKER_UNABLE };
enum { TN_WIRE_TENSOR, TN_WIRE_MAP, TN_WIRE_SEQUENCE, TN_WIRE_OPTIONAL };

/* The location that a model's external tensors name. */
#define TN_DATA_FILE "weights"

typedef struct tn_order {
    uint64_t kind, session;
} tn_order;

typedef uint8_t tn_outcome;

typedef struct tn_blob {
    const char *data; /* A zero follows it. */
    size_t size;
} tn_blob;

/* Past the end it gives zeros and empty blobs. */
typedef struct tn_wire_reader {
    const char *at;
    size_t left;
    bool is_overrun;
} tn_wire_reader;

static inline size_t tn_padding_after(size_t size)
{
    return sizeof(uint64_t) - size % sizeof(uint64_t);
}

static inline void tn_send_word(FILE *file, uint64_t word)
{
    fwrite(&word, sizeof word, 1, file);
}

static inline void tn_end_blob(FILE *file, size_t size)
{
    fwrite(&(uint64_t){0}, tn_padding_after(size), 1, file);
}

static inline void tn_send_blob(FILE *file, const void *data, size_t size)
{
    tn_send_word(file, size);
    if (size > 0)
        fwrite(data, size, 1, file);
    tn_end_blob(file, size);
}

static inline void tn_send_text(FILE *file, const char *text)
{
    tn_send_blob(file, text, strlen(text));
}

/* NULL if there are not so many words. */
static inline const void *tn_receive_words(tn_wire_reader *reader, uint64_t count)
{
    const char *words = reader->at;
    reader->is_overrun |= count > reader->left / sizeof(uint64_t);
    if (reader->is_overrun)
        return NULL;
    reader->at += count * sizeof(uint64_t);
    reader->left -= count * sizeof(uint64_t);
    return words;
}

static inline uint64_t tn_receive_word(tn_wire_reader *reader)
{
    const uint64_t *word = tn_receive_words(reader, 1);
    return word ? *word : 0;
}

static inline tn_blob tn_receive_blob(tn_wire_reader *reader)
{
    uint64_t size = tn_receive_word(reader);
    const char *data = tn_receive_words(reader, size / sizeof(uint64_t) + 1);
    return data && !data[size] ? (tn_blob){data, size} : (tn_blob){""};
}

#endif
