/* What shape functions share. */
#ifndef TN_INFER_SHAPE_RULES_H
#define TN_INFER_SHAPE_RULES_H

#include "graph/params/movement.h"
#include "graph/params/nn.h"
#include "infer/infer.h"
#include "infer/kind_functions.h"

/* A call on what inference knows of the node's inputs and captures. */
tn_call tn_describe_call(tn_arena *arena, tn_node *node);
/* Holds the operands against the signature of a node that has passed tn_check_node. */
tn_status tn_check_dtypes(const tn_call *call);

/* A node that may not run, whose demands therefore bind nothing. */
bool tn_is_tentative(const tn_node *node);

/* What holds in every valid run: bounds.c. */

void tn_narrow(tn_inference *inference, tn_dim dim, tn_range range);
void tn_equate(tn_inference *inference, tn_dim a, tn_dim b);
/* tn_dim_at_most, with the help of the constraints so far unless `call` is NULL. */
bool tn_knows_at_most(const tn_call *call, tn_dim a, tn_dim b);
/* A dim that is 1 where a < b, and otherwise 0. */
tn_dim tn_is_below(const tn_call *call, tn_dim a, tn_dim b);
/* For a condition that is such a dim. */
tn_dim tn_dim_select(tn_dim condition, tn_dim yes, tn_dim no);
/* Notes that the dims of an operand, however they are written, are not negative. */
void tn_note_sizes(tn_call *call, int index);
/* Dims that the user made dynamic: dynamic_dims.c. */

/* Fails if the constraint ties a dim that the user made dynamic to the size that it had. */
tn_status tn_check_dynamic_dims(const tn_call *call, tn_constraint c);
/* Fails if a reshape has that size in its place. With a -1 it would run, but mix the batch up. */
tn_status tn_check_dynamic_batch(const tn_call *call, tn_shape x, tn_shape target);

/* exported_heads.c: each may put the operand's sizes in the place of their namesakes in a target.
 */
tn_status tn_equate_reshaped_heads(tn_call *call, tn_shape x, tn_dim *target, int rank, int rest);
tn_status tn_equate_repeated_heads(tn_call *call, tn_shape x, tn_dim *target, int rank);

/* For a size that the node's shape function could not tell. It has a name if data decides it. */
tn_dim tn_symbol_for_unknown(const tn_node *node);

/* Fills in the elements of small results. */
void tn_infer_values(tn_call *call);
/* Has the kernel move the symbolic elements of the operands of the result's type variable. */
void tn_move_elements(tn_call *call);

/* For when a parameter is not known: the first result has that rank, if any, and no more is said.
 */
tn_status tn_only_rank(tn_call *call, int rank);
/* The first result has the first operand's shape. */
tn_status tn_same_shape(tn_call *call);
/* Gives the first result an operand's shape, and returns its dims to change. */
tn_dim *tn_result_like_operand(tn_call *call, int operand);
/* Turns a number in [-rank, rank) into an axis. */
tn_status tn_resolve_axis(tn_dim *axis, int rank);
/* The same for a concrete list, without repeats unless they are allowed. */
tn_status tn_resolve_axes(tn_list axes, int rank, bool allow_repeats, tn_axis_set *set);
/* Demands that an operand, if it is there, is a vector of that length. */
tn_status tn_demand_vector(tn_call *call, int index, tn_dim *length);
/* The same for any shape of known rank. */
tn_status tn_demand_operand_shape(tn_call *call, int index, tn_shape shape);
/* Demands that an operand, if it is there, has the last two dims of `shape`, and that any before
 * them broadcast to its others. */
tn_status tn_demand_matrices(tn_call *call, int index, tn_shape shape);
/* Demands that the first operand holds strings if these do, and else numbers. */
tn_status tn_demand_keys(const tn_call *call, const tn_tensor *keys);
/* Demands that an operand, if it is there, has a single element. */
tn_status tn_demand_single(tn_call *call, int index);
/* Demands that an operand has the shape of `head` followed by `tail`. */
tn_status tn_demand_joined(tn_call *call, int index, tn_shape head, tn_shape tail);
/* Gives a result such a shape. */
void tn_result_joined(tn_call *call, int index, tn_shape head, tn_shape tail);
/* A sparse tensor's indices, values and shape are the results from `first` on, `stride` apart. */
void tn_sparse_results(tn_call *call, int first, int stride, tn_dim rank);
/* The operands of a product's epilogue, for that many channels. */
tn_status tn_demand_epilogue(tn_call *call, const tn_epilogue *epilogue, tn_dim *channels);
/* Sizes a TN_VARIABLE_READ for a value of that shape, by way of the call `then` of its other kind.
 */
tn_status tn_infer_read_of(tn_call *call, tn_shape value, tn_call *then);

#endif
