/* Two graphs are drawn as one: a node that both have alike appears once, and the others in the
 * colour of their side. Constants are lines in their users' boxes, and bodies are frames. */
#include "graph/dot.h"

#include <tenon/outline.h>

#include "graph/text/text.h"

enum { LONGEST_LABEL = 60, MOST_CONSTANTS_SHOWN = 6, MOST_ELEMENTS_SHOWN = 8 };
enum { LARGEST_BODY_NEARBY = 40 }; /* Nodes of one that is drawn in a part of a graph. */

typedef struct picture {
    tn_text *out;
    bool compares, is_part;
    int graphs; /* Drawn so far, which keeps the ids of their nodes apart. */
} picture;

typedef struct side {
    const tn_graph *graph; /* NULL if only the other side has the body. */
    int number;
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
    tn_text text = {out->arena};
    if (inlined(value) && inlined(value)->count <= MOST_ELEMENTS_SHOWN)
        tn_text_constant(&text, inlined(value));
    else
        tn_text_add(&text, tn_type_text(out->arena, value->desc.dtype, value->desc.shape));
    put_line(out, tn_text_string(&text));
}

static void put_id(tn_text *out, const side *s, const tn_node *node)
{
    const tn_node *twin = s->drawn_in ? s->twins[node->id] : NULL;
    tn_text_printf(out, "n%d_%d", twin ? s->drawn_in->number : s->number,
                   twin ? twin->id : node->id);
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
    for (const tn_node *node = s->graph ? s->graph->first : NULL; node; node = node->next) {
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

static void reach(tn_arena *arena, side *s, tn_nodes *found, tn_node *node, bool only_changes)
{
    if (node && node->kind != TN_OUTPUT && !s->shown[node->id] &&
        !(only_changes && s->twins[node->id])) {
        s->shown[node->id] = true;
        TN_PUSH(arena, *found, node);
    }
}

/* Shows what is near the nodes that are shown. */
static void spread(tn_arena *arena, side *s, int radius, bool only_changes)
{
    tn_nodes found = {0};
    TN_EACH_NODE (node, s->graph)
        if (s->shown[node->id])
            TN_PUSH(arena, found, node);
    for (int next = 0; radius > 0 && next < found.count; radius--) {
        for (int end = found.count; next < end; next++) {
            const tn_node *node = found.at[next];
            for (int i = 0; i < tn_edge_count(node); i++)
                reach(arena, s, &found, tn_edge_source(node, i), only_changes);
            for (int i = 0; i < node->outputs.count && node->kind != TN_CONST; i++)
                TN_EACH_USE (use, node->outputs.at[i])
                    reach(arena, s, &found, use->user, only_changes);
        }
    }
}

static void share_shown(const side *from, side *to)
{
    TN_EACH_NODE (node, from->graph)
        if (from->shown[node->id] && from->twins[node->id])
            to->shown[from->twins[node->id]->id] = true;
}

/* A side that lacks the tensor shows what it has between the nodes that the other shows. */
static void show_around(tn_arena *arena, side sides[2], const char *around, int radius)
{
    const tn_value *centres[2] = {0};
    for (int i = 0; i < 2 && sides[i].graph; i++) {
        centres[i] = tn_lookup_value(sides[i].graph, around);
        if (centres[i])
            sides[i].shown[centres[i]->node->id] = true;
        spread(arena, &sides[i], radius, false);
    }
    for (int i = 1; i >= 0 && sides[1].graph; i--) {
        share_shown(&sides[!i], &sides[i]);
        spread(arena, &sides[i], centres[i] ? 0 : radius, true);
    }
}

static void prepare(picture *p, side sides[2], const tn_graph *a, const tn_graph *b, bool is_shown)
{
    sides[0] = (side){a, p->graphs++, "#f8d0cc", "#c0392b"};
    sides[1] = (side){b, p->graphs++, "#cdebcf", "#22863a", .drawn_in = &sides[0]};
    for (side *s = sides; s < sides + 2; s++) {
        const tn_graph *other = s == sides ? b : a;
        if (!s->graph)
            continue;
        s->shown = TN_ARRAY(p->out->arena, bool, s->graph->node_ids);
        s->twins =
            p->compares ? TN_ARRAY(p->out->arena, const tn_node *, s->graph->node_ids) : NULL;
        TN_EACH_NODE (node, s->graph) {
            s->shown[node->id] = is_shown;
            const tn_node *twin;
            if (other && tn_node_likeness(node, other, &twin) == TN_ALIKE)
                s->twins[node->id] = twin;
        }
    }
}

static void put_both(picture *p, const side sides[2]);

static const char *body_name(const tn_node *node, const tn_graph *body)
{
    for (int i = 0; i < node->attrs.count; i++)
        for (int k = 0; node->attrs.at[i].kind == TN_ATTR_GRAPH && k < node->attrs.at[i].count; k++)
            if (node->attrs.at[i].graphs[k] == body)
                return node->attrs.at[i].name;
    return "body";
}

static void put_body(picture *p, const side *s, const tn_node *node, int index)
{
    const tn_node *twin = s->twins ? s->twins[node->id] : NULL;
    const tn_graph *own = tn_node_body(node, index),
                   *other =
                       twin && index < tn_node_body_count(twin) ? tn_node_body(twin, index) : NULL;
    if (p->is_part && own->node_count > LARGEST_BODY_NEARBY)
        return;
    side inner[2];
    prepare(p, inner, s->drawn_in ? NULL : own, s->drawn_in ? own : other, true);
    tn_text_printf(p->out, "  subgraph cluster%d {\n  label=\"", inner[0].number);
    put_line(p->out, body_name(node, own));
    tn_text_add(p->out, "\"; style=rounded; color=\"#999999\";\n");
    put_both(p, inner);
    tn_text_add(p->out, "  }\n");

    const tn_value *result = own->outlets.count ? tn_graph_output(own, 0) : NULL;
    if (!result)
        return;
    tn_text_add(p->out, "  ");
    put_id(p->out, &inner[s->drawn_in != NULL], result->node);
    tn_text_add(p->out, " -> ");
    put_id(p->out, s, node);
    tn_text_printf(p->out, " [style=dotted, ltail=cluster%d];\n", inner[0].number);
}

static void put_both(picture *p, const side sides[2])
{
    for (const side *s = sides; s < sides + 2; s++) {
        put_side(p->out, s);
        for (const tn_node *node = s->graph ? s->graph->first : NULL; node; node = node->next)
            for (int i = 0; i < tn_node_body_count(node); i++)
                if (s->shown[node->id] && !(s->drawn_in && s->twins[node->id]))
                    put_body(p, s, node, i);
    }
}

tn_status tn_write_dot(tn_text *out, const tn_model *model, const tn_model *changed,
                       const char *around, int radius)
{
    if (around && !(changed && tn_lookup_value(changed->graph, around)))
        TN_TRY(tn_graph_find_value(model->graph, around, &(tn_value *){NULL}));
    picture p = {out, changed != NULL, around != NULL};
    side sides[2];
    prepare(&p, sides, model->graph, changed ? changed->graph : NULL, !around);
    if (around)
        show_around(out->arena, sides, around, radius);

    tn_text_add(out,
                "digraph {\n  graph [compound=true, fontname=Helvetica, fontsize=10];\n"
                "  node [shape=box, style=\"filled,rounded\", fontname=Helvetica, fontsize=11];\n"
                "  edge [fontname=Helvetica, fontsize=9];\n");
    put_both(&p, sides);
    if (changed)
        tn_text_add(out, "  label=\"Red: only in the first model. Green: only in the second.\";\n");
    tn_text_add(out, "}\n");
    return TN_OK;
}
