/* Loading a model as the options shape it, and counting what is in it. */
#include <ctype.h>

#include "command.h"

static const char **outputs, **inputs, **shapes, **constants;
static const char *signature;

struct poptOption boundary_options[] = {
    {"outputs", 0, POPT_ARG_ARGV, &outputs, 0,
     "The tensors wanted; by default, those that the file declares, or else all that nothing reads",
     "a,b:1"},
    {"inputs", 0, POPT_ARG_ARGV, &inputs, 0, "Cut the graph: these tensors become inputs", "a,b:0"},
    {"shape", 0, POPT_ARG_ARGV, &shapes, 0, "Pin or free an input's dims", "x=1,seq,3"},
    {"const", 0, POPT_ARG_ARGV, &constants, 0, "Turn an input into a constant", "flag=false"},
    {"signature", 0, POPT_ARG_STRING, &signature, 0, "Of a SavedModel; by default, serving_default",
     "NAME"},
    {0},
};

static char *copy_of(const char *text, size_t size)
{
    return memcpy(allocate(size + 1, 1), text, size);
}

const char *split_assignment(const char *text, const char **name)
{
    const char *equals = strchr(text, '=');
    *name = equals ? copy_of(text, (size_t)(equals - text)) : NULL;
    return equals ? equals + 1 : text;
}

int64_t parse_size(const char *option, const char *text)
{
    static const char units[] = "KMG";
    char *end;
    double size = strtod(text, &end);
    bool has_number = end > text;
    end += strspn(end, " ");
    const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
    if (unit) {
        size *= (double)(1 << 10 * (unit - units + 1));
        end += 1 + (end[1] == 'i');
    }
    end += toupper((unsigned char)*end) == 'B';
    if (!has_number || *end || !(size >= 0 && size < 0x1p60))
        die(EXIT_BAD_INPUT, "--%s takes a size such as 64K or 10M, not '%s'", option, text);
    return (int64_t)size;
}

static bool has_tensor(const tn_model *model, const char *name)
{
    return tn_graph_find_value(tn_model_graph(model), name, &(tn_value *){NULL}) == TN_OK;
}

typedef struct source {
    tn_model *model;
    const char *path;
    bool counterpart;
} source;

static void apply_names(const source *s, const char *option, const char *const *lists,
                        tn_status (*apply)(tn_model *, const char *const *, int))
{
    size_t room = 1;
    for (int i = 0; lists && lists[i]; i++) {
        if (!lists[i][strspn(lists[i], ", ")])
            die(EXIT_BAD_INPUT, "--%s names no tensor", option);
        room += strlen(lists[i]);
    }
    const char **names = allocate(room, sizeof *names);
    int count = 0;
    for (int i = 0; lists && lists[i]; i++)
        for (char *rest = copy_of(lists[i], strlen(lists[i])), *name; (name = strsep(&rest, ","));)
            if (*(name += strspn(name, " ")) && (!s->counterpart || has_tensor(s->model, name)))
                names[count++] = name;
    if (count > 0)
        check(apply(s->model, names, count), s->path);
}

static bool is_input(const tn_model *model, const char *name)
{
    tn_value *value;
    return tn_graph_find_value(tn_model_graph(model), name, &value) == TN_OK &&
           tn_is(tn_value_node(value), TN_INPUT);
}

static void apply_assignments(const source *s, const char *option, const char *const *assignments,
                              tn_status (*apply)(tn_model *, const char *, const char *))
{
    for (int i = 0; assignments && assignments[i]; i++) {
        const char *name, *value = split_assignment(assignments[i], &name);
        if (!name)
            die(EXIT_BAD_INPUT, "--%s takes NAME=VALUE, not '%s'", option, assignments[i]);
        if (!s->counterpart || is_input(s->model, name))
            check(apply(s->model, name, value), s->path);
    }
}

bool changes_boundary(void)
{
    return outputs || inputs || shapes || constants;
}

tn_model *load_model(tn_context *context, const char *path, bool counterpart)
{
    source s = {NULL, path, counterpart};
    progress("reading");
    check(tn_model_load_with(context, path, &(tn_load_options){signature}, &s.model), NULL);
    progress(NULL);
    apply_names(&s, "outputs", outputs, tn_model_set_outputs);
    apply_names(&s, "inputs", inputs, tn_model_set_inputs);
    apply_assignments(&s, "shape", shapes, tn_model_set_shape);
    apply_assignments(&s, "const", constants, tn_model_set_constant);
    return s.model;
}

/* `tally` maps each op to its count, and `stuck` those of which some node cannot run; the
 * latter may be NULL. */
static void count_graph(const tn_graph *graph, census *c, json_t *tally, json_t *stuck)
{
    TN_EACH_NODE (node, graph) {
        const char *op = tn_node_op(node);
        const tn_tensor *constant = NULL;
        if (tn_is(node, TN_CONST) && tn_has_attr(node, "value"))
            tn_get_tensor(node, "value", &constant);
        c->constants += tn_is(node, TN_CONST);
        if (constant)
            c->weight_bytes +=
                tn_tensor_count(constant) * (int64_t)tn_dtype_size(tn_tensor_dtype(constant));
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
            (op_count){copy_of(op, strlen(op)), json_integer_value(json_object_iter_value(at)),
                       !json_object_get(stuck, op)};
    }
    json_decref(tally);
    json_decref(stuck);
    qsort(c.ops, (size_t)c.op_count, sizeof *c.ops, by_count);
    return c;
}

json_t *json_census(const census *c)
{
    json_t *ops = json_object();
    for (int i = 0; i < c->op_count; i++)
        json_put(ops, c->ops[i].op, json_integer(c->ops[i].count));
    return json_pack("{s:I, s:I, s:I, s:o}", "nodes", (json_int_t)c->nodes, "constants",
                     (json_int_t)c->constants, "weight_bytes", (json_int_t)c->weight_bytes, "ops",
                     ops);
}
