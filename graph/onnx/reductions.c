/* Reductions, running totals and order. */
#include "graph/onnx/ops.h"

static tn_status decode_reduce(tn_call *call)
{
    tn_list axes = tn_attr_or_operand(call, "axes", 1);
    bool none = axes.count == 0 || (axes.count < 0 && !tn_has_operand(call, 1));
    *TN_PARAMS(call, tn_reduce_params) =
        (tn_reduce_params){none ? (tn_list){0} : axes,
                           .from_axis = none && !tn_int(call->node, "noop_with_empty_axes"),
                           .keep_dims = tn_int(call->node, "keepdims")};
    return TN_OK;
}

static tn_status decode_global_pool(tn_call *call)
{
    *TN_PARAMS(call, tn_reduce_params) =
        (tn_reduce_params){.from_axis = true, .first_axis = 2, .keep_dims = true};
    return TN_OK;
}

static tn_status decode_running_product(tn_call *call)
{
    TN_TRY(tn_decode_running_sum(call));
    ((tn_cumulate_params *)call->params)->reduction = TN_REDUCE_PROD;
    return TN_OK;
}

static tn_status decode_running_log_sum(tn_call *call)
{
    *TN_PARAMS(call, tn_cumulate_params) =
        (tn_cumulate_params){TN_REDUCE_LOG_SUM_EXP, tn_dim_of(tn_int(call->node, "axis"))};
    return TN_OK;
}

static tn_status decode_arg_extreme(tn_call *call)
{
    const tn_node *node = call->node;
    *TN_PARAMS(call, tn_order_params) =
        (tn_order_params){tn_int(node, "axis"), .keep_dims = tn_int(node, "keepdims"),
                          .last_wins = tn_int(node, "select_last_index")};
    return TN_OK;
}

static tn_status decode_top_k(tn_call *call)
{
    const tn_node *node = call->node;
    *TN_PARAMS(call, tn_order_params) = (tn_order_params){
        tn_int(node, "axis"), call->in_count > 1 ? tn_operand_scalar(call, 1) : tn_int(node, "k"),
        .smallest = node->op->spec->since >= 11 && !tn_int(node, "largest")};
    return TN_OK;
}

#define REDUCTION_BY_ATTR \
    "data: T", "reduced: T", "axes?: list(int); keepdims: int = 1", decode_reduce
#define REDUCTION                                                                              \
    "data: T; axes?: int64", "reduced: T", "keepdims: int = 1; noop_with_empty_axes: int = 0", \
        decode_reduce
#define ARG_EXTREME                                                                              \
    "data: T", "reduced: int64", "axis: int = 0; keepdims: int = 1; select_last_index: int = 0", \
        decode_arg_extreme
#define RUNNING TN_CUMULATE, "x: T; axis: T2", "y: T", "exclusive: int = 0; reverse: int = 0"
#define RANKING "Values: T; Indices: int64"

const tn_op_spec tn_onnx_reduction_ops[] = {
    {"GlobalAveragePool", TN_REDUCE_MEAN, "X: T", "Y: T", "", decode_global_pool, 1},
    {"GlobalMaxPool", TN_REDUCE_MAX, "X: T", "Y: T", "", decode_global_pool, 1},
    {"ReduceL1", TN_REDUCE_L1, REDUCTION_BY_ATTR, 1},
    {"ReduceL1", TN_REDUCE_L1, REDUCTION, 18},
    {"ReduceL2", TN_REDUCE_L2, REDUCTION_BY_ATTR, 1},
    {"ReduceL2", TN_REDUCE_L2, REDUCTION, 18},
    {"ReduceLogSum", TN_REDUCE_LOG_SUM, REDUCTION_BY_ATTR, 1},
    {"ReduceLogSum", TN_REDUCE_LOG_SUM, REDUCTION, 18},
    {"ReduceLogSumExp", TN_REDUCE_LOG_SUM_EXP, REDUCTION_BY_ATTR, 1},
    {"ReduceLogSumExp", TN_REDUCE_LOG_SUM_EXP, REDUCTION, 18},
    {"ReduceMax", TN_REDUCE_MAX, REDUCTION_BY_ATTR, 1},
    {"ReduceMax", TN_REDUCE_MAX, REDUCTION, 18},
    {"ReduceMean", TN_REDUCE_MEAN, REDUCTION_BY_ATTR, 1},
    {"ReduceMean", TN_REDUCE_MEAN, REDUCTION, 18},
    {"ReduceMin", TN_REDUCE_MIN, REDUCTION_BY_ATTR, 1},
    {"ReduceMin", TN_REDUCE_MIN, REDUCTION, 18},
    {"ReduceProd", TN_REDUCE_PROD, REDUCTION_BY_ATTR, 1},
    {"ReduceProd", TN_REDUCE_PROD, REDUCTION, 18},
    {"ReduceSum", TN_REDUCE_SUM, REDUCTION_BY_ATTR, 1},
    {"ReduceSum", TN_REDUCE_SUM, REDUCTION, 13},
    {"ReduceSumSquare", TN_REDUCE_SUM_SQUARE, REDUCTION_BY_ATTR, 1},
    {"ReduceSumSquare", TN_REDUCE_SUM_SQUARE, REDUCTION, 18},
    {"CumSum", RUNNING, tn_decode_running_sum, 11},
    {"CumProd", RUNNING, decode_running_product, 26},
    {"LogCumSumExp", TN_CUMULATE, "X: T", "Y: T", "axis: int = 0", decode_running_log_sum, 29},

    {"ArgMax", TN_ARG_MAX, ARG_EXTREME, 1},
    {"ArgMin", TN_ARG_MIN, ARG_EXTREME, 1},
    {"TopK", TN_TOP_K, "X: T", RANKING, "axis: int = -1; k: int", decode_top_k, 1},
    {"TopK", TN_TOP_K, "X: T; K: int64", RANKING, "axis: int = -1", decode_top_k, 10},
    {"TopK", TN_TOP_K, "X: T; K: int64", RANKING,
     "axis: int = -1; largest: int = 1; sorted: int = 1", decode_top_k, 11},

    {"Det", TN_DETERMINANT, "X: T", "Y: T", .since = 11},
    {"Inverse", TN_MATRIX_INVERSE, "X: T", "Y: T", .domain = TN_ORT_DOMAIN},
    {0},
};
