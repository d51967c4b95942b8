/* A recurrent layer multiplies each step of its input by the same weights. One product for all the
 * steps, before the loop, reads the weights once:
 *
 *     Unstack(x)[t] @ w -> Unstack(x @ w)[t]
 *
 * tf2onnx knows the layer by the product in its loop, so this needs a target. */
#include "graph/control.h"
#include "passes/library/library.h"
#include "passes/splice.h"

/* The products of all steps are in memory at once, and may be so many times the input's size. */
enum { MOST_GROWTH = 8 };

static tn_node *made_by_op(const tn_value *x, const char *op)
{
    tn_node *node = x ? x->node : NULL;
    return node && node->understood && tn_streq(node->op_name, op) && tn_is_fusable(node) ? node
                                                                                          : NULL;
}

/* For list[t] @ w, the node that takes the item. */
static tn_node *item_behind(const tn_rewrite *rw, const tn_node *product)
{
    bool is_plain = tn_rewrite_target(rw) != TN_TARGET_PORTABLE && product->understood &&
                    tn_streq(product->op_name, "MatMul") && !tn_int(product, "transpose_a") &&
                    !tn_int(product, "transpose_b");
    return is_plain ? made_by_op(tn_input(product, 0), "TensorListGetItem") : NULL;
}

static tn_value *make_item_shape(tn_builder *builder, const tn_value *w)
{
    return tn_build_ints(builder, TN_INT32, TN_SHAPE_OF(2), (int64_t[]){-1, w->desc.shape.dims[1]});
}

/* Unstack(x @ w) for the list Unstack(x); else NULL. */
static tn_value *make_products(tn_rewrite *rw, const tn_value *list, tn_value *w)
{
    const tn_node *unstack = made_by_op(list, "TensorListFromTensor");
    tn_shape x = unstack ? tn_input_shape(unstack, 0) : tn_scalar_shape(), matrix = w->desc.shape;
    if (x.rank != 3 || unstack->guarded || !w->desc.constant || matrix.rank != 2 ||
        x.dims[2] != matrix.dims[0] || matrix.dims[1] > MOST_GROWTH * matrix.dims[0])
        return NULL;
    tn_value *all = tn_make_best(rw, TN_EINSUM, &(tn_einsum_params){"tbk,kn->tbn"},
                                 TN_INPUTS(tn_input(unstack, 0), w));
    return tn_make_op(rw, "TensorListFromTensor", NULL,
                      TN_INPUTS(all, make_item_shape(&rw->builder, w)));
}

/* In a loop of Merge and Switch: the value that enters as this constant; else NULL. */
static tn_value *outside_frame(const tn_value *x)
{
    const tn_node *enter = tn_made_by(x, TN_ENTER);
    return enter && enter->controls.count == 0 && tn_int(enter, "is_constant") ? tn_input(enter, 0)
                                                                               : NULL;
}

/* Only the node that takes the item is in the loop, and it waits for all that the old ones did. */
static tn_match hoist_from_frame(tn_rewrite *rw, tn_node *product)
{
    const tn_node *item = tn_is_stopped(rw) ? NULL : item_behind(rw, product),
                  *enter = item ? made_by_op(tn_input(item, 0), "Enter") : NULL;
    tn_value *list = enter ? outside_frame(tn_output(enter, 0)) : NULL,
             *w = list ? outside_frame(tn_input(product, 1)) : NULL,
             *products = w ? make_products(rw, list, w) : NULL;
    if (!products)
        return TN_NO_MATCH;
    tn_value *shape = tn_rebuild_with(rw, enter, 0, tn_input(products->node, 1)),
             *taken = tn_rebuild(
                 rw, item,
                 TN_INPUTS(tn_rebuild_with(rw, enter, 0, products), tn_input(item, 1), shape));
    if (!taken)
        return TN_NO_MATCH;
    tn_splice splice = {rw, product};
    tn_nodes waits = {0};
    tn_splice_await(&splice, &waits, tn_input(item, 2));
    tn_splice_await_controls(&splice, &waits, item);
    tn_splice_await_controls(&splice, &waits, product);
    for (int i = 0; i < waits.count; i++)
        tn_node_push_control(taken->node, waits.at[i]);
    tn_splice_replace(&splice, product, &taken, (tn_nodes){0});
    return tn_splice_end(&splice);
}

/* In a While: which variable this input of the body is, if the body hands it on; else -1. */
static int invariant_index(const tn_graph *body, const tn_value *x)
{
    for (int i = 0; i < body->inputs.count; i++)
        if (tn_graph_input(body, i) == x)
            return tn_graph_output(body, i) == x ? i : -1;
    return -1;
}

/* Of a variable that has one, besides the body's result. */
static tn_node *reader_of(const tn_graph *body, int index)
{
    const tn_use *use = tn_graph_input(body, index)->uses;
    return use->user == body->result ? use->next->user : use->user;
}

/* The product that reads the items of that variable, if nothing else needs the list. */
static tn_node *sole_product(const tn_rewrite *rw, const tn_node *loop, int index)
{
    const tn_graph *body = tn_body(loop, "body");
    const tn_value *list = tn_graph_input(body, index);
    if (list->use_count != 2 || tn_graph_output(body, index) != list ||
        tn_graph_input(tn_body(loop, "cond"), index)->uses || tn_output(loop, index)->uses)
        return NULL;
    const tn_node *item = reader_of(body, index);
    tn_node *product = item->outputs.count == 1 ? tn_sole_user(item) : NULL;
    return product && item->controls.count + product->controls.count == 0 &&
                   item_behind(rw, product) == item &&
                   tn_node_use_count(product) == tn_output(product, 0)->use_count
               ? product
               : NULL;
}

static bool take_product_as_item(tn_rewrite *rw, tn_node *item, const tn_value *w)
{
    tn_node *product = tn_sole_user(item);
    tn_builder inner = {item->graph, product, .scratch = rw->scratch};
    tn_value *shape = make_item_shape(&inner, w);
    if (!shape)
        return false;
    tn_node *copy = tn_build_start_copy(&inner, item);
    tn_use_set(copy->inputs.at[2], shape);
    if (!tn_build_end(&inner, copy, 1))
        return false;
    tn_move_uses(tn_output(product, 0), tn_output(copy, 0));
    tn_node_remove(product);
    tn_node_remove(item);
    copy->graph->is_edited = true;
    return true;
}

static tn_match hoist_from_while(tn_rewrite *rw, tn_node *loop)
{
    if (!loop->understood || loop->guarded || loop->inputs.count > TN_MOST_SIBLINGS)
        return TN_NO_MATCH;
    for (int i = 0; i < loop->inputs.count; i++) {
        tn_node *product = sole_product(rw, loop, i);
        int weights = product ? invariant_index(product->graph, tn_input(product, 1)) : -1;
        tn_value *products = weights < 0 || tn_node_has_effects(loop)
                                 ? NULL
                                 : make_products(rw, tn_input(loop, i), tn_input(loop, weights));
        if (!products)
            continue;
        tn_node *copy = tn_build_start_copy(&rw->builder, loop);
        tn_use_set(copy->inputs.at[i], products);
        if (!take_product_as_item(rw, reader_of(tn_body(copy, "body"), i), tn_input(loop, weights)))
            return tn_decline(rw, "%s", tn_error());
        return tn_build_end(&rw->builder, copy, loop->outputs.count)
                   ? tn_replace_all(rw, loop, copy->outputs.at)
                   : tn_decline(rw, "%s", tn_error());
    }
    return TN_NO_MATCH;
}

const tn_pass_spec tn_hoist_pass = {
    "hoist",
    "For a target, multiplies a recurrent layer's input by its weights before the loop",
    (const tn_rule[]){
        {"hoist-from-while", TN_WHILE, hoist_from_while, "Unstack(x)[t] @ w -> Unstack(x @ w)[t]"},
        {"hoist-from-frame", TN_MATMUL, hoist_from_frame, "The same in a loop of Merge and Switch"},
        {0},
    },
};
