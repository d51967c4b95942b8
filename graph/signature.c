/* Parses the specs of an op's arguments and attributes; tenon/op.h has the syntax. */
#include "graph/op.h"

const tn_attr_def *tn_find_attr_def(const tn_op *op, const char *name)
{
    for (int i = 0; i < op->attrs.count; i++)
        if (tn_streq(op->attrs.at[i].value.name, name))
            return &op->attrs.at[i];
    return NULL;
}

bool tn_attr_allowed(const tn_attr_def *def, const tn_attr *attr)
{
    for (int i = 0; i < attr->count && def->allowed.count > 0; i++) {
        bool found = false;
        for (int j = 0; j < def->allowed.count; j++)
            found |= tn_attr_items_equal(attr, i, &def->allowed, j);
        if (!found)
            return false;
    }
    return true;
}

static tn_status scan_label(tn_scanner *s, const char **name, bool *optional)
{
    TN_TRY(tn_scan_word(s, name));
    *optional = tn_scan_accept(s, "?");
    return tn_scan_expect(s, ":");
}

static tn_status scan_separator(tn_scanner *s)
{
    return tn_scan_done(s) ? TN_OK : tn_scan_expect(s, ";");
}

static tn_status scan_kind(tn_scanner *s, tn_attr_def *def)
{
    def->value.is_list = tn_scan_accept(s, "list({");
    if (!def->value.is_list && !tn_scan_accept(s, "{"))
        return tn_scan_attr_kind(s, &def->value);

    bool quoted = tn_scan_peek(s) == '\'' || tn_scan_peek(s) == '"';
    def->value.kind = def->allowed.kind = quoted ? TN_ATTR_STRING : TN_ATTR_DTYPE;
    return tn_scan_attr_items(s, &def->allowed, def->value.is_list ? "})" : "}");
}

tn_status tn_parse_attr_defs(tn_arena *arena, const char *text, tn_attr_defs *defs)
{
    for (tn_scanner s = tn_scanner_of(arena, text ? text : ""); !tn_scan_done(&s);) {
        tn_attr_def def = {.minimum = INT64_MIN};
        TN_TRY(scan_label(&s, &def.value.name, &def.optional));
        TN_TRY(scan_kind(&s, &def));
        if (tn_scan_accept(&s, ">="))
            TN_TRY(tn_scan_integer(&s, &def.minimum));
        def.has_default = tn_scan_accept(&s, "=");
        if (def.has_default)
            TN_TRY(tn_scan_attr_value(&s, &def.value));
        if (!tn_attr_allowed(&def, &def.value))
            return tn_fail(TN_INVALID, "the default of '%s' is not an allowed value",
                           def.value.name);
        TN_TRY(scan_separator(&s));
        TN_PUSH(arena, *defs, def);
    }
    return TN_OK;
}

/* Declares the variable unless the spec has. One that operands bind may be left out of a node. */
static tn_status use_variable(tn_arena *arena, tn_op *op, const char *name, tn_attr_kind kind,
                              bool bound)
{
    tn_attr_def *def = (tn_attr_def *)tn_find_attr_def(op, name);
    if (!def) {
        TN_PUSH(arena, op->attrs, (tn_attr_def){{name, kind}, .optional = kind == TN_ATTR_DTYPE});
        return TN_OK;
    }
    def->optional |= bound && kind == TN_ATTR_DTYPE && !def->value.is_list;
    if (def->value.kind != kind)
        return tn_fail(TN_INVALID, "'%s' is used as %s", name, tn_attr_kind_name(kind, false));
    return TN_OK;
}

static tn_status scan_type(tn_scanner *s, tn_op *op, tn_arg *arg, bool is_input)
{
    const char *word;
    arg->is_ref = tn_scan_accept(s, "Ref(");
    TN_TRY(tn_scan_word(s, &word));
    if (tn_scan_accept(s, "*")) {
        arg->count_var = word;
        TN_TRY(use_variable(s->arena, op, word, TN_ATTR_INT, is_input));
        TN_TRY(tn_scan_word(s, &word));
    }
    if (arg->is_ref)
        TN_TRY(tn_scan_expect(s, ")"));
    arg->variadic = tn_scan_accept(s, "...");
    arg->dtype = tn_find_attr_def(op, word) ? TN_UNTYPED : tn_dtype_named(word);
    if (arg->dtype != TN_UNTYPED || tn_streq(word, "any"))
        return TN_OK;

    const tn_attr_def *def = tn_find_attr_def(op, word);
    arg->type_var = word;
    arg->is_type_list = def && def->value.is_list;
    return use_variable(s->arena, op, word, TN_ATTR_DTYPE, is_input);
}

static tn_status parse_args(tn_arena *arena, const char *text, tn_op *op, tn_args *args)
{
    for (tn_scanner s = tn_scanner_of(arena, text ? text : ""); !tn_scan_done(&s);) {
        tn_arg arg = {0};
        if (args->count > 0 && TN_LAST(*args).variadic)
            return tn_scan_fail(&s, "only the last argument may repeat");
        TN_TRY(scan_label(&s, &arg.name, &arg.optional));
        TN_TRY(scan_type(&s, op, &arg, args == &op->inputs));
        TN_TRY(scan_separator(&s));
        TN_PUSH(arena, *args, arg);
    }
    return TN_OK;
}

tn_status tn_parse_signature(tn_arena *arena, tn_op *op)
{
    *op = (tn_op){op->spec, op->other};
    TN_TRY_AT(tn_parse_attr_defs(arena, op->spec->attrs, &op->attrs), "attributes");
    TN_TRY_AT(parse_args(arena, op->spec->inputs, op, &op->inputs), "inputs");
    TN_TRY_AT(parse_args(arena, op->spec->outputs, op, &op->outputs), "outputs");
    op->parsed = true;
    return TN_OK;
}
