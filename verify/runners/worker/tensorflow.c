/* TensorFlow, through a session on a GraphDef. */
#include <stdlib.h>

#include "driver.h"

enum { DTYPE_STRING = 7, DTYPE_RESOURCE = 20, DTYPE_VARIANT };
enum { RESOURCE_EXHAUSTED = 8 };
enum { STRING_SIZE = 24 }; /* Of a TF_TString. */

typedef struct port {
    void *operation;
    int index;
} port;

/* Each is TF_ and its name. */
#define FUNCTIONS(X)                                                                            \
    X(const char *, Version, void)                                                              \
    X(void *, NewStatus, void)                                                                  \
    X(int, GetCode, const void *status)                                                         \
    X(const char *, Message, const void *status)                                                \
    X(void *, NewBufferFromString, const void *bytes, size_t size)                              \
    X(void, DeleteBuffer, void *buffer)                                                         \
    X(void *, NewGraph, void)                                                                   \
    X(void, DeleteGraph, void *graph)                                                           \
    X(void *, NewImportGraphDefOptions, void)                                                   \
    X(void, DeleteImportGraphDefOptions, void *options)                                         \
    X(void, GraphImportGraphDef, void *graph, const void *buffer, const void *options,          \
      void *status)                                                                             \
    X(void *, GraphOperationByName, void *graph, const char *name)                              \
    X(void *, NewSessionOptions, void)                                                          \
    X(void, DeleteSessionOptions, void *options)                                                \
    X(void, SetConfig, void *options, const void *config, size_t size, void *status)            \
    X(void *, NewSession, void *graph, const void *options, void *status)                       \
    X(void, DeleteSession, void *session, void *status)                                         \
    X(void, SessionRun, void *session, const void *options, const port *inputs,                 \
      void *const *feeds, int feed_count, const port *fetches, void **results, int fetch_count, \
      void *const *targets, int target_count, void *metadata, void *status)                     \
    X(void *, AllocateTensor, int dtype, const int64_t *dims, int rank, size_t size)            \
    X(void, DeleteTensor, void *tensor)                                                         \
    X(int, TensorType, const void *tensor)                                                      \
    X(int, NumDims, const void *tensor)                                                         \
    X(int64_t, Dim, const void *tensor, int axis)                                               \
    X(size_t, TensorByteSize, const void *tensor)                                               \
    X(char *, TensorData, const void *tensor)                                                   \
    X(void, StringInit, void *string)                                                           \
    X(void, StringCopy, void *string, const char *bytes, size_t size)                           \
    X(void, StringDealloc, void *string)                                                        \
    X(const char *, StringGetDataPointer, const void *string)                                   \
    X(size_t, StringGetSize, const void *string)

#define DECLARE(result, name, ...) result (*(name))(__VA_ARGS__);
#define BIND(result, name, ...) bind_symbol(library, "TF_" #name, &tf.name);

static struct {
    FUNCTIONS(DECLARE)
} tf;

static void *status;

typedef struct loaded {
    void *graph, *session;
} loaded;

static void check(void)
{
    int code = tf.GetCode(status);
    if (code != 0)
        fail(code == RESOURCE_EXHAUSTED ? TN_WORKER_UNABLE : TN_WORKER_REFUSED, "%s",
             tf.Message(status));
}

static const char *start(void *library)
{
    FUNCTIONS(BIND)
    status = tf.NewStatus();
    return tf.Version();
}

/* ConfigProtos, in protobuf's encoding. Several merge into one when they are joined. */
static const char on_the_cpu[] = "\x0a\x07\x0a\x03GPU\x10\x00" /* device_count {"GPU": 0} */
                                 "\x38\x01";                   /* allow_soft_placement */
static const char as_written[] =
    "\x52\x12"                                             /* graph_options: */
    "\x1a\x0b\x18\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01" /* optimizer_options {opt_level: L0} */
    "\x52\x03\x98\x01\x01"; /* rewrite_options {disable_meta_optimizer} */

static void *session_options(const load_request *request)
{
    int threads = request->threads < 1 << 14 ? request->threads : 0;
    const uint8_t intra_op_threads[] = {0x10, (uint8_t)(threads | 0x80), (uint8_t)(threads >> 7)};
    char config[sizeof on_the_cpu + sizeof intra_op_threads + sizeof as_written],
        *end = mempcpy(config, on_the_cpu, sizeof on_the_cpu - 1);
    end = mempcpy(end, intra_op_threads, sizeof intra_op_threads);
    end = mempcpy(end, as_written, request->is_optimised ? 0 : sizeof as_written - 1);
    void *options = defer(tf.DeleteSessionOptions, tf.NewSessionOptions());
    tf.SetConfig(options, config, (size_t)(end - config), status);
    check();
    return options;
}

static void *load(const load_request *request)
{
    /* A graph that is deleted lasts until its sessions are. */
    loaded l = {defer(tf.DeleteGraph, tf.NewGraph())};
    tf.GraphImportGraphDef(
        l.graph,
        defer(tf.DeleteBuffer, tf.NewBufferFromString(request->model.data, request->model.size)),
        defer(tf.DeleteImportGraphDefOptions, tf.NewImportGraphDefOptions()), status);
    check();
    l.session = tf.NewSession(l.graph, session_options(request), status);
    check();
    loaded *kept = malloc(sizeof l);
    if (!kept)
        fail(TN_WORKER_UNABLE, "out of memory");
    *kept = l;
    return kept;
}

static void *operation_named(const loaded *l, const char *name)
{
    void *operation = tf.GraphOperationByName(l->graph, name);
    if (!operation)
        fail(TN_WORKER_UNABLE, "it has no node '%s'", name);
    return operation;
}

/* From "node:index". */
static port receive_port(const loaded *l, tn_wire_reader *request)
{
    char *name = defer(free, strdup(tn_receive_blob(request).data)), *colon = strrchr(name, ':');
    *colon = 0;
    return (port){operation_named(l, name), (int)strtol(colon + 1, NULL, 10)};
}

static void *receive_tensor(tn_wire_reader *request)
{
    if (tn_receive_word(request) != TN_WIRE_TENSOR)
        fail(TN_WORKER_UNABLE, "its C API cannot be fed a list");
    tensor_header header = receive_header(request);
    size_t strings = header.dtype == DTYPE_STRING ? element_count(header) : 0;
    tn_blob elements = header.dtype == DTYPE_STRING ? (tn_blob){0} : tn_receive_blob(request);
    void *tensor =
        defer(tf.DeleteTensor, tf.AllocateTensor(header.dtype, header.dims, (int)header.rank,
                                                 elements.size + strings * STRING_SIZE));
    if (elements.size > 0)
        memcpy(tf.TensorData(tensor), elements.data, elements.size);
    for (size_t i = 0; i < strings; i++) {
        void *string = tf.TensorData(tensor) + i * STRING_SIZE;
        tn_blob bytes = tn_receive_blob(request);
        tf.StringInit(string);
        tf.StringCopy(defer(tf.StringDealloc, string), bytes.data, bytes.size);
    }
    return tensor;
}

static void send_tensor(FILE *reply, const void *tensor)
{
    tensor_header header = {tf.TensorType(tensor), (size_t)tf.NumDims(tensor)};
    if (header.dtype == DTYPE_RESOURCE || header.dtype == DTYPE_VARIANT)
        fail(TN_WORKER_UNABLE, "its C API cannot give a list or a variable");
    int64_t *dims = scratch(header.rank, sizeof *dims);
    for (size_t i = 0; i < header.rank; i++)
        dims[i] = tf.Dim(tensor, (int)i);
    header.dims = dims;
    send_header(reply, header);
    if (header.dtype != DTYPE_STRING) {
        tn_send_blob(reply, tf.TensorData(tensor), tf.TensorByteSize(tensor));
        return;
    }
    for (size_t i = 0, count = element_count(header); i < count; i++) {
        const void *string = tf.TensorData(tensor) + i * STRING_SIZE;
        tn_send_blob(reply, tf.StringGetDataPointer(string), tf.StringGetSize(string));
    }
}

static void run(void *session, tn_wire_reader *request, FILE *reply)
{
    const loaded *l = session;
    size_t feed_count = tn_receive_word(request);
    port *inputs = scratch(feed_count, sizeof *inputs);
    void **feeds = scratch(feed_count, sizeof *feeds);
    for (size_t i = 0; i < feed_count; i++) {
        inputs[i] = receive_port(l, request);
        feeds[i] = receive_tensor(request);
    }
    size_t fetch_count = tn_receive_word(request);
    port *fetches = scratch(fetch_count, sizeof *fetches);
    void **results = scratch(fetch_count, sizeof *results);
    for (size_t i = 0; i < fetch_count; i++)
        fetches[i] = receive_port(l, request);
    size_t target_count = tn_receive_word(request);
    void **targets = scratch(target_count, sizeof *targets);
    for (size_t i = 0; i < target_count; i++)
        targets[i] = operation_named(l, tn_receive_blob(request).data);

    tf.SessionRun(l->session, NULL, inputs, feeds, (int)feed_count, fetches, results,
                  (int)fetch_count, targets, (int)target_count, NULL, status);
    check();
    for (size_t i = 0; i < fetch_count; i++)
        defer(tf.DeleteTensor, results[i]);
    for (size_t i = 0; i < fetch_count; i++)
        send_tensor(reply, results[i]);
}

static void free_session(void *session)
{
    tf.DeleteSession(((loaded *)session)->session, status);
    free(session);
}

const driver tensorflow_driver = {"tensorflow", start, load, run, free_session};
