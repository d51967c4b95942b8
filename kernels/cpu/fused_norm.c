/* Layer norms of a sum: of a residual connection, or of a token's embeddings. */
#include "graph/params/quantised.h"
#include "kernels/cpu/elements.h"
#include "kernels/cpu/layer_norm.h"

/* Over the last axis. The offset follows the scale, if the norm centres and has one. */
static tn_rowwise_norm describe_norm(tn_job *job, tn_dtype dtype, int scale, bool centres)
{
    int64_t width = job->in[scale]->count;
    const void *offset = centres ? tn_input_as(job, scale + 1, dtype) : NULL;
    return (tn_rowwise_norm){dtype,
                             width,
                             width,
                             1,
                             ((const tn_layer_norm_params *)job->params)->epsilon,
                             centres,
                             .scales = tn_input_as(job, scale, dtype),
                             .shifts = offset ? offset : tn_zeroed_temporary(job, dtype, width)};
}

static tn_status run_skip_norm(tn_job *job)
{
    const tn_node *node = job->kernel->node;
    tn_dtype dtype = tn_norm_dtype(job, job->in[0]->dtype);
    tn_rowwise_norm s = describe_norm(job, dtype, TN_SKIP_SCALE, node->kind == TN_SKIP_LAYER_NORM);
    s.x = tn_input_as(job, 0, dtype);
    s.skip = tn_input_as(job, TN_SKIP, dtype);
    s.bias = tn_input_as(job, tn_skip_bias(node), dtype);
    s.skip_count = job->in[TN_SKIP]->count;
    s.sum = tn_result_wanted(job, TN_SKIP_SUM) ? tn_result_as(job, TN_SKIP_SUM, dtype) : NULL;
    s.means = tn_optional_result(job, TN_SKIP_MEAN);
    s.reciprocals = tn_optional_result(job, TN_SKIP_RECIPROCAL);
    return tn_normalise_rows(job, &s, tn_result_count(job, TN_SKIP_MEAN));
}

static void combine_with_operand(tn_job *job, tn_tensor *y, tn_kind kind, int index)
{
    const void *single = tn_input_as(job, index, y->dtype);
    if (single)
        tn_combine_reals(kind, y->dtype, y->data, y->data, single, 0, y->count);
}

/* Some elements of a table, or of the scale or the offset, as reals. */
static void read_reals(tn_job *job, int index, int64_t first, tn_tensor *y)
{
    const tn_tensor *x = job->in[index];
    tn_runtime *runtime = job->kernel->runtime;
    int kept = runtime->temporaries.count;
    void *stored = tn_temporary(job, x->dtype, y->count);
    tn_tensor_read(x, first, y->count, stored);
    tn_convert(y->dtype, y->data, x->dtype, stored, y->count);
    if (tn_embeds_codes(job->call)) {
        combine_with_operand(job, y, TN_SUB, index + TN_EMBED_TO_ZERO_POINT);
        combine_with_operand(job, y, TN_MUL, index + TN_EMBED_TO_SCALE);
    }
    tn_release_temporaries(runtime, kept);
}

static const void *vector_of(tn_job *job, int index, tn_dtype dtype)
{
    tn_tensor *y = tn_temporary_tensor(job, dtype, job->in[index]->shape);
    read_reals(job, index, 0, y);
    return y->data;
}

/* Without ids, each token takes the row of its place in the sequence. Only the rows that are taken
 * are converted, since a table may be most of a model. */
static tn_status add_embeddings(tn_job *job, int operand, tn_dtype dtype, void *sum)
{
    bool may_have_ids = operand != TN_POSITION_IDS || !tn_embeds_codes(job->call);
    const tn_tensor *table = job->in[tn_embedding_table(operand)],
                    *given = may_have_ids ? tn_job_input(job, operand) : NULL;
    if (!table)
        return TN_OK;
    const int64_t *ids = NULL;
    if (given)
        TN_TRY(tn_read_indices(job, operand, table->shape.dims[0], false, &ids));
    const tn_tensor *words = job->in[TN_WORD_IDS];
    int64_t width = table->shape.dims[1];
    tn_tensor *row = tn_temporary_tensor(job, dtype, TN_SHAPE_OF(width));
    for (int64_t token = 0; token < words->count; token++) {
        int64_t id = given ? ids[token % given->count] : token % words->shape.dims[1];
        read_reals(job, tn_embedding_table(operand), id * width, row);
        void *y = tn_real_at(dtype, sum, token * width);
        tn_combine_reals(TN_ADD, dtype, y, y, row->data, 1, width);
    }
    return TN_OK;
}

static void count_tokens(tn_job *job)
{
    int32_t *lengths = tn_zeroed_result(job, TN_EMBED_LENGTHS, TN_INT32);
    const int32_t *mask = tn_input_as(job, TN_EMBED_MASK, TN_INT32);
    for (int64_t i = 0; mask && i < job->in[TN_EMBED_MASK]->count; i++)
        lengths[i / job->in[TN_EMBED_MASK]->shape.dims[1]] += mask[i] == 1;
}

static tn_status run_embed_norm(tn_job *job)
{
    static const int ids[] = {TN_WORD_IDS, TN_POSITION_IDS, TN_SEGMENT_IDS};
    tn_dtype stored = job->in[TN_WORD_TABLE]->dtype;
    if (!tn_dtype_in(stored, tn_embeds_codes(job->call) ? TN_INTEGERS : TN_FLOATS))
        return tn_refuse_dtype(stored);
    tn_dtype dtype = tn_norm_dtype(job, tn_result_dtype(job, 0));
    tn_rowwise_norm s = describe_norm(job, dtype, TN_EMBED_SCALE, true);
    s.scales = vector_of(job, TN_EMBED_SCALE, dtype);
    s.shifts = vector_of(job, TN_EMBED_OFFSET, dtype);
    void *sum = tn_result_wanted(job, TN_EMBED_SUM)
                    ? tn_result_as(job, TN_EMBED_SUM, dtype)
                    : tn_temporary(job, dtype, tn_result_count(job, 0));
    s.x = memset(sum, 0, (size_t)tn_result_count(job, 0) * tn_dtype_size(dtype));
    for (int i = 0; i < TN_COUNT(ids); i++)
        TN_TRY(add_embeddings(job, ids[i], dtype, sum));
    count_tokens(job);
    return tn_normalise_rows(job, &s, job->in[TN_WORD_IDS]->count);
}

const tn_kernel_spec tn_fused_norm_kernels[] = {
    {TN_SKIP_LAYER_NORM, run_skip_norm},
    {TN_SKIP_LAYER_NORM, run_skip_norm, TN_REFERENCE},
    {TN_EMBED_LAYER_NORM, run_embed_norm},
    {TN_EMBED_LAYER_NORM, run_embed_norm, TN_REFERENCE},
    {0},
};
