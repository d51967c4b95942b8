/* A Reshape or an Expand to symbolic dims, whose target is computed in the graph. */
#include "graph/params/movement.h"
#include "passes/rewrite.h"

enum { MOST_HOLDERS = 64 };

/* The tensors whose sizes may be read, the best first. */
typedef struct sizes {
    tn_builder *builder;
    tn_inference *inference;
    tn_value *holders[MOST_HOLDERS], *shapes[MOST_HOLDERS];
    int count;
} sizes;

static void add_holder(sizes *s, tn_value *value)
{
    for (int i = 0; i < s->count; i++)
        if (s->holders[i] == value)
            return;
    if (value && s->count < MOST_HOLDERS && !(value->desc.dtype & TN_REF))
        s->holders[s->count++] = value;
}

/* None lies across the border of a branch or a loop of TensorFlow 1. */
static void find_holders(sizes *s, tn_value *x, tn_value *const *also, int count)
{
    const tn_graph *graph = x->node->graph;
    add_holder(s, x);
    for (int i = 0; !x->node->guarded && i < tn_min(graph->inputs.count, MOST_HOLDERS / 2); i++)
        add_holder(s, tn_graph_input(graph, i));
    for (int i = 0; i < count; i++)
        add_holder(s, also[i]);
    for (int i = 0; i < s->count; i++) {
        const tn_node *node = s->holders[i]->node;
        for (int k = 0; !tn_is(node, TN_CONTROL) && k < node->inputs.count; k++)
            if (!tn_constant_input(node, k))
                add_holder(s, tn_input(node, k));
    }
}

static tn_value *make_number(sizes *s, int64_t number)
{
    return tn_build_list(s->builder, (tn_list){1, &number});
}

/* Gather(Shape(holder), [axis]), or NULL. */
static tn_value *read_size(sizes *s, tn_dim dim)
{
    tn_builder *b = s->builder;
    for (int i = 0; i < s->count; i++) {
        tn_shape shape = s->holders[i]->desc.shape;
        for (int axis = 0; axis < shape.rank; axis++) {
            if (!tn_dim_equal(shape.dims[axis], dim) &&
                !tn_dim_equal(tn_simplify_dim(s->inference, shape.dims[axis]), dim))
                continue;
            if (!s->shapes[i])
                s->shapes[i] =
                    tn_build_end(b, tn_build_start(b, "Shape", "", &s->holders[i], 1), 1);
            return tn_build(b, TN_GATHER, &(tn_axis_params){0},
                            TN_INPUTS(s->shapes[i], make_number(s, axis)));
        }
    }
    return NULL;
}

static tn_value *combine(sizes *s, tn_kind kind, tn_value *a, tn_value *b)
{
    return a && b ? tn_build(s->builder, kind, NULL, TN_INPUTS(a, b)) : NULL;
}

/* As a vector of one. Div rounds towards zero and a dim's quotient down, so they must agree. */
static tn_value *make_size(sizes *s, tn_dim dim)
{
    static const tn_kind kinds[TN_FORM_BROADCAST + 1] = {[TN_FORM_SUM] = TN_ADD,
                                                         [TN_FORM_PRODUCT] = TN_MUL,
                                                         [TN_FORM_QUOTIENT] = TN_DIV,
                                                         [TN_FORM_MIN] = TN_MINIMUM,
                                                         [TN_FORM_MAX] = TN_MAXIMUM};
    const tn_expr *expr = tn_expr_of(dim);
    tn_value *size = tn_dim_is_number(dim) ? make_number(s, dim) : read_size(s, dim);
    if (size || !expr || !kinds[expr->form])
        return size;
    for (int i = 0; i < expr->count && (i == 0 || size); i++) {
        tn_term term = expr->terms[i];
        if (expr->form == TN_FORM_QUOTIENT && !tn_dim_at_most(0, term.operand))
            return NULL;
        tn_value *part = make_size(s, term.operand);
        part = term.factor == 1 ? part : combine(s, TN_MUL, part, make_number(s, term.factor));
        size = i == 0 ? part : combine(s, kinds[expr->form], size, part);
    }
    return expr->constant ? combine(s, TN_ADD, size, make_number(s, expr->constant)) : size;
}

/* Whether it does no harm that ONNX takes a 0 in the target for the operand's size there. */
static bool may_copy_for_zero(tn_shape from, tn_shape to)
{
    for (int i = 0; i < to.rank; i++)
        if (!tn_dim_below(0, to.dims[i]) &&
            !(i < from.rank && tn_dim_equal(to.dims[i], from.dims[i])))
            return false;
    return true;
}

tn_value *tn_make_sizes(tn_rewrite *rw, tn_shape shape, tn_value *x, tn_value *const *holders,
                        int count)
{
    tn_builder *b = &rw->builder;
    sizes s = {b, rw->inference};
    find_holders(&s, x, holders, count);
    tn_value *parts[TN_MAX_RANK];
    for (int i = 0; i < shape.rank; i++) {
        parts[i] = make_size(&s, shape.dims[i]);
        if (!parts[i] && b->status == TN_OK)
            b->status = tn_fail(TN_UNSUPPORTED, "the size %s cannot be computed here",
                                tn_dim_text(rw->scratch, shape.dims[i]));
    }
    return tn_build(b, TN_CONCAT, &(tn_concat_params){0}, parts, shape.rank);
}

tn_value *tn_make_expand(tn_rewrite *rw, tn_value *x, tn_shape shape, tn_value *const *holders,
                         int count)
{
    if (!x || rw->model->dialect->format != TN_ONNX || !tn_can_make(rw, TN_EXPAND))
        return NULL;
    tn_value *target = tn_make_sizes(rw, shape, x, holders, count);
    return tn_make_op(rw, "Expand", NULL, TN_INPUTS(x, target));
}

tn_value *tn_make_reshape(tn_rewrite *rw, tn_value *x, tn_shape shape)
{
    tn_builder *b = &rw->builder;
    tn_value *view = shape.rank <= TN_MAX_RANK ? tn_make_view(rw, x, shape) : NULL;
    if (view || !x || shape.rank < 1 || shape.rank > TN_MAX_RANK || b->status != TN_OK)
        return view;
    tn_value *target = tn_make_sizes(rw, shape, x, NULL, 0);
    if (may_copy_for_zero(x->desc.shape, shape))
        view =
            tn_build(b, TN_RESHAPE, &(tn_sizes_params){.zero_copies = true}, TN_INPUTS(x, target));
    view = view ? view : tn_build(b, TN_RESHAPE, &(tn_sizes_params){0}, TN_INPUTS(x, target));
    if (!view && b->status == TN_OK)
        b->status = tn_fail(TN_UNSUPPORTED, "before opset 14, a Reshape cannot take a size of 0");
    return view;
}
