/* Ops that pick or place elements by indices, masks or diagonals. */
#include "graph/tensorflow/ops.h"

static tn_status index_with(tn_call *call, tn_index_params params)
{
    static const char *const policies[] = {"IGNORE", "", "DEFAULT", "ERROR"};
    int policy;
    TN_TRY(tn_choice(call->node, "bad_indices_policy", policies, TN_COUNT(policies), &policy));
    params.skips_bad = policy == 0;
    *TN_PARAMS(call, tn_index_params) = params;
    return TN_OK;
}

static tn_status decode_indexed(tn_call *call)
{
    static const struct {
        const char *op;
        tn_kind combine;
    } updates[] = {
        {"TensorScatterAdd", TN_ADD},
        {"TensorScatterMax", TN_MAXIMUM},
        {"TensorScatterMin", TN_MINIMUM},
        {"TensorScatterSub", TN_SUB},
    };
    tn_index_params params = {.indices = 1};
    for (int i = 0; i < TN_COUNT(updates); i++)
        if (tn_streq(call->node->op_name, updates[i].op))
            params.combine = updates[i].combine;
    return index_with(call, params);
}

static tn_status decode_scatter_nd(tn_call *call)
{
    return index_with(call, (tn_index_params){.combine = TN_ADD,
                                              .from_zeros = true,
                                              .sizes = tn_operand_list(call, 2)});
}

static tn_status decode_one_hot(tn_call *call)
{
    TN_PARAMS(call, tn_one_hot_params)->axis = tn_int(call->node, "axis");
    return TN_OK;
}

/* A negative count of diagonals stands for all of them. */
static tn_dim band_width(tn_call *call, int operand)
{
    tn_dim count = tn_operand_scalar(call, operand);
    return tn_dim_at_most(0, count) ? count : tn_dim_below(count, 0) ? INT64_MAX : TN_UNKNOWN;
}

static tn_status decode_band_part(tn_call *call)
{
    tn_dim below = band_width(call, 1);
    *TN_PARAMS(call, tn_band_params) =
        (tn_band_params){tn_dim_is_number(below) ? -below : TN_UNKNOWN, band_width(call, 2)};
    return TN_OK;
}

static int operand_named(const tn_call *call, const char *name)
{
    return tn_find_arg(&call->node->op->inputs, name);
}

static tn_dim size_named(tn_call *call, const char *name)
{
    int operand = operand_named(call, name);
    return operand == TN_NO_PORT ? -1 : tn_operand_scalar(call, operand);
}

/* Each version of each op has its operands in other places, but by the same names. */
static tn_status decode_matrix_diagonal(tn_call *call)
{
    const char *align = tn_word(call->node, "align");
    tn_diagonal_params *p = TN_PARAMS(call, tn_diagonal_params);
    *p = (tn_diagonal_params){.overwrites = operand_named(call, "diagonal") == 1,
                              .padding = operand_named(call, "padding_value"),
                              .upper_right = strstr(align, "RIGHT_"),
                              .lower_right = strstr(align, "_RIGHT"),
                              .rows = size_named(call, "num_rows"),
                              .columns = size_named(call, "num_cols")};
    if (operand_named(call, "k") == TN_NO_PORT)
        return TN_OK;
    tn_list k = tn_operand_list(call, operand_named(call, "k"));
    if (k.count == 0 || k.count > 2)
        return tn_fail(TN_INVALID, "k must have one or two elements");
    p->band = k.count < 0 ? (tn_band_params){TN_UNKNOWN, TN_UNKNOWN}
                          : (tn_band_params){k.at[0], k.at[k.count - 1]};
    return TN_OK;
}

static tn_status decode_tensor_diagonal(tn_call *call)
{
    *TN_PARAMS(call, tn_diagonal_params) =
        (tn_diagonal_params){.whole = true, .padding = TN_NO_PORT};
    return TN_OK;
}

static tn_status decode_where(tn_call *call)
{
    TN_PARAMS(call, tn_non_zero_params)->by_axis = false;
    return TN_OK;
}

static tn_status decode_unique(tn_call *call)
{
    tn_list axis = tn_has_operand(call, 1) ? tn_operand_list(call, 1) : (tn_list){0};
    if (axis.count > 1 || (axis.count == 0 && tn_operand_shape(call, 0).rank > 1))
        return tn_fail(TN_INVALID, "it needs a vector, or one axis");
    *TN_PARAMS(call, tn_selection_params) =
        (tn_selection_params){.flattens = axis.count == 0,
                              .axis = axis.count == 1 ? axis.at[0] : TN_UNKNOWN,
                              .firsts = TN_NO_PORT,
                              .inverse = 1,
                              .counts = call->out_count > 2 ? 2 : TN_NO_PORT};
    return TN_OK;
}

#define POLICY "bad_indices_policy?: string"
#define TENSOR_SCATTER \
    TN_SCATTER_ND, "tensor: T; indices: Tindices; updates: T", "output: T", POLICY, decode_indexed
#define STITCH TN_STITCH, "indices: N * int32; data: N * T", "merged: T", "N: int >= 1"
#define DIAG                                                                                  \
    TN_DIAGONAL, "diagonal: T; k: int32; num_rows: int32; num_cols: int32; padding_value: T", \
        "output: T"
#define SET_DIAG TN_DIAGONAL, "input: T; diagonal: T; k: int32", "output: T"
#define DIAG_PART TN_DIAGONAL_PART, "input: T; k: int32; padding_value: T", "diagonal: T"
#define ALIGN "align: {'LEFT_RIGHT', 'RIGHT_LEFT', 'LEFT_LEFT', 'RIGHT_RIGHT'} = 'RIGHT_LEFT'"
#define OUT_IDX "out_idx: {int32, int64} = DT_INT32"

const tn_op_spec tn_tf_indexing_ops[] = {
    {"GatherNd", TN_GATHER_ND, "params: Tparams; indices: Tindices", "output: Tparams", POLICY,
     decode_indexed},
    {"InvertPermutation", TN_INVERT_PERMUTATION, "x: T", "y: T", "T: {int32, int64} = DT_INT32"},
    {"OneHot", TN_ONE_HOT, "indices: TI; depth: int32; on_value: T; off_value: T", "output: T",
     "axis: int = -1", decode_one_hot},
    {"ScatterNd", TN_SCATTER_ND, "indices: Tindices; updates: T; shape: Tindices", "output: T",
     POLICY, decode_scatter_nd},
    {"SparseToDense", TN_SPARSE_TO_DENSE,
     "sparse_indices: Tindices; output_shape: Tindices; sparse_values: T; default_value: T",
     "dense: T"},
    {"TensorScatterAdd", TENSOR_SCATTER},
    {"TensorScatterMax", TENSOR_SCATTER},
    {"TensorScatterMin", TENSOR_SCATTER},
    {"TensorScatterSub", TENSOR_SCATTER},
    {"TensorScatterUpdate", TENSOR_SCATTER},
    {"UnravelIndex", TN_UNRAVEL_INDEX, "indices: Tidx; dims: Tidx", "output: Tidx"},

    {"Diag", TN_DIAGONAL, "diagonal: T", "output: T", "", decode_tensor_diagonal},
    {"DiagPart", TN_DIAGONAL_PART, "input: T", "diagonal: T", "", decode_tensor_diagonal},
    {"MatrixBandPart", TN_BAND_PART, "input: T; num_lower: Tindex; num_upper: Tindex", "band: T",
     "", decode_band_part},
    {"MatrixDiag", TN_DIAGONAL, "diagonal: T", "output: T", "", decode_matrix_diagonal},
    {"MatrixDiagV2", DIAG, "", decode_matrix_diagonal},
    {"MatrixDiagV3", DIAG, ALIGN, decode_matrix_diagonal},
    {"MatrixDiagPart", TN_DIAGONAL_PART, "input: T", "diagonal: T", "", decode_matrix_diagonal},
    {"MatrixDiagPartV2", DIAG_PART, "", decode_matrix_diagonal},
    {"MatrixDiagPartV3", DIAG_PART, ALIGN, decode_matrix_diagonal},
    {"MatrixSetDiag", TN_DIAGONAL, "input: T; diagonal: T", "output: T", "",
     decode_matrix_diagonal},
    {"MatrixSetDiagV2", SET_DIAG, "", decode_matrix_diagonal},
    {"MatrixSetDiagV3", SET_DIAG, ALIGN, decode_matrix_diagonal},

    {"DynamicPartition", TN_PARTITION, "data: T; partitions: int32", "outputs: num_partitions * T",
     "num_partitions: int >= 1"},
    {"DynamicStitch", STITCH},
    {"ListDiff", TN_LIST_DIFF, "x: T; y: T", "out: T; idx: out_idx", OUT_IDX},
    {"ParallelDynamicStitch", STITCH},
    {"Unique", TN_UNIQUE, "x: T", "y: T; idx: out_idx", OUT_IDX, decode_unique},
    {"UniqueV2", TN_UNIQUE, "x: T; axis: Taxis", "y: T; idx: out_idx", OUT_IDX, decode_unique},
    {"UniqueWithCounts", TN_UNIQUE, "x: T", "y: T; idx: out_idx; count: out_idx", OUT_IDX,
     decode_unique},
    {"UniqueWithCountsV2", TN_UNIQUE, "x: T; axis: Taxis", "y: T; idx: out_idx; count: out_idx",
     OUT_IDX, decode_unique},
    {"Where", TN_NON_ZERO, "input: T", "index: int64", "T: type = DT_BOOL", decode_where},
    {0},
};
