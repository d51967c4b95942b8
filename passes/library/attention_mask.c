/* The mask of an attention op, from what a graph does to the scores. */
#include <float.h>
#include <math.h>

#include "passes/library/attention.h"

static bool may_hold(const tn_value *value, double number, int depth)
{
    enum { DEEPEST = 8, MOST_ELEMENTS = 1 << 20 };
    const tn_tensor *constant = value->desc.constant;
    const tn_node *node = value->node;
    if (constant && constant->count <= MOST_ELEMENTS) {
        for (int64_t i = 0; i < constant->count; i++)
            if (tn_tensor_real(constant, i) == number)
                return true;
        return false;
    }
    if (depth == DEEPEST || !node->understood)
        return true;
    if (node->kind == TN_SELECT)
        return may_hold(tn_input(node, 1), number, depth + 1) ||
               may_hold(tn_input(node, 2), number, depth + 1);
    bool moves = tn_is(node, TN_VIEW) || node->kind == TN_EXPAND || node->kind == TN_SLICE ||
                 node->kind == TN_TRANSPOSE || node->kind == TN_GATHER;
    return !moves || may_hold(tn_input(node, 0), number, depth + 1);
}

bool tn_may_have_element(const tn_value *value, double number)
{
    return may_hold(value, number, 0);
}

bool tn_shows_first_key(const tn_value *condition, bool hides_if_true)
{
    while (!condition->desc.constant) {
        const tn_node *node = condition->node;
        const tn_slice_axis *taken =
            tn_made_by(condition, TN_SLICE) ? ((const tn_slice_params *)node->params)->taken : NULL;
        int last = condition->desc.shape.rank - 1;
        bool keeps_first = taken && last >= 0 && tn_input_shape(node, 0).rank == last + 1 &&
                           taken[last].start == 0;
        if (!keeps_first && !tn_made_by(condition, TN_EXPAND) && !tn_made_by(condition, TN_NOT) &&
            !(tn_made_by(condition, TN_CAST) && condition->desc.dtype == TN_BOOL))
            return false;
        hides_if_true ^= node->kind == TN_NOT;
        condition = tn_input(node, 0);
    }
    const tn_tensor *table = condition->desc.constant;
    int64_t keys = table->shape.rank ? table->shape.dims[table->shape.rank - 1] : 1;
    bool shows = !tn_is_too_large_to_expand(table);
    for (int64_t i = 0; shows && i < table->count; i += keys)
        shows = (tn_tensor_real(table, i) != 0) != hides_if_true;
    return shows;
}

/* The scores may be masked in another shape, as Swin's are by window. */
static tn_value *reframe(tn_rewrite *rw, tn_value *x, tn_shape from,
                         const tn_attention_block *block)
{
    if (!block->is_reshaped || x->desc.shape.rank <= 2 ||
        tn_are_same_shape(rw, from, block->scores))
        return x;
    tn_value *queries = block->operands[TN_QUERIES].value;
    return tn_make_reshape(rw, tn_make_expand(rw, x, from, &queries, 1), block->scores);
}

/* A fill takes the place of the earlier terms too. */
static tn_value *apply_mask(tn_rewrite *rw, const tn_attention_block *block,
                            const tn_score_mask *mask, tn_value *earlier)
{
    tn_value *term = reframe(rw, mask->addend, mask->frame, block);
    if (!mask->condition)
        return earlier ? tn_make(rw, TN_ADD, TN_INPUTS(earlier, term)) : term;
    tn_value *choices[2] = {
        earlier ? earlier : tn_make_filled(rw, tn_value_dtype(mask->addend), tn_scalar_shape(), 0),
        term};
    return tn_make(rw, TN_SELECT,
                   TN_INPUTS(reframe(rw, mask->condition, mask->frame, block),
                             choices[mask->hides_if_true], choices[!mask->hides_if_true]));
}

tn_value *tn_make_score_mask(tn_rewrite *rw, const tn_attention_block *block, bool needs_rank_4)
{
    tn_shape scores = block->scores;
    tn_value *sum = apply_mask(rw, block, &block->masks[block->mask_count - 1], NULL);
    for (int i = block->mask_count - 2; sum && i >= 0; i--)
        sum = apply_mask(rw, block, &block->masks[i], sum);
    if (!sum || sum->desc.shape.rank < 0)
        return NULL;
    tn_shape shape = sum->desc.shape;
    bool lacks_heads = scores.rank == 3 && shape.rank == 3;
    if (!lacks_heads && !needs_rank_4 && shape.rank >= 2)
        return sum;
    tn_dim dims[TN_HEADS_RANK] = {1, 1, 1, 1};
    for (int i = 0; i < shape.rank; i++)
        dims[lacks_heads && i == 0 ? 0 : TN_HEADS_RANK - shape.rank + i] = shape.dims[i];
    return tn_make_reshape(rw, sum, (tn_shape){TN_HEADS_RANK, dims});
}

/* In a row that is masked throughout, that runtime gives zeros where the graph gave the mean of the
 * values. The largest number below 1 moves each element by its last bit at most, and keeps -inf. */
tn_value *tn_raise_off_lowest(tn_rewrite *rw, tn_value *mask)
{
    tn_dtype dtype = tn_value_dtype(mask);
    double epsilon = tn_dtype_info(dtype)->epsilon,
           lowest = -ldexp(2 - epsilon, dtype == TN_FLOAT16 ? 15 : FLT_MAX_EXP - 1);
    if (!tn_may_have_element(mask, lowest))
        return mask;
    return tn_make(rw, TN_MUL,
                   TN_INPUTS(mask, tn_make_filled(rw, dtype, tn_scalar_shape(), 1 - epsilon / 2)));
}
