/* Loading a model as the options shape it. */
#include "invocation.h"

const option_spec boundary_options[] = {
    {"outputs", 0, MANY_VALUES,
     "The tensors wanted; by default, those that the file declares, or else all that nothing reads",
     "a,b:1"},
    {"drop-outputs", 0, MANY_VALUES, "Outputs that are not wanted", "a,b"},
    {"inputs", 0, MANY_VALUES, "Cut the graph: these tensors become inputs", "a,b:0"},
    {"shape", 0, MANY_VALUES, "Pin or free an input's dims, or pin a dim in all inputs: batch=1",
     "x=1,seq,3"},
    {"const", 0, MANY_VALUES, "Turn an input into a constant", "flag=false"},
    {"freeze-defaults", 0, FLAG, "Turn each input that has a default into a constant"},
    {"signature", 0, ONE_VALUE, "Of a SavedModel; by default serving_default, and all for a folder",
     "NAME"},
    {"tags", 0, ONE_VALUE, "Of the SavedModel's graph; by default, serve", "a,b"},
    {0},
};

static bool has_tensor(const tn_model *model, const char *name)
{
    return tn_graph_find_value(tn_model_graph(model), name, &(tn_value *){NULL}) == TN_OK;
}

typedef struct source {
    tn_model *model;
    const char *path;
    bool counterpart;
} source;

static const char *trimmed(char *text)
{
    for (char *end = strchr(text, 0); end > text && end[-1] == ' ';)
        *--end = 0;
    return text + strspn(text, " ");
}

static void apply_names(const source *s, const char *option,
                        tn_status (*apply)(tn_model *, const char *const *, int))
{
    const char *const *lists = all_given(option);
    size_t room = 1;
    for (int i = 0; lists[i]; i++) {
        if (!lists[i][strspn(lists[i], ", ")])
            die(EXIT_BAD_INPUT, "--%s names no tensor", option);
        room += strlen(lists[i]);
    }
    const char **names = allocate(room, sizeof *names);
    int count = 0;
    for (int i = 0; lists[i]; i++) {
        for (char *rest = formatted("%s", lists[i]); rest;) {
            const char *name = trimmed(strsep(&rest, ","));
            if (*name && (!s->counterpart || has_tensor(s->model, name)))
                names[count++] = name;
        }
    }
    if (count > 0)
        check(apply(s->model, names, count), s->path);
}

static tn_status drop_outputs(tn_model *model, const char *const *names, int count)
{
    const tn_graph *graph = tn_model_graph(model);
    int total = tn_graph_output_count(graph), kept = 0;
    bool *is_dropped = allocate((size_t)total, sizeof *is_dropped);
    for (int i = 0; i < count; i++) {
        tn_value *value;
        bool is_output = false;
        TN_TRY(tn_graph_find_value(graph, names[i], &value));
        for (int k = 0; k < total; k++)
            if (tn_graph_output(graph, k) == value)
                is_output = is_dropped[k] = true;
        if (!is_output)
            return tn_fail(TN_INVALID, "'%s' is no output, so it cannot be dropped", names[i]);
    }
    const char **labels = allocate((size_t)total, sizeof *labels);
    for (int k = 0; k < total; k++)
        if (!is_dropped[k])
            labels[kept++] = tn_graph_output_label(graph, k);
    return kept > 0 ? tn_model_set_outputs(model, labels, kept)
                    : tn_fail(TN_INVALID, "--drop-outputs leaves no output");
}

static bool is_input(const tn_model *model, const char *name)
{
    tn_value *value;
    return tn_graph_find_value(tn_model_graph(model), name, &value) == TN_OK &&
           tn_is(tn_value_node(value), TN_INPUT);
}

static void apply_assignments(const source *s, const char *option,
                              tn_status (*apply)(tn_model *, const char *, const char *))
{
    const char *const *assignments = all_given(option);
    for (int i = 0; assignments[i]; i++) {
        const char *name, *value = split_assignment(assignments[i], &name);
        if (!name)
            die(EXIT_BAD_INPUT, "--%s takes NAME=VALUE, not '%s'", option, assignments[i]);
        tn_status status = apply(s->model, name, value);
        if (!s->counterpart || is_input(s->model, name))
            check(status, s->path);
    }
}

static tn_status read_model(tn_context *context, const char *path, const tn_load_options *options,
                            tn_model **model)
{
    const held_file *held = find_held(path);
    if (!held)
        return tn_model_load_with(context, path, options, model);
    TN_TRY_AT(tn_model_load_bytes(context, held->bytes, held->size, options, model), "%s", path);
    return TN_OK;
}

static void apply_boundary(const source *s, const tn_model *first)
{
    apply_names(s, "outputs", tn_model_set_outputs);
    apply_names(s, "drop-outputs", drop_outputs);
    apply_names(s, "inputs", tn_model_set_inputs);
    if (!first || (tn_model_format(first) == tn_model_format(s->model) && !is_given("map") &&
                   !is_given("transposed")))
        apply_assignments(s, "shape", tn_model_set_shape);
    apply_assignments(s, "const", tn_model_set_constant);
    if (is_given("freeze-defaults"))
        check(tn_model_freeze_defaults(s->model), s->path);
    check(tn_model_free_batch(s->model), s->path);
}

void shape_model(tn_model *model, const char *path)
{
    apply_boundary(&(source){model, path}, NULL);
}

static tn_model *load(tn_context *context, const char *path, bool counterpart, bool needs_weights,
                      const tn_model *first)
{
    source s = {NULL, path, counterpart};
    tn_load_options options = {given("signature"), given("tags"), !needs_weights};
    if (counterpart && strcmp(path, "-") == 0) /* It cannot be read a second time. */
        options.signature = options.tags = NULL;
    progress("reading");
    tn_status status = read_model(context, path, &options, &s.model);
    if (status == TN_INVALID && (options.signature || options.tags) && counterpart) {
        options.signature = options.tags = NULL; /* It may be the frozen one. */
        status = read_model(context, path, &options, &s.model);
    }
    check(status, NULL);
    apply_boundary(&s, first);
    progress(NULL);
    return s.model;
}

tn_model *load_model(tn_context *context, const char *path, bool counterpart)
{
    return load(context, path, counterpart, true, NULL);
}

tn_model *load_second_model(tn_context *context, const char *path, const tn_model *first)
{
    return load(context, path, true, true, first);
}

tn_model *load_structure(tn_context *context, const char *path, bool counterpart)
{
    tn_model *model = load(context, path, counterpart, false, NULL);
    if (tn_model_check_weights(model) != TN_OK)
        warn("%s: going on without its weights: %s", printable(path), printable(tn_error()));
    return model;
}

tn_status infer_model(tn_model *model)
{
    progress("inferring shapes");
    tn_status status = tn_model_infer(model);
    progress(NULL);
    return status;
}
