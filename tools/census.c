/* Counting what is in a model. */
#include "command.h"

/* A variable carries what its checkpoint gave it. */
static int64_t weight_bytes_of(const tn_node *node)
{
    const char *attr = tn_is(node, TN_CONST)      ? "value"
                       : tn_is(node, TN_VARIABLE) ? "_initial_value"
                                                  : NULL;
    const tn_tensor *tensor;
    if (!attr || !tn_has_attr(node, attr) || tn_get_tensor(node, attr, &tensor) != TN_OK)
        return 0;
    return tn_tensor_file_bytes(tensor);
}

/* `tally` maps each op to its count, and `stuck` those of which some node cannot run; the
 * latter may be NULL. */
static void count_graph(const tn_graph *graph, census *c, json_t *tally, json_t *stuck)
{
    TN_EACH_NODE (node, graph) {
        const char *op = tn_node_op(node);
        c->constants += tn_is(node, TN_CONST);
        c->weight_bytes += weight_bytes_of(node);
        if (tn_is(node, TN_CONST) || tn_is(node, TN_INPUT) || tn_is(node, TN_CAPTURE))
            continue;
        c->nodes++;
        json_t *count = json_object_get(tally, op);
        if (count)
            json_integer_set(count, json_integer_value(count) + 1);
        else
            json_object_set_new_nocheck(tally, op, json_integer(1));
        if (stuck && !tn_node_can_run(node))
            json_object_set_new_nocheck(stuck, op, json_true());
        for (int i = 0; i < tn_node_body_count(node); i++)
            count_graph(tn_node_body(node, i), c, tally, stuck);
    }
}

static int by_count(const void *a, const void *b)
{
    const op_count *x = a, *y = b;
    return x->count != y->count ? (x->count < y->count) - (x->count > y->count)
                                : strcmp(x->op, y->op);
}

census take_census(const tn_model *model, bool asks_for_kernels)
{
    census c = {0};
    json_t *tally = json_object(), *stuck = asks_for_kernels ? json_object() : NULL;
    count_graph(tn_model_graph(model), &c, tally, stuck);
    c.ops = allocate(json_object_size(tally), sizeof *c.ops);
    for (void *at = json_object_iter(tally); at; at = json_object_iter_next(tally, at)) {
        const char *op = json_object_iter_key(at);
        c.ops[c.op_count++] =
            (op_count){formatted("%s", op), json_integer_value(json_object_iter_value(at)),
                       !json_object_get(stuck, op)};
    }
    json_decref(tally);
    json_decref(stuck);
    qsort(c.ops, (size_t)c.op_count, sizeof *c.ops, by_count);
    return c;
}

json_t *json_counts(const census *c)
{
    json_t *ops = json_object();
    for (int i = 0; i < c->op_count; i++)
        json_put(ops, c->ops[i].op, json_integer(c->ops[i].count));
    return ops;
}

json_t *json_census(const census *c)
{
    return json_pack("{s:I, s:I, s:I, s:o}", "nodes", (json_int_t)c->nodes, "constants",
                     (json_int_t)c->constants, "weight_bytes", (json_int_t)c->weight_bytes, "ops",
                     json_counts(c));
}
