/* Which definition serves which kind. */
#include "graph/params/rnn.h"
#include "infer/kinds.h"
#include "verify/proof/prover.h"

/* An unknown function, but an initial state of zeros is the same as none. */
static bool define_recurrent(const tn_symbolic_job *job)
{
    for (int i = TN_RNN_HIDDEN; i <= TN_RNN_CELL; i++) {
        tn_symbolic *state = tn_symbolic_input(job, i);
        const tn_formula **formulas = state ? tn_formulas_of(job->prover, state) : NULL;
        bool is_zero = state != NULL;
        for (int64_t k = 0; is_zero && k < tn_count_of(state->stored); k++)
            is_zero = tn_is_zero(formulas[k]);
        if (is_zero)
            job->in[i] = NULL;
    }
    return false;
}

/* An unknown function. One that counts up from 0 or more is always defined, and its own maximum
 * with 0. */
static bool define_range(const tn_symbolic_job *job)
{
    tn_prover *p = job->prover;
    const tn_tensor *start = job->in[0]->constant, *step = job->in[2]->constant;
    if (!start || !step || !tn_dtype_in(start->dtype, TN_INTEGERS) ||
        tn_tensor_integer(start, 0) < 0 || tn_tensor_integer(step, 0) <= 0)
        return false;
    const tn_formula *operands[3];
    for (int i = 0; i < TN_COUNT(operands); i++)
        operands[i] = tn_whole_formula(p, job->in[i]);
    tn_symbolic *unknown = tn_symbolic_new(p, job->out[0]->dtype, job->out[0]->shape);
    tn_store_atom(p, unknown,
                  tn_tensor_atom(p, tn_key_of(p, TN_RANGE), unknown->shape, operands,
                                 TN_COUNT(operands), true));
    return tn_assign(p, job->out[0],
                     tn_symbolic_binary(p, TN_MAXIMUM, unknown,
                                        tn_symbolic_scalar(p, unknown->dtype, &tn_zero)));
}

/* By kind or family. A kind that only moves elements needs no row. */
static tn_definition *const definitions[TN_KIND_COUNT] = {
    [TN_IDENTITY] = tn_define_identity,
    [TN_DROPOUT] = tn_define_dropout,
    [TN_UNARY] = tn_define_unary,
    [TN_BINARY] = tn_define_binary,
    [TN_BITCAST] = tn_define_bitcast,
    [TN_CAST] = tn_define_cast,
    [TN_CLIP] = tn_define_clip,
    [TN_SELECT] = tn_define_select,
    [TN_BIAS_ADD] = tn_define_bias_add,
    [TN_BIASED_ACTIVATION] = tn_define_fused_activation,
    [TN_GATED_ACTIVATION] = tn_define_fused_activation,
    [TN_QUANTISE] = tn_define_quantise,
    [TN_DEQUANTISE] = tn_define_quantise,
    [TN_QUANTISED_OP] = tn_define_quantised_op,
    [TN_QUANTISED_PRODUCT] = tn_define_quantised_product,
    [TN_VIEW] = tn_define_view,
    [TN_CONCAT] = tn_define_concat,
    [TN_EXPAND] = tn_define_expand,
    [TN_FILL] = tn_define_fill,
    [TN_FILL_LIKE] = tn_define_fill,
    [TN_RANGE] = define_range,
    [TN_GATHER] = tn_define_gather,
    [TN_PAD] = tn_define_pad,
    [TN_BAND_PART] = tn_define_fixed_movement,
    [TN_ROLL] = tn_define_fixed_movement,
    [TN_RESIZE] = tn_define_resize,
    [TN_SCATTER_ELEMENTS] = tn_define_scatter,
    [TN_SCATTER_ND] = tn_define_scatter,
    [TN_SLICE] = tn_define_slice,
    [TN_SPACE_TO_BATCH] = tn_define_movement,
    [TN_SPLIT] = tn_define_split,
    [TN_TRANSPOSE] = tn_define_transpose,
    [TN_GRID_SAMPLE] = tn_define_grid_sample,
    [TN_ROI_ALIGN] = tn_define_roi_align,
    [TN_TOP_K] = tn_define_top_k,
    [TN_REDUCE] = tn_define_reduce,
    [TN_POOL] = tn_define_pool,
    [TN_CONV] = tn_define_conv,
    [TN_CONV_TRANSPOSE] = tn_define_conv,
    [TN_EINSUM] = tn_define_einsum,
    [TN_MATMUL] = tn_define_matmul,
    [TN_BATCH_NORM] = tn_define_batch_norm,
    [TN_GROUP_NORM] = tn_define_group_norm,
    [TN_LAYER_NORM] = tn_define_layer_norm,
    [TN_SKIP_LAYER_NORM] = tn_define_skip_norm,
    [TN_RECURRENT] = define_recurrent,
    [TN_SOFTMAX] = tn_define_softmax,
    [TN_ATTENTION] = tn_define_attention,
    [TN_MULTI_HEAD_ATTENTION] = tn_define_multi_head_attention,
    [TN_ROTARY_EMBEDDING] = tn_define_rotary,
};

bool tn_has_known_elements(const tn_desc *desc)
{
    bool is = desc->constant || desc->elements;
    for (int64_t i = 0; desc->elements && i < tn_count_of(desc->shape); i++)
        is &= desc->elements[i] != TN_UNKNOWN;
    return is;
}

/* Inference says what holds if the node runs. Whether it does must not depend on an axis or a
 * size that only a run knows. */
static bool has_known_parameters(const tn_symbolic_job *job)
{
    const tn_node *node = job->node;
    int data = node->kind == TN_CAST ? 0 : tn_kind_row_of(node->kind).data;
    for (int i = data; data && !job->call && i < node->inputs.count; i++)
        if (tn_input(node, i) && !tn_has_known_elements(&tn_input(node, i)->desc) &&
            !(node->kind == TN_SPLIT && tn_is_moved(node, i)))
            return false;
    return job->call || node->understood;
}

void tn_define(const tn_symbolic_job *job)
{
    const tn_node *node = job->node;
    tn_definition *definition =
        definitions[node->kind] ? definitions[node->kind] : definitions[tn_kind_family(node->kind)];
    if (!definition && tn_has_trait(node, TN_TRAIT_MOVES))
        definition = tn_define_movement;
    tn_dtype dtype = job->out[0]->dtype;
    if (!tn_dtype_in(dtype, TN_FLOATS | TN_COMPLEX) && tn_symbolic_input(job, 0) &&
        tn_is(node, TN_BINARY))
        dtype = job->in[0]->dtype;
    job->prover->algebra.precision = tn_precision_of(dtype);
    if (!definition || !has_known_parameters(job) || !definition(job))
        tn_define_uninterpreted(job);
}
