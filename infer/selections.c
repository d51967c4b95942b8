/* Kinds whose results' sizes depend on the elements of an operand. */
#include "infer/shape_rules.h"

/* Inference does not read through a longer constant. */
enum { LONGEST_READ = 1 << 20 };

/* A mask or indices, if they are known. In a run they are. */
static bool read_operand(tn_call *call, int index, const int64_t **elements, int64_t *count)
{
    const tn_tensor *tensor = tn_operand_tensor(call, index);
    if (!tensor || !tn_dtype_in(tensor->dtype, TN_REALS) ||
        (call->inference && tensor->count > LONGEST_READ))
        return false;
    *elements = tn_tensor_converted(call->inference ? call->inference->scratch : call->arena,
                                    tensor, TN_INT64);
    *count = tensor->count;
    return true;
}

tn_status tn_infer_non_zero(tn_call *call)
{
    const tn_non_zero_params *p = call->params;
    int rank = call->in[0]->shape.rank;
    tn_dim *dims = tn_result_dims(call, 0, 2);
    dims[p->by_axis] = tn_data_dependent_dim(call);
    /* ONNX Runtime, like NumPy, takes a scalar for a vector of one. */
    dims[!p->by_axis] = rank < 0 ? TN_UNKNOWN : tn_max(rank, p->by_axis);
    return TN_OK;
}

/* Gives the first result the operand's shape, and points at the dim along which it selects. */
static tn_status select_along_axis(tn_call *call, tn_dim **length)
{
    tn_selection_params *p = call->params;
    tn_shape x = call->in[0]->shape;
    if (p->flattens) {
        p->axis = 0;
        *length = tn_result_dims(call, 0, 1);
        **length = x.rank < 0 ? TN_UNKNOWN : tn_shape_span(x, 0, x.rank);
        return TN_OK;
    }
    TN_TRY(tn_resolve_axis(&p->axis, x.rank));
    *length = &tn_result_like_operand(call, 0)[p->axis];
    return TN_OK;
}

static bool has_known_axis(const tn_call *call)
{
    const tn_selection_params *p = call->params;
    return p->flattens || (tn_dim_is_number(p->axis) && call->in[0]->shape.rank >= 0);
}

tn_status tn_infer_compress(tn_call *call)
{
    if (!has_known_axis(call))
        return tn_only_rank(call, TN_UNKNOWN_RANK);
    tn_dim *length;
    TN_TRY(select_along_axis(call, &length));
    TN_TRY(tn_demand_vector(call, 1, &(tn_dim){TN_UNKNOWN}));

    const int64_t *mask;
    int64_t count, kept = 0, reach = 0;
    if (!read_operand(call, 1, &mask, &count)) {
        *length = tn_data_dependent_dim(call);
        return TN_OK;
    }
    for (int64_t i = 0; i < count; i++) {
        kept += mask[i] != 0;
        reach = mask[i] ? i + 1 : reach;
    }
    TN_TRY_AT(tn_demand_at_most(call, reach, *length), "the condition selects past the axis");
    *length = kept;
    return TN_OK;
}

tn_status tn_infer_unique(tn_call *call)
{
    const tn_selection_params *p = call->params;
    tn_dim *length = &(tn_dim){TN_UNKNOWN};
    if (has_known_axis(call))
        TN_TRY(select_along_axis(call, &length));
    else
        tn_only_rank(call, call->in[0]->shape.rank);
    tn_set_result_shape(call, p->inverse, TN_SHAPE_OF(*length));
    *length = tn_data_dependent_dim(call);
    tn_set_result_shape(call, p->firsts, TN_SHAPE_OF(*length));
    tn_set_result_shape(call, p->counts, TN_SHAPE_OF(*length));
    return TN_OK;
}

tn_status tn_infer_list_diff(tn_call *call)
{
    tn_dim length = tn_data_dependent_dim(call);
    for (int i = 0; i < 2; i++) {
        TN_TRY(tn_demand_vector(call, i, &(tn_dim){TN_UNKNOWN}));
        tn_set_result_shape(call, i, TN_SHAPE_OF(length));
    }
    return TN_OK;
}

/* What remains of the shape of one operand after that of another, which indexes it. */
static tn_status shape_after(tn_call *call, int data, int indices, tn_shape *rest)
{
    tn_shape whole = call->in[data]->shape, head = call->in[indices]->shape;
    if (head.rank > whole.rank)
        return tn_fail(TN_INVALID, "input %d has fewer axes than its indices", data);
    *rest = tn_shape_part(whole, head.rank, whole.rank);
    return tn_demand_joined(call, data, head, *rest);
}

tn_status tn_infer_partition(tn_call *call)
{
    tn_shape rest;
    TN_TRY(shape_after(call, 0, 1, &rest));
    const int64_t *partitions;
    int64_t count = 0, *sizes = TN_ARRAY(call->arena, int64_t, call->out_count);
    bool known = read_operand(call, 1, &partitions, &count);
    for (int64_t i = 0; i < count; i++) {
        if (partitions[i] < 0 || partitions[i] >= call->out_count)
            return tn_fail(TN_INVALID, "the partition %" PRId64 " is out of range", partitions[i]);
        sizes[partitions[i]]++;
    }
    for (int k = 0; k < call->out_count; k++)
        tn_result_joined(call, k, TN_SHAPE_OF(known ? sizes[k] : tn_data_dependent_dim(call)),
                         rest);
    return TN_OK;
}

tn_status tn_infer_stitch(tn_call *call)
{
    int parts = call->in_count / 2;
    tn_shape rest;
    TN_TRY(shape_after(call, parts, 0, &rest));
    int64_t length = 0;
    bool known = true;
    for (int k = 0; k < parts; k++) {
        TN_TRY(tn_demand_joined(call, parts + k, call->in[k]->shape, rest));
        const int64_t *indices;
        int64_t count = 0;
        known = known && read_operand(call, k, &indices, &count);
        for (int64_t i = 0; i < count; i++) {
            if (indices[i] < 0)
                return tn_fail(TN_INVALID, "the index %" PRId64 " is out of range", indices[i]);
            length = tn_max(length, indices[i] + 1);
        }
    }
    tn_result_joined(call, 0, TN_SHAPE_OF(known ? length : tn_data_dependent_dim(call)), rest);
    return TN_OK;
}
