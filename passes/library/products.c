/* The rule of products.rules that takes any number of nodes.
 *
 * ConvNeXt turns its channels last for two dense layers, and back. As convolutions over single
 * pixels they take in their biases, and ONNX Runtime also the residual. */
#include "infer/shape_rules.h"
#include "passes/library/affine.h"
#include "passes/library/transposes.h"

enum { IMAGE_RANK = 4, MOST_LAYERS = 24 };

/* What only the Transpose needs, each node before those that it reads. */
typedef struct cone {
    const tn_node *nodes[MOST_LAYERS];
    int count;
} cone;

/* The x @ w of x @ w + b, for a constant matrix and vector; else NULL. */
static const tn_node *product_in(const tn_node *bias)
{
    const tn_value *y = bias->kind == TN_ADD ? tn_affine_operand(bias) : NULL;
    const tn_node *product = tn_made_only_for(y, TN_MATMUL);
    const tn_tensor *w = product ? tn_constant_input(product, 1) : NULL;
    return w && tn_is_bilinear(product) && w->shape.rank == 2 && w->count > 0 &&
                   tn_input(product, 1)->use_count == 1 && !tn_is_too_large_to_expand(w) &&
                   tn_param(product, "alpha").number == 1 &&
                   !tn_param(product, "transpose_a").integer &&
                   !tn_param(product, "transpose_b").integer &&
                   tn_shape_equal(tn_input_shape(bias, tn_input(bias, 0) == y),
                                  TN_SHAPE_OF(w->shape.dims[1]))
               ? product
               : NULL;
}

static bool is_number(const tn_value *x)
{
    return !x || (x->desc.constant && x->desc.constant->count == 1);
}

static bool ignores_layout(const tn_node *node)
{
    bool does = node->understood && tn_has_trait(node, TN_TRAIT_ELEMENTWISE);
    for (int i = 0; does && i < node->inputs.count; i++)
        does = is_number(tn_input(node, i)) || !tn_constant_input(node, i);
    return does && node->outputs.count == 1;
}

/* The node whose operands are those of the layer. */
static const tn_node *start_of(const tn_node *layer)
{
    return product_in(layer) ? product_in(layer) : layer;
}

static int index_in(const cone *c, const tn_value *value)
{
    int i = c->count - 1;
    while (i >= 0 && tn_output(c->nodes[i], 0) != value)
        i--;
    return i;
}

static bool may_join(const cone *c, const tn_value *value)
{
    int uses = 0;
    for (int n = 0; n < c->count; n++)
        for (int i = 0; i < start_of(c->nodes[n])->inputs.count; i++)
            uses += tn_input(start_of(c->nodes[n]), i) == value;
    return c->count < MOST_LAYERS && uses == tn_node_use_count(value->node) &&
           index_in(c, value) < 0 && value->desc.shape.rank == IMAGE_RANK &&
           (product_in(value->node) || ignores_layout(value->node));
}

/* Gives the one tensor that the cone reads from outside, if it has a product; else NULL. */
static tn_value *grow(cone *c)
{
    for (int n = 0; n < c->count; n++) {
        const tn_node *start = start_of(c->nodes[n]);
        for (int i = 0; i < start->inputs.count; i++)
            if (tn_input(start, i) && !tn_constant_input(start, i) &&
                may_join(c, tn_input(start, i)))
                c->nodes[c->count++] = tn_input(start, i)->node;
    }
    tn_value *entry = NULL;
    bool has_product = false;
    for (int n = 1; n < c->count; n++) {
        const tn_node *start = start_of(c->nodes[n]);
        has_product |= start != c->nodes[n];
        for (int i = 0; i < start->inputs.count; i++) {
            tn_value *x = tn_input(start, i);
            if (!x || x->desc.constant || index_in(c, x) >= 0)
                continue;
            if (entry && entry != x)
                return NULL;
            entry = x;
        }
    }
    return has_product ? entry : NULL;
}

static tn_value *make_convolution(tn_rewrite *rw, const tn_node *bias, tn_value *x)
{
    tn_arena *arena = rw->model->arena;
    const tn_node *product = product_in(bias);
    const tn_tensor *w = tn_constant_input(product, 1), *rows = w->transposed;
    rows = rows ? rows
                : tn_tensor_transposed(arena, tn_tensor_in_place(w) ? w : tn_tensor_copy(arena, w));
    tn_conv_params params = {.filter = TN_FILTER_OIHW, .groups = 1};
    if (tn_window_init(&params.window, IMAGE_RANK - 2, false) != TN_OK)
        return NULL;
    params.window.axes[0].size = params.window.axes[1].size = 1;
    tn_value *filter =
        tn_share_constant(rw, rows, TN_SHAPE_OF(w->shape.dims[1], w->shape.dims[0], 1, 1));
    return tn_build(&rw->builder, TN_CONV, &params,
                    TN_INPUTS(x, filter, tn_input(bias, tn_input(bias, 0)->node == product)));
}

static tn_match dense_as_convolution(tn_rewrite *rw, tn_node *transpose)
{
    tn_shape order = tn_channel_order(IMAGE_RANK, false);
    if (!tn_shape_equal(tn_order_of(transpose), order) || rw->model->dialect->format != TN_ONNX ||
        tn_rewrite_target(rw) == TN_TARGET_TENON ||
        tn_value_dtype(tn_input(transpose, 0)) != TN_FLOAT32)
        return TN_NO_MATCH;
    cone c = {{transpose}, 1};
    tn_value *entry = grow(&c), *turned[MOST_LAYERS] = {0};
    if (!entry || entry->desc.shape.rank != IMAGE_RANK)
        return TN_NO_MATCH;
    if (!tn_dim_at_most(entry->desc.shape.dims[IMAGE_RANK - 1], tn_output_shape(transpose).dims[1]))
        return tn_decline(rw, "there would be more to transpose");
    for (int axis = 1; axis < IMAGE_RANK - 1; axis++)
        if (!tn_knows_at_most(&(tn_call){.inference = rw->inference}, 1,
                              entry->desc.shape.dims[axis]))
            return tn_decline(rw, "the image may be empty, which a convolution refuses");

    tn_value *first = tn_make_transpose(rw, entry, order);
    for (int n = c.count - 1; n > 0; n--) {
        const tn_node *start = start_of(c.nodes[n]);
        tn_value **operands = tn_scratch(rw, (size_t)start->inputs.count, sizeof(tn_value *));
        for (int i = 0; i < start->inputs.count; i++) {
            tn_value *x = tn_input(start, i);
            operands[i] = x == entry ? first : index_in(&c, x) > 0 ? turned[index_in(&c, x)] : x;
        }
        turned[n] = start == c.nodes[n] ? tn_rebuild(rw, start, operands, start->inputs.count)
                                        : make_convolution(rw, c.nodes[n], *operands);
        if (!turned[n])
            break;
    }
    return tn_replace(rw, transpose, turned[1]);
}

const tn_pass_spec tn_products_pass = {
    "products",
    .rules =
        (const tn_rule[]){
            {"dense-as-convolution", TN_TRANSPOSE, dense_as_convolution,
             "T(f(x @ w + b) @ u + c) -> Conv(f(Conv(T(x), w, b)), u, c), for an image"},
            {0},
        },
    .text = tn_products_rules,
};
