/* The files that options name for writing. */
#include <errno.h>
#include <libgen.h>
#include <sys/stat.h>
#include <unistd.h>

#include "invocation.h"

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
    if (is_given("json") || current->is_stdout_taken)
        die(EXIT_BAD_INPUT, "--%s cannot be the standard output, which %s takes", option,
            is_given("json") ? "--json" : "another file");
    if (isatty(STDOUT_FILENO) && (contents & (TN_GRAPHDEF | TN_ARRAYS)))
        die(EXIT_BAD_INPUT, "--%s would put binary data on the terminal", option);
    current->is_stdout_taken = true;
    current->report = current->report == stdout ? stderr : current->report;
}

const char *check_output(const char *option, unsigned contents)
{
    const char *path = given(option);
    if (!path)
        return NULL;
    if (!*path || strcmp(path, "-") == 0)
        die(EXIT_BAD_INPUT, "--%s takes a file's name, not '%s'", option, path);
    const char *folder = dirname(formatted("%s", path));
    if (access(folder, F_OK) != 0 && errno == ENOENT)
        die(EXIT_BAD_INPUT, "%s: cannot write it: there is no folder '%s'", path, folder);
    check(tn_check_file_name(path, contents), NULL);
    share_streams(option, path, contents);
    return path;
}

const char *sibling_of(const char *path, const char *suffix)
{
    struct stat facts;
    if (tn_names_saved_model(path)) { /* Beside the folder. */
        bool is_file = strncmp(basename(formatted("%s", path)), "saved_model.pb",
                               strlen("saved_model.pb")) == 0;
        return formatted("%s%s", dirname(formatted("%s%s", path, is_file ? "" : "/.")), suffix);
    }
    bool is_stream = current->is_stdout_taken ||
                     strncmp(path, "/dev/fd/", strlen("/dev/fd/")) == 0 ||
                     (stat(path, &facts) == 0 && !S_ISREG(facts.st_mode));
    return is_stream ? NULL : formatted("%s%s", path, suffix);
}
