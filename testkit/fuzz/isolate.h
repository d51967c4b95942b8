/* Runs rules in another process, so that one that crashes or hangs can be named and left out. */
#ifndef TN_TESTKIT_FUZZ_ISOLATE_H
#define TN_TESTKIT_FUZZ_ISOLATE_H

#include <tenon/fuzz.h>

#include "api/context.h"

enum { TN_MOST_RULES = 4096, TN_NO_RULE = -1 };

/* It lies in memory that the processes share. Rules are known by their index in it. */
typedef struct tn_ledger {
    int64_t round, valid;
    bool has_graph;    /* The round's graph has been made. */
    bool has_returned; /* The work came to its end. */
    int running;       /* The rule whose turn it is. */
    int blamed;
    char failure[1024];

    int rule_count;
    tn_fuzz_rule rules[TN_MOST_RULES];
    bool is_left_out[TN_MOST_RULES];
} tn_ledger;

tn_status tn_ledger_new(tn_arena *arena, tn_ledger **ledger);
/* Enters a rule that is new. The names must be valid in both processes. */
int tn_rule_index(tn_ledger *ledger, const char *pass, const char *rule);

typedef enum tn_ending { TN_RETURNED, TN_CRASHED, TN_HUNG } tn_ending;

/* Calls `work` in a child process, which hangs if an alarm() that it sets goes off. Unless it
 * returns, the ledger gets the failure, and blames the rule that was running, if any. */
tn_status tn_isolate(tn_context *context, tn_ledger *ledger, void (*work)(void *argument),
                     void *argument, tn_ending *ending);

#endif
