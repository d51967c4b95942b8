/* Numbers that are packed into bits. */
#include "graph/params/packing.h"
#include "infer/shape_rules.h"

static tn_status count_words(const tn_digits_params *p, tn_dtype word, tn_dim *words)
{
    if (word && word != TN_UINT8 && word != TN_UINT32)
        return tn_fail(TN_INVALID, "the words must be uint8 or uint32");
    tn_dim bits = tn_dim_mul(tn_dim_ceil_div(p->count, p->group), p->width);
    *words = word ? tn_dim_ceil_div(bits, tn_dtype_bits(word)) : TN_UNKNOWN;
    return TN_OK;
}

tn_status tn_infer_pack(tn_call *call)
{
    tn_digits_params *p = call->params;
    tn_dim *dims = tn_result_like_operand(call, 0);
    TN_TRY(tn_resolve_axis(&p->axis, call->out[0].shape.rank));
    p->count = dims[p->axis];
    return count_words(p, call->out[0].dtype, &dims[p->axis]);
}

tn_status tn_infer_unpack(tn_call *call)
{
    tn_digits_params *p = call->params;
    tn_dim *dims = tn_result_like_operand(call, 0), words;
    TN_TRY(tn_resolve_axis(&p->axis, call->out[0].shape.rank));
    TN_TRY(count_words(p, tn_operand_dtype(call, 0), &words));
    if (tn_dim_is_number(p->count) && !tn_dim_is_number(words) && tn_operand_dtype(call, 0))
        return tn_fail(TN_INVALID, "the count overflows");
    TN_TRY_AT(tn_demand_equal(call, &words, dims[p->axis]), "words");
    dims[p->axis] = p->count;
    return TN_OK;
}

tn_status tn_infer_dequantise_blocks(tn_call *call)
{
    const tn_block_format_params *p = call->params;
    tn_shape y = {p->sizes.count, p->sizes.at};
    tn_set_result_shape(call, 0, y);
    TN_TRY(tn_demand_divisible(call, y.dims[y.rank - 1], p->elements));
    tn_dim bytes = tn_dim_mul(tn_dim_div(tn_dim_product(y.dims, y.rank), p->elements), p->bytes);
    return tn_demand_vector(call, 0, &bytes);
}
