/* Ops that pick or place elements by indices, masks or diagonals. */
#include "graph/onnx/ops.h"

static tn_status decode_gather_nd(tn_call *call)
{
    *TN_PARAMS(call, tn_index_params) = (tn_index_params){
        .indices = 1, .wraps = true, .batch_dims = tn_int(call->node, "batch_dims")};
    return TN_OK;
}

static tn_status decode_scatter(tn_call *call)
{
    static const char *const names[] = {"", "none", "add", "mul", "max", "min", "mean"};
    static const tn_kind kinds[] = {TN_OPAQUE,  TN_OPAQUE,  TN_ADD,    TN_MUL,
                                    TN_MAXIMUM, TN_MINIMUM, TN_AVERAGE};
    int reduction;
    bool has_mean = tn_model_opset(call->node->graph->model, "") >= 29;
    TN_TRY(tn_choice(call->node, "reduction", names, TN_COUNT(names) - !has_mean, &reduction));
    *TN_PARAMS(call, tn_index_params) = (tn_index_params){.indices = 1,
                                                          .wraps = true,
                                                          .combine = kinds[reduction],
                                                          .axis = tn_int(call->node, "axis")};
    return TN_OK;
}

static tn_status decode_tensor_scatter(tn_call *call)
{
    static const char *const modes[] = {"linear", "circular"};
    int circular;
    TN_TRY(tn_choice(call->node, "mode", modes, TN_COUNT(modes), &circular));
    *TN_PARAMS(call, tn_cache_update_params) =
        (tn_cache_update_params){tn_int(call->node, "axis"), circular};
    return TN_OK;
}

static tn_status decode_one_hot(tn_call *call)
{
    *TN_PARAMS(call, tn_one_hot_params) = (tn_one_hot_params){
        tn_int(call->node, "axis"), .wraps = call->node->op->spec->since >= 11, .paired = true};
    return TN_OK;
}

static tn_status decode_trilu(tn_call *call)
{
    tn_dim k = tn_has_operand(call, 1) ? tn_operand_scalar(call, 1) : 0;
    *TN_PARAMS(call, tn_band_params) = tn_int(call->node, "upper") ? (tn_band_params){k, INT64_MAX}
                                                                   : (tn_band_params){INT64_MIN, k};
    return TN_OK;
}

static tn_status decode_eye(tn_call *call)
{
    tn_dtype dtype = TN_UNTYPED;
    TN_TRY(tn_onnx_dtype_attr(call->node, "dtype", &dtype));
    *TN_PARAMS(call, tn_eye_params) = (tn_eye_params){tn_int(call->node, "k"), dtype};
    return TN_OK;
}

static tn_status decode_non_zero(tn_call *call)
{
    TN_PARAMS(call, tn_non_zero_params)->by_axis = true;
    return TN_OK;
}

static tn_status decode_selection(tn_call *call)
{
    *TN_PARAMS(call, tn_selection_params) = (tn_selection_params){
        .flattens = !tn_has_attr(call->node, "axis"),
        .axis = tn_dim_of(tn_int(call->node, "axis")),
        .sorted = tn_int(call->node, "sorted"),
        .firsts = 1,
        .inverse = 2,
        .counts = 3,
    };
    return TN_OK;
}

#define SCATTER "data: T; indices: Tind; updates: T", "output: T"
#define ONE_HOT "indices: T1; depth: T2; values: T3", "output: T3", "axis: int = -1", decode_one_hot

const tn_op_spec tn_onnx_indexing_ops[] = {
    {"GatherND", TN_GATHER_ND, "data: T; indices: int64", "output: T", "batch_dims: int = 0",
     decode_gather_nd, 11},
    {"GatherND", TN_GATHER_ND, "data: T; indices: Tind", "output: T", "batch_dims: int = 0",
     decode_gather_nd, 29},
    {"GatherND", TN_GATHER_ND, "data: T; indices: Tind", "output: T", "", decode_gather_nd,
     .domain = TN_ORT_DOMAIN},
    {"Scatter", TN_SCATTER_ELEMENTS, SCATTER, "axis: int = 0", decode_scatter, 9},
    {"ScatterElements", TN_SCATTER_ELEMENTS, SCATTER, "axis: int = 0", decode_scatter, 11},
    {"ScatterElements", TN_SCATTER_ELEMENTS, SCATTER, "axis: int = 0; reduction: string = 'none'",
     decode_scatter, 16},
    {"ScatterND", TN_SCATTER_ND, SCATTER, "", decode_scatter, 11},
    {"ScatterND", TN_SCATTER_ND, SCATTER, "reduction: string = 'none'", decode_scatter, 16},
    {"TensorScatter", TN_CACHE_UPDATE, "past_cache: T; update: T; write_indices?: int64",
     "present_cache: T", "axis: int = -2; mode: string = 'linear'", decode_tensor_scatter, 24},
    {"OneHot", TN_ONE_HOT, ONE_HOT, 9},
    {"OneHot", TN_ONE_HOT, ONE_HOT, 11},

    {"EyeLike", TN_EYE, "input: T1", "output: any", "dtype?: int; k: int = 0", decode_eye, 9},
    {"Trilu", TN_BAND_PART, "input: T; k?: int64", "output: T", "upper: int = 1", decode_trilu, 14},
    {"Trilu", TN_BAND_PART, "X: T; k?: int64", "Y: T", "upper: int = 1", decode_trilu,
     .domain = TN_ORT_DOMAIN},

    {"Compress", TN_COMPRESS, "input: T; condition: bool", "output: T", "axis?: int",
     decode_selection, 9},
    {"NonZero", TN_NON_ZERO, "X: T", "Y: int64", "", decode_non_zero, 9},
    {"Unique", TN_UNIQUE, "X: T", "Y: T; indices?: int64; inverse_indices?: int64; counts?: int64",
     "axis?: int; sorted: int = 1", decode_selection, 11},
    {0},
};
