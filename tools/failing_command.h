/* A user's command as the test of a reduction. */
#ifndef TN_TOOLS_FAILING_COMMAND_H
#define TN_TOOLS_FAILING_COMMAND_H

#include <regex.h>

#include "subprocess.h"

#define FIRST_TIMEOUT 300 /* Seconds. */

typedef struct failing_command {
    tn_context *context;
    const char *const *words; /* In which {} is the file. */
    const char *file_name;
    const char *pattern; /* What its output must match; NULL for the first call's message. */
    int timeout;         /* 0 if none is given. A hang then is no failure. */

    int calls, hangs;
    process_result first, latest;
} failing_command;

bool mentions(const char *const *words, const char *text);
char *with_path(const char *word, const char *path);
/* Dies if it is no regular expression. */
void check_pattern(const char *pattern);
/* The model, and its feeds in PATH.npz. */
tn_status save_candidate(tn_context *context, const tn_candidate *c, const char *path);

/* Into `latest`. */
tn_status call_on_file(failing_command *f, const char *path);
tn_status call_on_candidate(failing_command *f, const tn_candidate *candidate, tn_symptom *symptom);
/* Such as "ends with status 1: ValueError: no such op". */
const char *outcome_text(const process_result *result);

#endif
