/* The mask of an attention op, from what a graph does to the scores. */
#include <float.h>
#include <math.h>

#include "passes/library/attention.h"
#include "passes/library/lowering/emit.h"
#include "passes/library/transposes.h"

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

/* A condition as a mask for the queries and one for the keys. Either may be missing. */
typedef struct padding {
    tn_value *flags[2]; /* Bools, or numbers that are 0 or 1. */
    bool hide_if_true[2];
} padding;

static tn_dim size_from_end(const tn_value *x, int place)
{
    return x->desc.shape.rank < place ? 1 : x->desc.shape.dims[x->desc.shape.rank - place];
}

static bool is_zero_or_one(const tn_value *x)
{
    while (x->desc.dtype != TN_BOOL && (tn_made_by(x, TN_VIEW) || tn_made_by(x, TN_CAST)))
        x = tn_input(x->node, 0);
    return x->desc.dtype == TN_BOOL;
}

static bool split_condition(tn_value *x, bool hides_if_true, int rank, padding *p, int depth)
{
    enum { DEEPEST = 8 };
    if (x->desc.shape.rank < 0 || depth == DEEPEST)
        return false;
    int which = size_from_end(x, 2) == 1 ? TN_KEYS : TN_QUERIES;
    if (size_from_end(x, which == TN_KEYS ? 2 : 1) == 1) {
        bool is_first = !p->flags[which];
        p->flags[which] = x;
        p->hide_if_true[which] = hides_if_true;
        return is_first && (rank == 3 || size_from_end(x, 3) == 1) && is_zero_or_one(x);
    }
    const tn_node *node = x->node;
    double number = 1;
    tn_value *inner = tn_input(node, 0);
    if (!node->understood)
        return false;
    if (node->kind == TN_EQUAL && (inner = tn_beside_number(node, &number)) && number == 0)
        return split_condition(inner, !hides_if_true, rank, p, depth + 1);
    if (node->kind == TN_NOT || node->kind == TN_EXPAND || node->kind == TN_CAST)
        return split_condition(inner, hides_if_true ^ (node->kind == TN_NOT), rank, p, depth + 1);
    return tn_is_binary(node) &&
           (hides_if_true ? node->kind == TN_OR : node->kind == TN_AND || node->kind == TN_MUL) &&
           split_condition(tn_input(node, 0), hides_if_true, rank, p, depth + 1) &&
           split_condition(tn_input(node, 1), hides_if_true, rank, p, depth + 1);
}

static bool find_padding(const tn_score_mask *mask, padding *p)
{
    *p = (padding){0};
    return split_condition(mask->condition, mask->hides_if_true, mask->frame.rank, p, 0);
}

bool tn_hides_whole_steps(const tn_score_mask *mask)
{
    return find_padding(mask, &(padding){0});
}

/* Select(hidden, fill, q . k + rest) is q' . k' + Select(hidden, fill, rest), whatever the fill. */
tn_value *tn_zero_hidden_steps(tn_rewrite *rw, const tn_attention_block *block, int which,
                               tn_value *x)
{
    for (const tn_score_mask *m = block->masks; x && m < block->masks + block->mask_count; m++) {
        padding p;
        if (!m->is_weak || !find_padding(m, &p) || !p.flags[which])
            continue;
        tn_value *flags = p.flags[which],
                 *zero = tn_make_filled(rw, tn_value_dtype(x), tn_scalar_shape(), 0);
        tn_dim batch = size_from_end(flags, m->frame.rank),
               steps = size_from_end(flags, which == TN_KEYS ? 1 : 2);
        flags = tn_make_reshape(rw, tn_emit_cast(rw, flags, TN_BOOL),
                                x->desc.shape.rank == 3 ? TN_SHAPE_OF(batch, steps, 1)
                                                        : TN_SHAPE_OF(batch, 1, steps, 1));
        x = tn_make(
            rw, TN_SELECT,
            TN_INPUTS(flags, p.hide_if_true[which] ? zero : x, p.hide_if_true[which] ? x : zero));
    }
    return x;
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

tn_value *tn_zero_blind_rows(tn_rewrite *rw, tn_value *attended, tn_value *mask)
{
    tn_shape flat = attended->desc.shape;
    tn_dim heads = mask->desc.shape.dims[TN_HEAD_AXIS];
    if (!tn_dim_is_number(heads))
        return NULL;
    tn_value *most = tn_emit_reduce(rw, TN_REDUCE_MAX, mask, (tn_axis_set)1 << 3, true),
             *blind = tn_make_op(rw, "IsInf", NULL, &most, 1),
             *zero = tn_make_filled(rw, tn_value_dtype(attended), tn_scalar_shape(), 0);
    if (!blind)
        return NULL;
    const tn_dim *d = blind->desc.shape.dims;
    if (heads == 1)
        return tn_make(
            rw, TN_SELECT,
            TN_INPUTS(tn_make_reshape(rw, blind, TN_SHAPE_OF(d[0], d[2], 1)), zero, attended));
    tn_value *split = tn_make_reshape(
        rw, attended, TN_SHAPE_OF(flat.dims[0], flat.dims[1], heads, flat.dims[2] / heads));
    blind = tn_make_transpose(rw, blind, TN_SHAPE_OF(0, 2, 1, 3));
    return tn_make_reshape(rw, tn_make(rw, TN_SELECT, TN_INPUTS(blind, zero, split)), flat);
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
