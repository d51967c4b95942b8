/* Reductions, running totals and order. */
#include "graph/tensorflow/ops.h"

static tn_status decode_reduce(tn_call *call)
{
    *TN_PARAMS(call, tn_reduce_params) =
        (tn_reduce_params){tn_operand_list(call, 1), .keep_dims = tn_int(call->node, "keep_dims")};
    return TN_OK;
}

static tn_kind reduction_named_in(const char *op)
{
    static const struct {
        const char *word;
        tn_kind kind;
    } words[] = {
        {"Logsumexp", TN_REDUCE_LOG_SUM_EXP},
        {"Max", TN_REDUCE_MAX},
        {"Mean", TN_REDUCE_MEAN},
        {"Min", TN_REDUCE_MIN},
        {"Prod", TN_REDUCE_PROD},
        {"prod", TN_REDUCE_PROD},
        {"SqrtN", TN_REDUCE_MEAN},
    };
    for (int i = 0; i < TN_COUNT(words); i++)
        if (strstr(op, words[i].word))
            return words[i].kind;
    return TN_REDUCE_SUM;
}

static tn_status decode_cumulate(tn_call *call)
{
    TN_TRY(tn_decode_running_sum(call));
    ((tn_cumulate_params *)call->params)->reduction = reduction_named_in(call->node->op_name);
    return TN_OK;
}

static tn_status decode_segments(tn_call *call)
{
    const char *op = call->node->op_name;
    *TN_PARAMS(call, tn_segment_params) = (tn_segment_params){
        reduction_named_in(op), .gathers = strstr(op, "Sparse") != NULL,
        .sorted = !strstr(op, "Unsorted"), .root_of_size = strstr(op, "SqrtN") != NULL};
    return TN_OK;
}

static tn_status decode_arg_extreme(tn_call *call)
{
    TN_PARAMS(call, tn_order_params)->axis = tn_operand_scalar(call, 1);
    return TN_OK;
}

static tn_status decode_top_k(tn_call *call)
{
    int k = call->node->kind == TN_IN_TOP_K ? 2 : 1;
    *TN_PARAMS(call, tn_order_params) = (tn_order_params){
        -1, tn_has_operand(call, k) ? tn_operand_scalar(call, k) : tn_int(call->node, "k")};
    return TN_OK;
}

static tn_status decode_search(tn_call *call)
{
    TN_PARAMS(call, tn_search_params)->after_equals = tn_streq(call->node->op_name, "UpperBound");
    return TN_OK;
}

static tn_status decode_inverse(tn_call *call)
{
    return tn_int(call->node, "adjoint")
               ? tn_fail(TN_UNSUPPORTED, "tenon has no inverse of an adjoint")
               : TN_OK;
}

#define AXES "reduction_indices: Tidx"
#define KEEPING "keep_dims: bool = false", decode_reduce
#define REDUCTION "input: T; " AXES, "output: T", KEEPING
#define QUANTIFIER "input: bool; " AXES, "output: bool", KEEPING
#define CUMULATION \
    "x: T; axis: Tidx", "out: T", "exclusive: bool = false; reverse: bool = false", decode_cumulate
#define SEGMENTS "output: T", "", decode_segments
#define COUNTED "; num_segments: Tnumsegments"
#define SORTED "data: T; segment_ids: Tindices", SEGMENTS
#define UNSORTED "data: T; segment_ids: Tindices" COUNTED, SEGMENTS
#define SPARSE "data: T; indices: Tidx; segment_ids: Tsegmentids"
#define ARG_EXTREME                                                                     \
    "input: T; dimension: Tidx", "output: output_type", "output_type: type = DT_INT64", \
        decode_arg_extreme
#define SEARCH \
    "sorted_inputs: T; values: T", "output: out_type", "out_type: type = DT_INT32", decode_search

const tn_op_spec tn_tf_reduction_ops[] = {
    {"All", TN_REDUCE_ALL, QUANTIFIER},
    {"Any", TN_REDUCE_ANY, QUANTIFIER},
    {"EuclideanNorm", TN_REDUCE_L2, REDUCTION},
    {"Max", TN_REDUCE_MAX, REDUCTION},
    {"Mean", TN_REDUCE_MEAN, REDUCTION},
    {"Min", TN_REDUCE_MIN, REDUCTION},
    {"Prod", TN_REDUCE_PROD, REDUCTION},
    {"Sum", TN_REDUCE_SUM, REDUCTION},

    {"Cumprod", TN_CUMULATE, CUMULATION},
    {"Cumsum", TN_CUMULATE, CUMULATION},
    {"CumulativeLogsumexp", TN_CUMULATE, CUMULATION},

    {"SegmentMax", TN_SEGMENT_REDUCE, SORTED},
    {"SegmentMean", TN_SEGMENT_REDUCE, SORTED},
    {"SegmentMin", TN_SEGMENT_REDUCE, SORTED},
    {"SegmentProd", TN_SEGMENT_REDUCE, SORTED},
    {"SegmentSum", TN_SEGMENT_REDUCE, SORTED},
    {"SparseSegmentMean", TN_SEGMENT_REDUCE, SPARSE, SEGMENTS},
    {"SparseSegmentMeanWithNumSegments", TN_SEGMENT_REDUCE, SPARSE COUNTED, SEGMENTS},
    {"SparseSegmentSqrtN", TN_SEGMENT_REDUCE, SPARSE, SEGMENTS},
    {"SparseSegmentSqrtNWithNumSegments", TN_SEGMENT_REDUCE, SPARSE COUNTED, SEGMENTS},
    {"SparseSegmentSum", TN_SEGMENT_REDUCE, SPARSE, SEGMENTS},
    {"SparseSegmentSumWithNumSegments", TN_SEGMENT_REDUCE, SPARSE COUNTED, SEGMENTS},
    {"UnsortedSegmentMax", TN_SEGMENT_REDUCE, UNSORTED},
    {"UnsortedSegmentMin", TN_SEGMENT_REDUCE, UNSORTED},
    {"UnsortedSegmentProd", TN_SEGMENT_REDUCE, UNSORTED},
    {"UnsortedSegmentSum", TN_SEGMENT_REDUCE, UNSORTED},

    {"ArgMax", TN_ARG_MAX, ARG_EXTREME},
    {"ArgMin", TN_ARG_MIN, ARG_EXTREME},
    {"Bucketize", TN_BUCKETISE, "input: T", "output: int32", "boundaries: list(float)"},
    {"InTopK", TN_IN_TOP_K, "predictions: float; targets: T", "precision: bool", "k: int",
     decode_top_k},
    {"InTopKV2", TN_IN_TOP_K, "predictions: float; targets: T; k: T", "precision: bool", "",
     decode_top_k},
    {"LowerBound", TN_SEARCH_SORTED, SEARCH},
    {"TopK", TN_TOP_K, "input: T", "values: T; indices: int32", "k: int", decode_top_k},
    {"TopKV2", TN_TOP_K, "input: T; k: Tk", "values: T; indices: index_type",
     "index_type: type = DT_INT32", decode_top_k},
    {"UpperBound", TN_SEARCH_SORTED, SEARCH},

    {"MatrixDeterminant", TN_DETERMINANT, "input: T", "output: T"},
    {"MatrixInverse", TN_MATRIX_INVERSE, "input: T", "output: T", "adjoint: bool = false",
     decode_inverse},
    {0},
};
