/* Einsum as MatMuls, two operands at a time from the left. */
#include "passes/library/lowering/lowering.h"

/* A tensor with a label for each axis. */
typedef struct factor {
    tn_value *x;
    tn_subscripts subscripts;
} factor;

static void append(tn_subscripts *list, const tn_subscripts *from, tn_axis_set labels)
{
    for (int i = 0; i < from->rank; i++)
        if (tn_has_axis(labels, from->labels[i]))
            list->labels[list->rank++] = from->labels[i];
}

static int axis_of(const tn_subscripts *subscripts, int label)
{
    int axis = 0;
    while (subscripts->labels[axis] != label)
        axis++;
    return axis;
}

static tn_value *arranged(tn_rewrite *rw, const factor *f, const tn_subscripts *wanted)
{
    tn_dim order[TN_MAX_RANK];
    for (int i = 0; i < wanted->rank; i++)
        order[i] = axis_of(&f->subscripts, wanted->labels[i]);
    return tn_emit_transpose(rw, f->x, (tn_list){wanted->rank, order});
}

/* The two axes go last and are merged. Then every (size + 1)th element is on the diagonal. */
static void take_diagonal(tn_rewrite *rw, factor *f, int first, int second)
{
    int rank = f->subscripts.rank, *labels = f->subscripts.labels, label = labels[first];
    tn_dim order[TN_MAX_RANK];
    for (int i = 0, kept = 0; i < rank; i++) {
        if (i != first && i != second) {
            order[kept] = i;
            labels[kept++] = labels[i];
        }
    }
    order[rank - 2] = first;
    order[rank - 1] = second;
    labels[rank - 2] = label;
    f->subscripts.rank--;
    tn_value *x = tn_emit_transpose(rw, f->x, (tn_list){rank, order}),
             *size = tn_emit_size(rw, x, rank - 1),
             *shape = tn_emit_concat(rw, 0,
                                     TN_INPUTS(tn_emit_sizes(rw, x, tn_span(rw, 0, rank - 2)),
                                               tn_emit_count(rw, x, rank - 2, rank)));
    f->x = tn_emit_gather(
        rw, tn_emit_reshape(rw, x, shape), rank - 2,
        tn_emit_binary(rw, TN_MUL, tn_emit_iota(rw, size), tn_emit_with(rw, TN_ADD, size, 1)));
}

/* Leaves each label once, and only those that are `needed`. */
static factor simplified(tn_rewrite *rw, factor f, tn_axis_set needed)
{
    for (int axis = 0; axis < f.subscripts.rank; axis++) {
        int first = axis_of(&f.subscripts, f.subscripts.labels[axis]);
        if (first < axis) {
            take_diagonal(rw, &f, first, axis);
            axis = 0;
        }
    }
    tn_axis_set summed = 0;
    for (int axis = 0; axis < f.subscripts.rank; axis++)
        summed |= (tn_axis_set)!tn_has_axis(needed, f.subscripts.labels[axis]) << axis;
    factor sum = {tn_emit_reduce(rw, TN_REDUCE_SUM, f.x, summed, false)};
    append(&sum.subscripts, &f.subscripts, needed);
    return sum;
}

/* A MatMul broadcasts only its batch. This stretches the axes of `f` that it sums over. */
static tn_value *stretched(tn_rewrite *rw, const factor *f, const factor *other, tn_axis_set summed)
{
    tn_value *sizes[TN_MAX_RANK];
    bool may_differ = false;
    for (int axis = 0; f->x && other->x && axis < f->subscripts.rank; axis++) {
        int label = f->subscripts.labels[axis];
        sizes[axis] = tn_emit_list(rw, TN_LIST_OF(1));
        if (!tn_has_axis(summed, label))
            continue;
        int place = axis_of(&other->subscripts, label);
        tn_dim own = f->x->desc.shape.dims[axis];
        sizes[axis] = tn_emit_size(rw, other->x, place);
        may_differ |=
            !tn_dim_equal(own, other->x->desc.shape.dims[place]) && !tn_dim_differs(own, 1);
    }
    return may_differ ? tn_emit_expand(rw, f->x, tn_emit_concat(rw, 0, sizes, f->subscripts.rank))
                      : f->x;
}

/* As [batch..., rows, columns], where `rows` axes go into the first of the two. */
static tn_value *as_matrices(tn_rewrite *rw, tn_value *x, int batch, int rows)
{
    tn_value *shape = tn_emit_concat(rw, 0,
                                     TN_INPUTS(tn_emit_sizes(rw, x, tn_span(rw, 0, batch)),
                                               tn_emit_count(rw, x, batch, batch + rows),
                                               tn_emit_count(rw, x, batch + rows, tn_rank_of(x))));
    return tn_emit_reshape(rw, x, shape);
}

/* [batch, left, summed] @ [batch, summed, right] */
static factor contracted(tn_rewrite *rw, factor a, factor b, tn_axis_set needed)
{
    tn_axis_set shared = tn_labels_of(&a.subscripts) & tn_labels_of(&b.subscripts),
                summed = shared & ~needed;
    a.x = stretched(rw, &a, &b, summed);
    b.x = stretched(rw, &b, &a, summed);
    factor y = {0};
    append(&y.subscripts, &a.subscripts, shared & needed);
    int batch = y.subscripts.rank, depth = __builtin_popcountll(summed);
    tn_subscripts second = y.subscripts;
    append(&y.subscripts, &a.subscripts, ~shared);
    tn_subscripts first = y.subscripts;
    int left = first.rank - batch;
    append(&first, &a.subscripts, summed);
    append(&second, &a.subscripts, summed);
    append(&second, &b.subscripts, ~shared);
    append(&y.subscripts, &b.subscripts, ~shared);

    tn_value *u = arranged(rw, &a, &first), *v = arranged(rw, &b, &second),
             *rows = as_matrices(rw, u, batch, left), *columns = as_matrices(rw, v, batch, depth),
             *product = depth ? tn_emit_matmul(rw, rows, columns)
                              : tn_emit_binary(rw, TN_MUL, rows, columns);
    tn_value *shape =
        tn_emit_concat(rw, 0,
                       TN_INPUTS(tn_emit_sizes(rw, product, tn_span(rw, 0, batch)),
                                 tn_emit_sizes(rw, u, tn_span(rw, batch, batch + left)),
                                 tn_emit_sizes(rw, v, tn_span(rw, batch + depth, second.rank))));
    y.x = tn_emit_reshape(rw, product, shape);
    return y;
}

tn_match tn_lower_einsum(tn_rewrite *rw, tn_node *node)
{
    const tn_einsum_params *p = node->params;
    if (!p)
        return tn_decline_unresolved(rw);
    factor y = {0};
    for (int i = 0; i < node->inputs.count; i++) {
        tn_axis_set later = tn_labels_of(&p->result);
        for (int k = i + 1; k < node->inputs.count; k++)
            later |= tn_labels_of(&p->operands[k]);
        factor next = simplified(rw, (factor){tn_input(node, i), p->operands[i]},
                                 later | tn_labels_of(&y.subscripts));
        y = i ? contracted(rw, y, next, later) : next;
    }
    return tn_replace(rw, node, arranged(rw, &y, &p->result));
}
