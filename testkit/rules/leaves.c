/* The tensors that a pattern does not look into: inputs, constants, and the results of other nodes.
 */
#include <math.h>

#include "testkit/rules/instance.h"

static const char *fresh_name(tn_site at)
{
    const tn_name *name = at.index == 0 ? at.term->name : NULL; /* Else the term is its user. */
    return tn_unused_name(at.g->rw->model->graph, name && *name->word ? name->word : "c");
}

void tn_label(tn_value *value, const char *name)
{
    tn_graph *graph = value->node->graph;
    tn_value *holder;
    if (tn_add_input(graph, tn_unused_name(graph, name), TN_FLOAT32, tn_scalar_shape(), &holder) ==
        TN_OK) {
        tn_take_name(value, holder);
        tn_node_remove(holder->node);
    }
}

/* One that broadcasts against the given shape, or that the given one does against. */
static tn_shape broadcast_variant(tn_site at, tn_shape given, bool is_number)
{
    enum { USUAL, OTHER, LAST_AXIS, SOME_ONES, ALL_ONES, MORE_AXES, ONES_ON_MORE_AXES, VARIANTS };
    int variant = tn_choose(at, "broadcast", VARIANTS);
    tn_shape shape = tn_spacious(at.g, given);
    if (variant == (is_number ? USUAL : OTHER))
        return tn_scalar_shape();
    if (variant == LAST_AXIS && shape.rank > 0)
        return tn_shape_part(shape, shape.rank - 1, shape.rank);
    int ones = variant == SOME_ONES ? 1 + tn_choose(at, "ones", (1 << shape.rank) - 1)
               : variant == ALL_ONES || variant == ONES_ON_MORE_AXES ? ~0
                                                                     : 0;
    for (int i = 0; i < shape.rank; i++)
        tn_set_axis(&shape, i, ones >> i & 1 ? 1 : shape.dims[i]);
    if (variant >= MORE_AXES)
        tn_insert_axis(&shape, 0, variant == MORE_AXES ? 2 : 1);
    return shape;
}

static tn_value *add_constant(tn_site at, tn_dtype dtype, tn_shape shape, tn_dtype given,
                              const void *elements)
{
    tn_model *model = at.g->rw->model;
    tn_value *value;
    const tn_tensor *tensor = tn_tensor_from(model->arena, dtype, shape, given, elements);
    return tn_add_const(model->graph, fresh_name(at), tensor, &value) == TN_OK ? value : NULL;
}

/* The elements have few digits, so that a counterexample reads well. */
static tn_value *make_constant(tn_site at, tn_wish wish, bool is_uniform, double number)
{
    enum { MOST_ELEMENTS = 4096, STEPS = 16 };
    tn_shape shape = tn_spacious(at.g, wish.shape);
    for (int i = 0; i < shape.rank; i++)
        tn_set_axis(&shape, i, tn_dim_is_number(shape.dims[i]) ? shape.dims[i] : 1);
    int64_t count = tn_shape_span(shape, 0, shape.rank);
    if (count < 0 || count > MOST_ELEMENTS || !tn_dtype_in(wish.dtype, TN_REALS | TN_COMPLEX))
        return NULL;
    bool is_positive = !is_uniform && (wish.role == TN_ROLE_VARIANCE || tn_choose(at, "sign", 2));
    double step = tn_dtype_in(wish.dtype, TN_FLOATS | TN_COMPLEX) ? 0.25 : 1;
    double *elements = TN_ARRAY(at.g->arena, double, count);
    tn_dice dice = {(uint64_t)at.g->rw->model->graph->node_ids};
    for (int64_t i = 0; i < count; i++)
        elements[i] = is_uniform                     ? number
                      : wish.role == TN_ROLE_INDICES ? tn_throw(&dice, (int)wish.bound)
                      : is_positive                  ? step * (1 + tn_throw(&dice, STEPS))
                      : wish.dtype == TN_BOOL        ? tn_throw(&dice, 2)
                                              : step * (tn_throw(&dice, STEPS + 1) - STEPS * 0.5);
    return add_constant(at, wish.dtype, shape, TN_FLOAT64, elements);
}

static bool is_symbol(tn_dim dim)
{
    return tn_expr_of(dim) && tn_expr_of(dim)->name && !tn_expr_of(dim)->inner_symbol;
}

static tn_value *make_input(tn_site at, tn_wish wish)
{
    tn_model *model = at.g->rw->model;
    tn_shape shape = tn_spacious(at.g, wish.shape);
    for (int i = 0; i < shape.rank; i++) /* An input's dim cannot be an expression. */
        if (!tn_dim_is_number(shape.dims[i]) && !is_symbol(shape.dims[i]))
            tn_set_axis(&shape, i, 1);
    tn_value *value;
    return tn_add_input(model->graph, fresh_name(at), wish.dtype, shape, &value) == TN_OK ? value
                                                                                          : NULL;
}

/* Guards ask what a tensor comes from: most often whether from a product. */
static tn_value *make_result(tn_site at, tn_wish wish)
{
    tn_generation *g = at.g;
    int pick = tn_choose(at, "producer", 1 + g->producers.count);
    tn_value *x = make_input(at, wish);
    if (!x || wish.shape.rank == 0)
        return x;
    tn_dim size = wish.shape.dims[wish.shape.rank - 1];
    wish.shape = TN_SHAPE_OF(size, size);
    tn_value *operands[] = {x, pick ? NULL : make_constant(tn_nth(at, 0), wish, false, 0)};
    tn_value *result = tn_make_kind(g->rw, pick ? g->producers.at[pick - 1] : TN_MATMUL, NULL, NULL,
                                    operands, pick ? 1 : 2);
    if (result)
        tn_label(result, "t");
    return result;
}

static tn_value *make_axes(tn_site at, tn_wish wish)
{
    enum { AXES, ONE_AXIS, PERMUTATION, SIZES, FORMS };
    int form = tn_choose(at, "form", FORMS);
    tn_shape list = form == PERMUTATION ? tn_draw_permutation(at, wish.shape.rank)
                    : form == SIZES     ? tn_draw_reshaped(at, wish.shape)
                                        : tn_draw_axes(at, wish.shape.rank);
    if (!tn_shape_is_concrete(list) || list.rank == 0)
        return NULL;
    return add_constant(at, wish.dtype,
                        form == ONE_AXIS ? tn_scalar_shape() : TN_SHAPE_OF(list.rank), TN_INT64,
                        list.dims);
}

/* Drawn inputs stop short of the ends of a wide integer type, where sums and products wrap. */
static double choose_element(tn_site at, tn_dtype dtype)
{
    if (!tn_dtype_in(dtype, TN_INTEGERS) || !tn_choose_rarely(at, "is an end", 3))
        return tn_choose_number(at, "number");
    bool is_signed = tn_dtype_in(dtype, TN_SIGNED);
    double span = ldexp(1, 8 * (int)tn_dtype_size(dtype) - is_signed);
    return is_signed && tn_choose(at, "end", 2) ? -span : span - 1;
}

typedef enum source { INPUT, NUMBER, TENSOR, RESULT } source;

static source choose_source(tn_site at, tn_wish wish)
{
    static const source of_data[] = {INPUT, NUMBER, TENSOR, RESULT},
                        of_weights[] = {TENSOR, INPUT, NUMBER},
                        of_scalars[] = {NUMBER, NUMBER, NUMBER, TENSOR, INPUT},
                        of_constants[] = {TENSOR, NUMBER};
    if (wish.role == TN_ROLE_VARIANCE || wish.role == TN_ROLE_INDICES)
        return TENSOR;
    if (at.term->form == TN_AST_OP)
        return TN_CHOOSE(at, "source", of_constants);
    if (at.term->name && at.term->name->is_scalar)
        return TN_CHOOSE(at, "source", of_scalars);
    return wish.role == TN_ROLE_DATA ? TN_CHOOSE(at, "source", of_data)
                                     : TN_CHOOSE(at, "source", of_weights);
}

tn_value *tn_make_leaf(tn_site at, tn_wish wish)
{
    bool is_literal = at.term->form == TN_AST_LITERAL;
    if (wish.role == TN_ROLE_AXES && !is_literal)
        return make_axes(at, wish);
    if (wish.role == TN_ROLE_FILLED)
        return make_constant(at, wish, true, (double)wish.bound);
    source from = is_literal ? NUMBER : choose_source(at, wish);
    if (wish.role == TN_ROLE_DATA || wish.role == TN_ROLE_AXES)
        wish.shape = broadcast_variant(at, wish.shape, from == NUMBER);
    switch (from) {
    case INPUT:
        return make_input(at, wish);
    case RESULT:
        return make_result(at, wish);
    case NUMBER:
        return make_constant(at, wish, true,
                             is_literal ? tn_number_of(at.term->literal)
                                        : choose_element(at, wish.dtype));
    default:
        return make_constant(at, wish, false, 0);
    }
}
