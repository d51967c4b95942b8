#include "base/text.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

char *tn_strndup(tn_arena *arena, const void *bytes, size_t size)
{
    char *copy = tn_alloc(arena, size + 1, 1);
    tn_copy(copy, bytes, size);
    return copy;
}

char *tn_strdup(tn_arena *arena, const char *text)
{
    return tn_strndup(arena, text, strlen(text));
}

/* Makes room for `size` more bytes and a NUL. */
static char *reserve(tn_text *text, size_t size)
{
    if (!text->data || text->size + size >= text->capacity) {
        size_t capacity = 2 * text->capacity + size + 1;
        char *larger = text->is_unshared ? tn_enlarge(text->arena, text->data, text->size, capacity)
                                         : tn_alloc_data(text->arena, capacity);
        if (text->data && !text->is_unshared)
            memcpy(larger, text->data, text->size);
        text->data = larger;
        text->capacity = capacity;
    }
    return text->data + text->size;
}

void tn_text_bytes(tn_text *text, const void *bytes, size_t size)
{
    tn_copy(reserve(text, size), bytes, size);
    text->size += size;
}

void tn_text_add(tn_text *text, const char *string)
{
    tn_text_bytes(text, string, strlen(string));
}

void tn_text_vprintf(tn_text *text, const char *format, va_list arguments)
{
    char small[256];
    va_list again;
    va_copy(again, arguments);
    size_t size = (size_t)tn_max(vsnprintf(small, sizeof small, format, again), 0);
    va_end(again);

    if (size < sizeof small)
        memcpy(reserve(text, size), small, size + 1);
    else
        vsnprintf(reserve(text, size), size + 1, format, arguments);
    text->size += size;
}

void tn_text_printf(tn_text *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    tn_text_vprintf(text, format, arguments);
    va_end(arguments);
}

char *tn_format(tn_arena *arena, const char *format, ...)
{
    tn_text text = {arena};
    va_list arguments;
    va_start(arguments, format);
    tn_text_vprintf(&text, format, arguments);
    va_end(arguments);
    return text.data;
}

void tn_text_quoted(tn_text *text, const void *bytes, size_t size)
{
    tn_text_add(text, "\"");
    for (size_t i = 0; i < size; i++) {
        unsigned char byte = ((const unsigned char *)bytes)[i];
        if (byte == '"' || byte == '\\')
            tn_text_bytes(text, (unsigned char[]){'\\', byte}, 2);
        else if (byte < ' ' || byte > '~')
            tn_text_bytes(
                text,
                (unsigned char[]){'\\', '0' + (byte >> 6), '0' + (byte >> 3 & 7), '0' + (byte & 7)},
                4);
        else
            tn_text_bytes(text, &byte, 1);
    }
    tn_text_add(text, "\"");
}

locale_t tn_plain_locale(void)
{
    return newlocale(LC_ALL_MASK, "C", NULL); /* The C library's own, which needs no freeing. */
}

void tn_text_real(tn_text *text, double value, bool is_float)
{
    char digits[40] = "nan";
    locale_t host = uselocale(tn_plain_locale());
    for (int precision = is_float ? FLT_DIG : DBL_DIG; !isnan(value); precision++) {
        snprintf(digits, sizeof digits, "%.*g", precision, value);
        double read = strtod(digits, NULL);
        if ((is_float ? (double)(float)read : read) == value || precision == DBL_DECIMAL_DIG)
            break;
    }
    uselocale(host);
    tn_text_add(text, digits);
}

const char *tn_text_string(tn_text *text)
{
    *reserve(text, 0) = '\0';
    return text->data;
}
