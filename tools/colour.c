#include <unistd.h>

#include "invocation.h"

bool is_terminal(FILE *stream)
{
    const char *kind = getenv("TERM");
    return kind && strcmp(kind, "dumb") != 0 && isatty(fileno(stream));
}

const char *coloured(colour ink, const char *text)
{
    const char *refusal = getenv("NO_COLOR");
    if (ink == PLAIN || (refusal && *refusal) || !current->report || !is_terminal(current->report))
        return text;
    return formatted("\033[%dm%s\033[m", (int)ink, text);
}
