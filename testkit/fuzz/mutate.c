/* Variations on a graph that a rule is known to fire on. Each attacks an assumption that rules
 * tend to make without checking. */
#include "graph/dialect.h"
#include "graph/params/nn.h"
#include "graph/ports.h"
#include "testkit/fuzz/fuzz.h"

enum { LARGEST_CONSTANT = 1 << 16 };

typedef struct mutator {
    tn_dice *dice;
    tn_model *model;
    tn_builder builder;
} mutator;

/* Often of the numbers that rules look for, such as all zeros or all ones. */
static const tn_tensor *random_tensor(tn_dice *dice, tn_arena *arena, tn_dtype dtype,
                                      tn_shape shape)
{
    static const double notable[] = {0, 0, 0, 1, 1, 1, -1, 2, 0.5, 3, 6, -3, 100};
    static const double lows[] = {-2, -2, 0.25, 1e-5}, highs[] = {2, 2, 4, 1e-3};
    int style = tn_throw(dice, TN_COUNT(lows) + 2);
    double same = TN_PICK(dice, notable),
           *elements = TN_ARRAY(arena, double, tn_shape_span(shape, 0, shape.rank));
    for (int64_t i = 0; i < tn_shape_span(shape, 0, shape.rank); i++)
        elements[i] = style < TN_COUNT(lows)
                          ? lows[style] + tn_throw_real(dice) * (highs[style] - lows[style])
                          : same;
    return tn_tensor_from(arena, dtype, shape, TN_FLOAT64, elements);
}

static tn_status infer_appended(void *inference, tn_node *node)
{
    return tn_infer_node(inference, node, &(bool){false});
}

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
    const tn_use *use = node->kind == TN_CONST ? tn_output(node, 0)->uses : NULL;
    if (use && use->user->kind == TN_INPUT) /* A default must fit its input. */
        return false;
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

/* Of an input or a plain constant, which repeats or drops elements to fit. */
static void set_shape(tn_node *node, tn_shape shape)
{
    tn_arena *arena = tn_arena_of(node);
    const tn_tensor *old = tn_plain_constant(node);
    shape = tn_shape_copy(arena, shape);
    if (node->kind == TN_INPUT)
        tn_put_attr(node, tn_attr_of(arena, "shape", TN_ATTR_SHAPE, &shape));
    if (!old || old->count == 0 ||
        !tn_dim_at_most(tn_shape_span(shape, 0, shape.rank), LARGEST_CONSTANT))
        return;
    tn_tensor *tensor = tn_tensor_new(arena, old->dtype, shape);
    for (int64_t done = 0; done < tensor->count; done += old->count)
        tn_tensor_read(old, 0, tn_min(old->count, tensor->count - done),
                       (char *)tensor->data + done * tn_dtype_info(old->dtype)->size);
    tn_set_constant(node, tensor);
}

/* If the format has such an op. Attributes that it lacks go. */
static void set_op(tn_node *node, const char *name)
{
    const tn_model *model = node->graph->model;
    const tn_op *op = tn_ops_find(model->ops, tn_model_format(model), node->domain, name,
                                  tn_model_opset(model, node->domain));
    if (!op)
        return;
    node->op = op;
    node->op_name = name;
    node->kind = op->spec->kind;
    node->checked = false;
    for (int i = node->attrs.count - 1; i >= 0; i--)
        if (!tn_find_attr_def(op, node->attrs.at[i].name))
            tn_node_remove_attr(node, node->attrs.at[i].name);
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
        other = tn_build_const(&m->builder, random_tensor(m->dice, m->model->arena,
                                                          tn_value_dtype(old), old->desc.shape));
    else if ((!other || tn_throw(m->dice, 2)) &&
             tn_add_input(node->graph, tn_unused_name(node->graph, "other"), tn_value_dtype(old),
                          old->desc.shape, &other) != TN_OK)
        return;
    if (other)
        tn_use_set(use, other);
}

static void repeat_operand(mutator *m, tn_node *node)
{
    tn_use_set(node->inputs.at[tn_throw(m->dice, node->inputs.count)],
               tn_input(node, tn_throw(m->dice, node->inputs.count)));
}

/* An optional one, such as a bias, goes or comes. */
static void vary_last_operand(mutator *m, tn_node *node)
{
    tn_value *result = tn_output(node, 0);
    tn_shape shape = result->desc.shape;
    if (tn_throw(m->dice, 2) || shape.rank < 2) {
        tn_use_set(TN_POP(node->inputs), NULL);
        return;
    }
    tn_dim size = shape.dims[node->kind == TN_MATMUL ? shape.rank - 1 : 1];
    tn_value *bias =
        tn_dim_is_number(size) && size <= LARGEST_CONSTANT &&
                tn_dtype_in(result->desc.dtype, TN_FLOATS)
            ? tn_build_const(&m->builder, random_tensor(m->dice, m->model->arena,
                                                        result->desc.dtype, TN_SHAPE_OF(size)))
            : NULL;
    if (bias)
        tn_node_push_input(node, bias);
}

static void give_default(mutator *m, tn_node *node)
{
    const tn_desc *desc = &tn_output(node, 0)->desc;
    if (!tn_shape_is_concrete(desc->shape) || !tn_dtype_in(desc->dtype, TN_REALS) ||
        tn_shape_span(desc->shape, 0, desc->shape.rank) > LARGEST_CONSTANT)
        return;
    tn_value *fallback = tn_build_const(
        &m->builder, random_tensor(m->dice, m->model->arena, desc->dtype, desc->shape));
    if (!fallback)
        return;
    set_op(node, "PlaceholderWithDefault"); /* Where there is no such op, any input takes one. */
    tn_node_push_input(node, fallback);
}

/* For another of its family, as AveragePool is of MaxPool's. */
static void vary_op(mutator *m, tn_node *node)
{
    const tn_ops *ops = m->model->ops;
    tn_format_id format = tn_model_format(m->model);
    const tn_op_spec *picked = NULL;
    for (int i = 0, seen = 0; i < ops->all[format].count; i++) {
        const tn_op_spec *spec = ops->all[format].at[i]->spec;
        if (tn_kind_family(spec->kind) == tn_kind_family(node->kind) &&
            tn_streq(tn_plain_domain(spec->domain), tn_plain_domain(node->domain)) &&
            tn_throw(m->dice, ++seen) == 0)
            picked = spec;
    }
    if (picked)
        set_op(node, picked->name);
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
        tn_set_constant(node, random_tensor(m->dice, arena, old->dtype, old->shape));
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

static const tn_dtype other_dtypes[] = {TN_FLOAT32, TN_FLOAT32, TN_FLOAT64, TN_FLOAT16,
                                        TN_INT32,   TN_INT32,   TN_INT64,   TN_UINT8};

/* Integers that are axes or sizes keep their dtype. */
static bool is_data(const tn_node *constant)
{
    const tn_value *value = tn_output(constant, 0);
    const tn_node *user = value->uses ? value->uses->user : NULL;
    return tn_dtype_in(value->desc.dtype, TN_FLOATS) || tn_is(user, TN_BINARY) ||
           tn_is(user, TN_CLIP) || tn_is(user, TN_SELECT) || tn_is(user, TN_MATMUL);
}

/* Everything that has the input's. */
static void vary_dtype(mutator *m, tn_node *input)
{
    tn_format_id format = tn_model_format(m->model);
    tn_dtype from = tn_output(input, 0)->desc.dtype, to = TN_PICK(m->dice, other_dtypes);
    TN_EACH_NODE (node, m->model->graph) {
        const tn_tensor *old = is_number_constant(node) ? tn_plain_constant(node) : NULL;
        if (old && !is_data(node))
            continue;
        if (old && old->dtype == from)
            tn_set_constant(
                node, tn_tensor_from(m->model->arena, to, old->shape, from, tn_tensor_data(old)));
        for (int i = 0; i < node->attrs.count; i++) {
            const tn_attr *attr = &node->attrs.at[i];
            if (tn_attr_is(attr, TN_ATTR_DTYPE, false) && attr->ints[0] == from)
                tn_put_dtype(node, attr->name, to);
            else if (node->kind == TN_CAST && tn_attr_is(attr, TN_ATTR_INT, false) &&
                     attr->ints[0] == tn_dtype_code(format, from))
                tn_put_int(node, attr->name, tn_dtype_code(format, to));
        }
    }
}

static bool has_op(const tn_node *node)
{
    return computes(node) && node->op && !tn_is(node, TN_CONTROL);
}

static bool has_attr_defs(const tn_node *node)
{
    return computes(node) && node->op && node->op->attrs.count > 0;
}

/* A list that a window's op was not given, such as its strides, pads or dilations. */
static void add_list(mutator *m, tn_node *node, const tn_attr_def *def)
{
    int64_t items[2 * TN_MAX_SPATIAL];
    bool are_pads = strstr(def->value.name, "pads");
    int axes = tn_input(node, 0) ? tn_input(node, 0)->desc.shape.rank - 2 : 0;
    if (!tn_attr_is(&def->value, TN_ATTR_INT, true) || axes < 1 || axes > TN_MAX_SPATIAL)
        return;
    for (int i = 0; i < TN_COUNT(items); i++)
        items[i] = !are_pads + tn_throw(m->dice, 2);
    tn_put_ints(node, def->value.name, items, are_pads ? 2 * axes : axes);
}

/* For attributes whose words the op's row does not list. */
static const char *const words[] = {"SAME_UPPER", "SAME_LOWER", "VALID",  "constant", "reflect",
                                    "edge",       "nearest",    "linear", "tanh",     "CRD"};

/* One that the op has, whether or not the node sets it. */
static void vary_attr(mutator *m, tn_node *node)
{
    static const float floats[] = {0, 1e-5F, 1e-3F, 0.1F, 0.5F, 1, 2, -1};
    const tn_attr_def *def = &node->op->attrs.at[tn_throw(m->dice, node->op->attrs.count)];
    const tn_attr *old = tn_find_attr(node, def->value.name);
    if (!old || old->count == 0) {
        add_list(m, node, def);
        return;
    }
    if (tn_attr_is(old, TN_ATTR_STRING, false) && def->allowed.count == 0) {
        tn_put_word(node, old->name, TN_PICK(m->dice, words));
        return;
    }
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
        {observe_value, has_result},
        {swap_operands, computes},
        {rewire_operand, computes},
        {vary_constant, is_number_constant},
        {vary_shape, has_own_shape},
        {vary_size, has_own_shape},
        {vary_dtype, is_input},
        {vary_attr, has_attr_defs},
        {vary_attr, has_attr_defs},
        {vary_constant, is_number_constant},
        {vary_op, has_op},
        {repeat_operand, computes},
        {vary_last_operand, computes},
        {give_default, is_input},
    };
    tn_graph *graph = inference->model->graph;
    mutator m = {dice,
                 inference->model,
                 {graph, graph->result, .scratch = inference->arena, .finish = infer_appended,
                  .context = inference}};
    int chosen = tn_throw(dice, TN_COUNT(mutations));
    tn_node *node = pick_node(&m, mutations[chosen].fits);
    if (node) {
        mutations[chosen].apply(&m, node);
        node->checked = false;
    }
}
