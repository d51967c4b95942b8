#include <tenon/status.h>

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { MESSAGE_SIZE = 2048 };

static _Thread_local char message[MESSAGE_SIZE];

/* Messages quote names from models, which must not reach a terminal as control codes. */
static void store(const char *text)
{
    size_t size = 0;
    for (; text[size]; size++) {
        unsigned char byte = (unsigned char)text[size];
        message[size] = (char)(byte < ' ' || byte == 0x7f ? '?' : byte);
    }
    message[size] = '\0';
}

const char *tn_error(void)
{
    return message;
}

void tn_set_error(const char *format, ...)
{
    char text[MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    store(text);
}

void tn_locate_error(const char *format, ...)
{
    char place[MESSAGE_SIZE / 4];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(place, sizeof place, format, arguments);
    va_end(arguments);

    /* When places pile up, the cause at the end matters more than the outermost one. */
    if (strlen(place) + strlen(": ") + strlen(message) < MESSAGE_SIZE)
        tn_set_error("%s: %s", place, message);
}
