/* One run of a subcommand, as its front end sets it up: the program, or the Python package. */
#ifndef TN_TOOLS_INVOCATION_H
#define TN_TOOLS_INVOCATION_H

#include "command.h"

typedef struct setting {
    const struct setting *earlier;
    const option_spec *option;
    const char *value;
} setting;

typedef struct invocation {
    /* From the front end. */
    const command *command;
    tn_context *context;
    bool wants_answer; /* Without this, what is long may be left out of it. */
    FILE *report;      /* Or NULL. */
    FILE *diagnostics;
    void (*show_progress)(const char *activity); /* Or NULL. */
    /* It does not return. `cause` is TN_OK unless a call to the library failed. */
    __attribute__((noreturn)) void (*fail)(int exit_status, tn_status cause, const char *message);

    /* For the front end. */
    json_t *answer;

    const setting *settings;
    bool is_stdout_taken; /* By an output file. */
    struct allocation *allocations;
    struct {
        char *text;
        size_t size;
    } passing[8]; /* A ring of buffers for output.c. */
    unsigned next_passing;
} invocation;

/* What the functions of command.h work on. */
extern _Thread_local invocation *current;

/* `value` is copied, and is NULL for a flag. */
void give_option(const char *name, const char *value);
/* Runs the command, and gives its exit status. `arguments` ends with NULL. */
int invoke(const char *const *arguments);
/* Frees the answer, and all that `allocate` gave. */
void end_invocation(invocation *ended);

#endif
