/* Describing an op: its signature and its shape function. */
#ifndef TENON_OP_H
#define TENON_OP_H

#include <tenon/graph.h>

/* A node with its operands: as inference knows them, or as they are in a run. */
typedef struct tn_call tn_call;

typedef tn_status (*tn_shape_function)(tn_call *call);

enum {
    TN_STATEFUL = 1,    /* Has effects, or may give other results for the same operands. */
    TN_COMMUTATIVE = 2, /* Its operands may come in any order. */
    TN_NEVER_FOLD = 4,  /* Stays even if its operands are constant. */
};

/* Items are separated by semicolons.
 *
 *   argument    a: float     b: T     c: N * string     d: Ref(T)     optional?: T     rest: T...
 *   attribute   N: int >= 1     T: {float, double}     T: type = DT_INT32     a: list(shape)
 *               padding: {'SAME', 'VALID'}     axis: int = -1     optional?: list(int)
 *
 * A name in an argument's type that is no dtype is a variable, which need not be declared. In a
 * GraphDef it is an attribute; in ONNX it is bound by the operands. */
typedef struct tn_op_spec {
    const char *name;
    tn_kind kind; /* TN_CUSTOM, or a kind that takes no parameters. */
    const char *inputs, *outputs, *attrs;
    tn_shape_function decode; /* Leave it NULL: it is for built-in ops. */
    int since;                /* ONNX: the first opset in which this row holds. */
    unsigned flags;           /* A sum of those above. */
    const char *domain;       /* ONNX: NULL is the default one. */
    tn_shape_function infer;  /* Without one, the kind's serves. */
} tn_op_spec;

/* The spec is copied. Register an op before loading the models that use it. */
TN_API tn_status tn_register_op(tn_context *context, tn_format_id format, const tn_op_spec *spec);
/* NULL past the last. An ONNX op comes once for each opset in which it changed. */
TN_API const tn_op_spec *tn_op_at(const tn_context *context, tn_format_id format, int index);

/* For shape functions. If memory runs out, these leave the function by longjmp, so hold nothing
 * across them that needs releasing. Results start with the signature's dtypes and an unknown rank.
 */

TN_API const tn_node *tn_call_node(const tn_call *call);
TN_API int tn_operand_count(const tn_call *call);
TN_API bool tn_has_operand(const tn_call *call, int index);
TN_API tn_dtype tn_operand_dtype(const tn_call *call, int index);
TN_API tn_shape tn_operand_shape(const tn_call *call, int index);
/* NULL if the operand's elements are not known. */
TN_API const tn_tensor *tn_operand_tensor(tn_call *call, int index);
/* The operand's shape, which must have this rank. An unknown rank gives unknown dims. */
TN_API tn_status tn_operand_with_rank(tn_call *call, int index, int rank, tn_shape *shape);

/* A result that the node leaves out may be set like any other. */
TN_API void tn_set_result_dtype(tn_call *call, int index, tn_dtype dtype);
TN_API void tn_set_result_shape(tn_call *call, int index, tn_shape shape);
/* Gives the result a rank, and returns its dims to fill in. They start as TN_UNKNOWN. */
TN_API tn_dim *tn_result_dims(tn_call *call, int index, int rank);
/* A size that depends on the operands' elements, and that the kernel chooses. */
TN_API tn_dim tn_data_dependent_dim(tn_call *call);

/* Demands fail if they cannot hold, and are otherwise recorded as constraints on the symbols.
 * tn_demand_equal leaves the better known of the two in `*a`. */
TN_API tn_status tn_demand_equal(tn_call *call, tn_dim *a, tn_dim b);
TN_API tn_status tn_demand_at_most(tn_call *call, tn_dim a, tn_dim b);
TN_API tn_status tn_demand_divisible(tn_call *call, tn_dim a, tn_dim divisor);
/* NumPy's broadcasting of `*a` with `b`. */
TN_API tn_status tn_demand_broadcast(tn_call *call, tn_shape *a, tn_shape b);

#endif
