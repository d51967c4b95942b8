#include "api/literals.h"

#include "graph/text/text.h"

/* A list may be bare, or as Python prints one or a tuple. Gives what must close it, or NULL. */
static const char *start_list(tn_scanner *s)
{
    return tn_scan_accept(s, "[") ? "]" : tn_scan_accept(s, "(") ? ")" : NULL;
}

static bool has_next(tn_scanner *s, const char *closer)
{
    return tn_scan_accept(s, ",") && !(closer && tn_scan_peek(s) == *closer);
}

static tn_status end_list(tn_scanner *s, const char *closer)
{
    TN_TRY(closer ? tn_scan_expect(s, closer) : TN_OK);
    return tn_scan_done(s) ? TN_OK
                           : tn_scan_fail(s, closer ? "expected the end" : "expected a comma");
}

static tn_dim as_stated(void *table, tn_dim part)
{
    const tn_dim *stated = tn_map_get_bytes(&((tn_dim_table *)table)->stated, &part, sizeof part);
    return stated && *stated != part ? tn_dim_substitute(*stated, as_stated, table) : part;
}

static tn_status scan_dim(tn_scanner *s, tn_model *model, tn_dim *dim)
{
    *dim = TN_UNKNOWN;
    if (tn_scan_accept(s, "?") || tn_scan_accept(s, "None"))
        return TN_OK;
    bool is_negated = tn_scan_peek(s) == '-';
    TN_TRY(tn_text_scan_dim(model, s, dim));
    if (is_negated && *dim == -1) {
        *dim = TN_UNKNOWN;
        return TN_OK;
    }
    *dim = tn_dim_substitute(*dim, as_stated, model->dims);
    if (*dim == TN_UNKNOWN || tn_dim_lost_at(*dim))
        return tn_fail(TN_INVALID, "a dim must be a number, or follow from the inputs' dims");
    return tn_check_size(model->arena, *dim);
}

tn_status tn_check_size(tn_arena *arena, tn_dim dim)
{
    if (!tn_dim_below(dim, 0) && !tn_dim_below(TN_LARGEST_SIZE, dim))
        return TN_OK;
    return tn_fail(TN_INVALID, "the size %s is %s", tn_dim_text(arena, dim),
                   tn_dim_below(dim, 0) ? "negative" : "too large");
}

/* As in "(h + 1) // 2, w". */
static bool starts_with_term(const char *text)
{
    text += strspn(text, " ");
    for (int depth = 0, i = 0; *text == '(' && text[i]; i++) {
        depth += (text[i] == '(') - (text[i] == ')');
        if (depth == 0)
            return text[i + 1 + strspn(text + i + 1, " ")] != '\0';
    }
    return false;
}

tn_status tn_parse_dims_literal(tn_model *model, const char *text, tn_dim *dims, int *rank)
{
    tn_scanner s = tn_scanner_of(model->arena, text);
    const char *closer = starts_with_term(text) ? NULL : start_list(&s);
    bool is_scalar = tn_scan_done(&s) || (closer && tn_scan_peek(&s) == *closer);
    for (*rank = 0; !is_scalar && (*rank == 0 || has_next(&s, closer)); ++*rank) {
        if (*rank == TN_MAX_RANK)
            return tn_fail(TN_INVALID, "it has more than %d dims", TN_MAX_RANK);
        TN_TRY(scan_dim(&s, model, &dims[*rank]));
    }
    return end_list(&s, closer);
}

/* Appends one element of that dtype. */
static tn_status scan_element(tn_scanner *s, tn_dtype dtype, tn_text *elements)
{
    double real = 0;
    int64_t integer = tn_scan_accept(s, "true") || tn_scan_accept(s, "True");
    bool is_real = !tn_dtype_in(dtype, TN_INTEGERS | TN_ONLY(TN_BOOL));
    if (integer || tn_scan_accept(s, "false") || tn_scan_accept(s, "False"))
        real = (double)integer;
    else
        TN_TRY(is_real ? tn_scan_real(s, &real) : tn_scan_integer(s, &integer));

    double element[2];
    int64_t kept = integer;
    tn_convert(dtype, element, is_real ? TN_FLOAT64 : TN_INT64, is_real ? (void *)&real : &integer,
               1);
    tn_convert(TN_INT64, &kept, dtype, element, !is_real);
    tn_text_bytes(elements, element, tn_dtype_size(dtype));
    return kept == integer
               ? TN_OK
               : tn_fail(TN_INVALID, "%" PRId64 " is no %s", integer, tn_dtype_label(dtype));
}

tn_status tn_parse_tensor_literal(tn_arena *arena, tn_dtype dtype, tn_shape shape, const char *text,
                                  const tn_tensor **constant)
{
    tn_text elements = {arena};
    tn_scanner s = tn_scanner_of(arena, text);
    const char *closer = start_list(&s);
    int64_t count = 0, needed;
    for (; count == 0 || has_next(&s, closer); count++)
        TN_TRY(scan_element(&s, dtype, &elements));
    TN_TRY(end_list(&s, closer));

    if (!tn_shape_is_concrete(shape) && shape.rank > 1)
        return tn_fail(TN_INVALID, "its shape is not fixed; give it one first");
    if (!tn_shape_is_concrete(shape))
        shape = (tn_shape){shape.rank == 1 || count > 1 || closer, &count};
    TN_TRY(tn_count_elements(dtype, shape, &needed));
    if (count != needed && count != 1)
        return tn_fail(TN_INVALID, "it has %" PRId64 " elements, not %" PRId64, needed, count);
    tn_tensor *tensor = tn_tensor_header(arena, dtype, shape);
    tensor->stored.elements = elements.data;
    tensor->stored.count = tn_min(count, needed);
    *constant = tensor;
    return TN_OK;
}
