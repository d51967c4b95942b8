#include "graph/renaming.h"

#include <ctype.h>

#include "base/text.h"
#include "graph/dialect.h"

typedef struct change {
    tn_value *value;
    const char *given, *old, *fresh;
    bool is_alias; /* The tensor keeps its name, and the output gets another. */
} change;

static bool is_boundary(const tn_value *value)
{
    return value && (value->node->kind == TN_INPUT || value->output_count > 0);
}

static bool is_labelled(const tn_graph *graph, int output, const char *name)
{
    return graph->outlets.at[output].label && tn_streq(graph->outlets.at[output].label, name);
}

tn_value *tn_lookup_boundary(const tn_graph *graph, const char *name)
{
    tn_value *value = tn_lookup_value(graph, name);
    for (int i = 0; !is_boundary(value) && i < graph->outlets.count; i++)
        value = is_labelled(graph, i, name) ? tn_graph_output(graph, i) : NULL;
    return is_boundary(value) ? value : NULL;
}

bool tn_suits_tensorflow(const char *node_name)
{
    for (const char *c = node_name; *c; c++)
        if (!isalnum((unsigned char)*c) && !strchr(c == node_name ? "." : "._-/>", *c))
            return false;
    return true;
}

static tn_status refuse_old_name(const tn_graph *graph, const char *name)
{
    if (tn_lookup_value(graph, name))
        return tn_fail(TN_INVALID, "'%s' is neither an input nor an output", name);
    tn_suggestions suggestions = {name};
    for (int i = 0; i < graph->inputs.count; i++)
        tn_suggest(&suggestions, tn_value_stem(tn_graph_input(graph, i)));
    for (int i = 0; i < graph->outlets.count; i++)
        tn_suggest(&suggestions, tn_graph_output_label(graph, i));
    return tn_fail_unknown("input or output", &suggestions);
}

/* The outputs of a GraphDef's node share its name. */
static tn_status plan_change(const tn_graph *graph, tn_new_name name, change *c)
{
    tn_value *value = tn_lookup_boundary(graph, name.old);
    if (!value)
        return refuse_old_name(graph, name.old);
    *c = (change){value, name.old, tn_value_stem(value), name.fresh,
                  value != tn_lookup_value(graph, name.old)};
    if (!graph->model->dialect->names_nodes)
        return TN_OK;
    if (tn_has_ending(c->fresh, ":0"))
        c->fresh = tn_strndup(graph->model->arena, c->fresh, strlen(c->fresh) - strlen(":0"));
    c->is_alias =
        value->node->outputs.count > 1 || !graph->model->dialect->may_name(value->node, c->fresh);
    return *c->fresh && tn_suits_tensorflow(c->fresh)
               ? TN_OK
               : tn_fail(TN_INVALID,
                         "a GraphDef's node cannot be called '%s': a name has letters, digits and "
                         "._-/>, and starts with a letter, a digit or a dot",
                         name.fresh);
}

/* Whether a caller knows the name, and will go on to. */
static bool is_spoken_for(const tn_graph *graph, const char *name, const tn_map *given_up)
{
    const tn_node *node = tn_lookup_node(graph, name, strlen(name));
    bool is_known = node ? node->done && node->done->output_count > 0
                         : !graph->model->dialect->names_nodes && tn_lookup_boundary(graph, name);
    for (int i = 0; node && i < node->outputs.count; i++)
        is_known |= is_boundary(node->outputs.at[i]);
    return is_known && !tn_map_get(given_up, name);
}

static tn_status check_clashes(const tn_graph *graph, change *changes, int count)
{
    tn_arena *arena = graph->model->arena;
    bool names_nodes = graph->model->dialect->names_nodes;
    tn_map renamed = {0}, given_up = {0}, taken = {0};
    for (change *c = changes; c < changes + count; c++) {
        void **earlier = tn_map_slot(arena, &renamed, names_nodes ? c->value->name : c->given),
             **rival = tn_map_slot(arena, &taken, c->fresh);
        if (*earlier)
            return tn_fail(TN_INVALID, "'%s' is renamed twice", c->given);
        if (*rival)
            return tn_fail(TN_INVALID, "'%s' and '%s' cannot both be called '%s'",
                           ((const change *)*rival)->given, c->given, c->fresh);
        *earlier = *rival = c;
        if (!names_nodes || !c->is_alias)
            *tn_map_slot(arena, &given_up, names_nodes ? c->old : c->given) = c;
    }
    for (const change *c = changes; c < changes + count; c++)
        if (is_spoken_for(graph, c->fresh, &given_up))
            return tn_fail(TN_INVALID, "'%s' cannot be called '%s': an input or an output is",
                           c->given, c->fresh);
    return TN_OK;
}

static tn_status add_alias(tn_graph *graph, change *c)
{
    tn_builder b = {graph, graph->result, .scratch = graph->model->arena};
    tn_value *alias = tn_build(&b, TN_IDENTITY, NULL, &c->value, 1);
    TN_TRY(b.status);
    for (int i = 0; i < graph->outlets.count; i++)
        if (tn_graph_output(graph, i) == c->value)
            tn_use_set(graph->result->inputs.at[i], alias);
    c->value = alias;
    return TN_OK;
}

static void take_name(tn_graph *graph, tn_value *value, const char *name)
{
    tn_node *node = tn_lookup_node(graph, name, strlen(name));
    tn_value *holder = !node                 ? tn_lookup_value(graph, name)
                       : node->outputs.count ? tn_output(node, 0)
                                             : tn_node_done(node);
    if (holder && holder != value)
        tn_rename_value(holder, tn_unused_name(graph, name));
    if (value)
        tn_rename_value(value, name);
}

static void relabel(tn_graph *graph, const change *changes, int count)
{
    for (int i = 0; i < graph->outlets.count; i++) {
        const change *c = changes;
        while (c < changes + count &&
               (c->value != tn_graph_output(graph, i) ||
                !(graph->model->dialect->names_nodes || is_labelled(graph, i, c->given))))
            c++;
        graph->outlets.at[i].label = c < changes + count ? c->fresh : graph->outlets.at[i].label;
    }
}

tn_status tn_rename_boundary(tn_model *model, tn_new_names names)
{
    tn_graph *graph = model->graph;
    bool names_nodes = model->dialect->names_nodes;
    change *changes = TN_ARRAY(model->arena, change, names.count);
    for (int i = 0; i < names.count; i++)
        TN_TRY(plan_change(graph, names.at[i], &changes[i]));
    TN_TRY(check_clashes(graph, changes, names.count));

    tn_renaming done = {.earlier = model->renamings};
    for (change *c = changes; c < changes + names.count; c++) {
        if (c->is_alias && names_nodes)
            TN_TRY(add_alias(graph, c));
        else
            TN_PUSH(model->arena, done.names,
                    (tn_new_name){names_nodes ? c->old : c->given, c->fresh});
    }
    relabel(graph, changes, names.count);
    for (const change *c = changes; c < changes + names.count; c++)
        take_name(graph, c->is_alias && !names_nodes ? NULL : c->value, c->fresh);
    model->renamings = TN_DUP(model->arena, tn_renaming, &done, 1);
    return TN_OK;
}

tn_status tn_undo_renamings(tn_model *model, const tn_renaming *last)
{
    for (const tn_renaming *r = model->renamings; r && r != last; r = r->earlier) {
        tn_new_names inverse = {0};
        for (int i = 0; i < r->names.count; i++)
            TN_PUSH(model->arena, inverse, (tn_new_name){r->names.at[i].fresh, r->names.at[i].old});
        TN_TRY(tn_rename_boundary(model, inverse));
    }
    model->renamings = last;
    return TN_OK;
}
