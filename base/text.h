/* Strings in an arena. */
#ifndef TN_BASE_TEXT_H
#define TN_BASE_TEXT_H

#include <locale.h>
#include <stdarg.h>

#include "base/base.h"

char *tn_strdup(tn_arena *arena, const char *text);
/* Copies exactly `size` bytes and adds a NUL. */
char *tn_strndup(tn_arena *arena, const void *bytes, size_t size);
char *tn_format(tn_arena *arena, const char *format, ...) TN_PRINTF(2, 3);

/* Files have a decimal point, whatever locale the host program has set. */
locale_t tn_plain_locale(void);

/* A string builder, which also serves for bytes. Start with `tn_text text = {arena}`. */
typedef struct tn_text {
    tn_arena *arena;
    char *data;
    size_t size, capacity;
    bool is_unshared; /* Nothing points into it while it grows, so its earlier room may go. */
} tn_text;

void tn_text_bytes(tn_text *text, const void *bytes, size_t size);
void tn_text_add(tn_text *text, const char *string);
void tn_text_printf(tn_text *text, const char *format, ...) TN_PRINTF(2, 3);
void tn_text_vprintf(tn_text *text, const char *format, va_list arguments) TN_PRINTF(2, 0);
/* In double quotes, with C escapes for all but printable ASCII. */
void tn_text_quoted(tn_text *text, const void *bytes, size_t size);
/* With just enough digits to read back as the same float, or double. */
void tn_text_real(tn_text *text, double value, bool is_float);
/* The text so far, terminated. */
const char *tn_text_string(tn_text *text);

/* Collects the known names that are closest to a mistyped one. */
typedef struct tn_suggestions {
    const char *typed;
    const char *nearest[3];
    int distances[3], count;
} tn_suggestions;

void tn_suggest(tn_suggestions *suggestions, const char *candidate);
/* Fails with "no `what` is called ...", and what may have been meant. */
void tn_complain_unknown(const char *what, const tn_suggestions *suggestions);
#define tn_fail_unknown(what, suggestions) (tn_complain_unknown(what, suggestions), TN_NOT_FOUND)

#endif
