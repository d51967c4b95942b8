/* Sparse and ragged tensors. */
#include "graph/params/sparse.h"
#include "graph/tensorflow/ops.h"

static tn_status decode_bincount(tn_call *call)
{
    const char *op = call->node->op_name;
    tn_grouping grouping = strstr(op, "Dense")    ? TN_BY_ROW
                           : strstr(op, "Ragged") ? TN_BY_SPLITS
                           : strstr(op, "Sparse") ? TN_BY_INDICES
                                                  : TN_ALL_TOGETHER;
    *TN_PARAMS(call, tn_bincount_params) = (tn_bincount_params){
        grouping, grouping >= TN_BY_SPLITS, tn_int(call->node, "binary_output")};
    return TN_OK;
}

static tn_status decode_partitions(tn_call *call)
{
    enum { FIRST_PARTITION = 3 };
    const tn_attr *types = tn_find_attr(call->node, "row_partition_types");
    if (types->count != call->in_count - FIRST_PARTITION)
        return tn_fail(TN_INVALID, "each partition must have a type");
    bool has_row_ids = tn_streq(types->strings[0].data, "FIRST_DIM_SIZE");
    *TN_PARAMS(call, tn_partition_params) = (tn_partition_params){
        FIRST_PARTITION + has_row_ids, types->count - has_row_ids, has_row_ids};
    for (int i = has_row_ids; i < types->count; i++)
        if (!tn_streq(types->strings[i].data, has_row_ids ? "VALUE_ROWIDS" : "ROW_SPLITS"))
            return tn_fail(TN_UNSUPPORTED,
                           "tenon takes partitions that are all splits, or all ids");
    return types->count > has_row_ids ? TN_OK : tn_fail(TN_INVALID, "it has no partition");
}

static tn_status decode_nesting(tn_call *call)
{
    TN_PARAMS(call, tn_nesting_params)->depth =
        tn_arg_width(call->node, &call->node->op->inputs.at[0]);
    return TN_OK;
}

static tn_status decode_cross(tn_call *call)
{
    const tn_node *node = call->node;
    tn_cross_params *p = TN_PARAMS(call, tn_cross_params);
    *p = (tn_cross_params){(int)tn_int(node, "N"), tn_int(node, "hashed_output"),
                           (uint64_t)tn_int(node, "num_buckets"),
                           (uint64_t)tn_int(node, "hash_key")};
    if (tn_find_attr(node, "sparse_types")->count != p->sparse_count || call->in_count == 0)
        return tn_fail(TN_INVALID, "it needs columns, and values for each sparse one");
    return tn_dtype_attr(node, "out_type") == (p->is_hashed ? TN_INT64 : TN_STRING)
               ? TN_OK
               : tn_fail(TN_INVALID, "hashes are int64, and other crosses strings");
}

static tn_status decode_product(tn_call *call)
{
    *TN_PARAMS(call, tn_adjoint_params) =
        (tn_adjoint_params){tn_int(call->node, "adjoint_a"), tn_int(call->node, "adjoint_b")};
    return TN_OK;
}

#define BINS                                                                                   \
    "size: Tidx; weights: T", "output: T",                                                     \
        "Tidx: {int32, int64}; T: {int32, int64, float, double}; binary_output: bool = false", \
        decode_bincount
#define SPLITS "Tsplits: {int32, int64} = DT_INT64"

const tn_op_spec tn_tf_sparse_ops[] = {
    {"Bincount", TN_BINCOUNT, "arr: int32; size: int32; weights: T", "bins: T",
     "T: {int32, int64, float, double}", decode_bincount},
    {"DenseBincount", TN_BINCOUNT, "input: Tidx; " BINS},
    {"RaggedBincount", TN_BINCOUNT, "splits: int64; values: Tidx; " BINS},
    {"SparseBincount", TN_BINCOUNT, "indices: int64; values: Tidx; dense_shape: int64; " BINS},

    {"RaggedGather", TN_RAGGED_GATHER,
     "params_nested_splits: PARAMS_RAGGED_RANK * Tsplits; params_dense_values: Tvalues; "
     "indices: Tindices",
     "output_nested_splits: OUTPUT_RAGGED_RANK * Tsplits; output_dense_values: Tvalues",
     "Tindices: {int32, int64}; PARAMS_RAGGED_RANK: int >= 1; OUTPUT_RAGGED_RANK: int >= "
     "0; " SPLITS,
     decode_nesting},
    {"RaggedRange", TN_RAGGED_RANGE, "starts: T; limits: T; deltas: T",
     "rt_nested_splits: Tsplits; rt_dense_values: T", "T: type = DT_INT32; " SPLITS},
    {"RaggedTensorToSparse", TN_RAGGED_TO_SPARSE,
     "rt_nested_splits: RAGGED_RANK * Tsplits; rt_dense_values: T",
     "sparse_indices: int64; sparse_values: T; sparse_dense_shape: int64",
     "RAGGED_RANK: int >= 1; " SPLITS, decode_nesting},
    {"RaggedTensorToTensor", TN_RAGGED_TO_DENSE,
     "shape: Tshape; values: T; default_value: T; "
     "row_partition_tensors: num_row_partition_tensors * Tindex",
     "result: T",
     "Tindex: {int32, int64}; Tshape: {int32, int64}; num_row_partition_tensors: int >= 1; "
     "row_partition_types: list(string)",
     decode_partitions},

    {"SparseCross", TN_SPARSE_CROSS,
     "indices: N * int64; values: sparse_types; shapes: N * int64; dense_inputs: dense_types",
     "output_indices: int64; output_values: out_type; output_shape: int64",
     "N: int >= 0; hashed_output: bool; num_buckets: int >= 0; hash_key: int; "
     "sparse_types: list(type); dense_types: list(type); out_type: {int64, string}",
     decode_cross},
    {"SparseFillEmptyRows", TN_FILL_EMPTY_ROWS,
     "indices: int64; values: T; dense_shape: int64; default_value: T",
     "output_indices: int64; output_values: T; empty_row_indicator: bool; reverse_index_map: "
     "int64"},
    {"SparseReorder", TN_SPARSE_REORDER,
     "input_indices: int64; input_values: T; input_shape: int64",
     "output_indices: int64; output_values: T"},
    {"SparseReshape", TN_SPARSE_RESHAPE,
     "input_indices: int64; input_shape: int64; new_shape: int64",
     "output_indices: int64; output_shape: int64"},
    {"SparseTensorDenseMatMul", TN_SPARSE_MATMUL,
     "a_indices: Tindices; a_values: T; a_shape: int64; b: T", "product: T",
     "Tindices: {int32, int64} = DT_INT64; adjoint_a: bool = false; adjoint_b: bool = false",
     decode_product},
    {0},
};
