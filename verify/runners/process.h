/* A worker as tenon sees it: a child process that holds one runtime. It is a fresh program, not a
 * fork, so the host may have threads, and a copy of the same runtime. */
#ifndef TN_VERIFY_RUNNERS_PROCESS_H
#define TN_VERIFY_RUNNERS_PROCESS_H

#include <sys/types.h>

#include "base/base.h"
#include "verify/runners/worker/protocol.h"

typedef struct tn_worker {
    const char *title;            /* For messages, as in "ONNX Runtime". */
    const char *const *arguments; /* See protocol.h. */
    char version[32];

    pid_t pid; /* 0 while there is no process. */
    pid_t parent;
    int generation;         /* Of the process. Sessions end with theirs. */
    int fds[TN_WORKER_FDS]; /* Our ends, by the worker's numbers. */
    FILE *request;
    tn_blob reply;
    const tn_arena *arena; /* Whose interruption ends a wait. */
} tn_worker;

/* It has no process yet, and any that it gets ends with the arena. */
tn_worker *tn_worker_new(tn_arena *arena, const char *title, const char *const *arguments);
/* Unless it is running. TN_UNSUPPORTED if the runtime does not load. */
tn_status tn_worker_start(tn_worker *worker);
void tn_worker_stop(tn_worker *worker);
bool tn_worker_is_running(const tn_worker *worker);

/* Empties the request, for the caller to write. */
FILE *tn_worker_request(tn_worker *worker);
/* TN_INVALID if the runtime refuses, or if it crashes or takes longer, after which the worker is
 * not running. `reply` is valid until tn_worker_drop_reply. */
tn_status tn_worker_call(tn_worker *worker, tn_order order, double seconds, tn_wire_reader *reply);
void tn_worker_drop_reply(tn_worker *worker);
void tn_worker_free_session(tn_worker *worker, uint64_t session);

#endif
