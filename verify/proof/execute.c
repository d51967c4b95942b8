/* Walks a graph, and gives each node to the definition of its kind. */
#include "infer/kinds.h"
#include "verify/proof/prover.h"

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
    [TN_VIEW] = tn_define_view,
    [TN_CONCAT] = tn_define_concat,
    [TN_EXPAND] = tn_define_expand,
    [TN_FILL] = tn_define_fill,
    [TN_FILL_LIKE] = tn_define_fill,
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
    [TN_SOFTMAX] = tn_define_softmax,
};

static bool refuse(tn_prover *p, const tn_node *node, const char *why)
{
    p->obstacle = tn_format(p->algebra.arena, "%s %s", node->op_name, why);
    return false;
}

static bool is_known(const tn_desc *desc)
{
    bool is = desc->constant || desc->elements;
    for (int64_t i = 0; desc->elements && i < tn_count_of(desc->shape); i++)
        is &= desc->elements[i] != TN_UNKNOWN;
    return is;
}

/* Inference says what holds if the node runs. Whether it does must not depend on an axis or a
 * size that only a run knows. */
static bool has_known_parameters(const tn_step *step)
{
    const tn_node *node = step->node;
    int data = node->kind == TN_CAST ? 0 : tn_kind_row_of(node->kind).data;
    for (int i = data; data && !step->call && i < node->inputs.count; i++)
        if (tn_input(node, i) && !is_known(&tn_input(node, i)->desc))
            return false;
    return step->call || node->understood;
}

static void define(const tn_step *step)
{
    const tn_node *node = step->node;
    tn_definition *definition =
        definitions[node->kind] ? definitions[node->kind] : definitions[tn_kind_family(node->kind)];
    if (!definition && tn_has_trait(node, TN_TRAIT_MOVES))
        definition = tn_define_movement;
    tn_dtype dtype = step->out[0]->dtype;
    if (!tn_dtype_in(dtype, TN_FLOATS | TN_COMPLEX) && tn_step_input(step, 0) &&
        tn_is(node, TN_BINARY))
        dtype = step->in[0]->dtype;
    step->prover->algebra.precision = tn_precision_of(dtype);
    if (!definition || !has_known_parameters(step) || !definition(step))
        tn_define_uninterpreted(step);
}

static void define_input(const tn_step *step)
{
    tn_prover *p = step->prover;
    const char *name = step->node->outputs.at[0]->name;
    void **first = tn_map_slot(p->algebra.arena, &p->inputs, name);
    tn_key key = tn_key_of(p, TN_INPUT);
    *first = *first ? *first : (void *)step->node;
    TN_PUSH(p->algebra.arena, key, (intptr_t)*first);
    TN_PUSH(p->algebra.arena, key, step->out[0]->dtype);
    tn_store_atom(p, step->out[0], tn_tensor_atom(p, key, step->out[0]->shape, NULL, 0, true));
}

/* Gives the results what inference knows of them. Returns whether that is all. */
static bool describe_results(const tn_step *step)
{
    tn_prover *p = step->prover;
    bool is_all = true;
    for (int i = 0; i < step->node->outputs.count; i++) {
        const tn_desc *desc = &step->node->outputs.at[i]->desc;
        tn_symbolic *y = step->out[i] = tn_symbolic_new(p, desc->dtype, desc->shape);
        y->constant = desc->constant;
        is_all &= is_known(desc);
        for (int axis = 0; p->sizes && axis < y->shape.rank; axis++)
            ((tn_dim *)y->shape.dims)[axis] = tn_dim_at_sizes(p->sizes, y->shape.dims[axis]);
        const tn_formula **sizes = !y->constant && is_known(desc) ? tn_store(p, y, y->shape) : NULL;
        for (int64_t k = 0; sizes && k < tn_count_of(y->shape); k++)
            sizes[k] = tn_as_value_of(&p->algebra, y->dtype, tn_size_formula(p, desc->elements[k]));
    }
    return is_all;
}

static bool asks_only_for_shapes(const tn_node *node)
{
    return node->kind == TN_SHAPE || node->kind == TN_SHAPE_N;
}

/* A call on the operands as they are here; NULL if the node does not take them. */
static tn_call *resolve(const tn_step *step)
{
    tn_arena *arena = step->prover->algebra.arena;
    tn_call call = tn_call_new(arena, (tn_node *)step->node);
    for (int i = 0; i < call.in_count; i++) {
        const tn_symbolic *x = step->in[i];
        if (!x)
            continue;
        if (!tn_shape_is_concrete(x->shape) ||
            tn_count_elements(x->dtype, x->shape, &(int64_t){0}) != TN_OK)
            return NULL;
        tn_desc desc = {x->dtype, .shape = x->shape,
                        .constant = asks_only_for_shapes(step->node)
                                        ? tn_tensor_header(arena, x->dtype, x->shape)
                                        : x->constant};
        call.in[i] = TN_DUP(arena, tn_desc, &desc, 1);
    }
    return tn_resolve_call(&call) == TN_OK && call.complete ? TN_DUP(arena, tn_call, &call, 1)
                                                            : NULL;
}

static bool has_constant_operands(const tn_step *step)
{
    bool has = true;
    for (int i = 0; i < step->node->inputs.count; i++)
        has &= !step->in[i] || step->in[i]->constant;
    return has || (step->call && asks_only_for_shapes(step->node));
}

static bool reads_only_constants(const tn_node *node)
{
    bool does = true;
    for (int i = 0; i < node->inputs.count; i++)
        does &= !tn_input(node, i) || tn_input(node, i)->desc.constant;
    return does;
}

/* By the node's kernel. */
static bool fold(const tn_step *step)
{
    enum { FOLDED_PER_STEP = 64 };
    tn_prover *p = step->prover;
    tn_call *call = step->call ? step->call : resolve(step);
    if (!call || tn_cost_of(call) > (double)p->algebra.steps_left * FOLDED_PER_STEP)
        return false;
    tn_spend(&p->algebra, (int64_t)tn_cost_of(call) / FOLDED_PER_STEP);
    const tn_tensor **results = TN_ARRAY(p->algebra.arena, const tn_tensor *, call->out_count);
    if (p->evaluator.evaluate(p->evaluator.context, call, p->algebra.arena, results) != TN_OK)
        return false;
    for (int i = 0; i < step->node->outputs.count; i++)
        if (!results[i])
            return false;
    for (int i = 0; i < step->node->outputs.count; i++)
        *step->out[i] = (tn_symbolic){results[i]->dtype, results[i]->shape, results[i]};
    return true;
}

/* A kernel's result hides how much it was rounded, so floats are also worked out as balls. */
static bool is_worth_following(const tn_step *step)
{
    enum { MOST_FOLLOWED = 1 << 14 };
    const tn_symbolic *y = step->out[0];
    bool has_formulas = tn_is(step->node, TN_UNARY) || tn_is(step->node, TN_BINARY) ||
                        step->node->kind == TN_BIAS_ADD;
    for (int i = 0; i < step->node->inputs.count; i++)
        has_formulas |= step->in[i] && step->in[i]->formulas &&
                        (tn_is(step->node, TN_VIEW) || step->node->kind == TN_IDENTITY);
    return has_formulas && tn_dtype_in(y->dtype, TN_FLOATS) && y->constant->count <= MOST_FOLLOWED;
}

static void follow_rounding(const tn_step *step)
{
    tn_symbolic *y = step->out[0];
    const tn_tensor *folded = y->constant;
    define(step);
    y->constant = folded;
    for (int64_t i = 0; y->formulas && i < tn_count_of(y->stored); i++)
        y->formulas = tn_is_number(y->formulas[i]) ? y->formulas : NULL;
}

/* Whether a function of sizes has cases, and inference does not say which. */
static bool may_branch(const tn_node *node)
{
    static const tn_kind smooth[] = {TN_SHAPE,      TN_SHAPE_N,     TN_IDENTITY,  TN_CAST, TN_FILL,
                                     TN_FILL_LIKE,  TN_RANGE,       TN_ADD,       TN_SUB,  TN_MUL,
                                     TN_DIV,        TN_NEG,         TN_POW,       TN_SQRT, TN_RSQRT,
                                     TN_RECIPROCAL, TN_REDUCE_PROD, TN_REDUCE_SUM};
    const tn_desc *result = &node->outputs.at[0]->desc;
    bool truncates =
        (node->kind == TN_DIV || node->kind == TN_CAST) && !tn_dtype_in(result->dtype, TN_FLOATS);
    for (int i = 0; i < TN_COUNT(smooth); i++)
        if (node->kind == smooth[i] && !truncates)
            return false;
    return !tn_has_trait(node, TN_TRAIT_MOVES) && !is_known(result);
}

static bool resolve_at_sizes(tn_step *step)
{
    tn_prover *p = step->prover;
    if (!(step->call = resolve(step)))
        return refuse(p, step->node, "does not take its operands at the sizes tried");
    step->params = step->call->params;
    for (int i = 0; i < step->node->outputs.count; i++)
        step->out[i] = tn_symbolic_new(p, step->call->out[i].dtype, step->call->out[i].shape);
    return true;
}

static bool has_types(const tn_step *step)
{
    bool has = true;
    for (int i = 0; i < step->node->outputs.count; i++) {
        const tn_symbolic *y = step->out[i];
        has &= y->dtype && !tn_dtype_in(y->dtype, TN_HANDLES) && y->shape.rank >= 0 &&
               !(y->constant && tn_tensor_root(y->constant)->is_absent) &&
               (!step->prover->sizes ||
                (tn_shape_is_concrete(y->shape) &&
                 tn_count_elements(y->dtype, y->shape, &(int64_t){0}) == TN_OK));
    }
    return has;
}

static bool execute(tn_step *step)
{
    tn_prover *p = step->prover;
    const tn_node *node = step->node;
    bool is_source = node->kind == TN_INPUT || node->kind == TN_CONST;
    if (!is_source && (!tn_node_is_pure(node) || tn_is(node, TN_CONTROL) ||
                       node->outputs.count == 0 || tn_node_body_count(node) > 0))
        return refuse(p, node, "is unknown, has effects or is control flow");
    bool is_settled = false;
    if (is_source || !p->sizes)
        is_settled = describe_results(step);
    else if (!resolve_at_sizes(step))
        return false;
    bool is_constant = !is_source && has_constant_operands(step);
    if (p->grain == TN_BY_TENSOR && !is_source && reads_only_constants(node)) {
        p->hides_constants = true;
        is_constant = is_settled = false;
        for (int i = 0; i < node->outputs.count; i++)
            step->out[i]->constant = NULL;
    }
    is_constant = is_constant && (is_settled || fold(step));
    if (!has_types(step) || (node->kind == TN_CONST && !is_settled))
        return refuse(p, node, "gives no tensor of a known type and size");
    if (!step->is_read && !is_constant && !is_settled)
        for (int i = 0; i < node->outputs.count; i++)
            tn_assign(p, step->out[i], tn_symbolic_scalar(p, TN_UNTYPED, tn_unknown(&p->algebra)));
    else if (node->kind == TN_INPUT)
        define_input(step);
    else if (is_constant && step->out[0]->constant && is_worth_following(step))
        follow_rounding(step);
    else if (!is_constant && !is_settled)
        define(step);

    bool follows_sizes = asks_only_for_shapes(node);
    for (int i = 0; i < node->inputs.count; i++)
        follows_sizes |= step->in[i] && step->in[i]->follows_sizes;
    follows_sizes &= p->sizes && is_constant && !node->outputs.at[0]->desc.constant;
    for (int i = 0; i < node->outputs.count; i++)
        step->out[i]->follows_sizes = follows_sizes;
    return !follows_sizes || !may_branch(node) || refuse(p, node, "tells sizes apart");
}

/* By node id. What is only measured needs no formulas. */
static const bool *mark_read(tn_arena *arena, const tn_graph *graph)
{
    bool *measures = TN_ARRAY(arena, bool, graph->node_ids);
    TN_EACH_NODE (node, graph)
        measures[node->id] = asks_only_for_shapes(node);
    return tn_mark_needed_up_to(arena, graph, &graph->result, 1, measures);
}

tn_symbolic **tn_execute_symbolically(tn_prover *p, const tn_graph *graph)
{
    tn_arena *arena = p->algebra.arena;
    tn_nodes nodes = {0};
    if (tn_sort_nodes(arena, graph, &nodes) != TN_OK)
        return NULL;
    const bool *is_needed = tn_mark_needed(arena, graph, &graph->result, 1),
               *is_read = mark_read(arena, graph);
    tn_symbolic **values = TN_ARRAY(arena, tn_symbolic *, graph->value_ids);
    TN_PUSH(arena, nodes, graph->result);
    tn_step *step = NULL;
    for (int n = 0; n < nodes.count; n++) {
        const tn_node *node = nodes.at[n];
        if (node != graph->result && !is_needed[node->id])
            continue;
        step = TN_NEW(arena, tn_step);
        *step = (tn_step){p,
                          node,
                          node->params,
                          NULL,
                          TN_ARRAY(arena, tn_symbolic *, node->inputs.count),
                          TN_ARRAY(arena, tn_symbolic *, node->outputs.count),
                          node == graph->result || is_read[node->id]};
        for (int i = 0; i < node->inputs.count; i++)
            step->in[i] = tn_input(node, i) ? values[tn_input(node, i)->id] : NULL;
        if (node != graph->result && (!execute(step) || p->algebra.steps_left < 0))
            return NULL;
        for (int i = 0; i < node->outputs.count; i++)
            values[node->outputs.at[i]->id] = step->out[i];
    }
    return step->in;
}
