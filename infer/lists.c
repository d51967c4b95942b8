/* Lists of tensors. What is known of their items travels with the handle or, where the list is
 * shared, with the flow that orders the ops on it. A run leaves all that to the kernels. */
#include "graph/inputs.h"
#include "graph/params/state.h"
#include "infer/control.h"
#include "infer/shape_rules.h"

static tn_contents contents_of(const tn_call *call)
{
    const tn_list_params *p = call->params;
    if (p->list < 0) /* The op makes one. */
        return (tn_contents){p->dtype, 0, p->is_vague, tn_unknown_shape(), p->promised};
    int carrier = p->is_shared ? p->flow : p->list;
    if (carrier >= 0 && call->in[carrier]->contents)
        return *call->in[carrier]->contents;
    return (tn_contents){p->dtype, TN_UNKNOWN, true, tn_unknown_shape(), tn_unknown_shape()};
}

static tn_status give_list(tn_call *call, tn_contents contents)
{
    const tn_list_params *p = call->params;
    tn_set_result_shape(call, p->list_result, p->is_shared ? TN_SHAPE_OF(2) : tn_scalar_shape());
    tn_set_result_shape(call, p->flow_result, tn_scalar_shape());
    int carrier = p->is_shared ? p->flow_result : p->list_result;
    if (carrier >= 0 && call->inference)
        call->out[carrier].contents = TN_DUP(call->arena, tn_contents, &contents, 1);
    return TN_OK;
}

static void add_item(tn_call *call, tn_contents *contents, tn_shape shape)
{
    const tn_list_params *p = call->params;
    contents->dtype = contents->dtype ? contents->dtype : tn_operand_dtype(call, p->item);
    contents->shape =
        contents->has_items ? tn_shape_join(call->arena, contents->shape, shape) : shape;
    contents->has_items = true;
}

/* Promises come first, since they also shape the zeros that stand for items never set. */
static tn_shape item_shape(tn_call *call, const tn_contents *contents)
{
    const tn_list_params *p = call->params;
    tn_shape promised = tn_shape_meet(call->arena, p->promised, contents->promised);
    if (p->item_result >= 0 && !call->out[p->item_result].dtype)
        call->out[p->item_result].dtype = contents->dtype;
    return contents->has_items && !p->is_vague
               ? tn_shape_meet(call->arena, promised, contents->shape)
               : promised;
}

/* Only inference reads these, so that a loop's kernels are not sized anew in each round. */
static tn_list known_numbers(tn_call *call, int operand)
{
    return call->inference ? tn_operand_list(call, operand) : tn_no_list();
}

static tn_dim known_length(tn_call *call, int operand)
{
    tn_list length = known_numbers(call, operand);
    return length.count == 1 && !tn_dim_below(length.at[0], 0) ? length.at[0] : TN_UNKNOWN;
}

static tn_dim length_after_writing(tn_call *call, tn_dim length)
{
    const tn_list_params *p = call->params;
    if (!p->grows)
        return length;
    tn_list positions = known_numbers(call, p->position);
    for (int i = 0; i < positions.count; i++)
        length = tn_dim_max(length, tn_dim_add(positions.at[i], 1));
    return positions.count < 0 ? TN_UNKNOWN : length;
}

static tn_status give_optional(tn_call *call)
{
    bool is_filled = tn_has_operand(call, 0);
    tn_desc value = is_filled ? tn_handed_on(call->in[0]) : (tn_desc){.shape = tn_unknown_shape()};
    tn_set_result_shape(call, 0, tn_scalar_shape());
    call->out[0].contents = call->inference ? tn_optional_of(call->arena, value, is_filled) : NULL;
    return TN_OK;
}

tn_status tn_infer_list_new(tn_call *call)
{
    const tn_list_params *p = call->params;
    if (p->is_optional)
        return give_optional(call);
    tn_contents contents = contents_of(call);
    for (int i = p->item; i >= 0 && i < call->in_count; i++) {
        add_item(call, &contents, call->in[i]->shape);
        contents.length++;
    }
    if (p->length >= 0)
        contents.length = p->grows ? TN_UNKNOWN : known_length(call, p->length);
    return give_list(call, contents);
}

/* How many pieces an axis of `*size` is cut into. Leaves the size that they share. */
static tn_dim count_pieces(tn_call *call, tn_dim *size)
{
    const tn_list_params *p = call->params;
    tn_dim whole = *size;
    *size = 1;
    if (p->lengths < 0)
        return whole;
    tn_shape shape = call->in[p->lengths]->shape;
    tn_list lengths = known_numbers(call, p->lengths);
    *size = lengths.count > 0 && tn_dim_at_most(0, lengths.at[0]) ? lengths.at[0] : TN_UNKNOWN;
    for (int i = 1; i < lengths.count; i++)
        *size = lengths.at[i] == *size ? *size : TN_UNKNOWN;
    if (shape.rank != 0)
        return shape.rank == 1 ? shape.dims[0] : TN_UNKNOWN;
    tn_dim count = tn_dim_ceil_div(whole, *size);
    *size = tn_dim_mod(whole, *size) == 0 ? *size : TN_UNKNOWN;
    return count;
}

static tn_status cut_shape(tn_call *call, tn_shape whole, tn_shape *piece, tn_dim *count)
{
    tn_list_params *p = call->params;
    TN_TRY(tn_resolve_axis(&p->axis, whole.rank));
    tn_dim *dims = TN_DUP(call->arena, tn_dim, whole.dims, whole.rank);
    *count = count_pieces(call, &dims[p->axis]);
    for (int64_t i = p->axis; !p->keeps_axis && i + 1 < whole.rank; i++)
        dims[i] = dims[i + 1];
    *piece = (tn_shape){whole.rank - !p->keeps_axis, dims};
    return TN_OK;
}

tn_status tn_infer_list_fill(tn_call *call)
{
    const tn_list_params *p = call->params;
    tn_contents contents = contents_of(call);
    tn_shape whole = call->in[p->item]->shape, piece = whole;
    tn_dim count = TN_UNKNOWN;
    if (whole.rank >= 0)
        TN_TRY(cut_shape(call, whole, &piece, &count));
    TN_TRY(tn_demand_vector(call, p->position, &count));
    add_item(call, &contents, piece);

    if (p->length >= 0) {
        tn_list length = known_numbers(call, p->length);
        contents.length = length.count == 1 ? tn_dim_max(length.at[0], 0) : TN_UNKNOWN;
    }
    contents.length =
        p->list < 0 && p->position < 0 ? count : length_after_writing(call, contents.length);
    return give_list(call, contents);
}

tn_status tn_infer_list_set(tn_call *call)
{
    const tn_list_params *p = call->params;
    tn_contents contents = contents_of(call);
    add_item(call, &contents, call->in[p->item]->shape);
    contents.length = length_after_writing(call, contents.length);
    return give_list(call, contents);
}

tn_status tn_infer_list_insert(tn_call *call)
{
    const tn_list_params *p = call->params;
    tn_contents contents = contents_of(call);
    add_item(call, &contents, call->in[p->item]->shape);
    contents.length = tn_dim_add(contents.length, 1);
    tn_set_result_shape(call, p->item_result, call->in[p->item]->shape);
    return give_list(call, contents);
}

tn_status tn_infer_list_get(tn_call *call)
{
    const tn_list_params *p = call->params;
    tn_contents contents = contents_of(call);
    if (!p->is_optional)
        tn_set_result_shape(call, 0, item_shape(call, &contents));
    else if (contents.optional)
        call->out[0] = *contents.optional;
    else if (call->in[0]->dtype && (call->in[0]->dtype != TN_VARIANT || call->in[0]->contents))
        call->out[0] = *call->in[0]; /* It is a tensor or a sequence already. */
    return TN_OK;
}

tn_status tn_infer_list_remove(tn_call *call)
{
    const tn_list_params *p = call->params;
    tn_contents contents = contents_of(call);
    tn_set_result_shape(call, p->item_result, item_shape(call, &contents));
    contents.length = contents.length == 0 ? TN_UNKNOWN : tn_dim_sub(contents.length, 1);
    return give_list(call, contents);
}

tn_status tn_infer_list_resize(tn_call *call)
{
    tn_contents contents = contents_of(call);
    contents.length = known_length(call, ((const tn_list_params *)call->params)->length);
    return give_list(call, contents);
}

static tn_status count_joined(tn_call *call, const tn_contents *contents, tn_dim *count)
{
    const tn_list_params *p = call->params;
    *count = p->position >= 0 ? TN_UNKNOWN : p->count != TN_UNKNOWN ? p->count : contents->length;
    return tn_demand_vector(call, p->position, count);
}

tn_status tn_infer_list_join(tn_call *call)
{
    const tn_list_params *p = call->params;
    tn_contents contents = contents_of(call);
    tn_shape item = item_shape(call, &contents);
    tn_dim count, axis = p->axis;
    TN_TRY(count_joined(call, &contents, &count));
    tn_set_result_shape(call, 1, TN_SHAPE_OF(count));
    if (item.rank < 0)
        return TN_OK;

    int rank = item.rank + !p->keeps_axis;
    TN_TRY(tn_resolve_axis(&axis, rank));
    tn_dim *dims = tn_result_dims(call, 0, rank);
    for (int i = 0; i < item.rank; i++)
        dims[i + (i >= axis && !p->keeps_axis)] = item.dims[i];
    if (p->lengths >= 0 && !tn_shape_equal(call->in[p->lengths]->shape, TN_SHAPE_OF(0)))
        dims[axis] = TN_UNKNOWN; /* Items that were never set may have lengths of their own. */
    else
        dims[axis] = p->keeps_axis ? tn_dim_mul(dims[axis], count) : count;
    return TN_OK;
}

tn_status tn_infer_list_query(tn_call *call)
{
    const tn_list_params *p = call->params;
    if (p->query == TN_ASK_ITEM_SHAPE)
        return TN_OK;
    tn_desc *out = &call->out[0];
    out->shape = tn_scalar_shape();
    tn_dim length = p->query == TN_ASK_LENGTH ? contents_of(call).length : TN_UNKNOWN;
    if (tn_dim_is_number(length))
        out->constant = tn_tensor_from(call->arena, out->dtype, out->shape, TN_INT64, &length);
    else if (length != TN_UNKNOWN)
        out->elements = TN_DUP(call->arena, tn_dim, &length, 1);
    return TN_OK;
}
