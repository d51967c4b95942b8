/* The op registry: the rows of each dialect, and their parsed signatures. */
#ifndef TN_GRAPH_OP_H
#define TN_GRAPH_OP_H

#include <tenon/op.h>

#include "base/map.h"
#include "graph/attr.h"

/* The ops that stand for a graph's inputs, constants and the like where a format has none. */
#define TN_STRUCTURE_DOMAIN "tenon.structure"

typedef struct tn_arg {
    const char *name;
    tn_dtype dtype;        /* If it is fixed. */
    const char *type_var;  /* Otherwise; NULL if the type is `any`. */
    const char *count_var; /* The N of `N * T`. */
    bool is_type_list;     /* `type_var` is a list(type). */
    bool is_ref, optional, variadic;
} tn_arg;

typedef TN_VEC(tn_arg) tn_args;

typedef struct tn_attr_def {
    tn_attr value; /* Name and kind, and the default if there is one. */
    bool has_default, optional;
    int64_t minimum; /* Of an int, or of a list's length. */
    tn_attr allowed; /* Empty if everything is. */
} tn_attr_def;

typedef TN_VEC(tn_attr_def) tn_attr_defs;

typedef struct tn_op {
    const tn_op_spec *spec;
    struct tn_op *other; /* The same op in another opset. */
    bool parsed;
    tn_args inputs, outputs;
    tn_attr_defs attrs;
} tn_op;

typedef struct tn_ops {
    tn_arena *arena;
    tn_map by_name[TN_FORMAT_COUNT], schemas[TN_FORMAT_COUNT];
    TN_VEC(tn_op *) all[TN_FORMAT_COUNT];
} tn_ops;

/* With the built-in rows. */
tn_ops *tn_ops_new(tn_arena *arena);
/* Copies the spec. */
tn_status tn_ops_add(tn_ops *ops, tn_format_id format, const tn_op_spec *spec);
/* The row that holds in that opset, parsed, or NULL. */
const tn_op *tn_ops_find(tn_ops *ops, tn_format_id format, const char *domain, const char *name,
                         int64_t opset);

tn_status tn_parse_signature(tn_arena *arena, tn_op *op);
tn_status tn_parse_attr_defs(tn_arena *arena, const char *text, tn_attr_defs *defs);
const tn_attr_def *tn_find_attr_def(const tn_op *op, const char *name);
/* Whether each item of `attr` is among the allowed ones. */
bool tn_attr_allowed(const tn_attr_def *def, const tn_attr *attr);

tn_kind tn_kind_family(tn_kind kind);
/* The default domain is spelled "ai.onnx", "" or NULL; this gives "" for each. */
const char *tn_plain_domain(const char *domain);

#endif
