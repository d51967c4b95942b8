/* Converts an ONNX model to another opset. */
#include <stdlib.h>

#include "graph/function.h"
#include "graph/schema.h"
#include "graph/sparse.h"
#include "passes/library/lowering/lowering.h"

enum { OLDEST_OPSET = 7 };

/* The IR version that came with each opset, up to the next entry. Before version 4 every weight
 * is an input. */
static int64_t ir_version_of_opset(int64_t opset)
{
    static const struct {
        int opset, version;
    } releases[] = {{28, 14}, {25, 13}, {24, 12}, {23, 11}, {21, 10},
                    {19, 9},  {15, 8},  {12, 7},  {11, 6},  {10, 5}};
    for (int i = 0; i < TN_COUNT(releases); i++)
        if (opset >= releases[i].opset)
            return releases[i].version;
    return 4;
}

/* The first opset whose IR version can hold it. */
static int64_t opset_for_value(const tn_value *value)
{
    static const int opsets[TN_DTYPE_COUNT] = {
        [TN_VARIANT] = 11,    [TN_FLOAT8E4M3FN] = 19,   [TN_FLOAT8E4M3FNUZ] = 19,
        [TN_FLOAT8E5M2] = 19, [TN_FLOAT8E5M2FNUZ] = 19, [TN_INT4] = 21,
        [TN_UINT4] = 21,      [TN_FLOAT4E2M1] = 23,     [TN_FLOAT8E8M0] = 24,
        [TN_INT2] = 25,       [TN_UINT2] = 25,          [TN_FLOAT6E2M3] = 28,
        [TN_FLOAT6E3M2] = 28};
    bool is_optional =
        value->is_optional || (value->desc.contents && value->desc.contents->optional);
    return is_optional ? 15 : tn_sparse_constant(value->node) ? 11 : opsets[tn_value_dtype(value)];
}

/* Functions came with opset 15, their defaults with 19, and overloads with 21. */
static int64_t opset_for_call(const tn_node *node)
{
    const tn_function *latest = tn_find_function(node->graph->model, node->domain, node->op_name);
    return !latest ? 15 : latest->earlier ? 21 : latest->signature.attrs.count ? 19 : 15;
}

static int64_t opset_for_graph(const tn_graph *graph)
{
    int64_t opset = 0;
    TN_EACH_NODE (node, graph) {
        opset = tn_max(opset, node->kind == TN_CALL ? opset_for_call(node) : 0);
        for (int i = 0; i < node->outputs.count; i++)
            opset = tn_max(opset, opset_for_value(node->outputs.at[i]));
        for (int i = 0; i < tn_node_body_count(node); i++)
            opset = tn_max(opset, opset_for_graph(tn_node_body(node, i)));
    }
    return opset;
}

/* A runtime refuses an IR version that is newer than it knows, so this is the oldest that will do.
 */
static int64_t oldest_ir_version(const tn_model *model)
{
    static const int opsets_with_ml[] = {0, 0, 11, 16, 20, 21};
    int64_t ml = tn_clamp(tn_model_opset(model, "ai.onnx.ml"), 0, TN_COUNT(opsets_with_ml) - 1);
    return ir_version_of_opset(tn_max(tn_max(tn_model_opset(model, ""), opsets_with_ml[ml]),
                                      opset_for_graph(model->graph)));
}

/* An op without a row may stay only if its schema does. */
static tn_status check_opaque(const tn_node *node, int64_t former)
{
    if (tn_find_function(node->graph->model, node->domain, node->op_name))
        return tn_fail(TN_UNSUPPORTED, "tenon cannot follow this call into its function");
    tn_model before = *node->graph->model;
    before.opsets.at = &(tn_opset){"", former};
    before.opsets.count = 1;
    const tn_schema *schema = *tn_plain_domain(node->domain) ? NULL : tn_schema_of(node);
    if (schema && (schema != tn_find_schema(&before, "", node->op_name) ||
                   schema->spec.since > tn_model_opset(node->graph->model, "")))
        return tn_fail(TN_UNSUPPORTED, "tenon does not know this op, which changed on the way");
    return TN_OK;
}

static tn_status check_node(const tn_legaliser *legaliser, const tn_node *node)
{
    if (!node->op)
        return check_opaque(node, *(const int64_t *)legaliser->context);
    return (legaliser->rw->ascends ? tn_check_from_earlier : tn_check_from_later)(node);
}

static tn_status take_step(tn_rewrite *rw, int64_t wanted)
{
    int64_t former = tn_opset_of(rw), opset = rw->ascends ? wanted : former - 1;
    TN_TRY(tn_model_import(rw->model, "", opset));
    rw->model->version = tn_max(rw->model->version, ir_version_of_opset(opset));
    return tn_legalise(
        &(tn_legaliser){rw, check_node, .revises = true, .is_last = opset == wanted, &former});
}

static tn_status read_opset(const tn_rewrite *rw, int64_t *opset)
{
    int64_t newest = rw->model->dialect->newest_opset;
    if (!newest)
        return tn_fail(TN_INVALID, "only an ONNX model has an opset");
    char *end = NULL;
    *opset = rw->pass->settings.count == 1 ? strtol(rw->pass->settings.at[0].name, &end, 10) : 0;
    if (!end || *end || *rw->pass->settings.at[0].value || *opset < OLDEST_OPSET || *opset > newest)
        return tn_fail(TN_INVALID, "it takes one number from %d to %" PRId64 ", as in opset=17",
                       OLDEST_OPSET, newest);
    return tn_check_domain(rw->model, "");
}

/* Down it goes opset by opset, so that an op is spelled in those that it came after, and these in
 * theirs. A model halfway is in no opset, so --stop-after does not stop it. */
static tn_status convert(tn_rewrite *rw, tn_graph *graph)
{
    int64_t wanted;
    if (graph->owner)
        return TN_OK;
    TN_TRY(read_opset(rw, &wanted));
    rw->has_named_opset = true;
    if (wanted == tn_opset_of(rw))
        return TN_OK;
    bool has_stop_after = rw->options.has_stop_after;
    rw->options.has_stop_after = false;
    rw->ascends = wanted > tn_opset_of(rw);
    while (tn_opset_of(rw) != wanted && !tn_is_stopped(rw))
        TN_TRY_AT(take_step(rw, wanted), "cannot reach %" PRId64, wanted);
    if (!rw->ascends)
        rw->model->version = tn_min(rw->model->version, oldest_ir_version(rw->model));
    rw->options.has_stop_after = has_stop_after;
    rw->ascends = false;
    rw->model->omits_unused_functions = true;
    return TN_OK;
}

static bool is_worth_evaluating(const tn_node *node)
{
    enum { MOST_ELEMENTS = 1 << 18 };
    tn_shape shape = tn_output_shape(node);
    bool is = node->understood && shape.rank >= 0 && tn_node_is_pure(node) &&
              !tn_is(node, TN_CONTROL) && !(node->op->spec->flags & TN_NEVER_FOLD) &&
              node->kind != TN_FILL && tn_dtype_in(tn_value_dtype(tn_output(node, 0)), TN_REALS) &&
              tn_dim_at_most(tn_shape_span(shape, 0, shape.rank), MOST_ELEMENTS);
    for (int i = 0; i < node->inputs.count; i++)
        is &= !tn_input(node, i) || tn_constant_input(node, i);
    return is;
}

/* As an initialiser, which may have any dtype and is never sparse here. */
static tn_match fold_node(tn_rewrite *rw, tn_node *node)
{
    const tn_tensor *sparse = tn_sparse_constant(node);
    if (tn_streq(node->domain, TN_STRUCTURE_DOMAIN))
        return TN_NO_MATCH;
    if (sparse && !tn_is_too_large_to_expand(sparse))
        return tn_replace(
            rw, node,
            tn_make_constant(rw, sparse->dtype, sparse->shape, tn_tensor_unaligned(sparse)));
    const tn_tensor **results =
        TN_ARRAY(rw->scratch, const tn_tensor *, tn_call_new(rw->scratch, node).out_count);
    results[0] = tn_output(node, 0)->desc.constant;
    if (node->outputs.count > 1 ||
        (!results[0] &&
         (!is_worth_evaluating(node) ||
          tn_evaluate_node(rw->inference, node, rw->model->arena, results) != TN_OK)))
        return TN_NO_MATCH;
    return tn_replace(rw, node, tn_share_constant(rw, results[0], results[0]->shape));
}

const tn_pass_spec tn_opset_pass = {
    "opset",
    "Converts an ONNX model to a newer or older opset",
    (const tn_rule[]){{"widen-dtypes", TN_ANY_KIND, tn_widen_dtypes,
                       "op(x) -> Cast(op(Cast(x))), if the opset's op takes only a wider dtype"},
                      {"axes-into-shape", TN_ANY_KIND, tn_move_axes_into_shape,
                       "A Squeeze, an Unsqueeze or a reduction with computed axes -> Reshapes with "
                       "computed sizes"},
                      {"revise", TN_ANY_KIND, tn_revise, "op(x) -> the opset's version of that op"},
                      {"fold", TN_ANY_KIND, fold_node, "op(x) -> its result, if that is constant"},
                      {0}},
    .run = convert,
    .options = (const tn_option_spec[]){{"<N>", "The opset, as in opset=17"}, {0}},
};
