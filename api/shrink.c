/* Takes nodes away and makes tensors smaller, for as long as a failure stays. */
#include <math.h>

#include "api/fault.h"
#include "graph/text/text.h"

/* Elements of a constant that is worth reading, and the size below which none is shrunk. */
enum { SMALL_CONSTANT = 32, SMALL_SIZE = 4 };

const tn_tensor *tn_plain_constant(const tn_node *node)
{
    const tn_attr *attr = node->kind == TN_CONST ? tn_own_attr(node, "value") : NULL;
    const tn_tensor *tensor =
        attr && tn_attr_is(attr, TN_ATTR_TENSOR, false) ? attr->tensors[0] : NULL;
    return tensor && !tensor->sparse && tn_dtype_in(tensor->dtype, TN_REALS) ? tensor : NULL;
}

void tn_set_constant(tn_node *node, const tn_tensor *tensor)
{
    tn_put_attr(node,
                tn_attr_of(tn_arena_of(node), "value", TN_ATTR_TENSOR, (const void *)&tensor));
}

void tn_set_source_shape(tn_node *node, tn_shape shape)
{
    tn_arena *arena = tn_arena_of(node);
    const tn_tensor *old = tn_plain_constant(node);
    shape = tn_shape_copy(arena, shape);
    if (node->kind == TN_INPUT)
        tn_put_attr(node, tn_attr_of(arena, "shape", TN_ATTR_SHAPE, &shape));
    if (!old || old->count == 0)
        return;
    tn_tensor *tensor = tn_tensor_new(arena, old->dtype, shape);
    for (int64_t done = 0; done < tensor->count; done += old->count)
        tn_tensor_read(old, 0, tn_min(old->count, tensor->count - done),
                       (char *)tensor->data + done * tn_dtype_info(old->dtype)->size);
    tn_set_constant(node, tensor);
}

static tn_shape source_shape(const tn_node *node)
{
    const tn_attr *stated = node->kind == TN_INPUT ? tn_own_attr(node, "shape") : NULL;
    return stated                    ? stated->shapes[0]
           : tn_plain_constant(node) ? tn_plain_constant(node)->shape
                                     : tn_scalar_shape();
}

static bool replace(int64_t *items, int64_t count, int64_t from, int64_t to)
{
    bool found = false;
    for (int64_t i = 0; i < count; i++) {
        found |= items[i] == from;
        items[i] = items[i] == from ? to : items[i];
    }
    return found;
}

/* In shapes, and where an op is told a size: a Reshape's target, a convolution's groups. */
static void resize(tn_node *node, tn_dim from, tn_dim to)
{
    tn_arena *arena = tn_arena_of(node);
    tn_shape shape = tn_shape_copy(arena, source_shape(node));
    const tn_tensor *list = tn_plain_constant(node);
    const tn_attr *groups = tn_own_attr(node, "group");
    if (groups && tn_attr_is(groups, TN_ATTR_INT, false) && groups->ints[0] == from)
        tn_put_int(node, "group", to);
    if (replace((tn_dim *)shape.dims, shape.rank, from, to) || !list) {
        if (!tn_shape_equal(shape, source_shape(node)))
            tn_set_source_shape(node, shape);
    } else if (tn_dtype_in(list->dtype, TN_INDICES) && list->count <= TN_MAX_RANK) {
        int64_t *items = tn_tensor_converted(arena, list, TN_INT64);
        if (replace(items, list->count, from, to))
            tn_set_constant(node, tn_tensor_from(arena, list->dtype, list->shape, TN_INT64, items));
    }
}

/* A `random` constant with the same range takes one line of text. */
static bool randomise(tn_node *node)
{
    const tn_tensor *old = tn_plain_constant(node), *drawn;
    if (!old || old->count <= SMALL_CONSTANT || old->draw)
        return false;
    double low = INFINITY, high = -INFINITY;
    for (int64_t i = 0; i < old->count; i++) {
        low = fmin(low, tn_tensor_real(old, i));
        high = fmax(high, tn_tensor_real(old, i));
    }
    tn_text text = {tn_arena_of(node)};
    tn_text_printf(&text, "random(%.3g, %.3g, seed=%d) ", low,
                   high + !tn_dtype_in(old->dtype, TN_FLOATS), node->id);
    tn_text_type(&text, old->dtype, old->shape);
    tn_scanner scanner = tn_scanner_of(text.arena, tn_text_string(&text));
    if (low == high || tn_text_scan_constant(node->graph->model, &scanner, &drawn) != TN_OK)
        return false;
    tn_set_constant(node, drawn);
    return true;
}

static void remove_unneeded(tn_graph *graph)
{
    const bool *needed = tn_mark_needed(graph->model->arena, graph, &graph->result, 1);
    TN_EACH_NODE (node, graph)
        if (!needed[node->id])
            tn_node_remove(node);
}

static bool keep_only(tn_node *node)
{
    tn_value *value = tn_output(node, 0);
    if (!value || !*value->name || (value->output_count > 0 && node->graph->outlets.count == 1))
        return false;
    tn_graph_clear_outputs(node->graph);
    return tn_graph_add_output(node->graph, value) == TN_OK;
}

static bool make_input(tn_node *node)
{
    tn_value *value = tn_output(node, 0);
    return node->inputs.count > 0 && value && *value->name && value->output_count == 0 &&
           tn_model_set_inputs(node->graph->model, &value->name, 1) == TN_OK;
}

static bool bypass(tn_node *node)
{
    tn_value *value = tn_output(node, 0), *input = tn_input(node, 0);
    if (!value || !input || value->output_count > 0)
        return false;
    tn_move_uses(value, input);
    return true;
}

static tn_node *node_at(const tn_graph *graph, int index)
{
    tn_node *node = graph->first;
    for (; node && index > 0; index--)
        node = node->next;
    return node;
}

typedef struct shrinker {
    tn_arena *arena;
    tn_model *model;
    tn_failure failure;
} shrinker;

static bool adopt(shrinker *s, tn_model *smaller, bool is_smaller)
{
    bool stays = is_smaller && s->failure.occurs(s->failure.context, smaller);
    if (stays)
        s->model = smaller;
    else
        tn_model_release(smaller);
    return stays;
}

static bool drop_nodes(shrinker *s)
{
    static bool (*const edits[])(tn_node *) = {keep_only, make_input, bypass};
    int before = s->model->graph->node_count;
    for (int edit = 0; edit < TN_COUNT(edits); edit++) {
        for (int i = 0; i < s->model->graph->node_count; i++) {
            tn_model *smaller = tn_model_copy(s->arena, s->model);
            int outputs = smaller->graph->outlets.count;
            bool edited = edits[edit](node_at(smaller->graph, i));
            remove_unneeded(smaller->graph);
            int dropped = s->model->graph->node_count - smaller->graph->node_count;
            if (adopt(s, smaller,
                      edited && (dropped > 0 || smaller->graph->outlets.count < outputs)))
                i = (int)tn_max(i - dropped, -1);
        }
    }
    return s->model->graph->node_count < before;
}

/* The largest size below `limit`, or 0. */
static tn_dim next_size(const tn_graph *graph, tn_dim limit)
{
    tn_dim next = 0;
    TN_EACH_NODE (node, graph) {
        tn_shape shape = source_shape(node);
        for (int i = 0; i < shape.rank; i++)
            if (tn_dim_is_number(shape.dims[i]) && shape.dims[i] < limit)
                next = tn_max(next, shape.dims[i]);
    }
    return next;
}

static void shrink_sizes(shrinker *s)
{
    static const tn_dim sizes[] = {2, 3, 4, 5, 7, 8, 16};
    for (tn_dim from = INT64_MAX; (from = next_size(s->model->graph, from)) > SMALL_SIZE;) {
        for (int i = 0; i < TN_COUNT(sizes) && sizes[i] < from; i++) {
            tn_model *smaller = tn_model_copy(s->arena, s->model);
            TN_EACH_NODE (node, smaller->graph)
                resize(node, from, sizes[i]);
            if (adopt(s, smaller, true))
                break;
        }
    }
}

tn_model *tn_shrink_graph(tn_arena *arena, tn_model *model, tn_failure failure)
{
    shrinker s = {arena, model, failure};
    do
        shrink_sizes(&s);
    while (drop_nodes(&s));
    for (int i = 0; i < s.model->graph->node_count; i++) {
        tn_model *shorter = tn_model_copy(arena, s.model);
        adopt(&s, shorter, randomise(node_at(shorter->graph, i)));
    }
    return s.model;
}
