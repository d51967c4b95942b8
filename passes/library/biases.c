/* Biases that can go into a later one, or that nothing depends on. A target's products add theirs
 * at no cost, so this is for the portable one. */
#include <math.h>

#include "passes/library/affine.h"
#include "passes/library/attention.h"

/* x + elements, which run along the last axes of x. */
typedef struct shift {
    const tn_node *node;
    tn_value *x;
    const tn_tensor *elements;
} shift;

static bool read_shift(const tn_node *node, shift *s)
{
    tn_value *x = node && tn_only_shifts(node) ? tn_affine_operand(node) : NULL;
    if (!x || tn_value_dtype(x) != TN_FLOAT32 || tn_is_reference(x))
        return false;
    *s = (shift){node, x, tn_constant_input(node, tn_input(node, 0) == x)};
    tn_shape own = s->elements->shape, all = x->desc.shape;
    int axis = tn_varying_axis(node, all.rank);
    return axis >= 0 && own.rank <= all.rank && s->elements->count > 0 &&
           all.rank - axis <= own.rank && !tn_is_too_large_to_expand(s->elements) &&
           tn_shape_equal(tn_shape_part(all, axis, all.rank),
                          tn_shape_part(own, own.rank - (all.rank - axis), own.rank));
}

/* Rows of `depth` elements, which are the last axes of x, times a matrix, plus a bias. */
typedef struct dense {
    const tn_node *product;
    int64_t depth;
    bool is_transposed;
    shift bias;
} dense;

/* For "...k,kn->...n", where k and n may each be several axes: how many k is. Else 0. */
static int count_summed_axes(const tn_einsum_params *p)
{
    const tn_subscripts *x = &p->operands[0], *w = &p->operands[1], *y = &p->result;
    int summed = (x->rank + w->rank - y->rank) / 2, rows = x->rank - summed;
    bool fits = summed > 0 && rows >= 0 && summed < w->rank && rows + w->rank - summed == y->rank &&
                p->label_count == rows + w->rank;
    for (int i = 0; fits && i < x->rank; i++)
        fits = x->labels[i] == (i < rows ? y->labels[i] : w->labels[i - rows]);
    for (int i = summed; fits && i < w->rank; i++)
        fits = w->labels[i] == y->labels[rows + i - summed];
    return fits ? summed : 0;
}

static bool is_pointwise(const tn_conv_params *p)
{
    return p->window.channels_last && p->filter == TN_FILTER_HWIO && p->groups == 1 &&
           tn_window_is_pointwise(&p->window);
}

static bool read_dense(const tn_node *product, dense *d)
{
    const tn_tensor *weights =
        product->understood && product->params && tn_is_bilinear(product) && !tn_input(product, 2)
            ? tn_constant_input(product, 1)
            : NULL;
    if (!weights || weights->dtype != TN_FLOAT32 || weights->count == 0 ||
        tn_is_too_large_to_expand(weights) || !read_shift(tn_sole_user(product), &d->bias))
        return false;
    tn_shape w = weights->shape;
    const tn_matmul_params *matmul = product->kind == TN_MATMUL ? product->params : NULL;
    int summed = matmul ? w.rank == 2 && !matmul->transpose_a && matmul->alpha == 1
                 : product->kind == TN_EINSUM    ? count_summed_axes(product->params)
                 : is_pointwise(product->params) ? w.rank - 1
                                                 : 0;
    d->product = product;
    d->is_transposed = matmul && matmul->transpose_b;
    d->depth = d->is_transposed ? w.dims[w.rank - 1] : tn_shape_span(w, 0, summed);
    tn_shape x = tn_input_shape(product, 0);
    int first = x.rank - (product->kind == TN_EINSUM ? summed : 1);
    return summed > 0 && first >= 0 && tn_shape_span(x, first, x.rank) == d->depth &&
           d->bias.elements->count == weights->count / d->depth;
}

static bool read_dense_before(const tn_rewrite *rw, const tn_node *bias, dense *d)
{
    shift s;
    return tn_rewrite_target(rw) == TN_TARGET_PORTABLE && read_shift(bias, &s) &&
           read_dense(s.x->node, d);
}

/* sums += t * w and sizes += |t * w|, where either t or the sums have an item for each weight. */
static void add_terms(double *restrict sums, double *restrict sizes, const double *t,
                      const float *w, int64_t count, bool changes_sum)
{
    for (int64_t i = 0; changes_sum && i < count; i++) {
        sums[i] += *t * w[i];
        sizes[i] += fabs(*t * w[i]);
    }
    for (int64_t i = 0; !changes_sum && i < count; i++) {
        *sums += t[i] * w[i];
        *sizes += fabs(t[i] * w[i]);
    }
}

/* The layer on x, with the bias b + s @ w. Or it declines, and gives NULL. */
static tn_value *make_dense_after(tn_rewrite *rw, const dense *d, shift s, tn_value *x)
{
    const tn_tensor *weights = tn_constant_input(d->product, 1), *old = d->bias.elements;
    int64_t length = d->is_transposed ? d->depth : old->count;
    double *sums = tn_tensor_converted(rw->scratch, old, TN_FLOAT64),
           *sizes = tn_scratch(rw, (size_t)old->count, sizeof *sizes),
           later = tn_magnitudes_of(sums, old->count).largest;
    const double *terms = tn_tensor_converted(rw->scratch, s.elements, TN_FLOAT64);
    float *line = tn_scratch(rw, (size_t)length, sizeof *line);
    if (!x || !tn_allows(rw, tn_find_magnifier(d->bias.node)))
        return NULL;
    for (int64_t i = 0; i < weights->count / length; i++) {
        int64_t column = d->is_transposed ? i : 0;
        tn_tensor_read(weights, i * length, length, line);
        add_terms(sums + column, sizes + column, terms + i - column, line, length,
                  !d->is_transposed);
    }
    tn_moved_shift move = {tn_magnitudes_of(terms, d->depth).largest,
                           tn_magnitudes_of(sizes, old->count).largest, later};
    if (!tn_allows(rw, tn_may_move_shift(TN_FLOAT32, move) ? NULL : TN_REGROUPS_UNSAFELY))
        return NULL;
    int side = tn_input(d->bias.node, 0) != d->bias.x;
    tn_value *inputs[2];
    inputs[side] = tn_rebuild_with(rw, d->product, 0, x);
    inputs[!side] = tn_build_const(
        &rw->builder, tn_tensor_from(rw->model->arena, TN_FLOAT32, old->shape, TN_FLOAT64, sums));
    return tn_rebuild(rw, d->bias.node, inputs, 2);
}

/* Whether each reader could take a shift of so many elements into a bias that it has. */
static bool absorbs_shift(const tn_value *value, int64_t count)
{
    bool does =
        value->use_count <= TN_MOST_SIBLINGS && tn_node_use_count(value->node) == value->use_count;
    for (const tn_use *use = value->uses; does && use; use = use->next) {
        const tn_node *user = use->user;
        bool is_first = tn_input(user, 0) == value;
        dense d;
        shift s;
        does = user->kind == TN_ADD && tn_is_binary(user)
                   ? read_shift(tn_made_only_for(tn_input(user, is_first), TN_BIAS_ADD), &s) &&
                         s.elements->count == count
                   : is_first && read_dense(user, &d) && d.depth == count;
    }
    return does;
}

static tn_match shift_into_next_bias(tn_rewrite *rw, tn_node *bias)
{
    dense d;
    shift s;
    if (!read_dense_before(rw, bias, &d) || !read_shift(tn_input(d.product, 0)->node, &s))
        return TN_NO_MATCH;
    if (rw->model->dialect->format == TN_ONNX && tn_ends_norm(s.node))
        return TN_NO_MATCH;
    if (!absorbs_shift(tn_output(s.node, 0), s.elements->count))
        return tn_decline(rw, "another reader has no bias to take it");
    tn_value *layer = make_dense_after(rw, &d, s, s.x);
    return layer ? tn_replace(rw, bias, layer) : TN_NO_MATCH;
}

static tn_match shift_past_sum(tn_rewrite *rw, tn_node *sum)
{
    if (tn_rewrite_target(rw) != TN_TARGET_PORTABLE || !tn_is_binary(sum))
        return TN_NO_MATCH;
    for (int side = 0; side < 2; side++) {
        shift s;
        if (!read_shift(tn_made_only_for(tn_input(sum, side), TN_BIAS_ADD), &s) ||
            tn_constant_input(sum, !side) ||
            !tn_shape_equal(tn_input_shape(sum, side), tn_output_shape(sum)) ||
            !absorbs_shift(tn_output(sum, 0), s.elements->count))
            continue;
        double size = tn_magnitudes_in(rw, s.elements).largest;
        const tn_node *earlier = tn_made_by(s.x, TN_ADD);
        tn_moved_shift move = {size, size, .x_is_rounded = tn_is_rounded(s.x)};
        for (int i = 0; earlier && i < earlier->inputs.count; i++)
            move.x_is_rounded |= tn_is_rounded(tn_input(earlier, i));
        if (!tn_may_move_shift(TN_FLOAT32, move))
            return tn_decline(rw, TN_REGROUPS_UNSAFELY);
        return tn_replace(rw, sum,
                          tn_rebuild_with(rw, s.node, 0, tn_rebuild_with(rw, sum, side, s.x)));
    }
    return TN_NO_MATCH;
}

/* The value without that shift, if only it uses the nodes between them; else NULL. */
static tn_value *without(tn_rewrite *rw, const tn_value *value, shift s, int depth)
{
    enum { DEEPEST = 12 };
    const tn_node *node = value ? value->node : NULL;
    if (!node || depth == DEEPEST || node->outputs.count != 1 || !node->understood ||
        (depth > 0 && !tn_is_fusable(node)))
        return NULL;
    for (int i = 0; node != s.node && i < node->inputs.count; i++) {
        tn_value *operand = without(rw, tn_input(node, i), s, depth + 1);
        if (operand)
            return tn_rebuild_with(rw, node, i, operand);
    }
    return node == s.node ? s.x : NULL;
}

static bool is_attention(tn_rewrite *rw, const tn_node *product, tn_attention_block *block)
{
    return tn_rewrite_target(rw) == TN_TARGET_PORTABLE && tn_is_bilinear(product) &&
           !tn_find_attention(rw, product, block);
}

static tn_value *before_view(tn_value *x)
{
    return tn_made_by(x, TN_VIEW) ? tn_input(x->node, 0) : x;
}

/* The bias of the layer that gives all the heads. A quantised layer keeps its own, since runtimes
 * fuse that, and a later quantiser would magnify any change in rounding. */
static bool read_bias_of_heads(tn_rewrite *rw, tn_headed x, shift *s)
{
    return x.value->desc.shape.rank == TN_HEADS_RANK && tn_lies_side_by_side(x) &&
           read_shift(before_view(x.value)->node, s) && tn_is_bilinear(s->x->node) &&
           tn_constant_input(s->x->node, 1) &&
           s->elements->count ==
               tn_dim_mul(tn_extent_of(rw, x, TN_HEAD_AXIS), tn_extent_of(rw, x, TN_SIZE_AXIS));
}

/* It adds q @ b to all the scores of a query, which a Softmax ignores. */
static tn_match drop_key_bias(tn_rewrite *rw, tn_node *product)
{
    tn_attention_block block;
    shift s;
    if (!is_attention(rw, product, &block) || !read_bias_of_heads(rw, block.operands[TN_KEYS], &s))
        return TN_NO_MATCH;
    for (int i = 0; i < block.mask_count; i++)
        if (block.masks[i].condition)
            return tn_decline(rw, "a number stands in for some of the scores");
    if (tn_magnitudes_in(rw, s.elements).largest > tn_most_error_growth(TN_FLOAT32))
        return tn_decline(rw, TN_REGROUPS_UNSAFELY);
    tn_value *result = without(rw, tn_output(product, 0), s, 0);
    return result ? tn_replace(rw, product, result)
                  : tn_decline(rw, "the keys or the scores have other users");
}

/* The weights of a query add up to 1, so p @ (v + b) = p @ v + b. In ONNX that would often be the
 * only rewrite that rounds, and the check would then run both graphs in full. */
static tn_match move_value_bias(tn_rewrite *rw, tn_node *bias)
{
    if (rw->model->dialect->format == TN_ONNX)
        return TN_NO_MATCH;
    dense d;
    tn_value *heads = read_dense_before(rw, bias, &d) ? before_view(tn_input(d.product, 0)) : NULL;
    if (!heads || heads->desc.shape.rank != TN_HEADS_RANK)
        return TN_NO_MATCH;
    tn_headed result = tn_before_transposes((tn_headed){heads, {0, 2, 1, 3}});
    tn_attention_block block;
    shift s;
    if (!is_attention(rw, result.value->node, &block) ||
        memcmp(result.order, block.result.order, sizeof result.order) != 0 ||
        !read_bias_of_heads(rw, block.operands[TN_VALUES], &s) || s.elements->count != d.depth ||
        d.depth != tn_shape_span(heads->desc.shape, 2, TN_HEADS_RANK))
        return TN_NO_MATCH;
    const tn_dim *keys = block.scores.dims + block.scores.rank - 1;
    if (block.zeroes_blind_rows ||
        !(tn_dim_below(0, *keys) || tn_are_same_size(rw, *keys, keys[-1])))
        return tn_decline(rw, "a query may see no key, and then gets zeros");
    tn_value *x = tn_is_fusable(tn_input(d.product, 0)->node)
                      ? without(rw, tn_input(d.product, 0), s, 0)
                      : NULL;
    if (!x)
        return tn_decline(rw, "the values or the result have other users");
    tn_value *layer = make_dense_after(rw, &d, s, x);
    return layer ? tn_replace(rw, bias, layer) : TN_NO_MATCH;
}

const tn_pass_spec tn_biases_pass = {
    "biases",
    "Moves biases into later ones, past residual sums and attention",
    (const tn_rule[]){
        {"shift-into-next-bias", TN_ANY_KIND, shift_into_next_bias,
         "(x + t) @ w + b -> x @ w + (t @ w + b), if every reader of x + t can do so"},
        {"shift-past-sum", TN_ADD, shift_past_sum,
         "(a + t) + b -> (a + b) + t, if the readers of the sum then take t in"},
        {"drop-key-bias", TN_ANY_KIND, drop_key_bias,
         "Softmax(q @ T(k + t)) @ v -> Softmax(q @ T(k)) @ v"},
        {"move-value-bias", TN_ANY_KIND, move_value_bias,
         "(Softmax(s) @ (v + t)) @ w + b -> (Softmax(s) @ v) @ w + (t @ w + b), in a GraphDef"},
        {0},
    },
};
