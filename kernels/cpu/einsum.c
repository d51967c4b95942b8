/* Einstein sums, as a batched matrix product for each operand after the first. This is the GPU's
 * kernel too, so it touches elements only through tn_walk_copy and tn_multiply. */
#include "kernels/common/walk.h"
#include "kernels/cpu/gemm.h"

/* An array by label. It does not vary along a label whose stride is 0. */
typedef struct term {
    const void *data;
    const tn_tensor *source; /* The input or the product that has the data, if one has. */
    int64_t strides[TN_MAX_LABELS];
    tn_axis_set labels;
} term;

typedef struct summer {
    tn_job *job;
    const tn_einsum_params *params;
    tn_dtype dtype;
} summer;

static term operand_term(const summer *s, int index)
{
    const tn_tensor *x = s->job->in[index];
    const tn_subscripts *subscripts = &s->params->operands[index];
    term t = {tn_gemm_input(s->job, index, s->dtype), x, .labels = tn_labels_of(subscripts)};
    int64_t strides[TN_MAX_RANK];
    tn_dense_strides(x->shape, strides);
    for (int i = 0; i < x->shape.rank; i++) /* A repeated label walks the diagonal. */
        t.strides[subscripts->labels[i]] += x->shape.dims[i] == 1 ? 0 : strides[i];
    return t;
}

/* Appends the labels in the set, and returns how many elements they span. */
static int64_t append(const summer *s, tn_subscripts *order, tn_axis_set set)
{
    int64_t count = 1;
    for (int label = 0; label < s->params->label_count; label++) {
        if (tn_has_axis(set, label)) {
            order->labels[order->rank++] = label;
            count *= s->params->sizes[label];
        }
    }
    return count;
}

/* Lays out a walk from the term to a dense array in that order; true if it is one already. */
static bool walk_in_order(const summer *s, const term *t, const tn_subscripts *order, tn_walk *walk)
{
    tn_dim dims[TN_MAX_LABELS];
    for (int i = 0; i < order->rank; i++)
        dims[i] = s->params->sizes[order->labels[i]];
    tn_walk_init(walk, (tn_shape){order->rank, dims});
    bool dense = true;
    for (int i = 0; i < order->rank; i++) {
        walk->axes[i].strides[1] = t->strides[order->labels[i]];
        dense &= dims[i] == 1 || walk->axes[i].strides[1] == walk->axes[i].strides[0];
    }
    return dense;
}

static void arrange(const summer *s, term *t, const tn_subscripts *order, int64_t count)
{
    tn_walk walk;
    if (walk_in_order(s, t, order, &walk))
        return;
    void *copy = tn_temporary(s->job, s->dtype, count);
    tn_walk_copy(s->job, &walk, tn_dtype_size(s->dtype), copy, t->data);
    *t = (term){copy};
}

/* Multiplies `a` by `b`, and sums over the labels that are not `kept`. */
static tn_status contract(const summer *s, term *a, term b, tn_axis_set kept)
{
    tn_axis_set shared = a->labels & b.labels & kept, summed = (a->labels | b.labels) & ~kept;
    tn_axis_set rows = a->labels & kept & ~shared, columns = b.labels & kept & ~shared;
    tn_subscripts left = {0}, right = {0}, result = {0};
    tn_dim count = append(s, &result, shared);
    left = right = result;
    tn_gemm g = {s->dtype, append(s, &result, rows), .batch = {1, &count}, .a_batch = {1, &count},
                 .b_batch = {1, &count}};
    g.columns = append(s, &result, columns);
    append(s, &left, rows);
    g.depth = append(s, &left, summed);
    append(s, &right, summed);
    append(s, &right, columns);

    arrange(s, a, &left, count * g.rows * g.depth);
    arrange(s, &b, &right, count * g.depth * g.columns);
    g.a = a->data;
    g.b = b.data;
    g.packed = s->job->in_count == 2 ? tn_keep_packed(s->job, b.source) : NULL;
    tn_tensor *product =
        tn_temporary_tensor(s->job, s->dtype, TN_SHAPE_OF(count, g.rows, g.columns));
    g.c = product->data;

    *a = (term){g.c, product, .labels = shared | rows | columns};
    for (int64_t i = result.rank - 1, stride = 1; i >= 0;
         stride *= s->params->sizes[result.labels[i--]])
        a->strides[result.labels[i]] = stride;
    return tn_multiply(s->job, &g);
}

static tn_status run_einsum(tn_job *job)
{
    const tn_einsum_params *p = job->params;
    summer s = {job, p, tn_gemm_dtype(job->in[0]->dtype)};
    tn_dim steps = tn_dim_product(p->sizes, p->label_count);
    if (!tn_dim_is_number(steps))
        return tn_fail(TN_INVALID, "the sum has too many terms");
    term total = operand_term(&s, 0);
    for (int k = 1; k < job->in_count; k++) {
        tn_axis_set kept = tn_labels_of(&p->result);
        for (int later = k + 1; later < job->in_count; later++)
            kept |= tn_labels_of(&p->operands[later]);
        TN_TRY(contract(&s, &total, operand_term(&s, k), kept));
    }
    if (total.labels != tn_labels_of(&p->result)) { /* A lone operand is summed against ones. */
        void *one = tn_temporary(job, s.dtype, 1);
        if (!tn_uses_host_memory(job))
            return tn_fail(TN_UNSUPPORTED, "the device does not sum a lone operand");
        tn_convert(s.dtype, one, TN_INT64, &(int64_t){1}, 1);
        TN_TRY(contract(&s, &total, (term){one}, tn_labels_of(&p->result)));
    }

    tn_walk walk;
    if (walk_in_order(&s, &total, &p->result, &walk) && job->in_count > 1)
        tn_result_view(job, 0, total.source);
    else
        tn_walk_copy(job, &walk, tn_dtype_size(s.dtype), tn_result_as(job, 0, s.dtype), total.data);
    return TN_OK;
}

const tn_kernel_spec tn_einsum_kernels[] = {
    {TN_EINSUM, run_einsum},
    {0},
};
