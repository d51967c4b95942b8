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
    return formatted("\033[%dm%s\033[m", (int)ink, text);
}
