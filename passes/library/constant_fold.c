#include "passes/library/library.h"

enum { FEWEST_VIEWED = 1024 }; /* Fewer elements are copied. */

static bool is_foldable(const tn_node *node)
{
    bool is_source = node->kind == TN_CONST || node->kind == TN_INPUT || node->kind == TN_CAPTURE;
    return !is_source && node->outputs.count > 0 && tn_node_is_pure(node) &&
           !(node->op->spec->flags & TN_NEVER_FOLD);
}

static tn_match replace_by(tn_rewrite *rw, tn_node *node, const tn_tensor *const *tensors)
{
    tn_value **constants = tn_scratch(rw, (size_t)node->outputs.count, sizeof(tn_value *));
    for (int i = 0; i < node->outputs.count; i++)
        if (tensors[i] && (node->outputs.at[i]->use_count > 0 || i == 0))
            constants[i] = tn_build_const(&rw->builder, tensors[i]);
    return tn_replace_all(rw, node, constants);
}

static tn_match fold_inferred(tn_rewrite *rw, tn_node *node)
{
    const tn_value *first = tn_output(node, 0);
    if (!first || (!first->desc.constant && first->use_count > 0) || !is_foldable(node))
        return TN_NO_MATCH;
    const tn_tensor **known = tn_scratch(rw, (size_t)node->outputs.count, sizeof(tn_tensor *));
    bool any = false;
    for (int i = 0; i < node->outputs.count; i++) {
        known[i] = node->outputs.at[i]->desc.constant;
        any |= known[i] != NULL;
        if (!known[i] && node->outputs.at[i]->use_count > 0)
            return TN_NO_MATCH;
    }
    return any ? replace_by(rw, node, known) : TN_NO_MATCH;
}

static bool has_constant_operands(const tn_node *node)
{
    for (int i = 0; i < node->inputs.count + node->captures.count; i++)
        if (tn_edge(node, i)->value && !tn_edge(node, i)->value->desc.constant)
            return false;
    return true;
}

/* Of the results, in bytes; one whose size depends on the data counts as nothing until computed. */
static int64_t result_size(const tn_node *node)
{
    int64_t size = 0, count;
    for (int i = 0; i < node->outputs.count; i++) {
        const tn_desc *desc = &node->outputs.at[i]->desc;
        if (!tn_shape_is_concrete(desc->shape))
            continue;
        if (tn_count_elements(desc->dtype, desc->shape, &count) != TN_OK)
            return INT64_MAX / 2;
        size += count * tn_dtype_info(desc->dtype)->size;
    }
    return size;
}

static tn_match fold_repeats(tn_rewrite *rw, tn_node *fill)
{
    const tn_desc *result = &fill->outputs.at[0]->desc;
    if (!rw->model->dialect->stores_repeats || !fill->params || !has_constant_operands(fill) ||
        result_size(fill) > TN_MAX_TENSOR_BYTES)
        return TN_NO_MATCH;
    const tn_fill_params *p = fill->params;
    tn_tensor *repeated = tn_tensor_header(rw->model->arena, result->dtype, result->shape);
    repeated->stored.elements = tn_tensor_data(p->value ? p->value : tn_constant_input(fill, 1));
    repeated->stored.count = 1;
    return replace_by(rw, fill, (const tn_tensor *[]){repeated});
}

/* Exporters transpose every weight matrix. These take no memory until they are written. */
static tn_match fold_transposed(tn_rewrite *rw, tn_node *node)
{
    const tn_axes_params *p = node->params;
    const tn_tensor *weights = tn_constant_input(node, 0);
    if (!p || !weights || p->axes.count != 2 || p->axes.at[0] != 1 ||
        weights->count <= TN_SMALL_TENSOR || !is_foldable(node))
        return TN_NO_MATCH;
    const tn_tensor *turned = tn_tensor_transposed(rw->model->arena, weights);
    return turned ? replace_by(rw, node, &turned) : TN_NO_MATCH;
}

/* The slice's result, if that is one run of its operand's elements. */
static const tn_tensor *as_part(tn_rewrite *rw, const tn_node *slice)
{
    const tn_slice_axis *taken = ((const tn_slice_params *)slice->params)->taken;
    const tn_tensor *whole = tn_constant_input(slice, 0);
    tn_shape shape = tn_output(slice, 0)->desc.shape;
    int64_t first = 0, run = 1, stride = 1;
    if (!taken || !tn_shape_is_concrete(shape) ||
        tn_shape_span(shape, 0, shape.rank) < FEWEST_VIEWED)
        return NULL;
    for (int axis = whole->shape.rank - 1; axis >= 0; stride *= whole->shape.dims[axis--]) {
        if (taken[axis].size > 1 && (taken[axis].step != 1 || run != stride))
            return NULL;
        first += taken[axis].start * stride;
        run *= taken[axis].size;
    }
    return tn_tensor_part(rw->model->arena, whole, first, shape);
}

/* The concatenation's result, if its operands' elements simply follow each other. */
static const tn_tensor *as_joined(tn_rewrite *rw, const tn_node *concat)
{
    const tn_concat_params *p = concat->params;
    const tn_desc *result = &tn_output(concat, 0)->desc;
    if (!tn_shape_is_concrete(result->shape) || tn_shape_span(result->shape, 0, (int)p->axis) != 1)
        return NULL;
    const tn_tensor **parts = tn_scratch(rw, (size_t)p->count, sizeof(tn_tensor *));
    for (int i = 0; i < p->count; i++) {
        parts[i] = tn_constant_input(concat, p->first + i);
        if (!parts[i] || parts[i]->count < FEWEST_VIEWED || parts[i]->dtype != result->dtype)
            return NULL;
    }
    return tn_tensor_joined(rw->model->arena, parts, p->count, result->shape);
}

/* Exporters cut and rejoin weights to reorder gates and heads. Those stay where they are. */
static tn_match evaluate(tn_rewrite *rw, tn_node *node)
{
    const tn_tensor *view = node->kind == TN_SLICE    ? as_part(rw, node)
                            : node->kind == TN_CONCAT ? as_joined(rw, node)
                                                      : NULL;
    if (view)
        return replace_by(rw, node, &view);
    const tn_tensor **results =
        tn_scratch(rw, (size_t)tn_call_new(rw->scratch, node).out_count, sizeof(tn_tensor *));
    if (tn_evaluate_node(rw->inference, node, rw->model->arena, results) != TN_OK)
        return tn_decline(rw, "%s", tn_error());
    return replace_by(rw, node, results);
}

/* What only repeats its operand costs little to run and much to store. By default it gets a small
 * share of the allowance, which so is seldom used up: a second run would start with a fresh one. */
static int64_t allowance_for(const tn_rewrite *rw, const tn_node *node)
{
    enum { SHARE_OF_REPEATS = 16 };
    bool repeats = node->kind == TN_EXPAND || node->kind == TN_TILE || node->kind == TN_FILL;
    return repeats && !rw->options.has_max_growth
               ? tn_min(rw->spare_bytes, rw->options.max_growth / SHARE_OF_REPEATS)
               : rw->spare_bytes;
}

static tn_match fold_computed(tn_rewrite *rw, tn_node *node)
{
    if (!node->understood || !has_constant_operands(node) || !is_foldable(node) ||
        tn_value_constant(tn_output(node, 0)) || tn_node_use_count(node) == 0)
        return TN_NO_MATCH;

    int64_t freed = 0;
    for (int i = 0; i < node->inputs.count; i++) {
        const tn_tensor *operand = tn_constant_input(node, i);
        if (operand && tn_is_too_large_to_expand(operand))
            return tn_decline(rw, "an operand is too large to expand");
        freed += operand && tn_use_count(tn_input(node, i)) <= node->inputs.count
                     ? tn_size_in_file(rw->model, operand)
                     : 0;
    }
    if (result_size(node) - freed > allowance_for(rw, node))
        return tn_decline(rw, "the file would grow by more than is allowed");
    return evaluate(rw, node);
}

/* Each slice of shared weights adds to the file, but the last one frees the weights. */
static tn_match fold_shared_slices(tn_rewrite *rw, tn_node *node)
{
    const tn_value *whole = tn_input(node, 0);
    const tn_tensor *weights = whole->desc.constant;
    if (!weights || whole->use_count < 2 || whole->use_count > TN_MOST_SIBLINGS ||
        tn_node_use_count(whole->node) != whole->use_count || whole->node->kind != TN_CONST ||
        weights->count <= TN_SMALL_TENSOR ||
        tn_tensor_stored_bytes(weights) < tn_tensor_bytes(weights))
        return TN_NO_MATCH;
    tn_nodes slices = {0};
    int64_t spare = rw->spare_bytes + tn_size_in_file(rw->model, weights);
    TN_EACH_USE (use, whole) {
        tn_node *user = use->user;
        if (user->kind != TN_SLICE || !user->inferred || !user->understood ||
            !has_constant_operands(user) || tn_input(user, 0) != whole ||
            (spare -= result_size(user)) < 0)
            return TN_NO_MATCH;
        TN_PUSH(rw->scratch, slices, user);
    }
    for (int i = 0; i < slices.count; i++) {
        tn_turn_to(rw, slices.at[i]);
        rw->spare_bytes = tn_tensor_bytes(weights);
        if (!slices.at[i]->removed)
            evaluate(rw, slices.at[i]);
    }
    rw->spare_bytes = tn_min(spare, rw->options.max_growth);
    return node->removed ? TN_MATCHED : TN_NO_MATCH;
}

const tn_pass_spec tn_constant_fold_pass = {
    "constant-fold",
    "Replaces what is the same in every run by a constant",
    (const tn_rule[]){
        {"fold-inferred", TN_ANY_KIND, fold_inferred, "f(x) -> Const, if inference knows it"},
        {"fold-repeats", TN_FILL, fold_repeats, "Fill(dims, a) -> Const, if a is stored once"},
        {"fold-transposed", TN_TRANSPOSE, fold_transposed, "T(w) -> Const, moved when written"},
        {"fold-shared-slices", TN_SLICE, fold_shared_slices, "w[:k], w[k:] -> Const, Const"},
        {"fold-computed", TN_ANY_KIND, fold_computed, "f(Const, ...) -> Const"},
        {0},
    },
};
