/* Dtypes, dims, shapes and types. */
#include "graph/text/syntax.h"

#include <ctype.h>

#define REF_SUFFIX "_ref"

static const char *const layout_names[] = {[TN_NCHW] = "NCHW", [TN_NHWC] = "NHWC"};

tn_dtype tn_accept_dtype(tn_scanner *s)
{
    char word[sizeof "DT_COMPLEX128_REF"] = "";
    size_t size = tn_bare_name_size(s), suffix = strlen(REF_SUFFIX);
    if (size >= sizeof word)
        return TN_UNTYPED;
    tn_copy(word, s->next, size);
    bool is_ref = size > suffix && tn_streq(word + size - suffix, REF_SUFFIX);
    word[is_ref ? size - suffix : size] = '\0';

    tn_dtype dtype = tn_dtype_named(word);
    s->next += dtype ? size : 0;
    return dtype && is_ref ? dtype | TN_REF : dtype;
}

tn_status tn_read_dtype(tn_scanner *s, tn_dtype *dtype)
{
    *dtype = tn_accept_dtype(s);
    return *dtype || tn_scan_accept(s, "?") ? TN_OK
                                            : tn_scan_fail(s, "expected a dtype, such as f32");
}

void tn_write_dtype(tn_text *out, tn_dtype dtype)
{
    const char *name = tn_dtype_short_name(dtype);
    tn_text_add(out, name ? name : "?");
    tn_text_add(out, name && (dtype & TN_REF) ? REF_SUFFIX : "");
}

typedef struct operation {
    const char *token;
    tn_dim (*apply)(tn_dim a, tn_dim b);
} operation;

/* Operators by how loosely they bind, then functions. */
enum { SUMS, PRODUCTS, ATOMS };
static const operation operations[][4] = {
    [SUMS] = {{"+", tn_dim_add}, {"-", tn_dim_sub}},
    [PRODUCTS] = {{"*", tn_dim_mul}, {"//", tn_dim_div}, {"%", tn_dim_mod}},
    [ATOMS] = {{"min(", tn_dim_min}, {"max(", tn_dim_max}, {"broadcast(", tn_dim_broadcast}},
};

static const operation *accept_operation(tn_scanner *s, int level)
{
    for (const operation *op = operations[level]; op->token; op++)
        if (tn_scan_accept(s, op->token))
            return op;
    return NULL;
}

static tn_status read_dim(tn_reader *r, int level, tn_dim *dim);

/* From after the opening parenthesis; without a function, there is one argument. */
static tn_status read_arguments(tn_reader *r, const operation *function, tn_dim *dim)
{
    TN_TRY(read_dim(r, SUMS, dim));
    for (tn_dim next; function && tn_scan_accept(r->s, ","); *dim = function->apply(*dim, next))
        TN_TRY(read_dim(r, SUMS, &next));
    return tn_scan_expect(r->s, ")");
}

static tn_status read_atom(tn_reader *r, tn_dim *dim)
{
    const operation *function = accept_operation(r->s, ATOMS);
    if (function || tn_scan_accept(r->s, "("))
        return read_arguments(r, function, dim);
    *dim = TN_UNKNOWN;
    if (tn_scan_accept(r->s, "?"))
        return TN_OK;
    if (tn_scan_accept(r->s, "-")) {
        TN_TRY(read_dim(r, ATOMS, dim));
        *dim = tn_dim_sub(0, *dim);
        return TN_OK;
    }

    char first = tn_scan_peek(r->s);
    if (isdigit((unsigned char)first))
        return tn_scan_integer(r->s, dim);
    if (!isalpha((unsigned char)first) && first != '_' && first != '"' && first != '\'')
        return tn_scan_fail(r->s, "expected a dim: a number, a symbol or '?'");
    const char *name;
    bool is_quoted = first == '"' || first == '\'';
    TN_TRY(is_quoted ? tn_text_scan_name(r->s, &name) : tn_scan_word(r->s, &name));
    const tn_expr *printed =
        r->knows_identifiers ? tn_map_get(&r->model->dims->by_identifier, name) : NULL;
    if (printed || !is_quoted || !tn_is_placeholder(name))
        *dim = printed ? tn_dim_for(printed) : tn_dim_named(r->model->dims, name);
    return TN_OK;
}

static tn_status read_dim(tn_reader *r, int level, tn_dim *dim)
{
    if (level == ATOMS) {
        TN_TRY(tn_descend(r));
        TN_TRY(read_atom(r, dim));
        r->depth--;
        return TN_OK;
    }
    TN_TRY(read_dim(r, level + 1, dim));
    for (const operation *op; (op = accept_operation(r->s, level));) {
        tn_dim next;
        TN_TRY(read_dim(r, level + 1, &next));
        *dim = op->apply(*dim, next);
    }
    return TN_OK;
}

tn_status tn_read_shape(tn_reader *r, tn_shape *shape)
{
    *shape = tn_unknown_shape();
    TN_TRY(tn_scan_expect(r->s, "["));
    if (tn_scan_accept(r->s, "*"))
        return tn_scan_expect(r->s, "]");

    tn_dim dims[TN_MAX_RANK];
    for (int rank = 0;; rank++) {
        bool ended;
        TN_TRY(tn_scan_list_end(r->s, "]", rank == 0, &ended));
        if (ended) {
            *shape = tn_shape_copy(r->model->arena, (tn_shape){rank, dims});
            return TN_OK;
        }
        if (rank == TN_MAX_RANK)
            return tn_scan_fail(r->s, "the rank is over the limit of %d", TN_MAX_RANK);
        const char *at = r->s->next;
        TN_TRY(read_dim(r, SUMS, &dims[rank]));
        if (tn_dim_below(dims[rank], -1))
            return tn_scan_fail(tn_scanner_at(r, at), "a dim cannot be negative");
        dims[rank] = dims[rank] == -1 ? TN_UNKNOWN : dims[rank];
    }
}

tn_status tn_read_type(tn_reader *r, tn_desc *type)
{
    *type = (tn_desc){0};
    TN_TRY(tn_read_dtype(r->s, &type->dtype));
    TN_TRY(tn_read_shape(r, &type->shape));
    for (int layout = TN_NCHW; layout < TN_COUNT(layout_names); layout++)
        if (tn_accept_on_line(r->s, layout_names[layout]))
            type->layout = (tn_layout)layout;
    return TN_OK;
}

tn_status tn_text_scan_type(tn_model *model, tn_scanner *scanner, tn_desc *type)
{
    return tn_read_type(&(tn_reader){scanner, model, scanner->arena, .knows_identifiers = true},
                        type);
}

tn_status tn_text_scan_dim(tn_model *model, tn_scanner *scanner, tn_dim *dim)
{
    return read_dim(&(tn_reader){scanner, model, scanner->arena, .knows_identifiers = true}, SUMS,
                    dim);
}

/* A symbol goes by the name that it has in the file; one that tenon named has none. */
static void write_dim(tn_text *out, tn_dim dim)
{
    const tn_expr *symbol = tn_expr_of(dim);
    if (!symbol || symbol->form != TN_FORM_SYMBOL)
        tn_text_dim(out, dim);
    else if (symbol->origin != TN_NAMED)
        tn_text_add(out, "?");
    else if (*symbol->name && tn_streq(symbol->name, symbol->identifier))
        tn_text_add(out, symbol->name);
    else
        tn_text_quoted(out, symbol->name, strlen(symbol->name));
}

void tn_write_shape(tn_text *out, tn_shape shape)
{
    tn_text_add(out, shape.rank < 0 ? "[*" : "[");
    for (int i = 0; i < shape.rank; i++) {
        tn_text_add(out, i ? "," : "");
        write_dim(out, shape.dims[i]);
    }
    tn_text_add(out, "]");
}

void tn_write_type(tn_text *out, const tn_desc *type)
{
    tn_write_dtype(out, type->dtype);
    tn_write_shape(out, type->shape);
    if (type->layout)
        tn_text_printf(out, " %s", layout_names[type->layout]);
}

void tn_text_type(tn_text *out, tn_dtype dtype, tn_shape shape)
{
    tn_write_dtype(out, dtype);
    tn_text_shape(out, shape);
}
