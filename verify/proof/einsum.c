/* An Einstein sum of one or two operands, as sums, transposes and a matrix product. */
#include "graph/params/nn.h"
#include "verify/proof/prover.h"

typedef struct labelled {
    tn_symbolic *x;
    tn_subscripts subscripts;
} labelled;

/* Appends those of `from` that are among the labels. Returns how many elements they span. */
static tn_dim append(const tn_einsum_params *params, tn_subscripts *to, const tn_subscripts *from,
                     tn_axis_set labels)
{
    tn_dim span = 1;
    for (int i = 0; i < from->rank; i++) {
        if (tn_has_axis(labels, from->labels[i])) {
            to->labels[to->rank++] = from->labels[i];
            span = tn_dim_mul(span, params->sizes[from->labels[i]]);
        }
    }
    return span;
}

static tn_shape shape_of(const tn_einsum_params *params, const tn_subscripts *subscripts,
                         tn_dim *dims)
{
    for (int i = 0; i < subscripts->rank; i++)
        dims[i] = params->sizes[subscripts->labels[i]];
    return (tn_shape){subscripts->rank, dims};
}

/* With those labels, in that order. Others are summed over. */
static tn_symbolic *arranged(tn_prover *p, labelled operand, const tn_subscripts *wanted)
{
    tn_dim order[TN_MAX_RANK];
    tn_axis_set summed = 0;
    for (int axis = 0, others = wanted->rank; axis < operand.subscripts.rank; axis++) {
        int place = 0;
        while (place < wanted->rank && wanted->labels[place] != operand.subscripts.labels[axis])
            place++;
        summed |= (tn_axis_set)(place == wanted->rank) << axis;
        order[place < wanted->rank ? place : others++] = axis;
    }
    return tn_symbolic_transpose(
        p, summed ? tn_symbolic_reduce(p, TN_REDUCE_SUM, operand.x, summed) : operand.x, order);
}

/* [batch, rows, depth] @ [batch, depth, columns]; without a tensor if a size is too intricate. */
static labelled multiply(tn_prover *p, const tn_einsum_params *params, labelled a, labelled b)
{
    tn_axis_set left = tn_labels_of(&a.subscripts), right = tn_labels_of(&b.subscripts),
                kept = tn_labels_of(&params->result);
    labelled y = {0};
    append(params, &y.subscripts, &a.subscripts, right & kept);
    tn_subscripts x_order = y.subscripts, w_order = y.subscripts;
    tn_dim dims[TN_MAX_RANK + 2];
    tn_shape matrices = {shape_of(params, &y.subscripts, dims).rank + 2, dims};
    tn_dim rows = append(params, &x_order, &a.subscripts, kept & ~right),
           depth = append(params, &x_order, &a.subscripts, right & ~kept);
    append(params, &w_order, &a.subscripts, right & ~kept);
    tn_dim columns = append(params, &w_order, &b.subscripts, kept & ~left),
           *last = dims + matrices.rank - 2;
    append(params, &y.subscripts, &a.subscripts, kept & ~right);
    append(params, &y.subscripts, &b.subscripts, kept & ~left);
    if (rows == TN_UNKNOWN || depth == TN_UNKNOWN || columns == TN_UNKNOWN ||
        matrices.rank > TN_MAX_RANK)
        return y;

    last[0] = rows, last[1] = depth;
    tn_symbolic *x = tn_symbolic_view(p, arranged(p, a, &x_order), matrices);
    last[0] = depth, last[1] = columns;
    tn_symbolic *w = tn_symbolic_view(p, arranged(p, b, &w_order), matrices);
    last[0] = rows;
    y.x = tn_symbolic_matmul(p, x, w, false, matrices);
    y.x = tn_symbolic_view(p, y.x, shape_of(params, &y.subscripts, dims));
    return y;
}

bool tn_define_einsum(const tn_symbolic_job *job)
{
    tn_prover *p = job->prover;
    const tn_einsum_params *params = job->params;
    int count = job->node->inputs.count;
    labelled operands[2] = {0};
    if (count > 2 || !tn_dtype_in(job->out[0]->dtype, TN_FLOATS | TN_INTEGERS))
        return false;
    for (int i = 0; i < count; i++) { /* No diagonals, and no broadcasting. */
        const tn_subscripts *subscripts = &params->operands[i];
        operands[i] = (labelled){job->in[i], *subscripts};
        if (__builtin_popcountll(tn_labels_of(subscripts)) != subscripts->rank ||
            !tn_shape_equal(job->in[i]->shape,
                            shape_of(params, subscripts, (tn_dim[TN_MAX_RANK]){0})))
            return false;
    }
    labelled y = count == 2 ? multiply(p, params, operands[0], operands[1]) : operands[0];
    return y.x &&
           tn_assign(p, job->out[0],
                     tn_symbolic_view(p, arranged(p, y, &params->result), job->out[0]->shape));
}
