/* Reads the pieces that all of tenon's text syntaxes share: words, numbers, quoted strings,
 * punctuation and `#` comments. Each function skips the space before its piece. */
#ifndef TN_BASE_SCANNER_H
#define TN_BASE_SCANNER_H

#include "base/text.h"

typedef struct tn_scanner {
    tn_arena *arena; /* Receives words and strings. */
    const char *start, *next, *end;
} tn_scanner;

/* Passes over a UTF-8 byte-order mark. */
tn_scanner tn_scanner_over(tn_arena *arena, const char *text, size_t size);
tn_scanner tn_scanner_of(tn_arena *arena, const char *string);

/* Of any system: LF, CRLF or CR. */
static inline bool tn_ends_line(char c)
{
    return c == '\n' || c == '\r';
}

/* In ASCII, whatever the locale. */
static inline bool tn_is_word_character(char c)
{
    return (unsigned)((c | ' ') - 'a') < 26 || (unsigned)(c - '0') < 10 || c == '_';
}

static inline bool tn_is_space(char c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

/* The slow halves of the next two. */
char tn_scan_skip_space(tn_scanner *scanner);
bool tn_scan_take_token(tn_scanner *scanner, const char *token);

/* The next character, or 0 at the end. */
static inline char tn_scan_peek(tn_scanner *s)
{
    if (s->end > s->next && *s->next > '#')
        return *s->next;
    return tn_scan_skip_space(s);
}

/* Consumes `token` if it comes next; a word must not be the start of a longer one. */
static inline bool tn_scan_accept(tn_scanner *scanner, const char *token)
{
    return tn_scan_peek(scanner) == *token && tn_scan_take_token(scanner, token);
}

bool tn_scan_done(tn_scanner *scanner);
tn_status tn_scan_expect(tn_scanner *scanner, const char *token);

tn_status tn_scan_word(tn_scanner *scanner, const char **word);
/* Decimal, or hexadecimal after 0x. An unsigned number keeps its bits. */
tn_status tn_scan_integer(tn_scanner *scanner, int64_t *value);
tn_status tn_scan_unsigned(tn_scanner *scanner, uint64_t *value);
tn_status tn_scan_real(tn_scanner *scanner, double *value);
/* In either kind of quotes, with C escapes. Appends the contents to `text`. */
tn_status tn_scan_string(tn_scanner *scanner, tn_text *text);

/* Where it stands, counted from 1. */
int tn_scan_line(const tn_scanner *scanner, int *column);

/* Sets the error: line and column, the complaint, and the text that stands there. */
void tn_scan_complain(tn_scanner *scanner, const char *format, ...) TN_PRINTF(2, 3);
#define tn_scan_fail(scanner, ...) (tn_scan_complain(scanner, __VA_ARGS__), TN_INVALID)

#endif
