/* Names, keywords and the ends of lines. */
#include "graph/text/syntax.h"

#include <ctype.h>

bool tn_line_goes_on(tn_scanner *s)
{
    if (tn_scan_done(s))
        return false;
    const char *before = s->next;
    while (before > s->start && !tn_ends_line(before[-1]) && isspace((unsigned char)before[-1]))
        before--;
    return before > s->start && !tn_ends_line(before[-1]);
}

bool tn_accept_on_line(tn_scanner *s, const char *token)
{
    return tn_line_goes_on(s) && tn_scan_accept(s, token);
}

static bool is_name_character(char c)
{
    return isalnum((unsigned char)c) || c == '_' || c == '.' || c == '/';
}

/* Colons may stand inside a name, as in `split:1` and `onnx::Conv_7`. */
static size_t bare_prefix(const char *start, const char *end)
{
    size_t size = 0;
    for (const char *c = start; c < end && (is_name_character(*c) || (*c == ':' && size)); c++)
        size = *c == ':' ? size : (size_t)(c + 1 - start);
    return size;
}

size_t tn_bare_name_size(tn_scanner *s)
{
    tn_scan_peek(s);
    return bare_prefix(s->next, s->end);
}

char tn_peek_past_name(const tn_scanner *s)
{
    tn_scanner ahead = *s;
    char quote = tn_scan_peek(&ahead);
    size_t size = tn_bare_name_size(&ahead), left = (size_t)(ahead.end - ahead.next);
    if (quote == '"' || quote == '\'') {
        for (size = 1; size < left && ahead.next[size] != quote && ahead.next[size] != '\n';)
            size += ahead.next[size] == '\\' ? 2 : 1;
        size = size < left ? size + 1 : left;
    }
    ahead.next += size;
    return (char)(size ? tn_scan_peek(&ahead) : '\0');
}

bool tn_accept_keyword(tn_scanner *s, const char *keyword)
{
    if (tn_scan_peek(s) != keyword[0] || tn_bare_name_size(s) != strlen(keyword))
        return false;
    char after = tn_peek_past_name(s);
    return after != '=' && after != ',' && tn_scan_accept(s, keyword);
}

tn_status tn_text_scan_name(tn_scanner *s, const char **name)
{
    size_t size = tn_bare_name_size(s);
    if (size) {
        *name = tn_strndup(s->arena, s->next, size);
        s->next += size;
        return TN_OK;
    }
    if (tn_scan_peek(s) != '"' && tn_scan_peek(s) != '\'')
        return tn_scan_fail(s, "expected a name");

    tn_scanner start = *s;
    tn_text text = {s->arena};
    TN_TRY(tn_scan_string(s, &text));
    *name = tn_text_string(&text);
    return strlen(*name) == text.size ? TN_OK : tn_scan_fail(&start, "a name cannot hold a NUL");
}

bool tn_is_bare_name(const char *name)
{
    size_t size = strlen(name);
    return size > 0 && bare_prefix(name, name + size) == size && !tn_streq(name, "_");
}

void tn_write_name(tn_text *out, const char *name)
{
    if (tn_is_bare_name(name))
        tn_text_add(out, name);
    else
        tn_text_quoted(out, name, strlen(name));
}

tn_status tn_scan_list_end(tn_scanner *s, const char *closing, bool is_first, bool *ended)
{
    bool separated = is_first || tn_scan_accept(s, ",");
    *ended = tn_scan_accept(s, closing);
    return separated || *ended ? TN_OK : tn_scan_fail(s, "expected ',' or '%s'", closing);
}

tn_status tn_descend(tn_reader *r)
{
    if (++r->depth > TN_DEEPEST_TEXT)
        return tn_scan_fail(r->s, "the nesting is deeper than the limit of %d", TN_DEEPEST_TEXT);
    return TN_OK;
}

tn_scanner *tn_scanner_at(tn_reader *r, const char *place)
{
    r->s->next = place;
    return r->s;
}
