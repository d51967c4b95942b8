/* Matrix products and Einstein sums. */
#include <ctype.h>

#include "infer/shape_rules.h"

typedef struct matrices {
    tn_shape batch;
    tn_dim outer, inner; /* The axis that stays, and the one that is summed over. */
    bool is_vector;
} matrices;

static tn_status read_matrices(tn_call *call, int index, bool inner_is_last, matrices *m)
{
    tn_shape x = call->in[index]->shape;
    if (((const tn_matmul_params *)call->params)->matrices_only)
        TN_TRY(tn_operand_with_rank(call, index, 2, &x));
    if (x.rank == 0)
        return tn_fail(TN_INVALID, "a scalar is no matrix");
    if (x.rank < 2)
        *m = (matrices){x.rank < 0 ? x : tn_scalar_shape(), 1, x.rank < 0 ? TN_UNKNOWN : x.dims[0],
                        true};
    else
        *m = (matrices){{x.rank - 2, x.dims},
                        x.dims[x.rank - 1 - inner_is_last],
                        x.dims[x.rank - 2 + inner_is_last]};
    return TN_OK;
}

static tn_status demand_addend(tn_call *call, const tn_matmul_params *p, tn_dim columns)
{
    if (p->epilogue.normalises)
        return tn_demand_epilogue(call, &p->epilogue, &columns);
    tn_shape both = call->out[0].shape;
    if (tn_has_operand(call, 2))
        TN_TRY(tn_demand_broadcast(call, &both, call->in[2]->shape));
    if (tn_shape_differs(both, call->out[0].shape))
        return tn_fail(TN_INVALID, "the addend is larger than the product");
    return TN_OK;
}

tn_status tn_infer_matmul(tn_call *call)
{
    const tn_matmul_params *p = call->params;
    matrices a, b;
    TN_TRY(read_matrices(call, 0, !p->transpose_a, &a));
    TN_TRY(read_matrices(call, 1, p->transpose_b, &b));
    TN_TRY(tn_demand_equal(call, &a.inner, b.inner));
    TN_TRY(tn_demand_broadcast(call, &a.batch, b.batch));
    if (a.batch.rank < 0)
        return tn_only_rank(call, TN_UNKNOWN_RANK);

    tn_dim *dims = tn_result_dims(call, 0, a.batch.rank + !a.is_vector + !b.is_vector);
    for (int i = 0; i < a.batch.rank; i++)
        *dims++ = a.batch.dims[i];
    if (!a.is_vector)
        *dims++ = a.outer;
    if (!b.is_vector)
        *dims = b.outer;
    return demand_addend(call, p, b.outer);
}

/* y[row, i] = x[row] @ weights[groups[row, i]] + bias[groups[row, i]] */
tn_status tn_infer_grouped_matmul(tn_call *call)
{
    bool transposed = ((const tn_matmul_params *)call->params)->transpose_b;
    tn_shape weights, groups;
    TN_TRY(tn_operand_with_rank(call, 1, 3, &weights));
    TN_TRY(tn_operand_with_rank(call, 2, 2, &groups));
    tn_dim depth = weights.dims[1 + transposed], columns = weights.dims[2 - transposed];
    TN_TRY(tn_demand_operand_shape(call, 0, TN_SHAPE_OF(groups.dims[0], depth)));
    tn_result_joined(call, 0, groups, TN_SHAPE_OF(columns));
    return tn_demand_operand_shape(call, 3, TN_SHAPE_OF(weights.dims[0], columns));
}

/* Labels are numbered as they come. A letter's key is its code; the key of an axis under an
 * ellipsis is its distance from the last such axis, which is below any letter's. */
typedef struct labelling {
    tn_einsum_params *params;
    int number[128], mentions[128]; /* By key. Numbers start at 1. */
    int ellipsis_rank;
} labelling;

static tn_status add_label(labelling *l, int key, bool may_be_new, tn_subscripts *term)
{
    if (!l->number[key] && !may_be_new)
        return tn_fail(TN_INVALID, "the result's label '%c' is in no operand", key);
    if (term->rank == TN_MAX_RANK || (!l->number[key] && l->params->label_count == TN_MAX_LABELS))
        return tn_fail(TN_UNSUPPORTED, "tenon takes at most %d labels", TN_MAX_LABELS);
    if (!l->number[key]) {
        l->params->sizes[l->params->label_count] = 1;
        l->number[key] = ++l->params->label_count;
    }
    l->mentions[key]++;
    term->labels[term->rank++] = l->number[key] - 1;
    return TN_OK;
}

/* `rank` is the operand's, or negative for the result. */
static tn_status read_term(labelling *l, const char *text, size_t size, int rank,
                           tn_subscripts *term)
{
    int spare = rank;
    for (size_t i = 0; i < size; i++)
        spare -= isalpha((unsigned char)text[i]) != 0;
    for (size_t i = 0; i < size; i++) {
        if (strncmp(text + i, "...", 3) == 0) {
            l->ellipsis_rank = (int)tn_max(l->ellipsis_rank, spare);
            for (int key = (rank < 0 ? l->ellipsis_rank : spare) - 1; key >= 0; key--)
                TN_TRY(add_label(l, key, true, term));
            i += 2;
        } else if (isascii(text[i]) && isalpha(text[i])) {
            TN_TRY(add_label(l, text[i], rank >= 0, term));
        } else if (text[i] != ' ') {
            return tn_fail(TN_INVALID, "the equation is malformed");
        }
    }
    return rank < 0 || term->rank == rank
               ? TN_OK
               : tn_fail(TN_INVALID, "the equation does not fit the ranks");
}

static tn_status read_result(labelling *l, const char *arrow, tn_subscripts *result)
{
    if (arrow)
        return read_term(l, arrow + 2, strlen(arrow + 2), -1, result);
    TN_TRY(read_term(l, "...", 3, -1, result));
    for (int letter = 'A'; letter <= 'z'; letter++)
        if (l->mentions[letter] == 1)
            TN_TRY(add_label(l, letter, false, result));
    return TN_OK;
}

tn_status tn_infer_einsum(tn_call *call)
{
    tn_einsum_params *p = call->params;
    labelling l = {p};
    const char *next = p->equation, *arrow = strstr(next, "->");
    p->operands = TN_ARRAY(call->arena, tn_subscripts, call->in_count);
    for (int k = 0; k < call->in_count; k++) {
        tn_shape x = call->in[k]->shape;
        size_t size = strcspn(next, ",-");
        if ((next[size] == ',') != (k < call->in_count - 1))
            return tn_fail(TN_INVALID, "the equation is for another number of operands");
        TN_TRY(read_term(&l, next, size, x.rank, &p->operands[k]));
        next += size + (next[size] == ',');
        for (int i = 0; i < x.rank; i++) {
            tn_shape known = {1, &p->sizes[p->operands[k].labels[i]]};
            TN_TRY(tn_demand_broadcast(call, &known, (tn_shape){1, &x.dims[i]}));
            p->sizes[p->operands[k].labels[i]] = known.dims[0];
        }
    }
    if (*next && next != arrow)
        return tn_fail(TN_INVALID, "the equation is malformed");
    TN_TRY(read_result(&l, arrow, &p->result));

    tn_dim *dims = tn_result_dims(call, 0, p->result.rank);
    tn_axis_set seen = 0;
    for (int i = 0; i < p->result.rank; i++) {
        if (tn_has_axis(seen, p->result.labels[i]))
            return tn_fail(TN_UNSUPPORTED, "tenon has no repeated label in a result");
        seen |= (tn_axis_set)1 << p->result.labels[i];
        dims[i] = p->sizes[p->result.labels[i]];
    }
    return TN_OK;
}
