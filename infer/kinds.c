#include "infer/kinds.h"

#include "graph/params/movement.h"
#include "graph/params/nn.h"

#define FIELD(struct, member, type) #member, TN_FIELD_##type, offsetof(struct, member)
#define AXES(struct, set) "axes", TN_FIELD_AXES, offsetof(struct, axes), offsetof(struct, set)
#define VARIANT(value) .is_variant = true, .usual = (value)
#define LAYOUT(name, struct, ...) \
    static const tn_params_layout name = {sizeof(struct), (const tn_field[]){__VA_ARGS__, {0}}}

/* clang-format off */
LAYOUT(unary, tn_unary_params,
       {FIELD(tn_unary_params, alpha, FLOAT)},
       {FIELD(tn_unary_params, beta, FLOAT)});
LAYOUT(clamp, tn_unary_params,
       {"low", TN_FIELD_FLOAT, offsetof(tn_unary_params, alpha)},
       {"high", TN_FIELD_FLOAT, offsetof(tn_unary_params, beta)});
LAYOUT(cast, tn_cast_params, {FIELD(tn_cast_params, to, DTYPE)});
LAYOUT(bias_add, tn_bias_add_params, {FIELD(tn_bias_add_params, axis, AXIS)});
LAYOUT(selection, tn_select_params, {FIELD(tn_select_params, by_rows, BOOL), VARIANT(false)});
LAYOUT(reduce, tn_reduce_params,
       {AXES(tn_reduce_params, reduced)},
       {FIELD(tn_reduce_params, keep_dims, BOOL)});
LAYOUT(order, tn_order_params,
       {FIELD(tn_order_params, axis, AXIS)},
       {FIELD(tn_order_params, keep_dims, BOOL)},
       {FIELD(tn_order_params, last_wins, BOOL)});
LAYOUT(sizes, tn_sizes_params, {FIELD(tn_sizes_params, sizes, LIST)});
LAYOUT(axes, tn_axes_params, {AXES(tn_axes_params, set)});
LAYOUT(transpose, tn_axes_params, {"perm", TN_FIELD_PERMUTATION, offsetof(tn_axes_params, axes)});
LAYOUT(gather, tn_axis_params,
       {FIELD(tn_axis_params, axis, AXIS)},
       {FIELD(tn_axis_params, batch_dims, INTEGER), VARIANT(0)});
LAYOUT(concat, tn_concat_params,
       {FIELD(tn_concat_params, axis, AXIS)},
       {FIELD(tn_concat_params, stacks, BOOL), VARIANT(false)});
LAYOUT(matmul, tn_matmul_params,
       {FIELD(tn_matmul_params, transpose_a, BOOL), VARIANT(false)},
       {FIELD(tn_matmul_params, transpose_b, BOOL), VARIANT(false)},
       {FIELD(tn_matmul_params, alpha, FLOAT), VARIANT(1)},
       {FIELD(tn_matmul_params, beta, FLOAT), VARIANT(1)},
       {"activation", TN_FIELD_KIND, offsetof(tn_matmul_params, epilogue.activation.kind), VARIANT(TN_OPAQUE)});
LAYOUT(conv, tn_conv_params,
       {FIELD(tn_conv_params, groups, INTEGER)},
       {"activation", TN_FIELD_KIND, offsetof(tn_conv_params, epilogue.activation.kind), VARIANT(TN_OPAQUE)});
LAYOUT(einsum, tn_einsum_params, {FIELD(tn_einsum_params, equation, WORD)});
LAYOUT(layer_norm, tn_layer_norm_params,
       {FIELD(tn_layer_norm_params, axis, AXIS)},
       {FIELD(tn_layer_norm_params, epsilon, FLOAT)});
LAYOUT(softmax, tn_softmax_params,
       {FIELD(tn_softmax_params, axis, AXIS)},
       {FIELD(tn_softmax_params, flattens, BOOL), VARIANT(false)},
       {FIELD(tn_softmax_params, log, BOOL), VARIANT(false)});
/* clang-format on */

enum {
    COMMUTATIVE = TN_TRAIT_COMMUTATIVE,
    MONOID = TN_TRAIT_COMMUTATIVE | TN_TRAIT_ASSOCIATIVE,
    IDEMPOTENT = TN_TRAIT_IDEMPOTENT,
    ELEMENTWISE = TN_TRAIT_ELEMENTWISE,
    RISING = TN_TRAIT_RISING,
    STEPPED = TN_TRAIT_STEPPED,
};

static const tn_kind_row kinds[TN_KIND_COUNT] = {
    [TN_UNARY] = {&unary, ELEMENTWISE},
    [TN_ABS] = {.traits = IDEMPOTENT},
    [TN_ATAN] = {.traits = RISING},
    [TN_CEIL] = {.traits = IDEMPOTENT | RISING | STEPPED},
    [TN_CLAMP] = {&clamp},
    [TN_ERF] = {.traits = RISING},
    [TN_EXP] = {.traits = RISING},
    [TN_FLOOR] = {.traits = IDEMPOTENT | RISING | STEPPED},
    [TN_RELU] = {.traits = IDEMPOTENT | RISING},
    [TN_ROUND] = {.traits = IDEMPOTENT | STEPPED},
    [TN_SIGMOID] = {.traits = RISING},
    [TN_SIGN] = {.traits = IDEMPOTENT | STEPPED},
    [TN_TANH] = {.traits = RISING},
    [TN_CAST] = {&cast, ELEMENTWISE, 1},
    [TN_CLIP] = {.traits = ELEMENTWISE},

    [TN_BINARY] = {.traits = ELEMENTWISE},
    [TN_ADD] = {.traits = MONOID},
    [TN_AND] = {.traits = MONOID | IDEMPOTENT},
    [TN_BIT_AND] = {.traits = MONOID | IDEMPOTENT},
    [TN_BIT_OR] = {.traits = MONOID | IDEMPOTENT},
    [TN_BIT_XOR] = {.traits = MONOID},
    [TN_EQUAL] = {.traits = COMMUTATIVE | STEPPED},
    [TN_FLOOR_DIV] = {.traits = STEPPED},
    [TN_FLOOR_MOD] = {.traits = STEPPED},
    [TN_GREATER] = {.traits = STEPPED},
    [TN_GREATER_EQUAL] = {.traits = STEPPED},
    [TN_LESS] = {.traits = STEPPED},
    [TN_LESS_EQUAL] = {.traits = STEPPED},
    [TN_MAXIMUM] = {.traits = MONOID | IDEMPOTENT},
    [TN_MINIMUM] = {.traits = MONOID | IDEMPOTENT},
    [TN_MOD] = {.traits = STEPPED},
    [TN_MUL] = {.traits = MONOID},
    [TN_NOT_EQUAL] = {.traits = COMMUTATIVE | STEPPED},
    [TN_OR] = {.traits = MONOID | IDEMPOTENT},
    [TN_SQUARED_DIFFERENCE] = {.traits = COMMUTATIVE},
    [TN_TRUNCATE_DIV] = {.traits = STEPPED},
    [TN_TRUNCATE_MOD] = {.traits = STEPPED},
    [TN_XOR] = {.traits = MONOID},
    [TN_BIAS_ADD] = {&bias_add},
    [TN_SELECT] = {&selection, ELEMENTWISE},

    [TN_REDUCE] = {&reduce, .data = 1},
    [TN_ARG_EXTREME] = {&order, .data = 1},

    [TN_VIEW] = {.data = 1},
    [TN_RESHAPE] = {&sizes},
    [TN_SQUEEZE] = {&axes},
    [TN_UNSQUEEZE] = {&axes},
    [TN_CONCAT] = {&concat},
    [TN_EXPAND] = {&sizes, .data = 1},
    [TN_GATHER] = {&gather, .data = 2},
    [TN_PAD] = {.data = 1},
    [TN_REVERSE] = {&axes, .data = 1},
    [TN_SLICE] = {.data = 1},
    [TN_TILE] = {&sizes, .data = 1},
    [TN_TRANSPOSE] = {&transpose, .data = 1},

    [TN_CONV] = {&conv},
    [TN_EINSUM] = {&einsum},
    [TN_MATMUL] = {&matmul},
    [TN_LAYER_NORM] = {&layer_norm},
    [TN_SOFTMAX] = {&softmax},
};

tn_kind_row tn_kind_row_of(tn_kind kind)
{
    const tn_kind_row *own = &kinds[kind], *family = &kinds[tn_kind_family(kind)];
    return (tn_kind_row){own->params ? own->params : family->params, own->traits | family->traits,
                         own->data ? own->data : family->data};
}
