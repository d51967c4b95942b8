/* The worker: a program of its own that loads one runtime and serves tenon's orders. It needs only
 * the C library, and the runtime shares nothing with the process that asks. */
#include <dlfcn.h>
#include <poll.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "driver.h"

typedef struct deferred {
    void (*release)(void *);
    void *resource;
    struct deferred *earlier;
} deferred;

static deferred *latest;
static jmp_buf landing;
static FILE *reply;
static const driver *runtime;

static void clear_reply(void)
{
    rewind(reply);
    if (ftruncate(TN_REPLY_FD, 0) != 0)
        abort();
}

void fail(tn_outcome outcome, const char *format, ...)
{
    char message[1500];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    clear_reply();
    tn_send_text(reply, message);
    longjmp(landing, outcome);
}

void *defer(void (*release)(void *), void *resource)
{
    deferred *entry = resource ? malloc(sizeof *entry) : NULL;
    if (!entry)
        fail(TN_WORKER_UNABLE, "out of memory");
    *entry = (deferred){release, resource, latest};
    latest = entry;
    return resource;
}

static void release_deferred(void)
{
    while (latest) {
        deferred *entry = latest;
        latest = entry->earlier;
        entry->release(entry->resource);
        free(entry);
    }
}

void *scratch(size_t count, size_t size)
{
    return defer(free, calloc(count + 1, size));
}

void bind_symbol(void *library, const char *name, void *function)
{
    void *symbol = dlsym(library, name);
    if (!symbol)
        fail(TN_WORKER_UNABLE, "the library has no function %s", name);
    memcpy(function, &symbol, sizeof symbol);
}

tensor_header receive_header(tn_wire_reader *request)
{
    tensor_header header = {(int)tn_receive_word(request)};
    header.rank = tn_receive_word(request);
    header.dims = tn_receive_words(request, header.rank);
    return header;
}

void send_header(FILE *file, tensor_header header)
{
    tn_send_word(file, TN_WIRE_TENSOR);
    tn_send_word(file, (uint64_t)header.dtype);
    tn_send_word(file, header.rank);
    fwrite(header.dims, sizeof *header.dims, header.rank, file);
}

size_t element_count(tensor_header header)
{
    size_t count = 1;
    for (size_t i = 0; i < header.rank; i++)
        count *= (size_t)header.dims[i];
    return count;
}

/* A runtime that hangs must not outlive tenon. */
static void *watch_socket(void *unused)
{
    struct pollfd socket = {TN_SOCKET_FD, POLLRDHUP};
    while (poll(&socket, 1, -1) < 1)
        continue;
    _exit(0);
}

/* A library that is there but does not load says more than one that is missing. */
static void start(const void *argument)
{
    char *const *libraries = argument;
    const char *complaint = NULL;
    for (; *libraries; libraries++) {
        void *library = dlopen(*libraries, RTLD_LAZY | RTLD_GLOBAL);
        if (library) {
            tn_send_text(reply, runtime->start(library));
            return;
        }
        const char *error = dlerror();
        if (!complaint || strchr(*libraries, '/'))
            complaint = defer(free, strdup(error));
    }
    fail(TN_WORKER_UNABLE, "%s", complaint);
}

static void unmap(void *mapping)
{
    const tn_blob *blob = mapping;
    munmap((void *)blob->data, blob->size);
}

static tn_wire_reader map_request(void)
{
    tn_blob *blob = scratch(1, sizeof *blob);
    blob->size = (size_t)lseek(TN_REQUEST_FD, 0, SEEK_END);
    blob->data = mmap(NULL, blob->size, PROT_READ | PROT_WRITE, MAP_PRIVATE, TN_REQUEST_FD, 0);
    if (blob->data == MAP_FAILED)
        fail(TN_WORKER_UNABLE, "out of memory");
    defer(unmap, blob);
    return (tn_wire_reader){blob->data, blob->size};
}

static void *session_of(const tn_order *order)
{
    return (void *)(uintptr_t)order->session; /* NOLINT(performance-no-int-to-ptr): ours */
}

static void obey(const void *argument)
{
    const tn_order *order = argument;
    tn_wire_reader request = map_request();
    if (order->kind == TN_ORDER_RUN) {
        runtime->run(session_of(order), &request, reply);
        return;
    }
    load_request load = {tn_receive_word(&request)};
    load.threads = (int)tn_receive_word(&request);
    load.model = tn_receive_blob(&request);
    load.data = tn_receive_blob(&request);
    tn_send_word(reply, (uintptr_t)runtime->load(&load));
}

static tn_outcome attempt(void (*action)(const void *), const void *argument)
{
    switch (setjmp(landing)) {
    case TN_WORKER_DONE:
        clear_reply();
        action(argument);
        if (fflush(reply) != 0 || ferror(reply))
            fail(TN_WORKER_UNABLE, "out of memory");
        return TN_WORKER_DONE;
    case TN_WORKER_REFUSED:
        return TN_WORKER_REFUSED;
    default:
        return TN_WORKER_UNABLE;
    }
}

static bool serve(void (*action)(const void *), const void *argument)
{
    tn_outcome outcome = attempt(action, argument);
    release_deferred();
    fflush(reply);
    return write(TN_SOCKET_FD, &outcome, sizeof outcome) == sizeof outcome;
}

int main(int argc, char **argv)
{
    prctl(PR_SET_NAME, argv[0]);
    syscall(SYS_close_range, TN_WORKER_FDS, ~0U, 0); /* What the host program left open. */
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    runtime =
        strcmp(argv[1], tensorflow_driver.name) == 0 ? &tensorflow_driver : &onnxruntime_driver;
    reply = fdopen(TN_REPLY_FD, "w");
    if (!reply || pthread_create(&(pthread_t){0}, NULL, watch_socket, NULL) != 0)
        return 1;

    bool is_heard = serve(start, argv + 2);
    for (tn_order order; is_heard && read(TN_SOCKET_FD, &order, sizeof order) == sizeof order;) {
        if (order.kind == TN_ORDER_FREE)
            runtime->free(session_of(&order));
        else
            is_heard = serve(obey, &order);
    }
    _exit(0); /* A runtime's destructors have nothing to save. */
}
