#include "subprocess.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { STREAMS = 2, POLL_MS = 2 };

static const int interrupts[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};
enum { INTERRUPTS = sizeof interrupts / sizeof *interrupts };

/* One that is ignored, as under nohup, stays so. */
sigset_t hold_interrupts(void)
{
    sigset_t held, before;
    sigemptyset(&held);
    for (int i = 0; i < INTERRUPTS; i++) {
        struct sigaction action;
        if (sigaction(interrupts[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&held, interrupts[i]);
    }
    pthread_sigmask(SIG_BLOCK, &held, &before);
    return before;
}

bool is_interrupted(void)
{
    sigset_t waiting;
    sigpending(&waiting);
    for (int i = 0; i < INTERRUPTS; i++)
        if (sigismember(&waiting, interrupts[i]))
            return true;
    return false;
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

/* In a process group of its own, and with the signals as a shell would leave them. */
static int spawn(char *const *arguments, int pipes[STREAMS][2], pid_t *child)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    for (int i = 0; i < STREAMS; i++)
        posix_spawn_file_actions_adddup2(&actions, pipes[i][1], STDOUT_FILENO + i);
    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK |
                                              POSIX_SPAWN_SETSIGDEF);
    int error = posix_spawnp(child, *arguments, &actions, &attributes, arguments, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

/* Returns whether there was anything. At the stream's end, poll is told to pass it over. */
static bool read_more(struct pollfd *stream, char *tail)
{
    char fresh[TAIL_SIZE];
    ssize_t count = stream->revents ? read(stream->fd, fresh, sizeof fresh) : -1;
    stream->fd = count == 0 ? -1 : stream->fd;
    if (count <= 0)
        return false;
    size_t old = strlen(tail),
           kept = old < TAIL_SIZE - (size_t)count ? old : TAIL_SIZE - (size_t)count;
    memmove(tail, tail + old - kept, kept);
    for (ssize_t i = 0; i < count; i++)
        tail[kept++] = (char)(fresh[i] ? fresh[i] : ' ');
    tail[kept] = 0;
    return true;
}

static bool read_streams(struct pollfd streams[STREAMS], int wait_ms, process_result *result)
{
    if (poll(streams, STREAMS, wait_ms) <= 0)
        return false;
    bool has_output = read_more(&streams[0], result->output);
    return read_more(&streams[1], result->errors) || has_output;
}

/* The child is reaped last, so that its group's number cannot have gone to another. */
static void watch(pid_t child, struct pollfd streams[STREAMS], double most_seconds,
                  process_result *result)
{
    enum { MOST_LAST_READS = 64 }; /* A process that left the group may write for ever. */
    double start = now();
    siginfo_t ending = {0};
    while (!ending.si_pid && now() - start < most_seconds && !is_interrupted()) {
        read_streams(streams, POLL_MS, result);
        waitid(P_PID, (id_t)child, &ending, WEXITED | WNOHANG | WNOWAIT);
    }
    result->seconds = now() - start;
    result->end = !ending.si_pid ? TIMED_OUT : ending.si_code == CLD_EXITED ? EXITED : SIGNALLED;
    result->code = ending.si_status;
    kill(-child, SIGKILL);
    waitpid(child, NULL, 0);
    for (int i = 0; i < MOST_LAST_READS && read_streams(streams, 0, result); i++)
        continue;
}

tn_status run_process(char *const *arguments, double most_seconds, process_result *result)
{
    int pipes[STREAMS][2] = {{-1, -1}, {-1, -1}};
    pid_t child = 0;
    *result->output = *result->errors = 0;
    int error = pipe2(pipes[0], O_CLOEXEC) == 0 && pipe2(pipes[1], O_CLOEXEC) == 0
                    ? spawn(arguments, pipes, &child)
                    : errno;
    for (int i = 0; i < STREAMS; i++)
        close(pipes[i][1]);
    if (!error)
        watch(child, (struct pollfd[]){{pipes[0][0], POLLIN}, {pipes[1][0], POLLIN}}, most_seconds,
              result);
    for (int i = 0; i < STREAMS; i++)
        close(pipes[i][0]);
    if (error)
        return tn_fail(TN_IO_ERROR, "cannot run '%s': %s", *arguments, strerror(error));
    return is_interrupted() ? tn_fail(TN_IO_ERROR, "interrupted") : TN_OK;
}
