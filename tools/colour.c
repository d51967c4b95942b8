#include <unistd.h>

#include "command.h"

bool is_terminal(FILE *stream)
{
    const char *kind = getenv("TERM");
    return kind && strcmp(kind, "dumb") != 0 && isatty(fileno(stream));
}

const char *coloured(FILE *stream, colour ink, const char *text)
{
    const char *refusal = getenv("NO_COLOR");
    if (ink == PLAIN || (refusal && *refusal) || !is_terminal(stream))
        return text;
    size_t size = strlen(text) + sizeof "\033[00m\033[m";
    char *wrapped = allocate(size, 1);
    snprintf(wrapped, size, "\033[%dm%s\033[m", (int)ink, text);
    return wrapped;
}
