#include "verify/runners/process.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SECONDS_TO_START = 120, MILLISECONDS_PER_LOOK = 100 };

/* The worker's executable lies in the library, so a program that links tenon has nothing to install
 * or find. */
__asm__(".pushsection .rodata\n"
        "tn_worker_image: .incbin \"" TN_WORKER_FILE "\"\n"
        "tn_worker_image_end:\n"
        ".globl tn_worker_image, tn_worker_image_end\n"
        ".hidden tn_worker_image, tn_worker_image_end\n"
        ".popsection");
extern const char tn_worker_image[], tn_worker_image_end[];

/* A fork of the host inherits the struct, but not the child. */
bool tn_worker_is_running(const tn_worker *worker)
{
    return worker->pid && worker->parent == getpid();
}

void tn_worker_drop_reply(tn_worker *worker)
{
    if (worker->reply.size > 0) {
        munmap((void *)worker->reply.data, worker->reply.size);
        (void)!ftruncate(worker->fds[TN_REPLY_FD], 0);
    }
    worker->reply = (tn_blob){0};
}

/* Gives the status that waitpid does. */
static int end_process(tn_worker *worker)
{
    int status = 0;
    if (tn_worker_is_running(worker)) {
        kill(worker->pid, SIGKILL);
        while (waitpid(worker->pid, &status, 0) < 0 && errno == EINTR)
            continue;
    }
    worker->pid = 0;
    return status;
}

void tn_worker_stop(tn_worker *worker)
{
    end_process(worker);
    tn_worker_drop_reply(worker);
    if (worker->request) {
        fclose(worker->request);
        worker->fds[TN_REQUEST_FD] = 0;
    }
    for (int i = TN_LOG_FD; i < TN_WORKER_FDS; i++)
        if (worker->fds[i] > 0)
            close(worker->fds[i]);
    worker->request = NULL;
    memset(worker->fds, 0, sizeof worker->fds);
}

tn_worker *tn_worker_new(tn_arena *arena, const char *title, const char *const *arguments)
{
    tn_worker *worker = TN_DUP(arena, tn_worker, (&(tn_worker){title, arguments}), 1);
    worker->arena = arena;
    tn_arena_defer(arena, (void (*)(void *))tn_worker_stop, worker);
    return worker;
}

/* Out of the way of the numbers that the worker's descriptors get. */
static int moved_up(int fd)
{
    int moved = fd < 0 ? fd : fcntl(fd, F_DUPFD_CLOEXEC, TN_WORKER_FDS);
    if (fd >= 0)
        close(fd);
    return moved;
}

static int file_in_memory(void)
{
    return moved_up(memfd_create("tenon-worker", MFD_CLOEXEC));
}

/* The worker has a process group of its own, so that a Ctrl-C is the host's to handle. */
static int spawn_from(tn_worker *worker, int image, int socket)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", image);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, worker->fds[TN_LOG_FD], STDOUT_FILENO);
    for (int i = TN_LOG_FD; i < TN_WORKER_FDS; i++)
        posix_spawn_file_actions_adddup2(&actions, i == TN_SOCKET_FD ? socket : worker->fds[i], i);
    pid_t pid;
    int error =
        posix_spawn(&pid, path, &actions, &attributes, (char *const *)worker->arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    worker->pid = error ? 0 : pid;
    worker->parent = getpid();
    worker->generation++;
    return error;
}

/* Gives an errno. */
static int spawn(tn_worker *worker)
{
    int *fds = worker->fds, ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return errno;
    for (int i = TN_LOG_FD; i < TN_WORKER_FDS; i++)
        fds[i] = i == TN_SOCKET_FD ? moved_up(ends[0]) : file_in_memory();
    int socket = moved_up(ends[1]), image = file_in_memory();
    ssize_t size = (ssize_t)((uintptr_t)tn_worker_image_end - (uintptr_t)tn_worker_image);
    worker->request = fdopen(fds[TN_REQUEST_FD], "w");
    bool is_ready = worker->request && fcntl(fds[TN_LOG_FD], F_SETFL, O_APPEND) == 0 &&
                    write(image, tn_worker_image, (size_t)size) == size;
    int error = is_ready ? spawn_from(worker, image, socket) : errno;
    close(socket);
    close(image);
    return error;
}

/* The last line that it printed, which after a failed assertion says which. */
static const char *last_words(const tn_worker *worker, char *buffer, size_t room)
{
    int log = worker->fds[TN_LOG_FD];
    ssize_t size =
        pread(log, buffer, room - 1, tn_max(lseek(log, 0, SEEK_END) - (off_t)room + 1, 0));
    while (size > 0 && buffer[size - 1] == '\n')
        size--;
    buffer[tn_max(size, 0)] = 0;
    const char *line = strrchr(buffer, '\n');
    return line ? line + 1 : buffer;
}

/* A process that is on its way out keeps its status, even if it is killed. */
static tn_status report_death(tn_worker *worker)
{
    char buffer[400];
    int status = end_process(worker);
    const char *words = last_words(worker, buffer, sizeof buffer),
               *comma = *words ? ", after: " : "";
    if (!WIFSIGNALED(status))
        return tn_fail(TN_INVALID, "%s ended its process with status %d%s%s", worker->title,
                       WEXITSTATUS(status), comma, words);
    if (WTERMSIG(status) == SIGKILL)
        return tn_fail(TN_UNSUPPORTED, "%s was killed, perhaps for lack of memory", worker->title);
    return tn_fail(TN_INVALID, "%s crashed (%s)%s%s", worker->title, strsignal(WTERMSIG(status)),
                   comma, words);
}

/* Time in which the host is suspended hardly counts. */
static bool wait_for_outcome(const tn_worker *worker, double seconds)
{
    struct pollfd socket = {worker->fds[TN_SOCKET_FD], POLLIN};
    while (seconds > 0) {
        tn_arena_poll(worker->arena);
        double start = tn_seconds();
        if (poll(&socket, 1, MILLISECONDS_PER_LOOK) > 0)
            return true;
        double waited = tn_seconds() - start;
        seconds -= waited < 1 ? waited : 1;
    }
    return false;
}

static tn_status map_reply(tn_worker *worker, tn_wire_reader *reply)
{
    int fd = worker->fds[TN_REPLY_FD];
    size_t size = (size_t)lseek(fd, 0, SEEK_END);
    const char *data = size ? mmap(NULL, size, PROT_READ, MAP_SHARED | MAP_POPULATE, fd, 0) : "";
    if (data == MAP_FAILED)
        return tn_fail(TN_NO_MEMORY, "out of memory");
    worker->reply = (tn_blob){data, size};
    *reply = (tn_wire_reader){data, size};
    return TN_OK;
}

static tn_status receive(tn_worker *worker, double seconds, tn_wire_reader *reply)
{
    if (!wait_for_outcome(worker, seconds)) {
        end_process(worker);
        return tn_fail(TN_INVALID, "%s gave no answer within the time limit of %.4g s",
                       worker->title, seconds);
    }
    tn_outcome outcome;
    if (recv(worker->fds[TN_SOCKET_FD], &outcome, sizeof outcome, 0) != sizeof outcome)
        return report_death(worker);
    TN_TRY(map_reply(worker, reply));
    if (outcome == TN_WORKER_DONE)
        return TN_OK;
    char message[1500];
    snprintf(message, sizeof message, "%s", tn_receive_blob(reply).data);
    for (char *end; (end = strpbrk(message, "\n\t"));)
        *end = ' ';
    for (char *end = strchr(message, 0); end > message && end[-1] == ' ';)
        *--end = 0;
    tn_worker_drop_reply(worker);
    return outcome == TN_WORKER_REFUSED
               ? tn_fail(TN_INVALID, "%s refuses it: %s", worker->title, message)
               : tn_fail(TN_UNSUPPORTED, "%s: %s", worker->title, message);
}

tn_status tn_worker_start(tn_worker *worker)
{
    /* One that is idle has nothing to say, unless it has died. */
    if (tn_worker_is_running(worker) &&
        poll(&(struct pollfd){worker->fds[TN_SOCKET_FD], POLLIN}, 1, 0) < 1)
        return TN_OK;
    tn_worker_stop(worker);
    int error = spawn(worker);
    if (error)
        return tn_fail(TN_UNSUPPORTED, "%s: cannot start a process for it: %s", worker->title,
                       strerror(error));
    tn_wire_reader reply;
    if (receive(worker, SECONDS_TO_START, &reply) != TN_OK) {
        tn_worker_stop(worker);
        return TN_UNSUPPORTED;
    }
    snprintf(worker->version, sizeof worker->version, "%s", tn_receive_blob(&reply).data);
    tn_worker_drop_reply(worker);
    return TN_OK;
}

static void clear_request(tn_worker *worker)
{
    rewind(worker->request);
    (void)!ftruncate(worker->fds[TN_REQUEST_FD], 0);
}

FILE *tn_worker_request(tn_worker *worker)
{
    tn_worker_drop_reply(worker);
    clear_request(worker);
    return worker->request;
}

/* If the worker has gone, the wait for its outcome finds that out. */
static void send_order(const tn_worker *worker, tn_order order)
{
    while (send(worker->fds[TN_SOCKET_FD], &order, sizeof order, MSG_NOSIGNAL) < 0 &&
           errno == EINTR)
        continue;
}

tn_status tn_worker_call(tn_worker *worker, tn_order order, double seconds, tn_wire_reader *reply)
{
    if (fflush(worker->request) != 0 || ferror(worker->request))
        return tn_fail(TN_UNSUPPORTED, "cannot hand the data to %s: %s", worker->title,
                       strerror(errno));
    (void)!ftruncate(worker->fds[TN_LOG_FD], 0);
    send_order(worker, order);
    tn_status status = receive(worker, seconds, reply);
    clear_request(worker);
    return status;
}

void tn_worker_free_session(tn_worker *worker, uint64_t session)
{
    send_order(worker, (tn_order){TN_ORDER_FREE, session});
}
