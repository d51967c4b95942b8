/* Parameters of the kinds that work on lists, variables and tables. */
#ifndef TN_GRAPH_PARAMS_STATE_H
#define TN_GRAPH_PARAMS_STATE_H

#include "graph/call.h"

/* The attribute in which a variable carries its value from a checkpoint. */
#define TN_INITIAL_VALUE "_initial_value"
/* On a node that would not work outside its SavedModel: the reason. */
#define TN_UNWRITABLE "_unwritable"
/* On a node that a SavedModel's loader runs once, before any signature. */
#define TN_RUNS_ON_LOADING "_runs_on_loading"
/* On a table's fill whose entries were read from the checkpoint. */
#define TN_FROM_CHECKPOINT "_from_checkpoint"
/* On a variable that another signature writes. */
#define TN_WRITTEN_ELSEWHERE "_written_elsewhere"
/* On a table's fill whose entries were read from an asset: that file's name. */
#define TN_FROM_ASSET "_from_asset"

typedef enum tn_list_query { TN_ASK_LENGTH, TN_ASK_ANY, TN_ASK_ITEM_SHAPE } tn_list_query;

/* Every TN_LIST_ kind. A list is a value, and an op that changes it gives a new one. An array or a
 * stack is shared: the op changes it for everyone who has the handle. */
typedef struct tn_list_params {
    /* Which operand plays each part; TN_NO_PORT if none does. */
    int list, flow;
    int position; /* One, or a vector of them. */
    int item;     /* The first of a new list's items, or a tensor to cut into items. */
    int length, limit;
    int lengths; /* Of the items along `axis`: a vector, or one for all but the last. */

    /* Which result does. */
    int list_result, flow_result, item_result;

    tn_dtype dtype;    /* TN_UNTYPED if the op does not say. */
    tn_shape promised; /* What the op says that items are like. */
    bool is_vague;     /* In a run it may say more. */
    tn_dim count;      /* How many items the op says that there are, or TN_UNKNOWN. */

    bool is_shared, is_optional;
    bool grows; /* A position past the end lengthens the list. */
    bool wraps; /* A negative position counts from the end. */

    tn_dim axis;     /* Along which a tensor is cut, or items are joined. */
    bool keeps_axis; /* The items have that axis too. */
    tn_list_query query;
} tn_list_params;

/* TN_VARIABLE */
typedef struct tn_variable_params {
    tn_dtype dtype;
    tn_shape shape;
    const tn_tensor *initial; /* NULL if it starts without a value. */
} tn_variable_params;

/* TN_VARIABLE_ASSIGN */
typedef struct tn_assign_params {
    int sign;         /* With which the operand is added; 0 if it replaces the value. */
    bool keeps_shape; /* The new value must have the old one's. */
} tn_assign_params;

/* TN_VARIABLE_READ: reads the variable, and then does what another kind does. */
typedef struct tn_read_params {
    tn_kind kind;
    void *params;
} tn_read_params;

/* TN_TABLE */
typedef struct tn_hash_table_params {
    tn_dtype key_dtype, value_dtype;
    tn_shape value_shape;
    bool is_fixed;  /* It is filled once. */
    bool is_shared; /* With the nodes that have its name. */
} tn_hash_table_params;

/* TN_TABLE_UPDATE */
typedef enum tn_table_update {
    TN_REPLACE_ENTRIES,
    TN_INSERT_ENTRIES,
    TN_REMOVE_ENTRIES
} tn_table_update;

/* Gives each operand and result the part that its name in the op's row stands for. */
tn_status tn_decode_list(tn_call *call);
tn_status tn_decode_optional(tn_call *call);

/* Nodes with the same name here are the same variable. */
const char *tn_variable_name(const tn_node *node);

#endif
