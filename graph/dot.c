/* Two graphs are drawn as one: a node that both have alike appears once, and the others in the
 * colour of their side. Constants are lines in their users' boxes. */
#include "graph/dot.h"

enum { LONGEST_LABEL = 60, MOST_CONSTANTS_SHOWN = 6 };

typedef struct side {
    const tn_graph *graph;
    char prefix;
    const char *fill, *line;
    bool *shown;
    const tn_node **twins;       /* By node id: the other side's node that is the same. */
    const struct side *drawn_in; /* Where the twins are drawn; NULL for here. */
} side;

static const tn_tensor *inlined(const tn_value *value)
{
    return value && value->node->kind == TN_CONST && value->node->controls.count == 0
               ? value->desc.constant
               : NULL;
}

static bool same_operand(const tn_value *a, const tn_value *b)
{
    if (inlined(a) && inlined(b))
        return tn_tensor_identical(inlined(a), inlined(b));
    return a && b ? tn_streq(a->name, b->name) : a == b;
}

static const tn_node *twin_of(const tn_node *node, const tn_graph *other)
{
    const tn_value *namesake =
        node->outputs.count ? tn_lookup_value(other, node->outputs.at[0]->name) : NULL;
    const tn_node *twin =
        namesake ? namesake->node : tn_lookup_node(other, node->name, strlen(node->name));
    bool same =
        twin && tn_streq(twin->op_name, node->op_name) && twin->inputs.count == node->inputs.count;
    for (int i = 0; same && i < node->inputs.count; i++)
        same = same_operand(tn_input(node, i), tn_input(twin, i));
    for (int i = 0; same && node->kind != TN_INPUT && i < node->attrs.count; i++) {
        const tn_attr *attr = &node->attrs.at[i], *its = tn_find_attr(twin, attr->name);
        same = attr->name[0] == '_' || attr->kind == TN_ATTR_GRAPH ||
               attr->kind == TN_ATTR_OPAQUE || (its && tn_attr_equal(attr, its));
    }
    return same ? twin : NULL;
}

/* One line of a label. DOT reads entities and backslashes even in quotes. */
static void put_line(tn_text *out, const char *text)
{
    size_t size = strlen(text), start = size > LONGEST_LABEL ? size - LONGEST_LABEL : 0;
    while ((text[start] & 0xc0) == 0x80)
        start++;
    tn_text_add(out, start ? "..." : "");
    for (const char *c = text + start; *c; c++) {
        if (*c == '&')
            tn_text_add(out, "&amp;");
        else if (*c == '"' || *c == '\\')
            tn_text_bytes(out, (char[]){'\\', *c}, 2);
        else
            tn_text_bytes(out, (unsigned char)*c < ' ' ? "?" : c, 1);
    }
    tn_text_add(out, "\\n");
}

static void put_type(tn_text *out, const tn_value *value)
{
    put_line(out, tn_type_text(out->arena, value->desc.dtype, value->desc.shape));
}

static void put_id(tn_text *out, const side *s, const tn_node *node)
{
    const tn_node *twin = s->drawn_in ? s->twins[node->id] : NULL;
    tn_text_printf(out, "%c%d", twin ? s->drawn_in->prefix : s->prefix, twin ? twin->id : node->id);
}

static void put_edges(tn_text *out, const side *s, const tn_node *node)
{
    for (int i = 0; i < tn_edge_count(node); i++) {
        const tn_value *value = tn_edge(node, i)->value;
        if (!value || inlined(value) || !s->shown[value->node->id])
            continue;
        bool joins_twins = s->twins && s->twins[node->id] && s->twins[value->node->id];
        if (joins_twins && s->drawn_in)
            continue;
        const char *colour = joins_twins || !s->twins ? "#555555" : s->line;
        tn_text_add(out, "  ");
        put_id(out, s, value->node);
        tn_text_add(out, " -> ");
        put_id(out, s, node);
        tn_text_printf(out, " [color=\"%s\", %slabel=\" ", colour,
                       value->index < 0 ? "style=dashed, " : "");
        if (value->index >= 0)
            put_type(out, value);
        tn_text_add(out, "\"];\n");
    }
}

static void put_node(tn_text *out, const side *s, const tn_node *node)
{
    bool is_output = false, is_plain = !s->twins || s->twins[node->id];
    tn_text_add(out, "  ");
    put_id(out, s, node);
    tn_text_add(out, " [label=\"");
    put_line(out, node->op_name);
    put_line(out, tn_node_label(node));
    for (int i = 0, shown = 0; i < node->inputs.count && shown < MOST_CONSTANTS_SHOWN; i++) {
        if (inlined(tn_input(node, i))) {
            tn_text_printf(out, "%d: ", i);
            put_type(out, tn_input(node, i));
            shown++;
        }
    }
    for (int i = 0; i < node->outputs.count; i++) {
        if (node->outputs.at[i]->output_count > 0) {
            tn_text_add(out, "output ");
            put_type(out, node->outputs.at[i]);
            is_output = true;
        }
    }
    tn_text_printf(out, "\", fillcolor=\"%s\", penwidth=%d];\n", is_plain ? "#f2f2f2" : s->fill,
                   is_output || node->kind == TN_INPUT ? 2 : 1);
}

static void put_side(tn_text *out, const side *s)
{
    TN_EACH_NODE (node, s->graph) {
        const tn_value *first = tn_output(node, 0);
        bool is_a_line = inlined(first) && first->output_count == 0 &&
                         first->use_count == tn_node_use_count(node);
        if (!s->shown[node->id] || is_a_line)
            continue;
        if (!s->drawn_in || !s->twins[node->id])
            put_node(out, s, node);
        put_edges(out, s, node);
    }
}

static void reach(tn_arena *arena, side *s, tn_nodes *found, tn_node *node)
{
    if (node && node->kind != TN_OUTPUT && !s->shown[node->id]) {
        s->shown[node->id] = true;
        TN_PUSH(arena, *found, node);
    }
}

static void show_around(tn_arena *arena, side *s, const tn_value *centre, int radius)
{
    tn_nodes found = {0};
    reach(arena, s, &found, centre ? centre->node : NULL);
    for (int next = 0; radius > 0; radius--) {
        for (int end = found.count; next < end; next++) {
            const tn_node *node = found.at[next];
            for (int i = 0; i < tn_edge_count(node); i++)
                reach(arena, s, &found, tn_edge_source(node, i));
            for (int i = 0; i < node->outputs.count && node->kind != TN_CONST; i++)
                TN_EACH_USE (use, node->outputs.at[i])
                    reach(arena, s, &found, use->user);
        }
    }
}

static void prepare(tn_arena *arena, side *s, const tn_model *other, const char *around, int radius)
{
    s->shown = TN_ARRAY(arena, bool, s->graph->node_ids);
    s->twins = other ? TN_ARRAY(arena, const tn_node *, s->graph->node_ids) : NULL;
    TN_EACH_NODE (node, s->graph) {
        s->shown[node->id] = !around;
        if (other)
            s->twins[node->id] = twin_of(node, other->graph);
    }
    if (around)
        show_around(arena, s, tn_lookup_value(s->graph, around), radius);
}

tn_status tn_write_dot(tn_text *out, const tn_model *model, const tn_model *changed,
                       const char *around, int radius)
{
    if (around && !(changed && tn_lookup_value(changed->graph, around)))
        TN_TRY(tn_graph_find_value(model->graph, around, &(tn_value *){NULL}));
    side before = {model->graph, 'a', "#f8d0cc", "#c0392b"},
         after = {changed ? changed->graph : NULL, 'b', "#cdebcf", "#22863a", .drawn_in = &before};
    prepare(out->arena, &before, changed, around, radius);
    if (changed) {
        prepare(out->arena, &after, model, around, radius);
        TN_EACH_NODE (node, after.graph)
            if (after.shown[node->id] && after.twins[node->id])
                before.shown[after.twins[node->id]->id] = true;
    }

    tn_text_add(out, "digraph {\n  node [shape=box, style=\"filled,rounded\", fontname=Helvetica, "
                     "fontsize=11];\n  edge [fontname=Helvetica, fontsize=9];\n");
    put_side(out, &before);
    if (changed)
        put_side(out, &after);
    tn_text_add(out, "}\n");
    return TN_OK;
}
