/* Function definitions. Only the signature is read in place; the body is, for each call. */
#include "graph/text/syntax.h"

/* From an opening bracket to just past its match. */
static tn_status skip_brackets(tn_reader *r)
{
    tn_scanner start = *r->s;
    int depth = 0;
    do {
        char c = tn_scan_peek(r->s);
        if (tn_scan_done(r->s))
            return tn_scan_fail(&start, "this bracket is never closed");
        depth += (c == '(' || c == '{') - (c == ')' || c == '}');
        if (c == '"' || c == '\'')
            TN_TRY(tn_scan_string(r->s, &(tn_text){r->scratch}));
        else
            r->s->next++;
    } while (depth > 0);
    return TN_OK;
}

static tn_status read_brackets(tn_reader *r, const char *opening, char **contents)
{
    tn_scanner inside = *r->s;
    TN_TRY(tn_scan_expect(&inside, opening));
    TN_TRY(skip_brackets(r));
    *contents = tn_strndup(r->scratch, inside.next, (size_t)(r->s->next - inside.next) - 1);
    return TN_OK;
}

/* As tn_op_spec has it. ONNX arguments have no types, and any may be left out. */
static tn_status read_arguments(tn_reader *r, const char **spec)
{
    char *rest;
    TN_TRY(read_brackets(r, "(", &rest));
    tn_text text = {r->model->arena};
    for (char *item; (item = strsep(&rest, ",;"));)
        if (item[strspn(item, " \t\r\n")])
            tn_text_printf(&text, "%s%s;", item, r->model->dialect->names_nodes ? "" : "?: any");
    *spec = tn_text_string(&text);
    return TN_OK;
}

static tn_status read_body(const tn_node *bindings, tn_graph *body)
{
    tn_scanner s = *(const tn_scanner *)body->function->origin;
    s.arena = body->model->arena;
    tn_reader r = {&s, body->model, tn_arena_new(s.arena), .bindings = bindings};
    TN_TRY(tn_read_graph(&r, body));
    tn_arena_free(r.scratch);
    return TN_OK;
}

static tn_status read_signature(tn_reader *r, tn_function *function)
{
    char *attrs = "";
    TN_TRY(read_arguments(r, &function->spec.inputs));
    TN_TRY(tn_scan_expect(r->s, "->"));
    TN_TRY(read_arguments(r, &function->spec.outputs));
    if (tn_scan_accept(r->s, "with"))
        TN_TRY(read_brackets(r, "(", &attrs));
    function->spec.attrs = tn_strdup(r->model->arena, attrs);
    TN_TRY_AT(tn_parse_signature(r->model->arena, &function->signature), "function '%s'",
              function->spec.name);
    return TN_OK;
}

static tn_status read_function(tn_reader *r, const char *start)
{
    const char *name, *domain;
    tn_scanner heading = *r->s;
    TN_TRY(tn_read_op(r, &name, &domain));
    if (tn_find_function(r->model, domain, name))
        return tn_scan_fail(&heading, "two functions are called '%s'", name);
    tn_function *function = tn_add_function(r->model, domain, name);
    function->read = read_body;
    TN_TRY(read_signature(r, function));

    tn_scanner *body = TN_DUP(r->model->arena, tn_scanner, r->s, 1);
    function->origin = body;
    TN_TRY(tn_scan_expect(body, "{"));
    TN_TRY(skip_brackets(r));
    function->text = tn_strndup(r->model->arena, start, (size_t)(r->s->next - start));
    return TN_OK;
}

static tn_status read_definitions(tn_reader *r)
{
    for (;;) {
        tn_scan_peek(r->s);
        const char *start = r->s->next;
        if (!tn_accept_keyword(r->s, "function"))
            return TN_OK;
        TN_TRY(read_function(r, start));
    }
}

tn_status tn_read_functions(tn_reader *r)
{
    tn_scanner *given = r->s, ahead = *given;
    if (!tn_accept_keyword(&ahead, "function"))
        return TN_OK;

    /* The bodies outlast the caller's text. All of it is kept, for the lines in messages. */
    const char *copy = tn_strndup(given->arena, given->start, (size_t)(given->end - given->start));
    tn_scanner own = {given->arena, copy, copy + (given->next - given->start),
                      copy + (given->end - given->start)};
    r->s = &own;
    tn_status status = read_definitions(r);
    r->s = given;
    given->next = given->start + (own.next - copy);
    return status;
}

void tn_write_functions(tn_writer *w, const tn_model *model)
{
    for (int i = 0; i < model->library->all.count; i++)
        if (model->library->all.at[i]->text)
            tn_text_printf(w->out, "%s\n\n", model->library->all.at[i]->text);
}

bool tn_is_written_by_name(const tn_graph *body)
{
    return body->function &&
           (body->is_deferred || (body->function->text && tn_is_as_defined(body)));
}

void tn_check_written(tn_writer *w, const tn_model *model, const char *domain, const char *name)
{
    const tn_function *function = tn_find_function(model, domain, name);
    if (function && !function->text && !w->options.abbreviate)
        tn_write_refusal(w, "a recursive or opaque use of the function", name);
}
