/* The values of options, as users type them. One that is wrong ends the process. */
#include <ctype.h>
#include <errno.h>
#include <libgen.h>
#include <math.h>
#include <sys/stat.h>
#include <unistd.h>

#include "command.h"

const char *split_assignment(const char *text, const char **name)
{
    const char *equals = strchr(text, '=');
    *name = equals ? formatted("%.*s", (int)(equals - text), text) : NULL;
    return equals ? equals + 1 : text;
}

/* Not by popt, which reads "" as 0 and 010 as 8, and does not say which option was wrong. */
int64_t parse_integer(const char *option, const char *text, int64_t least, int64_t most)
{
    char *end;
    errno = 0;
    int64_t value = strtoll(text, &end, 10);
    if (end == text || *end || errno || value < least || value > most)
        die(EXIT_BAD_INPUT, "--%s takes a whole number from %" PRId64 " to %" PRId64 ", not '%s'",
            option, least, most, text);
    return value;
}

double parse_real(const char *option, const char *text)
{
    char *end;
    double value = strtod(text, &end);
    if (end == text || *end || !isfinite(value) || value < 0)
        die(EXIT_BAD_INPUT, "--%s takes a finite number that is not negative, not '%s'", option,
            text);
    return value;
}

int64_t parse_size(const char *option, const char *text)
{
    static const char units[] = "KMGT";
    char *end;
    double size = strtod(text, &end);
    bool has_number = end > text;
    end += strspn(end, " ");
    const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
    if (unit) {
        size = ldexp(size, 10 * (int)(unit - units + 1));
        end += 1 + (end[1] == 'i');
    }
    end += toupper((unsigned char)*end) == 'B';
    if (!has_number || *end || !(size >= 0 && size < 0x1p60))
        die(EXIT_BAD_INPUT, "--%s takes a size such as 64K or 10M, not '%s'", option, text);
    return (int64_t)size;
}

static bool is_open_as(const char *path, int descriptor)
{
    struct stat named, opened;
    return stat(path, &named) == 0 && fstat(descriptor, &opened) == 0 &&
           named.st_dev == opened.st_dev && named.st_ino == opened.st_ino;
}

/* The file gets the standard output to itself. */
static void share_streams(const char *option, const char *path, unsigned contents)
{
    if (!is_open_as(path, STDOUT_FILENO)) {
        if (is_open_as(path, STDERR_FILENO) && !is_open_as("/dev/null", STDERR_FILENO))
            die(EXIT_BAD_INPUT, "--%s cannot be the standard error, where messages go", option);
        return;
    }
    if (is_open_as("/dev/null", STDOUT_FILENO))
        return;
    if (wants_json || stdout == stderr)
        die(EXIT_BAD_INPUT, "--%s cannot be the standard output, which %s takes", option,
            wants_json ? "--json" : "another file");
    if (isatty(STDOUT_FILENO) && (contents & (TN_GRAPHDEF | TN_ARRAYS)))
        die(EXIT_BAD_INPUT, "--%s would put binary data on the terminal", option);
    stdout = stderr;
}

void check_output(const char *option, const char *path, unsigned contents)
{
    if (!path)
        return;
    if (!*path || strcmp(path, "-") == 0)
        die(EXIT_BAD_INPUT, "--%s takes a file's name, not '%s'", option, path);
    const char *folder = dirname(formatted("%s", path));
    if (access(folder, F_OK) != 0 && errno == ENOENT)
        die(EXIT_BAD_INPUT, "%s: cannot write it: there is no folder '%s'", path, folder);
    check(tn_check_file_name(path, contents), NULL);
    share_streams(option, path, contents);
}

const char *sibling_of(const char *path, const char *suffix)
{
    struct stat facts;
    bool is_stream = stdout == stderr || strncmp(path, "/dev/fd/", strlen("/dev/fd/")) == 0 ||
                     (stat(path, &facts) == 0 && !S_ISREG(facts.st_mode));
    return is_stream ? NULL : formatted("%s%s", path, suffix);
}
