/* Follows the batch through the graph. A batch of 1 fits into a Reshape's result in several places,
 * as in [8,1,16] -> [8,4,4]; the right one is that which the later nodes accept. */
#include "graph/control.h"
#include "infer/shape_rules.h"
#include "passes/batch/batch.h"

static tn_batch_place *place_of(const tn_batch_trace *t, const tn_value *value)
{
    return value && t->places[value->id].is_batched ? &t->places[value->id] : NULL;
}

const tn_value *tn_batched_operand(const tn_batch_trace *t, const tn_node *node)
{
    int count = node->kind == TN_CAST ? 1 : node->inputs.count + node->captures.count;
    for (int i = 0; i < count; i++)
        if (place_of(t, tn_edge(node, i)->value))
            return tn_edge(node, i)->value;
    return NULL;
}

static tn_dim put_prime(void *unused, tn_dim part)
{
    return tn_expr_of(part) && tn_expr_of(part)->form == TN_FORM_SYMBOL ? 101 : part;
}

/* 0 unless the division is exact. A dim's own quotient does not cancel a symbol, which may be 0. */
static tn_dim exact_quotient(tn_dim dim, tn_dim divisor)
{
    if (tn_dim_equal(dim, divisor))
        return 1;
    tn_dim some = tn_dim_substitute(divisor, put_prime, NULL);
    if (some == 0)
        return 0;
    tn_dim quotient =
        tn_dim_div(some == divisor ? dim : tn_dim_substitute(dim, put_prime, NULL), some);
    return tn_dim_equal(tn_dim_mul(quotient, divisor), dim) ? quotient : 0;
}

static void put_batch(const tn_batch_trace *t, const tn_value *value, int axis, tn_dim outer,
                      int chooser)
{
    tn_shape shape = tn_shape_copy(t->rw->model->arena, value->desc.shape);
    ((tn_dim *)shape.dims)[axis] =
        tn_dim_mul(tn_dim_div(shape.dims[axis], t->batch.size), t->batch.symbol);
    t->places[value->id] = (tn_batch_place){true, axis, outer, shape, chooser};
}

/* Operands without a batch */

static bool broadcasts(const tn_node *node)
{
    return tn_has_trait(node, TN_TRAIT_ELEMENTWISE) || node->kind == TN_MATMUL ||
           node->kind == TN_ATTENTION;
}

int tn_axis_to_repeat(const tn_batch_trace *t, const tn_node *node, int index)
{
    enum { FIRST_STATE = 5, MASK = 3, BIAS = 2 };
    const tn_value *operand = tn_input(node, index);
    const tn_batch_place *like = place_of(t, tn_batched_operand(t, node));
    if (!operand || place_of(t, operand) || node->kind == TN_CAST)
        return -1;
    int rank = operand->desc.shape.rank, axis = like->axis + rank - like->shape.rank;
    bool is_aligned = node->kind == TN_MATMUL ? index == BIAS || like->axis < like->shape.rank - 2
                      : node->kind == TN_ATTENTION ? index == MASK
                                                   : broadcasts(node);
    if (is_aligned)
        return axis >= 0 && operand->desc.shape.dims[axis] != 1 ? axis : -1;
    bool is_parallel = node->kind == TN_CONCAT || node->kind == TN_GATHER_ELEMENTS ||
                       node->kind == TN_SCATTER_ELEMENTS ||
                       (tn_is(node, TN_RECURRENT) && index >= FIRST_STATE);
    return is_parallel && rank == like->shape.rank ? axis : -1;
}

static bool repeats_along(const tn_tensor *constant, int axis, int64_t times)
{
    int64_t block = tn_shape_span(constant->shape, axis, constant->shape.rank), run = block / times;
    for (int64_t i = 0; i < constant->count && times > 1; i++) {
        int64_t first = i - i % block + i % run;
        tn_string own = tn_element_bytes(constant, i), model = tn_element_bytes(constant, first);
        if (own.size != model.size || memcmp(own.data, model.data, own.size) != 0)
            return false;
    }
    return true;
}

static tn_status check_repeatable(const tn_batch_trace *t, const tn_value *operand, int axis,
                                  const tn_value *like)
{
    const tn_batch_place *place = place_of(t, like);
    const tn_tensor *constant = operand->desc.constant;
    if (place->outer != 1 ||
        !tn_dim_equal(operand->desc.shape.dims[axis], like->desc.shape.dims[place->axis]) ||
        (constant && !repeats_along(constant, axis, t->batch.size)))
        return tn_fail(TN_INVALID, "'%s' is not the same for each entry", tn_value_stem(operand));
    return TN_OK;
}

/* Nodes that carry the batch along */

static bool works_along(const tn_node *node, int axis)
{
    if (node->kind == TN_QUANTISE || node->kind == TN_DEQUANTISE || node->kind == TN_ONE_HOT ||
        tn_is(node, TN_VIEW) || tn_param(node, "stacks").integer)
        return false;
    if (node->kind == TN_CONV || node->kind == TN_CONV_TRANSPOSE || tn_is(node, TN_POOL))
        return axis > 0;
    if (node->kind == TN_BAND_PART)
        return axis >= tn_input(node, 0)->desc.shape.rank - 2;
    tn_datum one = tn_param(node, "axis"), several = tn_param(node, "axes");
    for (int i = 0; several.type == TN_LIST && i < several.list.rank; i++)
        if (several.list.dims[i] == axis)
            return true;
    bool goes_on = tn_is(node, TN_LAYER_NORM) || tn_param(node, "flattens").integer;
    return one.type == TN_INTEGER && (goes_on ? axis >= one.integer : axis == one.integer);
}

static tn_status describe_operands(const tn_batch_trace *t, tn_call *call, const tn_value *like)
{
    const tn_batch_place *first = place_of(t, like);
    for (int i = 0; i < call->node->inputs.count; i++) {
        const tn_value *operand = tn_input(call->node, i);
        const tn_batch_place *place = place_of(t, operand);
        int axis = place ? place->axis : tn_axis_to_repeat(t, call->node, i);
        if (axis < 0)
            continue;
        if (place && (!tn_dim_equal(place->outer, first->outer) ||
                      !tn_dim_equal(place->shape.dims[axis], first->shape.dims[first->axis])))
            return tn_fail(TN_INVALID, "it combines different entries");
        TN_TRY(place ? TN_OK : check_repeatable(t, operand, axis, like));
        tn_desc desc = {operand->desc.dtype,
                        .shape = tn_shape_copy(call->arena, operand->desc.shape)};
        ((tn_dim *)desc.shape.dims)[axis] = first->shape.dims[first->axis];
        call->in[i] = TN_DUP(call->arena, tn_desc, &desc, 1);
    }
    return TN_OK;
}

/* The axis with that size, if no other has the batch; else -1. */
static int sole_axis(const tn_batch_trace *t, tn_shape shape, tn_dim size)
{
    int found = -1, count = 0;
    for (int i = 0; i < shape.rank; i++) {
        count += tn_dim_mentions(shape.dims[i], t->batch.symbol);
        found = tn_dim_equal(shape.dims[i], size) ? i : found;
    }
    return count == 1 ? found : -1;
}

/* The node's shape function says where the batch goes. */
static tn_status carry(const tn_batch_trace *t, tn_node *node, const tn_value *like)
{
    const tn_batch_place *from = place_of(t, like), *data = place_of(t, tn_input(node, 0));
    if ((data || node->kind == TN_CONCAT) && works_along(node, (data ? data : from)->axis))
        return tn_fail(TN_INVALID, "it works across the entries");
    tn_call call = tn_describe_call(t->rw->scratch, node);
    call.inference = t->rw->inference;
    TN_TRY(describe_operands(t, &call, like));
    call.inference->is_proposal = true;
    tn_status status = tn_resolve_call(&call);
    call.inference->is_proposal = false;
    TN_TRY(status);
    for (int i = 0; i < node->outputs.count; i++) {
        const tn_value *result = node->outputs.at[i];
        int axis = sole_axis(t, call.out[i].shape, from->shape.dims[from->axis]);
        if (axis >= 0 && result->desc.shape.rank == call.out[i].shape.rank)
            put_batch(t, result, axis, from->outer, from->chooser);
        else if (i == 0 && result->uses)
            return tn_fail(TN_INVALID, "its result does not have one part for each entry");
    }
    return TN_OK;
}

/* Nodes that have the size baked in */

int tn_sizes_operand(const tn_node *node)
{
    enum { ONNX_SIZES = 3 };
    bool is_onnx = node->graph->model->dialect->format == TN_ONNX;
    const tn_value *sizes = node->kind == TN_RESIZE && is_onnx ? tn_input(node, ONNX_SIZES) : NULL;
    if (sizes &&
        tn_shape_equal(sizes->desc.shape, TN_SHAPE_OF(tn_output(node, 0)->desc.shape.rank)))
        return ONNX_SIZES;
    if (node->kind == TN_EXPAND && node->inputs.count == 2)
        return 1;
    return node->kind == TN_CONV_TRANSPOSE && !is_onnx ? 0 : TN_NO_PORT;
}

static tn_status resize(const tn_batch_trace *t, const tn_node *node, const tn_value *x)
{
    const tn_batch_place *from = place_of(t, x);
    const tn_value *y = tn_output(node, 0);
    int axis = from->axis + y->desc.shape.rank - from->shape.rank;
    if (axis < 0 || !tn_dim_equal(y->desc.shape.dims[axis], x->desc.shape.dims[from->axis]) ||
        (node->kind != TN_EXPAND && axis > 0))
        return tn_fail(TN_INVALID, "it changes the number of entries");
    put_batch(t, y, axis, from->outer, from->chooser);
    return TN_OK;
}

/* An axis of its own is best, and that where it was; then the front of one; then its end. */
static int rank_of_place(tn_dim size, tn_dim outer, int64_t batch, bool stays)
{
    return size == batch ? !stays : outer == 1 ? 2 : 3;
}

/* TN_NOT_FOUND if there are not that many places. */
static tn_status reshape(const tn_batch_trace *t, const tn_node *node, int choice, int order)
{
    const tn_value *x = tn_input(node, 0), *y = tn_output(node, 0);
    const tn_batch_place *from = place_of(t, x);
    tn_shape to = y->desc.shape;
    tn_dim before = tn_dim_mul(tn_shape_span(x->desc.shape, 0, from->axis), from->outer);
    for (int rank = 0; rank <= 3; rank++) {
        for (int axis = 0; axis < to.rank; axis++) {
            tn_dim outer = exact_quotient(before, tn_shape_span(to, 0, axis));
            if (outer != 0 &&
                exact_quotient(to.dims[axis], tn_dim_mul(outer, t->batch.size)) != 0 &&
                rank_of_place(to.dims[axis], outer, t->batch.size, axis == from->axis) == rank &&
                choice-- == 0) {
                put_batch(t, y, axis, outer, order);
                return TN_OK;
            }
        }
    }
    return tn_fail(TN_NOT_FOUND, "it cuts across the entries");
}

/* x[i, j] as GatherND(x, [i, j]), or as Gather(Flatten(x), i * n + j), where i counts the entries
 * along the indices' first axis, and j is the same for each. */
static bool gathers_from_each_entry(const tn_batch_trace *t, const tn_node *node)
{
    const tn_batch_place *from = place_of(t, tn_input(node, 0));
    bool is_nd = node->kind == TN_GATHER_ND;
    if (!(is_nd || node->kind == TN_GATHER) || !from || place_of(t, tn_input(node, 1)) ||
        from->axis != 0 || from->outer != 1 || tn_param(node, "batch_dims").integer)
        return false;
    const tn_desc *indices = &tn_input(node, 1)->desc;
    tn_shape shape = indices->shape;
    tn_dim run = tn_dim_div(tn_input(node, 0)->desc.shape.dims[0], t->batch.size);
    if (shape.rank < 2 || shape.dims[0] != t->batch.size ||
        (is_nd ? shape.dims[shape.rank - 1] != 2 || run != 1 : tn_param(node, "axis").integer != 0))
        return false;
    const tn_tensor *at = indices->constant;
    if (t->batch.size == 1 || !at || !tn_dim_is_number(run))
        return true; /* The check of the result will tell. */
    for (int64_t i = 0, each = at->count / t->batch.size; i < at->count; i++) {
        double first = tn_tensor_real(at, i % each), step = is_nd ? i % 2 == 0 : (double)run;
        int64_t entry = i / each;
        if (tn_tensor_real(at, i) != first + (double)entry * step ||
            (step > 0 && (first < 0 || first >= step)))
            return false;
    }
    return true;
}

static tn_status follow(const tn_batch_trace *t, int order, int choice)
{
    tn_node *node = t->sorted.at[order];
    const tn_value *like = tn_batched_operand(t, node);
    tn_batch_edit *edit = &t->edits[order];
    *edit = TN_EDIT_OPERANDS;
    for (int i = 0; i < node->outputs.count && node->kind != TN_INPUT; i++)
        t->places[node->outputs.at[i]->id].is_batched = false;
    if (!like || node->kind == TN_SHAPE || node->kind == TN_INPUT)
        return TN_OK;
    if (!node->understood || tn_is(node, TN_CONTROL))
        return tn_fail(TN_INVALID, "tenon cannot follow it through this node");
    bool is_view = tn_is(node, TN_VIEW) && like == tn_input(node, 0);
    bool has_own_axis = place_of(t, like)->shape.dims[place_of(t, like)->axis] == t->batch.symbol;
    if (node->kind != TN_RESHAPE && is_view && has_own_axis && carry(t, node, like) == TN_OK)
        return TN_OK;
    *edit = is_view                                ? TN_EDIT_VIEW
            : tn_sizes_operand(node) != TN_NO_PORT ? TN_EDIT_SIZES
            : gathers_from_each_entry(t, node)     ? TN_EDIT_INDICES
                                                   : TN_EDIT_OPERANDS;
    if (*edit == TN_EDIT_INDICES) {
        put_batch(t, tn_output(node, 0), 0, 1, place_of(t, like)->chooser);
        return TN_OK;
    }
    return *edit == TN_EDIT_VIEW    ? reshape(t, node, choice, order)
           : *edit == TN_EDIT_SIZES ? resize(t, node, like)
                                    : carry(t, node, like);
}

/* The search */

/* A caller could not tell where a batch of 1 had gone within an axis. */
static tn_status check_outputs(const tn_batch_trace *t, const tn_node *node)
{
    for (int i = 0; i < node->outputs.count; i++) {
        const tn_batch_place *place = place_of(t, node->outputs.at[i]);
        if (place && node->outputs.at[i]->output_count > 0 &&
            (place->outer != 1 ||
             (t->batch.size == 1 && place->shape.dims[place->axis] != t->batch.symbol)))
            return tn_fail(TN_INVALID, "its result is an output, and has no axis for the entries");
    }
    return TN_OK;
}

/* The latest Reshape behind the node that has another place to offer, or -1. */
static int find_other_choice(const tn_batch_trace *t, int order, const int *choices)
{
    const tn_node *node = t->sorted.at[order];
    int latest = -1;
    for (int i = -1; i < node->inputs.count; i++) {
        const tn_batch_place *place = i < 0 ? NULL : place_of(t, tn_input(node, i));
        int chooser = place                                      ? place->chooser
                      : i < 0 && t->edits[order] == TN_EDIT_VIEW ? order
                                                                 : -1;
        if (chooser <= latest)
            continue;
        tn_batch_place *own = &t->places[tn_output(t->sorted.at[chooser], 0)->id], kept = *own;
        if (reshape(t, t->sorted.at[chooser], choices[chooser] + 1, chooser) == TN_OK)
            latest = chooser;
        *own = kept;
    }
    return latest;
}

static tn_status trace_inputs(const tn_batch_trace *t, const tn_shape *inputs)
{
    const tn_graph *graph = t->rw->model->graph;
    for (int i = 0; i < graph->inputs.count; i++) {
        int axis = sole_axis(t, inputs[i], t->batch.symbol);
        if (axis >= 0)
            put_batch(t, tn_graph_input(graph, i), axis, 1, -1);
        else if (tn_dim_mentions(tn_shape_span(inputs[i], 0, inputs[i].rank), t->batch.symbol))
            return tn_fail(TN_UNSUPPORTED, "it is not one axis of each input");
    }
    return TN_OK;
}

tn_status tn_trace_batch(tn_batch_trace *t, const tn_shape *inputs)
{
    enum { MOST_SWEEPS = 64 };
    tn_arena *arena = t->rw->arena;
    TN_TRY(tn_sort_nodes(arena, t->rw->model->graph, &t->sorted));
    t->places = TN_ARRAY(arena, tn_batch_place, t->rw->model->graph->value_ids);
    t->edits = TN_ARRAY(arena, tn_batch_edit, t->sorted.count);
    TN_TRY(trace_inputs(t, inputs));
    int *choices = TN_ARRAY(arena, int, t->sorted.count), farthest = -1;
    const char *reason = NULL;
    for (int64_t order = 0, steps = 0; order < t->sorted.count; order++, steps++) {
        const tn_node *node = t->sorted.at[order];
        tn_arena_clear(t->rw->scratch);
        if (follow(t, (int)order, choices[order]) == TN_OK && check_outputs(t, node) == TN_OK)
            continue;
        if (order > farthest) {
            farthest = (int)order;
            reason =
                tn_format(arena, "node '%s' (%s): %s cannot be dynamic: %s", tn_node_label(node),
                          node->op_name, tn_dim_text(arena, t->batch.symbol), tn_error());
        }
        int chooser = find_other_choice(t, (int)order, choices);
        if (chooser < 0 || steps > (int64_t)MOST_SWEEPS * t->sorted.count)
            return tn_fail(TN_INVALID, "%s", reason);
        choices[chooser]++;
        for (; order >= chooser; order--)
            if (order > chooser && tn_batched_operand(t, t->sorted.at[order]) &&
                place_of(t, tn_batched_operand(t, t->sorted.at[order]))->chooser >= chooser)
                choices[order] = 0;
    }
    return TN_OK;
}
