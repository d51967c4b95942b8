/* Runs a graph as it is written. It plans once and runs many times. */
#ifndef TN_EXEC_EXECUTOR_H
#define TN_EXEC_EXECUTOR_H

#include <tenon/run.h>

#include "kernels/job.h"

typedef struct tn_executor tn_executor;
typedef struct tn_instruction tn_instruction;
typedef struct tn_loop_frame tn_loop_frame;
typedef TN_VEC(tn_instruction *) tn_instructions;
typedef tn_status (*tn_handler)(tn_executor *executor, tn_instruction *instruction);

/* An entry of the execution plan: one node, with the slots of its operands. */
struct tn_instruction {
    tn_kernel kernel;   /* Only its node, if the instruction has a handler. */
    tn_handler handler; /* For what the executor does itself. */
    int operand_count, result_count;
    int *sources;   /* By operand: its slot. */
    bool *last_use; /* By operand: no later instruction reads it. */
    double seconds;

    bool is_dead, is_skipped;
    const tn_tensor *carried; /* By a NextIteration, to the end of the iteration. */
    tn_loop_frame *loop;      /* Of an instruction that only marks where that starts or ends. */
    tn_executor **bodies;     /* NULL for one that is not planned yet. */
    tn_arena *scratch;        /* Of a node with bodies, for one execution. */
    struct tn_placed *placed; /* If the plan is for another device than the CPU. */
};

struct tn_executor {
    tn_runtime *runtime;
    tn_graph *graph;
    const char *device;
    const tn_tensor **copies; /* Unless that is the CPU: see placement.h. */
    bool profiles;
    tn_values fetches;
    tn_nodes roots;            /* Of the fetches and the control outputs. */
    tn_nodes inputs, captures; /* Those that the roots need; a body's inputs are not listed. */
    tn_instructions instructions;
    tn_instruction **instruction_of; /* By node id. */
    bool has_dead_tensors;

    /* By value id. A slot past the last stays empty, for operands that are left out. */
    const tn_tensor **slots;
    const tn_tensor **feeds;
    bool *is_read; /* By an instruction or by the caller. */

    int next;                              /* The index of an instruction. */
    const tn_tensor **operands, **results; /* Room for those of any instruction. */
    bool has_results;                      /* The next one's are there already. */
};

/* Plans what `fetches` need, and the graph's control outputs. The graph must be inferred. It
 * lives as long as the runtime. */
tn_status tn_executor_new(tn_runtime *runtime, tn_graph *graph, const char *device,
                          tn_value *const *fetches, int count, tn_executor **executor);

/* Checks the tensor against the input's description. It is borrowed. */
tn_status tn_executor_feed(tn_executor *executor, const tn_value *input, const tn_tensor *tensor);

/* Releases the feeds, and what the last run left. */
void tn_executor_reset(tn_executor *executor);

/* Gets each result as it is computed, in host memory. It may retain the tensor, or overwrite one to
 * which it has the sole reference. */
typedef tn_status (*tn_watcher)(void *context, const tn_value *value, const tn_tensor *tensor);

/* A run is a start and a finish. In between, it may advance by single instructions while there is a
 * next node. `watch` may be NULL. */
void tn_executor_start(tn_executor *executor);
const tn_node *tn_executor_next_node(const tn_executor *executor);
tn_status tn_executor_advance(tn_executor *executor, tn_watcher watch, void *context);
tn_status tn_executor_finish(tn_executor *executor, tn_watcher watch, void *context);
tn_status tn_executor_run(tn_executor *executor);

/* One of the fetches, after a run. */
const tn_tensor *tn_executor_fetch(const tn_executor *executor, const tn_value *value);

/* lockstep.c */

typedef struct tn_lockstep {
    tn_executor *executors[2];
    /* By the second one's instruction: the index of its like in the first, or -1. NULL if they
     * cannot run side by side. */
    const int *twins;
} tn_lockstep;

/* Nodes that `are_alike` must give equal results on equal operands. */
tn_lockstep tn_plan_lockstep(tn_executor *first, tn_executor *second,
                             bool (*are_alike)(const tn_node *a, const tn_node *b));
/* Finishes both runs, with the results that each would have alone. Their steps count together. */
tn_status tn_finish_lockstep(const tn_lockstep *lockstep, tn_watcher watch,
                             void *const contexts[2]);

#endif
