/* Rotary embeddings as one op. The halves (a, b) of a head become (a cos - b sin, b cos + a sin).
 * Or a and b are interleaved: its even and its odd elements. */
#include "graph/params/attention.h"
#include "passes/library/heads.h"

static tn_dim last_size(const tn_value *x)
{
    return x->desc.shape.rank > 0 ? x->desc.shape.dims[x->desc.shape.rank - 1]
           : x->desc.shape.rank   ? TN_UNKNOWN
                                  : 1;
}

static bool joins_halves(const tn_node *concat)
{
    return concat && concat->inputs.count == 2 && !tn_param(concat, "stacks").integer &&
           tn_param(concat, "axis").integer == tn_output_shape(concat).rank - 1 &&
           tn_dim_equal(last_size(tn_input(concat, 0)), last_size(tn_input(concat, 1)));
}

/* 1 if the second half of each row equals the first, -1 if it is its negative, and else 0. */
static int symmetry_of_constant(tn_rewrite *rw, const tn_tensor *table, int64_t size)
{
    void **known = tn_pass_slot(rw, (uintptr_t)table);
    static int symmetries[] = {0, 1, -1};
    bool is_even = true, is_odd = true;
    for (int64_t row = 0; !*known && (is_even || is_odd) && row < table->count; row += size) {
        for (int64_t i = row; i < row + size / 2; i++) {
            double a = tn_tensor_real(table, i), b = tn_tensor_real(table, i + size / 2);
            is_even &= a == b;
            is_odd &= a == -b;
        }
    }
    *known = *known ? *known : &symmetries[is_even ? 1 : is_odd ? 2 : 0];
    return *(int *)*known;
}

static bool keeps_rows(const tn_node *node)
{
    int last = tn_input_shape(node, 0).rank - 1;
    if (!tn_dim_equal(last_size(tn_input(node, 0)), last_size(tn_output(node, 0))))
        return false;
    if (node->kind == TN_SLICE) {
        const tn_slice_axis *taken = ((const tn_slice_params *)node->params)->taken;
        return taken && taken[last].step == 1;
    }
    return tn_is(node, TN_VIEW) || node->kind == TN_EXPAND || node->kind == TN_CAST ||
           (node->kind == TN_GATHER && tn_param(node, "axis").integer < last);
}

/* The same of a tensor that broadcasts to rows of that size. */
static int symmetry_of(tn_rewrite *rw, const tn_value *x, int64_t size, int depth)
{
    enum { DEEPEST = 12 };
    const tn_node *node = x->node;
    if (last_size(x) != size || depth == DEEPEST)
        return last_size(x) == 1;
    if (x->desc.constant)
        return tn_is_too_large_to_expand(x->desc.constant)
                   ? 0
                   : symmetry_of_constant(rw, x->desc.constant, size);
    if (!node->understood || !tn_input(node, 0))
        return 0;
    if (node->kind == TN_CONCAT) {
        const tn_value *a = tn_input(node, 0), *b = tn_input(node, 1);
        const tn_node *negation = tn_made_by(a, TN_NEG);
        return !joins_halves(node)                      ? 0
               : a == b                                 ? 1
               : negation && tn_input(negation, 0) == b ? -1
                                                        : 0;
    }
    bool is_product = node->kind == TN_MUL && tn_is_binary(node);
    if (!is_product && !tn_is(node, TN_UNARY) && !keeps_rows(node))
        return 0;
    int symmetry = symmetry_of(rw, tn_input(node, 0), size, depth + 1);
    if (is_product)
        return symmetry * symmetry_of(rw, tn_input(node, 1), size, depth + 1);
    return tn_is(node, TN_UNARY) ? symmetry == 1 : symmetry;
}

/* Where along the last axis of x a part with that step begins; -1 if it is no such part. */
static tn_dim start_within(const tn_value *part, const tn_value *x, int step)
{
    const tn_node *node = part->node;
    int last = x->desc.shape.rank - 1;
    if (!node->understood || tn_data_input(node, 0) != x || part->desc.shape.rank != last + 1 ||
        !tn_shape_equal(tn_shape_part(part->desc.shape, 0, last),
                        tn_shape_part(x->desc.shape, 0, last)))
        return -1;
    if (node->kind == TN_SPLIT)
        return node->outputs.count == 2 && step == 1 ? part->index * last_size(tn_output(node, 0))
                                                     : -1;
    const tn_slice_axis *taken =
        node->kind == TN_SLICE ? ((const tn_slice_params *)node->params)->taken : NULL;
    for (int i = 0; taken && i <= last; i++)
        if (taken[i].step != (i == last ? step : 1))
            return -1;
    return taken ? taken[last].start : -1;
}

/* For x = (a, b): 1 if y is (b, a), -1 if it is (-b, a), and else 0. */
static int swap_of(tn_rewrite *rw, const tn_value *y, const tn_value *x)
{
    int64_t size = last_size(x);
    const tn_node *node = tn_made_by(y, TN_GATHER);
    const tn_tensor *indices = node ? tn_constant_input(node, 1) : NULL;
    if (indices && tn_input(node, 0) == x && indices->shape.rank == 1 && indices->count == size &&
        tn_param(node, "axis").integer == x->desc.shape.rank - 1) {
        for (int64_t i = 0; i < size; i++)
            if (tn_tensor_real(indices, i) != (double)((i + size / 2) % size))
                return 0;
        return 1;
    }
    node = tn_made_by(y, TN_CONCAT);
    if (!joins_halves(node) || last_size(y) != size)
        return 0;
    const tn_node *negation = tn_made_by(tn_input(node, 0), TN_NEG);
    bool swaps = start_within(tn_input(negation ? negation : node, 0), x, 1) == size / 2 &&
                 start_within(tn_input(node, 1), x, 1) == 0;
    return !swaps ? 0 : negation ? -1 : 1;
}

/* [batch, length, pairs], from the last pairs of a table that broadcasts to x. */
static tn_value *make_table(tn_rewrite *rw, tn_value *table, tn_headed x, int64_t pairs)
{
    int rank = table->desc.shape.rank, missing = TN_HEADS_RANK - rank;
    tn_dim dims[TN_HEADS_RANK] = {1, 1, 1, 1}, begins[TN_HEADS_RANK] = {0};
    tn_copy(dims + missing, table->desc.shape.dims, (size_t)rank * sizeof *dims);
    if (dims[TN_SIZE_AXIS] > pairs) {
        const tn_dim ends[] = {INT64_MAX, INT64_MAX, INT64_MAX, INT64_MAX}, steps[] = {1, 1, 1, 1};
        begins[rank - 1] = pairs;
        table = tn_make_kind(rw, TN_SLICE, NULL,
                             TN_ARGUMENTS({"begins", tn_integers(begins, rank)},
                                          {"ends", tn_integers(ends, rank)},
                                          {"steps", tn_integers(steps, rank)}),
                             &table, 1);
    }
    return tn_make_reshape(rw, table, TN_SHAPE_OF(dims[0], dims[x.order[TN_STEP_AXIS]], pairs));
}

/* The heads lie along the middle axis that the tables do not have. */
static bool find_heads(tn_rewrite *rw, tn_value *const *tables, tn_headed *x)
{
    tn_shape table = tables[0]->desc.shape;
    if (table.rank < 2 || table.rank > TN_HEADS_RANK ||
        !tn_are_same_shape(rw, table, tables[1]->desc.shape))
        return false;
    if (table.rank > 2 && table.dims[table.rank - 3] != 1)
        *x = (tn_headed){x->value, {0, 2, 1, 3}};
    return (x->order[TN_HEAD_AXIS] == 1 || table.dims[table.rank - 2] == 1) &&
           tn_dim_is_number(tn_extent_of(rw, *x, TN_HEAD_AXIS));
}

/* ONNX Runtime's own op takes matrices for tables, and then the row of each step or of the first.
 */
static void index_rows(tn_rewrite *rw, tn_value **operands)
{
    const tn_dim *d = operands[1]->desc.shape.dims;
    tn_value *positions = tn_make_indices(rw, &(int64_t){0}, 1);
    tn_dim rows = tn_dim_mul(d[0], d[1]);
    if (d[0] != 1) {
        tn_value *count = tn_make_view(
            rw, tn_make_sizes(rw, TN_SHAPE_OF(rows), operands[1], NULL, 0), tn_scalar_shape());
        tn_value *range =
            tn_make_op(rw, "Range", NULL,
                       TN_INPUTS(tn_make_filled(rw, TN_INT64, tn_scalar_shape(), 0), count,
                                 tn_make_filled(rw, TN_INT64, tn_scalar_shape(), 1)));
        positions = tn_make_reshape(rw, range, TN_SHAPE_OF(d[0], d[1]));
    }
    for (int i = 1; i < 3; i++)
        operands[i] = tn_make_reshape(rw, operands[i], TN_SHAPE_OF(rows, d[2]));
    operands[3] = positions;
}

/* The op broadcasts neither its input nor, in ONNX Runtime, its tables. */
static tn_match replace_by_rotary(tn_rewrite *rw, tn_node *root, tn_value *input,
                                  tn_value *const *tables, bool is_interleaved)
{
    tn_headed result = tn_plain_heads(tn_output(root, 0));
    if (!tn_can_make(rw, TN_ROTARY_EMBEDDING))
        return tn_decline(rw, "neither the file's version nor the target has an op for it");
    if (!input || !find_heads(rw, tables, &result))
        return tn_decline(rw, "the heads do not share one table");
    tn_headed x = result;
    x.value = input;
    x = tn_before_transposes(x);
    int rank = tn_lies_side_by_side(x) ? 3 : 4;
    tn_value *operands[4] = {tn_make_heads(rw, x, rank)};
    for (int i = 0; i < 2; i++)
        operands[1 + i] = make_table(rw, tables[i], result, last_size(input) / 2);
    operands[0] = tn_stretch(rw, operands[0],
                             (tn_stretching[]){{rank - 2, operands[1], 1}, {0, operands[1], 0}}, 2);
    bool is_standard = tn_find_recipe(&rw->builder, TN_TARGET_PORTABLE, TN_ROTARY_EMBEDDING),
         takes_rows = !is_standard && tn_rewrite_target(rw) == TN_TARGET_ONNXRUNTIME,
         shares_tables = takes_rows ? operands[1] && operands[1]->desc.shape.dims[0] == 1
                                    : tn_rewrite_target(rw) == TN_TARGET_TENON;
    for (int i = 1; i < 3; i++)
        operands[i] = tn_stretch(rw, operands[i],
                                 (tn_stretching[]){{1, operands[0], rank - 2}, {0, operands[0], 0}},
                                 shares_tables ? 1 : 2);
    if (takes_rows && operands[1] && operands[2])
        index_rows(rw, operands);
    tn_rotary_params params = {{.heads = tn_extent_of(rw, result, TN_HEAD_AXIS)},
                               .interleaved = is_interleaved};
    tn_value *y = operands[1] && operands[2] && (!takes_rows || operands[3])
                      ? tn_make_best(rw, TN_ROTARY_EMBEDDING, &params, operands, 3 + takes_rows)
                      : NULL;
    return tn_replace(rw, root, tn_unmake_heads(rw, y, result));
}

static bool may_be_rotated(const tn_node *node)
{
    const tn_value *y = tn_output(node, 0);
    return y->desc.shape.rank == TN_HEADS_RANK && tn_dtype_in(y->desc.dtype, TN_FLOATS) &&
           tn_dim_is_number(last_size(y)) && last_size(y) > 2 && last_size(y) % 2 == 0;
}

/* Two products that only that node reads. */
static bool find_products(const tn_node *node, const tn_node **products)
{
    for (int i = 0; i < 2; i++)
        if (!tn_is_binary(node) || !(products[i] = tn_made_only_for(tn_input(node, i), TN_MUL)) ||
            !tn_is_binary(products[i]))
            return false;
    return true;
}

/* The node behind x = View([..., pairs, 2]). */
static const tn_node *before_pairing(tn_rewrite *rw, const tn_value *x)
{
    const tn_node *view = tn_made_by(x, TN_VIEW);
    tn_shape from = view ? tn_input_shape(view, 0) : tn_unknown_shape();
    int last = x->desc.shape.rank - 1;
    return last >= 0 && from.rank == last + 2 && from.dims[last + 1] == 2 &&
                   tn_are_same_shape(rw, tn_shape_part(from, 0, last),
                                     tn_shape_part(x->desc.shape, 0, last))
               ? tn_input(view, 0)->node
               : NULL;
}

/* From [..., pairs, 1] to [..., pairs], if a view made it so. */
static const tn_value *before_stacking(tn_rewrite *rw, const tn_value *x)
{
    const tn_node *view = tn_made_by(x, TN_VIEW);
    return view && last_size(x) == 1 &&
                   tn_are_same_shape(rw, tn_input_shape(view, 0),
                                     tn_shape_part(x->desc.shape, 0, x->desc.shape.rank - 1))
               ? tn_input(view, 0)
               : NULL;
}

/* Whether y is (-b, a) interleaved, for the even elements a and the odd ones b of x. */
static bool swaps_neighbours(tn_rewrite *rw, const tn_value *y, const tn_value *x)
{
    const tn_node *stack = before_pairing(rw, y);
    if (!stack || stack->kind != TN_CONCAT || !stack->understood || !joins_halves(stack))
        return false;
    const tn_value *first = before_stacking(rw, tn_input(stack, 0)),
                   *a = before_stacking(rw, tn_input(stack, 1));
    const tn_node *negation = first ? tn_made_by(first, TN_NEG) : NULL;
    return a && negation && last_size(y) == last_size(x) && start_within(a, x, 2) == 0 &&
           start_within(tn_input(negation, 0), x, 2) == 1;
}

/* One element of each pair, if the graph shows them to be equal; else NULL. */
static tn_value *make_unpaired(tn_rewrite *rw, tn_value *table, int64_t pairs)
{
    const tn_node *repeat = last_size(table) == 2 * pairs ? before_pairing(rw, table) : NULL;
    if (!repeat || !repeat->understood || (repeat->kind != TN_EXPAND && repeat->kind != TN_TILE))
        return NULL;
    tn_value *once = tn_input(repeat, 0);
    tn_shape shape = tn_shape_part(tn_output_shape(repeat), 0, table->desc.shape.rank);
    return once->desc.shape.rank == shape.rank + 1 && last_size(once) == 1 &&
                   tn_are_same_shape(rw, tn_shape_part(once->desc.shape, 0, shape.rank), shape)
               ? tn_make_reshape(rw, once, shape)
               : NULL;
}

static tn_match fuse_interleaved(tn_rewrite *rw, tn_node *sum, tn_value *x, tn_value **tables)
{
    for (int i = 0; i < 2; i++)
        if (!(tables[i] = make_unpaired(rw, tables[i], last_size(x) / 2)))
            return tn_decline(rw, "the two of a pair may be turned by different angles");
    return replace_by_rotary(rw, sum, x, tables, true);
}

/* x * cos + (-b, a) * sin. The sign may have gone into the table. */
static tn_match fuse_rotary(tn_rewrite *rw, tn_node *sum)
{
    const tn_node *products[2];
    if (!may_be_rotated(sum) || !find_products(sum, products))
        return TN_NO_MATCH;
    int64_t size = last_size(tn_output(sum, 0));
    for (int order = 0; order < 8; order++) {
        const tn_node *straight = products[order & 1], *crossed = products[!(order & 1)];
        int first = order >> 1 & 1, second = order >> 2;
        tn_value *x = tn_input(straight, first), *swapped = tn_input(crossed, second),
                 *tables[] = {tn_input(straight, !first), tn_input(crossed, !second)};
        const tn_node *signing = tn_made_by(swapped, TN_MUL);
        tn_value *signs = signing && tn_constant_input(signing, 1) ? tn_input(signing, 1) : NULL;
        if (x->desc.shape.rank != TN_HEADS_RANK || last_size(x) != size)
            continue;
        if (swaps_neighbours(rw, swapped, x))
            return fuse_interleaved(rw, sum, x, tables);
        int swap = swap_of(rw, signs ? tn_input(signing, 0) : swapped, x);
        if (!swap)
            continue;
        tables[1] = signs ? tn_make(rw, TN_MUL, TN_INPUTS(tables[1], signs)) : tables[1];
        if (!tables[1] || last_size(tables[0]) != size ||
            symmetry_of(rw, tables[0], size, 0) != 1 ||
            symmetry_of(rw, tables[1], size, 0) != -swap)
            return tn_decline(rw, "the two halves may be turned by different angles");
        return replace_by_rotary(rw, sum, x, tables, false);
    }
    return TN_NO_MATCH;
}

static bool multiplies(const tn_node *product, const tn_value *a, const tn_value *b)
{
    return (tn_input(product, 0) == a && tn_input(product, 1) == b) ||
           (tn_input(product, 0) == b && tn_input(product, 1) == a);
}

/* Concat(a * cos - b * sin, b * cos + a * sin) */
static tn_match fuse_rotary_halves(tn_rewrite *rw, tn_node *concat)
{
    const tn_node *minus = tn_made_only_for(tn_input(concat, 0), TN_SUB),
                  *plus = tn_made_only_for(tn_input(concat, 1), TN_ADD), *first[2], *second[2];
    if (!minus || !plus || !may_be_rotated(concat) || !joins_halves(concat) ||
        !find_products(minus, first) || !find_products(plus, second))
        return TN_NO_MATCH;
    int64_t pairs = last_size(tn_output(concat, 0)) / 2;
    for (int order = 0; order < 8; order++) {
        int i = order & 1, j = order >> 1 & 1, k = order >> 2;
        tn_value *a = tn_input(first[0], i), *b = tn_input(first[1], j),
                 *tables[] = {tn_input(first[0], !i), tn_input(first[1], !j)},
                 *x = tn_data_input(a->node, 0);
        if (x && x->desc.shape.rank == TN_HEADS_RANK && last_size(x) == 2 * pairs &&
            last_size(a) == pairs && last_size(b) == pairs && last_size(tables[0]) == pairs &&
            start_within(a, x, 1) == 0 && start_within(b, x, 1) == pairs &&
            multiplies(second[k], b, tables[0]) && multiplies(second[!k], a, tables[1]))
            return replace_by_rotary(rw, concat, x, tables, false);
    }
    return TN_NO_MATCH;
}

const tn_pass_spec tn_rotary_pass = {
    "rotary", "Turns rotary embeddings that are written out into one op",
    (const tn_rule[]){
        {"fuse-rotary", TN_ADD, fuse_rotary,
         "x * cos + Concat(-b, a) * sin -> RotaryEmbedding(x, cos, sin), for x = Concat(a, b), or "
         "interleaved"},
        {"fuse-rotary-halves", TN_CONCAT, fuse_rotary_halves,
         "Concat(a * cos - b * sin, b * cos + a * sin) -> the same"},
        {0},
    }};
