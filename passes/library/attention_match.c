/* Finds attention by walking back from its last product. */
#include <math.h>

#include "passes/library/attention.h"

/* A MatMul or an Einsum of two operands, by the labels of their axes and of the result's. */
typedef struct contraction {
    tn_value *operands[2];
    tn_subscripts labels[2], result;
    double scale;
} contraction;

static bool read_contraction(const tn_node *node, contraction *c)
{
    int rank = node->understood ? tn_output_shape(node).rank : 0;
    if (rank < 3 || rank > TN_HEADS_RANK || !tn_is_bilinear(node) || node->kind == TN_CONV ||
        tn_input(node, 2) || tn_input_shape(node, 0).rank != rank ||
        tn_input_shape(node, 1).rank != rank)
        return false;
    *c = (contraction){{tn_input(node, 0), tn_input(node, 1)}, .scale = 1};
    if (node->kind == TN_EINSUM) {
        const tn_einsum_params *p = node->params;
        tn_copy(c->labels, p->operands, sizeof c->labels);
        c->result = p->result;
        return true;
    }
    const tn_matmul_params *p = node->params;
    int row = rank - 2, column = rank - 1, depth = rank;
    c->labels[0] = c->labels[1] = c->result = (tn_subscripts){rank, {0, 1, 2, 3}};
    c->labels[0].labels[row + p->transpose_a] = row;
    c->labels[0].labels[column - p->transpose_a] = depth;
    c->labels[1].labels[row + p->transpose_b] = depth;
    c->labels[1].labels[column - p->transpose_b] = column;
    c->scale = p->alpha;
    return true;
}

/* The tensor that has the leading labels of the scores, that label for its steps, and one more. */
static bool find_axes(tn_value *value, const tn_subscripts *own, const tn_subscripts *scores,
                      int step, tn_headed *x)
{
    int rank = scores->rank, found = 0;
    *x = (tn_headed){value, {-1, -1, -1, -1}};
    for (int i = 0; i < rank; i++) {
        int label = own->labels[i];
        int axis = label == scores->labels[0]                  ? TN_BATCH_AXIS
                   : rank == 4 && label == scores->labels[1]   ? TN_HEAD_AXIS
                   : label == step                             ? TN_STEP_AXIS
                   : !tn_has_axis(tn_labels_of(scores), label) ? TN_SIZE_AXIS
                                                               : -1;
        if (axis < 0 || x->order[axis] >= 0)
            return false;
        x->order[axis] = i;
        found++;
    }
    return found == __builtin_popcountll(tn_labels_of(scores));
}

static int size_label(const tn_subscripts *own, tn_headed x)
{
    return own->labels[x.order[TN_SIZE_AXIS]];
}

static bool keeps_matrices(tn_shape from, tn_shape to)
{
    return from.rank >= 2 && to.rank >= 2 &&
           tn_shape_equal(tn_shape_part(from, from.rank - 2, from.rank),
                          tn_shape_part(to, to.rank - 2, to.rank));
}

/* Through views, Casts to narrower floats, and Select(IsNaN(p), 0, p) as PyTorch writes it. */
static const tn_node *find_softmax(const tn_value *p, tn_attention_block *block)
{
    for (int users = p->use_count; p->use_count == users;) {
        const tn_node *node = tn_made_by(p, TN_SOFTMAX), *test;
        if (node)
            return node;
        if (((node = tn_made_by(p, TN_CAST)) && tn_dtype_in(p->desc.dtype, TN_FLOATS) &&
             tn_dtype_size(p->desc.dtype) <= tn_dtype_size(tn_value_dtype(tn_input(node, 0)))) ||
            ((node = tn_made_by(p, TN_VIEW)) &&
             keeps_matrices(tn_input_shape(node, 0), p->desc.shape))) {
            block->is_reshaped |= node->kind != TN_CAST;
            p = tn_input(node, 0);
            users = 1;
        } else if ((node = tn_made_by(p, TN_SELECT)) && tn_is_all(tn_input(node, 1), 0) &&
                   (test = tn_made_only_for(tn_input(node, 0), TN_IS_NAN)) &&
                   tn_input(test, 0) == tn_input(node, 2) &&
                   tn_shape_equal(tn_input_shape(node, 2), p->desc.shape)) {
            block->zeroes_blind_rows = true;
            p = tn_input(node, 2);
            users = 2;
        } else {
            return NULL;
        }
    }
    return NULL;
}

/* Whether adding the fill does what filling it in did. No finite float16 absorbs a score in the
 * op's float32, so there each query must keep a key that outweighs it. */
static bool may_add_fill(const tn_score_mask *mask)
{
    double number;
    return tn_is_uniform(mask->addend, &number) &&
           (number <= -1e30 || (mask->addend->desc.dtype == TN_FLOAT16 && number == -65504 &&
                                tn_shows_first_key(mask->condition, mask->hides_if_true)));
}

static bool read_queries_and_keys(const tn_node *node, tn_attention_block *block)
{
    contraction c;
    if (!read_contraction(node, &c))
        return false;
    const int *ends = c.result.labels + c.result.rank - 2;
    int first = !tn_has_axis(tn_labels_of(&c.labels[0]), ends[0]);
    tn_headed *x = block->operands;
    block->scale *= c.scale;
    for (int i = TN_QUERIES; i <= TN_KEYS; i++)
        if (!find_axes(c.operands[i ^ first], &c.labels[i ^ first], &c.result, ends[i], &x[i]))
            return false;
    return size_label(&c.labels[first], x[TN_QUERIES]) == size_label(&c.labels[!first], x[TN_KEYS]);
}

static bool read_scores(tn_rewrite *rw, const tn_value *scores, tn_attention_block *block,
                        int depth);

/* Of an Add or a Select, either of whose operands may be the scores. */
static bool read_masked_scores(tn_rewrite *rw, const tn_node *node, tn_attention_block *block,
                               int depth)
{
    int first = node->kind == TN_SELECT;
    for (int side = 0; side < 2; side++) {
        tn_attention_block b = *block;
        tn_score_mask *mask = &b.masks[b.mask_count++];
        *mask = (tn_score_mask){tn_input(node, first + !side), first ? tn_input(node, 0) : NULL,
                                side, .frame = tn_output_shape(node)};
        mask->is_weak = first && !may_add_fill(mask);
        if (read_scores(rw, tn_input(node, first + side), &b, depth + 1)) {
            *block = b;
            return true;
        }
    }
    return false;
}

/* From the Softmax's operand to the first product. Scales and a cap must come before every mask. */
static bool read_scores(tn_rewrite *rw, const tn_value *scores, tn_attention_block *block,
                        int depth)
{
    enum { DEEPEST = 12 };
    const tn_node *node = scores->node;
    if (depth == DEEPEST || !node->understood || !tn_is_fusable(node))
        return false;
    double factor;
    const tn_value *scaled = tn_scaled_by(node, &factor);
    if (scaled) {
        block->scale *= factor;
        return read_scores(rw, scaled, block, depth + 1);
    }
    if (node->kind == TN_TANH && block->cap == 0 && block->scale > 0) {
        block->cap = block->scale;
        return read_scores(rw, tn_input(node, 0), block, depth + 1);
    }
    if (tn_is(node, TN_VIEW)) {
        block->is_reshaped = true;
        return keeps_matrices(tn_input_shape(node, 0), scores->desc.shape) &&
               read_scores(rw, tn_input(node, 0), block, depth + 1);
    }
    if (node->kind == TN_SELECT || (node->kind == TN_ADD && tn_is_binary(node)))
        return block->scale == 1 && block->cap == 0 && block->mask_count < TN_MOST_MASKS &&
               read_masked_scores(rw, node, block, depth);
    return read_queries_and_keys(node, block) &&
           (!block->is_reshaped || tn_are_same_shape(rw, scores->desc.shape, block->scores));
}

static void take_out_scales(tn_headed *x, double *scale)
{
    for (double factor;;) {
        *x = tn_before_transposes(*x);
        tn_value *unscaled = tn_scaled_by(x->value->node, &factor);
        if (!unscaled || unscaled->desc.shape.rank != x->value->desc.shape.rank)
            return;
        *scale *= factor;
        x->value = unscaled;
    }
}

/* Zeroing the keys of a long past would cost more than the fill did. */
static const char *find_misfit_of_fills(tn_rewrite *rw, const tn_attention_block *b)
{
    for (const tn_score_mask *m = b->masks; m < b->masks + b->mask_count; m++)
        if (m->is_weak &&
            (b->is_reshaped || !tn_is_uniform(m->addend, &(double){0}) ||
             !tn_hides_whole_steps(m) ||
             !tn_are_same_size(rw, tn_extent_of(rw, b->operands[TN_QUERIES], TN_STEP_AXIS),
                               tn_extent_of(rw, b->operands[TN_KEYS], TN_STEP_AXIS))))
            return "a score could outweigh what is filled in, which hides more than the padding of "
                   "one sequence";
    return NULL;
}

enum { MOST_NEAR = 128 };

typedef struct neighbourhood {
    const tn_node *at[MOST_NEAR];
    int count;
} neighbourhood;

static bool is_within(const neighbourhood *n, const tn_node *node)
{
    for (int i = 0; i < n->count; i++)
        if (n->at[i] == node)
            return true;
    return false;
}

/* Adds what its nodes wait for, short of the border. Returns whether all of that fits. */
static bool add_ancestors(neighbourhood *n, const neighbourhood *border)
{
    for (int next = 0; next < n->count; next++) {
        for (int i = 0; i < tn_edge_count(n->at[next]); i++) {
            const tn_node *source = tn_edge_source(n->at[next], i);
            if (!source || tn_edge_count(source) == 0 || is_within(n, source) ||
                is_within(border, source))
                continue;
            if (n->count == MOST_NEAR)
                return false;
            n->at[n->count++] = source;
        }
    }
    return true;
}

/* The op gives the weights, and so cannot wait for them. Values and keys soon meet in one ancestor.
 */
static const char *find_misfit_of_weights(const tn_attention_block *b)
{
    const tn_value *weights = b->shared_weights;
    if (!weights)
        return NULL;
    int seen = 0;
    for (const tn_use *use = weights->uses; use && seen++ < TN_MOST_SIBLINGS; use = use->next)
        if (use->user->kind == TN_SHAPE)
            return "the shape of its weights is read";
    neighbourhood earlier = {{b->operands[TN_KEYS].value->node}, 1},
                  values = {{b->operands[TN_VALUES].value->node}, 1};
    add_ancestors(&earlier, &(neighbourhood){0});
    return add_ancestors(&values, &earlier) && !is_within(&values, weights->node)
               ? NULL
               : "the values may depend on the weights";
}

static const char *find_misfit(tn_rewrite *rw, const tn_attention_block *b)
{
    const tn_headed *x = b->operands;
    tn_dtype dtype = tn_value_dtype(b->result.value);
    for (int i = 0; i < 3; i++)
        if (tn_value_dtype(x[i].value) != dtype || !tn_dtype_in(dtype, TN_FLOATS) ||
            x[i].value->desc.shape.rank != b->result.value->desc.shape.rank)
            return "its operands differ in dtype or rank";
    if (dtype == TN_FLOAT64)
        return "the op would round the scale to float32";
    tn_dim heads = tn_extent_of(rw, x[TN_QUERIES], TN_HEAD_AXIS),
           key_heads = tn_extent_of(rw, x[TN_KEYS], TN_HEAD_AXIS),
           size = tn_extent_of(rw, x[TN_QUERIES], TN_SIZE_AXIS),
           value_size = tn_extent_of(rw, x[TN_VALUES], TN_SIZE_AXIS);
    if (!tn_shape_is_concrete(TN_SHAPE_OF(heads, size, value_size)) ||
        heads * size * value_size == 0)
        return "the number or the size of the heads is not fixed";
    if ((key_heads != heads && key_heads != 1) ||
        tn_extent_of(rw, x[TN_VALUES], TN_HEAD_AXIS) != key_heads ||
        tn_extent_of(rw, b->result, TN_HEAD_AXIS) != heads ||
        tn_extent_of(rw, x[TN_KEYS], TN_SIZE_AXIS) != size)
        return "the heads are broadcast";
    if (!((float)b->scale > 0) || !isfinite((float)b->scale) || !isfinite((float)b->cap))
        return "its scale is not positive";
    const char *misfit = find_misfit_of_fills(rw, b);
    return misfit ? misfit : find_misfit_of_weights(b);
}

const char *tn_find_attention(tn_rewrite *rw, const tn_node *product, tn_attention_block *block)
{
    contraction c;
    if (!read_contraction(product, &c) || c.scale != 1)
        return "";
    for (int side = 0; side < 2; side++) {
        *block = (tn_attention_block){
            .scores = c.operands[side]->desc.shape,
            .is_einsum = product->kind == TN_EINSUM,
            .scale = 1,
            .shared_weights = c.operands[side]->use_count > 1 ? c.operands[side] : NULL};
        const tn_node *softmax = find_softmax(c.operands[side], block);
        const tn_subscripts *scores = &c.labels[side], *values = &c.labels[!side];
        const int *ends = scores->labels + scores->rank - 2;
        tn_headed *v = &block->operands[TN_VALUES];
        if (!softmax || tn_param(softmax, "log").integer ||
            tn_param(softmax, "axis").integer != tn_output_shape(softmax).rank - 1 ||
            !find_axes(c.operands[!side], values, scores, ends[1], v) ||
            !find_axes(tn_output(product, 0), &c.result, scores, ends[0], &block->result) ||
            size_label(values, *v) != size_label(&c.result, block->result))
            continue;
        const tn_node *cast = tn_made_only_for(tn_input(softmax, 0), TN_CAST);
        if (tn_dtype_size(tn_value_dtype(tn_input(softmax, 0))) <
                tn_dtype_size(tn_value_dtype(v->value)) ||
            !read_scores(rw, tn_input(cast ? cast : softmax, 0), block, 0))
            return "the Softmax does not read a scaled and masked product, or not alone";
        take_out_scales(&block->operands[TN_QUERIES], &block->scale);
        take_out_scales(&block->operands[TN_KEYS], &block->scale);
        *v = tn_before_transposes(*v);
        tn_dim keys = block->scores.dims[block->scores.rank - 1],
               steps = tn_extent_of(rw, *v, TN_STEP_AXIS);
        if (product->kind == TN_EINSUM && steps != 1 && !tn_dim_differs(keys, 1) &&
            !tn_are_same_size(rw, keys, steps))
            return "the Einsum may give a single key's weight to every value";
        return find_misfit(rw, block);
    }
    return "";
}

/* x = View(Expand(View(y))), with each head of y several times in a row. Without y, x itself. */
static tn_headed before_repetition(tn_rewrite *rw, tn_headed x)
{
    int axis = x.order[TN_HEAD_AXIS];
    const tn_node *merge = tn_made_by(x.value, TN_VIEW),
                  *repeat = (merge ? tn_input(merge, 0) : x.value)->node;
    if (axis < 0 || !repeat->understood || (repeat->kind != TN_EXPAND && repeat->kind != TN_TILE))
        return x;
    tn_value *y = tn_input(repeat, 0);
    tn_shape all = x.value->desc.shape, spread = tn_output_shape(repeat);
    tn_dim dims[TN_HEADS_RANK + 1];
    tn_copy(dims, all.dims, TN_HEADS_RANK * sizeof *dims);
    dims[axis] = 1;
    if (merge) {
        const tn_node *split = tn_made_by(y, TN_VIEW);
        if (!split || spread.rank != TN_HEADS_RANK + 1)
            return x;
        tn_dim groups = spread.dims[axis];
        for (int i = TN_HEADS_RANK; i > axis; i--)
            dims[i] = dims[i - 1];
        dims[axis] = groups;
        bool fits = tn_are_same_shape(rw, y->desc.shape, (tn_shape){spread.rank, dims});
        dims[axis + 1] = tn_dim_div(all.dims[axis], groups);
        if (!fits || !tn_are_same_shape(rw, spread, (tn_shape){spread.rank, dims}))
            return x;
        tn_copy(dims, all.dims, TN_HEADS_RANK * sizeof *dims);
        dims[axis] = groups;
        y = tn_input(split, 0);
    }
    x.value = tn_are_same_shape(rw, y->desc.shape, (tn_shape){TN_HEADS_RANK, dims}) ? y : x.value;
    return tn_before_transposes(x);
}

void tn_find_groups(tn_rewrite *rw, tn_attention_block *block)
{
    tn_headed *x = block->operands, keys = before_repetition(rw, x[TN_KEYS]),
              values = before_repetition(rw, x[TN_VALUES]);
    tn_dim heads = tn_extent_of(rw, keys, TN_HEAD_AXIS);
    if (tn_dim_is_number(heads) && heads == tn_extent_of(rw, values, TN_HEAD_AXIS)) {
        x[TN_KEYS] = keys;
        x[TN_VALUES] = values;
    }
}

static bool is_only_returned(const tn_node *node)
{
    const tn_node *result = node->graph->result;
    return node == result || (node->kind == TN_CAST && tn_output(node, 0)->use_count == 1 &&
                              tn_output(node, 0)->uses->user == result);
}

int tn_count_inner_readers(const tn_value *x)
{
    int readers = 0;
    for (const tn_use *use = x->uses; use && readers < 2; use = use->next)
        readers += !is_only_returned(use->user);
    return readers;
}

/* Nothing but the attention and the graph's outputs may read it: another node could be what the
 * attention waits for. */
static tn_node *find_append(tn_headed x)
{
    tn_node *concat = tn_made_by(x.value, TN_CONCAT);
    bool is_plain = memcmp(x.order, tn_plain_heads(x.value).order, sizeof x.order) == 0;
    return concat && tn_count_inner_readers(x.value) == 1 && is_plain &&
                   x.value->desc.shape.rank == TN_HEADS_RANK && concat->inputs.count == 2 &&
                   tn_input_shape(concat, 1).rank == TN_HEADS_RANK &&
                   tn_param(concat, "axis").integer == TN_STEP_AXIS
               ? concat
               : NULL;
}

void tn_find_cache(tn_rewrite *rw, tn_attention_block *block)
{
    tn_node *caches[2];
    tn_headed added[2];
    for (int i = 0; i < 2; i++) {
        if (!(caches[i] = find_append(block->operands[TN_KEYS + i])))
            return;
        added[i] = tn_before_transposes(tn_plain_heads(tn_input(caches[i], 1)));
    }
    if (tn_lies_side_by_side(added[0]) && tn_lies_side_by_side(added[1]) &&
        tn_are_same_size(rw, tn_extent_of(rw, added[0], TN_STEP_AXIS),
                         tn_extent_of(rw, added[1], TN_STEP_AXIS))) {
        tn_copy(block->caches, caches, sizeof caches);
        tn_copy(block->operands + TN_KEYS, added, sizeof added);
    }
}
