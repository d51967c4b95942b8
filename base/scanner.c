#include "base/scanner.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>

enum { LONGEST_NUMBER = 400, QUOTED_CONTEXT = 24 };

tn_scanner tn_scanner_over(tn_arena *arena, const char *text, size_t size)
{
    const char *start = size >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0 ? text + 3 : text;
    return (tn_scanner){arena, start, start, text + size};
}

tn_scanner tn_scanner_of(tn_arena *arena, const char *string)
{
    return tn_scanner_over(arena, string, strlen(string));
}

char tn_scan_skip_space(tn_scanner *s)
{
    const char *c = s->next;
    while (c < s->end && (tn_is_space(*c) || *c == '#'))
        for (bool in_comment = *c++ == '#'; in_comment && c < s->end && !tn_ends_line(*c);)
            c++;
    s->next = c;
    if (c == s->end)
        return '\0';
    return *c;
}

bool tn_scan_done(tn_scanner *s)
{
    tn_scan_peek(s);
    return s->next == s->end;
}

bool tn_scan_take_token(tn_scanner *s, const char *token)
{
    size_t size = 0, left = (size_t)(s->end - s->next);
    while (token[size] && size < left && s->next[size] == token[size])
        size++;
    if (token[size] || (size < left && tn_is_word_character(token[size - 1]) &&
                        tn_is_word_character(s->next[size])))
        return false;
    s->next += size;
    return true;
}

tn_status tn_scan_expect(tn_scanner *s, const char *token)
{
    return tn_scan_accept(s, token) ? TN_OK : tn_scan_fail(s, "expected '%s'", token);
}

tn_status tn_scan_word(tn_scanner *s, const char **word)
{
    char first = tn_scan_peek(s);
    if (!tn_is_word_character(first) || isdigit((unsigned char)first))
        return tn_scan_fail(s, "expected a name");
    const char *start = s->next;
    while (s->next < s->end && tn_is_word_character(*s->next))
        s->next++;
    *word = tn_strndup(s->arena, start, (size_t)(s->next - start));
    return TN_OK;
}

/* The text is not terminated, so libc converts a copy of what may be a number. */
static void copy_number(tn_scanner *s, char digits[LONGEST_NUMBER])
{
    tn_scan_peek(s);
    int size = 0;
    for (const char *c = s->next; c < s->end && size < LONGEST_NUMBER - 1; c++) {
        if (!tn_is_word_character(*c) && *c != '.' && *c != '-' && *c != '+')
            break;
        digits[size++] = *c;
    }
    digits[size] = '\0';
    errno = 0;
}

static int base_of(const char *digits)
{
    return strpbrk(digits, "xX") ? 16 : 10;
}

static tn_status finish_integer(tn_scanner *s, const char *digits, const char *end)
{
    if (end == digits || *end == '.' || tn_is_word_character(*end))
        return tn_scan_fail(s, "expected an integer");
    if (errno == ERANGE)
        return tn_scan_fail(s, "the integer is out of range");
    s->next += end - digits;
    return TN_OK;
}

tn_status tn_scan_integer(tn_scanner *s, int64_t *value)
{
    char digits[LONGEST_NUMBER], *end;
    copy_number(s, digits);
    *value = strtoll(digits, &end, base_of(digits));
    return finish_integer(s, digits, end);
}

tn_status tn_scan_unsigned(tn_scanner *s, uint64_t *value)
{
    char digits[LONGEST_NUMBER], *end;
    copy_number(s, digits);
    *value = strtoull(digits, &end, base_of(digits));
    if (digits[0] == '-')
        errno = ERANGE;
    return finish_integer(s, digits, end);
}

tn_status tn_scan_real(tn_scanner *s, double *value)
{
    char digits[LONGEST_NUMBER], *end;
    copy_number(s, digits);
    *value = strtod_l(digits, &end, tn_plain_locale());
    end += end > digits && (*end == 'f' || *end == 'F');
    if (end == digits || tn_is_word_character(*end))
        return tn_scan_fail(s, "expected a number");
    s->next += end - digits;
    return TN_OK;
}

/* Reads up to `most` digits in `base`; -1 if there is none. */
static int scan_digits(tn_scanner *s, int base, int most)
{
    static const char digits[] = "0123456789abcdef";
    int value = -1;
    for (; most > 0 && s->next < s->end; most--, s->next++) {
        const char *digit = memchr(digits, tolower((unsigned char)*s->next), (size_t)base);
        if (!digit)
            break;
        value = (value < 0 ? 0 : value * base) + (int)(digit - digits);
    }
    return value;
}

/* The byte that the escape after a backslash stands for, or -1. */
static int scan_escape(tn_scanner *s)
{
    static const char letters[] = "abfnrtv\\'\"?", bytes[] = "\a\b\f\n\r\t\v\\'\"?";
    if (s->next == s->end)
        return -1;
    const char *letter = memchr(letters, *s->next, sizeof letters - 1);
    if (letter || *s->next == 'x') {
        s->next++;
        return letter ? bytes[letter - letters] : scan_digits(s, 16, 2);
    }
    return scan_digits(s, 8, 3);
}

tn_status tn_scan_string(tn_scanner *s, tn_text *text)
{
    char quote = tn_scan_peek(s);
    if (quote != '"' && quote != '\'')
        return tn_scan_fail(s, "expected a quoted string");

    const char *opening = s->next++;
    while (s->next < s->end && *s->next != '\n') {
        const char *at = s->next++;
        if (*at == quote)
            return TN_OK;
        if (*at != '\\') {
            while (s->next < s->end && *s->next != quote && *s->next != '\\' && *s->next != '\n')
                s->next++;
            tn_text_bytes(text, at, (size_t)(s->next - at));
            continue;
        }
        int byte = scan_escape(s);
        if (byte < 0 || byte > UINT8_MAX) {
            s->next = at;
            return tn_scan_fail(s, "unknown escape");
        }
        tn_text_bytes(text, &(unsigned char){(unsigned char)byte}, 1);
    }
    s->next = opening;
    return tn_scan_fail(s, "the string is not closed");
}

int tn_scan_line(const tn_scanner *s, int *column)
{
    int line = *column = 1;
    for (const char *c = s->start; c < s->next; c++) {
        line += tn_ends_line(*c) && !(*c == '\n' && c > s->start && c[-1] == '\r');
        *column = tn_ends_line(*c) ? 1 : *column + 1;
    }
    return line;
}

void tn_scan_complain(tn_scanner *s, const char *format, ...)
{
    tn_text complaint = {s->arena};
    va_list arguments;
    va_start(arguments, format);
    tn_text_vprintf(&complaint, format, arguments);
    va_end(arguments);

    bool at_end = tn_scan_done(s);
    int column, line = tn_scan_line(s, &column), shown = 0;
    while (shown < QUOTED_CONTEXT && s->next + shown < s->end && !strchr("\r\n", s->next[shown]))
        shown++;
    /* A no-break space or a curly quote looks just like the right character. */
    tn_set_error("line %d, column %d: %s, at %s%s", line, column, tn_text_string(&complaint),
                 at_end ? "the end" : tn_format(s->arena, "'%.*s'", shown, s->next),
                 at_end || isascii(*s->next) ? "" : ", whose first character is not ASCII");
}
