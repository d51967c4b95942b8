#include "proto/draft.h"

#include <errno.h>
#include <unistd.h>

enum { SMALLEST_DEFERRED = 4 << 10, SMALLEST_UNBUFFERED = 32 << 10, CHUNK_BYTES = 256 << 10 };

ProtobufCBinaryData tn_draft_bytes(tn_draft *draft, const tn_tensor *tensor)
{
    size_t size = (size_t)tn_tensor_bytes(tensor);
    const void *bytes = tn_tensor_in_place(tensor);
    if (!bytes && size < SMALLEST_DEFERRED) {
        bytes = tn_tensor_copy(draft->arena, tensor)->data;
    } else if (!bytes) {
        bytes = tensor;
        const void *key = tn_memdup(draft->arena, &bytes, 1, sizeof bytes);
        *tn_map_slot_bytes(draft->arena, &draft->deferred, key, sizeof bytes) = (void *)tensor;
        draft->chunk = draft->chunk ? draft->chunk : tn_alloc_data(draft->arena, CHUNK_BYTES);
    }
    return (ProtobufCBinaryData){size, (uint8_t *)bytes};
}

void tn_draft_send(const tn_draft *draft, ProtobufCBinaryData bytes, ProtobufCBuffer *sink)
{
    const tn_tensor *tensor =
        bytes.len < SMALLEST_DEFERRED
            ? NULL
            : tn_map_get_bytes(&draft->deferred, &bytes.data, sizeof bytes.data);
    if (!tensor) {
        sink->append(sink, bytes.len, bytes.data);
        return;
    }
    int64_t size = tn_dtype_info(tensor->dtype)->size, step = CHUNK_BYTES / size;
    for (int64_t done = 0; done < tensor->count; done += step) {
        int64_t count = tn_min(step, tensor->count - done);
        tn_tensor_read(tensor, done, count, draft->chunk);
        sink->append(sink, (size_t)(count * size), (const uint8_t *)draft->chunk);
    }
}

typedef struct file_sink {
    ProtobufCBuffer base;
    FILE *file;
    int error;
} file_sink;

/* Large pieces pass the stream's buffer by. */
static void append_to_file(ProtobufCBuffer *base, size_t size, const uint8_t *bytes)
{
    file_sink *sink = (file_sink *)base;
    if (size == 0 || sink->error)
        return;
    if (size < SMALLEST_UNBUFFERED) {
        sink->error = fwrite_unlocked(bytes, size, 1, sink->file) == 1 ? 0 : errno;
        return;
    }
    sink->error = fflush(sink->file) == 0 ? 0 : errno;
    for (size_t done = 0; done < size && !sink->error;) {
        ssize_t written = write(fileno(sink->file), bytes + done, size - done);
        if (written >= 0)
            done += (size_t)written;
        else if (errno != EINTR)
            sink->error = errno;
    }
}

typedef struct save_job {
    ProtobufCBuffer base;
    const tn_draft *draft;
    tn_producer_of_bytes produce;
    const void *subject;
    file_sink sink;
} save_job;

static void append_from_draft(ProtobufCBuffer *base, size_t size, const uint8_t *bytes)
{
    save_job *job = (save_job *)base;
    tn_draft_send(job->draft, (ProtobufCBinaryData){size, (uint8_t *)bytes}, &job->sink.base);
}

static tn_status fill_file(FILE *file, void *argument)
{
    save_job *job = argument;
    job->sink = (file_sink){{append_to_file}, file};
    job->produce(job->subject, &job->base);
    return job->sink.error ? tn_fail(TN_IO_ERROR, "cannot write it: %s", strerror(job->sink.error))
                           : TN_OK;
}

tn_status tn_draft_save(const tn_draft *draft, const char *path, tn_producer_of_bytes produce,
                        const void *subject)
{
    save_job job = {{append_from_draft}, draft, produce, subject};
    return tn_replace_file(draft->arena, path, fill_file, &job);
}

static void pack(const void *message, ProtobufCBuffer *sink)
{
    protobuf_c_message_pack_to_buffer(message, sink);
}

tn_status tn_check_message_size(const tn_draft *draft, const tn_message *message)
{
    size_t size = protobuf_c_message_get_packed_size(message);
    if (size > TN_MAX_MESSAGE_BYTES - draft->reserved)
        return tn_fail(TN_INVALID, "it would take %zu bytes, and the format's limit is 2 GB", size);
    return TN_OK;
}

tn_status tn_draft_save_message(const tn_draft *draft, const char *path, const tn_message *message)
{
    TN_TRY(tn_check_message_size(draft, message));
    return tn_draft_save(draft, path, pack, message);
}
