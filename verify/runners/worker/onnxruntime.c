/* ONNX Runtime. Its API is a table of functions that only ever grows at the end. */
#include <regex.h>
#include <stdlib.h>

#include "driver.h"

enum { OLDEST_API = 11, API_WITH_DATA_IN_MEMORY = 18 }; /* As in release 1.11. */
enum { LOG_FATAL = 4, OPTIMISE_NOTHING = 0, OPTIMISE_ALL = 99 };
enum { VALUE_TENSOR = 1, VALUE_SEQUENCE, VALUE_MAP };
enum { DTYPE_STRING = 8 };

typedef struct ort_status ort_status;

/* Each function's position in the table, and its parameters. These return a status. */
#define FUNCTIONS(X)                                                                            \
    X(3, CreateEnv, int level, const char *name, void **env)                                    \
    X(6, DisableTelemetryEvents, const void *env)                                               \
    X(8, CreateSessionFromArray, const void *env, const void *model, size_t size,               \
      const void *options, void **session)                                                      \
    X(9, Run, void *session, const void *options, const char *const *input_names,               \
      void *const *inputs, size_t input_count, const char *const *output_names,                 \
      size_t output_count, void **outputs)                                                      \
    X(10, CreateSessionOptions, void **options)                                                 \
    X(23, SetSessionGraphOptimizationLevel, void *options, int level)                           \
    X(24, SetIntraOpNumThreads, void *options, int count)                                       \
    X(48, CreateTensorAsOrtValue, void *allocator, const int64_t *dims, size_t rank, int dtype, \
      void **value)                                                                             \
    X(51, GetTensorMutableData, void *value, void **data)                                       \
    X(60, GetTensorElementType, const void *type, int *dtype)                                   \
    X(61, GetDimensionsCount, const void *type, size_t *rank)                                   \
    X(62, GetDimensions, const void *type, int64_t *dims, size_t rank)                          \
    X(65, GetTensorTypeAndShape, const void *value, void **type)                                \
    X(67, GetValueType, const void *value, int *kind)                                           \
    X(78, GetAllocatorWithDefaultOptions, void **allocator)                                     \
    X(80, GetValue, const void *value, int index, void *allocator, void **item)                 \
    X(81, GetValueCount, const void *value, size_t *count)                                      \
    X(82, CreateValue, void *const *items, size_t count, int kind, void **value)                \
    X(127, GetStringTensorElementLength, const void *value, size_t index, size_t *size)         \
    X(128, GetStringTensorElement, const void *value, size_t size, size_t index, void *bytes)   \
    X(129, FillStringTensorElement, void *value, const char *text, size_t index)                \
    X(130, AddSessionConfigEntry, void *options, const char *key, const char *value)            \
    X(192, HasValue, const void *value, int *has_value)                                         \
    X(279, AddExternalInitializersFromFilesInMemory, void *options, const char *const *names,   \
      const char *const *contents, const size_t *sizes, size_t count)

#define DECLARE(position, name, ...)                 \
    typedef ort_status *(*name##_type)(__VA_ARGS__); \
    enum { name##_position = (position) };
FUNCTIONS(DECLARE)

enum {
    GET_ERROR_MESSAGE = 2,
    RELEASE_STATUS = 93,
    RELEASE_SESSION = 95,
    RELEASE_VALUE = 96,
    RELEASE_TYPE = 99,
    RELEASE_OPTIONS = 100,
};

typedef void (*entry)(void);
typedef void (*releaser)(void *);

typedef struct api_base {
    const entry *(*GetApi)(uint32_t version);
    const char *(*GetVersionString)(void);
} api_base;

static const api_base *base;
static const entry *api;
static void *env, *allocator;

static void *own(int release, void *resource)
{
    return defer((releaser)api[release], resource);
}

/* Its messages have "file.cc:12 void f(int) const " in front of the words that matter. */
static const char *without_source_location(const char *message)
{
    regex_t place;
    regmatch_t match;
    if (regcomp(&place,
                "[^ ]+\\.(cc|cpp|h):[0-9]+ ([^(.]*::[^(.]*(\\(([^()]|\\([^()]*\\))*\\))+( const)?"
                "(::<lambda[^>]*>)*( \\[with [^]]*\\])? )?",
                REG_EXTENDED) != 0)
        return message;
    char *text = defer(free, strdup(message));
    while (regexec(&place, text, 1, &match, 0) == 0)
        memmove(text + match.rm_so, text + match.rm_eo, strlen(text + match.rm_eo) + 1);
    regfree(&place);
    return text;
}

static void check(tn_outcome outcome, ort_status *status)
{
    const char *(*message_of)(void *) = (const char *(*)(void *))api[GET_ERROR_MESSAGE];
    if (status)
        fail(outcome, "%s", without_source_location(message_of(own(RELEASE_STATUS, status))));
}

#define CALL(name, ...) ((name##_type)api[name##_position])(__VA_ARGS__)
/* Only loading and running can be the model's fault. */
#define ORT(name, ...) check(TN_WORKER_UNABLE, CALL(name, __VA_ARGS__))

static const char *start(void *library)
{
    const api_base *(*get_base)(void);
    bind_symbol(library, "OrtGetApiBase", &get_base);
    base = get_base();
    api = base->GetApi(OLDEST_API);
    if (!api)
        fail(TN_WORKER_UNABLE, "release %s is older than 1.%d", base->GetVersionString(),
             OLDEST_API);
    setenv("ORT_DISABLE_TELEMETRY", "1", 1);
    ORT(CreateEnv, LOG_FATAL, "tenon", &env);
    ORT(DisableTelemetryEvents, env);
    ORT(GetAllocatorWithDefaultOptions, &allocator);
    return base->GetVersionString();
}

static void *load(const load_request *request)
{
    void *options, *session;
    ORT(CreateSessionOptions, &options);
    own(RELEASE_OPTIONS, options);
    ORT(SetSessionGraphOptimizationLevel, options,
        request->is_optimised ? OPTIMISE_ALL : OPTIMISE_NOTHING);
    ORT(SetIntraOpNumThreads, options, request->threads);
    /* Its idle threads would take the cores from the other side of a comparison. */
    ORT(AddSessionConfigEntry, options, "session.intra_op.allow_spinning", "0");
    if (request->data.size > 0) {
        if (!base->GetApi(API_WITH_DATA_IN_MEMORY))
            fail(TN_WORKER_UNABLE, "a model over 2 GB needs release 1.%d", API_WITH_DATA_IN_MEMORY);
        api = base->GetApi(API_WITH_DATA_IN_MEMORY);
        ORT(AddExternalInitializersFromFilesInMemory, options, (const char *[]){TN_DATA_FILE},
            &request->data.data, &request->data.size, 1);
    }
    check(TN_WORKER_REFUSED, CALL(CreateSessionFromArray, env, request->model.data,
                                  request->model.size, options, &session));
    return session;
}

/* It has float8e8m0 behind the two types of 2 bits, and ONNX in front of them. */
enum { ONNX_E8M0 = 24, ORT_E8M0 = 26 };

static int to_ort_dtype(int code)
{
    return code == ONNX_E8M0 ? ORT_E8M0 : code - (code > ONNX_E8M0 && code <= ORT_E8M0);
}

static int to_onnx_dtype(int code)
{
    return code == ORT_E8M0 ? ONNX_E8M0 : code + (code >= ONNX_E8M0 && code < ORT_E8M0);
}

/* By ONNX's code for the dtype. */
static size_t bytes_of(tensor_header header)
{
    static const uint8_t bits[] = {0,  32,  8,  8, 16, 16, 32, 64, 0, 8, 16, 64, 32, 64,
                                   64, 128, 16, 8, 8,  8,  8,  4,  4, 4, 8,  2,  2};
    if ((size_t)header.dtype >= sizeof bits || !bits[header.dtype])
        fail(TN_WORKER_UNABLE, "tenon cannot exchange a tensor of ONNX's type %d", header.dtype);
    return (element_count(header) * bits[header.dtype] + 7) / 8;
}

static void *elements_of(void *tensor)
{
    void *elements;
    ORT(GetTensorMutableData, tensor, &elements);
    return elements;
}

static void *receive_tensor(tn_wire_reader *request)
{
    tensor_header header = receive_header(request);
    void *tensor;
    ORT(CreateTensorAsOrtValue, allocator, header.dims, header.rank, to_ort_dtype(header.dtype),
        &tensor);
    own(RELEASE_VALUE, tensor);
    if (header.dtype != DTYPE_STRING) {
        tn_blob elements = tn_receive_blob(request);
        if (bytes_of(header) > 0)
            memcpy(elements_of(tensor), elements.data, elements.size);
        return tensor;
    }
    for (size_t i = 0, count = element_count(header); i < count; i++) {
        tn_blob string = tn_receive_blob(request);
        if (strlen(string.data) != string.size)
            fail(TN_WORKER_UNABLE, "tenon cannot feed it a string with a zero byte");
        ORT(FillStringTensorElement, tensor, string.data, i);
    }
    return tensor;
}

static void *receive_value(tn_wire_reader *request)
{
    uint64_t structure = tn_receive_word(request);
    if (structure == TN_WIRE_TENSOR)
        return receive_tensor(request);
    size_t count = tn_receive_word(request);
    void **items = scratch(count, sizeof *items), *collection;
    for (size_t i = 0; i < count; i++)
        items[i] = receive_value(request);
    if (count == 0)
        fail(TN_WORKER_UNABLE, "its C API cannot make an empty sequence");
    ORT(CreateValue, items, count, structure == TN_WIRE_MAP ? VALUE_MAP : VALUE_SEQUENCE,
        &collection);
    return own(RELEASE_VALUE, collection);
}

static void send_tensor(FILE *reply, void *tensor)
{
    void *type;
    tensor_header header;
    ORT(GetTensorTypeAndShape, tensor, &type);
    own(RELEASE_TYPE, type);
    ORT(GetTensorElementType, type, &header.dtype);
    ORT(GetDimensionsCount, type, &header.rank);
    int64_t *dims = scratch(header.rank, sizeof *dims);
    ORT(GetDimensions, type, dims, header.rank);
    header.dims = dims;
    header.dtype = to_onnx_dtype(header.dtype);
    send_header(reply, header);
    if (header.dtype != DTYPE_STRING) {
        tn_send_blob(reply, elements_of(tensor), bytes_of(header));
        return;
    }
    for (size_t i = 0, count = element_count(header), size; i < count; i++) {
        ORT(GetStringTensorElementLength, tensor, i, &size);
        char *string = scratch(size, 1);
        ORT(GetStringTensorElement, tensor, size, i, string);
        tn_send_blob(reply, string, size);
    }
}

static void send_value(FILE *reply, void *value)
{
    int has_value = 0, kind = 0;
    size_t count = 0;
    if (value)
        ORT(HasValue, value, &has_value);
    if (has_value)
        ORT(GetValueType, value, &kind);
    if (kind == VALUE_TENSOR) {
        send_tensor(reply, value);
        return;
    }
    if (has_value)
        ORT(GetValueCount, value, &count);
    tn_send_word(reply, !has_value          ? TN_WIRE_OPTIONAL
                        : kind == VALUE_MAP ? TN_WIRE_MAP
                                            : TN_WIRE_SEQUENCE);
    tn_send_word(reply, count);
    for (size_t i = 0; i < count; i++) {
        void *item;
        ORT(GetValue, value, (int)i, allocator, &item);
        send_value(reply, own(RELEASE_VALUE, item));
    }
}

static void run(void *session, tn_wire_reader *request, FILE *reply)
{
    size_t feed_count = tn_receive_word(request);
    const char **inputs = scratch(feed_count, sizeof *inputs);
    void **feeds = scratch(feed_count, sizeof *feeds);
    for (size_t i = 0; i < feed_count; i++) {
        inputs[i] = tn_receive_blob(request).data;
        feeds[i] = receive_value(request);
    }
    size_t fetch_count = tn_receive_word(request);
    const char **fetches = scratch(fetch_count, sizeof *fetches);
    void **results = scratch(fetch_count, sizeof *results);
    for (size_t i = 0; i < fetch_count; i++)
        fetches[i] = tn_receive_blob(request).data;

    check(TN_WORKER_REFUSED,
          CALL(Run, session, NULL, inputs, feeds, feed_count, fetches, fetch_count, results));
    for (size_t i = 0; i < fetch_count; i++)
        if (results[i])
            own(RELEASE_VALUE, results[i]);
    for (size_t i = 0; i < fetch_count; i++)
        send_value(reply, results[i]);
}

static void free_session(void *session)
{
    ((releaser)api[RELEASE_SESSION])(session);
}

const driver onnxruntime_driver = {"onnxruntime", start, load, run, free_session};
