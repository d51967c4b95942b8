/* The types that a file declares for inputs, outputs and other values. */
#include "graph/inputs.h"
#include "proto/onnx/onnx.h"

/* ONNX Runtime takes even a placeholder for a name, so what follows from one is named apart. */
static tn_dim read_dim(tn_dim_table *symbols, const TnOnnx__Dim *dim, const char *input,
                       size_t axis)
{
    if (dim->value_case == TN_ONNX__DIM__VALUE_DIM_VALUE)
        return dim->dim_value < 0 ? TN_UNKNOWN : dim->dim_value;
    const char *name = dim->value_case == TN_ONNX__DIM__VALUE_DIM_PARAM ? dim->dim_param : "";
    if (!*name || !(input || tn_map_get(&symbols->by_name, name)))
        return TN_UNKNOWN;
    return input && tn_is_placeholder(name)
               ? tn_dim_own(symbols, tn_format(symbols->arena, "%s_%zu", input, axis))
               : tn_dim_named(symbols, name);
}

tn_status tn_onnx_read_type(tn_model *model, const TnOnnx__Type *message, const char *input,
                            tn_desc *desc)
{
    const TnOnnx__TensorType *type = message ? message->tensor_type : NULL;
    *desc = (tn_desc){tn_dtype_from_code(TN_ONNX, type ? type->elem_type : 0),
                      .shape = tn_unknown_shape()};
    if (!type || !type->shape)
        return TN_OK;

    size_t rank = type->shape->n_dim;
    TN_TRY(tn_check_rank(rank));
    tn_dim *dims = TN_ARRAY(model->arena, tn_dim, rank);
    for (size_t i = 0; i < rank; i++)
        dims[i] = read_dim(model->dims, type->shape->dim[i], input, i);
    desc->shape = (tn_shape){(int)rank, dims};
    return TN_OK;
}

/* Each collection may only hold those of a structure before its own. */
static tn_status read_nested(tn_model *model, const TnOnnx__Type *message, const char *input,
                             int within, tn_desc *desc)
{
    tn_structure structure = !message                 ? TN_NO_COLLECTION
                             : message->optional_type ? TN_OPTIONAL
                             : message->sequence_type ? TN_SEQUENCE
                             : message->map_type      ? TN_MAP
                                                      : TN_NO_COLLECTION;
    if (!structure || (int)structure >= within)
        return tn_onnx_read_type(model, message, input, desc);
    tn_desc item;
    TN_TRY(read_nested(model,
                       structure == TN_OPTIONAL   ? message->optional_type->elem_type
                       : structure == TN_SEQUENCE ? message->sequence_type->elem_type
                                                  : message->map_type->value_type,
                       input, structure, &item));
    tn_contents items = {item.dtype, TN_UNKNOWN, true, item.shape, tn_unknown_shape()};
    if (structure == TN_MAP)
        items.key_dtype = tn_dtype_from_code(TN_ONNX, message->map_type->key_type) == TN_STRING
                              ? TN_STRING
                              : TN_INT64;
    *desc = (tn_desc){TN_VARIANT, .shape = tn_scalar_shape(),
                      .contents = structure == TN_OPTIONAL
                                      ? tn_optional_of(model->arena, item, true)
                                      : TN_DUP(model->arena, tn_contents, &items, 1)};
    return TN_OK;
}

tn_status tn_onnx_read_input_type(tn_model *model, const TnOnnx__Type *message, const char *input,
                                  tn_desc *desc)
{
    return read_nested(model, message, input, TN_OPTIONAL + 1, desc);
}

static bool is_over_named_symbols(tn_dim dim)
{
    const tn_expr *expr = tn_expr_of(dim);
    if (!expr)
        return dim != TN_UNKNOWN;
    for (int i = 0; i < expr->count; i++)
        if (!is_over_named_symbols(expr->terms[i].operand))
            return false;
    return expr->form != TN_FORM_SYMBOL || expr->origin == TN_NAMED;
}

static TnOnnx__Dim *write_dim(tn_arena *arena, const TnOnnx__Dim *old, tn_dim dim)
{
    TnOnnx__Dim *message = TN_MESSAGE(arena, tn_onnx__dim, old);
    const tn_expr *expr = tn_expr_of(dim);
    message->value_case = TN_ONNX__DIM__VALUE__NOT_SET;
    if (tn_dim_is_number(dim)) {
        message->value_case = TN_ONNX__DIM__VALUE_DIM_VALUE;
        message->dim_value = dim;
    } else if (expr && is_over_named_symbols(dim)) {
        message->value_case = TN_ONNX__DIM__VALUE_DIM_PARAM;
        message->dim_param =
            (char *)(expr->form == TN_FORM_SYMBOL ? expr->name : tn_dim_text(arena, dim));
    }
    return message;
}

static TnOnnx__Shape *write_shape(tn_arena *arena, const TnOnnx__Shape *old, tn_shape shape)
{
    if (!old && shape.rank < 0)
        return NULL;
    size_t rank = shape.rank < 0 ? old->n_dim : (size_t)shape.rank;
    TnOnnx__Shape *message = TN_MESSAGE(arena, tn_onnx__shape, NULL);
    for (size_t i = 0; i < rank; i++)
        TN_APPEND(arena, message, dim,
                  write_dim(arena, old && old->n_dim == rank ? old->dim[i] : NULL,
                            shape.rank < 0 ? TN_UNKNOWN : shape.dims[i]));
    return message;
}

static TnOnnx__Container *without_sizes(tn_arena *arena, const TnOnnx__Container *old)
{
    if (!old)
        return NULL;
    TnOnnx__Container *message = TN_MESSAGE(arena, tn_onnx__container, old);
    message->elem_type = tn_onnx_write_type(arena, old->elem_type, TN_UNTYPED, tn_unknown_shape());
    return message;
}

TnOnnx__Type *tn_onnx_write_type(tn_arena *arena, const TnOnnx__Type *old, tn_dtype dtype,
                                 tn_shape shape)
{
    int code = tn_dtype_code(TN_ONNX, dtype);
    if (!old && !code)
        return NULL;
    TnOnnx__Type *message = TN_MESSAGE(arena, tn_onnx__type, old);
    message->sequence_type = without_sizes(arena, message->sequence_type);
    message->optional_type = without_sizes(arena, message->optional_type);
    if (old && !old->tensor_type)
        return message;

    TnOnnx__TensorType *type = TN_MESSAGE(arena, tn_onnx__tensor_type, message->tensor_type);
    if (code)
        TN_SET(type, elem_type, code);
    type->shape = write_shape(arena, type->shape, shape);
    message->tensor_type = type;
    return message;
}
