/* Comparing and joining descriptions. */
#include "graph/inputs.h"
#include "infer/control.h"

static bool same_contents(const tn_contents *a, const tn_contents *b)
{
    if (!a || !b)
        return a == b;
    if (a->optional || b->optional)
        return a->optional && b->optional && a->has_items == b->has_items &&
               tn_desc_same(a->optional, b->optional);
    return a->dtype == b->dtype && a->key_dtype == b->key_dtype && a->length == b->length &&
           a->has_items == b->has_items && (!a->has_items || tn_shape_same(a->shape, b->shape)) &&
           tn_shape_same(a->promised, b->promised);
}

static bool same_elements(const tn_desc *a, const tn_desc *b)
{
    if (a->constant && b->constant)
        return a->constant == b->constant || (a->constant->count <= TN_SMALL_TENSOR &&
                                              tn_tensor_identical(a->constant, b->constant));
    if (a->elements && b->elements)
        return memcmp(a->elements, b->elements,
                      (size_t)tn_shape_span(a->shape, 0, a->shape.rank) * sizeof(tn_dim)) == 0;
    return a->constant == b->constant && a->elements == b->elements;
}

bool tn_desc_same(const tn_desc *a, const tn_desc *b)
{
    return a->dtype == b->dtype && tn_shape_same(a->shape, b->shape) && same_elements(a, b) &&
           same_contents(a->contents, b->contents);
}

tn_shape tn_without_inner_sizes(tn_arena *arena, tn_shape shape)
{
    shape = tn_shape_copy(arena, shape);
    for (int i = 0; i < shape.rank; i++)
        if (tn_expr_of(shape.dims[i]) && tn_expr_of(shape.dims[i])->inner_symbol)
            ((tn_dim *)shape.dims)[i] = TN_UNKNOWN;
    return shape;
}

static const tn_contents *join_optionals(tn_arena *arena, const tn_contents *a,
                                         const tn_contents *b)
{
    if (!a->has_items || !b->has_items)
        return a->has_items ? a : b;
    return tn_optional_of(arena, tn_desc_join(arena, a->optional, b->optional), true);
}

static const tn_contents *join_contents(tn_arena *arena, const tn_contents *a, const tn_contents *b)
{
    if (!a || !b || same_contents(a, b))
        return b ? a : NULL;
    if (a->optional || b->optional || a->key_dtype || b->key_dtype)
        return a->optional && b->optional ? join_optionals(arena, a, b) : NULL;
    tn_contents joined = {a->dtype == b->dtype ? a->dtype : TN_UNTYPED,
                          a->length == b->length ? a->length : TN_UNKNOWN,
                          a->has_items || b->has_items, tn_unknown_shape(),
                          tn_shape_join(arena, a->promised, b->promised)};
    if (a->has_items && b->has_items)
        joined.shape = tn_shape_join(arena, a->shape, b->shape);
    else if (joined.has_items)
        joined.shape = tn_without_inner_sizes(arena, a->has_items ? a->shape : b->shape);
    return TN_DUP(arena, tn_contents, &joined, 1);
}

tn_desc tn_desc_join(tn_arena *arena, const tn_desc *a, const tn_desc *b)
{
    bool same_type = a->dtype == b->dtype && tn_shape_same(a->shape, b->shape);
    tn_desc joined = same_type && same_elements(a, b) ? *a : (tn_desc){0};
    if (tn_without_ref(a->dtype) == tn_without_ref(b->dtype))
        joined.dtype = a->dtype & b->dtype;
    joined.layout = a->layout == b->layout ? a->layout : TN_ANY_LAYOUT;
    joined.shape = tn_shape_join(arena, a->shape, b->shape);
    joined.contents = join_contents(arena, a->contents, b->contents);
    return joined;
}
