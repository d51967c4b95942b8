/* A timer's signal draws the line, so that the library need know nothing of it. */
#include <signal.h>
#include <stdatomic.h>
#include <sys/time.h>
#include <unistd.h>

#include "program.h"

static const char clear_line[] = "\r\033[K";
static _Atomic(const char *) shown;
static atomic_int ticks;

static void put(const char *text)
{
    if (write(STDERR_FILENO, text, strlen(text)) < 0)
        shown = NULL;
}

static void tick(int signal_number)
{
    static const char *const spinner[] = {" |", " /", " -", " \\"};
    const char *activity = shown;
    if (!activity)
        return;
    put(clear_line);
    put(activity);
    put(spinner[ticks++ % 4]);
}

void show_progress(const char *activity)
{
    static bool is_started;
    shown = activity;
    if (!activity && atomic_exchange(&ticks, 0) > 0)
        put(clear_line);
    if (!activity || is_started || !is_terminal(stderr))
        return;
    is_started = true;
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = tick, .sa_flags = SA_RESTART}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){.it_interval.tv_usec = 250000, .it_value.tv_sec = 1},
              NULL);
}
