#include "failing_command.h"

#include <errno.h>
#include <ftw.h>
#include <math.h>

#define PLACEHOLDER "{}"

/* Without --timeout, a later call has this many times as long as the first, and that many seconds.
 */
enum { PATIENCE = 10 };

/* Reading its output */

static bool matches(const char *pattern, int flags, const char *text)
{
    regex_t compiled;
    if (regcomp(&compiled, pattern, REG_EXTENDED | REG_NOSUB | REG_NEWLINE | flags) != 0)
        return false;
    bool is_match = regexec(&compiled, text, 0, NULL, 0) == 0;
    regfree(&compiled);
    return is_match;
}

void check_pattern(const char *pattern)
{
    regex_t compiled;
    char reason[100];
    int error = regcomp(&compiled, pattern, REG_EXTENDED | REG_NOSUB);
    if (error) {
        regerror(error, &compiled, reason, sizeof reason);
        die(EXIT_BAD_INPUT, "--match takes a regular expression, not '%s': %s", pattern, reason);
    }
    regfree(&compiled);
}

/* Runtimes log warnings, and TensorFlow that it finds no GPU, whether they fail or not. */
static const char *last_line(const char *stream, const char *pattern)
{
    static const char noise[] = "warning|^W[0-9]{4} |: [IW] |\\[W:|cuda_|cuInit";
    char *text = formatted("%s", stream);
    for (char *line = text + 1; line > text;) {
        char *end = strrchr(text, '\n');
        line = end ? end + 1 : text;
        if (matches(pattern, REG_ICASE, line) && !matches(noise, REG_ICASE, line))
            return line + strspn(line, " \t");
        if (end)
            *end = 0;
    }
    return NULL;
}

/* The line that tells what went wrong, or "". */
static const char *message_of(const process_result *result)
{
    static const char *const patterns[] = {
        "error|fail|exception|assert|abort|fatal|panic|invalid|mismatch|differ|wrong",
        "[[:alnum:]]"};
    const char *line = NULL;
    for (int i = 0; i < 4 && !line && result->end != TIMED_OUT; i++)
        line = last_line(i % 2 ? result->output : result->errors, patterns[i / 2]);
    return line ? line : "";
}

const char *outcome_text(const process_result *result)
{
    const char *message = message_of(result), *colon = *message ? ": " : "";
    if (result->end == TIMED_OUT)
        return formatted("does not end within %.0f s", floor(result->seconds));
    if (result->end == SIGNALLED)
        return formatted("is ended by the signal '%s'%s%s", strsignal(result->code), colon,
                         message);
    return formatted("ends with status %d%s%s", result->code, colon, message);
}

/* Calling it */

bool mentions(const char *const *words, const char *text)
{
    while (*words && !strstr(*words, text))
        words++;
    return *words;
}

char *with_path(const char *word, const char *path)
{
    const char *at = strstr(word, PLACEHOLDER);
    return at ? formatted("%.*s%s%s", (int)(at - word), word, path,
                          with_path(at + strlen(PLACEHOLDER), path))
              : formatted("%s", word);
}

tn_status call_on_file(failing_command *f, const char *path)
{
    size_t count = 0;
    while (f->words[count])
        count++;
    char **arguments = (char **)allocate(count + 1, sizeof *arguments);
    for (size_t i = 0; i < count; i++)
        arguments[i] = with_path(f->words[i], path);
    double limit = f->timeout ? f->timeout
                   : f->calls ? PATIENCE * (f->first.seconds + 1)
                              : FIRST_TIMEOUT;
    progress(formatted("call %d of the command", f->calls + 1));
    TN_TRY(run_process(arguments, limit, &f->latest));
    if (f->calls++ == 0)
        f->first = f->latest;
    f->hangs += f->latest.end == TIMED_OUT && f->first.end != TIMED_OUT;
    return TN_OK;
}

tn_status save_candidate(tn_context *context, const tn_candidate *c, const char *path)
{
    TN_TRY(tn_model_save(c->model, path));
    return tn_arrays_save(context, formatted("%s.npz", path), c->feeds, c->feed_count);
}

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *place)
{
    remove(path);
    return 0;
}

/* Each call has a folder of its own, so that nothing is left of the one before. */
static tn_status call_in_folder(failing_command *f, const tn_candidate *candidate)
{
    enum { OPEN_FOLDERS = 16 };
    const char *parent = getenv("TMPDIR");
    parent = parent && *parent ? parent : "/tmp";
    char *folder = formatted("%s/tenon-reduce-XXXXXX", parent);
    if (!mkdtemp(folder))
        return tn_fail(TN_IO_ERROR, "cannot make a folder in %s: %s", parent, strerror(errno));
    const char *path = formatted("%s/%s", folder, f->file_name);
    tn_status status = save_candidate(f->context, candidate, path);
    status = status == TN_OK ? call_on_file(f, path) : status;
    nftw(folder, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
    return status;
}

static tn_symptom symptom_of(const failing_command *f)
{
    const process_result *r = &f->latest;
    if (r->end == TIMED_OUT ? !f->timeout : r->end == EXITED && r->code == 0)
        return (tn_symptom){0};
    bool is_match =
        !f->pattern || matches(f->pattern, 0, r->errors) || matches(f->pattern, 0, r->output);
    if (f->calls == 1 && !is_match)
        return (tn_symptom){0};
    bool is_other = r->end != f->first.end || r->code != f->first.code || !is_match;
    const char *message = f->pattern ? "" : message_of(r);
    return (tn_symptom){message, formatted("%s\n%s", r->output, r->errors), .is_other = is_other};
}

tn_status call_on_candidate(failing_command *f, const tn_candidate *candidate, tn_symptom *symptom)
{
    sigset_t before = hold_interrupts();
    tn_status status = call_in_folder(f, candidate);
    if (status == TN_OK)
        *symptom = symptom_of(f);
    if (is_interrupted()) {
        progress(NULL);
        note("tenon: interrupted\n");
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return status;
}
