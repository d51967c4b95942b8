/* Writes the header, and the lines of a graph. */
#include "graph/text/syntax.h"

void tn_write_refusal(tn_writer *w, const char *what, const char *name)
{
    tn_text_add(w->out, "<no text>");
    if (!w->options.abbreviate && w->status == TN_OK)
        w->status = tn_fail(TN_UNSUPPORTED, "the text form cannot hold %s '%s'", what, name);
}

static void indent(tn_writer *w)
{
    for (int i = 0; i < w->depth; i++)
        tn_text_add(w->out, "    ");
}

static void write_inferred_types(tn_text *out, const tn_node *node)
{
    if (node->kind == TN_INPUT || node->kind == TN_CONST)
        return;
    for (int i = 0; i < node->outputs.count; i++) {
        tn_text_add(out, i ? ", " : "  # ");
        tn_text_type(out, node->outputs.at[i]->desc.dtype, node->outputs.at[i]->desc.shape);
    }
}

static void write_line(tn_writer *w, const tn_node *node)
{
    bool was_refused = w->status != TN_OK;
    indent(w);
    tn_write_node(w, node);
    if (w->options.show_types)
        write_inferred_types(w->out, node);
    tn_text_add(w->out, "\n");
    if (w->status != TN_OK && !was_refused)
        tn_locate_error("node '%s' (%s)", tn_node_label(node), node->op_name);
}

static void write_graph(tn_writer *w, const tn_graph *graph)
{
    if (*graph->name && !tn_streq(graph->name, "graph")) {
        indent(w);
        tn_text_add(w->out, "graph ");
        tn_write_name(w->out, graph->name);
        tn_text_add(w->out, "\n");
    }
    int inputs = 0; /* The order of their lines is the order of the graph's inputs. */
    TN_EACH_NODE (node, graph)
        if (!tn_node_is_implied(w, node))
            write_line(w, node->kind == TN_INPUT ? graph->inputs.at[inputs++] : node);
    write_line(w, graph->result);
}

void tn_write_body(tn_writer *w, const tn_graph *body)
{
    if (w->one_line) {
        tn_text_add(w->out, "{...}");
        return;
    }
    tn_text_add(w->out, "{\n");
    w->depth++;
    write_graph(w, body);
    w->depth--;
    indent(w);
    tn_text_add(w->out, "}");
}

static void write_header(tn_text *out, const tn_model *model)
{
    tn_text_printf(out, "tenon %d\n%s", TN_TEXT_VERSION, model->dialect->name);
    if (model->dialect->default_opset)
        tn_text_printf(out, " %" PRId64, tn_model_opset(model, ""));
    tn_text_printf(out, " %s %" PRId64 "\n", model->dialect->version_name, model->version);
    for (int i = 0; i < model->opsets.count; i++) {
        if (!*tn_plain_domain(model->opsets.at[i].domain))
            continue;
        tn_text_add(out, "import ");
        tn_write_name(out, model->opsets.at[i].domain);
        tn_text_printf(out, " %" PRId64 "\n", model->opsets.at[i].version);
    }
    tn_text_add(out, "\n");
}

tn_status tn_text_write_model(tn_text *out, const tn_model *model, tn_print_options options)
{
    tn_writer w = {out, options};
    if (!options.omit_header)
        write_header(out, model);
    tn_write_functions(&w, model);
    write_graph(&w, model->graph);
    return w.status;
}

void tn_text_node(tn_text *out, const tn_node *node)
{
    tn_write_node(&(tn_writer){out, {.abbreviate = true}, .one_line = true}, node);
}
