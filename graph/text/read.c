/* Reads the header, and the statements of a graph. */
#include "graph/text/syntax.h"

#include <ctype.h>

static tn_status end_statement(tn_scanner *s)
{
    if (tn_accept_on_line(s, ";") || !tn_line_goes_on(s) || tn_scan_peek(s) == '}')
        return TN_OK;
    return tn_scan_fail(s, "expected the end of the line");
}

static bool statement_goes_on(tn_scanner *s)
{
    return tn_line_goes_on(s) && tn_scan_peek(s) != ';' && tn_scan_peek(s) != '}';
}

static tn_status read_output(tn_reader *r)
{
    tn_graph *graph = r->scope->graph;
    int first = r->scope->references.count;
    TN_TRY(tn_read_edge(r, graph->result));
    for (int i = first; i < r->scope->references.count && r->scope->references.at[i].use; i++)
        TN_PUSH(r->model->arena, graph->outlets, (tn_outlet){r->scope->references.at[i].name});
    if (graph->outlets.count > 0 && tn_accept_on_line(r->s, "as"))
        TN_TRY(tn_text_scan_name(r->s, &TN_LAST(graph->outlets).label));
    return TN_OK;
}

static tn_status read_outputs(tn_reader *r)
{
    r->scope->has_outputs = true;
    for (bool more = statement_goes_on(r->s); more; more = tn_accept_on_line(r->s, ","))
        TN_TRY(read_output(r));
    return TN_OK;
}

static tn_status read_statement(tn_reader *r)
{
    if (tn_accept_keyword(r->s, "output"))
        return read_outputs(r);
    if (tn_accept_keyword(r->s, "graph"))
        return tn_text_scan_name(r->s, &r->scope->graph->name);
    return tn_read_node(r);
}

static tn_status read_statements(tn_reader *r)
{
    while (!tn_scan_done(r->s) && tn_scan_peek(r->s) != '}') {
        TN_TRY(read_statement(r));
        TN_TRY(end_statement(r->s));
    }
    return tn_link_graph(r);
}

tn_status tn_read_graph(tn_reader *r, tn_graph *graph)
{
    tn_scope scope = {graph, r->scope};
    while (scope.places.count < graph->node_ids) /* A function's arguments are there already. */
        TN_PUSH(r->scratch, scope.places, r->s->next);
    r->scope = &scope;
    tn_status status = read_statements(r);
    r->scope = scope.outer;
    return status;
}

static tn_status read_version(tn_scanner *s)
{
    if (!tn_accept_keyword(s, "tenon"))
        return TN_OK;
    tn_scanner start = *s;
    int64_t version;
    TN_TRY(tn_scan_integer(s, &version));
    if (version < 1 || version > TN_TEXT_VERSION) {
        tn_scan_complain(&start, "this tenon reads the text form up to version %d",
                         TN_TEXT_VERSION);
        return TN_UNSUPPORTED;
    }
    return end_statement(s);
}

static bool accept_format(tn_scanner *s, tn_format_id *format)
{
    for (tn_format_id named = 0; named < TN_FORMAT_COUNT; named++) {
        if (tn_accept_keyword(s, tn_dialect_of(named)->name)) {
            *format = named;
            return true;
        }
    }
    return false;
}

/* What follows `onnx` or `tensorflow`. */
static tn_status read_format_versions(tn_scanner *s, tn_model *model)
{
    int64_t opset = model->dialect->default_opset;
    if (opset && tn_line_goes_on(s) && isdigit((unsigned char)tn_scan_peek(s)))
        TN_TRY(tn_scan_integer(s, &opset));
    if (opset)
        tn_model_import(model, "", opset);
    if (tn_accept_on_line(s, model->dialect->version_name))
        TN_TRY(tn_scan_integer(s, &model->version));
    return end_statement(s);
}

static tn_status read_imports(tn_scanner *s, tn_model *model)
{
    while (tn_accept_keyword(s, "import")) {
        tn_opset opset;
        TN_TRY(tn_text_scan_name(s, &opset.domain));
        TN_TRY(tn_scan_integer(s, &opset.version));
        TN_TRY(end_statement(s));
        TN_TRY(tn_model_import(model, opset.domain, opset.version));
    }
    return TN_OK;
}

static void inherit_versions(tn_model *model, const tn_model *like)
{
    if (!like) {
        tn_model_import(model, "", model->dialect->default_opset);
        return;
    }
    model->version = like->version;
    for (int i = 0; i < like->opsets.count; i++)
        tn_model_import(model, tn_strdup(model->arena, like->opsets.at[i].domain),
                        like->opsets.at[i].version);
}

static tn_status read_model(tn_reader *r, bool names_format, const tn_model *like)
{
    if (names_format)
        TN_TRY(read_format_versions(r->s, r->model));
    else
        inherit_versions(r->model, like);
    TN_TRY(read_imports(r->s, r->model));
    if (r->model->dialect->default_opset && r->model->opsets.count == 0)
        return tn_scan_fail(r->s, "an ONNX model needs an opset above 0, or an import");
    TN_TRY(tn_read_functions(r));
    TN_TRY(tn_read_graph(r, r->model->graph));
    return tn_scan_done(r->s) ? TN_OK : tn_scan_fail(r->s, "this brace closes nothing");
}

static tn_status try_read_model(tn_reader *r, bool names_format, const tn_model *like)
{
    TN_GUARDED(read_model(r, names_format, like));
}

tn_status tn_text_scan_model(tn_arena *parent, tn_ops *ops, tn_scanner *scanner,
                             tn_read_options options, tn_model **model)
{
    TN_TRY(read_version(scanner));
    tn_format_id format = options.like ? tn_model_format(options.like) : TN_ONNX;
    bool names_format = accept_format(scanner, &format);

    tn_model *made = tn_model_new(parent, ops, format);
    tn_scanner s = *scanner;
    s.arena = made->arena;
    tn_reader r = {&s, made, tn_arena_new(made->arena), .allows_elided = options.allows_elided};
    tn_status status = try_read_model(&r, names_format, options.like);
    tn_arena_free(r.scratch);
    if (status != TN_OK) {
        tn_model_release(made);
        return status;
    }
    scanner->next = s.next;
    *model = made;
    return TN_OK;
}

tn_status tn_text_check_encoding(const char *text, size_t size)
{
    if (size >= 2 && (memcmp(text, "\xff\xfe", 2) == 0 || memcmp(text, "\xfe\xff", 2) == 0))
        return tn_fail(TN_INVALID, "the text is UTF-16; save it as UTF-8");
    return TN_OK;
}

tn_status tn_text_read_model(tn_arena *parent, tn_ops *ops, const char *text, size_t size,
                             tn_model **model)
{
    TN_TRY(tn_text_check_encoding(text, size));
    tn_scanner scanner = tn_scanner_over(tn_arena_new(parent), text, size);
    tn_status status = tn_text_scan_model(parent, ops, &scanner, (tn_read_options){0}, model);
    tn_arena_free(scanner.arena);
    return status;
}
