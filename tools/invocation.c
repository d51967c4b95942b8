/* An invocation's memory, its streams, and its end by failure. */
#include "invocation.h"

#include <stdarg.h>

_Thread_local invocation *current;

struct allocation {
    struct allocation *earlier;
    max_align_t items[];
};

void die(int exit_status, const char *format, ...)
{
    char message[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    current->fail(exit_status, TN_OK, printable(message));
}

void check(tn_status status, const char *path)
{
    bool is_beyond = status == TN_UNSUPPORTED || status == TN_NO_MEMORY;
    if (status != TN_OK)
        current->fail(is_beyond ? EXIT_BEYOND_TENON : EXIT_BAD_INPUT, status,
                      printable(path ? formatted("%s: %s", path, tn_error()) : tn_error()));
}

void *allocate(size_t count, size_t size)
{
    struct allocation *fresh =
        count < PTRDIFF_MAX / size ? calloc(1, sizeof *fresh + count * size) : NULL;
    if (!fresh)
        die(EXIT_BEYOND_TENON, "out of memory");
    fresh->earlier = current->allocations;
    current->allocations = fresh;
    return fresh->items;
}

char *formatted(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *text = allocate(size, 1);
    va_start(arguments, format);
    vsnprintf(text, size, format, arguments);
    va_end(arguments);
    return text;
}

const held_file *find_held(const char *path)
{
    const held_file *held = current->held;
    while (held && held->name && strcmp(held->name, path) != 0)
        held++;
    return held && held->name ? held : NULL;
}

void free_allocations(struct allocation *latest)
{
    for (struct allocation *earlier; latest; latest = earlier) {
        earlier = latest->earlier;
        free(latest);
    }
}

void say(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (current->report)
        vfprintf(current->report, format, arguments);
    va_end(arguments);
}

void note(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vfprintf(current->diagnostics, format, arguments);
    va_end(arguments);
}

void warn(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    note("tenon: warning: ");
    vfprintf(current->diagnostics, format, arguments);
    note("\n");
    va_end(arguments);
}

void progress(const char *activity)
{
    if (current->show_progress)
        current->show_progress(activity);
}
