/* Plans for another device than the CPU. Each instruction is placed on the device or on the host,
 * and brings its operands to where the plan says that it needs them. A tensor knows where it lies,
 * so it passes through views, branches and loops without moving.
 *
 * executor->copies has two entries for each slot: a tensor that it held, and its copy in the other
 * memory, which serves all its readers there. */
#ifndef TN_EXEC_PLACEMENT_H
#define TN_EXEC_PLACEMENT_H

#include "exec/handlers.h"

typedef enum tn_place {
    TN_PASSES_ON, /* It computes nothing, or is the executor's own to run. */
    TN_ON_DEVICE,
    TN_FOR_SHAPES,
    TN_ON_CPU,
} tn_place;

typedef enum tn_need { TN_ANY_MEMORY, TN_NEEDS_HOST, TN_NEEDS_DEVICE } tn_need;

typedef struct tn_placed {
    tn_place place;
    tn_handler handler;   /* The instruction's own, if it has no kernel. */
    tn_kernel *on_device; /* Or NULL. The instruction's kernel is the CPU's, if that has one. */
    bool has_cpu_kernel, is_counted;
    tn_need *needs; /* By operand. */
} tn_placed;

/* placement.c */

/* Makes the node's kernels for the device and for the CPU. One of them is enough. */
tn_status tn_make_kernels(tn_executor *executor, tn_instruction *instruction);
void tn_place_instructions(tn_executor *executor);
/* Puts an instruction there, and sets what it needs. */
void tn_assign_place(tn_instruction *instruction, tn_place place);

/* transfers.c */

/* The handler of every instruction that is placed. */
tn_status tn_run_placed(tn_executor *executor, tn_instruction *instruction);
/* Exchanges the reference for one to a copy, if the tensor lies on the device. */
tn_status tn_move_to_host(const tn_executor *executor, const tn_tensor **tensor);
/* At the end of a run, for those fetches that the caller or the body's owner reads. */
tn_status tn_copy_fetches_to_host(tn_executor *executor);

#endif
