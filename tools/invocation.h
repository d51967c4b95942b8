/* One run of a subcommand, as its front end sets it up: the program, or the Python package. */
#ifndef TN_TOOLS_INVOCATION_H
#define TN_TOOLS_INVOCATION_H

#include "command.h"

typedef struct setting {
    const struct setting *earlier;
    const option_spec *option;
    const char *value;
} setting;

/* What a front end has in memory, and names wherever a file's path would stand. */
typedef struct held_file {
    const char *name;
    const char *bytes; /* A model; or rules, which end with a 0. */
    size_t size;
    const tn_named_tensor *arrays; /* As of an .npz. */
    int array_count;
    tn_run_function function; /* It stands for a runtime. */
} held_file;

typedef struct invocation {
    /* From the front end. */
    const command *command;
    tn_context *context;
    const held_file *held; /* NULL, or it ends with one that has no name. */
    bool wants_answer;     /* Without this, what is long may be left out of it. */
    bool wants_arrays;
    FILE *report; /* Or NULL. */
    FILE *diagnostics;
    void (*show_progress)(const char *activity); /* Or NULL. */
    /* It does not return. `cause` is TN_OK unless a call to the library failed. */
    __attribute__((noreturn)) void (*fail)(int exit_status, tn_status cause, const char *message);

    /* For the front end, which also frees the first two. */
    struct allocation *allocations;
    json_t *answer;
    tn_model *model;               /* What `opt` would write. */
    const tn_named_tensor *arrays; /* The outputs of `run`, or a counterexample. */
    int array_count;

    const setting *settings;
    page *page;           /* For --report. */
    bool is_stdout_taken; /* By an output file. */
    struct {
        char *text;
        size_t size;
    } passing[8]; /* A ring of buffers for output.c. */
    unsigned next_passing;
} invocation;

/* What the functions of command.h work on. */
extern _Thread_local invocation *current;

/* NULL if the path is a real one. */
const held_file *find_held(const char *path);
/* `value` is copied, and is NULL for a flag. */
void give_option(const char *name, const char *value);
/* Runs the command, and gives its exit status. `arguments` ends with NULL. */
int invoke(const char *const *arguments);
void free_allocations(struct allocation *latest);

#endif
