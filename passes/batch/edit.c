/* Rewrites each node for the place that the batch has in it, and infers it with the new shapes. */
#include "graph/params/movement.h"
#include "passes/batch/batch.h"

typedef struct editor {
    const tn_batch_trace *trace;
    tn_rewrite *rw;
    tn_value *input; /* One that has the batch, */
    int axis;        /* and where. */
    tn_value *size;  /* The batch as a vector of one, once it is needed. */
} editor;

static tn_value *make_op(const editor *e, const char *op, tn_value *const *inputs, int count)
{
    return tn_make_op(e->rw, op, NULL, inputs, count);
}

static tn_value *make_gather(const editor *e, tn_value *x, tn_value *indices, int axis)
{
    tn_axis_params params = {axis, .wraps = e->rw->model->dialect->format == TN_ONNX};
    return indices ? tn_build(&e->rw->builder, TN_GATHER, &params, TN_INPUTS(x, indices)) : NULL;
}

static tn_value *make_pick(const editor *e, tn_value *x, int axis, int64_t index)
{
    return make_gather(e, x, tn_make_constant(e->rw, TN_INT64, tn_scalar_shape(), &index), axis);
}

/* `rest` throughout, but `own` at one place. */
static tn_value *make_one_hot(const editor *e, tn_dtype dtype, int count, int at, int64_t own,
                              int64_t rest)
{
    int64_t elements[TN_MAX_RANK];
    for (int i = 0; i < count; i++)
        elements[i] = i == at ? own : rest;
    return tn_build_ints(&e->rw->builder, dtype, TN_SHAPE_OF(count), elements);
}

/* The sizes, with factor * batch at one place. */
static tn_value *with_batch_at(editor *e, tn_value *sizes, int at, int64_t factor)
{
    tn_rewrite *rw = e->rw;
    if (!e->size)
        e->size = make_gather(e, make_op(e, "Shape", &e->input, 1),
                              tn_make_indices(rw, &(int64_t){e->axis}, 1), 0);
    if (!sizes || !e->size)
        return NULL;
    tn_dtype dtype = sizes->desc.dtype;
    int count = (int)sizes->desc.shape.dims[0];
    tn_value *size =
        dtype == e->size->desc.dtype
            ? e->size
            : tn_make_kind(rw, TN_CAST, NULL,
                           TN_ARGUMENTS({"to", tn_keyword(tn_dtype_name(dtype))}), &e->size, 1);
    tn_value *others =
        tn_make(rw, TN_MUL, TN_INPUTS(sizes, make_one_hot(e, dtype, count, at, 0, 1)));
    tn_value *own =
        tn_make(rw, TN_MUL, TN_INPUTS(size, make_one_hot(e, dtype, count, at, factor, 0)));
    return tn_make(rw, TN_ADD, TN_INPUTS(others, own));
}

/* The first entry's part, and that for each entry unless it broadcasts. */
static tn_value *make_repeated(editor *e, const tn_node *node, tn_value *x, int axis)
{
    int64_t batch = e->trace->batch.size;
    tn_dim size = x->desc.shape.dims[axis], part = tn_dim_div(size, batch);
    if (tn_dim_mentions(size, e->trace->batch.symbol))
        return x; /* It was sized by another's shape. */
    if (batch > 1 && tn_dim_is_number(part)) {
        int64_t *first = tn_scratch(e->rw, (size_t)part, sizeof *first);
        for (int64_t i = 0; i < part; i++)
            first[i] = i;
        x = make_gather(e, x, tn_make_indices(e->rw, first, (int)part), axis);
    }
    if (!x || (part == 1 && tn_has_trait(node, TN_TRAIT_ELEMENTWISE)))
        return x;
    tn_value *ones =
                 make_one_hot(e, e->rw->model->dialect->size_dtype, x->desc.shape.rank, 0, 1, 1),
             *repeats = with_batch_at(e, ones, axis, 1);
    return repeats ? make_op(e, "Tile", TN_INPUTS(x, repeats)) : NULL;
}

static bool edit_operands(editor *e, tn_node *node, const int *axes)
{
    for (int i = 0; i < node->inputs.count; i++) {
        tn_value *repeated =
            axes[i] >= 0 ? make_repeated(e, node, tn_input(node, i), axes[i]) : NULL;
        if (axes[i] >= 0 && !repeated)
            return false;
        if (repeated)
            tn_use_set(node->inputs.at[i], repeated);
    }
    return true;
}

static bool edit_sizes(editor *e, tn_node *node, const tn_batch_place *place)
{
    int index = tn_sizes_operand(node);
    tn_value *sizes = tn_input(node, index);
    tn_dim factor = tn_dim_div(place->shape.dims[place->axis], e->trace->batch.symbol);
    if (sizes->desc.shape.rank != 1 || !tn_dim_is_number(sizes->desc.shape.dims[0]) ||
        !tn_dim_is_number(factor))
        return false;
    int count = (int)sizes->desc.shape.dims[0], at = place->axis + count - place->shape.rank;
    if (at >= 0 && node->kind == TN_EXPAND && e->rw->model->dialect->format == TN_ONNX) {
        tn_value *others =
            tn_make(e->rw, TN_MUL, TN_INPUTS(sizes, make_one_hot(e, TN_INT64, count, at, 0, 1)));
        sizes =
            tn_make(e->rw, TN_ADD, TN_INPUTS(others, make_one_hot(e, TN_INT64, count, at, 1, 0)));
    } else if (at >= 0) {
        sizes = with_batch_at(e, sizes, at, factor);
    }
    if (sizes)
        tn_use_set(node->inputs.at[index], sizes);
    return sizes;
}

/* Gather(x, j, axis=1), with the first entry's j. */
static tn_value *make_gather_from_each(const editor *e, const tn_node *node)
{
    tn_value *x = tn_input(node, 0), *indices = tn_input(node, 1);
    if (node->kind == TN_GATHER_ND) {
        indices = make_pick(e, indices, indices->desc.shape.rank - 1, 1);
    } else {
        tn_dim dims[TN_MAX_RANK + 1] = {e->trace->batch.symbol};
        tn_copy(dims + 1, x->desc.shape.dims, (size_t)x->desc.shape.rank * sizeof *dims);
        dims[1] = tn_dim_div(dims[1], dims[0]);
        x = tn_make_reshape(e->rw, x, (tn_shape){x->desc.shape.rank + 1, dims});
    }
    return make_gather(e, x, make_pick(e, indices, 0, 0), 1);
}

static bool substitute(const editor *e, tn_node *node, tn_value *fresh)
{
    tn_value *old = tn_output(node, 0);
    if (fresh == tn_input(node, 0))
        fresh = tn_make(e->rw, TN_IDENTITY, &fresh, 1);
    if (!fresh)
        return false;
    tn_move_uses(old, fresh);
    if (node->done)
        tn_move_uses(node->done, tn_node_done(fresh->node));
    tn_node_remove(node);
    tn_take_name(fresh, old);
    return true;
}

static tn_status edit_node(editor *e, int order, const int *axes)
{
    tn_node *node = e->trace->sorted.at[order];
    const tn_batch_place *place = axes ? &e->trace->places[tn_output(node, 0)->id] : NULL;
    tn_batch_edit edit = e->trace->edits[order];
    tn_start_afresh(e->rw, node);
    bool is_done =
        !axes ? true
        : edit == TN_EDIT_VIEW
            ? substitute(e, node, tn_make_reshape(e->rw, tn_input(node, 0), place->shape))
        : edit == TN_EDIT_INDICES ? substitute(e, node, make_gather_from_each(e, node))
        : edit == TN_EDIT_SIZES   ? edit_sizes(e, node, place)
                                  : edit_operands(e, node, axes);
    if (!is_done)
        TN_TRY_NODE(tn_fail(TN_INVALID, "%s cannot be dynamic: %s",
                            tn_dim_text(e->rw->arena, e->trace->batch.symbol),
                            e->rw->builder.status ? tn_strdup(e->rw->arena, tn_error())
                                                  : "its sizes cannot be computed"),
                    node);
    return node->removed ? TN_OK : tn_infer_node(e->rw->inference, node, &(bool){false});
}

/* By place in the order: for each operand tn_axis_to_repeat; NULL for a node without a batch. */
static int **plan_repeats(const tn_batch_trace *t)
{
    int **axes = TN_ARRAY(t->rw->arena, int *, t->sorted.count);
    for (int order = 0; order < t->sorted.count; order++) {
        const tn_node *node = t->sorted.at[order];
        if (!tn_batched_operand(t, node) || node->outputs.count == 0)
            continue;
        axes[order] = TN_ARRAY(t->rw->arena, int, node->inputs.count);
        for (int i = 0; i < node->inputs.count; i++)
            axes[order][i] = tn_axis_to_repeat(t, node, i);
    }
    return axes;
}

tn_status tn_free_traced_batch(const tn_batch_trace *trace, const tn_shape *inputs)
{
    tn_model *model = trace->rw->model;
    editor e = {trace, trace->rw};
    int **axes = plan_repeats(trace);
    for (int i = model->graph->inputs.count - 1; i >= 0; i--) {
        tn_value *input = tn_graph_input(model->graph, i);
        if (!trace->places[input->id].is_batched)
            continue;
        tn_put_attr(input->node, tn_attr_of(model->arena, "shape", TN_ATTR_SHAPE, &inputs[i]));
        TN_TRY(tn_infer_node(e.rw->inference, input->node, &(bool){false}));
        e.input = input;
        e.axis = trace->places[input->id].axis;
    }
    for (int order = 0; order < trace->sorted.count; order++)
        TN_TRY(edit_node(&e, order, axes[order]));
    return TN_OK;
}
