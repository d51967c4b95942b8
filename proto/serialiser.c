#include "proto/serialiser.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/write_behind.h"
#include "proto/wire.h"

enum {
    SMALLEST_DEFERRED = 4 << 10,
    CHUNK_BYTES = 256 << 10,
    LARGEST_CHUNK = 16 << 20,
    CACHE_LINE = 64,
    MAPPED_PIECE = 4 << 20,
    WORTH_A_THREAD = 4 << 20,
};

/* How much of it is computed at a time. A transpose takes whole cache lines of each source row. */
static int64_t chunk_bytes_for(const tn_tensor *tensor)
{
    const tn_tensor *root = tn_tensor_root(tensor);
    while (root->scaling)
        root = tn_tensor_root(root->scaling->source);
    int64_t band = root->transposed ? CACHE_LINE * root->shape.dims[1] : CHUNK_BYTES;
    return band > CHUNK_BYTES ? tn_min(band, LARGEST_CHUNK) : CHUNK_BYTES - CHUNK_BYTES % band;
}

ProtobufCBinaryData tn_defer_bytes(tn_serialiser *serialiser, const tn_tensor *tensor)
{
    if (tn_dtype_info(tensor->dtype)->packed_bits) {
        tn_bytes packed = tn_tensor_packed(serialiser->arena, tensor);
        return (ProtobufCBinaryData){packed.size, (uint8_t *)packed.data};
    }
    size_t size = (size_t)tn_tensor_bytes(tensor);
    const void *bytes = tn_tensor_in_place(tensor);
    if (!bytes && size < SMALLEST_DEFERRED) {
        bytes = tn_tensor_copy(serialiser->arena, tensor)->data;
    } else if (!bytes) {
        bytes = tensor;
        const void *key = tn_memdup(serialiser->arena, &bytes, 1, sizeof bytes);
        *tn_map_slot_bytes(serialiser->arena, &serialiser->deferred, key, sizeof bytes) =
            (void *)tensor;
        size_t needed = (size_t)tn_max(chunk_bytes_for(tensor), CHUNK_BYTES);
        if (needed > serialiser->chunk_bytes) {
            serialiser->chunk = tn_enlarge(serialiser->arena, serialiser->chunk, 0, needed);
            serialiser->chunk_bytes = needed;
        }
    }
    return (ProtobufCBinaryData){size, (uint8_t *)bytes};
}

/* Only a piece of the source is in the process's memory at a time. */
static void send_mapped(tn_bytes bytes, ProtobufCBuffer *sink)
{
    for (size_t done = 0; done < bytes.size; done += MAPPED_PIECE) {
        tn_bytes piece = {bytes.data + done,
                          (size_t)tn_min(MAPPED_PIECE, (int64_t)(bytes.size - done))};
        tn_bring_in(piece);
        sink->append(sink, piece.size, piece.data);
        tn_give_back(piece);
    }
}

static void send_computed(const tn_serialiser *serialiser, const tn_tensor *tensor,
                          ProtobufCBuffer *sink)
{
    tn_bytes read = tn_tensor_source_bytes(tensor);
    bool is_mapped = tn_model_maps(serialiser->model, read);
    if (is_mapped)
        tn_bring_in(read);

    int64_t size = tn_dtype_info(tensor->dtype)->size, step = chunk_bytes_for(tensor) / size;
    for (int64_t done = 0; done < tensor->count; done += step) {
        int64_t count = tn_min(step, tensor->count - done);
        tn_tensor_read(tensor, done, count, serialiser->chunk);
        sink->append(sink, (size_t)(count * size), (const uint8_t *)serialiser->chunk);
    }
    if (is_mapped)
        tn_give_back(read);
}

void tn_emit_bytes(const tn_serialiser *serialiser, ProtobufCBinaryData bytes,
                   ProtobufCBuffer *sink)
{
    const tn_tensor *tensor =
        bytes.len < SMALLEST_DEFERRED
            ? NULL
            : tn_map_get_bytes(&serialiser->deferred, &bytes.data, sizeof bytes.data);
    if (tensor)
        send_computed(serialiser, tensor, sink);
    else if (tn_model_maps(serialiser->model, (tn_bytes){bytes.data, bytes.len}))
        send_mapped((tn_bytes){bytes.data, bytes.len}, sink);
    else
        sink->append(sink, bytes.len, bytes.data);
}

typedef struct memory_sink {
    ProtobufCBuffer base;
    tn_text *buffer;
} memory_sink;

static void append_to_memory(ProtobufCBuffer *base, size_t size, const uint8_t *bytes)
{
    tn_text_bytes(((memory_sink *)base)->buffer, bytes, size);
}

tn_bytes tn_gather_bytes(const tn_serialiser *serialiser, ProtobufCBinaryData bytes,
                         tn_text *buffer)
{
    buffer->size = 0;
    memory_sink sink = {{append_to_memory}, buffer};
    tn_emit_bytes(serialiser, bytes, &sink.base);
    return (tn_bytes){(const uint8_t *)buffer->data, buffer->size};
}

typedef struct file_sink {
    ProtobufCBuffer base;
    FILE *file;
    tn_write_behind *writer; /* Or NULL. */
    int error;
} file_sink;

static void append_to_file(ProtobufCBuffer *base, size_t size, const uint8_t *bytes)
{
    file_sink *sink = (file_sink *)base;
    if (size == 0 || sink->error)
        return;
    if (sink->writer)
        sink->error = tn_write_later(sink->writer, bytes, size);
    else if (size == 1) /* Tags and lengths: most of the calls. */
        sink->error = putc_unlocked(*bytes, sink->file) == EOF ? errno : 0;
    else
        sink->error = fwrite_unlocked(bytes, size, 1, sink->file) == 1 ? 0 : errno;
}

typedef struct resolver {
    ProtobufCBuffer base;
    const tn_serialiser *serialiser;
    ProtobufCBuffer *sink;
    const int *failure;
} resolver;

static void append_resolved(ProtobufCBuffer *base, size_t size, const uint8_t *bytes)
{
    const resolver *r = (resolver *)base;
    if (size < SMALLEST_DEFERRED)
        r->sink->append(r->sink, size, bytes);
    else if (!*r->failure)
        tn_emit_bytes(r->serialiser, (ProtobufCBinaryData){size, (uint8_t *)bytes}, r->sink);
}

void tn_produce(const tn_serialiser *serialiser, tn_producer_of_bytes produce, const void *subject,
                ProtobufCBuffer *sink, const int *failure)
{
    produce(subject, &(resolver){{append_resolved}, serialiser, sink, failure}.base);
}

typedef struct save_job {
    const tn_serialiser *serialiser;
    tn_producer_of_bytes produce;
    const void *subject;
    size_t size;
    bool is_synced;
} save_job;

static tn_status produce_into(const save_job *job, file_sink *sink)
{
    tn_produce(job->serialiser, job->produce, job->subject, &sink->base, &sink->error);
    return TN_OK;
}

static tn_status try_produce(const save_job *job, file_sink *sink)
{
    TN_GUARDED(produce_into(job, sink));
}

/* Space that is reserved at once fills twice as fast. A pipe takes no reservation. */
static tn_status fill_file(FILE *file, void *argument)
{
    const save_job *job = argument;
    file_sink sink = {{append_to_file}, file};
    bool is_pipe =
        fallocate(fileno(file), FALLOC_FL_KEEP_SIZE, 0, (off_t)job->size) != 0 && errno == ESPIPE;
    if (job->size >= WORTH_A_THREAD && !is_pipe)
        sink.writer = tn_start_writing(job->serialiser->arena, fileno(file), job->is_synced);
    tn_status status = try_produce(job, &sink);
    errno = sink.writer ? tn_finish_writing(sink.writer) : sink.error;
    return errno ? tn_fail_with_errno("write") : status;
}

tn_status tn_serialise(const tn_serialiser *serialiser, const char *path,
                       tn_producer_of_bytes produce, const void *subject, size_t size)
{
    save_job job = {serialiser, produce, subject, size,
                    serialiser->file.is_synced || access(path, F_OK) == 0};
    return tn_replace_file_with(serialiser->arena, path, serialiser->file, fill_file, &job);
}

static void produce_bytes(const void *subject, ProtobufCBuffer *sink)
{
    const tn_bytes *bytes = subject;
    sink->append(sink, bytes->size, bytes->data);
}

tn_status tn_serialise_bytes(const tn_serialiser *serialiser, const char *path, tn_bytes bytes)
{
    return tn_serialise(serialiser, path, produce_bytes, &bytes, bytes.size);
}

typedef struct comparison {
    ProtobufCBuffer base;
    tn_bytes rest;
    int differs;
} comparison;

static void compare_piece(ProtobufCBuffer *base, size_t size, const uint8_t *bytes)
{
    comparison *c = (comparison *)base;
    tn_bytes piece;
    c->differs = c->differs || !tn_take_bytes(&c->rest, size, &piece) ||
                 memcmp(piece.data, bytes, size) != 0;
    if (!c->differs && size >= SMALLEST_DEFERRED)
        tn_give_back(piece);
}

bool tn_is_serialised(const tn_serialiser *serialiser, const char *path,
                      tn_producer_of_bytes produce, const void *subject, size_t size)
{
    tn_arena *arena = tn_arena_new(serialiser->arena);
    comparison c = {{compare_piece}};
    c.differs = tn_map_file(arena, path, &c.rest) != TN_OK || c.rest.size != size;
    tn_produce(serialiser, produce, subject, &c.base, &c.differs);
    tn_arena_free(arena);
    return !c.differs;
}

/* Streaming sizes every nested message again at each level, so a small item is packed in one go. */
static void pack_item(const tn_proto_field *field, const tn_message *item, ProtobufCBuffer *sink)
{
    uint8_t bytes[SMALLEST_DEFERRED];
    size_t size = protobuf_c_message_get_packed_size(item);
    sink->append(sink, tn_put_field_prefix(bytes, field->id, size), bytes);
    if (size < sizeof bytes)
        sink->append(sink, protobuf_c_message_pack(item, bytes), bytes);
    else
        protobuf_c_message_pack_to_buffer(item, sink);
}

typedef struct packing {
    const tn_proto_field *first_field;
    tn_items items; /* Those of the first field, if it is a list of messages: a GraphDef's nodes. */
    tn_message *rest;
} packing;

static void pack(const void *subject, ProtobufCBuffer *sink)
{
    const packing *p = subject;
    for (size_t i = 0; i < p->items.count; i++)
        pack_item(p->first_field, ((const tn_message **)p->items.at)[i], sink);
    protobuf_c_message_pack_to_buffer(p->rest, sink);
}

static tn_status check_size(const tn_serialiser *serialiser, size_t size)
{
    if (size > TN_MAX_MESSAGE_BYTES - serialiser->reserved)
        return tn_fail(TN_INVALID, "it would take %zu bytes, and the format's limit is 2 GB", size);
    return TN_OK;
}

tn_status tn_check_message_size(const tn_serialiser *serialiser, const tn_message *message)
{
    return check_size(serialiser, protobuf_c_message_get_packed_size(message));
}

tn_status tn_serialise_message(const tn_serialiser *serialiser, const char *path,
                               const tn_message *message)
{
    size_t size = protobuf_c_message_get_packed_size(message);
    TN_TRY(check_size(serialiser, size));
    packing p = {message->descriptor->fields,
                 .rest = tn_message_like(serialiser->arena, message->descriptor, message)};
    if (p.first_field->label == PROTOBUF_C_LABEL_REPEATED &&
        p.first_field->type == PROTOBUF_C_TYPE_MESSAGE) {
        p.items = tn_field_items(message, p.first_field);
        tn_field_set(p.rest, p.first_field, NULL, 0);
    }
    return tn_serialise(serialiser, path, pack, &p, size);
}
