/* Variations on a graph that a rule is known to fire on. Each attacks an assumption that rules
 * tend to make without checking. */
#include "graph/ports.h"
#include "testkit/fuzz/fuzz.h"

enum { LARGEST_CONSTANT = 1 << 16 };

typedef struct mutator {
    tn_dice *dice;
    tn_model *model;
    tn_builder builder;
} mutator;

static bool is_source(const tn_node *node)
{
    return node->kind == TN_INPUT || node->kind == TN_CONST;
}

static bool computes(const tn_node *node)
{
    return !is_source(node) && node->inputs.count > 0 && node->outputs.count > 0;
}

static bool has_result(const tn_node *node)
{
    return node->outputs.count > 0 && *node->outputs.at[0]->name;
}

static bool is_input(const tn_node *node)
{
    return node->kind == TN_INPUT && node->inputs.count == 0 &&
           node->outputs.at[0]->desc.shape.rank >= 0;
}

static bool is_number_constant(const tn_node *node)
{
    return tn_plain_constant(node) && tn_plain_constant(node)->count <= LARGEST_CONSTANT;
}

static bool has_own_shape(const tn_node *node)
{
    return is_input(node) ||
           (is_number_constant(node) && tn_dtype_in(node->outputs.at[0]->desc.dtype, TN_FLOATS));
}

static tn_node *pick_node(const mutator *m, bool (*fits)(const tn_node *))
{
    tn_node *picked = NULL;
    int seen = 0;
    TN_EACH_NODE (node, m->model->graph)
        if (fits(node) && tn_throw(m->dice, ++seen) == 0)
            picked = node;
    return picked;
}

static void set_shape(tn_node *node, tn_shape shape)
{
    if (node->kind == TN_INPUT ||
        tn_dim_at_most(tn_shape_span(shape, 0, shape.rank), LARGEST_CONSTANT))
        tn_set_source_shape(node, shape);
}

static void observe_value(mutator *m, tn_node *node)
{
    tn_value *value = node->outputs.at[0];
    if (tn_throw(m->dice, 2) || is_source(node))
        value = tn_build(&m->builder, TN_IDENTITY, NULL, &value, 1);
    if (value && value->output_count == 0)
        tn_graph_push_output(m->model->graph, value, (tn_outlet){tn_value_stem(value)});
}

static void swap_operands(mutator *m, tn_node *node)
{
    tn_use *a = node->inputs.at[0], *b = node->inputs.at[tn_throw(m->dice, node->inputs.count)];
    tn_value *first = a->value;
    tn_use_set(a, b->value);
    tn_use_set(b, first);
}

/* To the operand's own operand, or to a new input or constant like it. */
static void rewire_operand(mutator *m, tn_node *node)
{
    tn_use *use = node->inputs.at[tn_throw(m->dice, node->inputs.count)];
    tn_value *old = use->value, *other = old ? tn_input(old->node, 0) : NULL;
    if (!old || !tn_dtype_in(old->desc.dtype, TN_FLOATS))
        return;
    bool is_small = tn_shape_is_concrete(old->desc.shape) &&
                    tn_shape_span(old->desc.shape, 0, old->desc.shape.rank) <= LARGEST_CONSTANT;
    if (is_small && tn_throw(m->dice, 4) == 0)
        other = tn_build_const(&m->builder, tn_random_tensor(m->dice, m->model->arena,
                                                             tn_value_dtype(old), old->desc.shape));
    else if ((!other || tn_throw(m->dice, 2)) &&
             tn_add_input(node->graph, tn_unused_name(node->graph, "other"), tn_value_dtype(old),
                          old->desc.shape, &other) != TN_OK)
        return;
    if (other)
        tn_use_set(use, other);
}

static void vary_ints(const mutator *m, int64_t *items, int count)
{
    static const int64_t steps[] = {-2, -1, -1, 1, 1, 2};
    int64_t *item = &items[tn_throw(m->dice, count)];
    if (count > 1 && tn_throw(m->dice, 2))
        tn_shuffle(m->dice, items, count);
    else if (count > 0 && *item > -INT32_MAX && *item < INT32_MAX)
        *item += TN_PICK(m->dice, steps);
}

static void vary_constant(mutator *m, tn_node *node)
{
    tn_arena *arena = m->model->arena;
    const tn_tensor *old = node->outputs.at[0]->desc.constant;
    if (tn_dtype_in(old->dtype, TN_FLOATS)) {
        tn_set_constant(node, tn_random_tensor(m->dice, arena, old->dtype, old->shape));
        return;
    }
    int64_t *items = tn_tensor_converted(arena, old, TN_INT64);
    vary_ints(m, items, (int)old->count);
    tn_set_constant(node, tn_tensor_from(arena, old->dtype, old->shape, TN_INT64, items));
}

/* Adds an axis, or makes one 1, larger or dynamic. */
static void vary_shape(mutator *m, tn_node *node)
{
    tn_shape old = node->outputs.at[0]->desc.shape;
    tn_dim dims[TN_MAX_RANK + 1] = {1 + tn_throw(m->dice, 3)};
    tn_copy(dims + 1, old.dims, (size_t)old.rank * sizeof *dims);
    int axis = tn_throw(m->dice, old.rank + 1), added = axis == 0 && old.rank < TN_MAX_RANK;
    if (node->kind == TN_INPUT && tn_throw(m->dice, 2))
        dims[axis] = TN_UNKNOWN;
    else if (axis > 0)
        dims[axis] = dims[axis] == 1 ? 2 + tn_throw(m->dice, 3) : 1;
    set_shape(node, (tn_shape){old.rank + added, dims + !added});
}

/* Everywhere at once, so that the graph stays consistent. */
static void vary_size(mutator *m, tn_node *chosen)
{
    tn_shape shape = chosen->outputs.at[0]->desc.shape;
    tn_dim from = shape.rank ? shape.dims[tn_throw(m->dice, shape.rank)] : TN_UNKNOWN,
           to = 1 + tn_throw(m->dice, 5);
    TN_EACH_NODE (node, m->model->graph) {
        if (!has_own_shape(node))
            continue;
        shape = tn_shape_copy(m->model->arena, node->outputs.at[0]->desc.shape);
        for (int i = 0; i < shape.rank; i++)
            ((tn_dim *)shape.dims)[i] = shape.dims[i] == from ? to : shape.dims[i];
        set_shape(node, shape);
    }
}

static const tn_dtype other_dtypes[] = {TN_FLOAT64, TN_INT32, TN_INT64, TN_INT32};

/* Everything that is float32. */
static void vary_dtype(mutator *m, tn_node *chosen)
{
    tn_dtype dtype = TN_PICK(m->dice, other_dtypes);
    TN_EACH_NODE (node, m->model->graph) {
        const tn_tensor *old = is_number_constant(node) ? node->outputs.at[0]->desc.constant : NULL;
        if (old && old->dtype == TN_FLOAT32)
            tn_set_constant(node, tn_tensor_from(m->model->arena, dtype, old->shape, TN_FLOAT32,
                                                 tn_tensor_data(old)));
        for (int i = 0; i < node->attrs.count; i++)
            if (tn_attr_is(&node->attrs.at[i], TN_ATTR_DTYPE, false) &&
                node->attrs.at[i].ints[0] == TN_FLOAT32)
                tn_put_dtype(node, node->attrs.at[i].name, dtype);
    }
}

static bool has_attr_defs(const tn_node *node)
{
    return computes(node) && node->op && node->op->attrs.count > 0;
}

/* One that the op has, whether or not the node sets it. */
static void vary_attr(mutator *m, tn_node *node)
{
    static const float floats[] = {0, 0.1F, 0.5F, 1, 2, -1};
    const tn_attr_def *def = &node->op->attrs.at[tn_throw(m->dice, node->op->attrs.count)];
    const tn_attr *old = tn_find_attr(node, def->value.name);
    if (!old)
        return;
    tn_attr attr = tn_attr_list(m->model->arena, old->name, old->kind, old->items, old->count);
    attr.is_list = old->is_list;
    if (def->allowed.count > 0 && !attr.is_list)
        attr.items = (const char *)def->allowed.items +
                     tn_throw(m->dice, def->allowed.count) * tn_attr_item_size(attr.kind);
    else if (node->kind == TN_CAST && attr.kind == TN_ATTR_INT)
        *(int64_t *)attr.ints =
            tn_dtype_code(tn_model_format(m->model), TN_PICK(m->dice, other_dtypes));
    else if (attr.kind == TN_ATTR_INT)
        vary_ints(m, (int64_t *)attr.ints, attr.count);
    else if (attr.kind == TN_ATTR_BOOL && attr.count > 0)
        *(int64_t *)attr.ints = !*attr.ints;
    else if (attr.kind == TN_ATTR_FLOAT && attr.count > 0)
        *(float *)attr.floats = TN_PICK(m->dice, floats);
    tn_put_attr(node, attr);
}

void tn_mutate_graph(tn_dice *dice, tn_inference *inference)
{
    static const struct {
        void (*apply)(mutator *m, tn_node *node);
        bool (*fits)(const tn_node *node);
    } mutations[] = {
        {observe_value, has_result}, {swap_operands, computes},
        {rewire_operand, computes},  {vary_constant, is_number_constant},
        {vary_shape, has_own_shape}, {vary_size, has_own_shape},
        {vary_dtype, is_input},      {vary_attr, has_attr_defs},
    };
    mutator m = {dice, inference->model, tn_appender(inference)};
    int chosen = tn_throw(dice, TN_COUNT(mutations));
    tn_node *node = pick_node(&m, mutations[chosen].fits);
    if (node)
        mutations[chosen].apply(&m, node);
}
