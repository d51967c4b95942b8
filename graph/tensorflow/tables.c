/* Lookup tables. TensorFlow 1 has a pair of strings for a handle, and the V2 ops a resource. */
#include "graph/params/state.h"
#include "graph/tensorflow/ops.h"

static tn_status decode_table(tn_call *call)
{
    const tn_node *node = call->node;
    const tn_attr *shape =
        tn_find_attr_def(node->op, "value_shape") ? tn_find_attr(node, "value_shape") : NULL;
    *TN_PARAMS(call, tn_hash_table_params) = (tn_hash_table_params){
        tn_dtype_attr(node, "key_dtype"), tn_dtype_attr(node, "value_dtype"),
        shape ? shape->shapes[0] : tn_scalar_shape(), strstr(node->op_name, "Mutable") == NULL,
        *tn_word(node, "shared_name") || tn_int(node, "use_node_name_sharing")};
    return TN_OK;
}

static tn_status decode_update(tn_call *call)
{
    const char *op = call->node->op_name;
    *TN_PARAMS(call, tn_table_update) = strstr(op, "Insert")   ? TN_INSERT_ENTRIES
                                        : strstr(op, "Remove") ? TN_REMOVE_ENTRIES
                                                               : TN_REPLACE_ENTRIES;
    return TN_OK;
}

#define TABLE                                                                                 \
    "container: string = ''; shared_name: string = ''; use_node_name_sharing: bool = false; " \
    "key_dtype?: type; value_dtype?: type"
#define MAKER(op, attrs)                                                                           \
    {op, TN_TABLE, "", "table_handle: Ref(string)", attrs, decode_table, .flags = TN_STATEFUL},    \
    {                                                                                              \
        op "V2", TN_TABLE, "", "table_handle: resource", attrs, decode_table, .flags = TN_STATEFUL \
    }
#define USER(op, kind, inputs, outputs, decode)                                                  \
    {op, kind, "table_handle: Ref(string)" inputs, outputs, NULL, decode, .flags = TN_STATEFUL}, \
    {                                                                                            \
        op "V2", kind, "table_handle: resource" inputs, outputs, NULL, decode,                   \
            .flags = TN_STATEFUL                                                                 \
    }

const tn_op_spec tn_tf_table_ops[] = {
    MAKER("HashTable", TABLE),
    MAKER("MutableHashTable", TABLE),
    MAKER("MutableHashTableOfTensors", TABLE "; value_shape: shape = []"),
    USER("InitializeTable", TN_TABLE_UPDATE, "; keys: Tkey; values: Tval", "", decode_update),
    USER("LookupTableImport", TN_TABLE_UPDATE, "; keys: Tin; values: Tout", "", decode_update),
    USER("LookupTableInsert", TN_TABLE_UPDATE, "; keys: Tin; values: Tout", "", decode_update),
    {"LookupTableRemoveV2", TN_TABLE_UPDATE, "table_handle: resource; keys: Tin", "", NULL,
     decode_update, .flags = TN_STATEFUL},
    USER("LookupTableFind", TN_TABLE_FIND, "; keys: Tin; default_value: Tout", "values: Tout",
         NULL),
    USER("LookupTableSize", TN_TABLE_SIZE, "", "size: int64", NULL),
    {0},
};
