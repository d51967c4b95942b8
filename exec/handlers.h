/* What the files of the executor share: the instructions that it carries out itself, without a
 * kernel. */
#ifndef TN_EXEC_HANDLERS_H
#define TN_EXEC_HANDLERS_H

#include "exec/executor.h"

/* A loop of TensorFlow 1: the instructions between two markers. */
struct tn_loop_frame {
    const char *name;
    int first_instruction;
    int64_t iterations;
    tn_instructions enters, exits, next_iterations;
};

/* plan.c */

/* Marks the instructions that serve only the defaults of inputs that are fed. */
void tn_skip_defaults(tn_executor *executor);
/* The executor of one of the bodies of the instruction's node, which is planned now if need be. */
tn_status tn_body_executor(tn_executor *executor, tn_instruction *instruction, const tn_graph *body,
                           tn_executor **inner);

/* executor.c */

/* A reference to an operand of the current instruction: the slot's own if no later instruction
 * reads it, so that whoever gets it may work in place. */
const tn_tensor *tn_take_operand(tn_executor *executor, const tn_instruction *instruction,
                                 int index);
/* Takes over the references in `arguments`, and gives one for each output. They may be one array.
 */
tn_status tn_run_body(tn_executor *executor, const tn_tensor *const *arguments,
                      const tn_tensor *const *captures, const tn_tensor **results);
/* Fails if a loop has had all the iterations that it may have. */
tn_status tn_check_iterations(const tn_executor *executor, int64_t done);

/* The handlers, which read executor->operands and fill executor->results */

/* switch_merge.c */
tn_status tn_run_switch(tn_executor *executor, tn_instruction *instruction);
tn_status tn_run_merge(tn_executor *executor, tn_instruction *instruction);
tn_status tn_run_forward(tn_executor *executor, tn_instruction *instruction);
tn_status tn_run_next_iteration(tn_executor *executor, tn_instruction *instruction);
tn_status tn_open_loop(tn_executor *executor, tn_instruction *instruction);
tn_status tn_close_loop(tn_executor *executor, tn_instruction *instruction);
/* Whether the instruction is not to run, for want of an input that is alive. */
bool tn_is_dead(const tn_executor *executor, const tn_instruction *instruction);

/* bodies.c */
tn_status tn_run_branch(tn_executor *executor, tn_instruction *instruction);
tn_status tn_run_while(tn_executor *executor, tn_instruction *instruction);
tn_status tn_run_loop(tn_executor *executor, tn_instruction *instruction);
tn_status tn_run_scan(tn_executor *executor, tn_instruction *instruction);
tn_status tn_run_list_map(tn_executor *executor, tn_instruction *instruction);

static inline void tn_set_slot(tn_executor *executor, int id, const tn_tensor *tensor)
{
    tn_release(executor->slots[id]);
    executor->slots[id] = tensor;
}

#endif
