#include "graph/call.h"

/* No op takes a longer list of axes, sizes or amounts. */
enum { LONGEST_LIST = TN_MAX_OUTPUTS };

const tn_node *tn_call_node(const tn_call *call)
{
    return call->node;
}

int tn_operand_count(const tn_call *call)
{
    return call->in_count;
}

bool tn_has_operand(const tn_call *call, int index)
{
    return index >= 0 && index < call->in_count && call->in[index];
}

tn_dtype tn_operand_dtype(const tn_call *call, int index)
{
    return tn_has_operand(call, index) ? tn_without_ref(call->in[index]->dtype) : TN_UNTYPED;
}

tn_shape tn_operand_shape(const tn_call *call, int index)
{
    return tn_has_operand(call, index) ? call->in[index]->shape : tn_unknown_shape();
}

const tn_tensor *tn_operand_tensor(tn_call *call, int index)
{
    const tn_tensor *tensor = tn_has_operand(call, index) ? call->in[index]->constant : NULL;
    call->reads_elements |= tensor && !tensor->lasting;
    return tensor;
}

static tn_dim *unknown_dims(tn_arena *arena, int64_t count)
{
    tn_dim *dims = TN_ARRAY(arena, tn_dim, count);
    for (int64_t i = 0; i < count; i++)
        dims[i] = TN_UNKNOWN;
    return dims;
}

tn_status tn_operand_with_rank(tn_call *call, int index, int rank, tn_shape *shape)
{
    *shape = tn_operand_shape(call, index);
    if (shape->rank < 0)
        *shape = (tn_shape){rank, unknown_dims(call->arena, rank)};
    if (shape->rank != rank)
        return tn_fail(TN_INVALID, "input %d must have rank %d, not %d", index, rank, shape->rank);
    return TN_OK;
}

void tn_set_result_dtype(tn_call *call, int index, tn_dtype dtype)
{
    if (index >= 0 && index < call->out_count)
        call->out[index].dtype = dtype;
}

void tn_set_result_shape(tn_call *call, int index, tn_shape shape)
{
    if (index >= 0 && index < call->out_count)
        call->out[index].shape = tn_shape_copy(call->arena, shape);
}

tn_dim *tn_result_dims(tn_call *call, int index, int rank)
{
    tn_dim *dims = unknown_dims(call->arena, tn_max(rank, 0));
    if (index >= 0 && index < call->out_count)
        call->out[index].shape = rank < 0 ? tn_unknown_shape() : (tn_shape){rank, dims};
    return dims;
}

static const tn_dim *constant_dims(tn_arena *arena, const tn_tensor *tensor)
{
    tn_dim *dims = tn_tensor_converted(arena, tensor, TN_INT64);
    for (int64_t i = 0; i < tensor->count; i++)
        dims[i] = tn_dim_of(dims[i]);
    return dims;
}

const tn_dim *tn_desc_elements(tn_arena *arena, const tn_desc *desc)
{
    const tn_tensor *tensor = desc->constant;
    if (!tensor)
        return desc->elements;
    bool exact =
        tn_dtype_in(tensor->dtype, TN_INTEGERS | TN_ONLY(TN_BOOL)) && tensor->dtype != TN_UINT64;
    return exact && tensor->count <= TN_SMALL_TENSOR ? constant_dims(arena, tensor) : NULL;
}

tn_list tn_operand_list(tn_call *call, int index)
{
    tn_shape shape = tn_operand_shape(call, index);
    tn_dim count = shape.rank < 0 ? TN_UNKNOWN : tn_shape_span(shape, 0, shape.rank);
    if (!tn_dim_is_number(count) || count > LONGEST_LIST)
        return tn_no_list();

    const tn_tensor *tensor = tn_operand_tensor(call, index);
    if (tensor && tn_dtype_in(tensor->dtype, TN_REALS))
        return (tn_list){(int)count, constant_dims(call->arena, tensor)};
    const tn_dim *elements = call->in[index]->elements;
    return (tn_list){(int)count, elements ? elements : unknown_dims(call->arena, count)};
}

tn_dim tn_operand_scalar(tn_call *call, int index)
{
    tn_list list = tn_operand_list(call, index);
    if (list.count != 1 && tn_has_operand(call, index))
        call->not_single = index;
    return list.count == 1 ? list.at[0] : TN_UNKNOWN;
}

tn_list tn_attr_or_operand(tn_call *call, const char *name, int index)
{
    return tn_find_attr_def(call->node->op, name) ? tn_ints(call->node, name)
                                                  : tn_operand_list(call, index);
}

static const tn_attr *single(const tn_node *node, const char *name, tn_attr_kind kind)
{
    const tn_attr *attr = tn_find_attr(node, name);
    return tn_attr_is(attr, kind, false) && node->op && tn_find_attr_def(node->op, name) ? attr
                                                                                         : NULL;
}

int64_t tn_int(const tn_node *node, const char *name)
{
    const tn_attr *attr = single(node, name, TN_ATTR_INT);
    attr = attr ? attr : single(node, name, TN_ATTR_BOOL);
    return attr ? attr->ints[0] : 0;
}

float tn_float(const tn_node *node, const char *name)
{
    const tn_attr *attr = single(node, name, TN_ATTR_FLOAT);
    return attr ? attr->floats[0] : 0;
}

const char *tn_word(const tn_node *node, const char *name)
{
    const tn_attr *attr = single(node, name, TN_ATTR_STRING);
    return attr ? attr->strings[0].data : "";
}

tn_dtype tn_dtype_attr(const tn_node *node, const char *name)
{
    const tn_attr *attr = single(node, name, TN_ATTR_DTYPE);
    return attr ? (tn_dtype)attr->ints[0] : TN_UNTYPED;
}

const tn_tensor *tn_tensor_attr(const tn_node *node, const char *name)
{
    const tn_attr *attr = single(node, name, TN_ATTR_TENSOR);
    return attr ? attr->tensors[0] : NULL;
}

tn_list tn_ints(const tn_node *node, const char *name)
{
    const tn_attr *attr = tn_find_attr(node, name);
    bool declared =
        tn_attr_is(attr, TN_ATTR_INT, true) && node->op && tn_find_attr_def(node->op, name);
    return declared ? (tn_list){attr->count, attr->ints} : tn_no_list();
}

tn_status tn_choice(const tn_node *node, const char *name, const char *const *choices, int count,
                    int *chosen)
{
    for (*chosen = 0; *chosen < count; ++*chosen)
        if (choices[*chosen] && tn_streq(choices[*chosen], tn_word(node, name)))
            return TN_OK;
    return tn_fail(TN_UNSUPPORTED, "tenon has no %s '%s'", name, tn_word(node, name));
}
