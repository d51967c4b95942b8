/* Running a user's program, with a limit on its time. */
#ifndef TN_TOOLS_SUBPROCESS_H
#define TN_TOOLS_SUBPROCESS_H

#include <signal.h>

#include "command.h"

enum { TAIL_SIZE = 1 << 14 };

typedef enum process_end { EXITED, SIGNALLED, TIMED_OUT } process_end;

typedef struct process_result {
    process_end end;
    int code; /* The exit status, or the signal. */
    double seconds;
    char output[TAIL_SIZE + 1], errors[TAIL_SIZE + 1]; /* How each stream ended, without NULs. */
} process_result;

/* Signals that ask this process to end wait until the mask is restored to the one returned. */
sigset_t hold_interrupts(void);
bool is_interrupted(void);

/* With an empty standard input. Whatever it started ends with it. It fails if the program cannot be
 * started, or as soon as an interrupt is waiting. */
tn_status run_process(char *const *arguments, double most_seconds, process_result *result);

#endif
