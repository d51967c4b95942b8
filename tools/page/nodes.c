/* Nodes as the page holds them: arrays of indices of texts, with no weights. */
#include "page.h"

enum { MOST_SIZES_SHOWN = 8, LONGEST_ATTRS = 2000 };

json_t *intern(page *p, const char *text)
{
    json_t *place = json_object_get(p->places, text);
    if (!place) {
        place = json_integer((json_int_t)json_array_size(p->strings));
        json_object_set_new_nocheck(p->places, text, place);
        json_array_append_new(p->strings, json_text(printable(text)));
    }
    return json_incref(place);
}

/* Only single numbers, and short lists of sizes or axes, show their elements. */
static json_t *json_tensor_type(page *p, const tn_value *value)
{
    char text[1024];
    const tn_tensor *constant = tn_value_constant(value);
    tn_dtype dtype = tn_value_dtype(value);
    size_t size = tn_type_print(text, sizeof text / 2, dtype, tn_value_shape(value));
    bool is_integer = dtype == TN_INT64 || dtype == TN_INT32 || dtype == TN_BOOL;
    int rank = tn_value_shape(value).rank;
    if (!constant || size >= sizeof text / 2)
        return intern(p, text);
    if (is_integer && rank <= 1 && tn_tensor_count(constant) <= MOST_SIZES_SHOWN)
        for (int i = 0; i < tn_tensor_count(constant); i++)
            size += (size_t)snprintf(text + size, sizeof text - size, "%s%" PRId64,
                                     i ? ", " : " = ", tn_tensor_integer(constant, i));
    else if (rank == 0 && tn_dtype_in(dtype, TN_REALS))
        snprintf(text + size, sizeof text - size, " = %g", tn_tensor_real(constant, 0));
    return intern(p, text);
}

static bool has_default(const tn_node *node)
{
    return tn_is(node, TN_INPUT) && tn_input(node, 0);
}

/* Each has a name, a type, and the role that data.ts gives a number. */
static void add_tensor(page *p, json_t *list, const tn_value *value)
{
    enum { COMPUTED, CONSTANT, OUTPUT };
    int role = tn_value_is_output(value)               ? OUTPUT
               : tn_is(tn_value_node(value), TN_CONST) ? CONSTANT
                                                       : COMPUTED;
    json_array_append_new(list, intern(p, tn_value_name(value)));
    json_array_append_new(list, json_tensor_type(p, value));
    json_array_append_new(list, json_integer(role));
}

static json_t *json_attrs(page *p, const tn_node *node)
{
    char text[LONGEST_ATTRS];
    tn_attrs_print(text, sizeof text, node);
    json_t *lines = json_array();
    for (char *rest = text, *line; (line = strsep(&rest, "\n")) && *line;)
        json_array_append_new(lines, intern(p, line));
    return lines;
}

json_t *json_node(page *p, const tn_node *node)
{
    json_t *inputs = json_array(), *outputs = json_array(), *controls = json_array();
    for (int i = 0; i < tn_input_count(node); i++)
        if (tn_input(node, i))
            add_tensor(p, inputs, tn_input(node, i));
    for (int i = 0; i < tn_output_count(node); i++)
        if (*tn_value_name(tn_output(node, i)))
            add_tensor(p, outputs, tn_output(node, i));
    for (int i = 0; i < tn_control_count(node); i++)
        json_array_append_new(controls, intern(p, tn_node_name(tn_control_input(node, i))));
    const char *op = tn_is(node, TN_CONST)   ? "constant"
                     : has_default(node)     ? "default"
                     : tn_is(node, TN_INPUT) ? "input"
                                             : NULL;
    return json_pack("[o, o, o, o, o, o]", intern(p, op ? op : tn_node_op(node)),
                     intern(p, tn_node_name(node)), op ? json_array() : json_attrs(p, node), inputs,
                     outputs, controls);
}

typedef struct lister {
    page *page;
    const tn_node_cost **costs; /* Sorted by the node's address. */
    size_t cost_count;
    bool compares;
} lister;

static int by_node(const void *a, const void *b)
{
    uintptr_t x = (uintptr_t)(*(const tn_node_cost *const *)a)->node,
              y = (uintptr_t)(*(const tn_node_cost *const *)b)->node;
    return (x > y) - (x < y);
}

/* A number; or an expression's text, and its value at the typical size. */
static json_t *json_figure(tn_dim figure)
{
    return tn_dim_is_number(figure) || figure == TN_UNKNOWN
               ? json_dim(figure)
               : json_pack("[o, f]", json_dim(figure), tn_cost_at(figure, TYPICAL_SIZE));
}

static json_t *json_node_cost(const lister *l, const tn_node *node)
{
    const tn_node_cost *key = &(tn_node_cost){node}, *const *found =
                                                         bsearch(&key, l->costs, l->cost_count,
                                                                 sizeof(void *), by_node);
    if (!found)
        return json_null();
    const tn_node_cost *c = *found;
    return json_pack("[o, I, o, i]", json_figure(c->multiply_adds), (json_int_t)c->parameters,
                     json_figure(c->live_bytes), c->is_uncounted);
}

/* A constant is shown where it is read, and a capture is an edge. */
static bool is_drawn(const tn_node *node)
{
    return !tn_is(node, TN_CAPTURE) &&
           (!tn_is(node, TN_CONST) || tn_value_is_output(tn_output(node, 0)));
}

static json_t *json_nodes(const lister *l, const tn_graph *graph, const tn_graph *other)
{
    json_t *nodes = json_array();
    TN_EACH_NODE (node, graph) {
        if (!is_drawn(node))
            continue;
        const tn_node *twin = NULL;
        tn_likeness likeness = other         ? tn_node_likeness(node, other, &twin)
                               : l->compares ? TN_UNMATCHED
                                             : TN_ALIKE;
        json_t *record = json_node(l->page, node);
        json_array_append_new(record, json_integer(likeness));
        json_array_append_new(record, json_node_cost(l, node));
        for (int i = 0; i < tn_node_body_count(node); i++) {
            bool has_twin = twin && i < tn_node_body_count(twin);
            json_array_append_new(record, json_nodes(l, tn_node_body(node, i),
                                                     has_twin ? tn_node_body(twin, i) : NULL));
        }
        json_array_append_new(nodes, record);
    }
    return nodes;
}

json_t *json_graph(page *p, tn_model *model, const tn_model *other, const tn_cost *cost)
{
    size_t count = (size_t)cost->node_count;
    lister l = {p, allocate(count, sizeof(void *)), count, other != NULL};
    for (size_t i = 0; i < count; i++)
        l.costs[i] = &cost->nodes[i];
    qsort(l.costs, count, sizeof(void *), by_node);
    return json_nodes(&l, tn_model_graph(model), other ? tn_model_graph(other) : NULL);
}
